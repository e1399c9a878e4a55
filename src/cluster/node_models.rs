//! The kinds of node that a cluster has. cluster-autoscaler takes a group's next node to be like one of its live ones.

use std::time::SystemTime;

use super::Map;
use super::group_names::stem_of_node;
use super::karpenter::NODE_POOL_LABEL;
use super::kinds::node::Node;
use super::node_shape::{NodeShape, ShapeOrigin};
use crate::model::well_known::{HOSTNAME, INSTANCE_TYPE, REGION, ZONE, matches_pattern, successor};
use crate::model::{Resources, Str};

const SPOT_WORKER: &str = "node-role.kubernetes.io/spot-worker";
/// Patterns of the keys that follow from where an instance is, or from which of a group's types it is.
const VARYING_LABELS: [&str; 10] = [
    INSTANCE_TYPE,
    "*topology*",
    "*/zone",
    "*lifecycle",
    "*/eniConfig",
    "*/instance-id",
    "*/esxi-host",
    SPOT_WORKER,
    "feature.node.kubernetes.io/*",
    "nvidia.com/gpu.*",
];
/// Label keys that may have any value on a new node, even where the live nodes lack them.
const ALWAYS_OPEN: [&str; 4] =
    [ZONE, INSTANCE_TYPE, "failure-domain.beta.kubernetes.io/zone", "beta.kubernetes.io/instance-type"];
/// A key with more values than this tells nodes apart, not groups.
const MAX_VALUES: usize = 256;
/// Nodes of one instance type differ by less than this in their memory and their storage.
const BYTES_ALIKE: i64 = 64 << 20;

/// Whether two nodes of one group may differ in this label.
fn varies_within_group(node: &Node, key: &str, value: &str) -> bool {
    let key = successor(key).unwrap_or(key);
    let is_own_name = node.name == value || node.labels.get(HOSTNAME).is_some_and(|hostname| hostname == value);
    is_own_name || key != REGION && VARYING_LABELS.iter().any(|pattern| matches_pattern(pattern, key))
}

/// Nodes that are alike.
#[derive(Debug)]
pub struct NodeModel {
    /// The name of the node that sorts first.
    pub example: Str,
    /// When the oldest of the nodes was made.
    pub created_at: Option<SystemTime>,
    pub is_uninitialized: bool,
    pub shape: NodeShape,
    /// How many of the nodes have each stem of a group's name.
    pub stems: Map<Str, u64>,
}

/// The models of these nodes, sorted by the names of their examples. `value_count` is of a label key, over all nodes.
pub(super) fn of<'a>(nodes: impl Iterator<Item = &'a Node>, value_count: impl Fn(&str) -> usize) -> Vec<NodeModel> {
    let mut models = Map::<_, NodeModel>::default();
    let mut taints_by_labels = Map::default();
    let mut candidates: Vec<&Node> = nodes.filter(|node| may_be_in_group(node)).collect();
    candidates.sort_by_key(|node| node.is_cordoned);
    for node in candidates {
        let mut shape = shape_like(node, &value_count);
        // The autoscaler takes no cordoned node for a model, and such a node has often been tainted by hand.
        if node.is_cordoned {
            shape.taints = taints_by_labels.get(&shape.labels).cloned().unwrap_or_default();
        } else {
            taints_by_labels.insert(shape.labels.clone(), shape.taints.clone());
        }
        let NodeShape { labels, other_labels, zone_prefix, taints, allocatable, .. } = shape.clone();
        let likeness = (labels, other_labels, zone_prefix, taints, rounded(&allocatable));
        let model = models.entry(likeness).or_insert_with(|| NodeModel {
            example: node.name.clone(),
            created_at: node.created_at,
            is_uninitialized: node.is_uninitialized(),
            shape: shape.clone(),
            stems: Map::default(),
        });
        model.example = model.example.clone().min(node.name.clone());
        model.created_at = model.created_at.min(node.created_at);
        model.shape.allocatable.raise_to(&shape.allocatable);
        *model.stems.entry(stem_of_node(node).into()).or_default() += 1;
    }
    let mut models: Vec<NodeModel> = models.into_values().collect();
    models.sort_unstable_by(|one, other| one.example.cmp(&other.example));
    models
}

/// The autoscaler's status names no nodes, so any node may be in a group unless something else has made it.
fn may_be_in_group(node: &Node) -> bool {
    !node.labels.has(NODE_POOL_LABEL) && !node.is_on_fargate() && !node.is_virtual()
}

fn shape_like(node: &Node, value_count: impl Fn(&str) -> usize) -> NodeShape {
    let mut shape = NodeShape { max_nodes: None, name: None, ..NodeShape::of_node(node, ShapeOrigin::NodeGroup) };
    let mut open: Vec<Str> = ALWAYS_OPEN.map(Str::new_static).into();
    // A group of kOps may mix both kinds of instance.
    if node.labels.has("kops.k8s.io/instancegroup") {
        open.push(SPOT_WORKER.into());
    }
    for (key, value) in node.labels.iter().filter(|(key, _)| key != HOSTNAME) {
        if varies_within_group(node, key, value) || value_count(key) > MAX_VALUES {
            open.push(key.clone());
        }
    }
    shape.labels.retain(|label| label.key != HOSTNAME && !open.contains(&label.key));
    shape.other_labels = open;
    // A group stays in its region, and the large clouds name zones after the region.
    if let Some(region) = node.labels.get(REGION)
        && node.labels.get(ZONE).is_some_and(|zone| zone.starts_with(region.as_str()))
    {
        shape.zone_prefix = region.clone();
    }
    // The autoscaler's own taints carry the time at which it set them, so they would tell like nodes apart.
    shape.taints.retain(|taint| taint.blocks() && !taint.key.ends_with("ClusterAutoscaler"));
    shape
}

fn rounded(allocatable: &Resources) -> Vec<(Str, i64)> {
    let unit = |resource: &str| if matches!(resource, "memory" | "ephemeral-storage") { BYTES_ALIKE } else { 1 };
    allocatable.iter().map(|(resource, amount)| (resource.clone(), amount / unit(resource))).collect()
}
