//! Every sign that a premise fails, by premise. A row's comment is its source, and `review/tests/premises.rs` has its test.

use super::Effect::*;
use super::Mark::*;
use super::Seen::*;
use super::Sign;
use crate::cluster::karpenter::NODE_POOL_LABEL;
use crate::cluster::kinds::compute_class::DefaultComputeClass;
use crate::cluster::kinds::node::{Node, VCLUSTER_ANNOTATION};
use crate::cluster::kinds::vertical_pod_autoscaler;
use crate::cluster::{Cluster, machine_group};
use crate::model::well_known::{EKS_COMPUTE_TYPE, GKE_COMPUTE_CLASS, GKE_NODE_POOL};
use crate::model::{self, Pod};

const MIG_STATE: &str = "nvidia.com/mig.config.state";

pub static SIGNS: &[Sign] = &[
    // THE POD IS AS WE PREDICT
    //
    // What an operator may change is part of its kind, in `model/custom/well_known.yaml`.
    //
    // kubernetes/autoscaler: vertical-pod-autoscaler/pkg/admission-controller.
    Sign {
        name: "a VerticalPodAutoscaler",
        seen: InCluster(vertical_pod_autoscaler::is_installed),
        effect: ResizesPods,
    },
    // GKE's documentation, "Apply compute classes to Pods by default". Each pod gets the class as its node selector.
    Sign {
        name: "the default compute class of its namespace",
        seen: OnNamespace(AnyOf(&[
            Label("cloud.google.com/default-compute-class", "*"),
            Label("cloud.google.com/default-compute-class-non-daemonset", "*"),
        ])),
        effect: ChoosesNodes,
    },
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
    // GoogleCloudPlatform/cluster-autoscaler: pkg/autoprovisioning. A class makes pools even without auto-provisioning.
    Sign { name: "its compute class", seen: InPod(selects_compute_class), effect: AddsAnyNode },
    Sign {
        name: "GKE's default ComputeClass",
        seen: InCluster(|cluster| cluster.objects.has_any::<DefaultComputeClass>()),
        effect: AddsAnyNode,
    },
    // The documentation of each, on the labels of its nodes.
    Sign { name: "EKS Fargate", seen: OnNode(Label(EKS_COMPUTE_TYPE, "fargate")), effect: AddsAnyNode },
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
    // loft-sh/vcluster: pkg/controllers/resources/nodes. It copies only those nodes of its host that have one of its pods.
    Sign { name: "vcluster's host", seen: OnNode(Annotation(VCLUSTER_ANNOTATION)), effect: AddsAnyNode },
    // openshift/api: machine/v1beta1, and kubernetes-sigs/cluster-api: api/core.
    Sign {
        name: "a group of machines",
        seen: InCluster(|cluster| cluster.machine_kinds().next().is_some()),
        effect: BringsNodes(machine_group::on_their_way),
    },
    // kubeadm and the installers like it bring up the control plane first, and add-ons are applied before workers join.
    Sign { name: "a cluster without workers", seen: InCluster(has_only_control_plane), effect: AwaitsWorkers },
    // NVIDIA/gpu-operator: controllers/state_manager.go. It labels a node, and then installs the driver and the plugin.
    Sign {
        name: "NVIDIA's GPU operator",
        seen: OnNode(AllOf(&[
            AnyOf(&[Label("nvidia.com/gpu.present", "true"), Label("nvidia.com/gpu.deploy.device-plugin", "*")]),
            Not(&Label("nvidia.com/gpu.deploy.device-plugin", "false")),
            Not(&Offers("nvidia.com/*")),
        ])),
        effect: EquipsNode("nvidia.com/*"),
    },
    // NVIDIA/mig-parted: cmd/nvidia-mig-manager. A layout that has no state has yet to be noticed.
    Sign {
        name: "NVIDIA's MIG manager",
        seen: OnNode(AnyOf(&[
            Label(MIG_STATE, "pending"),
            Label(MIG_STATE, "rebooting"),
            AllOf(&[
                Label("nvidia.com/mig.config", "*"),
                Not(&Label("nvidia.com/mig.config", "all-disabled")),
                Not(&Label(MIG_STATE, "*")),
            ]),
        ])),
        effect: EquipsNode("nvidia.com/*"),
    },
    // kubernetes/autoscaler: cluster-autoscaler/processors/customresources takes such a node for one that is starting.
    Sign {
        name: "GKE's GPU driver installer",
        seen: OnNode(AllOf(&[Label("cloud.google.com/gke-accelerator", "nvidia-*"), Not(&Offers("nvidia.com/*"))])),
        effect: EquipsNode("nvidia.com/*"),
    },
    // ROCm/gpu-operator: its plugin runs on the nodes that have this label.
    Sign {
        name: "AMD's GPU operator",
        seen: OnNode(AllOf(&[Label("feature.node.kubernetes.io/amd-gpu", "true"), Not(&Offers("amd.com/*"))])),
        effect: EquipsNode("amd.com/*"),
    },
    // THE QUOTA STAYS
    //
    // projectcapsule/capsule: internal/controllers. Bounds follow a pool's claims, or what the other namespaces use.
    Sign {
        name: "Capsule",
        seen: OnQuota(AnyOf(&[
            Label("capsule.clastix.io/resource-quota", "*"),
            Label("projectcapsule.dev/pool", "*"),
            Label("projectcapsule.dev/global-resource-quota", "*"),
        ])),
        effect: ManagesQuota,
    },
    // kubernetes-sigs/hierarchical-namespaces: api/v1alpha2. Bounds follow the objects of the namespace's ancestors.
    Sign {
        name: "the hierarchical namespace controller",
        seen: OnQuota(AnyOf(&[
            Name("hrq.hnc.x-k8s.io"),
            Label("hnc.x-k8s.io/hrq", "true"),
            Label("hnc.x-k8s.io/inherited-from", "*"),
        ])),
        effect: ManagesQuota,
    },
    // rancher/rancher: resource_quota_sync.go. Bounds follow the project, and an annotation of the namespace.
    Sign {
        name: "Rancher",
        seen: OnQuota(Label("resourcequota.management.cattle.io/default-resource-quota", "true")),
        effect: ManagesQuota,
    },
    // Kubernetes' API conventions: an object's controller decides what the object holds.
    Sign { name: "the object that owns it", seen: OnQuota(Controller), effect: ManagesQuota },
    // WE SEE THE CLUSTER
    //
    // loft-sh/vcluster: CreateFakeNode. Each has a made-up size, and the scheduler of the host places the pods.
    Sign { name: "vcluster", seen: OnNode(Label("vcluster.loft.sh/fake-node", "true")), effect: HidesNodes },
];

fn selects_compute_class(cluster: &Cluster, pod: &Pod) -> bool {
    cluster.nodes.value_count(GKE_NODE_POOL) > 0
        && pod
            .nodes
            .required_requirements()
            .any(|required| required.key == GKE_COMPUTE_CLASS && !required.is_exclusion())
}

/// A control plane without a taint is there to run workloads, as in a cluster of one node. Workers that a
/// preview has taken away are not about to join.
fn has_only_control_plane(cluster: &Cluster) -> bool {
    const ROLES: [&str; 4] = ["control-plane", "master", "controlplane", "etcd"];
    let is_role = |key: &str| key.strip_prefix("node-role.kubernetes.io/").is_some_and(|role| ROLES.contains(&role));
    let is_set_apart = |node: &Node| {
        let has_role = node.labels.iter().any(|(key, _)| is_role(key));
        let keeps_workloads_off =
            |taint: &model::Taint| is_role(&taint.key) || has_role && taint.key == "CriticalAddonsOnly";
        node.taints.iter().any(|taint| taint.blocks() && keeps_workloads_off(taint))
    };
    let nodes = &cluster.nodes;
    !nodes.all.is_clear() && cluster.preview.changed.is_clear() && nodes.among(&nodes.all).all(is_set_apart)
}
