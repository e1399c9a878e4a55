//! A ResourceQuota: its bounds, what is used of them, and which pods and claims count.

use std::collections::BTreeMap;

use serde_json::Value;

use super::storage_class::class_of;
use super::{LOCAL, Object, ObjectKind, Storage};
use crate::cluster::Cluster;
use crate::cluster::signs::{self, Marked};
use crate::model::mask::Mask::{self, All, Only};
use crate::model::quantity::display_thousandths;
use crate::model::release::METADATA;
use crate::model::resources::quantities;
use crate::model::{ClaimSpec, Footprint, Json, Requirement, Str};

pub static KIND: ObjectKind = ObjectKind {
    name: "ResourceQuota",
    plural: "resourcequotas",
    mask: MASK,
    storage: Storage::table_of::<Quota>(),
    is_auxiliary: true,
    may_change_with_release: true,
    ..LOCAL
};

const MASK: Mask = Only(&[METADATA, ("spec", All), ("status", Only(&[("used", All)]))]);

/// Amounts are in thousandths, by keys such as `requests.cpu`.
#[derive(Clone, Debug, PartialEq)]
pub struct Quota {
    pub hard: BTreeMap<Str, i128>,
    /// Only what the quota controller has counted.
    pub used: BTreeMap<Str, i128>,
    /// Each requirement has the name of a scope as its key.
    scopes: Vec<Requirement>,
    /// What sets the quota's bounds, and may raise them, so that they prove nothing.
    pub manager: Option<&'static str>,
}

/// One entry of a quota's `used`.
#[derive(Clone, Debug)]
pub struct Used {
    pub quota: Str,
    pub resource: Str,
    pub amount: i128,
}

impl Object for Quota {
    fn read(quota: &Value) -> Self {
        let spec = &quota["spec"];
        let amounts = |map: &Value| quantities(map).into_iter().map(|(name, size)| (Str::new(name), size)).collect();
        let mut scopes: Vec<_> = spec["scopes"].items().iter().map(|scope| Requirement::exists(scope.text())).collect();
        for expression in spec["scopeSelector"]["matchExpressions"].items() {
            scopes.push(Requirement { key: expression["scopeName"].string(), ..Requirement::read(expression) });
        }
        Self {
            hard: amounts(&spec["hard"]),
            used: amounts(&quota["status"]["used"]),
            scopes,
            manager: signs::on_quota(&Marked::of(quota)).map(|sign| sign.name),
        }
    }
}

impl Quota {
    pub fn has_scopes(&self) -> bool {
        !self.scopes.is_empty()
    }

    pub fn is_for_best_effort(&self) -> bool {
        self.scopes.iter().any(|scope| scope.key == "BestEffort")
    }

    pub fn has_scopes_of(&self, other: &Self) -> bool {
        self.scopes == other.scopes
    }

    pub fn covers_pod(&self, pod: &Footprint) -> bool {
        let usage = &pod.quota_usage;
        self.scopes.iter().all(|scope| match scope.key.as_str() {
            "Terminating" => usage.has_deadline,
            "NotTerminating" => !usage.has_deadline,
            "BestEffort" => usage.is_best_effort,
            "NotBestEffort" => !usage.is_best_effort,
            "PriorityClass" => accepts(scope, &usage.priority_class),
            "CrossNamespacePodAffinity" => pod.terms.iter().any(|term| term.names_namespaces),
            _ => false,
        })
    }

    pub fn pod_usage(&self, resource: &str, pod: &Footprint) -> i128 {
        if self.covers_pod(pod) { pod.quota_usage.of(resource, &pod.demand.requests) } else { 0 }
    }

    pub fn claim_usage(&self, cluster: &Cluster, resource: &str, claim: &ClaimSpec) -> i128 {
        let (class, resource) = match resource.split_once(".storageclass.storage.k8s.io/") {
            Some((class, resource)) => (Some(class), resource),
            None => (None, resource),
        };
        let amount = match resource {
            "persistentvolumeclaims" | "count/persistentvolumeclaims" => 1,
            "requests.storage" => claim.bytes,
            _ => return 0,
        };
        let is_in_scope =
            |scope: &Requirement| scope.key == "VolumeAttributesClass" && accepts(scope, &claim.attributes_class);
        let is_covered =
            self.scopes.iter().all(is_in_scope) && class.is_none_or(|class| class == class_of(cluster, claim).0);
        if is_covered { i128::from(amount) * 1000 } else { 0 }
    }
}

fn accepts(scope: &Requirement, class: &Str) -> bool {
    scope.accepts(Some(class).filter(|class| !class.is_empty()))
}

/// An amount of one of a quota's resources, as a person would write it.
pub fn display(resource: &str, thousandths: i128) -> String {
    let name =
        ["requests.", "limits."].iter().find_map(|side| resource.split_once(side)).map_or(resource, |(_, name)| name);
    display_thousandths(name, thousandths)
}
