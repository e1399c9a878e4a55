//! A pod that exists: what it holds on its node, and whether it is ready.

use serde_json::Value;

use super::{ObjectKind, Storage, USUAL};
use crate::cluster::elasticity::is_autoscaler_pod;
use crate::model::autoscaler_flags::AutoscalerFlags;
use crate::model::mask::Mask::{self, All, Joined, Only};
use crate::model::metadata::CONDITIONS;
use crate::model::workload::{METADATA, STORED_POD_SPEC};
use crate::model::{Footprint, Json, resize};

pub static KIND: ObjectKind = ObjectKind {
    name: "Pod",
    plural: "pods",
    mask: MASK,
    storage: Storage::PodIndex,
    is_namespaced: true,
    is_confirmed: false,
    field_selector: "status.phase!=Succeeded,status.phase!=Failed",
    ..USUAL
};

const MASK: Mask = Only(&[
    METADATA,
    STORED_POD_SPEC,
    ("status", Joined(&[&[("phase", All), ("nominatedNodeName", All), CONDITIONS], resize::FIELDS])),
]);

pub fn has_ended(pod: &Value) -> bool {
    matches!(pod["status"]["phase"].text(), "Succeeded" | "Failed")
}

pub fn is_ready(pod: &Value) -> bool {
    let status = &pod["status"];
    match status["conditions"].items().iter().find(|condition| condition["type"] == "Ready") {
        Some(condition) => condition["status"] == "True",
        None => status["phase"] == "Running",
    }
}

/// A container may have been restarted once or twice for a reason that has passed, such as a reboot.
const MOST_PASSING_RESTARTS: i64 = 2;

fn runs_without_crashing(pod: &Value) -> bool {
    let containers = pod["status"]["containerStatuses"].items();
    let has_trouble = |container: &Value| {
        container["restartCount"].integer().is_some_and(|count| count > MOST_PASSING_RESTARTS)
            || container["state"]["waiting"].is_object()
    };
    !containers.is_empty() && !containers.iter().any(has_trouble)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    /// The pod's phase is Pending, with or without a node.
    Pending,
    /// The pod is not ready, but its containers run and are in no crash loop, so it may yet be.
    WarmingUp,
    /// The pod has started, and is not ready for some other reason.
    Unready,
    Ready,
}

pub struct StoredPod<'a> {
    pub footprint: Footprint,
    /// Empty while the pod waits for the scheduler.
    pub node_name: &'a str,
    pub readiness: Readiness,
}

impl<'a> StoredPod<'a> {
    /// `None` once the pod has ended, and holds nothing.
    pub fn read(pod: &'a Value, namespace: &str) -> Option<Self> {
        if has_ended(pod) {
            return None;
        }
        let readiness = match pod["status"]["phase"].text() {
            _ if is_ready(pod) => Readiness::Ready,
            "Pending" | "" => Readiness::Pending,
            _ if runs_without_crashing(pod) => Readiness::WarmingUp,
            _ => Readiness::Unready,
        };
        let mut footprint = Footprint::read(pod, namespace.into());
        if is_autoscaler_pod(&footprint) {
            footprint.autoscaler_flags = Some(Box::new(AutoscalerFlags::read(&pod["spec"])));
        }
        Some(Self { footprint, node_name: pod["spec"]["nodeName"].text(), readiness })
    }
}
