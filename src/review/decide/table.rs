//! Every reason for which a finding gets a milder action than its rule's, in the order in which they are asked.

use std::borrow::Cow;

use super::variables;
use crate::cluster::evidence::Kinds;
use crate::cluster::kinds::namespace::Namespace;
use crate::cluster::scaler;
use crate::compare::TemplateChange;
use crate::compare::revisions::{RevisionKind, may_be_rollback};
use crate::dry_run::NotJudged;
use crate::model::text::list;
use crate::model::{Action, Category, Kind, Softening, Strategy};
use crate::next_pod::Admitted;
use crate::request::{Ancestors, History, Origin};
use crate::review::assess::Assessment;
use crate::review::assess::Variants;
use crate::review::question::Question;
use crate::review::variant::Variant;
use crate::rules::{Draft, Rule};
use crate::settings::Mode;

/// A reason, the strictest action that it leaves, and whether it holds.
pub type Row = (Softening, Action, fn(&Case) -> bool);

pub static TABLE: &[Row] = &[
    (Softening::Operator, Action::Warn, is_made_by_operator),
    (Softening::NoReplicas, Action::Warn, asks_for_no_pod),
    (Softening::BeingDeleted, Action::Warn, is_being_deleted),
    (Softening::MidRollout, Action::Warn, is_mid_rollout),
    (Softening::MayBeUnchanged, Action::Warn, may_be_unchanged),
    (Softening::NoWorse, Action::Warn, is_no_worse),
    (Softening::Controller, Action::Warn, is_sent_by_controller),
    (Softening::MayHaveException, Action::Warn, may_have_exception),
    (Softening::UnknownVersion, Action::Warn, runs_on_another_version),
    (Softening::MayScaleDown, Action::Warn, |case| case.is_cured_by(Variant::AtAutoscalerMinimum)),
    (Softening::WillBeRescaled, Action::Warn, may_finish_before_its_autoscaler_acts),
    (Softening::SameRelease, Action::Warn, |case| case.is_cured_by(Variant::AfterItsRelease)),
    (Softening::Autoscaler, Action::Warn, is_scaled_by_autoscaler),
    (Softening::Rollback, Action::Warn, |case| case.knows_history() && case.may_be_rollback()),
    (Softening::MayBeRollback, Action::Warn, |case| !case.knows_history() && case.may_be_rollback()),
    (Softening::IncompleteView, Action::Warn, |case| case.gap().is_some()),
    (Softening::Injected, Action::Warn, |case| case.question.only_warns == Some(Softening::Injected)),
    (Softening::NamespaceSelector, Action::Warn, |case| case.question.only_warns == Some(Softening::NamespaceSelector)),
    (Softening::ExemptUser, Action::Warn, |case| case.question.view.settings.exempts(case.question.request.user)),
    (Softening::Companion, Action::Warn, |case| case.question.only_warns == Some(Softening::Companion)),
    (Softening::Kustomization, Action::Warn, |case| {
        case.question.request.rewriters.kustomization || case.awaits_flux()
    }),
    // The mode is last, so that a finding which names it is one that enforcement will deny.
    (Softening::Mode, Action::Audit, |case| case.question.view.settings.mode == Mode::Audit),
    (Softening::Mode, Action::Warn, |case| case.question.view.settings.mode == Mode::Warn),
];

/// One draft, with all that a row may look at.
pub struct Case<'a> {
    pub question: &'a Question<'a>,
    pub variants: &'a Variants<'a>,
    pub assessment: &'a Assessment,
    pub rule: &'a Rule,
    pub draft: &'a Draft,
}

