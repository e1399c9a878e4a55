//! Follows each proposal, and those for the faults that it uncovers, until the goal is met.

use super::chain::Chain;
use super::goal::{Fault, Goal, Progress};
use super::subject::{Reviewed, Subject};
use crate::model::finding::clean;
use crate::model::fix::sentence;
use crate::model::{Category, Edit, Ending, Fix, Proposal, Safety, Verdict};
use crate::rules::stuck_pod;
use crate::scheduler::steps::Steps;

/// Of one fault.
const MAX_PROPOSALS: usize = 6;
/// The reviews that may follow from one first proposal, besides one for each finding that the fix has to end.
const SPARE_REVIEWS: usize = 14;

struct Candidate {
    chain: Chain,
    fix: Fix,
    is_flawed: bool,
}

pub struct Outcome {
    pub fixes: Vec<Fix>,
    /// Some proposal was tried to its end, and none worked.
    pub is_refuted: bool,
}

pub struct Search<'a> {
    subject: &'a Subject<'a>,
    goal: &'a Goal,
    wanted: usize,
    steps: &'a Steps<'a>,
    reviews_left: usize,
    tried: Vec<Vec<Edit>>,
    has_reviewed: bool,
    found: Vec<Candidate>,
}

impl Candidate {
    fn rank(&self) -> (Safety, bool, usize) {
        (self.fix.safety, self.is_flawed, self.chain.distance)
    }
}

impl<'a> Search<'a> {
    pub fn new(subject: &'a Subject<'a>, goal: &'a Goal, wanted: usize, steps: &'a Steps<'a>) -> Self {
        let (tried, found) = Default::default();
        Self { subject, goal, wanted, steps, reviews_left: 0, tried, has_reviewed: false, found }
    }

    pub fn run(mut self, start: &Reviewed) -> Outcome {
        if let Progress::Blocked(fault) = self.goal.progress(&start.reports) {
            for proposal in self.proposals_for(fault, start) {
                let best = self.best();
                let is_settled = best.first().is_some_and(|first| first.fix.safety == Safety::Safe);
                let is_no_better =
                    |last: &&Candidate| !last.is_flawed && last.chain.distance <= proposal.departure as usize;
                if !is_settled && !best.get(self.wanted - 1).is_some_and(is_no_better) {
                    self.reviews_left = self.goal.target_count() + SPARE_REVIEWS;
                    self.follow(Chain::default().then(&proposal));
                }
            }
        }
        let fixes = Vec::from_iter(self.best().into_iter().map(|candidate| candidate.fix.clone()));
        Outcome { is_refuted: fixes.is_empty() && self.has_reviewed && self.steps.charge(0).is_ok(), fixes }
    }

    fn proposals_for(&self, (group, finding): Fault, reviewed: &Reviewed) -> Vec<Proposal> {
        let mut proposals: Vec<Proposal> = Vec::new();
        let worthy = finding.proposals.iter().filter(|one| self.goal.is_worth((group, finding), one.departure));
        for proposal in worthy.filter_map(|proposal| self.subject.adopt(group, proposal, &reviewed.edited)) {
            if proposals.iter().all(|known| known.edits != proposal.edits) {
                proposals.push(proposal);
            }
        }
        proposals.sort_by_key(|proposal| proposal.departure);
        proposals.truncate(MAX_PROPOSALS);
        proposals
    }

    /// Returns whether the chain has led to a fix without a flaw.
    fn follow(&mut self, chain: Chain) -> bool {
        if self.reviews_left == 0 || self.tried.contains(&chain.edits) {
            return false;
        }
        self.reviews_left -= 1;
        self.tried.push(chain.edits.clone());
        let Some(reviewed) = self.subject.review(&chain.edits, self.steps) else { return false };
        self.has_reviewed = true;
        let fault = match self.goal.progress(&reviewed.reports) {
            Progress::Lost => return false,
            Progress::Met => {
                let (chain, reviewed) = self.without_needless_steps(chain, reviewed);
                return self.keep(&chain, &reviewed, false);
            }
            Progress::Flawed(fault) => {
                self.keep(&chain, &reviewed, true);
                fault
            }
            Progress::Blocked(fault) => fault,
        };
        let mut longer =
            Vec::from_iter(self.proposals_for(fault, &reviewed).iter().map(|proposal| chain.clone().then(proposal)));
        longer.sort_by_key(|chain| chain.distance);
        longer.into_iter().any(|chain| self.follow(chain))
    }

