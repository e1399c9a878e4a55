//! Bounds the work of one review by counting steps, so that the same input always gets the same answer.

use std::cell::Cell;

/// A step is about ten nanoseconds of work.
#[derive(Debug)]
pub struct Budget(Cell<i64>);

impl Budget {
    pub fn new(steps: u32) -> Self {
        Self(Cell::new(steps.into()))
    }

    /// Returns whether there was enough. Whatever was computed after there was not is incomplete.
    pub fn spend(&self, steps: usize) -> bool {
        self.0.set(self.0.get().saturating_sub_unsigned(steps as u64));
        !self.is_spent()
    }

    /// Pays for operations on whole sets of `slots` nodes.
    pub fn spend_on_sets(&self, sets: usize, slots: usize) -> bool {
        self.spend(sets * (2 + slots / 2048))
    }

    pub fn is_spent(&self) -> bool {
        self.0.get() < 0
    }

    pub fn remaining(&self) -> u32 {
        self.0.get().try_into().unwrap_or_default()
    }
}
