use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use serde_json::{Value, json};

use super::free_volumes::Claimant;
use super::kinds::ObjectKind;
use super::reservations::Reservation;
use super::store::{Store, key_of};
use super::*;
use crate::cluster::kinds;
use crate::model::well_known::{POD_INDEX, REQUIRED, ZONE};
use crate::model::{ClaimSpec, PodTerm, Requirement, Selector, Workload, WorkloadObject};
use crate::testing::{deployment, seeded};

fn node(name: u8, variant: u8) -> Value {
    let taints = if variant.is_multiple_of(3) { json!([{"key": "t", "effect": "NoSchedule"}]) } else { json!([]) };
    json!({"metadata": {"name": format!("n{name}"), "labels": {ZONE: format!("z{}", variant % 2), format!("k{variant}"): "v"}},
        "spec": {"taints": taints, "unschedulable": variant == 4},
        "status": {"allocatable": {"cpu": variant, "pods": 9, format!("example.com/r{variant}"): 1}}})
}

fn pod(name: u8, node: u8, variant: u8) -> Value {
    let one_of = |key: &str, values: &[&str]| json!({"key": key, "operator": "In", "values": values});
    let selectors = [
        json!({}),
        json!({"matchLabels": {"app": "a1"}}),
        json!({"matchExpressions": [one_of("app", &["a0", "a2"]), one_of(POD_INDEX, &["0", "1"])]}),
        json!({"matchLabels": {POD_INDEX: "1"}}),
        json!({"matchExpressions": [one_of("app", &["a1"; 40])]}),
    ];
    let term = |choice: u8, leaves: bool| {
        let selector = &selectors[usize::from(choice) % selectors.len()];
        json!({"topologyKey": ZONE, "labelSelector": selector, "namespaceSelector": leaves.then(|| json!({}))})
    };
    let terms = [term(name / 3, variant == 1), term(name / 3 + variant, variant > 0)];
    let owners = if name < 4 { json!([{"kind": "ReplicaSet", "name": "web", "controller": true}]) } else { json!([]) };
    let labels = json!({"app": format!("a{}", variant % 3), POD_INDEX: (variant % 2).to_string()});
    json!({"metadata": {"name": format!("p{name}"), "namespace": format!("ns{}", name % 2), "labels": labels, "ownerReferences": owners},
        "spec": {"nodeName": if node == 0 { String::new() } else { format!("n{node}") }, "priority": variant,
            "affinity": {"podAntiAffinity": {REQUIRED: if variant < 3 { json!(terms) } else { json!([]) }}},
            "containers": [{"ports": [{"hostPort": variant % 2}], "resources": {"requests": {"cpu": variant}}}]},
        "status": {"phase": if variant == 5 { "Failed" } else { "Running" }}})
}

/// What a review can observe, by name rather than by slot.
fn observed(cluster: &Cluster) -> BTreeSet<String> {
    let nodes = &cluster.nodes;
    let mut facts = BTreeSet::new();
    for id in nodes.all.ones() {
        let amounts = ["cpu", "pods"].map(|resource| cluster.capacity.column(resource).free.get(id));
        let roomy = cluster.capacity.column("cpu").free.at_least(1000).contains(id);
        let ports = cluster.capacity.port_users(1).iter().filter(|(user, _)| *user == id).count();
        let scored = cluster.capacity.scored[1].get(id);
        let cordoned = nodes.cordoned.contains(id);
        facts.insert(format!("{:?} {amounts:?} {roomy} {ports} {scored} {cordoned}", nodes.get(id)));
    }
    for key in nodes.label_keys() {
        facts.extend(
            nodes.among(&nodes.matching(&Requirement::exists(key))).map(|node| format!("{key} on {}", node.name)),
        );
        for members in &nodes.topology(key).domains {
            facts.insert(format!("{key} joins {:?}", members.iter().map(|id| nodes.name(id)).collect::<BTreeSet<_>>()));
        }
    }
    for (taint, members) in nodes.taints() {
        facts.extend(members.iter().map(|id| format!("{taint} on {}", nodes.name(id))));
    }
    for (namespace, pods) in cluster.pods.namespaces() {
        let selected =
            pods.candidates(&Selector(vec![Requirement::equals("app", "a1")])).map(|group| ("selected", group));
        for (role, group) in pods.groups().map(|group| ("exists", group)).chain(selected) {
            for member in &group.members {
                let node = member.node().map(|id| nodes.name(id));
                facts.insert(format!("{namespace} {role} {} {node:?} {:?}", member.name, group.footprint));
            }
        }
    }
    facts.insert(format!("{:?}", cluster.pods.lowest_priority()));
    facts
}

/// Each index has to find all that trying every pod finds.
fn check_indexes(cluster: &Cluster) {
    let pods = &cluster.pods;
    let groups = || pods.namespaces().flat_map(|(_, pods)| pods.groups());
    for group in groups() {
        let pod = &group.footprint;
        let found = pods.with_terms_towards(pod);
        for other in groups() {
            let reaches =
                |term: &&PodTerm| term.namespace_selector.is_some() || term.namespaces.contains(&pod.namespace);
            for term in other.footprint.terms.iter().filter(reaches).filter(|term| term.selects_labels(&pod.labels)) {
                assert_eq!(found.iter().filter(|found| found.footprint == other.footprint).count(), 1);
                let namespaces = pods.candidate_namespaces(term.selector.as_ref().unwrap());
                assert_eq!(namespaces.iter().filter(|(name, _)| **name == pod.namespace).count(), 1);
            }
        }
        for member in &group.members {
            let (its_group, found) = pods.namespace(&pod.namespace).unwrap().named(&member.name).unwrap();
            assert_eq!((&its_group.footprint, found), (pod, member));
        }
    }
}

