//! The decide step: gives each finding its action. This is where a denial becomes a warning.

use super::assess::Assessment;
use super::blame::Blame;
use super::excuses::Excuses;
use crate::cluster::evidence::Kinds;
use crate::compare::Changes;
use crate::model::finding::{Action, Category, Finding, PolicyLink, Softening};
use crate::model::pod::Owner;
use crate::model::text::truncated;
use crate::model::workload::Kind;
use crate::request::{Origin, Request};
use crate::rules::{Draft, Rule, apply_order, deprecated_label};
use crate::scheduler::budget::Budget;
use crate::settings::Mode;
use crate::view::View;

/// Before a policy's message.
const MAX_HELP_CHARS: usize = 990;

#[derive(Default)]
pub struct Decision {
    pub findings: Vec<Finding>,
    pub denial_rests_on: Kinds,
    /// What the view lacks, if the verdict or a softened denial rests on it.
    pub gap: Option<String>,
    pub depends_on_version: bool,
    /// The workload's revisions could lift a denial, or bring one back.
    pub rests_on_history: bool,
    /// So could the owners above its controller.
    pub rests_on_ancestors: bool,
}

pub fn decide(view: &View, request: &Request, changes: &Changes, assessment: &Assessment, budget: &Budget) -> Decision {
    let decider = Decider { view, request, assessment };
    let excuses = Excuses::new(view, request, changes, assessment, budget);
    let blame = Blame::new(view, request, changes, assessment);
    // It is let through whoever owns it.
    let is_same_pod = request.workload.kind == Kind::Pod && request.previous.is_some() && !changes.pod;
    let mut decision = Decision { gap: decider.gap_among(&assessment.verdict_rests_on), ..Decision::default() };
    for (rule, draft) in &assessment.drafts {
        let action = decider.configured_action(rule, draft);
        if action == Action::Ignore
            || rule.category == Category::Unschedulable && decider.has_contradiction_as_strict_as(action)
            || rule.category == Category::Lint && decider.is_about_retired_key(draft, action)
        {
            continue;
        }
        let mut finding = decider.finding(rule, draft, blame.policy_of(rule, draft));
        decision.rests_on_ancestors |= draft.rests_on_ancestors && !is_same_pod;
        if action == Action::Deny {
            let excuse = excuses.find(rule, draft);
            decision.rests_on_history |=
                matches!(excuse, None | Some(Softening::MayBeRollback)) && excuses.could_be_rollback(rule);
            if let Some(excuse) = excuse {
                finding.soften(Action::Warn, excuse);
                decision.depends_on_version |= excuse == Softening::UnknownVersion;
            } else if let Some(reason) = decider.gap_among(&draft.rests_on) {
                finding.soften_because(Action::Warn, Softening::IncompleteView, &reason);
                decision.gap.get_or_insert(reason);
            }
        }
        match view.settings.mode {
            Mode::Audit => finding.soften_because(Action::Audit, Softening::Mode, "placement-guard is in audit mode"),
            Mode::Warn => finding.soften_because(Action::Warn, Softening::Mode, "placement-guard is in warn mode"),
            Mode::Enforce if view.settings.exempts(request.user) => finding.soften(Action::Warn, Softening::ExemptUser),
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

struct Decider<'a> {
    view: &'a View<'a>,
    request: &'a Request<'a>,
    assessment: &'a Assessment,
}

impl Decider<'_> {
    /// With the excuse that its own rule has for it.
    fn finding(&self, rule: &Rule, draft: &Draft, link: Option<PolicyLink>) -> Finding {
        let mut message = draft.message.clone();
        let mut help = draft.help.clone();
        if let Some(Owner { kind, name }) = self.request.workload.raw.custom_owner() {
            message += &format!(" It belongs to the {kind} {name}.");
            // A Pod that makes others is not edited itself.
            let place = if kind == "Pod" { "whatever made that Pod".into() } else { format!("that {kind}") };
            help += &format!(" The place to change it is {place}.");
        }
        if let Some(policy) = link.as_ref().and_then(|link| self.view.policies.get(&link.name)) {
            // It is added last, and must survive however long the rest is.
            help = format!("{} {}", truncated(&help, MAX_HELP_CHARS), policy.message);
        }
        let unexcused = draft.excuse.as_ref().map_or(draft.at_most, |excuse| excuse.instead_of);
        let action = self.action_of(rule).min(unexcused);
        let mut finding = Finding::new(rule.id, rule.category, action, &draft.path, &message, &help);
        finding.policy = link;
        if let Some(excuse) = &draft.excuse {
            finding.soften_because(draft.at_most, excuse.reason, &excuse.clause);
        }
        finding
    }

    /// What the rule, the policies and the ignore annotation ask for.
    fn action_of(&self, rule: &Rule) -> Action {
        let is_silenced = rule.category != Category::Policy && self.request.workload.metadata.ignores(rule.id);
        match self.assessment.rule_actions.get(rule.id) {
            Some((action, _)) => *action,
            None if is_silenced => Action::Ignore,
            None => rule.default,
        }
    }

    fn configured_action(&self, rule: &Rule, draft: &Draft) -> Action {
        self.action_of(rule).min(draft.at_most)
    }

    /// What no cluster could run needs no second finding about this one.
    fn has_contradiction_as_strict_as(&self, action: Action) -> bool {
        self.assessment.drafts.iter().any(|(rule, draft)| {
            rule.category == Category::Contradiction
                && draft.at_most == Action::Deny
                && self.configured_action(rule, draft) >= action
        })
    }

    /// A rule that has no effect because its key is retired needs no second finding.
    fn is_about_retired_key(&self, draft: &Draft, action: Action) -> bool {
        self.assessment.drafts.iter().any(|(rule, retired)| {
            rule.id == deprecated_label::RULE.id
                && deprecated_label::explains(retired, draft)
                && self.configured_action(rule, retired) >= action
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
