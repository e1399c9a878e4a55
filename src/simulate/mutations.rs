//! Signs that something which we cannot see, such as another webhook, changes a workload's pods as they are made.

use super::own_pods::OwnPods;
use super::{DryRun, NotJudged, Replicas, Rollout, pod_as_admitted, pod_of};
use crate::compare::{Changes, TemplateChange};
use crate::model::Str;
use crate::model::node_demands::NodeDemands;
use crate::model::pod::Footprint;
use crate::model::pod_terms::{PodTerm, Polarity};
use crate::model::resources::{Resources, is_extended};
use crate::model::workload::Kind;
use crate::prepare::{Admitted, Prepared};
use crate::request::Request;
use crate::scheduler::budget::{Budgeted, cost};
use crate::scheduler::filters::node_affinity::matching_any;
use crate::scheduler::filters::taint_toleration::{cost_per_taint, repels};
use crate::scheduler::rollout::Progress;
use crate::scheduler::simulation::possible_nodes;
use crate::scheduler::verdict::Cause;
use crate::scheduler::{OwnPod, Task, World};
use crate::view::View;

/// A pod may run where its template would not let it for two reasons. If it still carries the template's rules, the node
/// has changed since, and the next pod will meet the node as it is now. Otherwise we do not know what the next pod will be.
pub fn check_placement(
    view: &View,
    request: &Request,
    prepared: &Prepared,
    replicas: &Replicas,
) -> Result<(), NotJudged> {
    let own = &replicas.own;
    let Some(stored) = request.stored() else { return Ok(()) };
    // Only with a single revision is it known which template the pods were made from.
    if stored.kind == Kind::Pod
        || own.has_several_revisions()
        || stored.has_unfinished_rollout()
        || own.running().next().is_none()
    {
        return Ok(());
    }
    // The pods may be older than a policy's defaults, so only the rules that their author wrote are held against them.
    let mut expected = pod_of(view, prepared, stored, "");
    expected.nodes = stored.template.placement.nodes.clone();
    let task = Task { pod: &expected, ..replicas.task() };
    check_resources_are_listed(&task, replicas)?;
    let possible = possible_nodes(&task)?;
    let mut misplaced: Vec<&OwnPod> = own.running().filter(|pod| !possible.contains(pod.node)).collect();
    if misplaced.iter().any(|pod| fits_by_requesting_less(&task, pod)) {
        return Err(NotJudged::PodsAreMutated);
    }
    // Identical pods come together, and share their footprint.
    misplaced.dedup_by(|a, b| std::ptr::eq(a.footprint, b.footprint));
    for pod in misplaced {
        if !carries_rules(&task, pod.footprint, stored.kind)? {
            return Err(NotJudged::PodsAreMutated);
        }
    }
    Ok(())
}

/// A node goes on listing a device that it has lost. One that never listed it got the pod from an extender, or from a
/// scheduler that ignores the resource.
fn check_resources_are_listed(task: &Task, replicas: &Replicas) -> Result<(), NotJudged> {
    for (resource, _) in task.pod.footprint.demand.requests.iter().filter(|(resource, _)| is_extended(resource)) {
        task.budget.charge(replicas.own.bound.len() * cost::VISIT)?;
        let mut nodes = replicas.own.running().filter_map(|pod| task.cluster.nodes.get(pod.node));
        if nodes.any(|node| node.allocatable.get(resource).is_none()) {
            return Err(NotJudged::UnlistedResource(resource.clone()));
        }
    }
    Ok(())
}

/// Only a request that the node cannot hold counts: the pod may simply be older than a LimitRange.
fn fits_by_requesting_less(task: &Task, pod: &OwnPod) -> bool {
    task.pod.footprint.demand.requests.iter().any(|(resource, expected)| {
        task.cluster.capacity.column(resource).healthy.get(pod.node) < expected
            && pod.footprint.demand.requests.amount(resource) < expected
    })
}

/// Whether the stored pod asks at least as much of a node as the task's pod does.
fn carries_rules(task: &Task, pod: &Footprint, kind: Kind) -> Budgeted<bool> {
    let expected = task.pod;
    task.budget.charge(cost::stored_spec(pod))?;
    let demands = &NodeDemands::of(&pod.spec);
    let has_term = |expected: &PodTerm| {
        pod.required_terms(Polarity::Attract).any(|term| term.topology_key == expected.topology_key)
    };

    Ok(!demands.has_other_scheduler
        && includes(task, &pod.claims, &expected.footprint.claims)?
        && includes(task, &demands.selector.0, &expected.nodes.selector.0)?
        && (kind == Kind::DaemonSet || carries_node_affinity(task, demands)?)
        && expected.hard_spread().all(|spread| demands.topology_keys.contains(&spread.topology_key))
        && expected.footprint.required_terms(Polarity::Attract).all(has_term)
        && !tolerates_more(task, demands)?)
}

