//! The existing pods for which a controller waits before it goes on with an update.

use super::Replicas;
use crate::cluster::Cluster;
use crate::cluster::kinds::pod::Readiness;
use crate::cluster::pod_index::Member;
use crate::model::names::ordinal_in;
use crate::model::{Footprint, Kind, Str, Strategy, Verdict, Version, Workload};
use crate::next_pod::own_pods::{UpToDate, is_on_unreachable_node};
use crate::request::Request;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
pub enum Stuck {
    /// No kubelet confirms that the pod has stopped.
    OnUnreachableNode,
    /// The pod is not ready, and either may yet be or would be made again as it is.
    Unready,
    /// The pod is not ready, and only its replacement has the new template. Or it is scaled away.
    Outdated,
}

pub struct StuckPods {
    pub reason: Stuck,
    /// In the order of their ordinals.
    pub names: Vec<Str>,
}

/// `verdict` is that of the workload's next pods.
pub fn find(cluster: &Cluster, request: &Request, replicas: &Replicas, verdict: Verdict) -> Vec<StuckPods> {
    let workload = request.workload;
    let Some(stored) = request.stored().filter(|_| !workload.spec.is_paused) else { return Vec::new() };
    let mut found = match (workload.kind, workload.spec.strategy) {
        (Kind::StatefulSet, _) => SetUpdate { cluster, workload, stored, replicas }.stuck_pods(verdict),
        (Kind::Deployment, Strategy::Unhindered) => lost_old_pods(cluster, replicas),
        (Kind::Deployment, Strategy::Rolling { unavailable, .. }) => crashing_kept_pods(replicas, unavailable),
        (Kind::DaemonSet, Strategy::NodeByNode(max_unavailable)) => {
            // Each lost node counts as unavailable. Fewer of them hold back only the pods that are wanted there.
            let most = max_unavailable.of(replicas.count);
            let mut lost = lost_old_pods(cluster, replicas);
            if (lost.len() as u64) < most {
                lost.retain(|(_, pod)| pod.node().is_some_and(|node| replicas.is_wanted_on(node)));
            }
            [lost, crashing_kept_pods(replicas, most - 1)].concat()
        }
        _ => Vec::new(),
    };
    found.sort_by_key(|(reason, pod)| (*reason, ordinal_in(&pod.name), &pod.name));
    let of_one_reason = |pods: &[(Stuck, &Member)]| StuckPods {
        reason: pods[0].0,
        names: pods.iter().map(|(_, pod)| pod.name.clone()).collect(),
    };
    found.chunk_by(|one, other| one.0 == other.0).map(of_one_reason).collect()
}

fn lost_old_pods<'a>(cluster: &Cluster, replicas: &Replicas<'a>) -> Vec<(Stuck, &'a Member)> {
    if replicas.own.up_to_date != UpToDate::None {
        return Vec::new();
    }
    let pods = replicas.own.members.iter().map(|(_, pod)| *pod);
    pods.filter(|pod| is_on_unreachable_node(cluster, pod)).map(|pod| (Stuck::OnUnreachableNode, pod)).collect()
}

/// A rollback keeps the pods of its revision. If more than `tolerated` of them crash, the last old pod never goes.
fn crashing_kept_pods<'a>(replicas: &Replicas<'a>, tolerated: u64) -> Vec<(Stuck, &'a Member)> {
    let UpToDate::Revision(revision) = replicas.own.up_to_date else { return Vec::new() };
    let mut crashing = Vec::new();
    for &(group, pod) in &replicas.own.members {
        let is_kept = group.footprint.revision() == Some(revision) && !group.footprint.is_terminating;
        if is_kept && pod.readiness == Readiness::Unready {
            crashing.push((Stuck::Unready, pod));
        }
    }
    if replicas.own.has_several_revisions() && crashing.len() as u64 > tolerated { crashing } else { Vec::new() }
}

/// The update of a StatefulSet.
struct SetUpdate<'u, 'a> {
    cluster: &'u Cluster,
    workload: &'u Workload<'u>,
    stored: &'u Workload<'u>,
    replicas: &'u Replicas<'a>,
}

