//! The one entry point, for the webhook and every command:
//!
//! ```text
//! read -> compare -> prepare -> simulate -> rules -> decide
//! ```
//!
//! It does no I/O. Where it lacks something it says so, and the caller may fetch that and ask again.

mod alternatives;
mod assess;
mod autoscaled;
pub mod batch;
mod blame;
pub mod companions;
mod decide;
pub mod denials;
mod excuses;
mod free_text;
mod injected;
pub mod mutate;
mod partition;
pub mod policy_advice;
pub mod trial;
pub mod why;

use self::assess::{Assessment, Depth, assess};
use self::decide::{Decision, decide};
use crate::cluster::evidence::Kinds;
use crate::cluster::kinds::resource_quota::Used;
use crate::cluster::{NodeId, NodeSet};
use crate::compare::{Changes, TemplateChange, compare};
use crate::model::Str;
use crate::model::finding::{Action, Category, Finding, Verdict};
use crate::model::pod::Footprint;
use crate::request::Request;
pub use crate::scheduler::allowance::STEP_BUDGET;
use crate::scheduler::budget::Budget;
use crate::simulate::NotJudged;
use crate::simulate::quota::Trouble;
use crate::view::View;

#[derive(Clone, Debug)]
pub struct Report {
    pub verdict: Verdict,
    pub replicas: u64,
    /// It wants no pod at present.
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
    /// Likewise with the owners above its controller, which may have an exception.
    pub rests_on_ancestors: bool,
    /// A policy on trial under which it could not be judged, and why.
    pub unknown_on_trial: Vec<(Str, NotJudged)>,
    /// It was sent with other objects, and one that comes later could lift its denial.
    pub may_be_out_of_order: bool,
    pub footprint: Footprint,
    /// The API server will not let some of its next pods be made, for now or for good.
    pub is_held_at_creation: bool,
    /// What is used of its namespace's quotas once it is through.
    pub quota_usage: Vec<Used>,
    pub quota_trouble: Option<Trouble>,
}

impl Report {
    fn new(request: &Request, assessment: Assessment, decision: Decision) -> Self {
        let mut outcome = assessment.outcome;
        outcome.placements.truncate(assessment.replicas as usize);
        let could_be_lifted = |finding: &Finding| {
            finding.action == Action::Deny && matches!(finding.category, Category::Unschedulable | Category::Policy)
        };
        let may_be_out_of_order = request.release().is_some() && decision.findings.iter().any(could_be_lifted);
        let rests_on_history = decision.rests_on_history || assessment.not_judged == Some(NotJudged::UnknownRevision);
        let not_judged = match decision.gap {
            Some(gap) => Some(NotJudged::IncompleteView(gap)),
            None if decision.depends_on_version => Some(NotJudged::DependsOnVersion),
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
            quota_usage: assessment.quota_usage,
            quota_trouble: assessment.quota_trouble,
        }
    }

    /// Why the lack of a denial is no all-clear.
    pub fn why_not_clear(&self, view: &View, namespace: &str) -> Option<String> {
        match &self.not_judged {
            _ if !self.is_allowed() => None,
            // It will make no pod, so there is nothing to judge.
            Some(NotJudged::Finished) => None,
            Some(reason) => Some(reason.to_string()),
            None if view.lacks_namespace(namespace) => Some(NotJudged::UnseenNamespace.to_string()),
            None => None,
        }
    }

    /// The same for what the trials have found.
    pub fn why_not_tried(&self) -> Option<String> {
        let (policy, reason) = self.unknown_on_trial.first().filter(|_| self.is_allowed())?;
        Some(format!("under PlacementPolicy {policy}, which is on trial, {reason}"))
    }

    pub fn is_allowed(&self) -> bool {
        self.findings.iter().all(|finding| finding.action != Action::Deny)
    }
}

/// If the budget ends up spent, a larger one might say more. Otherwise any larger one gives the same report.
pub fn review(view: &View, request: &Request, budget: &Budget) -> Report {
    review_to_depth(view, request, Depth::of(request), budget)
}

/// Also for what an operator makes, where the question is why it does not run.
pub fn review_fully(view: &View, request: &Request, budget: &Budget) -> Report {
    review_to_depth(view, request, Depth::EveryRule, budget)
}

/// Policy and syntax alone, which take no steps.
pub fn review_policy(view: &View, request: &Request) -> Report {
    review_to_depth(view, request, Depth::PolicyAndSyntax, &Budget::new(0))
}

fn review_to_depth(view: &View, request: &Request, depth: Depth, budget: &Budget) -> Report {
    let changes = compare(request);
    let report = review_changes(view, request, changes, depth, budget);
    if !changes.may_edit_free_text || !report.is_allowed() {
        return report;
    }
    let if_edited = Changes { template: TemplateChange::Uncertain, ..changes };
    free_text::combine(report, review_changes(view, request, if_edited, depth, budget))
}

fn review_changes(view: &View, request: &Request, changes: Changes, depth: Depth, budget: &Budget) -> Report {
    let mut assessment = assess(view, request, &changes, depth, budget);
    let requests = std::mem::take(&mut assessment.injected);
    let proven = conclude(view, request, &changes, assessment, budget);
    if requests.is_empty() || proven.not_judged.is_some() {
        return proven;
    }
    let view = View { injected: Some(&requests), ..*view };
    let informed = assess(&view, request, &changes, depth, budget);
    injected::combine(proven, conclude(&view, request, &changes, informed, budget))
}

fn conclude(view: &View, request: &Request, changes: &Changes, mut assessment: Assessment, budget: &Budget) -> Report {
    let mut decision = decide(view, request, changes, &assessment, budget);
    if assessment.outcome.verdict == Verdict::Fits {
        decision.depends_on_version |= alternatives::fit_depends_on_version(view, request, changes, budget);
        if assessment.has_uncertain_defaults && alternatives::fit_depends_on_defaults(view, request, changes, budget) {
            assessment.not_judged.get_or_insert(NotJudged::DependsOnDefaults);
        }
    }
    Report::new(request, assessment, decision)
}

/// For an object of which nothing but its name is known.
pub fn review_unreadable(view: &View, request: &Request) -> Report {
    let request = Request { previous: None, ..*request };
    let assessment = Assessment::of_unreadable(view, &request);
    let decision = decide(view, &request, &Changes::default(), &assessment, &Budget::new(0));
    Report::new(&request, assessment, decision)
}

#[cfg(test)]
mod tests;
