//! Whether a budget that refused an eviction in the plays refuses one in any order, and for good.

mod wording;

use std::collections::{BTreeMap, BTreeSet};

use super::Judge;
use crate::cluster::kinds::pod::Readiness;
use crate::model::text::list;
use crate::next_pod::pod_labels;
use crate::rules::blocks_drain;
use crate::scheduler::OwnPod;
use crate::scheduler::simulation::suitable_nodes;
use crate::scheduler::steps::{Steps, WithinSteps, cost};
use crate::what_if::cohort::{Cohort, Controller};
use crate::what_if::displacement::Departure;
use crate::what_if::disruption::{BudgetId, Counted, Fault};
use crate::what_if::proof::takes_turns;
use crate::what_if::results::{Outcome, Results, because};
use crate::what_if::roster::{CohortId, PodId};

/// For all proofs that go through the other pods of the cluster. Past these, such a budget only `waits`.
pub const CROWDED_STEPS: u32 = 200_000_000;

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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Moment {
    FirstEviction,
    LastEviction,
}

/// What may end a block by itself.
#[derive(Clone, Copy)]
enum Unblocking {
    JobEnds,
    /// A rollout takes pods off their nodes without asking the budget.
    Rollout,
    /// An operator may hand a role over, or loosen its budget, once it sees the cordon.
    Operator,
}

pub struct Blocks<'b, 'j, 'a> {
    judge: &'b Judge<'j, 'a>,
    crowded_steps: &'b Steps<'b>,
    proofs: BTreeMap<BudgetId, Option<Block>>,
}

impl<'b, 'j, 'a> Blocks<'b, 'j, 'a> {
    pub fn new(judge: &'b Judge<'j, 'a>, crowded_steps: &'b Steps<'b>) -> Self {
        Self { judge, crowded_steps, proofs: BTreeMap::new() }
    }

    /// The pods are of one cohort, and some play could not evict them.
    pub fn add(&mut self, refused: &BTreeSet<PodId>, results: &mut Results) -> WithinSteps<()> {
        let study = self.judge.study;
        for &pod in refused {
            let cohort = study.roster.cohort_of(pod);
            let result = results.of_pod(&study.roster, pod);
            let budgets = study.disruptions.covering(pod);
            let names = list(budgets.iter().map(|id| study.disruptions.budgets[*id].name));
            let rule = (blocks_drain::RULE.id, names.as_str());
            let [id] = budgets else {
                let cause = format!(
                    "the PodDisruptionBudgets {names} cover it, and a pod under more than one cannot be evicted"
                );
                let why = because(cause, "Narrow their selectors, or keep only one.");
                match budgets.iter().find_map(|id| self.relief(&study.disruptions.budgets[*id])) {
                    Some(_) => result.add(Outcome::Waits, rule, "holds up the drain", &why),
                    None => result.add(Outcome::Blocks, rule, "blocks the drain", &why),
                }
                continue;
            };
            let budget = &study.disruptions.budgets[*id];
            if let Some(block) = self.proof(*id)? {
                result.add(Outcome::Blocks, rule, "blocks the drain", &wording::of_block(&study.roster, budget, block));
            } else if study.view.gaps.lacks_disruption_fields && study.roster.pods[pod].readiness == Readiness::Unready
            {
                result.set_unknown("the snapshot does not say whether its budget lets an unready pod be evicted");
            } else {
                let is_doubted =
                    cohort.controller != Controller::None && self.judge.doubt_about(cohort, false).is_some();
                let outcome = if is_doubted { Outcome::Unknown } else { Outcome::Waits };
                let verb = if self.judge.tallies.always_refuses(*id) && !is_doubted { "holds" } else { "may hold" };
                let why = wording::of_wait(budget, self.relief(budget));
                result.add(outcome, rule, &format!("{verb} up the drain"), &why);
            }
        }
        Ok(())
    }

