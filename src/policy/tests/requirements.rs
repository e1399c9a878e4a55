use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::model::well_known::REQUIRED;
use crate::model::{Action, Selector};
use crate::review::Report;
use crate::testing::*;

const REPLICA_SETS: &str = "system:serviceaccount:kube-system:replicaset-controller";
const DOCS_ONLY: &str = "{require: {nodes: {matchLabels: {team: docs}}}}";
const NO_CONTROL_PLANE: &str =
    "{require: {forbiddenTaints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]}}";

fn action(report: &Report) -> Option<Action> {
    report.findings.iter().filter(|finding| finding.rule == "policy").map(|finding| finding.action).max()
}

fn assert_policy(policy: &str, denied: &[&str], allowed: &[&str]) {
    let scene = Scene::new().with_policy(policy).with("{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: anywhere}, scheduling: {tolerations: [{operator: Exists}]}}");
    for (specs, expected) in [(denied, Some(Action::Deny)), (allowed, None)] {
        for spec in specs {
            assert_eq!(action(&scene.admit(&deployment(0, spec))), expected, "{spec}");
            assert_eq!(action(&scene.check(&pod(spec))), expected, "pod {spec}");
        }
    }
}

#[test]
fn nodes_must_be_implied() {
    let docs = "{matchExpressions: [{key: team, operator: In, values: [docs]}]}";
    let by_name = "{matchFields: [{key: metadata.name, operator: In, values: [worker-1]}]}";
    assert_policy(
        DOCS_ONLY,
        &[
            "{}",
            "{schedulerName: mine}",
            "{nodeName: worker-1}",
            "{nodeName: worker-2, nodeSelector: {team: docs}}",
            &required_terms(&format!("[{docs}, {{matchExpressions: [{{key: team, operator: Exists}}]}}]")),
            &required_terms(&format!("[{docs}, {by_name}]")),
            &format!("{{affinity: {{nodeAffinity: {{PREFERRED: [{{weight: 100, preference: {docs}}}]}}}}}}"),
        ],
        &["{nodeSelector: {team: docs}}", &required_terms(&format!("[{docs}, {{}}]"))],
    );
}

#[test]
fn forbidden_taints_catch_every_toleration_and_a_named_node() {
    assert_policy(
        NO_CONTROL_PLANE,
        &[
            "{tolerations: [{operator: Exists}]}",
            "{tolerations: [{key: node-role.kubernetes.io/control-plane}]}",
            "{runtimeClassName: anywhere}",
            "{nodeName: control}",
            "{nodeName: not-yet-seen}",
        ],
        &["{}", "{tolerations: [{operator: Exists, effect: NoExecute}]}", "{nodeName: worker-1}"],
    );
}

#[test]
fn tolerations_may_be_no_wider_than_allowed() {
    assert_policy(
        "{defaults: {tolerations: [{key: given}]}, require: {allowedTolerations: [{key: pool, operator: Exists, effect: NoSchedule}]}}",
        &[
            "{tolerations: [{key: pool}]}",
            "{tolerations: [{key: given, operator: Exists}]}",
            "{tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute}]}",
            "{containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}",
        ],
        &["{}", "{tolerations: [{key: pool, value: a, effect: NoSchedule}]}"],
    );
}

#[test]
fn fields_keys_and_classes() {
    let defaults = "defaults: {nodeSelector: {team: docs}, antiAffinity: [{topologyKey: rack}], topologySpread: [{topologyKey: row}]}";
    let term = |rest: &str| format!("{{affinity: {{podAffinity: {{REQUIRED: [{{labelSelector: {{}}, {rest}}}]}}}}}}");
    assert_policy(
        &format!(
            "{{{defaults}, require: {{forbiddenFields: [nodeName, nodeSelector, podAntiAffinity, crossNamespaceAffinity], allowedNodeLabelKeys: [disk, kubernetes.io/hostname],
            allowedTopologyKeys: [zone], allowedPriorityClasses: [standard], allowedRuntimeClasses: []}}}}"
        ),
        &[
            "{nodeSelector: {disk: ssd}}",
            &required_terms("[{matchFields: [{key: metadata.name, operator: In, values: [worker-1]}]}]"),
            &required_terms("[{matchExpressions: [{key: gpu, operator: Exists}]}]"),
            ONE_PER_NODE,
            &term("topologyKey: rack"),
            &term("topologyKey: zone, namespaceSelector: {}"),
            "{priorityClassName: system-node-critical}",
            "{runtimeClassName: anywhere}",
        ],
        &["{}", &term("topologyKey: zone, namespaces: [shop]"), "{priorityClassName: standard}", &required_terms("[{matchExpressions: [{key: disk, operator: Exists}]}]")],
    );
}

