"""Pods come from the API server's watch cache where that is safe, and in pages otherwise."""

import json

import pytest

from controlplane import ControlPlane, wait_for
from guard import Guard
from objects import obj, pod
from proxy import Proxy

PODS = 3
GHOST = json.dumps({"metadata": {"resourceVersion": "1"}, "items": [pod("ghost")]}).encode()


@pytest.fixture(scope="module")
def plane():
    with ControlPlane() as plane:
        for index in range(PODS):
            plane.create(pod(f"web-{index}"))
        wait_for("the cache", lambda: len(plane.call("GET", "/api/v1/pods?resourceVersion=0")["items"]) == PODS)
        yield plane


@pytest.fixture
def proxy(plane):
    with Proxy(plane) as proxy:
        yield proxy


def sources(proxy):
    lists = [path for path in proxy.requests if path.startswith("/api/v1/pods") and "watch" not in path]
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


@pytest.mark.parametrize("body", [GHOST[:-2], GHOST.replace(b'"1"', b'"1", "continue": "more"'), b"<html>"])
def test_an_incomplete_list_is_made_good_in_pages(plane, proxy, body):
    proxy.cached_pods = body
    with Guard("--kubeconfig", proxy.kubeconfig) as guard:
        assert (guard.metric("view_objects", '"pods"'), guard.metric("view_stale")) == (PODS, 0)
        assert sources(proxy) == ["cache"] * streams(plane) + ["pages"]


def test_a_relist_never_goes_back_in_time(plane, proxy):
    with Guard("--kubeconfig", proxy.kubeconfig) as guard:
        proxy.cached_pods = GHOST
        # A restarted API server cannot resume a watch from before its last write.
        plane.create(obj("v1", "Namespace", "later"))
        proxy.requests.clear()
        plane.apiserver.kill()
        plane.apiserver.wait()
        plane.start_apiserver()
        wait_for("recovery", lambda: "pages" in sources(proxy) and guard.metric("view_stale") == 0)
        assert guard.metric("view_objects", '"pods"') == PODS
        assert guard.log().count("the cache is behind") == streams(plane)
