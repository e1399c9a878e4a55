"""Pods come from the API server's watch cache where that is safe, and in pages otherwise."""

import json

import pytest

import every_pod_field
from controlplane import ControlPlane, wait_for
from guard import Guard, run
from objects import obj, pod
from proxy import Proxy

PODS = 3
CACHED = "/api/v1/pods?resourceVersion=0"


@pytest.fixture(scope="module")
def plane():
    with ControlPlane() as plane:
        for index in range(PODS):
            plane.create(pod(f"web-{index}"))
        wait_for("the cache", lambda: len(plane.call("GET", CACHED)["items"]) == PODS)
        yield plane


@pytest.fixture(scope="module")
def haunted(plane):
    """An earlier list, with a pod that has gone since. That one comes first."""
    plane.create(pod("ghost"))
    body = plane.protobuf("/api/v1/pods")
    plane.call("DELETE", "/api/v1/namespaces/default/pods/ghost")
    wait_for("the cache", lambda: len(plane.call("GET", CACHED)["items"]) == PODS)
    return body


@pytest.fixture
def proxy(plane):
    with Proxy(plane) as proxy:
        yield proxy


def sources(proxy):
    lists = [path for path in proxy.requests if path.startswith("/api/v1/pods") and "limit=1000" in path]
    return ["cache" if "resourceVersion=0" in path else "pages" for path in lists]


def streams(plane):
    return int(plane.call("GET", "/version")["minor"]) >= 33


def test_only_an_api_server_that_streams_is_asked_for_all_at_once(plane, proxy):
    with Guard("--kubeconfig", proxy.kubeconfig) as guard:
        assert guard.metric("view_objects", '"pods"') == PODS
        assert sources(proxy) == ["cache" if streams(plane) else "pages"]


def test_an_emulated_release_is_the_one_that_counts(plane):
    flags = ["--emulated-version=1.32"] * streams(plane)
    with ControlPlane(*flags) as emulating, Proxy(emulating) as proxy, Guard("--kubeconfig", proxy.kubeconfig):
        assert sources(proxy) == ["pages"]


def snapshot_of(proxy):
    done = run("snapshot", "--kubeconfig", proxy.kubeconfig)
    assert done.returncode == 0, done.stderr
    return [item for item in json.loads(done.stdout)["items"] if item["kind"] == "Pod"]


def test_protobuf_and_json_give_the_same_pods():
    with every_pod_field.plane() as plane, Proxy(plane) as proxy:
        from_protobuf = snapshot_of(proxy)
        assert sources(proxy) == ["cache" if streams(plane) else "pages"]
        proxy.refused = "resourceVersion=0"
        assert from_protobuf == snapshot_of(proxy)
        assert sources(proxy)[-1] == "pages"
        assert len(from_protobuf) == len(plane.pods("default"))


def test_a_command_keeps_nothing_of_a_list_that_breaks_off(plane, proxy, haunted):
    proxy.cached_pods = haunted[:-100]
    names = ["web-0", "web-1", "web-2"]
    assert [item["metadata"]["name"] for item in snapshot_of(proxy)] == names
    assert sources(proxy) == ["cache"] * streams(plane) + ["pages"]
    audit = json.loads(run("audit", "-o", "json", "--kubeconfig", proxy.kubeconfig).stdout)
    assert [result["name"] for result in audit["results"]] == names


@pytest.mark.parametrize("flaw", ["cut short", "one page", "no list"])
def test_an_incomplete_list_is_made_good_in_pages(plane, proxy, haunted, flaw):
    bodies = {"cut short": haunted[:-100], "one page": plane.protobuf("/api/v1/pods?limit=1"), "no list": b"<html>"}
    proxy.cached_pods = bodies[flaw]
    with Guard("--kubeconfig", proxy.kubeconfig) as guard:
        assert (guard.metric("view_objects", '"pods"'), guard.metric("view_stale")) == (PODS, 0)
        assert sources(proxy) == ["cache"] * streams(plane) + ["pages"]


def test_a_relist_never_goes_back_in_time(plane, proxy, haunted):
    with Guard("--kubeconfig", proxy.kubeconfig) as guard:
        proxy.cached_pods = haunted
        # A restarted API server cannot resume a watch from before its last write.
        plane.create(obj("v1", "Namespace", "later"))
        proxy.requests.clear()
        plane.apiserver.kill()
        plane.apiserver.wait()
        plane.start_apiserver()
        wait_for("recovery", lambda: "pages" in sources(proxy) and guard.metric("view_stale") == 0)
        assert guard.metric("view_objects", '"pods"') == PODS
        assert guard.log().count("watch cache is behind") == streams(plane)
