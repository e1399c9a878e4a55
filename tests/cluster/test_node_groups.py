"""The webhook and the commands follow cluster-autoscaler's status on a real API server."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from controlplane import ROOT, path_of, wait_for
from guard import run
from objects import containers, deployment, obj, open_crd

TYPO = deployment("web", nodeSelector={"team": "doc"})


@pytest.fixture
def write_status(plane):
    """Takes the ready nodes of each group."""
    config_map = obj("v1", "ConfigMap", "cluster-autoscaler-status", {"namespace": "kube-system"})
    plane.create(config_map)

    def write(groups, age=timedelta()):
        def health(ready):
            return {"nodeCounts": {"registered": {"total": ready, "ready": ready}}, "maxSize": 5}

        probed = {"lastProbeTime": (datetime.now(UTC) - age).isoformat()}
        status = {"autoscalerStatus": "Running", "clusterWide": {"health": health(3) | probed}}
        status["nodeGroups"] = [{"name": name, "health": health(ready)} for name, ready in groups.items()]
        plane.call("PATCH", path_of(config_map), {"data": {"status": json.dumps(status)}})

    yield write
    plane.call("DELETE", path_of(config_map))


def audited(plane):
    return json.loads(run("audit", "-A", "-o", "json", "--kubeconfig", plane.kubeconfig).stdout)


def test_denials_are_on_while_the_status_is_current(plane, guard, write_status):
    large = deployment("web", containers=containers(cpu="64"))
    wait_for("the detection", lambda: guard.metric("denials_off", "unreadable_status"))
    assert plane.refusal(large) == ""
    assert "cluster-autoscaler may add any node" in " ".join(plane.local.warnings)

    write_status({"worker": 2})
    wait_for("the status", lambda: guard.metric("denials_on"))
    assert "the largest node" in plane.refusal(large)
    assert "Set nodeSelector.team: docs." in plane.refusal(TYPO)
    assert audited(plane)["denialsOn"]

    # Nothing changes in the cluster while it grows old.
    write_status({"worker": 2}, age=timedelta(minutes=4, seconds=58))
    wait_for("it to grow old", lambda: guard.metric("denials_off", "old_status"))
    assert plane.refusal(TYPO) == ""
    assert audited(plane)["denialsOff"][0]["reason"] == "old_status"


def test_a_group_that_has_just_appeared_is_never_missed(plane, guard, write_status):
    for _ in range(5):
        write_status({"worker": 2})
        wait_for("the denial", lambda: plane.refusal(TYPO))
        write_status({"worker": 2, "gpus": 0})
        assert plane.refusal(TYPO) == ""


def test_a_machine_set_declares_its_empty_group(plane, guard, write_status):
    write_status({"worker": 2, "MachineSet/default/gpus": 0})
    wait_for("the empty group", lambda: guard.metric("denials_off", "unknown_groups"))
    plane.install_crds(open_crd("machine.openshift.io", "v1beta1", "MachineSet", "Namespaced"))
    annotations = {"machine.openshift.io/vCPU": "64", "machine.openshift.io/memoryMb": "65536"}
    template = {"spec": {"metadata": {"labels": {"team": "ml"}}}}
    machines = obj("machine.openshift.io/v1beta1", "MachineSet", "gpus", {"annotations": annotations})
    plane.create(machines | {"spec": {"template": template}})
    wait_for("the MachineSet", lambda: guard.metric("denials_on"))
    assert "Set nodeSelector.team: docs." in plane.refusal(TYPO)
    assert plane.refusal(deployment("web", nodeSelector={"team": "ml"}, containers=containers(cpu="60"))) == ""
    assert "MachineSet default/gpus may add a node" in " ".join(plane.local.warnings)
    assert audited(plane)["denialsOn"]
    plane.call("DELETE", path_of(machines))


@pytest.mark.parametrize("file", ["auto-scaling-groups", "eks-nodegroup", "gke-node-pools", "aks-node-pools", "nodes"])
def test_the_api_server_takes_what_templates_writes(plane, file):
    written = run("templates", ROOT / f"tests/templates/{file}.json").stdout
    created = plane.kubectl("create", "--dry-run=server", "--validate=strict", "-f", "-", stdin=written)
    assert created.returncode == 0, created.stderr
