//! Plays a rollout as its controller and the scheduler would, with dice for what they leave to chance or to timing.

use super::plan::Plan;
use super::removal::RemovalOrder;
use super::{Stall, start};
use crate::cluster::NodeId;
use crate::model::{Footprint, Pod, Selector};
use crate::scheduler::dice::Dice;
use crate::scheduler::filters::{ADDED, REMOVED};
use crate::scheduler::scores::Scorer;
use crate::scheduler::simulation::{Simulation, possible_nodes};
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::{OwnPod, Task, World};

/// Where every new pod has had more feasible nodes than this, one play is enough.
const FEW_CHOICES: usize = 8;
const SCORED_PLAYS: usize = 8;
/// In all scored plays together. Among many pods, chance evens out.
const SCORED_PODS: usize = 400;
/// For all scored plays together.
const SCORED_STEPS: u32 = 1_000_000;

/// Where the rollout stops in the first play in which it does.
pub fn first_stall(task: &Task, plan: &Plan, world: World) -> WithinSteps<Option<Stall>> {
    let quick = play(task, plan, world, None)?;
    if quick.fewest_choices > FEW_CHOICES && quick.stall.is_none() {
        return Ok(quick.stall);
    }
    let plays = (SCORED_PODS / plan.new.len().max(1)).min(SCORED_PLAYS);
    let mut endings = Vec::new();
    task.attempt(SCORED_STEPS, |task| {
        for order in 0..plays as u64 {
            endings.push(play(task, plan, world, Some(order))?.stall);
        }
        Ok(())
    })?;
    if endings.len() < SCORED_PLAYS {
        endings.push(quick.stall);
    }
    let depends_on_order = endings.iter().any(Option::is_none);
    Ok(endings.into_iter().flatten().next().map(|stall| Stall { depends_on_order, ..stall }))
}

pub fn once(task: &Task, plan: &Plan, world: World) -> WithinSteps<Option<Stall>> {
    Ok(play(task, plan, world, None)?.stall)
}

struct Ending {
    stall: Option<Stall>,
    /// The fewest feasible nodes that any new pod has had.
    fewest_choices: usize,
}

/// Without an `order`, each pod takes the first feasible node.
fn play(task: &Task, plan: &Plan, world: World, order: Option<u64>) -> WithinSteps<Ending> {
    let seed = order.unwrap_or_default();
    let dice = Dice::new(seed);
    // Eight orders in a row have every combination of these three.
    let (are_old_pods_slow, empties_nodes) = (seed % 2 == 1, seed / 2 % 2 == 1);
    let old_revision = plan.revisions.get(seed as usize / 4 % plan.revisions.len().max(1));
    let old_pod = old_revision.map(|pod| (Pod::like(pod), Selector::of(&pod.labels)));
    let mut play = Play {
        plan,
        new: Placer::new(task, world, order.is_some())?,
        old: None,
        removal: RemovalOrder::new(plan, empties_nodes, &dice),
        placed: Vec::new(),
        fewest_choices: usize::MAX,
        has_more_old_pods: false,
        dice,
    };
    for pod in task.kept {
        play.removal.add_new_pod(pod.node, &play.dice);
    }
    if let Some((pod, siblings)) = &old_pod {
        play.old = Some(Placer::new(&Task { pod, siblings: Some(siblings), ..*task }, world, order.is_some())?);
    }

    let has_finished = play.run(are_old_pods_slow)?;
    let Play { new, placed, fewest_choices, has_more_old_pods, .. } = play;
    let mut stall = None;
    if !has_finished {
        stall = Some(Stall { has_more_old_pods, ..Stall::at(&new.simulation, &possible_nodes(task)?, placed) });
    }
    Ok(Ending { stall, fewest_choices })
}

/// The scheduler, for the pods of one revision.
struct Placer<'a> {
    simulation: Simulation<'a>,
    scorer: Option<Scorer<'a>>,
}

impl<'a> Placer<'a> {
    fn new(task: &Task<'a>, world: World, is_scored: bool) -> WithinSteps<Self> {
        // The scores know only the cluster as it is.
        let scorer = if is_scored && world == World::Now { Some(Scorer::new(task)?) } else { None };
        Ok(Self { simulation: start(task, world)?, scorer })
    }

