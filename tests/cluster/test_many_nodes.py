"""Where nodes are many, etcd's version confirms the view without a list, and only where it is proof."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from controlplane import ControlPlane, wait_for
from guard import Guard
from objects import deployment, node
from proxy import Proxy


@pytest.fixture(scope="module")
def plane():
    with ControlPlane() as plane:
        for index in range(200):
            plane.create(node(f"node-{index}"))
        yield plane


@pytest.fixture
def proxy(plane):
    with Proxy(plane) as proxy:
        yield proxy


@pytest.fixture
def guard(proxy):
    with Guard("--kubeconfig", proxy.kubeconfig, "--node-grace=0s") as guard:
        yield guard


def is_allowed(guard, label):
    return guard.review(deployment("web", nodeSelector={"round": label}))["allowed"]


def set_label(plane, label):
    plane.call("PATCH", "/api/v1/nodes/node-0", {"metadata": {"labels": {"round": label}}})


def write_something_else(plane):
    plane.call("PATCH", "/api/v1/namespaces/default", {"metadata": {"labels": {"at": str(time.time_ns())}}})


def version(plane):
    return plane.call("GET", "/api/v1/nodes?limit=1")["metadata"]["resourceVersion"]


def node_lists(proxy):
    return [at for path, at in proxy.times if path.rstrip("?") == "/api/v1/nodes"]


def test_a_denial_lists_nodes_only_if_anything_was_written_since_the_last_list(plane, proxy, guard):
    def lists_of_two_denials():
        write_something_else(plane)
        before, written = len(node_lists(proxy)), version(plane)
        assert not is_allowed(guard, "never") and not is_allowed(guard, "never")
        # The API server renews a lease of its own now and then.
        return [len(node_lists(proxy)) - before] if version(plane) == written else None

    assert wait_for("a quiet moment", lists_of_two_denials) == [1]


def test_a_watch_that_passes_the_version_needs_no_list(plane, proxy, guard):
    def lists_of_a_denial():
        set_label(plane, str(time.time_ns()))
        label = plane.call("GET", "/api/v1/nodes/node-0")["metadata"]
        wait_for("the label", lambda: is_allowed(guard, label["labels"]["round"]))
        time.sleep(0.5)
        before = len(node_lists(proxy))
        assert not is_allowed(guard, "never")
        return [len(node_lists(proxy)) - before] if version(plane) == label["resourceVersion"] else None

    assert wait_for("a quiet moment", lists_of_a_denial) == [0]


@pytest.mark.parametrize("has_other_writes", [False, True])
def test_a_label_behind_a_stalled_watch_is_never_denied(plane, proxy, guard, has_other_writes):
    label = f"stalled-{has_other_writes}"
    assert not is_allowed(guard, label)
    proxy.stall("/nodes")
    set_label(plane, label)
    if has_other_writes:
        write_something_else(plane)
    assert all(is_allowed(guard, label) for _ in range(3))
    assert guard.metric("view_stale") == 1


def test_a_label_counts_at_once_among_denials_and_other_writes(plane, guard):
    def deny():
        for _ in range(8):
            write_something_else(plane)
            assert not is_allowed(guard, "never")

    with ThreadPoolExecutor(1) as pool:
        denying, round = pool.submit(deny), 0
        while not denying.done() or round < 20:
            round += 1
            set_label(plane, f"r{round}")
            assert is_allowed(guard, f"r{round}")
        denying.result()
