"""What the server and the commands do with the roles that they are given."""

import json

import pytest

from controlplane import ControlPlane, wait_for
from guard import Guard, run
from objects import deployment, node, obj, open_crd, pod, policy
from test_chart import render

RBAC = "rbac.authorization.k8s.io"
# What the first release's chart let the server watch.
FIRST_RESOURCES = ["nodes", "namespaces", "pods", "limitranges", "persistentvolumeclaims", "persistentvolumes", "configmaps",
                   "runtimeclasses", "priorityclasses", "storageclasses", "deviceclasses", "nodepools", "placementpolicies",
                   "nodetemplates"]  # fmt: skip


@pytest.fixture(scope="module")
def plane():
    with ControlPlane() as plane:
        plane.start_scheduler()
        plane.start_controllers()
        plane.install_crds()
        plane.create(node("worker-1", {"team": "docs"}))
        yield plane


@pytest.fixture
def viewer(plane):
    """A kubeconfig of a user who may do nothing, until the test says otherwise."""
    yield plane.write_kubeconfig("viewer")
    plane.kubectl("delete", "clusterrolebinding,rolebinding", "viewer", "placement-guard-reader", "--ignore-not-found")
    wait_for("the role to go", lambda: not may_list(plane, "pods"))


def may_list(plane, resource):
    return plane.kubectl("auth", "can-i", "list", resource, "--as=viewer").returncode == 0


def grant(plane, kind, resources):
    rules = [{"apiGroups": ["*"], "resources": resources, "verbs": ["get", "list", "watch"]}]
    plane.apply(obj(f"{RBAC}/v1", kind, "viewer", rules=rules))
    role = {"apiGroup": RBAC, "kind": kind, "name": "viewer"}
    plane.apply(
        obj(f"{RBAC}/v1", f"{kind}Binding", "viewer", roleRef=role, subjects=[{"kind": "User", "name": "viewer"}])
    )
    wait_for("the role", lambda: may_list(plane, resources[-1]))


def test_with_the_first_releases_role_the_server_is_healthy_and_still_denies(plane, viewer):
    plane.create(obj("v1", "Namespace", "capped"))
    plane.create(obj("v1", "ResourceQuota", "team", {"namespace": "capped"}, spec={"hard": {"pods": "1"}}))
    grant(plane, "ClusterRole", FIRST_RESOURCES)
    with Guard("--kubeconfig", viewer) as guard:
        assert not guard.review(deployment("typo", nodeSelector={"team": "doc"}))["allowed"]
        assert guard.review(deployment("web", 2, "capped"))["allowed"]
        assert guard.metric("verdicts_total", "fits") == 1
        assert (guard.metric("view_stale"), guard.metric("view_unlisted", "resourcequotas")) == (0, 1)
        assert guard.log().count('"resourcequotas"') == 1

        grant(plane, "ClusterRole", [*FIRST_RESOURCES, "resourcequotas"])
        wait_for("the new role to count", lambda: not guard.review(deployment("web", 2, "capped"))["allowed"])


def test_with_a_namespaces_role_why_says_what_it_can(plane, viewer):
    plane.create(deployment("typo", nodeSelector={"team": "doc"}))
    wait_for("the scheduler", lambda: "Unschedulable" in json.dumps(plane.pods("default")))
    grant(plane, "Role", ["deployments", "pods"])
    for target in (["deploy/typo"], []):
        done = run("why", *target, "--kubeconfig", viewer)
        assert done.returncode == 0 and "0 of 1 ready" in done.stdout, done
        assert "didn't match Pod's node affinity/selector" in done.stdout
        assert "nodes could not be listed" in done.stdout and "has no nodes" not in done.stdout
        assert "not allowed to list events" in done.stderr


def test_the_charts_reader_role_is_all_that_the_commands_need(plane, viewer):
    documents = render({"readers": [{"kind": "User", "name": "viewer"}]}).stdout.split("\n---\n")
    assert plane.apply("\n---\n".join(text for text in documents if "reader.yaml" in text)).returncode == 0
    wait_for("the role", lambda: may_list(plane, "nodes"))
    for command in (
        ["snapshot"],
        ["audit", "-A"],
        ["why"],
        ["check", "-"],
        ["capacity", "-"],
        ["what-if", "drain", "--all"],
    ):
        done = run(*command, "--kubeconfig", viewer, stdin=json.dumps(pod("web")))
        assert done.returncode in (0, 1) and done.stderr == "", done


def test_the_commands_judge_as_the_installed_webhook_does_where_they_may_read_how(plane, viewer):
    plane.install_crds(open_crd("example.com", "v1", "Worker", "Namespaced"))
    kind = {"group": "example.com", "kind": "Worker", "resource": "workers", "pods": [{"template": "$(spec.template)"}]}
    values = {"elastic": True, "mode": "warn", "workloadKinds": [kind], "readers": [{"kind": "User", "name": "viewer"}],
              "webhook": {"excludeNamespaces": ["kube-public"]}, "replicas": 1}  # fmt: skip
    documents = render(values).stdout.split("\n---\n")
    wanted = ("reader.yaml", "kinds.yaml", "templates/deployment.yaml", "kind: MutatingWebhookConfiguration")
    chart = "\n---\n".join(text for text in documents if any(word in text for word in wanted))
    plane.create(obj("v1", "Namespace", "shop"))
    assert plane.apply(chart).returncode == 0
    plane.create(policy("strict", require={"forbiddenFields": ["nodeName"]}))
    wait_for("the role", lambda: may_list(plane, "nodes"))

    def check(item, *flags):
        done = run("check", "-", "-o", "json", "--kubeconfig", viewer, *flags, stdin=json.dumps(item))
        return [result["allowed"] for result in json.loads(done.stdout)["results"]], done.stderr

    typo = deployment("web", nodeSelector={"team": "doc"})
    assert (check(typo), check(typo, "--elastic=false")) == (([True], ""), ([False], ""))
    assert check(obj("example.com/v1", "Worker", "web", spec=typo["spec"])) == ([True], "")
    assert "there is no Worker absent" in run("why", "worker/absent", "--kubeconfig", viewer).stderr
    assert [check(pod("web", name, nodeName="worker-1"))[0] for name in ("shop", "kube-public")] == [[False], [True]]

    plane.kubectl("delete", "clusterrolebinding", "placement-guard-reader")
    wait_for("the role to go", lambda: not may_list(plane, "nodes"))
    grant(plane, "ClusterRole", ["mutatingwebhookconfigurations", *FIRST_RESOURCES])
    assert "the webhook's settings in default cannot be read" in check(typo)[1]
    plane.kubectl("delete", "-f", "-", stdin=chart)
    plane.kubectl("delete", "placementpolicy", "strict")
