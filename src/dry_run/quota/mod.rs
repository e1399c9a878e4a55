//! Holds a workload's pods, claims and revisions against the ResourceQuotas of its namespace.
//!
//! Quota is checked when a pod is made, so this holds whichever scheduler places it. The emptied world is the one in
//! which the workload has each quota to itself.

mod account;
mod claims;
mod shortage;

use smol_str::format_smolstr;

pub use self::account::used;
use self::account::{Account, History, Holdings};
use self::claims::Claims;
use self::shortage::QuotaQuestion;
pub use self::shortage::{Shortage, Trouble};
use super::premises::Conclusion;
use super::remedy::{Afresh, Remedy};
use super::replicas::Created;
use super::{NotJudged, Replicas, rollouts};
use crate::cluster::evidence::Kinds;
use crate::cluster::kinds::resource_quota::{self, Quota, Used};
use crate::cluster::kinds::{
    limit_range, node, persistent_volume_claim, pod, priority_class, runtime_class, storage_class,
    vertical_pod_autoscaler,
};
use crate::cluster::mutator;
use crate::compare::{Changes, TemplateChange};
use crate::model::workload::{BUILT_IN, group_of};
use crate::model::{Kind, Str, Strategy, Verdict, Workload};
use crate::next_pod::{Admitted, NextPod, supplier};
use crate::request::{Origin, Request};
use crate::scheduler::bound::Premises;
use crate::scheduler::steps::WithinSteps;
use crate::scheduler::verdict::Judgement;
use crate::scheduler::{Task, World};
use crate::view::View;

/// How far above the current `maxUnavailable` one is tried.
const VALUES_TRIED: u64 = 16;

#[derive(Default)]
pub struct QuotaRun {
    /// Only those of the worst trouble.
    pub shortages: Vec<Shortage>,
    /// With which the rollout, or the next one, finishes under every quota.
    pub remedy: Option<Remedy>,
    /// What is used once the workload is through.
    pub usage: Vec<Used>,
    pub ceiling: Option<QuotaLimit>,
    pub ceiling_now: Option<QuotaLimit>,
    pub rests_on: Kinds,
    /// The kind and name of a mutator that may take the pods out of the scope of every quota that is short.
    pub supplier: Option<String>,
}

/// The most replicas that the quotas could ever hold, and what sets that.
pub struct QuotaLimit {
    pub replicas: u64,
    pub quota: Str,
    pub resource: Str,
}

impl QuotaRun {
    pub fn trouble(&self) -> Option<Trouble> {
        self.shortages.first().map(|shortage| shortage.trouble)
    }

    /// The scheduler never sees a pod that a quota refuses.
    pub fn limit(&self, outcome: &mut Judgement, replicas: u64) {
        let (Some(trouble), Some(most)) = (self.trouble(), self.shortages.iter().map(|shortage| shortage.most).min())
        else {
            return;
        };
        outcome.placements.truncate(most as usize);
        match trouble {
            Trouble::NextUpdate => {}
            Trouble::NextPod | Trouble::Deadlock | Trouble::TooSmall => outcome.verdict = Verdict::Unschedulable,
            _ if outcome.verdict == Verdict::Fits => outcome.verdict = Verdict::Pending,
            _ => {}
        }
        if trouble == Trouble::TooSmall {
            outcome.unplaceable = outcome.unplaceable.max(replicas.saturating_sub(most));
        }
    }
}

