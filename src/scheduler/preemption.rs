//! Whether the scheduler could make room by evicting pods of lower priority. It evicts on one node only.

use std::collections::{BTreeMap, HashSet};

use super::simulation::Simulation;
use super::steps::{WithinSteps, cost};
use super::{OwnPod, Task, World};
use crate::cluster::{NodeId, NodeSet};
use crate::model::{Footprint, Str};

/// The highest value that a PriorityClass of a user's may have.
pub const HIGHEST_USER_PRIORITY: i64 = 1_000_000_000;
/// The share of the search for victims. If it runs out, no victim is claimed.
const STEPS: u32 = 1_500_000;

/// The pods that are bound to these nodes, by node.
pub fn pods_on<'a>(task: &Task<'a>, nodes: &NodeSet) -> WithinSteps<BTreeMap<NodeId, Vec<(&'a Footprint, &'a Str)>>> {
    let leaving: HashSet<*const Footprint> = task.leaving.iter().map(|pod| std::ptr::from_ref(pod.footprint)).collect();
    let mut by_node = BTreeMap::<NodeId, Vec<_>>::new();
    for group in task.cluster.pods.namespaces().flat_map(|(_, pods)| pods.groups()) {
        task.steps.charge(group.members.len() * cost::VISIT)?;
        let pod = group.footprint.as_ref();
        if leaving.contains(&std::ptr::from_ref(pod)) {
            continue;
        }
        for member in &group.members {
            if let Some(node) = member.node().filter(|node| nodes.contains(*node)) {
                by_node.entry(node).or_default().push((pod, &member.name));
            }
        }
    }
    Ok(by_node)
}

/// Whether one of these nodes has victims for the task's pod. For a daemon, which needs them all, whether each has.
pub fn has_victims(task: &Task, priority: i64, nodes: &NodeSet, needs_each: bool) -> WithinSteps<bool> {
    if task.cluster.pods.lowest_priority().is_none_or(|lowest| lowest >= priority) {
        return Ok(false);
    }
    Ok(task.attempt(STEPS, |task| search(task, priority, nodes, needs_each))?.unwrap_or_default())
}

fn search(task: &Task, priority: i64, nodes: &NodeSet, needs_each: bool) -> WithinSteps<bool> {
    let mut simulation = Simulation::new(task, World::Now)?;
    simulation.remove_pods(task.leaving)?;
    simulation.start_replica(task.first_ordinal)?;
    let pods = pods_on(task, nodes)?;
    for node in nodes.ones() {
        let lower = pods.get(&node).into_iter().flatten().filter(|(pod, _)| pod.priority < priority);
        let victims: Vec<_> =
            lower.map(|(footprint, _)| OwnPod { footprint, node, ordinal: None, is_ready: true }).collect();
        let opens = !victims.is_empty() && makes_room(&mut simulation, node, &victims)?;
        if opens != needs_each {
            return Ok(opens);
        }
    }
    Ok(needs_each)
}

/// The node may have had room for some replicas already, so it counts only if it gets room for more.
fn makes_room(simulation: &mut Simulation, node: NodeId, victims: &[OwnPod]) -> WithinSteps<bool> {
    let room = |simulation: &Simulation| -> WithinSteps<u64> {
        let replicas = simulation.capacity(node).map_or(1, |(replicas, _)| replicas);
        Ok(if simulation.feasible()?.contains(node) { replicas } else { 0 })
    };
    let before = room(simulation)?;
    simulation.remove_pods(victims)?;
    let after = room(simulation)?;
    simulation.add_pods(victims)?;
    Ok(after > before)
}
