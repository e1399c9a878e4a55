//! What `audit` says about policies: what they would refuse, their exceptions, and the operators in their way.
#![cfg(test)]

mod common;

use common::{Run, items, run};
use insta::assert_snapshot;
use serde_json::{Value, json};

const OPERATOR: &str = "system:serviceaccount:cnpg-system:cnpg-manager";

fn tolerating() -> Value {
    json!({"containers": [{"name": "app"}], "tolerations": [{"key": "reserved", "operator": "Exists"}]})
}

fn workload(kind: &str, namespace: &str, name: &str) -> Value {
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"namespace": namespace, "name": name}, "spec": {
        "selector": {"matchLabels": {"app": name}}, "template": {"metadata": {"labels": {"app": name}}, "spec": tolerating()}}})
}

fn audit(policy: Value, flags: &str) -> Run {
    let mut spec = json!({"require": {"forbiddenTaints": [{"key": "reserved"}]}});
    spec.as_object_mut().unwrap().extend(policy.as_object().unwrap().clone());
    let mut instance = json!({"apiVersion": "v1", "kind": "Pod", "spec": tolerating(), "status": {"phase": "Running"}, "metadata": {
        "namespace": "data", "name": "db-1", "annotations": {"placement-guard.io/policies": "tenants"}, "ownerReferences": [{"apiVersion": "postgresql.cnpg.io/v1", "kind": "Cluster", "name": "db", "controller": true}]}});
    instance["spec"]["nodeName"] = "one".into();
    instance["spec"]["nodeSelector"] = json!({"disk": "ssd"});
    let mut objects = vec![
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "one", "labels": {"pool": "a", "disk": "ssd"}}, "status": {"allocatable": {"pods": "99"}},
            "spec": {"taints": [{"key": "reserved", "effect": "PreferNoSchedule"}]}}),
        json!({"apiVersion": "placement-guard.io/v1alpha1", "kind": "PlacementPolicy", "metadata": {"name": "tenants"}, "spec": spec}),
        workload("Deployment", "shop", "web"),
        workload("DaemonSet", "metrics", "agent"),
        workload("DaemonSet", "kube-system", "proxy"),
        instance,
    ];
    objects[4]["spec"]["template"]["spec"]["tolerations"]
        .as_array_mut()
        .unwrap()
        .push(json!({"key": "node-role.kubernetes.io/master"}));
    for name in ["shop", "metrics", "data", "kube-system"] {
        objects.push(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
    }
    run(&format!("audit --cluster - {flags}"), json!({"kind": "List", "items": objects}).to_string())
}

/// Such as `web=tolerated`, for each workload with a finding.
fn standings(policy: Value, flags: &str) -> String {
    let output = audit(policy, format!("-A -o json --exclude-namespace kube-system {flags}").trim()).json();
    let of_result = |result: &Value| {
        let finding = &result["findings"][0];
        let standing = finding["stored"].as_str().or(finding["softened"].as_str()).or(finding["action"].as_str())?;
        Some(format!("{}={standing}", result["name"].as_str()?))
    };
    items(&output["results"]).iter().filter_map(of_result).collect::<Vec<_>>().join(" ")
}

fn exceptions() -> Value {
    json!({"message": "Ask in the platform channel.", "exceptions": [
        {"namespaces": ["metrics"], "kinds": ["DaemonSet"], "names": ["agent"], "reason": "Collects node metrics"},
        {"namespaces": ["shop"], "names": ["web"], "reason": "Moves in spring", "expires": "2020-04-01T00:00:00Z"},
        {"namespaces": ["shop"], "names": ["gone"], "reason": "Was removed"},
    ]})
}

#[test]
fn by_policy() {
    let done = audit(exceptions(), "-A --by policy --exclude-namespace kube-system");
    assert_snapshot!(format!("{}{}exit status {}", done.stdout, done.stderr, done.status.unwrap()));
}

#[test]
fn what_is_tolerated_is_told_from_what_is_refused() {
    let listed = format!("--controller-user {OPERATOR}");
    assert_eq!(standings(json!({}), ""), "db-1=refused agent=tolerated web=tolerated");
    assert_eq!(standings(json!({}), &listed), "db-1=tolerated agent=tolerated web=tolerated");
    assert_eq!(standings(json!({"denyControllerPods": true}), &listed), "db-1=refused agent=refused web=refused");
    assert_eq!(standings(json!({"denyControllerPods": true, "action": "Warn"}), ""), "db-1=warn agent=warn web=warn");
}

#[test]
fn an_exception_for_an_operators_resource_needs_the_operator_listed_and_one_for_its_namespace_does_not() {
    let of_resource = json!({"exceptions": [{"namespaces": ["data"], "kinds": ["Cluster"], "reason": "r"}]});
    assert!(standings(of_resource.clone(), "").starts_with("db-1=refused"));
    assert!(standings(of_resource, &format!("--controller-user {OPERATOR}")).starts_with("db-1=exception"));
    let of_namespace = json!({"exceptions": [{"namespaces": ["data"], "reason": "r"}]});
    assert!(standings(of_namespace.clone(), "").starts_with("db-1=exception"));
    assert_eq!(audit(of_namespace, "-A -o json").json()["operators"], Value::Null);
}

