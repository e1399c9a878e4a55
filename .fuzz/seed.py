"""Writes starting inputs for the fuzz targets from the recorded cases and the examples."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator

from controlplane import ROOT
from guard import review_of

CORPUS = ROOT / "tests/corpus"


def review() -> Iterator[str]:
    for item in json.loads(min((CORPUS / "placement").glob("*/workloads.json")).read_text())["items"]:
        for kind in ["Pod"] if item["kind"] == "Pod" else ["Deployment", "StatefulSet", "DaemonSet"]:
            body = review_of(item | {"kind": kind})
            yield json.dumps(body)
            body["request"] |= {"operation": "UPDATE", "oldObject": item}
            yield json.dumps(body)


def files() -> Iterator[str]:
    for case in (CORPUS / "scenarios").iterdir():
        yield "---\n".join((case / name).read_text() for name in ("cluster.yaml", "apply.yaml"))
    yield from (example.read_text() for example in (ROOT / "examples").rglob("*.yaml"))
    yield from (recorded.read_text() for recorded in (CORPUS / "pod-list").glob("*.json"))


def pod_list() -> Iterator[bytes]:
    yield from (recorded.read_bytes() for recorded in (CORPUS / "pod-list").glob("*.pb"))


def autoscaler_status() -> Iterator[str]:
    for cluster in (CORPUS / "cluster-autoscaler").glob("*/cluster.json"):
        items = json.loads(cluster.read_text())["items"]
        yield from (item["data"]["status"] for item in items if item["kind"] == "ConfigMap")


def node_groups() -> Iterator[str]:
    yield from (output.read_text() for output in (ROOT / "tests/templates").glob("*.json"))


def custom_kinds() -> Iterator[str]:
    resources = [path.read_text() for path in (CORPUS / "operators").glob("*/resource.yaml")]
    for entry in re.split(r"\n(?=- group:)", (ROOT / "src/model/custom/well_known.yaml").read_text())[1:]:
        group, kind = re.findall(r"(?:group|kind): (\S+)", entry)[:2]
        template = "{spec: {containers: [{name: app}]}}"
        made_up = f"apiVersion: {group}/v1\nkind: {kind}\nmetadata: {{name: web}}\nspec: {{template: {template}}}\n"
        for resource in [made_up, *(text for text in resources if f"kind: {kind}\n" in text)]:
            yield f"{entry}\n===\n{resource}"
        yield f"{group}/{kind}:spec.groups[*].template:spec.groups[*].size\n===\n{made_up}"


def main() -> None:
    targets: list[Callable[[], Iterator[str | bytes]]] = [
        review,
        files,
        pod_list,
        autoscaler_status,
        node_groups,
        custom_kinds,
    ]
    for seeds in targets:
        folder = ROOT / ".fuzz/corpus" / seeds.__name__
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds()):
            (folder / f"seed-{number}").write_bytes(seed if isinstance(seed, bytes) else seed.encode())


if __name__ == "__main__":
    main()
