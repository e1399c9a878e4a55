//! Tries every order of removals and placements, until one finishes.
//!
//! An old pod without a node takes no room here, and may yet be the available one that lets another go.

use std::collections::HashSet;

use super::plan::Plan;
use super::start;
use crate::cluster::{NodeId, NodeSet};
use crate::scheduler::simulation::Simulation;
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::{Task, World};

/// The search recurses once for each move. Deadlocks at the first move are found at any size.
const MAX_DEPTH: usize = 96;
const MAX_STEPS: u32 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Finishes,
    Stuck,
    Undecided,
}

pub fn run(task: &Task, plan: &Plan, world: World) -> WithinSteps<Ending> {
    let search = |task: &Task| {
        let mut search = Search {
            simulation: start(task, world)?,
            plan,
            old: (0..plan.old.len()).collect(),
            old_count: plan.old.len(),
            placed: Vec::new(),
            stuck_states: HashSet::new(),
        };
        search.go_on(0)
    };
    Ok(task.attempt(MAX_STEPS, search)?.unwrap_or(Ending::Undecided))
}

struct Search<'a, 'p> {
    simulation: Simulation<'a>,
    plan: &'p Plan<'p>,
    /// Which old pods are left.
    old: NodeSet,
    old_count: usize,
    placed: Vec<NodeId>,
    stuck_states: HashSet<(NodeSet, Vec<NodeId>)>,
}

impl Search<'_, '_> {
    fn go_on(&mut self, depth: usize) -> WithinSteps<Ending> {
        if depth > MAX_DEPTH {
            return Ok(Ending::Undecided);
        }
        // The set of old pods is scanned and copied a word at a time.
        self.simulation.task.steps.charge(cost::SEARCH_STATE + self.placed.len() + self.old.len() / 128)?;
        if self.placed.len() == self.plan.new.len() {
            return Ok(Ending::Finishes);
        }
        let mut placed = self.placed.clone();
        placed.sort_unstable();
        let state = (self.old.clone(), placed);
        if self.stuck_states.contains(&state) {
            return Ok(Ending::Stuck);
        }
        for index in self.removable() {
            self.remove_old(index)?;
            let ending = self.go_on(depth + 1)?;
            if ending != Ending::Stuck {
                return Ok(ending);
            }
            self.restore_old(index)?;
        }
        if let Some(ordinal) = self.plan.next_ordinal(self.old_count, self.placed.len()) {
            self.simulation.start_replica(ordinal)?;
            for node in self.simulation.feasible()?.ones() {
                self.simulation.start_replica(ordinal)?;
                self.simulation.reserve(node)?;
                self.placed.push(node);
                let ending = self.go_on(depth + 1)?;
                if ending != Ending::Stuck {
                    return Ok(ending);
                }
                self.placed.pop();
                self.simulation.unreserve(node)?;
            }
        }
        self.stuck_states.insert(state);
        Ok(Ending::Stuck)
    }

    fn removable(&self) -> Vec<usize> {
        if self.plan.spare_pods(self.old_count, self.placed.len()) == 0 {
            return Vec::new();
        }
        self.old.ones().take(if self.plan.is_ordered { 1 } else { usize::MAX }).collect()
    }

    fn remove_old(&mut self, index: usize) -> WithinSteps<()> {
        self.old.remove(index);
        self.old_count -= 1;
        self.plan.old[index].bound.map_or(Ok(()), |pod| self.simulation.remove_pod(&pod))
    }

    fn restore_old(&mut self, index: usize) -> WithinSteps<()> {
        self.old.insert(index);
        self.old_count += 1;
        self.plan.old[index].bound.map_or(Ok(()), |pod| self.simulation.add_pod(&pod))
    }
}