pub fn judge(
    view: &View,
    request: &Request,
    changes: &Changes,
    next_pod: &NextPod,
    replicas: &Replicas,
) -> Result<QuotaRun, NotJudged> {
    let workload = request.workload;
    let has_quota = view.cluster.objects.all_in::<Quota>(workload.namespace).next().is_some();
    let is_of_unknown_size = workload.kind == Kind::DaemonSet && view.gaps.lacks(&node::KIND);
    let makes_no_pod = workload.status.has_finished || workload.spec.is_queued_job;
    if !has_quota || is_of_unknown_size || makes_no_pod || next_pod.doubts.leave_only_what_is_written() {
        return Ok(QuotaRun::default());
    }
    let task = replicas.task();
    let created = replicas.created(workload);
    let holdings = Holdings {
        task,
        pod: &next_pod.pod.footprint,
        fills_gaps_first: workload.kind == Kind::DaemonSet && (created.lasting() as u64) < replicas.count,
        created,
        claims: Claims::of(request, &task, &replicas.own)?,
        objects: objects_to_make(request, changes),
        scales_old_revision: matches!(workload.spec.strategy, Strategy::Rolling { .. })
            && request.stored().is_some_and(|stored| stored.spec.replicas > 0),
        history: history(request),
    };
    let accounts = Account::open_all(&holdings)?;

    let question =
        question(request, replicas, !holdings.created.old.is_empty() || !holdings.created.unavailable.is_empty());
    let mut shortages: Vec<Shortage> =
        accounts.iter().filter_map(|account| shortage::find(account, &question)).collect();
    let mut rests_on = evidence(request, &holdings, &accounts);
    rests_on.extend(next_pod.evidence.for_denial.iter().filter(|kind| **kind == vertical_pod_autoscaler::KIND));
    let supplier = doubt_best_effort(view, request.workload, next_pod, &mut shortages, &mut rests_on);
    let worst = shortages.iter().map(|shortage| shortage.trouble).max();
    shortages.retain(|shortage| Some(shortage.trouble) == worst);
    let stored = request.stored().zip(Some(&replicas.own));
    let conclusion = Conclusion { stored, ..Conclusion::new(view, workload, next_pod, task) };
    conclusion.check(&shortages.iter().filter_map(Shortage::premise).collect::<Premises>())?;
    let is_held_at_gap = holdings.fills_gaps_first && worst == Some(Trouble::RolloutWaits);
    // Between its runs, a CronJob holds only its history.
    let lasting_pods = if workload.kind == Kind::CronJob { 0 } else { replicas.count };
    let limit = |world| accounts.iter().filter_map(|account| account.limit(world)).min_by_key(|limit| limit.replicas);
    Ok(QuotaRun {
        remedy: worst.filter(|_| !is_held_at_gap).map(|trouble| remedy(&accounts, &question, trouble)),
        usage: accounts.iter().map(|account| account.used_with(lasting_pods)).collect(),
        supplier,
        ceiling: limit(World::Emptied),
        ceiling_now: limit(World::Now),
        rests_on,
        shortages,
    })
}

/// The worst that a quota does to the task's missing replicas, beside its kept ones, even with nothing else in it.
pub fn too_small_for(task: &Task) -> WithinSteps<Option<Shortage>> {
    let created = Created { staying: task.kept.iter().map(|pod| pod.footprint).collect(), ..Created::default() };
    let holdings = Holdings {
        task: *task,
        pod: &task.pod.footprint,
        created,
        claims: Claims::default(),
        objects: Vec::new(),
        scales_old_revision: false,
        fills_gaps_first: false,
        history: None,
    };
    let question = QuotaQuestion { replicas: task.replicas, ..QuotaQuestion::default() };
    let accounts = Account::open_all(&holdings)?;
    let shortages = accounts.iter().filter_map(|account| shortage::find(account, &question));
    Ok(shortages.filter(|shortage| shortage.trouble == Trouble::TooSmall).min_by_key(|shortage| shortage.most))
}

fn question(request: &Request, replicas: &Replicas, has_old_pods: bool) -> QuotaQuestion {
    let workload = request.workload;
    let stage = rollouts::RolloutsToPlay::with_old_pods(request, replicas, has_old_pods);
    let unavailable = match workload.spec.strategy {
        Strategy::Rolling { unavailable, .. } => Some(unavailable),
        Strategy::Ordered { one_at_a_time: true, .. } => Some(1),
        Strategy::NodeSurge => Some(0),
        Strategy::NodeByNode(most) => Some(most.of(replicas.count)),
        Strategy::Ordered { .. } | Strategy::Unhindered => None,
    };
    QuotaQuestion {
        replicas: replicas.task().replicas,
        takes_turns: workload.runs_in_turns(),
        completions: if request.stored().is_none() { workload.spec.completions } else { None },
        unavailable: if stage.is_started { unavailable } else { None },
        replaces_kept_pods: replicas.are_replaced_from_template(request),
        needs_spare_pod: workload.spec.strategy.needs_spare_pod(),
        may_bring_hang: stage.may_bring_hang,
    }
}

