//! Signs that something which we cannot see, such as another webhook, changes a workload's pods as they are made.

use super::Conclusion;
use crate::cluster::{Cluster, NodeId};
use crate::dry_run::NotJudged;
use crate::model::resources::is_extended;
use crate::model::{Footprint, Kind, NodeDemands, Pod, PodTerm, Polarity};
use crate::scheduler::bound::Premise;
use crate::scheduler::filters::node_affinity::matching_any;
use crate::scheduler::filters::taint_toleration::{cost_per_taint, repels};
use crate::scheduler::simulation::possible_nodes;
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::{OwnPod, Task, World};

/// A pod may run where its template would not let it for two reasons. If it still carries the template's rules, the node
/// has changed since, and the next pod will meet the node as it is now. Otherwise we do not know what the next pod will be.
pub fn pods_are_misplaced(conclusion: &Conclusion, _: &Premise) -> Result<(), NotJudged> {
    let Some((stored, pods)) = conclusion.template_and_pods() else { return Ok(()) };
    // The pods may be older than a policy's defaults, so only the rules that their author wrote are held against them.
    let mut expected = conclusion.next_pod.of_version(conclusion.view, stored, "").into_scheduled();
    expected.nodes = stored.template.placement.nodes.clone();
    let task = Task { pod: &expected, ..conclusion.task };
    let possible = possible_nodes(&task)?;
    let mut misplaced: Vec<&OwnPod> = pods.filter(|pod| !possible.contains(pod.node)).collect();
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
pub fn resource_is_unlisted(conclusion: &Conclusion, _: &Premise) -> Result<(), NotJudged> {
    let Conclusion { view, next_pod, task, .. } = conclusion;
    let Some((stored, pods)) = conclusion.template_and_pods() else { return Ok(()) };
    let mut requests = stored.template.containers.iter().flat_map(|container| container.requests.keys());
    if !requests.any(|resource| is_extended(resource)) {
        return Ok(());
    }
    let nodes: Vec<NodeId> = pods.map(|pod| pod.node).collect();
    task.steps.charge(nodes.len() * cost::VISIT)?;
    check_resources_are_listed(view.cluster, next_pod.of_version(view, stored, "").scheduled(), &nodes)
}

pub fn check_resources_are_listed(cluster: &Cluster, pod: &Pod, nodes: &[NodeId]) -> Result<(), NotJudged> {
    for (resource, _) in pod.footprint.demand.requests.iter().filter(|(resource, _)| is_extended(resource)) {
        if nodes.iter().filter_map(|node| cluster.nodes.get(*node)).any(|node| node.allocatable.get(resource).is_none())
        {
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
fn carries_rules(task: &Task, pod: &Footprint, kind: Kind) -> WithinSteps<bool> {
    let expected = task.pod;
    task.steps.charge(cost::stored_spec(pod))?;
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

fn includes<T: PartialEq>(task: &Task, all: &[T], some: &[T]) -> WithinSteps<bool> {
    task.steps.charge(cost::VISIT * (1 + all.len() * some.len()))?;
    Ok(some.iter().all(|item| all.contains(item)))
}

/// Admission may have narrowed the terms, so they are compared by the nodes that they allow.
fn carries_node_affinity(task: &Task, demands: &NodeDemands) -> WithinSteps<bool> {
    let Some(expected) = &task.pod.nodes.required else { return Ok(true) };
    let Some(carried) = &demands.required_terms else { return Ok(false) };
    Ok(matching_any(task, carried)?.is_subset(&matching_any(task, expected)?))
}

fn tolerates_more(task: &Task, demands: &NodeDemands) -> WithinSteps<bool> {
    let mut taints = task.cluster.nodes.taints();
    task.steps.charge(taints.len() * (cost_per_taint(task) + demands.tolerations.len()))?;
    Ok(taints.any(|(taint, _)| repels(task, World::Emptied, taint) && taint.is_tolerated(&demands.tolerations)))
}