impl Case<'_> {
    /// The reason in the user's terms.
    pub fn clause(&self, reason: Softening) -> Cow<'static, str> {
        match (reason, self.question.view.settings.mode) {
            (Softening::IncompleteView, _) => self.gap().unwrap_or_default().into(),
            (Softening::Mode, Mode::Audit) => "placement-guard is in audit mode".into(),
            (Softening::Mode, Mode::Warn) => "placement-guard is in warn mode".into(),
            (Softening::NamespaceSelector, _) => {
                let Question { view, request, .. } = self.question;
                let namespace = view.cluster.objects.get::<Namespace>(request.workload.namespace);
                let labels = namespace.into_iter().flat_map(|namespace| namespace.node_selector.iter());
                let selector = list(labels.map(|(key, value)| format!("{key}={value}")));
                format!("its namespace selects {selector} only where the PodNodeSelector plugin runs").into()
            }
            (Softening::Kustomization, _) if self.awaits_flux() => "Flux may substitute its variables".into(),
            _ => reason.explanation().into(),
        }
    }

    pub fn gap(&self) -> Option<String> {
        gap_among(self.question, self.assessment, &self.draft.rests_on)
    }

    /// Whether the workload's history could excuse the draft.
    pub fn could_be_rollback(&self) -> bool {
        // A tenant can forge a revision, so none excuses what only a policy forbids.
        !matches!(self.rule.category, Category::Policy | Category::Lint)
            && self.question.changes.may_start_rollout()
            && RevisionKind::of_workload(&self.question.request.workload.raw).is_some()
    }

    /// Whether the workload's history could show that some of its pods are of the new template already.
    pub fn could_keep_pods(&self) -> bool {
        self.could_be_rollback() && is_mid_rollout(self)
    }

    fn awaits_flux(&self) -> bool {
        self.question.request.rewriters.flux && variables::bear_on(self)
    }

    fn may_be_rollback(&self) -> bool {
        self.could_be_rollback() && may_be_rollback(self.question.request)
    }

    fn knows_history(&self) -> bool {
        matches!(self.question.request.history, History::Known(_))
    }

    fn keeps_pods_from_running(&self) -> bool {
        self.rule.category.keeps_pods_from_running()
    }

    /// For a built-in kind, the API server refuses bad syntax whatever we say.
    fn is_refused_anyway(&self) -> bool {
        self.rule.category == Category::Syntax && self.question.request.workload.kind != Kind::Custom
    }

    /// Whether the fault does harm only through the workload's pods.
    fn matters_only_to_pods(&self) -> bool {
        self.rule.category != Category::Policy && !self.is_refused_anyway()
    }

    fn is_cured_by(&self, variant: Variant) -> bool {
        self.keeps_pods_from_running()
            && self.variants.get(variant).is_some_and(|other| !other.agrees_with(self.rule, self.draft))
    }
}

/// What the view lacks of these kinds.
pub fn gap_among(question: &Question, assessment: &Assessment, kinds: &Kinds) -> Option<String> {
    let Question { view, request, .. } = question;
    // What looks new may be an update of a workload that could not be listed.
    let looks_new = request.origin == Origin::Manifest && request.previous.is_none() && !kinds.is_empty();
    let knows_its_pods = || request.workload.raw.operated_group().is_some_and(|group| group.selector().is_some());
    match view.gaps.among(kinds) {
        // An older snapshot, or a dump, leaves out custom resources without saying so.
        None if looks_new && assessment.is_group_with_pods && knows_its_pods() => {
            Some(format!("the cluster has its pods, and we do not see the existing {}", request.workload.kind_name))
        }
        None if looks_new => view.gaps.of_workloads(&request.workload.raw),
        gap => gap,
    }
}

/// A denial would reach only the operator's log, and could stop it in the middle of a failover.
fn is_made_by_operator(case: &Case) -> bool {
    case.matters_only_to_pods() && case.question.request.workload.raw.custom_owner().is_some()
}

fn asks_for_no_pod(case: &Case) -> bool {
    case.matters_only_to_pods() && case.rule.category != Category::Deadlock && case.assessment.is_idle
}

fn is_being_deleted(case: &Case) -> bool {
    case.matters_only_to_pods() && case.question.request.workload.metadata.is_being_deleted
}

fn is_mid_rollout(case: &Case) -> bool {
    let Some(previous) = case.question.request.previous else { return false };
    // A pause leaves old pods without any rollout. Changing the template once more may then be taking a change back.
    let is_unfinished = previous.has_unfinished_rollout()
        && (!previous.spec.is_paused || case.question.changes.template != TemplateChange::Unchanged);
    case.keeps_pods_from_running() && (is_unfinished || case.assessment.has_several_revisions)
}

fn may_be_unchanged(case: &Case) -> bool {
    case.keeps_pods_from_running() && case.question.changes.template == TemplateChange::Uncertain
}

