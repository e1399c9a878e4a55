//! What LimitRanger, Priority and ServiceAccount refuse, and what another webhook may cure.

use super::{FITS, MOUNT, PENDING};
use crate::testing::*;
use crate::view::Gaps;

const REFUSED: &str = "unschedulable: pods-rejected=deny";
const IN_DOUBT: &str = "unknown: pods-rejected=warn";
const POD_MAX: &str = "{type: Pod, max: {cpu: 2}}";

fn outline(scene: &Scene, spec: &str) -> String {
    scene.check(&deployment(1, spec)).outline()
}

fn small_claims_only() -> Scene {
    Scene::new().with_limit_range("caps", "{type: PersistentVolumeClaim, max: {storage: 500Mi}}")
}

#[test]
fn a_pod_is_held_to_its_totals() {
    let two = "{containers: [{resources: {limits: {cpu: 1}}}, {resources: {limits: {cpu: 1500m}}}]}";
    for (limits, spec, expected) in [
        (POD_MAX, "{containers: [{}]}", REFUSED),
        (POD_MAX, "{containers: [{}, {resources: {limits: {cpu: 1}}}]}", FITS),
        (POD_MAX, "{containers: [{}], resources: {limits: {cpu: 1}}}", FITS),
        (POD_MAX, two, REFUSED),
        ("{type: Pod, min: {cpu: 2}}", two, FITS),
        ("{type: Pod, min: {cpu: 3}}", two, REFUSED),
        ("{type: Pod, min: {memory: 1Mi}}", two, REFUSED),
        ("{type: Pod, maxLimitRequestRatio: {cpu: 2}}", &sized("{requests: {cpu: 1}, limits: {cpu: 2}}"), FITS),
        ("{type: Pod, maxLimitRequestRatio: {cpu: 2}}", &sized("{requests: {cpu: 1}, limits: {cpu: 3}}"), REFUSED),
    ] {
        assert_eq!(outline(&Scene::new().with_limit_range("caps", limits), spec), expected, "{limits} {spec}");
    }
}

#[test]
fn defaults_count_towards_ratios_and_the_pods_own_resources() {
    let limits = "{type: Container, default: {cpu: 2}, defaultRequest: {cpu: 1}, maxLimitRequestRatio: {cpu: 4}}";
    let scene = Scene::new().with_limit_range("caps", limits);
    for (spec, expected) in [
        (sized("{requests: {cpu: 10m}}"), REFUSED),
        (sized("{requests: {cpu: 500m}}"), FITS),
        ("{containers: [{}], resources: {limits: {cpu: 1}}}".into(), REFUSED),
        ("{containers: [{}], resources: {requests: {cpu: 500m}}}".into(), REFUSED),
        ("{containers: [{}], resources: {limits: {cpu: 2}}}".into(), FITS),
    ] {
        assert_eq!(outline(&scene, &spec), expected, "{spec}");
    }
}

#[test]
fn a_pod_that_passes_in_one_order_of_the_ranges_is_not_refused() {
    let scene = Scene::new().with_limit_range("a", "{type: Container, default: {cpu: 1}}");
    let request = sized("{requests: {cpu: 2}}");
    assert_eq!(outline(&scene, &request), REFUSED);
    let scene = scene.with_limit_range("b", "{type: Container, default: {cpu: 3}}");
    assert_eq!(outline(&scene, &request), FITS);
    assert_eq!(outline(&scene.with_limit_range("c", POD_MAX), &request), REFUSED);
}

#[test]
fn a_fit_has_to_hold_with_the_highest_default() {
    let scene = Scene::new().with_limit_range("a", "{type: Container, default: {cpu: 1}}");
    for (other, expected) in [(2, FITS), (5, super::UNKNOWN)] {
        let scene = scene.clone().with_limit_range("b", &format!("{{type: Container, default: {{cpu: {other}}}}}"));
        assert_eq!(outline(&scene, "{containers: [{}]}"), expected);
    }
}

#[test]
fn only_a_claim_that_is_yet_to_be_made_meets_the_bounds() {
    let scene = small_claims_only().with_object("PersistentVolumeClaim", "data-web-0", "");
    assert!(scene.check(&stateful_set(1, "{}")).is_allowed());
    let report = scene.check(&stateful_set(2, "{}"));
    let finding = report.finding("pods-rejected");
    assert_eq!(finding.path.as_str(), "spec.volumeClaimTemplates");
    assert!(finding.message.contains("request of 1Gi is above the maximum of 500Mi"), "{}", finding.message);
}

