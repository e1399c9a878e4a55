//! The next pod of a workload whose object is at hand, with what its existing pods show to be injected.

use crate::compare::{TemplateChange, compare};
use crate::prepare::{Prepared, Reading};
use crate::request::Request;
use crate::scheduler::budget::{Budget, Budgeted};
use crate::scheduler::neighbours::Neighbours;
use crate::simulate::own_pods::OwnPods;
use crate::simulate::prepare_next_pod;
use crate::view::View;

pub struct NextPod<'a> {
    pub prepared: Prepared<'a>,
    pub own: OwnPods<'a>,
    /// Its template changes.
    pub replaces_pods: bool,
}

pub fn of<'a>(view: &View<'a>, request: &Request, budget: &'a Budget<'a>) -> Budgeted<NextPod<'a>> {
    let changes = compare(request);
    let own = OwnPods::find(Neighbours { cluster: view.cluster, budget }, request, &changes)?;
    let prepared =
        prepare_next_pod(view, request, &changes, Some(&own), Reading { has_sidecars: true, ..Reading::default() });
    Ok(NextPod { prepared, own, replaces_pods: changes.template != TemplateChange::Unchanged })
}
