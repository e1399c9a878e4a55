//! The rollout that an update starts, and the one after it.

use super::remedy::{self, Remedy};
use super::{DryRun, Replicas};
use crate::model::well_known::{REVISION_LABELS, TEMPLATE_GENERATION};
use crate::model::{Polarity, Strategy, Verdict, Workload};
use crate::next_pod::NextPod;
use crate::next_pod::own_pods::UpToDate;
use crate::request::Request;
use crate::scheduler::bound;
use crate::scheduler::reason::Rejection;
use crate::scheduler::rollout::{self, RolloutProgress, UnplacedPods, Update};
use crate::scheduler::steps::WithinSteps;
use crate::scheduler::verdict::scored_placements;
use crate::scheduler::{OwnPod, Task, World};
use crate::view::View;

/// A rollout that does not simply finish.
pub enum Rollout {
    Started {
        progress: RolloutProgress,
        remedy: Remedy,
    },
    /// The next update will hang.
    Latent {
        obstacle: Rejection,
        remedy: Remedy,
    },
}

/// Which rollouts there are to play.
#[derive(Default)]
pub struct RolloutsToPlay {
    /// One starts with this request, or is under way.
    pub is_started: bool,
    /// A hang of the next update is told once, by the change that brings it about.
    pub may_bring_hang: bool,
}

impl RolloutsToPlay {
    pub fn of(request: &Request, replicas: &Replicas) -> Self {
        Self::with_old_pods(request, replicas, !replicas.task().leaving.is_empty())
    }

    /// For a quota, an old pod counts whether or not we know its node.
    pub fn with_old_pods(request: &Request, replicas: &Replicas, has_old_pods: bool) -> Self {
        let spec = &request.workload.spec;
        if spec.is_paused || spec.replicas == 0 {
            return Self::default();
        }
        let mut stage = Self { is_started: false, may_bring_hang: true };
        if let Some(stored) = request.stored() {
            let keeps_strategy = stored.spec.strategy == spec.strategy;
            if replicas.own.up_to_date == UpToDate::All {
                stage.may_bring_hang =
                    request.previous.is_none() || !keeps_strategy || stored.spec.replicas != spec.replicas;
            } else if has_old_pods {
                stage = Self { is_started: true, may_bring_hang: !keeps_strategy };
            } else {
                // No old pod runs, but the old ReplicaSet may yet get one that takes the place of a new one.
                let is_rolling = matches!(spec.strategy, Strategy::Rolling { .. });
                stage.is_started = is_rolling && stored.spec.replicas > 0 && !replicas.own.members.is_empty();
            }
        }
        stage
    }
}

pub fn play(
    view: &View,
    request: &Request,
    next_pod: &NextPod,
    replicas: &Replicas,
    run: &mut DryRun,
) -> WithinSteps<()> {
    let stage = RolloutsToPlay::of(request, replicas);
    let spec = &request.workload.spec;
    let pending = &replicas.pending_old_pods(request.workload);
    // An ordered StatefulSet keeps the pods that it has scaled away until it has all the others.
    let has_gap_beside_old_pods = spec.starts_in_order
        && run.task.missing_replicas() > 0
        && (!pending.is_empty() || run.task.leaving.iter().any(|pod| !pod.footprint.is_terminating));
    if (stage.is_started || has_gap_beside_old_pods)
        && let Some(stored) = request.stored()
    {
        let are_like_new_pods = are_old_pods_like_new(view, next_pod, stored, replicas);
        let unplaced = UnplacedPods { pending, stored_replicas: stored.spec.replicas, are_like_new_pods };
        play_started(&Update { strategy: spec.strategy, fills_gaps_first: spec.starts_in_order, unplaced }, run)?;
    }
    if stage.may_bring_hang && run.outcome.verdict == Verdict::Fits {
        run.rollout = next_update(view, next_pod, request.workload, run)?;
    }
    Ok(())
}

