//! What sets a workload's replicas in place of its author: a HorizontalPodAutoscaler, or KEDA's ScaledObject.

use std::borrow::Borrow;
use std::fmt;

use super::Cluster;
use super::kinds::horizontal_pod_autoscaler;
pub use super::kinds::horizontal_pod_autoscaler::Scaler;
use super::kinds::scaled_object::{self, ScaledObject};
use super::kinds::{Object, ObjectKind};
use super::scale_target::{HasTarget, scalers_naming};
use crate::model::{Str, Workload};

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
    let mut found = targeting::<ScaledObject>(cluster, &scaled_object::KIND, workload);
    if found.is_empty() {
        found = targeting::<Scaler>(cluster, &horizontal_pod_autoscaler::KIND, workload);
    }
    found.pop().filter(|only| found.is_empty() && !only.scaler.is_paused)
}

/// The scalers of one kind whose target is the workload.
fn targeting<'a, T: Object + Borrow<Scaler>>(
    cluster: &'a Cluster,
    kind: &'static ObjectKind,
    workload: &Workload,
) -> Vec<NamedScaler<'a>> {
    let named = scalers_naming::<T>(cluster, workload.namespace, workload.name);
    let scalers = named.map(|(name, scaler)| NamedScaler { kind, name, scaler: scaler.borrow() });
    scalers.filter(|found| found.scaler.is_for(workload)).collect()
}

impl<T: Object + Borrow<Scaler>> HasTarget for T {
    fn target_name(&self) -> Option<&str> {
        Some(self.borrow().target().1)
    }
}
