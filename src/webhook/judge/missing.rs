//! What a review may lack, and what has been fetched for it so far.

use std::sync::Arc;

use serde_json::Value;

use super::Admission;
use crate::cluster::evidence::Kinds;
use crate::compare::revisions::RevisionKind;
use crate::model::pod::controller_reference;
use crate::model::{Owner, RawWorkload, Selector, Str};
use crate::request::{OnDemand, Revision};
use crate::source::inventory::{WorkloadKey, workload_key};
use crate::webhook::advice_lookups::Workloads;
use crate::webhook::answer::Answer;

pub enum Missing {
    Namespace(String),
    Confirmation(Box<Kinds>),
    /// The workload behind a `scale`.
    Parent,
    /// The workloads of the namespace, or the one of this kind and name.
    Workloads(Option<(Str, Str)>),
    History(Box<WantedHistory>),
    /// The owners above the controller that this reference names.
    Ancestors(Box<Value>),
    /// More steps, with the answer that stands without them.
    Steps(Box<Answer>),
}

/// Where the revisions of one workload are to be found.
pub struct WantedHistory {
    pub kind: RevisionKind,
    pub workload: WorkloadKey,
    pub selector: Selector,
}

/// What has been fetched for one review.
#[derive(Clone, Default)]
pub struct Fetched {
    pub namespace: Option<(String, Value)>,
    /// The namespace could not be fetched, so it is not known which policies hold.
    pub lacks_namespace: bool,
    /// The workload behind a `scale`, or null if it could not be fetched.
    pub parent: Option<Value>,
    /// The workloads that a budget or an autoscaler may be for.
    pub workloads: OnDemand<Workloads>,
    pub revisions: OnDemand<Arc<[Revision]>>,
    pub ancestors: OnDemand<Vec<Owner>>,
    /// The kinds that a live view is known to be current in, and those whose confirmation failed.
    pub confirmed: Kinds,
    pub unconfirmed: Kinds,
}

impl Admission<'_> {
    pub(super) fn need_namespace(&self, name: &str) -> Result<(), Missing> {
        if self.is_live && self.view.lacks_namespace(name) { Err(Missing::Namespace(name.into())) } else { Ok(()) }
    }

    pub(super) fn need_history(&self, workload: RawWorkload) -> Result<(), Missing> {
        let (OnDemand::NotFetched, Some(kind)) = (&self.fetched.revisions, RevisionKind::of_workload(&workload)) else {
            return Ok(());
        };
        let selector = Selector::read(&workload.object["spec"]["selector"]).unwrap_or_default();
        Err(Missing::History(Box::new(WantedHistory { kind, workload: workload_key(&workload), selector })))
    }

    pub(super) fn need_ancestors(&self, workload: RawWorkload) -> Result<(), Missing> {
        match (&self.fetched.ancestors, controller_reference(workload.object)) {
            (OnDemand::NotFetched, Some(reference)) => Err(Missing::Ancestors(Box::new(reference.clone()))),
            _ => Ok(()),
        }
    }

    pub(super) fn need_confirmation(&self, kinds: &Kinds) -> Result<(), Missing> {
        let outstanding: Kinds =
            kinds.iter().filter(|kind| kind.is_confirmed && !self.fetched.confirmed.contains(kind)).collect();
        if self.is_live && !outstanding.is_empty() { Err(Missing::Confirmation(Box::new(outstanding))) } else { Ok(()) }
    }
}
