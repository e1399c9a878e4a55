//! Every sign that a premise fails, by premise. A row's comment is its source, and `review/tests/premises.rs` has its test.

use super::Effect::*;
use super::Mark::*;
use super::Seen::*;
use super::Sign;
use crate::cluster::karpenter::NODE_POOL_LABEL;
use crate::model::well_known::{GKE_COMPUTE_CLASS, GKE_NODE_POOL};

pub static SIGNS: &[Sign] = &[
    // THESE ARE ALL THE NODES
    //
    // kubernetes/autoscaler: cluster-autoscaler/utils/taints. `elasticity` also knows it by its status and its pod.
    Sign {
        name: "cluster-autoscaler",
        seen: OnNode(AnyOf(&[Taint("*ClusterAutoscaler*"), Taint("*cluster-autoscaler.kubernetes.io/*")])),
        effect: GrowsNodeGroups,
    },
    // GKE's documentation of Autopilot, of node auto-provisioning and of compute classes.
    Sign {
        name: "GKE Autopilot",
        seen: OnNode(AnyOf(&[Name("gk3-*"), Label("cloud.google.com/gke-autopilot", "*")])),
        effect: AddsAnyNode,
    },
    Sign {
        name: "GKE node auto-provisioning",
        seen: OnNode(AnyOf(&[
            Label(GKE_NODE_POOL, "nap-*"),
            Label(GKE_COMPUTE_CLASS, "*"),
            Label("cloud.google.com/gke-autoprovisioned", "*"),
        ])),
        effect: AddsAnyNode,
    },
    // The documentation of each, on the labels of its nodes.
    Sign { name: "EKS Fargate", seen: OnNode(Label("eks.amazonaws.com/compute-type", "fargate")), effect: AddsAnyNode },
    Sign {
        name: "CAST AI",
        seen: OnNode(AnyOf(&[Label("provisioner.cast.ai/managed-by", "*"), Label("provisioner.cast.ai/node-id", "*")])),
        effect: AddsAnyNode,
    },
    Sign { name: "Spot Ocean", seen: OnNode(Label("spotinst.io/node-lifecycle", "*")), effect: AddsAnyNode },
    // kubernetes-sigs/karpenter: pkg/apis/v1/labels.go, and the key of its releases before NodePools.
    Sign {
        name: "Karpenter, whose NodePools cannot be seen,",
        seen: OnNode(AnyOf(&[Label(NODE_POOL_LABEL, "*"), Label("karpenter.sh/provisioner-name", "*")])),
        effect: GrowsNodePools,
    },
    // virtual-kubelet/virtual-kubelet: the label and the taint that its nodes have by default.
    Sign {
        name: "a virtual node provider",
        seen: OnNode(AnyOf(&[Label("type", "virtual-kubelet"), Taint("*virtual-kubelet.io/*")])),
        effect: AddsNodesLikeIt,
    },
    // THE QUOTA STAYS
    //
    // projectcapsule/capsule: internal/controllers. It lowers the bounds of each namespace while the others use them.
    Sign { name: "Capsule", seen: OnQuota(Label("capsule.clastix.io/resource-quota", "*")), effect: ManagesQuota },
];
