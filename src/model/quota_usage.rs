//! What a pod counts for against a ResourceQuota, and the scopes that it is in.

use serde_json::Value;

use super::json::Json;
use super::resources::{Container, PodLevel, Quantities, Resources, is_extended, peak_of};
use super::{Str, quantity};

/// The resources of which a quota can bound the limits too.
const COMPUTE: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

/// Amounts are in thousandths: a quota adds up `0.1Gi` exactly, where the scheduler rounds each pod's up.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct QuotaUsage {
    requests: [i64; 3],
    limits: [i64; 3],
    pub is_best_effort: bool,
    pub has_deadline: bool,
    pub priority_class: Str,
}

impl QuotaUsage {
    /// The scopes of a pod that the API server has stored.
    pub fn without_amounts(spec: &Value) -> Self {
        Self { has_deadline: has_deadline(spec), priority_class: spec["priorityClassName"].string(), ..Self::default() }
    }

    pub fn set_amounts(
        &mut self,
        containers: &[Container],
        pod_level: &PodLevel,
        pod_requests: &Quantities,
        overhead: &Resources,
    ) {
        self.is_best_effort = true;
        for (index, resource) in COMPUTE.into_iter().enumerate() {
            let total = |sizes: fn(&Container, &str) -> Option<i128>| {
                peak_of(containers.iter().map(|container| (container.role, sizes(container, resource))))
                    .unwrap_or_default()
            };
            let own_request = pod_requests.get(resource).copied();
            let own_limit = pod_level.limits.get(resource).copied();
            let request = own_request.unwrap_or_else(|| total(|container, name| container.requests.get(name).copied()));
            let limit = own_limit.unwrap_or_else(|| total(|container, name| container.limits.get(name).copied()));

            // A pod that has resources of its own takes its QoS class from them alone.
            let for_class =
                if pod_level.is_set { own_request.max(own_limit).unwrap_or_default() } else { request.max(limit) };
            self.is_best_effort &= resource == "ephemeral-storage" || for_class == 0;

            let overhead = quantity::as_thousandths(resource, overhead.amount(resource));
            self.requests[index] = saturated(request + overhead);
            self.limits[index] = if limit > 0 { saturated(limit + overhead) } else { 0 };
        }
    }

    /// Adds a request, as an injected container would.
    pub fn add_request(&mut self, resource: &str, amount: i64) {
        if let Some(index) = position(resource) {
            self.requests[index] =
                saturated(i128::from(self.requests[index]) + quantity::as_thousandths(resource, amount));
            self.is_best_effort &= resource == "ephemeral-storage";
        }
    }

    /// `resource` is a key of a quota's `hard`. `requests` are the pod's, for the resources that come in whole units.
    pub fn of(&self, resource: &str, requests: &Resources) -> i128 {
        if matches!(resource, "pods" | "count/pods") {
            return 1000;
        }
        if let Some(name) = resource.strip_prefix("limits.") {
            return position(name).map_or(0, |index| self.limits[index].into());
        }
        let requested = resource.strip_prefix("requests.");
        let name = requested.unwrap_or(resource);
        match position(name) {
            Some(index) => self.requests[index].into(),
            None if name.starts_with("hugepages-") || requested.is_some_and(is_extended) => {
                quantity::as_thousandths(name, requests.amount(name))
            }
            None => 0,
        }
    }
}

pub fn has_deadline(spec: &Value) -> bool {
    spec["activeDeadlineSeconds"].integer().is_some()
}

fn position(resource: &str) -> Option<usize> {
    COMPUTE.iter().position(|known| *known == resource)
}

fn saturated(thousandths: i128) -> i64 {
    thousandths.clamp(0, i64::MAX.into()) as i64
}
