//! Bounds the work of a whole command, however many costly workloads it is given.

use std::cell::Cell;

use super::steps::Steps;

/// The steps of one review, which are about 50 ms of work.
pub const REVIEW_STEPS: u32 = 5_000_000;

/// The steps of a series of like tasks. Each task has some steps of its own, and takes more from a reserve while that lasts.
#[derive(Debug)]
pub struct Allowance {
    own: u32,
    most: u32,
    reserve: Cell<u32>,
}

impl Allowance {
    pub fn spend<T>(&self, task: impl FnOnce(&Steps) -> T) -> T {
        let steps = Steps::new(self.most.min(self.own.saturating_add(self.reserve.get())));
        let done = task(&steps);
        let spent = steps.spent().min(steps.limit().into()) as u32;
        self.reserve.set(self.reserve.get().saturating_sub(spent.saturating_sub(self.own)));
        done
    }
}

#[derive(Debug)]
pub struct Allowances {
    pub reviews: Allowance,
    /// The steps of the scored placements that the commands show.
    pub scoring: Allowance,
    /// The steps of the search for fixes, which so costs no workload its verdict.
    pub fixes: Allowance,
}

impl Default for Allowances {
    fn default() -> Self {
        Self {
            reviews: Allowance { own: 1_500_000, most: REVIEW_STEPS, reserve: Cell::new(1_000_000_000) },
            scoring: Allowance { own: 1_000_000, most: u32::MAX, reserve: Cell::new(400_000_000) },
            fixes: Allowance { own: 500_000, most: REVIEW_STEPS, reserve: Cell::new(1_000_000_000) },
        }
    }
}

impl Allowances {
    /// For a command that starts over, and has to answer as a new one would.
    pub fn renew(&self) {
        let fresh = Self::default();
        self.reviews.reserve.set(fresh.reviews.reserve.get());
        self.scoring.reserve.set(fresh.scoring.reserve.get());
        self.fixes.reserve.set(fresh.fixes.reserve.get());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_task_spends_beyond_its_own_steps_comes_out_of_the_reserve() {
        let allowance = Allowance { own: 10, most: 30, reserve: Cell::new(25) };
        let steps_given = [10, 1000, 12, 1000, 1000].map(|wanted| {
            allowance.spend(|steps| {
                let _ = steps.charge(wanted);
                steps.limit()
            })
        });
        assert_eq!(steps_given, [30, 30, 15, 13, 10]);
    }
}
