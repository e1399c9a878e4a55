//! What a policy assumes of other webhooks, and what a workload's existing pods show of them.

use serde_json::Value;

use super::*;
use crate::model::Softening;
use crate::testing::*;

fn requesting(replicas: u32, cpu: &str) -> Value {
    deployment(replicas, &sized(&format!("{{requests: {{cpu: {cpu}}}}}")))
}

fn assuming(name: &str, app: &str, assume: &str) -> String {
    let spec = format!("spec: {{match: {{podSelector: {{matchLabels: {{app: {app}}}}}}}, assume: {assume}}}");
    manifest("PlacementPolicy", name, &spec)
}

/// Two pods of one core, each with a sidecar of one more. The two workers have four cores each.
fn meshed() -> Scene {
    let containers = "[{name: app, resources: {limits: {cpu: 1}}}, {name: proxy, resources: {limits: {cpu: 1}}}]";
    Scene::new().running(&deployment(2, &format!("{{containers: {containers}}}")), WORKERS)
}

#[test]
fn a_policy_assumes_a_sidecar_only_for_the_pods_that_it_matches() {
    let workload = requesting(1, "3600m");
    let scene = |app: &str| Scene::new().with(&assuming("mesh", app, "{requests: {cpu: 500m}}"));
    let report = scene("web").admit(&workload);
    assert_eq!(report.outline(), DENIED);
    assert!(report.findings[0].message.contains("4100m of cpu, counting what PlacementPolicy mesh assumes"));
    assert_eq!(scene("other").admit(&workload).outline(), FITS);
}

#[test]
fn the_requests_of_policies_and_of_the_flag_add_up() {
    let policy = |name: &str| assuming(name, "web", "{requests: {cpu: 200m}}");
    let mut scene = Scene::new().with(&policy("mesh")).with(&policy("logs"));
    assert_eq!(scene.admit(&requesting(1, "3600m")).outline(), FITS);
    scene.settings.assumed.requests.add("cpu", 1);
    assert_eq!(scene.admit(&requesting(1, "3600m")).outline(), DENIED);
}

#[test]
fn a_policy_assumes_tolerations_and_resources_and_patches_neither() {
    let nodes = [node("a", "{}", "[{key: tenant, effect: NoSchedule}]")];
    let workload = limited(1, "example.com/vgpu: 1");
    let scene = |assume: &str| Scene::of(&nodes).with(&assuming("others", "web", assume));
    let tolerating = "tolerations: [{key: tenant, operator: Exists}]";
    let both = scene(&format!("{{{tolerating}, resources: [example.com/*]}}"));
    assert_eq!(both.admit(&workload).outline(), FITS);
    assert_eq!(scene(&format!("{{{tolerating}}}")).admit(&workload).outline(), DENIED);
    assert_eq!(scene("{resources: [example.com/*]}").admit(&workload).outline(), DENIED);
    assert!(!crate::review::mutate::has_defaults(&both.view()));
}

#[test]
fn a_pod_that_has_been_admitted_has_its_sidecar_already() {
    let scene = Scene::new().with_policy("{assume: {requests: {cpu: 500m}}}");
    assert_eq!(scene.admit(&pod(&sized("{requests: {cpu: 4}}"))).outline(), FITS);
}

#[test]
fn what_the_existing_pods_were_given_warns_and_never_denies() {
    let stored = requesting(2, "1");
    assert_eq!(meshed().update(&stored, &requesting(4, "1")).verdict.into_str(), "fits");
    let report = meshed().update(&stored, &requesting(5, "1"));
    assert_eq!(report.outline(), SOFTENED);
    assert_eq!(report.findings[0].softened, Some(Softening::Injected));
    assert!(report.findings[0].message.contains("more than 4 of its 5 replicas"), "{:?}", report.findings);
    assert!(report.denial_rests_on.is_empty());

    let larger = meshed().update(&stored, &patched(requesting(2, "3500m"), RECREATE));
    assert!(larger.is_allowed());
    assert!(larger.findings[0].message.contains("4500m of cpu, counting what was added to its existing pods"));
}

#[test]
fn a_denial_that_the_template_proves_advises_the_size_that_will_really_run() {
    let report = meshed().update(&requesting(2, "1"), &requesting(9, "1"));
    assert_eq!(report.outline(), DENIED);
    assert!(report.findings[0].message.contains("more than 4 of its 9 replicas"));
}

#[test]
fn only_what_every_pod_has_counts_and_an_assumed_sidecar_counts_once() {
    let stored = requesting(2, "1");
    let mixed = meshed().running(&stored, &["worker-1"]);
    assert_eq!(mixed.update(&stored, &requesting(7, "1")).verdict.into_str(), "fits");
    let assumed = meshed().with_policy("{assume: {requests: {cpu: 1}}}");
    assert_eq!(assumed.update(&stored, &requesting(4, "1")).verdict.into_str(), "fits");
    assert_eq!(assumed.update(&stored, &requesting(5, "1")).outline(), DENIED);
}

#[test]
fn the_limits_of_a_sidecar_count_against_a_quota() {
    let scene = meshed().with_quota("spec: {hard: {limits.cpu: 7}}, status: {used: {limits.cpu: 4}}");
    let report = scene.update(&limited(2, "cpu: 1"), &limited(4, "cpu: 1"));
    assert_eq!(report.finding("quota").softened, Some(Softening::Injected));
}

#[test]
fn an_injected_init_container_runs_before_the_others_and_not_beside_them() {
    let spec = "{initContainers: [{name: setup, resources: {requests: {cpu: 1}}}], containers: [{name: app, resources: {requests: {cpu: 1}}}]}";
    let scene = Scene::new().running(&deployment(2, spec), WORKERS);
    assert_eq!(scene.update(&requesting(2, "1"), &requesting(7, "1")).outline(), FITS);
}

#[test]
fn pods_that_are_merely_larger_show_no_sidecar_and_give_no_all_clear() {
    let resized = Scene::new().running(&requesting(2, "2"), WORKERS);
    assert_eq!(resized.update(&requesting(2, "1"), &requesting(3, "1")).outline(), FITS);
    let report = resized.update(&requesting(2, "1"), &requesting(5, "1"));
    assert_eq!(report.outline(), UNKNOWN);
    assert_eq!(report.not_judged, Some(crate::dry_run::NotJudged::RequestsAreRaised));
}
