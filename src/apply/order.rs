//! The webhook sees one object at a time. Finds the workloads that it would deny for lack of what is sent after them.

use std::fmt;

use super::Other;
use super::objects::put_one_in_view;
use crate::cluster::Map;
use crate::cluster::kinds::{self, ObjectKind};
use crate::cluster::store::key_of;
use crate::model::metadata::namespace_or;
use crate::model::text::list;
use crate::model::{Action, SyncStage};
use crate::request::{Request, Rewriters};
use crate::review::companions::is_companion;
use crate::review::review;
use crate::rules::apply_order::EarlyDenial;
use crate::source::loaded::Loaded;
use crate::source::manifests::Manifest;
use crate::view::View;

/// Sends the `others` and the workloads to `loaded` in the order in which they would arrive. Each denial comes with
/// the position of its workload.
///
/// A workload that `sees_other_pods` may also need those of the input's other workloads.
pub fn early_denials<'a>(
    mut loaded: Loaded,
    others: &[Other],
    is_kustomized: bool,
    workloads: impl Iterator<Item = (&'a Manifest, &'a Request<'a>)>,
    sees_other_pods: impl Fn(&Request) -> bool,
) -> Vec<(usize, EarlyDenial)> {
    let default_namespace = loaded.default_namespace;
    let scope = |(kind, manifest): &Other<'_>| -> String {
        if kind.is_namespaced { namespace_or(&manifest.object, default_namespace).into() } else { String::new() }
    };
    let turn_of_workload = |manifest: &Manifest| (SyncStage::of(&manifest.object), Turn::AsWritten(manifest));
    let turn = |(kind, manifest): &Other| match turn_of_workload(manifest) {
        (stage, _) if comes_after_workloads(kind) => (stage, Turn::Last),
        // kustomize sorts its output by kind.
        (stage, _) if is_kustomized => (stage, Turn::First),
        as_written => as_written,
    };
    let mut unsent = others.to_vec();
    unsent.sort_by_cached_key(turn);
    // By namespace, and under the empty name for the kinds that have none. The next to be sent is last.
    let mut late = Map::<String, Vec<Other>>::default();
    for other in unsent.iter().rev() {
        late.entry(scope(other)).or_default().push(*other);
    }
    let mut unsent = unsent.into_iter().peekable();
    let mut workloads: Vec<_> = workloads.enumerate().collect();
    workloads.sort_by_cached_key(|(_, (manifest, _))| turn_of_workload(manifest));

    let mut denials = Vec::new();
    for (index, (manifest, request)) in workloads {
        let own_turn = turn_of_workload(manifest);
        while let Some(other) = unsent.next_if(|other| turn(other) < own_turn) {
            put_one_in_view(&mut loaded, other);
            late.entry(scope(&other)).or_default().pop();
        }
        let late = ["", request.workload.namespace].into_iter().filter_map(|scope| late.get(scope));
        let late = late.flat_map(|others| others.iter().rev());
        // Only by a spread constraint can other pods turn a denial into a fit.
        let may_need_pods = sees_other_pods(request) && request.workload.template.placement.has_hard_spread();
        if may_need_pods || late.clone().next().is_some() {
            let denial = denial(&loaded.view(), request, late, may_need_pods);
            denials.extend(denial.map(|denial| (index, denial)));
        }
    }
    denials
}

/// Within one stage.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    First,
    /// The manifests of an input lie in one list, so their addresses are in the order in which they are written.
    AsWritten(*const Manifest),
    Last,
}

/// Helm sends custom resources last, and autoscalers after Deployments, wherever they are written.
fn comes_after_workloads(kind: &ObjectKind) -> bool {
    [
        &kinds::placement_policy::KIND,
        &kinds::node_template::KIND,
        &kinds::node_pool::KIND,
        &kinds::horizontal_pod_autoscaler::KIND,
        &kinds::scaled_object::KIND,
    ]
    .contains(&kind)
}

/// How the webhook denies the workload while the `late` objects are missing, and which of them it needs.
fn denial<'a>(
    view: &View,
    request: &Request,
    late: impl Iterator<Item = &'a Other<'a>>,
    may_need_pods: bool,
) -> Option<EarlyDenial> {
    // The order is worth a word even where a kustomization may yet change the workload.
    let request = &Request { rewriters: Rewriters { kustomization: false, ..request.rewriters }, ..*request };
    let report = view.with_review_steps(|steps| review(view, request, steps));
    let finding = report.findings.into_iter().find(|finding| finding.action == Action::Deny)?;
    let could_lift = |(kind, _): &&Other| {
        report.denial_rests_on.contains(kind) || **kind == kinds::placement_policy::KIND || is_companion(kind)
    };
    let mut needs: Vec<_> = late.filter(could_lift).map(Some).collect();
    if may_need_pods || needs.is_empty() {
        needs.push(None);
    }
    let is_about_position = needs.iter().all(|needed| needed.is_some_and(|(kind, _)| !comes_after_workloads(kind)));
    // There may be thousands, and only the first few are written.
    let describe = |needed: Option<&'a Other>| {
        fmt::from_fn(move |f| match needed {
            Some((kind, manifest)) => write!(f, "{} {}", kind.name, key_of(kind, &manifest.object).1),
            None => f.write_str("the rest of the input"),
        })
    };
    Some(EarlyDenial { finding, needs: list(needs.into_iter().map(describe)), is_about_position })
}
