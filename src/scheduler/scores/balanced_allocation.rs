//! Favours nodes on which CPU and memory would be used in equal shares.

use super::{Added, MAX_SCORE, PreScored, SCORED_RESOURCES, Score};
use crate::cluster::NodeId;
use crate::model::Footprint;
use crate::scheduler::Task;

struct BalancedAllocation<'a> {
    task: Task<'a>,
    added: Added,
}

fn requested(pod: &Footprint) -> [i64; 2] {
    SCORED_RESOURCES.map(|resource| pod.demand.requests.amount(resource))
}

pub fn pre_score<'a>(task: &Task<'a>) -> PreScored<'a> {
    if requested(&task.pod.footprint) == [0, 0] {
        return Ok(None);
    }
    Ok(Some(Box::new(BalancedAllocation { task: *task, added: Added::new(task) })))
}

impl Score for BalancedAllocation<'_> {
    fn score(&self, nodes: &[NodeId]) -> Vec<i64> {
        let columns = SCORED_RESOURCES.map(|resource| self.task.cluster.capacity.column(resource));
        let wanted = requested(&self.task.pod.footprint);
        let balance = |node: NodeId, extra: [i64; 2]| {
            let share = |index: usize| {
                let size = columns[index].allocatable.get(node) as f64;
                let free = columns[index].free.get(node) as f64;
                let used = size - free + self.added.0[node][index] as f64 + extra[index] as f64;
                (size > 0.0).then(|| (used / size).min(1.0))
            };
            let deviation = share(0).zip(share(1)).map_or(0.0, |(cpu, memory)| ((cpu - memory) / 2.0).abs());
            ((1.0 - deviation) * MAX_SCORE as f64) as i64
        };
        let score = |node: &NodeId| {
            let with_pod = balance(*node, wanted);
            if self.task.cluster.behaviour.scores_change_in_balance {
                MAX_SCORE / 2 + (MAX_SCORE / 2 + with_pod - balance(*node, [0, 0])) / 2
            } else {
                with_pod
            }
        };
        nodes.iter().map(score).collect()
    }

    fn update_with_pod(&mut self, pod: &Footprint, node: NodeId, delta: i64) {
        self.added.add(node, requested(pod), delta);
    }
}
