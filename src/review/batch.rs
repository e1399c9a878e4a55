//! Judges several workloads as one `kubectl apply`: they see each other's pods, whatever their order.

use std::collections::HashSet;
use std::ops::Range;

use super::question::Question;
use super::{Report, answer, review};
use crate::cluster::Cluster;
use crate::cluster::kinds::resource_quota::Quota;
use crate::dry_run::quota::Trouble;
use crate::model::{Kind, SyncStage, Verdict, Workload};
use crate::request::Request;
use crate::rules::awaited::Awaited;
use crate::rules::single_node_volume;
use crate::sandbox::{Checkpoint, Sandbox};
use crate::scheduler::steps::{Steps, WithinSteps};
use crate::view::View;

/// Each round settles one more link in a chain of workloads that wait for each other.
const MAX_ROUNDS: usize = 16;

/// One report for each request, in their order.
pub fn review_together(view: &View, requests: &[Request]) -> Vec<Report> {
    settle(view, requests, None).reports
}

/// Like [`review_together`]. Then gives `afterwards` each object that has a finding, with the cluster as the others leave it.
pub fn review_together_then(
    view: &View,
    requests: &[Request],
    afterwards: impl Fn(&View, Option<&Awaited>, Range<usize>, &mut [Report]),
) -> Vec<Report> {
    let Settled { mut sandbox, awaited, mut reports, effects } = settle(view, requests, None);
    for groups in objects(requests) {
        if reports[groups.clone()].iter().any(|report| !report.findings.is_empty()) {
            let with_all = sandbox.checkpoint();
            for effect in &effects[groups.clone()] {
                sandbox.revert(effect.clone());
            }
            afterwards(
                &View { cluster: sandbox.cluster(), ..*view },
                Some(&awaited),
                groups.clone(),
                &mut reports[groups],
            );
            sandbox.rewind(with_all);
        }
    }
    reports
}

/// The positions of the requests of each object.
pub fn objects(requests: &[Request]) -> impl Iterator<Item = Range<usize>> {
    let objects = requests.chunk_by(|one, other| std::ptr::eq(one.workload.raw.object, other.workload.raw.object));
    objects.scan(0, |start, groups| Some(std::mem::replace(start, *start + groups.len())..*start))
}

/// One report for each group of one object, all within the same steps.
pub fn review_groups(view: &View, requests: &[Request], steps: &Steps) -> Vec<Report> {
    match requests {
        [only] => vec![review(view, only, steps)],
        _ => settle(view, requests, Some(steps)).reports,
    }
}

struct Settled<'a> {
    /// With the pods of every workload that is allowed.
    sandbox: Sandbox,
    awaited: Awaited<'a>,
    reports: Vec<Report>,
    /// What each workload has done to the sandbox.
    effects: Vec<Range<Checkpoint>>,
}

/// Without `shared` steps, each review has its own.
fn settle<'a>(view: &View, requests: &[Request<'a>], shared: Option<&Steps>) -> Settled<'a> {
    let mut sandbox = Sandbox::over(view.cluster);
    let awaited = Awaited::of(requests.iter().map(|request| request.workload));
    let review = |cluster: &Cluster, request: &Request| {
        let view = View { cluster, ..*view };
        let review =
            |steps: &Steps| answer(&Question { awaited: Some(&awaited), ..Question::new(&view, request, steps) });
        shared.map_or_else(|| view.with_review_steps(review), review)
    };
    let overwritten = overwritten_copies(requests);
    let mut waiting: Vec<usize> = (0..requests.len()).collect();
    waiting.sort_by_key(|index| {
        let workload = requests[*index].workload;
        (!runs_alone(workload), workload.kind != Kind::DaemonSet, workload.namespace, workload.name, workload.kind_name)
    });

    let mut settled = Vec::new();
    let mut is_last_round = requests.len() == 1;
    for round in 1.. {
        let mut unsettled = Vec::new();
        for &index in &waiting {
            let report = review(sandbox.cluster(), &requests[index]);
            if !is_last_round && matches!(report.verdict, Verdict::Pending | Verdict::Unschedulable) {
                unsettled.push(index);
                continue;
            }
            let workload = requests[index].workload;
            let before = sandbox.checkpoint();
            let has_effect = report.is_allowed() && leaves_a_trace(workload) && !overwritten.contains(&index);
            if has_effect
                && requests.len() > 1
                && commit(&mut sandbox, index, workload, &report, shared.unwrap_or(&Steps::new(u32::MAX))).is_err()
            {
                sandbox.rewind(before);
            }
            settled.push((index, report, before..sandbox.checkpoint()));
        }
        if unsettled.is_empty() {
            break;
        }
        is_last_round = unsettled.len() == waiting.len() || round >= MAX_ROUNDS;
        waiting = unsettled;
    }
    for (index, report, effect) in settled.iter_mut().rev().skip(1) {
        let request = &requests[*index];
        if may_be_crowded_later(sandbox.cluster(), request.workload, report) && !overwritten.contains(index) {
            let with_all = sandbox.checkpoint();
            sandbox.revert(effect.clone());
            let again = review(sandbox.cluster(), request);
            sandbox.rewind(with_all);
            if is_crowded(report, &again) {
                *report = again;
            }
        }
    }
    settled.sort_by_key(|(index, ..)| *index);
    let (reports, effects) = settled.into_iter().map(|(_, report, effect)| (report, effect)).unzip();
    Settled { sandbox, awaited, reports, effects }
}

