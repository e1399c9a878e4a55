//! A kind that the view lacks switches off the checks that rest on it, and no others.

use serde_json::Value;

use super::*;
use crate::cluster::kinds::KINDS;
use crate::testing::*;

/// The resources whose absence changes the answer.
fn rests_on(scene: &Scene, workload: &Value) -> String {
    let whole = scene.check(workload).outline();
    let plurals = KINDS.iter().map(|kind| kind.plural).chain(["deployments", "jobs", "rollouts"]);
    let matters = |plural: &&str| scene.clone().without(plural).check(workload).outline() != whole;
    plurals.filter(matters).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_denial_rests_on_what_could_cure_it() {
    let for_labels = "nodes namespaces pods nodepools nodetemplates configmaps placementpolicies deployments";
    assert_eq!(rests_on(&Scene::new(), &deployment(1, TYPO)), for_labels);
    let with_claim = "{nodeSelector: {team: doc}, volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]}";
    assert!(rests_on(&Scene::new(), &deployment(1, with_claim)).contains("persistentvolumes storageclasses"));
    let with_gpu = "{containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}";
    assert!(rests_on(&Scene::new(), &deployment(1, with_gpu)).contains("deviceclasses"));
    let capped = Scene::new().with_limit_range("caps", "{type: Container, max: {cpu: 1}}");
    assert_eq!(rests_on(&capped, &limited(1, "cpu: 2")), "limitranges deployments");
}

#[test]
fn a_fit_rests_on_what_could_stand_in_its_way() {
    assert_eq!(rests_on(&Scene::new(), &deployment(1, "{}")), "nodes pods limitranges placementpolicies deployments");
    let report = Scene::new().without("pods").check(&deployment(1, "{}"));
    assert_eq!(report.outline(), UNKNOWN);
    assert_eq!(report.not_judged.unwrap().to_string(), "the cluster's pods could not be listed");
}

#[test]
fn nodes_that_cannot_be_listed_are_not_said_to_be_absent() {
    let report = Scene::of(&[]).without("nodes").check(&deployment(1, TYPO));
    assert_eq!(report.not_judged.unwrap().to_string(), "the cluster's nodes could not be listed");
}

#[test]
fn contradictions_and_policy_need_no_view() {
    let scene = Scene::new().without("nodes");
    assert_eq!(scene.admit(&deployment(1, TYPO)).outline(), "unknown: unschedulable=warn");
    assert!(!scene.admit(&deployment(1, &required_terms("[{}]"))).is_allowed());
    let scene = scene.with_policy("{require: {forbiddenFields: [nodeSelector]}}");
    assert!(!scene.admit(&deployment(1, TYPO)).is_allowed());
}

#[test]
fn only_a_denial_asks_for_confirmation() {
    assert!(Scene::new().admit(&deployment(1, TYPO)).denial_rests_on.iter().any(|kind| kind.plural == "nodes"));
    assert!(Scene::new().admit(&deployment(0, TYPO)).denial_rests_on.is_empty());
}
