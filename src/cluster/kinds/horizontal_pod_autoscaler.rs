//! The bounds within which a HorizontalPodAutoscaler keeps a workload.

use serde_json::Value;

use super::{Object, ObjectKind, Storage, USUAL};
use crate::cluster::scaler::Scaler;
use crate::model::json::Json;
use crate::model::mask::Mask::{self, All, Only};
use crate::model::release::METADATA;

pub static KIND: ObjectKind = ObjectKind {
    name: "HorizontalPodAutoscaler",
    api_version: "autoscaling/v2",
    plural: "horizontalpodautoscalers",
    mask: MASK,
    storage: Storage::table_of::<HorizontalAutoscaler>(),
    is_namespaced: true,
    is_local: true,
    is_auxiliary: true,
    may_change_with_release: true,
    ..USUAL
};

const MASK: Mask =
    Only(&[METADATA, ("spec", Only(&[("scaleTargetRef", All), ("minReplicas", All), ("maxReplicas", All)]))]);

#[derive(Debug, PartialEq)]
pub struct HorizontalAutoscaler(pub Scaler);

impl Object for HorizontalAutoscaler {
    fn read(autoscaler: &Value) -> Self {
        let mut scaler = Scaler::read(autoscaler);
        scaler.min = autoscaler["spec"]["minReplicas"].replicas().unwrap_or(1);
        scaler.max = autoscaler["spec"]["maxReplicas"].replicas();
        Self(scaler)
    }
}
