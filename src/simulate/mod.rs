//! The simulate step: runs a prepared pod through the scheduler, for its replicas, its rollout and the one after.

mod mutations;
mod not_judged;
pub mod own_pods;
pub mod quota;
mod remedy;
mod replicas;
mod rollouts;
pub mod shared_volume;

pub use self::not_judged::{NotJudged, check_is_modelled, check_policies_are_known};
use self::own_pods::OwnPods;
pub use self::remedy::{Afresh, Remedy};
pub use self::replicas::Replicas;
pub use self::rollouts::Rollout;
use self::shared_volume::SharedVolume;
use crate::cluster::evidence::{Evidence, Kinds};
use crate::cluster::kinds::device_class;
use crate::cluster::scaler;
use crate::compare::Changes;
use crate::model::finding::Verdict;
use crate::model::pod::{Footprint, Pod};
use crate::model::resources::is_extended;
use crate::model::well_known::REVISION_LABELS;
use crate::model::workload::Workload;
use crate::prepare::{Admitted, Prepared, Reading, Supposed, prepare, unused_revision};
use crate::request::{Origin, RealPod, Request};
use crate::scheduler::Task;
use crate::scheduler::budget::Budgeted;
use crate::scheduler::verdict::{self, Outcome};
use crate::scheduler::wording::Wording;
use crate::view::View;

pub struct DryRun<'a> {
    pub task: Task<'a>,
    pub outcome: Outcome,
    /// Every replica has a node, and the verdict is about the pods that will replace them.
    pub is_about_next_pod: bool,
    pub rollout: Option<Rollout>,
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
    prepared: &Prepared,
    replicas: &'a Replicas<'a>,
) -> Result<DryRun<'a>, NotJudged> {
    let task = replicas.task();
    not_judged::check_is_modelled(view.cluster, request.workload, task.pod)?;
    mutations::check_placement(view, request, prepared, replicas)?;

    let outcome = verdict::judge(&task, replicas.start(request.workload))?;
    let mut run = DryRun {
        task,
        outcome,
        is_about_next_pod: false,
        rollout: None,
        shared_volume: shared_volume::find(view, request, replicas)?,
        evidence: prepared.evidence.clone(),
    };
    task.add_evidence(&mut run.evidence);
    let replaces_kept_pods = replicas.are_replaced_from_template(request);
    if replaces_kept_pods && run.outcome.verdict == Verdict::Fits {
        judge_next_pod(&mut run)?;
    }

    if (task.missing_replicas() > 0 || replaces_kept_pods)
        && let Some(refused) = outcome_of_refused_pods(prepared, &run)
    {
        run.outcome = refused;
        run.is_about_next_pod = task.missing_replicas() == 0;
        if prepared.certain_refusals().next().is_some() {
            run.evidence.for_denial =
                prepared.certain_refusals().flat_map(|refusal| refusal.rests_on.iter().copied()).collect();
        }
    } else if run.outcome.verdict != Verdict::Unschedulable {
        rollouts::play(view, request, prepared, replicas, &mut run)?;
    }
    if run.outcome.verdict == Verdict::Fits && task.missing_replicas() > 0 && !prepared.refusals.is_empty() {
        return Err(NotJudged::MayBeSupplied);
    }
    not_judged::check_nothing_is_left_out(view, prepared, &run)?;
    check_devices(request.workload, &mut run)?;
    not_judged::check_fit_is_certain(request.workload, prepared, &run)?;
    mutations::check_requests(view, request, prepared, replicas, &run)?;
    Ok(run)
}

/// Running pods keep their nodes whatever has changed since: a label, a taint, or a policy's defaults. Their replacements do not.
fn judge_next_pod(run: &mut DryRun) -> Budgeted<()> {
    if let Some(replacements) = verdict::of_replacements(&run.task)? {
        run.outcome.verdict = replacements.verdict;
        run.outcome.cause = replacements.cause;
        run.is_about_next_pod = true;
    }
    Ok(())
}

