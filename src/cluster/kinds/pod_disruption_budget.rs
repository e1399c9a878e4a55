//! A PodDisruptionBudget: which pods it covers, and how many of them may be evicted.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::{LOCAL, Object, ObjectKind, Storage};
use crate::cluster::Cluster;
use crate::cluster::label_index::BySelector;
use crate::cluster::objects::Index;
use crate::model::mask::Mask::{self, All, Only};
use crate::model::metadata::{CONDITIONS, METADATA};
use crate::model::strategy::hundredths;
use crate::model::{Json, Labels, Selector, Str};

pub static KIND: ObjectKind = ObjectKind {
    name: "PodDisruptionBudget",
    api_version: "policy/v1",
    plural: "poddisruptionbudgets",
    mask: MASK,
    storage: Storage::table_of::<DisruptionBudget>(),
    is_auxiliary: true,
    ..LOCAL
};

const SPEC: Mask =
    Only(&[("selector", All), ("minAvailable", All), ("maxUnavailable", All), ("unhealthyPodEvictionPolicy", All)]);
const MASK: Mask = Only(&[METADATA, ("spec", SPEC), ("status", Only(&[CONDITIONS, ("expectedPods", All)]))]);

#[derive(Debug, PartialEq)]
pub struct DisruptionBudget {
    /// `None` covers no pod.
    pub selector: Option<Selector>,
    /// `min_available` and `max_unavailable` are each a count, a percentage or null.
    pub min_available: Value,
    pub max_unavailable: Value,
    pub always_allows_unhealthy: bool,
    /// How many pods the disruption controller expects under the budget.
    pub expected_pods: Option<u64>,
    /// The disruption controller cannot tell how many pods there should be, and so allows no eviction.
    pub has_failed_to_sync: bool,
    /// The budget has an owner, so an operator made it.
    pub has_owner: bool,
}

/// The names of budgets, by the labels that they ask for.
impl Index<DisruptionBudget> for BySelector<Str> {
    fn set(&mut self, name: &Str, budget: &Arc<DisruptionBudget>, is_added: bool) {
        if let Some(selector) = &budget.selector {
            BySelector::set(self, &[selector], name.clone(), is_added);
        }
    }
}

/// Every budget that covers pods with these labels, and perhaps others, by name.
pub fn candidates<'a>(cluster: &'a Cluster, namespace: &str, labels: &Labels) -> Vec<(&'a Str, &'a DisruptionBudget)> {
    let Some(index) = cluster.objects.index_in::<DisruptionBudget, BySelector<Str>>(namespace) else {
        return Vec::new();
    };
    let names: BTreeSet<&Str> = index.candidates(labels).collect();
    names.into_iter().filter_map(|name| Some((name, cluster.objects.get_in(namespace, name)?))).collect()
}

impl Object for DisruptionBudget {
    fn read(budget: &Value) -> Self {
        let spec = &budget["spec"];
        let status = &budget["status"];
        let conditions = status["conditions"].items();
        Self {
            selector: Selector::read(&spec["selector"]),
            min_available: spec["minAvailable"].clone(),
            max_unavailable: spec["maxUnavailable"].clone(),
            always_allows_unhealthy: spec["unhealthyPodEvictionPolicy"] == "AlwaysAllow",
            has_owner: !budget["metadata"]["ownerReferences"].items().is_empty(),
            expected_pods: status["expectedPods"].replicas(),
            has_failed_to_sync: conditions.iter().any(|condition| condition["reason"] == "SyncFailed"),
        }
    }
}

impl DisruptionBudget {
    pub fn covers(&self, labels: &Labels) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.matches(labels))
    }

    /// Whether the budget goes by how many pods their controllers want, rather than by how many there are.
    pub fn needs_scale(&self) -> bool {
        !self.max_unavailable.is_null() || self.min_available.is_string()
    }

    /// How many pods must stay healthy, rounded up. `None` for a budget without either field, which allows no eviction.
    pub fn desired_healthy(&self, expected: u64) -> Option<u64> {
        let scaled = |bound: &Value| hundredths(bound, expected).map(|hundredths| hundredths.div_ceil(100));
        match scaled(&self.max_unavailable) {
            Some(unavailable) => Some(expected.saturating_sub(unavailable)),
            None => scaled(&self.min_available),
        }
    }

    /// How many evictions the budget allows among this many pods, all healthy.
    pub fn evictions_allowed(&self, pods: u64) -> u64 {
        self.desired_healthy(pods).map_or(0, |desired| pods.saturating_sub(desired))
    }

    /// The budget's demand in words, such as `has minAvailable: 1`.
    pub fn demand(&self) -> String {
        let fields = [("maxUnavailable", &self.max_unavailable), ("minAvailable", &self.min_available)];
        match fields.into_iter().find(|(_, bound)| !bound.is_null()) {
            Some((field, bound)) => format!("has {field}: {}", bound.to_string().trim_matches('"')),
            None => "has neither minAvailable nor maxUnavailable".into(),
        }
    }
}
