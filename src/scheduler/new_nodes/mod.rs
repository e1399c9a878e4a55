//! How many replicas could run on nodes that do not exist yet. Like the ceiling, it guesses high.

mod announced;
mod filtering;
mod node_groups;
mod node_pools;

use std::borrow::Cow;

pub use self::filtering::NewNode;
pub use self::node_pools::reached_limit;
use super::growth::{Doubt, Growth};
use super::reason::Reason;
use super::simulation::suitable_nodes;
use super::steps::{WithinSteps, cost};
use super::transient_taints::will_pass;
use super::{Assumptions, Elastic, Pattern, Task};
use crate::cluster::elasticity::{self, AutoscalerSign};
use crate::cluster::evidence::Evidence;
use crate::cluster::kinds::node::Node;
use crate::cluster::kinds::node_pool::NodePool;
use crate::cluster::kinds::node_template::TemplateShape;
use crate::cluster::kinds::{ObjectKind, autoscaler_status, node_pool, node_template};
use crate::cluster::node_shape::{NodeShape, ShapeOrigin};
use crate::cluster::{Cluster, NodeSet};
use crate::model::resources::is_extended;
use crate::model::{NodeRules, NodeTerm, Pod, Requirement, Str};

/// What could add a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Provider {
    NodePool(Str),
    NodeTemplate(Str),
    /// A MachineDeployment or a MachineSet, as `Kind/namespace/name`.
    Machines(Str),
    /// Such a group, which has asked for machines that have yet to join.
    OnTheirWay(Str),
    /// A node, and what is still setting up its devices.
    Equipping(Str, &'static str),
    /// A node that left minutes ago.
    Departed(Str),
    /// A node that has yet to get its provider's labels, or its devices.
    Starting(Str),
    /// A virtual node, whose provider may add others like it.
    VirtualNode(Str),
    /// cluster-autoscaler, with a node like this one. `may_differ` if its zone or its type matters to the pod.
    NodeGroup {
        like: Str,
        may_differ: bool,
    },
    /// Something that may add any node.
    Unknown(Doubt),
}

pub struct Room {
    pub replicas: u64,
    /// The first provider that can add such a node.
    pub provider: Provider,
}

/// Adds up room until it is enough.
struct Search<'a> {
    task: &'a Task<'a>,
    eligible: &'a NodeSet,
    found: Option<Room>,
}

impl Search<'_> {
    fn is_done(&self) -> bool {
        self.found.as_ref().is_some_and(|room| room.replicas >= self.task.replicas)
    }

    fn add(&mut self, Room { replicas, provider }: Room) {
        if replicas > 0 {
            let room = self.found.get_or_insert(Room { replicas: 0, provider });
            room.replicas = room.replicas.saturating_add(replicas);
        }
    }

    fn count(&mut self, provider: Provider, shape: &NodeShape) -> WithinSteps<()> {
        if !self.is_done() {
            let replicas = NewNode::filtered(self.task, shape, self.eligible)?.replicas(self.task)?;
            self.add(Room { replicas, provider });
        }
        Ok(())
    }
}

/// What new nodes could take beyond the replicas on `eligible`.
pub fn room(task: &Task, eligible: &NodeSet) -> WithinSteps<Option<Room>> {
    // A DaemonSet's pod is bound to a node that exists, so no new node helps it.
    if task.pattern == Pattern::OnePerNode {
        return Ok(None);
    }
    let growth = Growth::of(task.cluster, task.assumptions);
    let mut search = Search { task, eligible, found: None };
    for (provider, shape) in declared(task, &growth)? {
        search.count(provider, &shape)?;
    }
    if !search.is_done()
        && let Some(found) = node_groups::room(task, &growth, eligible)?
    {
        search.add(found.room);
    }
    announced::count(&mut search)?;
    if let Some(doubt) = growth.doubt.clone().or_else(|| announced::doubt_about_pod(task)) {
        search.count(Provider::Unknown(doubt), &NodeShape::default())?;
    }
    for node in starting_nodes(task, eligible)? {
        let origin = if node.is_uninitialized() { ShapeOrigin::Uninitialized } else { ShapeOrigin::New };
        search.count(Provider::Starting(node.name.clone()), &lasting_shape(task, node, origin))?;
    }
    for node in task.cluster.recent.departed_nodes() {
        let mut shape = NodeShape::of_node(node, ShapeOrigin::Departed);
        // The node may have been the last of its group, and the status has yet to say so.
        if growth.may_count_departed_nodes {
            shape.max_nodes = None;
        }
        search.count(Provider::Departed(node.name.clone()), &shape)?;
    }
    Ok(search.found)
}

fn lasting_shape(task: &Task, node: &Node, origin: ShapeOrigin) -> NodeShape {
    let mut shape = NodeShape::of_node(node, origin);
    shape.taints.retain(|taint| !will_pass(task, taint));
    shape
}

/// How many nodes the groups can add whose live nodes suit the pod. `None` if there is no such group.
pub fn headroom(task: &Task, growth: &Growth) -> WithinSteps<Option<u64>> {
    Ok(node_groups::room(task, growth, &NodeSet::new())?.map(|found| found.headroom))
}

/// The nodes outside `eligible` that may yet gain what the pod needs.
fn starting_nodes<'a>(task: &Task<'a>, eligible: &NodeSet) -> WithinSteps<Vec<&'a Node>> {
    let cluster = task.cluster;
    let mut starting = cluster.nodes.uninitialized.clone();
    let requests = &task.pod.footprint.demand.requests;
    if requests.iter().any(|(resource, _)| is_extended(resource)) && cluster.has_settled_node() {
        task.steps.charge(cost::VISIT * cost::node_scan(cluster))?;
        let lacks = |node: &Node, resource: &str| is_extended(resource) && node.allocatable.get(resource).is_none();
        let awaits_device =
            |node: &Node| cluster.recent.is_new(node) && requests.iter().any(|(resource, _)| lacks(node, resource));
        starting.extend(cluster.nodes.all.ones().filter(|id| cluster.nodes.get(*id).is_some_and(awaits_device)));
    }
    Ok(starting.difference(eligible).filter_map(|id| cluster.nodes.get(id)).collect())
}

