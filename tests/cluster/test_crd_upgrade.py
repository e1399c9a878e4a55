"""The CRDs change under a running server, whose watches go on pruning by the schema that they began with."""

import json
import time

import pytest

from controlplane import ROOT, ApiError, path_of, wait_for
from guard import Guard, run
from objects import deployment, obj, pod, policy

FIRST_CRDS = ROOT / "tests/install/released-chart/crds"
CURRENT_CRDS = ROOT / "charts/placement-guard/crds"
STRICT = {"defaults": {"nodeSelector": {"pool": "none"}}, "require": {"nodes": {"matchLabels": {"a": "b"}}}}
# The API server ends a watch five seconds after its CRD has changed.
PAST_THE_OLD_WATCH = 7


def use_crds(plane, folder):
    assert plane.kubectl("replace", "-f", folder).returncode == 0


@pytest.fixture
def first_crds(plane, guard):
    """The server's watches have begun under the first release's CRDs."""
    use_crds(plane, FIRST_CRDS)
    time.sleep(PAST_THE_OLD_WATCH)
    wait_for("the watches", lambda: guard.metric("view_stale") == 0)
    yield
    plane.kubectl("delete", "placementpolicies,nodetemplates", "--all")
    wait_for("the deletion", lambda: guard.metric("view_objects", "placementpolicies") == 0)


def create_at_once(plane, item):
    def attempt():
        try:
            return plane.create(item, "?fieldValidation=Strict")
        except ApiError as error:
            assert "unknown field" in str(error)

    return wait_for("the new schema", attempt)


def is_left_alone(guard, namespace):
    return guard.review(deployment("web", 1, namespace))["allowed"] and "patch" not in guard.review(
        pod("web", namespace), "/mutate"
    )


@pytest.mark.usefixtures("first_crds")
def test_what_is_written_just_after_an_upgrade_is_never_read_without_its_new_fields(plane, guard, namespace):
    use_crds(plane, CURRENT_CRDS)
    create_at_once(plane, policy("strict", trial=True, **STRICT))
    template = obj("placement-guard.io/v1alpha1", "NodeTemplate", "open", spec={"otherLabels": ["example.com/*"]})
    create_at_once(plane, template)
    deadline = time.monotonic() + PAST_THE_OLD_WATCH
    while time.monotonic() < deadline:
        assert is_left_alone(guard, namespace)
    assert "is on trial" in guard.review(deployment("web", 1, namespace))["warnings"][0]
    assert (guard.metric("policies"), guard.metric("invalid_policies")) == (0, 0)
    plane.call("DELETE", path_of(policy("strict")))
    wait_for("the deletion", lambda: guard.metric("view_objects", "placementpolicies") == 0)
    wait_for("the watches", lambda: guard.metric("view_stale") == 0)
    assert guard.review(deployment("web", 1, namespace, nodeSelector={"example.com/disk": "fast"}))["allowed"]
    assert not guard.review(deployment("web", 1, namespace, nodeSelector={"disk": "fast"}))["allowed"]


def test_a_policy_whose_field_the_crd_hides_is_left_out_until_the_crd_is_back(plane, guard, namespace):
    use_crds(plane, CURRENT_CRDS)
    create_at_once(plane, policy("strict", trial=True, **STRICT))
    use_crds(plane, FIRST_CRDS)
    wait_for("the old schema", lambda: "trial" not in plane.call("GET", path_of(policy("strict")))["spec"])
    manifest = json.dumps(deployment("web", 1, namespace))
    checked = run("check", "-", "--kubeconfig", plane.kubeconfig, stdin=manifest)
    assert (checked.returncode, "spec.trial: the cluster's CRD lacks this field" in checked.stderr) == (0, True)
    with Guard("--kubeconfig", plane.write_kubeconfig("guard")) as restarted:
        assert (restarted.metric("invalid_policies"), is_left_alone(restarted, namespace)) == (1, True)
        use_crds(plane, CURRENT_CRDS)
        wait_for("the whole policy", lambda: restarted.metric("invalid_policies") == 0)
        assert "is on trial" in restarted.review(deployment("web", 1, namespace))["warnings"][0]
    plane.call("DELETE", path_of(policy("strict")))


def test_a_null_in_an_applied_policy_is_not_taken_for_a_hidden_field(plane, guard):
    use_crds(plane, CURRENT_CRDS)
    nulls = policy("nulls", trial=None, defaults={"nodeSelector": None})
    wait_for("the apply", lambda: plane.kubectl("apply", "--server-side", "-f", "-", stdin=nulls).returncode == 0)
    wait_for("the policy", lambda: guard.metric("policies") == 1)
    assert guard.metric("invalid_policies") == 0
    plane.call("DELETE", path_of(nulls))
