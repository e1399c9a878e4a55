use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::model::field_path::FieldPath;
use crate::model::json::Json;
use crate::testing::{seeded, yaml};

fn of_flags(flags: &[&str], object: &str) -> PodGroups {
    let kinds = CustomKinds::with(flags.iter().map(|flag| format!("example.com/Thing:{flag}").parse().unwrap()));
    PodGroups::of(kinds.find("example.com", "Thing").unwrap(), &yaml(object))
}

fn of_prometheus(spec: Value) -> PodGroups {
    PodGroups::of(CustomKinds::default().find("monitoring.coreos.com", "Prometheus").unwrap(), &json!({"spec": spec}))
}

fn described(pods: &str) -> Result<CustomKind, String> {
    serde_json::from_value(yaml(&format!("{{group: example.com, kind: Thing, {pods}}}")))
        .map_err(|error| error.to_string())
}

fn names_and_replicas(found: &PodGroups) -> Vec<(&str, u64)> {
    found.groups.iter().map(|group| (group.name.as_str(), group.replicas)).collect()
}

#[test]
fn the_chart_has_a_switch_for_each_well_known_kind() {
    let mut names: Vec<String> = CustomKinds::default().iter().map(CustomKind::full_name).collect();
    names.sort();
    assert_eq!(names.len(), 14);
    let chart = |file: &str| -> Value {
        serde_saphyr::from_str(&std::fs::read_to_string(format!("charts/placement-guard/{file}")).unwrap()).unwrap()
    };
    for switches in [
        &chart("values.yaml")["wellKnownKinds"],
        chart("values.schema.json").at("properties.wellKnownKinds.properties"),
    ] {
        assert_eq!(switches.entries().map(|(name, _)| name.clone()).collect::<Vec<_>>(), names);
    }
}

#[test]
fn paths_pass_through_lists_and_the_flags_of_a_kind_add_up() {
    let object =
        "{spec: {size: 7, main: {}, zones: [{count: 2, racks: [{pod: {}}, {pod: {}}]}, {racks: [{pod: {}}]}]}}";
    let racks = ["spec.zones[0].racks[0]", "spec.zones[0].racks[1]", "spec.zones[1].racks[0]"];
    for (flags, expected) in [
        (vec!["spec.zones[*].racks[*].pod:spec.zones[*].count"], vec![(racks[0], 2), (racks[1], 2), (racks[2], 1)]),
        (vec!["spec.zones[1].racks[*].pod:spec.size"], vec![(racks[2], 7)]),
        (vec![".spec.main:.spec.size", "spec.main:spec.size"], vec![("spec.main", 7)]),
        (vec!["spec.main", "spec.zones[0].racks[1].pod"], vec![("spec.main", 1), ("spec.zones[0].racks[1].pod", 1)]),
    ] {
        let found = of_flags(&flags, object);
        assert_eq!((names_and_replicas(&found), found.shortfalls.len()), (expected, 0), "{flags:?}");
    }
}

#[test]
fn a_path_that_matches_nothing_is_reported_unless_its_list_is_empty() {
    let object = "{spec: {none: [], groups: [{pod: {}}, {}]}}";
    let missing = |path: &str| of_flags(&[path], object).shortfalls;
    assert_eq!(missing("spec.grops[*].pod"), [GroupShortfall::NothingAt("spec.grops[*].pod".into())]);
    assert_eq!(missing("spec.groups[*].pod"), [GroupShortfall::NothingAt("spec.groups[1].pod".into())]);
    assert_eq!(missing("spec.groups.pod"), [GroupShortfall::NothingAt("spec.groups.pod".into())]);
    assert_eq!(missing("spec.none[*].pod"), []);
}

#[test]
fn an_object_with_too_many_groups_gives_none() {
    let groups = |count: usize| json!({"groups": vec![json!({"pod": {}}); count]}).to_string();
    assert_eq!(of_flags(&["groups[*].pod"], &groups(256)).groups.len(), 256);
    assert_eq!(of_flags(&["groups[*].pod"], &groups(257)).shortfalls, [GroupShortfall::TooManyGroups]);
    assert_eq!(of_prometheus(json!({"shards": 1e9})).shortfalls, [GroupShortfall::TooManyGroups]);
}

