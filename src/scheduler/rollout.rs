//! Plays a rollout as its controller would.
//!
//! Which old pod the controller removes, and where the scheduler puts a new one, are not ours to know.
//! So a rollout is stuck only if every choice leads to a state with no move left.

use std::collections::HashSet;

use super::filters::pod_topology_spread::is_shared_with_later_workload;
use super::new_nodes::{self, Provider};
use super::reason::Rejection;
use super::simulation::{Simulation, possible_nodes};
use super::steps::{WithinSteps, cost};
use super::{OwnPod, Task, World};
use crate::cluster::{Map, NodeId, NodeSet};
use crate::model::{Spread, Strategy};

/// The search recurses once for each move. Deadlocks at the first move are found at any size.
const MAX_SEARCH_DEPTH: usize = 96;
const MAX_SEARCH_STEPS: u32 = 1_000_000;

/// Where a rollout stopped.
#[derive(Clone, Debug)]
pub struct Stall {
    /// The nodes of the new pods that had started.
    pub placed: Vec<NodeId>,
    pub obstacle: Option<Rejection>,
    pub summary: String,
}

#[derive(Clone, Debug)]
pub enum RolloutProgress {
    Finishes,
    /// The rollout stalls on the cluster as it is, but that may pass.
    Waits(Stall, Option<Provider>),
    /// The rollout cannot finish even with other workloads gone.
    Deadlock(Stall),
}

/// Replaces the task's leaving pods. `unseen` old pods count towards maxSurge and maxUnavailable, but hold no known place.
pub fn play(task: &Task, strategy: Strategy, unseen: u64) -> WithinSteps<RolloutProgress> {
    let outranks = |old: &OwnPod| task.pod.may_preempt && old.footprint.priority < task.pod.footprint.priority;
    // From 1.37, a parallel StatefulSet deletes its unready old pods out of turn.
    let may_leave_early = |old: &OwnPod| outranks(old) || matches!(strategy, Strategy::Ordered { .. }) && !old.is_ready;
    Ok(match play_without_preemption(task, strategy, unseen)? {
        RolloutProgress::Deadlock(stall) if task.leaving.iter().any(may_leave_early) => {
            RolloutProgress::Waits(stall, None)
        }
        progress => progress,
    })
}

fn old_pods<'a>(task: &Task<'a>) -> Vec<OwnPod<'a>> {
    task.leaving.iter().filter(|pod| !pod.footprint.is_terminating).copied().collect()
}

fn play_without_preemption(task: &Task, strategy: Strategy, unseen: u64) -> WithinSteps<RolloutProgress> {
    let plan = match strategy {
        Strategy::Rolling { surge, unavailable } => Plan::new(task, unseen, surge, unavailable)?,
        Strategy::Ordered { one_at_a_time: true, .. } => Plan::new(task, 0, 0, 1)?.by_ordinal(),
        Strategy::NodeSurge => return surge_on_each_node(task),
        Strategy::Ordered { .. } | Strategy::NodeByNode(_) | Strategy::Unhindered => {
            return Ok(RolloutProgress::Finishes);
        }
    };
    let Some(stall) = RolloutState::new(task, &plan, World::Now)?.greedily()? else {
        return Ok(RolloutProgress::Finishes);
    };
    let now = search(task, &plan, World::Now)?;
    if now == Ending::Finishes {
        return Ok(RolloutProgress::Finishes);
    }
    let provider = new_nodes::provider(task)?;
    let is_uncertain =
        |spread: &Spread| !task.pod.possible_selector.is_empty() || is_shared_with_later_workload(task, spread);
    let has_uncertain_spread = task.pod.hard_spread().any(is_uncertain);
    let may_be_proven = now == Ending::Stuck && provider.is_none() && !has_uncertain_spread;
    if !may_be_proven || search(task, &plan, World::Emptied)? != Ending::Stuck {
        return Ok(RolloutProgress::Waits(stall, provider));
    }
    // With nothing else on the nodes, the obstacle that is named is the one that never passes.
    let obstacle = RolloutState::new(task, &plan, World::Emptied)?.greedily()?.and_then(|stall| stall.obstacle);
    Ok(RolloutProgress::Deadlock(Stall { obstacle, ..stall }))
}

