//! Pods by namespace and label. Identical pods form one group, so a selector is tested once for all of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use slab::Slab;
use smallvec::SmallVec;

use super::kinds::pod::Readiness;
use super::label_index::{ByLabel, BySelector};
use super::table::Table;
use super::{Map, NodeId};
use crate::model::autoscaler_flags::AutoscalerFlags;
use crate::model::well_known::PER_POD_LABELS;
use crate::model::{BuiltIn, Footprint, Kind, Selector, Str};

pub type GroupId = u32;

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
    pub id: GroupId,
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
    by_label: ByLabel<GroupId, 4>,
    /// By the claims that they mount, each taken for a label without a value.
    by_claim: ByLabel<GroupId, 4>,
    /// By the terms that stay within the namespace.
    by_term: BySelector<GroupId>,
}

#[derive(Clone, Default)]
pub struct NamespacePods {
    groups: Slab<Arc<Group>>,
    lookup: Arc<Lookup>,
    /// The group of each pod that stands alone, and its position among the members.
    by_name: Arc<Map<Str, (GroupId, usize)>>,
}

/// Whether the pod is judged as a pod, for lack of a built-in workload that has made it.
fn stands_alone(pod: &Footprint) -> bool {
    pod.owner.as_ref().and_then(|owner| BuiltIn::find("", &owner.kind)).is_none_or(|owner| owner.kind == Kind::Pod)
}

/// A label that each pod has another value of would only take room.
fn is_indexed_across_namespaces(key: &str) -> bool {
    !PER_POD_LABELS.contains(&key)
}

impl NamespacePods {
    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().map(|(_, group)| group.as_ref())
    }

    fn group(&self, id: GroupId) -> Option<&Group> {
        self.groups.get(id as usize).map(Arc::as_ref)
    }

    /// Every group that the selector matches, and perhaps others.
    pub fn candidates<'a>(&'a self, selector: &Selector) -> impl Iterator<Item = &'a Group> + use<'a> {
        let narrowed = self.lookup.by_label.candidates(selector, |_| true);
        let everything = narrowed.is_none().then(|| self.groups()).into_iter().flatten();
        narrowed.into_iter().flatten().filter_map(|id| self.group(*id)).chain(everything)
    }

    /// Every group that mounts one of the claims, and perhaps others.
    pub fn mounting(&self, claims: &[&Str]) -> impl Iterator<Item = &Group> + use<'_> {
        let ids: BTreeSet<GroupId> =
            claims.iter().flat_map(|claim| self.lookup.by_claim.with(claim, "")).copied().collect();
        ids.into_iter().filter_map(|id| self.group(id))
    }

    /// The pod of this name. One that stands alone is indexed, and any other takes a search of the namespace.
    pub fn named(&self, name: &str) -> Option<(&Group, &Member)> {
        if let Some((id, position)) = self.by_name.get(name) {
            let group = self.group(*id)?;
            return Some((group, group.members.get(*position)?));
        }
        self.groups().find_map(|group| Some((group, group.members.iter().find(|member| member.name == name)?)))
    }

    fn add_member(&mut self, id: GroupId, member: Member) {
        let Some(group) = self.groups.get_mut(id as usize).map(Arc::make_mut) else { return };
        if stands_alone(&group.footprint) {
            Arc::make_mut(&mut self.by_name).insert(member.name.clone(), (id, group.members.len()));
        }
        group.members.push(member);
    }

    fn remove_member(&mut self, id: GroupId, name: &str) -> Option<Member> {
        let group = Arc::make_mut(self.groups.get_mut(id as usize)?);
        let indexed = self.by_name.get(name).filter(|(its_group, _)| *its_group == id).map(|(_, position)| *position);
        let position = indexed.or_else(|| group.members.iter().rposition(|member| member.name == name))?;
        let member = group.members.swap_remove(position);
        if stands_alone(&group.footprint) {
            let by_name = Arc::make_mut(&mut self.by_name);
            by_name.remove(name);
            by_name.extend(group.members.get(position).map(|moved| (moved.name.clone(), (id, position))));
        }
        Some(member)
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
    /// The namespaces in which some pod has the label.
    by_label: Arc<ByLabel<Str, 1>>,
    /// Groups, with their namespaces, by the terms that look into other namespaces.
    by_term: Arc<BySelector<(Str, GroupId)>>,
    priorities: BTreeMap<i64, usize>,
    /// How many groups are named like cluster-autoscaler, by their namespace and their flags.
    autoscaler_groups: Arc<BTreeMap<Str, BTreeMap<AutoscalerFlags, usize>>>,
}

impl PodIndex {
    pub fn namespace(&self, name: &str) -> Option<&NamespacePods> {
        self.namespaces.get(name)
    }

