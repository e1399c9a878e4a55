//! Judges the workloads that a cluster holds, for the `audit` command and for the controller that audits in passes.

mod coverage;
pub mod operators;
mod repeats;
mod standing;
mod successor;
pub mod tally;

use std::collections::BTreeMap;

pub use self::coverage::Coverage;
use self::operators::Operators;
use self::repeats::Repeats;
use self::tally::AuditTally;
use crate::cluster::kinds::pod::has_ended;
use crate::model::workload::MAX_ANCESTORS;
use crate::model::{Kind, Owner, RawWorkload, Workload, WorkloadObject};
use crate::request::{Ancestors, Origin, Request};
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
pub struct CustomOwners(BTreeMap<WorkloadKey, Owner>);

impl CustomOwners {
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

pub type Audited<'a> = (RawWorkload<'a>, Report);

/// One audit. Each object goes through [`Self::review`], and its reports then through [`Self::settle`].
///
/// What a report comes to depends on its owner's report and on its operator. A caller that cannot keep all reports
/// may settle each object at once, if it reviews the custom resources first.
pub struct Audit<'a> {
    view: &'a View<'a>,
    revisions: &'a Inventory,
    owners: &'a CustomOwners,
    repeats: Repeats,
    pub operators: Operators,
    pub tally: AuditTally,
}

impl<'a> Audit<'a> {
    pub fn new(view: &'a View<'a>, revisions: &'a Inventory, owners: &'a CustomOwners) -> Self {
        let (repeats, operators, tally) = Default::default();
        Self { view, revisions, owners, repeats, operators, tally }
    }

    pub fn review<'o>(&mut self, stored: &'o WorkloadObject) -> Vec<Audited<'o>> {
        let reviewed = Vec::from_iter(stored.workloads().zip(judge(self.view, stored, self.revisions, self.owners)));
        for (workload, report) in &reviewed {
            self.repeats.add(workload, report);
            self.operators.add(workload, report);
        }
        reviewed
    }

    /// Drops the reports that only repeat an owner's. The rest get their standing, and are counted.
    pub fn settle(&mut self, reviewed: &mut Vec<Audited>) {
        reviewed.retain(|(workload, report)| !self.repeats.is_repeat(workload, report));
        for (workload, report) in reviewed {
            standing::mark(self.view, &self.operators, workload, report);
            self.tally.add(self.view, workload, report);
        }
    }
}

/// One report for each workload of the object, with what the trials would do. The revisions are those of `inventory`.
pub fn judge(view: &View, stored: &WorkloadObject, inventory: &Inventory, owners: &CustomOwners) -> Vec<Report> {
    let ancestors = owners.above_controller_of(stored);
    let review_object = |object: &WorkloadObject, origin| {
        let workloads: Vec<_> = object.workloads().map(Workload::read).collect();
        let mut requests = Vec::new();
        for workload in &workloads {
            let request = Request::for_stored(workload, inventory.history(&workload.raw));
            requests.push(Request { ancestors: Ancestors::Known(&ancestors), origin, ..request });
        }
        let review = |view: &View| view.with_review_steps(|steps| review_groups(view, &requests, steps));
        let mut reports = review(view);
        add_trials(view, &requests, &mut reports, review);
        reports
    };
    match successor::of(stored) {
        Some(pod) => successor::judge(view, &pod, |pod| review_object(pod, Origin::Successor)),
        None => review_object(stored, Origin::Cluster),
    }
}
