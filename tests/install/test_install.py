"""The chart on a cluster with a real kubelet. The tests follow one installation through its life, in order."""

import base64
import json

from installation import (
    AUDITOR,
    NAME,
    TOLERATION,
    TYPO,
    Applies,
    attempt,
    dry_run,
    get,
    helm,
    is_guarding,
    must,
    server_pods,
    settled_pods,
)

from controlplane import wait_for
from guard import make_certificates
from objects import obj, open_crd, pod

CONFIGURATIONS = "validatingwebhookconfigurations,mutatingwebhookconfigurations"


def bundles():
    webhooks = [webhook for item in get(CONFIGURATIONS)["items"] for webhook in item["webhooks"]]
    return {base64.b64decode(webhook["clientConfig"].get("caBundle", "")).decode() for webhook in webhooks}


def test_it_installs_and_guards():
    helm("install")
    assert len(settled_pods()) == 2
    assert {p["spec"]["serviceAccountName"] for p in server_pods()} == {NAME}
    wait_for("a denial", is_guarding)
    assert "Set nodeSelector[kubernetes.io/os]: linux." in dry_run(TYPO).stderr
    assert TOLERATION in json.loads(dry_run(pod("web")).stdout)["spec"]["tolerations"]
    must("helm", "test", NAME, "-n", NAME)
    must("kubectl", "wait", "--for=condition=Ready", "ppol/tenants")
    logs = must("kubectl", "logs", "-n", NAME, "-l", f"app.kubernetes.io/name in ({NAME},{AUDITOR})", "--tail=-1")
    assert "listening" in logs
    assert [line for line in logs.splitlines() if "forbidden" in line or json.loads(line)["level"] == "ERROR"] == []


def test_it_passes_restricted_pod_security_and_can_write_nothing_else():
    labelled = attempt("kubectl", "label", "namespace", NAME, "pod-security.kubernetes.io/enforce=restricted")
    assert (labelled.returncode, labelled.stderr) == (0, "")
    for action in [
        "get secrets",
        "create secrets",
        "list configmaps",
        "patch pods",
        "patch validatingwebhookconfigurations/other",
    ]:
        answer = attempt(
            "kubectl", "auth", "can-i", "-n", NAME, f"--as=system:serviceaccount:{NAME}:{NAME}", *action.split()
        )
        assert answer.stdout.startswith("no"), action


def test_it_may_list_the_revisions_that_show_a_rollback():
    for resource in ("replicasets", "controllerrevisions"):
        account = f"--as=system:serviceaccount:{NAME}:{NAME}"
        assert must("kubectl", "auth", "can-i", "list", resource, "-A", account).strip() == "yes"


def test_it_may_get_the_owners_that_an_exception_names():
    for resource in ("daemonsets", "jobs", "cronjobs"):
        account = f"--as=system:serviceaccount:{NAME}:{NAME}"
        assert must("kubectl", "auth", "can-i", "get", resource, "-A", account).strip() == "yes"


def test_failing_closed_no_request_fails_through_an_upgrade_a_deletion_and_a_rotation():
    closed = ["--set=webhook.failurePolicy=Fail,tls.selfManaged.overlap=6s,shutdownDelaySeconds=4"]
    helm("upgrade", *closed)
    before = wait_for("the replicas", settled_pods)
    streams = [Applies(), Applies()]
    for stream in streams:
        stream.start()

    helm("upgrade", *closed, "--set=logLevel=warn")
    upgraded = wait_for("the old replicas to go", settled_pods)
    assert not upgraded & before

    must("kubectl", "delete", "pod", "-n", NAME, min(upgraded))
    assert len(wait_for("the replacement", settled_pods) - upgraded) == 1

    [old_ca], old_certificate = bundles(), get(f"secret/{NAME}-tls")["data"]["tls.crt"]
    must("kubectl", "annotate", "-n", NAME, f"secret/{NAME}-tls", "placement-guard.io/rotate=now")
    wait_for("the old CA to be retired", lambda: all(old_ca not in bundle for bundle in bundles()), 90)
    assert get(f"secret/{NAME}-tls")["data"]["tls.crt"] != old_certificate
    assert is_guarding()

    for stream in streams:
        stream.stopping.set()
        stream.join()
    print(f"{sum(stream.count for stream in streams)} requests")
    assert [failure for stream in streams for failure in stream.failures] == []
    assert all(stream.count > 100 for stream in streams)