    pub fn namespaces(&self) -> impl Iterator<Item = (&Str, &NamespacePods)> {
        self.namespaces.iter()
    }

    /// Every namespace with a pod that the selector matches, and perhaps others. Each comes once.
    pub fn candidate_namespaces(&self, selector: &Selector) -> Vec<(&Str, &NamespacePods)> {
        let Some(names) = self.by_label.candidates(selector, is_indexed_across_namespaces) else {
            return self.namespaces().collect();
        };
        let names: BTreeSet<&Str> = names.collect();
        names.into_iter().filter_map(|name| Some((name, self.namespace(name)?))).collect()
    }

    pub fn lowest_priority(&self) -> Option<i64> {
        self.priorities.keys().next().copied()
    }

    pub fn has_terms_across_namespaces(&self) -> bool {
        !self.by_term.is_empty()
    }

    /// Each namespace with pods that are named like cluster-autoscaler, and each set of flags that those have.
    pub fn autoscalers(&self) -> impl Iterator<Item = (&Str, impl Iterator<Item = &AutoscalerFlags>)> {
        self.autoscaler_groups.iter().map(|(namespace, by_flags)| (namespace, by_flags.keys()))
    }

    /// The groups whose affinity or anti-affinity may select the pod.
    pub fn with_terms_towards(&self, pod: &Footprint) -> Vec<&Group> {
        let own =
            self.namespace(&pod.namespace).into_iter().flat_map(|pods| pods.lookup.by_term.candidates(&pod.labels));
        let mut found: Vec<(&Str, GroupId)> = own.map(|id| (&pod.namespace, *id)).collect();
        found.extend(self.by_term.candidates(&pod.labels).map(|(namespace, id)| (namespace, *id)));
        found.sort_unstable();
        found.dedup();
        found.into_iter().filter_map(|(namespace, id)| self.group(namespace, id)).collect()
    }

    pub(super) fn group(&self, namespace: &str, id: GroupId) -> Option<&Group> {
        self.namespace(namespace)?.group(id)
    }

    pub(super) fn open_group(&mut self, footprint: Arc<Footprint>) -> GroupId {
        let slot = self.namespaces.row_mut(&footprint.namespace).groups.vacant_entry();
        let id = slot.key() as GroupId;
        slot.insert(Arc::new(Group { id, footprint: footprint.clone(), members: SmallVec::new() }));
        self.index(&footprint, id, true);
        id
    }

    pub(super) fn add_member(&mut self, namespace: &str, id: GroupId, member: Member) {
        self.namespaces.row_mut(namespace).add_member(id, member);
    }

    /// Returns the member, and whether its group went with it.
    pub(super) fn remove_member(&mut self, namespace: &str, id: GroupId, name: &str) -> Option<(Member, bool)> {
        let was_last = self.group(namespace, id)?.members.len() == 1;
        let pods = self.namespaces.row_mut(namespace);
        let member = pods.remove_member(id, name)?;
        let groups = &mut pods.groups;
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
        let namespace = &pod.namespace;
        let lookup = Arc::make_mut(&mut self.namespaces.row_mut(namespace).lookup);
        for (key, value) in pod.labels.iter() {
            let is_only_group = lookup.by_label.set(key, value, id, is_added);
            if is_only_group && is_indexed_across_namespaces(key) {
                Arc::make_mut(&mut self.by_label).set(key, value, namespace.clone(), is_added);
            }
        }
        for claim in pod.claims.iter().collect::<BTreeSet<_>>() {
            lookup.by_claim.set(claim, "", id, is_added);
        }
        let selectors = |leave: bool| -> Vec<&Selector> {
            let terms = pod.terms.iter().filter(|term| term.leaves(namespace) == leave);
            terms.filter_map(|term| term.selector.as_ref()).collect()
        };
        lookup.by_term.set(&selectors(false), id, is_added);
        let leaving = selectors(true);
        if !leaving.is_empty() {
            Arc::make_mut(&mut self.by_term).set(&leaving, (namespace.clone(), id), is_added);
        }
        tally(&mut self.priorities, pod.priority, is_added);
        if let Some(flags) = pod.autoscaler_flags.as_deref() {
            let by_namespace = Arc::make_mut(&mut self.autoscaler_groups);
            tally(by_namespace.entry(namespace.clone()).or_default(), flags.clone(), is_added);
            by_namespace.retain(|_, by_flags| !by_flags.is_empty());
        }
    }

    #[cfg(test)]
    pub(super) fn entry_count(&self) -> usize {
        let indexed = usize::from(!self.by_label.is_empty() || !self.by_term.is_empty());
        self.namespaces().count() + indexed + self.priorities.len() + self.autoscaler_groups.len()
    }
}
