"""Measures how `check` and `audit` grow from 1,000 to 10,000 workloads, on files alone."""

from __future__ import annotations

import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from controlplane import Json
from guard import BINARY
from objects import HOST, REQUIRED, ZONE, deployment, node, obj, one_per_node, owned_by, pod, term
from table import head, row

NODES, REPLICAS, ROUNDS = 500, 2, 3
SIZES = (1000, 10_000)
LOCAL_CLASS = obj(
    "storage.k8s.io/v1",
    "StorageClass",
    "local",
    provisioner="kubernetes.io/no-provisioner",
    volumeBindingMode="WaitForFirstConsumer",
)


@dataclass(frozen=True)
class Times:
    small: float
    large: float


def with_anti_affinity(name: str, namespace: str, _: int) -> list[Json]:
    return [deployment(name, REPLICAS, namespace, affinity=one_per_node(name))]


def with_any_namespace(name: str, namespace: str, _: int) -> list[Json]:
    everywhere = {"podAntiAffinity": {REQUIRED: [term(name) | {"namespaceSelector": {}}]}}
    return [deployment(name, REPLICAS, namespace, affinity=everywhere)]


def with_spread(name: str, namespace: str, _: int) -> list[Json]:
    spread = term(name, ZONE) | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return [deployment(name, REPLICAS, namespace, topologySpreadConstraints=[spread])]


def with_budget_and_autoscaler(name: str, namespace: str, _: int) -> list[Json]:
    meta = {"namespace": namespace}
    budget = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": name}}}
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    scaling = {"scaleTargetRef": target, "minReplicas": REPLICAS, "maxReplicas": 4}
    return [
        deployment(name, REPLICAS, namespace),
        obj("policy/v1", "PodDisruptionBudget", name, meta, spec=budget),
        obj("autoscaling/v2", "HorizontalPodAutoscaler", name, meta, spec=scaling),
    ]


def bare_pod(name: str, namespace: str, _: int) -> list[Json]:
    return [pod(name, namespace)]


def with_free_volume(name: str, namespace: str, index: int) -> list[Json]:
    claim = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "local",
        "resources": {"requests": {"storage": "1Gi"}},
    }
    workload = deployment(name, 1, namespace) | {"kind": "StatefulSet"}
    workload["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
    on_node = {"matchExpressions": [{"key": HOST, "operator": "In", "values": [f"node-{index % NODES}"]}]}
    volume = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "local",
        "capacity": {"storage": f"{1024 + index}Mi"},
        "local": {"path": f"/disks/{index}"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [on_node]}},
    }
    return [workload, obj("v1", "PersistentVolume", name, spec=volume)]


def with_like_volume(name: str, namespace: str, index: int) -> list[Json]:
    """Every node reaches every volume, so all claims draw on one pile."""
    workload, volume = with_free_volume(name, namespace, index)
    del volume["spec"]["nodeAffinity"], volume["spec"]["local"]
    volume["spec"]["nfs"] = {"server": "files.example.com", "path": f"/disks/{index}"}
    return [workload, volume]


Shape = Callable[[str, str, int], list[Json]]
SHAPES: dict[str, Shape] = {
    "anti-affinity": with_anti_affinity,
    "`namespaceSelector: {}`": with_any_namespace,
    "spread": with_spread,
    "budgets and autoscalers": with_budget_and_autoscaler,
    "bare pods": bare_pod,
    "free volumes": with_free_volume,
    "free volumes that every node reaches": with_like_volume,
}


def as_stored(item: Json, index: int) -> Iterator[Json]:
    """The object, and the pods that it runs."""
    if item["kind"] == "Pod":
        yield item | {"spec": item["spec"] | {"nodeName": f"node-{index % NODES}"}}
        return
    yield item
    if item["kind"] == "Deployment":
        name, template = item["metadata"]["name"], item["spec"]["template"]
        replica_set = obj("apps/v1", "ReplicaSet", f"{name}-5d8f", {"uid": name})
        labels = template["metadata"]["labels"] | {"pod-template-hash": "5d8f"}
        meta = {"namespace": item["metadata"]["namespace"], "labels": labels}
        for replica in range(REPLICAS):
            spec = template["spec"] | {"nodeName": f"node-{(index + replica) % NODES}"}
            yield owned_by(obj("v1", "Pod", f"{name}-5d8f-{replica}", meta, spec=spec), replica_set)


def write(path: Path, items: list[Json]) -> Path:
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return path


def commands(folder: Path, shape: Shape, workloads: int, per_namespace: int) -> dict[str, list[str | Path]]:
    groups = [shape(f"app-{index}", f"team-{index // per_namespace}", index) for index in range(workloads)]
    empty = [node(f"node-{index}", {ZONE: f"zone-{index % 3}"}) for index in range(NODES)] + [LOCAL_CLASS]
    empty += [obj("v1", "Namespace", f"team-{index}") for index in range(-(-workloads // per_namespace))]
    stored = [one for index, group in enumerate(groups) for item in group for one in as_stored(item, index)]
    manifests = write(folder / "manifests.json", [item for group in groups for item in group])
    return {
        "check": ["check", manifests, "--cluster", write(folder / "empty.json", empty)],
        "audit": ["audit", "-A", "--cluster", write(folder / "full.json", empty + stored)],
    }


def seconds(arguments: list[str | Path]) -> float:
    """It fails unless every workload is judged and allowed."""
    started = time.monotonic()
    subprocess.run([BINARY, *arguments, "--fail-on-unknown"], check=True, capture_output=True, timeout=120)
    return time.monotonic() - started


def growth(shape: Shape, per_namespace: int) -> dict[str, Times]:
    """For each command, the least of some rounds at both sizes."""
    times: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            for name, arguments in commands(Path(folder), shape, size, per_namespace).items():
                times.setdefault(name, []).append(min(seconds(arguments) for _ in range(ROUNDS)))
    return {name: Times(*both) for name, both in times.items()}


def measure() -> None:
    for name, shape in SHAPES.items():
        for layout, per_namespace in [("in one namespace", max(SIZES)), ("10 to a namespace", 10)]:
            for command, times in growth(shape, per_namespace).items():
                what = f"`{command}`, 10,000 workloads to 1,000: {name}, {layout}"
                row(what, f"{times.large:.2f} s", f"{times.small:.2f} s", times.large / times.small)


if __name__ == "__main__":
    head()
    measure()
