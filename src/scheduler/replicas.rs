//! Places a workload's replicas one after another on the cluster as it is.

use super::dice::Dice;
use super::filters::{ADDED, REMOVED};
use super::reason::Rejection;
use super::scores::Scorer;
use super::scores::node_affinity::broken_preference;
use super::simulation::Simulation;
use super::steps::WithinSteps;
use super::{Pattern, Task, World};
use crate::cluster::{NodeId, NodeSet};

pub struct Run<'a> {
    /// The simulation as it stands after the last replica that was placed.
    pub simulation: Simulation<'a>,
    /// The node of each replica that was added.
    pub placed: Vec<NodeId>,
    pub first_feasible: NodeSet,
    /// The fewest feasible nodes that any replica has had, where they are drawn.
    pub fewest_choices: usize,
    /// Set when scoring fails for the first replica left over.
    pub broken_preference: Option<Rejection>,
}

impl Run<'_> {
    pub fn total(&self) -> u64 {
        (self.simulation.task.kept.len() + self.placed.len()) as u64
    }

    pub fn is_complete(&self) -> bool {
        self.total() >= self.simulation.task.replicas
    }

    /// Whether one more replica is sure to fit. False where that could hang on the next replica's own claims, or on kept pods of an earlier template.
    pub fn has_spare_place(&self) -> WithinSteps<bool> {
        let task = &self.simulation.task;
        Ok(task.kept.is_empty() && task.pod.claim_templates.is_empty() && !self.simulation.feasible()?.is_clear())
    }
}

/// How a replica's node is chosen among the feasible ones.
#[derive(Clone, Copy)]
pub enum Choice<'a> {
    FirstFeasible,
    /// By the scores, with ties broken by name so that a report is repeatable. Once scoring has taken these steps, the
    /// remaining replicas take the first feasible node: it is the early ones that settle where the others can go.
    Scored(u32),
    /// As `Scored`, but the first tie goes to the node that leaves the fewest for the second replica.
    Unlucky(u32),
    /// As the scheduler does: it scores a sample of the nodes, and draws among the best.
    Drawn(&'a Dice),
}

/// Places replicas until no more fit. Where the order decides how many do, the scores choose the order.
pub fn place_until_full<'a>(task: &Task<'a>) -> WithinSteps<Run<'a>> {
    const SCORED_STEPS: u32 = 100_000_000;
    let run = place(task, Choice::FirstFeasible)?;
    if !run.simulation.order_matters() {
        return Ok(run);
    }
    place(task, Choice::Scored(SCORED_STEPS))
}

pub fn place<'a>(task: &Task<'a>, choice: Choice) -> WithinSteps<Run<'a>> {
    place_ordinals(task, task.missing_ordinals(), &NodeSet::new(), choice)
}

/// Places a replica for each ordinal, on no node that is `closed`, until one finds none.
pub fn place_ordinals<'a>(
    task: &Task<'a>,
    ordinals: impl Iterator<Item = u64>,
    closed: &NodeSet,
    choice: Choice,
) -> WithinSteps<Run<'a>> {
    let step_limit = match choice {
        Choice::Scored(step_limit) | Choice::Unlucky(step_limit) if task.pattern != Pattern::OnePerNode => step_limit,
        Choice::Drawn(_) => u32::MAX,
        _ => 0,
    };
    let scoring_steps = task.steps.child(step_limit);
    let mut scorer = None;
    if step_limit > 0 {
        scorer = task.steps.unless_child_ran_out(Scorer::new(&Task { steps: &scoring_steps, ..*task }))?;
    }
    let mut simulation = Simulation::new(task, World::Now)?;
    for pod in task.leaving {
        simulation.remove_pod(pod)?;
        if let Some(scorer) = &mut scorer {
            scorer.update_with_pod(pod.footprint, pod.node, REMOVED);
        }
    }
    simulation.skip_nodes_of_kept_pods();
    simulation.candidates.difference_with(closed);

    let mut run = Run {
        simulation,
        placed: Vec::new(),
        first_feasible: NodeSet::new(),
        fewest_choices: usize::MAX,
        broken_preference: None,
    };
    let can_break = task.pod.nodes.unparsable_preference().is_some();
    for ordinal in ordinals {
        run.simulation.start_replica(ordinal)?;
        let mut feasible = run.simulation.feasible()?;
        let is_first = run.placed.is_empty();
        if is_first {
            run.first_feasible = feasible.clone();
        }
        if can_break {
            run.broken_preference = broken_preference(task, &feasible);
        }
        if run.broken_preference.is_some() {
            break;
        }
        if let Choice::Drawn(dice) = choice {
            run.fewest_choices = run.fewest_choices.min(feasible.count_ones(..));
            feasible = dice.sample(feasible);
        }
        let highest = match &scorer {
            Some(scorer) => task.steps.unless_child_ran_out(scorer.highest_scored(&feasible))?,
            None => None,
        };
        let node = match (highest, choice) {
            (Some(tied), Choice::Unlucky(_)) if is_first => unluckiest(&mut run.simulation, tied)?,
            (Some(tied), Choice::Drawn(dice)) => tied.get(dice.below(tied.len())).copied(),
            (Some(tied), _) => tied.into_iter().min_by_key(|node| task.cluster.nodes.name(*node)),
            (None, _) => {
                scorer = None;
                feasible.minimum()
            }
        };
        let Some(node) = node else { break };
        run.simulation.reserve(node)?;
        if let Some(scorer) = &mut scorer {
            scorer.update_with_pod(&task.pod.footprint, node, ADDED);
        }
        run.placed.push(node);
    }
    Ok(run)
}

fn unluckiest(simulation: &mut Simulation, mut tied: Vec<NodeId>) -> WithinSteps<Option<NodeId>> {
    let nodes = &simulation.task.cluster.nodes;
    tied.sort_by_key(|node| nodes.name(*node));
    let mut outcomes = Vec::new();
    for node in tied {
        simulation.reserve(node)?;
        outcomes.push((simulation.feasible_in_time()?.count_ones(..), node));
        simulation.unreserve(node)?;
    }
    Ok(outcomes.into_iter().min_by_key(|(nodes_left, _)| *nodes_left).map(|(_, node)| node))
}
