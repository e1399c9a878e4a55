//! Nodes by slot, and sets of slots by label and taint.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use slab::Slab;
use smallvec::SmallVec;

use super::kinds::node::Node;
use super::node_models::{self, NodeModel};
use super::signs::Sign;
use super::{Map, NodeId, NodeSet};
use crate::model::{Operator, Requirement, Str, Taint};

/// Up to this many slots are listed. A bitset for each hostname would grow with the square of the cluster.
const FEW: usize = 16;
const NO_DOMAIN: u32 = u32::MAX;

/// The nodes that share a label value or a taint.
#[derive(Clone, Debug)]
pub enum Members {
    Few(SmallVec<[u32; 4]>),
    Many(NodeSet),
}

impl Members {
    /// Returns whether any member is left.
    fn set(&mut self, id: NodeId, is_member: bool) -> bool {
        match self {
            Self::Few(ids) if is_member && ids.len() >= FEW => {
                *self = Self::Many(ids.iter().map(|id| *id as usize).chain([id]).collect())
            }
            Self::Few(ids) if is_member => ids.push(id as u32),
            Self::Few(ids) => ids.retain(|known| *known as usize != id),
            Self::Many(set) => put(set, id, is_member),
        }
        is_member || self.first().is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = NodeId> {
        let (few, many) = match self {
            Self::Few(ids) => (ids.as_slice(), None),
            Self::Many(set) => (&[][..], Some(set)),
        };
        few.iter().map(|id| *id as usize).chain(many.into_iter().flat_map(NodeSet::ones))
    }

    pub fn first(&self) -> Option<NodeId> {
        self.iter().next()
    }

    /// Adds these nodes to `set`, or takes them out.
    pub fn mark(&self, set: &mut NodeSet, is_in: bool) {
        match self {
            Self::Few(ids) => {
                for id in ids {
                    put(set, *id as usize, is_in);
                }
            }
            Self::Many(members) if is_in => set.union_with(members),
            Self::Many(members) => set.difference_with(members),
        }
    }

    pub fn meets(&self, set: &NodeSet) -> bool {
        match self {
            Self::Few(ids) => ids.iter().any(|id| set.contains(*id as usize)),
            Self::Many(members) => !members.is_disjoint(set),
        }
    }
}

pub fn put(set: &mut NodeSet, id: NodeId, is_in: bool) {
    set.grow(id + 1);
    set.set(id, is_in);
}

fn set_member<K: std::hash::Hash + Eq + Clone>(groups: &mut Map<K, Members>, key: &K, id: NodeId, is_member: bool) {
    let members = groups.entry(key.clone()).or_insert_with(|| Members::Few(SmallVec::new()));
    if !members.set(id, is_member) {
        groups.remove(key);
    }
}

/// A label key seen as a partition of the nodes into domains.
#[derive(Clone, Debug, Default)]
pub struct Topology {
    /// The nodes that have the key.
    pub nodes: NodeSet,
    pub domains: Vec<Members>,
    domain_by_node: Vec<u32>,
    pub is_one_node_each: bool,
}

impl Topology {
    pub fn domain_of(&self, node: NodeId) -> Option<usize> {
        self.domain_by_node.get(node).filter(|domain| **domain != NO_DOMAIN).map(|domain| *domain as usize)
    }

    /// How many domains have a node in `set`.
    pub fn domains_meeting(&self, set: &NodeSet) -> usize {
        if self.is_one_node_each {
            self.nodes.intersection_count(set)
        } else {
            self.domains.iter().filter(|members| members.meets(set)).count()
        }
    }
}

#[derive(Clone, Default)]
struct LabelIndex {
    nodes: NodeSet,
    values: Map<Str, Members>,
    /// The key as a topology, built on first use since few keys ever serve as one.
    topology: OnceLock<Arc<Topology>>,
}

impl LabelIndex {
    fn build_topology(&self) -> Arc<Topology> {
        let mut domains: Vec<Members> = self.values.values().cloned().collect();
        domains.sort_by_cached_key(Members::first);
        let mut domain_by_node = vec![NO_DOMAIN; self.nodes.len()];
        for (domain, members) in domains.iter().enumerate() {
            for node in members.iter() {
                domain_by_node[node] = domain as u32;
            }
        }
        let is_one_node_each = domains.len() == self.nodes.count_ones(..);
        Arc::new(Topology { nodes: self.nodes.clone(), domains, domain_by_node, is_one_node_each })
    }
}

/// A slot outlives its node while pods still name it, and may precede it for the same reason.
#[derive(Clone)]
struct Slot {
    name: Str,
    node: Option<Arc<Node>>,
}

#[derive(Clone, Default)]
pub struct NodeIndex {
    slots: Slab<Slot>,
    by_name: Arc<Map<Str, NodeId>>,
    labels: Map<Str, Arc<LabelIndex>>,
    taints: Map<Taint, Members>,
    signs: BTreeMap<&'static Sign, NodeSet>,
    no_topology: Topology,
    /// The kinds of node, built on first use since only a workload that does not fit needs them.
    models: OnceLock<Arc<[NodeModel]>>,
    pub all: NodeSet,
    pub cordoned: NodeSet,
    /// Nodes whose kubelet has yet to say how large they are.
    pub unsized_nodes: NodeSet,
    /// Nodes that have yet to get their provider's labels.
    pub uninitialized: NodeSet,
}

impl NodeIndex {
    pub fn get(&self, id: NodeId) -> Option<&Node> {
        self.slots.get(id)?.node.as_deref()
    }

    pub fn name(&self, id: NodeId) -> &str {
        self.slots.get(id).map_or("", |slot| &slot.name)
    }

