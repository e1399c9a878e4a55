//! Finds the reports that repeat that of a custom resource: on its ReplicaSets, and on what it made that fares no worse.

use std::collections::BTreeMap;

use crate::model::{Category, Kind, Owner, RawWorkload, Verdict};
use crate::review::Report;
use crate::source::inventory::{WorkloadKey, workload_key};

/// The worst fault of each custom resource.
#[derive(Default)]
pub struct Repeats(BTreeMap<WorkloadKey, WorstFault>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum WorstFault {
    None,
    Waits,
    NeverRuns,
}

impl Repeats {
    pub fn add(&mut self, workload: &RawWorkload, report: &Report) {
        if workload.kind == Kind::Custom {
            let known = self.0.entry(workload_key(workload)).or_insert(WorstFault::None);
            *known = WorstFault::of(report).max(*known);
        }
    }

    /// The workload's owner has to have been added.
    pub fn is_repeat(&self, workload: &RawWorkload, report: &Report) -> bool {
        let Some(Owner { kind, name }) = workload.custom_owner() else { return false };
        let Some(&of_owner) = self.0.get(&(workload.namespace.into(), kind, name)) else { return false };
        let breaks_policy = report.findings.iter().any(|finding| finding.category == Category::Policy);
        let says_more = of_owner == WorstFault::None || WorstFault::of(report) > of_owner;
        !breaks_policy && (!says_more || workload.kind == Kind::ReplicaSet)
    }
}

impl WorstFault {
    fn of(report: &Report) -> Self {
        if !report.findings.iter().any(|finding| finding.category.keeps_pods_from_running()) {
            Self::None
        } else if report.verdict == Verdict::Unschedulable {
            Self::NeverRuns
        } else {
            Self::Waits
        }
    }
}
