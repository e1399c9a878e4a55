//! A change to some nodes, and the cluster as it is right after it, before any pod has moved.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use crate::cluster::kinds::node::Node;
use crate::cluster::{Cluster, NodeSet};
use crate::model::taint::{NO_EXECUTE, NO_SCHEDULE};
use crate::model::text::{count, list};
use crate::model::well_known::{UNREACHABLE_TAINT, UNSCHEDULABLE_TAINT};
use crate::model::{Operator, Requirement, Str, Taint};
use crate::sandbox::Sandbox;
use crate::scheduler::growth::Growth;
use crate::view::View;

/// More nodes than this are counted rather than named.
const MAX_NAMED: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum NodeEdit {
    SetLabel(Str, Str),
    RemoveLabel(Str),
    /// The taint takes the place of one with the same key and effect.
    SetTaint(Taint),
    /// With the key, and the effect unless it is any.
    RemoveTaint(Str, Option<Str>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Drain,
    /// With whether the nodes were chosen by their zone or region, which is then gone too.
    Lose {
        takes_zone: bool,
    },
    Edit(Vec<NodeEdit>),
}

#[derive(Clone, Debug)]
pub struct Scenario {
    pub change: Change,
    pub nodes: NodeSet,
    /// The Node objects go too.
    pub deletes_nodes: bool,
}

pub fn is_zone_key(key: &str) -> bool {
    key.ends_with("zone") || key.ends_with("region") || key.ends_with("zone-id")
}

impl NodeEdit {
    fn apply(&self, node: &mut Node) {
        match self {
            Self::SetLabel(key, value) => node.labels.set(key, value),
            Self::RemoveLabel(key) => node.labels.retain(|known, _| known != key),
            Self::SetTaint(taint) => {
                node.taints.retain(|known| (&known.key, &known.effect) != (&taint.key, &taint.effect));
                node.taints.push(taint.clone());
            }
            Self::RemoveTaint(key, effect) => {
                let is_meant =
                    |known: &Taint| known.key == *key && effect.as_ref().is_none_or(|one| *one == known.effect);
                node.taints.retain(|known| !is_meant(known));
            }
        }
    }

    /// What turns the labels and taints of one node into those of another.
    pub fn between(old: &Node, new: &Node) -> Vec<Self> {
        let removed_labels = old.labels.iter().filter(|(key, _)| !new.labels.has(key));
        let set_labels = new.labels.iter().filter(|(key, value)| old.labels.get(key) != Some(value));
        let removed_taints = old.taints.iter().filter(|taint| !new.taints.contains(taint));
        let set_taints = new.taints.iter().filter(|taint| !old.taints.contains(taint));

        let mut edits: Vec<Self> = removed_labels.map(|(key, _)| Self::RemoveLabel(key.clone())).collect();
        edits.extend(set_labels.map(|(key, value)| Self::SetLabel(key.clone(), value.clone())));
        edits.extend(removed_taints.map(|taint| Self::RemoveTaint(taint.key.clone(), Some(taint.effect.clone()))));
        edits.extend(set_taints.cloned().map(Self::SetTaint));
        edits
    }

    pub fn changes(&self, node: &Node) -> bool {
        let mut edited = node.clone();
        self.apply(&mut edited);
        !Self::between(node, &edited).is_empty()
    }
}

impl Scenario {
    /// The nodes on which no pod is meant to run afterwards.
    pub fn out_of_service(&self) -> NodeSet {
        if matches!(self.change, Change::Edit(_)) { NodeSet::new() } else { self.nodes.clone() }
    }

    /// The nodes on which a replacement that the scheduler put there would never run, or be evicted in its turn.
    pub fn useless_nodes(&self) -> NodeSet {
        if self.evicting_taints().is_empty() && !self.deletes_nodes { NodeSet::new() } else { self.nodes.clone() }
    }

    fn new_taints(&self) -> impl Iterator<Item = Taint> {
        self.edits()
            .into_iter()
            .filter_map(|edit| if let NodeEdit::SetTaint(taint) = edit { Some(taint) } else { None })
    }

    pub fn evicting_taints(&self) -> Vec<Taint> {
        self.new_taints().filter(|taint| taint.effect == NO_EXECUTE).collect()
    }

    /// The node lifecycle controller adds the taints of a cordoned or an unreachable node.
    pub fn edits(&self) -> Vec<NodeEdit> {
        let taint = |key: &str, effect: &str| {
            NodeEdit::SetTaint(Taint { key: key.into(), value: Str::default(), effect: effect.into() })
        };
        match &self.change {
            Change::Drain => vec![taint(UNSCHEDULABLE_TAINT, NO_SCHEDULE)],
            Change::Lose { .. } => vec![taint(UNREACHABLE_TAINT, NO_SCHEDULE), taint(UNREACHABLE_TAINT, NO_EXECUTE)],
            Change::Edit(edits) => edits.clone(),
        }
    }

    /// What new nodes cannot be. Each provider has keys of its own for a zone, by which its volumes select.
    fn lost_zones(&self, cluster: &Cluster) -> Vec<Requirement> {
        if self.change != (Change::Lose { takes_zone: true }) {
            return Vec::new();
        }
        let labels = cluster.nodes.among(&self.nodes).flat_map(|node| node.labels.iter());
        let zones: BTreeSet<&(Str, Str)> = labels.filter(|(key, _)| is_zone_key(key)).collect();
        let is_lost = |(key, value): &&(Str, Str)| {
            cluster.nodes.matching(&Requirement::equals(key, value)).is_subset(&self.nodes)
        };
        zones.into_iter().filter(is_lost).map(|(key, value)| Requirement::one(key, Operator::NotIn, value)).collect()
    }
}

/// A scenario on one view.
pub struct Changed<'a> {
    pub scenario: &'a Scenario,
    pub before: &'a View<'a>,
    /// With the nodes edited, and still there.
    pub edited: Cluster,
    pub out_of_service: NodeSet,
    without_nodes: OnceCell<Cluster>,
}