    pub fn id(&self, name: &str) -> Option<NodeId> {
        self.by_name.get(name).copied().filter(|id| self.all.contains(*id))
    }

    pub fn find(&self, name: &str) -> Option<&Node> {
        self.get(self.id(name)?)
    }

    pub fn among<'a>(&'a self, set: &'a NodeSet) -> impl Iterator<Item = &'a Node> {
        set.ones().filter_map(|id| self.get(id))
    }

    pub fn count(&self) -> usize {
        self.all.count_ones(..)
    }

    pub fn none(&self) -> NodeSet {
        NodeSet::with_capacity(self.all.len())
    }

    pub fn all_but(&self, set: &NodeSet) -> NodeSet {
        let mut rest = self.all.clone();
        rest.difference_with(set);
        rest
    }

    pub fn label_keys(&self) -> impl Iterator<Item = &Str> {
        self.labels.keys()
    }

    pub fn label_values(&self, key: &str) -> impl Iterator<Item = (&Str, &Members)> {
        self.labels.get(key).into_iter().flat_map(|index| &index.values)
    }

    pub fn value_count(&self, key: &str) -> usize {
        self.labels.get(key).map_or(0, |index| index.values.len())
    }

    pub fn has_value(&self, key: &str, value: &str) -> bool {
        self.labels.get(key).is_some_and(|index| index.values.contains_key(value))
    }

    pub fn taints(&self) -> impl ExactSizeIterator<Item = (&Taint, &Members)> {
        self.taints.iter()
    }

    pub fn with_taint(&self, taint: &Taint) -> impl Iterator<Item = &Node> {
        self.taints.get(taint).into_iter().flat_map(Members::iter).filter_map(|id| self.get(id))
    }

    /// Each sign that some nodes show, with those nodes.
    pub fn signs(&self) -> impl Iterator<Item = (&'static Sign, &NodeSet)> {
        self.signs.iter().map(|(sign, nodes)| (*sign, nodes))
    }

    pub fn models(&self) -> &[NodeModel] {
        self.models.get_or_init(|| node_models::of(self.among(&self.all), |key| self.value_count(key)).into())
    }

    pub fn topology(&self, key: &str) -> &Topology {
        self.labels.get(key).map_or(&self.no_topology, |index| index.topology.get_or_init(|| index.build_topology()))
    }

    /// The nodes whose labels meet the requirement.
    pub fn matching(&self, requirement: &Requirement) -> NodeSet {
        let mut found = self.none();
        if let Some(index) = self.labels.get(&requirement.key) {
            match requirement.operator {
                Operator::Exists | Operator::DoesNotExist => found.union_with(&index.nodes),
                Operator::In | Operator::NotIn => {
                    for nodes in requirement.values.iter().filter_map(|value| index.values.get(value)) {
                        nodes.mark(&mut found, true);
                    }
                }
                _ => {
                    for (_, nodes) in index.values.iter().filter(|(value, _)| requirement.accepts(Some(value))) {
                        nodes.mark(&mut found, true);
                    }
                }
            }
        }
        if requirement.is_exclusion() { self.all_but(&found) } else { found }
    }

    /// The nodes whose name meets the requirement.
    pub fn named(&self, requirement: &Requirement) -> NodeSet {
        let mut found = self.none();
        found.extend(requirement.values.iter().filter_map(|name| self.id(name)));
        if requirement.is_exclusion() { self.all_but(&found) } else { found }
    }

    pub(super) fn slot(&self, name: &str) -> Option<NodeId> {
        self.by_name.get(name).copied()
    }

    pub(super) fn open_slot(&mut self, name: &str) -> NodeId {
        let id = self.slots.insert(Slot { name: name.into(), node: None });
        Arc::make_mut(&mut self.by_name).insert(name.into(), id);
        self.all.grow(id + 1);
        id
    }

    pub(super) fn close_slot(&mut self, id: NodeId) {
        if let Some(slot) = self.slots.try_remove(id) {
            Arc::make_mut(&mut self.by_name).remove(&slot.name);
        }
    }

    /// Puts `new` in the slot, touching only the sets that change, and returns what was there.
    pub(super) fn replace(&mut self, id: NodeId, new: Option<Arc<Node>>) -> Option<Arc<Node>> {
        let old = std::mem::replace(&mut self.slots.get_mut(id)?.node, new.clone());
        self.models.take();
        for (node, other, is_member) in [(&old, &new, false), (&new, &old, true)] {
            let Some(node) = node else { continue };
            let differs =
                |(key, value): &&(Str, Str)| other.as_ref().is_none_or(|other| other.labels.get(key) != Some(value));
            for (key, value) in node.labels.iter().filter(differs) {
                let index = Arc::make_mut(self.labels.entry(key.clone()).or_default());
                index.topology.take();
                put(&mut index.nodes, id, is_member);
                set_member(&mut index.values, value, id, is_member);
                if index.values.is_empty() {
                    self.labels.remove(key);
                }
            }
            for taint in &node.taints {
                set_member(&mut self.taints, taint, id, is_member);
            }
            put(&mut self.all, id, is_member);
            put(&mut self.cordoned, id, is_member && node.is_cordoned);
            put(&mut self.unsized_nodes, id, is_member && node.allocatable.is_empty());
            put(&mut self.uninitialized, id, is_member && node.is_uninitialized());
            for sign in &node.signs {
                put(self.signs.entry(sign).or_default(), id, is_member);
            }
        }
        self.signs.retain(|_, nodes| !nodes.is_clear());
        old
    }

    #[cfg(test)]
    pub(super) fn entry_count(&self) -> usize {
        self.slots.len() + self.by_name.len() + self.labels.len() + self.taints.len() + self.signs.len()
    }
}
