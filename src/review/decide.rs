//! The decide step: gives each finding its action. This is where a denial becomes a warning.

use super::assess::Assessment;
use super::excuses::Excuses;
use crate::cluster::evidence::Kinds;
use crate::compare::Changes;
use crate::model::finding::{Action, Category, Finding, Softening};
use crate::model::pod::Owner;
use crate::model::text::{printable, truncated};
use crate::request::{Origin, Request};
use crate::rules::{Draft, Rule, apply_order};
use crate::scheduler::budget::Budget;
use crate::settings::Mode;
use crate::view::View;

const MAX_MESSAGE_CHARS: usize = 1500;
pub const SOFTENING_LEAD: &str = " Not denied, because";

#[derive(Default)]
pub struct Decision {
    pub findings: Vec<Finding>,
    pub denial_rests_on: Kinds,
    /// What the view lacks, if the verdict or a softened denial rests on it.
    pub gap: Option<String>,
    pub depends_on_version: bool,
    /// The workload's revisions could lift a denial, or bring one back.
    pub rests_on_history: bool,
}

pub fn decide(view: &View, request: &Request, changes: &Changes, assessment: &Assessment, budget: &Budget) -> Decision {
    let decider = Decider { view, request, assessment };
    let excuses = Excuses::new(view, request, changes, assessment, budget);
    let mut decision = Decision { gap: decider.gap_among(&assessment.verdict_rests_on), ..Decision::default() };
    for (rule, draft) in &assessment.drafts {
        let action = decider.configured_action(rule, draft);
        if action == Action::Ignore
            || rule.category == Category::Unschedulable && decider.has_contradiction_as_strict_as(action)
        {
            continue;
        }
        let mut finding = finding(rule, draft, action);
        if let Some(Owner { kind, name }) = request.workload.raw.custom_owner() {
            finding.message = clean(&format!("{} It belongs to the {kind} {name}.", finding.message));
            // A Pod that makes others is not edited itself.
            let place = if kind == "Pod" { "whatever made that Pod".into() } else { format!("that {kind}") };
            finding.help = clean(&format!("{} The place to change it is {place}.", finding.help));
        }
        if action == Action::Deny {
            let excuse = excuses.find(rule, draft);
            decision.rests_on_history |=
                matches!(excuse, None | Some(Softening::MayBeRollback)) && excuses.could_be_rollback(rule);
            if let Some(excuse) = excuse {
                soften_with_reason(&mut finding, excuse);
                decision.depends_on_version |= excuse == Softening::UnknownVersion;
            } else if let Some(reason) = decider.gap_among(&draft.rests_on) {
                soften(&mut finding, Action::Warn, Softening::IncompleteView);
                explain_softening(&mut finding, &reason);
                decision.gap.get_or_insert(reason);
            }
        }
        match view.settings.mode {
            Mode::Audit => soften(&mut finding, Action::Audit, Softening::Mode),
            Mode::Warn => soften(&mut finding, Action::Warn, Softening::Mode),
            Mode::Enforce if view.settings.exempts(request.user) => {
                soften(&mut finding, Action::Warn, Softening::ExemptUser)
            }
            Mode::Enforce => {}
        }
        if finding.action == Action::Deny {
            decision.denial_rests_on.extend(draft.rests_on.iter());
        }
        decision.findings.push(finding);
    }
    // What is denied in any order needs no word about the order.
    let is_about_order = |finding: &Finding| finding.rule == apply_order::RULE.id;
    if decision.findings.iter().any(|finding| finding.action == Action::Deny && !is_about_order(finding)) {
        decision.findings.retain(|finding| !is_about_order(finding));
    }
    decision
}

pub fn clean(text: &str) -> String {
    printable(&truncated(text.trim(), MAX_MESSAGE_CHARS)).into_owned()
}

fn finding(rule: &Rule, draft: &Draft, action: Action) -> Finding {
    Finding {
        rule: rule.id,
        category: rule.category,
        action,
        softened: None,
        path: clean(&draft.path),
        message: clean(&draft.message),
        help: clean(&draft.help),
    }
}

pub fn soften_with_reason(finding: &mut Finding, excuse: Softening) {
    soften(finding, Action::Warn, excuse);
    if let Some(reason) = excuse.explanation() {
        explain_softening(finding, reason);
    }
}

fn explain_softening(finding: &mut Finding, reason: &str) {
    finding.help = clean(&format!("{}{SOFTENING_LEAD} {reason}.", finding.help));
}

/// The first reason is the one that is kept.
fn soften(finding: &mut Finding, at_most: Action, reason: Softening) {
    if finding.action > at_most {
        finding.action = at_most;
        finding.softened.get_or_insert(reason);
    }
}

struct Decider<'a> {
    view: &'a View<'a>,
    request: &'a Request<'a>,
    assessment: &'a Assessment,
}

impl Decider<'_> {
    /// What the rule, the policies and the ignore annotation ask for.
    fn configured_action(&self, rule: &Rule, draft: &Draft) -> Action {
        let set_by_policy = self.assessment.rule_actions.get(rule.id);
        let is_silenced = rule.category != Category::Policy && self.request.workload.metadata.ignores(rule.id);
        let action = match set_by_policy {
            Some(action) => *action,
            None if is_silenced => Action::Ignore,
            None => rule.default,
        };
        action.min(draft.at_most)
    }

    /// What no cluster could run needs no second finding about this one.
    fn has_contradiction_as_strict_as(&self, action: Action) -> bool {
        self.assessment.drafts.iter().any(|(rule, draft)| {
            rule.category == Category::Contradiction
                && draft.at_most == Action::Deny
                && self.configured_action(rule, draft) >= action
        })
    }

    fn gap_among(&self, kinds: &Kinds) -> Option<String> {
        let request = self.request;
        // What looks new may be an update of a workload that could not be listed.
        let looks_new = request.origin == Origin::Manifest && request.previous.is_none();
        let knows_its_pods = request.workload.raw.operated_group().is_some_and(|group| group.selector().is_some());
        match self.view.gaps.among(kinds) {
            // An older snapshot, or a dump, leaves out custom resources without saying so.
            None if looks_new && knows_its_pods && self.assessment.is_group_with_pods && !kinds.is_empty() => {
                Some(format!("the cluster has its pods, and we do not see the stored {}", request.workload.kind_name))
            }
            None if looks_new && !kinds.is_empty() => self.view.gaps.of_workloads(&request.workload.raw),
            gap => gap,
        }
    }
}
