"""CRDs for the two report APIs, which take no more than the real ones do of the fields that the auditor writes."""

from __future__ import annotations

from controlplane import Json
from objects import open_crd

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
OUTCOMES = ["pass", "fail", "warn", "error", "skip"]


def record(required: list[str], **fields: Json) -> Json:
    return {"type": "object", "properties": fields, "required": required}


def report_crd(group: str, version: str, kind: str) -> Json:
    reference = record([], apiVersion=TEXT, kind=TEXT, namespace=TEXT, name=TEXT, uid=TEXT)
    result = record(
        ["policy"], source=TEXT, category=TEXT, policy=TEXT, rule=TEXT, message=TEXT, scored={"type": "boolean"},
        result=TEXT | {"enum": OUTCOMES}, severity=TEXT | {"enum": ["critical", "high", "medium", "low", "info"]},
        resources={"type": "array", "items": reference}, properties={"type": "object", "additionalProperties": TEXT},
        timestamp=record(["seconds", "nanos"], seconds=NUMBER, nanos=NUMBER))  # fmt: skip
    schema = record(
        [], summary=record([], **dict.fromkeys(OUTCOMES, NUMBER)), results={"type": "array", "items": result}
    )
    return open_crd(group, version, kind, "Namespaced", schema={"openAPIV3Schema": schema})


POLICY_REPORTS = report_crd("wgpolicyk8s.io", "v1alpha2", "PolicyReport")
OPEN_REPORTS = report_crd("openreports.io", "v1alpha1", "Report")
