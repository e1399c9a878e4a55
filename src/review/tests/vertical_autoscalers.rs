//! A VerticalPodAutoscaler sets the requests of a workload's pods, whatever their template says.

use super::*;
use crate::testing::*;

fn scaled(spec: &str, recommended: &str) -> Scene {
    let status = format!(
        "{{recommendation: {{containerRecommendations: [{{containerName: app, target: {{{recommended}}}}}]}}}}"
    );
    let rest = format!("spec: {{targetRef: {{kind: Deployment, name: web}}, {spec}}}, status: {status}");
    Scene::new().with_object("VerticalPodAutoscaler", "sizes", &rest)
}

#[test]
fn a_denial_holds_only_without_the_requests_that_it_sets() {
    let with_policies = |policies: &str| format!("resourcePolicy: {{containerPolicies: [{policies}]}}");
    for (spec, outline) in [
        (String::new(), IN_DOUBT),
        ("updatePolicy: {updateMode: Initial}".into(), IN_DOUBT),
        ("updatePolicy: {updateMode: 'Off'}".into(), DENIED),
        (with_policies("{containerName: app, mode: 'Off'}"), DENIED),
        (with_policies("{containerName: '*', controlledResources: [memory]}"), DENIED),
        (with_policies("{containerName: '*', mode: 'Off'}, {containerName: app}"), IN_DOUBT),
    ] {
        assert_eq!(scaled(&spec, "").admit(&limited(1, "cpu: 9")).outline(), outline, "{spec}");
    }
    let scene = scaled("", "");
    let report = scene.admit(&limited(1, "cpu: 9"));
    assert!(report.findings[0].sentence().starts_with("This would be denied, but VerticalPodAutoscaler sizes sets"));
    for workload in [
        with_metadata(limited(1, "cpu: 9"), "{name: other}"),
        workload("StatefulSet", 1, &sized("{limits: {cpu: 9}}")),
        limited(1, "nvidia.com/gpu: 1"),
        deployment(1, "{initContainers: [{name: setup, resources: {limits: {cpu: 9}}}]}"),
        deployment(1, TYPO),
    ] {
        assert_eq!(scene.admit(&workload).outline(), DENIED, "{workload}");
    }
}

#[test]
fn a_denial_blames_what_the_autoscaler_cannot_cure() {
    let mut workload = deployment(3, ONE_PER_NODE);
    workload["spec"]["template"]["spec"]["containers"] = yaml("[{name: app, resources: {limits: {cpu: 9}}}]");
    let report = scaled("", "").admit(&workload);
    assert_eq!(report.outline(), DENIED);
    assert!(report.findings[0].message.contains("more than 2 of its 3 replicas: its anti-affinity"));
}

#[test]
fn a_quota_or_a_limit_range_proves_nothing_by_those_requests() {
    let workload = limited(2, "cpu: 2");
    assert_eq!(scaled("", "").with_quota("spec: {hard: {cpu: 3}}").admit(&workload).outline(), "unknown: quota=warn");
    assert!(!scaled("", "").with_quota("spec: {hard: {pods: 1}}").admit(&workload).is_allowed());
    let capped = scaled("", "").with_limit_range("caps", "{type: Container, max: {cpu: 1}}");
    assert_eq!(capped.admit(&workload).outline(), "unknown: pods-rejected=warn");
}

#[test]
fn a_fit_holds_at_the_recommended_size_too() {
    let small = deployment(1, &sized("{requests: {cpu: 1}, limits: {cpu: 2}}"));
    assert_eq!(scaled("", "cpu: 3").admit(&small).outline(), FITS);
    assert_eq!(scaled("", "cpu: 5").admit(&small).outline(), IN_DOUBT);
    let metered = |spec: &str| scaled(spec, "cpu: 2").with_quota("spec: {hard: {limits.cpu: 3}}").admit(&small);
    assert_eq!(metered("").outline(), "unknown: quota=warn");
    let keeps_limits = "resourcePolicy: {containerPolicies: [{containerName: app, controlledValues: RequestsOnly}]}";
    assert_eq!(metered(keeps_limits).verdict, crate::model::Verdict::Fits);
}

#[test]
fn autoscalers_that_cannot_be_listed_matter_only_where_their_webhook_runs() {
    let unlisted = Scene::new().without("verticalpodautoscalers");
    assert_eq!(unlisted.admit(&limited(1, "cpu: 9")).outline(), DENIED);
    let installed = unlisted.with_object("MutatingWebhookConfiguration", "vpa-webhook-config", "");
    assert_eq!(installed.admit(&limited(1, "cpu: 9")).outline(), IN_DOUBT);
    assert_eq!(installed.admit(&deployment(1, TYPO)).outline(), DENIED);
    assert_eq!(installed.admit(&limited(1, "cpu: 1")).outline(), FITS);
}

#[test]
fn the_largest_recommendation_overflows_nothing_and_is_named() {
    let container = "{name: app, resources: {requests: {memory: 1m}, limits: {memory: 8Ei}}}";
    let workload = deployment(1, &format!("{{containers: [{container}, {container}, {container}]}}"));
    let report = scaled("", "memory: 8Ei").admit(&workload);
    assert!(report.finding("unschedulable").sentence().contains("the recommendation of VerticalPodAutoscaler sizes"));
}
