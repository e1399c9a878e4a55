//! The kinds of object that the view is made from, and the fields of each that matter.
//!
//! The masks decide both what is parsed from a watch and what a snapshot holds, so the two cannot disagree.

use super::classes::{DEFAULT_TOLERATIONS_ANNOTATION, NODE_SELECTOR_ANNOTATION};
use super::storage::{
    BIND_COMPLETED_ANNOTATION, DEFAULT_CLASS_ANNOTATION, LEGACY_DEFAULT_CLASS_ANNOTATION, SELECTED_NODE_ANNOTATION,
};
use crate::model::mask::Mask::{self, All, Except, Nothing, Only};
use crate::model::well_known::{IGNORE_ANNOTATION, LEGACY_CLASS_ANNOTATION, MIRROR_ANNOTATION, QUEUE_MARKERS};
use crate::model::workload::group_of;

pub const OWN_API_VERSION: &str = "placement-guard.io/v1alpha1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ObjectKind {
    Node,
    Namespace,
    Pod,
    LimitRange,
    RuntimeClass,
    PriorityClass,
    Claim,
    Volume,
    StorageClass,
    DeviceClass,
    NodePool,
    NodeTemplate,
    AutoscalerStatus,
    Policy,
}

pub struct KindInfo {
    pub kind: ObjectKind,
    pub name: &'static str,
    /// For an optional kind, discovery has the last word on the version.
    pub api_version: &'static str,
    pub plural: &'static str,
    pub mask: Mask,
}

const fn info(
    kind: ObjectKind,
    name: &'static str,
    api_version: &'static str,
    plural: &'static str,
    mask: Mask,
) -> KindInfo {
    KindInfo { kind, name, api_version, plural, mask }
}

/// In the order of `ObjectKind`.
pub static KINDS: [KindInfo; 14] = {
    use ObjectKind::*;
    [
        info(Node, "Node", "v1", "nodes", NODE),
        info(Namespace, "Namespace", "v1", "namespaces", IDENTITY),
        info(Pod, "Pod", "v1", "pods", POD),
        info(LimitRange, "LimitRange", "v1", "limitranges", WITH_SPEC),
        info(
            RuntimeClass,
            "RuntimeClass",
            "node.k8s.io/v1",
            "runtimeclasses",
            Only(&[METADATA, ("overhead", All), ("scheduling", All)]),
        ),
        info(PriorityClass, "PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", PRIORITY_CLASS),
        info(Claim, "PersistentVolumeClaim", "v1", "persistentvolumeclaims", CLAIM),
        info(Volume, "PersistentVolume", "v1", "persistentvolumes", VOLUME),
        info(StorageClass, "StorageClass", "storage.k8s.io/v1", "storageclasses", STORAGE_CLASS),
        info(
            DeviceClass,
            "DeviceClass",
            "resource.k8s.io/v1",
            "deviceclasses",
            Only(&[METADATA, ("spec", Only(&[("extendedResourceName", All)]))]),
        ),
        info(NodePool, "NodePool", "karpenter.sh/v1", "nodepools", NODE_POOL),
        info(NodeTemplate, "NodeTemplate", OWN_API_VERSION, "nodetemplates", WITH_SPEC),
        info(AutoscalerStatus, "ConfigMap", "v1", "configmaps", IDENTITY),
        info(Policy, "PlacementPolicy", OWN_API_VERSION, "placementpolicies", WITH_SPEC),
    ]
};

impl ObjectKind {
    pub fn info(self) -> &'static KindInfo {
        &KINDS[self as usize]
    }

    pub fn find(api_version: &str, name: &str) -> Option<Self> {
        let is_it = |info: &&KindInfo| info.name == name && group_of(info.api_version) == group_of(api_version);
        KINDS.iter().find(is_it).map(|info| info.kind)
    }

    pub fn is_namespaced(self) -> bool {
        matches!(self, Self::Pod | Self::LimitRange | Self::Claim | Self::AutoscalerStatus)
    }

    /// Whether a cluster may not serve it at all, or only start to later.
    pub fn is_optional(self) -> bool {
        matches!(self, Self::DeviceClass | Self::NodePool | Self::NodeTemplate | Self::Policy)
    }

    pub fn field_selector(self) -> &'static str {
        match self {
            Self::Pod => "status.phase!=Succeeded,status.phase!=Failed",
            Self::AutoscalerStatus => "metadata.name=cluster-autoscaler-status",
            _ => "",
        }
    }
}

const ANNOTATIONS: Mask = Only(&[
    (IGNORE_ANNOTATION, All),
    (MIRROR_ANNOTATION, All),
    (DEFAULT_TOLERATIONS_ANNOTATION, All),
    (NODE_SELECTOR_ANNOTATION, All),
    (BIND_COMPLETED_ANNOTATION, All),
    (SELECTED_NODE_ANNOTATION, All),
    (DEFAULT_CLASS_ANNOTATION, All),
    (LEGACY_DEFAULT_CLASS_ANNOTATION, All),
    (LEGACY_CLASS_ANNOTATION, All),
    (QUEUE_MARKERS[0], All),
    (QUEUE_MARKERS[4], All),
    (QUEUE_MARKERS[5], All),
    ("deployment.kubernetes.io/revision", All),
]);