/// Whether the rollout finishes in each of a few very different orders of removal. `play` needs only one order.
pub fn finishes_in_sampled_orders(
    task: &Task,
    surge: u64,
    unavailable: u64,
    unseen: u64,
    world: World,
) -> WithinSteps<bool> {
    let mut plan = Plan::new(task, unseen, surge, unavailable)?;
    for reorder in [Plan::node_by_node, Plan::reversed, Plan::one_from_each_node] {
        reorder(&mut plan);
        if RolloutState::new(task, &plan, world)?.greedily()?.is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}

fn search(task: &Task, plan: &Plan, world: World) -> WithinSteps<Ending> {
    let ending = task.attempt(MAX_SEARCH_STEPS, |task| RolloutState::new(task, plan, world)?.search(0))?;
    Ok(ending.unwrap_or(Ending::Undecided))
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

fn surge_on_each_node(task: &Task) -> WithinSteps<RolloutProgress> {
    let Some(stall) = first_refused_surge(task, World::Now)? else { return Ok(RolloutProgress::Finishes) };
    Ok(match first_refused_surge(task, World::Emptied)? {
        Some(for_good) => RolloutProgress::Deadlock(for_good),
        None => RolloutProgress::Waits(stall, None),
    })
}

/// The controller deletes an old pod that is not ready. Beside a ready one, the new pod has to fit.
fn first_refused_surge(task: &Task, world: World) -> WithinSteps<Option<Stall>> {
    let old = old_pods(task);
    let mut simulation = start(task, world)?;
    simulation.start_replica(task.first_ordinal)?;
    // Old pods on other nodes may be gone by a node's turn, so each is tried alone.
    simulation.remove_pods(&old)?;
    for pod in old.iter().filter(|pod| pod.is_ready) {
        simulation.add_pod(pod)?;
        if simulation.candidates.contains(pod.node) && !simulation.feasible()?.contains(pod.node) {
            simulation.candidates = NodeSet::from_iter([pod.node]);
            let obstacle = simulation.obstacle(&simulation.candidates);
            return Ok(Some(Stall { placed: Vec::new(), obstacle, summary: simulation.summary() }));
        }
        simulation.remove_pod(pod)?;
    }
    Ok(None)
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

struct Plan<'a> {
    /// The old pods. `None` is one whose place is not known.
    old: Vec<Option<OwnPod<'a>>>,
    /// Whether the old pods must go in the order of that list.
    is_ordered: bool,
    /// The ordinal of each new pod, in the order of their creation.
    new: Vec<u64>,
    /// Bounds on old and new pods together.
    fewest: usize,
    most: usize,
}

impl<'a> Plan<'a> {
    fn new(task: &Task<'a>, unseen: u64, surge: u64, unavailable: u64) -> WithinSteps<Self> {
        task.steps.charge((task.missing_replicas() + unseen) as usize * cost::POD)?;
        let new: Vec<u64> = task.missing_ordinals().collect();
        let mut old = vec![None; unseen as usize];
        old.extend(old_pods(task).into_iter().map(Some));
        let fewest = new.len().saturating_sub(unavailable as usize);
        let most = new.len().saturating_add(surge as usize);
        Ok(Self { old, is_ordered: false, new, fewest, most })
    }

    fn node_by_node(&mut self) {
        self.old.sort_by_key(|pod| pod.map(|pod| pod.node));
    }

    fn reversed(&mut self) {
        self.old.reverse();
    }

    /// As a ReplicaSet scales down: the most crowded node loses a pod first, so no node is freed until late.
    fn one_from_each_node(&mut self) {
        let mut pods_on_node = Map::<Option<NodeId>, usize>::default();
        self.old.sort_by_cached_key(|pod| {
            let rank = pods_on_node.entry(pod.map(|pod| pod.node)).or_default();
            *rank += 1;
            std::cmp::Reverse(*rank)
        });
    }

    /// A StatefulSet first fills its gaps from the bottom, then replaces from the top.
    fn by_ordinal(mut self) -> Self {
        let ordinal = |pod: &Option<OwnPod>| pod.and_then(|pod| pod.ordinal);
        self.old.sort_by_key(|pod| std::cmp::Reverse(ordinal(pod)));
        let existing: HashSet<u64> = self.old.iter().filter_map(ordinal).collect();
        self.new.sort_by_key(|ordinal| if existing.contains(ordinal) { u64::MAX - ordinal } else { *ordinal });
        Self { is_ordered: true, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Ending {
    Finishes,
    Stuck,
    Undecided,
}

struct RolloutState<'a, 'p> {
    simulation: Simulation<'a>,
    plan: &'p Plan<'p>,
    /// Which old pods are left.
    old: NodeSet,
    old_count: usize,
    placed: Vec<NodeId>,
    stuck_states: HashSet<(NodeSet, Vec<NodeId>)>,
}

impl<'a, 'p> RolloutState<'a, 'p> {
    fn new(task: &Task<'a>, plan: &'p Plan<'p>, world: World) -> WithinSteps<Self> {
        Ok(Self {
            simulation: start(task, world)?,
            plan,
            old: (0..plan.old.len()).collect(),
            old_count: plan.old.len(),
            placed: Vec::new(),
            stuck_states: HashSet::new(),
        })
    }

    fn is_done(&self) -> bool {
        self.placed.len() == self.plan.new.len()
    }

    fn removable(&self) -> impl Iterator<Item = usize> {
        let has_pod_to_spare = self.old_count + self.placed.len() > self.plan.fewest;
        let choices = if self.plan.is_ordered { 1 } else { usize::MAX };
        self.old.ones().take(if has_pod_to_spare { choices } else { 0 })
    }

    /// Starts the next new pod, if the surge allows one, and says where it could go.
    fn open_nodes(&mut self) -> WithinSteps<NodeSet> {
        match self.plan.new.get(self.placed.len()) {
            Some(ordinal) if self.old_count + self.placed.len() < self.plan.most => {
                self.simulation.start_replica(*ordinal)?;
                self.simulation.feasible()
            }
            _ => Ok(NodeSet::new()),
        }
    }

    fn remove_old(&mut self, index: usize) -> WithinSteps<()> {
        self.old.remove(index);
        self.old_count -= 1;
        self.plan.old[index].map_or(Ok(()), |pod| self.simulation.remove_pod(&pod))
    }

    fn restore_old(&mut self, index: usize) -> WithinSteps<()> {
        self.old.insert(index);
        self.old_count += 1;
        self.plan.old[index].map_or(Ok(()), |pod| self.simulation.add_pod(&pod))
    }

    fn place(&mut self, node: NodeId) -> WithinSteps<()> {
        self.placed.push(node);
        self.simulation.reserve(node)
    }

    /// The cost of scanning or copying the set of old pods, which is done a word at a time.
    fn cost_of_old_pods(&self) -> usize {
        self.old.len() / 128
    }

    /// One way through, with old pods leaving as early as they may. `None` if it gets to the end.
    fn greedily(mut self) -> WithinSteps<Option<Stall>> {
        let task = self.simulation.task;
        while !self.is_done() {
            task.steps.charge(cost::MATCH + self.cost_of_old_pods())?;
            let leaving = self.removable().next();
            if let Some(index) = leaving {
                self.remove_old(index)?;
            } else if let Some(node) = self.open_nodes()?.minimum() {
                self.place(node)?;
            } else {
                let obstacle = self.simulation.obstacle(&possible_nodes(&task)?);
                return Ok(Some(Stall { obstacle, summary: self.simulation.summary(), placed: self.placed }));
            }
        }
        Ok(None)
    }

    /// Tries every order of removals and placements, until one finishes.
    fn search(&mut self, depth: usize) -> WithinSteps<Ending> {
        if depth > MAX_SEARCH_DEPTH {
            return Ok(Ending::Undecided);
        }
        self.simulation.task.steps.charge(cost::SEARCH_STATE + self.placed.len() + self.cost_of_old_pods())?;
        if self.is_done() {
            return Ok(Ending::Finishes);
        }
        let mut placed = self.placed.clone();
        placed.sort_unstable();
        let state = (self.old.clone(), placed);
        if self.stuck_states.contains(&state) {
            return Ok(Ending::Stuck);
        }
        for index in self.removable().collect::<Vec<_>>() {
            self.remove_old(index)?;
            let ending = self.search(depth + 1)?;
            if ending != Ending::Stuck {
                return Ok(ending);
            }
            self.restore_old(index)?;
        }
        for node in self.open_nodes()?.ones() {
            self.simulation.start_replica(self.plan.new[self.placed.len()])?;
            self.place(node)?;
            let ending = self.search(depth + 1)?;
            if ending != Ending::Stuck {
                return Ok(ending);
            }
            self.placed.pop();
            self.simulation.unreserve(node)?;
        }
        self.stuck_states.insert(state);
        Ok(Ending::Stuck)
    }
}
