//! A volume that attaches to one node, and that pods on several may want at once. The scheduler does not look at that.

use super::Replicas;
use super::rollouts::RolloutsToPlay;
use crate::cluster::kinds::csi_driver;
use crate::cluster::kinds::persistent_volume::Volume;
use crate::cluster::kinds::persistent_volume_claim::Claim;
use crate::cluster::kinds::storage_class::class_of;
use crate::cluster::pod_index::Group;
use crate::cluster::{NodeId, NodeSet, scaler};
use crate::model::attachment::{self};
use crate::model::snippet::sibling_selector;
use crate::model::well_known::{HOSTNAME, REVISION_LABELS};
use crate::model::{Attachment, Footprint, Kind, Polarity, Selector, Str, Verdict, Workload};
use crate::request::Request;
use crate::scheduler::Task;
use crate::scheduler::simulation::possible_nodes;
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::verdict::Judgement;
use crate::view::View;

pub struct SharedVolume {
    pub claim: Str,
    pub sharer: Sharer,
    /// Whether a pod that is about to start, or has tried to, may be left without it.
    is_at_stake: bool,
    /// The node that has it, where that is known.
    node: Option<NodeId>,
}

/// Who wants the volume besides the first replica.
pub enum Sharer {
    Replicas,
    /// The replicas that an autoscaler may add.
    LaterReplicas,
    /// The new pod of a rolling update.
    Surge,
    /// Another workload's pod: its name, and what selects it if it has labels.
    Pod(Str, Option<Selector>),
}

impl SharedVolume {
    /// Pods on other nodes would be scheduled, and then never start.
    pub fn limit(&self, outcome: &mut Judgement) {
        if self.is_at_stake && outcome.verdict == Verdict::Fits {
            outcome.verdict = Verdict::Pending;
            let node = self.node.or(outcome.placements.first().copied());
            outcome.placements.retain(|placed| Some(*placed) == node);
        }
    }
}

pub fn find(view: &View, request: &Request, replicas: &Replicas) -> WithinSteps<Option<SharedVolume>> {
    let workload = request.workload;
    let task = replicas.task();
    let pod = task.pod;
    let claims: Vec<&Str> =
        pod.footprint.claims.iter().filter(|name| attaches_to_one_node(view, workload.namespace, name)).collect();
    let Some(first) = claims.first() else { return Ok(None) };
    let follows_pods = is_drawn_to_one_node(&task)?;
    let nodes = possible_nodes(&task)?;
    let has_choice = nodes.count_ones(..) > 1;
    let lacks_pods = task.missing_replicas() > 0;
    let own_node = replicas.own.running().max_by_key(|pod| pod.is_ready).map(|pod| pod.node);
    let shared = |sharer: Sharer, is_at_stake: bool| {
        Some(SharedVolume { claim: (*first).clone(), sharer, is_at_stake, node: own_node })
    };

    if has_choice && !follows_pods && task.replicas > 1 {
        let is_apart = task.kept.iter().any(|pod| Some(pod.node) != own_node);
        return Ok(shared(Sharer::Replicas, lacks_pods || is_apart));
    }
    // A rule that tells revisions apart does not draw the new pod to the old one.
    if has_choice && workload.spec.strategy.needs_spare_pod() && (!follows_pods || pod.selects_by_any(&REVISION_LABELS))
    {
        let is_apart = replicas.own.running().any(|pod| Some(pod.node) != own_node);
        return Ok(shared(Sharer::Surge, RolloutsToPlay::of(request, replicas).is_started || is_apart));
    }
    if follows_pods {
        return Ok(None);
    }
    if let Some((claim, holder, node)) = other_holder(&task, workload, &claims, &nodes)? {
        let is_at_stake = lacks_pods || task.kept.iter().any(|pod| pod.node != node && !pod.is_ready);
        return Ok(Some(SharedVolume { claim, sharer: holder, is_at_stake, node: Some(node) }));
    }
    let may_grow = scaler::of(view.cluster, workload).is_some_and(|found| found.scaler.max.is_none_or(|max| max > 1));
    Ok(if has_choice && may_grow { shared(Sharer::LaterReplicas, false) } else { None })
}

/// By a required affinity to its own pods, or to pods that are all on one node.
fn is_drawn_to_one_node(task: &Task) -> WithinSteps<bool> {
    let pod = &task.pod.footprint;
    let neighbours = task.neighbours();
    for term in pod.required_terms(Polarity::Attract).filter(|term| term.topology_key == HOSTNAME) {
        let nodes: NodeSet = neighbours.selected_by(term)?.into_iter().flat_map(Group::nodes).collect();
        if neighbours.selects(term, pod) || nodes.count_ones(..) < 2 {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The scheduler itself keeps a ReadWriteOncePod claim to one pod.
pub fn attaches_to_one_node(view: &View, namespace: &str, name: &str) -> bool {
    let cluster = view.cluster;
    let Some(claim) = cluster.objects.get_in::<Claim>(namespace, name) else { return false };
    let (attachment, is_for_one_node) =
        match (cluster.objects.get::<Volume>(&claim.spec.volume), class_of(cluster, &claim.spec)) {
            (Some(volume), _) => (&volume.attachment, volume.is_for_one_node),
            (None, (_, Some(class))) => (&class.attachment, attachment::is_for_one_node(&claim.spec.access_modes)),
            (None, (_, None)) => return false,
        };
    let attaches = match attachment {
        Attachment::NotNeeded => false,
        Attachment::Needed => true,
        Attachment::UpToDriver(driver) => !view.gaps.lacks(&csi_driver::KIND) && csi_driver::attaches(cluster, driver),
    };
    attaches && is_for_one_node && !claim.spec.is_for_one_pod()
}

/// A claim, and a pod, with its node, that has it where the workload's pods need not run.
fn other_holder(
    task: &Task,
    workload: &Workload,
    claims: &[&Str],
    nodes: &NodeSet,
) -> WithinSteps<Option<(Str, Sharer, NodeId)>> {
    let is_own = |pod: &Footprint, name: &str| match workload.kind {
        Kind::Pod => name == workload.name,
        _ => pod.owner.is_some() && workload.owns(pod),
    };
    for group in task.cluster.pods.namespace(workload.namespace).into_iter().flat_map(|pods| pods.mounting(claims)) {
        let pod = group.footprint.as_ref();
        task.steps.charge(cost::VISIT * (1 + pod.claims.len() * claims.len()))?;
        let Some(claim) = pod.claims.iter().find(|claim| claims.contains(claim) && !pod.is_terminating) else {
            continue;
        };
        for member in &group.members {
            if let Some(node) = member.node().filter(|node| nodes.ones().any(|other| other != *node))
                && !is_own(pod, &member.name)
            {
                return Ok(Some((
                    claim.clone(),
                    Sharer::Pod(member.name.clone(), sibling_selector(&pod.labels)),
                    node,
                )));
            }
        }
    }
    Ok(None)
}
