//! Whether a budget that refused an eviction in the plays refuses one in any order, and for good.

use std::collections::{BTreeMap, BTreeSet};

use super::cohort::Controller;
use super::displacement::Departure;
use super::disruption::{BudgetId, Counted, Fault};
use super::judge::Judge;
use super::next_pods::suits;
use super::proof::takes_turns;
use super::results::{Outcome, Results, because};
use super::roster::{CohortId, PodId};
use crate::cluster::kinds::pod::Readiness;
use crate::model::text::{count, list};
use crate::rules::blocks_drain;
use crate::scheduler::OwnPod;
use crate::scheduler::budget::{Budget, Budgeted, cost};
use crate::scheduler::wording::Explanation;

/// For all proofs that go through the other pods of the cluster. Past these, such a budget only `waits`.
const CROWDED_STEPS: u32 = 200_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Block {
    Fault(Fault),
    /// Even with every pod healthy.
    AllowsNone,
    /// Too many of its pods are unready for one of those to be evicted.
    KeepsUnready,
    /// Unready pods that stay use it up.
    SpentByUnready,
    /// Pods that stay Pending, or are not made again, use it up.
    Spent,
}

pub struct Blocks<'b, 'j, 'a> {
    judge: &'b Judge<'j, 'a>,
    crowded_budget: &'b Budget<'b>,
    proofs: BTreeMap<BudgetId, Option<Block>>,
}

