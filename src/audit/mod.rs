//! Judges the workloads that a cluster holds, for the `audit` command and for the auditor.

mod coverage;
pub mod operators;
mod repeats;
pub mod standing;
mod successor;
pub mod tally;

use std::collections::BTreeMap;

pub use self::coverage::Coverage;
pub use self::repeats::Repeats;
use crate::cluster::kinds::pod::has_ended;
use crate::model::pod::Owner;
use crate::model::workload::{Kind, MAX_ANCESTORS, Workload, WorkloadObject};
use crate::request::{Ancestors, Request};
use crate::review::Report;
use crate::review::batch::review_groups;
use crate::review::trial::add_trials;
use crate::source::inventory::{Inventory, WorkloadKey, object_key};
use crate::view::View;

/// What a built-in workload has made is judged through that workload.
pub fn is_audited(stored: &WorkloadObject) -> bool {
    let is_mirror_pod = stored.controller().is_some_and(|owner| owner.kind == "Node");
    !stored.workloads().any(|workload| workload.is_derived()) && !is_mirror_pod && !has_ended(&stored.object)
}

/// Which custom resource controls which other, since an exception for one covers all that is made for it.
#[derive(Default)]
pub struct Owners(BTreeMap<WorkloadKey, Owner>);

impl Owners {
    pub fn add(&mut self, stored: &WorkloadObject) {
        if stored.kind == Kind::Custom
            && let Some(owner) = stored.controller()
        {
            self.0.insert(object_key(stored), owner);
        }
    }

    fn above_controller_of(&self, stored: &WorkloadObject) -> Vec<Owner> {
        let next =
            |owner: &Owner| self.0.get(&(stored.namespace.clone(), owner.kind.clone(), owner.name.clone())).cloned();
        std::iter::successors(stored.controller(), next).skip(1).take(MAX_ANCESTORS).collect()
    }
}

/// One report for each of its workloads, with what the trials would do. The revisions are those of `inventory`.
pub fn judge(view: &View, stored: &WorkloadObject, inventory: &Inventory, owners: &Owners) -> Vec<Report> {
    let ancestors = owners.above_controller_of(stored);
    match successor::of(stored) {
        Some(pod) => successor::judge(view, &pod, |pod| review_object(view, pod, inventory, &ancestors, true)),
        None => review_object(view, stored, inventory, &ancestors, false),
    }
}

fn review_object(
    view: &View,
    object: &WorkloadObject,
    inventory: &Inventory,
    ancestors: &[Owner],
    is_successor: bool,
) -> Vec<Report> {
    let workloads: Vec<_> = object.workloads().map(Workload::read).collect();
    let mut requests = Vec::new();
    for workload in &workloads {
        let request = Request::for_stored(workload, inventory.history(&workload.raw));
        requests.push(Request { ancestors: Ancestors::Known(ancestors), is_successor, ..request });
    }
    let review = |view: &View| view.with_review_budget(|budget| review_groups(view, &requests, budget));
    let mut reports = review(view);
    add_trials(view, &requests, &mut reports, review);
    reports
}
