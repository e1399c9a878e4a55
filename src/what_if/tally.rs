//! The worst that any play of a scenario has done to each cohort.

use std::collections::{BTreeMap, BTreeSet};

use super::disruption::BudgetId;
use super::explain::{self, RuleCause};
use super::play::{Fate, HeldAt, Play};
use super::quota_race;
use super::results::because;
use super::roster::{CohortId, PodId};
use super::scenario::{Change, Changed};
use crate::cluster::kinds::resource_quota::display;
use crate::rules::pending;
use crate::sandbox::Refused;
use crate::scheduler::steps::WithinSteps;
use crate::scheduler::wording::Explanation;

#[derive(Default)]
pub struct Tally {
    /// The most replacements that one play has left waiting, and why.
    pub waiting: Option<(usize, RuleCause)>,
    pub plays_with_waiting: usize,
    /// A play has placed its replacements on quota that others may take first.
    pub quota_race: Option<RuleCause>,
    /// The pods that some play could not evict.
    pub refused: BTreeSet<PodId>,
    /// The victims of the first play that had any, each with the pod that took its place.
    pub preempted: Vec<(PodId, PodId)>,
    pub plays_with_preemption: usize,
    /// A replacement has landed on a drained node.
    pub comes_back: bool,
}

#[derive(Default)]
pub struct Tallies {
    pub by_cohort: BTreeMap<CohortId, Tally>,
    pub plays: usize,
    plays_with_refusal: BTreeMap<BudgetId, usize>,
}

impl Tallies {
    pub fn add<'a>(&mut self, changed: &Changed<'a>, play: &Play<'_, 'a>, refused: &[PodId]) -> WithinSteps<()> {
        let roster = &play.study.roster;
        self.plays += 1;
        let mut waiting = BTreeMap::<CohortId, Vec<(PodId, &HeldAt)>>::new();
        for (&pod, fate) in &play.fates {
            let cohort = roster.pods[pod].cohort;
            match fate {
                Fate::Held(hold) => waiting.entry(cohort).or_default().push((pod, hold)),
                Fate::Replaced(node, _) if changed.out_of_service.contains(*node) => self.of(cohort).comes_back = true,
                Fate::Replaced(..) | Fate::Ended => {}
            }
        }
        for (cohort, held) in waiting {
            let tally = self.of(cohort);
            tally.plays_with_waiting += 1;
            // A pod that waits for an earlier one says less than that one does.
            let first_cause = held.iter().min_by_key(|(_, hold)| matches!(hold, HeldAt::Ordinal(_)));
            if let Some((pod, hold)) = first_cause
                && tally.waiting.as_ref().is_none_or(|(pods, _)| *pods < held.len())
            {
                let why = explain_hold(changed, play, *pod, hold)?;
                tally.waiting = Some((held.len(), RuleCause { why, rule: pending::RULE.id }));
            }
        }

        for (cohort, state) in quota_race::winners(play)? {
            let cause = format!(
                "ResourceQuota {} has too little {} for all the pods that are wanted, and any of them may lose the race for it",
                state.quota, state.resource
            );
            let why = because(cause, "Raise the quota first.");
            self.of(cohort).quota_race.get_or_insert(RuleCause { why, rule: pending::RULE.id });
        }

        for victims in roster.by_cohort(&Vec::from_iter(play.preempted.keys().copied())) {
            let tally = self.of(roster.pods[victims[0]].cohort);
            tally.plays_with_preemption += 1;
            if tally.preempted.is_empty() {
                tally.preempted = victims.iter().map(|victim| (*victim, play.preempted[victim])).collect();
            }
        }

        let mut refusing = BTreeSet::new();
        for &pod in refused {
            self.of(roster.pods[pod].cohort).refused.insert(pod);
            refusing.extend(play.study.disruptions.covering(pod));
        }
        for budget in refusing {
            *self.plays_with_refusal.entry(budget).or_default() += 1;
        }
        Ok(())
    }

    fn of(&mut self, cohort: CohortId) -> &mut Tally {
        self.by_cohort.entry(cohort).or_default()
    }

    pub fn always_refuses(&self, budget: BudgetId) -> bool {
        self.plays_with_refusal.get(&budget) == Some(&self.plays)
    }
}

fn explain_hold<'a>(changed: &Changed<'a>, play: &Play<'_, 'a>, pod: PodId, hold: &HeldAt) -> WithinSteps<Explanation> {
    let roster = &play.study.roster;
    let cohort = roster.cohort_of(pod);
    let replacement = cohort.replacement(changed.before);
    Ok(match hold {
        HeldAt::Refused(Refused::AnyPod(why)) => why.clone(),
        HeldAt::Refused(Refused::Quota(account)) => {
            let show = |amount: i128| display(&account.resource, amount);
            let lingers = matches!(changed.scenario.change, Change::Lose { .. }) && !changed.scenario.deletes_nodes;
            let counting = if lingers { ", for some minutes counting those on the lost nodes" } else { "" };
            let cause = format!(
                "ResourceQuota {} limits {} to {}, and other pods use {}{counting}",
                account.quota,
                account.resource,
                show(account.hard),
                show(account.used)
            );
            because(cause, "Raise the quota, or wait for other workloads to free it.")
        }
        HeldAt::Ordinal(earlier) => {
            because(format!("its controller makes no pod until {earlier} is ready"), "Get that pod ready first.")
        }
        HeldAt::NoNode | HeldAt::New => {
            let ordinal = roster.ordinal(pod);
            let next = replacement.in_place_of(replacement.pod(), roster.pods[pod].footprint, ordinal, &changed.edited);
            explain::of_wait(changed, cohort, &play.view(), &next, ordinal.unwrap_or_default(), play.steps)?
        }
    })
}
