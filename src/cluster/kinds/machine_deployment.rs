//! Cluster API's MachineDeployment, as a node group of cluster-autoscaler.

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
const MASK: Mask = Only(&[("metadata", Joined(&[IDENTITY, &[("annotations", ANNOTATIONS)]])), machine_group::SPEC]);

#[derive(Debug, PartialEq)]
pub struct MachineDeployment(pub MachineGroup);

impl Object for MachineDeployment {
    fn read(object: &Value) -> Self {
        let mut shape = machine_group::annotated_shape(object);
        // The autoscaler also reads the capacity in the provider's machine template, which we do not.
        shape.other_resources.push("*".into());
        // The kubelet's flags may give any label, and the autoscaler remembers those of the group's last node.
        if object["metadata"]["annotations"][machine_group::LABELS].is_null() {
            shape.other_labels.push("*".into());
        }
        // Cluster API copies some of a machine's labels to its node.
        let of_machines = object.at("spec.template.metadata.labels").entries();
        shape.other_labels.extend(of_machines.map(|(key, _)| key.into()));
        Self(MachineGroup::new(KIND.name, object, MAX_SIZE, shape))
    }
}
