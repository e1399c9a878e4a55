"""Pods that change at a steady rate on the real API server."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import bigcluster
from controlplane import ControlPlane, path_of

CHANGES_PER_SECOND, WORKERS = 200, 4


@dataclass
class Achieved:
    """Set once the changes have ended."""

    per_second: float = 0


@contextlib.contextmanager
def changing_pods(plane: ControlPlane, nodes: int, after_seconds: float = 0) -> Iterator[Achieved]:
    """Creates and deletes pods. The API server may not keep up."""
    stopping, started, achieved = threading.Event(), time.monotonic() + after_seconds, Achieved()

    def change(worker: int) -> int:
        for done in range(0, 20_000, 2):
            if stopping.wait(max(0, started + done * WORKERS / CHANGES_PER_SECOND - time.monotonic())):
                return done
            pod = bigcluster.running_pod((37 * done + worker) % (nodes * bigcluster.PODS_PER_NODE), nodes)
            pod["metadata"]["name"] = f"changing-{worker}-{done}"
            plane.create(pod)
            plane.call("DELETE", path_of(pod) + "?gracePeriodSeconds=0")
        raise TimeoutError("the load never ended")

    with ThreadPoolExecutor(WORKERS) as pool:
        counts = pool.map(change, range(WORKERS))
        try:
            yield achieved
        finally:
            stopping.set()
        achieved.per_second = sum(counts) / (time.monotonic() - started)
