//! A copy of the cluster in which pods go and come. Whatever places more than one workload, or moves pods, does it here.
//!
//! ```text
//! remove ──▶ frees the pod's node and its quota
//! admit  ──▶ asks admission, our policies and the quotas, and charges the quotas
//! place  ──▶ runs the scheduler, and keeps what its filters have reserved
//! apply  ──▶ a workload's old pods go, and its new ones come
//! ```
//!
//! Every change is an `Edit`, and performing one gives its inverse. That is all there is to undo.

mod admission;
mod apply;

use std::ops::Range;
use std::sync::Arc;

pub use self::admission::{QuotaState, Refused};
use crate::cluster::kinds::node::Node;
use crate::cluster::kinds::pod::Readiness;
use crate::cluster::pod_index::GroupId;
use crate::cluster::preview::Preview;
use crate::cluster::reservations::Reservation;
use crate::cluster::store::Store;
use crate::cluster::{Cluster, NodeId, NodeSet};
use crate::model::{Footprint, Pod, Str};
use crate::scheduler::dice::Dice;
use crate::scheduler::replicas::{Choice, Run, place_ordinals};
use crate::scheduler::simulation::reservations;
use crate::scheduler::steps::{Steps, WithinSteps, cost};
use crate::scheduler::{Assumptions, Task};

pub struct Sandbox {
    store: Store,
    /// The inverse of each edit since the first checkpoint.
    undo: Option<Vec<Edit>>,
}

/// A moment that a sandbox can go back to.
pub type Checkpoint = usize;

/// A pod as the cluster will store it.
#[derive(Clone)]
pub struct NewPod {
    pub name: Str,
    pub footprint: Arc<Footprint>,
    pub readiness: Readiness,
}

pub struct Placed {
    /// The nodes of the pods that got one, in order.
    pub nodes: Vec<NodeId>,
    /// The fewest feasible nodes that any of the pods has had.
    pub fewest_choices: usize,
}

#[derive(Clone)]
enum Edit {
    /// The pod of this name goes, and another may come, on the node of that name. An original pod is found by its group.
    Pod {
        namespace: Str,
        name: Str,
        group: Option<GroupId>,
        to: Option<(NewPod, Str)>,
    },
    QuotaUsed {
        namespace: Str,
        quota: Str,
        resource: Str,
        added: i128,
    },
    Reserved {
        reservation: Reservation,
        is_held: bool,
    },
    Node {
        name: Str,
        to: Option<Box<Node>>,
        may_be_replaced: bool,
    },
    Preview(Box<Preview>),
}

impl Sandbox {
    /// Copying a cluster takes microseconds, and a part of it is copied again when it is first changed.
    pub fn over(cluster: &Cluster) -> Self {
        Self { store: Store::over(cluster), undo: None }
    }

    pub fn cluster(&self) -> &Cluster {
        self.store.cluster()
    }

    /// Takes the pod of this name away, and frees its quota. `group` is the one that had the name at first.
    pub fn remove(&mut self, namespace: &Str, group: GroupId, name: &Str, steps: &Steps) -> WithinSteps<()> {
        steps.charge(cost::POD)?;
        let Some(footprint) = self.store.footprint_of(namespace, name, Some(group)).cloned() else { return Ok(()) };
        self.charge_for_pod(&footprint, -1, steps)?;
        self.edit(Edit::Pod { namespace: namespace.clone(), name: name.clone(), group: Some(group), to: None });
        Ok(())
    }

    /// Stores a pod without asking admission, and charges its quotas.
    pub fn add(&mut self, pod: NewPod, node: Option<NodeId>, steps: &Steps) -> WithinSteps<()> {
        steps.charge(cost::POD)?;
        self.charge_for_pod(&pod.footprint, 1, steps)?;
        self.add_admitted(pod, node);
        Ok(())
    }

    pub fn add_admitted(&mut self, pod: NewPod, node: Option<NodeId>) {
        let node = node.map_or("", |node| self.cluster().nodes.name(node)).into();
        let (namespace, name) = (pod.footprint.namespace.clone(), pod.name.clone());
        self.edit(Edit::Pod { namespace, name, group: None, to: Some((pod, node)) });
    }

