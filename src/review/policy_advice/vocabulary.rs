//! The keys and values that a cluster's labels or taints have, to hold a policy's spelling against.

use std::collections::{BTreeMap, BTreeSet};

use crate::cluster::Cluster;
use crate::cluster::kinds::namespace::Namespace;
use crate::model::labels::nearest_key;
use crate::model::text::nearest;
use crate::model::well_known::*;
use crate::model::{Labels, Operator, Selector};

/// A policy may name these although no node has them now.
const STANDARD_LABELS: [&str; 6] = [HOSTNAME, ZONE, REGION, OS, ARCH, INSTANCE_TYPE];
const STANDARD_TAINTS: [&str; 5] = [
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/master",
    "node.kubernetes.io/out-of-service",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "CriticalAddonsOnly",
];

#[derive(Default)]
pub struct Vocabulary<'a> {
    /// What has the labels or the taints, such as `node`.
    pub holder: &'static str,
    /// A key without values is known, and may have any.
    values: BTreeMap<&'a str, BTreeSet<&'a str>>,
}

impl<'a> Vocabulary<'a> {
    pub fn of_namespaces(cluster: &'a Cluster) -> Self {
        Self::of_labels("namespace", cluster.objects.all::<Namespace>().map(|(_, namespace)| &namespace.labels))
    }

    pub fn of_pods(cluster: &'a Cluster, namespaces: &Selector) -> Self {
        let selected =
            cluster.pods.namespaces().filter(|(name, _)| namespaces.matches(&cluster.namespace_labels(name)));
        Self::of_labels("pod", selected.flat_map(|(_, pods)| pods.groups()).map(|group| &group.footprint.labels))
    }

    /// The labels of the nodes, and of the nodes that a declared group can add.
    pub fn of_node_labels(cluster: &'a Cluster) -> Self {
        let mut known = Self::of_keys(STANDARD_LABELS);
        for key in cluster.nodes.label_keys() {
            known.add(key, cluster.nodes.label_values(key).map(|(value, _)| value.as_str()));
        }
        for label in cluster.node_groups().flat_map(|(_, shape)| &shape.labels) {
            let values = if label.operator == Operator::In { label.values.as_slice() } else { &[] };
            known.add(&label.key, values.iter().map(|value| &**value));
        }
        known
    }

    pub fn of_taints(cluster: &'a Cluster) -> Self {
        let mut known = Self::of_keys(STANDARD_TAINTS.into_iter().chain(CONDITION_TAINTS));
        let of_groups = cluster.node_groups().flat_map(|(_, shape)| shape.taints.iter().chain(&shape.startup_taints));
        for taint in cluster.nodes.taints().map(|(taint, _)| taint).chain(of_groups) {
            known.add(&taint.key, [taint.value.as_str()]);
        }
        known
    }

    fn of_keys(keys: impl IntoIterator<Item = &'a str>) -> Self {
        Self { holder: "node", values: keys.into_iter().map(|key| (key, BTreeSet::new())).collect() }
    }

    fn of_labels(holder: &'static str, all: impl Iterator<Item = &'a Labels>) -> Self {
        let mut known = Self { holder, ..Self::default() };
        for (key, value) in all.flat_map(Labels::iter) {
            known.add(key, [value.as_str()]);
        }
        known
    }

    fn add(&mut self, key: &'a str, values: impl IntoIterator<Item = &'a str>) {
        self.values.entry(key).or_default().extend(values);
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    pub fn has_value(&self, key: &str, value: &str) -> bool {
        self.values.get(key).is_some_and(|values| values.is_empty() || values.contains(value))
    }

    pub fn nearest_key(&self, key: &str) -> Option<&'a str> {
        nearest_key(key, self.values.keys().copied())
    }

    /// The key's nearest value, among those that are not listed already.
    pub fn nearest_value(&self, key: &str, value: &str, is_listed: impl Fn(&str) -> bool) -> Option<&'a str> {
        nearest(value, self.values.get(key)?.iter().copied().filter(|known| !is_listed(known)))
    }
}
