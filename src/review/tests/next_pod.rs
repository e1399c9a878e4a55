//! A stored workload is judged by its next pod, unless its pods show that we cannot know what that will be.

use serde_json::Value;

use super::*;
use crate::request::Origin;
use crate::review::Report;
use crate::testing::*;

const ON_CONTROL: &str = "nodeSelector: {kubernetes.io/hostname: control}";
const IGNORED_RESOURCE: &str = "containers: [{resources: {limits: {example.com/by-extender: 1}}}]";
const RACK_SPREAD: &str =
    "topologySpreadConstraints: [{topologyKey: rack, maxSkew: 1, whenUnsatisfiable: DoNotSchedule,
    labelSelector: {matchLabels: {app: web}}}]";
const RACK_AFFINITY: &str =
    "affinity: {podAffinity: {REQUIRED: [{topologyKey: rack, labelSelector: {matchLabels: {app: web}}}]}}";
const SSD_AFFINITY: &str =
    "affinity: {nodeAffinity: {REQUIRED: {nodeSelectorTerms: [{matchExpressions: [{key: ssd, operator: Exists}]}]}}}";

fn with_fields(replicas: u32, fields: &str) -> Value {
    deployment(replicas, &format!("{{{fields}}}"))
}

/// Also shows that applying the stored workload again, in either way, gets the same answer.
fn audit(scene: &Scene, stored: &Value) -> Report {
    let report = scene.review(None, stored, Origin::Cluster);
    for origin in [WEBHOOK, Origin::Manifest] {
        let again = scene.review(Some(stored), stored, origin);
        assert_eq!(again.verdict, report.verdict);
        assert!(again.is_allowed());
    }
    report
}

#[test]
fn pods_that_carry_their_rules_show_that_the_node_changed() {
    for (fields, node) in [
        ("nodeSelector: {disk: ssd}", "worker-1"),
        (SSD_AFFINITY, "worker-1"),
        (RACK_SPREAD, "worker-1"),
        (RACK_AFFINITY, "worker-1"),
        ("containers: [{resources: {requests: {cpu: 5}}}]", "worker-1"),
        (ON_CONTROL, "control"),
    ] {
        let stored = with_fields(2, fields);
        let scene = Scene::new().running(&stored, &[node, node]);
        let report = audit(&scene, &stored);
        assert_eq!(report.outline(), SOFTENED, "{fields}");
        assert!(report.findings[0].message.contains("runs now, but its next pod can never be scheduled"));
        assert_eq!(scene.update(&stored, &with_fields(1, fields)).outline(), SOFTENED, "{fields}");
        assert_eq!(scene.update(&stored, &with_fields(3, fields)).outline(), DENIED, "{fields}");
        assert_eq!(scene.roll_out(&stored).outline(), DENIED, "{fields}");
        assert_eq!(scene.update(&stored, &with_fields(2, "")).outline(), FITS, "{fields}");
    }
}

#[test]
fn pods_that_lack_their_rules_make_the_verdict_unknown() {
    let tolerating =
        format!("{ON_CONTROL}, tolerations: [{{key: node-role.kubernetes.io/control-plane, operator: Exists}}]");
    let batch = format!("{ON_CONTROL}, schedulerName: batch");
    let requesting = |cpu: u32| format!("containers: [{{resources: {{requests: {{cpu: {cpu}}}}}}}]");
    let widened = SSD_AFFINITY.replace("key: ssd", "key: team");
    for (written, admitted, node) in [
        ("nodeSelector: {disk: ssd}", "nodeSelector: {team: docs}", "worker-1"),
        (SSD_AFFINITY, "", "worker-1"),
        (SSD_AFFINITY, &widened, "worker-1"),
        (RACK_SPREAD, "", "worker-1"),
        (RACK_AFFINITY, "", "worker-1"),
        (&requesting(9), &requesting(1), "worker-1"),
        (IGNORED_RESOURCE, IGNORED_RESOURCE, "worker-1"),
        (ON_CONTROL, &tolerating, "control"),
        (ON_CONTROL, &batch, "control"),
    ] {
        let scene = Scene::new().running(&with_fields(1, admitted), &[node]);
        assert_eq!(audit(&scene, &with_fields(1, written)).outline(), UNKNOWN, "{admitted}");
        assert_eq!(scene.update(&with_fields(1, written), &with_fields(2, written)).outline(), UNKNOWN, "{admitted}");
    }
}

#[test]
fn a_taint_under_one_replica_does_not_switch_the_check_off() {
    let stored = deployment(2, "{}");
    let scene = Scene::new().running(&stored, &["control", "worker-1"]);
    assert_eq!(audit(&scene, &stored).outline(), FITS);
    assert_eq!(scene.update(&stored, &deployment(2, TYPO)).outline(), DENIED);

    let apart = deployment(3, ONE_PER_NODE);
    let report = audit(&Scene::new().running(&apart, &["control", "worker-1", "worker-2"]), &apart);
    assert!(report.finding("unschedulable").message.contains("only 2 of its 3 replicas can be replaced"));
}

#[test]
fn a_new_policys_defaults_are_previewed_and_the_older_pods_do_not_excuse_them() {
    let stored = deployment(1, "{}");
    for defaults in ["nodeSelector: {team: doc}", "nodeSelector: {kubernetes.io/hostname: control}"] {
        let scene = Scene::new().running(&stored, &["worker-1"]).with_policy(&format!("{{defaults: {{{defaults}}}}}"));
        assert_eq!(audit(&scene, &stored).outline(), SOFTENED, "{defaults}");
        assert_eq!(scene.roll_out(&stored).outline(), DENIED, "{defaults}");
    }
}

#[test]
fn a_next_pod_may_only_have_to_wait() {
    let stored = deployment(1, "{priorityClassName: deleted}");
    let report = audit(&Scene::new().running(&stored, &["worker-1"]), &stored);
    assert!(report.finding("pending").message.contains("its next pod will wait: the PriorityClass deleted"));

    let stored = deployment(1, TYPO);
    let mut scene = Scene::new().running(&stored, &["worker-1"]);
    scene.settings.assumptions.elastic = crate::scheduler::Elastic::Yes;
    assert!(audit(&scene, &stored).finding("pending").message.contains("its next pod will wait for a new node"));
}

#[test]
fn a_bare_pod_has_no_next_pod_and_one_below_a_partition_keeps_its_revision() {
    let scene = Scene::new().with_pod("{name: web, labels: {app: web}}", "worker-1", TYPO);
    assert_eq!(scene.review(None, &pod(TYPO), Origin::Cluster).outline(), FITS);

    let mut staged =
        patched(workload("StatefulSet", 1, TYPO), "{spec: {updateStrategy: {rollingUpdate: {partition: 1}}}}");
    let scene = Scene::new().running(&staged, &["worker-1"]);
    staged["status"] = yaml("{updateRevision: v1}");
    assert_eq!(audit(&scene, &staged).outline(), SOFTENED);
    staged["status"] = yaml("{updateRevision: v2}");
    assert_eq!(audit(&scene, &staged).outline(), FITS);
}

#[test]
fn pods_that_are_older_than_a_limit_range_still_show_that_the_node_changed() {
    let stored = with_fields(1, "nodeSelector: {disk: ssd}, containers: [{name: app}]");
    let scene = Scene::new().running(&stored, &["worker-1"]);
    let scene = scene.with_limit_range("newer", "{type: Container, defaultRequest: {cpu: 100m}}");
    assert_eq!(audit(&scene, &stored).outline(), SOFTENED);
}
