//! A policy on trial changes no answer, and reports what it would change.

use super::*;
use crate::model::Softening;
use crate::request::Origin;
use crate::review::mutate;
use crate::settings::Mode;
use crate::testing::*;

fn trying(spec: &str) -> Scene {
    Scene::new().with_policy(&format!("{{trial: true, {spec}}}"))
}

#[test]
fn it_patches_nothing() {
    let scene = trying("defaults: {nodeSelector: {team: docs}}");
    assert!(mutate::patch(&scene.view(), "shop", pod("{}")).is_empty());
}

#[test]
fn it_warns_of_what_it_would_deny_and_leaves_the_verdict() {
    for (spec, pod_spec, expected) in [
        ("require: {forbiddenFields: [nodeSelector]}", "{nodeSelector: {team: ops}}", "fits: policy=warn"),
        ("defaults: {nodeSelector: {team: doc}}", "{}", "fits: unschedulable=warn"),
        ("assume: {requests: {cpu: 99}}", "{}", "fits: unschedulable=warn"),
        ("rules: {pending: Deny}", "{priorityClassName: later}", "pending: pending=warn pending=warn"),
    ] {
        let report = trying(spec).admit(&deployment(1, pod_spec));
        assert_eq!(report.outline(), expected, "{spec}");
        let finding = report.findings.last().unwrap();
        assert_eq!(finding.spared_by(), Some(Softening::Trial), "{spec}");
        let sentence = finding.sentence();
        assert!(sentence.starts_with("This would be denied, but PlacementPolicy tenants is on trial."), "{sentence}");
    }
    assert_eq!(trying("defaults: {nodeSelector: {team: doc}}").admit(&pod("{}")).outline(), "fits: unschedulable=warn");
}

#[test]
fn it_judges_requirements_with_its_own_defaults() {
    let scene = trying("defaults: {nodeSelector: {team: docs}}, require: {nodes: {matchLabels: {team: docs}}}");
    assert_eq!([deployment(1, "{}"), pod("{}")].map(|object| scene.admit(&object).outline()), [FITS, FITS]);
}

#[test]
fn it_lifts_no_denial_and_repeats_none() {
    let on_control_plane = deployment(1, "{nodeSelector: {kubernetes.io/hostname: control}}");
    assert_eq!(trying("defaults: {tolerations: [{operator: Exists}]}").admit(&on_control_plane).outline(), DENIED);
    assert_eq!(trying("rules: {unschedulable: Ignore}").admit(&deployment(1, TYPO)).outline(), DENIED);
    assert_eq!(trying("defaults: {nodeSelector: {pool: a}}").admit(&deployment(1, TYPO)).outline(), DENIED);
}

#[test]
fn it_reports_the_running_workload_that_it_would_strand() {
    let web = deployment(2, "{}");
    let scene = trying("message: Ask us., defaults: {nodeSelector: {team: doc}}").running(&web, WORKERS);
    let report = scene.review(None, &web, Origin::Cluster);
    let finding = report.finding("unschedulable");
    assert!(finding.strands && finding.is_on_trial() && !finding.would_be_denied, "{finding:?}");
    assert_eq!(finding.help.matches("Ask us.").count(), 1);
}

#[test]
fn it_is_no_louder_than_its_action_or_the_mode() {
    let breaking = deployment(1, "{nodeName: worker-1}");
    let quiet = trying("action: Audit, require: {forbiddenFields: [nodeName]}").admit(&breaking);
    assert_eq!((quiet.finding("policy").action.into_str(), quiet.finding("policy").would_be_denied), ("audit", false));
    let mut scene = trying("require: {forbiddenFields: [nodeName]}");
    scene.settings.mode = Mode::Audit;
    let report = scene.admit(&breaking);
    let finding = report.finding("policy");
    assert_eq!((finding.action.into_str(), finding.spared_by()), ("audit", Some(Softening::Trial)));
}

#[test]
fn it_says_where_it_could_not_be_tried() {
    let scene = trying("match: {namespaceSelector: {matchLabels: {tier: a}}}, require: {allowedTolerations: []}");
    let report = scene.admit(&deployment(1, "{}"));
    assert_eq!((report.outline().as_str(), report.unknown_on_trial.len()), (FITS, 1));
    assert!(!scene.view().lacks_namespace("shop"));
}
