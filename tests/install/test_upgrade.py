"""An upgrade from the released chart, of which released-chart is an unchanged copy. The tests run in order."""

import json
import os
from pathlib import Path

import pytest
from installation import (
    AUDITOR,
    CHART,
    IMAGE,
    NAME,
    POLICY,
    Applies,
    attempt,
    dry_run,
    get,
    is_guarding,
    must,
    settled_pods,
)

from controlplane import wait_for
from objects import deployment, obj, open_crd, pod, policy

RELEASED_CHART = Path(__file__).with_name("released-chart")
RELEASED_TAG = "released" if os.environ.get("PLACEMENT_GUARD_RELEASED") else "test"
TENANT = "upgraded"
TEMPLATE = {"labels": {"pool": "spare", "kubernetes.io/os": "linux"}}
UPGRADE = ["helm", "upgrade", NAME, CHART, "-n", NAME, "--reuse-values"]
TRIAL = [
    "--set-json",
    "policies.strict=" + json.dumps({"trial": True, "require": {"nodes": {"matchLabels": {"a": "b"}}}}),
]


def stored():
    """All that a user wrote, and enough to tell that it was neither edited nor made again."""
    return {
        (item["kind"], meta["name"]): (meta["uid"], meta["generation"], item["spec"])
        for item in get("placementpolicies,nodetemplates")["items"]
        for meta in [item["metadata"]]
    }


def auditor_state():
    [auditor] = get("pods", "-l", f"app.kubernetes.io/name={AUDITOR}")["items"]
    [container] = auditor["status"]["containerStatuses"]
    return {"uid": auditor["metadata"]["uid"], "ready": container["ready"], "restarts": container["restartCount"]}


def reports():
    return get("policyreports", "-n", TENANT)["items"]


@pytest.fixture(scope="module")
def before():
    """Installs the released chart on a cluster that has nothing of ours, and gives what is stored then."""
    must("helm", "uninstall", NAME, "-n", NAME, "--ignore-not-found", "--wait")
    must("kubectl", "delete", "--ignore-not-found", "-f", CHART / "crds")
    must("kubectl", "apply", "-f", "-", stdin=open_crd("wgpolicyk8s.io", "v1alpha2", "PolicyReport", "Namespaced"))
    must("kubectl", "apply", "-f", "-", stdin=obj("v1", "Namespace", TENANT, {"labels": {"tier": "tenant"}}))
    must("kubectl", "apply", "-f", "-", stdin=deployment("web", 1, TENANT))
    values = {"webhook": {"failClosedNamespaceSelector": {"matchLabels": {"tier": "tenant"}}}, "shutdownDelaySeconds": 4,
              "nodeTemplates": {"spare": TEMPLATE}}  # fmt: skip
    must("helm", "install", NAME, RELEASED_CHART, "-n", NAME, "--create-namespace", "--wait", *IMAGE, *POLICY,
         f"--set=image.tag={RELEASED_TAG}", "-f", "-", stdin=values)  # fmt: skip
    by_hand = [
        policy("by-hand", action="Warn", require={"forbiddenFields": ["nodeName"]}, rules={"pending": "Ignore"}),
        obj("placement-guard.io/v1alpha1", "NodeTemplate", "by-hand", spec=TEMPLATE),
    ]
    must("kubectl", "apply", "-f", "-", stdin={"apiVersion": "v1", "kind": "List", "items": by_hand})
    wait_for("the policy", lambda: '"key": "pool"' in dry_run(pod("web", TENANT)).stdout)
    objects = stored()
    assert len(objects) == 4
    return objects


@pytest.fixture(scope="module")
def stream(before):
    stream = Applies(TENANT)
    stream.start()
    yield stream
    stream.stopping.set()
    stream.join()


def test_with_the_old_crds_the_upgrade_brings_an_auditor_and_loses_nothing(before, stream):
    old_pods = wait_for("the replicas", settled_pods)
    # The annotation replaces the pods even where both charts run the same image.
    must(*UPGRADE, "--wait", "--set=image.tag=test,podAnnotations.upgraded=yes")
    assert not wait_for("the old replicas to go", settled_pods) & old_pods
    wait_for("the auditor's first pass", reports)
    assert auditor_state().items() >= {"ready": True, "restarts": 0}.items()
    assert all("status" not in item for item in get("placementpolicies")["items"])
    assert stored() == before
    assert stream.count > 0 and stream.failures == []


def test_with_the_old_crds_the_chart_refuses_a_trial_that_would_be_enforced(before):
    refused = attempt(*UPGRADE, *TRIAL)
    assert refused.returncode != 0
    assert 'PlacementPolicy "strict" has the field "trial"' in refused.stderr
    assert "kubectl apply --server-side --force-conflicts" in refused.stderr
    assert stored() == before


def test_with_the_new_crds_the_same_auditor_writes_each_status(before, stream):
    auditor, count = auditor_state(), stream.count
    must("kubectl", "apply", "--server-side", "--force-conflicts", "-f", CHART / "crds")
    must(*UPGRADE, *TRIAL)
    must("kubectl", "wait", "--for=condition=Ready", "placementpolicies", "--all", "--timeout=60s")
    assert auditor_state() == auditor
    after = stored()
    assert after.pop(("PlacementPolicy", "strict"))[-1]["trial"] is True
    assert after == before
    assert is_guarding()
    wait_for("more requests", lambda: stream.count > count)
    stream.stopping.set()
    stream.join()
    print(f"{stream.count} requests")
    assert stream.failures == []


def test_uninstall_removes_the_reports(before):
    assert reports()
    must("helm", "uninstall", NAME, "-n", NAME)
    wait_for("the reports to go", lambda: not reports())