fn play_started(update: &Update, run: &mut DryRun) -> WithinSteps<()> {
    let progress = rollout::judge(&run.task, update)?;
    let (verdict, stall) = match &progress {
        RolloutProgress::Finishes => return Ok(()),
        RolloutProgress::Waits(stall, _) => (Verdict::Pending, stall),
        RolloutProgress::Deadlock(stall) => (Verdict::Unschedulable, stall),
    };
    let new_pods_fit = run.outcome.verdict == Verdict::Fits;
    // Where the new pods have to wait in any case, the most that a strategy can do is to end the deadlock.
    let world = if new_pods_fit { World::Now } else { World::Emptied };
    let max_unavailable = remedy::max_unavailable(&run.task, update, world)?;
    let remedy = Remedy { max_unavailable, afresh: remedy::afresh(&run.task)? };
    let outcome = &mut run.outcome;
    if verdict == Verdict::Unschedulable || new_pods_fit {
        outcome.verdict = verdict;
        outcome.cause = None;
        outcome.premises =
            bound::premises(if verdict == Verdict::Unschedulable { stall.obstacle.as_ref() } else { None });
        outcome.summary = Some(stall.summary.clone());
        outcome.placements = run.task.kept.iter().map(|pod| pod.node).chain(stall.placed.iter().copied()).collect();
    }
    run.rollout = Some(Rollout::Started { progress, remedy });
    Ok(())
}

/// Whether an old pod that has no node yet could go only where a new one can. False if there is no such pod.
fn are_old_pods_like_new(view: &View, next_pod: &NextPod, stored: &Workload, replicas: &Replicas) -> bool {
    let task = replicas.task();
    let revision = task.pod.footprint.revision().map_or("", |revision| revision);
    (replicas.own.running().count() as u64) < stored.spec.replicas.max(task.replicas)
        && !task.pod.selects_by_any(&REVISION_LABELS)
        && !replicas.own.has_several_revisions()
        && next_pod.of_version(view, stored, revision).into_scheduled() == *task.pod
}

fn next_update(view: &View, next_pod: &NextPod, workload: &Workload, run: &DryRun) -> WithinSteps<Option<Rollout>> {
    let strategy = workload.spec.strategy;
    if !strategy.needs_spare_pod() {
        return Ok(None);
    }
    let pod = run.task.pod;
    let tells_revisions_apart = pod.selects_by_any(&REVISION_LABELS) || pod.selects_by_any(&[TEMPLATE_GENERATION]);
    if run.outcome.has_spare_place && !tells_revisions_apart && strategy != Strategy::NodeSurge {
        return Ok(None);
    }
    let next = tells_revisions_apart.then(|| next_pod.of_version(view, workload, "the next revision").into_scheduled());
    // Pods that repel only other revisions may share a node, but the scores spread them over all that the next one needs.
    let repels = pod.footprint.required_terms(Polarity::Repel).next().is_some();
    let scored = if tells_revisions_apart && repels { scored_placements(&run.task)? } else { None };
    let placements = scored.as_ref().unwrap_or(&run.outcome.placements).iter();
    let current: Vec<_> = placements
        .map(|node| OwnPod { footprint: &pod.footprint, node: *node, ordinal: None, is_ready: true })
        .collect();
    let task = Task { pod: next.as_ref().unwrap_or(pod), kept: &[], leaving: &[], ..run.task };
    let Some(obstacle) = rollout::latent_obstacle(&task, strategy, &current)? else { return Ok(None) };
    let update = Update { strategy, fills_gaps_first: false, unplaced: UnplacedPods::default() };
    let max_unavailable = remedy::max_unavailable(&Task { leaving: &current, ..task }, &update, World::Emptied)?;
    let existing: Vec<_> = run.task.kept.iter().chain(run.task.leaving).copied().collect();
    let afresh = remedy::afresh(&Task { leaving: &existing, ..task })?;
    Ok(Some(Rollout::Latent { obstacle, remedy: Remedy { max_unavailable, afresh } }))
}
