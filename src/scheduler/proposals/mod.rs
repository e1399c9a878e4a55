//! The edits that may get a pod past the filters. Each reason names its own, and `review::fix` finds out which work.

mod labels;
mod requests;
mod tolerations;

pub use self::tolerations::is_kept_for_system;
use super::World;
use super::new_nodes::groups_with_labels;
use super::preemption::has_victims;
use super::reason::Rejection;
use super::simulation::Simulation;
use super::steps::WithinSteps;
use super::wording::Wording;
use crate::model::Proposal;

/// Of the node groups, and of the reasons besides the limit. Each proposal costs a review.
const MAX_CONSIDERED: usize = 4;

impl Wording<'_> {
    /// For nodes that can never run more than `most` replicas.
    pub fn proposals_for_limit(&self, limit: Option<&Rejection>, most: u64) -> WithinSteps<Vec<Proposal>> {
        let mut proposals = Vec::from_iter(self.workload.with_fewer_replicas(most));
        for group in groups_with_labels(&self.task)?.iter().take(MAX_CONSIDERED) {
            if let Some(reason) = &group.refusal {
                proposals.extend(reason.propose_for_new_node(self, &group.shape)?);
            }
        }
        let others = Simulation::new(&self.task, World::Emptied)?.sole_obstacles();
        for obstacle in limit.into_iter().chain(others.iter().take(MAX_CONSIDERED)) {
            proposals.extend(obstacle.reason.propose(self, &obstacle.nodes, World::Emptied)?);
        }
        Ok(proposals)
    }

    /// For replicas that wait, while `placed` have a node.
    pub fn proposals_for_wait(&self, obstacle: Option<&Rejection>, placed: u64) -> WithinSteps<Vec<Proposal>> {
        let Some(Rejection { reason, nodes }) = obstacle else { return Ok(Vec::new()) };
        let pod = self.task.pod;
        if pod.may_preempt && has_victims(&self.task, pod.footprint.priority, nodes, self.is_daemon)? {
            return Ok(Vec::new());
        }
        let fewer = self.workload.with_fewer_replicas(placed).filter(|_| reason.is_due_to_other_pods());
        // A shortage that may pass is a poor reason to give up replicas.
        Ok(reason.propose(self, nodes, World::Now)?.into_iter().chain(fewer).collect())
    }
}
