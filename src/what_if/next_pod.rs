//! The next pod of a workload whose object is at hand, with what its existing pods show to be injected.

use crate::compare::{TemplateChange, compare};
use crate::prepare::{Admitted, Prepared, prepare, prepare_with_injected};
use crate::request::Request;
use crate::scheduler::budget::{Budget, Budgeted};
use crate::scheduler::neighbours::Neighbours;
use crate::simulate::own_pods::{OwnPods, UpToDate};
use crate::simulate::{forget_supplied_values, injected_requests};
use crate::view::View;

/// The hash of a template that has no pods yet. A real one has no vowel.
const NEW_REVISION: &str = "applied";

pub struct NextPod<'a> {
    pub prepared: Prepared<'a>,
    pub own: OwnPods<'a>,
    /// Its template changes.
    pub replaces_pods: bool,
}

pub fn of<'a>(view: &View<'a>, request: &Request, budget: &'a Budget<'a>) -> Budgeted<NextPod<'a>> {
    let workload = request.workload;
    let changes = compare(request);
    let own = OwnPods::find(Neighbours { cluster: view.cluster, budget }, request, &changes)?;
    let has_revision = own.exist() && !matches!(own.up_to_date, UpToDate::None | UpToDate::Orphans);
    let revision = if has_revision { own.next_revision(workload) } else { NEW_REVISION.into() };
    let mut prepared = prepare(view, workload, &revision, Admitted::NotYet);
    let injected = injected_requests(view, request, &changes, &prepared, &own);
    if !injected.is_empty() {
        prepared = prepare_with_injected(view, &injected, workload, &revision);
    }
    forget_supplied_values(view, request, &own, &mut prepared);
    Ok(NextPod { prepared, own, replaces_pods: changes.template != TemplateChange::Unchanged })
}
