//! The scheduler's filter plugins, under their upstream names and in their upstream order.

mod inter_pod_affinity;
pub mod node_affinity;
mod node_name;
mod node_ports;
mod node_resources;
mod node_unschedulable;
pub mod pod_topology_spread;
pub mod taint_toleration;
pub mod volume_binding;
mod volume_restrictions;

use super::neighbours::Neighbours;
use super::reason::{Reason, Rejection};
use super::{Task, World};
use crate::cluster::{NodeId, NodeSet};
use crate::model::pod::Footprint;

pub trait Filter {
    /// The nodes that the next replica is refused on.
    fn rejections(&self) -> &[Rejection];

    /// A pod arrives on a node (`sign` 1) or leaves it (-1).
    fn count(&mut self, _pod: &Footprint, _node: NodeId, _sign: i64) {}

    /// The next replica has this ordinal.
    fn turn_to(&mut self, _ordinal: u64) {}

    /// How many more replicas a node that passes can take, where this filter limits it.
    fn room(&self, _node: NodeId) -> Option<(u64, &Reason)> {
        None
    }
}

pub type Built<'a> = Option<Box<dyn Filter + 'a>>;
/// Returns `None` where the filter has nothing to say about the pod.
type Build = for<'a> fn(&Task<'a>, World) -> Built<'a>;

pub const OF_SCHEDULER: [Build; 10] = [
    node_affinity::build_name_prefilter,
    node_unschedulable::build,
    taint_toleration::build,
    node_affinity::build,
    node_ports::build,
    node_resources::build,
    volume_restrictions::build,
    volume_binding::build,
    pod_topology_spread::build,
    inter_pod_affinity::build,
];

/// What the kubelet checks of a pod that names its node.
pub const OF_KUBELET: [Build; 5] =
    [node_name::build, taint_toleration::build, node_affinity::build, node_ports::build, node_resources::build];

/// A filter that other pods have no effect on.
impl Filter for Vec<Rejection> {
    fn rejections(&self) -> &[Rejection] {
        self
    }
}

fn fixed<'a>(reason: Reason, nodes: NodeSet) -> Built<'a> {
    (!nodes.is_clear()).then(|| Box::new(vec![Rejection::new(reason, nodes)]) as _)
}

impl<'a> Task<'a> {
    pub fn neighbours(&self) -> Neighbours<'a> {
        Neighbours { cluster: self.cluster, budget: self.budget }
    }

    pub(super) fn spend_on_sets(&self, sets: usize) -> bool {
        self.budget.spend_on_sets(sets, self.cluster.nodes.all.len())
    }
}