impl<'a> Changed<'a> {
    pub fn new(before: &'a View<'a>, scenario: &'a Scenario) -> Self {
        let edits = scenario.edits();
        let mut sandbox = Sandbox::over(before.cluster);
        for node in before.cluster.nodes.among(&scenario.nodes) {
            let mut node = node.clone();
            node.is_cordoned |= scenario.change == Change::Drain;
            for edit in &edits {
                edit.apply(&mut node);
            }
            sandbox.set_node(node);
        }
        let out_of_service = scenario.out_of_service();
        let mut preview = before.cluster.preview.clone();
        preview.changed.clone_from(&scenario.nodes);
        preview.out_of_service.clone_from(&out_of_service);
        preview.new_node_labels = scenario.lost_zones(before.cluster);
        if matches!(scenario.change, Change::Edit(_)) {
            preview.taints.extend(scenario.new_taints());
        }
        sandbox.set_preview(preview);
        Self { scenario, before, edited: sandbox.cluster().clone(), out_of_service, without_nodes: OnceCell::new() }
    }

    pub fn delete_nodes(&self, sandbox: &mut Sandbox) {
        // cluster-autoscaler's status goes on counting the nodes, and we may have no other node of their group to go by.
        let may_be_replaced = Growth::of(self.before.cluster, &self.before.settings.assumptions).has_cluster_autoscaler;
        for node in self.before.cluster.nodes.among(&self.out_of_service) {
            sandbox.delete_node(&node.name, may_be_replaced);
        }
    }

    pub fn without_nodes(&self) -> &Cluster {
        self.without_nodes.get_or_init(|| {
            let mut sandbox = Sandbox::over(&self.edited);
            self.delete_nodes(&mut sandbox);
            sandbox.cluster().clone()
        })
    }

    /// While pods leave. A drained node is deleted only once it is empty.
    pub fn at_first(&self) -> View<'_> {
        if self.scenario.change == Change::Drain {
            View { cluster: &self.edited, ..*self.before }
        } else {
            self.after()
        }
    }

    /// With the nodes as they are in the end.
    pub fn after(&self) -> View<'_> {
        let cluster = if self.scenario.deletes_nodes { self.without_nodes() } else { &self.edited };
        View { cluster, ..*self.before }
    }

    /// Such as `worker-1, worker-2` or `the 40 drained nodes`.
    pub fn node_names(&self) -> String {
        let nodes = &self.scenario.nodes;
        let total = nodes.count_ones(..);
        if total <= MAX_NAMED && !self.before.settings.redacts_nodes {
            let names: BTreeSet<&str> = nodes.ones().map(|node| self.before.cluster.nodes.name(node)).collect();
            return list(names);
        }
        let noun = match self.scenario.change {
            Change::Drain => "drained node",
            Change::Lose { .. } => "lost node",
            Change::Edit(_) => "edited node",
        };
        if total == 1 { format!("the {noun}") } else { format!("the {}", count(total, noun)) }
    }
}
