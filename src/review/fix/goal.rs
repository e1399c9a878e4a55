//! Which findings a fix has to end, and what else it must not bring about.

use crate::dry_run::NotJudged;
use crate::model::{Category, Departure, Finding, Softening, Verdict};
use crate::review::Report;
use crate::rules::{stuck_pod, unschedulable};

/// A finding, with the position of its workload among the groups of the object.
pub type Fault<'a> = (usize, &'a Finding);

pub struct Goal {
    targets: Vec<(usize, Finding)>,
    /// The other findings of the object as it is, which may stay.
    others: Vec<(usize, Finding)>,
    is_about_denials: bool,
    was_judged: bool,
}

pub enum Progress<'a> {
    /// No further edit can make this a fix.
    Lost,
    Blocked(Fault<'a>),
    /// The goal is met, though some pods wait or the next update would hang.
    Flawed(Fault<'a>),
    Met,
}

fn faults(reports: &[Report]) -> impl Iterator<Item = Fault<'_>> {
    let findings =
        reports.iter().enumerate().flat_map(|(group, report)| report.findings.iter().map(move |one| (group, one)));
    findings.filter(|(_, finding)| !finding.is_on_trial() && !finding.is_excepted())
}

/// A denial, or a finding that would be one if the workload were new. A grandfathered violation of a policy is neither.
fn is_grave(finding: &Finding, report: &Report) -> bool {
    let is_fatal = finding.category.keeps_pods_from_running() && finding.category != Category::Pending;
    finding.is_denial_if_enforced()
        || finding.would_be_denied && finding.category != Category::Policy
        || finding.spared_by() == Some(Softening::Kustomization)
        || is_fatal && report.verdict == Verdict::Unschedulable && !report.is_idle
}

impl Goal {
    pub fn of_denials(reports: &[Report]) -> Self {
        Self { is_about_denials: true, ..Self::new(reports, |(group, finding)| is_grave(finding, &reports[group])) }
    }

    /// The warnings of a rule for which the `proposing` review has a proposal.
    pub fn of_warnings(rule: &str, reports: &[Report], proposing: &[Report]) -> Self {
        Self::new(reports, |(group, finding)| {
            let has_proposal =
                |(at, same): Fault| at == group && same.id() == finding.id() && !same.proposals.is_empty();
            finding.rule == rule && !is_grave(finding, &reports[group]) && faults(proposing).any(has_proposal)
        })
    }

    fn new(reports: &[Report], is_target: impl Fn(Fault) -> bool) -> Self {
        let owned = faults(reports).map(|(group, finding)| (group, finding.clone()));
        let (targets, others) = owned.partition(|(group, finding)| is_target((*group, finding)));
        let was_judged = reports.iter().all(|report| report.not_judged.is_none());
        Self { targets, others, is_about_denials: false, was_judged }
    }

    pub fn is_about(&self, group: usize, finding: &Finding) -> bool {
        !finding.is_on_trial() && self.targets.iter().any(|(at, target)| *at == group && target.id() == finding.id())
    }

    /// A finding that these reports lack rests on more than the object, so no review could show that it has ended.
    pub fn has_all_targets_in(&self, reports: &[Report]) -> bool {
        let is_there = |(group, target): &(usize, Finding)| {
            faults(reports).any(|(at, finding)| at == *group && finding.id() == target.id())
        };
        !self.targets.is_empty() && self.targets.iter().all(is_there)
    }

    /// The pods of a workload with a lint run, so its fix is not worth their number or their size.
    pub fn is_worth(&self, (group, finding): Fault, departure: Departure) -> bool {
        let is_about_lint = self.targets.iter().all(|(_, target)| target.category == Category::Lint);
        self.is_about_denials || !is_about_lint || self.is_about(group, finding) || departure <= Departure::Guess
    }

    pub fn target_count(&self) -> usize {
        self.targets.len()
    }

    /// Whether an edit has put beyond judgement a workload that was not.
    pub fn loses_verdict(&self, reports: &[Report]) -> bool {
        self.was_judged && reports.iter().any(|report| report.not_judged.is_some())
    }

    pub fn progress<'a>(&self, reports: &'a [Report]) -> Progress<'a> {
        // A misspelt field may be the cause of any other fault, and a correction may spare a guess.
        let blocking = faults(reports).filter(|fault| self.is_blocked_by(*fault, reports));
        let urgency = |(_, finding): &Fault| {
            let least = finding.proposals.iter().map(|proposal| proposal.departure).min();
            let is_syntax = finding.category == Category::Syntax;
            (least.is_none(), !is_syntax, is_syntax && least != Some(Departure::Correction))
        };
        if let Some(fault) = blocking.min_by_key(urgency) {
            return Progress::Blocked(fault);
        }
        // A workload that wants no pod yet is mended too. Only a DaemonSet for nodes that the cluster lacks stays as it is.
        let is_curable = |(_, finding): &Fault| finding.rule == unschedulable::RULE.id && !finding.proposals.is_empty();
        if let Some(fault) = faults(reports).find(is_curable).filter(|_| self.is_about_denials) {
            return Progress::Blocked(fault);
        }
        let is_lost = |report: &Report| match report.not_judged {
            Some(NotJudged::OutOfSteps) => true,
            Some(NotJudged::NotUnderstood) => self.is_about_denials,
            _ => self.is_about_denials && report.verdict == Verdict::Unschedulable && !report.is_idle,
        };
        if reports.iter().any(is_lost) {
            return Progress::Lost;
        }
        let flaw = faults(reports).find(|(_, finding)| self.is_about_denials && is_flaw(finding));
        flaw.map_or(Progress::Met, Progress::Flawed)
    }

    /// The fix of a warning must bring no other trouble, while that of a denial is worth having even with a flaw.
    fn is_blocked_by(&self, (group, finding): Fault, reports: &[Report]) -> bool {
        let known = self.others.iter().filter(|(at, _)| *at == group).map(|(_, known)| known);
        let is_trouble = is_grave(finding, &reports[group]) || !self.is_about_denials && is_flaw(finding);
        self.is_about(group, finding) && finding.ending.is_none() || is_trouble && finding.is_news_beside(known)
    }
}

/// A pod that has to be deleted is no flaw of a fix, since every update needs that.
fn is_flaw(finding: &Finding) -> bool {
    matches!(finding.category, Category::Pending | Category::Deadlock)
        && finding.ending.is_none()
        && finding.rule != stuck_pod::RULE.id
}
