"""Stands in for the kubelets: a bound pod becomes Ready, and a terminating one goes.

A pod with the label `crashes` runs and is never ready. Nothing happens on a node that is `lost`. Until `time_passes`,
a pod that is `slow` keeps its state, and one with the label `ends` keeps running.
"""

from __future__ import annotations

import contextlib
import threading
import time
from typing import Self

from controlplane import ApiError, ControlPlane, Json


def status(phase: str, state: Json, restarts: int = 0) -> Json:
    """Of a pod that is not ready."""
    container = {"name": "app", "image": "app", "imageID": "", "ready": False, "restartCount": restarts, "state": state}
    conditions = [{"type": "Ready", "status": "False"}]
    return {"status": {"phase": phase, "conditions": conditions, "containerStatuses": [container]}}


READY = {"status": {"phase": "Running", "conditions": [
    {"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"}]}}  # fmt: skip
CRASHING = status("Running", {"waiting": {"reason": "CrashLoopBackOff"}}, restarts=5)
WARMING_UP = status("Running", {"running": {}})
# What the node lifecycle controller makes of the pods on a lost node.
OUT_OF_TOUCH = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
SUCCEEDED = {"status": {"phase": "Succeeded", "conditions": [{"type": "Ready", "status": "False"}]}}
JOB_FINALIZER = "batch.kubernetes.io/job-tracking"
SIGTERM = {"waiting": None, "running": None, "terminated": {"exitCode": 143}}
# It leaves the conditions alone, as a Job's failure policy reads DisruptionTarget.
KILLED = {"status": {key: value for key, value in status("Failed", SIGTERM)["status"].items() if key != "conditions"}}


def path_of_pod(pod: Json) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


class Kubelets(threading.Thread):
    def __init__(self, plane: ControlPlane) -> None:
        super().__init__()
        self.plane, self.stopping, self.changed_at = plane, threading.Event(), time.monotonic()
        self.lost: set[str] = set()
        self.slow: set[str] = set()
        self.time_passes = False

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        self.join()

    def quiet_for(self) -> float:
        """Seconds since any pod changed."""
        return time.monotonic() - self.changed_at

    def run(self) -> None:
        seen: set[str] = set()
        while not self.stopping.wait(0.15):
            pods = self.plane.call("GET", "/api/v1/pods")["items"]
            for pod in pods:
                is_waiting = pod["metadata"]["uid"] in self.slow and not self.time_passes
                if pod["spec"].get("nodeName") not in self.lost and not is_waiting:
                    with contextlib.suppress(ApiError):
                        self.sync(pod)
            versions = {pod["metadata"]["resourceVersion"] for pod in pods}
            if versions != seen:
                seen, self.changed_at = versions, time.monotonic()

    def sync(self, pod: Json) -> None:
        metadata, phase = pod["metadata"], pod["status"]["phase"]
        labels, uid = metadata.get("labels", {}), metadata["uid"]

        def report(new: Json) -> None:
            self.plane.call("PATCH", f"{path_of_pod(pod)}/status", new | {"metadata": {"uid": uid}})

        if "deletionTimestamp" in metadata:
            if JOB_FINALIZER in metadata.get("finalizers", []) and phase in ("Pending", "Running"):
                report(KILLED)
            self.plane.call("DELETE", path_of_pod(pod), {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}})
        elif "nodeName" in pod["spec"] and phase == "Pending":
            report(CRASHING if "crashes" in labels else READY)
        elif uid in self.slow:
            report(READY)
            self.slow.discard(uid)
        elif "ends" in labels and phase == "Running" and self.time_passes:
            report(SUCCEEDED)
