//! Updates that wait for an existing pod.

use super::*;
use crate::model::Version;
use crate::request::Origin;
use crate::testing::*;

const STUCK: &str = "pending: stuck-pod=warn";
const PARALLEL: &str = "{spec: {podManagementPolicy: Parallel}}";

fn set(replicas: u32) -> Value {
    workload("StatefulSet", replicas, "{}")
}

fn with_crashing_pod(set: &Value) -> Scene {
    Scene::new().running(set, WORKERS).with_unready_pod(set, 0, "worker-1")
}

#[test]
fn a_corrected_template_does_not_reach_a_pending_pod() {
    let old = workload("StatefulSet", 2, TYPO);
    let report = Scene::new().running(&old, &[""]).update(&old, &set(2));
    assert_eq!(report.outline(), STUCK);
    assert_eq!(report.findings[0].help, "Once this is applied, run `kubectl -n shop delete pod web-0`.");

    let applied = patched(set(2), "{status: {currentRevision: v1, updateRevision: v2}}");
    assert_eq!(Scene::new().running(&old, &[""]).review(None, &applied, Origin::Cluster).outline(), STUCK);
}

#[test]
fn an_unready_pod_holds_up_any_change_of_an_ordered_set() {
    let scene = with_crashing_pod(&set(2));
    assert_eq!(scene.roll_out(&set(2)).outline(), STUCK);
    assert!(scene.update(&set(2), &set(3)).finding("stuck-pod").help.starts_with("Get it ready"));
    assert_eq!(scene.update(&set(2), &set(2)).outline(), FITS);
    assert_eq!(scene.roll_out(&patched(set(2), "{spec: {updateStrategy: {type: OnDelete}}}")).outline(), FITS);
}

#[test]
fn a_parallel_set_waits_only_on_the_first_releases_of_1_35() {
    let parallel = patched(set(2), PARALLEL);
    let outline = |minor: u32, patch: u32| {
        let mut scene = with_crashing_pod(&parallel);
        scene.store.set_version(Some(Version { minor, patch: Some(patch) }));
        scene.roll_out(&parallel).outline()
    };
    assert_eq!([outline(34, 3), outline(35, 3), outline(35, 4)], [FITS, STUCK, FITS]);
}

#[test]
fn of_the_unready_pods_that_are_scaled_away_only_the_lowest_goes_by_itself() {
    let scene = Scene::new().running(&set(3), &["worker-1"; 3]).with_unready_pod(&set(3), 1, "worker-1");
    assert_eq!(scene.update(&set(3), &set(1)).outline(), FITS);
    let report = scene.with_unready_pod(&set(3), 2, "worker-1").update(&set(3), &set(1));
    assert!(report.finding("stuck-pod").help.ends_with("delete pod web-2`."));
}

#[test]
fn no_policy_makes_it_deny_the_correction() {
    let scene = with_crashing_pod(&set(2)).with_policy("{rules: {stuck-pod: Deny}}");
    assert_eq!(scene.roll_out(&set(2)).outline(), STUCK);
}

#[test]
fn a_pod_that_stays_terminating_on_a_lost_node_has_to_be_forced_out() {
    let outline = |workload: &Value, taints: &str| {
        let metadata =
            "{name: web-0, deletionTimestamp: '2026-01-01T00:00:00Z', labels: {app: web, pod-template-hash: v1}}";
        Scene::new().with_node("lost", "{}", taints).with_pod(metadata, "lost", "{}").roll_out(workload).outline()
    };
    let unreachable = "[{key: node.kubernetes.io/unreachable, effect: NoSchedule}]";
    assert_eq!(outline(&patched(set(1), PARALLEL), unreachable), STUCK);
    assert_eq!(outline(&patched(deployment(1, "{}"), RECREATE), unreachable), STUCK);
    assert_eq!(outline(&deployment(1, "{}"), unreachable), FITS);
    assert_eq!(outline(&set(1), "[]"), FITS);
}

#[test]
fn a_name_that_is_no_name_stays_out_of_the_command() {
    let scene = Scene::new()
        .with("{apiVersion: v1, kind: Pod, metadata: {name: '$(reboot)-0', namespace: shop, labels: {app: web}}}");
    assert!(scene.roll_out(&set(1)).finding("stuck-pod").help.ends_with("delete pod POD`."));
}
