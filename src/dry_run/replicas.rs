//! The pods that a workload needs: how many, which existing ones stay, and which make way.

use std::ops::Range;
use std::sync::Arc;

use crate::cluster::kinds::node::Node;
use crate::cluster::pod_index::GroupId;
use crate::cluster::{NodeId, NodeSet};
use crate::model::well_known::{POD_TEMPLATE_HASH, REVISION_LABELS};
use crate::model::{Footprint, Kind, Pod, Requirement, Selector, Str, Strategy, Workload};
use crate::next_pod::own_pods::{OwnPods, UpToDate};
use crate::request::{Origin, Request};
use crate::scheduler::simulation::daemon_nodes;
use crate::scheduler::steps::{Steps, WithinSteps};
use crate::scheduler::verdict::Start;
use crate::scheduler::{OwnPod, Pattern, Task};
use crate::view::View;

pub struct Replicas<'a> {
    pub count: u64,
    pub own: OwnPods<'a>,
    /// The task, but for what it borrows from the fields below.
    base: Task<'a>,
    kept: Vec<OwnPod<'a>>,
    leaving: Vec<OwnPod<'a>>,
    siblings: Option<Selector>,
    /// Where a DaemonSet wants a pod.
    wanted_nodes: Option<NodeSet>,
}

#[derive(Default)]
pub(super) struct Created<'a> {
    pub staying: Vec<&'a Footprint>,
    /// The pods that leave only as the rollout allows.
    pub old: Vec<&'a Footprint>,
    /// The old pods of a DaemonSet that are not ready, and those of a StatefulSet that have no node. They may leave out of
    /// turn, but not while the controller is refused a pod.
    pub unavailable: Vec<&'a Footprint>,
    /// The pods that leave whatever becomes of the new ones.
    pub going: Vec<&'a Footprint>,
}

impl Created<'_> {
    /// How many do not leave at once.
    pub fn lasting(&self) -> usize {
        self.staying.len() + self.old.len() + self.unavailable.len()
    }
}

/// Which of a workload's pods make way, and which are made. It borrows nothing, so a sandbox can carry it out.
#[derive(Clone, Debug)]
pub struct Succession {
    pub pod: Pod,
    /// Each by its group and its name. A pod that has no node yet is made anew.
    pub leaving: Vec<(GroupId, Str)>,
    /// A pod that stays, if one is of the same revision as the new ones.
    pub sibling: Option<Arc<Footprint>>,
    /// The node of each pod that stays. A dry run's placements start with these.
    pub kept_nodes: Vec<NodeId>,
    kept_ordinals: Vec<u64>,
    ordinals: Range<u64>,
}

impl Succession {
    pub fn missing_ordinals(&self) -> impl Iterator<Item = u64> {
        let missing = self.ordinals.end - self.ordinals.start - self.kept_nodes.len() as u64;
        self.ordinals
            .clone()
            .filter(|ordinal| self.kept_ordinals.binary_search(ordinal).is_err())
            .take(missing as usize)
    }
}

impl<'a> Replicas<'a> {
    pub fn new(
        view: &View<'a>,
        workload: &Workload,
        pod: &'a Pod,
        own: OwnPods<'a>,
        steps: &'a Steps<'a>,
    ) -> WithinSteps<Self> {
        let mut base = Task::for_one(pod, view.cluster, &view.settings.assumptions, steps);
        base.first_ordinal = workload.spec.first_ordinal;
        let mut count = workload.spec.replicas;
        let mut wanted_nodes = None;
        if workload.runs_in_turns() {
            base.pattern = Pattern::InTurns;
        } else if workload.kind == Kind::DaemonSet {
            let nodes = daemon_nodes(&base)?;
            count = nodes.count_ones(..) as u64;
            wanted_nodes = Some(nodes);
            if count > 0 {
                base.pattern = Pattern::OnePerNode;
            }
        }
        // At zero replicas, one hypothetical pod is judged.
        base.replicas = count.max(1);

        let mut replicas = Self {
            count,
            own,
            base,
            kept: Vec::new(),
            leaving: Vec::new(),
            siblings: siblings(workload, pod),
            wanted_nodes,
        };
        replicas.sort_own_pods(workload);
        Ok(replicas)
    }

