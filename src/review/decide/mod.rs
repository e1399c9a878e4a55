//! The decide step, and the only code that sets a finding's action. The reasons to soften one are the rows of `table`.

mod blame;
mod table;
mod variables;

use self::blame::Blame;
use self::table::{Case, TABLE, gap_among};
use super::assess::Variants;
use super::assess::{Assessment, rule_actions};
use super::question::Question;
use crate::cluster::evidence::Kinds;
use crate::model::finding::clean;
use crate::model::text::truncated;
use crate::model::{Action, Category, FieldPath, Finding, Kind, Owner, PolicyLink, Softening};
use crate::policy::Policy;
use crate::request::Origin;
use crate::rules::{Draft, Rule, deprecated_label};
use crate::scheduler::steps::Steps;
use crate::settings::Mode;
use crate::view::View;

/// Of the help, before a policy's message is added to it.
const MAX_HELP_CHARS: usize = 990;

#[derive(Default)]
pub(super) struct Decision {
    pub findings: Vec<Finding>,
    pub denial_rests_on: Kinds,
    /// What the view lacks, if the verdict or a softened denial rests on it.
    pub gap: Option<String>,
    /// The workload's revisions could lift a denial, or bring one back.
    pub rests_on_history: bool,
    /// An exception for an owner above the workload's controller could lift a denial.
    pub rests_on_ancestors: bool,
}

pub(super) fn decide(variants: &Variants, assessment: &Assessment) -> Decision {
    let question = &variants.question;
    let request = question.request;
    let blame_steps = Steps::new(blame::STEPS);
    let blame = Blame { variants: Variants::of(Question { steps: &blame_steps, ..*question }), assessment };
    // An update that leaves a pod as it is gets through, whoever owns the pod.
    let is_same_pod = request.workload.kind == Kind::Pod && request.previous.is_some() && !question.changes.pod;
    let mut decision =
        Decision { gap: gap_among(question, assessment, &assessment.verdict_rests_on), ..Decision::default() };
    for (rule, draft) in &assessment.drafts {
        let case = Case { question, variants, assessment, rule, draft };
        let action = configured_action(&case, rule).min(draft.at_most);
        if action == Action::Ignore || is_said_by_another_draft(&case, action) {
            continue;
        }
        let mut finding = unsoftened(&case, blame.policy_of(rule, draft));
        if let Some(excuse) = &draft.excuse {
            soften(&mut finding, draft.at_most, excuse.reason, &excuse.clause);
        }
        for &(reason, at_most, holds) in TABLE {
            if finding.action > at_most && holds(&case) {
                soften(&mut finding, at_most, reason, &case.clause(reason));
            }
        }
        decision.rests_on_ancestors |= draft.rests_on_ancestors && !is_same_pod;
        decision.rests_on_history |= action == Action::Deny
            && finding.softened.is_none_or(|reason| reason >= Softening::MayBeRollback)
            && case.could_be_rollback();
        decision.rests_on_history |= case.could_keep_pods();
        if finding.softened == Some(Softening::IncompleteView) && decision.gap.is_none() {
            decision.gap = case.gap();
        }
        if finding.action == Action::Deny {
            decision.denial_rests_on.extend(draft.rests_on.iter());
            finding.help = format!("{} {}", finding.help, way_past(&case)).trim().into();
        }
        if let Some(policy) = finding.policy.as_ref().and_then(|link| question.view.policies.get(&link.name)) {
            // The policy's message comes last, and must survive however long the rest is.
            finding.help = clean(&format!("{} {}", truncated(&finding.help, MAX_HELP_CHARS), policy.message));
        }
        decision.findings.push(finding);
    }
    // A fix takes many reviews, which together must keep within the steps of one.
    if request.wants_proposals {
        let _ = question.steps.charge(blame_steps.spent() as usize);
    }
    decision
}

/// How the sender of a denied workload gets on, if they know of a node that we cannot.
fn way_past(case: &Case) -> &'static str {
    let is_sent = matches!(case.question.request.origin, Origin::Manifest | Origin::Admission { .. });
    if !is_sent || !case.draft.rests_on_known_nodes {
        ""
    } else if case.assessment.rule_actions.contains_key(case.rule.id) {
        // A policy's action outranks the annotation.
        "If its node is on its way, have that described in a NodeTemplate."
    } else {
        "If its node is on its way, add the annotation placement-guard.io/ignore: unschedulable."
    }
}

/// The first reason is the one that is kept.
fn soften(finding: &mut Finding, at_most: Action, reason: Softening, clause: &str) {
    if finding.action > at_most && finding.softened.is_none() {
        finding.softened = Some(reason);
        finding.would_be_denied = finding.action == Action::Deny;
        let otherwise = if finding.would_be_denied { "be denied" } else { "be a warning" };
        finding.note = Some(clean(&format!("This would {otherwise}, but {clause}.")));
    }
    finding.action = finding.action.min(at_most);
}

