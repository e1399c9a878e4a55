"""Pods and nodes that come and go under ever-new names and labels."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator

from controlplane import ControlPlane, Json, path_of, wait_for
from guard import Guard
from objects import ZONE, containers, deployment, node, one_per_node, pod

NODES, PODS, CHANGES_PER_SECOND = 50, 500, 200


def churn(plane: ControlPlane, seconds: float) -> Iterator[int]:
    """Yields the number of changes so far, after each pod."""
    nodes: deque[Json] = deque()
    pods: deque[Json] = deque()
    started, changes = time.monotonic(), 0
    for serial in range(int(seconds * CHANGES_PER_SECOND)):
        if time.monotonic() > started + seconds:
            return
        unique = {
            f"example.com/a-key-that-is-too-long-to-inline-{serial}": f"a-value-that-is-too-long-to-inline-{serial}"
        }
        if serial % 5 == 0:
            taints = [{"key": f"taint-{serial}", "effect": "NoSchedule"}] * (serial % 15 == 0)
            nodes.append(plane.create(node(f"node-{serial}", unique | {ZONE: f"zone-{serial // 100}"}, taints)))
        ports = [{"containerPort": 80, "hostPort": 1 + serial % 60_000}]
        item = pod(f"pod-{serial}", nodeName=nodes[serial % len(nodes)]["metadata"]["name"], affinity=one_per_node(f"rival-{serial % 70}"),
                   containers=containers(f"{1 + serial % 700}m", ports=ports))  # fmt: skip
        item["metadata"]["labels"] |= unique
        pods.append(plane.create(item))
        changes += 1 + (serial % 5 == 0)
        for objects, most in [(nodes, NODES), (pods, PODS)]:
            if len(objects) > most:
                plane.call("DELETE", path_of(objects.popleft()) + "?gracePeriodSeconds=0")
                changes += 1
        yield changes
        time.sleep(max(0, started + changes / CHANGES_PER_SECOND - time.monotonic()))


def observed(guard: Guard) -> list[object]:
    """Answers that between them depend on every node's room and taints, and on where each pod is."""
    probes = [deployment("web", 30, containers=containers(cpu)) for cpu in ("1", "2", "3500m")]
    probes += [deployment(f"rival-{index}", 30, containers=containers("2")) for index in range(0, 70, 7)]
    counts = [guard.metric("view_objects", f'"{resource}"') for resource in ("nodes", "pods")]
    return [*counts, *(guard.review(probe) for probe in probes)]


def assert_equals_a_fresh_list(plane: ControlPlane, guard: Guard) -> None:
    with Guard("--kubeconfig", plane.kubeconfig) as fresh:
        expected = observed(fresh)
    assert any("will have" in str(answer) for answer in expected), expected
    wait_for("the view to equal a fresh list", lambda: observed(guard) == expected, 10)
