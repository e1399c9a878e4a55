//! What a preview has done to the nodes. Time heals a real cordon or a passing taint, but these are meant to last.

use std::collections::BTreeMap;

use super::NodeSet;
use crate::model::Str;
use crate::model::selector::Requirement;
use crate::model::taint::Taint;

#[derive(Clone, Default)]
pub struct Preview {
    /// Drained or lost. They keep every taint that they have.
    pub out_of_service: NodeSet,
    /// By the name of their NodeTemplate.
    pub added_nodes: BTreeMap<Str, NodeSet>,
    /// Those that it has added, whatever their names suggest.
    pub taints: Vec<Taint>,
    /// What every new node meets, since no autoscaler can reach a lost zone.
    pub new_node_labels: Vec<Requirement>,
}
