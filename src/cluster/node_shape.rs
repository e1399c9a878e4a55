//! What is known of a node that does not exist yet.

use super::karpenter;
use super::kinds::node::Node;
use crate::model::resources::is_extended;
use crate::model::well_known::{ARCH, HOSTNAME, INSTANCE_TYPE, OS, REGION, ZONE, matches_pattern, successor};
use crate::model::{Requirement, Resources, Selector, Str, Taint};

/// Labels that the kubelet or the cloud puts on a node although nobody declared them.
const STANDARD_LABELS: [&str; 7] =
    [HOSTNAME, ZONE, REGION, OS, ARCH, INSTANCE_TYPE, "node.kubernetes.io/windows-build"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ShapeOrigin {
    NodePool,
    /// A NodeTemplate, or the annotations of a group of machines.
    NodeTemplate,
    /// A group of cluster-autoscaler, as its live nodes show it.
    NodeGroup,
    /// A node that left minutes ago, or its replacement.
    Departed,
    /// A node that exists, once its provider has labelled it and its device plugins run.
    Uninitialized,
    /// A node that joined minutes ago, once its device plugins run.
    New,
    /// A node that exists, once the devices that a sign announces have been set up.
    Equipped,
    /// A node that stands for a service, or another like it.
    Virtual,
    /// An autoscaler that might add any node at all.
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeShape {
    pub origin: ShapeOrigin,
    /// What is known of a new node's labels.
    pub labels: Vec<Requirement>,
    /// Patterns of further label keys that the node may have, with any value.
    pub other_labels: Vec<Str>,
    /// What the name of the node's zone starts with, whichever zone that is.
    pub zone_prefix: Str,
    pub taints: Vec<Taint>,
    /// The taints that a NodePool says will be removed.
    pub startup_taints: Vec<Taint>,
    /// Empty where the size is not known.
    pub allocatable: Resources,
    /// Patterns of further resources that the node may have, in any amount.
    pub other_resources: Vec<Str>,
    pub max_nodes: Option<u64>,
    /// The node's name, where the shape stands for one particular node.
    pub name: Option<Str>,
}

impl NodeShape {
    /// The shape of a single node like this one, with every device healthy.
    pub fn of_node(node: &Node, origin: ShapeOrigin) -> Self {
        let mut allocatable = node.allocatable.clone();
        for (resource, amount) in node.unhealthy.iter() {
            allocatable.add(resource, amount);
        }
        Self {
            origin,
            labels: Selector::of(&node.labels).0,
            taints: node.taints.clone(),
            allocatable,
            max_nodes: Some(1),
            name: Some(node.name.clone()),
            ..Self::default()
        }
    }

    /// Whether a new node can have a label with this key at all.
    pub fn may_have(&self, key: &str) -> bool {
        let domain = key.split_once('/').map_or("", |(domain, _)| domain);
        let is_standard = STANDARD_LABELS.contains(&successor(key).unwrap_or(key));
        let is_topology = domain.starts_with("topology.");
        self.labels.iter().any(|known| known.key == key)
            || self.leaves_open(key)
            || match self.origin {
                ShapeOrigin::NodeTemplate => is_standard || is_topology,
                ShapeOrigin::NodePool => is_standard || is_topology && domain != "topology.kubernetes.io",
                ShapeOrigin::NodeGroup => key == HOSTNAME,
                ShapeOrigin::Departed | ShapeOrigin::New | ShapeOrigin::Equipped | ShapeOrigin::Virtual => false,
                ShapeOrigin::Uninitialized => !domain.is_empty(),
                ShapeOrigin::Unknown => true,
            }
    }

    pub fn may_have_any_label(&self) -> bool {
        self.other_labels.iter().any(|pattern| pattern == "*")
    }

    pub fn leaves_open(&self, key: &str) -> bool {
        self.other_labels.iter().any(|pattern| matches_pattern(pattern, key))
            && !(self.origin == ShapeOrigin::NodePool && karpenter::is_unknown_core_key(key))
    }

    /// How much of the resource a new node has. `None` where it may have any amount.
    pub fn offers(&self, resource: &str) -> Option<i64> {
        let may_have_it = matches!(resource, "cpu" | "memory" | "pods" | "ephemeral-storage")
            || self.other_resources.iter().any(|pattern| matches_pattern(pattern, resource))
            || matches!(self.origin, ShapeOrigin::Uninitialized | ShapeOrigin::New) && is_extended(resource);
        self.allocatable.get(resource).or((!may_have_it && !self.allocatable.is_empty()).then_some(0))
    }
}
