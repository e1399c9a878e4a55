"""The auditor's time and memory at 5,000 nodes, with one policy in force and one on trial that strands every workload."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import bigcluster
from controlplane import ControlPlane, Json, path_of, wait_for
from guard import Auditor
from load import mebibytes
from objects import HOST, ZONE, obj, owned_by, policy
from report_crds import POLICY_REPORTS

NODES, REVISIONS, PATIENCE = 5000, 3, 600
APPS = NODES * bigcluster.PODS_PER_NODE // bigcluster.PODS_PER_APP


def workload(number: int) -> Iterator[Json]:
    """The Deployment of an app of the large cluster, and then its ReplicaSets."""
    pod = bigcluster.running_pod(number * bigcluster.PODS_PER_APP, NODES)
    del pod["spec"]["nodeName"]
    app, meta = f"app-{number}", {"namespace": pod["metadata"]["namespace"]}
    template = {"metadata": {"labels": {"app": app}}, "spec": pod["spec"]}
    spec: Json = {"replicas": bigcluster.PODS_PER_APP, "selector": {"matchLabels": {"app": app}}, "template": template}
    yield obj("apps/v1", "Deployment", app, meta, spec=spec)
    for age in range(REVISIONS):
        revision, digest = copy.deepcopy(spec), f"{number + age * APPS:010x}"
        labels = {"app": app, "pod-template-hash": digest}
        revision["template"]["metadata"]["labels"] = labels
        revision["replicas"] = 0 if age else bigcluster.PODS_PER_APP
        yield obj("apps/v1", "ReplicaSet", f"{app}-{digest}", meta | {"labels": labels}, spec=revision)


def load(plane: ControlPlane) -> None:
    def create(number: int) -> None:
        deployment, *replica_sets = workload(number)
        stored = plane.create(deployment)
        for replica_set in replica_sets:
            plane.create(owned_by(replica_set, stored))

    plane.install_crds()
    plane.install_crds(POLICY_REPORTS)
    bigcluster.load(plane, NODES)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(create, range(APPS)))


def measure(plane: ControlPlane) -> None:
    # Every workload breaks the requirement, which makes the reports as large as they get.
    in_force = policy("apart", defaults={"nodeSelector": {"kubernetes.io/os": "linux"}, "topologySpread": [{"topologyKey": ZONE}]},
                      require={"spread": [{"topologyKey": "example.com/rack"}], "allowedTopologyKeys": [ZONE, HOST]})  # fmt: skip
    trial = policy("mistyped", trial=True, defaults={"nodeSelector": {"pool": "pool1"}})
    plane.create(in_force)
    print("| Pass | Seconds | Writes | Peak MiB |\n|---|---|---|---|")
    with Auditor("--kubeconfig", plane.kubeconfig, "--interval=1s") as auditor:

        def next_pass(name: str) -> None:
            passes, writes = auditor.passes(), auditor.metric("audit_writes_total")
            wait_for("the pass", lambda: auditor.passes() > passes, PATIENCE)
            assert auditor.metric("audit_workloads", '"judged"') == APPS, auditor.log()
            assert auditor.metric("audit_writes_total", '"failed"') == 0, auditor.log()
            seconds, written = (
                auditor.metric("audit_pass_duration_seconds"),
                auditor.metric("audit_writes_total") - writes,
            )
            print(f"| {name} | {seconds:.1f} | {written:.0f} | {mebibytes(auditor.process, 'VmHWM'):.0f} |", flush=True)

        next_pass("The first, which writes every report")
        next_pass("Nothing has changed")
        plane.create(trial)
        next_pass("A trial is added")
        assert plane.call("GET", path_of(trial))["status"]["stranded"] == APPS
        next_pass("Nothing has changed")
        plane.call("PATCH", path_of(trial), {"spec": {"trial": False}})
        next_pass("The trial ends, and strands every workload")
        assert auditor.metric("audit_stranded_workloads") == APPS


if __name__ == "__main__":
    with ControlPlane() as control_plane:
        load(control_plane)
        measure(control_plane)
