//! Looks for a strategy with which a stalled rollout finishes. Only what is seen to finish is advised.

use crate::model::Strategy;
use crate::scheduler::rollout::{self, Update};
use crate::scheduler::steps::WithinSteps;
use crate::scheduler::verdict::{self, Cause, Start};
use crate::scheduler::{Task, World};

/// How far above the current `maxUnavailable` one is tried.
const VALUES_TRIED: u64 = 3;
/// Past these, none is advised.
const STEPS: u32 = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Remedy {
    pub max_unavailable: Option<u64>,
    pub afresh: Afresh,
}

/// What the new pods do if all the old ones go first, as with Recreate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Afresh {
    Fit,
    /// The old pods would be stopped for nothing.
    LackRoom,
    /// The new pods fit in some orders, but not in the one that the scores lead to.
    MayStrand,
}

pub fn afresh(task: &Task) -> WithinSteps<Afresh> {
    let outcome = verdict::judge(task, Start::Afresh)?;
    Ok(match outcome.cause {
        None => Afresh::Fit,
        Some(Cause::Order(_)) => Afresh::MayStrand,
        Some(_) => Afresh::LackRoom,
    })
}

pub fn max_unavailable(task: &Task, update: &Update, world: World) -> WithinSteps<Option<u64>> {
    let Strategy::Rolling { surge, unavailable: current } = update.strategy else { return Ok(None) };
    // Letting every replica go at once is Recreate by another name.
    let highest = (current + VALUES_TRIED).min(task.replicas.saturating_sub(1).max(1));
    let lowest_that_finishes = |task: &Task| {
        for unavailable in current + 1..=highest {
            let strategy = Strategy::Rolling { surge, unavailable };
            if rollout::finishes(task, &Update { strategy, ..*update }, world)? {
                return Ok(Some(unavailable));
            }
        }
        Ok(None)
    };
    Ok(task.attempt(STEPS, lowest_that_finishes)?.flatten())
}
