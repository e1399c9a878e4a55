//! Favours nodes with fewer untolerated PreferNoSchedule taints.

use super::{MAX_SCORE, PreScored, Score, relative};
use crate::cluster::NodeId;
use crate::model::taint::PREFER_NO_SCHEDULE;
use crate::scheduler::Task;
use crate::scheduler::filters::taint_toleration::cost_per_taint;

struct TaintsByNode(Vec<i64>);

pub fn pre_score<'a>(task: &Task<'a>) -> PreScored<'a> {
    let nodes = &task.cluster.nodes;
    task.steps.charge(nodes.taints().len() * cost_per_taint(task))?;
    let soft = nodes.taints().filter(|(taint, _)| taint.effect == PREFER_NO_SCHEDULE);
    let untolerated: Vec<_> = soft.filter(|(taint, _)| !taint.is_tolerated(&task.pod.tolerations)).collect();
    if untolerated.is_empty() {
        return Ok(None);
    }
    let mut counts = vec![0; nodes.all.len()];
    for node in untolerated.iter().flat_map(|(_, members)| members.iter()) {
        counts[node] += 1;
    }
    Ok(Some(Box::new(TaintsByNode(counts))))
}

impl Score for TaintsByNode {
    fn score(&self, nodes: &[NodeId]) -> Vec<i64> {
        relative(&self.0, nodes).map(|share| MAX_SCORE - share).collect()
    }
}
