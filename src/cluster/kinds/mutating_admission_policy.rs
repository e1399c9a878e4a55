//! A MutatingAdmissionPolicy that may change a pod's resources. Its bindings are not read, so it counts as bound.

use serde_json::Value;

use super::mutating_webhook_configuration::{Mutator, SELECTORS};
use super::{Object, ObjectKind, Storage, USUAL};
use crate::model::mask::Mask::{self, All, Joined, Only};
use crate::model::metadata::METADATA;

pub static KIND: ObjectKind = ObjectKind {
    name: "MutatingAdmissionPolicy",
    api_version: "admissionregistration.k8s.io/v1",
    plural: "mutatingadmissionpolicies",
    mask: MASK,
    storage: Storage::table_of::<MutatingPolicy>(),
    is_optional: true,
    is_auxiliary: true,
    ..USUAL
};

const CONSTRAINTS: Mask = Joined(&[&[("resourceRules", All)], SELECTORS]);
const MASK: Mask = Only(&[METADATA, ("spec", Only(&[("matchConstraints", CONSTRAINTS)]))]);

#[derive(Debug, PartialEq)]
pub struct MutatingPolicy(pub Option<Mutator>);

impl Object for MutatingPolicy {
    fn read(policy: &Value) -> Self {
        let constraints = &policy["spec"]["matchConstraints"];
        Self(Mutator::read(&constraints["resourceRules"], constraints))
    }
}
