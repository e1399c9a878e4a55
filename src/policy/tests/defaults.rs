use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::model::well_known::{PREFERRED, REQUIRED};
use crate::policy::patcher::Patcher;
use crate::policy::{Policy, defaults};
use crate::review::mutate;
use crate::testing::*;

const EVERYTHING: &str = "{defaults: {tolerations: [{key: pool, effect: NoSchedule}, {key: pool, effect: NoExecute}], nodeSelector: {example.com/pool: tenant, '7': x},
    nodeAffinity: {REQUIRED: {nodeSelectorTerms: [{matchExpressions: [{key: team, operator: In, values: [docs]}]}, {matchExpressions: [{key: x, operator: Exists}]}]},
        PREFERRED: [{weight: 5, preference: {matchExpressions: [{key: ssd, operator: Exists}]}}]},
    antiAffinity: [{topologyKey: kubernetes.io/hostname}], topologySpread: [{topologyKey: topology.kubernetes.io/zone}]}}";

fn patched(scene: &Scene, pod: &Value) -> Value {
    let mut result = pod.clone();
    json_patch::patch(&mut result, &mutate::patch(&scene.view(), "shop", pod.clone())).unwrap();
    result
}

#[test]
fn a_plain_pod_gets_everything() {
    let mut pod = pod("{}");
    pod["metadata"]["labels"] = yaml("{app: web, pod-template-hash: v1, statefulset.kubernetes.io/pod-name: web-0}");
    insta::assert_snapshot!(format!("{:#}", patched(&Scene::new().with_policy(EVERYTHING), &pod)));
}

#[test]
fn what_the_author_wrote_is_left_alone() {
    let scene = Scene::new().with_policy("{defaults: {tolerations: [{key: pool}], nodeSelector: {pool: a}, antiAffinity: [{topologyKey: h}], topologySpread: [{topologyKey: z}]}}");
    let own = pod("{tolerations: [{key: pool, value: mine}], nodeSelector: {pool: mine}, topologySpreadConstraints: [{topologyKey: z}],
        affinity: {podAntiAffinity: {REQUIRED: [{topologyKey: h}]}}}");
    assert_eq!(patched(&scene, &own), own);
}

#[test]
fn some_pods_get_less() {
    let scene = Scene::new().with_policy(EVERYTHING);
    let fields = |metadata: &str| {
        patched(&scene, &json!({"metadata": yaml(metadata), "spec": {}}))["spec"].as_object().unwrap().len()
    };
    assert_eq!(fields("{annotations: {kubernetes.io/config.mirror: x}}"), 0);
    assert_eq!(fields("{annotations: {placement-guard.io/ignore: 'pending, defaults'}}"), 0);
    assert_eq!(fields("{labels: {app: a}, ownerReferences: [{kind: DaemonSet, controller: true}]}"), 1);
}

#[test]
fn the_first_policy_by_name_wins_a_conflict() {
    let mut scene = Scene::new().with_policy("{defaults: {nodeSelector: {pool: late, extra: x}}}");
    let early = yaml("{metadata: {name: early}, spec: {defaults: {nodeSelector: {pool: early}}}}");
    scene.policies.insert(Policy::read(&early).unwrap());
    let result = patched(&scene, &pod("{}"));
    assert_eq!(result["spec"]["nodeSelector"], json!({"pool": "early", "extra": "x"}));
    assert_eq!(result["metadata"]["annotations"]["placement-guard.io/policies"], "early,tenants");
}

#[test]
fn default_affinity_narrows_every_term() {
    let docs = yaml(&required_terms("[{matchExpressions: [{key: team, operator: In, values: [docs]}]}]"));
    let scene = Scene::new().with_policy(&format!("{{defaults: {}}}", docs["affinity"]));
    let either = required_terms(
        "[{}, {matchExpressions: [{key: team, operator: Exists}]}, {matchFields: [{key: metadata.name, operator: In, values: [worker-2]}]}]",
    );
    assert_eq!(scene.check(&pod(&either)).feasible_nodes.count_ones(..), 1);
}

#[test]
fn a_toleration_for_every_key_needs_no_default_beside_it() {
    let own = pod("{tolerations: [{operator: Exists}]}");
    assert_eq!(patched(&Scene::new().with_policy("{defaults: {tolerations: [{key: pool}]}}"), &own), own);
}

#[test]
fn a_copy_without_labels_does_not_answer_for_its_default_terms() {
    let scene = Scene::new().with_policy(
        "{defaults: {antiAffinity: [{topologyKey: kubernetes.io/hostname}]}, require: {forbiddenFields: [podAntiAffinity]}}",
    );
    let mut copy = patched(&scene, &pod("{}"));
    copy["metadata"]["labels"] = json!({});
    assert!(scene.admit(&copy).is_allowed());
    copy["metadata"]["labels"] = json!({"app": "other"});
    assert!(!scene.admit(&copy).is_allowed());
}

