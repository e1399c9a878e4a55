//! Plays a rollout as its controller would.
//!
//! Which old pod the controller removes, and where the scheduler puts a new one, are not ours to know.
//! So a rollout is stuck only if every choice leads to a state with no move left.

use std::collections::HashSet;

use super::budget::Budget;
use super::reason::Rejection;
use super::simulation::Simulation;
use super::verdict::Provider;
use super::{OwnPod, Task, World, addable};
use crate::cluster::{NodeId, NodeSet};
use crate::model::strategy::Strategy;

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
pub enum Progress {
    Finishes,
    /// It stalls on the cluster as it is, but that may pass.
    Waits(Stall, Option<Provider>),
    /// It cannot finish even with other workloads gone.
    Deadlock(Stall),
}

/// Replaces the task's leaving pods. `unseen` old pods count towards the budgets but hold no known place.
pub fn play(task: &Task, strategy: Strategy, unseen: u64) -> Progress {
    let outranks = |old: &OwnPod| task.pod.may_preempt && old.footprint.priority < task.pod.footprint.priority;
    match play_without_preemption(task, strategy, unseen) {
        Progress::Deadlock(stall) if task.leaving.iter().any(outranks) => Progress::Waits(stall, None),
        progress => progress,
    }
}

fn play_without_preemption(task: &Task, strategy: Strategy, unseen: u64) -> Progress {
    let old: Vec<_> = task.leaving.iter().filter(|pod| !pod.footprint.is_terminating).copied().collect();
    let plan = match strategy {
        Strategy::Rolling { surge, unavailable } => Plan::new(task, old, unseen, surge, unavailable),
        Strategy::Ordered { one_at_a_time: true, .. } => Plan::new(task, old, 0, 0, 1).by_ordinal(),
        Strategy::NodeSurge => return surge_on_each_node(task, &old),
        Strategy::Ordered { .. } | Strategy::Unhindered => return Progress::Finishes,
    };
    let Some(stall) = Play::new(task, &plan, World::Now).greedily() else { return Progress::Finishes };
    let ending_in = |world: World| {
        let budget = Budget::new(MAX_SEARCH_STEPS);
        Play::new(&Task { budget: &budget, ..*task }, &plan, world).search(0)
    };
    let now = ending_in(World::Now);
    if now == Ending::Finishes {
        return Progress::Finishes;
    }
    let provider = addable::room(task, &NodeSet::new()).map(|(_, provider)| provider);
    let may_see_other_domains = !task.pod.possible_selector.is_empty() && task.pod.hard_spread().next().is_some();
    if now != Ending::Stuck || provider.is_some() || may_see_other_domains || ending_in(World::Emptied) != Ending::Stuck
    {
        return Progress::Waits(stall, provider);
    }
    // With nothing else on the nodes, the obstacle that is named is the one that never passes.
    let obstacle = Play::new(task, &plan, World::Emptied).greedily().and_then(|stall| stall.obstacle);
    Progress::Deadlock(Stall { obstacle, ..stall })
}

/// What would stop the next update of pods that stand on `nodes`. The task's pod is of the next revision.
pub fn latent_obstacle(task: &Task, strategy: Strategy, current: &[OwnPod]) -> Option<Rejection> {
    let mut simulation = Simulation::emptied_but_for(task, current);
    simulation.turn_to(task.first_ordinal);
    let feasible = simulation.feasible();
    if strategy != Strategy::NodeSurge && (!feasible.is_clear() || addable::room(task, &NodeSet::new()).is_some()) {
        return None;
    }
    let mut scope = super::verdict::possible_nodes(task);
    scope.intersect_with(&simulation.candidates);
    scope.difference_with(&feasible);
    (!scope.is_clear()).then(|| simulation.obstacle(&scope))?
}

/// The controller deletes an old pod that is not ready. Beside a ready one, the new pod has to fit.
fn surge_on_each_node(task: &Task, old: &[OwnPod]) -> Progress {
    let stall_in = |world: World| {
        let mut simulation = start(task, world);
        simulation.turn_to(task.first_ordinal);
        old.iter().filter(|pod| !pod.is_ready).for_each(|pod| simulation.count(pod.footprint, pod.node, -1));
        let ready: Vec<_> = old.iter().filter(|pod| pod.is_ready).collect();
        ready.iter().for_each(|pod| simulation.count(pod.footprint, pod.node, -1));
        // Old pods on other nodes may be gone by a node's turn, so each is tried alone.
        ready.into_iter().take_while(|_| !task.budget.is_spent()).find_map(|pod| {
            simulation.count(pod.footprint, pod.node, 1);
            let is_refused = simulation.candidates.contains(pod.node) && !simulation.feasible().contains(pod.node);
            let stall = is_refused.then(|| {
                simulation.candidates = [pod.node].into_iter().collect();
                Stall {
                    placed: Vec::new(),
                    obstacle: simulation.obstacle(&simulation.candidates),
                    summary: simulation.summary(),
                }
            });
            simulation.count(pod.footprint, pod.node, -1);
            stall
        })
    };
    let Some(stall) = stall_in(World::Now) else { return Progress::Finishes };
    stall_in(World::Emptied).map_or(Progress::Waits(stall, None), Progress::Deadlock)
}

