"""What the chart renders, as a real API server reads it."""

import itertools
import json
import subprocess

import pytest

from controlplane import ROOT, ControlPlane
from objects import one_per_node, open_crd

WEBHOOK, AUDITOR = "placement-guard", "placement-guard-auditor"
EVERYTHING = {
    "policies": {"tenants": {"require": {"forbiddenFields": ["nodeName"]}}},
    "nodeTemplates": {"gpu": {"labels": {"pool": "gpu"}}},
    "workloadKinds": [{"group": "argoproj.io", "kind": "Rollout", "resource": "rollouts", "templatePath": "spec.template"}],
    "elastic": False, "exemptGroups": ["break-glass"], "assume": {"tolerations": ["a=b:NoSchedule"]}, "redactNodes": True,
    "autoscalerNamespaces": ["infra"], "nodeGrace": "5m", "noAutoProvisioning": True,
    "readers": [{"kind": "Group", "name": "developers"}],
    "tls": {"mode": "certManager"}, "hostNetwork": True, "podLabels": {"a": "b"}, "priorityClassName": "high",
    "affinity": {"nodeAffinity": {}}, "tolerations": [{"key": "infra"}], "imagePullSecrets": [{"name": "pull"}],
    "webhook": {"annotations": {"admissions.enforcer/disabled": "true"}, "objectSelector": {"matchLabels": {"a": "b"}}},
    "serviceMonitor": {"enabled": True, "labels": {"release": "metrics"}}, "prometheusRule": {"enabled": True},
    "networkPolicy": {"enabled": True, "metricsFrom": [{"namespaceSelector": {}}]},
    "grafanaDashboard": {"enabled": True, "labels": {"team": "platform"}, "annotations": {"grafana_folder": "Cluster"}},
    "auditor": {"interval": "1m", "reports": "openreports", "priorityClassName": "low", "extraArgs": ["--kubeconfig=/k"]},
}  # fmt: skip


@pytest.fixture(scope="module")
def plane():
    with ControlPlane() as plane:
        plane.install_crds()
        groups = {
            "cert-manager.io": ["Certificate", "Issuer"],
            "monitoring.coreos.com": ["ServiceMonitor", "PrometheusRule"],
        }
        plane.install_crds(
            *(open_crd(group, "v1", kind, "Namespaced") for group, kinds in groups.items() for kind in kinds)
        )
        yield plane


def render(values):
    command = [
        "helm",
        "template",
        "placement-guard",
        ROOT / "charts/placement-guard",
        "--kube-version=1.34.0",
        "--skip-tests",
        "-f",
        "-",
    ]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, check=False)


def all_accepted(plane, values):
    """The objects, as the API server would store them."""
    rendered = render(values)
    assert rendered.returncode == 0, rendered.stderr
    applied = plane.kubectl(
        "apply", "--dry-run=server", "--validate=strict", "-o", "json", "-f", "-", stdin=rendered.stdout
    )
    assert (applied.returncode, applied.stderr) == (0, "")
    return json.loads(applied.stdout)["items"]


def part(objects, name):
    """The webhook's objects or the auditor's, by kind."""
    return {item["kind"]: item for item in objects if item["metadata"]["labels"]["app.kubernetes.io/name"] == name}


def accepted(plane, values, name=WEBHOOK):
    return part(all_accepted(plane, values), name)


def pod_spec(objects):
    return objects["Deployment"]["spec"]["template"]["spec"]


def arguments(objects):
    return pod_spec(objects)["containers"][0]["args"]


def test_it_renders_the_same_bytes_and_no_key(plane):
    assert render({}).stdout == render({}).stdout
    assert "caBundle" not in render({}).stdout
    assert "data" not in accepted(plane, {})["Secret"]


def test_every_value_gives_objects_that_the_api_server_accepts(plane):
    objects = accepted(plane, EVERYTHING)
    assert {
        "Certificate",
        "ServiceMonitor",
        "PrometheusRule",
        "NetworkPolicy",
        "PlacementPolicy",
        "NodeTemplate",
    } <= objects.keys()
    assert not {"Secret", "Role"} & objects.keys()
    spec = objects["Deployment"]["spec"]
    assert spec["strategy"]["rollingUpdate"] == {"maxSurge": 0, "maxUnavailable": 1}
    expected = {
        "--elastic=false",
        "--exempt-group=break-glass",
        "--workload-kind=argoproj.io/Rollout:spec.template:",
        "--listen=0.0.0.0:10260",
    }
    assert expected <= set(arguments(objects))
    assert objects["ConfigMap"]["metadata"]["labels"].items() >= {"grafana_dashboard": "1", "team": "platform"}.items()


