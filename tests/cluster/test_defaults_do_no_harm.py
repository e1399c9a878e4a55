"""Whatever applies twice, restores and copies without a policy does so with one, behind the chart's own webhooks."""

import base64
import copy
import json
import random
import subprocess

import pytest

from controlplane import ROOT, ControlPlane, path_of, wait_for
from guard import Guard
from objects import HOST, PREFERRED, REQUIRED, ZONE, containers, node, obj, pod, policy, term

POOL = {"key": "pool", "value": "tenant", "effect": "NoSchedule"}
PODS_ON_EACH_SIDE = 8


@pytest.fixture(scope="module", params=[[], ["--enable-admission-plugins=PodTolerationRestriction"]], ids=["", "AKS"])
def plane(request):
    with ControlPlane(*request.param) as plane:
        plane.install_crds()
        plane.create(node("worker", {"pool": "tenant", "team": "docs", "disk": "ssd", ZONE: "a"}, cpu="1000"))
        yield plane


@pytest.fixture(scope="module")
def guard(plane):
    chart = ["helm", "template", "guard", ROOT / "charts/placement-guard", "--show-only=templates/webhooks.yaml",
             "--namespace=guard", "--set=webhook.failurePolicy=Fail"]  # fmt: skip
    rendered = subprocess.run(chart, capture_output=True, text=True, check=True).stdout
    listed = plane.kubectl("apply", "--dry-run=client", "-o", "json", "-f", "-", stdin=rendered).stdout
    with Guard("--kubeconfig", plane.write_kubeconfig("guard")) as guard:
        bundle = base64.b64encode((guard.dir / "ca.crt").read_bytes()).decode()
        for configuration in json.loads(listed)["items"]:
            for webhook in configuration["webhooks"]:
                route = webhook["clientConfig"]["service"]["path"]
                webhook["clientConfig"] = {"url": f"https://127.0.0.1:{guard.port}{route}", "caBundle": bundle}
            plane.create(configuration)
        for route in ("validate", "mutate"):
            wait_for(route, lambda r=route: not plane.refusal(pod("probe")) and guard.metric("reviews_total", r))
        yield guard


def exists(key):
    return {"matchExpressions": [{"key": key, "operator": "Exists"}]}


def some_of(rng, **fields):
    return {name: rng.choice(values) for name, values in fields.items() if rng.random() < 0.6}


def generate_defaults(rng):
    node_affinity = some_of(rng, **{
        REQUIRED: [{"nodeSelectorTerms": terms} for terms in ([exists("pool")], [exists("pool"), exists("team")])],
        PREFERRED: [[{"weight": 5, "preference": exists("pool")}]]})  # fmt: skip
    return {"topologySpread": [{"topologyKey": ZONE}], "tolerations": [POOL]} | some_of(
        rng,
        tolerations=[[POOL, {"key": "spot", "operator": "Exists"}], [{"operator": "Exists", "effect": "NoSchedule"}]],
        nodeSelector=[{"pool": "tenant"}],
        nodeAffinity=[node_affinity],
        antiAffinity=[[{"topologyKey": HOST}]],
    )


def generate_pod(rng, name):
    node_affinity = some_of(rng, **{
        REQUIRED: [{"nodeSelectorTerms": terms} for terms in ([exists("disk")], [exists("disk"), exists(ZONE)])],
        PREFERRED: [[], [{"weight": 1, "preference": exists("disk")}]]})  # fmt: skip
    apart = {PREFERRED: [{"weight": 1, "podAffinityTerm": term(name, ZONE)}]}
    spread = {"maxSkew": 2, "whenUnsatisfiable": "ScheduleAnyway", **term(name, "disk")}
    made = pod(name, **some_of(
        rng,
        containers=[containers(), [{"name": "app", "image": "app:1"}]],
        tolerations=[[], [{"key": "own", "operator": "Exists"}], [{"operator": "Exists"}], [POOL | {"value": "own"}]],
        nodeSelector=[{}, {"disk": "ssd"}],
        affinity=[{}, some_of(rng, nodeAffinity=[node_affinity], podAntiAffinity=[apart])],
        topologySpreadConstraints=[[], [spread]],
        schedulingGates=[[], [{"name": "example.com/gate"}]],
    ))  # fmt: skip
    made["metadata"]["labels"] |= some_of(rng, **{"pod-template-hash": ["5d8f"]})
    del made["metadata"]["namespace"]
    return made


def edited(item, edit):
    result = copy.deepcopy(item)
    edit(result)
    return result


def relabel(item):
    item["metadata"]["labels"]["stage"] = "two"


