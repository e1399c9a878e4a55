//! A finding's id says what is at fault, wherever that stands in its list.

use crate::testing::*;

/// The ids for a pod spec whose `ITEMS` are these two, which have to be the same in either order.
fn ids(scene: &Scene, spec: &str, first: &str, second: &str) -> Vec<String> {
    let [forwards, backwards] = [format!("{first}, {second}"), format!("{second}, {first}")].map(|items| {
        let report = scene.check(&deployment(2, &spec.replace("ITEMS", &items)));
        let mut ids: Vec<_> = report.findings.iter().map(|one| format!("{}/{}", one.rule, one.key)).collect();
        ids.sort();
        ids
    });
    assert_eq!(forwards, backwards);
    forwards
}

#[test]
fn the_id_of_a_refusal_names_its_container_and_no_amount() {
    let scene = Scene::new().with_limit_range("caps", "{type: Container, max: {cpu: 2}}");
    let [app, log] = ["app", "log"].map(|name| format!("{{name: {name}, resources: {{limits: {{cpu: 3}}}}}}"));
    assert_eq!(
        ids(&scene, "{containers: [ITEMS]}", &app, &log),
        ["pods-rejected/container app max cpu", "pods-rejected/container log max cpu"]
    );
}

#[test]
fn ids_stay_when_terms_are_reordered() {
    let scene = Scene::new();
    assert_eq!(
        ids(&scene, "{tolerations: [ITEMS]}", "{key: a, operator: Exist}", "{key: b, value: 'x y'}"),
        ["choice Exist", "value x y"]
            .map(|check| format!("invalid-syntax/spec.template.spec.tolerations.operator {check}"))
    );

    let [a, b] = ["a", "b"].map(|key| format!("{{key: {key}, operator: Exists}}"));
    let [near_a, near_b] = [&a, &b].map(|one| format!("{{weight: 1, preference: {{matchExpressions: [{one}]}}}}"));
    assert_eq!(
        ids(&scene, "{affinity: {nodeAffinity: {PREFERRED: [ITEMS]}}}", &near_a, &near_b),
        ["preference-matches-nothing/a", "preference-matches-nothing/b"]
    );

    let apart =
        "{affinity: {podAntiAffinity: {REQUIRED: [{topologyKey: zone, labelSelector: {matchExpressions: [ITEMS]}}]}}}";
    assert_eq!(ids(&scene, apart, &a, &b), ["selector-matches-nothing/required anti-affinity zone labelSelector a,b"]);
}
