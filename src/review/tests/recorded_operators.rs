//! The pods that real operators made, beside those that the table of well-known kinds predicts.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::model::resources::peak_requests;
use crate::model::well_known::{DEFAULT_TOLERATED, PER_POD_LABELS, REVISION_LABELS};
use crate::model::{
    Container, CustomKinds, Footprint, GroupDoubt, HostPort, Json, Placement, Resources, Selector, Workload,
    WorkloadObject,
};
use crate::next_pod::pod_labels;

/// An operator's own flags set their size, or leave them out.
const CONFIGURABLE_CONTAINERS: [&str; 3] = ["config-reloader", "init-config-reloader", "wait-gcs-ready"];
const FIELDS: [&str; 8] = [
    "nodeSelector",
    "affinity",
    "tolerations",
    "topologySpreadConstraints",
    "priorityClassName",
    "runtimeClassName",
    "schedulingGates",
    "hostNetwork",
];

/// The pod's spec, without what the API server has added to it.
fn as_sent(pod: &Value) -> Value {
    let mut spec = pod["spec"].clone();
    let is_own = |toleration: &&Value| !DEFAULT_TOLERATED.contains(&toleration["key"].text());
    let tolerations: Vec<Value> = spec["tolerations"].items().iter().filter(is_own).cloned().collect();
    spec["tolerations"] = if tolerations.is_empty() { Value::Null } else { tolerations.into() };
    for spread in spec["topologySpreadConstraints"].as_array_mut().into_iter().flatten() {
        if spread["matchLabelKeys"].is_array() {
            spread["labelSelector"].as_object_mut().unwrap().remove("matchExpressions");
        }
    }
    spec
}

fn assert_same_pod(case: &str, workload: &Workload, pod: &Value) {
    let group = workload.raw.group.unwrap();
    let predicted = workload.raw.pod_spec();
    let real = as_sent(pod);
    assert_eq!(predicted["schedulerName"].as_str().unwrap_or("default-scheduler"), real["schedulerName"]);
    for field in FIELDS {
        assert_eq!(predicted[field], real[field], "{case}: {field}");
    }
    assert!(predicted["serviceAccountName"].is_null() || predicted["serviceAccountName"] == real["serviceAccountName"]);

    let labels = pod_labels(workload, "hash");
    for (key, value) in labels.iter().filter(|(key, _)| !REVISION_LABELS.contains(&key.as_str())) {
        assert_eq!(pod["metadata"]["labels"][key.as_str()], json!(value.as_str()), "{case}: {key}");
    }
    for (key, _) in pod["metadata"]["labels"].entries() {
        assert!(labels.has(key) || group.may_add_label(key) || PER_POD_LABELS.contains(&key.as_str()), "{case}: {key}");
    }

    let sized = |spec| {
        let mut containers = Container::read_all(spec);
        containers.retain(|container| !CONFIGURABLE_CONTAINERS.contains(&container.name));
        containers.sort_by_key(|container| container.name);
        containers.into_iter().map(|one| (one.name, one.requests, one.limits)).collect::<Vec<_>>()
    };
    assert_eq!(sized(predicted), sized(&real), "{case}");
    assert_eq!(workload.spec.claim_templates.len() + workload.template.volumes.len(), real["volumes"].items().len());

    let real_ports = HostPort::read_all(&real);
    assert!(workload.template.host_ports.iter().all(|port| real_ports.contains(port)), "{case}");
    assert!(workload.template.host_ports.len() == real_ports.len() || group.has_doubt(GroupDoubt::Narrowed), "{case}");
}

