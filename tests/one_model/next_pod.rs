//! The pod that a workload gets next: sidecars, resized pods, and policies that refuse it.

use super::*;

fn webhook_on_pods(name: &str) -> Value {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    let webhook = json!({"name": format!("{name}.example.com"), "rules": [rule],
        "clientConfig": {"service": {"name": name, "namespace": name}}});
    object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", name, json!({"webhooks": [webhook]}))
}

/// `capacity` may decline to give a figure, and must not give another.
#[track_caller]
fn assert_capacity_or_none(cluster: &Cluster, expected: u64) {
    let done = cluster.run("capacity deploy/web -o json");
    let result = &done.json()["results"][0];
    assert_eq!((done.status, &result["name"]), (Some(0), &json!("web")));
    assert!(result["now"] == expected || result["now"].is_null(), "{result:#}");
    assert!(result["ever"].as_u64().is_none_or(|ever| ever >= expected), "{result:#}");
}

fn with_new_image(mut workload: Value) -> Value {
    workload["spec"]["template"]["spec"]["containers"][0]["image"] = "app:2".into();
    workload
}

#[test]
fn pods_from_before_a_lower_default_show_no_sidecar() {
    let limits = json!([{"type": "Container", "defaultRequest": {"cpu": "500m"}}]);
    let annotations = json!({"kubernetes.io/limit-ranger": "LimitRanger plugin set: cpu request for container app"});
    let cluster = Cluster::of("a1 b1")
        .deployment("web", "a1 b1", json!({"containers": [{"name": "app", "image": "app:1"}]}))
        .patch("Pod", "web", json!({"metadata": {"annotations": annotations}, "spec": cores(2)}))
        .with(object("v1", "LimitRange", "defaults", json!({"spec": {"limits": limits}})));
    assert_capacity_or_none(&cluster, 10);
}

