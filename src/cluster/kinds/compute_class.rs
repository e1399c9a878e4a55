//! GKE's ComputeClass named `default`, which serves every pod that selects no class.

use serde_json::Value;

use super::{Object, ObjectKind, Storage, USUAL};
use crate::model::mask::Mask::Only;
use crate::model::metadata::METADATA;

pub static KIND: ObjectKind = ObjectKind {
    name: "ComputeClass",
    api_version: "cloud.google.com/v1",
    plural: "computeclasses",
    mask: Only(&[METADATA]),
    storage: Storage::table_of::<DefaultComputeClass>(),
    is_optional: true,
    is_auxiliary: true,
    only_name: Some("default"),
    field_selector: "metadata.name=default",
    ..USUAL
};

#[derive(Debug, PartialEq)]
pub struct DefaultComputeClass;

impl Object for DefaultComputeClass {
    fn read(_: &Value) -> Self {
        Self
    }
}
