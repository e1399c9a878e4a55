//! The old pods that are left in a play, in the order in which their controller takes them away.

use std::collections::BTreeSet;

use super::plan::{OldPod, Plan};
use crate::cluster::{Map, NodeId};
use crate::scheduler::OwnPod;
use crate::scheduler::dice::Dice;

/// A StatefulSet goes by ordinal. A Deployment takes the pods without a node, then the unready ones, and then those on
/// the node that has the most of its pods, old or new.
pub struct RemovalOrder<'a> {
    is_ordered: bool,
    /// Of nodes that tie, one loses all its pods before the next loses any. Otherwise they take turns.
    empties_nodes: bool,
    /// The pods of the plan. The other fields hold positions in this list.
    pods: Vec<OldPod<'a>>,
    left: BTreeSet<usize>,
    unplaced: BTreeSet<usize>,
    unready: Vec<usize>,
    nodes: Map<NodeId, NodePods>,
    /// The nodes with a ready old pod, by their rank.
    ranked: BTreeSet<(Rank, NodeId)>,
}

/// How many of the workload's pods a node has, and a draw that stands for their age.
type Rank = (usize, usize);

#[derive(Default)]
struct NodePods {
    rank: Rank,
    ready_old: Vec<usize>,
}

impl NodePods {
    fn add(&mut self, dice: &Dice) {
        self.rank = (self.rank.0 + 1, dice.below(usize::MAX));
    }
}

impl<'a> RemovalOrder<'a> {
    pub fn new(plan: &Plan<'a>, empties_nodes: bool, dice: &Dice) -> Self {
        let all: BTreeSet<usize> = (0..plan.old.len()).collect();
        let mut order = Self {
            is_ordered: plan.is_ordered,
            empties_nodes,
            pods: plan.old.clone(),
            unplaced: all.iter().copied().filter(|index| plan.old[*index].bound.is_none()).collect(),
            left: all,
            unready: Vec::new(),
            nodes: Map::default(),
            ranked: BTreeSet::new(),
        };
        for (index, pod) in plan.old.iter().enumerate() {
            if let Some(pod) = pod.bound {
                order.bind(index, pod, dice);
            }
        }
        order
    }

    pub fn count(&self) -> usize {
        self.left.len()
    }

    pub fn has_unplaced_pod(&self) -> bool {
        !self.unplaced.is_empty()
    }

    /// One of the old pods without a node has got one.
    pub fn place(&mut self, pod: OwnPod<'a>, dice: &Dice) {
        if let Some(index) = self.unplaced.pop_last() {
            self.pods[index].bound = Some(pod);
            self.bind(index, pod, dice);
        }
    }

    pub fn add_new_pod(&mut self, node: NodeId, dice: &Dice) {
        self.edit_node(node, |pods| pods.add(dice));
    }

    /// Takes this many pods away, and returns those that had a node. They are all ranked before the first goes.
    pub fn remove(&mut self, count: usize, dice: &Dice) -> Vec<OwnPod<'a>> {
        let mut removed = Vec::new();
        for _ in 0..count {
            let Some(index) = self.next(dice) else { break };
            self.left.remove(&index);
            self.unplaced.remove(&index);
            removed.extend(self.pods[index].bound);
        }
        for pod in &removed {
            self.edit_node(pod.node, |pods| pods.rank.0 -= 1);
        }
        removed
    }

    fn next(&mut self, dice: &Dice) -> Option<usize> {
        if self.is_ordered {
            return self.left.first().copied();
        }
        if let Some(index) = self.unplaced.first().copied().or_else(|| self.unready.pop()) {
            return Some(index);
        }
        let &(_, node) = self.ranked.last()?;
        let empties_nodes = self.empties_nodes;
        self.edit_node(node, |pods| {
            if !empties_nodes {
                pods.rank.1 = 0;
            }
            pods.ready_old.swap_remove(dice.below(pods.ready_old.len()))
        })
    }

    fn bind(&mut self, index: usize, pod: OwnPod<'a>, dice: &Dice) {
        if !pod.is_ready {
            self.unready.push(index);
            let last = self.unready.len() - 1;
            self.unready.swap(dice.below(last + 1), last);
        }
        self.edit_node(pod.node, |pods| {
            pods.add(dice);
            pods.ready_old.extend(pod.is_ready.then_some(index));
        });
    }

    /// Does nothing for a StatefulSet, which has no use for ranks.
    fn edit_node<T>(&mut self, node: NodeId, edit: impl FnOnce(&mut NodePods) -> T) -> Option<T> {
        if self.is_ordered {
            return None;
        }
        let pods = self.nodes.entry(node).or_default();
        self.ranked.remove(&(pods.rank, node));
        let result = edit(pods);
        if !pods.ready_old.is_empty() {
            self.ranked.insert((pods.rank, node));
        }
        Some(result)
    }
}
