//! Replicas that fit only in some orders of placement.

use serde_json::Value;

use super::*;
use crate::model::well_known::REQUIRED;
use crate::review::review;
use crate::scheduler::steps::Steps;
use crate::testing::*;

const IN_ONE_ZONE_APART: &str = "{containers: [{resources: {requests: {cpu: 1}}}], affinity: {
    podAffinity: {REQUIRED: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: web}}}]},
    podAntiAffinity: {REQUIRED: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}";

/// Three nodes of four cores in one zone, and last by name a node that is alone in another.
fn with_lone_node(cores: u32) -> Scene {
    let [a, b, c] = ["a", "b", "c"].map(|name| node(name, "{topology.kubernetes.io/zone: wide}", "[]"));
    let lone = node("lone", "{topology.kubernetes.io/zone: narrow}", "[]");
    Scene::of(&[a, b, c, offering(lone, &format!("cpu: {cores}"))])
}

fn together() -> Value {
    patched(deployment(3, IN_ONE_ZONE_APART), "{spec: {strategy: {rollingUpdate: {maxUnavailable: 1}}}}")
}

#[test]
fn it_warns_where_the_scores_or_a_tie_lead_to_a_dead_end() {
    for (cores, expected) in [(64, PENDING), (4, PENDING), (1, FITS)] {
        assert_eq!(with_lone_node(cores).admit(&together()).outline(), expected, "{cores}");
        assert_eq!(with_lone_node(cores).check(&together()).outline(), expected, "{cores}");
    }
    assert!(with_lone_node(64).admit(&together()).findings[0].message.contains("may have 2 of 3 replicas waiting"));
}

#[test]
fn a_rolling_update_stays_with_the_old_pods_and_recreate_starts_afresh() {
    let scene = with_lone_node(64).running(&together(), &["a", "b", "c"]);
    let mut new = with_new_image(&together());
    assert_eq!(scene.update(&together(), &new).outline(), FITS);
    new["spec"]["strategy"] = yaml("{type: Recreate}");
    assert_eq!(scene.update(&together(), &new).outline(), PENDING);
}

#[test]
fn new_pods_that_attract_only_their_own_revision_start_afresh() {
    let mut old = together();
    old["spec"]["template"]["spec"]["affinity"]["podAffinity"][REQUIRED][0]["matchLabelKeys"] =
        yaml("[pod-template-hash]");
    let scene = with_lone_node(64).running(&old, &["a", "b", "c"]);
    assert_eq!(scene.roll_out(&old).outline(), PENDING);
}

#[test]
fn recreate_is_not_advised_where_it_leads_to_a_dead_end() {
    let old = deployment(3, IN_ONE_ZONE_APART);
    let scene = with_lone_node(64).running(&old, &["a", "b", "c"]);
    let help = scene.roll_out(&old).finding("pending").help.clone();
    assert_eq!(help, "Set spec.strategy.rollingUpdate.maxUnavailable: 1. Or make room.");
}

#[test]
fn a_dead_end_is_no_proof_even_where_a_policy_denies_pending() {
    assert_eq!(with_lone_node(64).with_policy("{rules: {pending: Deny}}").admit(&together()).outline(), PENDING);
}

#[test]
fn the_next_update_meets_the_pods_where_the_scores_put_them() {
    let spec = "{affinity: {podAntiAffinity: {REQUIRED: [{topologyKey: kubernetes.io/hostname,
        labelSelector: {matchLabels: {app: web}}, mismatchLabelKeys: [pod-template-hash]}]}}}";
    assert_eq!(Scene::new().admit(&deployment(2, spec)).outline(), "fits: rollout-deadlock=warn");
}

/// The webhook tries a few steps first, and more only if those are spent.
#[test]
fn a_smaller_budget_gives_the_same_answer_or_is_spent() {
    let apart = deployment(3, ONE_PER_NODE);
    let on_port = deployment(4, HOST_PORT);
    for (scene, old, new) in [
        (with_lone_node(64), None, together()),
        (Scene::new().running(&apart, &["worker-1", "worker-2", "control"]), Some(&apart), apart.clone()),
        (with_lone_node(4).running(&on_port, &["a", "b", "c", "lone"]), Some(&on_port), with_new_image(&on_port)),
    ] {
        let expected = scene.review(old, &new, WEBHOOK);
        let mut was_enough = false;
        for step_limit in (0..12_000).step_by(37) {
            let steps = Steps::new(step_limit);
            let report = scene.with_request(old, &new, WEBHOOK, |view, request| review(view, request, &steps));
            was_enough = !steps.is_spent();
            if was_enough {
                assert_eq!((report.verdict, &report.findings), (expected.verdict, &expected.findings), "{step_limit}");
            }
        }
        assert!(was_enough);
    }
}

#[test]
fn another_workload_may_fill_the_domains_that_a_shared_spread_counts_on_purpose() {
    let spread_by = |labels: &str, more: &str| {
        let mut workload = deployment(3, &format!("{{nodeSelector: {{team: docs}}, topologySpreadConstraints: [{{topologyKey: topology.kubernetes.io/zone,
            maxSkew: 1, whenUnsatisfiable: DoNotSchedule, nodeAffinityPolicy: Ignore, labelSelector: {{matchLabels: {labels}}}, {more}}}]}}"));
        workload["spec"]["template"]["metadata"]["labels"]["tier"] = "front".into();
        Scene::new().admit(&workload).outline()
    };
    assert_eq!(spread_by("{tier: front}", ""), PENDING);
    assert_eq!(spread_by("{tier: front}", "minDomains: 3"), DENIED);
    assert_eq!(spread_by("{tier: front}", "matchLabelKeys: [pod-template-hash]"), DENIED);
    assert_eq!(spread_by("{tier: front, app: web}", ""), DENIED);
}
