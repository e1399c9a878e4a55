"""A policy's exceptions under the real controllers, and the ways in which another workload might get under one."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from controlplane import ApiError, path_of, wait_for
from guard import Guard, run
from objects import deployment, obj, open_crd, owned_by, pod

RESERVED = [{"key": "reserved", "operator": "Exists"}]
DENIAL = "tolerates the forbidden taint reserved"
OPERATOR = "system:serviceaccount:operators:manager"
RBAC = "rbac.authorization.k8s.io/v1"


@pytest.fixture(scope="module", autouse=True)
def guard(plane):
    plane.install_crds(open_crd("example.com", "v1", "Database", "Namespaced"))
    with Guard("--kubeconfig", plane.write_kubeconfig("guard"), f"--controller-user={OPERATOR}") as guard:
        guard.register(plane)
        yield guard


@pytest.fixture
def excuse(enforce, namespace):
    """Applies a policy that denies even controllers, with an exception in the test's namespace."""

    def apply(**fields):
        exception = {"namespaces": [namespace], "reason": "Collects metrics", **fields}
        return enforce(
            denyControllerPods=True, require={"forbiddenTaints": [{"key": "reserved"}]}, exceptions=[exception]
        )

    return apply


def workload(kind, name, namespace, tolerations=RESERVED):
    item = deployment(name, 1, namespace, tolerations=tolerations) | {"kind": kind}
    if kind == "DaemonSet":
        del item["spec"]["replicas"]
    elif kind == "Job":
        item["spec"]["template"]["spec"]["restartPolicy"] = "Never"
        item |= {"apiVersion": "batch/v1", "spec": {"template": item["spec"]["template"]}}
    return item


def as_user(plane, user, item):
    return plane.kubectl("create", f"--as={user}", "--as-group=system:masters", "-f", "-", stdin=item)


def refused_pods(plane, namespace):
    events = plane.call("GET", f"/api/v1/namespaces/{namespace}/events")["items"]
    return {event["involvedObject"]["name"] for event in events if DENIAL in event["message"]}


def test_it_covers_the_pods_of_each_kind_and_nobody_elses(plane, namespace, excuse):
    kinds = ["Deployment", "DaemonSet", "StatefulSet", "Job"]
    excuse(kinds=kinds, names=[kind.lower() for kind in kinds])
    for kind in kinds:
        applied = plane.apply(workload(kind, kind.lower(), namespace))
        assert (applied.returncode, applied.stderr) == (0, "")
        assert DENIAL in plane.refusal(workload(kind, "other", namespace))
    wait_for("the pods", lambda: len(plane.pods(namespace)) == 5)
    assert refused_pods(plane, namespace) == set()

    for made in plane.pods(namespace):
        copy = pod("copy", namespace, tolerations=RESERVED)
        copy["metadata"] |= {key: made["metadata"][key] for key in ("labels", "ownerReferences")}
        assert DENIAL in plane.refusal(copy)
        assert DENIAL in as_user(plane, "system:node:worker-1", copy).stderr
        plane.call(
            "PATCH",
            f"/api/v1/namespaces/{namespace}/pods/{made['metadata']['name']}",
            {"metadata": {"labels": {"a": "b"}}},
        )
        assert plane.local.warnings == []
    stored = plane.call("GET", path_of(workload("Deployment", "deployment", namespace)))
    assert DENIAL in plane.refusal(owned_by(workload("ReplicaSet", "deployment-abc", namespace), stored))
    assert DENIAL in plane.refusal(workload("ReplicaSet", "deployment", namespace))


