//! Which pods a change takes from their nodes, and what makes them go.

use std::collections::BTreeMap;

use super::cohort::Controller;
use super::roster::{PodId, Roster};
use super::scenario::{Change, Changed};
use super::zone_health;
use crate::cluster::NodeSet;
use crate::model::{Taint, Toleration};
use crate::scheduler::simulation::suitable_nodes;
use crate::scheduler::steps::{Steps, WithinSteps};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Departure {
    /// The pod goes if its budget allows.
    Evicted,
    /// By a NoExecute taint, or with its Node.
    Deleted,
    /// The pod is deleted, and stays Terminating since no kubelet confirms that.
    Lingers,
    /// The pod tolerates its lost node for ever.
    Stays,
    /// The pod's node is lost, in a zone where the node lifecycle controller has stopped evicting.
    Spared,
    /// The pod keeps running, and its node would not take its replacement.
    Unsuited,
}

pub type Departures = BTreeMap<PodId, Departure>;

pub fn departures<'a>(changed: &Changed<'a>, roster: &Roster<'a>, steps: &Steps) -> WithinSteps<Departures> {
    let scenario = changed.scenario;
    let taints = scenario.evicting_taints();
    let mut departures = BTreeMap::new();
    let spared = match scenario.change {
        Change::Lose { .. } => zone_health::nodes_without_evictions(changed.before.cluster, &scenario.nodes),
        _ => NodeSet::new(),
    };
    let pods = roster.on_nodes(&scenario.nodes);
    for same_cohort in roster.by_cohort(&pods) {
        let cohort = roster.cohort_of(same_cohort[0]);
        let is_evicted = || {
            let tolerations = Toleration::read_all(&cohort.example.spec.parse()["tolerations"]);
            taints.iter().any(|taint| evicts(taint, &tolerations))
        };
        let departure = match scenario.change {
            Change::Drain | Change::Lose { .. } if cohort.controller.belongs_to_node() => continue,
            // An operator's DaemonSet is evicted by a drain, but wants no other pod for a lost node either.
            Change::Lose { .. } if cohort.subject.kind == "DaemonSet" => continue,
            Change::Drain => Departure::Evicted,
            Change::Lose { .. } if scenario.deletes_nodes => Departure::Deleted,
            Change::Lose { .. } if is_evicted() => Departure::Lingers,
            Change::Lose { .. } => Departure::Stays,
            Change::Edit(_) if cohort.controller == Controller::Kubelet => continue,
            Change::Edit(_) if !taints.is_empty() && is_evicted() => Departure::Deleted,
            Change::Edit(_) if cohort.controller == Controller::None => continue,
            Change::Edit(_) => Departure::Unsuited,
        };
        for &pod in same_cohort {
            if departure == Departure::Lingers && roster.pods[pod].node.is_some_and(|node| spared.contains(node)) {
                departures.insert(pod, Departure::Spared);
            } else if departure != Departure::Unsuited || stops_suiting(changed, roster, pod, steps)? {
                departures.insert(pod, departure);
            }
        }
    }
    Ok(departures)
}

/// The first toleration that matches is the one whose time counts.
fn evicts(taint: &Taint, tolerations: &[Toleration]) -> bool {
    tolerations
        .iter()
        .find(|toleration| toleration.tolerates(taint))
        .is_none_or(|toleration| toleration.seconds.is_some())
}

fn stops_suiting<'a>(changed: &Changed<'a>, roster: &Roster<'a>, pod: PodId, steps: &Steps) -> WithinSteps<bool> {
    let existing = &roster.pods[pod];
    let Some(node) = existing.node else { return Ok(false) };
    let cohort = roster.cohort_of(pod);
    let replacement = cohort.replacement(changed.before);
    let next = replacement.in_place_of(replacement.pod(), existing.footprint, roster.ordinal(pod), &changed.edited);
    Ok(!suitable_nodes(&replacement.task(&next, &changed.after(), steps))?.contains(node)
        && suitable_nodes(&replacement.task(&next, changed.before, steps))?.contains(node))
}