def test_a_well_known_kind_is_registered_unless_it_is_switched_off(plane):
    def registered(values):
        rules = accepted(plane, values)["ValidatingWebhookConfiguration"]["webhooks"][0]["rules"]
        return {f"{resource}.{rule['apiGroups'][0]}" for rule in rules for resource in rule["resources"]}

    switched_off = registered({}) - registered({"wellKnownKinds": {"clusters.postgresql.cnpg.io": False}})
    assert switched_off == {"clusters.postgresql.cnpg.io", "clusters/scale.postgresql.cnpg.io"}
    # An upgrade with --reuse-values has none of the new defaults.
    assert "deployments.apps" in registered({"wellKnownKinds": None})


def test_a_described_kind_reaches_the_server_as_a_file_and_replaces_its_pods(plane):
    def rendered(path):
        kind = {"group": "example.com", "kind": "Cache", "resource": "caches", "pods": [{"template": f"$({path})"}]}
        objects = accepted(plane, {"workloadKinds": [kind], "tls": {"mode": "certManager"}})
        assert json.loads(objects["ConfigMap"]["data"]["kinds.json"]) == [kind]
        return objects["Deployment"]["spec"]["template"]

    assert rendered("spec.pod")["metadata"] != rendered("spec.template")["metadata"]
    assert [volume["name"] for volume in rendered("spec.pod")["spec"]["volumes"]] == ["tls", "kinds"]


def test_each_namespace_has_exactly_one_failure_policy(plane):
    closed = {"matchLabels": {"tier": "tenant"}, "matchExpressions": [{"key": "trial", "operator": "DoesNotExist"}]}
    webhooks = accepted(plane, {"webhook": {"failClosedNamespaceSelector": closed}})["MutatingWebhookConfiguration"][
        "webhooks"
    ]

    def holds(expression, labels):
        is_met = (
            labels.get(expression["key"]) in expression["values"]
            if "values" in expression
            else expression["key"] in labels
        )
        return is_met == (expression["operator"] in ("In", "Exists"))

    for name, tier, trial in itertools.product(
        ["shop", "kube-system", "default"], [{}, {"tier": "tenant"}], [{}, {"trial": ""}]
    ):
        labels = {"kubernetes.io/metadata.name": name, **tier, **trial}
        policies = [
            w["failurePolicy"]
            for w in webhooks
            if all(holds(e, labels) for e in w["namespaceSelector"]["matchExpressions"])
        ]
        # The release is in the namespace "default".
        assert policies == ([] if name != "shop" else ["Fail"] if tier and not trial else ["Ignore"]), labels


def test_the_auditor_judges_as_the_webhook_does(plane):
    described = {"group": "example.com", "kind": "Cache", "resource": "caches", "pods": [{"template": "$(spec)"}]}
    more = {"workloadKinds": [*EVERYTHING["workloadKinds"], described], "controllerUsers": ["operator"], "mode": "warn"}
    objects = all_accepted(plane, EVERYTHING | more)
    webhook, auditor = part(objects, WEBHOOK), part(objects, AUDITOR)

    def only_in(one, other):
        return {argument.split("=")[0] for argument in set(arguments(one)) - set(arguments(other))}

    assert only_in(webhook, auditor) == {"serve", "--listen", "--shutdown-delay", "--tls-cert", "--tls-key", "--exempt-group"}  # fmt: skip
    assert only_in(auditor, webhook) == {"auditor", "--interval", "--reports", "--report-owner", "--exclude-namespace",
                                         "--object-selector", "--kubeconfig"}  # fmt: skip
    assert pod_spec(auditor)["volumes"] == [pod_spec(webhook)["volumes"][-1]]
    assert pod_spec(auditor)["containers"][0]["volumeMounts"] == [
        pod_spec(webhook)["containers"][0]["volumeMounts"][-1]
    ]
    for field in ("securityContext", "nodeSelector", "tolerations", "imagePullSecrets"):
        assert pod_spec(auditor)[field] == pod_spec(webhook)[field]
    assert (pod_spec(auditor)["priorityClassName"], pod_spec(auditor).get("hostNetwork")) == ("low", None)


