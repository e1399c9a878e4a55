"""Custom resources, what they own, and injected sidecars, on a real API server."""

import json

import pytest

from controlplane import path_of, wait_for
from guard import Guard, run
from injector import injecting
from objects import containers, deployment, obj, one_per_node, open_crd, owned_by, policy

SECRET = "hunter2"
MISTYPED = {"team": "doc"}


@pytest.fixture(scope="module", autouse=True)
def guard(plane):
    scale = {"specReplicasPath": ".spec.shards", "statusReplicasPath": ".status.shards"}
    prometheus = open_crd("monitoring.coreos.com", "v1", "Prometheus", "Namespaced", subresources={"scale": scale})
    prometheus["metadata"]["name"] = "prometheuses.monitoring.coreos.com"
    prometheus["spec"]["names"]["plural"] = "prometheuses"
    plane.install_crds(
        prometheus, *(open_crd("example.com", "v1", kind, "Namespaced") for kind in ("Database", "Shard"))
    )
    with Guard("--kubeconfig", plane.write_kubeconfig("guard")) as guard:
        guard.register(plane)
        yield guard


def prometheus(namespace, metadata=None, **spec):
    return obj(
        "monitoring.coreos.com/v1", "Prometheus", "main", {"namespace": namespace, **(metadata or {})}, spec=spec
    )


def command(plane, *args, stdin=None):
    return run(*args, "--kubeconfig", plane.kubeconfig, stdin=stdin)


def test_a_well_known_kind_is_judged_with_no_flag_and_through_its_scale(plane, namespace):
    assert (
        "(spec.nodeSelector). Set spec.nodeSelector.team: docs."
        in plane.apply(prometheus(namespace, nodeSelector=MISTYPED)).stderr
    )
    apart = prometheus(
        namespace, shards=1, replicas=2, affinity=one_per_node("a"), podMetadata={"labels": {"app": "a"}}
    )
    assert plane.apply(apart).stderr == ""
    scaled = plane.kubectl("scale", "-n", namespace, "prometheus/main", "--replicas=2")
    assert scaled.returncode == 0
    assert "(group shard-1)" in scaled.stderr


def test_a_snapshot_keeps_the_groups_and_no_secret(plane, namespace, tmp_path):
    sidecar = containers("3", env=[{"name": "PASSWORD", "value": SECRET}])
    item = prometheus(namespace, replicas=2, containers=sidecar, remoteWrite=[{"bearerToken": SECRET}])
    assert plane.apply(item).returncode == 0
    snapshot = tmp_path / "cluster.json"
    snapshot.write_text(command(plane, "snapshot").stdout)
    assert SECRET not in snapshot.read_text()
    for args in (["audit"], ["check", "-"]):
        asked = [*args, "-n", namespace, "-o", "json"]
        live = json.loads(command(plane, *asked, stdin=json.dumps(item)).stdout)["results"]
        assert [(result["verdict"], result["placed"]) for result in live] == [("fits", 2)]
        assert json.loads(run(*asked, "--cluster", snapshot, stdin=json.dumps(item)).stdout)["results"] == live


def test_an_object_cannot_say_what_its_groups_are(plane, namespace):
    forged = {"annotations": {"placement-guard.io/groups": "{}"}}
    assert "team=doc" in plane.apply(prometheus(namespace, forged, nodeSelector=MISTYPED)).stderr
    assert plane.apply(prometheus(namespace, forged, nodeSelector=MISTYPED, paused=True)).returncode == 0
    assert "team=doc" in command(plane, "audit", "-n", namespace).stdout


def test_a_server_dry_run_does_not_refuse_what_an_operator_completes(plane, namespace):
    plane.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    done = command(plane, "check", "-", "--server-dry-run", stdin=json.dumps(prometheus(namespace)))
    assert done.returncode == 0
    assert "only its operator can make a whole pod" in done.stdout


def test_what_any_operator_makes_is_warned_about_and_found_from_its_resource(plane, namespace):
    database = plane.create(obj("example.com/v1", "Database", "orders", {"namespace": namespace}))
    shard = plane.create(owned_by(obj("example.com/v1", "Shard", "first", {"namespace": namespace}), database))
    applied = plane.apply(owned_by(deployment("web", 1, namespace, nodeSelector=MISTYPED), shard))
    assert applied.returncode == 0
    assert "It belongs to the Shard first." in applied.stderr
    wait_for("its pod", lambda: plane.pods(namespace))

    audited = command(plane, "audit", "-n", namespace, "--fail-on-warning")
    assert audited.returncode == 1
    assert "It belongs to the Shard first." in audited.stdout
    said = command(plane, "why", "database/orders", "-n", namespace).stdout
    assert f"Deployment {namespace}/web, of Shard first" in said
    assert "Did you mean team=docs" in said


def test_a_sidecar_is_learned_for_a_warning_and_assumed_for_a_denial(plane, namespace, tmp_path):
    def web(cpu):
        item = deployment("web", 1, namespace, containers=containers(cpu))
        item["spec"]["strategy"] = {"type": "Recreate"}
        return item

    with injecting(plane, namespace, tmp_path):
        assert plane.apply(web("1")).returncode == 0
        wait_for("its pod", lambda: plane.call("GET", path_of(web("1")))["status"].get("readyReplicas"))

    def attempt():
        return plane.kubectl("apply", "--dry-run=server", "-f", "-", stdin=web("4"))

    wait_for("a warning", lambda: "counting what was added to its existing pods" in attempt().stderr)
    assert attempt().returncode == 0
    match = {"namespaceSelector": {"matchLabels": {"test": namespace}}}
    plane.create(policy("mesh", match=match, assume={"requests": {"cpu": "100m"}}))
    wait_for("a denial", lambda: attempt().returncode != 0)
    assert "what PlacementPolicy mesh assumes" in attempt().stderr
