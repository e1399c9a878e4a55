//! When a denial is lowered, and when it is not.

use super::volumes::bound_claim;
use super::*;
use crate::model::Softening;
use crate::review::Report;
use crate::rules;
use crate::settings::Mode;
use crate::testing::*;

/// The scene with what the comment in the rule's example says that the cluster has.
fn with_needs_of(rule: &str) -> Scene {
    let scene = Scene::new().with_policy("{action: Warn, require: {forbiddenTaints: [{key: reserved}]}}");
    let scaling = "spec: {scaleTargetRef: {name: web}, maxReplicas: 100}";
    match rule {
        "quota" => scene.with_quota("spec: {hard: {requests.nvidia.com/gpu: 0}}"),
        "never-matches" => scene.with_node("gpu", "{cuda: '12', kubernetes.io/os: linux}", "[]"),
        "mixed-os" => scene.with_node("win", "{kubernetes.io/os: windows}", "[]"),
        "autoscaler-maximum" => scene.with_object("HorizontalPodAutoscaler", "web", scaling),
        "pending" => scene.with_object("PersistentVolumeClaim", "files", "spec: {storageClassName: nfs}").with_object(
            "StorageClass",
            "nfs",
            "provisioner: nfs, volumeBindingMode: WaitForFirstConsumer",
        ),
        "single-node-volume" => scene.with(&bound_claim("disk", "disk", "ReadWriteOnce")).with_object(
            "PersistentVolume",
            "disk",
            "spec: {accessModes: [ReadWriteOnce], csi: {driver: a.io}}",
        ),
        _ => scene,
    }
}

fn check_example(rule: &str, example: &str) -> Report {
    let object = yaml(example);
    match object["kind"].as_str() {
        Some(kind) => {
            let spec = format!("spec: {}", object["spec"]);
            with_needs_of(rule).with_object(kind, "web", &spec).check(&deployment(1, "{}"))
        }
        None => with_needs_of(rule).check(&deployment(1, example)),
    }
}

#[test]
fn the_example_of_each_rule_triggers_it_and_the_corrected_one_is_clean() {
    // The order of an apply takes several manifests, a stuck pod an update, and the edit of a Node is no workload.
    // Each has tests of its own.
    for rule in rules::ALL.iter().filter(|rule| !["apply-order", "stuck-pod", "strands-workloads"].contains(&rule.id)) {
        check_example(rule.id, rule.example).finding(rule.id);
        assert_eq!(check_example(rule.id, rule.corrected).outline(), FITS, "{}", rule.id);
    }
}

#[test]
fn the_annotation_silences_all_but_policy_and_what_a_policy_sets() {
    let workload =
        with_metadata(deployment(1, TYPO), "{annotations: {placement-guard.io/ignore: 'policy, unschedulable'}}");
    assert_eq!(Scene::new().admit(&workload).outline(), "unschedulable:");
    assert_eq!(Scene::new().with_policy("{rules: {unschedulable: Warn}}").admit(&workload).outline(), SOFTENED);
    let forbidding = Scene::new().with_policy("{require: {forbiddenFields: [nodeSelector]}}");
    assert_eq!(forbidding.admit(&workload).outline(), "unschedulable: policy=deny");
}

#[test]
fn modes_and_exemptions_lower_every_action() {
    let warns = "unschedulable: policy=warn unschedulable=warn";
    let outline = |change: fn(&mut Scene)| {
        let mut scene = Scene::new().with_policy("{require: {forbiddenFields: [nodeSelector]}}");
        change(&mut scene);
        scene.admit(&deployment(1, TYPO)).outline()
    };
    assert_eq!(outline(|scene| scene.settings.mode = Mode::Warn), warns);
    assert_eq!(outline(|scene| scene.settings.mode = Mode::Audit), "unschedulable: policy=audit unschedulable=audit");
    assert_eq!(outline(|scene| scene.settings.exempt_users.push("alice".into())), warns);
}

#[test]
fn a_policy_can_deny_waiting_but_not_where_nothing_waits() {
    let scene = Scene::new().with_policy("{rules: {pending: Deny}}");
    let spec = "{priorityClassName: later}";
    assert_eq!(scene.admit(&deployment(1, spec)).outline(), "pending: pending=deny");
    assert_eq!(scene.admit(&deployment(0, spec)).outline(), PENDING);
}

#[test]
fn what_a_controller_owns_is_not_simulated() {
    let replacement = with_metadata(pod(TYPO), "{ownerReferences: [{kind: ReplicaSet, name: web, controller: true}]}");
    assert_eq!(Scene::new().admit(&replacement).outline(), UNKNOWN);
}

#[test]
fn a_softened_denial_says_so_and_why_and_another_warning_does_not() {
    let mut scene = Scene::new();
    let sentence = |report: Report| report.findings[0].sentence();
    assert!(sentence(scene.admit(&deployment(0, TYPO))).starts_with("This would be denied, but it asks for no pod"));

    scene.settings.mode = Mode::Warn;
    let denial = scene.admit(&deployment(1, TYPO));
    assert_eq!(denial.findings[0].spared_by(), Some(Softening::Mode));
    assert!(sentence(denial).starts_with("This would be denied, but placement-guard is in warn mode. Deployment"));
    // Enforcement would let this one through too, so the mode is not the reason.
    let stored = deployment(1, TYPO);
    assert_eq!(scene.update(&stored, &stored).findings[0].spared_by(), Some(Softening::NoWorse));
    let mut exempting = scene.clone();
    exempting.settings.exempt_users.push("alice".into());
    assert_eq!(exempting.admit(&stored).findings[0].spared_by(), Some(Softening::ExemptUser));
    assert!(sentence(scene.admit(&deployment(1, "{priorityClassName: later}"))).starts_with("Deployment"));

    scene.settings.mode = Mode::Audit;
    assert!(scene.admit(&deployment(1, TYPO)).findings[0].would_be_denied);
    assert!(!scene.admit(&deployment(1, "{priorityClassName: later}")).findings[0].would_be_denied);
}

#[test]
fn a_lint_that_a_policy_denies_is_not_passed_by_way_of_zero_replicas() {
    let scene = Scene::new().with_policy("{rules: {tolerates-everything: Deny}}");
    let sized = |replicas| deployment(replicas, "{tolerations: [{operator: Exists}]}");
    assert!(scene.admit(&sized(0)).is_allowed());
    assert!(!scene.update(&sized(0), &sized(1)).is_allowed());
    assert!(scene.update(&sized(1), &sized(2)).is_allowed());
}
