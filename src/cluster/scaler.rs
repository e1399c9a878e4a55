//! What sets a workload's replicas in place of its author: a HorizontalPodAutoscaler, or KEDA's ScaledObject.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::kinds::horizontal_pod_autoscaler::{self, HorizontalAutoscaler};
use super::kinds::scaled_object::{self, ScaledObject};
use super::kinds::{Object, ObjectKind};
use super::objects::Index;
use super::{Cluster, Map};
use crate::model::Str;
use crate::model::json::Json;
use crate::model::workload::{Kind, Workload, group_of};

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

impl Scaler {
    /// Reads the target. The caller sets the bounds, which each kind writes in its own way.
    pub fn read(object: &Value) -> Self {
        let target = &object["spec"]["scaleTargetRef"];
        Self {
            target_kind: target["kind"].as_str().unwrap_or("Deployment").into(),
            target_name: target["name"].string(),
            is_for_custom_kind: target["apiVersion"].as_str().map(|version| group_of(version).contains('.')),
            min: 0,
            max: None,
            wakes_from_zero: false,
            is_paused: false,
            is_being_applied: object["metadata"]["creationTimestamp"].is_null(),
        }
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

#[derive(Clone, Copy)]
pub struct NamedScaler<'a> {
    pub kind: &'static ObjectKind,
    pub name: &'a Str,
    pub scaler: &'a Scaler,
}

impl fmt::Display for NamedScaler<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.kind.name, self.name)
    }
}

/// The workload's scaler. KEDA's wins, as it makes a HorizontalPodAutoscaler itself. Two of a kind stop each other.
pub fn of<'a>(cluster: &'a Cluster, workload: &Workload) -> Option<NamedScaler<'a>> {
    let is_scaled = workload.raw.group.map_or(workload.raw.replicas_path.is_some(), |group| group.is_scaled);
    if workload.kind.is_job() || !is_scaled {
        return None;
    }
    let is_for_it = |found: &NamedScaler| {
        found.scaler.target() == (workload.kind_name, workload.name)
            && found.scaler.is_for_custom_kind.is_none_or(|is_custom| is_custom == (workload.kind == Kind::Custom))
    };
    let mut found: Vec<NamedScaler> =
        targeting::<ScaledObject>(cluster, &scaled_object::KIND, workload).filter(is_for_it).collect();
    if found.is_empty() {
        let kind = &horizontal_pod_autoscaler::KIND;
        found.extend(targeting::<HorizontalAutoscaler>(cluster, kind, workload).filter(is_for_it));
    }
    found.pop().filter(|only| found.is_empty() && !only.scaler.is_paused)
}

/// The scalers of one kind whose target has the workload's name.
fn targeting<'a, T: Object + AsRef<Scaler>>(
    cluster: &'a Cluster,
    kind: &'static ObjectKind,
    workload: &Workload,
) -> impl Iterator<Item = NamedScaler<'a>> + use<'a, T> {
    let scalers = cluster.objects.index_in::<ByTarget<T>>(workload.namespace).and_then(|all| all.0.get(workload.name));
    scalers.into_iter().flatten().map(move |(name, object)| NamedScaler { kind, name, scaler: T::as_ref(object) })
}

/// Scalers, each with its own name, by the name of their target.
struct ByTarget<T>(Map<Str, Vec<(Str, Arc<T>)>>);

impl<T: Object + AsRef<Scaler>> Index for ByTarget<T> {
    type Of = T;

    fn of<'a>(objects: impl Iterator<Item = (&'a Str, &'a Arc<T>)>) -> Self {
        let mut by_target = Map::<Str, Vec<_>>::default();
        for (name, object) in objects {
            by_target.entry(T::as_ref(object).target_name.clone()).or_default().push((name.clone(), object.clone()));
        }
        Self(by_target)
    }
}

impl AsRef<Scaler> for ScaledObject {
    fn as_ref(&self) -> &Scaler {
        &self.0
    }
}

impl AsRef<Scaler> for HorizontalAutoscaler {
    fn as_ref(&self) -> &Scaler {
        &self.0
    }
}
