//! Input that is absurd or malformed gets an answer.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::model::well_known::REQUIRED;
use crate::request::Origin;
use crate::review::batch::review_together;
use crate::review::{REVIEW_STEPS, review};
use crate::rules;
use crate::scheduler::allowance::{Allowance, Allowances};
use crate::scheduler::steps::Steps;
use crate::testing::*;
use crate::view::View;

#[test]
fn two_billion_replicas() {
    for kind in ["Deployment", "ReplicaSet"] {
        let report = Scene::new().admit(&workload(kind, 2_000_000_000, "{}"));
        assert!(report.finding("unschedulable").message.contains("220 of its 2000000000"));
    }
    let scene = Scene::of(&[offering(node("a", "{}", "[]"), "pods: '1e30'")]);
    let workload = deployment(2_000_000_000, "{}");
    let steps = Steps::new(100_000);
    let report = scene.with_request(None, &workload, WEBHOOK, |view, request| review(view, request, &steps));
    assert_eq!(report.outline(), UNKNOWN);
    assert!(steps.is_spent());
}

#[test]
fn the_reviews_of_one_command_draw_on_the_same_reserves() {
    let scene = Scene::of(&[offering(node("a", "{}", "[]"), "pods: '1e30'")]);
    let allowances = Allowances::default();
    let left = |allowance: &Allowance| allowance.spend(|steps| steps.limit());
    while left(&allowances.reviews) == REVIEW_STEPS {
        let _ = allowances.reviews.spend(|steps| steps.charge(2_000_000));
    }
    let before = [left(&allowances.reviews), left(&allowances.scoring)];
    for replicas in [100_000, 2_000_000_000] {
        scene.with_request(None, &deployment(replicas, "{}"), Origin::Manifest, |view, request| {
            review_together(&View { allowances: Some(&allowances), ..*view }, &[*request])
        });
    }
    assert!(left(&allowances.reviews) < before[0]);
    assert!(left(&allowances.scoring) < before[1]);
}

#[test]
fn quantities_that_overflow() {
    let container = "{resources: {requests: {cpu: 9e999, memory: 9223372036854775807Ei}}}";
    let huge = format!("{{containers: [{container}, {container}], initContainers: [{container}]}}");
    assert_eq!(Scene::new().check(&deployment(2, &huge)).outline(), DENIED);
    let crowded =
        (0..3000).fold(Scene::new(), |scene, n| scene.with_pod(&format!("{{name: p{n}}}"), "worker-1", &huge));
    assert_eq!(crowded.check(&deployment(2, "{containers: [{resources: {requests: {cpu: 1}}}]}")).outline(), FITS);
}

#[test]
fn thousands_of_terms_give_a_bounded_answer() {
    let mut workload = deployment(1, "{}");
    let many = |item: fn(usize) -> Value| (0..5000).map(item).collect::<Value>();
    let dead = many(|n| json!({"matchExpressions": [{"key": format!("k{n}"), "operator": "Gt", "values": ["x"]}]}));
    workload["spec"]["template"]["spec"] =
        json!({"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": dead}}}});
    assert_eq!(Scene::new().admit(&workload).findings.len(), 20);
    workload["spec"]["template"]["spec"] = json!({"tolerations": many(|_| json!({"key": "bad key"}))});
    assert_eq!(Scene::new().admit(&workload).findings.len(), 100);
}

#[test]
fn users_text_stays_on_one_line() {
    let mut workload = deployment(1, "{}");
    workload["metadata"]["name"] = "web\n\u{1b}[31m".into();
    workload["spec"]["template"]["spec"] = json!({"nodeSelector": {"a\nb": "c\td"}});
    let report = Scene::new().check(&workload);
    assert_eq!(report.findings.len(), 2);
    let mut shown = report.findings.iter().map(|finding| finding.sentence() + &finding.shown_path());
    assert!(shown.all(|text| !text.contains(char::is_control)));
}

/// Replaces the value that `route` leads to.
fn spoil(value: &mut Value, route: &[usize], junk: Value) {
    let inner = match (&mut *value, route.first()) {
        (Value::Object(map), Some(step)) if !map.is_empty() => {
            let index = step % map.len();
            map.values_mut().nth(index)
        }
        (Value::Array(items), Some(step)) if !items.is_empty() => {
            let index = step % items.len();
            items.get_mut(index)
        }
        _ => None,
    };
    match inner {
        Some(inner) => spoil(inner, &route[1..], junk),
        None => *value = junk,
    }
}

proptest! {
    #![proptest_config(seeded(500))]
    #[test]
    fn junk_anywhere_in_a_workload_is_survived(
        rule in 0..rules::ALL.len(),
        kind in prop::sample::select(vec!["Deployment", "StatefulSet", "DaemonSet", "Job"]),
        route in prop::collection::vec(0..9_usize, 0..10),
        junk in prop::sample::select(vec![json!(null), json!(-1), json!(i64::MAX), json!(1e300), json!(""), json!("é%"), json!([null]), json!({}), json!(true)]),
    ) {
        let old = workload(kind, 2, rules::ALL[rule].example);
        let scene = Scene::new().running(&old, &["worker-1"]).with_policy("{defaults: {tolerations: [{key: a}], topologySpread: [{topologyKey: z}]}, require: {nodes: {matchLabels: {a: b}}}}");
        let mut new = old.clone();
        spoil(&mut new["spec"], &route, junk);
        // The policy asks for a label that nothing selects, so it has to be found whatever else is wrong.
        prop_assert!(scene.check(&new).findings.iter().any(|finding| finding.rule == "policy") || new["spec"]["template"]["spec"]["affinity"].is_object());
        prop_assert!(scene.update(&old, &new).findings.len() <= 200);
    }
}

/// Two billion comparisons, if each bound were tested against each value.
#[test]
fn a_long_list_under_many_bounds() {
    let values: Vec<_> = (0..100_000).map(|n| n.to_string()).collect();
    let mut expressions = vec![json!({"key": "a", "operator": "Gt", "values": ["1"]}); 20_000];
    expressions.insert(0, json!({"key": "a", "operator": "In", "values": values}));
    let mut workload = deployment(1, &required_terms("[{}]"));
    workload["spec"]["template"]["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"][0]["matchExpressions"] =
        expressions.into();
    assert_eq!(Scene::new().admit(&workload).outline(), DENIED);
}
