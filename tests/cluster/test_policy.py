"""PlacementPolicy on a real cluster."""

import json

import pytest

from controlplane import ROOT, ApiError, path_of, wait_for
from objects import HOST, PREFERRED, REQUIRED, deployment, node, obj, pod, policy

pytestmark = pytest.mark.usefixtures("guard")
POOL = {"key": "pool", "value": "tenant", "effect": "NoSchedule"}


def test_defaults_reach_pods_only_and_end_with_the_policy(plane, guard, namespace, enforce):
    for index in range(3):
        plane.create(node(f"tenant-{index}", {"pool": "tenant"}, [POOL], cpu=str(4 + 28 * (index == 0))))
    defaults = {"tolerations": [POOL], "nodeSelector": {"pool": "tenant"}, "antiAffinity": [{"topologyKey": HOST}]}
    tenants = enforce(defaults=defaults, require={"nodes": {"matchLabels": {"pool": "tenant"}}})

    web = deployment("web", 3, namespace)
    assert plane.apply(web).stderr == ""
    assert (
        not {"tolerations", "nodeSelector", "affinity"}
        & plane.call("GET", path_of(web))["spec"]["template"]["spec"].keys()
    )
    wait_for("the pods", lambda: sum("nodeName" in p["spec"] for p in plane.pods(namespace)) == 3)
    pods = plane.pods(namespace)
    assert sorted(p["spec"]["nodeName"] for p in pods) == ["tenant-0", "tenant-1", "tenant-2"]
    for made in pods:
        assert POOL in made["spec"]["tolerations"]
        assert made["spec"]["affinity"]["podAntiAffinity"][PREFERRED][0]["podAffinityTerm"]["topologyKey"] == HOST
        assert made["metadata"]["annotations"]["placement-guard.io/policies"] == namespace

    escape = deployment("escape", 1, namespace)
    escape["spec"]["template"]["metadata"]["annotations"] = {"placement-guard.io/ignore": "defaults,policy"}
    assert f"breaks PlacementPolicy {namespace}" in plane.apply(escape).stderr

    plane.call("DELETE", path_of(tenants))
    wait_for("the deletion", lambda: guard.metric("policies") == 0)
    assert plane.apply(escape).returncode == 0
    assert "nodeSelector" not in plane.create(pod("plain", namespace))["spec"]


def test_the_api_server_accepts_a_pod_with_every_default(plane, namespace, enforce):
    terms = [{"matchExpressions": [{"key": "team", "operator": operator}]} for operator in ("Exists", "DoesNotExist")]
    affinity = {REQUIRED: {"nodeSelectorTerms": terms}, PREFERRED: [{"weight": 1, "preference": terms[0]}]}
    enforce(defaults={"nodeAffinity": affinity, "topologySpread": [{"topologyKey": "topology.kubernetes.io/zone"}]})
    own = {
        "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [{"key": HOST, "operator": "Exists"}]}]}}
    }
    assert plane.apply(deployment("web", 2, namespace, affinity=own)).stderr == ""
    wait_for("the pods", lambda: sum("nodeName" in p["spec"] for p in plane.pods(namespace)) == 2)
    spec = plane.pods(namespace)[0]["spec"]
    assert [
        len(term["matchExpressions"]) for term in spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    ] == [2, 2]
    assert [spread["maxSkew"] for spread in spec["topologySpreadConstraints"]] == [1, 3]


def test_a_new_policy_spares_running_workloads_but_not_new_tolerations(plane, namespace, enforce):
    web = deployment("web", 1, namespace, tolerations=[POOL])
    plane.apply(web)
    [first] = wait_for("the pod", lambda: plane.pods(namespace))
    enforce(require={"allowedTolerations": []})
    plane.call("PATCH", path_of(web), {"spec": {"replicas": 2}})
    wait_for("the second pod", lambda: len(plane.pods(namespace)) == 2)

    path = f"/api/v1/namespaces/{namespace}/pods/{first['metadata']['name']}"
    plane.call("PATCH", path, {"metadata": {"labels": {"seen": "yes"}}})
    with pytest.raises(ApiError, match="may not have the toleration"):
        plane.call("PATCH", path, {"spec": {"tolerations": [*first["spec"]["tolerations"], {"operator": "Exists"}]}})

    forged = pod("forged", namespace, tolerations=[POOL])
    forged["metadata"]["ownerReferences"] = first["metadata"]["ownerReferences"]
    assert "may not have the toleration" in plane.refusal(forged)


def test_scaling_up_does_not_get_round_spread(plane, namespace, enforce):
    enforce(require={"spread": [{"topologyKey": HOST, "fromReplicas": 3}]})
    assert plane.apply(deployment("web", 0, namespace)).returncode == 0
    assert "must spread" in plane.kubectl("scale", "-n", namespace, "deploy/web", "--replicas=3").stderr


def test_defaults_that_match_no_node_get_a_warning(plane):
    assert plane.refusal(policy("p", defaults={"nodeSelector": {"pool": "none"}})) == ""
    assert "defaults that match no node" in plane.local.warnings[0]


