use super::context::Context;
use super::{Draft, Rule};
use crate::model::custom::Doubt;
use crate::model::finding::{Action, Category, Softening};
use crate::model::syntax;
use crate::model::workload::{Kind, Workload};
use crate::policy::Policy;
use crate::policy::subject::Subject;
use crate::prepare::Admitted;
use crate::request::Origin;

pub static RULE: Rule = Rule {
    id: "policy",
    default: Action::Deny,
    category: Category::Policy,
    summary: "A requirement of a PlacementPolicy is broken.",
    explanation: "The action is the policy's own, and the ignore annotation has no effect on it. What controllers create is \
        warned about rather than denied, and an update is denied only for violations that it adds. An object that cannot be \
        read counts as a violation of every policy that has requirements.",
    example: "tolerations:\n- operator: Exists   # tolerates a forbidden taint too",
    check: |context| Ok(violations(context)),
};

pub fn violations(context: &Context) -> Vec<Draft> {
    let workload = context.workload();
    let mut drafts = Vec::new();
    if context.problems.iter().any(|problem| problem.kind == syntax::Kind::Unreadable) {
        // Its labels may be what cannot be read, so every policy of its namespace counts.
        let namespace_labels = context.view.cluster.namespace_labels(workload.namespace);
        return unreadable(workload, &context.view.policies.matching(&namespace_labels, None));
    }
    if context.prepared.policies.is_empty() {
        return drafts;
    }
    for (policy, violation) in subject(context).violations() {
        let key = format!("{} {}", policy.name, violation.key);
        let message = format!("{workload} breaks PlacementPolicy {}: {}.", policy.name, violation.fault);
        let draft = Draft::new(key, context.path(&violation.path), message, &violation.fix);
        let draft = Draft { may_hide_others: violation.is_overflow, ..under(policy, draft) };
        // What it lacks, it may inherit or get as a default. Its pods are held to the policy when they are made.
        let inherits = workload.raw.group.is_some_and(|group| group.has_doubt(Doubt::Inherited));
        let mut undecided = context.prepared.undecided_policies.iter();
        let may_get_it = violation.is_a_lack() && undecided.any(|(other, _)| !other.only_requires);
        let reason = Softening::MayInherit;
        drafts.push(if inherits || may_get_it {
            draft.excused(Action::Warn, reason, reason.explanation())
        } else {
            draft
        });
    }
    drafts
}

pub fn unreadable(workload: &Workload, policies: &[&Policy]) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for policy in policies.iter().filter(|policy| policy.has_requirements) {
        let message =
            format!("{workload} cannot be read, so it cannot be shown to meet PlacementPolicy {}.", policy.name);
        let draft = Draft::new(policy.name.as_str(), "", message, "Correct the object.");
        drafts.push(Draft { may_hide_others: true, ..under(policy, draft) });
    }
    drafts
}

fn under(policy: &Policy, draft: Draft) -> Draft {
    Draft { at_most: policy.action, binds_controllers: policy.denies_controller_pods, ..draft }
}

fn subject<'a>(context: &Context<'a>) -> Subject<'a> {
    let request = context.request;
    let workload = request.workload;
    let is_daemon_pod = is_made_by_daemon_set(context);
    Subject {
        pod: &context.prepared.pod,
        priority_class: workload.template.priority_class,
        runtime_class: workload.template.runtime_class,
        replicas: if workload.is_daemon() { None } else { Some(workload.spec.replicas) },
        is_daemon: workload.kind == Kind::DaemonSet || is_daemon_pod,
        is_pinned_by_controller: is_daemon_pod,
        exists: workload.kind == Kind::Pod && request.stored().is_some() && request.origin != Origin::Manifest,
        is_template: context.prepared.admitted == Admitted::NotYet,
        cluster: context.view.cluster,
        policies: &context.prepared.policies,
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
