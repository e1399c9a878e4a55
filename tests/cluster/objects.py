"""Small Kubernetes objects for the tests."""

from __future__ import annotations

from typing import Any

from controlplane import Json

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def obj(api: str, kind: str, name: str, meta: Json | None = None, **body: Any) -> Json:
    return {"apiVersion": api, "kind": kind, "metadata": {"name": name, **(meta or {})}, **body}


def node(name: str, labels: Json | None = None, taints: list[Json] | None = None, cpu: str = "4") -> Json:
    room = {"cpu": cpu, "memory": "16Gi", "pods": "110"}
    status = {"capacity": room, "allocatable": room}
    return obj(
        "v1", "Node", name, {"labels": {HOST: name, **(labels or {})}}, spec={"taints": taints or []}, status=status
    )


def containers(cpu: str = "10m", image: str = "app:1", **more: Any) -> list[Json]:
    return [{"name": "app", "image": image, "resources": {"requests": {"cpu": cpu}}, **more}]


def pod(name: str, namespace: str = "default", **spec: Any) -> Json:
    return obj(
        "v1", "Pod", name, {"namespace": namespace, "labels": {"app": name}}, spec={"containers": containers(), **spec}
    )


def deployment(name: str, replicas: int = 1, namespace: str = "default", **spec: Any) -> Json:
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": containers(), **spec}}
    body = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return obj("apps/v1", "Deployment", name, {"namespace": namespace}, spec=body)


def term(app: str, key: str = HOST) -> Json:
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}


def one_per_node(app: str) -> Json:
    return {"podAntiAffinity": {REQUIRED: [term(app)]}}


def budget(name: str, namespace: str, app: str, **bound: Any) -> Json:
    spec = {"selector": {"matchLabels": {"app": app}}, **bound}
    return obj("policy/v1", "PodDisruptionBudget", name, {"namespace": namespace}, spec=spec)


def policy(name: str, **spec: Any) -> Json:
    return obj("placement-guard.io/v1alpha1", "PlacementPolicy", name, spec=spec)


def open_crd(group: str, version: str, kind: str, scope: str, **more: Any) -> Json:
    """A CRD that validates nothing."""
    plural, schema = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"name": version, "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}, **more}
    spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [served]}
    return obj("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec)


def owned_by(item: Json, owner: Json) -> Json:
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {
        key: owner["metadata"][key] for key in ("name", "uid")
    }
    item["metadata"]["ownerReferences"] = [reference | {"controller": True}]
    return item
