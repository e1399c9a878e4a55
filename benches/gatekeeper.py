"""How to run Gatekeeper's webhook outside a cluster at its fastest, and the toleration rule in its two languages."""

from __future__ import annotations

from pathlib import Path

from controlplane import Json, free_port
from objects import obj, open_crd

ROUTES = {"Rego": "/v1/admit", "CEL": "/v1/admit"}
# With no namespace controller, a namespace of its own could not be deleted.
ENVIRONMENT = {"POD_NAMESPACE": "default"}
# All that it writes is of its own kinds, and goes with its CRDs.
LEFTOVERS: list[list[str]] = []

KIND = "NoDedicated"
CEL = "!has(object.spec.tolerations) || object.spec.tolerations.all(t, has(t.key) && t.key != 'dedicated')"
REGO = """
package nodedicated

violation contains {"msg": "%s"} if {
  some toleration in input.review.object.spec.tolerations
  object.get(toleration, "key", "dedicated") == "dedicated"
}
"""


def flags(port: int, certificates: Path) -> list[str]:
    return [
        "--host=127.0.0.1",
        f"--port={port}",
        f"--cert-dir={certificates}",
        "--disable-cert-rotation",
        "--debug-use-fake-pod",
        "--health-addr=0",
        # Its metrics cannot be switched off. This backend only listens, where the others send.
        "--metrics-backend=prometheus",
        f"--prometheus-port={free_port()}",
        "--enable-external-data=false",  # no calls to providers
        "--disable-opa-builtin=http.send",  # no calls from Rego
        "--operation=webhook",  # no audit, which would list every pod, and no mutation
        "--enable-generator-resource-expansion=false",  # the rule is about pods, not what makes them
        "--enable-referential-rules=false",  # the rule reads no other object
        "--log-level=ERROR",  # no time spent on logs
        # --max-serving-threads stays at the number of cores: neither more nor fewer serve more reviews a second.
    ]


def objects(form: str, message: str, certificates: Path) -> list[Json]:
    code = {
        "Rego": {"engine": "Rego", "source": {"version": "v1", "rego": REGO % message}},
        "CEL": {"engine": "K8sNativeValidation", "source": {"validations": [{"expression": CEL, "message": message}]}},
    }
    template = {
        "crd": {"spec": {"names": {"kind": KIND}}},
        "targets": [{"target": "admission.k8s.gatekeeper.sh", "code": [code[form]]}],
    }
    pods = {"match": {"kinds": [{"apiGroups": [""], "kinds": ["Pod"]}]}}
    return [
        # In a full installation the audit pod makes this CRD.
        open_crd("constraints.gatekeeper.sh", "v1beta1", KIND, "Cluster"),
        obj("templates.gatekeeper.sh/v1", "ConstraintTemplate", KIND.lower(), spec=template),
        obj("constraints.gatekeeper.sh/v1beta1", KIND, "no-dedicated", spec=pods),
    ]