fn includes<T: PartialEq>(task: &Task, all: &[T], some: &[T]) -> Budgeted<bool> {
    task.budget.charge(cost::VISIT * (1 + all.len() * some.len()))?;
    Ok(some.iter().all(|item| all.contains(item)))
}

/// Admission may have narrowed the terms, so they are compared by the nodes that they allow.
fn carries_node_affinity(task: &Task, demands: &NodeDemands) -> Budgeted<bool> {
    let Some(expected) = &task.pod.nodes.required else { return Ok(true) };
    let Some(carried) = &demands.required_terms else { return Ok(false) };
    Ok(matching_any(task, carried)?.is_subset(&matching_any(task, expected)?))
}

fn tolerates_more(task: &Task, demands: &NodeDemands) -> Budgeted<bool> {
    let mut taints = task.cluster.nodes.taints();
    task.budget.charge(taints.len() * (cost_per_taint(task) + demands.tolerations.len()))?;
    Ok(taints.any(|(taint, _)| repels(task, World::Emptied, taint) && taint.is_tolerated(&demands.tolerations)))
}

/// A vertical autoscaler sets the requests of pods as they are created, whatever their template says.
pub fn check_requests(
    view: &View,
    request: &Request,
    prepared: &Prepared,
    replicas: &Replicas,
    run: &DryRun,
) -> Result<(), NotJudged> {
    let obstacle = match (&run.outcome.cause, &run.rollout) {
        (_, Some(Rollout::Started { progress: Progress::Deadlock(stall), .. })) => stall.obstacle.as_ref(),
        (Some(Cause::Limited { limit, .. }), _) => limit.as_ref(),
        _ => None,
    };
    let Some(resource) = obstacle.and_then(|obstacle| obstacle.reason.lacking_resource()) else { return Ok(()) };
    let Some(stored) = request.stored() else { return Ok(()) };
    let requests = replicas.own.running().map(|pod| pod.footprint.demand.requests.amount(resource));
    if !replicas.own.has_several_revisions()
        && let Some(lowest) = requests.min()
        && lowest < pod_of(view, prepared, stored, "").footprint.demand.requests.amount(resource)
    {
        return Err(NotJudged::RequestsAreLowered);
    }
    Ok(())
}

/// Running pods that have a value which their template lacks show that the mutator in question does supply it.
pub fn forget_supplied_values(view: &View, request: &Request, own: &OwnPods, prepared: &mut Prepared) {
    let Some(stored) = request.stored() else { return };
    if prepared.refusals.iter().all(|refusal| refusal.supplier.is_none()) {
        return;
    }
    let expected = pod_as_admitted(view, prepared, stored);
    let amount = |pod: &Footprint, value: &str| pod.quota_usage.of(value, &pod.demand.requests);
    let is_supplied =
        |value: &Str| own.running().next().is_some_and(|pod| amount(pod.footprint, value) > amount(&expected, value));
    prepared.refusals.retain(|refusal| refusal.supplier.is_none() || !refusal.lacks.as_ref().is_some_and(is_supplied));
}

/// What every one of its pods requests beyond the template that they were made from, as with an injected sidecar.
pub fn injected_requests(
    view: &View,
    request: &Request,
    changes: &Changes,
    prepared: &Prepared,
    own: &OwnPods,
) -> Resources {
    let mut injected = Resources::default();
    let Some(stored) = request.stored() else { return injected };
    if prepared.admitted != Admitted::NotYet || own.has_several_revisions() || stored.has_unfinished_rollout() {
        return injected;
    }
    let made = own.bound.iter().map(|pod| pod.footprint).chain(own.unbound.iter().map(|(pod, _)| *pod));
    let pods = made.filter(|pod| !pod.is_terminating);
    let Some(first) = pods.clone().next() else { return injected };
    let of_stored = (changes.template != TemplateChange::Unchanged).then(|| pod_as_admitted(view, prepared, stored));
    let expected = &of_stored.as_ref().unwrap_or(&prepared.pod.footprint).demand.requests;
    for (resource, _) in first.demand.requests.iter().filter(|(resource, amount)| *amount > expected.amount(resource)) {
        let lowest = pods.clone().map(|pod| pod.demand.requests.amount(resource)).min().unwrap_or_default();
        if lowest > expected.amount(resource) {
            injected.add(resource, lowest - expected.amount(resource));
        }
    }
    injected
}
