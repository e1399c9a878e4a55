//! Places like pods one after another as the scheduler would: it scores a sample of the feasible nodes, and draws among the best.

use std::hash::BuildHasher;

use super::budget::Budgeted;
use super::filters::ADDED;
use super::scores::Scorer;
use super::scores::node_affinity::broken_preference;
use super::simulation::Simulation;
use super::{Task, World};
use crate::cluster::{NodeId, NodeSet};

/// The scheduler's own smallest sample.
const SCORED_NODES: usize = 100;

/// The same seed gives the same draws.
pub struct Dice {
    seed: u64,
    draws: u64,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { seed, draws: 0 }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.draws += 1;
        let drawn = foldhash::quality::FixedState::default().hash_one((self.seed, self.draws));
        (drawn % bound.max(1) as u64) as usize
    }
}

pub struct Placer<'a> {
    simulation: Simulation<'a>,
    scorer: Scorer<'a>,
    /// The fewest feasible nodes that any pod has had.
    pub fewest_choices: usize,
}

impl<'a> Placer<'a> {
    pub fn new(task: &Task<'a>, closed: &NodeSet) -> Budgeted<Self> {
        let mut simulation = Simulation::new(task, World::Now)?;
        simulation.candidates.difference_with(closed);
        Ok(Self { simulation, scorer: Scorer::new(task)?, fewest_choices: usize::MAX })
    }

    pub fn place(&mut self, ordinal: u64, dice: &mut Dice) -> Budgeted<Option<NodeId>> {
        self.simulation.start_replica(ordinal)?;
        let feasible = self.simulation.feasible()?;
        let choices = feasible.count_ones(..);
        self.fewest_choices = self.fewest_choices.min(choices);
        if broken_preference(&self.simulation.task, &feasible).is_some() {
            return Ok(None);
        }
        let mut sample = feasible;
        if choices > SCORED_NODES {
            sample = neighbouring_nodes(sample, dice);
        }
        let best = self.scorer.highest_scored(&sample)?;
        let Some(&node) = best.get(dice.below(best.len())) else { return Ok(None) };
        self.simulation.reserve(node)?;
        self.scorer.update_with_pod(&self.simulation.task.pod.footprint, node, ADDED);
        Ok(Some(node))
    }
}

/// The next ones from a random slot on, wrapping around.
fn neighbouring_nodes(feasible: NodeSet, dice: &mut Dice) -> NodeSet {
    let start = dice.below(feasible.len());
    let mut later = feasible.clone();
    later.remove_range(..start);
    let mut sample = NodeSet::with_capacity(feasible.len());
    sample.extend(later.ones().chain(feasible.ones()).take(SCORED_NODES));
    sample
}
