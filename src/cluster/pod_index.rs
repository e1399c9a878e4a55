//! Pods by namespace and label. Identical pods form one group, so a selector is tested once for all of them.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use slab::Slab;
use smallvec::SmallVec;

use super::kinds::pod::Readiness;
use super::table::Table;
use super::{Map, NodeId, elasticity};
use crate::model::Str;
use crate::model::pod::Footprint;
use crate::model::selector::{Operator, Selector};

pub type GroupId = u32;
type Postings = SmallVec<[GroupId; 4]>;

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: Str,
    /// `None` while the pod waits for the scheduler.
    node: Option<u32>,
    pub readiness: Readiness,
}

impl Member {
    pub fn new(name: Str, node: Option<NodeId>, readiness: Readiness) -> Self {
        Self { name, node: node.map(|id| id as u32), readiness }
    }

    pub fn is_ready(&self) -> bool {
        self.readiness == Readiness::Ready
    }

    pub fn node(&self) -> Option<NodeId> {
        self.node.map(|id| id as NodeId)
    }
}

#[derive(Clone, Debug)]
pub struct Group {
    pub footprint: Arc<Footprint>,
    pub members: SmallVec<[Member; 1]>,
}

impl Group {
    /// The node of each pod that has one.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + Clone {
        self.members.iter().filter_map(Member::node)
    }
}

#[derive(Clone, Default)]
struct Lookup {
    /// Keyed by a hash of the label. A collision only adds a candidate, which the selector then rejects.
    by_label: Map<u64, Postings>,
    with_terms: Postings,
}

#[derive(Clone, Default)]
pub struct NamespacePods {
    groups: Slab<Arc<Group>>,
    lookup: Arc<Lookup>,
}

fn label_hash(key: &str, value: &str) -> u64 {
    foldhash::fast::FixedState::default().hash_one((key, value))
}

impl NamespacePods {
    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().map(|(_, group)| group.as_ref())
    }

    pub fn groups_with_ids(&self) -> impl Iterator<Item = (GroupId, &Group)> {
        self.groups.iter().map(|(id, group)| (id as GroupId, group.as_ref()))
    }

    fn listed<'a>(&'a self, ids: &'a [GroupId]) -> impl Iterator<Item = &'a Group> {
        ids.iter().filter_map(|id| self.groups.get(*id as usize)).map(Arc::as_ref)
    }

    /// Every group that the selector matches, and perhaps others.
    pub fn candidates<'a>(&'a self, selector: &Selector) -> impl Iterator<Item = &'a Group> + use<'a> {
        let postings =
            selector.0.iter().filter(|requirement| requirement.operator == Operator::In).map(|requirement| {
                let hashes =
                    requirement.values.chunk_by(|a, b| a == b).map(|same| label_hash(&requirement.key, &same[0]));
                hashes.filter_map(|hash| self.lookup.by_label.get(&hash)).collect::<SmallVec<[&Postings; 2]>>()
            });
        let narrowest = postings.min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        let everything = narrowest.is_none().then(|| self.groups()).into_iter().flatten();
        narrowest.into_iter().flatten().flat_map(|ids| self.listed(ids)).chain(everything)
    }
}

/// Counts a key in or out, keeping only keys that are in use.
pub fn tally<K: Ord + Clone>(counts: &mut BTreeMap<K, usize>, key: K, is_added: bool) {
    let count = counts.entry(key.clone()).or_default();
    *count = if is_added { *count + 1 } else { count.saturating_sub(1) };
    if *count == 0 {
        counts.remove(&key);
    }
}

#[derive(Clone, Default)]
pub struct PodIndex {
    namespaces: Table<NamespacePods>,
    /// Groups, by namespace, with a term that looks into other namespaces.
    reaching_out: Arc<BTreeMap<Str, usize>>,
    priorities: BTreeMap<i64, usize>,
    /// Groups, by namespace, that are named like cluster-autoscaler.
    autoscaler_groups: Arc<BTreeMap<Str, usize>>,
}

