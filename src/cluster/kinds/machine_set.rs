//! OpenShift's MachineSet, which may also be a node group of cluster-autoscaler.

use serde_json::Value;

use super::{Object, ObjectKind, Storage, USUAL};
use crate::cluster::machine_group::{self, MachineGroup};
use crate::model::mask::Mask::{self, All, Joined, Only};
use crate::model::metadata::IDENTITY;
use crate::model::{Fields, Json, Resources, Str, release};

pub static KIND: ObjectKind = ObjectKind {
    name: "MachineSet",
    api_version: "machine.openshift.io/v1beta1",
    plural: "machinesets",
    mask: MASK,
    storage: Storage::table_of::<MachineSet>(),
    is_namespaced: true,
    is_optional: true,
    is_auxiliary: true,
    may_change_with_release: true,
    ..USUAL
};

const MAX_SIZE: &str = "machine.openshift.io/cluster-api-autoscaler-node-group-max-size";
const CPU: &str = "machine.openshift.io/vCPU";
const MEBIBYTES: &str = "machine.openshift.io/memoryMb";
const GPUS: &str = "machine.openshift.io/GPU";
const MAX_PODS: &str = "machine.openshift.io/maxPods";
/// Patterns of the labels that the platform gives a node by itself.
const OWN_LABELS: [&str; 3] = ["node-role.kubernetes.io/worker", "node.openshift.io/*", "machine.openshift.io/*"];

const OWN_ANNOTATIONS: Fields = &[(MAX_SIZE, All), (CPU, All), (MEBIBYTES, All), (GPUS, All), (MAX_PODS, All)];
const ANNOTATIONS: Mask = Joined(&[release::ANNOTATIONS, machine_group::ANNOTATIONS, OWN_ANNOTATIONS]);
const STATUS: (&str, Mask) = ("status", Only(&[("readyReplicas", All)]));
const MASK: Mask =
    Only(&[("metadata", Joined(&[IDENTITY, &[("annotations", ANNOTATIONS)]])), machine_group::SPEC, STATUS]);

#[derive(Debug, PartialEq)]
pub struct MachineSet(pub MachineGroup);

impl Object for MachineSet {
    fn read(object: &Value) -> Self {
        let mut shape = machine_group::annotated_shape(object);
        // Where both sets of annotations give an amount, the higher cannot cause a wrong denial.
        shape.allocatable.raise_to(&own_capacity(&object["metadata"]["annotations"]));
        shape.other_labels.extend(OWN_LABELS.map(Str::new_static));
        // Huge pages and devices come from the machine's configuration and from operators.
        shape.other_resources.extend(["hugepages-*", "*/*"].map(Str::new_static));
        let ready = object["status"]["readyReplicas"].replicas().unwrap_or_default();
        Self(MachineGroup::new(KIND.name, object, MAX_SIZE, shape, ready))
    }
}

fn own_capacity(annotations: &Value) -> Resources {
    let mut capacity = machine_group::amounts(annotations, &[("cpu", CPU), ("pods", MAX_PODS)]);
    if let Ok(mebibytes) = annotations[MEBIBYTES].text().parse::<u32>() {
        capacity.add("memory", i64::from(mebibytes) << 20);
    }
    if let Ok(gpus) = annotations[GPUS].text().parse::<u16>() {
        capacity.add("nvidia.com/gpu", gpus.into());
    }
    capacity
}
