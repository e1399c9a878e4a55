//! What holds for every fix, on generated workloads that have several faults at once.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::fixes::with_fix;
use super::*;
use crate::model::{Action, Fix, Json, Verdict};
use crate::request::Origin;
use crate::testing::*;

const CASES: u32 = 1000;
const FORBIDDEN_TAINT: &str = "finance";

/// Parts of a pod spec. None asks for the system's nodes.
const FAULTS: &[&str] = &[
    TYPO,
    ONE_PER_NODE,
    "{nodeSelector: {taem: ops}}",
    "{nodeSelector: {capacity: spot}}",
    "{nodeSelector: {owner: finance}}",
    "{nodeSelector: {topology.kubernetes.io/zone: c}}",
    "{nodeSelector: {beta.kubernetes.io/os: linux}}",
    "{nodeselector: {team: docs}}",
    "{tolerations: [{key: spot, value: 'yes'}]}",
    "{tolerations: [{key: spot, operator: exists}]}",
    "{tolerations: [{key: finance, operator: Exists}]}",
    "{priorityClassName: hihg}",
    "{containers: [{name: app, resources: {requests: {cpu: 100}}}]}",
    "{containers: [{name: app, resources: {requests: {cpu: 3}}}]}",
    "{containers: [{name: app, resources: {limits: {memory: 512Gi}}}]}",
    "{containers: [{name: app, resources: {limits: {nvidia.com/gpu: 1}}}]}",
    "{containers: [{name: app, ports: [{containerPort: 80, hostPort: 80}]}]}",
    "{initContainers: [{name: init, resources: {requests: {cpu: 5}}}]}",
    "{affinity: {nodeAffinity: {REQUIRED: {nodeSelectorTerms: [{matchExpressions: [{key: team, operator: In, values: [opps]}]}]}}}}",
    "{affinity: {podAffinity: {REQUIRED: [{topologyKey: kubernetes.io/hostnme, labelSelector: {matchLabels: {app: web}}}]}}}",
    "{topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, minDomains: 5, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]}",
];

const REQUIREMENTS: &[&str] = &[
    "nodes: {matchLabels: {kubernetes.io/os: linux}}",
    "spread: [{topologyKey: topology.kubernetes.io/zone}]",
    "forbiddenFields: [nodeSelector]",
    "allowedNodeLabelKeys: [team, kubernetes.io/os]",
];

const LIMITS: &[(&str, &str)] = &[
    ("ResourceQuota", "spec: {hard: {pods: 3}}"),
    ("ResourceQuota", "spec: {hard: {requests.cpu: 4}}"),
    ("LimitRange", "spec: {limits: [{type: Container, max: {cpu: 2}, default: {cpu: 1}}]}"),
];

#[derive(Debug)]
struct Case {
    workload: Value,
    stored: Option<Value>,
    requirements: Vec<&'static str>,
    limits: Vec<(&'static str, &'static str)>,
}

fn case() -> impl Strategy<Value = Case> {
    let kind = select(&["Deployment", "Deployment", "Deployment", "StatefulSet", "DaemonSet", "Job"][..]);
    let parts = (subsequence(FAULTS, 1..4), subsequence(REQUIREMENTS, 0..2), subsequence(LIMITS, 0..2));
    (kind, 1..6u32, any::<bool>(), parts).prop_map(|(kind, replicas, is_stored, (faults, requirements, limits))| {
        let healthy = yaml(&sized("{requests: {cpu: 1}}"));
        let spec = faults.into_iter().fold(healthy.clone(), patched);
        let stored = is_stored.then(|| workload(kind, 2, &healthy.to_string()));
        Case { workload: workload(kind, replicas, &spec.to_string()), stored, requirements, limits }
    })
}

fn scene(case: &Case) -> Scene {
    let requirements = case.requirements.join(", ");
    let linux = "kubernetes.io/os: linux";
    let mut scene = Scene::new()
        .with_node("cheap", &format!("{{capacity: SPOT, {linux}}}"), "[{key: spot, value: 'true', effect: NoSchedule}]")
        .with_node("books", &format!("{{owner: finance, {linux}}}"), "[{key: finance, effect: NoSchedule}]")
        .with_node("system", &format!("{{{linux}}}"), "[{key: CriticalAddonsOnly, effect: NoSchedule}]")
        .with_object("PriorityClass", "high", "value: 10")
        .with_policy(&format!("{{require: {{forbiddenTaints: [{{key: {FORBIDDEN_TAINT}}}], {requirements}}}}}"));
    for (kind, rest) in &case.limits {
        scene = scene.with_object(kind, "team", rest);
    }
    match &case.stored {
        Some(stored) => scene.running(stored, WORKERS),
        None => scene,
    }
}

fn assert_cures(scene: &Scene, case: &Case, fix: &Fix) {
    let fixed = with_fix(&case.workload, fix);
    let context = format!("{}\n{case:#?}", fix.title);
    for origin in [Origin::Manifest, WEBHOOK] {
        let again = scene.review(case.stored.as_ref(), &fixed, origin);
        let has_no_node = fixed["kind"] == "DaemonSet" && fix.title.ends_with("It then matches no node.");
        assert!(again.is_allowed(), "{}\n{context}", again.outline());
        assert!(again.verdict != Verdict::Unschedulable || has_no_node, "{context}");
    }
    let tolerations = |object: &Value| object["spec"]["template"]["spec"]["tolerations"].items().to_vec();
    for added in tolerations(&fixed).iter().filter(|one| !tolerations(&case.workload).contains(one)) {
        assert_eq!(added["key"], "spot", "{context}");
    }
    if case.stored.is_some() {
        assert_eq!(fixed["spec"]["selector"], case.workload["spec"]["selector"], "{context}");
        assert!(fixed["kind"] != "Job" || fixed["spec"]["template"] == case.workload["spec"]["template"], "{context}");
    }
}

#[test]
fn every_fix_ends_its_denial_and_breaks_no_promise() {
    let mut runner = TestRunner::new(seeded(CASES));
    let (mut denied, mut with_a_fix) = (0, 0);
    for _ in 0..CASES {
        let case = case().new_tree(&mut runner).unwrap().current();
        let scene = scene(&case);
        let report = scene.with_fixes(case.stored.as_ref(), &case.workload);
        let denials = Vec::from_iter(report.findings.iter().filter(|finding| finding.action == Action::Deny));
        let Some(first) = denials.first() else { continue };
        assert!(denials.iter().all(|denial| denial.fixes == first.fixes), "{case:#?}");
        for fix in &first.fixes {
            assert_cures(&scene, &case, fix);
        }
        denied += 1;
        with_a_fix += u32::from(!first.fixes.is_empty());
    }
    assert!(denied > CASES / 2 && with_a_fix > denied * 3 / 4, "{with_a_fix} of {denied} denials have a fix");
}