pub fn add_evidence(task: &Task, evidence: &mut Evidence) {
    if task.pattern != Pattern::OnePerNode {
        evidence.for_denial.extend(kinds_that_add_nodes(task.cluster, task.assumptions));
    }
}

/// An object of one of these kinds that we have missed could bring a node.
pub fn kinds_that_add_nodes(cluster: &Cluster, assumptions: &Assumptions) -> impl Iterator<Item = &'static ObjectKind> {
    let status = (assumptions.elastic == Elastic::Auto).then_some(&autoscaler_status::KIND);
    // Most clusters have no group of machines, and their denials do not wait for a list of those.
    [&node_pool::KIND, &node_template::KIND].into_iter().chain(status).chain(cluster.machine_kinds())
}

/// What could add a node for one more replica.
pub fn provider(task: &Task) -> WithinSteps<Option<Provider>> {
    Ok(room(task, &NodeSet::new())?.map(|room| room.provider))
}

/// The groups that the cluster describes. A pool at its limits comes last, since any other would act sooner.
fn declared<'a>(task: &Task<'a>, growth: &Growth) -> WithinSteps<Vec<(Provider, Cow<'a, NodeShape>)>> {
    let objects = &task.cluster.objects;
    let mut groups = Vec::new();
    let mut full_pools = Vec::new();
    for (name, pool) in objects.sorted_in::<NodePool>("") {
        let list = if reached_limit(task, pool).is_some() { &mut full_pools } else { &mut groups };
        list.push((Provider::NodePool(name.clone()), node_pools::shape(task, pool)?));
    }
    for (name, template) in objects.sorted_in::<TemplateShape>("") {
        let mut shape = node_groups::shape_of_template(task, growth, template);
        // An added node that does not suit the pod may do so in truth, by a label that its template leaves open.
        if let Some(added) = task.cluster.preview.added_nodes.get(name) {
            let counted = suitable_nodes(task)?.intersection_count(added) as u64;
            shape.to_mut().max_nodes = shape.max_nodes.map(|most| most.saturating_sub(counted));
        }
        groups.push((Provider::NodeTemplate(name.clone()), shape));
    }
    for (name, shape) in node_groups::of_machines(task, growth)? {
        groups.push((Provider::Machines(name.clone()), Cow::Owned(shape)));
    }
    groups.append(&mut full_pools);
    Ok(groups)
}

pub struct MatchingGroup<'a> {
    pub provider: Provider,
    pub shape: Cow<'a, NodeShape>,
    /// Why the group's nodes would refuse the pod all the same.
    pub refusal: Option<Box<dyn Reason>>,
}

/// Whether something looks like cluster-autoscaler where we do not trust it to be.
pub fn has_untrusted_autoscaler(task: &Task) -> bool {
    task.assumptions.elastic == Elastic::Auto
        && task.assumptions.autoscaler_namespaces.is_empty()
        && !Growth::of(task.cluster, task.assumptions).has_cluster_autoscaler
        && elasticity::signs(task.cluster).any(|sign| !matches!(sign, AutoscalerSign::OfPlatform(_)))
}

/// The declared groups whose nodes could have the labels that the pod asks for.
pub fn groups_with_labels<'a>(task: &Task<'a>) -> WithinSteps<Vec<MatchingGroup<'a>>> {
    let no_nodes = NodeSet::new();
    let mut matching = Vec::new();
    for (provider, shape) in declared(task, &Growth::of(task.cluster, task.assumptions))? {
        let node = NewNode::filtered(task, &shape, &no_nodes)?;
        if node.can_have_labels(task)? {
            let refusal = node.refusal;
            matching.push(MatchingGroup { provider, shape, refusal });
        }
    }
    Ok(matching)
}

pub fn node_group_can_meet(task: &Task, term: &NodeTerm) -> WithinSteps<bool> {
    let requiring_it =
        Pod { nodes: NodeRules { required: Some(vec![term.clone()]), ..NodeRules::default() }, ..Pod::default() };
    Ok(!groups_with_labels(&Task { pod: &requiring_it, ..*task })?.is_empty())
}

/// A declared group that has a label which the pod asks for and no node has, and fails it in just one other.
pub struct NearMiss<'a> {
    pub provider: Provider,
    pub shape: Cow<'a, NodeShape>,
    pub met: Requirement,
    pub unmet: Requirement,
}

pub fn near_miss<'a>(task: &Task<'a>) -> WithinSteps<Option<NearMiss<'a>>> {
    let no_nodes = NodeSet::new();
    for (provider, shape) in declared(task, &Growth::of(task.cluster, task.assumptions))? {
        let (met, mut unmet) = NewNode::filtered(task, &shape, &no_nodes)?.met_and_unmet(task)?;
        let (Some(unmet), true) = (unmet.pop(), unmet.is_empty()) else { continue };
        task.steps.charge(met.len() * cost::constraint(task.cluster))?;
        let is_its_own = |requirement: &Requirement| {
            shape.labels.iter().any(|known| known.key == requirement.key)
                && task.cluster.nodes.matching(requirement).is_clear()
        };
        if let Some(met) = met.into_iter().find(is_its_own) {
            return Ok(Some(NearMiss { provider, shape, met, unmet }));
        }
    }
    Ok(None)
}
