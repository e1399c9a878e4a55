//! Cluster API's MachineDeployment, which may also be a node group of cluster-autoscaler.

use serde_json::Value;

use super::{Object, ObjectKind, Storage, USUAL};
use crate::cluster::machine_group::{self, MachineGroup};
use crate::model::mask::Mask::{self, All, Joined, Only};
use crate::model::metadata::IDENTITY;
use crate::model::{Json, release};

pub static KIND: ObjectKind = ObjectKind {
    name: "MachineDeployment",
    api_version: "cluster.x-k8s.io/v1beta1",
    plural: "machinedeployments",
    mask: MASK,
    storage: Storage::table_of::<MachineDeployment>(),
    is_namespaced: true,
    is_optional: true,
    is_auxiliary: true,
    may_change_with_release: true,
    ..USUAL
};

const MAX_SIZE: &str = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size";

const ANNOTATIONS: Mask = Joined(&[release::ANNOTATIONS, machine_group::ANNOTATIONS, &[(MAX_SIZE, All)]]);
const METADATA: Mask = Joined(&[IDENTITY, &[("generation", All), ("annotations", ANNOTATIONS)]]);
const STATUS: Mask = Only(&[
    ("observedGeneration", All),
    ("readyReplicas", All),
    ("updatedReplicas", All),
    ("upToDateReplicas", All),
    ("replicas", All),
]);
const MASK: Mask = Only(&[("metadata", METADATA), machine_group::SPEC, ("status", STATUS)]);

#[derive(Debug, PartialEq)]
pub struct MachineDeployment(pub MachineGroup);

impl Object for MachineDeployment {
    fn read(object: &Value) -> Self {
        let mut shape = machine_group::annotated_shape(object);
        // The autoscaler also reads the capacity in the provider's machine template, which we do not.
        shape.other_resources.push("*".into());
        // The kubelet's flags may give any label, and the autoscaler prefers the group's last node to the annotations.
        shape.other_labels = vec!["*".into()];
        Self(MachineGroup::new(KIND.name, object, MAX_SIZE, shape, settled_machines(object)))
    }
}

/// A new template replaces every machine. The status does not say which are ready, so the old ones are taken to be.
fn settled_machines(object: &Value) -> u64 {
    let status = &object["status"];
    let count = |field: &str| status[field].replicas();
    if status["observedGeneration"].integer() < object["metadata"]["generation"].integer() {
        return 0;
    }
    let up_to_date = count("upToDateReplicas").or(count("updatedReplicas"));
    let old = up_to_date.map_or(0, |up_to_date| count("replicas").unwrap_or_default().saturating_sub(up_to_date));
    count("readyReplicas").unwrap_or_default().saturating_sub(old)
}
