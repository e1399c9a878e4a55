//! The node selector of a namespace, which holds only where the PodNodeSelector plugin runs.

use super::*;
use crate::testing::*;

fn scene() -> Scene {
    Scene::new().with("{apiVersion: v1, kind: Namespace, metadata: {name: shop, annotations: {scheduler.alpha.kubernetes.io/node-selector: team=ops}}}")
}

#[test]
fn what_fits_is_placed_on_the_selected_nodes() {
    let scene = scene();
    let report = scene.check(&limited(4, "cpu: 1"));
    assert_eq!(report.outline(), FITS);
    assert!(report.placements.iter().all(|node| scene.store.cluster().nodes.name(*node) == "worker-2"));
}

#[test]
fn what_fits_only_without_it_is_neither_clean_nor_denied() {
    let report = scene().check(&limited(5, "cpu: 1"));
    assert_eq!(report.outline(), "unknown: unschedulable=warn");
    assert!(report.findings[0].sentence().contains("PodNodeSelector"), "{:?}", report.findings);
    assert_eq!(scene().check(&selecting("team: docs")).outline(), "unknown: pods-rejected=warn");
    assert_eq!(scene().check(&workload("DaemonSet", 0, "{}")).outline(), UNKNOWN);
    assert_eq!(scene().check(&workload("DaemonSet", 0, "{nodeSelector: {team: ops}}")).outline(), FITS);
}

#[test]
fn what_fits_nowhere_is_still_denied() {
    assert_eq!(scene().check(&limited(1, "cpu: 5")).outline(), DENIED);
}
