"""The chart's alerts and dashboard in a real Prometheus, which scrapes a webhook and an auditor that has the chart's role."""

import json
import re
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from controlplane import free_port, path_of, wait_for
from guard import BINARY
from objects import deployment, obj, open_crd, policy
from test_chart import AUDITOR, WEBHOOK, all_accepted, arguments, part

STRANDED, STALE = "PlacementGuardWorkloadsStranded", "PlacementGuardAuditStale"
WEB = deployment("web", 1, "shop", nodeSelector={"team": "docs"})
REPORTS = "/apis/wgpolicyk8s.io/v1alpha2/policyreports"


class Prometheus:
    def __init__(self, plane, chart, ports):
        self.address, self.log = f"127.0.0.1:{free_port()}", plane.dir / "prometheus.log"
        rules, config = plane.dir / "rules.json", plane.dir / "prometheus.json"
        rules.write_text(json.dumps(part(chart, WEBHOOK)["PrometheusRule"]["spec"]))
        config.write_text(json.dumps({
            "global": {"scrape_interval": "1s", "evaluation_interval": "250ms"}, "rule_files": [str(rules)],
            "scrape_configs": [scrape_config(part(chart, name), port) for name, port in ports.items()]}))  # fmt: skip
        self.process = plane.spawn("prometheus", f"--config.file={config}", f"--web.listen-address={self.address}",
                                   f"--storage.tsdb.path={plane.dir}/tsdb")  # fmt: skip

    def get(self, path):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.address}/api/v1/{path}", timeout=30) as response:
            return json.load(response)["data"]

    def query(self, expression):
        """The series that have a number. An expression that does not parse is an HTTPError."""
        series = self.get("query?" + urllib.parse.urlencode({"query": expression}))["result"]
        return [one for one in series if one["value"][1] != "NaN"]

    def has_scraped_both(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return len(self.query("up == 1")) == 2
        except urllib.error.URLError:
            return False

    def rules(self):
        return {rule["name"]: rule for rule in self.get("rules")["groups"][0]["rules"]}

    def alerts(self):
        """Those whose expression holds, however briefly."""
        return {name: rule["alerts"] for name, rule in self.rules().items() if rule["alerts"]}


def scrape_config(objects, port):
    """What the Prometheus operator makes of a ServiceMonitor."""
    [endpoint], service = objects["ServiceMonitor"]["spec"]["endpoints"], objects["Service"]["metadata"]
    labels = {"namespace": service["namespace"], "service": service["name"], "pod": f"{service['name']}-0"}
    return {
        "job_name": service["name"],
        "honor_labels": endpoint.get("honorLabels", False),
        "static_configs": [{"targets": [f"127.0.0.1:{port}"], "labels": labels}],
    }


@pytest.fixture(scope="module")
def chart(plane):
    plane.install_crds(
        open_crd("monitoring.coreos.com", "v1", "ServiceMonitor", "Namespaced"),
        open_crd("monitoring.coreos.com", "v1", "PrometheusRule", "Namespaced"),
        open_crd("wgpolicyk8s.io", "v1alpha2", "PolicyReport", "Namespaced"),
    )
    on = {name: {"enabled": True} for name in ("serviceMonitor", "prometheusRule", "grafanaDashboard")}
    # The selectors leave nothing out. They show that the auditor can read what the chart writes.
    selector = {"matchExpressions": [{"key": "a", "operator": "NotIn", "values": ["b", "c"]},
                                     {"key": "d", "operator": "DoesNotExist"}]}  # fmt: skip
    auditor = {"bindAddress": "127.0.0.1", "adminPort": free_port(), "nodeGrace": "0s", "auditor": {"interval": "1s"},
               "webhook": {"namespaceSelector": selector, "objectSelector": selector}}  # fmt: skip
    return all_accepted(plane, on | auditor)


@pytest.fixture(scope="module")
def auditor(plane, chart):
    """The process, with the chart's arguments and its service account."""
    objects = part(chart, AUDITOR)
    for kind in ("ServiceAccount", "ClusterRole", "ClusterRoleBinding"):
        plane.create(objects[kind])
    account = f"--as=system:serviceaccount:default:{AUDITOR}"
    wait_for("the role", lambda: plane.kubectl("auth", "can-i", "list", "nodes", account).returncode == 0)
    plane.tokens[AUDITOR] = plane.kubectl("create", "token", AUDITOR).stdout.strip()
    return plane.spawn(BINARY, *arguments(objects), f"--kubeconfig={plane.write_kubeconfig(AUDITOR)}")


@pytest.fixture(scope="module")
def prometheus(plane, chart, guard, auditor):
    [port] = part(chart, AUDITOR)["Deployment"]["spec"]["template"]["spec"]["containers"][0]["ports"]
    prometheus = Prometheus(plane, chart, {WEBHOOK: guard.admin_port, AUDITOR: port["containerPort"]})
    plane.create(obj("v1", "Namespace", "shop"))
    plane.create(WEB)
    exception = {"namespaces": ["metrics"], "reason": "Collects node metrics"}
    plane.create(policy("tenants", trial=True, require={"forbiddenFields": ["nodeSelector"]}, exceptions=[exception]))
    wait_for("Prometheus", prometheus.has_scraped_both)
    return prometheus


@pytest.fixture(scope="module")
def stranded(plane, prometheus):
    """Takes the label that the Deployment selects off its only node, which gives the auditor an event to write."""
    wait_for("the trial", lambda: prometheus.query('placement_guard_audit_findings{softened="trial"}'))
    assert plane.kubectl("label", "node/worker-1", "team-").returncode == 0


def test_a_healthy_cluster_raises_no_alert_even_with_a_trial_that_would_deny(prometheus):
    wait_for("the trial", lambda: prometheus.query('placement_guard_audit_findings{softened="trial"}'))
    wait_for("every rule to be evaluated", lambda: {rule["health"] for rule in prometheus.rules().values()} == {"ok"})
    wait_for("the alerts of the start to end", lambda: not prometheus.alerts())
    assert prometheus.query(prometheus.rules()[STRANDED]["query"]) == []


def test_a_stranded_workload_raises_an_alert_that_names_its_namespace(prometheus, stranded):
    [alert] = wait_for("the alert", lambda: prometheus.alerts().get(STRANDED))
    assert alert["labels"]["namespace"] == "shop"
    assert alert["annotations"]["description"].startswith("Stranded workloads in shop: 1.")


def test_every_query_of_the_dashboard_gives_data(plane, chart, prometheus, stranded):
    dashboard = json.loads(part(chart, WEBHOOK)["ConfigMap"]["data"]["placement-guard.json"])
    panels = [panel for panel in dashboard["panels"] if panel["type"] != "row"]
    assert {panel["datasource"]["uid"] for panel in panels} == {"${datasource}"}
    for target in (target for panel in panels for target in panel["targets"]):
        expression = target["expr"].replace("$__rate_interval", "1m")

        def ask(expression=expression):
            # A rate needs reviews between two scrapes. This one is a denial that is softened for its user.
            assert plane.refusal(deployment("typo", nodeSelector={"team": "doc"}), "restorer") == ""
            return prometheus.query(expression)

        series = wait_for(expression, ask)
        legend = re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", ""))
        assert all(label in one["metric"] for one in series for label in legend), expression


def test_the_charts_role_is_all_that_the_auditor_needs(plane, prometheus, stranded):
    def written(result):
        series = prometheus.query(f'placement_guard_audit_writes_total{{result="{result}"}} > 0')
        return {one["metric"]["kind"] for one in series}

    wait_for("a write of each kind", lambda: written("done") == {"status", "event", "report"})
    [report] = plane.call("GET", REPORTS)["items"]
    assert [owner["name"] for owner in report["metadata"]["ownerReferences"]] == [AUDITOR]
    plane.call("DELETE", path_of(WEB))
    wait_for("the report to go", lambda: not plane.call("GET", REPORTS)["items"])
    wait_for("the alert to end", lambda: not prometheus.alerts())
    assert written("failed") == set()
    log = (plane.dir / f"{Path(BINARY).name}.log").read_text()
    assert [line for line in log.splitlines() if "forbidden" in line or json.loads(line)["level"] == "ERROR"] == []


def test_writes_that_are_forbidden_raise_an_alert(plane, prometheus):
    role = plane.call("GET", f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{AUDITOR}")
    plane.call("PATCH", path_of(role), {"rules": [rule for rule in role["rules"] if rule["resources"] != ["events"]]})
    account = f"--as=system:serviceaccount:default:{AUDITOR}"
    wait_for("the role", lambda: plane.kubectl("auth", "can-i", "create", "events", account).returncode == 1)
    plane.create(WEB, user="restorer")
    [alert] = wait_for("the alert", lambda: prometheus.alerts().get("PlacementGuardAuditWritesFailing"))
    assert alert["labels"]["kind"] == "event"
    plane.call("DELETE", path_of(WEB))
    wait_for("the alerts to end", lambda: not prometheus.alerts())


def test_an_auditor_that_is_late_or_gone_raises_an_alert(prometheus, auditor):
    expression = prometheus.rules()[STALE]["query"]
    wait_for("a recent pass", lambda: not prometheus.query(expression))
    assert prometheus.query(expression.replace("time()", "(time() + 600)"))
    auditor.terminate()
    wait_for("that alert alone", lambda: prometheus.alerts().keys() == {STALE})
