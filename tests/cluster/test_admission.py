"""A real API server asks the webhook about a real `kubectl apply`."""

import pytest

from controlplane import path_of, wait_for
from objects import REQUIRED, ZONE, containers, deployment, obj, one_per_node, open_crd, pod, term

pytestmark = pytest.mark.usefixtures("guard")


def scheduled(plane, namespace, count):
    def nodes():
        names = sorted(p["spec"]["nodeName"] for p in plane.pods(namespace) if p["status"]["phase"] == "Running")
        return len(names) == count and names

    return wait_for(f"{count} running pods", nodes)


def rolled_out(plane, namespace):
    return plane.kubectl("rollout", "status", "-n", namespace, "deploy/web", "--timeout=40s").returncode == 0


def test_a_mistyped_label_is_refused_until_a_node_has_it(plane, namespace):
    web = deployment("web", 1, namespace, nodeSelector={"team": "doc"})
    refused = plane.apply(web)
    assert refused.returncode == 1
    assert "no node has team=doc" in refused.stderr
    assert "Set nodeSelector.team: docs." in refused.stderr
    assert "0/3 nodes are available" in refused.stderr

    plane.kubectl("label", "node", "worker-2", "team=doc")
    assert plane.apply(web).returncode == 0
    assert scheduled(plane, namespace, 1) == ["worker-2"]
    plane.kubectl("label", "node", "worker-2", "team-")


def test_a_good_workload_is_stored_and_scheduled_in_silence(plane, namespace):
    applied = plane.apply(deployment("web", 2, namespace))
    assert (applied.returncode, applied.stderr) == (0, "")
    assert scheduled(plane, namespace, 2) == ["worker-1", "worker-2"]


def test_a_workload_that_only_has_to_wait_gets_a_warning(plane, namespace):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "later"}}]
    applied = plane.apply(deployment("web", 1, namespace, volumes=volumes))
    assert applied.returncode == 0
    assert applied.stderr.startswith(f"Warning: Deployment {namespace}/web will wait: the PVC later does not exist")


def test_an_exempt_user_is_only_warned(plane, namespace):
    assert plane.refusal(pod("web", namespace, nodeSelector={"no": "node"}), "restorer") == ""
    assert "can never be scheduled" in plane.local.warnings[0]


def test_scaling_is_denied_past_the_nodes_except_to_an_autoscaler(plane, namespace):
    plane.apply(deployment("web", 1, namespace, affinity=one_per_node("web")))

    def scale(replicas, *flags):
        return plane.kubectl("scale", "-n", namespace, "deploy/web", f"--replicas={replicas}", *flags)

    assert scale(2).returncode == 0
    assert "can never run more than 2 of its 3 replicas" in scale(3).stderr
    assert scale(5, "--as=system:serviceaccount:keda:keda", "--as-group=system:masters").returncode == 0
    assert scale(4).returncode == 0


def test_a_hanging_rollout_is_denied_and_the_advised_strategy_finishes(plane, namespace):
    web = deployment("web", 2, namespace, affinity=one_per_node("web"))
    assert "will hang on its next update" in plane.apply(web).stderr
    assert rolled_out(plane, namespace)
    assert plane.apply(web).stderr == ""

    web["spec"]["template"]["spec"]["containers"] = containers(image="app:2")
    refused = plane.apply(web)
    assert refused.returncode == 1
    assert "maxUnavailable: 1" in refused.stderr
    web["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": 1}}
    assert plane.apply(web).returncode == 0
    assert rolled_out(plane, namespace)


