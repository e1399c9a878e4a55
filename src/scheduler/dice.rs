//! Stands for what the scheduler leaves to chance. The same seed gives the same draws.

use std::cell::Cell;
use std::hash::BuildHasher;

use crate::cluster::NodeSet;

/// The scheduler's own smallest sample.
const SCORED_NODES: usize = 100;

pub struct Dice {
    seed: u64,
    draws: Cell<u64>,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { seed, draws: Cell::new(0) }
    }

    pub fn below(&self, bound: usize) -> usize {
        self.draws.update(|draws| draws + 1);
        let drawn = foldhash::quality::FixedState::default().hash_one((self.seed, self.draws.get()));
        (drawn % bound.max(1) as u64) as usize
    }

    /// Of many feasible nodes, the scheduler scores only the next ones from some place on, wrapping around.
    pub fn sample(&self, feasible: NodeSet) -> NodeSet {
        if feasible.count_ones(..) <= SCORED_NODES {
            return feasible;
        }
        let mut later = feasible.clone();
        later.remove_range(..self.below(feasible.len()));
        let mut sample = NodeSet::with_capacity(feasible.len());
        sample.extend(later.ones().chain(feasible.ones()).take(SCORED_NODES));
        sample
    }
}