#[test]
fn every_pod_is_of_one_predicted_group_and_placed_as_predicted() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus/operators");
    let mut compared = 0;
    for folder in fs::read_dir(corpus).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let case = folder.file_name().unwrap().to_str().unwrap();
        let read =
            |name: &str| serde_saphyr::from_str::<Value>(&fs::read_to_string(folder.join(name)).unwrap()).unwrap();
        let object = WorkloadObject::of(read("resource.yaml"), "default", &CustomKinds::default()).unwrap();
        let pods = read("pods.json");
        let mut owned = 0;
        for workload in object.workloads().map(Workload::read) {
            let is_own = |pod: &&Value| workload.owns(&Footprint::read(pod, "default".into()));
            let own: Vec<_> = pods["items"].items().iter().filter(is_own).collect();
            let predicted = if workload.spec.is_suspended { 0 } else { workload.spec.replicas as usize };
            // Ray's autoscaler did not run, and would have taken an idle group down to its minimum.
            let will_shrink = object.object["spec"]["enableInTreeAutoscaling"].is_true() && predicted < own.len();
            assert!(predicted == own.len() || will_shrink, "{case}: {workload} has {} pods", own.len());
            for pod in &own {
                assert_same_pod(case, &workload, pod);
            }
            owned += own.len();
        }
        assert_eq!(owned, pods["items"].items().len(), "{case}");
        compared += owned;
    }
    assert_eq!(compared, 59);
}

/// What decides where a pod may go, in a form that leaves out the order and the spelling of its rules.
fn required_rules(spec: &Value) -> impl PartialEq + std::fmt::Debug + use<> {
    let Placement { nodes, tolerations, terms, spread, .. } = Placement::read(spec, &"default".into());
    let sorted = |selector: Option<Selector>| {
        selector.map(|selector| selector.0.iter().map(ToString::to_string).collect::<BTreeSet<_>>())
    };
    let terms = terms
        .into_iter()
        .map(|term| format!("{:?} {:?} {} {:?}", term.polarity, term.weight, term.topology_key, sorted(term.selector)));
    let requests = Resources::of(&peak_requests(&Container::read_all(spec)));
    (nodes, tolerations, terms.collect::<BTreeSet<_>>(), spread, requests)
}

#[test]
fn the_pods_of_generated_resources_are_as_predicted_unless_their_group_says_that_they_may_differ() {
    let mut compared = 0;
    for (case, object) in generated() {
        // A LimitRange adds to the pods, and an update that is stuck leaves old ones.
        if object.namespace == "bounded" || case["before"].is_array() {
            continue;
        }
        for pod in case["pods"].items() {
            let footprint = Footprint::read(pod, object.namespace.clone());
            let owners: Vec<_> =
                object.workloads().map(Workload::read).filter(|group| group.owns(&footprint)).collect();
            let [workload] = &owners[..] else { panic!("{object} {}: {} groups", case["seed"], owners.len()) };
            let group = workload.raw.group.unwrap();
            if group.doubt.is_none() && group.overrides.is_empty() {
                let predicted = required_rules(workload.raw.pod_spec());
                assert_eq!(predicted, required_rules(&as_sent(pod)), "{workload} {}", case["seed"]);
                let claims = workload.spec.claim_templates.len() + workload.template.volumes.len();
                assert_eq!(claims, footprint.claims.len(), "{workload} {}", case["seed"]);
                compared += 1;
            }
        }
    }
    assert_eq!(compared, 597);
}

fn generated() -> Vec<(Value, WorkloadObject)> {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus/generated-operators");
    let mut cases = Vec::new();
    for operator in ["lws", "jobset", "eck", "cloudnative-pg"] {
        for line in fs::read_to_string(corpus.join(format!("{operator}.jsonl"))).unwrap().lines() {
            let case: Value = serde_json::from_str(line).unwrap();
            let object = WorkloadObject::of(case["resource"].clone(), "default", &CustomKinds::default()).unwrap();
            cases.push((case, object));
        }
    }
    cases
}

#[test]
fn a_kind_is_trusted_only_if_it_has_a_recording() {
    let samples = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus/operators")).unwrap();
    let texts = samples.filter_map(|folder| fs::read_to_string(folder.unwrap().path().join("resource.yaml")).ok());
    let mut recorded: BTreeSet<_> = texts.map(|text| crate::testing::yaml(&text)["kind"].string()).collect();
    recorded.extend(generated().into_iter().map(|(_, object)| object.kind_name));
    for kind in CustomKinds::default().iter() {
        assert_eq!(kind.is_unrecorded, !recorded.contains(kind.kind.as_str()), "{}", kind.kind);
    }
}
