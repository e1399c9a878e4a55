//! The values that a ResourceQuota demands of every container.

use std::collections::{BTreeMap, BTreeSet};

use super::refusal::MAX_REFUSALS;
use super::{Doubts, NextPod, Refusal, Refuser};
use crate::cluster::Cluster;
use crate::cluster::kinds::resource_quota::{KIND, Quota};
use crate::cluster::kinds::{limit_range, priority_class};
use crate::model::resources::SCORING_STAND_INS;
use crate::model::sizing::LIMITS;
use crate::model::text::list;
use crate::model::{Container, Departure, Edit, Sizing, Str, Workload};

/// A quota's key, and the value that it then demands.
const DEMANDED: [(&str, &str); 6] = [
    ("cpu", "requests.cpu"),
    ("requests.cpu", "requests.cpu"),
    ("memory", "requests.memory"),
    ("requests.memory", "requests.memory"),
    ("limits.cpu", "limits.cpu"),
    ("limits.memory", "limits.memory"),
];

/// Refuses each container that lacks a demanded value. `containers` have their defaults.
pub fn check(cluster: &Cluster, workload: &Workload, containers: &[Container], next_pod: &mut NextPod) {
    // Each demanded value, with the first quota that demands it.
    let mut demanded = BTreeMap::new();
    let mut has_scopes = false;
    for (name, quota) in cluster.objects.sorted_in::<Quota>(workload.namespace) {
        for (key, value) in DEMANDED {
            if quota.hard.contains_key(key) && quota.covers_pod(&next_pod.pod.footprint) {
                demanded.entry(value).or_insert(name);
                has_scopes |= quota.has_scopes();
            }
        }
    }
    let mut rests_on = vec![&KIND, &limit_range::KIND];
    rests_on.extend(has_scopes.then_some(&priority_class::KIND));
    let doubts = next_pod.doubts.clone();
    let lacks_a_value = |container: &&Container| demanded.keys().any(|value| !may_have(container, value, &doubts));
    for container in containers.iter().filter(lacks_a_value).take(MAX_REFUSALS) {
        let missing: Vec<_> = demanded.iter().filter(|(value, _)| !may_have(container, value, &doubts)).collect();
        let lacks = missing.first().map(|(value, _)| Str::new(value));
        let names: Vec<&str> = missing.iter().map(|(value, _)| **value).collect();
        let values = list(&names);
        let quotas: BTreeSet<_> = missing.iter().map(|(_, quota)| quota).collect();
        let cause =
            format!("the container {} has no {values}, which ResourceQuota {} demands", container.name, list(quotas));
        let fix = "Set that in its resources, or give the namespace a LimitRange with defaults.";
        let key = format!("container {} missing {}", container.name, names.join(","));
        let refusal = Refusal::new(workload, &key, container.path().field("resources"), cause, fix);
        let edits: Option<Vec<_>> = names.iter().map(|value| supplying(workload, container, value)).collect();
        let refusal = refusal.cured_by(Departure::Addition, edits.unwrap_or_default());
        next_pod.refuse(Refusal { lacks, by: Refuser::Quota, rests_on: rests_on.clone(), ..refusal });
    }
}

/// A request is what the scheduler takes one without any for. A limit is the request, since a guess could kill the pod.
fn supplying(workload: &Workload, container: &Container, value: &str) -> Option<Edit> {
    let (side, resource) = value.split_once('.')?;
    let stand_in = SCORING_STAND_INS.iter().find(|(name, _)| *name == resource).map(|(_, amount)| amount);
    let amount = if side == LIMITS { container.requests.get(resource) } else { stand_in };
    Some(Sizing::new(workload.raw.pod_spec(), resource).set(&container.path(), side, *amount?))
}

fn may_have(container: &Container, value: &str, doubts: &Doubts) -> bool {
    match value.split_once('.') {
        Some((_, resource)) if doubts.leave_open(container, resource) => true,
        Some(("limits", resource)) => container.limits.contains_key(resource),
        Some((_, resource)) => container.requests.contains_key(resource),
        None => false,
    }
}
