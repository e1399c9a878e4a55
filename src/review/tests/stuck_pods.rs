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
    assert!(scene.update(&set(2), &set(3)).finding("stuck-pod").help.starts_with("Wait for it"));
    assert_eq!(scene.update(&set(2), &set(2)).outline(), FITS);
    assert_eq!(scene.roll_out(&patched(set(2), "{spec: {updateStrategy: {type: OnDelete}}}")).outline(), STUCK);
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

#[test]
fn so_has_one_that_the_update_is_about_to_delete() {
    let scene = Scene::new().with_node("lost", "{}", "[{key: node.kubernetes.io/unreachable, effect: NoSchedule}]");
    let roll_out = |workload: &Value| scene.clone().running(workload, &["worker-1", "lost"]).roll_out(workload);
    let daemon_set = workload("DaemonSet", 0, "{}");
    for workload in [set(2), patched(set(2), PARALLEL), patched(deployment(2, "{}"), RECREATE), daemon_set.clone()] {
        assert!(roll_out(&workload).finding("stuck-pod").help.ends_with("delete pod web-1 --force`."), "{workload}");
    }
    let two_at_once = patched(daemon_set, "{spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 2}}}}");
    assert_eq!(roll_out(&two_at_once).outline(), FITS);
}

#[test]
fn a_pod_below_the_partition_is_named_too_and_one_that_is_warming_up_is_waited_for() {
    let staged = patched(set(2), "{spec: {updateStrategy: {rollingUpdate: {partition: 1}}}}");
    let report = with_crashing_pod(&staged).with_unready_pod(&staged, 1, "worker-2").roll_out(&staged);
    let help: Vec<_> = report.findings.iter().map(|finding| finding.help.as_str()).collect();
    assert!(help[0].starts_with("Wait for it") && help[0].contains("web-0") && help[1].contains("web-1"), "{help:?}");

    let warming_up = Scene::new().with(
        "{apiVersion: v1, kind: Pod, metadata: {name: web-0, namespace: shop, labels: {app: web}}, spec: {nodeName: worker-1},
          status: {phase: Running, conditions: [{type: Ready, status: 'False'}], containerStatuses: [{name: app}]}}",
    );
    assert!(warming_up.roll_out(&set(1)).finding("stuck-pod").help.starts_with("Wait for it"));
}

#[test]
fn a_rollback_waits_for_a_crashing_pod_of_the_revision_that_it_keeps() {
    let good = deployment(2, "{}");
    let failed = patched(deployment(2, TYPO), "{status: {observedGeneration: 2, replicas: 3, updatedReplicas: 1}}");
    let scene = with_crashing_pod(&good).with_revision("web-v1", &good);
    let scene = scene.with_pod("{name: web-v2-a, labels: {app: web, pod-template-hash: v2}}", "", TYPO);
    assert_eq!(scene.update(&failed, &good).outline(), STUCK);
    let one_to_spare = patched(good, "{spec: {strategy: {rollingUpdate: {maxUnavailable: 1}}}}");
    assert_eq!(scene.update(&failed, &one_to_spare).outline(), FITS);
}