def test_the_advised_budget_finishes_where_a_zone_must_lose_all_of_its_old_pods(plane, namespace):
    apart = term("web", ZONE) | {"mismatchLabelKeys": ["pod-template-hash"]}
    web = deployment("web", 4, namespace, affinity={"podAntiAffinity": {REQUIRED: [apart]}})
    web["spec"]["strategy"] = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    plane.apply(web)
    assert scheduled(plane, namespace, 4) == ["worker-1", "worker-1", "worker-2", "worker-2"]
    assert rolled_out(plane, namespace)

    web["spec"]["template"]["spec"]["containers"] = containers(image="app:2")
    assert "Set spec.strategy.rollingUpdate.maxUnavailable: 3." in plane.apply(web).stderr
    web["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] = 3
    assert plane.apply(web).returncode == 0
    assert rolled_out(plane, namespace)


def test_a_label_removed_under_a_running_pod_strands_the_next_one(plane, namespace):
    plane.kubectl("label", "node", "worker-2", "disk=ssd")
    web = deployment("web", 1, namespace, nodeSelector={"disk": "ssd"})
    plane.apply(web)
    assert rolled_out(plane, namespace)
    plane.kubectl("label", "node", "worker-2", "disk-")

    def warning_on_touch():
        touch = {"metadata": {"labels": {"touched": "yes"}}}
        plane.call("PATCH", path_of(web) + "?dryRun=All", touch)
        return plane.local.warnings

    assert "its next pod can never be scheduled: no node has disk=ssd" in wait_for("a warning", warning_on_touch)[0]
    web["spec"]["template"]["spec"]["containers"] = containers(image="app:2")
    assert "no node has disk=ssd" in plane.apply(web).stderr

    def is_unschedulable(pod):
        return any(condition.get("reason") == "Unschedulable" for condition in pod["status"].get("conditions", []))

    plane.kubectl("delete", "pods", "-n", namespace, "--all", "--wait=false")
    wait_for("the scheduler's refusal", lambda: any(is_unschedulable(pod) for pod in plane.pods(namespace)))
    plane.call("DELETE", path_of(web))


def test_undo_out_of_a_stuck_rollout_goes_through(plane, namespace):
    web = deployment("web", 2, namespace, affinity=one_per_node("web"))
    plane.apply(web)
    assert rolled_out(plane, namespace)
    stuck = {"spec": {"template": {"spec": {"containers": containers(image="app:2")}}}}
    plane.call("PATCH", path_of(web), stuck, "restorer")
    wait_for("the surge pod", lambda: len(plane.pods(namespace)) == 3)
    undone = plane.kubectl("rollout", "undo", "-n", namespace, "deploy/web")
    assert undone.returncode == 0, undone.stderr
    assert rolled_out(plane, namespace)


def test_a_custom_kind_has_only_our_syntax_check(plane, namespace):
    scale = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
    plane.install_crds(open_crd("argoproj.io", "v1alpha1", "Rollout", "Namespaced", subresources={"scale": scale}))

    def rollout(**spec):
        return deployment("web", 2, namespace, **spec) | {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}

    refusal = plane.apply(rollout(tolerations=[{"key": "a", "operator": "Exist"}], nodeSelecter={})).stderr
    assert "Did you mean Exists?" in refusal
    assert "Did you mean nodeSelector?" in refusal
    assert plane.apply(rollout(affinity=one_per_node("web"))).returncode == 0
    assert "2 of its 3" in plane.kubectl("scale", "-n", namespace, "rollout/web", "--replicas=3").stderr


def test_node_pools_count_even_when_their_crd_arrives_later(plane, namespace):
    def refusal(value):
        return plane.refusal(deployment("web", 1, namespace, nodeSelector={"accelerator": value}))

    assert "no node has accelerator=a100" in refusal("a100")
    plane.install_crds(open_crd("karpenter.sh", "v1", "NodePool", "Cluster"))
    pool = obj(
        "karpenter.sh/v1", "NodePool", "gpu", spec={"template": {"metadata": {"labels": {"accelerator": "a100"}}}}
    )
    plane.create(pool)
    assert refusal("a100") == ""
    wait_for("the pool", lambda: not refusal("a100") and "NodePool gpu may add a node" in plane.local.warnings[0])
    assert "No NodePool or NodeTemplate can add a node" in refusal("h100")

    template = obj("placement-guard.io/v1alpha1", "NodeTemplate", "h", spec={"labels": {"accelerator": "h100"}})
    plane.create(template)
    assert refusal("h100") == ""
    plane.call("DELETE", path_of(pool))
    plane.call("DELETE", path_of(template))
