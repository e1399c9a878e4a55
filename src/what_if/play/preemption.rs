//! Which pods the scheduler would evict for one that has no node, and where.

use std::cmp::Reverse;

use super::Play;
use crate::cluster::{Map, NodeId};
use crate::model::Pod;
use crate::scheduler::simulation::Simulation;
use crate::scheduler::simulation::suitable_nodes;
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::{OwnPod, World};
use crate::what_if::disruption::BudgetId;
use crate::what_if::roster::{CohortId, PodId};

/// The scheduler stops looking at about as many.
const MAX_CANDIDATES: usize = 100;

struct Victims {
    node: NodeId,
    pods: Vec<PodId>,
    /// How many of the victims a disruption budget would have protected.
    violations: usize,
}

pub fn find(play: &Play, cohort: CohortId, pod: &Pod, ordinal: u64) -> WithinSteps<Option<(NodeId, Vec<PodId>)>> {
    let priority = pod.footprint.priority;
    if play.sandbox.cluster().pods.lowest_priority().is_none_or(|lowest| lowest >= priority) {
        return Ok(None);
    }
    let mut candidates = candidates(play, cohort, pod, ordinal)?;
    // Of equal choices the scheduler takes the one whose pods started last, which we do not know.
    let first = play.dice.below(candidates.len());
    candidates.rotate_left(first);
    let harm = |victims: &Victims| {
        // Each counts for something, whatever its sign.
        let priorities = || victims.pods.iter().map(|pod| play.footprint(*pod).priority.saturating_add(1 << 31));
        (victims.violations, priorities().max(), priorities().map(i128::from).sum::<i128>(), victims.pods.len())
    };
    Ok(candidates.into_iter().min_by_key(harm).map(|victims| (victims.node, victims.pods)))
}

fn candidates(play: &Play, cohort: CohortId, pod: &Pod, ordinal: u64) -> WithinSteps<Vec<Victims>> {
    let replacement = play.study.roster.cohorts[cohort].replacement(play.study.view);
    let task = replacement.task(pod, &play.view(), play.steps);
    let mut simulation = Simulation::new(&task, World::Now)?;
    simulation.start_replica(ordinal)?;
    let mut found = Vec::new();
    for node in suitable_nodes(&task)?.difference(play.useless) {
        play.steps.charge(play.study.roster.on_node(node).len() * cost::VISIT)?;
        let lower: Vec<PodId> =
            play.pods_on(node).filter(|other| play.footprint(*other).priority < pod.footprint.priority).collect();
        if !lower.is_empty() {
            found.extend(victims_on(play, &mut simulation, node, lower)?);
        }
        if found.len() >= MAX_CANDIDATES {
            break;
        }
    }
    Ok(found)
}

/// Removes every pod of lower priority, and puts back as many as it can: the protected ones first, then by priority.
fn victims_on(
    play: &Play,
    simulation: &mut Simulation,
    node: NodeId,
    lower: Vec<PodId>,
) -> WithinSteps<Option<Victims>> {
    let on_node = |pod: PodId| OwnPod { footprint: play.footprint(pod), node, ordinal: None, is_ready: true };
    for pod in &lower {
        simulation.remove_pod(&on_node(*pod))?;
    }
    let has_room = simulation.feasible()?.contains(node);
    let mut victims = Victims { node, pods: Vec::new(), violations: 0 };
    for (pod, is_protected) in by_importance(play, lower) {
        simulation.add_pod(&on_node(pod))?;
        if has_room && !simulation.feasible()?.contains(node) {
            simulation.remove_pod(&on_node(pod))?;
            victims.pods.push(pod);
            victims.violations += usize::from(is_protected);
        }
    }
    for pod in &victims.pods {
        simulation.add_pod(&on_node(*pod))?;
    }
    Ok((!victims.pods.is_empty()).then_some(victims))
}

/// The pods to put back first, each with whether its budget has no eviction left for it.
fn by_importance(play: &Play, mut pods: Vec<PodId>) -> Vec<(PodId, bool)> {
    let disruptions = &play.study.disruptions;
    let draw = play.order as usize;
    let rotation = draw % pods.len().max(1);
    pods.rotate_left(rotation);
    pods.sort_by_key(|pod| Reverse(play.footprint(*pod).priority));
    let mut taken = Map::<BudgetId, i64>::default();
    let mut ranked = Vec::new();
    for pod in pods {
        let mut is_protected = false;
        for &budget in disruptions.covering(pod) {
            let taken = taken.entry(budget).or_default();
            *taken += 1;
            is_protected |= play.healthy(budget) - *taken < disruptions.budgets[budget].desired;
        }
        ranked.push((pod, is_protected));
    }
    ranked.sort_by_key(|(_, is_protected)| !is_protected);
    ranked
}