/// What the rule, the policies and the ignore annotation ask for.
fn configured_action(case: &Case, rule: &Rule) -> Action {
    let is_silenced = rule.category != Category::Policy && case.question.request.workload.metadata.ignores(rule.id);
    match case.assessment.rule_actions.get(rule.id) {
        Some((action, _)) => *action,
        None if is_silenced => Action::Ignore,
        None => rule.default,
    }
}

/// What no cluster could run needs no finding about this one, and nor does a rule that only fails by a retired key.
fn is_said_by_another_draft(case: &Case, action: Action) -> bool {
    case.assessment.drafts.iter().any(|(rule, other)| {
        let says_it = match case.rule.category {
            Category::Unschedulable => rule.category == Category::Contradiction && other.at_most == Action::Deny,
            _ => rule.id == deprecated_label::RULE.id && case.draft.missing_label.as_deref() == Some(&other.key),
        };
        says_it && configured_action(case, rule).min(other.at_most) >= action
    })
}

fn unsoftened(case: &Case, link: Option<PolicyLink>) -> Finding {
    let Case { question, assessment, rule, draft, .. } = case;
    let Draft { mut message, mut help, .. } = Draft::clone(draft);
    if let Some(Owner { kind, name }) = question.request.workload.raw.custom_owner() {
        message += &format!(" It belongs to the {kind} {name}.");
        // A Pod that makes others is not edited itself.
        let place = if kind == "Pod" { "whatever made that Pod".into() } else { format!("that {kind}") };
        help += &format!(" The place to change it is {place}.");
    }
    let unexcused = draft.excuse.as_ref().map_or(draft.at_most, |excuse| excuse.instead_of);
    let action = configured_action(case, rule).min(unexcused);
    let mut finding = Finding::new(rule.id, rule.category, action, &draft.path, &message, &help);
    finding.key.clone_from(&draft.key);
    finding.policy = link;
    finding.proposals.clone_from(&draft.proposals);
    finding.ending = draft.ending;
    if rule.category.keeps_pods_from_running() {
        finding.affected_replicas = assessment.affected_replicas(rule.category);
    }
    finding
}

/// What a preview of a change to nodes finds never denies.
pub fn of_preview((rule, key): (&'static str, &str), path: &FieldPath, message: &str, help: &str) -> Finding {
    Finding { key: key.into(), ..Finding::new(rule, Category::Lint, Action::Warn, path, message, help) }
}

/// The webhook's word on the edit of a Node, unless the `policies` of the pods that it concerns silence the rule.
pub fn on_node_edit(view: &View, policies: &[&Policy], mut finding: Finding) -> Option<Finding> {
    let configured = rule_actions(policies).get(finding.rule).map_or(finding.action, |(action, _)| *action);
    let of_mode = if view.settings.mode == Mode::Audit { Action::Audit } else { Action::Warn };
    finding.action = configured.min(of_mode);
    (finding.action != Action::Ignore).then_some(finding)
}

/// For a finding that a review has only with this policy in force, and the policy is on trial.
pub(super) fn on_trial(trial: &Policy, mut finding: Finding) -> Finding {
    let name = &trial.name;
    let own_link = finding.policy.take().filter(|link| link.name == *name);
    if own_link.is_none() {
        finding.help = clean(&format!("{} {}", finding.help, trial.message));
    }
    let link = own_link.unwrap_or(PolicyLink { name: name.clone(), is_by_defaults: true, ..PolicyLink::default() });
    finding.would_be_denied = finding.is_denial_if_enforced();
    finding.note = Some(clean(&if finding.would_be_denied {
        format!("This would be denied, but PlacementPolicy {name} is on trial.")
    } else if link.exception.is_some() {
        format!("PlacementPolicy {name} is on trial, and has an exception for this.")
    } else {
        format!("PlacementPolicy {name} is on trial, and this holds only once it is in force.")
    }));
    finding.softened = Some(Softening::Trial);
    finding.action = finding.action.min(Action::Warn).min(trial.action);
    finding.policy = Some(PolicyLink { is_on_trial: true, ..link });
    finding
}

/// For a finding that has an exception, where an audit learns that the webhook would not believe in it.
pub fn despite_exception(finding: &mut Finding) {
    finding.action = Action::Deny;
    (finding.softened, finding.would_be_denied) = (None, false);
    finding.note =
        Some("The exception reaches pods only through an owner, for which only a listed operator can vouch.".into());
}
