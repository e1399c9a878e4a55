//! What one review concludes about one workload.

use super::assess::Assessment;
use super::decide::Decision;
use crate::cluster::evidence::Kinds;
use crate::cluster::kinds::resource_quota::Used;
use crate::cluster::{NodeId, NodeSet};
use crate::dry_run::quota::Trouble;
use crate::dry_run::{NotJudged, Succession};
use crate::model::{Action, Category, Finding, Footprint, Softening, Str, Verdict};
use crate::request::Request;
use crate::view::View;

#[derive(Clone, Debug)]
pub struct Report {
    pub verdict: Verdict,
    pub replicas: u64,
    /// The workload wants no pod at present.
    pub is_idle: bool,
    pub placements: Vec<NodeId>,
    pub feasible_nodes: NodeSet,
    pub summary: Option<String>,
    pub findings: Vec<Finding>,
    /// Why the verdict is `unknown`.
    pub not_judged: Option<NotJudged>,
    /// The kinds in which a recent change could lift a denial. A live view has to confirm them first.
    pub denial_rests_on: Kinds,
    /// The answer could change with the workload's revisions. If they were not fetched, they have to be.
    pub rests_on_history: bool,
    /// An exception for an owner above the workload's controller could change the answer.
    pub rests_on_ancestors: bool,
    /// A policy on trial under which it could not be judged, and why.
    pub unknown_on_trial: Vec<(Str, NotJudged)>,
    /// The workload was sent with other objects, and one that comes later could lift its denial.
    pub may_be_out_of_order: bool,
    pub footprint: Footprint,
    /// The API server will not let some of its next pods be made, for now or for good.
    pub is_held_at_creation: bool,
    /// Only for a workload that is applied with others.
    pub succession: Option<Box<Succession>>,
    /// What is used of its namespace's quotas once it is through.
    pub quota_usage: Vec<Used>,
    pub quota_trouble: Option<Trouble>,
}

impl Report {
    pub(super) fn new(request: &Request, assessment: Assessment, decision: Decision) -> Self {
        let mut outcome = assessment.outcome;
        outcome.placements.truncate(assessment.replicas as usize);
        let could_be_lifted = |finding: &Finding| {
            finding.action == Action::Deny && matches!(finding.category, Category::Unschedulable | Category::Policy)
        };
        let may_be_out_of_order = request.release().is_some() && decision.findings.iter().any(could_be_lifted);
        let rests_on_history = decision.rests_on_history || assessment.not_judged == Some(NotJudged::UnknownRevision);
        let not_judged = match decision.gap {
            Some(gap) => Some(NotJudged::IncompleteView(gap)),
            None if decision.findings.iter().any(|finding| finding.softened == Some(Softening::UnknownVersion)) => {
                Some(NotJudged::DependsOnVersion)
            }
            None => assessment.not_judged,
        };
        let verdict = if not_judged.is_some() { Verdict::Unknown } else { outcome.verdict };
        let mut findings = decision.findings;
        for finding in &mut findings {
            let is_fatal =
                matches!(finding.category, Category::Unschedulable | Category::Contradiction | Category::Rejected);
            finding.strands = is_fatal && verdict == Verdict::Unschedulable && !assessment.is_idle;
        }
        Self {
            verdict,
            replicas: assessment.replicas,
            placements: outcome.placements,
            feasible_nodes: outcome.first_feasible,
            summary: outcome.summary,
            findings,
            not_judged,
            denial_rests_on: decision.denial_rests_on,
            rests_on_history,
            rests_on_ancestors: decision.rests_on_ancestors,
            unknown_on_trial: Vec::new(),
            is_idle: assessment.is_idle,
            may_be_out_of_order,
            footprint: assessment.footprint,
            is_held_at_creation: assessment.is_held_at_creation,
            succession: assessment.succession,
            quota_usage: assessment.quota_usage,
            quota_trouble: assessment.quota_trouble,
        }
    }

    /// `informed` counts the sidecars, and so has the truer figures and advice. Only this report, which goes by the
    /// template, may deny.
    pub(super) fn informed_by(self, mut informed: Self) -> Self {
        if informed.not_judged.is_some() && self.verdict == Verdict::Fits {
            return Self { verdict: Verdict::Unknown, not_judged: informed.not_judged, ..self };
        } else if informed.not_judged.is_some() {
            return self;
        }
        let strands = self.findings.iter().any(|finding| finding.strands);
        for finding in &mut informed.findings {
            finding.strands &= strands;
        }
        for denial in self.findings.iter().filter(|finding| finding.is_denial_if_enforced()) {
            let Some(same) = informed.findings.iter_mut().find(|finding| finding.id() == denial.id()) else {
                return self;
            };
            let Finding { path, message, help, proposals, .. } = same.clone();
            *same = Finding { path, message, help, proposals, ..denial.clone() };
        }
        Self {
            denial_rests_on: self.denial_rests_on,
            rests_on_history: self.rests_on_history,
            may_be_out_of_order: self.may_be_out_of_order,
            ..informed
        }
    }

    /// `narrowed` has the node selector of the namespace. The plugin that adds it may be off, so neither verdict is sure.
    pub(super) fn narrowed_to(self, narrowed: Self) -> Self {
        if narrowed.verdict > self.verdict && narrowed.not_judged.is_none() {
            return self;
        }
        let verdict = self.verdict;
        let report = self.informed_by(narrowed);
        if report.verdict == verdict || report.not_judged.is_some() {
            return report;
        }
        Self { verdict: Verdict::Unknown, not_judged: Some(NotJudged::DependsOnNodeSelector), ..report }
    }

    /// What would keep pods from running if the update were `edited` keeps this report from being an all-clear.
    pub(super) fn add_doubts_of(&mut self, mut edited: Self) {
        if self.verdict == Verdict::Fits && edited.verdict != Verdict::Fits {
            self.verdict = Verdict::Unknown;
            self.not_judged = edited.not_judged.or(Some(NotJudged::FreeTextLeftOut));
        }
        edited.findings.retain(|finding| {
            finding.category.keeps_pods_from_running() && self.findings.iter().all(|known| known.id() != finding.id())
        });
        self.findings.append(&mut edited.findings);
    }

    /// Why the lack of a denial is no all-clear.
    pub fn why_not_clear(&self, view: &View, namespace: &str) -> Option<String> {
        match &self.not_judged {
            _ if !self.is_allowed() => None,
            // The workload will make no pod, so there is nothing to judge.
            Some(NotJudged::Finished) => None,
            Some(reason) => Some(reason.to_string()),
            None if view.lacks_namespace(namespace) => Some(NotJudged::UnseenNamespace.to_string()),
            None => None,
        }
    }

    /// Why the lack of a warning from the trials is no all-clear.
    pub fn why_not_tried(&self) -> Option<String> {
        let (policy, reason) = self.unknown_on_trial.first()?;
        self.is_allowed().then(|| format!("under PlacementPolicy {policy}, which is on trial, {reason}"))
    }

    pub fn is_allowed(&self) -> bool {
        self.findings.iter().all(|finding| finding.action != Action::Deny)
    }
}
