//! Favours nodes that meet the weightier preferred terms.

use super::{Built, Score, relative};
use crate::cluster::NodeId;
use crate::scheduler::Task;
use crate::scheduler::filters::node_affinity::matching;

struct WeightByNode(Vec<i64>);

pub fn build<'a>(task: &Task<'a>) -> Built<'a> {
    task.pod.nodes.preferred.first()?;
    let slots = task.cluster.nodes.all.len();
    let mut weights = vec![0; slots];
    for (weight, term) in task.pod.nodes.preferred.iter().take_while(|_| task.budget.spend(slots / 8)) {
        matching(task, term).ones().for_each(|node| weights[node] += weight);
    }
    Some(Box::new(WeightByNode(weights)))
}

impl Score for WeightByNode {
    fn score(&self, nodes: &[NodeId]) -> Vec<i64> {
        relative(&self.0, nodes).collect()
    }
}