#[test]
fn groups_may_be_as_large_as_their_object_but_not_multiply_it() {
    let large = json!({"spec": {"containers": [{"args": ["x".repeat(600_000)]}]}});
    let three = json!({"groups": [large, large, large]}).to_string();
    assert_eq!(of_flags(&["groups[*]"], &three).groups.len(), 3);
    let shortfalls = |containers: Value| of_prometheus(json!({"shards": 256, "containers": containers})).shortfalls;
    assert_eq!(shortfalls(json!([{"name": "proxy"}])), []);
    assert_eq!(shortfalls(json!([{"env": vec![json!({"name": "A"}); 1000]}])), [GroupShortfall::TooManyGroups]);
    assert_eq!(shortfalls(json!(vec![Value::Null; 5000])), [GroupShortfall::TooManyGroups]);
}

#[test]
fn a_path_that_is_slightly_off_raises_a_doubt() {
    let object = "{spec: {groups: [{replicas: 9, template: {spec: {containers: []}}}]}}";
    for (flag, doubted) in [
        ("spec.groups[*].template:spec.groups[*].replicas", None),
        ("spec.groups[*].template:spec.groups[*].size", None),
        ("spec.groups[*].template:spec.groups[*].replica", Some("spec.groups[0].replica")),
        ("spec.groups[*].template.spec", Some("spec.groups[0].template.spec")),
        ("spec.groups[*]", Some("spec.groups[0]")),
    ] {
        let doubt = of_flags(&[flag], object).groups.remove(0).doubt;
        assert_eq!(doubt, doubted.map(|path| (GroupDoubt::Misread, path.into())), "{flag}");
    }
    let of_list = described("pods: [{path: spec.groups, template: {spec: {containers: [{name: a}]}}}]").unwrap();
    assert_eq!(PodGroups::of(&of_list, &yaml(object)).shortfalls, [GroupShortfall::NothingAt("spec.groups".into())]);
}

#[test]
fn a_field_with_a_hyphen_is_found_again_by_its_path() {
    let object = "{spec: {pod-template: {spec: {}}, worker_count: 2}}";
    let group = of_flags(&["spec.pod-template:spec.worker_count"], object).groups.remove(0);
    assert_eq!(*group.template_path.find(&yaml(object)), group.template);
    assert_eq!(group.replicas_path.as_ref().map(FieldPath::as_str), Some("spec.worker_count"));
    assert!(group.is_scaled);
}

#[test]
fn a_flag_takes_the_place_of_a_well_known_entry() {
    let kinds = CustomKinds::with(["ray.io/RayCluster:spec.other".parse().unwrap()]);
    let object = yaml("{spec: {other: {}, headGroupSpec: {template: {}}}}");
    let found = PodGroups::of(kinds.find("ray.io", "RayCluster").unwrap(), &object);
    assert_eq!(names_and_replicas(&found), [("spec.other", 1)]);
}

#[test]
fn arithmetic_takes_quantities_and_rounds_only_plain_numbers_down() {
    for (expression, expected) in [
        ("{$sum: [1Gi, $(size)]}", "41Gi"),
        ("{$max: [1Gi, $(size)]}", "40Gi"),
        ("{$min: [$(size), 1Gi]}", "1Gi"),
        ("{$product: [$(size), 1.5]}", "60Gi"),
        ("{$sum: [100m, 200m, 1]}", "1300m"),
        ("{$product: ['5', 0.5]}", "2"),
    ] {
        let template = format!("{{spec: {{overhead: {{memory: {expression}}}}}}}");
        let kind = described(&format!("pods: [{{path: spec, template: {template}}}]")).unwrap();
        let found = PodGroups::of(&kind, &json!({"spec": {"size": "40Gi"}}));
        let amount = crate::model::quantity::thousandths(found.groups[0].template.at("spec.overhead.memory"));
        assert_eq!(amount, crate::model::quantity::thousandths(&json!(expected)), "{expression}");
    }
}