#[test]
fn capacity_does_not_go_by_a_template_that_a_vertical_autoscaler_overrides() {
    let autoscaler = json!({
        "spec": {"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
            "updatePolicy": {"updateMode": "Recreate"}},
        "status": {"recommendation": {"containerRecommendations": [{"containerName": "app", "target": {"cpu": "250m"}}]}}});
    let cluster = Cluster::of("a1 b1")
        .deployment("web", "a1 b1", cores(2))
        .patch("Pod", "web", json!({"spec": requesting("250m")}))
        .with(webhook_on_pods("vpa-webhook-config"))
        .with(object("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "web", autoscaler));
    assert_capacity_or_none(&cluster, 32);
}

#[test]
fn a_replacement_that_a_policy_refuses_does_not_move() {
    let spread = json!({"spread": [{"topologyKey": ZONE, "fromReplicas": 1}]});
    let cluster = Cluster::of("a1 b1")
        .deployment("web", "a1 a1", requesting("100m"))
        .with(policy(json!({"action": "Deny", "denyControllerPods": true, "require": spread})));
    assert_eq!(cluster.outcomes("drain a1"), "web: stranded");
}

#[test]
fn an_audit_fails_if_a_proposed_default_strands_a_workload() {
    let cluster = Cluster::of("a1 spot")
        .label("spot", json!({"pool": "spot"}))
        .patch("Node", "spot", json!({"spec": {"taints": [{"key": "spot", "effect": "NoSchedule"}]}}))
        .deployment("web", "a1 a1", requesting("500m"));
    let done = ask(&cluster, "audit --policy", &[policy(json!({"defaults": selecting("pool", "spot")}))], "");
    assert!(!done.stdout.contains(" 0 stranded"), "{}", done.stdout);
    assert_eq!(done.status, Some(1), "{}", done.stdout);
}

#[test]
fn the_limits_of_a_sidecar_use_the_quota() {
    let container = |name: &str, request: &str, limit: &str| {
        let resources = json!({"requests": {"cpu": request}, "limits": {"cpu": limit}});
        json!({"name": name, "image": "app:1", "resources": resources})
    };
    let app = container("app", "250m", "500m");
    let cluster = Cluster::of("a1 b1")
        .deployment("web", "a1 b1", json!({"containers": [app]}))
        .patch("Pod", "web", json!({"spec": {"containers": [app, container("proxy", "100m", "2")]}}))
        .with(quota_in_use("limits.cpu", 8, 5))
        .with(webhook_on_pods("mesh"));
    let (status, results) = check(&cluster, &[workload("Deployment", "web", 6, json!({"containers": [app]}))]);
    assert!(results[0]["findings"].to_string().contains("ResourceQuota team"), "{results:#?}");
    assert_eq!(status, Some(0));
}

#[test]
fn capacity_counts_on_no_pod_that_a_policy_refuses() {
    let spread = json!({"spread": [{"topologyKey": ZONE, "fromReplicas": 1}]});
    let cluster = Cluster::of("a1 b1")
        .deployment("web", "a1 b1", cores(1))
        .with(policy(json!({"denyControllerPods": true, "require": spread})));
    let result = &cluster.run("capacity deploy/web -o json").json()["results"][0];
    assert_eq!((&result["now"], &result["ever"]), (&json!(2), &json!(2)));
    assert!(result["limitedBy"]["now"].as_str().unwrap().contains("denyControllerPods"), "{result:#}");
}

/// A rolling update would first make more pods of the old size.
fn recreated(deployment: Value) -> Value {
    merged(deployment, &json!({"spec": {"strategy": {"type": "Recreate"}}}))
}

#[test]
fn pods_of_another_size_than_their_template_leave_a_tight_update_unknown() {
    for (written, running) in [("2", "250m"), ("250m", "2")] {
        let cluster = Cluster::of("a1 b1").deployment("web", "a1 b1", requesting(written)).patch(
            "Pod",
            "web",
            json!({"spec": requesting(running)}),
        );
        let more = recreated(workload("Deployment", "web", 6, requesting(written)));
        assert_answers(&cluster, &[with_new_image(more.clone())], "unknown", "web: unknown");
        assert_answers(&cluster, &[more], "unknown", "web: unknown");
    }
}

#[test]
fn an_edit_of_the_requests_is_not_taken_for_a_resize() {
    let cluster = Cluster::of("a1 b1").deployment("web", "a1 b1", cores(2));
    assert_answers(&cluster, &[recreated(workload("Deployment", "web", 6, cores(1)))], "fits", "");
    assert_answers(&cluster, &[workload("Deployment", "web", 3, cores(3))], "unschedulable", "web: stranded");
}

#[test]
fn one_resized_pod_makes_no_replica_wait() {
    let cluster = Cluster::of("a1 b1").deployment("web", "a1 b1", cores(1));
    let cluster = cluster.patch("Pod", "web-0", json!({"spec": cores(3)}));
    assert_answers(&cluster, &[workload("Deployment", "web", 5, cores(1))], "fits", "web: unknown");
}

#[test]
fn larger_pods_with_a_sidecar_give_no_all_clear() {
    let containers = json!([cores(2)["containers"][0], {"name": "proxy", "resources": {"requests": {"cpu": "100m"}}}]);
    let cluster = Cluster::of("a1 b1").deployment("web", "a1 b1", requesting("250m")).patch(
        "Pod",
        "web",
        json!({"spec": {"containers": containers}}),
    );
    assert_answers(&cluster, &[workload("Deployment", "web", 6, requesting("250m"))], "unknown", "web: unknown");
}

#[test]
fn pods_that_a_policy_refuses_neither_fit_nor_move() {
    let require = json!({"nodes": {"matchLabels": {"pool": "tenants"}}});
    let cluster = Cluster::of("a1 b1")
        .deployment("web", "a1", cores(1))
        .with(policy(json!({"denyControllerPods": true, "require": require})));
    assert_answers(&cluster, &[workload("Deployment", "web", 1, cores(1))], "fits", "");
    assert_answers(&cluster, &[workload("Deployment", "web", 2, cores(1))], "unknown", "web: stranded");
    assert_eq!(cluster.without("Deployment").outcomes("drain a1"), "web: unknown");
}
