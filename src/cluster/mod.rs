//! The view of a cluster that reviews read, indexed for 5,000 nodes and 150,000 pods.
//!
//! ```text
//! Store ── apply / remove ──▶ Cluster (cloned in microseconds; parts are copied on write)
//!  │ which objects exist       ├─ NodeIndex   slot ▶ Node;  label, taint ▶ set of slots
//!  │ footprint ▶ group         ├─ Capacity    resource ▶ amount by slot;  host port ▶ slots
//!  │ shared strings            ├─ PodIndex    namespace ▶ label ▶ Group ▶ one Footprint, many (name, slot)
//!                              └─ Objects     type ▶ namespace ▶ name ▶ every other kind
//! ```
//!
//! A reader keeps the clone it was given, so it needs no lock and never holds up the writer.

pub mod capacity;
pub mod elasticity;
pub mod evidence;
pub mod free_volumes;
pub mod group_names;
mod interner;
pub mod karpenter;
pub mod kinds;
pub mod label_index;
pub mod machine_group;
pub mod mutator;
pub mod node_index;
pub mod node_models;
pub mod node_shape;
pub mod objects;
pub mod pod_index;
pub mod preview;
pub mod recent;
pub mod releases;
pub mod reservations;
mod scale_target;
pub mod scaler;
pub mod signs;
pub mod store;
mod table;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::Value;

use self::capacity::NodeTotals;
use self::kinds::machine_deployment::MachineDeployment;
use self::kinds::machine_set::MachineSet;
use self::kinds::namespace::Namespace;
use self::kinds::node_pool::NodePool;
use self::kinds::node_template::TemplateShape;
use self::kinds::{ObjectKind, Storage};
use self::machine_group::MachineGroup;
use self::node_index::NodeIndex;
use self::node_shape::NodeShape;
use self::objects::Objects;
use self::pod_index::PodIndex;
use self::preview::Preview;
use self::recent::Recent;
use self::reservations::Reservations;
use crate::model::well_known::NAMESPACE_NAME;
use crate::model::{Behaviour, HostPort, Labels, Str, Version};

/// A node's slot. Slots are reused, so an id means something only within one view.
pub type NodeId = usize;
pub type NodeSet = fixedbitset::FixedBitSet;
pub type Map<K, V> = foldhash::HashMap<K, V>;

#[derive(Clone, Default)]
pub struct Cluster {
    pub nodes: Arc<NodeIndex>,
    pub capacity: NodeTotals,
    pub pods: PodIndex,
    pub objects: Objects,
    pub recent: Recent,
    pub preview: Preview,
    pub reservations: Arc<Reservations>,
    /// What time it is, if the view is of a live cluster.
    pub clock: Option<SystemTime>,
    /// The API server's version, where known.
    pub version: Option<Version>,
    pub behaviour: Behaviour,
}

impl Cluster {
    /// A namespace that is not in the view still has the label that every namespace has.
    pub fn namespace_labels(&self, name: &str) -> Cow<'_, Labels> {
        if let Some(namespace) = self.objects.get::<Namespace>(name) {
            return Cow::Borrowed(&namespace.labels);
        }
        let mut labels = Labels::default();
        labels.set(NAMESPACE_NAME, name);
        Cow::Owned(labels)
    }

    /// A copy with this object in place of the one of its name, or without that one. Only a kind in a table changes.
    pub fn with_object(&self, kind: &ObjectKind, namespace: &str, name: &str, object: Option<&Value>) -> Self {
        let mut cluster = self.clone();
        cluster.set_object(kind, namespace, name, object);
        cluster
    }

    fn set_object(&mut self, kind: &ObjectKind, namespace: &str, name: &str, object: Option<&Value>) {
        if let Storage::Table(set) = kind.storage {
            set(&mut self.objects, namespace, name, object);
        }
        if *kind == kinds::persistent_volume::KIND {
            Arc::make_mut(&mut self.reservations).unreserved.take();
        }
    }

    pub fn checks_host_port(&self, port: &HostPort) -> bool {
        !port.is_of_sidecar || self.behaviour.checks_host_ports_of_sidecars
    }

    /// While every node is new, a node's age says nothing about it.
    pub fn has_settled_node(&self) -> bool {
        self.nodes.among(&self.nodes.all).any(|node| !self.recent.is_new(node))
    }

    /// Sorted by name.
    pub fn machine_groups(&self) -> Vec<&MachineGroup> {
        let deployments = self.objects.all::<MachineDeployment>().map(|(_, deployment)| &deployment.0);
        let sets = self.objects.all::<MachineSet>().map(|(_, set)| &set.0);
        let mut groups: Vec<_> = deployments.chain(sets).collect();
        groups.sort_unstable_by_key(|group| &group.name);
        groups
    }

    pub fn machine_kinds(&self) -> impl Iterator<Item = &'static ObjectKind> {
        let deployments = self.objects.has_any::<MachineDeployment>().then_some(&kinds::machine_deployment::KIND);
        deployments.into_iter().chain(self.objects.has_any::<MachineSet>().then_some(&kinds::machine_set::KIND))
    }

    /// The NodePools, the NodeTemplates and the autoscaled groups of machines, each by name.
    pub fn node_groups(&self) -> impl Iterator<Item = (&Str, &NodeShape)> {
        let pools = self.objects.sorted_in::<NodePool>("").into_iter().map(|(name, pool)| (name, &pool.shape));
        let templates = self.objects.sorted_in::<TemplateShape>("");
        let machines =
            self.machine_groups().into_iter().filter(|group| group.is_described && group.shape.max_nodes.is_some());
        pools
            .chain(templates.into_iter().map(|(name, template)| (name, &template.shape)))
            .chain(machines.map(|group| (&group.name, &group.shape)))
    }
}

#[cfg(test)]
mod tests;
