//! The scheduler's filter plugins, under their upstream names and in their upstream order.

mod inter_pod_affinity;
pub mod node_affinity;
mod node_declared_features;
mod node_name;
mod node_ports;
mod node_resources;
mod node_unschedulable;
pub mod pod_topology_spread;
pub mod taint_toleration;
mod volume_binding;
mod volume_restrictions;

use super::new_nodes::NewNode;
use super::reason::{Reason, Rejection};
use super::steps::WithinSteps;
use super::{OwnPod, Task, World};
use crate::cluster::evidence::Evidence;
use crate::cluster::reservations::Reservation;
use crate::cluster::{NodeId, NodeSet};
use crate::model::{Footprint, Pod};

static PLUGINS: &[Plugin] = &[
    node_affinity::NAMED_NODES,
    node_unschedulable::PLUGIN,
    node_name::PLUGIN,
    taint_toleration::PLUGIN,
    node_affinity::PLUGIN,
    node_ports::PLUGIN,
    node_resources::PLUGIN,
    volume_restrictions::PLUGIN,
    volume_binding::PLUGIN,
    pod_topology_spread::PLUGIN,
    inter_pod_affinity::PLUGIN,
    node_declared_features::PLUGIN,
];

/// The `delta` of a pod that arrives on a node, and of one that leaves it.
pub const ADDED: i64 = 1;
pub const REMOVED: i64 = -1;

/// More than any replica count, and small enough to add up over all nodes.
pub const PLENTY: u64 = 1 << 32;

/// Where replicas could go in the emptied world, as far as each node alone decides it.
pub struct Places<'a> {
    pub eligible: &'a NodeSet,
    /// How many replicas each node can take. A filter may lower an entry, which tightens the limits of later filters.
    pub room: Vec<u64>,
    /// The workload's own pods that are gone by then.
    pub replaced: &'a [OwnPod<'a>],
}

/// `None` where the filter has nothing to say about the pod.
pub type PreFiltered<'a> = WithinSteps<Option<Box<dyn Filter + 'a>>>;

pub struct Plugin {
    checked_by: CheckedBy,
    pub pre_filter: for<'a> fn(&Task<'a>, World) -> PreFiltered<'a>,
    /// The filter's answer for a node that does not exist yet. Saying nothing can only prevent a denial.
    pub on_new_node: for<'a> fn(&Task<'a>, &mut NewNode<'a>) -> WithinSteps<()>,
    /// Names the kinds that the filter reads, besides nodes and pods.
    pub add_evidence: fn(&Task, &mut Evidence),
}

/// A pod that names its node goes straight to the kubelet, which checks less than the scheduler.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CheckedBy {
    Scheduler,
    Kubelet,
    Both,
}

pub fn plugins_for(pod: &Pod) -> impl Iterator<Item = &'static Plugin> + use<> {
    let judge = if pod.skips_scheduler() { CheckedBy::Kubelet } else { CheckedBy::Scheduler };
    PLUGINS.iter().filter(move |plugin| plugin.checked_by == judge || plugin.checked_by == CheckedBy::Both)
}

/// What PreFilter computed for one pod, kept up to date while a simulation adds and removes pods.
pub trait Filter {
    /// The nodes that the next replica is refused on.
    fn rejections(&self) -> &[Rejection];

    /// Upstream's AddPod and RemovePod.
    fn update_with_pod(&mut self, _pod: &Footprint, _node: NodeId, _delta: i64) -> WithinSteps<()> {
        Ok(())
    }

    /// The next replica has this ordinal.
    fn start_replica(&mut self, _ordinal: u64) -> WithinSteps<()> {
        Ok(())
    }

    /// The replica that was started takes this node.
    fn reserve(&mut self, _node: NodeId) {}

    /// The last replica that took a node gives it back.
    fn unreserve(&mut self) {}

    /// What the replicas that were placed hold besides their nodes, for a sandbox to keep.
    fn reservations(&self) -> Vec<Reservation> {
        Vec::new()
    }

    /// How many more replicas a node that passes can take, where this filter limits it.
    fn capacity(&self, _node: NodeId) -> Option<(u64, &Rejection)> {
        None
    }

    /// For each rule that reaches across nodes, the most replicas that any order of placement could add under it.
    ///
    /// A denial rests on these limits, so none may be too low. A rule that gives no limit only ever warns.
    fn limits(&self, _places: &mut Places) -> WithinSteps<Vec<(u64, Rejection)>> {
        Ok(Vec::new())
    }

    /// How many of the filter's rules let a replica on one node open or close another node.
    ///
    /// Under one such rule, as many replicas fit in any order. Under two, a choice by one can be a dead end for the other.
    fn rules_across_nodes(&self) -> usize {
        0
    }

    /// Whether, by this filter alone, the replicas placed so far could have left no node for later ones.
    fn order_matters(&self) -> bool {
        false
    }
}

/// A filter that other pods have no effect on.
impl Filter for Vec<Rejection> {
    fn rejections(&self) -> &[Rejection] {
        self
    }
}

fn fixed<'a>(reason: impl Reason + 'static, nodes: NodeSet) -> PreFiltered<'a> {
    if nodes.is_clear() {
        return Ok(None);
    }
    Ok(Some(Box::new(vec![Rejection::new(reason, nodes)])))
}
