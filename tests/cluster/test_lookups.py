"""What the server asks the API server during a review, and what it answers when that fails."""

import base64
from concurrent.futures import ThreadPoolExecutor

import pytest

from controlplane import wait_for
from guard import Guard, review_of
from objects import budget, deployment, obj, owned_by, pod, policy
from proxy import Proxy

CONTROLLER = "system:serviceaccount:kube-system:replicaset-controller"
RESERVED = [{"key": "reserved", "operator": "Exists"}]
FORBIDDING = {"denyControllerPods": True, "require": {"forbiddenTaints": [{"key": "reserved"}]}}


@pytest.fixture
def proxied(plane):
    with Proxy(plane) as proxy, Guard("--kubeconfig", proxy.kubeconfig) as guard:
        yield proxy, guard
    plane.kubectl("delete", "placementpolicies", "--all")


def advice(guard, namespace, app):
    return "".join(guard.review(budget(app, namespace, app, maxUnavailable=0)).get("warnings", []))


def paused(name, namespace):
    item = deployment(name, 1, namespace)
    item["spec"]["paused"] = True
    return item


def excepted_pod(plane, guard, namespace):
    """Only a look-up of its ReplicaSet shows that it is made for the Deployment that has the exception."""
    agent = plane.create(paused("agent", namespace))
    revision = deployment("not-named-after-it", 0, namespace, tolerations=RESERVED) | {"kind": "ReplicaSet"}
    revision["metadata"]["labels"] = {"app": "agent"}
    revision = plane.create(owned_by(revision, agent))
    exception = {"namespaces": [namespace], "kinds": ["Deployment"], "names": ["agent"], "reason": "Collects metrics"}
    plane.create(policy("strict", exceptions=[exception], **FORBIDDING))
    wait_for("the policy", lambda: guard.metric("policies") == 1)
    return owned_by(pod("agent-1", namespace, tolerations=RESERVED), revision)


def test_budgets_share_a_list_that_follows_the_workloads_which_are_admitted(plane, namespace, proxied):
    proxy, guard = proxied
    for index in range(300):
        plane.create(paused(f"web{index}", namespace))
    for index in range(50):
        assert f"web{index} will block every drain" in advice(guard, namespace, f"web{index}")
    late = paused("late", namespace)
    assert guard.review(late)["allowed"]
    assert advice(guard, namespace, "late") == ""
    plane.create(late)
    assert "late will block every drain" in advice(guard, namespace, "late")
    lists = [path for path in proxy.requests if f"{namespace}/deployments?" in path]
    assert len(lists) < 5


def test_advice_that_has_had_its_share_says_that_it_was_not_checked(proxied):
    proxy, guard = proxied
    answers = [advice(guard, f"team-{index}", "web") for index in range(300)]
    assert answers[0] == ""
    assert sum("not checked against its workloads" in answer for answer in answers) > 100
    assert sum("/deployments?" in path for path in proxy.requests) < 200


def test_advice_that_hangs_is_cancelled_and_holds_up_no_decision(plane, namespace, proxied):
    proxy, guard = proxied
    excepted = excepted_pod(plane, guard, namespace)
    proxy.ignored = r"/deployments\?"
    with ThreadPoolExecutor(40) as pool:
        answers = pool.map(lambda index: advice(guard, f"team-{index}", "web"), range(80))
        wait_for("a list", lambda: any("/deployments?" in path for path in proxy.requests))
        answer = guard.review(excepted, user=CONTROLLER)
        assert (answer["allowed"], answer.get("warnings")) == (True, None)
        assert all("not checked against its workloads" in answer for answer in answers)
    lists = [path for path in proxy.requests if "/deployments?" in path]
    assert len(lists) < 10
    wait_for("every list to be given up", lambda: len(proxy.abandoned) == len(lists), 10)


@pytest.mark.parametrize("status", [403, 429, 500])
def test_a_controllers_pod_is_let_through_when_its_owners_cannot_be_looked_up(plane, namespace, proxied, status):
    proxy, guard = proxied
    excepted = excepted_pod(plane, guard, namespace)
    proxy.refused, proxy.refusal = "/replicasets/", status
    answer = guard.review(excepted, user=CONTROLLER)
    assert answer["allowed"] and "its owners could not be looked up" in answer["warnings"][0]
    assert not guard.review(excepted)["allowed"]
    proxy.refused = None
    for name in ("gone", "No Name"):
        excepted["metadata"]["ownerReferences"][0]["name"] = name
        assert not guard.review(excepted, user=CONTROLLER)["allowed"]


def test_a_controllers_pod_is_let_through_when_its_namespace_cannot_be_looked_up(plane, proxied):
    proxy, guard = proxied
    others = {"namespaceSelector": {"matchExpressions": [{"key": "trusted", "operator": "DoesNotExist"}]}}
    plane.create(policy("untrusted", match=others, defaults={"nodeSelector": {"pool": "sandbox"}}, **FORBIDDING))
    plane.create(policy("everyone", defaults={"tolerations": [{"key": "spot"}]}, **FORBIDDING))
    wait_for("the policies", lambda: guard.metric("policies") == 2)
    proxy.stall("namespaces")
    proxy.refused = "/namespaces/new"
    plane.create(obj("v1", "Namespace", "new", {"labels": {"trusted": "yes"}}))
    made = pod("web", "new", tolerations=RESERVED)
    answer = guard.review(made, user=CONTROLLER)
    assert answer["allowed"] and "its namespace could not be looked up" in answer["warnings"][0]
    patch = base64.b64decode(guard.review(made, "/mutate", CONTROLLER)["patch"])
    assert b"spot" in patch and b"sandbox" not in patch
    assert guard.post(review_of(made))[0] == 503