    /// Places the replica of this ordinal. Returns its node, and how many were feasible.
    fn place(&mut self, ordinal: u64, dice: &Dice) -> WithinSteps<(Option<NodeId>, usize)> {
        self.simulation.start_replica(ordinal)?;
        let feasible = self.simulation.feasible()?;
        let choices = feasible.ones().take(FEW_CHOICES + 1).count();
        let node = match &self.scorer {
            Some(scorer) => {
                let tied = scorer.highest_scored(&dice.sample(feasible))?;
                tied.get(dice.below(tied.len())).copied()
            }
            None => feasible.minimum(),
        };
        if let Some(node) = node {
            self.simulation.reserve(node)?;
            self.score(&self.simulation.task.pod.footprint, node, ADDED);
        }
        Ok((node, choices))
    }

    fn add_pod(&mut self, pod: &OwnPod) -> WithinSteps<()> {
        self.score(pod.footprint, pod.node, ADDED);
        self.simulation.add_pod(pod)
    }

    fn remove_pod(&mut self, pod: &OwnPod) -> WithinSteps<()> {
        self.score(pod.footprint, pod.node, REMOVED);
        self.simulation.remove_pod(pod)
    }

    fn score(&mut self, pod: &Footprint, node: NodeId, delta: i64) {
        if let Some(scorer) = &mut self.scorer {
            scorer.update_with_pod(pod, node, delta);
        }
    }

    fn pod_on(&self, node: NodeId, is_ready: bool) -> OwnPod<'a> {
        OwnPod { footprint: &self.simulation.task.pod.footprint, node, ordinal: None, is_ready }
    }
}

struct Play<'a> {
    plan: &'a Plan<'a>,
    new: Placer<'a>,
    /// Only while some old pod has no node.
    old: Option<Placer<'a>>,
    removal: RemovalOrder<'a>,
    placed: Vec<NodeId>,
    fewest_choices: usize,
    has_more_old_pods: bool,
    dice: Dice,
}

impl Play<'_> {
    /// Returns whether the rollout finishes. If old pods are slow to go, all new pods that fit are placed before they do.
    fn run(&mut self, are_old_pods_slow: bool) -> WithinSteps<bool> {
        let mut is_first_round = true;
        while self.placed.len() < self.plan.new.len() {
            self.new.simulation.task.steps.charge(cost::POD)?;
            // Pods without a node go at once.
            let surges_first = is_first_round && are_old_pods_slow && !self.removal.has_unplaced_pod();
            if !surges_first {
                self.remove_old_pods()?;
            }
            self.place_old_pods()?;
            let has_placed = self.place_new_pod()?;
            while has_placed && are_old_pods_slow && self.place_new_pod()? {}
            if !has_placed && !surges_first {
                return Ok(false);
            }
            is_first_round = false;
        }
        Ok(true)
    }

    fn remove_old_pods(&mut self) -> WithinSteps<()> {
        let spare = self.plan.spare_pods(self.removal.count(), self.placed.len());
        for pod in self.removal.remove(spare, &self.dice) {
            self.new.remove_pod(&pod)?;
            self.old.iter_mut().try_for_each(|old| old.remove_pod(&pod))?;
        }
        Ok(())
    }

    /// They were made before the new pods, so the scheduler may well take them first.
    fn place_old_pods(&mut self) -> WithinSteps<()> {
        while self.removal.has_unplaced_pod()
            && let Some(old) = &mut self.old
        {
            let (Some(node), _) = old.place(0, &self.dice)? else { return Ok(()) };
            // The pod may or may not be ready by the time that the next one is removed.
            let pod = old.pod_on(node, self.dice.below(2) == 0);
            self.new.add_pod(&pod)?;
            self.removal.place(pod, &self.dice);
            self.has_more_old_pods = true;
        }
        self.old = None;
        Ok(())
    }

    fn place_new_pod(&mut self) -> WithinSteps<bool> {
        let Some(ordinal) = self.plan.next_ordinal(self.removal.count(), self.placed.len()) else { return Ok(false) };
        let (node, choices) = self.new.place(ordinal, &self.dice)?;
        // Once the old pods are gone, the last free places are as good as any, unless a rule says otherwise.
        if self.removal.count() > 0 || self.new.simulation.order_matters() {
            self.fewest_choices = self.fewest_choices.min(choices);
        }
        let Some(node) = node else { return Ok(false) };
        let pod = self.new.pod_on(node, true);
        self.old.iter_mut().try_for_each(|old| old.add_pod(&pod))?;
        self.removal.add_new_pod(node, &self.dice);
        self.placed.push(node);
        Ok(true)
    }
}
