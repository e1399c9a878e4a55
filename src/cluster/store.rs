//! The one way in which a view changes.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use super::elasticity::AutoscalerSign;
use super::interner::Interner;
use super::kinds::node::Node;
use super::kinds::pod::{self, Readiness, StoredPod};
use super::kinds::resource_quota::Quota;
use super::kinds::{ObjectKind, PerKind, Storage};
use super::pod_index::{GroupId, Member};
use super::preview::Preview;
use super::reservations::Reservation;
use super::signs::{Effect, Sign};
use super::{Cluster, Map, NodeId, elasticity};
use crate::model::metadata::namespace_or;
use crate::model::{Behaviour, Footprint, Json, Str, Version};

#[derive(Clone, Copy, Default)]
struct LedgerEntry {
    /// The list in which the object was last seen.
    generation: u32,
    /// For a pod that is in the view.
    group: Option<GroupId>,
}

/// The objects of one kind, by namespace and name.
#[derive(Clone, Default)]
struct Ledger {
    generation: u32,
    /// A command copies the store, and then changes few namespaces.
    entries: Map<Str, Arc<Map<Str, LedgerEntry>>>,
}

#[derive(Clone, Default)]
pub struct Store {
    cluster: Cluster,
    ledgers: PerKind<Ledger>,
    groups: Map<Arc<Footprint>, GroupId>,
    interner: Interner,
}

/// A pod, the name of its node if it has one, and its readiness.
pub type TakenPod = (Arc<Footprint>, Str, Readiness);

/// The namespace and name of an object.
pub fn key_of<'a>(kind: &ObjectKind, object: &'a Value) -> (&'a str, &'a str) {
    let namespace = namespace_or(object, "default");
    (if kind.is_namespaced { namespace } else { "" }, object["metadata"]["name"].text())
}

impl Store {
    /// A sandbox's store, which does not know the cluster's objects by name, so only `take_pod` removes one of them.
    pub fn over(cluster: &Cluster) -> Self {
        Self { cluster: cluster.clone(), ..Self::default() }
    }

    /// The pod of this name. One that the store has not seen come is sought in the `original` group.
    pub fn footprint_of(&self, namespace: &str, name: &str, original: Option<GroupId>) -> Option<&Arc<Footprint>> {
        let id = self.entry(&pod::KIND, namespace, name).map_or(original, |entry| entry.group)?;
        Some(&self.cluster.pods.group(namespace, id)?.footprint)
    }