def test_with_no_replica_only_fail_closed_namespaces_are_refused():
    must("kubectl", "create", "namespace", "tenant")
    must("kubectl", "label", "namespace", "tenant", "tier=tenant")
    helm("upgrade", "--set=replicas=0")
    wait_for("the replicas to go", lambda: not server_pods())
    must("kubectl", "apply", "-f", "-", stdin=TYPO)
    assert dry_run(pod("web", "tenant")).returncode == 0

    helm("upgrade", "--set=replicas=0,webhook.failClosedNamespaceSelector.matchLabels.tier=tenant")
    wait_for("the selector", lambda: "failed calling webhook" in dry_run(pod("web", "tenant")).stderr)
    assert dry_run(pod("web")).returncode == 0
    must("kubectl", "delete", "deployment/web")


def test_uninstall_leaves_no_webhook_and_a_reinstall_works():
    must("helm", "uninstall", NAME, "-n", NAME, "--wait")
    assert get(CONFIGURATIONS)["items"] == []
    helm("install", "--set=mode=warn,shutdownDelaySeconds=1")
    wait_for("a warning", is_guarding)
    assert dry_run(TYPO).returncode == 0
    must("helm", "test", NAME, "-n", NAME)


def test_a_pod_update_reaches_us_only_if_it_changes_placement():
    must("kubectl", "create", "-f", "-", stdin=pod("gated", schedulingGates=[{"name": "never"}]))
    must(
        "kubectl",
        "patch",
        "ppol/tenants",
        "--type=merge",
        "-p",
        json.dumps({"spec": {"require": {"nodes": {"matchLabels": {"a": "b"}}}}}),
    )
    add = json.dumps([{"op": "add", "path": "/spec/tolerations/-", "value": {"key": "more"}}])
    wait_for(
        "a warning",
        lambda: (
            "PlacementPolicy"
            in attempt("kubectl", "patch", "pod/gated", "--dry-run=server", "--type=json", "-p", add).stderr
        ),
    )
    assert attempt("kubectl", "label", "pod/gated", "seen=yes").stderr == ""


def test_well_known_and_described_kinds_are_judged():
    selector = TYPO["spec"]["template"]["spec"]["nodeSelector"]
    pods = [{"path": "spec", "template": {"spec": {"nodeSelector": "$(nodeSelector)"}}}]
    described = [{"group": "example.com", "kind": "Cache", "resource": "caches", "pods": pods}]
    helm("upgrade", "--set-json", f"workloadKinds={json.dumps(described)}")
    for group, kind in [("monitoring.coreos.com", "Alertmanager"), ("example.com", "Cache")]:
        must("kubectl", "apply", "-f", "-", stdin=open_crd(group, "v1", kind, "Namespaced"))
        mistyped = obj(f"{group}/v1", kind, "main", spec={"nodeSelector": selector})
        wait_for("a denial", lambda item=mistyped: "os=linus (spec.nodeSelector)" in dry_run(item).stderr)


def test_an_existing_secret_serves(tmp_path):
    must("helm", "uninstall", NAME, "-n", NAME, "--wait")
    make_certificates(tmp_path, f"{NAME}.{NAME}.svc")
    must(
        "kubectl",
        "create",
        "secret",
        "tls",
        "own",
        "-n",
        NAME,
        f"--cert={tmp_path}/tls.crt",
        f"--key={tmp_path}/tls.key",
    )
    helm(
        "install",
        "--set=tls.mode=existingSecret,tls.existingSecret.name=own",
        f"--set-file=tls.existingSecret.caBundle={tmp_path}/ca.crt",
    )
    wait_for("a denial", is_guarding)
