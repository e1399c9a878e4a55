//! Gives each workload its outcome, from what the plays did to it and what can be proved.

mod blocks;
pub mod idle;
mod losses;

use std::collections::{BTreeMap, BTreeSet};

use self::blocks::Blocks;
use super::Study;
use super::cohort::{Cohort, Controller, NextRevision};
use super::displacement::{Departure, Departures};
use super::explain::{self, RuleCause};
use super::proof::{Prover, Split, Stranding, Wanted};
use super::results::{Outcome, Results, WorkloadResult, because};
use super::roster::{CohortId, PodId};
use super::scenario::{Change, Changed};
use super::shortage::{self, Reach};
use super::tally::{Tallies, Tally};
use crate::dry_run::NotJudged;
use crate::model::taint::NO_SCHEDULE;
use crate::model::text::{count, list, share_of_pods};
use crate::model::well_known::UNSCHEDULABLE_TAINT;
use crate::rules::{node_name, pending, strands_workloads, tolerates_everything};
use crate::scheduler::steps::{Steps, WithinSteps};
use crate::scheduler::wording::Explanation;
use crate::view::View;

enum Proof {
    Added,
    /// The existing nodes are too few, but the order or an autoscaler may make up for that.
    /// With the number of replacements that they are too few for.
    FallsShort(u64, Explanation),
    None,
}

pub struct Judge<'j, 'a> {
    pub study: &'j Study<'a>,
    pub changed: &'j Changed<'a>,
    pub departures: &'j Departures,
    pub tallies: &'j Tallies,
    pub steps: &'j Steps<'j>,
}

impl<'j, 'a> Judge<'j, 'a> {
    pub fn results(&self) -> WithinSteps<Vec<WorkloadResult>> {
        let roster = &self.study.roster;
        let mut results = Results::default();
        let mut displaced = BTreeMap::<CohortId, Vec<PodId>>::new();
        for &pod in self.departures.keys().chain(&self.study.owed) {
            displaced.entry(roster.pods[pod].cohort).or_default().push(pod);
            results.of_pod(roster, pod).pods.push(roster.pods[pod].name.clone());
        }

        let mut explained = self.add_next_pods(&mut results)?;
        for (&cohort, pods) in &displaced {
            losses::add(self, pods, &mut results);
            if self.is_made_again(cohort) && !explained.contains(&cohort) {
                self.add_replacements(cohort, pods, results.of_cohort(&roster.cohorts[cohort]))?;
                explained.insert(cohort);
            }
        }
        let blocks_steps = self.steps.child(blocks::CROWDED_STEPS);
        let mut blocks = Blocks::new(self, &blocks_steps);
        for (&cohort, tally) in &self.tallies.by_cohort {
            self.add_preemption(tally, explained.contains(&cohort), &mut results);
            blocks.add(&tally.refused, &mut results)?;
        }
        for idle in &self.study.idle {
            idle.judge(self.changed, self.steps, &mut results)?;
        }
        for (workload, report) in &self.study.aftermath.reports {
            results.add_review(workload, report);
        }
        Ok(results.worst_first())
    }

    fn is_made_again(&self, cohort: CohortId) -> bool {
        let controller = self.study.roster.cohorts[cohort].controller;
        controller != Controller::None && !controller.belongs_to_node()
    }

    /// Why nothing can be said for sure of its replacements.
    pub fn doubt_about(&self, cohort: &Cohort<'a>, is_for_proof: bool) -> Option<String> {
        cohort.replacement(self.study.view).doubt(self.study.view, cohort, is_for_proof)
    }

    /// After an edit, for every workload as if its pods were replaced. Returns the cohorts of which all is said.
    fn add_next_pods(&self, results: &mut Results) -> WithinSteps<BTreeSet<CohortId>> {
        let mut explained = BTreeSet::new();
        if !matches!(self.changed.scenario.change, Change::Edit(_)) {
            return Ok(explained);
        }
        let roster = &self.study.roster;
        let reach = Reach::of(self.changed);
        for (position, cohort) in roster.cohorts.iter().enumerate() {
            let is_deleted = |pod: PodId| self.departures.get(&pod) == Some(&Departure::Deleted);
            let loses_pods = roster.in_cohort(position).any(is_deleted) && self.has_waiting_pods(position);
            if loses_pods || !reach.may_bear_on(self.changed, cohort) {
                continue;
            }
            let Some(shortage) = shortage::find(self.changed, &reach, cohort, self.steps)? else { continue };
            let result = results.of_cohort(cohort);
            let (outcome, why) = match &shortage.provider {
                Some(provider) => {
                    (Outcome::Waits, explain::with_provider(self.changed, cohort, shortage.cause.why, provider))
                }
                None => stranded_unless_in_flux(cohort, shortage.cause.why),
            };
            let cause = RuleCause { why, rule: strands_workloads::RULE.id };
            add_unless_doubted(result, shortage.doubt, outcome, ("will", &shortage.problem), &cause);
            explained.insert(position);
        }
        Ok(explained)
    }

