//! Which workloads to explain: those at the top of a namespace, or those that a custom resource has made.

use std::collections::BTreeSet;

use super::Records;
use crate::model::{Footprint, Kind, Labels, Owner, RawWorkload, Workload};

/// The workloads that no other workload in sight stands for.
pub fn top_level(records: &Records) -> Vec<RawWorkload<'_>> {
    let stand_ins = records.workloads().filter(|workload| workload.operated_group().is_none());
    let controllers: Vec<_> = stand_ins.filter(|workload| workload.kind != Kind::Pod).map(Workload::read).collect();
    let owners: BTreeSet<_> = controllers.iter().map(|workload| (workload.kind_name, workload.name)).collect();
    let has_owner = |workload: &RawWorkload| match workload.controller() {
        None => false,
        Some(owner) if owners.contains(&(owner.kind.as_str(), owner.name.as_str())) => true,
        // A snapshot leaves out what stands between a workload and its pods.
        Some(owner) => {
            let pod = Footprint { owner: Some(owner), ..Footprint::default() };
            controllers.iter().any(|controller| controller.owns(&pod))
        }
    };
    nearest_to_pods(records, records.workloads().filter(|workload| !has_owner(workload)).collect())
}

/// The workload of this kind and name, or for a custom resource what runs its pods. Empty if there is no such object.
pub fn named<'a>(records: &'a Records, target: &Owner) -> Vec<RawWorkload<'a>> {
    let mut found: Vec<_> = records.workloads().filter(|workload| as_owner(workload) == *target).collect();
    if found.iter().any(|workload| workload.operated_group().is_none()) {
        return found;
    }
    let groups = found.clone();
    for workload in records.workloads().filter(|workload| !workload.is_derived() && as_owner(workload) != *target) {
        let is_of_group =
            workload.custom_owner().is_some() && groups.iter().any(|group| runs(records, &workload, group));
        if is_of_group || records.descends_from(&as_owner(&workload), target) {
            found.push(workload);
        }
    }
    let makes_replica_sets = |workload: &&RawWorkload| workload.group.is_some_and(|group| group.makes_replica_sets);
    let revisions_of: BTreeSet<_> = found.iter().filter(makes_replica_sets).map(as_owner).collect();
    found.retain(|workload| workload.controller().is_none_or(|owner| !revisions_of.contains(&owner)));
    nearest_to_pods(records, found)
}

/// What an operator has made says more than our prediction of it, and a group says more than each of its pods.
fn nearest_to_pods<'a>(records: &Records, workloads: Vec<RawWorkload<'a>>) -> Vec<RawWorkload<'a>> {
    let (pods, mut found): (Vec<_>, Vec<_>) = workloads.into_iter().partition(|workload| workload.kind == Kind::Pod);
    let made: Vec<_> = found.iter().copied().filter(|workload| workload.custom_owner().is_some()).collect();
    found.retain(|workload| !made.iter().any(|other| runs(records, other, workload)));
    let groups: Vec<_> =
        found.iter().copied().filter(|workload| workload.operated_group().is_some()).map(Workload::read).collect();
    for pod in pods {
        let footprint = Footprint { labels: labels_of(&pod), owner: pod.controller(), ..Footprint::default() };
        if !groups.iter().any(|group| group.owns(&footprint)) {
            found.push(pod);
        }
    }
    found.sort_by_key(|workload| (workload.kind_name, workload.name()));
    found
}

/// Whether `made` is what an operator has made for the group.
fn runs(records: &Records, made: &RawWorkload, group: &RawWorkload) -> bool {
    let Some(pods) = group.operated_group() else { return false };
    let descends = || records.descends_from(&as_owner(made), &as_owner(group));
    match made.group {
        Some(_) => descends(),
        // A snapshot lacks the objects in between, and then only the labels tell.
        None => pods.selects(&labels_of(made)) && (pods.labels_name_object || descends()),
    }
}

fn labels_of(workload: &RawWorkload) -> Labels {
    Labels::read(&workload.template["metadata"]["labels"])
}

fn as_owner(workload: &RawWorkload) -> Owner {
    Owner { kind: workload.kind_name.into(), name: workload.name().into() }
}
