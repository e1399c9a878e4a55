//! The one way to the pod that a workload gets next: from a template, with what its existing pods show.

use std::rc::Rc;

use serde_json::Value;

use super::existing::{self, ExistingPods};
use super::own_pods::OwnPods;
use super::{Admitted, NextPod, Refusal, prepare, unused_revision};
use crate::model::well_known::REVISION_LABELS;
use crate::model::{Footprint, Placement, Str, Workload};
use crate::request::{Origin, RealPod, Request};
use crate::view::View;

/// One way to settle what a template and the cluster leave open. A denial may rest on the default, unless the pod has `Doubts`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// The pod gets the containers that were injected into the workload's existing pods.
    pub has_sidecars: bool,
    /// The PodNodeSelector plugin is on, and gives the pod the node selector of its namespace.
    pub has_namespace_selector: bool,
    pub size: Size,
    /// Where LimitRanges differ in their defaults, the pod gets the highest and not the lowest.
    pub takes_highest_defaults: bool,
    /// The pod has been through admission, and our mutating webhook has yet to patch it.
    pub has_missed_our_defaults: bool,
    /// The scheduler overlooks the pod's extended resources.
    pub lacks_devices: bool,
    /// The pod has nothing that an operator or a vertical autoscaler may set otherwise than we predict.
    pub is_only_what_is_sure: bool,
}

impl Reading {
    pub fn with_sidecars(size: Size) -> Self {
        Self { has_sidecars: true, size, ..Self::default() }
    }
}

/// Whose requests the next pod has, where those of the existing pods differ from its template's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Size {
    #[default]
    OfTemplate,
    Largest,
    Smallest,
}

/// A reading, with what it takes from the existing pods.
#[derive(Clone, Debug, Default)]
pub(super) struct Supposed {
    pub reading: Reading,
    /// A pod spec with the injected containers.
    pub sidecars: Option<Rc<Value>>,
}

/// How the existing pods differ from the next one, and so which other readings would give another pod.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Differences {
    pub has_sidecars: bool,
    pub has_larger_pod: bool,
    /// One larger pod is the sign of a resize, and all of them that of a vertical autoscaler.
    pub are_all_larger: bool,
    pub has_smaller_pod: bool,
}

/// What a pod is made from.
#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    pub workload: &'a Workload<'a>,
    /// The hash that the controller gives to the template.
    pub revision: &'a str,
    pub admitted: Admitted,
    pub existing: Option<&'a ExistingPods<'a>>,
}

impl<'a> NextPod<'a> {
    /// The next pod of a request's workload. Without its `own` pods, it goes by the template alone.
    pub fn of(view: &View<'a>, request: &Request, own: Option<&OwnPods>, reading: Reading) -> Self {
        let workload = request.workload;
        let admitted =
            if reading.has_missed_our_defaults { Admitted::ExceptOurDefaults } else { Admitted::of(request, view) };
        let existing = own.filter(|_| admitted == Admitted::NotYet).and_then(|own| ExistingPods::of(request, own));
        let revision = &next_revision(request, own);
        let mut next = Self::new(view, Recipe { workload, revision, admitted, existing: existing.as_ref() }, reading);
        if let Some((own, stored)) = own.zip(request.stored()) {
            next.forget_supplied_values(view, stored, own);
        }
        if let Some(RealPod::Refused(message)) = request.real_pod {
            next.refuse_as_the_api_server_did(workload, message);
        }
        next
    }

    pub fn new(view: &View<'a>, recipe: Recipe, reading: Reading) -> Self {
        let Recipe { workload, revision, admitted, existing } = recipe;
        let has_sidecars = existing.is_some_and(ExistingPods::have_sidecars);
        let sidecars = match existing {
            Some(existing) if has_sidecars && reading.has_sidecars => existing.sidecars(&workload.template),
            _ => None,
        };
        let mut next =
            prepare(view, workload, revision, admitted, Supposed { reading, sidecars: sidecars.map(Rc::new) });
        let Some(existing) = existing else { return next };

        let differences_from = |next: &NextPod| {
            let pod = &next.scheduled().footprint;
            // What a sidecar adds is no difference in size.
            let larger = if has_sidecars && !reading.has_sidecars { 0 } else { existing.larger_than(pod) };
            (larger, existing.request_less_than(pod, &next.additions))
        };
        let (mut larger, mut has_smaller_pod) = differences_from(&next);
        // Pods that are as their own template made them differ from the next one only by an edit.
        if larger > 0 || has_smaller_pod {
            let from_their_template = differences_from(&next.of_version(view, existing.made_from, revision));
            larger = larger.min(from_their_template.0);
            has_smaller_pod &= from_their_template.1;
        }
        let are_all_larger = larger == existing.pods.len();
        next.differences = Differences { has_sidecars, has_larger_pod: larger > 0, are_all_larger, has_smaller_pod };
        if reading.size == Size::Largest && next.differences.has_larger_pod {
            next.footprints_mut().for_each(|pod| existing.raise(pod));
        } else if reading.size == Size::Smallest && next.differences.has_smaller_pod {
            let additions = next.additions.clone();
            next.footprints_mut().for_each(|pod| existing.lower(pod, &additions));
        }
        next
    }

    /// The pod that another version of the workload makes, on the same reading.
    pub fn of_version<'v>(&self, view: &View<'v>, workload: &Workload, revision: &str) -> NextPod<'v> {
        prepare(view, workload, revision, Admitted::NotYet, self.supposed.clone())
    }

    /// Another webhook will probably give the next pod the rules that it gave an existing one. So may a policy that is
    /// gone, which is why no review does this.
    pub fn inherit_rules(&mut self, existing: &Placement) {
        existing::inherit_rules(
            self.with_assumptions.as_deref_mut().unwrap_or(&mut self.pod),
            existing,
            &self.additions,
        );
    }

    /// Running pods that have a value which their template lacks show that the mutator in question does supply it.
    fn forget_supplied_values(&mut self, view: &View, stored: &Workload, own: &OwnPods) {
        let is_in_doubt = |refusal: &Refusal| refusal.supplier.is_some();
        let Some(running) = own.running().next() else { return };
        if self.refusals.iter().any(is_in_doubt) {
            let expected = self.of_version(view, stored, "").pod.footprint;
            let amount = |pod: &Footprint, value: &str| pod.quota_usage.of(value, &pod.demand.requests);
            let is_supplied = |value: &Str| amount(running.footprint, value) > amount(&expected, value);
            self.refusals.retain(|refusal| !is_in_doubt(refusal) || !refusal.lacks.as_ref().is_some_and(is_supplied));
        }
    }
}

fn next_revision(request: &Request, own: Option<&OwnPods>) -> Str {
    let workload = request.workload;
    // A pod that exists has its revision merged into its selectors.
    if request.real_pod.is_some()
        && request.origin == Origin::Cluster
        && let Some(revision) = REVISION_LABELS.iter().find_map(|key| workload.template.labels.get(key))
    {
        return revision.clone();
    }
    own.map_or_else(|| unused_revision(workload), |own| own.next_revision(workload))
}