def test_a_workload_that_is_named_like_a_revision_of_the_excepted_one_gets_no_pod(plane, namespace, excuse):
    lookalike = workload("ReplicaSet", "agent-abc", namespace)
    lookalike["spec"]["replicas"] = 0
    lookalike["spec"]["template"]["metadata"]["labels"]["pod-template-hash"] = "abc"
    plane.create(lookalike)
    excuse(kinds=["Deployment"], names=["agent"])
    agent = plane.create(workload("Deployment", "agent", namespace))

    claim = {"metadata": {"ownerReferences": owned_by(pod("any"), agent)["metadata"]["ownerReferences"]}}
    with pytest.raises(ApiError, match=DENIAL):
        plane.call("PATCH", path_of(lookalike), claim)
    plane.call("PATCH", path_of(lookalike), {"spec": {"replicas": 1}})
    wait_for("the refusal", lambda: refused_pods(plane, namespace) == {"agent-abc"})
    [only] = wait_for("the real pod", lambda: plane.pods(namespace))
    assert only["metadata"]["labels"]["app"] == "agent"


def test_one_for_a_custom_resource_reaches_the_pods_of_what_its_operator_makes(plane, namespace, excuse):
    excuse(kinds=["Database"], names=["db"])
    database = plane.create(obj("example.com/v1", "Database", "db", {"namespace": namespace}))
    made = owned_by(workload("Deployment", "pooler", namespace), database)
    assert DENIAL in as_user(plane, "system:serviceaccount:operators:other", made).stderr
    assert as_user(plane, OPERATOR, made).returncode == 0
    wait_for("its pod", lambda: plane.pods(namespace))
    assert refused_pods(plane, namespace) == set()


def test_it_expires_without_a_restart(plane, namespace, excuse):
    policy = excuse(names=["agent"], expires="2999-01-01T00:00:00Z")
    agent = workload("Deployment", "agent", namespace)
    assert (plane.refusal(agent), plane.local.warnings) == ("", [])

    def expire_in(delay):
        [exception] = policy["spec"]["exceptions"]
        end = (datetime.now(UTC) + delay).isoformat()
        plane.call("PATCH", path_of(policy), {"spec": {"exceptions": [exception | {"expires": end}]}})
        return end

    expire_in(timedelta(days=1))
    wait_for("the notice", lambda: plane.refusal(agent) == "" and "expires soon" in "".join(plane.local.warnings))
    end = expire_in(timedelta(seconds=2))
    assert f"Its exception (Collects metrics) expired at {end}." in wait_for("the end", lambda: plane.refusal(agent))
    assert datetime.now(UTC) >= datetime.fromisoformat(end)


def test_audit_finds_the_user_whose_pods_a_policy_would_deny(plane, namespace, enforce):
    user = f"system:serviceaccount:{namespace}:manager"
    rules = [
        {"apiGroups": ["example.com"], "resources": ["databases/status"], "verbs": ["patch"]},
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["create"]},
    ]
    plane.create(obj(RBAC, "ClusterRole", "manager", rules=rules))
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "manager"}
    subjects = [{"kind": "ServiceAccount", "namespace": namespace, "name": "manager"}]
    plane.create(obj(RBAC, "ClusterRoleBinding", "manager", roleRef=role, subjects=subjects))
    database = plane.create(obj("example.com/v1", "Database", "db", {"namespace": namespace}))
    plane.create(owned_by(pod("db-1", namespace, tolerations=RESERVED), database))
    enforce(require={"forbiddenTaints": [{"key": "reserved"}]})

    def audit(*flags):
        return run("audit", "-n", namespace, "--kubeconfig", plane.kubeconfig, *flags).stdout

    def standing(*flags):
        return json.loads(audit("-o", "json", *flags))["results"][0]["findings"][0]["stored"]

    assert f'\ncontrollerUsers: ["{user}"]\n' in audit()
    replacement = owned_by(pod("db-2", namespace, tolerations=RESERVED), database)
    assert standing(f"--controller-user={OPERATOR}") == "refused"
    assert DENIAL in as_user(plane, user, replacement).stderr
    assert standing(f"--controller-user={user}") == "tolerated"
    assert as_user(plane, OPERATOR, replacement).returncode == 0