    fn proof(&mut self, id: BudgetId) -> WithinSteps<Option<Block>> {
        if let Some(known) = self.proofs.get(&id) {
            return Ok(*known);
        }
        let budget = &self.judge.study.disruptions.budgets[id];
        let proof = if self.judge.tallies.always_refuses(id) { self.prove(budget)? } else { None };
        self.proofs.insert(id, proof);
        Ok(proof)
    }

    fn relief(&self, budget: &Counted) -> Option<Unblocking> {
        let roster = &self.judge.study.roster;
        let by_cohort = roster.by_cohort(&budget.pods);
        let of_cohort = |pods: &[PodId]| {
            let cohort = roster.cohort_of(pods[0]);
            if takes_turns(cohort) {
                Some(Unblocking::JobEnds)
            } else if budget.spec.has_owner || cohort.is_operated() || selects_by_role(budget, cohort) {
                Some(Unblocking::Operator)
            } else {
                cohort.is_in_flux().then_some(Unblocking::Rollout)
            }
        };
        by_cohort.filter_map(of_cohort).next()
    }

    /// Every guess is in the drain's favour: a pod that is starting gets ready, and so does a replacement.
    fn prove(&self, budget: &Counted) -> WithinSteps<Option<Block>> {
        let roster = &self.judge.study.roster;
        let cohorts: Vec<&[PodId]> = roster.by_cohort(&budget.pods).collect();
        if self.relief(budget).is_some() {
            return Ok(None);
        }
        if let Some(fault) = budget.fault {
            return Ok(Some(Block::Fault(fault)));
        }

        let pods = (budget.pods.len() + self.unmade_pods(&cohorts)) as i64;
        let unready_evicted = self.pods_that_are(budget, Readiness::Unready, true).count() as i64;
        let unready_staying = self.pods_that_are(budget, Readiness::Unready, false).count() as i64;
        let knows_policy = !self.judge.study.view.gaps.lacks_disruption_fields;
        let evicts_ready_pod = self.pods_that_are(budget, Readiness::Ready, true).next().is_some();
        // Until a pod is evicted, only those that are still starting or waiting can add to the healthy ones.
        let allows_no_first_eviction = |never_healthy: i64| {
            let healthy = pods - unready_evicted - unready_staying - never_healthy;
            let keeps_unready = knows_policy && !budget.allows_eviction(Readiness::Unready, healthy);
            if unready_evicted > 0 { keeps_unready } else { evicts_ready_pod && healthy <= budget.desired }
        };
        if evicts_ready_pod && pods <= budget.desired {
            return Ok(Some(Block::AllowsNone));
        }
        if unready_evicted > 0 && allows_no_first_eviction(0) {
            return Ok(Some(Block::KeepsUnready));
        }
        if evicts_ready_pod && pods - unready_staying <= budget.desired {
            return Ok(Some(Block::SpentByUnready));
        }
        for is_crowded in [false, true] {
            // The last eviction has to leave enough healthy pods behind.
            let never_healthy = self.never_healthy(&cohorts, Moment::LastEviction, is_crowded)?;
            if evicts_ready_pod && pods - unready_staying - never_healthy < budget.desired {
                return Ok(Some(Block::Spent));
            }
            let never_healthy = self.never_healthy(&cohorts, Moment::FirstEviction, is_crowded)?;
            if allows_no_first_eviction(never_healthy) {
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
        for position in cohorts.iter().map(|pods| roster.pods[pods[0]].cohort) {
            let cohort = &roster.cohorts[position];
            let wanted = cohort.workload.map_or(0, |workload| workload.spec.replicas as usize);
            by_subject.insert(&cohort.subject, wanted.saturating_sub(roster.in_workload_of(position).len()));
        }
        by_subject.values().sum()
    }

    /// How many of the budget's pods surely have no healthy counterpart at that moment, besides the unready ones.
    fn never_healthy(&self, cohorts: &[&[PodId]], moment: Moment, is_crowded: bool) -> WithinSteps<i64> {
        let has_only_one = cohorts.len() == 1;
        cohorts.iter().map(|covered| Ok(self.never_placed(covered, moment, has_only_one, is_crowded)? as i64)).sum()
    }

    /// How many of one cohort's pods surely have no counterpart on a node. If it is the only one, the last pod to be evicted is its own.
    fn never_placed(&self, covered: &[PodId], moment: Moment, is_only: bool, is_crowded: bool) -> WithinSteps<u64> {
        let judge = self.judge;
        let roster = &judge.study.roster;
        let position = roster.pods[covered[0]].cohort;
        let cohort = &roster.cohorts[position];
        // No budget holds back a pod that has yet to start.
        let has_left = |pod: PodId| {
            let needs_no_leave =
                roster.pods[pod].readiness == Readiness::Pending || covered.binary_search(&pod).is_err();
            judge.departures.contains_key(&pod) && (moment == Moment::LastEviction || needs_no_leave)
        };
        if cohort.controller == Controller::None {
            let gone = covered.iter().filter(|pod| has_left(**pod) && moment == Moment::LastEviction);
            return Ok(gone.count() as u64);
        }
        let split = judge.split(position, has_left);
        if cohort.controller.belongs_to_node() || split.wanted.is_empty() {
            return Ok(0);
        }
        let view = judge.changed.at_first();
        let prove = |others: &[OwnPod], steps: &Steps| {
            let prover = judge.prover(cohort, &view, steps);
            match moment {
                Moment::FirstEviction => prover.on_nodes(&split, others, 0),
                Moment::LastEviction => prover.beside_kept_pods(&split, others, is_only.into()),
            }
        };
        let stranding = if is_crowded {
            let found = self.staying_pods(position).and_then(|others| prove(&others, self.crowded_steps));
            judge.steps.unless_child_ran_out(found)?.flatten()
        } else {
            prove(&[], judge.steps)?
        };
        let stranding = stranding.filter(|stranding| stranding.doubt.is_none());
        let uncovered = roster.in_cohort(position).len() - covered.len();
        // A pod that is starting may also get ready where it is.
        let starting = if moment == Moment::FirstEviction { split.displaced.len() } else { 0 };
        Ok(stranding.map_or(0, |stranding| stranding.for_good.saturating_sub((uncovered + starting) as u64)))
    }

    /// The pods of other cohorts, on the nodes that suit this one, that neither end nor can be preempted.
    fn staying_pods(&self, position: CohortId) -> WithinSteps<Vec<OwnPod<'a>>> {
        let judge = self.judge;
        let study = judge.study;
        let roster = &study.roster;
        self.crowded_steps.charge(judge.departures.len() * cost::MATCH)?;
        let moving = judge.departures.iter().filter(|(_, how)| **how == Departure::Evicted).map(|(pod, _)| pod);
        let mut highest_priority = i64::MIN;
        for cohort in moving.chain(&study.owed).map(|pod| roster.cohort_of(*pod)) {
            if cohort.controller != Controller::None && cohort.replacement(study.view).pod().may_preempt {
                highest_priority = highest_priority.max(cohort.replacement(study.view).pod().footprint.priority);
            }
        }
        let replacement = roster.cohorts[position].replacement(study.view);
        let nodes =
            suitable_nodes(&replacement.task(&replacement.mildest, &judge.changed.at_first(), self.crowded_steps))?;
        let mut staying = Vec::new();
        for pod in nodes.ones().flat_map(|node| roster.on_node(node)) {
            self.crowded_steps.charge(cost::MATCH)?;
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
}

/// A label that the template lacks, such as `role=primary`, is one that a program moves from pod to pod.
fn selects_by_role(budget: &Counted, cohort: &Cohort) -> bool {
    let Some(workload) = cohort.workload else { return false };
    let labels = pod_labels(workload, "");
    let mut requirements = budget.spec.selector.iter().flat_map(|selector| &selector.0);
    requirements.any(|requirement| !labels.has(&requirement.key) && cohort.example.labels.has(&requirement.key))
}
