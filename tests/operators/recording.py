"""What a recording keeps of the objects that an operator has made, and how it is written."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from controlplane import ControlPlane, Json, wait_for

POD_FIELDS = [
    "nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "priorityClassName", "runtimeClassName",
    "schedulerName", "schedulingGates", "serviceAccountName", "hostNetwork",
]  # fmt: skip
# What differs from one run to the next.
VOLATILE = {"uid", "resourceVersion", "managedFields", "creationTimestamp", "lastPhaseTransitionTime"}


def only(item: Json, *keys: str) -> Json:
    return {key: item[key] for key in keys if key in item}


def reduce_metadata(item: Json) -> Json:
    kept = only(item["metadata"], "name", "namespace", "labels")
    if owners := item["metadata"].get("ownerReferences"):
        kept["ownerReferences"] = [only(owner, "kind", "name", "controller") for owner in owners]
    return kept


def reduce_pod(pod: Json) -> Json:
    spec = only(pod["spec"], *POD_FIELDS)
    if claims := [volume for volume in pod["spec"].get("volumes", []) if "persistentVolumeClaim" in volume]:
        spec["volumes"] = claims
    for key, containers in only(pod["spec"], "initContainers", "containers").items():
        spec[key] = [only(container, "name", "resources", "ports", "restartPolicy") for container in containers]
    return {"metadata": reduce_metadata(pod), "spec": spec}


def reduce_workload(workload: Json) -> Json:
    spec = only(workload["spec"], "replicas", "selector", "updateStrategy")
    spec["template"] = reduce_pod(workload["spec"]["template"])
    return {"metadata": reduce_metadata(workload), "spec": spec}


def write_list(path: Path, items: list[Json]) -> None:
    lines = ",".join("\n" + json.dumps(item, separators=(",", ":")) for item in items)
    path.write_text(f'{{"apiVersion":"v1","kind":"List","items":[{lines}\n]}}\n')


def trim(item: Json) -> Json:
    return {
        key: trim(value) if isinstance(value, dict) else value for key, value in item.items() if key not in VOLATILE
    }


def kubectl(plane: ControlPlane, *args: str | Path) -> None:
    run = plane.kubectl(*args)
    if run.returncode != 0:
        sys.exit(run.stderr)


def install(plane: ControlPlane, manifests: list[Path]) -> None:
    """Call it before the controllers start: the garbage collector is slow to notice kinds that are added later."""
    kubectl(plane, "create", *(f"--filename={path}" for path in manifests))
    wait_for("the CRDs", lambda: plane.kubectl("wait", "--for=condition=Established", "crd", "--all").returncode == 0)