def test_the_auditor_leaves_out_what_the_webhook_does(plane):
    expressions = [
        {"key": "a", "operator": "In", "values": ["x", "y"]},
        {"key": "b", "operator": "NotIn", "values": ["z"]},
        {"key": "c", "operator": "Exists"},
        {"key": "d", "operator": "DoesNotExist"},
    ]
    webhook = {
        "excludeNamespaces": ["infra"],
        "namespaceSelector": {"matchLabels": {"tier": "tenant"}, "matchExpressions": expressions},
        "objectSelector": {"matchLabels": {"guarded": ""}},
    }
    assert arguments(accepted(plane, {"webhook": webhook}, AUDITOR))[-4:] == [
        "--exclude-namespace=default",
        "--exclude-namespace=infra",
        "--namespace-selector=tier=tenant,a in (x,y),b notin (z),c,!d",
        "--object-selector=guarded=",
    ]


def test_no_selector_takes_the_auditor_for_the_webhook_or_the_reverse(plane):
    objects = all_accepted(plane, EVERYTHING | {"fullnameOverride": "n" * 70, "affinity": one_per_node("guard")})
    assert max(len(item["metadata"]["name"]) for item in objects) == 63
    labels = {
        name: part(objects, name)["Deployment"]["spec"]["template"]["metadata"]["labels"] for name in (WEBHOOK, AUDITOR)
    }
    for name in labels:
        specs = {kind: item.get("spec") for kind, item in part(objects, name).items()}
        selectors = [specs["Service"]["selector"], specs["NetworkPolicy"]["podSelector"]["matchLabels"]]
        kinds = ["Deployment", "ServiceMonitor"] + ["PodDisruptionBudget"] * (name == WEBHOOK)
        for selector in selectors + [specs[kind]["selector"]["matchLabels"] for kind in kinds]:
            assert [whose for whose, held in labels.items() if selector.items() <= held.items()] == [name]
    assert "affinity" not in pod_spec(part(objects, AUDITOR))


def test_each_role_writes_only_what_it_must(plane):
    objects = all_accepted(plane, EVERYTHING)
    roles = {item["metadata"]["name"]: item["rules"] for item in objects if item["kind"] == "ClusterRole"}
    writes = {
        (name, resource): verbs
        for name, rules in roles.items()
        for rule in rules
        for resource in rule["resources"]
        if (verbs := set(rule["verbs"]) - {"get", "list", "watch"})
    }
    assert writes == {
        (AUDITOR, "events"): {"create"},
        (AUDITOR, "placementpolicies/status"): {"patch"},
        (AUDITOR, "policyreports"): {"create", "patch", "delete"},
        (AUDITOR, "reports"): {"create", "patch", "delete"},
    }
    assert "secrets" not in json.dumps(roles)


def test_without_its_values_the_auditor_has_its_defaults():
    """An upgrade with --reuse-values has none of the new values."""
    reused = render({"auditor": None, "grafanaDashboard": None}).stdout
    assert AUDITOR in reused and reused == render({}).stdout


def test_switched_off_the_auditor_leaves_no_object_and_no_alert():
    values = {"serviceMonitor": {"enabled": True}, "prometheusRule": {"enabled": True}, "networkPolicy": {"enabled": True}}  # fmt: skip
    rendered = render(values | {"auditor": {"enabled": False}}).stdout
    assert "PlacementGuardDown" in rendered and AUDITOR not in rendered


@pytest.mark.parametrize(("values", "said"), [
    ({"auditor": {"interval": "0s"}}, "interval"),
    ({"auditor": {"reports": "kyverno"}}, "reports"),
    ({"hostNetwork": True, "port": 10250}, "kubelet"),
    ({"mode": "deny"}, "mode"),
    ({"wellKnownKinds": {"prometheus": False}}, "prometheus"),
    ({"workloadKinds": [{"group": "a.b", "kind": "C", "resource": "cs"}]}, "templatePath"),
    ({"adminPort": 10250}, "must differ"),
    ({"bindAddress": "::"}, "bindAddress"),
    ({"assume": {"requests": ["cpu:100m"]}}, "requests"),
    ({"replicaCount": 3}, "replicaCount"),
    ({"tls": {"mode": "existingSecret"}}, "tls.existingSecret.name"),
])  # fmt: skip
def test_bad_values_are_refused(values, said):
    assert said in render(values).stderr