    fn has_waiting_pods(&self, cohort: CohortId) -> bool {
        self.tallies.by_cohort.get(&cohort).is_some_and(|tally| tally.waiting.is_some())
    }

    fn add_replacements(&self, position: CohortId, pods: &[PodId], result: &mut WorkloadResult) -> WithinSteps<()> {
        let cohort = &self.study.roster.cohorts[position];
        let doubt = self.doubt_about(cohort, false);
        if let Some(doubt) = &doubt {
            result.set_unknown(doubt);
        }
        let untouched = Tally::default();
        let tally = self.tallies.by_cohort.get(&position).unwrap_or(&untouched);
        if tally.comes_back {
            add_return(self, cohort, result);
        }
        let total = self.study.roster.in_workload_of(position).len() as u64;
        let Some((waiting, cause)) = &tally.waiting else {
            // A budget, or a zone that evicts nothing, may hide what would come of the evictions.
            if !tally.refused.is_empty() || pods.iter().any(|pod| self.departures.get(pod) == Some(&Departure::Spared))
            {
                self.add_proof(position, pods, result)?;
            }
            if let Some(cause) = &tally.quota_race {
                add_unless_doubted(result, doubt, Outcome::Waits, ("may", "have a pod waiting for quota"), cause);
            }
            return Ok(());
        };
        // The plays gave each replacement the larger of two sizes.
        let was_raised = cohort.replacement(self.study.view).next.differences.has_larger_pod;
        let resized = cohort.resized.clone().or(was_raised.then_some(NotJudged::RequestsAreRaised));
        let doubt = doubt.or(resized.map(|resized| resized.to_string()));
        let left_over = *waiting as u64;
        let waiting = share_of_pods(left_over, total);
        if pods.iter().all(|pod| self.departures.get(pod) == Some(&Departure::Unsuited)) {
            let problem = format!("have {waiting} waiting once they are replaced");
            add_unless_doubted(result, doubt, Outcome::Waits, ("will", &problem), cause);
            return Ok(());
        }

        let (verb, problem) = if tally.plays_with_waiting < self.tallies.plays {
            ("may", format!("have {waiting} waiting, depending on the order in which pods are placed"))
        } else {
            ("will", format!("have {waiting} waiting"))
        };
        let mut cause = cause.clone();
        match self.add_proof(position, pods, result)? {
            Proof::Added => return Ok(()),
            Proof::FallsShort(by_limit, mut why) => {
                if left_over > by_limit && cause.why.path != why.path {
                    why.cause = format!("{}, and for {by_limit} of them {}", cause.why.cause, why.cause);
                }
                cause.why = why;
            }
            Proof::None => {}
        }
        add_unless_doubted(result, doubt, Outcome::Waits, (verb, &problem), &cause);
        Ok(())
    }

    /// `pods` are those of the cohort that are displaced.
    fn add_proof(&self, position: CohortId, pods: &[PodId], result: &mut WorkloadResult) -> WithinSteps<Proof> {
        let cohort = &self.study.roster.cohorts[position];
        let mut split = self.split(position, |pod| self.departures.contains_key(&pod));
        if cohort.takes_turns() {
            split.kept.clear();
        }
        let found = self.prover(cohort, &self.changed.after(), self.steps).beside_kept_pods(&split, &[], 0)?;
        let Some(Stranding { on_existing_nodes, for_good, cause: RuleCause { why, rule }, provider, doubt }) = found
        else {
            return Ok(Proof::None);
        };
        let wanted = split.wanted.len() as u64;
        let was_waiting = wanted.saturating_sub(pods.len() as u64);
        let lost = if cohort.takes_turns() && for_good < wanted { 0 } else { for_good.saturating_sub(was_waiting) };
        if lost == 0 {
            return Ok(match provider {
                _ if was_waiting > 0 => Proof::None,
                Some(provider) => {
                    Proof::FallsShort(on_existing_nodes, explain::with_provider(self.changed, cohort, why, &provider))
                }
                None => Proof::FallsShort(on_existing_nodes, why),
            });
        }
        let share = share_of_pods(lost, self.study.roster.in_workload_of(position).len() as u64);
        let (outcome, why) = stranded_unless_in_flux(cohort, why);
        let problem = match outcome {
            Outcome::Stranded => format!("lose {share} for good"),
            _ => format!("have {share} waiting"),
        };
        add_unless_doubted(result, doubt, outcome, ("will", &problem), &RuleCause { why, rule });
        Ok(Proof::Added)
    }