    pub fn task(&self) -> Task<'_> {
        Task { kept: &self.kept, leaving: &self.leaving, siblings: self.siblings.as_ref(), ..self.base }
    }

    pub fn succession(&self, request: &Request) -> Succession {
        let workload = request.workload;
        let pod = self.base.pod;
        let mut leaving = Vec::new();
        let mut sibling = None;
        // The kept pods are in the order of the members.
        let mut kept = self.kept.iter().peekable();
        for &(group, member) in &self.own.members {
            let is_it =
                |pod: &&OwnPod| std::ptr::eq(pod.footprint, &*group.footprint) && member.node() == Some(pod.node);
            if kept.next_if(is_it).is_none() {
                leaving.push((group, member));
            } else if group.footprint.revision() == pod.footprint.revision() {
                sibling = Some(&group.footprint);
            }
        }
        // An operator's own autoscaler may run more pods than the resource asks for, and those stay.
        if let Some(stored) = request.stored()
            && workload.raw.operated_group().is_some()
        {
            leaving.sort_by_key(|(group, member)| group.footprint.is_terminating || member.node().is_none());
            leaving.truncate((stored.spec.replicas.max(self.count) as usize).saturating_sub(self.kept.len()));
        }
        let mut kept_ordinals: Vec<u64> = self.kept.iter().filter_map(|pod| pod.ordinal).collect();
        kept_ordinals.sort_unstable();
        Succession {
            pod: pod.clone(),
            leaving: leaving.into_iter().map(|(group, member)| (group.id, member.name.clone())).collect(),
            sibling: sibling.cloned(),
            kept_nodes: self.kept.iter().map(|pod| pod.node).collect(),
            kept_ordinals,
            ordinals: workload.spec.first_ordinal..workload.spec.first_ordinal + self.count,
        }
    }

    /// Of a DaemonSet.
    pub fn is_wanted_on(&self, node: NodeId) -> bool {
        self.wanted_nodes.as_ref().is_some_and(|nodes| nodes.contains(node))
    }

    pub fn start(&self, workload: &Workload) -> Start {
        let has_old_pods = self.leaving.iter().any(|pod| !pod.footprint.is_terminating);
        // Rules that tell revisions apart do not tie the new pods to the old ones.
        let follows_old_pods = has_old_pods && !self.base.pod.selects_by_any(&REVISION_LABELS);
        if follows_old_pods && !matches!(workload.spec.strategy, Strategy::Unhindered | Strategy::NodeByNode(_)) {
            Start::BesideOldPods
        } else {
            Start::Afresh
        }
    }

    /// Whether pods stay, and this template is what their replacements will be made from.
    pub fn are_replaced_from_template(&self, request: &Request) -> bool {
        let workload = request.workload;
        let newest = request.stored().and_then(|stored| stored.status.update_revision);
        // Below its partition, a StatefulSet makes a pod again from the revision that it had.
        let keeps_old_revision = |pod: &OwnPod| {
            let revision = pod.footprint.revision().map(Str::as_str);
            let is_newest =
                self.own.up_to_date == UpToDate::All && newest.is_none_or(|newest| revision == Some(newest));
            is_below_partition(workload, pod.ordinal) && !is_newest
        };
        (workload.kind != Kind::Pod || request.origin == Origin::Successor)
            && !self.kept.is_empty()
            && !self.kept.iter().any(keeps_old_revision)
    }

    /// Whether a StatefulSet has yet to place a pod of the revision that it keeps below its partition.
    pub fn lacks_pod_below_partition(&self, workload: &Workload) -> bool {
        let Strategy::Ordered { partition, .. } = workload.spec.strategy else { return false };
        let placed = self.kept.iter().filter(|pod| is_below_partition(workload, pod.ordinal)).count();
        (placed as u64) < partition.min(self.count)
    }

    /// The pods without a node that are replaced or scaled away, each with its ordinal.
    pub(super) fn pending_old_pods(&self, workload: &Workload) -> Vec<(&'a Footprint, Option<u64>)> {
        let mut pods = self.own.unbound.clone();
        let is_scaled_away = |ordinal: &u64| *ordinal >= workload.spec.first_ordinal + self.count;
        pods.retain(|(pod, ordinal)| {
            !pod.is_terminating
                && (ordinal.as_ref().is_some_and(is_scaled_away)
                    || is_replaced(workload, self.own.up_to_date, pod, *ordinal))
        });
        pods
    }

    /// All that the API server has admitted, on a node or not.
    pub(super) fn created(&self, workload: &Workload) -> Created<'a> {
        let mut created =
            Created { staying: self.kept.iter().map(|pod| pod.footprint).collect(), ..Created::default() };
        let ordinals = workload.spec.first_ordinal..workload.spec.first_ordinal + self.count;
        for pod in &self.leaving {
            match &self.wanted_nodes {
                _ if pod.footprint.is_terminating => created.going.push(pod.footprint),
                Some(nodes) if !nodes.contains(pod.node) => created.going.push(pod.footprint),
                Some(_) if !pod.is_ready => created.unavailable.push(pod.footprint),
                _ => created.old.push(pod.footprint),
            }
        }
        for &(pod, ordinal) in &self.own.unbound {
            let is_wanted = (created.staying.len() as u64) < self.count
                && ordinal.is_none_or(|ordinal| ordinals.contains(&ordinal));
            if is_wanted && !pod.is_terminating && !is_replaced(workload, self.own.up_to_date, pod, ordinal) {
                created.staying.push(pod);
            } else if !pod.is_terminating && workload.kind == Kind::Deployment {
                created.old.push(pod);
            } else if !pod.is_terminating && matches!(workload.kind, Kind::StatefulSet | Kind::DaemonSet) {
                created.unavailable.push(pod);
            } else {
                created.going.push(pod);
            }
        }
        created
    }

    fn sort_own_pods(&mut self, workload: &Workload) {
        let mut unserved = self.wanted_nodes.clone();
        let ordinals = workload.spec.first_ordinal..workload.spec.first_ordinal + self.count;
        for pod in &self.own.bound {
            let is_wanted = (self.kept.len() as u64) < self.count
                && pod.ordinal.is_none_or(|ordinal| ordinals.contains(&ordinal))
                && unserved.as_ref().is_none_or(|nodes| nodes.contains(pod.node));
            if !is_wanted
                || pod.footprint.is_terminating
                || is_replaced(workload, self.own.up_to_date, pod.footprint, pod.ordinal)
            {
                // On an unreachable node it would stay Terminating, and go on repelling pods and using quota.
                if !self.base.cluster.nodes.get(pod.node).is_some_and(Node::is_unreachable) {
                    self.leaving.push(*pod);
                }
                continue;
            }
            self.kept.push(*pod);
            if let Some(nodes) = &mut unserved {
                nodes.remove(pod.node);
            }
        }
    }
}