    /// Removes the pod that `footprint_of` finds, and returns it with the name of its node.
    pub fn take_pod(&mut self, namespace: &str, name: &str, original: Option<GroupId>) -> Option<TakenPod> {
        let id = self.entry(&pod::KIND, namespace, name).map_or(original, |entry| entry.group)?;
        // The name stays on record without a group, since the id of the original one may be used again.
        self.record(&pod::KIND, namespace, name, None);
        self.remove_pod(namespace, id, name)
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn set_version(&mut self, version: Option<Version>) {
        self.cluster.version = version;
        self.cluster.behaviour = Behaviour::likeliest(version);
    }

    pub fn set_clock(&mut self, now: SystemTime) {
        self.cluster.clock = Some(now);
    }

    /// Tells the view what time it is, or was when it was taken. For `grace`, a new node may still be starting, and one that left may be replaced.
    pub fn advance(&mut self, now: SystemTime, grace: Duration) {
        let mut signs: BTreeSet<AutoscalerSign> = elasticity::signs(&self.cluster).collect();
        // Karpenter needs no grace, because its NodePools say whether it is still there.
        signs.retain(|sign| !matches!(sign, AutoscalerSign::OfPlatform(Sign { effect: Effect::GrowsNodePools, .. })));
        self.cluster.recent.advance(now, grace, &signs);
    }

    pub fn count(&self, kind: &'static ObjectKind) -> usize {
        self.ledgers[kind].entries.values().map(|names| names.len()).sum()
    }

    pub fn contains(&self, kind: &'static ObjectKind, namespace: &str, name: &str) -> bool {
        self.entry(kind, namespace, name).is_some()
    }

    /// Adds the object, or replaces the one of its name.
    pub fn apply(&mut self, kind: &'static ObjectKind, object: &Value) {
        let (namespace, name) = key_of(kind, object);
        if kind.only_name.is_some_and(|only| only != name) {
            return;
        }
        match kind.storage {
            Storage::PodIndex => {
                return match StoredPod::read(object, namespace) {
                    Some(pod) => self.apply_pod(name, &pod.footprint, pod.node_name, pod.readiness),
                    None => self.remove(kind, namespace, name),
                };
            }
            Storage::NodeIndex => self.set_node(name, Some(Node::read(object))),
            Storage::Table(_) => self.cluster.set_object(kind, namespace, name, Some(object)),
            Storage::NamesOnly => {}
        }
        self.cluster.set_release(kind, namespace, name, Some(object));
        self.record(kind, namespace, name, None);
    }

    /// `node_name` is empty for a pod that waits.
    pub fn apply_pod(&mut self, name: &str, pod: &Footprint, node_name: &str, readiness: Readiness) {
        let namespace = &pod.namespace;
        if let Some(held) = self.entry(&pod::KIND, namespace, name).map(|entry| entry.group) {
            let node_then = self.cluster.nodes.slot(node_name);
            let is_unchanged = held.and_then(|id| self.cluster.pods.group(namespace, id)).is_some_and(|group| {
                *group.footprint == *pod
                    && node_name.is_empty() == node_then.is_none()
                    && group.members.contains(&Member::new(name.into(), node_then, readiness))
            });
            if is_unchanged {
                return self.record(&pod::KIND, namespace, name, held);
            }
            self.remove(&pod::KIND, namespace, name);
        }

        let node = (!node_name.is_empty()).then(|| self.slot(node_name));
        if let Some(node) = node {
            self.cluster.capacity.count_pod(node, pod, 1);
        }
        let group = self.groups.get(pod).copied().unwrap_or_else(|| self.open_group(pod.clone()));
        let name = Str::new(name);
        self.cluster.pods.add_member(namespace, group, Member::new(name.clone(), node, readiness));
        self.record(&pod::KIND, namespace, name, Some(group));
    }

    fn open_group(&mut self, mut pod: Footprint) -> GroupId {
        pod.labels.share(|text| self.interner.share(text));
        pod.spec.share(|text| self.interner.share(text));
        pod.containers.share(|text| self.interner.share(text));
        pod.namespace = self.interner.share(&pod.namespace);
        let pod = Arc::new(pod);
        let id = self.cluster.pods.open_group(pod.clone());
        self.groups.insert(pod, id);
        id
    }

    pub fn remove(&mut self, kind: &'static ObjectKind, namespace: &str, name: &str) {
        let entries = &mut self.ledgers[kind].entries;
        let Some(names) = entries.get_mut(namespace) else { return };
        let Some(entry) = Arc::make_mut(names).remove(name) else { return };
        if names.is_empty() {
            entries.remove(namespace);
        }
        self.cluster.set_release(kind, namespace, name, None);
        match (kind.storage, entry.group) {
            (Storage::PodIndex, Some(group)) => _ = self.remove_pod(namespace, group, name),
            (Storage::NodeIndex, _) => self.set_node(name, None),
            (Storage::Table(_), _) => self.cluster.set_object(kind, namespace, name, None),
            (Storage::PodIndex | Storage::NamesOnly, _) => {}
        }
    }

    /// Forgets the object's release, which is known to keep the object as it is.
    pub fn settle(&mut self, kind: &'static ObjectKind, object: &Value) {
        let (namespace, name) = key_of(kind, object);
        self.cluster.set_release(kind, namespace, name, None);
    }

    pub fn preview_mut(&mut self) -> &mut Preview {
        &mut self.cluster.preview
    }

    pub fn replace_node(&mut self, node: Node) {
        self.set_node(&node.name.clone(), Some(node));
    }

    /// Unless the node `may_be_replaced`, it does not count as one that has just left.
    pub fn delete_node(&mut self, name: &str, may_be_replaced: bool) {
        self.set_node(name, None);
        if !may_be_replaced {
            self.cluster.recent.note_arrival(name);
        }
    }

    /// A resource that the quota's controller has yet to count starts from nothing.
    pub fn add_quota_used(&mut self, namespace: &str, name: &str, resource: &Str, added: i128) {
        if let Some(mut quota) = self.cluster.objects.get_in::<Quota>(namespace, name).cloned() {
            *quota.used.entry(resource.clone()).or_default() += added;
            self.cluster.objects.put(namespace, name, Some(quota));
        }
    }

    pub fn set_reserved(&mut self, reservation: Reservation, is_held: bool) {
        self.cluster.set_reserved(reservation, is_held);
    }

    /// Starts a fresh list. It is applied in place, so the view stays whole and memory does not double.
    pub fn begin_list(&mut self, kind: &'static ObjectKind) {
        let ledger = &mut self.ledgers[kind];
        ledger.generation = ledger.generation.wrapping_add(1);
    }

    /// Drops what the list did not mention, and returns its names.
    pub fn finish_list(&mut self, kind: &'static ObjectKind) -> Vec<Str> {
        let ledger = &self.ledgers[kind];
        let mut vanished = Vec::new();
        for (namespace, names) in &ledger.entries {
            let unseen = names.iter().filter(|(_, entry)| entry.generation != ledger.generation);
            vanished.extend(unseen.map(|(name, _)| (namespace.clone(), name.clone())));
        }
        for (namespace, name) in &vanished {
            self.remove(kind, namespace, name);
        }
        vanished.into_iter().map(|(_, name)| name).collect()
    }

    pub fn clear(&mut self, kind: &'static ObjectKind) {
        self.begin_list(kind);
        self.finish_list(kind);
    }

    fn entry(&self, kind: &'static ObjectKind, namespace: &str, name: &str) -> Option<&LedgerEntry> {
        self.ledgers[kind].entries.get(namespace)?.get(name)
    }

    fn record(&mut self, kind: &'static ObjectKind, namespace: &str, name: impl Into<Str>, group: Option<GroupId>) {
        let ledger = &mut self.ledgers[kind];
        let names = Arc::make_mut(ledger.entries.entry(namespace.into()).or_default());
        names.insert(name.into(), LedgerEntry { generation: ledger.generation, group });
    }

    fn set_node(&mut self, name: &str, mut node: Option<Node>) {
        if name.is_empty() || self.cluster.nodes.find(name) == node.as_ref() {
            return;
        }
        let id = self.slot(name);
        if let Some(node) = &mut node {
            node.labels.share(|text| self.interner.share(text));
            for feature in &mut node.declared_features {
                *feature = self.interner.share(feature);
            }
            self.cluster.recent.note_arrival(name);
            self.cluster.capacity.count_node(id, node, 1);
        }
        if let Some(old) = Arc::make_mut(&mut self.cluster.nodes).replace(id, node.map(Arc::new)) {
            self.cluster.capacity.count_node(id, &old, -1);
            if self.cluster.nodes.get(id).is_none() {
                self.cluster.recent.note_departure(old);
            }
        }
        self.close_slot_if_unused(id);
    }

    fn remove_pod(&mut self, namespace: &str, group: GroupId, name: &str) -> Option<TakenPod> {
        let pod = self.cluster.pods.group(namespace, group)?.footprint.clone();
        let (member, was_last) = self.cluster.pods.remove_member(namespace, group, name)?;
        if was_last && self.groups.get(&pod) == Some(&group) {
            self.groups.remove(&pod);
        }
        let mut node_name = Str::default();
        if let Some(node) = member.node() {
            node_name = self.cluster.nodes.name(node).into();
            self.cluster.capacity.count_pod(node, &pod, -1);
            self.close_slot_if_unused(node);
        }
        Some((pod, node_name, member.readiness))
    }

    fn slot(&mut self, node_name: &str) -> NodeId {
        let nodes = &mut self.cluster.nodes;
        nodes.slot(node_name).unwrap_or_else(|| Arc::make_mut(nodes).open_slot(node_name))
    }

    fn close_slot_if_unused(&mut self, id: NodeId) {
        if self.cluster.nodes.get(id).is_none() && !self.cluster.capacity.has_pods(id) {
            Arc::make_mut(&mut self.cluster.nodes).close_slot(id);
        }
    }

    /// Everything that is held for objects, which must fall back to zero when they are gone.
    #[cfg(test)]
    pub(super) fn entry_count(&self) -> usize {
        let Cluster { nodes, capacity, pods, .. } = &self.cluster;
        let ledgers: usize = self.ledgers.iter().map(|(_, ledger)| ledger.entries.len()).sum();
        ledgers + self.groups.len() + nodes.entry_count() + capacity.entry_count() + pods.entry_count()
    }
}
