"""Writes starting inputs for both fuzz targets from the recorded cases and the examples."""

from __future__ import annotations

import json

from controlplane import ROOT
from guard import review_of


def main() -> None:
    reviews, files = ROOT / ".fuzz/corpus/review", ROOT / ".fuzz/corpus/files"
    for folder in (reviews, files):
        folder.mkdir(parents=True, exist_ok=True)
    for item in json.loads(min((ROOT / "tests/corpus/placement").glob("*/workloads.json")).read_text())["items"]:
        for kind in ["Pod"] if item["kind"] == "Pod" else ["Deployment", "StatefulSet", "DaemonSet"]:
            review = review_of(item | {"kind": kind})
            (reviews / f"{kind}-{item['metadata']['name']}").write_text(json.dumps(review))
            review["request"] |= {"operation": "UPDATE", "oldObject": item}
            (reviews / f"{kind}-{item['metadata']['name']}-update").write_text(json.dumps(review))
    for case in (ROOT / "tests/corpus/scenarios").iterdir():
        (files / case.name).write_text(
            "---\n".join((case / name).read_text() for name in ("cluster.yaml", "apply.yaml"))
        )
    for example in (ROOT / "examples").rglob("*.yaml"):
        (files / example.name).write_text(example.read_text())


if __name__ == "__main__":
    main()
