//! The bounds within which KEDA keeps a workload.

use std::borrow::Borrow;

use serde_json::Value;

use super::horizontal_pod_autoscaler::Scaler;
use super::{LOCAL, Object, ObjectKind, Storage};
use crate::model::mask::Mask::{self, All, Joined, Only};
use crate::model::metadata::IDENTITY;
use crate::model::{Json, release};

pub static KIND: ObjectKind = ObjectKind {
    name: "ScaledObject",
    api_version: "keda.sh/v1alpha1",
    plural: "scaledobjects",
    mask: MASK,
    storage: Storage::table_of::<ScaledObject>(),
    is_optional: true,
    is_auxiliary: true,
    may_change_with_release: true,
    ..LOCAL
};

const PAUSED: &str = "autoscaling.keda.sh/paused";
const PAUSED_REPLICAS: &str = "autoscaling.keda.sh/paused-replicas";

const ANNOTATIONS: Mask = Joined(&[release::ANNOTATIONS, &[(PAUSED, All), (PAUSED_REPLICAS, All)]]);
const SPEC: Mask =
    Only(&[("scaleTargetRef", All), ("idleReplicaCount", All), ("minReplicaCount", All), ("maxReplicaCount", All)]);
const MASK: Mask = Only(&[("metadata", Joined(&[IDENTITY, &[("annotations", ANNOTATIONS)]])), ("spec", SPEC)]);

#[derive(Debug, PartialEq)]
pub struct ScaledObject(Scaler);

impl Object for ScaledObject {
    fn read(object: &Value) -> Self {
        let spec = &object["spec"];
        let annotations = &object["metadata"]["annotations"];
        // The target is written as in a HorizontalPodAutoscaler, and the bounds are not.
        let mut scaler = Scaler::read(object);
        scaler.min = spec["minReplicaCount"].replicas().unwrap_or_default();
        scaler.max = spec["maxReplicaCount"].replicas();
        // A workload that may idle stays at zero until a trigger fires.
        scaler.wakes_from_zero = spec["idleReplicaCount"].is_null();
        if let Ok(replicas) = annotations[PAUSED_REPLICAS].text().parse::<u16>() {
            scaler.min = replicas.into();
            scaler.max = Some(replicas.into());
            scaler.wakes_from_zero = true;
        } else {
            scaler.is_paused = annotations[PAUSED] == "true";
        }
        Self(scaler)
    }
}

impl Borrow<Scaler> for ScaledObject {
    fn borrow(&self) -> &Scaler {
        &self.0
    }
}
