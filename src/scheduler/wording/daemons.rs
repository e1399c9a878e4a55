//! A DaemonSet's pod has one node to go to, so neither a new node nor another pod's move helps it.

use std::collections::{BTreeMap, BTreeSet};

use super::{Explanation, Wording};
use crate::cluster::kinds::node::Node;
use crate::cluster::{NodeId, NodeSet};
use crate::model::text::{count, list};
use crate::model::well_known::EKS_COMPUTE_TYPE;
use crate::model::{Footprint, Str};
use crate::scheduler::preemption::pods_on;
use crate::scheduler::reason::{Nature, Rejection};
use crate::scheduler::steps::WithinSteps;

type NodeTest = fn(&Node) -> bool;

/// Nodes that are a single pod's sandbox: what they are called, and the label and value that tell them apart.
const SANDBOXES: [(NodeTest, &str, &str, &str); 2] = [
    (Node::is_on_fargate, "Fargate", EKS_COMPUTE_TYPE, "fargate"),
    (Node::is_virtual, "virtual", "type", "virtual-kubelet"),
];

/// The workloads whose pods are in the way.
pub struct Holders {
    pub names: String,
    pub has_daemon_set: bool,
}

impl Wording<'_> {
    pub fn node_names(&self, nodes: &NodeSet) -> String {
        if self.redacts_nodes {
            return count(nodes.count_ones(..), "node");
        }
        list(nodes.ones().map(|node| self.task.cluster.nodes.name(node)).collect::<BTreeSet<_>>())
    }

    /// The few workloads that hold most on these nodes, by `held`.
    pub fn holders(&self, nodes: &NodeSet, held: impl Fn(&Footprint) -> i64) -> WithinSteps<Holders> {
        const MAX_NAMED: usize = 3;
        let mut totals = BTreeMap::<(&Str, &str, &str), i64>::new();
        for (pod, name) in pods_on(&self.task, nodes)?.into_values().flatten().filter(|(pod, _)| held(pod) > 0) {
            let (kind, name) = workload_of(pod, name);
            let total = totals.entry((&pod.namespace, kind, name)).or_default();
            *total = total.saturating_add(held(pod));
        }
        let mut largest: Vec<_> = totals.into_iter().collect();
        largest.sort_by_key(|(_, amount)| std::cmp::Reverse(*amount));
        largest.truncate(MAX_NAMED);
        let negligible = largest.first().map_or(0, |(_, most)| most / 10);
        largest.retain(|(_, amount)| *amount > negligible);
        let mut names: Vec<String> = largest.iter().map(|(holder, _)| self.holder_name(*holder)).collect();
        names.dedup();
        Ok(Holders {
            names: if names.is_empty() { "its own old pods".into() } else { list(names) },
            has_daemon_set: largest.iter().any(|((_, kind, _), _)| *kind == "DaemonSet"),
        })
    }

    pub(super) fn holder_name(&self, (namespace, kind, name): (&Str, &str, &str)) -> String {
        match self.visible_name(namespace, name) {
            Some(name) => format!("{kind} {name}"),
            None => format!("a {kind} of another namespace"),
        }
    }

    /// Whatever the scheduler's reason, no daemon belongs on such a node.
    pub(super) fn daemon_on_sandboxes(&self, obstacle: &Rejection) -> Option<Explanation> {
        if !self.is_daemon || obstacle.reason.nature() != Nature::Obstacle {
            return None;
        }
        let nodes = &self.task.cluster.nodes;
        SANDBOXES.into_iter().find_map(|(test, called, key, value)| {
            let is_sandbox = |node: &NodeId| nodes.get(*node).is_some_and(test);
            let sandboxes: NodeSet = obstacle.nodes.ones().filter(is_sandbox).collect();
            let names = self.node_names(&sandboxes);
            let cause = format!("it tolerates {called} nodes, which have no room for a DaemonSet's pod: {names}");
            let fix = format!(
                "Leave them out with a required node affinity: {{key: {key}, operator: NotIn, values: [{value}]}}."
            );
            (!sandboxes.is_clear()).then(|| self.explanation("tolerations", cause, fix))
        })
    }
}

/// The kind and the name of the pod's workload.
fn workload_of<'a>(pod: &'a Footprint, name: &'a str) -> (&'a str, &'a str) {
    let Some(owner) = &pod.owner else { return ("Pod", name) };
    pod.deployment_name().map_or((&owner.kind, &owner.name), |name| ("Deployment", name))
}