fn is_replaced(workload: &Workload, up_to_date: UpToDate, pod: &Footprint, ordinal: Option<u64>) -> bool {
    let is_old = match up_to_date {
        UpToDate::Orphans => return pod.owner.is_some(),
        UpToDate::All => false,
        UpToDate::None => true,
        UpToDate::Revision(revision) => pod.revision() != Some(revision),
    };
    let rolls_out = matches!(workload.kind, Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet | Kind::Custom);
    is_old && rolls_out && !is_below_partition(workload, ordinal)
}

fn is_below_partition(workload: &Workload, ordinal: Option<u64>) -> bool {
    match (workload.spec.strategy, ordinal) {
        (Strategy::Ordered { partition, .. }, Some(ordinal)) => {
            ordinal < workload.spec.first_ordinal.saturating_add(partition)
        }
        _ => false,
    }
}

/// The selector of the pod's ReplicaSet, ReplicationController or StatefulSet.
fn siblings(workload: &Workload, pod: &Pod) -> Option<Selector> {
    if workload.kind == Kind::Job {
        return None;
    }
    let mut selector = workload.spec.selector.clone()?;
    if workload.kind == Kind::Deployment {
        selector.0.push(Requirement::equals(POD_TEMPLATE_HASH, pod.footprint.revision()?));
    }
    Some(selector)
}
