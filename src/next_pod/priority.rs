//! What the Priority admission plugin does to a pod.

use super::{MissingObject, NextPod, Refusal};
use crate::cluster::kinds::priority_class::{KIND, PriorityClass};
use crate::model::Workload;
use crate::view::View;

pub fn apply(view: &View, workload: &Workload, next_pod: &mut NextPod) {
    let cluster = view.cluster;
    let template = &workload.template;
    let found = if template.priority_class.is_empty() {
        let defaults = cluster.objects.all::<PriorityClass>().filter(|(_, class)| class.is_default);
        let lowest = defaults.min_by_key(|(name, class)| (class.value, *name));
        Some(lowest.map_or(("", PriorityClass::NONE), |(name, class)| (name.as_str(), *class)))
    } else {
        next_pod.evidence.insert_for_both(&KIND);
        let name = template.priority_class;
        let stored = cluster.objects.get::<PriorityClass>(name).copied();
        stored.or_else(|| PriorityClass::built_in(name)).map(|class| (name, class))
    };
    let Some((name, class)) = found else {
        next_pod.missing_objects.push(MissingObject {
            kind: &KIND,
            name: template.priority_class.into(),
            field: "priorityClassName",
        });
        return;
    };
    next_pod.pod.footprint.priority = class.value;
    next_pod.pod.footprint.quota_usage.priority_class = name.into();
    next_pod.pod.may_preempt &= class.may_preempt;

    // Without a cluster, any class may be the default.
    if name.is_empty() && !view.gaps.has_nodes_and_pods() {
        return;
    }
    let source =
        || if name.is_empty() { "a pod without a PriorityClass".into() } else { format!("PriorityClass {name}") };
    if template.priority.is_some_and(|written| written != class.value) {
        let cause = format!("its priority differs from the {} of {}", class.value, source());
        let fix = "Remove it; admission fills it in.";
        next_pod.refuse(
            Refusal::new(workload, "priority", "priority", cause, fix).cured_by_removing("priority").resting_on(&KIND),
        );
    }
    let policy = if class.may_preempt { "PreemptLowerPriority" } else { "Never" };
    if !template.preemption_policy.is_empty() && template.preemption_policy != policy {
        let cause = format!("its preemptionPolicy differs from the {policy} of {}", source());
        let fix = "Remove it, and name a PriorityClass that has the policy that you want.";
        next_pod.refuse(
            Refusal::new(workload, "preemptionPolicy", "preemptionPolicy", cause, fix)
                .cured_by_removing("preemptionPolicy")
                .resting_on(&KIND),
        );
    }
}
