"""How to run Kyverno's admission controller outside a cluster at its fastest, and the toleration rule in two kinds."""

from __future__ import annotations

from pathlib import Path

from controlplane import Json
from objects import obj

POLICY, CA_SECRET, TLS_SECRET = "no-dedicated", "kyverno-ca", "kyverno-tls"
ROUTES = {"ClusterPolicy": "/validate/fail", "ValidatingPolicy": f"/vpol/{POLICY}"}
ENVIRONMENT = {
    # With no namespace controller, a namespace of its own could not be deleted.
    "KYVERNO_NAMESPACE": "default",
    "KYVERNO_SERVICEACCOUNT_NAME": "kyverno",
    "KYVERNO_DEPLOYMENT": "kyverno",
    "KYVERNO_POD_NAME": "kyverno",
    "INIT_CONFIG": "kyverno",
    "METRICS_CONFIG": "kyverno-metrics",
}
# What it makes for itself, as arguments of `kubectl delete`.
LEFTOVERS = [
    ["validatingwebhookconfigurations,mutatingwebhookconfigurations", "--selector=webhook.kyverno.io/managed-by"],
    ["leases", "kyverno", "kyverno-health"],
]

CEL = "!has(object.spec.tolerations) || object.spec.tolerations.all(t, has(t.key) && t.key != 'dedicated')"


def flags(port: int, certificates: Path) -> list[str]:
    return [
        "--webhookServerHost=127.0.0.1",
        f"--webhookServerPort={port}",
        f"--serverIP=127.0.0.1:{port}",
        f"--caSecretName={CA_SECRET}",
        f"--tlsSecretName={TLS_SECRET}",
        "--disableCertManagerController",
        "--enableTracing=false",  # no calls to a collector
        "--enableTuf=false",  # no calls to sigstore
        "--registryCredentialHelpers=",  # no calls to a cloud
        "--disableMetrics",  # it would record several for each review
        "--otelConfig=none",  # or the metrics port would still be opened
        "--controllerRuntimeMetricsAddress=0",
        "--admissionReports=false",  # a report is a write to the API server for each review
        "--enableReporting=",  # nor reports of any other kind
        "--maxQueuedEvents=0",  # drops every event, as its own load tests do with --omitEvents
        "-v=0",  # no time spent on logs
    ]


def cluster_policy(message: str) -> Json:
    rule = {
        "name": POLICY,
        "match": {"any": [{"resources": {"kinds": ["Pod"], "operations": ["CREATE"]}}]},
        "validate": {
            "failureAction": "Enforce",
            "message": message,
            # In this kind a pattern is faster than a deny condition, and far faster than CEL.
            "pattern": {"spec": {"=(tolerations)": [{"key": "?* & !dedicated"}]}},
        },
    }
    # Rules generated for workloads would have to be matched against each pod too.
    meta = {"annotations": {"pod-policies.kyverno.io/autogen-controllers": "none"}}
    return obj("kyverno.io/v1", "ClusterPolicy", POLICY, meta, spec={"background": False, "rules": [rule]})


def validating_policy(message: str) -> Json:
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    spec = {
        "validationActions": ["Deny"],
        "matchConstraints": {"resourceRules": [pods]},
        "validations": [{"expression": CEL, "message": message}],
        "evaluation": {"background": {"enabled": False}},
        "autogen": {"podControllers": {"controllers": []}},  # as above
    }
    return obj("policies.kyverno.io/v1", "ValidatingPolicy", POLICY, spec=spec)


def objects(form: str, message: str, certificates: Path) -> list[Json]:
    pair = {name: (certificates / name).read_text() for name in ("tls.crt", "tls.key")}
    return [
        obj("v1", "Secret", CA_SECRET, stringData={"tls.crt": (certificates / "ca.crt").read_text()}),
        obj("v1", "Secret", TLS_SECRET, stringData=pair),
        {"ClusterPolicy": cluster_policy, "ValidatingPolicy": validating_policy}[form](message),
    ]
