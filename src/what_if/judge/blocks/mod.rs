//! Whether a budget that refused an eviction in the plays refuses one in any order, and for good.

mod relief;
mod wording;

use std::collections::{BTreeMap, BTreeSet};

use self::relief::Unblocking;
use super::Judge;
use crate::cluster::kinds::pod::Readiness;
use crate::model::text::list;
use crate::rules::blocks_drain;
use crate::scheduler::OwnPod;
use crate::scheduler::simulation::suitable_nodes;
use crate::scheduler::steps::{Steps, WithinSteps, cost};
use crate::what_if::cohort::Controller;
use crate::what_if::displacement::Departure;
use crate::what_if::disruption::{BudgetId, Counted, Fault};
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
    /// The pods of a rollout that has passed its deadline use it up.
    SpentByFailedRollout,
    /// Pods that stay Pending, or are not made again, use it up.
    Spent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Moment {
    FirstEviction,
    LastEviction,
}

/// What will come of a budget's refusal. With neither field, it lasts until more pods are ready.
#[derive(Clone, Copy)]
struct Prospect {
    relief: Option<Unblocking>,
    block: Option<Block>,
}

pub struct Blocks<'b, 'j, 'a> {
    judge: &'b Judge<'j, 'a>,
    crowded_steps: &'b Steps<'b>,
    prospects: BTreeMap<BudgetId, Prospect>,
}

impl<'b, 'j, 'a> Blocks<'b, 'j, 'a> {
    pub fn new(judge: &'b Judge<'j, 'a>, crowded_steps: &'b Steps<'b>) -> Self {
        Self { judge, crowded_steps, prospects: BTreeMap::new() }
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
                let mut has_relief = false;
                for id in budgets {
                    has_relief |= self.prospect(*id)?.relief.is_some();
                }
                if has_relief {
                    result.add(Outcome::Waits, rule, "holds up the drain", &why);
                } else {
                    result.add(Outcome::Blocks, rule, "blocks the drain", &why);
                }
                continue;
            };
            let budget = &study.disruptions.budgets[*id];
            let Prospect { relief, block } = self.prospect(*id)?;
            if let Some(block) = block {
                result.add(Outcome::Blocks, rule, "blocks the drain", &wording::of_block(&study.roster, budget, block));
            } else if study.view.gaps.lacks_disruption_fields && study.roster.pods[pod].readiness == Readiness::Unready
            {
                result.set_unknown(
                    "the snapshot does not say whether its PodDisruptionBudget lets an unready pod be evicted",
                );
            } else {
                let is_doubted =
                    cohort.controller != Controller::None && self.judge.doubt_about(cohort, false).is_some();
                let outcome = if is_doubted { Outcome::Unknown } else { Outcome::Waits };
                let verb = if self.judge.tallies.always_refuses(*id) && !is_doubted { "holds" } else { "may hold" };
                let why = wording::of_wait(budget, relief);
                result.add(outcome, rule, &format!("{verb} up the drain"), &why);
            }
        }
        Ok(())
    }

    fn prospect(&mut self, id: BudgetId) -> WithinSteps<Prospect> {
        if let Some(known) = self.prospects.get(&id) {
            return Ok(*known);
        }
        let budget = &self.judge.study.disruptions.budgets[id];
        let relief = self.relief(budget)?;
        let block = if relief.is_none() && self.judge.tallies.always_refuses(id) { self.prove(budget)? } else { None };
        self.prospects.insert(id, Prospect { relief, block });
        Ok(Prospect { relief, block })
    }

    /// Every guess is in the drain's favour: a pod that is starting gets ready, and so does a replacement.
    fn prove(&self, budget: &Counted) -> WithinSteps<Option<Block>> {
        let roster = &self.judge.study.roster;
        if let Some(fault) = budget.fault {
            return Ok(Some(Block::Fault(fault)));
        }

        let all_cohorts: Vec<&[PodId]> = roster.by_cohort(&budget.pods).collect();
        let pods = (budget.pods.len() + self.unmade_pods(&all_cohorts)) as i64;
        // Neither the pods of a failed rollout nor their replacements get ready.
        let (failed, cohorts): (Vec<_>, Vec<_>) =
            all_cohorts.into_iter().partition(|pods| self.has_failed_to_roll_out(pods[0]));
        let unready_evicted = self.count(&cohorts, Readiness::Unready, true);
        let unready_staying = self.count(&cohorts, Readiness::Unready, false) + failed.concat().len() as i64;
        let failed_evicted =
            self.count(&failed, Readiness::Unready, true) + self.count(&failed, Readiness::WarmingUp, true);
        let evicts_unready_pod = unready_evicted + failed_evicted > 0;
        let evicts_ready_pod = self.count(&cohorts, Readiness::Ready, true) > 0;
        let knows_policy = !self.judge.study.view.gaps.lacks_disruption_fields;
        // Until a pod is evicted, only those that are still starting or waiting can add to the healthy ones.
        let allows_no_first_eviction = |never_healthy: i64| {
            let healthy = pods - unready_evicted - unready_staying - never_healthy;
            let keeps_unready = knows_policy && !budget.allows_eviction(Readiness::Unready, healthy);
            if evicts_unready_pod { keeps_unready } else { evicts_ready_pod && healthy <= budget.desired }
        };
        if evicts_ready_pod && pods <= budget.desired {
            return Ok(Some(Block::AllowsNone));
        }
        if evicts_unready_pod && allows_no_first_eviction(0) {
            return Ok(Some(Block::KeepsUnready));
        }
        if evicts_ready_pod && pods - unready_staying <= budget.desired {
            return Ok(Some(if failed.is_empty() { Block::SpentByUnready } else { Block::SpentByFailedRollout }));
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

    fn count(&self, cohorts: &[&[PodId]], readiness: Readiness, is_evicted: bool) -> i64 {
        let Judge { study, departures, .. } = self.judge;
        let is_counted = |pod: &&PodId| {
            study.roster.pods[**pod].readiness == readiness && departures.contains_key(pod) == is_evicted
        };
        cohorts.iter().copied().flatten().filter(is_counted).count() as i64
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
        // No budget holds back a pod that has yet to start, and few one that is warming up.
        let has_left = |pod: PodId| {
            let needs_no_leave = matches!(roster.pods[pod].readiness, Readiness::Pending | Readiness::WarmingUp)
                || covered.binary_search(&pod).is_err();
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
            let may_leave = cohort.ends_by_itself()
                || cohort.has_other_revision
                || cohort.is_in_flux()
                || existing.footprint.priority < highest_priority;
            if existing.cohort != position && !may_leave && !judge.departures.contains_key(pod) {
                staying.extend(roster.bound(*pod));
            }
        }
        Ok(staying)
    }
}