/// We do not see which nodes have the devices that a pod claims, or that a DeviceClass serves as an extended resource.
fn check_devices(workload: &Workload, run: &mut DryRun) -> Result<(), NotJudged> {
    let is_clear = run.outcome.verdict == Verdict::Fits && run.rollout.is_none();
    for (resource, _) in run.task.pod.footprint.demand.requests.iter() {
        if is_extended(resource) || resource.starts_with("deviceclass.") {
            run.evidence.for_denial.insert(&device_class::KIND);
            if !is_clear && device_class::serves(run.task.cluster, resource) {
                return Err(NotJudged::DeviceClass(resource.clone()));
            }
        }
    }
    // A claim only narrows the nodes, so what stands in the way without it still does.
    if workload.template.has_resource_claims && run.outcome.verdict == Verdict::Fits {
        return Err(NotJudged::ResourceClaims);
    }
    Ok(())
}

/// Where the API server will refuse new pods, so that the scheduler never sees them.
fn outcome_of_refused_pods(prepared: &Prepared, run: &DryRun) -> Option<Outcome> {
    let missing = run.task.missing_replicas();

    let mut outcome = Outcome::unknown();
    let is_unschedulable = run.outcome.verdict == Verdict::Unschedulable;
    if prepared.certain_refusals().next().is_some() {
        outcome.verdict = Verdict::Unschedulable;
        outcome.unplaceable = missing;
    } else if prepared.missing_objects.iter().any(|class| class.may_open_nodes || !is_unschedulable) {
        outcome.verdict = Verdict::Pending;
    } else {
        return None;
    }
    outcome.placements = run.task.kept.iter().map(|pod| pod.node).collect();
    outcome.first_feasible = run.outcome.first_feasible.clone();
    Some(outcome)
}

pub fn prepare_next_pod<'a>(
    view: &View<'a>,
    request: &Request,
    changes: &Changes,
    own: Option<&OwnPods>,
    reading: Reading,
) -> Prepared<'a> {
    let workload = request.workload;
    // A pod that exists has its revision merged into its selectors.
    let exists = request.real_pod.is_some() && request.origin == Origin::Cluster;
    let of_real_pod = REVISION_LABELS.iter().find_map(|key| workload.template.labels.get(key)).filter(|_| exists);
    let revision = of_real_pod
        .cloned()
        .or(own.map(|own| own.next_revision(workload)))
        .unwrap_or_else(|| unused_revision(workload));
    let admitted =
        if reading.has_missed_our_defaults { Admitted::ExceptOurDefaults } else { Admitted::of(request, view) };
    let mut prepared = prepare(view, workload, &revision, admitted, Supposed { reading, ..Supposed::default() });
    if let Some(own) = own {
        let injected = mutations::injected_requests(view, request, changes, &prepared, own);
        prepared.may_get_sidecars = !injected.is_empty();
        if reading.has_sidecars && !injected.is_empty() {
            prepared = prepare(view, workload, &revision, admitted, Supposed { reading, injected });
        }
        mutations::forget_supplied_values(view, request, own, &mut prepared);
    }
    if let Some(RealPod::Refused(message)) = request.real_pod {
        prepared.refuse_as_the_api_server_did(workload, message);
    }
    prepared
}

/// The pod that another version of the workload makes.
fn pod_of(view: &View, like: &Prepared, workload: &Workload, revision: &str) -> Pod {
    prepare(view, workload, revision, Admitted::NotYet, like.supposed.clone()).into_scheduled()
}

/// The same, without what only the scheduler is told to overlook.
fn pod_as_admitted(view: &View, like: &Prepared, workload: &Workload) -> Footprint {
    prepare(view, workload, "", Admitted::NotYet, like.supposed.clone()).pod.footprint
}

pub fn wording<'a>(view: &View, request: &Request<'a>, prepared: &'a Prepared<'a>, task: &Task<'a>) -> Wording<'a> {
    Wording {
        task: *task,
        workload: request.workload.raw,
        count_field: count_field(view, request.workload),
        additions: &prepared.additions,
        policies: &prepared.policies,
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
