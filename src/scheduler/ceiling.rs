//! An upper bound on the replicas that the existing nodes can ever run, whatever order they are placed in.
//!
//! The ceiling is the proof behind a denial, so wherever it has to guess, it guesses high. Each filter gives its own limits.

use super::filters::{PLENTY, Places};
use super::reason::Rejection;
use super::scores::node_affinity::broken_preference;
use super::simulation::Simulation;
use super::steps::{WithinSteps, cost};
use super::{OwnPod, Pattern, Task};
use crate::cluster::NodeSet;

pub struct Ceiling {
    pub replicas: u64,
    /// The bound if spread constraints were no obstacle, as they may cease to be when nodes are added.
    pub without_spread: u64,
    /// The nodes that could take a replica.
    pub eligible: NodeSet,
    /// What sets the bound. For a spread constraint, its nodes are those of the domain that holds the others back.
    pub limit: Option<Rejection>,
}

/// What a bound has to respect besides the workload's own pods.
#[derive(Clone, Copy, Default)]
pub struct Surroundings<'a> {
    /// Other workloads' pods that are known to stay.
    pub pods: &'a [OwnPod<'a>],
    pub closed: Option<&'a NodeSet>,
}

impl Ceiling {
    fn lower(&mut self, replicas: u64, limit: Option<Rejection>) {
        if replicas < self.replicas {
            self.replicas = replicas;
            self.limit = limit;
        }
    }
}

/// Pods that stay may stand where a fresh start would not put them, so both cases are bounded.
pub fn of(task: &Task) -> WithinSteps<Ceiling> {
    let afresh = with_kept_pods_replaced(task)?;
    if task.kept.is_empty() || afresh.replicas >= task.replicas {
        return Ok(afresh);
    }
    let kept = task.kept.len() as u64;
    let mut added = beside(task, &[], Surroundings::default())?;
    added.replicas += kept;
    let without_spread = afresh.without_spread.max(added.without_spread + kept);
    let higher = if added.replicas > afresh.replicas { added } else { afresh };
    Ok(Ceiling { without_spread, ..higher })
}

pub fn with_kept_pods_replaced(task: &Task) -> WithinSteps<Ceiling> {
    beside(&Task { kept: &[], ..*task }, task.kept, Surroundings::default())
}

/// How many replicas can be added to the kept ones, once the `replaced` pods are gone.
pub fn beside(task: &Task, replaced: &[OwnPod], around: Surroundings) -> WithinSteps<Ceiling> {
    let mut simulation = Simulation::emptied_but_for(task, task.kept)?;
    simulation.add_pods(around.pods)?;
    if let Some(closed) = around.closed {
        simulation.candidates.difference_with(closed);
    }
    simulation.skip_nodes_of_kept_pods();
    let mut ceiling = eligibility(&mut simulation)?;
    if ceiling.replicas == 0 {
        return Ok(ceiling);
    }
    let eligible = ceiling.eligible.clone();
    if let Some(broken) = broken_preference(task, &eligible) {
        ceiling.lower(0, Some(broken));
    }
    let room = room_by_node(&simulation, &eligible)?;
    ceiling.lower(room.iter().sum(), what_limits_room(&simulation, &eligible));
    ceiling.without_spread = ceiling.replicas;

    for (replicas, limit) in simulation.limits(&mut Places { eligible: &eligible, room, replaced })? {
        if !limit.reason.passes_as_replicas_land() {
            ceiling.without_spread = ceiling.without_spread.min(replicas);
        }
        // Of two equal limits, the one that no new node lifts is the one that binds.
        if replicas < ceiling.replicas || replicas == ceiling.replicas && limit.reason.holds_on_any_node() {
            ceiling.replicas = replicas;
            ceiling.limit = Some(limit);
        }
    }
    Ok(ceiling)
}

/// The nodes that some replica could take, and how many replicas have any: a StatefulSet's differ in their volumes.
fn eligibility(simulation: &mut Simulation) -> WithinSteps<Ceiling> {
    let task = simulation.task;
    let replicas_differ = task.pod.claim_templates.iter().any(|template| template.outlives_pod);
    let mut ceiling = Ceiling { replicas: PLENTY, without_spread: 0, eligible: NodeSet::new(), limit: None };
    let mut without_node = 0;
    let mut obstacle = None;
    for ordinal in task.missing_ordinals() {
        simulation.start_replica(ordinal)?;
        let nodes = simulation.feasible_in_time()?;
        if nodes.is_clear() {
            without_node += if replicas_differ { 1 } else { task.missing_replicas() };
            obstacle = obstacle.or_else(|| simulation.obstacle(&simulation.candidates));
        }
        ceiling.eligible.union_with(&nodes);
        if !replicas_differ {
            break;
        }
    }
    if without_node > 0 {
        ceiling.lower(task.missing_replicas() - without_node, obstacle);
    }
    Ok(ceiling)
}

fn room_by_node(simulation: &Simulation, eligible: &NodeSet) -> WithinSteps<Vec<u64>> {
    let task = &simulation.task;
    let cost_per_node = cost::VISIT + task.pod.footprint.demand.requests.iter().count();
    task.steps.charge(eligible.count_ones(..) * cost_per_node)?;
    let most_per_node = if task.pattern == Pattern::OnePerNode { 1 } else { PLENTY };
    let mut room = vec![0; task.cluster.nodes.all.len()];
    for node in eligible.ones() {
        room[node] = simulation.capacity(node).map_or(PLENTY, |(replicas, _)| replicas).min(most_per_node);
    }
    Ok(room)
}

/// For a DaemonSet, what refuses its other nodes. Otherwise, what fills the first eligible node.
fn what_limits_room(simulation: &Simulation, eligible: &NodeSet) -> Option<Rejection> {
    if simulation.task.pattern == Pattern::OnePerNode {
        let mut refused = simulation.candidates.clone();
        refused.difference_with(eligible);
        if !refused.is_clear()
            && let Some(obstacle) = simulation.obstacle(&refused)
        {
            return Some(obstacle);
        }
    }
    let (_, limit) = simulation.capacity(eligible.minimum()?)?;
    Some(limit.with_nodes(eligible.clone()))
}
