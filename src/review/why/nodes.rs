//! Explains a pod that waits, node by node.

use std::collections::BTreeMap;

use crate::cluster::{Cluster, NodeId};
use crate::compare::Changes;
use crate::dry_run::{NotJudged, Replicas, simulate, wording};
use crate::model::text::printable;
use crate::model::{Str, Workload};
use crate::next_pod::own_pods::OwnPods;
use crate::next_pod::{NextPod, Reading};
use crate::request::{Origin, Request};
use crate::review::REVIEW_STEPS;
use crate::scheduler::neighbours::Neighbours;
use crate::scheduler::reason::{Nature, Reason, Reporting};
use crate::scheduler::simulation::Simulation;
use crate::scheduler::steps::{Steps, WithinSteps};
use crate::scheduler::verdict::Cause;
use crate::scheduler::wording::Wording;
use crate::scheduler::{Task, World};
use crate::view::View;

const NEAR_MISSES: usize = 3;

#[derive(Debug, Default)]
pub struct Diagnosis {
    pub pod: Str,
    pub feasible: Vec<Str>,
    /// The scheduler's reason, and the nodes that it is the first reason for. The largest group comes first.
    pub groups: Vec<(String, Vec<Str>)>,
    /// The nodes with the least in the way, each with all that is in the way there.
    pub near_misses: Vec<(Str, Vec<String>)>,
    /// Pods of at least this pod's priority for which the scheduler keeps room on those nodes, which we do not count.
    pub nominated: Vec<String>,
}

/// `pod` is one that the cluster holds.
pub fn diagnose(view: &View, pod: &Workload) -> Result<Diagnosis, NotJudged> {
    let request = Request::new(pod, None, Origin::Cluster);
    let steps = Steps::new(REVIEW_STEPS);
    let own = OwnPods::find(Neighbours { cluster: view.cluster, steps: &steps }, &request, &Changes::default())?;
    let next_pod = NextPod::of(view, &request, None, Reading::default());
    let replicas = Replicas::new(view, pod, next_pod.scheduled(), own, &steps)?;
    let run = simulate(view, &request, &next_pod, &replicas)?;
    let diagnosis = by_node(&wording(view, &request, &next_pod, &run.task), run.outcome.cause.as_ref())?;
    Ok(Diagnosis { pod: pod.name.into(), nominated: nominated(view.cluster, pod, &diagnosis), ..diagnosis })
}

fn nominated(cluster: &Cluster, pod: &Workload, diagnosis: &Diagnosis) -> Vec<String> {
    let is_near = |node: &Str| {
        diagnosis.feasible.contains(node) || diagnosis.near_misses.iter().any(|(missed, _)| missed == node)
    };
    let mut found = Vec::new();
    for group in cluster.pods.namespaces().flat_map(|(_, pods)| pods.groups()) {
        let other = &group.footprint;
        if let Some(node) = other.nominated_node.as_deref().filter(|node| is_near(node))
            && other.priority >= pod.template.priority.unwrap_or_default()
        {
            let is_itself = |name: &str| other.namespace == pod.namespace && name == pod.name;
            let others = group.members.iter().filter(|member| !is_itself(&member.name));
            found.extend(others.map(|member| format!("{}/{} on {node}", other.namespace, member.name)));
        }
    }
    found.sort();
    found
}

fn by_node(wording: &Wording, cause: Option<&Cause>) -> WithinSteps<Diagnosis> {
    let task = &wording.task;
    let mut simulation = Simulation::new(task, World::Now)?;
    simulation.start_replica(task.first_ordinal)?;
    let nodes = &task.cluster.nodes;
    let mut by_name: Vec<NodeId> = nodes.all.ones().collect();
    by_name.sort_by_key(|node| nodes.name(*node));

    let mut diagnosis = Diagnosis::default();
    let mut groups = BTreeMap::<String, Vec<Str>>::new();
    let mut misses = Vec::new();
    // A pod that names its nodes, as a DaemonSet's does, is tried on no others.
    for skipped in simulation.rejections().filter(|rejection| rejection.reason.reporting() == Reporting::Skipped) {
        if !nodes.all.is_subset(&skipped.nodes) {
            by_name.retain(|node| !skipped.nodes.contains(*node));
        }
    }
    for node in by_name {
        let refusing = simulation.distinct_rejections().filter(|rejection| rejection.nodes.contains(node));
        let reasons: Vec<&dyn Reason> = refusing.map(|rejection| rejection.reason.as_ref()).collect();
        if let Some(first) = reasons.first() {
            groups.entry(first.scheduler_text().into_owned()).or_default().push(nodes.name(node).into());
            misses.push((node, reasons));
        } else {
            diagnosis.feasible.push(nodes.name(node).into());
        }
    }
    diagnosis.groups = groups.into_iter().collect();
    diagnosis.groups.sort_by_key(|(_, nodes)| std::cmp::Reverse(nodes.len()));

    // The nodes that the advice would open come first.
    let (obstacle, world) = match cause {
        Some(Cause::Waits(obstacle) | Cause::Order(obstacle)) => (obstacle.as_ref(), World::Now),
        Some(Cause::Limited { limit, .. }) => (limit.as_ref(), World::Emptied),
        None => (None, World::Now),
    };
    let advised = obstacle.and_then(|obstacle| obstacle.reason.nearest_node(wording, &obstacle.nodes, world));
    misses.sort_by_cached_key(|(node, reasons)| {
        let is_opened = obstacle.is_some_and(|obstacle| obstacle.nodes.contains(*node));
        let is_deliberate = reasons.iter().any(|reason| reason.nature() != Nature::Obstacle);
        let lacking: i128 = reasons.iter().map(|reason| i128::from(shortage(task, *reason, *node))).sum();
        (advised != Some(*node), !is_opened, reasons.len(), is_deliberate, lacking)
    });

    for (node, reasons) in misses.into_iter().take(NEAR_MISSES) {
        let mut details = Vec::new();
        for reason in reasons {
            details.push(printable(&reason.explain_node(wording, node)?).into_owned());
        }
        diagnosis.near_misses.push((nodes.name(node).into(), details));
    }
    Ok(diagnosis)
}

fn shortage(task: &Task, reason: &dyn Reason, node: NodeId) -> i64 {
    let Some(resource) = reason.lacking_resource() else { return 0 };
    let column = task.cluster.capacity.column(resource);
    let requested = task.pod.footprint.demand.requests.amount(resource);
    let size = column.healthy.get(node);
    requested.saturating_sub(if size < requested { size } else { column.free.get(node) })
}
