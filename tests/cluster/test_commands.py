"""`check`, `snapshot`, `why` and `audit` against a real cluster."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from controlplane import ROOT, path_of, wait_for
from guard import BINARY, check, run
from objects import containers, deployment, obj, one_per_node, pod

SECRET = "hunter2"


def busy_container():
    """With most of the fields that the API server gives defaults to."""
    env = [{"name": "PASSWORD", "value": SECRET}, {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
           {"name": "CPU", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}]  # fmt: skip
    probes = {"readinessProbe": {"httpGet": {"port": 80}}, "livenessProbe": {"grpc": {"port": 81}}}
    return containers("0.05", env=env, args=[f"--token={SECRET}"], ports=[{"containerPort": 80}], **probes)


def running(plane, item):
    assert plane.apply(item).returncode == 0
    wait_for(
        "its pods", lambda: plane.call("GET", path_of(item))["status"].get("readyReplicas") == item["spec"]["replicas"]
    )
    return item


@pytest.fixture
def web(plane, namespace):
    volumes = [{"name": "a", "secret": {"secretName": SECRET}}, {"name": "b", "emptyDir": {"sizeLimit": "1024Mi"}},
               {"name": "c", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}},
               {"name": "d", "hostPath": {"path": "/d"}}]  # fmt: skip
    item = deployment(
        "web",
        2,
        namespace,
        affinity=one_per_node("web"),
        containers=busy_container(),
        volumes=volumes,
        serviceAccountName="web",
    )
    item["spec"]["template"]["metadata"]["annotations"] = {"note": SECRET}
    return running(plane, item)


def test_a_snapshot_holds_no_secret_and_gives_the_same_results(plane, web, namespace, tmp_path):
    snapshot = run("snapshot", "--kubeconfig", plane.kubeconfig)
    assert (snapshot.returncode, snapshot.stderr) == (0, "")
    assert SECRET not in snapshot.stdout
    (tmp_path / "snapshot.json").write_text(snapshot.stdout)
    (tmp_path / "dump.yaml").write_text(plane.kubectl("get", "nodes,ns,pods,deploy", "-A", "-o", "yaml").stdout)

    changed = json.loads(json.dumps(web).replace("app:1", "app:2"))
    others = [
        deployment("big", 9, namespace, containers=containers("1")),
        pod("typo", namespace, nodeSelector={"team": "doc"}),
    ]
    for items, is_allowed in [([web, *others], True), ([changed], False)]:
        live = check(items, "--kubeconfig", plane.kubeconfig)
        assert live["web"]["allowed"] == is_allowed
        assert check(items, "--cluster", tmp_path / "dump.yaml") == live
        from_snapshot = check(items, "--cluster", tmp_path / "snapshot.json")
        if is_allowed:
            # Any rollout would hang, and the snapshot cannot show whether the password is still the same.
            in_doubt, certain = from_snapshot.pop("web"), live.pop("web")
            assert (in_doubt["verdict"], in_doubt["placements"]) == ("unknown", certain["placements"])
            assert [(one["rule"], one["action"]) for one in in_doubt["findings"]] == [("rollout-deadlock", "warn")]
        assert from_snapshot == live


def test_a_file_equals_its_stored_form_without_kubectls_annotation(plane, web):
    plane.call(
        "PATCH", path_of(web), {"metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": None}}}
    )
    assert check([web], "--kubeconfig", plane.kubeconfig)["web"]["findings"] == []


def test_why_explains_a_pending_pod(plane, namespace):
    plane.create(pod("big", namespace, containers=containers("5"), nodeSelector={"team": "docs"}))
    said = run("why", "po/big", "-n", namespace, "--kubeconfig", plane.kubeconfig).stdout
    assert "0 pods scheduled, 1 waiting" in said
    assert "1 Insufficient cpu: worker-1" in said
    assert "Nearest misses:\n  worker-1: it has " in said
    assert "Smallest change: Lower the request" in said


def test_why_explains_a_stuck_rollout(plane, web, namespace):
    plane.kubectl("set", "image", "-n", namespace, "deploy/web", "app=app:2")
    wait_for("the surge pod", lambda: len(plane.pods(namespace)) == 3)
    said = run("why", "deploy/web", "-n", namespace, "--kubeconfig", plane.kubeconfig).stdout
    assert "2 pods scheduled, 1 waiting, in the middle of a rollout" in said
    assert "has a rollout that hangs" in said
    assert "Smallest change: Set spec.strategy.rollingUpdate.maxUnavailable: 1" in said


def test_audit_shows_what_enforcement_would_deny(plane, namespace):
    running(plane, deployment("fine", 1, namespace))
    running(plane, deployment("roaming", 1, namespace, tolerations=[{"key": "node-role.kubernetes.io/control-plane"}]))
    plane.create(deployment("typo", 1, namespace, nodeSelector={"team": "doc"}))
    flags = ("--kubeconfig", plane.kubeconfig, "--policy", ROOT / "examples/policies/keep-off-control-plane.yaml")
    audit = run("audit", "-n", namespace, "-o", "json", *flags)
    rules = {result["name"]: [f["rule"] for f in result["findings"]] for result in json.loads(audit.stdout)["results"]}
    assert (audit.returncode, rules) == (1, {"fine": [], "roaming": ["policy"], "typo": ["unschedulable"]})
    rows = [line.split() for line in run("audit", "-A", *flags).stdout.splitlines()]
    assert [namespace, "policy", "1", "0", "0"] in rows


def test_what_the_user_may_not_list_is_named_and_denies_nothing(plane, tmp_path):
    rbac = "rbac.authorization.k8s.io"
    plane.create(
        obj(
            f"{rbac}/v1", "ClusterRole", "nodes", rules=[{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]
        )
    )
    plane.create(obj(f"{rbac}/v1", "ClusterRoleBinding", "nodes", subjects=[{"kind": "User", "name": "viewer"}],
                     roleRef={"apiGroup": rbac, "kind": "ClusterRole", "name": "nodes"}))  # fmt: skip
    viewer, typo = plane.write_kubeconfig("viewer"), deployment("typo", nodeSelector={"team": "doc"})
    wait_for("the role", lambda: plane.kubectl("auth", "can-i", "list", "nodes", "--as=viewer").returncode == 0)
    snapshot = run("snapshot", "--kubeconfig", viewer)
    assert "not allowed to list namespaces, pods" in snapshot.stderr
    (tmp_path / "partial.json").write_text(snapshot.stdout)
    for source in (["--kubeconfig", viewer], ["--cluster", tmp_path / "partial.json"]):
        result = check([typo], *source)["typo"]
        assert (result["allowed"], result["verdict"]) == (True, "unknown")
        assert "Set nodeSelector.team: docs." in result["findings"][0]["help"]


def test_it_is_a_kubectl_plugin_that_honours_exec_credentials(plane, tmp_path):
    api = "client.authentication.k8s.io/v1"
    credential = json.dumps({"apiVersion": api, "kind": "ExecCredential", "status": {"token": plane.tokens["admin"]}})
    config = json.loads(plane.kubeconfig.read_text())
    plugin = {
        "apiVersion": api,
        "command": sys.executable,
        "args": ["-c", f"print({credential!r})"],
        "interactiveMode": "Never",
    }
    config["users"][0]["user"] = {"exec": plugin}
    (tmp_path / "config").write_text(json.dumps(config))
    environment = os.environ | {
        "KUBECONFIG": str(tmp_path / "config"),
        "PATH": f"{Path(BINARY).parent}:{os.environ['PATH']}",
    }
    command = ["kubectl", "placement-guard", "check", "-"]
    done = subprocess.run(
        command, input=json.dumps(pod("web")), env=environment, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "fits: Pod default/web, 1 replica"), done.stderr
