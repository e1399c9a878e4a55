"""Measures what fixes cost: in the commands from 1,000 to 10,000 faulty workloads, and in the webhook from 500 to 5,000 nodes."""

from __future__ import annotations

import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import bigcluster
from controlplane import Json
from guard import BINARY, Guard, review_of
from inputs import NODES, REPLICAS, SIZES, as_stored, write
from objects import containers, deployment, node, obj, one_per_node
from table import head, row

ROUNDS = 50
MISTAKES: dict[str, Json] = {
    "a misspelt label": {"nodeSelector": {"kubernetes.io/os": "linus"}},
    "a request that is too large": {"containers": containers("17")},
}


def seconds(*arguments: str | Path) -> tuple[float, str]:
    started = time.monotonic()
    done = subprocess.run([BINARY, *arguments], check=False, capture_output=True, text=True, timeout=600)
    assert done.returncode in (0, 1), done.stderr
    return time.monotonic() - started, done.stdout + done.stderr


def commands(folder: Path, mistake: Json, workloads: int) -> dict[str, float]:
    """Every workload has the mistake, and has to get its fix."""
    faulty = [deployment(f"app-{index}", REPLICAS, "shop", **mistake) for index in range(workloads)]
    nodes = [node(f"node-{index}", {"kubernetes.io/os": "linux"}, cpu="16") for index in range(NODES)]
    stored = [one for index, item in enumerate(faulty) for one in as_stored(item, index)]
    for one in stored:
        one["spec"].pop("nodeName", None)
    empty = write(folder / "empty.json", nodes)
    full = write(folder / "full.json", [obj("v1", "Namespace", "shop"), *nodes, *stored])
    manifests = folder / "manifests.yaml"
    manifests.write_text("\n---\n".join(json.dumps(item, indent=2) for item in faulty))
    times = {}
    runs: list[tuple[str, list[str | Path], str]] = [
        ("check", ["check", manifests, "--each", "--cluster", empty], "fix: "),
        ("audit", ["audit", "-A", "--cluster", full], "fix: "),
        ("why", ["why", "-n", "shop", "--cluster", full], "Smallest change: Set"),
        ("check --fix", ["check", manifests, "--each", "--cluster", empty, "--fix", "--unsafe-fixes"], ": Set "),
    ]
    for name, arguments, sign_of_fix in runs:
        times[name], output = seconds(*arguments)
        assert output.count(sign_of_fix) >= workloads, (name, output.count(sign_of_fix))
    return times


def denials(folder: Path, nodes: int) -> dict[str, float]:
    """The median milliseconds of a denial over HTTPS, on a cluster in a file."""
    denied = {name: deployment("web", 3, "team-0", **mistake) for name, mistake in MISTAKES.items()}
    denied["more replicas than nodes"] = deployment("web", nodes, "team-0", affinity=one_per_node("web"))
    times = {}
    with Guard("--cluster", write(folder / "big.json", list(bigcluster.cluster(nodes)))) as guard:
        connection = guard.connect()
        for name, item in denied.items():
            body, took = json.dumps(review_of(item)), []
            for _ in range(ROUNDS):
                started = time.perf_counter()
                connection.request("POST", "/validate", body)
                message = json.load(connection.getresponse())["response"]["status"]["message"]
                took.append(1000 * (time.perf_counter() - started))
            assert ". Set " in message or ". Add " in message, message
            times[name] = median(took)
    return times


def measure(folder: Path) -> None:
    few, many = (denials(folder, nodes) for nodes in (500, 5000))
    for name, took in many.items():
        row(
            f"A denial with its fix, 5,000 nodes to 500: {name}",
            f"{took:.1f} ms",
            f"{few[name]:.1f} ms",
            took / few[name],
        )
    for name, mistake in MISTAKES.items():
        few, many = (commands(folder, mistake, size) for size in SIZES)
        for command, took in many.items():
            what = f"`{command}`, 10,000 workloads to 1,000: {name} in each"
            row(what, f"{took:.2f} s", f"{few[command]:.2f} s", took / few[command])


if __name__ == "__main__":
    head()
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch))