fn is_no_worse(case: &Case) -> bool {
    let Case { question, assessment, rule, draft, .. } = case;
    let is_beyond_excuse = rule.category == Category::Deadlock
        || draft.may_hide_others && question.changes.pod
        || draft.hangs_on_owners && claims_new_owner(question)
        || draft.policy.as_ref().is_some_and(|policy| policy.refuses_pods) && surely_replaces_pods(case);
    if is_beyond_excuse {
        return false;
    }
    let Some(stored) = case.variants.get(Variant::Stored) else { return false };
    match rule.category {
        Category::Policy => stored.count_like(rule, draft) > 0,
        Category::Syntax => stored.count_like(rule, draft) >= assessment.count_like(rule, draft),
        // What was let in for having no pods is no excuse for the first ones.
        Category::Lint => stored.count_like(rule, draft) > 0 && !stored.is_idle,
        // If the stored object could not be judged, it may have been just as bad.
        category => {
            matches!(stored.not_judged, Some(NotJudged::OutOfSteps | NotJudged::TwoTemplates))
                || assessment.affected_replicas(category) <= stored.affected_replicas(category)
        }
    }
}

/// Such an update hangs if its pods are refused, and some strategies have stopped the old pods by then.
fn surely_replaces_pods(case: &Case) -> bool {
    let Case { question, assessment, draft, .. } = case;
    let workload = question.request.workload;
    let rolls_out = match workload.spec.strategy {
        Strategy::Unhindered => workload.kind == Kind::Deployment,
        Strategy::Ordered { partition, .. } => partition < workload.spec.replicas,
        Strategy::Rolling { .. } | Strategy::NodeSurge | Strategy::NodeByNode(_) => true,
    };
    // An update in the middle of a rollout may go back to the pods that still run.
    let is_at_rest = !assessment.has_several_revisions
        && question.request.previous.is_some_and(|stored| !stored.has_unfinished_rollout());
    question.changes.template == TemplateChange::Changed
        && rolls_out
        && is_at_rest
        && !(workload.spec.is_paused || workload.metadata.is_being_deleted || assessment.is_idle)
        && !draft.rests_on_ancestors
}

/// The workload's pods would be taken for those of that owner, and get past the policy on the owner's exception.
fn claims_new_owner(question: &Question) -> bool {
    let owner = &question.request.workload.metadata.controller;
    owner.is_some()
        && question.request.previous.is_some_and(|stored| stored.metadata.controller != *owner)
        && !question.view.settings.is_controller(question.request.user)
}

fn is_sent_by_controller(case: &Case) -> bool {
    case.rule.category == Category::Policy
        && case.question.view.settings.is_controller(case.question.request.user)
        && !case.draft.binds_controllers
        && !has_merely_missed_defaults(case)
}

/// A pod that our patch has missed is denied even to a controller, which then tries again and gets the defaults.
fn has_merely_missed_defaults(case: &Case) -> bool {
    let Question { view, request, .. } = case.question;
    request.stored().is_none()
        && Admitted::of(request, view) == Admitted::Fully
        && case
            .variants
            .get(Variant::WithOurDefaults)
            .is_some_and(|patched| patched.count_like(case.rule, case.draft) == 0)
}

/// Only a controller's word for an owner is followed up, and a slow API server must not cost it its pods.
fn may_have_exception(case: &Case) -> bool {
    case.draft.rests_on_ancestors && matches!(case.question.request.ancestors, Ancestors::Unavailable)
}

fn runs_on_another_version(case: &Case) -> bool {
    case.keeps_pods_from_running()
        && case.variants.on_other_versions().iter().any(|other| !other.agrees_with(case.rule, case.draft))
}

fn may_finish_before_its_autoscaler_acts(case: &Case) -> bool {
    let Question { view, request, .. } = case.question;
    let written = request.workload.spec.replicas;
    case.rule.category == Category::Deadlock
        && scaler::of(view.cluster, request.workload).is_some_and(|found| found.scaler.bound(written) != written)
}

/// The same sender could add the replicas through the `scale` subresource.
fn is_scaled_by_autoscaler(case: &Case) -> bool {
    let Question { view, request, changes, .. } = case.question;
    let Some(previous) = request.previous else { return false };
    let (old, new) = (&previous.spec, &request.workload.spec);
    let is_woken = new.replicas > old.replicas || old.is_suspended && !new.is_suspended;
    is_woken && !changes.may_start_rollout() && !changes.pod && view.settings.may_be_autoscaler(request.user)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_rows_are_in_the_order_of_their_reasons() {
        assert!(super::TABLE.is_sorted_by_key(|(reason, ..)| reason));
    }
}
