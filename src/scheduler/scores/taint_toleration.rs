//! Favours nodes with fewer untolerated PreferNoSchedule taints.

use super::{Built, MAX_SCORE, Score, relative};
use crate::cluster::NodeId;
use crate::model::taint::PREFER_NO_SCHEDULE;
use crate::scheduler::Task;

struct TaintsByNode(Vec<i64>);

pub fn build<'a>(task: &Task<'a>) -> Built<'a> {
    let nodes = &task.cluster.nodes;
    let soft = nodes
        .taints()
        .filter(|(taint, _)| taint.effect == PREFER_NO_SCHEDULE && task.budget.spend(task.pod.tolerations.len()));
    let mut discouraged = soft
        .filter(|(taint, _)| !taint.is_tolerated(&task.pod.tolerations))
        .flat_map(|(_, nodes)| nodes.iter())
        .peekable();
    discouraged.peek()?;
    let mut counts = vec![0; nodes.all.len()];
    discouraged.for_each(|node| counts[node] += 1);
    Some(Box::new(TaintsByNode(counts)))
}

impl Score for TaintsByNode {
    fn score(&self, nodes: &[NodeId]) -> Vec<i64> {
        relative(&self.0, nodes).map(|share| MAX_SCORE - share).collect()
    }
}
