//! The priority that a PriorityClass gives its pods.

use serde_json::Value;

use super::{Object, ObjectKind, Storage, USUAL};
use crate::model::Json;
use crate::model::mask::Mask::{self, All, Only};
use crate::model::release::METADATA;

pub static KIND: ObjectKind = ObjectKind {
    name: "PriorityClass",
    api_version: "scheduling.k8s.io/v1",
    plural: "priorityclasses",
    mask: MASK,
    storage: Storage::table_of::<PriorityClass>(),
    may_change_with_release: true,
    ..USUAL
};

const MASK: Mask = Only(&[METADATA, ("value", All), ("globalDefault", All), ("preemptionPolicy", All)]);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PriorityClass {
    pub value: i64,
    pub is_default: bool,
    pub may_preempt: bool,
}

impl Object for PriorityClass {
    fn read(class: &Value) -> Self {
        Self {
            value: class["value"].integer().unwrap_or_default(),
            is_default: class["globalDefault"].is_true(),
            may_preempt: class["preemptionPolicy"] != "Never",
        }
    }
}

impl PriorityClass {
    /// The priority of a pod that names no class, where no class is the default.
    pub const NONE: Self = Self { value: 0, is_default: false, may_preempt: true };

    /// The two classes that every cluster has, whether or not a snapshot lists them.
    pub fn built_in(name: &str) -> Option<Self> {
        let value = match name {
            "system-cluster-critical" => 2_000_000_000,
            "system-node-critical" => 2_000_001_000,
            _ => return None,
        };
        Some(Self { value, is_default: false, may_preempt: true })
    }
}
