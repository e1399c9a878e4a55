//! Workloads whose replicas a HorizontalPodAutoscaler or KEDA sets.

use serde_json::Value;

use super::{DENIED, FITS, SOFTENED, TYPO};
use crate::testing::*;

const TOO_MANY: &str = "fits: autoscaler-maximum=warn";

fn scaled_by(kind: &str, metadata: &str, bounds: &str) -> String {
    let api_version = if kind == "ScaledObject" { "keda.sh/v1alpha1" } else { "autoscaling/v2" };
    format!(
        "{{apiVersion: {api_version}, kind: {kind}, spec: {{scaleTargetRef: {{kind: StatefulSet, name: web}}, {bounds}}},
          metadata: {{name: web, namespace: shop, creationTimestamp: '2026-01-01T00:00:00Z', {metadata}}}}}"
    )
}

fn hpa(min: u32, max: u32) -> Scene {
    Scene::new().with(&scaled_by("HorizontalPodAutoscaler", "", &format!("minReplicas: {min}, maxReplicas: {max}")))
}

/// A StatefulSet of which two replicas fit.
fn apart(replicas: u32) -> Value {
    workload("StatefulSet", replicas, ONE_PER_NODE)
}

#[test]
fn it_is_judged_within_the_autoscalers_bounds() {
    let report = hpa(3, 5).check(&apart(1));
    assert_eq!((report.outline().as_str(), report.replicas), (DENIED, 3));
    assert!(report.findings[0].message.ends_with("HorizontalPodAutoscaler web keeps at least 3 replicas."));
    assert!(report.findings[0].help.starts_with("Lower the autoscaler's minimum"));
    assert!(report.denial_rests_on.iter().any(|kind| kind.plural == "horizontalpodautoscalers"));
    assert_eq!(hpa(1, 2).check(&apart(9)).outline(), FITS);
    assert_eq!(hpa(3, 3).check(&apart(0)).replicas, 0);
}

#[test]
fn a_denial_has_to_hold_at_the_minimum() {
    assert_eq!(hpa(2, 5).check(&apart(4)).outline(), SOFTENED);
    assert_eq!(hpa(2, 5).check(&workload("StatefulSet", 4, TYPO)).outline(), DENIED);
}

#[test]
fn a_maximum_that_never_fits_is_told_once() {
    let old = apart(1);
    let scene = hpa(1, 5);
    assert!(scene.check(&old).finding("autoscaler-maximum").message.contains("more than 2 of the 5 replicas"));
    let scene = scene.running(&old, &["worker-1"]);
    assert_eq!(scene.roll_out(&old).outline(), FITS);
    assert_eq!(scene.update(&old, &workload("StatefulSet", 1, HOST_PORT)).outline(), TOO_MANY);
}

#[test]
fn a_quota_bounds_the_maximum_and_new_nodes_lift_the_rest() {
    let mut scene = hpa(1, 5);
    scene.settings.assumptions.elastic = crate::scheduler::Elastic::Yes;
    assert_eq!(scene.check(&apart(1)).outline(), FITS);
    let report = scene.with_quota("spec: {hard: {pods: 4}}").check(&apart(1));
    assert_eq!(report.finding("autoscaler-maximum").help, "Lower the maximum to 4, or make room for more.");
}

#[test]
fn keda_wakes_it_from_zero_unless_it_idles_or_is_paused() {
    for (metadata, bounds, replicas) in [
        ("", "minReplicaCount: 2", 2),
        ("", "minReplicaCount: 2, idleReplicaCount: 0", 0),
        ("annotations: {autoscaling.keda.sh/paused: 'true'}", "minReplicaCount: 2", 0),
        ("annotations: {autoscaling.keda.sh/paused-replicas: '1'}", "minReplicaCount: 2", 1),
    ] {
        let report = Scene::new().with(&scaled_by("ScaledObject", metadata, bounds)).check(&apart(0));
        assert_eq!((report.outline().as_str(), report.replicas), (FITS, replicas), "{metadata} {bounds}");
    }
}

#[test]
fn an_autoscaler_of_a_paused_scaled_object_or_of_another_group_does_not_count() {
    let paused = scaled_by("ScaledObject", "annotations: {autoscaling.keda.sh/paused: 'true'}", "minReplicaCount: 3");
    assert_eq!(hpa(3, 5).with(&paused).check(&apart(1)).outline(), FITS);
    let of_kruise = scaled_by("HorizontalPodAutoscaler", "", "minReplicas: 3")
        .replace("Ref: {", "Ref: {apiVersion: apps.kruise.io/v1, ");
    assert_eq!(Scene::new().with(&of_kruise).check(&apart(1)).outline(), FITS);
}