    pub fn split(&self, cohort: CohortId, has_left: impl Fn(PodId) -> bool) -> Split<'a> {
        let roster = &self.study.roster;
        let mut split = Split::default();
        for pod in roster.in_cohort(cohort) {
            match (roster.bound(pod), has_left(pod)) {
                (Some(bound), false) => split.kept.push(bound),
                (bound, _) => {
                    split.displaced.extend(bound);
                    split.wanted.push(Wanted { old: roster.pods[pod].footprint, ordinal: roster.ordinal(pod) });
                }
            }
        }
        split
    }

    /// `view` has the nodes as they are at the time in question.
    pub fn prover<'p>(&'p self, cohort: &'p Cohort<'a>, view: &'p View<'p>, steps: &'p Steps<'p>) -> Prover<'p, 'a> {
        let pod = &cohort.replacement(self.study.view).mildest;
        let mut tolerations = pod.tolerations.iter().chain(&pod.possible_tolerations);
        let ignores_cordon =
            pod.skips_scheduler() || tolerations.any(|toleration| toleration.reaches(UNSCHEDULABLE_TAINT, NO_SCHEDULE));
        let may_come_back = self.changed.scenario.change == Change::Drain && ignores_cordon;
        let closed = (!may_come_back).then_some(&self.changed.out_of_service);
        Prover { changed: self.changed, view, cohort, closed, steps }
    }

    /// If the cohort is `explained`, a finding of its own says why its replacements wait.
    fn add_preemption(&self, tally: &Tally, explained: bool, results: &mut Results) {
        let roster = &self.study.roster;
        let Some(&(first, _)) = tally.preempted.first() else { return };
        let is_certain = tally.plays_with_preemption == self.tallies.plays;
        let verb = if is_certain { "will" } else { "may" };
        let takers: BTreeSet<_> = tally.preempted.iter().map(|(_, by)| &roster.cohort_of(*by).subject).collect();
        let mut cause = format!("a pod of {} needs the room, and has a higher priority", list(takers));
        if !explained && let Some((_, waits)) = &tally.waiting {
            cause += &format!(". Its replacement {verb} wait, as {}", waits.why.cause);
        }
        let why = because(cause, "Add room first.");
        for (victim, _) in &tally.preempted {
            let result = results.of_pod(roster, *victim);
            result.pods.push(roster.pods[*victim].name.clone());
            if roster.cohort_of(first).controller == Controller::None {
                let problem = format!("{verb} be preempted, and never made again");
                result.add(Outcome::Lost, (losses::LOST_POD, "preempted"), &problem, &why);
            } else {
                let problem = format!("{verb} have {} preempted", count(tally.preempted.len(), "pod"));
                result.add(Outcome::Waits, (pending::RULE.id, "preempted"), &problem, &why);
            }
        }
        let victims: Vec<PodId> = tally.preempted.iter().map(|(victim, _)| *victim).collect();
        losses::add_job_failure(self, &victims, verb, results.of_pod(roster, first));
    }
}

/// A StatefulSet's replacement is of its newest revision already, so no rollout helps it.
fn stranded_unless_in_flux(cohort: &Cohort, why: Explanation) -> (Outcome, Explanation) {
    if !cohort.is_in_flux() || cohort.next_revision == NextRevision::Newest {
        return (Outcome::Stranded, why);
    }
    let fix = "Let its rollout or its scale-down finish first, since this goes by the pods as they are.";
    (Outcome::Waits, Explanation { fix: fix.into(), ..why })
}

/// With a doubt, the finding is only what would become of an ordinary pod like it.
pub fn add_unless_doubted(
    result: &mut WorkloadResult,
    doubt: Option<String>,
    outcome: Outcome,
    (verb, problem): (&str, &str),
    cause: &RuleCause,
) {
    match doubt {
        Some(doubt) => {
            result.set_unknown(&doubt);
            result.add(Outcome::Unknown, (cause.rule, ""), &format!("may {problem}"), &cause.why);
        }
        None => result.add(outcome, (cause.rule, ""), &format!("{verb} {problem}"), &cause.why),
    }
}

fn add_return<'a>(judge: &Judge<'_, 'a>, cohort: &Cohort<'a>, result: &mut WorkloadResult) {
    if cohort.replacement(judge.study.view).pod().skips_scheduler() {
        let why = because("its template has a nodeName", "Select the node by a label instead.");
        result.add(Outcome::Moves, (node_name::RULE.id, ""), "will come back to its drained node", &why);
    } else {
        let why = because("it tolerates a cordon", "Give its tolerations keys, and leave out that of a cordon.");
        result.add(Outcome::Moves, (tolerates_everything::RULE.id, "cordon"), "may come back to a drained node", &why);
    }
}
