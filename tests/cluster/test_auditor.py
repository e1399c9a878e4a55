"""The auditor on a real cluster: statuses, events, reports and metrics."""

import contextlib
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from controlplane import path_of, wait_for
from guard import Auditor, run
from objects import HOST, REQUIRED, deployment, obj, open_crd, owned_by, pod, policy
from proxy import Proxy
from report_crds import OPEN_REPORTS, POLICY_REPORTS

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
TOLERATING = {"tolerations": [{"key": CONTROL_PLANE, "operator": "Exists"}]}
FORBIDDING = {"require": {"forbiddenTaints": [{"key": CONTROL_PLANE}]}}
WG, OPEN = "/apis/wgpolicyk8s.io/v1alpha2/policyreports", "/apis/openreports.io/v1alpha1/reports"


@pytest.fixture(scope="module", autouse=True)
def crds(plane, request):
    real = [Path(path).read_text() for path in request.config.getoption("--report-crds") or []]
    plane.install_crds(
        open_crd("example.com", "v1", "Database", "Namespaced"), *(real or [POLICY_REPORTS, OPEN_REPORTS])
    )


@pytest.fixture
def auditing(plane, namespace):
    """Starts an auditor for the test's namespace, and waits for its first pass."""

    @contextlib.contextmanager
    def start(*flags, interval="1s", kubeconfig=None):
        selector = f"--namespace-selector=test={namespace}"
        with Auditor(
            "--kubeconfig", kubeconfig or plane.write_kubeconfig("guard"), selector, f"--interval={interval}", *flags
        ) as auditor:
            wait_for("the first pass", auditor.passes)
            yield auditor

    yield start
    plane.kubectl("delete", "placementpolicies", "--all")


def running(plane, *items):
    namespace = items[0]["metadata"]["namespace"]
    made = [plane.create(item) for item in items]
    wait_for(
        "the pods", lambda: sum(one["status"]["phase"] == "Running" for one in plane.pods(namespace)) == len(items)
    )
    return made


def status_once(plane, item, **wanted):
    def status():
        stored = plane.call("GET", path_of(item))
        found = stored.get("status", {})
        is_current = [one["observedGeneration"] for one in found.get("conditions", [])] == [
            stored["metadata"]["generation"]
        ]
        return is_current and all(found.get(key) == value for key, value in wanted.items()) and found

    return wait_for(f"the status {wanted}", status)


def stranded_events(plane, namespace):
    events = plane.call("GET", f"/api/v1/namespaces/{namespace}/events?fieldSelector=reason=Stranded")["items"]
    return sorted(f"{event['involvedObject']['kind']}/{event['involvedObject']['name']}" for event in events)


def results(plane, path):
    reports = plane.call("GET", path)["items"]
    found = [result for report in reports for result in report.get("results", [])]
    return sorted((one["resources"][0]["name"], one["policy"], one["rule"], one["result"]) for one in found)


def test_the_status_follows_a_policy_and_an_expiry_without_waiting_for_the_interval(plane, namespace, auditing):
    running(
        plane,
        deployment("web", 1, namespace),
        *(deployment(name, 1, namespace, **TOLERATING) for name in ("agent", "old")),
    )
    exception = {"namespaces": [namespace], "names": ["agent"], "reason": "Collects metrics"}
    match = {"namespaceSelector": {"matchLabels": {"test": namespace}}}
    with auditing(interval="1h") as auditor:
        tenants = plane.create(policy("tenants", match=match, exceptions=[exception], **FORBIDDING))
        status = status_once(
            plane, tenants, matchedNamespaces=1, matchedWorkloads=3, violations=1, excepted=1, stranded=0
        )
        assert status["examples"] == [f"Deployment {namespace}/old"]
        assert "warnings" not in status
        header, row = (line.split() for line in plane.kubectl("get", "placementpolicies").stdout.splitlines())
        assert header == ["NAME", "ACTION", "TRIAL", "READY", "SELECTOR", "NAMESPACES", "VIOLATIONS", "STRANDED", "AGE"]
        assert row[:-1] == ["tenants", "Deny", "True", f"test={namespace}", "1", "1", "0"]
        assert (
            auditor.metric("audit_findings", f'policy="tenants",rule="policy",namespace="{namespace}",action="deny"')
            == 1
        )

        end = (datetime.now(UTC) + timedelta(seconds=4)).isoformat()
        plane.call("PATCH", path_of(tenants), {"spec": {"exceptions": [exception | {"expires": end}]}})
        after = status_once(plane, tenants, violations=2, excepted=0)
        assert f"expired at {end}" in after["warnings"][0]
        assert after["conditions"][0]["lastTransitionTime"] == status["conditions"][0]["lastTransitionTime"]

        plane.call("PATCH", path_of(tenants), {"spec": {"denyControllerPods": True}})
        status_once(plane, tenants, stranded=2)
        wait_for("the events", lambda: stranded_events(plane, namespace) == ["Deployment/agent", "Deployment/old"])

        # The schema bounds a key's whole length, but not its prefix's.
        plane.call("PATCH", path_of(tenants), {"spec": {"require": {"allowedTopologyKeys": ["a" * 300 + "/b"]}}})
        [ready] = status_once(plane, tenants, violations=None)["conditions"]
        assert (ready["status"], ready["reason"]) == ("False", "Invalid")