#[test]
fn spread_applies_from_its_replica_count_and_must_select_the_pod() {
    let scene =
        Scene::new().with_policy("{require: {spread: [{topologyKey: kubernetes.io/hostname, fromReplicas: 2}]}}");
    assert_eq!(action(&scene.admit(&deployment(1, "{}"))), None);
    assert_eq!(action(&scene.update(&deployment(1, "{}"), &deployment(2, "{}"))), Some(Action::Deny));
    assert_eq!(action(&scene.update(&deployment(2, "{}"), &deployment(3, "{}"))), Some(Action::Warn));
    assert_eq!(action(&scene.admit(&deployment(2, ONE_PER_NODE))), None);
    assert_eq!(action(&scene.admit(&deployment(2, &ONE_PER_NODE.replace("web", "other")))), Some(Action::Deny));
}

#[test]
fn a_pod_update_is_denied_for_what_it_adds() {
    let scene = Scene::new().with_policy("{require: {forbiddenFields: [nodeName], allowedTolerations: []}}");
    let old = pod("{nodeName: worker-1, tolerations: [{key: a}]}");
    let wider = pod("{nodeName: worker-1, tolerations: [{key: a}, {key: b}]}");
    assert_eq!(action(&scene.update(&old, &old)), Some(Action::Warn));
    assert_eq!(action(&scene.update(&old, &wider)), Some(Action::Deny));
}

#[test]
fn only_the_user_shows_that_a_controller_made_a_pod() {
    let mut owned = pod("{}");
    owned["metadata"]["ownerReferences"] = yaml("[{kind: ReplicaSet, name: web, controller: true}]");
    let admit = |user, policy: &str| action(&Scene { user, ..Scene::new().with_policy(policy) }.admit(&owned));
    assert_eq!(admit("mallory", DOCS_ONLY), Some(Action::Deny));
    assert_eq!(admit(REPLICA_SETS, DOCS_ONLY), Some(Action::Warn));
    assert_eq!(admit(REPLICA_SETS, &DOCS_ONLY.replacen('{', "{denyControllerPods: true, ", 1)), Some(Action::Deny));
    let with_default = DOCS_ONLY.replacen('{', "{defaults: {nodeSelector: {team: docs}}, ", 1);
    assert_eq!(admit(REPLICA_SETS, &with_default), Some(Action::Deny));
}

#[test]
fn what_the_daemon_set_controller_adds_is_exempt_for_it_alone() {
    let scene = Scene::new().with_policy("{denyControllerPods: true, require: {nodes: {matchLabels: {team: docs}}, allowedTolerations: [], forbiddenFields: [nodeName]}}");
    let mut daemon = pod(&required_terms("[{matchFields: [{key: metadata.name, operator: In, values: [worker-1]}]}]"));
    daemon["spec"]["tolerations"] =
        yaml("[{key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}]");
    daemon["metadata"]["ownerReferences"] = yaml("[{kind: DaemonSet, name: web, controller: true}]");
    assert_eq!(scene.admit(&daemon).findings.len(), 3);
    let user = "system:serviceaccount:kube-system:daemon-set-controller";
    assert_eq!(action(&Scene { user, ..scene }.admit(&daemon)), None);
}

#[test]
fn an_unreadable_object_is_denied_only_under_a_policy() {
    let unreadable = pod("{containers: seven}");
    assert!(Scene::new().admit(&unreadable).is_allowed());
    assert!(!Scene::new().with_policy(NO_CONTROL_PLANE).admit(&unreadable).is_allowed());
}

fn requirement(operators: &'static [&'static str]) -> impl Strategy<Value = Value> {
    let parts = (select(vec!["a", "b"]), select(operators), subsequence(vec!["1", "2", "3"], 1..3));
    parts.prop_map(|(key, operator, values)| {
        let count = match operator {
            "In" | "NotIn" => values.len(),
            "Gt" | "Lt" => 1,
            _ => 0,
        };
        json!({"key": key, "operator": operator, "values": values[..count]})
    })
}