def tolerate_more(item):
    item["spec"]["tolerations"] = [*item["spec"].get("tolerations", []), {"key": "more", "operator": "Exists"}]


def select_another_disk(item):
    item["spec"]["nodeSelector"] = {"disk": "hdd"}


def require_other_nodes(item):
    item["spec"]["affinity"] = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [exists("other")]}}}


class Play:
    """Does the same to the same pods in one namespace, and notes which of them each step succeeds for."""

    def __init__(self, plane, namespace, pods):
        self.plane, self.namespace, self.pods = plane, namespace, pods
        self.succeeded, self.errors = {}, {}
        plane.create(obj("v1", "Namespace", namespace, {"labels": {"test": namespace}}))

    def send(self, step, items, *command):
        listed = {"apiVersion": "v1", "kind": "List", "items": items}
        done = self.plane.kubectl(*command, "-n", self.namespace, "-o", "name", "-f", "-", stdin=listed)
        self.succeeded[step], self.errors[step] = set(done.stdout.split()), done.stderr

    def apply(self, step, edit=lambda _: None, *flags, gated=True):
        pods = [edited(one, edit) for one in self.pods if gated or not one["spec"].get("schedulingGates")]
        for side, mode in [("client", []), ("server", ["--server-side"])]:
            of_side = [one for one in pods if one["metadata"]["name"].startswith(side)]
            self.send(f"{step}, {side}-side", of_side, "apply", *mode, *flags)

    def restore_and_copy(self):
        stored = self.plane.pods(self.namespace)
        for step, kept in [("restore", ("labels", "annotations")), ("copy without labels", ("annotations",))]:
            copies = [
                obj("v1", "Pod", f"{meta['name']}-copy", {key: meta.get(key) for key in kept}, spec=one["spec"])
                for one in stored
                for meta in [one["metadata"]]
            ]
            self.send(step, copies, "create", "--dry-run=server")


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(metafunc.config.getoption("--policies")))


def test_a_policy_changes_nothing_about_what_can_be_done_with_a_pod(plane, guard, seed):
    rng = random.Random(seed)
    pods = [generate_pod(rng, f"{side}-{index}") for side in ("client", "server") for index in range(PODS_ON_EACH_SIDE)]
    match = {"namespaceSelector": {"matchLabels": {"test": f"with-{seed}"}}}
    given = plane.create(policy("given", match=match, defaults=generate_defaults(rng)))
    wait_for("the policy", lambda: guard.metric("policies") == 1)
    without, under = plays = [Play(plane, f"{which}-{seed}", pods) for which in ("without", "with")]
    try:
        for play in plays:
            play.apply("create")
            play.apply("apply again")
            play.restore_and_copy()
    finally:
        plane.call("DELETE", path_of(given))
    assert all("placement-guard.io/policies" in one["metadata"]["annotations"] for one in plane.pods(under.namespace))
    wait_for("its deletion", lambda: guard.metric("policies") == 0)
    for play in plays:
        play.apply("apply once the policy is gone")
        for edit in (relabel, tolerate_more):
            play.apply(edit.__name__, edit, "--dry-run=server")
        # What the API server refuses must not pass as no change. It has other rules for a pod with gates.
        for edit in (select_another_disk, require_other_nodes):
            play.apply(edit.__name__, edit, "--dry-run=server", gated=False)
    assert len(without.succeeded["apply again, client-side"]) == PODS_ON_EACH_SIDE
    for step, names in without.succeeded.items():
        assert under.succeeded[step] == names, f"{step}: {under.errors[step]} {without.errors[step]}"


def test_the_shipped_tenant_policy_takes_what_the_api_server_adds(plane, guard):
    plane.create(obj("v1", "Namespace", "tenant", {"labels": {"tier": "tenant"}}))
    plane.kubectl("apply", "-f", ROOT / "examples/policies/tenant-pool.yaml")
    wait_for("the policy", lambda: guard.metric("policies") == 1)
    try:
        for _ in range(2):
            applied = plane.apply(pod("debug", "tenant"))
            assert (applied.returncode, applied.stderr) == (0, "")
        pressure = {"key": "node.kubernetes.io/memory-pressure", "operator": "Exists", "effect": "NoSchedule"}
        [stored] = plane.pods("tenant")
        assert (pressure in stored["spec"]["tolerations"]) == bool(plane.apiserver_flags)
        best_effort = pod("own", "tenant", containers=[{"name": "app", "image": "app:1"}], tolerations=[pressure])
        assert "may not have the toleration" in plane.refusal(best_effort)
    finally:
        plane.kubectl("delete", "placementpolicies", "--all")