@pytest.mark.parametrize(("flag", "trial"), [("--mode=enforce", True), ("--mode=audit", False)])
def test_what_only_would_be_stranded_is_counted_and_raises_no_alarm(plane, namespace, auditing, flag, trial):
    running(plane, deployment("web", 1, namespace))
    typo = plane.create(policy("typo", trial=trial, defaults={"nodeSelector": {"team": "doc"}}))
    with auditing(flag) as auditor:
        status = status_once(plane, typo, stranded=1, examples=[f"Deployment {namespace}/web"])
        assert status["conditions"][0]["reason"] == ("Trial" if trial else "InForce")
        assert "Did you mean team=docs?" in status["warnings"][1]
        assert (stranded_events(plane, namespace), auditor.metric("audit_stranded_workloads")) == ([], 0)


def test_an_event_comes_once_for_each_stranding_and_an_unchanged_cluster_gets_no_write(plane, namespace, auditing):
    def label(value):
        plane.call("PATCH", "/api/v1/nodes/worker-2", {"metadata": {"labels": {"disk": value}}})

    label("fast")
    fast = {"nodeSelector": {"disk": "fast"}}
    database = plane.create(obj("example.com/v1", "Database", "db", {"namespace": namespace}))
    instances = [owned_by(pod(name, namespace, **fast), database) for name in ("db-1", "db-2")]
    running(plane, deployment("web", 1, namespace, **fast), deployment("fine", 1, namespace), *instances)
    plane.create(deployment("idle", 0, namespace, **fast))
    plane.create(policy("tenants", **FORBIDDING))
    both = ["Database/db", "Deployment/web"]
    with auditing() as auditor:
        assert stranded_events(plane, namespace) == []
        label(None)
        wait_for("the events", lambda: stranded_events(plane, namespace) == both)
        assert "its next pod can never be scheduled" in plane.kubectl("describe", "-n", namespace, "deploy/web").stdout
        auditor.wait_for_passes(1)
        written = auditor.metric("audit_writes_total")
        auditor.wait_for_passes(2)
        assert auditor.metric("audit_writes_total") == written
    with auditing() as restarted:
        assert restarted.metric("audit_writes_total") == 0
        assert restarted.metric("audit_stranded_workloads", namespace) == 3
        label("fast")
        wait_for("the recovery", lambda: restarted.metric("audit_stranded_workloads") == 0)
        restarted.wait_for_passes(1)
        label(None)
        wait_for("the second events", lambda: stranded_events(plane, namespace) == sorted(both * 2))


def test_reports_stay_current_in_one_api_and_stale_ones_are_removed(plane, namespace, auditing):
    workloads = [deployment(name, 1, namespace, **TOLERATING) for name in ("agent", "old")] + [
        deployment("web", 1, namespace)
    ]
    running(plane, *workloads)
    exception = {"namespaces": [namespace], "names": ["agent"], "reason": "Collects metrics"}
    plane.create(policy("tenants", exceptions=[exception], **FORBIDDING))
    owner = plane.create(obj("rbac.authorization.k8s.io/v1", "ClusterRole", "reports"))
    theirs = plane.create(obj("wgpolicyk8s.io/v1alpha2", "PolicyReport", "kyverno", {"namespace": namespace}))
    expected = [(name, "placement-guard", "unschedulable", "pass") for name in ("agent", "old", "web")] + [
        ("agent", "tenants", "forbiddenTaints", "skip"),
        ("old", "tenants", "forbiddenTaints", "fail"),
        ("web", "tenants", "policy", "pass"),
    ]
    with auditing("--report-owner=reports"):
        assert (results(plane, WG), results(plane, OPEN)) == (sorted(expected), [])
        report = plane.call("GET", path_of(theirs).replace("kyverno", "placement-guard"))
        assert report["summary"] == {"pass": 4, "fail": 1, "warn": 0, "error": 0, "skip": 1}
        assert report["metadata"]["ownerReferences"][0]["uid"] == owner["metadata"]["uid"]
        [failed] = [result for result in report["results"] if result["result"] == "fail"]
        # A field that the CRD did not know would have been dropped.
        assert sorted(failed) == ["category", "message", "policy", "properties", "resources", "result", "rule", "scored",
                                  "severity", "source", "timestamp"]  # fmt: skip
        plane.call("DELETE", path_of(workloads[1]))
        expected = sorted(result for result in expected if result[0] != "old")
        wait_for("the update", lambda: results(plane, WG) == expected)
    with auditing("--reports=openreports") as auditor:
        assert (results(plane, WG), results(plane, OPEN)) == ([], expected)
        plane.kubectl("delete", "deployments", "--all", "-n", namespace)
        wait_for("the removal", lambda: plane.call("GET", OPEN)["items"] == [])
        assert auditor.metric("audit_writes_total", 'result="failed"') == 0
    assert [report["metadata"]["name"] for report in plane.call("GET", WG)["items"]] == ["kyverno"]


