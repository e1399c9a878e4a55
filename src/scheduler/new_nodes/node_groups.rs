//! What cluster-autoscaler can add to its groups.

use std::borrow::Cow;

use foldhash::HashSet;

use super::{NewNode, Provider, Room};
use crate::cluster::NodeSet;
use crate::cluster::group_names::stem_of_group;
use crate::cluster::karpenter::GPU_RESOURCES;
use crate::cluster::kinds::autoscaler_status::NodeGroup;
use crate::cluster::kinds::node_template::TemplateShape;
use crate::cluster::node_models::NodeModel;
use crate::cluster::node_shape::{NodeShape, ShapeOrigin};
use crate::model::resources::CPU_AND_MEMORY;
use crate::model::well_known::{ARCH, successor};
use crate::model::{Requirement, Resources, Str, Taint};
use crate::scheduler::Task;
use crate::scheduler::growth::{Growth, has_template};
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::transient_taints::{is_transient_here, will_pass};

/// A group with a ready node, and what it can add for the pod.
struct LiveGroup<'a> {
    group: &'a NodeGroup,
    /// What the names of the group's nodes have in common. Without a stem, any node that we see may be in the group.
    stem: Option<&'a str>,
    suits_pod: bool,
    replicas: u64,
}

impl<'a> LiveGroup<'a> {
    /// Names count only if exactly as many nodes have them as the status says that the group has.
    fn of(group: &'a NodeGroup, models: &[NodeModel]) -> Self {
        let stem = stem_of_group(&group.name);
        let named: u64 = models.iter().filter_map(|model| model.stems.get(stem)).sum();
        Self { group, stem: (named == group.nodes && named > 0).then_some(stem), suits_pod: false, replicas: 0 }
    }

    /// Nodes that are of no use to the pod may be removed when idle, which makes room for nodes like `model`.
    fn headroom_without(&self, unsuitable: &[&NodeModel], model: &NodeModel) -> u64 {
        let own_nodes = |other: &&NodeModel| match self.stem {
            Some(stem) => other.stems.get(stem).copied().unwrap_or_default(),
            None if other.shape.labels == model.shape.labels => other.stems.values().sum(),
            None => 0,
        };
        let removable: u64 = unsuitable.iter().map(own_nodes).sum();
        self.headroom().saturating_add(removable).min(self.headroom_with_replacements())
    }

    fn headroom(&self) -> u64 {
        self.group.max_size.saturating_sub(self.group.ready)
    }

    /// The headroom if the group's nodes are removed when idle, and come back elsewhere.
    fn headroom_with_replacements(&self) -> u64 {
        let NodeGroup { min_size, max_size, ready, .. } = *self.group;
        if min_size < max_size || ready < max_size { max_size } else { 0 }
    }
}

pub struct GroupRoom {
    /// The room has no replicas if the groups are at their maximum.
    pub room: Room,
    /// How many nodes the groups that suit the pod can add to those that they have.
    pub headroom: u64,
}

/// `None` if no node like a live one of the groups would take the pod.
pub fn room(task: &Task, growth: &Growth, eligible: &NodeSet) -> WithinSteps<Option<GroupRoom>> {
    if growth.live_groups().next().is_none() {
        return Ok(None);
    }
    let models = task.cluster.nodes.models();
    task.steps.charge(4 * models.len() * growth.groups.len())?;
    let mut groups: Vec<_> = growth.live_groups().map(|group| LiveGroup::of(group, models)).collect();
    let listed: HashSet<&str> = groups.iter().filter_map(|live| live.stem).collect();
    let mut found: Option<Room> = None;
    let mut suitable = Vec::new();
    let mut unsuitable = Vec::new();
    let mixed: Vec<&str> = listed.iter().copied().filter(|stem| is_mixed(models, stem)).collect();
    for model in models {
        let is_of_mixed_group = mixed.iter().any(|stem| model.stems.contains_key(*stem));
        match replicas_on_one_like(task, eligible, model, is_of_mixed_group)? {
            Some((each, provider)) => suitable.push((model, each, provider)),
            None => unsuitable.push(model),
        }
    }
    for (model, each, provider) in suitable {
        task.steps.charge(unsuitable.len() * groups.len())?;
        // New nodes may be of a group that the status has yet to list, unless listed groups account for them all.
        let may_be_unlisted = task.cluster.recent.is_within_grace(model.created_at)
            && !model.stems.keys().all(|stem| listed.contains(stem.as_str()));
        let may_add_it =
            |live: &&mut LiveGroup| may_be_unlisted || live.stem.is_none_or(|stem| model.stems.contains_key(stem));
        for live in groups.iter_mut().filter(may_add_it) {
            let nodes = match provider {
                Provider::NodeGroup { may_differ: false, .. } => live.headroom_without(&unsuitable, model),
                Provider::NodeGroup { may_differ: true, .. } => live.headroom_with_replacements(),
                _ => live.headroom_with_replacements().saturating_add(1),
            };
            let gain = each.saturating_mul(nodes).saturating_sub(live.replicas);
            live.suits_pod = true;
            live.replicas += gain;
            match &mut found {
                Some(room) if room.replicas > 0 => room.replicas = room.replicas.saturating_add(gain),
                _ => found = Some(Room { replicas: gain, provider: provider.clone() }),
            }
        }
        if found.as_ref().is_some_and(|room| room.replicas >= task.replicas) {
            break;
        }
    }
    let headroom = groups.iter().filter(|live| live.suits_pod).map(LiveGroup::headroom).fold(0, u64::saturating_add);
    Ok(found.map(|room| GroupRoom { room, headroom }))
}

