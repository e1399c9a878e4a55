//! Empty node groups that a MachineDeployment or a MachineSet describes.

use serde_json::{Value, json};

use super::*;
use crate::testing::*;

const CAPACITY: &str = "capacity.cluster-autoscaler.kubernetes.io";
const TOLERATING: &str = "nodeSelector: {team: ml}, tolerations: [{key: dedicated, operator: Exists}]";

fn machine_deployment() -> Value {
    let mut annotations = json!({"cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": "3"});
    for (key, value) in [
        ("cpu", "16"),
        ("memory", "64G"),
        ("gpu-type", "nvidia.com/gpu"),
        ("gpu-count", "2"),
        ("labels", "team=ml,kubernetes.io/arch=amd64"),
        ("taints", "dedicated=ml:NoSchedule,node.cilium.io/agent-not-ready:NoExecute,broken"),
    ] {
        annotations[format!("{CAPACITY}/{key}")] = value.into();
    }
    let passing = json!({"key": "example.com/boot", "effect": "NoSchedule", "propagation": "OnInitialization"});
    json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachineDeployment",
        "metadata": {"name": "gpus", "namespace": "infra", "annotations": annotations, "creationTimestamp": "2026-01-01T12:00:00Z"},
        "spec": {"template": {"spec": {"taints": [passing]}}}})
}

fn machine_set() -> Value {
    let annotations = json!({"machine.openshift.io/cluster-api-autoscaler-node-group-max-size": "3",
        "machine.openshift.io/vCPU": "16", "machine.openshift.io/memoryMb": "61440", "machine.openshift.io/GPU": "2"});
    let taint = json!({"key": "dedicated", "value": "ml", "effect": "NoSchedule"});
    json!({"apiVersion": "machine.openshift.io/v1beta1", "kind": "MachineSet",
        "metadata": {"name": "gpus", "namespace": "infra", "annotations": annotations},
        "spec": {"template": {"spec": {"metadata": {"labels": {"team": "ml"}}, "taints": [taint]}}}})
}

fn with_status(machines: &Value, ready: Option<u32>) -> Scene {
    let name = format!("{}/infra/gpus", machines["kind"].as_str().unwrap());
    let groups: Vec<_> = [("general", 2, 5)].into_iter().chain(ready.map(|ready| (name.as_str(), ready, 3))).collect();
    Scene::new().with(&autoscaler_status(&groups).to_string()).with(&machines.to_string())
}

fn asking(replicas: u32, limits: &str) -> Value {
    deployment(replicas, &format!("{{{TOLERATING}, containers: [{{resources: {{limits: {{{limits}}}}}}}]}}"))
}

#[test]
fn the_annotations_describe_an_empty_group() {
    for machines in [machine_deployment(), machine_set()] {
        let scene = with_status(&machines, Some(0));
        let kind = machines["kind"].as_str().unwrap();
        let report = scene.admit(&asking(3, "cpu: 16, memory: 59Gi, nvidia.com/gpu: 2"));
        assert_eq!(report.finding("pending").help, format!("{kind} infra/gpus may add a node for it."));
        for (workload, said) in [
            (deployment(1, TYPO), "Did you mean team=docs"),
            (deployment(1, "{nodeSelector: {team: mll}}"), "team=ml, which a node group can add"),
            (deployment(1, "{nodeSelector: {team: ml}}"), "dedicated=ml:NoSchedule"),
            (asking(1, "cpu: 17"), "offers 16"),
            (asking(1, "memory: 61Gi"), "infra/gpus has its labels"),
            (asking(1, "nvidia.com/gpu: 3"), "offers 2"),
            (asking(4, "cpu: 16"), "3 of its 4 replicas"),
        ] {
            let report = scene.admit(&workload);
            assert!(!report.is_allowed(), "{kind}: {said}");
            assert!(report.finding("unschedulable").sentence().contains(said), "{kind}: {said}");
        }
        assert_eq!(scene.admit(&asking(1, "example.com/fpga: 1, hugepages-2Mi: 2Mi")).outline(), PENDING);
    }
}

#[test]
fn what_the_annotations_leave_out_is_not_known() {
    let mut machines = machine_deployment();
    machines["metadata"]["annotations"].as_object_mut().unwrap().remove(&format!("{CAPACITY}/labels"));
    let tolerating = deployment(1, &format!("{{{}}}", TOLERATING.replace("ml", "doc")));
    let help = with_status(&machines, Some(0)).admit(&tolerating).finding("pending").help.clone();
    assert!(help.starts_with("Did you mean team=docs") && help.ends_with("which labels it will have."), "{help}");

    machines["metadata"]["annotations"] = json!({});
    let report = with_status(&machines, Some(0)).admit(&deployment(1, TYPO));
    assert!(report.finding("pending").help.contains("MachineDeployment/infra/gpus is empty"));
}

#[test]
fn a_node_template_overrides_the_annotations() {
    let template = "{apiVersion: placement-guard.io/v1alpha1, kind: NodeTemplate, metadata: {name: t},
        spec: {nodeGroup: MachineSet/infra/gpus, labels: {team: ml}, allocatable: {cpu: 15}}}";
    assert_eq!(with_status(&machine_set(), Some(0)).with(template).admit(&asking(1, "cpu: 16")).outline(), DENIED);
}

#[test]
fn a_group_that_the_status_lacks_counts_only_while_it_is_new() {
    let scene = |minute: u64| at_minute(with_status(&machine_deployment(), None), minute);
    assert_eq!(scene(9).admit(&asking(1, "cpu: 1")).outline(), PENDING);
    assert_eq!(scene(11).admit(&asking(1, "cpu: 1")).outline(), DENIED);
}

#[test]
fn a_node_may_share_its_gpus_among_more_pods_than_it_has_gpus() {
    for machines in [machine_deployment(), machine_set()] {
        assert_eq!(with_status(&machines, Some(0)).admit(&asking(12, "nvidia.com/gpu: 1")).outline(), PENDING);
    }
}

#[test]
fn the_last_node_of_a_machine_deployment_may_have_had_a_label_that_the_annotation_lacks() {
    let workload = deployment(1, &format!("{{{}}}", TOLERATING.replace("team: ml", "workload: batch")));
    assert_eq!(with_status(&machine_deployment(), Some(0)).admit(&workload).outline(), PENDING);
    assert_eq!(with_status(&machine_set(), Some(0)).admit(&workload).outline(), DENIED);
}