impl<'b, 'j, 'a> Blocks<'b, 'j, 'a> {
    pub fn budget<'p>(parent: &'p Budget) -> Budget<'p> {
        parent.child(CROWDED_STEPS)
    }

    pub fn new(judge: &'b Judge<'j, 'a>, crowded_budget: &'b Budget<'b>) -> Self {
        Self { judge, crowded_budget, proofs: BTreeMap::new() }
    }

    /// The pods are of one cohort, and some play could not evict them.
    pub fn add(&mut self, refused: &BTreeSet<PodId>, results: &mut Results) -> Budgeted<()> {
        let study = self.judge.study;
        for &pod in refused {
            let cohort = study.roster.cohort_of(pod);
            let rule = blocks_drain::RULE.id;
            let result = results.of_pod(&study.roster, pod);
            let budgets = study.disruptions.covering(pod);
            let [id] = budgets else {
                let names = list(budgets.iter().map(|id| study.disruptions.budgets[*id].name));
                let cause = format!(
                    "the PodDisruptionBudgets {names} cover it, and a pod under more than one cannot be evicted"
                );
                let why = because(cause, "Narrow their selectors, or keep only one.");
                match takes_turns(cohort) {
                    true => result.add(Outcome::Waits, rule, "holds up the drain until its pod ends", &why),
                    false => result.add(Outcome::Blocks, rule, "blocks the drain", &why),
                }
                continue;
            };
            let budget = &study.disruptions.budgets[*id];
            if let Some(block) = self.proof(*id)? {
                result.add(Outcome::Blocks, rule, "blocks the drain", &self.explain(budget, block));
            } else if study.view.gaps.lacks_disruption_fields && study.roster.pods[pod].readiness == Readiness::Unready
            {
                result.set_unknown("the snapshot does not say whether its budget lets an unready pod be evicted");
            } else {
                let is_doubted =
                    cohort.controller != Controller::None && self.judge.doubt_about(cohort, false).is_some();
                let outcome = if is_doubted { Outcome::Unknown } else { Outcome::Waits };
                let verb = if self.judge.tallies.always_refuses(*id) && !is_doubted { "holds" } else { "may hold" };
                result.add(outcome, rule, &format!("{verb} up the drain"), &self.explain_wait(budget));
            }
        }
        Ok(())
    }

    fn proof(&mut self, id: BudgetId) -> Budgeted<Option<Block>> {
        if let Some(known) = self.proofs.get(&id) {
            return Ok(*known);
        }
        let budget = &self.judge.study.disruptions.budgets[id];
        let proof = if self.judge.tallies.always_refuses(id) { self.prove(budget)? } else { None };
        self.proofs.insert(id, proof);
        Ok(proof)
    }

    /// Every guess is in the drain's favour: a pod that is starting gets ready, and so does a replacement.
    fn prove(&self, budget: &Counted) -> Budgeted<Option<Block>> {
        let roster = &self.judge.study.roster;
        let cohorts: Vec<&[PodId]> =
            budget.pods.chunk_by(|one, other| roster.pods[*one].cohort == roster.pods[*other].cohort).collect();
        // A Job ends, and a rollout takes pods off the nodes without asking.
        let may_go_by_itself = |pods: &&[PodId]| {
            let cohort = roster.cohort_of(pods[0]);
            let is_rolling =
                cohort.has_other_revision || cohort.workload.is_some_and(|one| one.has_unfinished_rollout());
            takes_turns(cohort) || is_rolling
        };
        if cohorts.iter().any(may_go_by_itself) {
            return Ok(None);
        }
        if let Some(fault) = budget.fault {
            return Ok(Some(Block::Fault(fault)));
        }

        let pods = (budget.pods.len() + self.unmade_pods(&cohorts)) as i64;
        let unready_evicted = self.pods_that_are(budget, Readiness::Unready, true).count() as i64;
        let unready_staying = self.pods_that_are(budget, Readiness::Unready, false).count() as i64;
        let knows_policy = !self.judge.study.view.gaps.lacks_disruption_fields;
        if unready_evicted > 0
            && knows_policy
            && !budget.allows_eviction(Readiness::Unready, pods - unready_evicted - unready_staying)
        {
            return Ok(Some(Block::KeepsUnready));
        }
        if self.pods_that_are(budget, Readiness::Ready, true).next().is_none() {
            return Ok(None);
        }
        if pods <= budget.desired {
            return Ok(Some(Block::AllowsNone));
        }
        if pods - unready_staying <= budget.desired {
            return Ok(Some(Block::SpentByUnready));
        }

        // The last eviction has to leave enough healthy pods behind.
        for is_crowded in [false, true] {
            let mut never_healthy = 0;
            for covered in &cohorts {
                never_healthy += self.never_replaced(covered, cohorts.len() == 1, is_crowded)? as i64;
            }
            if pods - unready_staying - never_healthy < budget.desired {
                return Ok(Some(Block::Spent));
            }
        }
        Ok(None)
    }

    fn pods_that_are(&self, budget: &Counted, readiness: Readiness, is_evicted: bool) -> impl Iterator<Item = PodId> {
        let judge = self.judge;
        budget.pods.iter().copied().filter(move |pod| {
            judge.study.roster.pods[*pod].readiness == readiness && judge.departures.contains_key(pod) == is_evicted
        })
    }

    /// Replicas that their controllers want, and have yet to make.
    fn unmade_pods(&self, cohorts: &[&[PodId]]) -> usize {
        let roster = &self.judge.study.roster;
        let mut by_subject = BTreeMap::new();
        for pods in cohorts {
            let cohort = roster.cohort_of(pods[0]);
            let wanted = cohort.workload.map_or(0, |workload| workload.spec.replicas as usize);
            by_subject.insert(
                &cohort.subject,
                wanted.saturating_sub(roster.in_workload_of(roster.pods[pods[0]].cohort).len()),
            );
        }
        by_subject.values().sum()
    }

    /// How many of these pods of one cohort surely have no healthy counterpart at the budget's last eviction.
    fn never_replaced(&self, covered: &[PodId], has_last_eviction: bool, is_crowded: bool) -> Budgeted<u64> {
        let judge = self.judge;
        let roster = &judge.study.roster;
        let position = roster.pods[covered[0]].cohort;
        let cohort = &roster.cohorts[position];
        if cohort.controller == Controller::None {
            return Ok(covered.iter().filter(|pod| judge.departures.contains_key(pod)).count() as u64);
        }
        let split = judge.split(position);
        if cohort.controller.belongs_to_node() || split.wanted.is_empty() || judge.doubt_about(cohort, true).is_some() {
            return Ok(0);
        }
        let view = judge.changed.at_first();
        let prove = |others: &[OwnPod], budget: &Budget| {
            judge.prover(cohort, &view, budget).beside_kept_pods(&split, others, has_last_eviction.into())
        };
        let stranding = if is_crowded {
            let found = self.staying_pods(position).and_then(|others| prove(&others, self.crowded_budget));
            judge.budget.unless_child_ran_out(found)?.flatten()
        } else {
            prove(&[], judge.budget)?
        };
        let uncovered = (roster.in_cohort(position).len() - covered.len()) as u64;
        Ok(stranding.map_or(0, |stranding| stranding.for_good.saturating_sub(uncovered)))
    }

    /// The pods of other cohorts, on the nodes that suit this one, that neither end nor can be preempted.
    fn staying_pods(&self, position: CohortId) -> Budgeted<Vec<OwnPod<'a>>> {
        let judge = self.judge;
        let study = judge.study;
        let roster = &study.roster;
        self.crowded_budget.charge(judge.departures.len() * cost::MATCH)?;
        let moving = judge.departures.iter().filter(|(_, how)| **how == Departure::Evicted).map(|(pod, _)| pod);
        let mut highest_priority = i64::MIN;
        for cohort in moving.chain(&study.owed).map(|pod| roster.cohort_of(*pod)) {
            if cohort.controller != Controller::None && cohort.replacement(study.view).pod.may_preempt {
                highest_priority = highest_priority.max(cohort.replacement(study.view).pod.footprint.priority);
            }
        }
        let replacement = roster.cohorts[position].replacement(study.view);
        let nodes = suits(&replacement.task(&replacement.mildest, &judge.changed.at_first(), self.crowded_budget))?;
        let mut staying = Vec::new();
        for pod in nodes.ones().flat_map(|node| roster.on_node(node)) {
            self.crowded_budget.charge(cost::MATCH)?;
            let existing = &roster.pods[*pod];
            let cohort = roster.cohort_of(*pod);
            let may_leave =
                takes_turns(cohort) || cohort.has_other_revision || existing.footprint.priority < highest_priority;
            if existing.cohort != position && !may_leave && !judge.departures.contains_key(pod) {
                staying.extend(roster.bound(*pod));
            }
        }
        Ok(staying)
    }

    fn explain(&self, budget: &Counted, block: Block) -> Explanation {
        let roster = &self.judge.study.roster;
        let named = format!("PodDisruptionBudget {} {}", budget.name, budget.spec.demand());
        let unready = || {
            let pods = budget.pods.iter().map(|pod| &roster.pods[*pod]);
            list(pods.filter(|pod| pod.readiness == Readiness::Unready).map(|pod| pod.name))
        };
        let (healthy, desired) = (count(budget.healthy, "healthy pod"), budget.desired);
        match block {
            Block::Fault(Fault::NoBound) => {
                because(format!("{named}, and so allows no eviction"), "Give it maxUnavailable: 1.")
            }
            Block::Fault(Fault::OnlyBarePods | Fault::NoScale) => because(
                format!(
                    "{named}, and covers a pod that has no controller with a replica count, so it allows no eviction"
                ),
                "Narrow its selector, or give it minAvailable as a whole number.",
            ),
            Block::AllowsNone => because(
                format!("{named} and covers {}, so it allows no eviction", count(budget.pods.len(), "pod")),
                "Give the budget maxUnavailable: 1 instead, and the workload a replica to spare.",
            ),
            Block::KeepsUnready => because(
                format!("{named}, and with {healthy} it does not let the unready {} be evicted", unready()),
                "Get its pods ready, or give the budget unhealthyPodEvictionPolicy: AlwaysAllow.",
            ),
            Block::SpentByUnready => because(
                format!(
                    "{named}, so it needs {desired} healthy and has none to spare without the unready {}",
                    unready()
                ),
                "Get its pods ready first.",
            ),
            Block::Spent if budget.healthy > desired => because(
                format!("{named}, and is used up once an evicted pod has no replacement that runs"),
                "Make room for the replacements first.",
            ),
            Block::Spent => {
                because(format!("{named}, and is used up by pods that have no node"), "Make room for those pods first.")
            }
        }
    }

    fn explain_wait(&self, budget: &Counted) -> Explanation {
        let roster = &self.judge.study.roster;
        let named = format!("PodDisruptionBudget {} {}", budget.name, budget.spec.demand());
        if budget.pods.iter().any(|pod| takes_turns(roster.cohort_of(*pod))) {
            return because(
                format!("{named}, covers the pods of a Job, and allows no further eviction"),
                "Let the Job finish first.",
            );
        }
        because(
            format!("{named}, and allows no further eviction until more of its pods are ready"),
            "The drain goes on when they are.",
        )
    }
}
