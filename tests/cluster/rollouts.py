"""Generated workloads, each on a few nodes of its own, for the real controllers to roll out."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from random import Random

from controlplane import ApiError, ControlPlane, Json, path_of, wait_for
from kubelets import Kubelets
from objects import HOST, REQUIRED, ZONE, containers, deployment, node, pod, term

QUIET_SECONDS = 5
WAKING_SECONDS = 2


class Case(Random):
    """A workload on a few nodes of its own."""

    # What is judged.
    new: Json
    # What is in the cluster before the workload.
    surroundings: list[Json]

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.name = f"case-{seed}"
        self.kind = self.choice(["Deployment"] * 6 + ["StatefulSet", "DaemonSet", "DaemonSet"])
        self.size = self.randint(1, 4)
        self.nodes = [self.node(index) for index in range(self.size + (self.random() < 0.2))]
        self.old = self.workload(max(1, self.size - self.choice([0, 0, 0, 1, -1])), self.rules())

    def node(self, index: int) -> Json:
        taints = [{"key": "reserved", "effect": "NoSchedule"}] if index == self.size else []
        labels = {"case": self.name, ZONE: f"{self.name}-{self.choice('abc')}"}
        return node(f"{self.name}-{index}", labels, taints, cpu=self.choice(["2", "2", "4"]))

    def rules(self) -> Json:
        spec: Json = {"containers": containers(cpu=self.choice(["100m", "100m", "900m", "1500m"]))}
        revision = "pod-template-hash" if self.kind == "Deployment" else "controller-revision-hash"
        for rule in self.sample(["port", "anti", "anti", "spread", "together"], self.choice([0, 1, 1, 1, 2])):
            own = term(self.name, self.choice([HOST, HOST, ZONE])) | self.choice(
                [{}, {}, {}, {"matchLabelKeys": [revision]}]
            )
            if rule == "port":
                spec["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
            elif rule == "spread":
                hard = {"maxSkew": self.choice([1, 1, 2]), "whenUnsatisfiable": "DoNotSchedule"}
                spec["topologySpreadConstraints"] = [own | hard | self.choice([{}, {}, {"minDomains": 4}])]
            else:
                spec.setdefault("affinity", {})["podAntiAffinity" if rule == "anti" else "podAffinity"] = {
                    REQUIRED: [own]
                }
        return spec

    def strategy(self) -> Json:
        budgets: list[Json] = [
            {},
            {},
            {"maxUnavailable": 0},
            {"maxUnavailable": 1},
            {"maxSurge": 0},
            {"maxSurge": 2, "maxUnavailable": "40%"},
        ]
        return {"rollingUpdate": self.choice(budgets)} if self.random() < 0.93 else {"type": "Recreate"}

    def workload(self, replicas: int, rules: Json) -> Json:
        item = deployment(self.name, replicas, self.name, nodeSelector={"case": self.name}, **rules) | {
            "kind": self.kind
        }
        spec = item["spec"]
        if self.kind == "Deployment":
            spec["strategy"] = self.strategy()
        elif self.kind == "DaemonSet":
            del spec["replicas"]
            spec["updateStrategy"] = {"rollingUpdate": self.choice([{}, {"maxSurge": 1, "maxUnavailable": 0}])}
        else:
            spec["serviceName"] = self.name
        return item


def create_surroundings(plane: ControlPlane, cases: Sequence[Case]) -> None:
    for case in cases:
        for item in case.surroundings:
            plane.create(item)
    quotas = "/api/v1/resourcequotas"
    wait_for("the quotas", lambda: all(item["status"].get("used") for item in plane.call("GET", quotas)["items"]))


def settle(kubelets: Kubelets) -> None:
    started = time.monotonic()
    wait_for("the pods to settle", lambda: min(kubelets.quiet_for(), time.monotonic() - started) > QUIET_SECONDS, 300)


def wake_controllers(plane: ControlPlane) -> bool:
    """Ends the waits that would otherwise take minutes. Returns whether that moved any pod.

    A controller backs off when a quota refuses its pod, and the scheduler misses some events that would let a pod fit.
    """

    def pods() -> set[tuple[str, str | None]]:
        listed = plane.call("GET", "/api/v1/pods?fieldSelector=metadata.namespace!=default")["items"]
        return {(one["metadata"]["uid"], one["spec"].get("nodeName")) for one in listed}

    before = pods()
    plane.scheduler.kill()
    plane.start_scheduler()
    patch = {"metadata": {"annotations": {"woken": str(time.monotonic())}}}
    for quota in plane.call("GET", "/api/v1/resourcequotas")["items"]:
        for plural in ("replicasets", "statefulsets", "daemonsets"):
            path = f"/apis/apps/v1/namespaces/{quota['metadata']['namespace']}/{plural}"
            for item in plane.call("GET", path)["items"]:
                with contextlib.suppress(ApiError):
                    plane.call("PATCH", f"{path}/{item['metadata']['name']}", patch, "system:kube-controller-manager")
    probe = plane.create(pod("probe", containers=containers("100")), user="restorer")
    wait_for("the scheduler", lambda: plane.call("GET", path_of(probe))["status"].get("conditions"))
    plane.call("DELETE", path_of(probe))
    time.sleep(WAKING_SECONDS)
    return pods() != before


def settle_for_good(kubelets: Kubelets) -> None:
    settle(kubelets)
    while wake_controllers(kubelets.plane):
        settle(kubelets)
