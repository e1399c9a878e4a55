"""Updates that a controller or our own policy would hold up, and whether what we say of them is so."""

import re

import pytest

from controlplane import ApiError, path_of, wait_for
from objects import ZONE, containers, deployment


def running_images(plane, namespace):
    pods = [pod for pod in plane.pods(namespace) if pod["status"]["phase"] == "Running"]
    return [pod["spec"]["containers"][0]["image"] for pod in pods]


def test_the_command_of_stuck_pod_lets_a_corrected_stateful_set_through(plane, guard, namespace):
    def stateful_set(team, image):
        item = deployment("db", 2, namespace, nodeSelector={"team": team}, containers=containers(image=image))
        return item | {"kind": "StatefulSet"}

    plane.create(stateful_set("dcos", "app:1"), user="restorer")
    wait_for("the view", lambda: plane.pods(namespace) and guard.metric("view_objects", '"pods"') > 0)
    corrected = stateful_set("docs", "app:2")
    plane.call("PUT", path_of(corrected), corrected)
    [command] = re.findall(r"`kubectl (.*?)`", " ".join(plane.local.warnings))
    wait_for("the controller", lambda: plane.call("GET", path_of(corrected))["status"]["observedGeneration"] == 2)
    assert [pod["spec"]["nodeSelector"] for pod in plane.pods(namespace)] == [{"team": "dcos"}]
    assert plane.kubectl(*command.split()).returncode == 0
    wait_for("the corrected pods", lambda: running_images(plane, namespace) == ["app:2"] * 2)


def test_an_update_that_a_policy_lets_through_rolls_out(plane, enforce, namespace):
    plane.create(deployment("web", 2, namespace))
    wait_for("the pods", lambda: running_images(plane, namespace) == ["app:1"] * 2)
    enforce(denyControllerPods=True, require={"spread": [{"topologyKey": ZONE, "fromReplicas": 2}]})
    updated = deployment("web", 2, namespace, containers=containers(image="app:2"))
    plane.call("PUT", path_of(updated), updated)
    wait_for("the rollout", lambda: running_images(plane, namespace) == ["app:2"] * 2)


def test_an_update_whose_pods_a_policy_would_refuse_is_denied(plane, enforce, namespace):
    def web(image):
        return deployment("web", 1, namespace, nodeSelector={"team": "docs"}, containers=containers(image=image))

    plane.create(web("app:1"))
    wait_for("the rollout", lambda: plane.call("GET", path_of(web("")))["status"].get("availableReplicas"))
    enforce(denyControllerPods=True, require={"forbiddenFields": ["nodeSelector"]})
    with pytest.raises(ApiError, match="breaks PlacementPolicy"):
        plane.call("PUT", path_of(web("")), web("app:2"))