#[test]
fn priority_and_preemption_policy_are_those_of_the_class() {
    let polite = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: polite}, value: 5, preemptionPolicy: Never}";
    let scene = Scene::new().with(polite);
    let by_default = Scene::new().with(&polite.replace("value:", "globalDefault: true, value:"));
    for (spec, expected, under_default) in [
        ("{preemptionPolicy: Never}", REFUSED, FITS),
        ("{preemptionPolicy: PreemptLowerPriority}", FITS, REFUSED),
        ("{priority: 0}", FITS, REFUSED),
        ("{priority: 5}", REFUSED, FITS),
        ("{priorityClassName: polite, priority: 5, preemptionPolicy: Never}", FITS, FITS),
    ] {
        assert_eq!([outline(&scene, spec), outline(&by_default, spec)], [expected, under_default], "{spec}");
    }
}

#[test]
fn a_missing_value_only_warns_where_a_mutator_sees_the_pod() {
    let capped = Scene::new().with_limit_range("caps", POD_MAX);
    let on_pods = "rules: [{operations: [CREATE], apiGroups: [''], resources: [pods]}]";
    for (webhook, expected) in [
        (format!("{{name: a.example.com, {on_pods}}}"), IN_DOUBT),
        (format!("{{name: mutate.placement-guard.io, {on_pods}}}"), REFUSED),
        (format!("{{name: a.example.com, {}}}", on_pods.replace("pods", "services")), REFUSED),
        (format!("{{name: a.example.com, {on_pods}, namespaceSelector: {{matchLabels: {{mesh: 'on'}}}}}}"), REFUSED),
        (format!("{{name: a.example.com, {on_pods}, objectSelector: {{matchLabels: {{app: db}}}}}}"), REFUSED),
    ] {
        let scene =
            capped.clone().with_object("MutatingWebhookConfiguration", "tuner", &format!("webhooks: [{webhook}]"));
        assert_eq!(outline(&scene, "{containers: [{}]}"), expected, "{webhook}");
        assert_eq!(outline(&scene, &sized("{limits: {cpu: 3}}")), REFUSED);
    }
    let with_policy = capped.clone().with(
        "{apiVersion: admissionregistration.k8s.io/v1beta1, kind: MutatingAdmissionPolicy, metadata: {name: limits},
          spec: {matchConstraints: {resourceRules: [{operations: ['*'], apiGroups: [apps], resources: [deployments]}]}}}",
    );
    assert_eq!(outline(&with_policy, "{containers: [{}]}"), IN_DOUBT);
    assert_eq!(outline(&capped.without("mutatingwebhookconfigurations"), "{containers: [{}]}"), IN_DOUBT);
}

#[test]
fn an_account_is_missed_only_where_accounts_were_listed() {
    let account = |name: &str| manifest("ServiceAccount", name, "");
    let scene = Scene::new().with(&account("other"));
    assert_eq!(outline(&scene, "{serviceAccountName: certs}"), FITS);
    let scene = scene.with(&account("default"));
    assert_eq!(outline(&scene, "{serviceAccountName: certs}"), PENDING);
    assert_eq!(outline(&scene, "{serviceAccount: certs}"), PENDING);
    assert_eq!(outline(&scene.with(&account("certs")), "{serviceAccountName: certs}"), FITS);
}

#[test]
fn a_claim_of_the_input_meets_the_bounds_too() {
    let unmade = "status: {phase: Unmade}, spec: {resources: {requests: {storage: 1Gi}}}";
    let scene = small_claims_only().with_object("PersistentVolumeClaim", "data", unmade);
    assert_eq!(outline(&scene, MOUNT), REFUSED);
}

#[test]
fn without_a_cluster_nothing_is_refused_that_its_objects_could_cure() {
    let scene = Scene { gaps: Gaps::without_cluster(), ..Scene::of(&[]) }.with_quota("spec: {hard: {limits.cpu: 1}}");
    assert_eq!(outline(&scene, "{preemptionPolicy: Never, containers: [{}]}"), "unknown: quota=warn");
}
