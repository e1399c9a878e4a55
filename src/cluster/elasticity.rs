//! Signs of an autoscaler whose future nodes the cluster does not describe.

use std::collections::BTreeSet;
use std::fmt;

use super::Cluster;
use super::karpenter::NODE_POOL_LABEL;
use super::kinds::autoscaler_status::AutoscalerStatus;
use super::kinds::node_pool::NodePool;
use crate::model::well_known::matches_pattern;
use crate::model::{Footprint, Labels, Str, Taint};

/// Parts of the names of pods that mention cluster-autoscaler, and add no node.
const LOOK_ALIKES: [&str; 4] = ["operator", "overprovision", "exporter", "placeholder"];
/// Patterns of the namespaces in which tenants do not usually work.
const SYSTEM_NAMESPACES: [&str; 4] = ["kube-*", "openshift-*", "*-system", "*autoscal*"];

pub const GKE_COMPUTE_CLASS: &str = "cloud.google.com/compute-class";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Autoscaler {
    Cluster,
    Autopilot,
    AutoProvisioning,
    Fargate,
    VirtualNodes,
    CastAi,
    SpotOcean,
    /// Karpenter counts as a sign only while none of its NodePools is in the view.
    Karpenter,
}

impl fmt::Display for Autoscaler {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Cluster => "cluster-autoscaler",
            Self::Autopilot => "GKE Autopilot",
            Self::AutoProvisioning => "GKE node auto-provisioning",
            Self::Fargate => "EKS Fargate",
            Self::VirtualNodes => "a virtual node provider",
            Self::CastAi => "CAST AI",
            Self::SpotOcean => "Spot Ocean",
            Self::Karpenter => "Karpenter, whose NodePools cannot be seen,",
        })
    }
}

pub fn seen_on_node(name: &str, labels: &Labels, taints: &[Taint]) -> Option<Autoscaler> {
    let label = |key: &str| labels.get(key).map_or("", |value| value.as_str());
    let is_tainted = |part: &str| taints.iter().any(|taint| taint.key.contains(part));
    let is_auto_provisioned = label("cloud.google.com/gke-nodepool").starts_with("nap-")
        || labels.has(GKE_COMPUTE_CLASS)
        || labels.has("cloud.google.com/gke-autoprovisioned");
    let signs = [
        (name.starts_with("gk3-") || labels.has("cloud.google.com/gke-autopilot"), Autoscaler::Autopilot),
        (is_auto_provisioned, Autoscaler::AutoProvisioning),
        (label("eks.amazonaws.com/compute-type") == "fargate", Autoscaler::Fargate),
        (label("type") == "virtual-kubelet" || is_tainted("virtual-kubelet.io/"), Autoscaler::VirtualNodes),
        (labels.has("provisioner.cast.ai/managed-by") || labels.has("provisioner.cast.ai/node-id"), Autoscaler::CastAi),
        (labels.has("spotinst.io/node-lifecycle"), Autoscaler::SpotOcean),
        (is_tainted("ClusterAutoscaler") || is_tainted("cluster-autoscaler.kubernetes.io/"), Autoscaler::Cluster),
        (labels.has(NODE_POOL_LABEL) || labels.has("karpenter.sh/provisioner-name"), Autoscaler::Karpenter),
    ];
    signs.into_iter().find_map(|(is_seen, autoscaler)| is_seen.then_some(autoscaler))
}

/// Whether the pod is cluster-autoscaler's, which matters because the status ConfigMap can be renamed or off.
pub fn is_autoscaler_pod(pod: &Footprint) -> bool {
    let is_its_name =
        |name: &Str| name.contains("cluster-autoscaler") && !LOOK_ALIKES.iter().any(|part| name.contains(part));
    let names = ["app", "k8s-app", "app.kubernetes.io/name"].into_iter().filter_map(|key| pod.labels.get(key));
    names.chain(pod.owner.as_ref().map(|owner| &owner.name)).any(is_its_name)
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AutoscalerSign {
    OnNode(Autoscaler),
    /// cluster-autoscaler's ConfigMap, in this namespace.
    Status(Str),
    /// cluster-autoscaler's pod, in this namespace.
    Pod(Str),
}

pub fn signs(cluster: &Cluster) -> impl Iterator<Item = AutoscalerSign> {
    let statuses =
        cluster.objects.all::<AutoscalerStatus>().map(|(_, status)| AutoscalerSign::Status(status.namespace.clone()));
    let pods = cluster.pods.autoscaler_namespaces().cloned().map(AutoscalerSign::Pod);
    cluster.nodes.autoscalers().map(AutoscalerSign::OnNode).chain(statuses).chain(pods)
}

/// The signs that count. `namespaces` are where the administrator says that cluster-autoscaler runs, if they say.
pub fn trusted_signs(cluster: &Cluster, namespaces: &[String]) -> BTreeSet<AutoscalerSign> {
    // cluster-autoscaler deletes its ConfigMap when it stops, so signs count for some minutes after they go.
    let signs: BTreeSet<AutoscalerSign> = signs(cluster).chain(cluster.recent.signs()).collect();
    // A tenant can name a pod or a ConfigMap as they like, so one alone counts only in a namespace of the system.
    let is_trusted = |namespace: &Str| {
        if !namespaces.is_empty() {
            return namespaces.iter().any(|named| named == namespace);
        }
        SYSTEM_NAMESPACES.iter().any(|pattern| matches_pattern(pattern, namespace))
            || signs.contains(&AutoscalerSign::Status(namespace.clone()))
                && signs.contains(&AutoscalerSign::Pod(namespace.clone()))
    };
    let counts = |sign: &&AutoscalerSign| match sign {
        AutoscalerSign::OnNode(Autoscaler::Karpenter) => !cluster.objects.has_any::<NodePool>(),
        // A virtual node provider offers more of what its nodes show, and nothing else.
        AutoscalerSign::OnNode(Autoscaler::VirtualNodes) => false,
        AutoscalerSign::OnNode(_) => true,
        AutoscalerSign::Status(namespace) | AutoscalerSign::Pod(namespace) => is_trusted(namespace),
    };
    signs.iter().filter(counts).cloned().collect()
}