impl PodIndex {
    pub fn namespace(&self, name: &str) -> Option<&NamespacePods> {
        self.namespaces.get(name)
    }

    pub fn namespaces(&self) -> impl Iterator<Item = (&Str, &NamespacePods)> {
        self.namespaces.iter()
    }

    pub fn lowest_priority(&self) -> Option<i64> {
        self.priorities.keys().next().copied()
    }

    pub fn has_terms_across_namespaces(&self) -> bool {
        !self.reaching_out.is_empty()
    }

    pub fn autoscaler_namespaces(&self) -> impl Iterator<Item = &Str> {
        self.autoscaler_groups.keys()
    }

    /// The groups whose affinity or anti-affinity may select a pod of the namespace.
    pub fn with_terms_towards<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = &'a Group> {
        let others = self.reaching_out.keys().map(Str::as_str).filter(move |other| *other != namespace);
        let namespaces = others.chain([namespace]).filter_map(|name| self.namespace(name));
        namespaces.flat_map(|pods| pods.listed(&pods.lookup.with_terms))
    }

    pub(super) fn group(&self, namespace: &str, id: GroupId) -> Option<&Group> {
        self.namespace(namespace)?.groups.get(id as usize).map(Arc::as_ref)
    }

    pub(super) fn open_group(&mut self, footprint: Arc<Footprint>) -> GroupId {
        let group = Arc::new(Group { footprint: footprint.clone(), members: SmallVec::new() });
        let id = self.namespaces.row_mut(&footprint.namespace).groups.insert(group) as GroupId;
        self.index(&footprint, id, true);
        id
    }

    pub(super) fn add_member(&mut self, namespace: &str, id: GroupId, member: Member) {
        if let Some(group) = self.namespaces.row_mut(namespace).groups.get_mut(id as usize) {
            Arc::make_mut(group).members.push(member);
        }
    }

    /// Returns the member, and whether its group went with it.
    pub(super) fn remove_member(&mut self, namespace: &str, id: GroupId, name: &str) -> Option<(Member, bool)> {
        let position = self.group(namespace, id)?.members.iter().position(|member| member.name == name)?;
        let groups = &mut self.namespaces.row_mut(namespace).groups;
        let group = Arc::make_mut(groups.get_mut(id as usize)?);
        let member = group.members.swap_remove(position);
        let was_last = group.members.is_empty();
        if was_last {
            let footprint = groups.remove(id as usize).footprint.clone();
            let is_namespace_empty = groups.is_empty();
            self.index(&footprint, id, false);
            if is_namespace_empty {
                self.namespaces.remove(namespace);
            }
        }
        Some((member, was_last))
    }

    fn index(&mut self, pod: &Footprint, id: GroupId, is_added: bool) {
        let post = |ids: &mut Postings| if is_added { ids.push(id) } else { ids.retain(|known| *known != id) };
        let lookup = Arc::make_mut(&mut self.namespaces.row_mut(&pod.namespace).lookup);
        for hash in pod.labels.iter().map(|(key, value)| label_hash(key, value)) {
            let ids = lookup.by_label.entry(hash).or_default();
            post(ids);
            if ids.is_empty() {
                lookup.by_label.remove(&hash);
            }
        }
        if !pod.terms.is_empty() {
            post(&mut lookup.with_terms);
        }
        if pod.terms.iter().any(|term| term.leaves(&pod.namespace)) {
            tally(Arc::make_mut(&mut self.reaching_out), pod.namespace.clone(), is_added);
        }
        tally(&mut self.priorities, pod.priority, is_added);
        if elasticity::is_autoscaler_pod(pod) {
            tally(Arc::make_mut(&mut self.autoscaler_groups), pod.namespace.clone(), is_added);
        }
    }

    #[cfg(test)]
    pub(super) fn entry_count(&self) -> usize {
        self.namespaces.len() + self.reaching_out.len() + self.priorities.len() + self.autoscaler_groups.len()
    }
}