#[test]
fn a_mistake_in_a_description_is_named() {
    for (rest, said) in [
        ("pods: []", "either templatePath"),
        ("templatePath: a, pods: [{template: $(a)}]", "either templatePath"),
        ("pods: [{path: spec}]", "needs a template"),
        ("pods: [{template: $(a), replica: 2}]", "unknown field `replica`"),
        ("pods: [{template: $(a}]", "lacks a )"),
        ("pods: [{template: $(a), path: 'a[*'}]", "lacks a ]"),
        ("pods: [{template: {$firstof: [a]}}]", "did you mean $firstOf?"),
        ("pods: [{template: {$if: [a]}}]", "$if takes a list of 2 or 3"),
        ("pods: [{template: {$merge: [a], spec: {}}}]", "only key"),
        ("pods: [{template: {spec: {}}}], makesReplicaSets: true", "only with one template"),
        ("pods: [{template: $(a), replicas: size}]", "such as $(size)"),
        ("pods: [{template: {tolerations: $(a)}}]", "tolerations belongs under"),
        ("pods: [{template: {spec: {nodeselector: $(a)}}}]", "Did you mean nodeSelector?"),
        ("pods: [{template: {spec: {nodeSelector: a.b}}}]", "template.spec.nodeSelector must be a map"),
        ("templatePath: 'a[*].pod', replicasPath: 'b[*].count'", "other lists"),
    ] {
        let error = described(rest).unwrap_err();
        assert!(error.contains(said), "{rest}: {error}");
    }
    let versioned = yaml("{group: example.com/v1, kind: Thing, pods: [{template: $(a)}]}");
    assert!(serde_json::from_value::<CustomKind>(versioned).unwrap_err().to_string().contains("without a version"));
}

#[test]
fn a_merged_template_knows_where_each_part_is_written() {
    let kind = described(
        "pods: [{path: spec, template: {$merge: [
            {spec: {containers: [{name: main, resources: $(size)}], tolerations: $(placement.tolerations)}}, $(pod)]}}]",
    );
    let object = "{spec: {size: {limits: {cpu: 1}}, placement: {tolerations: [{key: a}]},
        pod: {spec: {tolerations: [{key: b}], containers: [{name: proxy}, {name: main, resources: {limits: {memory: 1}}}]}}}}";
    let group = PodGroups::of(&kind.unwrap(), &yaml(object)).groups.remove(0);
    assert_eq!(group.template["spec"]["containers"][0]["resources"]["limits"], json!({"cpu": 1, "memory": 1}));
    for (field, written_at) in [
        ("tolerations[0].key", "spec.placement.tolerations[0].key"),
        ("tolerations[1].key", "spec.pod.spec.tolerations[0].key"),
        ("containers[0].resources.limits.cpu", "spec.size.limits.cpu"),
        ("containers[0].resources.limits.memory", "spec.pod.spec.containers[1].resources.limits.memory"),
        ("containers[1].name", "spec.pod.spec.containers[0].name"),
        ("nodeSelector", "spec.pod.spec.nodeSelector"),
    ] {
        let path = format!("{}.spec.{field}", group.template_path).try_into().unwrap();
        assert_eq!(group.written_at(&path).as_str(), written_at);
    }
}

/// Objects whose keys are the words of the table, so that its paths meet values of every wrong type.
fn any_object() -> impl Strategy<Value = Value> {
    let words = include_str!("well_known.yaml").split("$(").flat_map(|rest| rest.split(')').next());
    let keys: Vec<&str> = words.flat_map(|path| path.split(['.', '/', '['])).collect();
    let leaves = json!([null, true, -1, 3, 1e300, "NaN", "9g"]);
    let leaf = prop::sample::select(leaves.items().to_vec());
    leaf.prop_recursive(5, 400, 20, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            4 => prop::collection::vec((prop::sample::select(keys.clone()), inner), 0..20).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_object_gives_groups_that_a_snapshot_can_keep(spec in any_object()) {
        for kind in CustomKinds::default().iter() {
            let found = json!(PodGroups::of(kind, &json!({"spec": spec})));
            prop_assert_eq!(json!(serde_json::from_value::<PodGroups>(found.clone()).unwrap()), found);
        }
    }
}
