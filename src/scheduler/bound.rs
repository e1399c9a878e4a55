//! The one upper bound on the replicas that can ever run: the ceiling of the existing nodes, and the nodes that can be added.

use smallvec::{SmallVec, smallvec};

use super::ceiling::{self, Ceiling, Surroundings};
use super::new_nodes::{self, Provider};
use super::reason::Rejection;
use super::steps::WithinSteps;
use super::{OwnPod, Task};
use crate::cluster::NodeSet;
use crate::model::{Pod, Str};

/// Each further stage could only lower the bound.
const MAX_STAGES: u64 = 8;

/// What an answer takes for granted. `dry_run::premises` checks each.
#[derive(Clone, Debug, PartialEq)]
pub enum Premise {
    /// The pod's selectors, rules and tolerations are those that we predict.
    PodIsPlacedAsPredicted,
    WeSeeTheCluster,
    /// The pod requests as much of this resource as we predict.
    PodRequests(Str),
    PodUsesQuota {
        quota: Str,
        resource: Str,
    },
}

pub type Premises = SmallVec<[Premise; 3]>;

/// The premises of any answer about nodes, and that of the limit which sets it.
pub fn premises(limit: Option<&Rejection>) -> Premises {
    let mut premises = smallvec![Premise::PodIsPlacedAsPredicted, Premise::WeSeeTheCluster];
    premises
        .extend(limit.and_then(|limit| limit.reason.lacking_resource()).map(|name| Premise::PodRequests(name.into())));
    premises
}

/// Each number counts the replicas that were asked about, which may leave out the kept ones.
pub struct Bound {
    pub on_existing_nodes: u64,
    /// With the nodes that an autoscaler can add.
    pub most: u64,
    /// What leaves the existing nodes no more room.
    pub limit: Option<Rejection>,
    /// The replicas that the limit leaves room for, the kept ones included.
    pub room_under_limit: u64,
    /// What can add a node.
    pub provider: Option<Provider>,
    pub premises: Premises,
}

impl Bound {
    /// The existing nodes are known to hold `at_least` replicas, or may do so for a while. No new node is sought for
    /// more than are `wanted`.
    pub fn new(task: &Task, ceiling: Ceiling, at_least: u64, wanted: u64) -> WithinSteps<Self> {
        let on_existing_nodes = ceiling.replicas.max(at_least);
        let mut most = on_existing_nodes;
        let mut provider = None;
        let holds_on_any_node = ceiling.limit.as_ref().is_some_and(|limit| limit.reason.holds_on_any_node());
        if ceiling.replicas < wanted
            && !holds_on_any_node
            && let Some(room) = new_nodes::room(task, &ceiling.eligible)?
        {
            most = room.replicas.saturating_add(ceiling.without_spread.max(on_existing_nodes));
            provider = Some(room.provider);
        }
        let (premises, limit) = (premises(ceiling.limit.as_ref()), ceiling.limit);
        Ok(Self { on_existing_nodes, most, limit, room_under_limit: on_existing_nodes, provider, premises })
    }

    /// The nodes of the emptiest domain, if the limit is a spread constraint.
    pub fn emptiest_domain(&self) -> Option<&NodeSet> {
        let skew = self.limit.as_ref().filter(|limit| limit.reason.passes_as_replicas_land());
        skew.map(|limit| &limit.nodes)
    }
}

/// For the replacements of the task's `leaving` pods, in whatever order those leave. At least `staying` of them never do.
///
/// Like the next two, it is `None` where the existing nodes have room for all.
pub fn of_replacements(task: &Task, around: Surroundings, staying: u64) -> WithinSteps<Option<Bound>> {
    let at_once = ceiling::beside(task, task.leaving, around)?;
    let missing = task.missing_replicas();
    if at_once.replicas >= missing {
        return Ok(None);
    }
    let mut in_some_order = at_once.without_spread;
    if at_once.replicas < in_some_order {
        in_some_order = in_some_order.min(while_old_pods_leave(task, around, staying)?);
    }
    let room_under_limit = task.kept.len() as u64 + at_once.replicas;
    let bound = Bound { room_under_limit, ..Bound::new(task, at_once, in_some_order, missing)? };
    // The limit on all of a workload's pods reads better than the one on what is left beside the kept ones.
    let afresh = afresh(task, around)?;
    Ok(Some(if afresh.replicas < task.replicas {
        Bound { limit: afresh.limit, room_under_limit: afresh.replicas, ..bound }
    } else {
        bound
    }))
}

/// For one more pod, which has claims of its own.
pub fn of_one(task: &Task, around: Surroundings) -> WithinSteps<Option<Bound>> {
    let ceiling = ceiling::beside(task, &[], around)?;
    (ceiling.replicas == 0).then(|| Bound::new(task, ceiling, 0, 1)).transpose()
}

/// For all the replicas, if the kept and the leaving pods were made again.
pub fn of_all(task: &Task, around: Surroundings) -> WithinSteps<Option<Bound>> {
    let ceiling = afresh(task, around)?;
    let needed = task.places_needed();
    (ceiling.replicas < needed).then(|| Bound::new(&Task { kept: &[], ..*task }, ceiling, 0, needed)).transpose()
}

fn afresh(task: &Task, around: Surroundings) -> WithinSteps<Ceiling> {
    let replaced: Vec<OwnPod> = task.kept.iter().chain(task.leaving).copied().collect();
    ceiling::beside(&Task { kept: &[], ..*task }, &replaced, around)
}

/// An old pod that has yet to leave holds up the emptiest domain of a spread constraint, so a replacement that comes early
/// may find a place that a later one would not. With `old` of them left, the skew is in effect that much larger.
fn while_old_pods_leave(task: &Task, around: Surroundings, staying: u64) -> WithinSteps<u64> {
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
