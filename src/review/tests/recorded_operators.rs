//! The pods that real operators made, beside those that the table of well-known kinds predicts.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::model::well_known::{DEFAULT_TOLERATED, PER_POD_LABELS, REVISION_LABELS};
use crate::model::{Container, CustomKinds, Footprint, GroupDoubt, HostPort, Json, Workload, WorkloadObject};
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