fn history(request: &Request) -> Option<History> {
    let spec = &request.workload.spec;
    let stored_jobs = request.stored().and_then(|stored| stored.spec.kept_jobs).unwrap_or_default();
    Some(History { jobs: spec.kept_jobs?, pods_of_each: spec.completions.unwrap_or(spec.replicas), stored_jobs })
}

fn objects_to_make(request: &Request, changes: &Changes) -> Vec<(Str, bool)> {
    let workload = request.workload;
    let is_new = request.stored().is_none();
    let mut objects = Vec::new();
    // In the webhook, the API server is about to say so itself.
    if is_new && request.origin == Origin::Manifest {
        for known in BUILT_IN.iter().filter(|known| known.kind == workload.kind && known.kind != Kind::Pod) {
            match group_of(known.api_version) {
                "" => {
                    objects.extend([(known.plural.into(), false), (format_smolstr!("count/{}", known.plural), false)])
                }
                group => objects.push((format_smolstr!("count/{}.{group}", known.plural), false)),
            }
        }
    }
    let has_new_revision = (is_new || changes.template == TemplateChange::Changed) && !workload.spec.is_paused;
    match workload.kind {
        Kind::Deployment if has_new_revision => objects.push(("count/replicasets.apps".into(), !is_new)),
        Kind::StatefulSet | Kind::DaemonSet if has_new_revision => {
            objects.push(("count/controllerrevisions.apps".into(), !is_new))
        }
        Kind::CronJob => objects.push(("count/jobs.batch".into(), false)),
        _ => {}
    }
    objects
}

/// A sidecar that requests anything ends a pod's being BestEffort. Returns the mutator if no other shortage is left.
fn doubt_best_effort(
    view: &View,
    workload: &Workload,
    next_pod: &NextPod,
    shortages: &mut Vec<Shortage>,
    rests_on: &mut Kinds,
) -> Option<String> {
    if next_pod.admitted != Admitted::NotYet || !shortages.iter().any(|shortage| shortage.is_for_best_effort) {
        return None;
    }
    rests_on.extend(mutator::EVIDENCE);
    let supplier = supplier(view.cluster, workload, &next_pod.pod.footprint)?;
    if shortages.iter().all(|shortage| shortage.is_for_best_effort) {
        return Some(supplier);
    }
    shortages.retain(|shortage| !shortage.is_for_best_effort);
    None
}

fn remedy(accounts: &[Account], question: &QuotaQuestion, trouble: Trouble) -> Remedy {
    let replicas = question.replicas;
    let fits_afresh = accounts.iter().all(|account| !account.refuses(replicas, World::Now));
    // Where the new pods have to wait in any case, the most that a strategy can do is to end the deadlock.
    let world = if fits_afresh { World::Now } else { World::Emptied };
    let max_unavailable = match question.unavailable {
        Some(current) if trouble != Trouble::NextUpdate => {
            // Letting every replica go at once is Recreate by another name.
            let highest = (current + VALUES_TRIED).min((replicas - 1).max(1));
            (current + 1..=highest).find(|value| accounts.iter().all(|account| account.stall(*value, world).is_none()))
        }
        _ => Some(1),
    };
    Remedy { max_unavailable, afresh: if fits_afresh { Afresh::Fit } else { Afresh::LackRoom } }
}

fn evidence(request: &Request, holdings: &Holdings, accounts: &[Account]) -> Kinds {
    let workload = request.workload;
    let mut kinds = Kinds::from_iter([&resource_quota::KIND, &limit_range::KIND]);
    kinds.extend(request.stored().map(|_| &pod::KIND));
    kinds.extend((workload.kind == Kind::DaemonSet).then_some(&node::KIND));
    kinds.extend((!workload.template.runtime_class.is_empty()).then_some(&runtime_class::KIND));
    kinds.extend(accounts.iter().any(|account| account.quota.has_scopes()).then_some(&priority_class::KIND));
    kinds.extend((holdings.claims.count() > 0).then_some(&persistent_volume_claim::KIND));
    kinds.extend(
        accounts.iter().any(|account| account.resource.contains(".storageclass.")).then_some(&storage_class::KIND),
    );
    kinds
}
