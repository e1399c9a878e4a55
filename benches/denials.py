"""What a denial costs, with its confirmation of the view, beside one list of the nodes' metadata."""

from __future__ import annotations

import contextlib
import json
import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from controlplane import ControlPlane, Json, wait_for
from guard import Guard, review_of
from load import cpu_seconds
from objects import deployment, obj
from table import row

ROUNDS, LABEL_ROUNDS, VOLUMES, RETRY_SECONDS = 15, 1000, 10_000, 12
# Longer than the server spaces its lists, so that each denial comes alone.
PAUSE_SECONDS = 1.1
# A kubelet reports an unchanged status this often.
STATUS_SECONDS = 300
METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
DENIED = deployment("web", 1, "team-0", nodeSelector={"pool": "pool-33"})


@contextlib.contextmanager
def writing(write: Callable[[int], object], per_second: float) -> Iterator[None]:
    """At random moments, as independent clients would."""
    stopping, dice = threading.Event(), random.Random(1)

    def keep_writing() -> None:
        while not stopping.wait(dice.expovariate(per_second)):
            write(dice.randrange(1 << 30))

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(keep_writing)
        try:
            yield
        finally:
            stopping.set()
        writer.result()


def other_writes(plane: ControlPlane) -> contextlib.AbstractContextManager[None]:
    """They move etcd's version, as leases do on any real cluster."""
    path = "/api/v1/namespaces/kube-public"
    return writing(lambda n: plane.call("PATCH", path, {"metadata": {"annotations": {"tick": str(n)}}}), 10)


def status_reports(plane: ControlPlane, nodes: int) -> contextlib.AbstractContextManager[None]:
    def report(number: int) -> None:
        condition = {"type": "Ready", "status": "True", "message": str(number)}
        plane.call("PATCH", f"/api/v1/nodes/node-{number % nodes}/status", {"status": {"conditions": [condition]}})

    return writing(report, nodes / STATUS_SECONDS)


def cost(plane: ControlPlane, request: Callable[[], object]) -> tuple[float, float]:
    """The median milliseconds that it takes, and that the API server computes meanwhile."""

    def once() -> tuple[float, float]:
        time.sleep(PAUSE_SECONDS)
        cpu_before, started = cpu_seconds(plane.apiserver.pid), time.perf_counter()
        request()
        return 1000 * (time.perf_counter() - started), 1000 * (cpu_seconds(plane.apiserver.pid) - cpu_before)

    took, computed = zip(*(once() for _ in range(ROUNDS)), strict=True)
    return median(took), median(computed)


@contextlib.contextmanager
def asking(guard: Guard) -> Iterator[Callable[[Json], bool]]:
    """Whether a workload is allowed, over one connection, as the API server would ask."""
    with contextlib.closing(guard.connect()) as connection:
        connection.connect()

        def is_allowed(item: Json) -> bool:
            connection.request("POST", "/validate", json.dumps(review_of(item)))
            return bool(json.load(connection.getresponse())["response"]["allowed"])

        yield is_allowed


def single_denials(plane: ControlPlane, guard: Guard, nodes: int) -> None:
    with contextlib.closing(plane.connect()) as connection:

        def list_nodes() -> None:
            headers = {"Authorization": f"Bearer {plane.tokens['admin']}", "Accept": METADATA_ONLY}
            connection.request("GET", "/api/v1/nodes", headers=headers)
            connection.getresponse().read()

        list_ms, list_cpu = cost(plane, list_nodes)
    with asking(guard) as is_allowed, contextlib.ExitStack() as background:

        def deny() -> None:
            assert not is_allowed(DENIED)

        def measure(cluster: str) -> None:
            ms, cpu = cost(plane, deny)
            row(f"A denial {cluster}: time", f"{ms:.1f} ms", f"one list {list_ms:.0f} ms", list_ms / ms)
            row("the API server's CPU meanwhile", f"{cpu:.1f} ms", f"one list {list_cpu:.0f} ms", list_cpu / cpu)

        deny()
        measure("on an idle cluster")
        background.enter_context(other_writes(plane))
        measure("while other kinds change")
        background.enter_context(status_reports(plane, nodes))
        measure("while nodes report their status too")


def retries(plane: ControlPlane, guard: Guard, measure: str, denied: Json) -> None:
    def cores(work: Callable[[], object]) -> float:
        before, started = cpu_seconds(plane.apiserver.pid), time.monotonic()
        while time.monotonic() < started + RETRY_SECONDS:
            work()
        return (cpu_seconds(plane.apiserver.pid) - before) / (time.monotonic() - started)

    with asking(guard) as is_allowed, other_writes(plane):

        def deny() -> None:
            assert not is_allowed(denied)

        deny()
        row(measure, f"{cores(deny):.2f} cores", f"without it {cores(lambda: time.sleep(1)):.2f}")


def label_then_apply(plane: ControlPlane, guard: Guard) -> None:
    confirmations, wrong = guard.metric("confirmations_total"), 0
    with asking(guard) as is_allowed:
        for number in range(LABEL_ROUNDS):
            label = {"round": f"r{number}"}
            plane.call("PATCH", "/api/v1/nodes/node-0", {"metadata": {"labels": label}})
            wrong += not is_allowed(deployment("web", 1, "team-0", nodeSelector=label))
    raced = guard.metric("confirmations_total") - confirmations
    row(f'Wrong denials in {LABEL_ROUNDS:,} rounds of "label, then apply"', str(wrong), f"{raced:.0f} beat the watch")


def measure(plane: ControlPlane, guard: Guard, nodes: int) -> None:
    single_denials(plane, guard, nodes)
    retries(plane, guard, "The API server under one client that retries a denial", DENIED)
    label_then_apply(plane, guard)


def measure_with_volumes(plane: ControlPlane, guard: Guard) -> None:
    """It leaves the volumes in the cluster."""
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}}
    volumes = (obj("v1", "PersistentVolume", f"disk-{number}", spec=spec) for number in range(VOLUMES))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(plane.create, volumes))
    wait_for("the volumes", lambda: guard.metric("view_objects", '"persistentvolumes"') == VOLUMES)
    mount = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    denied = deployment("web", 1, "team-0", nodeSelector={"pool": "pool-33"}, volumes=mount)
    retries(plane, guard, f"The same with a claim, and {VOLUMES:,} volumes", denied)
