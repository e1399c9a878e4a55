//! A node, reduced to what placement depends on.

use std::time::SystemTime;

use serde_json::Value;

use super::{ObjectKind, Storage, USUAL};
use crate::cluster::signs::{self, Effect, Marked, Sign};
use crate::model::mask::Mask::{self, All, Joined, Only};
use crate::model::metadata::IDENTITY;
use crate::model::quantity::MAX_AMOUNT;
use crate::model::resources::is_extended;
use crate::model::well_known::{EKS_COMPUTE_TYPE, UNREACHABLE_TAINT};
use crate::model::{Json, Labels, Resources, Str, Taint, Version};

pub static KIND: ObjectKind =
    ObjectKind { name: "Node", plural: "nodes", mask: MASK, storage: Storage::NodeIndex, ..USUAL };

pub const VCLUSTER_ANNOTATION: &str = "vcluster.loft.sh/managed-labels";
const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";

const METADATA: (&str, Mask) =
    ("metadata", Joined(&[IDENTITY, &[("annotations", Only(&[(VCLUSTER_ANNOTATION, All), (CLUSTER_NAME, All)]))]]));
const NODE_INFO: Mask = Only(&[("kubeletVersion", All)]);
const STATUS: Mask =
    Only(&[("allocatable", All), ("capacity", All), ("declaredFeatures", All), ("nodeInfo", NODE_INFO)]);
const MASK: Mask = Only(&[METADATA, ("spec", Only(&[("taints", All), ("unschedulable", All)])), ("status", STATUS)]);

/// Taints that are removed only once the node has its provider's labels.
const UNINITIALIZED_TAINTS: [&str; 3] = [
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.cluster.x-k8s.io/uninitialized",
    "karpenter.sh/unregistered",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub name: Str,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub is_cordoned: bool,
    pub allocatable: Resources,
    /// Extended resources that the node would gain if every device and device plugin were healthy.
    pub unhealthy: Resources,
    pub declared_features: Vec<Str>,
    pub kubelet_version: Option<Version>,
    pub created_at: Option<SystemTime>,
    pub signs: Vec<&'static Sign>,
    /// What Cluster API calls the node's cluster, if it has made the node.
    pub cluster_name: Option<Str>,
}

impl Node {
    pub fn read(node: &Value) -> Self {
        let capacity = Resources::read(&node["status"]["capacity"]);
        let allocatable = Some(Resources::read(&node["status"]["allocatable"])).filter(|amounts| !amounts.is_empty());
        let allocatable = allocatable.unwrap_or_else(|| capacity.clone());
        let mut unhealthy = Resources::default();
        for (name, amount) in allocatable.iter().filter(|(name, _)| is_extended(name)) {
            // The kubelet zeroes a resource while its plugin is away, and says nothing of what it was.
            let healthy = Some(capacity.amount(name).max(amount)).filter(|total| *total > 0).unwrap_or(MAX_AMOUNT);
            if healthy > amount {
                unhealthy.add(name, healthy - amount);
            }
        }
        let name = node["metadata"]["name"].string();
        let labels = Labels::read(&node["metadata"]["labels"]);
        let taints = Taint::read_all(&node["spec"]["taints"]);
        let signs = signs::on_node(&Marked { taints: &taints, allocatable: Some(&allocatable), ..Marked::of(node) });
        Self {
            name,
            labels,
            taints,
            is_cordoned: node["spec"]["unschedulable"].is_true(),
            allocatable,
            unhealthy,
            declared_features: node["status"]["declaredFeatures"].strings(),
            created_at: humantime::parse_rfc3339(node["metadata"]["creationTimestamp"].text()).ok(),
            kubelet_version: Version::parse(node["status"]["nodeInfo"]["kubeletVersion"].text()),
            signs,
            cluster_name: node["metadata"]["annotations"][CLUSTER_NAME].as_str().map(Str::new),
        }
    }

    /// Whether the node stands for a service, and is no machine of a group.
    pub fn is_virtual(&self) -> bool {
        self.signs.iter().any(|sign| matches!(sign.effect, Effect::AddsNodesLikeIt))
    }

    pub fn is_on_fargate(&self) -> bool {
        self.labels.get(EKS_COMPUTE_TYPE).is_some_and(|value| value == "fargate")
    }

    pub fn is_unreachable(&self) -> bool {
        self.taints.iter().any(|taint| taint.key == UNREACHABLE_TAINT)
    }

    pub fn is_uninitialized(&self) -> bool {
        self.taints.iter().any(|taint| UNINITIALIZED_TAINTS.contains(&taint.key.as_str()))
    }
}