#[test]
fn an_operators_pod_is_judged_with_the_defaults_that_its_successor_will_get() {
    let policy =
        json!({"defaults": {"nodeSelector": {"pool": "a"}}, "require": {"nodes": {"matchLabels": {"pool": "a"}}}});
    assert_eq!(standings(policy, ""), "agent=tolerated");
}

#[test]
fn a_trial_is_counted_and_fails_nothing() {
    let done = audit(json!({"trial": true, "defaults": {"nodeSelector": {"pool": "b"}}}), "-A -o json");
    assert_eq!(done.status, Some(0));
    let expected = json!([{"name": "tenants", "trial": true, "matchedWorkloads": 4, "violations": 4, "refused": 1, "excepted": 0, "stranded": 2}]);
    assert_eq!(done.json()["policies"], expected);
    assert!(done.stderr.contains("has defaults that match no node"), "{}", done.stderr);
}

#[test]
fn an_exception_is_called_unused_only_where_all_of_its_namespaces_were_audited() {
    let states = |flags: &str| {
        let mut policy = exceptions();
        policy["exceptions"][2]["namespaces"] = json!(["shop", "data"]);
        let output = audit(policy, &format!("-o json {flags}")).json();
        items(&output["exceptions"]).iter().map(|one| one["state"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(states("-A"), "active expired unused");
    assert_eq!(states("-n shop"), "expired active");
    assert_eq!(states("-A --namespace-selector kubernetes.io/metadata.name=metrics"), "active");
}

#[test]
fn an_operators_pod_is_judged_by_whether_a_like_one_could_be_scheduled() {
    let policy = json!({"defaults": {"nodeSelector": {"pool": "b"}}, "require": {}});
    let output = audit(policy, "-n data -o json").json();
    let finding = &output["results"][0]["findings"][0];
    assert_eq!((&finding["policy"], &finding["action"]), (&json!("tenants"), &json!("warn")));
    assert!(finding["message"].as_str().unwrap().starts_with("Pod data/db-1 runs now, but its next pod can never be"));
}

#[test]
fn an_operators_pod_that_may_carry_an_earlier_default_is_no_all_clear() {
    let output =
        audit(json!({"defaults": {"nodeSelector": {"disk": "typo"}}, "require": {}}), "-n data -o json").json();
    assert!(output["results"][0]["unknownBecause"].as_str().unwrap().contains("an earlier default"), "{output}");
}

#[test]
fn a_trial_counts_what_its_rules_would_deny_and_fails_no_strict_run() {
    let trial = json!({"trial": true, "require": {"allowedTolerations": []}});
    assert_eq!(audit(trial, "-n shop --strict").status, Some(0));
    let trial = json!({"trial": true, "require": {}, "defaults": {"nodeSelector": {"pool": "a"}}, "rules": {"deprecated-label": "Deny"}});
    assert_eq!(audit(trial, "-A -o json").json()["policies"][0]["violations"], 1);
}

/// A policy whose default sends the next pod of `shop/web` to a pool that does not exist.
fn stranding(more: Value) -> Value {
    let mut policy = json!({"defaults": {"nodeSelector": {"pool": "b"}}, "require": {}});
    policy.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    policy
}

#[test]
fn what_the_table_counts_as_stranded_is_in_the_last_line_the_json_and_the_exit_status() {
    let forbidden = json!({"forbiddenTaints": [{"key": "reserved"}]});
    for (policy, namespace) in [
        (stranding(json!({})), "data"),
        (stranding(json!({"rules": {"unschedulable": "Warn"}})), "shop"),
        (stranding(json!({"rules": {"unschedulable": "Audit"}})), "shop"),
        (stranding(json!({"rules": {"unschedulable": "Warn"}, "require": forbidden})), "shop"),
        (json!({"denyControllerPods": true}), "shop"),
    ] {
        let done = audit(policy.clone(), &format!("-n {namespace}"));
        assert_eq!(done.status, Some(1), "{policy}");
        assert!(done.stdout.ends_with(" 0 clean. In all, 1 stranded.\n"), "{}", done.stdout);
        assert!(!done.stdout.contains("0 stranded") && !done.stdout.contains("Grandfathered"), "{}", done.stdout);

        let output = audit(policy, &format!("-n {namespace} -o json")).json();
        assert_eq!([&output["stranded"], &output["policies"][0]["stranded"]], [1, 1], "{output}");
        let strands = |finding: &Value| finding["stored"] == "stranded" || finding["stored"] == "refused";
        assert!(items(&output["results"][0]["findings"]).iter().any(strands), "{output}");
    }
}

#[test]
fn what_only_a_trial_strands_is_counted_apart() {
    let trial = stranding(json!({"trial": true}));
    let done = audit(trial.clone(), "-n shop");
    assert_eq!(done.status, Some(0));
    assert!(done.stdout.ends_with("A policy on trial would strand 1 workload.\n"), "{}", done.stdout);
    let output = audit(trial, "-n shop -o json").json();
    assert_eq!([&output["stranded"], &output["strandedOnTrial"], &output["policies"][0]["stranded"]], [0, 1, 1]);
}
