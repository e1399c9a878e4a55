//! What a RuntimeClass adds to the pods that name it.

use serde_json::Value;

use super::{Object, ObjectKind, Storage, USUAL};
use crate::model::mask::Mask::{self, All, Only};
use crate::model::release::METADATA;
use crate::model::{Json, Labels, Resources};

pub static KIND: ObjectKind = ObjectKind {
    name: "RuntimeClass",
    api_version: "node.k8s.io/v1",
    plural: "runtimeclasses",
    mask: MASK,
    storage: Storage::table_of::<RuntimeClass>(),
    may_change_with_release: true,
    ..USUAL
};

const MASK: Mask = Only(&[METADATA, ("overhead", All), ("scheduling", All)]);

#[derive(Debug, PartialEq)]
pub struct RuntimeClass {
    pub overhead: Resources,
    pub node_selector: Labels,
    pub tolerations: Vec<Value>,
}

impl Object for RuntimeClass {
    fn read(class: &Value) -> Self {
        Self {
            overhead: Resources::read(&class["overhead"]["podFixed"]),
            node_selector: Labels::read(&class["scheduling"]["nodeSelector"]),
            tolerations: class["scheduling"]["tolerations"].items().to_vec(),
        }
    }
}
