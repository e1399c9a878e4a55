use super::context::Context;
use super::exceptions::Exceptions;
use super::policy_in_effect::shortcomings;
use super::{Draft, Rule};
use crate::model::{Action, Category, GroupDoubt, Kind, PolicyLink, Softening, Workload, syntax};
use crate::next_pod::Admitted;
use crate::policy::requirements::Violation;
use crate::policy::subject::PolicySubject;
use crate::policy::{Policy, fixes};
use crate::request::{Origin, Request};
use crate::view::View;

pub static RULE: Rule = Rule {
    id: "policy",
    default: Action::Deny,
    category: Category::Policy,
    summary: "A requirement of a PlacementPolicy is broken.",
    explanation: "The policy sets the action. The ignore annotation has no effect: only one of the policy's \
        exceptions excuses a workload.\n\n\
        An update is denied only for violations that it adds, and a rollback counts like any other update. What a \
        controller creates only gets a warning, unless the policy has `denyControllerPods`. A pod that merely \
        missed its defaults is denied, so that its controller tries again. Controllers are known by their user, \
        because an owner reference can be forged. A ServiceAccount that only raises the replicas gets a warning, \
        since it may be an autoscaler. An object that cannot be read breaks every policy that has requirements.\n\n\
        Two findings are always warnings: pods that already run outside the required nodes, and a required spread \
        where all the nodes that the workload selects are in one domain.",
    example: "\
tolerations:
- operator: Exists   # also tolerates a taint that the policy forbids",
    corrected: "\
tolerations:
- {key: spot, operator: Exists}",
    check: |context| Ok(violations(context)),
};

pub fn violations(context: &Context) -> Vec<Draft> {
    let Context { view, request, .. } = *context;
    let workload = context.workload();
    if context.problems.iter().any(|problem| problem.kind == syntax::ProblemKind::Unreadable) {
        return unreadable(view, request);
    }
    let mut drafts = Vec::new();
    if context.next_pod.policies.is_empty() {
        return drafts;
    }
    let draft_of = |policy: &Policy, violation: &Violation| {
        let key = format!("{} {}", policy.name, violation.key);
        let message = format!("{workload} breaks PlacementPolicy {}: {}.", policy.name, violation.fault);
        Draft::new(key, context.path(violation.path.clone()), message, &violation.fix)
    };
    let subject = subject(context);
    let violations = subject.violations();
    for (policy, violation) in &violations {
        let mut draft =
            draft_of(policy, violation).proposing(context, || fixes::proposals(policy, violation, &subject));
        if violation.proposal.is_some() {
            draft = draft.with_help_beside_fixes(context, String::new);
        }
        let draft = under(policy, Some(violation), view, request, draft);
        // The workload may inherit what it lacks, or get it as a default. Its pods are held to the policy when they are made.
        let inherits = workload.raw.group.is_some_and(|group| group.has_doubt(GroupDoubt::Inherited));
        let mut undecided = context.next_pod.undecided_policies.iter();
        let may_get_it = violation.is_a_lack()
            && (context.next_pod.doubts.leave_nodes_open() || undecided.any(|(other, _)| !other.only_requires));
        if (inherits || may_get_it) && draft.excuse.is_none() {
            drafts.push(draft.excused(Action::Warn, Softening::MayInherit, Softening::MayInherit.explanation()));
        } else {
            drafts.push(draft);
        }
    }
    // What a controller makes has been warned of through its workload.
    if request.is_admission() && workload.raw.is_derived() {
        return drafts;
    }
    for &policy in context.next_pod.policies.iter().filter(|policy| policy.has_requirements) {
        let own = violations.iter().filter(|(broken, _)| broken.name == policy.name);
        for shortcoming in shortcomings(context, policy, &own.map(|(_, violation)| violation.requirement).collect()) {
            let warning = Draft { at_most: Action::Warn, ..draft_of(policy, &shortcoming) };
            drafts.push(under(policy, Some(&shortcoming), view, request, warning));
        }
    }
    drafts
}

/// The workload's labels may be what cannot be read, so every policy of its namespace counts.
pub fn unreadable(view: &View, request: &Request) -> Vec<Draft> {
    let workload = request.workload;
    let policies = view.policies.matching(&view.cluster.namespace_labels(workload.namespace), None);
    let mut drafts = Vec::new();
    for policy in policies.into_iter().filter(|policy| policy.has_requirements) {
        let message =
            format!("{workload} cannot be read, so it cannot be shown to meet PlacementPolicy {}.", policy.name);
        let draft = Draft::new(policy.name.as_str(), "", message, "Correct the object.");
        drafts.push(under(policy, None, view, request, draft));
    }
    drafts
}

/// Lowers the draft to the policy's action, and applies its exceptions. Without a violation, any requirement may be broken.
fn under(policy: &Policy, violation: Option<&Violation>, view: &View, request: &Request, mut draft: Draft) -> Draft {
    let requirement = violation.map(|violation| violation.requirement);
    let exceptions = Exceptions::of(policy, requirement, view, request);
    let granted = exceptions.granted();
    let for_its_pods = exceptions.for_what_it_makes();
    let action = policy.action.min(draft.at_most);
    let denies = action == Action::Deny;
    let denies_pods = denies && policy.denies_controller_pods;
    let holds_for_next_pod =
        request.workload.kind == Kind::CronJob || violation.is_none_or(|violation| !violation.takes_replicas);

    draft.at_most = action;
    draft.may_hide_others = violation.is_none_or(|violation| violation.is_overflow);
    // To refuse the ReplicaSet of pods that would get through would stop a rollout that we have let start.
    let makes_lawful_pods = request.workload.kind == Kind::ReplicaSet && !holds_for_next_pod;
    draft.binds_controllers = policy.denies_controller_pods && !makes_lawful_pods;
    draft.hangs_on_owners = denies && exceptions.hang_on_owners();
    draft.rests_on_ancestors = draft.hangs_on_owners && policy.denies_controller_pods && exceptions.lineage.is_guessed;
    draft.policy = Some(PolicyLink {
        name: policy.name.clone(),
        requirement: requirement.map(Into::into),
        exception: granted.map(|exception| exception.index),
        exception_for_pods: for_its_pods.map(|exception| exception.index),
        needs_listed_operator: denies && granted.is_some() && exceptions.need_an_owner(),
        refuses_pods: denies_pods && granted.or(for_its_pods).is_none() && holds_for_next_pod,
        ..PolicyLink::default()
    });
    exceptions.apply(draft)
}

fn subject<'a>(context: &Context<'a>) -> PolicySubject<'a> {
    let request = context.request;
    let workload = request.workload;
    PolicySubject {
        pod: &context.next_pod.pod,
        workload,
        is_pinned_by_controller: is_made_by_daemon_set(context),
        exists: workload.kind == Kind::Pod && request.stored().is_some() && request.origin != Origin::Manifest,
        is_template: context.next_pod.admitted == Admitted::NotYet,
        cluster: context.view.cluster,
        policies: &context.next_pod.policies,
    }
}

/// An owner can be forged, so it counts only from a controller, or for what the stored pod already had.
fn is_made_by_daemon_set(context: &Context) -> bool {
    let workload = context.workload();
    if workload.kind != Kind::Pod || !workload.is_daemon() {
        return false;
    }
    let is_unchanged =
        |stored: &Workload| stored.is_daemon() && stored.template.placement == workload.template.placement;
    context.view.settings.is_controller(context.request.user) || context.request.stored().is_some_and(is_unchanged)
}