    /// Schedules admitted pods of the task, one for each ordinal, until one has no node. The sandbox takes the place of
    /// the task's cluster, and `stored` gives each pod by its position.
    pub fn place(
        &mut self,
        task: &Task,
        ordinals: &[u64],
        closed: &NodeSet,
        dice: &Dice,
        stored: impl Fn(usize) -> NewPod,
    ) -> WithinSteps<Placed> {
        let here = Task { cluster: self.cluster(), ..*task };
        let run = place_ordinals(&here, ordinals.iter().copied(), closed, Choice::Drawn(dice));
        let (nodes, fewest_choices) = run.map(|Run { placed, fewest_choices, .. }| (placed, fewest_choices))?;
        self.reserve(task.pod, ordinals, &nodes, task.steps)?;
        for (position, node) in nodes.iter().enumerate() {
            self.add_admitted(stored(position), Some(*node));
        }
        Ok(Placed { nodes, fewest_choices })
    }

    /// Keeps what the filters reserve for the replicas of these ordinals, on these nodes.
    pub fn reserve(&mut self, pod: &Pod, ordinals: &[u64], nodes: &[NodeId], steps: &Steps) -> WithinSteps<()> {
        let assumptions = Assumptions::default();
        for reservation in reservations(&Task::for_one(pod, self.cluster(), &assumptions, steps), ordinals, nodes)? {
            self.edit(Edit::Reserved { reservation, is_held: true });
        }
        Ok(())
    }

    /// Adds the node, or replaces the one of its name.
    pub fn set_node(&mut self, node: Node) {
        self.edit(Edit::Node { name: node.name.clone(), to: Some(Box::new(node)), may_be_replaced: false });
    }

    /// Unless the node `may_be_replaced`, it does not count as one that has just left.
    pub fn delete_node(&mut self, name: &Str, may_be_replaced: bool) {
        self.edit(Edit::Node { name: name.clone(), to: None, may_be_replaced });
    }

    pub fn set_preview(&mut self, preview: Preview) {
        self.edit(Edit::Preview(Box::new(preview)));
    }

    pub fn checkpoint(&mut self) -> Checkpoint {
        self.undo.get_or_insert_default().len()
    }

    pub fn rewind(&mut self, checkpoint: Checkpoint) {
        let undo = self.undo.get_or_insert_default();
        for inverse in undo.split_off(checkpoint.min(undo.len())).into_iter().rev() {
            self.perform(inverse);
        }
    }

    /// Takes back what was done between two checkpoints, and keeps what was done since. That can be rewound in its turn.
    pub fn revert(&mut self, between: Range<Checkpoint>) {
        let inverses = self.undo.as_ref().and_then(|undo| undo.get(between)).unwrap_or_default().to_vec();
        for inverse in inverses.into_iter().rev() {
            self.edit(inverse);
        }
    }

    fn edit(&mut self, edit: Edit) {
        let inverse = self.perform(edit);
        if let Some(undo) = &mut self.undo {
            undo.push(inverse);
        }
    }

    fn perform(&mut self, edit: Edit) -> Edit {
        let store = &mut self.store;
        match edit {
            Edit::Pod { namespace, name, group, to } => {
                let taken = store.take_pod(&namespace, &name, group);
                if let Some((pod, node)) = to {
                    store.apply_pod(&name, &pod.footprint, &node, pod.readiness);
                }
                let to = taken
                    .map(|(footprint, node, readiness)| (NewPod { name: name.clone(), footprint, readiness }, node));
                Edit::Pod { namespace, name, group: None, to }
            }
            Edit::QuotaUsed { namespace, quota, resource, added } => {
                store.add_quota_used(&namespace, &quota, &resource, added);
                Edit::QuotaUsed { namespace, quota, resource, added: -added }
            }
            Edit::Reserved { reservation, is_held } => {
                store.set_reserved(reservation.clone(), is_held);
                Edit::Reserved { reservation, is_held: !is_held }
            }
            Edit::Node { name, to, may_be_replaced } => {
                let old = store.cluster().nodes.find(&name).cloned().map(Box::new);
                match to {
                    Some(node) => store.replace_node(*node),
                    None => store.delete_node(&name, may_be_replaced),
                }
                Edit::Node { name, to: old, may_be_replaced: false }
            }
            Edit::Preview(preview) => Edit::Preview(Box::new(std::mem::replace(store.preview_mut(), *preview))),
        }
    }
}

#[cfg(test)]
mod tests;
