//! Finds the pods that a term selects, and counts them by topology domain.

use std::borrow::Cow;

use super::budget::Budget;
use crate::cluster::node_index::Topology;
use crate::cluster::pod_index::{Group, NamespacePods};
use crate::cluster::{Cluster, Map, NodeId};
use crate::model::Str;
use crate::model::labels::Labels;
use crate::model::pod::Footprint;
use crate::model::pod_terms::PodTerm;
use crate::model::selector::Selector;

/// Up to this release, an incoming pod's namespaceSelector that holds for no labels selects every namespace.
const LAST_MINOR_WITH_NAMESPACE_BUG: u32 = 34;

#[derive(Clone, Copy)]
pub struct Neighbours<'a> {
    pub cluster: &'a Cluster,
    pub budget: &'a Budget,
}

impl<'a> Neighbours<'a> {
    /// Whether the term of an existing pod selects `pod`.
    pub fn is_selected_by(&self, pod: &Footprint, term: &PodTerm) -> bool {
        term.selects_labels(&pod.labels)
            && term.covers_namespace(&pod.namespace, &self.labels_for(term, &pod.namespace))
    }

    /// Whether the term of the incoming pod selects `pod`.
    pub fn selects(&self, term: &PodTerm, pod: &Footprint) -> bool {
        term.selects_labels(&pod.labels) && self.looks_into(term, &pod.namespace)
    }

    fn looks_into(&self, term: &PodTerm, namespace: &Str) -> bool {
        let has_bug = self.cluster.minor_version.is_none_or(|minor| minor <= LAST_MINOR_WITH_NAMESPACE_BUG);
        term.covers_namespace(namespace, &self.labels_for(term, namespace))
            || has_bug && term.covers_namespace(namespace, &Labels::default())
    }

    fn labels_for(&self, term: &PodTerm, namespace: &str) -> Cow<'a, Labels> {
        if term.namespace_selector.is_some() { self.cluster.namespace_labels(namespace) } else { Cow::default() }
    }

    /// The groups that the term of the incoming pod selects.
    pub fn selected_by(&self, term: &PodTerm) -> Vec<&'a Group> {
        let (Some(selector), mut groups) = (&term.selector, Vec::new()) else { return Vec::new() };
        if let Some(namespace_selector) = &term.namespace_selector {
            let namespaces =
                self.cluster.pods.namespaces().take_while(|_| self.budget.spend(6 + 2 * namespace_selector.0.len()));
            namespaces
                .filter(|(name, _)| self.looks_into(term, name))
                .for_each(|(_, pods)| self.collect(pods, selector, &mut groups));
        } else {
            let namespaces = term.namespaces.iter().filter_map(|name| self.cluster.pods.namespace(name));
            namespaces.for_each(|pods| self.collect(pods, selector, &mut groups));
        }
        groups
    }

    pub fn in_namespace(&self, namespace: &str, selector: &Selector) -> Vec<&'a Group> {
        let mut groups = Vec::new();
        if let Some(pods) = self.cluster.pods.namespace(namespace) {
            self.collect(pods, selector, &mut groups);
        }
        groups
    }

    fn collect(&self, pods: &'a NamespacePods, selector: &Selector, groups: &mut Vec<&'a Group>) {
        if self.budget.spend(selector.0.iter().map(|requirement| 1 + 2 * requirement.values.len()).sum()) {
            let candidates = pods.candidates(selector).take_while(|_| self.budget.spend(3 + 2 * selector.0.len()));
            let matching = candidates.filter(|group| selector.matches(&group.footprint.labels));
            // The caller goes on to visit each member.
            groups.extend(matching.take_while(|group| self.budget.spend(2 * group.members.len())));
        }
    }

    /// The existing groups whose terms may select `pod`.
    pub fn with_terms_towards(&self, pod: &'a Footprint) -> impl Iterator<Item = &'a Group> + use<'a> {
        let budget = self.budget;
        self.cluster
            .pods
            .with_terms_towards(&pod.namespace)
            .take_while(move |group| budget.spend(4 * group.footprint.terms.len()))
    }
}

/// A total for each domain of one topology. Domains at zero are not stored.
pub struct DomainTotals<'a> {
    pub topology: &'a Topology,
    pub totals: Map<usize, i64>,
}

impl<'a> DomainTotals<'a> {
    pub fn new(cluster: &'a Cluster, key: &str) -> Self {
        Self { topology: cluster.nodes.topology(key), totals: Map::default() }
    }

    /// Returns the node's domain and its new total, if the node is in one.
    pub fn add(&mut self, node: NodeId, amount: i64) -> Option<(usize, i64)> {
        let domain = self.topology.domain_of(node)?;
        let total = self.totals.entry(domain).or_default();
        *total += amount;
        let total = *total;
        if total == 0 {
            self.totals.remove(&domain);
        }
        Some((domain, total))
    }

    pub fn of_domain(&self, domain: usize) -> i64 {
        self.totals.get(&domain).copied().unwrap_or_default()
    }

    pub fn at(&self, node: NodeId) -> i64 {
        self.topology.domain_of(node).map_or(0, |domain| self.of_domain(domain))
    }
}
