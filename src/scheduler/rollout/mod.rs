//! Whether a rollout finishes.
//!
//! Which old pod the controller removes, and where the scheduler puts a new one, are not ours to know. So each answer has
//! its own worst case: a rollout finishes if it does in every `play` of the controller, and is a deadlock only if a
//! `search` of all choices, likely or not, finds no way through.

mod daemon_set;
mod plan;
mod play;
mod removal;
mod search;

use self::plan::Plan;
pub use self::plan::{UnplacedPods, Update};
use self::search::Ending;
use super::filters::pod_topology_spread::is_shared_with_later_workload;
use super::new_nodes::{self, Provider};
use super::reason::Rejection;
use super::simulation::{Simulation, possible_nodes};
use super::steps::WithinSteps;
use super::{OwnPod, Task, World};
use crate::cluster::{NodeId, NodeSet};
use crate::model::{Spread, Strategy};

/// Where a rollout stopped.
#[derive(Clone, Debug, Default)]
pub struct Stall {
    /// The nodes of the new pods that had started.
    pub placed: Vec<NodeId>,
    pub obstacle: Option<Rejection>,
    pub summary: String,
    /// Another play got through.
    pub depends_on_order: bool,
    /// Old pods that had no node took one first.
    pub has_more_old_pods: bool,
}

impl Stall {
    /// The simulation's next replica has none of the nodes in `scope`.
    fn at(simulation: &Simulation, scope: &NodeSet, placed: Vec<NodeId>) -> Self {
        Self { placed, obstacle: simulation.obstacle(scope), summary: simulation.summary(), ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub enum RolloutProgress {
    Finishes,
    /// The rollout stalls on the cluster as it is, but that may pass.
    Waits(Stall, Option<Provider>),
    /// The rollout cannot finish even with other workloads gone.
    Deadlock(Stall),
}

/// Replaces the task's leaving pods.
pub fn judge(task: &Task, update: &Update) -> WithinSteps<RolloutProgress> {
    let is_ordered = matches!(update.strategy, Strategy::Ordered { .. });
    let outranks = |old: &OwnPod| task.pod.may_preempt && old.footprint.priority < task.pod.footprint.priority;
    // From 1.37, a parallel StatefulSet deletes its unready old pods out of turn.
    let may_leave_early = |old: &OwnPod| outranks(old) || is_ordered && !old.is_ready;
    let progress = match update.strategy {
        Strategy::Rolling { .. } | Strategy::Ordered { .. } => pod_by_pod(task, update)?,
        Strategy::NodeSurge | Strategy::NodeByNode(_) => daemon_set::judge(task, update.strategy)?,
        Strategy::Unhindered => RolloutProgress::Finishes,
    };
    Ok(match progress {
        RolloutProgress::Deadlock(stall) if task.leaving.iter().any(may_leave_early) => {
            RolloutProgress::Waits(stall, None)
        }
        progress => progress,
    })
}

/// Whether the rollout finishes in every play.
pub fn finishes(task: &Task, update: &Update, world: World) -> WithinSteps<bool> {
    Ok(play::first_stall(task, &Plan::to_play(task, update)?, world)?.is_none())
}

fn pod_by_pod(task: &Task, update: &Update) -> WithinSteps<RolloutProgress> {
    let plan = Plan::to_play(task, update)?;
    let Some(stall) = play::first_stall(task, &plan, World::Now)? else { return Ok(RolloutProgress::Finishes) };
    let provider = new_nodes::provider(task)?;
    if provider.is_some() || stall.depends_on_order || !is_stuck_in_any_order(task, update)? {
        return Ok(RolloutProgress::Waits(stall, provider));
    }
    // With nothing else on the nodes, the obstacle that is named is the one that never passes.
    let obstacle = play::once(task, &plan, World::Emptied)?.and_then(|stall| stall.obstacle);
    Ok(RolloutProgress::Deadlock(Stall { obstacle, ..stall }))
}

fn is_stuck_in_any_order(task: &Task, update: &Update) -> WithinSteps<bool> {
    if old_pods(task).is_empty() {
        return Ok(false);
    }
    let Some(plan) = Plan::to_search(task, update)? else { return Ok(false) };
    // An old pod that lands where we do not see it may lift the emptiest domain.
    let is_uncertain = |spread: &Spread| {
        plan.has_unplaced_pod() || !task.pod.possible_selector.is_empty() || is_shared_with_later_workload(task, spread)
    };
    Ok(!task.pod.hard_spread().any(is_uncertain)
        && search::run(task, &plan, World::Now)? == Ending::Stuck
        && search::run(task, &plan, World::Emptied)? == Ending::Stuck)
}

/// What would stop the next update of the `current` pods. The task's pod is of the next revision.
pub fn latent_obstacle(task: &Task, strategy: Strategy, current: &[OwnPod]) -> WithinSteps<Option<Rejection>> {
    let mut simulation = Simulation::emptied_but_for(task, current)?;
    simulation.start_replica(task.first_ordinal)?;
    let feasible = simulation.feasible()?;
    if strategy != Strategy::NodeSurge && (!feasible.is_clear() || new_nodes::provider(task)?.is_some()) {
        return Ok(None);
    }
    let mut scope = possible_nodes(task)?;
    scope.intersect_with(&simulation.candidates);
    scope.difference_with(&feasible);
    Ok(if scope.is_clear() { None } else { simulation.obstacle(&scope) })
}

fn old_pods<'a>(task: &Task<'a>) -> Vec<OwnPod<'a>> {
    task.leaving.iter().filter(|pod| !pod.footprint.is_terminating).copied().collect()
}

/// The world with all of the workload's pods in it, but for those that are already terminating.
fn start<'a>(task: &Task<'a>, world: World) -> WithinSteps<Simulation<'a>> {
    let mut simulation = Simulation::new(task, world)?;
    for pod in task.kept.iter().chain(task.leaving) {
        match world {
            World::Now if pod.footprint.is_terminating => simulation.remove_pod(pod)?,
            World::Emptied if !pod.footprint.is_terminating => simulation.add_pod(pod)?,
            _ => {}
        }
    }
    Ok(simulation)
}
