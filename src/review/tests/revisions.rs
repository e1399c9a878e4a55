//! Rollbacks, and the two templates of a partitioned StatefulSet.

use serde_json::Value;

use super::*;
use crate::model::Softening;
use crate::request::Origin;
use crate::testing::*;

fn restarted(workload: &Value, time: &str) -> Value {
    let mut restarted = workload.clone();
    restarted["spec"]["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"] = time.into();
    restarted
}

fn partitioned(replicas: u32, partition: u32, spec: &str) -> Value {
    let mut set = workload("StatefulSet", replicas, spec);
    set["spec"]["updateStrategy"]["rollingUpdate"]["partition"] = partition.into();
    set
}

#[test]
fn going_back_to_an_earlier_revision_only_warns() {
    for (kind, first) in [("Deployment", HOST_PORT), ("Deployment", TYPO), ("StatefulSet", TYPO)] {
        let first = workload(kind, 2, first);
        let second = with_new_image(&workload(kind, 2, HOST_PORT));
        let scene = Scene::new().running(&second, WORKERS).with_revision("second", &second);
        for origin in [WEBHOOK, Origin::Manifest] {
            assert!(!scene.review(Some(&second), &first, origin).is_allowed());
            let report = scene.clone().with_revision("first", &first).review(Some(&second), &first, origin);
            assert!(report.is_allowed());
            assert_eq!(report.findings[0].softened, Some(Softening::Rollback));
        }
    }
}

#[test]
fn a_restart_is_no_rollback_and_does_not_hide_one() {
    let first = deployment(2, HOST_PORT);
    let second = restarted(&with_new_image(&first), "noon");
    let scene = Scene::new().running(&second, WORKERS).with_revision("first", &first);
    let scene = scene.with_revision("second", &with_new_image(&first)).with_revision("third", &second);
    assert!(!scene.update(&second, &restarted(&second, "night")).is_allowed());
    assert!(scene.update(&second, &restarted(&first, "noon")).is_allowed());
    assert!(scene.update(&second, &with_new_image(&first)).is_allowed());
}

#[test]
fn a_revision_excuses_neither_a_scale_up_nor_a_broken_policy() {
    let stored = deployment(2, HOST_PORT);
    let pinned = deployment(2, "{nodeSelector: {team: docs}}");
    let scene = Scene::new().running(&stored, WORKERS).with_revision("first", &pinned).with_revision("second", &stored);
    assert_eq!(scene.update(&stored, &deployment(3, HOST_PORT)).outline(), DENIED);
    let scene = scene.with_policy("{require: {forbiddenFields: [nodeSelector]}}");
    assert_eq!(scene.update(&stored, &pinned).outline(), "fits: policy=deny");
    let tolerant = deployment(2, "{tolerations: [{operator: Exists}]}");
    let scene = scene.with_revision("third", &tolerant).with_policy("{rules: {tolerates-everything: Deny}}");
    assert_eq!(scene.update(&stored, &tolerant).outline(), "fits: tolerates-everything=deny");
}

#[test]
fn without_its_revisions_only_a_workload_that_has_had_one_template_is_denied() {
    let mut stored = deployment(1, "{}");
    let scene = Scene { revisions: None, ..Scene::new() };
    assert_eq!(scene.update(&stored, &deployment(1, TYPO)).outline(), DENIED);
    stored["metadata"]["annotations"]["deployment.kubernetes.io/revision"] = "2".into();
    let report = scene.update(&stored, &deployment(1, TYPO));
    assert_eq!(report.outline(), SOFTENED);
    assert!(report.rests_on_history && report.findings[0].sentence().contains("revisions could not be listed."));
}

#[test]
fn a_new_ordinal_below_the_partition_gets_the_stored_template() {
    let fine = partitioned(2, 0, "{}");
    let scene = Scene::new().running(&fine, WORKERS);
    assert_eq!(scene.update(&fine, &partitioned(3, 3, TYPO)).outline(), FITS);
    assert_eq!(scene.update(&fine, &partitioned(4, 3, TYPO)).outline(), DENIED);
    assert_eq!(scene.update(&fine, &partitioned(4, 3, "{nodeSelector: {team: docs}}")).outline(), UNKNOWN);
    assert_eq!(scene.update(&fine, &partitioned(7, 3, &format!("{{{HOST_SPREAD}}}"))).outline(), UNKNOWN);
    let mistyped = format!("{{{HOST_SPREAD}, nodeSelector: {{team: doc}}}}");
    assert_eq!(scene.update(&fine, &partitioned(4, 3, &mistyped)).outline(), DENIED);
    assert_eq!(scene.admit(&partitioned(3, 3, TYPO)).outline(), DENIED);

    let full = partitioned(2, 0, HOST_PORT);
    let report = Scene::new().running(&full, WORKERS).update(&full, &partitioned(3, 3, "{}"));
    assert_eq!(report.outline(), DENIED);
    assert!(report.findings[0].message.ends_with("which its ordinals below the partition get."));
}

#[test]
fn behind_a_partition_that_is_already_set_it_gets_the_current_revision() {
    let scaled = |current: Option<&str>, staged: &str| {
        let mut stored = partitioned(2, 5, staged);
        stored["status"] = yaml("{currentRevision: v1, updateRevision: v2}");
        let mut scene = Scene::new().running(&partitioned(2, 0, current.unwrap_or("{}")), WORKERS);
        if let Some(current) = current {
            scene = scene.with_revision("v1", &partitioned(2, 0, current));
        }
        scene.update(&stored, &partitioned(3, 5, staged))
    };
    assert_eq!(scaled(Some("{}"), TYPO).outline(), FITS);
    assert_eq!(scaled(Some(HOST_PORT), "{}").outline(), SOFTENED);
    assert_eq!(scaled(None, TYPO).outline(), UNKNOWN);
    assert!(scaled(None, TYPO).rests_on_history);
}
