//! Plays manifests as an apply: their other objects go into the view, and their workloads are judged there.

mod objects;
mod server_dry_run;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

pub use self::objects::put_in_view;
use crate::cluster::kinds::{Object, ObjectKind};
use crate::cluster::store::key_of;
use crate::cluster::{Cluster, kinds};
use crate::compare::{Applied, FreeText};
use crate::model::finding::{Action, Finding};
use crate::model::json::Json;
use crate::model::metadata::namespace_or;
use crate::model::release::Stage;
use crate::model::text::list;
use crate::model::workload::{Kind, RawWorkload, Workload, WorkloadObject};
use crate::policy::Policies;
use crate::request::{Origin, Request};
use crate::review::companions::{Companion, is_companion};
use crate::review::{Report, add_early_denial, batch, review, trial};
use crate::rules::awaited::Awaited;
use crate::source::dry_run::Answer;
use crate::source::inventory::{Inventory, object_key, workload_key};
use crate::source::loaded::Loaded;
use crate::source::manifests::Manifest;
use crate::view::View;

/// An object that is no workload, and that the view keeps.
pub type Other<'a> = (&'static ObjectKind, &'a Manifest);

/// What a workload meets when it reaches the webhook.
struct Arrival<'a> {
    cluster: Cluster,
    policies: Policies,
    /// What has yet to be applied.
    late: Vec<Other<'a>>,
}

pub struct Options<'a> {
    pub each_alone: bool,
    /// Has the API server dry-run one pod of the workload.
    pub ask_server: Option<&'a dyn Fn(&RawWorkload) -> Answer>,
}

pub struct Judged {
    pub report: Report,
    /// Why the API server's dry run shows nothing, if one was asked for.
    pub inconclusive: Option<String>,
}

/// The object as it is after an apply, which leaves some fields of a stored one alone.
pub fn merged(loaded: &Loaded, written: WorkloadObject) -> WorkloadObject {
    let Some(stored) = loaded.inventory.workloads.get(&object_key(&written)) else { return written };
    let merged = written.workloads().find_map(|workload| {
        let stored = stored.counterpart(&workload)?;
        Some(Applied::of(&stored, FreeText::Digested).merge(&workload, &stored))
    });
    let read = |object| WorkloadObject::of(object, &written.namespace, &loaded.settings.custom_kinds);
    merged.and_then(read).unwrap_or(written)
}

/// One report for each workload, given as [`merged`]. One that the cluster already has is an update of it.
pub fn judge(
    loaded: &mut Loaded,
    stored: &Inventory,
    workloads: &[(&Manifest, RawWorkload)],
    others: &[Other],
    options: Options,
) -> Vec<Judged> {
    let Options { each_alone, ask_server } = options;
    let before = loaded.view().cluster.clone();
    let mut late = others.to_vec();
    let mut arrivals = BTreeMap::new();
    for stage in workloads.iter().map(|(manifest, _)| Stage::of(&manifest.object)).collect::<BTreeSet<_>>() {
        let is_earlier =
            |(kind, manifest): &mut Other| !comes_after_workloads(kind) || Stage::of(&manifest.object) < stage;
        put_in_view(loaded, &late.extract_if(.., is_earlier).collect::<Vec<_>>());
        let View { cluster, policies, .. } = loaded.view();
        arrivals.insert(stage, Arrival { cluster: cluster.clone(), policies: policies.clone(), late: late.clone() });
    }
    put_in_view(loaded, &late);
    let view = loaded.view();

    let mut versions = Vec::new();
    for (_, workload) in workloads {
        let previous = stored.workloads.get(&workload_key(workload)).and_then(|stored| stored.counterpart(workload));
        let (previous, mut workload) = (previous.map(Workload::read), Workload::read(*workload));
        // An apply keeps the status, which a manifest lacks.
        workload.status.has_finished |=
            workload.kind == Kind::Custom && previous.as_ref().is_some_and(|stored| stored.status.has_finished);
        versions.push((previous, workload));
    }
    let ask = |workload: &RawWorkload| Some(server_dry_run::ask(&before, view.cluster, workload, ask_server?));
    let mut answers = Vec::new();
    for ((manifest, workload), (previous, _)) in workloads.iter().zip(&versions) {
        // A merged template may be the stored one, which is reduced.
        let written = RawWorkload { template: manifest.object.at(workload.template_path), ..*workload };
        // A Pod that exists is not made again.
        answers.push(if workload.kind == Kind::Pod && previous.is_some() { None } else { ask(&written) });
    }
    let mut requests = Vec::new();
    for ((previous, workload), answer) in versions.iter().zip(&answers) {
        let real_pod = answer.as_ref().and_then(Answer::real_pod);
        let history = stored.history(&workload.raw);
        requests.push(Request { history, real_pod, ..Request::new(workload, previous.as_ref(), Origin::Manifest) });
    }

    let review_all = |view: &View| -> Vec<Report> {
        if each_alone {
            let objects =
                requests.chunk_by(|one, other| std::ptr::eq(one.workload.raw.object, other.workload.raw.object));
            objects
                .flat_map(|groups| view.with_review_budget(|budget| batch::review_groups(view, groups, budget)))
                .collect()
        } else {
            batch::review_together(view, &requests)
        }
    };
    let mut reports = review_all(&view);
    for ((request, (manifest, _)), report) in requests.iter().zip(workloads).zip(&mut reports) {
        // The groups of one object arrive together.
        let sees_other_pods =
            !each_alone && requests.len() > 1 && !request.workload.raw.group.is_some_and(|group| group.needs_name);
        if let Some(arrival) = arrivals.get(&Stage::of(&manifest.object))
            && let Some((denial, needs)) = early_denial(&view, arrival, request, sees_other_pods)
        {
            add_early_denial(&view, request, report, &denial, &needs);
        }
    }
    trial::add_trials(&view, &requests, &mut reports, review_all);
    let inconclusive = answers.into_iter().map(|answer| match answer {
        Some(Answer::Inconclusive(reason)) => Some(reason),
        _ => None,
    });
    reports.into_iter().zip(inconclusive).map(|(report, inconclusive)| Judged { report, inconclusive }).collect()
}

