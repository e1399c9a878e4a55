//! The existing pods for which a controller waits before it goes on with an update.

use super::Replicas;
use crate::cluster::Cluster;
use crate::cluster::pod_index::{Group, Member};
use crate::model::names::ordinal_in;
use crate::model::{Kind, Str, Strategy, Verdict, Version};
use crate::next_pod::own_pods::{UpToDate, is_stuck_terminating};
use crate::request::Request;

/// From what most needs saying to what least does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stuck {
    /// No kubelet confirms that the pod has stopped.
    OnUnreachableNode,
    /// The pod is not ready, and the update would replace it or take it away.
    Outdated,
    /// The pod is not ready, and the update would leave it as it is.
    Unready,
}

pub struct StuckPods {
    pub reason: Stuck,
    /// In the order of their ordinals.
    pub names: Vec<Str>,
}

/// `verdict` is that of the workload's next pods.
pub fn find(cluster: &Cluster, request: &Request, replicas: &Replicas, verdict: Verdict) -> Option<StuckPods> {
    let workload = request.workload;
    let stored = request.stored()?;
    let is_recreated = workload.kind == Kind::Deployment && workload.spec.strategy == Strategy::Unhindered;
    if workload.kind != Kind::StatefulSet && !is_recreated || workload.spec.is_paused {
        return None;
    }
    let first = workload.spec.first_ordinal;
    let wanted = first..first + replicas.count;
    let is_wanted = |member: &Member| ordinal_in(&member.name).is_some_and(|ordinal| wanted.contains(&ordinal));
    let is_template_new = replicas.own.up_to_date == UpToDate::None;
    let newest = match replicas.own.up_to_date {
        UpToDate::Revision(revision) => Some(revision.as_str()),
        _ => stored.status.update_revision,
    };
    let is_replaced = |group: &Group, member: &Member| {
        let Strategy::Ordered { partition, .. } = workload.spec.strategy else { return false };
        let is_behind = |newest: &str| group.footprint.revision().is_some_and(|revision| revision != newest);
        (is_template_new || newest.is_some_and(is_behind))
            && ordinal_in(&member.name) >= Some(first.saturating_add(partition))
    };
    let members = &replicas.own.members;
    let has_pod_to_replace = members.iter().any(|(group, member)| is_replaced(group, member));
    let is_changed = stored.spec.replicas != workload.spec.replicas
        || replicas.own.up_to_date != UpToDate::All && has_pod_to_replace;
    let stalls_in_parallel = has_pod_to_replace
        && matches!(workload.spec.strategy, Strategy::Ordered { one_at_a_time: true, .. })
        && cluster.version.is_some_and(Version::may_stall_parallel_stateful_sets);
    let is_awaited = |member: &Member| workload.spec.starts_in_order || stalls_in_parallel && is_wanted(member);

    // Of the unready pods that are scaled away, the controller deletes only the one with the lowest ordinal.
    let unwanted = members.iter().filter(|(_, member)| !member.is_ready() && !is_wanted(member));
    let lowest_unwanted = unwanted.filter_map(|(_, member)| ordinal_in(&member.name)).min();
    let mut found = Vec::new();
    for &(group, member) in members {
        let ordinal = ordinal_in(&member.name);
        let reason = if is_stuck_terminating(cluster, &group.footprint, member) {
            let is_in_the_way =
                if is_recreated { is_template_new } else { workload.spec.starts_in_order || is_wanted(member) };
            is_in_the_way.then_some(Stuck::OnUnreachableNode)
        } else if member.is_ready() || group.footprint.is_terminating || !is_awaited(member) {
            None
        } else if !is_wanted(member) {
            (ordinal != lowest_unwanted).then_some(Stuck::Outdated)
        } else if is_replaced(group, member) {
            Some(Stuck::Outdated)
        } else {
            // A pod without a node is one of the replicas that the verdict is about.
            (is_changed && verdict == Verdict::Fits && member.node().is_some()).then_some(Stuck::Unready)
        };
        found.extend(reason.map(|reason| (reason, ordinal, &member.name)));
    }
    found.sort_unstable();
    let (reason, ..) = *found.first()?;
    let names = found.into_iter().take_while(|(other, ..)| *other == reason).map(|(.., name)| name.clone());
    Some(StuckPods { reason, names: names.collect() })
}
