//! Tells the taints that something will remove from those that stay.

use super::{Assumptions, Task};
use crate::cluster::kinds::node::Node;
use crate::cluster::kinds::node_pool::NodePool;
use crate::cluster::node_shape::NodeShape;
use crate::cluster::{Cluster, elasticity};
use crate::model::Taint;
use crate::model::well_known::{CONDITION_TAINTS, matches_pattern};

/// Patterns of the keys that tools put on a node while it starts, is repaired or is taken away.
const TRANSIENT: [&str; 25] = [
    "node.cloudprovider.kubernetes.io/*",
    "node.cluster.x-k8s.io/*",
    "readiness.k8s.io/*",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "status-taint.cluster-autoscaler.kubernetes.io/*",
    "ignore-taint.cluster-autoscaler.kubernetes.io/*",
    "karpenter.sh/disrupted",
    "karpenter.sh/disruption",
    "karpenter.sh/rebooting",
    "NodeWithImpairedVolumes",
    "aws-node-termination-handler/*",
    "remediator.kubernetes.azure.com/*",
    "remediator.aks.microsoft.com/*",
    "cloud.google.com/impending-node-termination",
    "cloud.google.com/maintenance-window-started",
    "autoscaling.gke.io/defrag-*",
    "node.gke.io/balloon-pod-resize",
    "buffer.gke.io/standby-capacity-node-suspended",
    "autoscaling.cast.ai/draining",
    "medik8s.io/*",
    "remediation.medik8s.io/*",
    "skyhook.nvidia.com",
    "nodewright.nvidia.com",
    "*/unschedulable",
];

/// A key with one of these in it names a state that passes, whoever set it.
const TRANSIENT_WORDS: [&str; 5] = ["not-ready", "notready", "uninitialized", "unregistered", "startup"];

/// Patterns of the keys that set a node apart from its first minute.
const LASTING: [&str; 14] = [
    "node-role.kubernetes.io/*",
    "node.kubernetes.io/os",
    "node.kubernetes.io/role",
    "kubernetes.io/arch",
    "CriticalAddonsOnly",
    "*dedicated",
    "*/gpu",
    "google.com/tpu",
    "aws.amazon.com/neuron",
    "cloud.google.com/gke-*",
    "sandbox.gke.io/runtime",
    "kubernetes.azure.com/scalesetpriority",
    "eks.amazonaws.com/compute-type",
    "virtual-kubelet.io/*",
];

/// Whether the taint's key or value says that it will be removed, whichever node has it.
pub fn is_transient(assumptions: &Assumptions, taint: &Taint) -> bool {
    let key = taint.key.as_str();
    let lower_case = key.to_ascii_lowercase();
    let mut patterns = TRANSIENT.into_iter().chain(assumptions.transient_taints.iter().map(String::as_str));
    CONDITION_TAINTS.contains(&key)
        || TRANSIENT_WORDS.iter().any(|word| lower_case.contains(word))
        // EKS says so in the value, while it replaces a node group's nodes.
        || taint.value == "unschedulable"
        || patterns.any(|pattern| matches_pattern(pattern, key))
}

/// Whether the taint is transient by itself, or by a flag that cluster-autoscaler is given.
pub fn is_transient_here(task: &Task, taint: &Taint) -> bool {
    let flags = elasticity::trusted_flags(task.cluster, &task.assumptions.autoscaler_namespaces);
    is_transient(task.assumptions, taint)
        || flags.flat_map(|flags| &flags.transient_taints).any(|pattern| matches_pattern(pattern, &taint.key))
}

/// Whether a taint of the existing nodes will be removed, going also by the NodePools and the age of its nodes.
pub fn will_pass(task: &Task, taint: &Taint) -> bool {
    if task.cluster.preview.taints.contains(taint) {
        return false;
    }
    let is_startup_taint = |shape: &NodeShape| shape.startup_taints.iter().any(|startup| startup.key == taint.key);
    is_transient_here(task, taint)
        || task.cluster.objects.all::<NodePool>().any(|(_, pool)| is_startup_taint(&pool.shape))
        || may_be_startup_taint(task.cluster, taint)
}

/// Whether only nodes that are minutes old have the taint, and nothing says that it stays.
fn may_be_startup_taint(cluster: &Cluster, taint: &Taint) -> bool {
    // A pool that is set apart has a label to select it by, usually of the same key.
    let may_be_starting = |node: &Node| cluster.recent.is_new(node) && !node.labels.has(&taint.key);
    if !cluster.nodes.with_taint(taint).all(may_be_starting)
        || LASTING.iter().any(|pattern| matches_pattern(pattern, &taint.key))
        || cluster.node_groups().any(|(_, shape)| shape.taints.contains(taint))
    {
        return false;
    }
    let looks_like_a_tools = taint.key.contains('/') && matches!(taint.value.as_str(), "" | "true");
    looks_like_a_tools || cluster.has_settled_node()
}
