"""A large, ordinary cluster: 30 pods on each node, 30 to an app, 10 apps to a namespace."""

from __future__ import annotations

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from controlplane import ControlPlane, Json
from objects import HOST, PREFERRED, REQUIRED, ZONE, obj, one_per_node, term

PODS_PER_NODE, PODS_PER_APP, APPS_PER_NAMESPACE = 30, 30, 10


def container(app: str, cpu: str = "250m") -> Json:
    return {"name": "app", "image": f"example.com/{app}:1.4.2", "ports": [{"containerPort": 8080}],
            "env": [{"name": f"SETTING_{i}", "value": f"{app}-{i}"} for i in range(8)],
            "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}},
            "resources": {"requests": {"cpu": cpu, "memory": "512Mi"}}}  # fmt: skip


def running_pod(index: int, nodes: int) -> Json:
    number = index // PODS_PER_APP
    app = f"app-{number}"
    spec: Json = {"nodeName": f"node-{index % nodes}", "containers": [container(app)]}
    if number % 10 == 0:
        spec["affinity"] = one_per_node(app)
    elif number % 10 == 1:
        spec["affinity"] = {"podAntiAffinity": {PREFERRED: [{"weight": 100, "podAffinityTerm": term(app)}]}}
    labels = {"app": app, "pod-template-hash": f"{number:010x}"}
    owner = {
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "name": f"{app}-{number:010x}",
        "uid": app,
        "controller": True,
    }
    meta = {"namespace": f"team-{number // APPS_PER_NAMESPACE}", "labels": labels, "ownerReferences": [owner]}
    return obj("v1", "Pod", f"{app}-{index}", meta, spec=spec)


def cluster(nodes: int) -> Iterator[Json]:
    pods = nodes * PODS_PER_NODE
    for i in range(-(-pods // (PODS_PER_APP * APPS_PER_NAMESPACE))):
        yield obj("v1", "Namespace", f"team-{i}")
    for i in range(nodes):
        room = {"cpu": "15890m", "memory": "62Gi", "pods": "110"}
        labels = {HOST: f"node-{i}", ZONE: f"zone-{i % 3}", "pool": f"pool-{i % 20}", "kubernetes.io/os": "linux",
                  "kubernetes.io/arch": "arm64" if i % 4 == 0 else "amd64", "example.com/rack": f"rack-{i // 40}"}  # fmt: skip
        taints = [{"key": "dedicated", "value": "batch", "effect": "NoSchedule"}] if i % 20 == 19 else []
        status = {"capacity": room, "allocatable": room}
        yield obj("v1", "Node", f"node-{i}", {"labels": labels}, spec={"taints": taints}, status=status)
    yield from (running_pod(i, nodes) for i in range(pods))


def probes() -> dict[str, Json]:
    hard = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    shapes: dict[str, Json] = {
        "plain": {},
        "node-selector": {"nodeSelector": {"pool": "pool-3"}},
        "anti-affinity": {"affinity": one_per_node("anti-affinity")},
        "pod-affinity": {"affinity": {"podAffinity": {REQUIRED: [term("app-2", "example.com/rack")]}}},
        "spread": {"topologySpreadConstraints": [hard | term("spread", ZONE)]},
        "too-big": {"containers": [container("too-big", cpu="64")]},
        "wide": {"affinity": one_per_node("wide"), "topologySpreadConstraints": [hard | term("wide", ZONE)]},
    }
    return {name: obj("v1", "Pod", name, {"namespace": "team-0", "labels": {"app": name}},
                      spec={"containers": [container(name)], **spec}) for name, spec in shapes.items()}  # fmt: skip


def load(plane: ControlPlane, nodes: int) -> None:
    objects = list(cluster(nodes))
    with ThreadPoolExecutor(8) as pool:
        for kind in ("Namespace", "Node", "Pod"):
            list(pool.map(lambda item: bool(plane.create(item)), (item for item in objects if item["kind"] == kind)))


def write_with_unlike_pods(nodes: int, path: Path) -> None:
    """The same cluster, with two labels of its own on each pod, as a StatefulSet gives them."""
    with open(path, "w") as file:
        file.write('{"kind": "List", "items": [{}')
        for index, item in enumerate(cluster(nodes)):
            if item["kind"] == "Pod":
                own = {"statefulset.kubernetes.io/pod-name": item["metadata"]["name"], "example.com/index": str(index)}
                item["metadata"]["labels"] |= own
            file.write(",\n" + json.dumps(item))
        file.write("]}")
