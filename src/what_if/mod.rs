//! Previews a change to nodes: which pods it displaces, and what becomes of their replacements.
//!
//! ```text
//! stage ──▶ Study ──▶ displace ──▶ play, in several orders ──▶ judge ──▶ an outcome for each workload
//! (--add,   (cohorts,  (who must   (evict, admit,              (a play that fails is `waits`,
//!  --apply)  budgets)   leave)      schedule, preempt)          unless a bound proves worse)
//! ```
//!
//! As in a review, `moves` needs a witness, and `stranded` and `blocks` a proof.

pub mod capacity;
mod cohort;
mod displacement;
mod disruption;
mod explain;
mod judge;
pub mod new_nodes;
pub mod node_edit;
mod play;
mod proof;
mod quota_race;
mod replacement;
pub mod results;
mod roster;
pub mod scenario;
mod shortage;
pub mod staging;
mod tally;
pub mod usage;
mod zone_health;

use self::displacement::{Departure, Departures};
use self::disruption::Disruptions;
use self::judge::Judge;
use self::judge::idle::{self, Idle};
use self::play::Play;
use self::quota_race::Rivals;
use self::results::WorkloadResult;
use self::roster::{PodId, Roster};
use self::scenario::{Change, Changed, Scenario};
use self::staging::Aftermath;
use self::tally::Tallies;
use self::usage::Usage;
use crate::model::Workload;
use crate::scheduler::steps::{Steps, WithinSteps};
use crate::view::View;

/// For one scenario: about half a minute.
pub const STEPS: u32 = 3_000_000_000;
const MAX_PLAYS: usize = 16;
/// In all the plays of a scenario together, unless a single one has more.
const MAX_PLAYED_PODS: usize = 20_000;
/// Once the plays of a scenario have taken these, no further one starts.
const STEPS_OF_PLAYS: u64 = 30_000_000;

/// What all scenarios on one view share.
pub struct Study<'a> {
    view: &'a View<'a>,
    roster: Roster<'a>,
    disruptions: Disruptions<'a>,
    /// Pods that `--apply` has left without a node.
    owed: Vec<PodId>,
    rivals: Rivals,
    aftermath: Aftermath<'a>,
    idle: Vec<Idle<'a>>,
}

pub struct ScenarioResult {
    /// The worst first.
    pub results: Vec<WorkloadResult>,
    pub usage: Usage,
}

impl<'a> Study<'a> {
    pub fn new(view: &'a View<'a>, workloads: &'a [Workload<'a>], aftermath: Aftermath<'a>) -> WithinSteps<Self> {
        let mut roster = Roster::of(view.cluster, workloads);
        for cohort in &mut roster.cohorts {
            cohort.resized = aftermath.resized.get(&cohort.subject).cloned();
        }
        let is_owed = |pod: &PodId| {
            let existing = &roster.pods[*pod];
            existing.node.is_none()
                && aftermath.owed.contains(&(existing.footprint.namespace.clone(), existing.name.clone()))
        };
        let owed = (0..roster.pods.len()).filter(is_owed).collect();
        let rivals = quota_race::rivals(view, workloads);
        let disruptions = Disruptions::of(view.cluster, &roster);
        let idle = idle::all(view, workloads, &Steps::new(STEPS))?;
        Ok(Self { view, disruptions, roster, owed, rivals, aftermath, idle })
    }

    pub fn run(&self, scenario: &'a Scenario, steps: &Steps) -> WithinSteps<ScenarioResult> {
        let changed = Changed::new(self.view, scenario);
        let departures = displacement::departures(&changed, &self.roster, steps)?;
        let useless = scenario.useless_nodes();
        let mut tallies = Tallies::default();
        let mut usage = Usage::default();
        let plays = (MAX_PLAYED_PODS / (departures.len() + self.owed.len()).max(1)).clamp(1, MAX_PLAYS);
        for order in 0..plays as u64 {
            let mut play = Play::new(self, changed.at_first().cluster, &useless, order, steps);
            let refused = self.play(&mut play, &changed, &departures)?;
            tallies.add(&changed, &play, &refused)?;
            if order == 0 {
                usage = Usage::of(self.view.cluster, play.sandbox.cluster(), &changed.out_of_service);
            }
            if !play.is_tight && refused.is_empty() || steps.spent() > STEPS_OF_PLAYS {
                break;
            }
        }
        let results =
            Judge { study: self, changed: &changed, departures: &departures, tallies: &tallies, steps }.results()?;
        Ok(ScenarioResult { results, usage })
    }

    /// Returns the pods whose eviction is refused in the end.
    fn play(&self, play: &mut Play, changed: &Changed, departures: &Departures) -> WithinSteps<Vec<PodId>> {
        let mut to_evict = Vec::new();
        for (&pod, departure) in departures {
            match departure {
                Departure::Evicted => to_evict.push(pod),
                Departure::Stays | Departure::Spared => {}
                Departure::Deleted | Departure::Unsuited => play.remove(pod)?,
                Departure::Lingers => {
                    play.leave_terminating(pod)?;
                    play.remove(pod)?;
                }
            }
        }
        for pod in &self.owed {
            play.remove(*pod)?;
        }
        let refused = play.run(to_evict)?;
        if changed.scenario.change == Change::Drain && changed.scenario.deletes_nodes && refused.is_empty() {
            changed.delete_nodes(&mut play.sandbox);
            play.run(Vec::new())?;
        }
        Ok(refused)
    }
}

#[cfg(test)]
mod tests;
