//! A MachineDeployment or a MachineSet, with what its nodes are like and how many have yet to join.

use std::time::SystemTime;

use serde_json::Value;

use super::Cluster;
use super::node_shape::{NodeShape, ShapeOrigin};
use crate::model::mask::Mask::{self, All, Only};
use crate::model::metadata::namespace_or;
use crate::model::well_known::DISCOVERED_LABELS;
use crate::model::{Fields, Json, Labels, Quantities, Resources, Selector, Str, Taint, quantity};

const LABELS: &str = "capacity.cluster-autoscaler.kubernetes.io/labels";
const TAINTS: &str = "capacity.cluster-autoscaler.kubernetes.io/taints";
const CPU: &str = "capacity.cluster-autoscaler.kubernetes.io/cpu";
const MEMORY: &str = "capacity.cluster-autoscaler.kubernetes.io/memory";
const DISK: &str = "capacity.cluster-autoscaler.kubernetes.io/ephemeral-disk";
const MAX_PODS: &str = "capacity.cluster-autoscaler.kubernetes.io/maxPods";
const GPU_TYPE: &str = "capacity.cluster-autoscaler.kubernetes.io/gpu-type";
const GPU_COUNT: &str = "capacity.cluster-autoscaler.kubernetes.io/gpu-count";

pub const ANNOTATIONS: Fields = &[
    (LABELS, All),
    (TAINTS, All),
    (CPU, All),
    (MEMORY, All),
    (DISK, All),
    (MAX_PODS, All),
    (GPU_TYPE, All),
    (GPU_COUNT, All),
];
const MACHINE: Mask = Only(&[("metadata", Only(&[("labels", All)])), ("taints", All)]);
pub const SPEC: (&str, Mask) =
    ("spec", Only(&[("replicas", All), ("clusterName", All), ("template", Only(&[("spec", MACHINE)]))]));

#[derive(Debug, PartialEq)]
pub struct MachineGroup {
    /// The group's name in the autoscaler's status: `Kind/namespace/name`.
    pub name: Str,
    pub created_at: Option<SystemTime>,
    /// It has `max_nodes` only if the autoscaler manages the group.
    pub shape: NodeShape,
    /// The annotations tell the autoscaler what a node is like.
    pub is_described: bool,
    /// The machines that are ready nodes, and that the group will not replace.
    pub settled: u64,
    /// The further machines that the group wants.
    on_their_way: u64,
    /// A management cluster of Cluster API also holds the groups of others.
    cluster_name: Option<Str>,
}

impl MachineGroup {
    /// `max_size` is the annotation that hands the group to the autoscaler.
    pub fn new(kind: &str, object: &Value, max_size: &str, shape: NodeShape, settled: u64) -> Self {
        let metadata = &object["metadata"];
        let annotations = &metadata["annotations"];
        let max_nodes = annotations[max_size].text().parse::<u64>().ok();
        let wanted = object["spec"]["replicas"].replicas().filter(|_| metadata["deletionTimestamp"].is_null());
        Self {
            name: format!("{kind}/{}/{}", namespace_or(object, "default"), metadata["name"].text()).into(),
            created_at: humantime::parse_rfc3339(metadata["creationTimestamp"].text()).ok(),
            is_described: !shape.allocatable.is_empty() || annotations[LABELS].is_string(),
            shape: NodeShape { max_nodes, ..shape },
            settled,
            on_their_way: wanted.unwrap_or_default().saturating_sub(settled),
            cluster_name: object["spec"]["clusterName"].as_str().map(Str::new),
        }
    }

    /// Whether it has machines on their way, and nothing shows that they will join another cluster.
    pub fn brings_nodes_to(&self, cluster: &Cluster) -> bool {
        let own_name = || cluster.nodes.among(&cluster.nodes.all).find_map(|node| node.cluster_name.as_ref());
        self.on_their_way > 0 && self.cluster_name.as_ref().is_none_or(|name| own_name().is_none_or(|own| own == name))
    }
}

/// The name of each group that wants more machines than it has, with the nodes that those will be.
pub fn on_their_way(cluster: &Cluster) -> Vec<(&Str, NodeShape)> {
    let waiting = cluster.machine_groups().into_iter().filter(|group| group.brings_nodes_to(cluster));
    waiting
        .map(|group| (&group.name, NodeShape { max_nodes: Some(group.on_their_way), ..group.shape.clone() }))
        .collect()
}

/// The node that Cluster API's annotations and the template of a machine describe.
pub fn annotated_shape(object: &Value) -> NodeShape {
    let annotations = &object["metadata"]["annotations"];
    let machine = object.at("spec.template.spec");
    let mut labels = Labels::read(&machine["metadata"]["labels"]);
    for (key, value) in annotations[LABELS].text().split(',').filter_map(|label| label.split_once('=')) {
        labels.set(key.trim(), value.trim());
    }
    // A taint that is set only on initialization is there to be removed.
    let lasting = machine["taints"].items().iter().filter(|taint| taint["propagation"] != "OnInitialization");
    let mut taints = Taint::read_all(&lasting.cloned().collect());
    taints.extend(annotations[TAINTS].text().split(',').filter_map(Taint::parse));
    let gpu = annotations[GPU_TYPE].text();
    let sizes = [("cpu", CPU), ("memory", MEMORY), ("ephemeral-storage", DISK), ("pods", MAX_PODS), (gpu, GPU_COUNT)];
    NodeShape {
        origin: ShapeOrigin::NodeTemplate,
        labels: Selector::of(&labels).0,
        other_labels: DISCOVERED_LABELS.map(Str::new_static).into(),
        taints,
        allocatable: amounts(annotations, &sizes),
        ..NodeShape::default()
    }
}

/// Each resource with the amount in its annotation. To the autoscaler, zero is no amount.
pub fn amounts(annotations: &Value, keys: &[(&str, &str)]) -> Resources {
    let mut sizes = Quantities::new();
    for (resource, key) in keys.iter().filter(|(resource, _)| !resource.is_empty()) {
        sizes.extend(quantity::thousandths(&annotations[key]).filter(|size| *size > 0).map(|size| (*resource, size)));
    }
    Resources::of(&sizes)
}
