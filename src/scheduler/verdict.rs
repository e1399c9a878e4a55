//! Decides between the four verdicts: `fits` needs a witness, and `unschedulable` a proof.

use super::bound::{self, Bound, Premises};
use super::ceiling::{self, Surroundings};
use super::new_nodes::Provider;
use super::reason::Rejection;
use super::replicas::{self, Choice, Run};
use super::simulation::Simulation;
use super::steps::{Steps, WithinSteps};
use super::{Task, World};
use crate::cluster::{NodeId, NodeSet};
use crate::model::Verdict;

/// The share of steps for the scored placement that can change a verdict.
const SCORED_STEPS: u32 = 1_000_000;

/// Why some replica was left over.
#[derive(Clone, Debug)]
pub enum Cause {
    /// Something that passes is in the way. The rejection's nodes are those that it alone closes.
    Waits(Option<Rejection>),
    /// The replicas all fit in some order, but not in the one that the scores lead to.
    Order(Option<Rejection>),
    /// The existing nodes can hold no more than `most` replicas, ever.
    Limited {
        most: u64,
        limit: Option<Rejection>,
        /// What keeps this from being final.
        relief: Option<Relief>,
    },
}

#[derive(Clone, Debug)]
pub enum Relief {
    NewNodes(Provider),
    Turns,
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The node of each replica that has one.
    pub placements: Vec<NodeId>,
    pub first_feasible: NodeSet,
    pub summary: Option<String>,
    pub cause: Option<Cause>,
    /// What the verdict takes for granted.
    pub premises: Premises,
    /// Replicas that can never run.
    pub unplaceable: u64,
    /// One more replica is sure to fit now.
    pub has_spare_place: bool,
}

impl Default for Judgement {
    fn default() -> Self {
        Self {
            verdict: Verdict::Unknown,
            placements: Vec::new(),
            first_feasible: NodeSet::new(),
            summary: None,
            cause: None,
            premises: bound::premises(None),
            unplaceable: 0,
            has_spare_place: false,
        }
    }
}

/// Where the new pods replace the old ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// The old pods are gone first, or there are none.
    Afresh,
    /// The old pods decide where the new ones go, so the order is for the rollout to show.
    BesideOldPods,
}

pub fn judge(task: &Task, start: Start) -> WithinSteps<Judgement> {
    let mut run = replicas::place(task, Choice::FirstFeasible)?;
    let fits_in_some_order = run.is_complete();
    let order_matters = start == Start::Afresh && task.missing_replicas() > 1 && run.simulation.order_matters();
    if !run.placed.is_empty() && (order_matters || !fits_in_some_order) {
        let choice = if order_matters { Choice::Unlucky(SCORED_STEPS) } else { Choice::Scored(SCORED_STEPS) };
        run = replicas::place(task, choice)?;
    }
    let mut judgement = if run.is_complete() {
        Judgement { verdict: Verdict::Fits, has_spare_place: run.has_spare_place()?, ..Judgement::default() }
    } else {
        shortfall(task, &run, fits_in_some_order)?
    };
    judgement.placements = task.kept.iter().map(|pod| pod.node).chain(run.placed).collect();
    judgement.first_feasible = run.first_feasible;
    Ok(judgement)
}

fn shortfall(task: &Task, run: &Run, fits_in_some_order: bool) -> WithinSteps<Judgement> {
    let summary = Some(match &run.broken_preference {
        Some(broken) => broken.reason.scheduler_text().into(),
        None => run.simulation.summary(),
    });
    let ceiling = ceiling::of(task)?;
    if ceiling.replicas < task.replicas {
        let wanted = if run.total() >= task.places_needed() { 0 } else { task.places_needed() };
        return Ok(Judgement { summary, ..limited_by(task, Bound::new(task, ceiling, run.total(), wanted)?) });
    }
    let scope = &run.simulation.candidates & &ceiling.eligible;
    let obstacle = run.simulation.obstacle(&scope);
    let cause = if fits_in_some_order { Cause::Order(obstacle) } else { Cause::Waits(obstacle) };
    Ok(Judgement { verdict: Verdict::Pending, summary, cause: Some(cause), ..Judgement::default() })
}

/// What would become of the replicas if the kept pods were replaced. `None` if nothing that lasts is in their way.
pub fn of_replacements(task: &Task) -> WithinSteps<Option<Judgement>> {
    let bound = bound::of_all(&Task { leaving: &[], ..*task }, Surroundings::default())?;
    Ok(bound.map(|bound| limited_by(task, bound)))
}

/// For existing nodes that cannot hold every replica: whether new nodes, or taking turns, make up for it.
fn limited_by(task: &Task, bound: Bound) -> Judgement {
    let Bound { on_existing_nodes, most, limit, provider, premises, .. } = bound;
    let needed = task.places_needed();
    let relief = match provider {
        _ if on_existing_nodes >= needed => Some(Relief::Turns),
        Some(provider) if most >= needed => Some(Relief::NewNodes(provider)),
        _ => None,
    };
    let (verdict, most, unplaceable) = match relief {
        Some(_) => (Verdict::Pending, on_existing_nodes, 0),
        None => (Verdict::Unschedulable, most, task.replicas - most),
    };
    let cause = Some(Cause::Limited { most, limit, relief });
    Judgement { verdict, unplaceable, premises, cause, ..Judgement::default() }
}

/// The nodes of all replicas, as the scores spread them. `None` if they do not all fit in that order.
pub fn scored_placements(task: &Task) -> WithinSteps<Option<Vec<NodeId>>> {
    let run = replicas::place(task, Choice::Scored(SCORED_STEPS))?;
    Ok(run.is_complete().then(|| task.kept.iter().map(|pod| pod.node).chain(run.placed).collect()))
}

/// Moves the placements to where the scores would put them, for a person to look at.
///
/// This scoring comes after every decision and has steps of its own, so it changes no answer about this workload.
pub fn show_scored(task: &Task, steps: &Steps, judgement: &mut Judgement) {
    let task = Task { steps, ..*task };
    // Replicas that are not scored take the first feasible node, and need steps for that.
    let step_limit = steps.limit() - steps.limit() / 4;
    if !task.kept.is_empty()
        && let Ok(feasible) = first_feasible_afresh(&task)
    {
        judgement.first_feasible = feasible;
    }
    if let Ok(run) = replicas::place(&task, Choice::Scored(step_limit))
        && run.total() == judgement.placements.len() as u64
    {
        judgement.placements.truncate(task.kept.len());
        judgement.placements.extend(run.placed);
    }
}

/// Where the first replica could go with the workload's own pods out of the way.
fn first_feasible_afresh(task: &Task) -> WithinSteps<NodeSet> {
    let mut simulation = Simulation::new(task, World::Now)?;
    simulation.remove_pods(task.kept)?;
    simulation.remove_pods(task.leaving)?;
    simulation.start_replica(task.first_ordinal)?;
    simulation.feasible()
}
