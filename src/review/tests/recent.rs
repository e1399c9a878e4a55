//! Nodes and autoscalers that came or went minutes ago.

use super::*;
use crate::cluster::kinds::{autoscaler_status, node as node_kind};
use crate::testing::*;

fn joined_at_noon(name: &str, labels: &str, taint: &str) -> String {
    let mut node = node(name, labels, &format!("[{{{taint}, effect: NoSchedule}}]"));
    node["metadata"]["creationTimestamp"] = NOON.into();
    node.to_string()
}

fn without_node(scene: Scene, name: &str) -> Scene {
    let mut scene = at_minute(scene, 0);
    scene.store.remove(&node_kind::KIND, "", name);
    at_minute(scene, 1)
}

#[test]
fn a_taint_that_only_new_nodes_have_may_pass() {
    let outline = |labels: &str, taint: &str, minute: u64| {
        let scene = at_minute(Scene::new().with(&joined_at_noon("new", labels, taint)), minute);
        scene.check(&deployment(1, "{nodeSelector: {pool: new}}")).outline()
    };
    assert_eq!(outline("{pool: new}", "key: warming", 9), PENDING);
    assert_eq!(outline("{pool: new}", "key: warming", 10), DENIED);
    assert_eq!(outline("{pool: new}", "key: nvidia.com/gpu", 1), DENIED);
    assert_eq!(outline("{pool: new}", "key: pool, value: new", 1), DENIED);
}

#[test]
fn a_taint_that_an_old_node_has_too_stays() {
    let old = node("old", "{}", "[{key: warming, effect: NoSchedule}]");
    let scene = at_minute(Scene::of(&[old]).with(&joined_at_noon("new", "{}", "key: warming")), 1);
    assert_eq!(scene.check(&deployment(1, "{}")).outline(), DENIED);
}

#[test]
fn in_a_new_cluster_only_what_looks_like_a_tools_taint_may_pass() {
    for (taint, outline) in [
        ("key: example.com/warming", PENDING),
        ("key: example.com/pool, value: batch", DENIED),
        ("key: reserved", DENIED),
    ] {
        let scene = at_minute(Scene::of(&[]).with(&joined_at_noon("new", "{}", taint)), 1);
        assert_eq!(scene.check(&deployment(1, "{}")).outline(), outline, "{taint}");
    }
}

#[test]
fn a_node_that_left_counts_for_some_minutes_as_what_it_was() {
    let scene = without_node(Scene::new(), "worker-1");
    let docs = deployment(1, "{nodeSelector: {team: docs}}");
    assert!(scene.admit(&docs).finding("pending").help.contains("the node worker-1 left minutes ago"));
    assert_eq!(scene.admit(&deployment(2, HOST_PORT)).outline(), PENDING);
    assert_eq!(scene.admit(&deployment(3, HOST_PORT)).outline(), DENIED);
    assert_eq!(scene.admit(&deployment(1, TYPO)).outline(), DENIED);
    assert!(scene.admit(&pod("{nodeName: worker-1}")).is_allowed());
    assert!(!scene.admit(&pod("{nodeName: worker-3}")).is_allowed());
    assert_eq!(at_minute(scene.clone(), 10).admit(&docs).outline(), PENDING);
    assert_eq!(at_minute(scene, 11).admit(&docs).outline(), DENIED);
}

#[test]
fn a_rollout_waits_for_the_spare_node_that_left() {
    let old = deployment(1, HOST_PORT);
    let scene = without_node(Scene::new().running(&old, &["worker-2"]), "worker-1");
    assert_eq!(scene.roll_out(&old).outline(), PENDING);
    assert!(!at_minute(scene, 11).roll_out(&old).is_allowed());
}

#[test]
fn a_node_that_comes_back_is_taken_as_it_is_now() {
    let scene = without_node(Scene::new(), "worker-1").with_node("worker-1", "{}", "[]");
    assert_eq!(scene.admit(&deployment(1, "{nodeSelector: {team: docs}}")).outline(), DENIED);
}

#[test]
fn cluster_autoscaler_is_remembered_through_a_restart() {
    let mut scene = at_minute(Scene::new().with(&status_without_data("kube-system")), 0);
    scene.store.remove(&autoscaler_status::KIND, "kube-system", "cluster-autoscaler-status");
    let scene = at_minute(scene, 30);
    assert_eq!(at_minute(scene.clone(), 39).admit(&deployment(1, TYPO)).outline(), PENDING);
    assert_eq!(at_minute(scene, 40).admit(&deployment(1, TYPO)).outline(), DENIED);
}

#[test]
fn a_new_node_may_still_get_its_devices() {
    let scene = Scene::new().with(&joined_at_noon("new", "{pool: gpu}", "key: nvidia.com/gpu"));
    let gpu = "containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]";
    let wanting = |pool: &str| deployment(1, &format!("{{nodeSelector: {{pool: {pool}}}, {gpu}}}"));
    let report = at_minute(scene.clone(), 1).admit(&wanting("gpu"));
    assert!(report.finding("pending").help.contains("the node new is still starting"));
    assert_eq!(at_minute(scene.clone(), 1).admit(&wanting("gup")).outline(), DENIED);
    assert_eq!(at_minute(scene, 10).admit(&wanting("gpu")).outline(), DENIED);
}
