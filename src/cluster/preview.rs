//! What a preview has done to the nodes. Time heals a real cordon or a passing taint, but these are meant to last.

use std::collections::BTreeMap;

use super::NodeSet;
use crate::model::{Requirement, Str, Taint};

#[derive(Clone, Default)]
pub struct Preview {
    /// The nodes that the preview drains, loses or edits.
    pub changed: NodeSet,
    /// The nodes that are drained or lost, which keep every taint that they have.
    pub out_of_service: NodeSet,
    /// The nodes that the preview has added, by the name of their NodeTemplate.
    pub added_nodes: BTreeMap<Str, NodeSet>,
    /// The taints that the preview has added, which last even if their keys suggest a passing state.
    pub taints: Vec<Taint>,
    /// What every new node meets, since no autoscaler can reach a lost zone.
    pub new_node_labels: Vec<Requirement>,
}
