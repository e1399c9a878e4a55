//! Disruption budgets that never allow an eviction.

use super::FITS;
use crate::testing::*;

const BLOCKS: &str = "fits: blocks-drain=warn";

fn budget(name: &str, bound: &str) -> String {
    manifest("PodDisruptionBudget", name, &format!("spec: {{selector: {{matchLabels: {{app: web}}}}, {bound}}}"))
}

#[test]
fn percentages_round_up() {
    for (bound, replicas, expected) in [
        ("minAvailable: 2", 2, BLOCKS),
        ("minAvailable: 2", 3, FITS),
        ("minAvailable: 2", 0, FITS),
        ("minAvailable: 80%", 4, BLOCKS),
        ("minAvailable: 80%", 5, FITS),
        ("maxUnavailable: 0", 5, BLOCKS),
        ("maxUnavailable: 1%", 1, FITS),
        ("", 5, BLOCKS),
    ] {
        let report = Scene::new().with(&budget("web", bound)).check(&deployment(replicas, "{}"));
        assert_eq!(report.outline(), expected, "{bound}");
    }
}

#[test]
fn other_pods_under_the_budget_count_and_its_own_count_once() {
    let one = deployment(1, "{}");
    let scene = Scene::new().with(&budget("web", "minAvailable: 1")).running(&one, &["worker-1"]);
    assert_eq!(scene.update(&one, &one).outline(), BLOCKS);
    let scene = scene.with_pod("{name: canary, labels: {app: web}}", "worker-2", "{}");
    assert_eq!(scene.update(&one, &one).outline(), FITS);
}

#[test]
fn two_budgets_block_what_each_would_allow() {
    let scene = Scene::new().with(&budget("a", "maxUnavailable: 1")).with(&budget("b", "maxUnavailable: 1"));
    assert!(scene.check(&deployment(3, "{}")).finding("blocks-drain").message.contains("PodDisruptionBudgets a, b"));
    for kind in ["DaemonSet", "Job"] {
        assert_eq!(scene.check(&workload(kind, 1, "{}")).outline(), FITS);
    }
}

#[test]
fn an_autoscaled_workload_counts_at_its_minimum() {
    let scaling = "spec: {scaleTargetRef: {kind: Deployment, name: web}, maxReplicas: 4}";
    let scene = Scene::new().with(&budget("web", "minAvailable: 1"));
    let report = scene.with_object("HorizontalPodAutoscaler", "web", scaling).check(&deployment(3, "{}"));
    assert!(report.finding("blocks-drain").message.contains("1 pod at its autoscaler's minimum"));
}
