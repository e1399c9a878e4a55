//! What each kind of workload means by a replica.

use super::*;
use crate::model::CustomKinds;
use crate::testing::*;

#[test]
fn a_job_may_run_in_turns_and_a_suspended_one_waits_for_nothing() {
    let in_turns = Scene::new().check(&workload("Job", 5, HOST_PORT));
    assert!(in_turns.finding("pending").message.contains("in turns, 2 at a time"));
    let job = workload("Job", 5, TYPO);
    let suspended = patched(job.clone(), "{spec: {suspend: true}}");
    assert_eq!(Scene::new().admit(&suspended).outline(), SOFTENED);
    assert_eq!(Scene::new().update(&suspended, &job).outline(), DENIED);
}

#[test]
fn a_cron_job_is_judged_by_its_job() {
    let mut cron_job = workload("CronJob", 0, "{}");
    cron_job["spec"] = serde_json::json!({"jobTemplate": {"spec": workload("Job", 3, TYPO)["spec"]}});
    cron_job["spec"]["jobTemplate"]["spec"]["completions"] = 2.into();
    let report = Scene::new().check(&cron_job);
    assert_eq!(report.replicas, 2);
    assert_eq!(report.findings[0].path.as_str(), "spec.jobTemplate.spec.template.spec.nodeSelector");
}

#[test]
fn a_daemon_set_needs_each_node_that_it_selects() {
    assert_eq!(Scene::new().check(&workload("DaemonSet", 0, TYPO)).outline(), SOFTENED);
    let scene = Scene::new().with(&offering(node("small", "{}", "[]"), "cpu: 1").to_string());
    let report = scene.check(&workload("DaemonSet", 0, "{containers: [{resources: {limits: {cpu: 2}}}]}"));
    assert_eq!((report.outline(), report.replicas, report.placements.len()), (DENIED.into(), 3, 2));
    assert_eq!(
        report.summary.unwrap(),
        "0/4 nodes are available: 1 Insufficient cpu, 3 node(s) didn't satisfy plugin(s) [NodeAffinity]."
    );
}

#[test]
fn a_daemon_sets_pod_sees_only_its_own_domain() {
    let spec = "{topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]}";
    let zones = [("a", "x"), ("b", "x"), ("c", "x"), ("d", "w")];
    let scene = Scene::of(&zones.map(|(name, zone)| node(name, &format!("{{zone: {zone}}}"), "[]")));
    assert_eq!(scene.check(&workload("DaemonSet", 0, spec)).outline(), FITS);
}

#[test]
fn a_custom_kind_gets_the_syntax_check_that_no_api_server_gives_it() {
    let mut scene = Scene::new();
    scene.settings.custom_kinds =
        CustomKinds::with(["example.com/Rollout:spec.template:spec.replicas".parse().unwrap()]);
    assert_eq!(scene.admit(&workload("Rollout", 3, HOST_PORT)).outline(), DENIED);
    let misspelt = workload("Rollout", 1, "{nodeSelecter: {}}");
    assert_eq!(scene.admit(&misspelt).outline(), "unknown: unknown-field=deny");
    assert_eq!(scene.roll_out(&misspelt).outline(), "unknown: unknown-field=warn");
}

#[test]
fn a_greedy_failure_is_no_proof_unless_a_bound_settles_it() {
    let together = "{containers: [{resources: {limits: {cpu: 3}}}],
        affinity: {podAffinity: {REQUIRED: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}";
    assert_eq!(Scene::new().admit(&workload("StatefulSet", 2, together)).outline(), PENDING);
    assert_eq!(Scene::new().admit(&workload("StatefulSet", 3, together)).outline(), DENIED);
}

#[test]
fn pods_that_lift_a_closed_domain_may_outlast_those_in_the_way() {
    let spread = &format!("{{containers: [{{resources: {{limits: {{cpu: 1}}}}}}], {HOST_SPREAD}}}");
    let scene = Scene::new().with_pod("{name: job}", "worker-1", "{containers: [{resources: {limits: {cpu: 4}}}]}");
    assert_eq!(scene.admit(&deployment(4, spread)).outline(), DENIED);
    let lifted = scene.with_pod("{name: canary, labels: {app: web}}", "control", "{}");
    assert_eq!(lifted.admit(&deployment(4, spread)).outline(), PENDING);
}
