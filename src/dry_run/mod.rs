//! The dry run: takes a workload's next pod through the scheduler, for its replicas, its rollout and the one after.

mod not_judged;
pub mod premises;
pub mod quota;
mod remedy;
mod replicas;
mod rollouts;
pub mod shared_volume;
pub mod stuck_pods;

#[cfg(test)]
pub use self::not_judged::NotJudgedDiscriminants;
pub use self::not_judged::{NotJudged, check_is_modelled, check_policies_are_known};
use self::premises::Conclusion;
pub use self::premises::check_resources_are_listed;
pub use self::remedy::{Afresh, Remedy};
pub use self::replicas::{Replicas, Succession};
pub use self::rollouts::Rollout;
use self::shared_volume::SharedVolume;
use self::stuck_pods::StuckPods;
use crate::cluster::evidence::{Evidence, Kinds};
use crate::cluster::kinds::{device_class, runtime_class};
use crate::cluster::scaler;
use crate::model::{Verdict, Workload};
use crate::next_pod::{MissingObject, NextPod};
use crate::request::Request;
use crate::scheduler::Task;
use crate::scheduler::steps::WithinSteps;
use crate::scheduler::verdict::{self, Judgement};
use crate::scheduler::wording::Wording;
use crate::view::View;

pub struct DryRun<'a> {
    pub task: Task<'a>,
    pub outcome: Judgement,
    /// Every replica has a node, and the verdict is about the pods that will replace them.
    pub is_about_next_pod: bool,
    pub rollout: Option<Rollout>,
    pub stuck_pods: Vec<StuckPods>,
    pub shared_volume: Option<SharedVolume>,
    pub evidence: Evidence,
}

impl DryRun<'_> {
    pub fn verdict_rests_on(&self) -> &Kinds {
        if self.outcome.verdict == Verdict::Unschedulable { &self.evidence.for_denial } else { &self.evidence.for_fit }
    }
}

pub fn simulate<'a>(
    view: &View,
    request: &Request,
    next_pod: &NextPod,
    replicas: &'a Replicas<'a>,
) -> Result<DryRun<'a>, NotJudged> {
    let task = replicas.task();
    not_judged::check_is_modelled(view.cluster, request.workload, task.pod)?;

    let outcome = verdict::judge(&task, replicas.start(request.workload))?;
    let mut run = DryRun {
        task,
        outcome,
        is_about_next_pod: false,
        rollout: None,
        stuck_pods: Vec::new(),
        shared_volume: shared_volume::find(view, request, replicas)?,
        evidence: next_pod.evidence.clone(),
    };
    task.add_evidence(&mut run.evidence);
    if task.pod.footprint.demand.requests.iter().any(|(resource, _)| premises::may_be_device(resource)) {
        run.evidence.for_denial.insert(&device_class::KIND);
    }
    let replaces_kept_pods = replicas.are_replaced_from_template(request);
    if replaces_kept_pods && run.outcome.verdict == Verdict::Fits {
        judge_next_pod(&mut run)?;
    }

    if (task.missing_replicas() > 0 || replaces_kept_pods)
        && let Some(refused) = outcome_of_refused_pods(next_pod, &run)
    {
        run.outcome = refused;
        run.is_about_next_pod = task.missing_replicas() == 0;
        if next_pod.certain_refusals().next().is_some() {
            run.evidence.for_denial =
                next_pod.certain_refusals().flat_map(|refusal| refusal.rests_on.iter().copied()).collect();
        }
    } else if run.outcome.verdict != Verdict::Unschedulable {
        run.stuck_pods = stuck_pods::find(view.cluster, request, replicas, run.outcome.verdict);
        if run.stuck_pods.is_empty() {
            rollouts::play(view, request, next_pod, replicas, &mut run)?;
        } else {
            run.outcome.verdict = Verdict::Pending;
        }
    }
    let conclusion = Conclusion {
        verdict: Some(run.outcome.verdict),
        has_stalled_rollout: run.rollout.is_some(),
        stored: request.stored().zip(Some(&replicas.own)),
        ..Conclusion::new(view, request.workload, next_pod, task)
    };
    conclusion.check(&run.outcome.premises)?;
    if run.outcome.verdict == Verdict::Fits && task.missing_replicas() > 0 && !next_pod.refusals.is_empty() {
        return Err(NotJudged::MayBeSupplied);
    }
    Ok(run)
}

/// Running pods keep their nodes whatever has changed since: a label, a taint, or a policy's defaults. Their replacements do not.
fn judge_next_pod(run: &mut DryRun) -> WithinSteps<()> {
    if let Some(replacements) = verdict::of_replacements(&run.task)? {
        run.outcome.verdict = replacements.verdict;
        run.outcome.cause = replacements.cause;
        run.outcome.premises = replacements.premises;
        run.is_about_next_pod = true;
    }
    Ok(())
}

/// Where the API server will refuse new pods, so that the scheduler never sees them.
fn outcome_of_refused_pods(next_pod: &NextPod, run: &DryRun) -> Option<Judgement> {
    let missing = run.task.missing_replicas();

    let mut outcome = Judgement::default();
    let is_unschedulable = run.outcome.verdict == Verdict::Unschedulable;
    // A RuntimeClass may bring tolerations.
    let may_open_nodes = |missing: &MissingObject| *missing.kind == runtime_class::KIND;
    if next_pod.certain_refusals().next().is_some() {
        outcome.verdict = Verdict::Unschedulable;
        outcome.unplaceable = missing;
    } else if next_pod.missing_objects.iter().any(|missing| may_open_nodes(missing) || !is_unschedulable) {
        outcome.verdict = Verdict::Pending;
    } else {
        return None;
    }
    outcome.placements = run.task.kept.iter().map(|pod| pod.node).collect();
    outcome.first_feasible = run.outcome.first_feasible.clone();
    Some(outcome)
}

pub fn wording<'a>(view: &View, request: &Request<'a>, next_pod: &'a NextPod<'a>, task: &Task<'a>) -> Wording<'a> {
    Wording {
        task: *task,
        workload: request.workload.raw,
        count_field: count_field(view, request.workload),
        additions: &next_pod.additions,
        policies: &next_pod.policies,
        redacts_nodes: view.settings.redacts_nodes,
        audience: view.audience,
        is_daemon: request.workload.is_daemon(),
    }
}

/// What the author calls the number of pods.
pub fn count_field<'a>(view: &View, workload: &Workload<'a>) -> &'a str {
    if workload.kind.is_job() {
        "parallelism"
    } else if scaler::of(view.cluster, workload).is_some_and(|found| found.scaler.min == workload.spec.replicas) {
        "autoscaler's minimum"
    } else if let Some(path) = workload.raw.operated_group().and(workload.raw.replicas_path) {
        path.rsplit(['.', '/']).next().unwrap_or(path).trim_end_matches(']')
    } else {
        "replicas"
    }
}