def test_a_typo_gets_the_nearest_match(plane):
    assert plane.refusal(policy("p", require={"nodes": {"matchLabels": {"team": "doc"}}})) == ""
    assert "Did you mean team=docs?" in plane.local.warnings[0]


def test_a_trial_patches_nothing_and_says_what_it_would_deny(plane, guard, namespace):
    match = {"namespaceSelector": {"matchLabels": {"test": namespace}}}
    trial = policy("trial", match=match, trial=True, message="Ask us.", defaults={"nodeSelector": {"team": "doc"}})
    plane.create(trial)
    web = deployment("web", 2, namespace)
    wait_for("the trial", lambda: plane.refusal(web) == "" and plane.local.warnings)

    applied = plane.apply(web)
    assert applied.stderr.startswith("Warning: This would be denied, but PlacementPolicy trial is on trial.")
    assert "Ask us." in applied.stderr
    wait_for("the pods", lambda: sum("nodeName" in p["spec"] for p in plane.pods(namespace)) == 2)
    assert all("nodeSelector" not in made["spec"] for made in plane.pods(namespace))
    assert guard.metric("softened_denials_total", 'rule="unschedulable",reason="trial"') >= 1
    logged = [json.loads(line) for line in guard.log().splitlines()]
    assert any(line.get("would_be_denied") and line.get("policy") == "trial" for line in logged)

    plane.call("PATCH", path_of(trial), {"spec": {"trial": False}})
    wait_for("its end", lambda: "can never be scheduled" in plane.refusal(deployment("other", 1, namespace)))
    plane.call("DELETE", path_of(trial))
    wait_for("its deletion", lambda: guard.metric("policies") == 0)


def test_a_policy_that_cannot_be_used_disturbs_no_other(plane, guard, namespace, enforce):
    enforce(require={"forbiddenFields": ["nodeName"]})
    # The schema bounds a key's whole length, but not its prefix's.
    plane.create(policy("broken", require={"allowedTopologyKeys": ["a" * 300 + "/b"]}))
    wait_for("the count", lambda: guard.metric("invalid_policies") == 1)
    assert any(json.loads(line).get("policy") == "broken" for line in guard.log().splitlines())
    assert "may not name its node" in plane.refusal(pod("web", namespace, nodeName="worker-1"))


@pytest.mark.parametrize("spec", [
    {"action": "Block"},
    {"requires": {}},
    {"rules": {"pendng": "Deny"}},
    {"rules": {"pending": "deny"}},
    {"assume": {"requests": {"CPU": "500m"}}},
    {"match": {"podSelector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}},
    {"defaults": {"nodeSelector": {"bad key": "a"}}},
    {"defaults": {"nodeSelector": {"a": "bad value"}}},
    {"defaults": {"tolerations": [{"value": "a"}]}},
    {"defaults": {"tolerations": [{"key": "a", "operator": "Exists", "value": "a"}]}},
    {"defaults": {"tolerations": [{"key": "a", "tolerationSeconds": 1}]}},
    {"defaults": {"antiAffinity": [{"topologyKey": "a", "weight": 101}]}},
    {"defaults": {"topologySpread": [{"maxSkew": 1}]}},
    {"defaults": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{}]}}}},
    {"defaults": {"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": {"matchExpressions": [
        {"key": "a", "operator": "Gt", "values": ["1.5"]}]}}]}}},
    {"require": {"forbiddenFields": ["nodename"]}},
    {"trial": "yes"},
    {"message": "x" * 501},
    {"exceptions": [{"reason": "r"}]},
    {"exceptions": [{"namespaces": ["a"]}]},
    *({"exceptions": [{"namespaces": ["a"], "reason": "r", **field}]} for field in list[dict[str, object]]([
        {"namespaces": []}, {"namespaces": ["*"]}, {"reason": " "}, {"names": []}, {"names": ["a..b"]},
        {"kinds": ["daemonsets"]}, {"requirements": ["taints"]}, {"expires": "2027-06-01"},
        {"expires": "2027-02-30T00:00:00Z"}, {"expires": "2027-06-01T24:00:00Z"}, {"expires": "2027-06-01T00:00:61Z"}])),
    {"require": {"forbiddenTaints": [{"key": "a", "effect": "Never"}]}},
])  # fmt: skip
def test_the_api_server_refuses_a_bad_policy(plane, spec):
    assert "PlacementPolicy" in plane.refusal(policy("bad", **spec))


def test_the_examples_apply_and_are_explained(plane):
    examples = ("-f", ROOT / "examples/policies", "-f", ROOT / "examples/node-template.yaml")
    applied = plane.kubectl("apply", "--dry-run=server", *examples)
    assert applied.returncode == 0, applied.stderr
    assert "should match" in plane.refusal(
        obj("placement-guard.io/v1alpha1", "NodeTemplate", "t", spec={"allocatable": {"memory": "4GB"}})
    )
    wait_for(
        "the schema",
        lambda: "must keep it to" in " ".join(plane.kubectl("explain", "ppol.spec.require.nodes").stdout.split()),
    )
