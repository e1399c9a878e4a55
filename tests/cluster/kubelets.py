"""Stands in for the kubelets: a bound pod becomes Ready, and a terminating one goes."""

from __future__ import annotations

import contextlib
import threading
import time
from typing import Self

from controlplane import ApiError, ControlPlane

READY = {"status": {"phase": "Running", "conditions": [
    {"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"}]}}  # fmt: skip


class Kubelets(threading.Thread):
    def __init__(self, plane: ControlPlane) -> None:
        super().__init__()
        self.plane, self.stopping, self.changed_at = plane, threading.Event(), time.monotonic()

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
                with contextlib.suppress(ApiError):
                    if "deletionTimestamp" in pod["metadata"]:
                        self.plane.call("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}})
                    elif "nodeName" in pod["spec"] and pod["status"]["phase"] == "Pending":
                        self.plane.call("PATCH", f"{path}/status", READY | {"metadata": {"uid": uid}})
            versions = {pod["metadata"]["resourceVersion"] for pod in pods}
            if versions != seen:
                seen, self.changed_at = versions, time.monotonic()
