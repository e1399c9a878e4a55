//! A workload's existing pods, and which of them are of the template that is being judged.

use std::collections::BTreeMap;

use super::unused_revision;
use crate::cluster::Cluster;
use crate::cluster::kinds::node::Node;
use crate::cluster::pod_index::{Group, Member};
use crate::compare::{Changes, revisions};
use crate::model::names::ordinal_in;
use crate::model::{Footprint, Kind, Str, Workload};
use crate::request::Request;
use crate::scheduler::OwnPod;
use crate::scheduler::neighbours::Neighbours;
use crate::scheduler::steps::WithinSteps;

/// Which existing pods are of the template that is being judged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UpToDate<'a> {
    /// A new workload adopts orphans. Other pods of its name belong to a predecessor, and are on their way out.
    #[default]
    Orphans,
    All,
    /// The template changes.
    None,
    /// A rollout to this revision is under way.
    Revision(&'a Str),
}

#[derive(Default)]
pub struct OwnPods<'a> {
    /// All of the workload's pods, each with the group that it is in.
    pub members: Vec<(&'a Group, &'a Member)>,
    /// The pods that are on a node.
    pub bound: Vec<OwnPod<'a>>,
    /// The pods without a node, each with its ordinal. Such a pod holds no room, but counts against a quota.
    pub unbound: Vec<(&'a Footprint, Option<u64>)>,
    pub up_to_date: UpToDate<'a>,
    /// The pods that are not terminating, on a node or not, counted by revision.
    revisions: BTreeMap<&'a Str, RevisionPods>,
}

#[derive(Default)]
struct RevisionPods {
    count: i64,
    has_waiting_pod: bool,
}

/// The workload's pods, each with the group that it is in.
pub fn members<'a>(neighbours: Neighbours<'a>, workload: &Workload) -> WithinSteps<Vec<(&'a Group, &'a Member)>> {
    let each = |group: &'a Group| group.members.iter().map(move |member| (group, member));
    if let Some(selector) = &workload.spec.selector {
        let groups = neighbours.in_namespace(workload.namespace, selector)?;
        return Ok(groups.into_iter().filter(|group| workload.owns(&group.footprint)).flat_map(each).collect());
    }
    match neighbours.cluster.pods.namespace(workload.namespace) {
        Some(pods) if workload.kind == Kind::Pod => Ok(pods.named(workload.name).into_iter().collect()),
        _ => Ok(Vec::new()),
    }
}

/// Whether the pod is terminating on a node whose kubelet will not confirm that.
pub fn is_stuck_terminating(cluster: &Cluster, pod: &Footprint, member: &Member) -> bool {
    pod.is_terminating && is_on_unreachable_node(cluster, member)
}

pub fn is_on_unreachable_node(cluster: &Cluster, member: &Member) -> bool {
    member.node().and_then(|node| cluster.nodes.get(node)).is_some_and(Node::is_unreachable)
}

fn ordinal(workload: &Workload, pod_name: &str) -> Option<u64> {
    if workload.kind == Kind::StatefulSet { ordinal_in(pod_name) } else { None }
}

/// Whether a rollout is under way, of whose pods the API server has let none through.
fn has_only_refused_pods(stored: &Workload) -> bool {
    stored.status.has_replica_failure && stored.status.has_old_pods && stored.status.updated_replicas == Some(0)
}

impl<'a> OwnPods<'a> {
    pub fn find(neighbours: Neighbours<'a>, request: &Request, changes: &Changes) -> WithinSteps<Self> {
        let workload = request.workload;
        let mut own = Self::default();
        if workload.kind == Kind::Pod && request.stored().is_none() {
            return Ok(own);
        }
        own.members = members(neighbours, workload)?;
        for &(group, member) in &own.members {
            let footprint = group.footprint.as_ref();
            if !footprint.is_terminating
                && let Some(revision) = footprint.revision()
            {
                let pods = own.revisions.entry(revision).or_default();
                pods.count += 1;
                pods.has_waiting_pod |= member.node().is_none();
            }
            let ordinal = ordinal(workload, &member.name);
            if is_stuck_terminating(neighbours.cluster, footprint, member) {
                // It makes way for no new pod, and so is like the pod of another workload.
            } else if let Some(node) = member.node()
                && neighbours.cluster.nodes.all.contains(node)
            {
                own.bound.push(OwnPod { footprint, node, ordinal, is_ready: member.is_ready() });
            } else {
                own.unbound.push((footprint, ordinal));
            }
        }
        if let Some(stored) = request.stored() {
            own.up_to_date = if changes.may_start_rollout() {
                own.restored_revision(request, stored).map_or(UpToDate::None, UpToDate::Revision)
            } else if has_only_refused_pods(stored) {
                UpToDate::None
            } else {
                own.awaited_revision(stored).map_or(UpToDate::All, UpToDate::Revision)
            };
        }
        Ok(own)
    }

    /// The revision that an update in the middle of a rollout goes back to, if it still has pods.
    fn restored_revision(&self, request: &Request, stored: &Workload) -> Option<&'a Str> {
        if !self.has_several_revisions() && !stored.has_unfinished_rollout() {
            return None;
        }
        // The name of a revision ends with the hash that its pods are labelled with.
        let name = &revisions::returned_to(request)?.name;
        self.revisions.keys().copied().find(|hash| name.ends_with(hash.as_str()))
    }

    /// The revision that a rollout waits for. A waiting or a refused pod shows it, unless the status says that the pod is an old one.
    fn awaited_revision(&self, stored: &Workload) -> Option<&'a Str> {
        if !self.has_several_revisions() {
            return None;
        }
        let status = &stored.status;
        let mut waiting = self.revisions.iter().filter(|(_, pods)| pods.has_waiting_pod || status.has_replica_failure);
        let newest = waiting.find(|(revision, pods)| {
            status.update_revision.is_none_or(|newest| newest == **revision)
                && status.updated_replicas.is_none_or(|updated| updated == pods.count)
        });
        newest.map(|(revision, _)| *revision)
    }

    pub fn has_several_revisions(&self) -> bool {
        self.revisions.len() > 1
    }

    /// The revision of the pods that the template makes from now on.
    pub fn next_revision(&self, workload: &Workload) -> Str {
        match (self.up_to_date, self.revisions.keys().next()) {
            (UpToDate::Revision(revision), _) | (UpToDate::All, Some(&revision)) => revision.clone(),
            _ => unused_revision(workload),
        }
    }

    /// Whether the workload has a pod that is not on its way out.
    pub fn exist(&self) -> bool {
        self.running().next().is_some() || self.unbound.iter().any(|(pod, _)| !pod.is_terminating)
    }

    pub fn running(&self) -> impl Iterator<Item = &OwnPod<'a>> {
        self.bound.iter().filter(|pod| !pod.footprint.is_terminating)
    }
}
