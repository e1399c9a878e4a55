//! What may end a budget's refusal by itself, so that the drain only waits.

use super::{Blocks, Moment};
use crate::cluster::kinds::pod::Readiness;
use crate::next_pod::pod_labels;
use crate::scheduler::steps::WithinSteps;
use crate::what_if::cohort::Cohort;
use crate::what_if::disruption::Counted;
use crate::what_if::roster::{CohortId, PodId};

#[derive(Clone, Copy)]
pub enum Unblocking {
    PodEnds,
    /// A rollout takes pods off their nodes without asking the budget.
    Rollout,
    /// An operator may hand a role over, or loosen its budget, once it sees the cordon.
    Operator,
}

impl Blocks<'_, '_, '_> {
    pub(super) fn relief(&self, budget: &Counted) -> WithinSteps<Option<Unblocking>> {
        let roster = &self.judge.study.roster;
        for pods in roster.by_cohort(&budget.pods) {
            let cohort = roster.cohort_of(pods[0]);
            if cohort.ends_by_itself() {
                return Ok(Some(Unblocking::PodEnds));
            } else if budget.spec.has_owner || cohort.is_operated() || selects_by_role(budget, cohort) {
                return Ok(Some(Unblocking::Operator));
            } else if cohort.is_in_flux() && !self.is_rollout_stalled(roster.pods[pods[0]].cohort)? {
                return Ok(Some(Unblocking::Rollout));
            }
        }
        Ok(None)
    }

    /// Whether the pod's Deployment has passed its deadline while pods of this revision had nodes, and none got ready.
    /// A pod that has yet to start on a drained node shows nothing, since the fault may be that node's.
    pub(super) fn has_failed_to_roll_out(&self, pod: PodId) -> bool {
        let roster = &self.judge.study.roster;
        let mut pods = roster.in_cohort(roster.pods[pod].cohort);
        let has_had_its_chance = |pod: PodId| {
            let is_moved_on =
                roster.pods[pod].readiness == Readiness::Pending && self.judge.departures.contains_key(&pod);
            roster.pods[pod].node.is_some() && !is_moved_on
        };
        roster.cohort_of(pod).workload.is_some_and(|workload| workload.status.has_passed_deadline)
            && pods.clone().any(has_had_its_chance)
            && pods.all(|pod| roster.pods[pod].readiness != Readiness::Ready)
    }

    /// Whether the rollout of the cohort's workload has passed its deadline, and waits for pods that never get ready.
    fn is_rollout_stalled(&self, position: CohortId) -> WithinSteps<bool> {
        let roster = &self.judge.study.roster;
        let Some(workload) = roster.cohorts[position].workload else { return Ok(false) };
        // A rollout whose pods are refused may get the quota that an eviction frees.
        if !workload.status.has_passed_deadline || workload.status.has_replica_failure {
            return Ok(false);
        }
        let pods: Vec<PodId> = roster.in_workload_of(position).collect();
        let mut lacks_ready_pod = false;
        for same_cohort in roster.by_cohort(&pods) {
            let count =
                |readiness| same_cohort.iter().filter(|pod| roster.pods[**pod].readiness == readiness).count() as u64;
            lacks_ready_pod |= count(Readiness::Ready) < same_cohort.len() as u64;
            let on_their_way = count(Readiness::Pending) + count(Readiness::WarmingUp);
            if on_their_way > 0
                && !self.has_failed_to_roll_out(same_cohort[0])
                && self.never_placed(same_cohort, Moment::FirstEviction, false, true)? < on_their_way
            {
                return Ok(false);
            }
        }
        Ok(lacks_ready_pod)
    }
}

/// A label that the template lacks, such as `role=primary`, is one that a program moves from pod to pod.
fn selects_by_role(budget: &Counted, cohort: &Cohort) -> bool {
    let Some(workload) = cohort.workload else { return false };
    let labels = pod_labels(workload, "");
    let mut requirements = budget.spec.selector.iter().flat_map(|selector| &selector.0);
    requirements.any(|requirement| !labels.has(&requirement.key) && cohort.example.labels.has(&requirement.key))
}
