//! The bounds within which a HorizontalPodAutoscaler keeps a workload.

use serde_json::Value;

use super::{LOCAL, Object, ObjectKind, Storage};
use crate::model::mask::Mask::{self, All, Only};
use crate::model::release::METADATA;
use crate::model::workload::group_of;
use crate::model::{Json, Kind, Str, Workload};

pub static KIND: ObjectKind = ObjectKind {
    name: "HorizontalPodAutoscaler",
    api_version: "autoscaling/v2",
    plural: "horizontalpodautoscalers",
    mask: MASK,
    storage: Storage::table_of::<Scaler>(),
    is_auxiliary: true,
    may_change_with_release: true,
    ..LOCAL
};

const MASK: Mask =
    Only(&[METADATA, ("spec", Only(&[("scaleTargetRef", All), ("minReplicas", All), ("maxReplicas", All)]))]);

/// A HorizontalPodAutoscaler, or what a ScaledObject comes to.
#[derive(Debug, PartialEq)]
pub struct Scaler {
    target_kind: Str,
    target_name: Str,
    /// Whether the target is a custom kind, which may reuse a built-in kind's name. `None` without an apiVersion.
    is_for_custom_kind: Option<bool>,
    pub min: u64,
    /// `None` where the object states no maximum.
    pub max: Option<u64>,
    /// Whether the scaler acts on a workload that has zero replicas, which otherwise switches it off.
    pub wakes_from_zero: bool,
    /// A paused scaler leaves the replicas as they are.
    pub is_paused: bool,
    /// The scaler comes from a manifest, and not from the cluster.
    pub is_being_applied: bool,
}

impl Object for Scaler {
    fn read(object: &Value) -> Self {
        let target = &object["spec"]["scaleTargetRef"];
        Self {
            target_kind: target["kind"].as_str().unwrap_or("Deployment").into(),
            target_name: target["name"].string(),
            is_for_custom_kind: target["apiVersion"].as_str().map(|version| group_of(version).contains('.')),
            min: object["spec"]["minReplicas"].replicas().unwrap_or(1),
            max: object["spec"]["maxReplicas"].replicas(),
            wakes_from_zero: false,
            is_paused: false,
            is_being_applied: object["metadata"]["creationTimestamp"].is_null(),
        }
    }
}

impl Scaler {
    pub fn is_for(&self, workload: &Workload) -> bool {
        self.target() == (workload.kind_name, workload.name)
            && self.is_for_custom_kind.is_none_or(|is_custom| is_custom == (workload.kind == Kind::Custom))
    }

    /// The kind and the name of the workload that is scaled.
    pub fn target(&self) -> (&str, &str) {
        (&self.target_kind, &self.target_name)
    }

    /// What the scaler turns this number of replicas into, whatever its metrics say.
    pub fn bound(&self, replicas: u64) -> u64 {
        if replicas == 0 && !self.wakes_from_zero {
            return 0;
        }
        replicas.min(self.max.unwrap_or(u64::MAX)).max(self.min)
    }

    /// The fewest replicas with which the scaler keeps the workload running.
    pub fn floor(&self) -> u64 {
        self.min.max(1)
    }
}
