"""No denial rests on a view that lags the API server."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from controlplane import ControlPlane, wait_for
from guard import Guard
from objects import deployment, node, obj, pod, policy
from proxy import Proxy


@pytest.fixture(scope="module")
def plane():
    with ControlPlane() as plane:
        plane.install_crds()
        plane.create(node("first"))
        yield plane


@pytest.fixture(scope="module")
def proxy(plane):
    with Proxy(plane) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def guard(plane, proxy):
    with Guard("--kubeconfig", proxy.kubeconfig, "--node-grace=0s") as guard:
        guard.register(plane)
        yield guard


def needing(label):
    return deployment("web", nodeSelector={"round": label})


def is_recovered(plane, guard):
    return guard.metric("view_stale") == 0 and "can never be scheduled" in plane.refusal(needing("never"))


def test_a_label_counts_at_once(plane, guard):
    for round in range(200):
        plane.call("PATCH", "/api/v1/nodes/first", {"metadata": {"labels": {"round": f"r{round}"}}})
        assert plane.refusal(needing(f"r{round}")) == ""
    assert is_recovered(plane, guard)


def test_a_loop_of_denials_does_not_load_the_api_server(plane, guard, proxy):
    proxy.requests.clear()
    started = time.monotonic()
    with ThreadPoolExecutor(20) as pool:
        refusals = list(pool.map(lambda _: plane.refusal(needing("never")), range(200)))
    lists = sum(path.startswith("/api/v1/nodes") and "watch" not in path for path in proxy.requests)
    assert all("can never be scheduled" in refusal for refusal in refusals)
    assert 1 <= lists <= 4 * (time.monotonic() - started) + 2


def test_a_node_added_behind_stalled_watches(plane, guard, proxy):
    plane.create(policy("strict", require={"forbiddenFields": ["nodeName"]}))
    wait_for("the policy", lambda: guard.metric("policies") == 1)
    proxy.stall()
    plane.create(node("second", {"round": "stalled"}))
    for _ in range(3):
        assert plane.refusal(needing("stalled")) == ""
        assert "This would be denied, but our cache" in plane.local.warnings[0]
    assert guard.metric("view_stale") == 1
    assert "PlacementPolicy strict" in plane.refusal(pod("web", nodeName="first"))

    proxy.resume()
    wait_for("recovery", lambda: is_recovered(plane, guard))
    assert (plane.refusal(needing("stalled")), plane.local.warnings) == ("", [])


def test_a_silent_watch_shows_in_the_metric_without_any_review(plane, guard, proxy):
    proxy.stall("/pods")
    wait_for("the metric", lambda: guard.metric("view_stale") == 1)
    assert guard.metric("view_staleness_seconds", 'resource="pods"') > 0
    assert plane.refusal(needing("never")) == ""
    proxy.resume()
    wait_for("recovery", lambda: is_recovered(plane, guard))


def test_a_stale_kind_softens_only_the_denials_that_rest_on_it(plane, guard, proxy):
    proxy.stall("/storageclasses")
    plane.create(obj("storage.k8s.io/v1", "StorageClass", "unseen", provisioner="example.com/disk"))
    with_claim = needing("never")
    with_claim["spec"]["template"]["spec"]["volumes"] = [{"name": "v", "persistentVolumeClaim": {"claimName": "v"}}]
    assert plane.refusal(with_claim) == ""
    assert guard.metric("view_stale") == 1
    assert "can never be scheduled" in plane.refusal(needing("never"))
    proxy.resume()
    wait_for("recovery", lambda: is_recovered(plane, guard))


def test_a_namespace_that_the_watch_has_not_delivered(plane, guard, proxy):
    before = guard.metric("policies")
    match = {"namespaceSelector": {"matchLabels": {"tier": "tenant"}}}
    plane.create(
        policy("tenants", match=match, defaults={"tolerations": [{"key": "a"}]}, require={"allowedTolerations": []})
    )
    wait_for("the policy", lambda: guard.metric("policies") == before + 1)
    proxy.stall("/namespaces")
    plane.create(obj("v1", "Namespace", "new", {"labels": {"tier": "tenant"}}))
    assert "PlacementPolicy tenants" in plane.refusal(deployment("web", 1, "new", tolerations=[{"key": "b"}]))
    assert {"key": "a"} in plane.create(pod("web", "new"), "?dryRun=All")["spec"]["tolerations"]
    proxy.resume()
    wait_for("recovery", lambda: is_recovered(plane, guard))


def test_an_api_server_restart(plane, guard, proxy):
    plane.create(node("doomed", {"round": "doomed"}))
    wait_for("the node", lambda: guard.review(needing("doomed")) == {"uid": "7d3f", "allowed": True})
    # The deletion never reaches the view, so only a fresh list can drop the node.
    proxy.stall("/nodes")
    plane.call("DELETE", "/api/v1/nodes/doomed")
    plane.apiserver.kill()
    plane.apiserver.wait()
    assert guard.review(needing("never"))["allowed"]
    assert guard.admin("/readyz")

    proxy.resume()
    plane.start_apiserver()
    plane.create(node("third", {"round": "restarted"}))
    for _ in range(20):
        assert guard.review(needing("restarted"))["allowed"]
    wait_for("recovery", lambda: is_recovered(plane, guard))
    assert "no node has round=doomed" in plane.refusal(needing("doomed"))
    assert (plane.refusal(needing("restarted")), plane.local.warnings) == ("", [])


def test_readiness_waits_for_the_view_only_so_long(plane):
    with Proxy(plane) as proxy:
        proxy.refused = "/pods"
        with Guard("--kubeconfig", proxy.kubeconfig, "--sync-timeout=1s") as guard:
            assert guard.review(needing("never")) == {"uid": "7d3f", "allowed": True}
            assert not guard.review(deployment("web", tolerations=[{"key": "a", "operator": "Exist"}]))["allowed"]
            proxy.refused = None
            wait_for("the view", lambda: not guard.review(needing("never"))["allowed"])
