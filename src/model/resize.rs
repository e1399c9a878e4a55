//! What a stored pod holds on its node, which differs from its spec while it is resized in place.

use std::collections::BTreeMap;

use serde_json::Value;

use super::json::Json;
use super::mask::Mask::{All, Only};
use super::mask::{Fields, Mask};
use super::quota_usage::QuotaUsage;
use super::resources::{Container, Demand, PodLevel, Quantities, Resources, quantities};

const ACTUAL: (&str, Mask) = ("resources", Only(&[("requests", All)]));
const ALLOCATED: (&str, Mask) = ("allocatedResources", All);
/// Why a container is waiting, which also tells a pod that is warming up from one that crashes.
const WAITING_REASON: (&str, Mask) = ("state", Only(&[("waiting", Only(&[("reason", All)]))]));
const CONTAINER_STATUS: Mask = Only(&[("name", All), ACTUAL, ALLOCATED, WAITING_REASON, ("restartCount", All)]);
/// The fields that are read of a pod's status, besides its conditions.
pub const FIELDS: Fields =
    &[("containerStatuses", CONTAINER_STATUS), ("initContainerStatuses", CONTAINER_STATUS), ACTUAL, ALLOCATED];

pub struct Held {
    /// The larger of the pod's old and new requests.
    pub demand: Demand,
    /// What the pod will request afterwards, if it is shrinking.
    pub shrinks_to: Option<Box<Resources>>,
    pub quota_usage: QuotaUsage,
}

pub fn held(pod: &Value) -> Held {
    let spec = &pod["spec"];
    let status = &pod["status"];
    let overhead = Resources::read(&spec["overhead"]);
    let mut containers = Container::read_all(spec);
    let own = PodLevel::read(spec);
    let mut pod_level = own.defaulted_requests(&containers);
    let wanted = Demand::of(&containers, pod_level.clone(), &overhead);
    let is_refusal = |condition: &Value| condition["type"] == "PodResizePending" && condition["reason"] == "Infeasible";
    let is_infeasible = status["conditions"].items().iter().any(is_refusal);

    let mut quota_usage = QuotaUsage::without_amounts(spec);
    // A quota does not count what will never be granted. To count nothing of such a pod can only prevent a denial.
    if !is_infeasible {
        quota_usage.set_amounts(&containers, &own, &pod_level, &overhead);
    }

    let statuses = status["containerStatuses"].items().iter().chain(status["initContainerStatuses"].items());
    let by_name: BTreeMap<_, _> = statuses.map(|actual| (actual["name"].text(), actual)).collect();
    let mut is_resizing = false;
    for container in &mut containers {
        if let Some(actual) = by_name.get(container.name) {
            is_resizing |= raise_to_held(&mut container.requests, actual, is_infeasible);
        }
    }
    if !pod_level.is_empty() {
        let set_for_pod: Vec<&str> = pod_level.keys().copied().collect();
        is_resizing |= raise_to_held(&mut pod_level, status, is_infeasible);
        pod_level.retain(|name, _| set_for_pod.contains(name));
    }
    if !is_resizing {
        return Held { demand: wanted, shrinks_to: None, quota_usage };
    }

    let held = Demand::of(&containers, pod_level, &overhead);
    let mut lasting = Resources::default();
    for (name, amount) in held.requests.iter() {
        lasting.add(name, amount.min(wanted.requests.amount(name)));
    }
    let shrinks_to = (lasting != held.requests).then(|| Box::new(lasting));
    Held { demand: held, shrinks_to, quota_usage }
}

/// Raises requests to what the status holds, and says if they may have changed. If infeasible, only the status counts.
fn raise_to_held<'a>(requests: &mut Quantities<'a>, actual: &'a Value, is_infeasible: bool) -> bool {
    if !actual["resources"].is_object() {
        return false;
    }
    if is_infeasible {
        requests.clear();
    }
    let mut is_changed = is_infeasible;
    for held in [&actual["resources"]["requests"], &actual["allocatedResources"]] {
        for (name, size) in quantities(held) {
            let request = requests.entry(name).or_default();
            is_changed |= size > *request;
            *request = size.max(*request);
        }
    }
    is_changed
}