/// Whether the nodes of one group differ in their size or their architecture, so that its next one may be of any.
fn is_mixed(models: &[NodeModel], stem: &str) -> bool {
    let mut shapes = models.iter().filter(|model| model.stems.contains_key(stem)).map(|model| &model.shape);
    let Some(first) = shapes.next() else { return false };
    let architecture = |shape: &NodeShape| shape.labels.iter().find(|label| label.key == ARCH).cloned();
    // Instance types of one size differ by some percent in what they leave to pods.
    let differs_in = |other: &NodeShape, resource: &str| {
        let (one, other) = (first.allocatable.amount(resource), other.allocatable.amount(resource));
        one.min(other) > 0 && (one - other).abs() > one.max(other) / 5
    };
    shapes.any(|other| {
        architecture(other) != architecture(first) || CPU_AND_MEMORY.iter().any(|size| differs_in(other, size))
    })
}

fn replicas_on_one_like(
    task: &Task,
    eligible: &NodeSet,
    model: &NodeModel,
    is_of_mixed_group: bool,
) -> WithinSteps<Option<(u64, Provider)>> {
    let cluster = task.cluster;
    task.steps.charge(cost::REQUIREMENT * (1 + model.shape.taints.len()))?;
    let mut shape = Cow::Borrowed(&model.shape);
    if shape.taints.iter().any(|taint| will_pass(task, taint)) {
        shape.to_mut().taints.retain(|taint| !will_pass(task, taint));
    }
    if is_of_mixed_group {
        let shape = shape.to_mut();
        let is_architecture = |label: &mut Requirement| successor(&label.key).unwrap_or(&label.key) == ARCH;
        shape.other_labels.extend(shape.labels.extract_if(.., is_architecture).map(|label| label.key));
        shape.allocatable.retain(|resource| !CPU_AND_MEMORY.contains(&resource));
    }
    let node = NewNode::filtered(task, &shape, eligible)?;
    if let Some(each) = node.replicas_on_each(task)? {
        let may_differ = is_of_mixed_group || node.depends_on_open_labels(task);
        return Ok(Some((each, Provider::NodeGroup { like: model.example.clone(), may_differ })));
    }
    // The first nodes of a group are ready before the daemons on them have added their labels and devices.
    if model.is_uninitialized || cluster.recent.is_within_grace(model.created_at) && cluster.has_settled_node() {
        shape.to_mut().origin = ShapeOrigin::Uninitialized;
        let each = NewNode::filtered(task, &shape, eligible)?.replicas_on_each(task)?;
        return Ok(each.map(|each| (each, Provider::Starting(model.example.clone()))));
    }
    Ok(None)
}

/// While its groups have ready nodes, a template has no more of what it leaves open than the nodes do.
pub fn shape_of_template<'a>(task: &Task, growth: &Growth, template: &'a TemplateShape) -> Cow<'a, NodeShape> {
    if !growth.has_live_nodes_of(template) {
        // The maximum may have been raised since the template was written.
        let described = growth.empty_groups().filter(|group| template.describes(&group.name));
        let max_size = described.map(|group| group.max_size).fold(0, u64::saturating_add);
        let mut shape = Cow::Borrowed(&template.shape);
        if shape.max_nodes.is_some_and(|nodes| nodes < max_size) {
            shape.to_mut().max_nodes = Some(max_size);
        }
        return shape;
    }
    let mut largest = Resources::default();
    for model in task.cluster.nodes.models() {
        largest.raise_to(&model.shape.allocatable);
    }
    largest.retain(|resource| template.shape.offers(resource).is_none());
    let mut shape = NodeShape { other_labels: Vec::new(), other_resources: Vec::new(), ..template.shape.clone() };
    shape.allocatable.raise_to(&largest);
    Cow::Owned(shape)
}