/// Has the later reviews see the pods of this one's dry run. `index` is the workload's position in the input.
fn commit(sandbox: &mut Sandbox, index: usize, workload: &Workload, report: &Report, steps: &Steps) -> WithinSteps<()> {
    // Workloads that share a generateName are still not each other's, and nor are the groups of one object.
    let name = match workload.raw.operated_group() {
        _ if workload.metadata.is_unnamed => format!("{}{index}", workload.name),
        Some(group) => format!("{} {}", workload.name, group.name),
        None => workload.name.into(),
    };
    if let Some(succession) = &report.succession
        && report.verdict != Verdict::Unknown
        && workload.kind != Kind::CronJob
    {
        let new_nodes = report.placements.get(succession.kept_nodes.len()..).unwrap_or_default();
        sandbox.apply(workload, &name, succession, Some(new_nodes), steps)?;
    }
    // Wherever the pods of a workload that was not judged go, they use quota.
    sandbox.set_used(&workload.namespace.into(), &report.quota_usage, steps)
}

/// Of two copies of one workload, the later is the one that stays.
fn overwritten_copies(requests: &[Request]) -> HashSet<usize> {
    let mut later = HashSet::new();
    let mut overwritten = HashSet::new();
    for (index, request) in requests.iter().enumerate().rev() {
        let workload = request.workload;
        if !workload.metadata.is_unnamed && !later.insert(workload.identity()) {
            overwritten.insert(index);
        }
    }
    overwritten
}

/// Helm and Argo CD wait for a hook to finish before they send the rest. An operator may do so with its groups.
fn runs_alone(workload: &Workload) -> bool {
    let is_hook_job = workload.kind == Kind::Job && matches!(SyncStage::of(workload.raw.object), SyncStage::Before(_));
    is_hook_job || workload.raw.group.is_some_and(|group| group.runs_alone)
}

/// Its pods, or the finished Jobs of a CronJob, are there for the workloads that come later.
fn leaves_a_trace(workload: &Workload) -> bool {
    !workload.spec.is_suspended && !runs_alone(workload)
}

/// A workload that is settled later may take the quota that an earlier one needs to surge, or a volume that it mounts.
fn may_be_crowded_later(cluster: &Cluster, workload: &Workload, report: &Report) -> bool {
    let has_quota = cluster.objects.all_in::<Quota>(workload.namespace).next().is_some();
    report.verdict == Verdict::Fits && !runs_alone(workload) && (has_quota || !report.footprint.claims.is_empty())
}

fn is_crowded(first: &Report, again: &Report) -> bool {
    let shares_volume =
        |report: &Report| report.findings.iter().any(|finding| finding.rule == single_node_volume::RULE.id);
    let lacks_surge = matches!(again.quota_trouble, Some(Trouble::NextUpdate | Trouble::RolloutWaits))
        && again.quota_trouble > first.quota_trouble;
    again.is_allowed() && (lacks_surge || shares_volume(again) && !shares_volume(first))
}
