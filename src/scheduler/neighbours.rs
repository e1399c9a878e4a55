//! Finds the pods that a term selects, and counts them by topology domain.

use std::borrow::Cow;

use super::steps::{Steps, WithinSteps, cost};
use crate::cluster::node_index::Topology;
use crate::cluster::pod_index::{Group, NamespacePods};
use crate::cluster::{Cluster, Map, NodeId};
use crate::model::{Footprint, Labels, PodTerm, Selector, Str};

#[derive(Clone, Copy)]
pub struct Neighbours<'a> {
    pub cluster: &'a Cluster,
    pub steps: &'a Steps<'a>,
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

    pub fn looks_into(&self, term: &PodTerm, namespace: &Str) -> bool {
        let has_fault = self.cluster.behaviour.has_namespace_selector_fault;
        term.covers_namespace(namespace, &self.labels_for(term, namespace))
            || has_fault && term.covers_namespace(namespace, &Labels::default())
    }

    fn labels_for(&self, term: &PodTerm, namespace: &str) -> Cow<'a, Labels> {
        if term.namespace_selector.is_some() { self.cluster.namespace_labels(namespace) } else { Cow::default() }
    }

    /// The groups that the term of the incoming pod selects.
    pub fn selected_by(&self, term: &PodTerm) -> WithinSteps<Vec<&'a Group>> {
        let mut groups = Vec::new();
        let Some(selector) = &term.selector else { return Ok(groups) };
        if let Some(namespace_selector) = &term.namespace_selector {
            for (name, pods) in self.cluster.pods.candidate_namespaces(selector) {
                self.steps.charge(cost::MATCH + cost::selector(namespace_selector))?;
                if self.looks_into(term, name) {
                    self.collect(pods, selector, &mut groups)?;
                }
            }
        } else {
            for pods in term.namespaces.iter().filter_map(|name| self.cluster.pods.namespace(name)) {
                self.collect(pods, selector, &mut groups)?;
            }
        }
        Ok(groups)
    }

    pub fn in_namespace(&self, namespace: &str, selector: &Selector) -> WithinSteps<Vec<&'a Group>> {
        let mut groups = Vec::new();
        if let Some(pods) = self.cluster.pods.namespace(namespace) {
            self.collect(pods, selector, &mut groups)?;
        }
        Ok(groups)
    }

    fn collect(&self, pods: &'a NamespacePods, selector: &Selector, groups: &mut Vec<&'a Group>) -> WithinSteps<()> {
        let looked_up: usize = selector.0.iter().map(|requirement| 1 + requirement.values.len()).sum();
        self.steps.charge(looked_up * cost::VISIT)?;
        for group in pods.candidates(selector) {
            self.steps.charge(cost::selector(selector))?;
            if selector.matches(&group.footprint.labels) {
                // The caller goes on to visit each member.
                self.steps.charge(group.members.len() * cost::VISIT)?;
                groups.push(group);
            }
        }
        Ok(())
    }

    /// The existing groups whose terms may select `pod`.
    pub fn with_terms_towards(&self, pod: &'a Footprint) -> WithinSteps<Vec<&'a Group>> {
        self.steps.charge(pod.labels.iter().count() * cost::VISIT)?;
        let groups = self.cluster.pods.with_terms_towards(pod);
        self.steps.charge(groups.iter().map(|group| group.footprint.terms.len() * cost::MATCH).sum())?;
        Ok(groups)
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
