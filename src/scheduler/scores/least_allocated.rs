//! NodeResourcesFit's default strategy: favours nodes that keep the largest share of CPU and memory free.

use super::{Added, MAX_SCORE, PreScored, SCORED_RESOURCES, Score};
use crate::cluster::NodeId;
use crate::model::Footprint;
use crate::scheduler::Task;

struct LeastAllocated<'a> {
    task: Task<'a>,
    added: Added,
}

pub fn pre_score<'a>(task: &Task<'a>) -> PreScored<'a> {
    Ok(Some(Box::new(LeastAllocated { task: *task, added: Added::new(task) })))
}

impl Score for LeastAllocated<'_> {
    fn score(&self, nodes: &[NodeId]) -> Vec<i64> {
        let capacity = &self.task.cluster.capacity;
        let wanted = self.task.pod.footprint.demand.scored;
        let sizes = SCORED_RESOURCES.map(|resource| &capacity.column(resource).allocatable);
        let score = |node: &NodeId| {
            let mut total = 0;
            let mut resources = 0;
            for (index, size) in sizes.iter().map(|sizes| sizes.get(*node)).enumerate().filter(|(_, size)| *size > 0) {
                let present = capacity.scored[index].get(*node).saturating_add(self.added.0[*node][index]);
                let used = present.saturating_add(wanted[index]);
                total += (size - used.clamp(0, size)) * MAX_SCORE / size;
                resources += 1;
            }
            if resources == 2 { total / 2 } else { total }
        };
        nodes.iter().map(score).collect()
    }

    fn update_with_pod(&mut self, pod: &Footprint, node: NodeId, delta: i64) {
        self.added.add(node, pod.demand.scored, delta);
    }
}
