use super::context::Context;
use super::{Draft, MAX_DRAFTS, Rule};
use crate::cluster::kinds::pod_disruption_budget;
use crate::cluster::scaler;
use crate::model::text::{count, list};
use crate::model::{Action, Category, Selector, Workload};
use crate::scheduler::neighbours::Neighbours;
use crate::scheduler::steps::{WithinSteps, cost};

pub static RULE: Rule = Rule {
    id: "blocks-drain",
    default: Action::Warn,
    category: Category::Lint,
    summary: "A PodDisruptionBudget never lets its pods be evicted.",
    explanation: "The PodDisruptionBudget allows no eviction even with every pod healthy, or two of them cover one \
        pod, which the API server then refuses to evict. Drains hang, and with them upgrades and scale-downs. It \
        is reported for the workload or for the PodDisruptionBudget, whichever is applied second. A workload with \
        an autoscaler counts at its minimum. DaemonSets are not drained and Jobs finish, so neither is reported.",
    example: "\
kind: PodDisruptionBudget   # for a Deployment with one replica
metadata: {name: web}
spec: {selector: {matchLabels: {app: web}}, minAvailable: 1}",
    corrected: "\
kind: PodDisruptionBudget
metadata: {name: web}
spec: {selector: {matchLabels: {app: web}}, maxUnavailable: 1}",
    check,
};

fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    let workload = context.workload();
    if workload.raw.replicas_path.is_none() || workload.runs_in_turns() || workload.spec.replicas == 0 {
        return Ok(Vec::new());
    }
    let mut budgets = Vec::new();
    let labels = &context.next_pod.pod.footprint.labels;
    for (name, budget) in pod_disruption_budget::candidates(context.view.cluster, workload.namespace, labels) {
        context.steps.charge(cost::MATCH)?;
        if budget.covers(labels) {
            budgets.push((name, budget));
        }
    }
    let draft = |key: &str, cause: String, help: String| {
        let path = workload.raw.replicas_field().unwrap_or_default();
        context.draft(key, path, &format!("will block every drain of its nodes: {cause}"), help)
    };

    let mut drafts = Vec::new();
    if budgets.len() > 1 {
        let names = list(budgets.iter().map(|(name, _)| name));
        let cause = format!(
            "the PodDisruptionBudgets {names} all cover its pods, and a pod under more than one cannot be evicted"
        );
        drafts.push(draft("", cause, "Narrow their selectors, or keep only one.".into()));
    }
    for (name, budget) in budgets.into_iter().take(MAX_DRAFTS) {
        let Some(selector) = &budget.selector else { continue };
        let own = own_pods(context, selector);
        let pods = own + other_pods(context, selector)?;
        if budget.evictions_allowed(pods) > 0 {
            continue;
        }
        let is_scaled_down = own < workload.spec.replicas && scaler::of(context.view.cluster, workload).is_some();
        let size = if is_scaled_down { " at its autoscaler's minimum" } else { "" };
        let cause = format!("PodDisruptionBudget {name} {}, and covers {}{size}", budget.demand(), count(pods, "pod"));
        let mut help = "Give the PodDisruptionBudget maxUnavailable: 1 instead".to_owned();
        if let Some(available) = budget.min_available.as_u64() {
            help += &format!(", or have it cover at least {} pods", available.saturating_add(1));
        }
        drafts.push(draft(name, cause, help + "."));
    }
    Ok(drafts)
}

fn own_pods(context: &Context, selector: &Selector) -> u64 {
    if selector.names_one_pod() {
        return 1;
    }
    let workload = context.workload();
    scaler::of(context.view.cluster, workload).map_or(workload.spec.replicas, |found| found.scaler.floor())
}

/// A workload that is being applied too counts with the replicas that it is to have.
fn other_pods(context: &Context, selector: &Selector) -> WithinSteps<u64> {
    let workload = context.workload();
    let mut applied = vec![workload];
    let mut pods = 0;
    for awaited in context.awaited(selector) {
        context.steps.charge(cost::selector(selector))?;
        let other = awaited.workload;
        let is_counted = |known: &&Workload| known.identity() == other.identity();
        if other.namespace == workload.namespace
            && !other.runs_in_turns()
            && selector.matches(&awaited.labels)
            && !applied.iter().any(is_counted)
        {
            pods += scaler::of(context.view.cluster, other)
                .map_or(other.spec.replicas, |found| found.scaler.bound(other.spec.replicas));
            applied.push(other);
        }
    }
    let neighbours = Neighbours { cluster: context.view.cluster, steps: context.steps };
    for group in neighbours.in_namespace(workload.namespace, selector)? {
        context.steps.charge(applied.len() * cost::VISIT)?;
        let pod = &group.footprint;
        if !pod.is_terminating && !applied.iter().any(|workload| pod.owner.is_some() && workload.owns(pod)) {
            pods += group.members.len() as u64;
        }
    }
    Ok(pods)
}