const METADATA: (&str, Mask) = (
    "metadata",
    Only(&[
        ("name", All),
        ("namespace", All),
        ("resourceVersion", All),
        ("labels", All),
        ("annotations", ANNOTATIONS),
        ("ownerReferences", Only(&[("kind", All), ("name", All), ("controller", All)])),
        ("generateName", All),
        ("creationTimestamp", All),
        ("deletionTimestamp", All),
    ]),
);

pub const IDENTITY: Mask = Only(&[METADATA]);
const WITH_SPEC: Mask = Only(&[METADATA, ("spec", All)]);
const PHASE: (&str, Mask) = ("status", Only(&[("phase", All)]));
const CONDITIONS: (&str, Mask) = ("conditions", Only(&[("type", All), ("status", All), ("reason", All)]));

const NODE: Mask = Only(&[
    METADATA,
    ("spec", Only(&[("taints", All), ("unschedulable", All)])),
    ("status", Only(&[("allocatable", All), ("capacity", All)])),
]);

const CONTAINER: Mask = Only(&[
    ("name", All),
    ("resources", All),
    ("restartPolicy", All),
    ("ports", Only(&[("containerPort", All), ("hostPort", All), ("hostIP", All), ("protocol", All)])),
]);

const VOLUME_SOURCE: Mask =
    Only(&[("name", All), ("persistentVolumeClaim", All), ("ephemeral", Only(&[("volumeClaimTemplate", CLAIM)]))]);

const POD_SPEC: (&str, Mask) = (
    "spec",
    Only(&[
        ("containers", CONTAINER),
        ("initContainers", CONTAINER),
        ("nodeName", All),
        ("nodeSelector", All),
        ("affinity", All),
        ("tolerations", All),
        ("topologySpreadConstraints", All),
        ("volumes", VOLUME_SOURCE),
        ("resources", All),
        ("overhead", All),
        ("hostNetwork", All),
        ("priority", All),
        ("priorityClassName", All),
        ("preemptionPolicy", All),
        ("runtimeClassName", All),
        ("schedulerName", All),
        ("schedulingGates", All),
        ("resourceClaims", All),
        ("workloadRef", All),
        ("schedulingGroup", All),
    ]),
);

const CONTAINER_STATUS: Mask =
    Only(&[("name", All), ("resources", Only(&[("requests", All)])), ("allocatedResources", All)]);

const POD: Mask = Only(&[
    METADATA,
    POD_SPEC,
    (
        "status",
        Only(&[
            ("phase", All),
            CONDITIONS,
            ("containerStatuses", CONTAINER_STATUS),
            ("initContainerStatuses", CONTAINER_STATUS),
        ]),
    ),
]);

const PRIORITY_CLASS: Mask = Only(&[METADATA, ("value", All), ("globalDefault", All), ("preemptionPolicy", All)]);

const CLAIM: Mask = Only(&[
    METADATA,
    PHASE,
    (
        "spec",
        Only(&[
            ("accessModes", All),
            ("resources", All),
            ("selector", All),
            ("storageClassName", All),
            ("volumeMode", All),
            ("volumeName", All),
        ]),
    ),
]);

const VOLUME: Mask = Only(&[
    METADATA,
    PHASE,
    (
        "spec",
        Only(&[
            ("accessModes", All),
            ("capacity", All),
            ("claimRef", Only(&[("namespace", All), ("name", All)])),
            ("nodeAffinity", All),
            ("storageClassName", All),
            ("volumeMode", All),
        ]),
    ),
]);

const STORAGE_CLASS: Mask =
    Only(&[METADATA, ("provisioner", All), ("volumeBindingMode", All), ("allowedTopologies", All)]);

const NODE_POOL: Mask = Only(&[
    METADATA,
    (
        "spec",
        Only(&[(
            "template",
            Only(&[("metadata", Only(&[("labels", All)])), ("spec", Only(&[("requirements", All), ("taints", All)]))]),
        )]),
    ),
]);

pub const TEMPLATE: Mask = Only(&[METADATA, POD_SPEC]);

const JOB_SPEC: Mask = Only(&[
    ("template", TEMPLATE),
    ("parallelism", All),
    ("completions", All),
    ("completionMode", All),
    ("suspend", All),
    ("managedBy", All),
    ("scheduling", All),
]);

/// Any built-in workload other than a Pod.
pub const WORKLOAD: Mask = Only(&[
    METADATA,
    (
        "spec",
        Only(&[
            ("template", TEMPLATE),
            ("replicas", All),
            ("selector", All),
            ("strategy", All),
            ("updateStrategy", All),
            ("paused", All),
            ("ordinals", All),
            ("volumeClaimTemplates", CLAIM),
            ("jobTemplate", Only(&[METADATA, ("spec", JOB_SPEC)])),
            ("parallelism", All),
            ("completions", All),
            ("completionMode", All),
            ("suspend", All),
            ("managedBy", All),
            ("scheduling", All),
        ]),
    ),
    ("status", Except(&[CONDITIONS, ("active", Nothing), ("uncountedTerminatedPods", Nothing)])),
]);

/// Everything but the bookkeeping, for where templates are compared whole or a kind is not ours to know.
pub const WHOLE: Mask = Except(&[("metadata", Except(&[("managedFields", Nothing)]))]);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_in_the_order_of_the_enum() {
        assert!(KINDS.iter().enumerate().all(|(index, info)| info.kind as usize == index));
    }
}