const OWN: &str = "{tolerations: [{key: own}], nodeSelector: {own: a},
    affinity: {nodeAffinity: {REQUIRED: {nodeSelectorTerms: [{matchExpressions: [{key: own, operator: Exists}]}]}}}}";

fn updated(scene: &Scene, update: &Value, stored: &Value) -> Value {
    let mut result = update.clone();
    json_patch::patch(&mut result, &mutate::patch_update(&scene.view(), "shop", update.clone(), stored)).unwrap();
    result
}

#[test]
fn a_pod_that_is_applied_again_keeps_what_it_was_given_whatever_became_of_the_policy() {
    let scene = Scene::new().with_policy(EVERYTHING);
    let other = Scene::new().with_policy("{defaults: {tolerations: [{key: new}], nodeSelector: {new: a}}}");
    for manifest in [pod("{}"), pod(OWN)] {
        let stored = patched(&scene, &manifest);
        for now in [&scene, &other, &Scene::new()] {
            assert_eq!(updated(now, &manifest, &stored), stored);
        }
        let mut unrecorded = stored.clone();
        unrecorded["metadata"]["annotations"].as_object_mut().unwrap().remove("placement-guard.io/added");
        assert_eq!(updated(&scene, &manifest, &unrecorded), unrecorded);
        assert_eq!(updated(&scene, &manifest, &manifest), manifest);
    }
}

#[test]
fn an_update_does_not_get_back_what_its_author_took_out() {
    let scene = Scene::new().with_policy(EVERYTHING);
    let stored = patched(&scene, &pod(OWN));
    let result = updated(&scene, &pod(&OWN.replace("own", "edited")), &stored).to_string();
    assert!(!result.contains(r#""own""#) && result.contains(r#""key":"pool""#), "{result}");
}

/// JSON that mostly has a pod's field names, at any depth and with any type.
fn pod_like() -> impl Strategy<Value = Value> {
    let names = vec![
        "affinity",
        "nodeAffinity",
        "podAntiAffinity",
        REQUIRED,
        PREFERRED,
        "nodeSelectorTerms",
        "matchExpressions",
        "matchFields",
        "key",
        "future/field~",
    ];
    let leaves = json!([null, 1, "pool", {}, [], [{"key": "a", "operator": "Exists"}]]);
    let leaf = || select(leaves.as_array().unwrap().clone());
    let any = leaf().prop_recursive(3, 16, 3, move |inner| {
        let map = prop::collection::btree_map(select(names.clone()), inner.clone(), 0..4).prop_map(|map| json!(map));
        prop_oneof![map, prop::collection::vec(inner, 0..3).prop_map(Value::from)]
    });
    let term = (leaf(), leaf()).prop_map(
        |(expressions, fields)| json!({"matchExpressions": expressions, "matchFields": fields, "newer": true}),
    );
    let affinity = prop::collection::vec(term, 0..4)
        .prop_map(|terms| json!({"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}));
    let labels = prop_oneof![any.clone(), Just(json!({"app": "web"}))];
    (prop_oneof![any.clone(), affinity], prop::collection::vec(any, 5), labels).prop_map(|(affinity, parts, labels)| {
        json!({"metadata": {"labels": labels, "annotations": parts[0]}, "spec": {"affinity": affinity, "tolerations": parts[1],
            "nodeSelector": parts[2], "topologySpreadConstraints": parts[3], "fromTheFuture": parts[4]}})
    })
}

/// Whether `after` has all that `before` had, in the same places.
fn contains(after: &Value, before: &Value) -> bool {
    match (after, before) {
        (_, Value::Null) => true,
        (Value::Object(after), Value::Object(before)) => {
            before.iter().all(|(key, old)| after.get(key).is_some_and(|new| contains(new, old)))
        }
        (Value::Array(after), Value::Array(before)) => {
            after.len() >= before.len() && after.iter().zip(before).all(|(new, old)| contains(new, old))
        }
        _ => after == before,
    }
}

proptest! {
    #![proptest_config(seeded(600))]
    #[test]
    fn a_patch_applies_only_adds_and_is_not_needed_twice(pod in pod_like()) {
        let first = Policy::read(&json!({"metadata": {"name": "a"}, "spec": yaml(EVERYTHING)})).unwrap();
        let second = Policy::read(&json!({"metadata": {"name": "b"}, "spec": yaml(&EVERYTHING.replace("team", "rack").replace("zone", "region"))})).unwrap();
        let policies = [&first, &second];
        let mut judged = pod.clone();
        let mut stored = pod.clone();
        let apply = |pod: &mut Value| {
            let mut patcher = Patcher::new(pod);
            defaults::apply(&mut patcher, &policies, false);
            patcher.finish()
        };
        let patch = apply(&mut judged);
        prop_assert!(patch.iter().all(|operation| matches!(operation, json_patch::PatchOperation::Add(_))));
        json_patch::patch(&mut stored, &patch).unwrap();
        prop_assert_eq!(&stored, &judged);
        prop_assert!(contains(&stored, &pod));
        prop_assert_eq!(apply(&mut stored), []);
    }
}
