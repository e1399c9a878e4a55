//! The default profile's score plugins. They choose among feasible nodes, and so never change a verdict to a denial.

mod balanced_allocation;
mod inter_pod_affinity;
mod least_allocated;
mod node_affinity;
mod pod_topology_spread;
mod taint_toleration;

use super::Task;
use crate::cluster::{NodeId, NodeSet};
use crate::model::pod::Footprint;

const MAX_SCORE: i64 = 100;
const SCORED_RESOURCES: [&str; 2] = ["cpu", "memory"];

trait Score {
    /// From 0 to 100 for each of `nodes`.
    fn score(&self, nodes: &[NodeId]) -> Vec<i64>;

    /// A pod arrives on a node (`sign` 1) or leaves it (-1).
    fn count(&mut self, _pod: &Footprint, _node: NodeId, _sign: i64) {}
}

type Built<'a> = Option<Box<dyn Score + 'a>>;
/// Returns `None` where every node would get the same score.
type Build = for<'a> fn(&Task<'a>) -> Built<'a>;

const WEIGHTED: [(i64, Build); 6] = [
    (3, taint_toleration::build),
    (2, node_affinity::build),
    (2, pod_topology_spread::build),
    (2, inter_pod_affinity::build),
    (1, least_allocated::build),
    (1, balanced_allocation::build),
];

pub struct Scorer<'a> {
    task: Task<'a>,
    plugins: Vec<(i64, Box<dyn Score + 'a>)>,
    cost_per_node: usize,
}

impl<'a> Scorer<'a> {
    pub fn new(task: &Task<'a>) -> Self {
        let plugins = WEIGHTED.iter().filter_map(|(weight, build)| Some((*weight, build(task)?))).collect();
        Self { task: *task, plugins, cost_per_node: 4 + task.pod.spread.len() + task.pod.footprint.terms.len() }
    }

    pub fn count(&mut self, pod: &Footprint, node: NodeId, sign: i64) {
        self.plugins.iter_mut().for_each(|(_, plugin)| plugin.count(pod, node, sign));
    }

    /// The scheduler breaks ties at random. We break them by name, so that a report is repeatable.
    pub fn best(&self, feasible: &NodeSet) -> Option<NodeId> {
        let nodes: Vec<NodeId> = feasible.ones().collect();
        if nodes.len() < 2 || !self.task.budget.spend(nodes.len() * self.cost_per_node) {
            return nodes.first().copied();
        }
        let mut totals = vec![0; nodes.len()];
        for (weight, plugin) in &self.plugins {
            totals.iter_mut().zip(plugin.score(&nodes)).for_each(|(total, score)| *total += weight * score);
        }
        let highest = totals.iter().max()?;
        let best = nodes.iter().zip(&totals).filter(|(_, total)| *total == highest).map(|(node, _)| *node);
        best.min_by_key(|node| self.task.cluster.nodes.name(*node))
    }
}

/// Scales points by node so that the most among `nodes` is 100.
fn relative(points: &[i64], nodes: &[NodeId]) -> impl Iterator<Item = i64> {
    let most = nodes.iter().map(|node| points[*node]).max().unwrap_or_default().max(1);
    nodes.iter().map(move |node| MAX_SCORE * points[*node] / most)
}

/// CPU and memory that the simulation has added to each node.
struct Added(Vec<[i64; 2]>);

impl Added {
    fn new(task: &Task) -> Self {
        Self(vec![[0; 2]; task.cluster.nodes.all.len()])
    }

    fn add(&mut self, node: NodeId, amounts: [i64; 2], sign: i64) {
        self.0[node].iter_mut().zip(amounts).for_each(|(total, amount)| *total = total.saturating_add(sign * amount));
    }
}
