//! Findings as data: their ids, and the fields that an excuse covers.

use super::*;

#[test]
fn a_flux_variable_excuses_only_itself() {
    let substitutes = json!({"spec": {"postBuild": {"substitute": {"POOL": "x"}}}});
    let flux = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", substitutes);
    let web = workload("Deployment", "web", 1, json!({"nodeName": "a1", "nodeSelector": {"pool": "${POOL}"}}));
    let policy = file(&[policy(json!({"action": "Deny", "require": {"forbiddenFields": ["nodeName"]}}))]);
    let manifests = json!({"apiVersion": "v1", "kind": "List", "items": [flux, web]});
    let done =
        run(&format!("check - --no-cluster -o json --policy {}", policy.path().display()), manifests.to_string());
    assert_eq!(finding(&done.json()["results"][0], "policy")["action"], "deny");
    assert_eq!(done.status, Some(1));
}

#[test]
fn a_flux_variable_excuses_what_its_value_could_cure_from_another_field() {
    let substitutes = json!({"spec": {"postBuild": {"substitute": {}}}});
    let flux = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", substitutes);
    let taints = json!([{"key": "pool", "value": "large", "effect": "NoSchedule"}]);
    let selector = json!({"matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["system"]}]});
    let cluster = Cluster::of("a1 large")
        .patch("Node", "large", json!({"spec": {"taints": taints}, "status": {"allocatable": {"cpu": 16}}}))
        .with(policy(json!({"match": {"podSelector": selector}, "require": {"forbiddenFields": ["nodeName"]}})));
    let tolerating = merged(cores(8), &json!({"tolerations": [{"key": "pool", "value": "${POOL}"}]}));
    let pinned = workload("Deployment", "web", 1, json!({"nodeName": "a1"}));
    let labelled =
        |key: &str| merged(pinned.clone(), &json!({"spec": {"template": {"metadata": {"labels": {key: "${X}"}}}}}));
    for (manifest, status) in [
        (workload("Deployment", "web", 1, tolerating), 0),
        (merged(pinned.clone(), &json!({"metadata": {"namespace": "${NAMESPACE}"}})), 0),
        (labelled("tier"), 0),
        (labelled("version"), 1),
    ] {
        assert_eq!(check(&cluster, &[flux.clone(), manifest.clone()]).0, Some(status), "{manifest}");
    }
}

#[test]
fn the_findings_of_a_preview_have_ids_of_their_own() {
    let patient = json!([{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "tolerationSeconds": 3600}]);
    let cluster = Cluster::of("a1 b1").running("StatefulSet", "db", "a1", json!({"tolerations": patient}));
    let answer = cluster.run("what-if lose a1 -o json").json();
    let ids = Vec::from_iter(items(&answer["results"][0]["findings"]).iter().map(|finding| &finding["id"]));
    assert_eq!(ids, ["pending/tolerationSeconds", "pending/old pod"]);
}
