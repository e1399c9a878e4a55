//! Every pod of the cluster by number, so that a play can say what became of each.

use std::ops::Range;

use super::cohort::{self, Cohort};
use crate::cluster::kinds::pod::Readiness;
use crate::cluster::pod_index::{Group, Member};
use crate::cluster::{Cluster, Map, NodeId, NodeSet};
use crate::model::{Footprint, Str, Workload};
use crate::scheduler::OwnPod;

pub type PodId = usize;
pub type CohortId = usize;

pub struct Existing<'a> {
    pub name: &'a Str,
    pub footprint: &'a Footprint,
    pub group: &'a Group,
    /// `None` unless it is on a node that exists.
    pub node: Option<NodeId>,
    pub readiness: Readiness,
    pub cohort: CohortId,
}

#[derive(Default)]
pub struct Roster<'a> {
    pub cohorts: Vec<Cohort<'a>>,
    /// In the order of their cohorts.
    pub pods: Vec<Existing<'a>>,
    by_cohort: Vec<Range<PodId>>,
    by_group: Map<*const Group, Range<PodId>>,
    by_node: Vec<Vec<PodId>>,
    /// By namespace and claim, how many pods on a node have it.
    claim_users: Map<(Str, Str), usize>,
}

impl<'a> Roster<'a> {
    pub fn of(cluster: &'a Cluster, workloads: &'a [Workload<'a>]) -> Self {
        let by_node = vec![Vec::new(); cluster.nodes.all.len()];
        let mut roster = Self { cohorts: cohort::all_of(cluster, workloads), by_node, ..Self::default() };
        for (position, cohort) in roster.cohorts.iter().enumerate() {
            let first_of_cohort = roster.pods.len();
            for &group in &cohort.groups {
                let (first_of_group, footprint) = (roster.pods.len(), group.footprint.as_ref());
                let mut members: Vec<&Member> = group.members.iter().collect();
                members.sort_unstable_by_key(|member| &member.name);
                for member in members {
                    let node = member.node().filter(|node| cluster.nodes.all.contains(*node));
                    if let Some(node) = node {
                        roster.by_node[node].push(roster.pods.len());
                        for claim in &footprint.claims {
                            *roster.claim_users.entry((footprint.namespace.clone(), claim.clone())).or_default() += 1;
                        }
                    }
                    let Member { name, readiness, .. } = member;
                    roster.pods.push(Existing {
                        name,
                        footprint,
                        group,
                        node,
                        readiness: *readiness,
                        cohort: position,
                    });
                }
                roster.by_group.insert(group, first_of_group..roster.pods.len());
            }
            roster.by_cohort.push(first_of_cohort..roster.pods.len());
        }
        roster
    }

    pub fn cohort_of(&self, pod: PodId) -> &Cohort<'a> {
        &self.cohorts[self.pods[pod].cohort]
    }

    /// Splits pods that are in the roster's order.
    pub fn by_cohort<'p>(&self, pods: &'p [PodId]) -> impl Iterator<Item = &'p [PodId]> {
        pods.chunk_by(|one, other| self.pods[*one].cohort == self.pods[*other].cohort)
    }

    pub fn in_cohort(&self, cohort: CohortId) -> Range<PodId> {
        self.by_cohort[cohort].clone()
    }

    pub fn in_group(&self, group: &Group) -> Range<PodId> {
        self.by_group.get(&std::ptr::from_ref(group)).cloned().unwrap_or_default()
    }

    /// The pods of every revision of the cohort's workload.
    pub fn in_workload_of(&self, cohort: CohortId) -> Range<PodId> {
        let subject = &self.cohorts[cohort].subject;
        let first = self.cohorts.partition_point(|other| other.subject < *subject);
        let end = self.cohorts.partition_point(|other| other.subject <= *subject);
        self.by_cohort[first].start..self.by_cohort[end - 1].end
    }

    pub fn on_node(&self, node: NodeId) -> &[PodId] {
        self.by_node.get(node).map_or(&[], Vec::as_slice)
    }

    /// In the roster's order.
    pub fn on_nodes(&self, nodes: &NodeSet) -> Vec<PodId> {
        let mut pods: Vec<PodId> = nodes.ones().flat_map(|node| self.on_node(node)).copied().collect();
        pods.sort_unstable();
        pods
    }

    pub fn users_of_claim(&self, namespace: &Str, claim: &Str) -> usize {
        self.claim_users.get(&(namespace.clone(), claim.clone())).copied().unwrap_or_default()
    }

    pub fn ordinal(&self, pod: PodId) -> Option<u64> {
        self.cohort_of(pod).ordinal(self.pods[pod].name)
    }

    pub fn bound(&self, pod: PodId) -> Option<OwnPod<'a>> {
        let Existing { footprint, node, readiness, .. } = self.pods[pod];
        Some(OwnPod { footprint, node: node?, ordinal: self.ordinal(pod), is_ready: readiness == Readiness::Ready })
    }
}
