//! What a scenario comes to for each workload.

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use super::cohort::Subject;
use super::cohort::{Cohort, Controller};
use super::roster::{PodId, Roster};
use crate::model::finding::clean;
use crate::model::{FieldPath, Finding, Owner, Str, Workload};
use crate::review::{Report, decide};
use crate::scheduler::wording::Explanation;

/// From the mildest to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Outcome {
    Moves,
    Unknown,
    Lost,
    Waits,
    Stranded,
    Blocks,
}

impl Outcome {
    pub const WORST_FIRST: [Self; 6] =
        [Self::Blocks, Self::Stranded, Self::Waits, Self::Lost, Self::Unknown, Self::Moves];
}

#[derive(Debug)]
pub struct WorkloadResult {
    pub subject: Subject,
    /// The custom resource that controls the workload.
    pub owner: Option<Owner>,
    pub outcome: Outcome,
    /// The pods that are displaced or preempted, by name.
    pub pods: Vec<Str>,
    /// The worst first.
    pub findings: Vec<(Effect, Finding)>,
    pub unknown_because: Option<String>,
}

/// What a finding means for its workload.
#[derive(Debug)]
pub struct Effect {
    pub outcome: Outcome,
    /// The finding's message without its subject, for a reader who has just been told which workload is meant.
    pub predicate: String,
}

impl WorkloadResult {
    /// `id` is a rule, and a key that tells this fault from the rule's others. `problem` follows the workload's name.
    pub(super) fn add(&mut self, outcome: Outcome, id: (&'static str, &str), problem: &str, why: &Explanation) {
        let place = if why.path.is_empty() { String::new() } else { format!(" ({})", why.path) };
        let mut predicate = format!("{problem}: {}{place}.", why.cause);
        if let Some(Owner { kind, name }) = &self.owner {
            predicate += &format!(" It belongs to the {kind} {name}.");
        }
        let message = format!("{} {predicate}", self.subject);
        let finding = decide::of_preview(id, &why.path, &message, &why.fix);
        self.outcome = self.outcome.max(outcome);
        if self.findings.iter().all(|(_, known)| *known != finding) {
            self.findings.push((Effect { outcome, predicate: clean(&predicate) }, finding));
        }
    }

    pub(super) fn set_unknown(&mut self, because: &str) {
        self.outcome = self.outcome.max(Outcome::Unknown);
        self.unknown_because.get_or_insert_with(|| clean(because));
    }
}

/// For a cause that is in no field of the workload.
pub(super) fn because(cause: impl Into<String>, fix: impl Into<String>) -> Explanation {
    Explanation { path: FieldPath::default(), cause: cause.into(), fix: fix.into() }
}

#[derive(Default)]
pub(super) struct Results(BTreeMap<Subject, WorkloadResult>);

impl Results {
    pub fn of_cohort(&mut self, cohort: &Cohort) -> &mut WorkloadResult {
        let owner = cohort.workload.and_then(|workload| workload.raw.custom_owner());
        self.of_subject(cohort.subject.clone(), owner)
    }

    /// A pod without a controller is a workload of its own.
    pub fn of_pod(&mut self, roster: &Roster, pod: PodId) -> &mut WorkloadResult {
        let cohort = roster.cohort_of(pod);
        if cohort.controller != Controller::None {
            return self.of_cohort(cohort);
        }
        self.of_subject(Subject { name: roster.pods[pod].name.clone(), ..cohort.subject.clone() }, None)
    }

    pub fn of_workload(&mut self, workload: &Workload) -> &mut WorkloadResult {
        self.of_subject(Subject::of(workload), workload.raw.custom_owner())
    }

    /// Adds what keeps the pods of an applied workload from running, unless a play has shown as much.
    pub fn add_review(&mut self, workload: &Workload, report: &Report) {
        if let Some(found) = report.findings.iter().find(|finding| finding.affected_replicas > 0) {
            let result = self.of_workload(workload);
            // A DaemonSet's trouble may go with the nodes of the scenario.
            let outcome = if found.strands && !workload.is_daemon() { Outcome::Stranded } else { Outcome::Waits };
            if result.outcome < Outcome::Waits {
                let effect = Effect { outcome, predicate: format!("is held up once applied: {}", found.message) };
                result
                    .findings
                    .push((effect, decide::of_preview(found.id(), &found.path, &found.message, &found.help)));
                result.outcome = outcome;
            }
        } else if let Some(reason) = &report.not_judged {
            self.of_workload(workload).set_unknown(&reason.to_string());
        }
    }

    fn of_subject(&mut self, subject: Subject, owner: Option<Owner>) -> &mut WorkloadResult {
        self.0.entry(subject).or_insert_with_key(|subject| WorkloadResult {
            subject: subject.clone(),
            owner,
            outcome: Outcome::Moves,
            pods: Vec::new(),
            findings: Vec::new(),
            unknown_because: None,
        })
    }

    pub fn worst_first(self) -> Vec<WorkloadResult> {
        let mut results: Vec<WorkloadResult> = self.0.into_values().collect();
        for result in &mut results {
            result.pods.sort_unstable();
            result.pods.dedup();
            result.findings.sort_by_key(|(effect, _)| Reverse(effect.outcome));
        }
        results.sort_by_key(|result| Reverse(result.outcome));
        results
    }
}
