//! Plays manifests as an apply: their other objects go into the view, and their workloads are judged there.

mod objects;
mod order;
mod server_dry_run;

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::Value;

pub use self::objects::put_in_view;
use crate::cluster::kinds::ObjectKind;
use crate::compare::applied_over;
use crate::model::metadata::namespace_or;
use crate::model::{FieldPath, Kind, RawWorkload, Workload, WorkloadObject};
use crate::request::{Origin, Request, Rewriters};
use crate::review::companions::Companion;
use crate::review::fix::{self, Subject, Wanted};
use crate::review::{Report, add_early_denial, batch, trial};
use crate::rules::awaited::Awaited;
use crate::source::inventory::{Inventory, object_key, workload_key};
use crate::source::loaded::Loaded;
use crate::source::manifests::Manifest;
use crate::source::server_dry_run::ServerAnswer;
use crate::view::View;

/// An object that is no workload, and that the view keeps.
pub type Other<'a> = (&'static ObjectKind, &'a Manifest);

pub struct Options<'a> {
    pub each_alone: bool,
    pub rewriters: Rewriters,
    /// Has the API server dry-run one pod of the workload.
    pub ask_server: Option<&'a dyn Fn(&RawWorkload) -> ServerAnswer>,
}

/// The object as it is after an apply, which leaves some fields of a stored one alone.
pub fn merged(loaded: &Loaded, written: WorkloadObject) -> WorkloadObject {
    let Some(stored) = loaded.inventory.workloads.get(&object_key(&written)) else { return written };
    let counterpart = written.workloads().find_map(|workload| stored.counterpart(&workload));
    match counterpart {
        Some(stored) => applied_over(written, &stored, &loaded.settings.custom_kinds),
        None => written,
    }
}

/// One report for each workload, given as [`merged`], with the API server's answer if it was asked.
///
/// A workload that is `stored` is an update. `loaded` has the `others` in place, and `before` does not.
pub fn judge(
    before: Loaded,
    loaded: &Loaded,
    stored: &Inventory,
    workloads: &[(&Manifest, RawWorkload)],
    others: &[Other],
    options: Options,
) -> Vec<(Report, Option<ServerAnswer>)> {
    let Options { each_alone, rewriters, ask_server } = options;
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
    let ask = |workload: &RawWorkload| {
        let ask_server = ask_server?;
        Some(match server_dry_run::changed_admission(before.view().cluster, view.cluster, workload.namespace) {
            Some(kind) => ServerAnswer::Inconclusive(format!("the input changes a {} that admission reads", kind.name)),
            None => ask_server(workload),
        })
    };
    let mut answers = Vec::new();
    for ((manifest, workload), (previous, _)) in workloads.iter().zip(&versions) {
        // A merged template may be the stored one, which is reduced.
        let written = RawWorkload { template: workload.template_field().find(&manifest.object), ..*workload };
        // A Pod that exists is not made again.
        answers.push(if workload.kind == Kind::Pod && previous.is_some() { None } else { ask(&written) });
    }
    let mut requests = Vec::new();
    for ((previous, workload), answer) in versions.iter().zip(&answers) {
        let real_pod = answer.as_ref().and_then(ServerAnswer::real_pod);
        let request = Request::new(workload, previous.as_ref(), Origin::Manifest);
        requests.push(Request { history: stored.history(&workload.raw), real_pod, rewriters, ..request });
    }

    let review_each = |view: &View| -> Vec<Report> {
        let review =
            |groups: Range<usize>| view.with_review_steps(|steps| batch::review_groups(view, &requests[groups], steps));
        batch::objects(&requests).flat_map(review).collect()
    };
    let add_fixes = |view: &View, awaited: Option<&Awaited>, groups: Range<usize>, reports: &mut [Report]| {
        let manifest = workloads[groups.start].0;
        let spelling = |path: &FieldPath, value: &Value| manifest.spelling(path, value);
        let subject = Subject {
            view,
            requests: &requests[groups],
            written: &manifest.object,
            spelling: Some(&spelling),
            awaited,
        };
        view.with_fix_steps(|steps| fix::add_fixes(&subject, reports, Wanted::All, steps));
    };
    let mut reports;
    if each_alone {
        reports = review_each(&view);
        batch::objects(&requests).for_each(|groups| add_fixes(&view, None, groups.clone(), &mut reports[groups]));
    } else {
        reports = batch::review_together_then(&view, &requests, add_fixes);
    }
    let review_all = |view: &View| if each_alone { review_each(view) } else { batch::review_together(view, &requests) };
    // The groups of one object arrive together.
    let sees_other_pods = |request: &Request| {
        !each_alone && requests.len() > 1 && !request.workload.raw.group.is_some_and(|group| group.needs_name)
    };
    let sent = workloads.iter().map(|(manifest, _)| *manifest).zip(&requests);
    for (index, denial) in order::early_denials(before, others, rewriters.kustomization, sent, sees_other_pods) {
        add_early_denial(&view, &requests[index], &mut reports[index], &denial);
    }
    trial::add_trials(&view, &requests, &mut reports, review_all);
    reports.into_iter().zip(answers).collect()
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
        let review = |companion: &Companion| {
            view.with_review_steps(|steps| companion.review(&view, &workload, Origin::Manifest, &awaited, steps))
        };
        let bearing = companions.iter().filter(|(_, companion)| companion.bears_on(&raw));
        let mut reports = bearing.filter_map(|(manifest, companion)| Some((*manifest, review(companion)?)));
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
