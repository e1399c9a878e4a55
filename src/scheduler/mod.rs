//! A dry run of kube-scheduler's default profile.
//!
//! Each filter keeps the sets of nodes that it rejects, and updates them as a simulation adds and
//! removes pods. Finding the feasible nodes is then a few operations on bitsets.

pub mod allowance;
pub mod bound;
pub mod ceiling;
pub mod dice;
pub mod filters;
pub mod growth;
pub mod neighbours;
pub mod new_nodes;
mod preemption;
mod proposals;
pub mod reason;
pub mod replicas;
pub mod rollout;
mod scores;
pub mod simulation;
pub mod steps;
pub mod transient_taints;
pub mod verdict;
pub mod wording;

use self::neighbours::Neighbours;
use self::steps::{Steps, WithinSteps};
use crate::cluster::evidence::Evidence;
use crate::cluster::kinds::{node, pod};
use crate::cluster::{Cluster, NodeId};
use crate::model::{Footprint, Pod, Selector};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Elastic {
    /// Detect autoscalers, and read cluster-autoscaler's status
    #[default]
    Auto,
    /// Any node may be added. Use it for an autoscaler that cannot be detected yet, such as an unused Fargate profile
    #[value(name = "true")]
    Yes,
    /// Only the NodePools and NodeTemplates can add nodes, so every group that can grow needs one
    #[value(name = "false")]
    No,
}

/// What the administrator knows of the cluster and its objects do not say.
#[derive(Clone, Debug, Default)]
pub struct Assumptions {
    pub elastic: Elastic,
    pub transient_taints: Vec<String>,
    /// Where cluster-autoscaler runs. With none, it is sought in the system's namespaces.
    pub autoscaler_namespaces: Vec<String>,
    /// GKE's node auto-provisioning is off. The cluster shows no sign of that feature until it is used.
    pub rules_out_auto_provisioning: bool,
    /// More workloads are on their way, whose pods a spread constraint may count.
    pub expects_other_workloads: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum World {
    /// The cluster as it is.
    Now,
    /// The best that time can bring: no other pods, every node healthy, and whatever is awaited applied.
    Emptied,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// All replicas run at once.
    Together,
    /// A Job's pods finish, so one place is enough for all of them.
    InTurns,
    /// One pod on each node that it selects and tolerates.
    OnePerNode,
}

/// One of the workload's existing pods.
#[derive(Clone, Copy, Debug)]
pub struct OwnPod<'a> {
    pub footprint: &'a Footprint,
    pub node: NodeId,
    /// The pod's ordinal in a StatefulSet.
    pub ordinal: Option<u64>,
    pub is_ready: bool,
}

/// The pods to place, and the cluster to place them on.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub cluster: &'a Cluster,
    pub assumptions: &'a Assumptions,
    pub steps: &'a Steps<'a>,
    pub pod: &'a Pod,
    pub pattern: Pattern,
    pub replicas: u64,
    pub first_ordinal: u64,
    /// Own pods that stay, and count as placed.
    pub kept: &'a [OwnPod<'a>],
    /// Own pods that are out of the way in the end.
    pub leaving: &'a [OwnPod<'a>],
    /// What the scheduler spreads by when the pod has no constraints of its own.
    pub siblings: Option<&'a Selector>,
}

impl<'a> Task<'a> {
    /// One replica of a workload that has no pods yet.
    pub fn for_one(pod: &'a Pod, cluster: &'a Cluster, assumptions: &'a Assumptions, steps: &'a Steps<'a>) -> Self {
        Self {
            cluster,
            assumptions,
            steps,
            pod,
            pattern: Pattern::Together,
            replicas: 1,
            first_ordinal: 0,
            kept: &[],
            leaving: &[],
            siblings: None,
        }
    }

    pub fn neighbours(&self) -> Neighbours<'a> {
        Neighbours { cluster: self.cluster, steps: self.steps }
    }

    /// Runs work that may be given up, on a share of `limit` steps. `None` if that share runs out.
    pub fn attempt<T>(&self, limit: u32, work: impl FnOnce(&Task) -> WithinSteps<T>) -> WithinSteps<Option<T>> {
        let steps = self.steps.child(limit);
        self.steps.unless_child_ran_out(work(&Task { steps: &steps, ..*self }))
    }

    pub fn add_evidence(&self, evidence: &mut Evidence) {
        evidence.insert_for_both(&node::KIND);
        evidence.insert_for_both(&pod::KIND);
        for plugin in filters::plugins_for(self.pod) {
            (plugin.add_evidence)(self, evidence);
        }
        new_nodes::add_evidence(self, evidence);
    }

    fn places_needed(&self) -> u64 {
        if self.pattern == Pattern::InTurns { 1 } else { self.replicas }
    }

    /// How many replicas are not among the kept pods.
    pub fn missing_replicas(&self) -> u64 {
        self.replicas.saturating_sub(self.kept.len() as u64)
    }

    /// The ordinals of the replicas that are not among the kept pods.
    fn missing_ordinals(&self) -> impl Iterator<Item = u64> {
        let taken: foldhash::HashSet<u64> = self.kept.iter().filter_map(|pod| pod.ordinal).collect();

        (self.first_ordinal..).filter(move |ordinal| !taken.contains(ordinal)).take(self.missing_replicas() as usize)
    }
}

#[cfg(test)]
mod tests;
