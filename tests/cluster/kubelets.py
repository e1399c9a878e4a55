"""Stands in for the kubelets: a bound pod becomes Ready, and a terminating one goes.

A pod with the label `crashes` runs and is never ready. Nothing happens on a node that is `lost`.
"""

from __future__ import annotations

import contextlib
import threading
import time
from typing import Self

from controlplane import ApiError, ControlPlane

READY = {"status": {"phase": "Running", "conditions": [
    {"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"}]}}  # fmt: skip
UNREADY = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}}


class Kubelets(threading.Thread):
    def __init__(self, plane: ControlPlane) -> None:
        super().__init__()
        self.plane, self.stopping, self.changed_at = plane, threading.Event(), time.monotonic()
        self.lost: set[str] = set()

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
                path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"
                uid = pod["metadata"]["uid"]
                if pod["spec"].get("nodeName") in self.lost:
                    continue
                status = UNREADY if "crashes" in pod["metadata"].get("labels", {}) else READY
                with contextlib.suppress(ApiError):
                    if "deletionTimestamp" in pod["metadata"]:
                        self.plane.call("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}})
                    elif "nodeName" in pod["spec"] and pod["status"]["phase"] == "Pending":
                        self.plane.call("PATCH", f"{path}/status", status | {"metadata": {"uid": uid}})
            versions = {pod["metadata"]["resourceVersion"] for pod in pods}
            if versions != seen:
                seen, self.changed_at = versions, time.monotonic()
