//! Where large and costly reviews wait, so that none of them holds up a pod's creation.
//!
//! A pod needs few steps whatever its size, and its two routes share nothing.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::judge::Route;
use crate::review::REVIEW_STEPS;

/// What a review may cost on a thread that also serves other connections: about two milliseconds.
pub const INLINE_STEPS: u32 = 200_000;
pub const INLINE_BYTES: usize = 64 << 10;
const REVIEWS_IN_EACH_LANE: usize = 2;
/// The memory for all bodies of a route together, beyond the first 64 KiB of each.
const VALIDATE_BYTES: usize = 64 << 20;
const MUTATE_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Inline,
    /// The review has a large body, and has not needed many steps so far.
    Large,
    /// The review has used up its first steps.
    Costly,
}

impl Lane {
    pub fn step_limit(self) -> u32 {
        if self == Self::Costly { REVIEW_STEPS } else { INLINE_STEPS }
    }
}

pub struct Lanes {
    large_validations: Arc<Semaphore>,
    large_mutations: Arc<Semaphore>,
    costly: Arc<Semaphore>,
    validate_bytes: Semaphore,
    mutate_bytes: Semaphore,
}

impl Default for Lanes {
    fn default() -> Self {
        let lane = || Arc::new(Semaphore::new(REVIEWS_IN_EACH_LANE));
        Self {
            large_validations: lane(),
            large_mutations: lane(),
            costly: lane(),
            validate_bytes: Semaphore::new(VALIDATE_BYTES),
            mutate_bytes: Semaphore::new(MUTATE_BYTES),
        }
    }
}

impl Lanes {
    /// The semaphore at which a review waits to run off the serving threads.
    pub fn places(&self, route: Route, lane: Lane) -> Arc<Semaphore> {
        match (lane, route) {
            (Lane::Costly, _) => self.costly.clone(),
            (_, Route::Validate) => self.large_validations.clone(),
            (_, Route::Mutate) => self.large_mutations.clone(),
        }
    }

    pub fn bytes(&self, route: Route) -> &Semaphore {
        match route {
            Route::Validate => &self.validate_bytes,
            Route::Mutate => &self.mutate_bytes,
        }
    }
}
