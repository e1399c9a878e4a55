//! What is to be judged, how it arrived, and who sent it.

use std::ops::Deref;

use serde_json::Value;

use crate::model::{Kind, Owner, Release, Str, Workload};
use crate::settings::User;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A file, before it is applied.
    Manifest,
    /// An AdmissionReview. `is_live` if it comes from the API server that the view follows.
    Admission { is_live: bool },
    /// An object that the cluster holds.
    Cluster,
    /// A stored Pod less its node, which stands for the like one with which its operator would replace it.
    Successor,
}

/// A template that a workload has had: one of its ReplicaSets or ControllerRevisions.
#[derive(Clone, Debug)]
pub struct Revision {
    pub name: Str,
    pub digest: String,
    /// As it would be without the mark that `kubectl rollout restart` leaves.
    pub digest_without_restart: String,
    /// Only a StatefulSet's, and only what placement reads.
    pub template: Value,
}

/// Objects that are not in the view, and that the webhook fetches only for a review that needs them.
#[derive(Clone, Copy, Debug, Default)]
pub enum OnDemand<T> {
    /// The report says if they are needed.
    #[default]
    NotFetched,
    Unavailable,
    Known(T),
}

impl<T: Deref> OnDemand<T> {
    /// `found` is `None` where the look-up has failed.
    pub fn after_lookup(found: Option<T>) -> Self {
        found.map_or(Self::Unavailable, Self::Known)
    }

    pub fn as_deref(&self) -> OnDemand<&T::Target> {
        match self {
            Self::NotFetched => OnDemand::NotFetched,
            Self::Unavailable => OnDemand::Unavailable,
            Self::Known(objects) => OnDemand::Known(objects),
        }
    }
}

pub type History<'a> = OnDemand<&'a [Revision]>;

/// What controls a workload's controller, and so on up.
pub type Ancestors<'a> = OnDemand<&'a [Owner]>;

/// What may still change a manifest before it is applied.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rewriters {
    pub kustomization: bool,
    /// Flux puts values in the place of `${VARIABLES}`.
    pub flux: bool,
}

/// What the API server made of one of the workload's pods.
#[derive(Clone, Copy, Debug)]
pub enum RealPod<'a> {
    /// The pod has been through admission, and is judged in place of the template.
    Admitted(&'a Value),
    /// With the API server's words.
    Refused(&'a str),
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub workload: &'a Workload<'a>,
    /// What an update replaces.
    pub previous: Option<&'a Workload<'a>>,
    pub origin: Origin,
    pub rewriters: Rewriters,
    pub user: User<'a>,
    pub history: History<'a>,
    pub real_pod: Option<RealPod<'a>>,
    pub ancestors: Ancestors<'a>,
    /// The findings are to come with proposals, and their help with only what holds beside a fix.
    pub wants_proposals: bool,
}

impl<'a> Request<'a> {
    pub fn new(workload: &'a Workload<'a>, previous: Option<&'a Workload<'a>>, origin: Origin) -> Self {
        Self {
            workload,
            previous,
            origin,
            rewriters: Rewriters::default(),
            user: User::default(),
            history: History::Known(&[]),
            real_pod: None,
            ancestors: Ancestors::NotFetched,
            wants_proposals: false,
        }
    }

    pub fn for_stored(workload: &'a Workload<'a>, history: History<'a>) -> Self {
        Self { history, ..Self::new(workload, None, Origin::Cluster) }
    }

    /// The version that the cluster holds, from which its existing pods were made.
    pub fn stored(&self) -> Option<&'a Workload<'a>> {
        if matches!(self.origin, Origin::Cluster | Origin::Successor) { Some(self.workload) } else { self.previous }
    }

    /// A rendered chart does not say, so the stored workload has to.
    pub fn release(&self) -> Option<&'a Release> {
        self.workload.metadata.release.as_ref().or_else(|| self.previous?.metadata.release.as_ref())
    }

    pub fn is_admission(&self) -> bool {
        matches!(self.origin, Origin::Admission { .. })
    }

    /// Whether an API server has dropped the fields that it does not know. It knows nothing of a custom kind's template.
    pub fn is_decoded(&self) -> bool {
        self.origin != Origin::Manifest && self.workload.kind != Kind::Custom
    }

    /// Whether the API server of this cluster has also accepted its values.
    pub fn is_validated(&self) -> bool {
        self.is_decoded() && self.origin != Origin::Admission { is_live: false }
    }
}
