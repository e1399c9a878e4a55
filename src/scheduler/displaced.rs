//! An upper bound on the replacements of displaced pods that can get a node, in whatever order the old ones leave.

use super::budget::Budgeted;
use super::ceiling::{self, Ceiling, Surroundings};
use super::new_nodes::{self, Provider};
use super::reason::Rejection;
use super::{OwnPod, Task};
use crate::cluster::NodeSet;
use crate::model::pod::Pod;

/// Each further stage could only lower the bound.
const MAX_STAGES: u64 = 8;

pub struct Bound {
    /// Nodes that an autoscaler can add are counted.
    pub most: u64,
    /// What leaves too little room on the existing nodes once every old pod is gone.
    pub limit: Option<Shortfall>,
    /// What can add a node, if the existing ones are too few.
    pub provider: Option<Provider>,
}

pub struct Shortfall {
    pub rejection: Option<Rejection>,
    /// The pods that the rejection leaves room for, the kept ones included.
    pub most: u64,
}

impl Shortfall {
    /// Its nodes, if the limit is a spread constraint.
    pub fn emptiest_domain(&self) -> Option<&NodeSet> {
        let skew = self.rejection.as_ref().filter(|rejection| rejection.reason.passes_as_replicas_land());
        skew.map(|rejection| &rejection.nodes)
    }
}

/// The task's `leaving` pods are the displaced ones. At least `staying` of them never leave.
pub fn of_replacements(task: &Task, around: Surroundings, staying: u64) -> Budgeted<Bound> {
    let at_once = ceiling::beside(task, task.leaving, around)?;
    let missing = task.missing_replicas();
    if at_once.replicas >= missing {
        return Ok(Bound { most: missing, limit: None, provider: None });
    }
    let mut on_existing_nodes = at_once.without_spread.max(at_once.replicas);
    if at_once.replicas < on_existing_nodes {
        on_existing_nodes = on_existing_nodes.min(while_old_pods_leave(task, around, staying)?);
    }
    let mut bound = with_new_nodes(task, &at_once, on_existing_nodes, missing)?;

    // The limit on all of its pods reads better than the one on what is left beside the kept ones.
    let afresh = afresh(task, around)?;
    bound.limit = Some(if afresh.replicas < task.replicas {
        Shortfall { rejection: afresh.limit, most: afresh.replicas }
    } else {
        Shortfall { rejection: at_once.limit, most: task.kept.len() as u64 + at_once.replicas }
    });
    Ok(bound)
}

/// The same for one more pod, which has claims of its own.
pub fn of_one(task: &Task, around: Surroundings) -> Budgeted<Bound> {
    let ceiling = ceiling::beside(task, &[], around)?;
    if ceiling.replicas > 0 {
        return Ok(Bound { most: 1, limit: None, provider: None });
    }
    let bound = with_new_nodes(task, &ceiling, 0, 1)?;
    Ok(Bound { limit: Some(Shortfall { rejection: ceiling.limit, most: 0 }), ..bound })
}

/// The same if all of its pods were made again.
pub fn of_all(task: &Task, around: Surroundings) -> Budgeted<Bound> {
    let ceiling = afresh(task, around)?;
    if ceiling.replicas >= task.replicas {
        return Ok(Bound { most: task.replicas, limit: None, provider: None });
    }
    let bound = with_new_nodes(&Task { kept: &[], ..*task }, &ceiling, ceiling.replicas, task.replicas)?;
    Ok(Bound { limit: Some(Shortfall { rejection: ceiling.limit, most: ceiling.replicas }), ..bound })
}

fn afresh(task: &Task, around: Surroundings) -> Budgeted<Ceiling> {
    let replaced: Vec<OwnPod> = task.kept.iter().chain(task.leaving).copied().collect();
    ceiling::beside(&Task { kept: &[], ..*task }, &replaced, around)
}

fn with_new_nodes(task: &Task, ceiling: &Ceiling, on_existing_nodes: u64, wanted: u64) -> Budgeted<Bound> {
    let mut bound = Bound { most: on_existing_nodes.min(wanted), limit: None, provider: None };
    let holds_on_any_node = ceiling.limit.as_ref().is_some_and(|limit| limit.reason.holds_on_any_node());
    if !holds_on_any_node && let Some(room) = new_nodes::room(task, &ceiling.eligible)? {
        bound.most = room.replicas.saturating_add(ceiling.without_spread.max(on_existing_nodes)).min(wanted);
        bound.provider = Some(room.provider);
    }
    Ok(bound)
}

/// An old pod that has yet to leave holds up the emptiest domain of a spread constraint, so a replacement that comes early
/// may find a place that a later one would not. With `old` of them left, the skew is in effect that much larger.
fn while_old_pods_leave(task: &Task, around: Surroundings, staying: u64) -> Budgeted<u64> {
    let displaced = task.leaving.len() as u64;
    let mut most = u64::MAX;
    let first_stages = (staying..displaced).take(MAX_STAGES as usize);
    for old in first_stages.chain([displaced.saturating_sub(1).max(staying), displaced]) {
        let pod = with_more_skew(task.pod, old as i64);
        let from_now_on = ceiling::beside(&Task { pod: &pod, ..*task }, task.leaving, around)?.replicas;
        let made_earlier = if old < displaced { task.missing_replicas().saturating_sub(old + 1) } else { 0 };
        most = most.min(from_now_on + made_earlier);
    }
    Ok(most)
}

pub fn with_more_skew(pod: &Pod, more: i64) -> Pod {
    let mut pod = pod.clone();
    for spread in &mut pod.spread {
        spread.max_skew += more;
    }
    pod
}