/// The world with all of the workload's pods in it, but for those that are already terminating.
fn start<'a>(task: &Task<'a>, world: World) -> Simulation<'a> {
    let mut simulation = Simulation::new(task, world);
    for pod in task.kept.iter().chain(task.leaving) {
        match (world, pod.footprint.is_terminating) {
            (World::Now, true) => simulation.count(pod.footprint, pod.node, -1),
            (World::Emptied, false) => simulation.count(pod.footprint, pod.node, 1),
            _ => {}
        }
    }
    simulation
}

struct Plan<'a> {
    /// The old pods. `None` is one whose place is not known.
    old: Vec<Option<OwnPod<'a>>>,
    /// Whether they must go in that order.
    is_ordered: bool,
    /// The ordinal of each new pod, in the order of their creation.
    new: Vec<u64>,
    /// Bounds on old and new pods together.
    fewest: usize,
    most: usize,
}

impl<'a> Plan<'a> {
    fn new(task: &Task, old: Vec<OwnPod<'a>>, unseen: u64, surge: u64, unavailable: u64) -> Self {
        let new: Vec<_> = task.missing_ordinals().take_while(|_| task.budget.spend(10)).collect();
        let unseen = (0..unseen).take_while(|_| task.budget.spend(10)).map(|_| None);
        Self {
            old: unseen.chain(old.into_iter().map(Some)).collect(),
            is_ordered: false,
            fewest: new.len().saturating_sub(unavailable as usize),
            most: new.len().saturating_add(surge as usize),
            new,
        }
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

struct Play<'a, 'p> {
    simulation: Simulation<'a>,
    plan: &'p Plan<'p>,
    /// Which old pods are left.
    old: NodeSet,
    old_count: usize,
    placed: Vec<NodeId>,
    stuck_states: HashSet<(NodeSet, Vec<NodeId>)>,
}

impl<'a, 'p> Play<'a, 'p> {
    fn new(task: &Task<'a>, plan: &'p Plan<'p>, world: World) -> Self {
        let old = (0..plan.old.len()).collect();
        Self {
            simulation: start(task, world),
            plan,
            old,
            old_count: plan.old.len(),
            placed: Vec::new(),
            stuck_states: HashSet::new(),
        }
    }

    fn is_done(&self) -> bool {
        self.placed.len() == self.plan.new.len()
    }

    fn removable(&self) -> impl Iterator<Item = usize> {
        let choices = match self.old_count + self.placed.len() > self.plan.fewest {
            false => 0,
            true if self.plan.is_ordered => 1,
            true => usize::MAX,
        };
        self.old.ones().take(choices)
    }

    fn open_nodes(&mut self) -> NodeSet {
        match self.plan.new.get(self.placed.len()) {
            Some(ordinal) if self.old_count + self.placed.len() < self.plan.most => {
                self.simulation.turn_to(*ordinal);
                self.simulation.feasible()
            }
            _ => NodeSet::new(),
        }
    }

    fn set_old(&mut self, index: usize, is_present: bool) {
        self.old.set(index, is_present);
        self.old_count = if is_present { self.old_count + 1 } else { self.old_count - 1 };
        if let Some(pod) = self.plan.old[index] {
            self.simulation.count(pod.footprint, pod.node, if is_present { 1 } else { -1 });
        }
    }

    fn place(&mut self, node: NodeId) {
        self.simulation.count_replica(node, 1);
        self.placed.push(node);
    }

    /// One way through, with old pods leaving as early as they may. `None` if it gets to the end.
    fn greedily(mut self) -> Option<Stall> {
        let task = self.simulation.task;
        while !self.is_done() && task.budget.spend(4 + self.old.len() / 256) {
            let leaving = self.removable().next();
            if let Some(index) = leaving {
                self.set_old(index, false);
            } else if let Some(node) = self.open_nodes().minimum() {
                self.place(node);
            } else {
                let obstacle = self.simulation.obstacle(&super::verdict::possible_nodes(&task));
                return Some(Stall { obstacle, summary: self.simulation.summary(), placed: self.placed });
            }
        }
        None
    }

    /// Every way through.
    fn search(&mut self, depth: usize) -> Ending {
        let budget = self.simulation.task.budget;
        if depth > MAX_SEARCH_DEPTH || !budget.spend(20 + self.placed.len() + self.old.len() / 64) {
            return Ending::Undecided;
        }
        if self.is_done() {
            return Ending::Finishes;
        }
        let mut state = (self.old.clone(), self.placed.clone());
        state.1.sort_unstable();
        if self.stuck_states.contains(&state) {
            return Ending::Stuck;
        }
        for index in self.removable().collect::<Vec<_>>() {
            self.set_old(index, false);
            match self.search(depth + 1) {
                Ending::Stuck => self.set_old(index, true),
                ending => return ending,
            }
        }
        for node in self.open_nodes().ones() {
            self.simulation.turn_to(self.plan.new[self.placed.len()]);
            self.place(node);
            match self.search(depth + 1) {
                Ending::Stuck => self.simulation.count_replica(node, -1),
                ending => return ending,
            }
            self.placed.pop();
        }
        self.stuck_states.insert(state);
        if budget.is_spent() { Ending::Undecided } else { Ending::Stuck }
    }
}
