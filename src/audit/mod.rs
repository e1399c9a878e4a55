//! Judges the workloads that a cluster holds, for the `audit` command and for the auditor.

mod repeats;

pub use self::repeats::Repeats;
use crate::cluster::kinds::pod::has_ended;
use crate::model::workload::WorkloadObject;

/// What a built-in workload has made is judged through that workload.
pub fn is_audited(stored: &WorkloadObject) -> bool {
    let is_mirror_pod = stored.controller().is_some_and(|owner| owner.kind == "Node");
    !stored.workloads().any(|workload| workload.is_derived()) && !is_mirror_pod && !has_ended(&stored.object)
}
