//! The default profile's score plugins. They choose among feasible nodes, and so never change a verdict to a denial.

mod balanced_allocation;
mod inter_pod_affinity;
mod least_allocated;
pub mod node_affinity;
mod pod_topology_spread;
mod taint_toleration;

use super::Task;
use super::steps::{WithinSteps, cost};
use crate::cluster::{NodeId, NodeSet};
use crate::model::Footprint;

const MAX_SCORE: i64 = 100;
const SCORED_RESOURCES: [&str; 2] = ["cpu", "memory"];

trait Score {
    /// From 0 to 100 for each of `nodes`.
    fn score(&self, nodes: &[NodeId]) -> Vec<i64>;

    /// A pod arrives on a node, or leaves it.
    fn update_with_pod(&mut self, _pod: &Footprint, _node: NodeId, _delta: i64) {}
}

/// `None` where every node would get the same score.
type PreScored<'a> = WithinSteps<Option<Box<dyn Score + 'a>>>;
type PreScore = for<'a> fn(&Task<'a>) -> PreScored<'a>;

const WEIGHTED: [(i64, PreScore); 6] = [
    (3, taint_toleration::pre_score),
    (2, node_affinity::pre_score),
    (2, pod_topology_spread::pre_score),
    (2, inter_pod_affinity::pre_score),
    (1, least_allocated::pre_score),
    (1, balanced_allocation::pre_score),
];

pub struct Scorer<'a> {
    task: Task<'a>,
    plugins: Vec<(i64, Box<dyn Score + 'a>)>,
}

impl<'a> Scorer<'a> {
    pub fn new(task: &Task<'a>) -> WithinSteps<Self> {
        let mut plugins = Vec::new();
        for (weight, pre_score) in WEIGHTED {
            plugins.extend(pre_score(task)?.map(|plugin| (weight, plugin)));
        }
        Ok(Self { task: *task, plugins })
    }

    pub fn update_with_pod(&mut self, pod: &Footprint, node: NodeId, delta: i64) {
        for (_, plugin) in &mut self.plugins {
            plugin.update_with_pod(pod, node, delta);
        }
    }

    /// The nodes that tie for the highest score. The scheduler takes one of them at random.
    pub fn highest_scored(&self, feasible: &NodeSet) -> WithinSteps<Vec<NodeId>> {
        let nodes: Vec<NodeId> = feasible.ones().collect();
        if nodes.len() < 2 {
            return Ok(nodes);
        }
        let cost_per_node = cost::MATCH + self.task.pod.spread.len() + self.task.pod.footprint.terms.len();
        self.task.steps.charge(nodes.len() * cost_per_node)?;
        let mut totals = vec![0; nodes.len()];
        for (weight, plugin) in &self.plugins {
            for (total, score) in totals.iter_mut().zip(plugin.score(&nodes)) {
                *total += weight * score;
            }
        }
        let highest = totals.iter().max();
        Ok(nodes.into_iter().zip(&totals).filter(|(_, total)| Some(*total) == highest).map(|(node, _)| node).collect())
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

    fn add(&mut self, node: NodeId, amounts: [i64; 2], delta: i64) {
        for (total, amount) in self.0[node].iter_mut().zip(amounts) {
            *total = total.saturating_add(delta * amount);
        }
    }
}