fn every_labelling() -> Scene {
    let states = ["", "'0'", "'1'", "'2'", "'3'", "'02'", "'4'", "x"];
    let label = |key: &str, state: &str| if state.is_empty() { String::new() } else { format!("{key}: {state}, ") };
    let labellings =
        states.iter().flat_map(|a| states.iter().map(move |b| format!("{{{}{}}}", label("a", a), label("b", b))));
    let nodes = labellings.enumerate().map(|(index, labels)| node(&format!("n{index}"), &labels, "[]"));
    Scene::of(&nodes.collect::<Vec<_>>())
}

#[test]
fn a_pod_passes_require_nodes_exactly_when_it_matches_no_node_outside() {
    let expression = requirement(&["In", "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]);
    let terms = prop::collection::vec(prop::collection::vec(expression, 0..4), 0..3);
    let selector = prop::collection::btree_map(select(vec!["a", "b"]), select(vec!["1", "2"]), 0..2);
    let cluster = every_labelling();
    let passed = std::cell::Cell::new(0);
    proptest!(seeded(800), |(terms in terms, selector in selector, required in requirement(&["In", "NotIn", "Exists", "DoesNotExist"]))| {
        let nodes = json!({"matchExpressions": [required]});
        let scene = cluster.clone().with_policy(&json!({"require": {"nodes": nodes}}).to_string());
        let terms: Vec<_> = terms.iter().map(|expressions| json!({"matchExpressions": expressions})).collect();
        let affinity = (!terms.is_empty()).then(|| json!({"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}));
        let report = scene.check(&pod(&json!({"nodeSelector": selector, "affinity": affinity}).to_string()));
        let allowed = Selector::read(&nodes).unwrap();
        let stays_inside = scene.store.cluster().nodes.among(&report.feasible_nodes).all(|node| allowed.matches(&node.labels));
        prop_assert_eq!(action(&report).is_none(), stays_inside);
        passed.set(passed.get() + usize::from(stays_inside && !report.feasible_nodes.is_clear()));
    });
    assert!(passed.get() > 50, "too few generated pods pass for the test to mean much");
}

#[test]
fn a_forged_daemon_set_owner_excuses_nothing_that_an_update_adds() {
    let owned = |spec: &str| {
        let mut pod = pod(spec);
        pod["metadata"]["ownerReferences"] = yaml("[{kind: DaemonSet, name: forged, controller: true}]");
        pod
    };
    let pinned = owned(&required_terms("[{matchFields: [{key: metadata.name, operator: In, values: [worker-1]}]}]"));
    let scene = Scene::new().with_policy("{require: {forbiddenFields: [nodeName]}}");
    assert_eq!(action(&scene.update(&owned("{}"), &pinned)), Some(Action::Deny));
}

#[test]
fn more_old_violations_than_are_listed_block_no_finalizer_and_hide_no_new_one() {
    let tolerating = |count: usize| {
        pod(&json!({"tolerations": (0..count).map(|n| json!({"key": format!("k{n}")})).collect::<Value>()}).to_string())
    };
    let scene = Scene::new().with_policy("{require: {allowedTolerations: []}}");
    assert_eq!(action(&scene.update(&tolerating(30), &tolerating(30))), Some(Action::Warn));
    assert_eq!(action(&scene.update(&tolerating(30), &tolerating(31))), Some(Action::Deny));
}

#[test]
fn a_default_preference_does_not_excuse_the_same_as_a_requirement() {
    assert_policy(
        "{defaults: {nodeAffinity: {PREFERRED: [{weight: 1, preference: {matchExpressions: [{key: team, operator: In, values: [ops]}]}}]}},
        require: {allowedNodeLabelKeys: []}}",
        &["{nodeSelector: {team: ops}}"],
        &["{}"],
    );
}

#[test]
fn naming_a_node_undoes_spread() {
    let scene = Scene::new().with_policy("{require: {spread: [{topologyKey: kubernetes.io/hostname}]}}");
    let named = deployment(2, &ONE_PER_NODE.replacen('{', "{nodeName: worker-1, ", 1));
    assert_eq!(action(&scene.admit(&named)), Some(Action::Deny));
}