fn event() -> impl Strategy<Value = (&'static ObjectKind, Value, bool)> {
    let object = prop_oneof![
        (1..40_u8, 0..6_u8).prop_map(|(name, variant)| (&kinds::node::KIND, node(name, variant))),
        (0..12_u8, 0..6_u8, 0..6_u8).prop_map(|(name, node, variant)| (&kinds::pod::KIND, pod(name, node, variant))),
    ];
    (object, prop::bool::weighted(0.25)).prop_map(|((kind, object), is_deletion)| (kind, object, is_deletion))
}

proptest! {
    #![proptest_config(seeded(60))]
    #[test]
    fn any_order_of_events_ends_like_a_fresh_list(events in prop::collection::vec(event(), 0..200), missed in 0..20_usize) {
        let mut watched = Store::default();
        let mut relisted = Store::default();
        let mut truth = BTreeMap::new();
        for (index, (kind, object, is_deletion)) in events.iter().enumerate() {
            if index + missed == events.len() {
                relisted = watched.clone();
            }
            let (namespace, name) = key_of(kind, object);
            if *is_deletion {
                watched.remove(kind, namespace, name);
                truth.remove(&(kind.name, namespace, name));
            } else {
                watched.apply(kind, object);
                truth.insert((kind.name, namespace, name), object);
            }
            check_indexes(watched.cluster());
            // Fills the lazy indexes, which the next event then has to reset.
            watched.cluster().nodes.topology(ZONE);
            watched.cluster().capacity.column("cpu").free.at_least(1);
        }
        let mut fresh = Store::default();
        for kind in [&kinds::pod::KIND, &kinds::node::KIND] {
            relisted.begin_list(kind);
            for (_, object) in truth.iter().filter(|(key, _)| key.0 == kind.name) {
                fresh.apply(kind, object);
                relisted.apply(kind, object);
            }
            relisted.finish_list(kind);
        }
        prop_assert_eq!(observed(watched.cluster()), observed(fresh.cluster()));
        prop_assert_eq!(observed(relisted.cluster()), observed(fresh.cluster()));

        let earlier = watched.cluster().clone();
        for (kind, namespace, name) in truth.keys() {
            watched.remove(ObjectKind::find("v1", kind).unwrap(), namespace, name);
        }
        prop_assert_eq!(watched.entry_count(), 0);
        prop_assert_eq!(observed(&earlier), observed(fresh.cluster()));
    }
}

fn indexed_object(name: u8, variant: u8) -> (&'static ObjectKind, Value) {
    let app = format!("a{}", variant % 2);
    let (kind, spec) = match name % 3 {
        0 => (&kinds::pod_disruption_budget::KIND, json!({"selector": {"matchLabels": {"app": app}}})),
        1 if name < 6 => {
            let target =
                json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": if variant < 3 { "web" } else { "db" }});
            (&kinds::horizontal_pod_autoscaler::KIND, json!({"scaleTargetRef": target}))
        }
        _ => {
            let claim = (variant == 5).then(|| json!({"namespace": "shop", "name": "data"}));
            (&kinds::persistent_volume::KIND, json!({"capacity": {"storage": variant % 3}, "claimRef": claim}))
        }
    };
    (kind, json!({"metadata": {"name": format!("o{name}"), "namespace": "shop", "labels": {"app": app}}, "spec": spec}))
}

/// What each index of objects answers.
fn looked_up(cluster: &Cluster) -> Vec<String> {
    let labels = Labels::read(&json!({"app": "a1"}));
    let budgets = kinds::pod_disruption_budget::candidates(cluster, "shop", &labels);
    let web = WorkloadObject::of(deployment(1, "{}"), "shop", &Default::default()).unwrap();
    let scaler = scaler::of(cluster, &Workload::read(web.workloads().next().unwrap())).map(|found| found.name);
    let mut answers = vec![format!("{budgets:?} {scaler:?}")];
    for (name, selector) in
        [("data", json!(null)), ("other", json!(null)), ("other", json!({"matchLabels": {"app": "a1"}}))]
    {
        let spec = ClaimSpec::read(&json!({"spec": {"selector": selector, "resources": {"requests": {"storage": 1}}}}));
        let claimant = Claimant { namespace: &"shop".into(), name: name.into(), class: "", spec: &spec };
        for volumes in [cluster.free_volumes(), cluster.unreserved_volumes()] {
            let suitable =
                volumes.piles_for(&claimant).filter_map(|(_, pile)| pile.smallest(&claimant, |_| false, &mut 0));
            answers.push(format!("{:?}", suitable.min().map(|volume| volume.name)));
        }
    }
    answers
}

proptest! {
    #![proptest_config(seeded(60))]
    #[test]
    fn an_index_that_is_kept_up_to_date_answers_like_a_new_one(events in prop::collection::vec((0..12_u8, 0..6_u8, 0..5_u8), 0..60)) {
        let mut always_asked = Store::default();
        for index in 0..events.len() {
            let mut never_asked = Store::default();
            play(&mut always_asked, &events[index..=index]);
            play(&mut never_asked, &events[..=index]);
            prop_assert_eq!(looked_up(always_asked.cluster()), looked_up(never_asked.cluster()));
        }
    }
}

fn play(store: &mut Store, events: &[(u8, u8, u8)]) {
    for &(name, variant, verb) in events {
        let (kind, object) = indexed_object(name, variant);
        let (namespace, name) = key_of(kind, &object);
        match verb {
            0 => store.remove(kind, namespace, name),
            1 => store.set_reserved(
                Reservation::Volume { name: name.into(), namespace: "shop".into(), claim: None },
                variant > 1,
            ),
            _ => store.apply(kind, &object),
        }
    }
}
