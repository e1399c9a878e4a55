"""The warning about a Node, through the chart's own registration, and previews beside the real kubectl."""

import base64
import json

import pytest

from controlplane import path_of, wait_for
from guard import Guard, run
from objects import containers, deployment, node, obj, one_per_node
from test_chart import render


@pytest.fixture(scope="module")
def guard(plane):
    rendered = plane.kubectl("create", "--dry-run=client", "-o", "json", "-f", "-", stdin=registration())
    configuration = json.loads(rendered.stdout)
    webhook = next(one for one in configuration["webhooks"] if one["name"] == "nodes.placement-guard.io")
    with Guard("--kubeconfig", plane.write_kubeconfig("guard")) as guard:
        bundle = base64.b64encode((guard.dir / "ca.crt").read_bytes()).decode()
        webhook["clientConfig"] = {"url": f"https://127.0.0.1:{guard.port}/validate", "caBundle": bundle}
        plane.create(configuration | {"webhooks": [webhook]})

        def is_called():
            plane.kubectl("label", "node", "control", "probe=yes", "--dry-run=server")
            return guard.metric("reviews_total") > 0

        wait_for("the API server to call the webhook", is_called)
        yield guard


def registration():
    documents = render({"controllerUsers": ["node-operator"]}).stdout.split("\n---\n")
    return next(text for text in documents if "kind: ValidatingWebhookConfiguration" in text)


def start(plane, namespace, nodes, replicas, **spec):
    """`web`, running on nodes of its own."""
    names = [f"{namespace}-{index}" for index in range(nodes)]
    for name in names:
        plane.create(node(name, {"test": namespace}))
    plane.create(deployment("web", replicas, namespace, nodeSelector={"test": namespace}, **spec))
    wait_for("the pods", lambda: running(plane, namespace) == replicas)
    return names


def running(plane, namespace):
    return [pod["status"]["phase"] for pod in plane.pods(namespace)].count("Running")


def answer(plane, *args):
    return json.loads(run(*args, "--kubeconfig", plane.kubeconfig, "-o", "json").stdout)["results"]


def test_an_edit_that_strands_a_workload_warns_and_goes_through(plane, guard, namespace):
    first, second = start(plane, namespace, 2, 1)
    wait_for(
        "the view", lambda: guard.metric("view_objects", '"pods"') == len(plane.call("GET", "/api/v1/pods")["items"])
    )
    assert plane.kubectl("label", "node", first, "test-").stderr == ""
    assert [result["outcome"] for result in answer(plane, "what-if", "taint", second, "db:NoSchedule")] == ["stranded"]
    tainted = plane.kubectl("taint", "node", second, "db:NoSchedule")
    assert tainted.returncode == 0
    assert f"Warning: Deployment {namespace}/web will have no node for its next pod" in tainted.stderr
    plane.kubectl("delete", "pods", "--all", "-n", namespace)
    wait_for("the next pod to wait", lambda: "Unschedulable" in json.dumps(plane.pods(namespace)))


def test_kubelets_controllers_and_other_updates_never_reach_it(plane, guard):
    before = guard.metric("reviews_total")
    users = ["system:node:worker-1", "system:kube-controller-manager", "system:serviceaccount:karpenter:karpenter",
             "eks:node-manager", "aksService", "node-operator"]  # fmt: skip
    senders = [[f"--as={user}"] for user in users] + [["--as=kubelet", "--as-group=system:nodes"]]
    edit = ["label", "node", "worker-1", "a=b", "--dry-run=server", "--as-group=system:masters"]
    for sender in senders:
        assert plane.kubectl(*edit, *sender).returncode == 0
    assert plane.kubectl("annotate", "node", "worker-1", "a=b").returncode == 0
    assert plane.kubectl("cordon", "control").returncode == 0
    plane.call("PATCH", "/api/v1/nodes/worker-1/status", {"metadata": {"labels": {"by": "status"}}})
    assert guard.metric("reviews_total") == before
    assert plane.kubectl(*edit, "--as=system:admin").returncode == 0
    assert guard.metric("reviews_total") == before + 1


def test_it_fails_open_whatever_the_chart_is_told(plane):
    closed = render({"webhook": {"failurePolicy": "Fail"}}).stdout
    assert "- name: nodes.placement-guard.io\n  failurePolicy: Ignore" in closed
    assert "nodes.placement-guard.io" not in render({"webhook": {"nodes": False}}).stdout


def test_kubectl_drain_hangs_where_the_preview_says_and_ends_with_the_added_node(plane, namespace, tmp_path):
    # The controllers that this module's plane runs count no budgets.
    budgets = plane.start_controllers(only="disruption")
    names = start(plane, namespace, 3, 3, affinity=one_per_node("web"))
    spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    budget = plane.create(obj("policy/v1", "PodDisruptionBudget", "web", {"namespace": namespace}, spec=spec))
    wait_for("the budget", lambda: plane.call("GET", path_of(budget))["status"]["disruptionsAllowed"])
    shape = {"labels": {"test": namespace}, "allocatable": {"cpu": 4, "memory": "8Gi"}, "maxNodes": 2}
    (tmp_path / "pool.json").write_text(
        json.dumps(obj("placement-guard.io/v1alpha1", "NodeTemplate", "new", spec=shape))
    )

    nodes = plane.call("GET", "/api/v1/nodes")["items"]
    assert [result["outcome"] for result in answer(plane, "what-if", "drain", *names[:2])] == ["blocks"]
    with_pool = answer(plane, "what-if", "drain", *names[:2], "--apply", tmp_path / "pool.json", "--add", "new=2")
    assert [result["outcome"] for result in with_pool] == ["moves"]
    assert plane.call("GET", "/api/v1/nodes")["items"] == nodes

    assert "disruption budget" in plane.kubectl("drain", *names[:2], "--timeout=4s").stderr
    for index in (3, 4):
        plane.create(node(f"{namespace}-{index}", {"test": namespace}))
    wait_for("the budget", lambda: plane.call("GET", path_of(budget))["status"]["disruptionsAllowed"])
    assert plane.kubectl("drain", *names[:2], "--timeout=30s").returncode == 0
    wait_for("the pods", lambda: running(plane, namespace) == 3)
    budgets.kill()


def test_as_many_replicas_run_as_capacity_says(plane, namespace):
    start(plane, namespace, 2, 1, containers=containers("900m"))
    plane.create(deployment("other", 1, namespace, nodeSelector={"test": namespace}, containers=containers("2")))
    wait_for("the other pod", lambda: running(plane, namespace) == 2)
    (result,) = answer(plane, "capacity", "deploy/web", "-n", namespace)
    assert (result["now"], result["ever"]) == (6, 8)

    def settles_at(pods):
        return running(plane, namespace) == pods and "Unschedulable" in json.dumps(plane.pods(namespace))

    plane.kubectl("scale", "deploy/web", "-n", namespace, "--replicas=9")
    wait_for("those that run now", lambda: settles_at(1 + result["now"]))
    plane.kubectl("delete", "deploy/other", "-n", namespace)
    wait_for("those that ever do", lambda: settles_at(result["ever"]))
