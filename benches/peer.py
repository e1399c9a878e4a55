"""What kube-scheduler takes on the same cluster."""

from __future__ import annotations

import re
import ssl
import time
import urllib.request

from bigcluster import probes
from controlplane import ControlPlane, Json, free_port, wait_for
from load import mebibytes

REPEATS = 40


def scheduler(plane: ControlPlane) -> dict[str, float]:
    """Its mean milliseconds for each probe, its seconds to a first verdict, and its peak MiB."""
    port, started = free_port(), time.monotonic()
    flags = (
        f"--secure-port={port}",
        f"--cert-dir={plane.dir}/scheduler",
        "--authorization-always-allow-paths=/metrics",
    )
    process = plane.start_scheduler(*flags, podInitialBackoffSeconds=600, podMaxBackoffSeconds=600)

    def totals() -> tuple[float, float]:
        try:
            tls = ssl.create_default_context(cafile=plane.dir / "scheduler/kube-scheduler.crt")
            direct = urllib.request.build_opener(
                urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
            )
            text = direct.open(f"https://127.0.0.1:{port}/metrics").read().decode()
        except OSError:
            return 0, 0
        found = dict(re.findall(r"scheduler_scheduling_algorithm_duration_seconds_(sum|count) (\S+)", text))
        return float(found.get("sum", 0)), float(found.get("count", 0))

    def milliseconds(pod: Json, count: int) -> float:
        seconds, attempts = totals()
        for _ in range(count):
            plane.create(
                pod
                | {"metadata": {"generateName": "probe-", "namespace": "team-0", "labels": pod["metadata"]["labels"]}}
            )
            time.sleep(0.1)  # one at a time, so that the API server's work does not slow the scheduler's
        wait_for("the scheduler", lambda: totals()[1] >= attempts + count, 400)
        after = totals()
        return 1000 * (after[0] - seconds) / (after[1] - attempts)

    milliseconds(probes()["plain"], 1)
    figures = {"start": time.monotonic() - started}
    figures |= {name: milliseconds(pod, REPEATS) for name, pod in probes().items()}
    figures["memory"] = mebibytes(process, "VmHWM")
    process.kill()
    return figures