    /// A later step may cure the fault of an earlier one too, as when a second toleration leads to other nodes.
    fn without_needless_steps(&self, mut chain: Chain, mut reviewed: Reviewed) -> (Chain, Reviewed) {
        for step in chain.optional_steps().into_iter().take(MAX_PROPOSALS) {
            let shorter = chain.without(step);
            if let Some(again) = self.subject.review(&shorter.edits, self.steps)
                && matches!(self.goal.progress(&again.reports), Progress::Met)
                && !self.goal.loses_verdict(&again.reports)
            {
                (chain, reviewed) = (shorter, again);
            }
        }
        (chain, reviewed)
    }

    /// A choice is made for the author only if it is seen to work. What they plainly meant needs no such proof.
    fn keep(&mut self, chain: &Chain, reviewed: &Reviewed, is_flawed: bool) -> bool {
        let loses_verdict = self.goal.loses_verdict(&reviewed.reports);
        if loses_verdict && chain.safety() == Safety::Unsafe {
            return false;
        }
        let sequel = if loses_verdict { "Whether it then runs is not judged.".into() } else { sequel(reviewed) };
        let fix = Fix {
            title: clean(&format!("{} {sequel}", sentence(&chain.edits, &self.subject.pod_spec_path()))),
            safety: chain.safety(),
            operations: reviewed.operations.clone(),
            verdict: reviewed.reports.iter().map(|report| report.verdict).min().unwrap_or(Verdict::Unknown),
        };
        self.found.push(Candidate { chain: chain.clone(), fix, is_flawed });
        true
    }

    /// Leaves out what only adds to a better fix, and a flawed choice where there is one without a flaw.
    fn best(&self) -> Vec<&Candidate> {
        let mut ranked = Vec::from_iter(&self.found);
        ranked.sort_by_key(|candidate| candidate.rank());
        let mut best: Vec<&Candidate> = Vec::new();
        for candidate in ranked {
            let is_outdone = best.iter().any(|better| {
                let is_as_good = better.is_flawed <= candidate.is_flawed;
                is_as_good && candidate.chain.includes(&better.chain) || candidate.is_flawed && !better.is_flawed
            });
            if !is_outdone {
                best.push(candidate);
            }
        }
        best.truncate(self.wanted);
        best
    }
}

/// What is left to happen after a fix.
fn sequel(reviewed: &Reviewed) -> String {
    let findings = reviewed.reports.iter().flat_map(|report| &report.findings);
    let (stuck, others): (Vec<_>, Vec<_>) = findings.partition(|finding| finding.rule == stuck_pod::RULE.id);
    let left = others.iter().find(|finding| matches!(finding.category, Category::Pending | Category::Deadlock));
    let unschedulable = reviewed.reports.iter().find(|report| report.verdict == Verdict::Unschedulable);
    let prospect = match left.map(|finding| (finding.category, finding.ending)) {
        _ if unschedulable.is_some_and(|report| report.is_idle) => "It then matches no node.",
        // Only the fix of a warning leaves that.
        _ if unschedulable.is_some() => "It still cannot run.",
        Some((Category::Deadlock, _)) => "Its next update would hang.",
        Some((_, Some(Ending::NewNode))) => "It then waits for a new node.",
        Some((_, Some(Ending::Turns))) => "It then runs its pods in turns.",
        Some((_, None)) => "It then has to wait.",
        None => "",
    };
    format!("{} {prospect}", stuck.first().map_or("", |stuck| &stuck.help)).trim().into()
}