def test_a_namespace_too_large_for_one_report_gets_several(plane, namespace, auditing):
    for index in range(60):
        plane.create(
            deployment(f"idle-{index}", 0, namespace, tolerations=[{"key": f"key-{key}"} for key in range(12)])
        )
    tenants = plane.create(policy("tenants", message="x" * 500, require={"allowedTolerations": []}))

    def names():
        return [
            one["metadata"]["name"]
            for one in plane.call("GET", f"{WG}?fieldSelector=metadata.namespace={namespace}")["items"]
        ]

    with auditing():
        assert names() == ["placement-guard", "placement-guard-2"]
        assert sum(result[3] == "fail" for result in results(plane, WG)) == 60 * 12
        plane.call("DELETE", path_of(tenants))
        wait_for("the smaller report", lambda: names() == ["placement-guard"])


@pytest.mark.parametrize("status", [429, 403])
def test_events_that_fail_hold_up_nothing_and_are_not_written_once_out_of_date(plane, namespace, auditing, status):
    running(plane, *(deployment(f"web{index}", 1, namespace) for index in range(20)))
    with Proxy(plane) as proxy, auditing(kubeconfig=proxy.kubeconfig) as auditor:
        proxy.refused, proxy.refusal = "POST .*/events", status
        typo = plane.create(policy("typo", defaults={"nodeSelector": {"team": "doc"}}))
        status_once(plane, typo, stranded=20)
        wait_for("the reports", lambda: sum(result[3] == "fail" for result in results(plane, WG)) == 20)
        wait_for("the metric", lambda: auditor.metric("audit_failed_writes", "event"))
        done, failed = auditor.passes(), auditor.metric("audit_passes_total", "failed")
        wait_for("more passes", lambda: auditor.metric("audit_passes_total", "failed") >= failed + 2)
        assert auditor.passes() == done
        assert sum("/events?fieldManager" in path for path in proxy.requests) <= auditor.metric("audit_passes_total")

        plane.call("DELETE", path_of(typo))
        auditor.wait_for_passes(1)
        proxy.refused = None
        auditor.wait_for_passes(1)
        assert {result[3] for result in results(plane, WG)} == {"pass"}
        assert (stranded_events(plane, namespace), auditor.metric("audit_failed_writes")) == ([], 0)


def test_a_report_whose_label_was_edited_is_mended_and_removed_like_any_other(plane, namespace, auditing):
    [web] = running(plane, deployment("web", 1, namespace))
    path = path_of(obj("wgpolicyk8s.io/v1alpha2", "PolicyReport", "placement-guard", {"namespace": namespace}))
    label = "app.kubernetes.io/managed-by"
    with auditing() as auditor:
        plane.call("PATCH", path, {"metadata": {"labels": {label: "somebody"}}})
        wait_for("the label", lambda: plane.call("GET", path)["metadata"]["labels"][label] == "placement-guard")
        assert auditor.metric("audit_writes_total", "failed") == 0
    plane.call("PATCH", path, {"metadata": {"labels": {label: None}}})
    plane.call("DELETE", path_of(web))
    wait_for("its pod to go", lambda: not plane.pods(namespace))
    with auditing():
        assert results(plane, WG) == []


def test_a_report_names_no_pod_of_another_namespace(plane, namespace, auditing):
    plane.create(obj("v1", "Namespace", "merger"))
    repelled = {"labelSelector": {"matchLabels": {"app": "web"}}, "namespaces": [namespace], "topologyKey": HOST}
    running(
        plane, pod("due-diligence", "merger", nodeName="worker-1", affinity={"podAntiAffinity": {REQUIRED: [repelled]}})
    )
    plane.create(deployment("web", 1, namespace, nodeSelector={HOST: "worker-1"}))
    with auditing():
        [report] = plane.call("GET", f"{WG}?fieldSelector=metadata.namespace={namespace}")["items"]
    assert "a pod in another namespace" in str(report)
    assert "merger" not in str(report) and "due-diligence" not in str(report)
    assert "merger/due-diligence" in run("audit", "-n", namespace, "--kubeconfig", plane.kubeconfig).stdout