/// The groups of machines that have no node to go by. One that a NodeTemplate describes is left to that.
pub fn of_machines<'a>(task: &Task<'a>, growth: &Growth) -> WithinSteps<Vec<(&'a Str, NodeShape)>> {
    let cluster = task.cluster;
    let mut shapes = Vec::new();
    if !growth.has_cluster_autoscaler {
        return Ok(shapes);
    }
    for machines in cluster.machine_groups() {
        task.steps.charge(cost::REQUIREMENT + growth.groups.len())?;
        let shape = &machines.shape;
        let max_nodes = match growth.groups.iter().find(|group| group.name == machines.name) {
            Some(group) if group.ready > 0 => has_changed(task, shape)?.then_some(group.max_size),
            _ if !machines.is_described => None,
            Some(group) => Some(group.max_size.max(shape.max_nodes.unwrap_or_default())),
            // The status has yet to list a new one. An older one that it lacks is another cluster's.
            None if cluster.recent.is_within_grace(machines.created_at) => shape.max_nodes,
            None => None,
        };
        if max_nodes.is_some() && !has_template(cluster, &machines.name) {
            shapes.push((&machines.name, once_running(task, NodeShape { max_nodes, ..shape.clone() })));
        }
    }
    Ok(shapes)
}

/// Whether a group of machines describes a node with labels, a size or fewer taints than any live node has.
fn has_changed(task: &Task, described: &NodeShape) -> WithinSteps<bool> {
    let models = task.cluster.nodes.models();
    task.steps.charge(models.len() * (1 + described.labels.len()) * cost::VISIT)?;
    let is_like = |live: &NodeShape| {
        let has_label = |label: &Requirement| live.labels.contains(label) || live.leaves_open(&label.key);
        // A group that may give any label has a bootstrap that we do not read, and that may give any taint too.
        let is_expected = |taint: &Taint| {
            described.may_have_any_label() || described.taints.contains(taint) || will_pass(task, taint)
        };
        // The annotations give the whole machine, of which the system keeps up to a third.
        let is_as_large =
            |resource: &str| live.allocatable.amount(resource) >= described.allocatable.amount(resource) / 10 * 7;
        described.labels.iter().all(has_label)
            && live.taints.iter().all(is_expected)
            && CPU_AND_MEMORY.into_iter().all(is_as_large)
    };
    Ok(!models.iter().any(|model| is_like(&model.shape)))
}

/// A node of a group of machines, once it has started.
pub fn once_running(task: &Task, mut shape: NodeShape) -> NodeShape {
    shape.taints.retain(|taint| !is_transient_here(task, taint));
    // The autoscaler adds a node by its count of GPUs, but with time slicing that node then offers more.
    let requests = &task.pod.footprint.demand.requests;
    for resource in GPU_RESOURCES {
        if (1..=shape.allocatable.amount(resource)).contains(&requests.amount(resource)) {
            shape.allocatable.add(resource, requests.amount(resource).saturating_mul(task.replicas as i64));
        }
    }
    shape
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crate::testing::*;

    const NOON: &str = "2026-01-01T12:00:00Z";

    /// Three replicas for two new nodes of the group `fresh`. Only the tainted group `system` can grow.
    fn outline(groups: &[(&str, u32, u32)]) -> String {
        let mut nodes = [
            node("fresh-1", "{}", "[]"),
            node("fresh-2", "{}", "[]"),
            node("system-1", "{}", "[{key: system, effect: NoSchedule}]"),
        ];
        for node in &mut nodes[..2] {
            node["metadata"]["creationTimestamp"] = NOON.into();
        }
        let mut scene = Scene::of(&nodes).with(&autoscaler_status(groups).to_string());
        scene.store.advance(humantime::parse_rfc3339(NOON).unwrap(), Duration::from_secs(600));
        scene.admit(&deployment(3, ONE_PER_NODE)).outline()
    }

    #[test]
    fn new_nodes_of_a_full_group_do_not_borrow_the_room_of_another() {
        assert_eq!(outline(&[("fresh", 2, 2), ("system", 1, 5)]), "unschedulable: unschedulable=deny");
        assert_eq!(outline(&[("fresh", 2, 3), ("system", 1, 5)]), "pending: pending=warn");
    }

    #[test]
    fn new_nodes_that_the_status_does_not_account_for_may_be_of_any_group() {
        assert_eq!(outline(&[("system", 1, 5)]), "pending: pending=warn");
        assert_eq!(outline(&[("fresh", 1, 1), ("system", 1, 5)]), "pending: pending=warn");
    }
}