impl<'a> SetUpdate<'_, 'a> {
    fn stuck_pods(&self, verdict: Verdict) -> Vec<(Stuck, &'a Member)> {
        let Self { cluster, workload, stored, replicas } = *self;
        let members = &replicas.own.members;
        let is_rolling = matches!(workload.spec.strategy, Strategy::Ordered { .. });
        let replaced = members.iter().filter(|(group, pod)| is_rolling && self.is_outdated(&group.footprint, pod));
        let lowest_replaced = replaced.filter_map(|(_, pod)| ordinal_in(&pod.name)).min();
        let has_pod_to_replace = lowest_replaced.is_some();
        let is_changed = stored.spec.replicas != workload.spec.replicas
            || replicas.own.up_to_date != UpToDate::All && has_pod_to_replace;
        let stalls_in_parallel = has_pod_to_replace
            && matches!(workload.spec.strategy, Strategy::Ordered { one_at_a_time: true, .. })
            && cluster.version.is_some_and(Version::may_stall_parallel_stateful_sets);
        // Of the unready pods that are scaled away, the controller deletes only the one with the lowest ordinal.
        let unwanted = members.iter().filter(|(_, pod)| !pod.is_ready() && !self.is_wanted(pod));
        let lowest_unwanted = unwanted.filter_map(|(_, pod)| ordinal_in(&pod.name)).min();

        let mut found = Vec::new();
        for &(group, pod) in members {
            let (is_wanted, is_outdated) = (self.is_wanted(pod), self.is_outdated(&group.footprint, pod));
            let is_in_order = workload.spec.starts_in_order;
            let is_deleted = group.footprint.is_terminating || !is_wanted || is_rolling && is_outdated;
            // Any StatefulSet waits for an updated pod before it replaces one with a lower ordinal.
            let is_ahead = !is_outdated && has_pod_to_replace && ordinal_in(&pod.name) > lowest_replaced;
            let is_awaited = is_in_order || is_wanted && (stalls_in_parallel || is_ahead || !is_rolling && is_outdated);
            let reason = if is_deleted && is_on_unreachable_node(cluster, pod) {
                (is_in_order || is_wanted).then_some(Stuck::OnUnreachableNode)
            } else if pod.is_ready() || group.footprint.is_terminating || !is_awaited {
                None
            } else if !is_wanted {
                (ordinal_in(&pod.name) != lowest_unwanted).then_some(Stuck::Outdated)
            } else if is_outdated && pod.readiness != Readiness::WarmingUp {
                Some(Stuck::Outdated)
            } else {
                // A pod without a node is one of the replicas that the verdict is about.
                let holds_back = is_changed || is_outdated && is_rolling;
                (holds_back && verdict == Verdict::Fits && pod.node().is_some()).then_some(Stuck::Unready)
            };
            found.extend(reason.map(|reason| (reason, pod)));
        }
        found
    }

    fn is_wanted(&self, pod: &Member) -> bool {
        let first = self.workload.spec.first_ordinal;
        ordinal_in(&pod.name).is_some_and(|ordinal| (first..first + self.replicas.count).contains(&ordinal))
    }

    /// Whether the pod would be made again from another template than its own.
    fn is_outdated(&self, footprint: &Footprint, pod: &Member) -> bool {
        let spec = &self.workload.spec;
        let differs_from = |newest: &str| footprint.revision().is_some_and(|revision| revision != newest);
        let is_behind = match self.replicas.own.up_to_date {
            UpToDate::None => true,
            UpToDate::Revision(newest) => differs_from(newest),
            UpToDate::All | UpToDate::Orphans => self.stored.status.update_revision.is_some_and(differs_from),
        };
        let partition = if let Strategy::Ordered { partition, .. } = spec.strategy { partition } else { 0 };
        is_behind && ordinal_in(&pod.name) >= Some(spec.first_ordinal.saturating_add(partition))
    }
}
