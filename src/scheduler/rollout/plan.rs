//! The old pods that a Deployment or a StatefulSet has to replace, and how many pods it keeps meanwhile.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::old_pods;
use crate::model::{Footprint, Strategy};
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::{OwnPod, Task};

#[derive(Clone, Copy)]
pub struct Update<'a> {
    pub strategy: Strategy,
    /// A StatefulSet that removes no pod until each of its ordinals has a ready one.
    pub fills_gaps_first: bool,
    pub unplaced: UnplacedPods<'a>,
}

/// The old pods without a node. The controller counts them, and each takes a node as soon as there is one.
#[derive(Clone, Copy, Default)]
pub struct UnplacedPods<'a> {
    /// Those that exist, each with its ordinal.
    pub pending: &'a [(&'a Footprint, Option<u64>)],
    /// The replicas before the update. A Deployment scales its old ReplicaSet to the new number before it rolls.
    pub stored_replicas: u64,
    /// They can go only where a new pod could, so a new pod stands in for each.
    pub are_like_new_pods: bool,
}

#[derive(Clone, Copy)]
pub struct OldPod<'a> {
    pub ordinal: Option<u64>,
    pub bound: Option<OwnPod<'a>>,
}

pub struct Plan<'a> {
    pub old: Vec<OldPod<'a>>,
    /// One pod of each revision that an old pod without a node may be of.
    pub revisions: Vec<&'a Footprint>,
    /// Whether the old pods must go in the order of their list.
    pub is_ordered: bool,
    /// The ordinal of each new pod, in the order of their creation.
    pub new: Vec<u64>,
    /// How many new pods have to run before any old one goes.
    gaps: usize,
    /// Bounds on old and new pods together.
    fewest: usize,
    most: usize,
}

impl<'a> Plan<'a> {
    /// What the controller is likely to do.
    pub fn to_play(task: &Task<'a>, update: &Update<'a>) -> WithinSteps<Self> {
        let pending = update.unplaced.pending;
        // Without an old pod on a node, new pods that stand in would never need room to surge.
        let has_bound_pod = task.leaving.iter().any(|pod| !pod.footprint.is_terminating);
        let mut plan = match update.strategy {
            Strategy::Rolling { surge, unavailable } if update.unplaced.are_like_new_pods && has_bound_pod => {
                Self::rolling(task, 0, surge, unavailable)?
            }
            Strategy::Rolling { surge, unavailable } => {
                // A ReplicaSet without replicas is not scaled up.
                let replicas = if update.unplaced.stored_replicas > 0 { task.replicas } else { 0 };
                let unplaced = unplaced_of(task, replicas).max(pending.len() as u64);
                Self::rolling(task, unplaced, surge, unavailable)?
            }
            _ => Self::ordered(task, pending.iter().map(|(_, ordinal)| *ordinal).collect())?,
        };
        if update.fills_gaps_first {
            let taken: HashSet<u64> = plan.old.iter().filter_map(|pod| pod.ordinal).collect();
            plan.gaps = plan.new.iter().filter(|ordinal| !taken.contains(ordinal)).count();
        }
        if plan.has_unplaced_pod() {
            let of_deployment = task.leaving.iter().map(|pod| pod.footprint).filter(|_| !plan.is_ordered);
            plan.revisions = pending.iter().map(|(pod, _)| *pod).chain(of_deployment).collect();
            plan.revisions.sort_by_key(|pod| pod.revision());
            plan.revisions.dedup_by_key(|pod| pod.revision());
        }
        Ok(plan)
    }

    /// All that the controller could do. `None` where that is too much to prove anything.
    pub fn to_search(task: &Task<'a>, update: &Update<'a>) -> WithinSteps<Option<Self>> {
        let UnplacedPods { stored_replicas, are_like_new_pods, .. } = update.unplaced;
        Ok(match update.strategy {
            Strategy::Rolling { surge, unavailable } if are_like_new_pods => {
                Some(Self::rolling(task, 0, surge, unavailable)?)
            }
            Strategy::Rolling { surge, unavailable } => {
                Some(Self::rolling(task, unplaced_of(task, stored_replicas.max(task.replicas)), surge, unavailable)?)
            }
            // A parallel StatefulSet replaces a pod without waiting for the ordinals below it.
            Strategy::Ordered { one_at_a_time: true, .. } => {
                let bound: HashSet<u64> = old_pods(task).iter().filter_map(|pod| pod.ordinal).collect();
                let highest = bound.iter().max().copied().unwrap_or_default();
                let below = task.missing_ordinals().take_while(|ordinal| *ordinal < highest);
                let gaps: Vec<_> = below.filter(|ordinal| !bound.contains(ordinal)).map(Some).collect();
                let most = task.missing_replicas() as usize + gaps.len();
                Some(Self { most, ..Self::ordered(task, gaps)? })
            }
            _ => None,
        })
    }

    fn rolling(task: &Task<'a>, unplaced: u64, surge: u64, unavailable: u64) -> WithinSteps<Self> {
        task.steps.charge((task.missing_replicas() + unplaced) as usize * cost::POD)?;
        let new: Vec<u64> = task.missing_ordinals().collect();
        let mut old = vec![OldPod { ordinal: None, bound: None }; unplaced as usize];
        old.extend(old_pods(task).into_iter().map(|pod| OldPod { ordinal: pod.ordinal, bound: Some(pod) }));
        let fewest = new.len().saturating_sub(unavailable as usize);
        let most = new.len().saturating_add(surge as usize);
        Ok(Self { old, revisions: Vec::new(), is_ordered: false, new, gaps: 0, fewest, most })
    }

    /// A StatefulSet first fills its gaps from the bottom, then replaces from the top.
    fn ordered(task: &Task<'a>, unplaced: Vec<Option<u64>>) -> WithinSteps<Self> {
        let mut plan = Self { is_ordered: true, ..Self::rolling(task, 0, 0, 1)? };
        plan.old.extend(unplaced.into_iter().map(|ordinal| OldPod { ordinal, bound: None }));
        plan.old.sort_by_key(|pod| Reverse(pod.ordinal));
        let existing: HashSet<u64> = plan.old.iter().filter_map(|pod| pod.ordinal).collect();
        plan.new.sort_by_key(|ordinal| if existing.contains(ordinal) { u64::MAX - ordinal } else { *ordinal });
        Ok(plan)
    }

    pub fn has_unplaced_pod(&self) -> bool {
        self.old.iter().any(|pod| pod.bound.is_none())
    }

    /// How many old pods may go while there are these old pods and these available new ones.
    pub fn spare_pods(&self, old: usize, placed: usize) -> usize {
        if placed < self.gaps { 0 } else { (old + placed).saturating_sub(self.fewest).min(old) }
    }

    /// The ordinal of the next new pod, if the surge allows one.
    pub fn next_ordinal(&self, old: usize, placed: usize) -> Option<u64> {
        self.new.get(placed).copied().filter(|_| placed < self.gaps || old + placed < self.most)
    }
}

fn unplaced_of(task: &Task, replicas: u64) -> u64 {
    replicas.saturating_sub((task.kept.len() + old_pods(task).len()) as u64)
}
