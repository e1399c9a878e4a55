//! Previews where a premise is in doubt, or would only seem to be.

use serde_json::{Value, json};

use crate::cluster::*;

fn vertical_autoscaler() -> Value {
    let spec = json!({"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}});
    object("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "web", json!({"spec": spec}))
}

#[test]
fn a_replacement_moves_only_at_the_recommended_size_and_is_not_stranded_by_it() {
    let recommended = json!({"containerRecommendations": [{"containerName": "app", "target": {"cpu": "9"}}]});
    let scaler = merged(vertical_autoscaler(), &json!({"status": {"recommendation": recommended}}));
    let cluster = Cluster::of("a1 b1").deployment("web", "a1", cores(1));
    assert_eq!(cluster.outcomes("drain a1"), "web: moves");
    let cluster = cluster.with(scaler);
    assert_eq!(cluster.outcomes("drain a1"), "web: waits");
    cluster.says("drain a1", "the recommendation of VerticalPodAutoscaler web");
    let manifest = file(&[vertical_autoscaler()]);
    assert_eq!(cluster.outcomes(&format!("drain a1 --apply {}", manifest.path().display())), "web: waits");
}

#[test]
fn a_cluster_that_loses_its_last_worker_is_not_taken_to_be_new() {
    let taint = json!({"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"});
    let cluster = Cluster::of("a1 control").patch("Node", "control", json!({"spec": {"taints": [taint]}}));
    assert_eq!(cluster.deployment("web", "a1", cores(1)).outcomes("drain a1 --delete"), "web: stranded");
}
