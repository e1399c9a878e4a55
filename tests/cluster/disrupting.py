"""Does to a generated case what time, kubectl and the pod garbage collector would, and reads what came of it."""

from __future__ import annotations

import contextlib

from controlplane import ApiError, Json, path_of
from disruptions import Case
from kubelets import CRASHING, OUT_OF_TOUCH, WARMING_UP, Kubelets, path_of_pod
from objects import containers, obj

DISRUPTED = {"status": {"phase": "Failed", "conditions": [{"type": "DisruptionTarget", "status": "True"}]}}


def node_status(ready: str) -> Json:
    return {"status": {"conditions": [{"type": "Ready", "status": ready}]}}


def app_of(pod: Json) -> str:
    return str(pod["metadata"]["labels"]["app"])


def is_ready(pod: Json) -> bool:
    return any(one["type"] == "Ready" and one["status"] == "True" for one in pod["status"].get("conditions", []))


def is_short(item: Json, before: list[Json], after: list[Json]) -> bool:
    """A Deployment whose rollout has failed has more pods than replicas, so its ready ones are counted too."""
    had, has = ([pod for pod in pods if app_of(pod) == item["metadata"]["name"]] for pods in (before, after))
    replicas = item["spec"].get("replicas", len(had))
    has_fewer_ready = sum(map(is_ready, has)) < min(sum(map(is_ready, had)), replicas)
    return bool(len(has) < min(len(had), replicas) or item["kind"] == "Deployment" and has_fewer_ready)


class Disruption:
    def __init__(self, case: Case, kubelets: Kubelets) -> None:
        self.case, self.kubelets, self.plane = case, kubelets, kubelets.plane
        self.before: list[Json] = []

    def fail_a_rollout(self) -> None:
        case = self.case
        rolling = [item for item in case.workloads if item["kind"] in ("Deployment", "StatefulSet")]
        if rolling and case.random() < 0.2:
            faults: list[Json] = [{"metadata": {"labels": {"crashes": ""}}}, {"spec": {"containers": containers("40")}}]
            self.plane.call("PATCH", path_of(case.choice(rolling)), {"spec": {"template": case.choice(faults)}})

    def age(self) -> None:
        """One pod crashes or is warming up, or the quota is lowered."""
        case = self.case
        pods = self.live_pods()
        ready = [
            pod for pod in pods if pod["status"]["phase"] == "Running" and "containerStatuses" not in pod["status"]
        ]
        if ready and case.random() < 0.25:
            pod, status = case.choice(ready), case.choice([CRASHING, WARMING_UP])
            if status == WARMING_UP:
                self.kubelets.slow.add(pod["metadata"]["uid"])
            self.plane.call("PATCH", f"{path_of_pod(pod)}/status", status)
        if case.random() < 0.15:
            hard = {"pods": str(max(len(pods) - case.choice([0, 1, 2]), 1))}
            self.plane.create(obj("v1", "ResourceQuota", "team", {"namespace": case.name}, spec={"hard": hard}))

    def start(self) -> None:
        """The node lifecycle controller takes it from here, as it does once a node's heartbeats have stopped."""
        case = self.case
        self.before = [pod for pod in self.live_pods() if "nodeName" in pod["spec"]]
        for item in case.targets:
            if case.verb == "drain":
                self.plane.call("PATCH", path_of(item), {"spec": {"unschedulable": True}})
            else:
                self.kubelets.lost.add(item["metadata"]["name"])
                self.plane.call("PATCH", f"{path_of(item)}/status", node_status("Unknown"))
        for pod in self.pods_on_targets() if case.verb == "lose" else []:
            with contextlib.suppress(ApiError):
                self.plane.call("PATCH", f"{path_of_pod(pod)}/status", OUT_OF_TOUCH)

    def go_on(self) -> None:
        """One round of evictions. Once the nodes are empty or lost, it deletes them if the case does."""
        left = self.unevicted()
        for pod in left:
            eviction = obj("policy/v1", "Eviction", pod["metadata"]["name"], {"namespace": self.case.name})
            with contextlib.suppress(ApiError):
                self.plane.call("POST", f"{path_of_pod(pod)}/eviction", eviction)
        if not self.case.deletes or left:
            return
        orphans = self.pods_on_targets()
        if self.case.verb == "drain" and any("deletionTimestamp" in pod["metadata"] for pod in orphans):
            return
        for item in self.case.targets:
            with contextlib.suppress(ApiError):
                self.plane.call("DELETE", path_of(item))
        for pod in orphans:
            with contextlib.suppress(ApiError):
                self.plane.call("PATCH", f"{path_of_pod(pod)}/status", DISRUPTED)
                self.plane.call("DELETE", path_of_pod(pod), {"gracePeriodSeconds": 0})

    def live_pods(self) -> list[Json]:
        pods = [pod for pod in self.plane.pods(self.case.name) if "deletionTimestamp" not in pod["metadata"]]
        return [pod for pod in pods if pod["status"]["phase"] in ("Pending", "Running")]

    def pods_on_targets(self) -> list[Json]:
        return [pod for pod in self.plane.pods(self.case.name) if pod["spec"].get("nodeName") in self.case.target_names]

    def unevicted(self) -> list[Json]:
        if self.case.verb != "drain":
            return []
        old_pods = {pod["metadata"]["uid"] for pod in self.before}

        def is_to_go(pod: Json) -> bool:
            is_daemon = any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", []))
            return pod["metadata"]["uid"] in old_pods and not is_daemon and "deletionTimestamp" not in pod["metadata"]

        return [pod for pod in self.pods_on_targets() if is_to_go(pod)]

    def troubles(self) -> dict[str, str]:
        """For each workload in trouble: whether a pod was `preempted` or is `unevicted`, or it is `short` of pods."""
        pods = [pod for pod in self.live_pods() if pod["spec"].get("nodeName") not in self.kubelets.lost | {None}]
        uids = {pod["metadata"]["uid"] for pod in pods}
        spared = [pod for pod in self.before if pod["spec"]["nodeName"] not in self.case.target_names]
        found = {app_of(pod): "preempted" for pod in spared if pod["metadata"]["uid"] not in uids}
        for item in self.case.workloads:
            if item["kind"] != "DaemonSet" and is_short(item, self.before, pods):
                found[item["metadata"]["name"]] = "short"
        return found | {app_of(pod): "unevicted" for pod in self.unevicted()}