pub fn companion<'a>(manifest: &'a Manifest, default_namespace: &'a str) -> Option<Companion<'a>> {
    Companion::read(manifest.kind()?, namespace_or(&manifest.object, default_namespace), &manifest.object)
}

/// What the input's budgets and autoscalers do to stored workloads that are not in it. It follows [`judge`].
pub fn judge_companions<'a>(
    loaded: &Loaded,
    stored: &'a Inventory,
    workloads: &[(&Manifest, RawWorkload)],
    others: &[Other<'a>],
) -> Vec<(&'a Manifest, RawWorkload<'a>, Report)> {
    let applied: Vec<_> = workloads.iter().map(|(_, workload)| Workload::read(*workload)).collect();
    let applied_keys: BTreeSet<_> = workloads.iter().map(|(_, workload)| workload_key(workload)).collect();
    let awaited = Awaited::of(&applied);
    let view = loaded.view();
    let stored = stored.workloads.iter().filter(|(key, _)| !applied_keys.contains(key));
    let stored = stored.flat_map(|(_, object)| object.workloads());
    let companions: Vec<_> = others
        .iter()
        .filter_map(|(_, manifest)| Some((*manifest, companion(manifest, loaded.default_namespace)?)))
        .collect();
    let mut checked = Vec::new();
    for raw in stored {
        let workload = Workload::read(raw);
        let mut reports =
            companions.iter().filter(|(_, companion)| companion.bears_on(&raw)).filter_map(|(manifest, companion)| {
                Some((
                    *manifest,
                    view.with_review_budget(|budget| {
                        companion.review(&view, &workload, Origin::Manifest, &awaited, budget)
                    })?,
                ))
            });
        let Some((manifest, mut report)) = reports.next() else { continue };
        for finding in reports.flat_map(|(_, other)| other.findings) {
            if finding.is_news_beside(report.findings.iter()) {
                report.findings.push(finding);
            }
        }
        checked.push((manifest, raw, report));
    }
    checked
}

/// Helm sends custom resources last, and autoscalers after Deployments. The other kinds go before workloads,
/// or only warn as objects of the same release.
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

/// How the webhook denies a workload that reaches it before the late objects and the other workloads do.
fn early_denial<'a>(
    view: &View,
    arrival: &'a Arrival,
    request: &Request,
    sees_other_pods: bool,
) -> Option<(Finding, String)> {
    let Arrival { cluster, policies, late } = arrival;
    // Only by a spread constraint can other pods turn a denial into a fit.
    let may_need_pods = sees_other_pods && request.workload.template.placement.has_hard_spread();
    if late.is_empty() && !may_need_pods {
        return None;
    }
    let report = view.with_review_budget(|budget| review(&View { cluster, policies, ..*view }, request, budget));
    let finding = report.findings.into_iter().find(|finding| finding.action == Action::Deny)?;
    let could_lift = |(kind, _): &&Other| {
        report.denial_rests_on.contains(kind) || **kind == kinds::placement_policy::KIND || is_companion(kind)
    };
    let mut needs: Vec<_> = late.iter().filter(could_lift).map(Some).collect();
    if may_need_pods || needs.is_empty() {
        needs.push(None);
    }
    // There may be thousands, and only the first few are written.
    let describe = |needed: Option<&'a Other>| {
        fmt::from_fn(move |f| match needed {
            Some((kind, manifest)) => write!(f, "{} {}", kind.name, key_of(kind, &manifest.object).1),
            None => f.write_str("the rest of the input"),
        })
    };
    Some((finding, list(needs.into_iter().map(describe))))
}
