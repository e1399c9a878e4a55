//! A DaemonSet's rollout, in which each new pod needs the node of an old one.

use super::{RolloutProgress, Stall, old_pods, start};
use crate::cluster::NodeSet;
use crate::model::well_known::HOSTNAME;
use crate::model::{Footprint, Strategy};
use crate::scheduler::steps::WithinSteps;
use crate::scheduler::{OwnPod, Task, World};

pub fn judge(task: &Task, strategy: Strategy) -> WithinSteps<RolloutProgress> {
    if strategy == Strategy::NodeSurge
        && let Some(stall) = first_refused_surge(task, World::Now)?
    {
        return Ok(match first_refused_surge(task, World::Emptied)? {
            Some(for_good) => RolloutProgress::Deadlock(for_good),
            None => RolloutProgress::Waits(stall, None),
        });
    }
    let reaches_other_nodes =
        |pod: &Footprint| pod.terms.iter().any(|term| term.weight.is_none() && term.topology_key != HOSTNAME);
    let mut pods = task.leaving.iter().map(|pod| pod.footprint).chain([&task.pod.footprint]);
    if task.pod.hard_spread().next().is_none() && !pods.any(reaches_other_nodes) {
        return Ok(RolloutProgress::Finishes);
    }
    let mut old = old_pods(task);
    let forwards = node_by_node(task, strategy, &old)?;
    old.reverse();
    let backwards = node_by_node(task, strategy, &old)?;
    let depends_on_order = forwards.is_none() || backwards.is_none();
    Ok(match forwards.or(backwards) {
        Some(stall) => RolloutProgress::Waits(Stall { depends_on_order, ..stall }, None),
        None => RolloutProgress::Finishes,
    })
}

/// The controller deletes an old pod that is not ready. Beside a ready one, the new pod has to fit.
fn first_refused_surge(task: &Task, world: World) -> WithinSteps<Option<Stall>> {
    let old = old_pods(task);
    let mut simulation = start(task, world)?;
    simulation.start_replica(task.first_ordinal)?;
    // Old pods on other nodes may be gone by a node's turn, so each is tried alone.
    simulation.remove_pods(&old)?;
    for pod in old.iter().filter(|pod| pod.is_ready) {
        simulation.add_pod(pod)?;
        if simulation.candidates.contains(pod.node) && !simulation.feasible()?.contains(pod.node) {
            simulation.candidates = NodeSet::from_iter([pod.node]);
            return Ok(Some(Stall::at(&simulation, &simulation.candidates, Vec::new())));
        }
        simulation.remove_pod(pod)?;
    }
    Ok(None)
}

/// Plays the rollout with the `old` pods of the other nodes still there, and takes those in this order.
fn node_by_node(task: &Task, strategy: Strategy, old: &[OwnPod]) -> WithinSteps<Option<Stall>> {
    let mut simulation = start(task, World::Now)?;
    simulation.skip_nodes_of_kept_pods();
    let (mut serving, dropped): (Vec<OwnPod>, Vec<OwnPod>) =
        old.iter().partition(|pod| pod.is_ready && simulation.candidates.contains(pod.node));
    simulation.remove_pods(&dropped)?;
    // The nodes whose new pod has been made, and has yet to be placed.
    let mut waiting = simulation.candidates.clone();
    waiting.difference_with(&serving.iter().map(|pod| pod.node).collect());
    // The old pod beside which a new one is to start.
    let mut surged: Option<OwnPod> = None;
    let mut placed = Vec::new();
    loop {
        simulation.start_replica(task.first_ordinal)?;
        let may_take_next = match strategy {
            Strategy::NodeByNode(most) => (waiting.count_ones(..) as u64) < most.of(task.replicas),
            _ => surged.is_none(),
        };
        if let Some(node) = simulation.feasible()?.intersection(&waiting).next() {
            simulation.reserve(node)?;
            waiting.remove(node);
            placed.push(node);
            simulation.remove_pods(surged.take_if(|pod| pod.node == node).as_slice())?;
        } else if may_take_next && let Some(pod) = serving.pop() {
            waiting.grow_and_insert(pod.node);
            if strategy == Strategy::NodeSurge {
                surged = Some(pod);
            } else {
                simulation.remove_pod(&pod)?;
            }
        } else if waiting.is_clear() {
            return Ok(None);
        } else {
            simulation.candidates = waiting;
            return Ok(Some(Stall::at(&simulation, &simulation.candidates, placed)));
        }
    }
}
