//! What one resource of one quota does to a workload's replicas, its rollout and the one after.

use super::account::Account;
use crate::model::Str;
use crate::scheduler::World;
use crate::scheduler::bound::Premise;

/// From the mildest to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// The next update will find no room to surge.
    NextUpdate,
    /// Every replica exists, and not all could be made again.
    NextPod,
    /// A CronJob's finished Jobs go on counting, and leave nothing for a later one.
    FinishedJobs,
    /// What others use keeps a rollout waiting.
    RolloutWaits,
    /// A Job's pods cannot all exist at once.
    Turns,
    /// A Job's finished pods go on counting, and leave nothing for its last ones.
    FinishedPods,
    /// What others use keeps replicas from being made.
    UsedUp,
    /// The rollout cannot finish even with the quota to itself.
    Deadlock,
    /// The replicas cannot all be made even with the quota to themselves.
    TooSmall,
}

#[derive(Clone, Debug)]
pub struct Shortage {
    pub trouble: Trouble,
    pub quota: Str,
    /// What sets the quota's bounds, if no person does.
    pub manager: Option<&'static str>,
    pub resource: Str,
    /// In thousandths, as are the next three.
    pub hard: i128,
    pub used_by_others: i128,
    pub needed: i128,
    /// Zero where it is not the replicas that count.
    pub each_replica: i128,
    /// What each replica could ask for instead. Zero where no smaller pod would do.
    pub affordable: i128,
    /// A pod that requested anything would be outside the quota.
    pub is_for_best_effort: bool,
    /// How many pods of the template there can be.
    pub most: u64,
}

impl Shortage {
    /// `None` unless the shortage is a proof.
    pub fn premise(&self) -> Option<Premise> {
        let is_proof = matches!(self.trouble, Trouble::NextPod | Trouble::Deadlock | Trouble::TooSmall);
        is_proof.then(|| Premise::PodUsesQuota { quota: self.quota.clone(), resource: self.resource.clone() })
    }
}

/// What is asked of every quota.
#[derive(Default)]
pub struct QuotaQuestion {
    pub replicas: u64,
    pub takes_turns: bool,
    /// For a new Job.
    pub completions: Option<u64>,
    /// For a rollout that is under way or starts now: how many pods may be missing during it.
    pub unavailable: Option<u64>,
    pub replaces_kept_pods: bool,
    pub needs_spare_pod: bool,
    /// The user has yet to hear of it if the next update will hang.
    pub may_bring_hang: bool,
}

pub fn find(account: &Account, question: &QuotaQuestion) -> Option<Shortage> {
    let (trouble, needed, most) = of_replicas(account, question, World::Emptied)
        .or_else(|| of_rollout(account, question, World::Emptied))
        .or_else(|| of_finished_pods(account, question))
        .or_else(|| of_replicas(account, question, World::Now))
        .or_else(|| of_rollout(account, question, World::Now))
        .or_else(|| of_finished_jobs(account, question))
        .or_else(|| of_next_pod(account, question))
        .or_else(|| of_next_update(account, question))?;
    let pods = if trouble == Trouble::TooSmall && question.takes_turns { 1 } else { question.replicas };
    Some(Shortage {
        trouble,
        quota: account.name.clone(),
        manager: account.quota.manager,
        resource: account.resource.clone(),
        hard: account.hard,
        used_by_others: account.used_by_others
            - if trouble == Trouble::FinishedJobs { account.stored_history } else { 0 },
        needed,
        each_replica: account.each_replica,
        affordable: account.affordable(pods),
        is_for_best_effort: account.quota.is_for_best_effort(),
        most,
    })
}

/// The trouble, what is needed, and how many pods there can be.
type Shortfall = Option<(Trouble, i128, u64)>;

fn of_replicas(account: &Account, question: &QuotaQuestion, world: World) -> Shortfall {
    let is_proof = world == World::Emptied;
    let pods = if is_proof && question.takes_turns { 1 } else { question.replicas };
    if !account.refuses(pods, world) || is_proof && account.quota.manager.is_some() {
        return None;
    }
    let excess = account.needed_for(question.replicas, world) - account.room(world);
    let most = account.replicas_without(excess).max(account.staying()).min(question.replicas - 1);
    let trouble = match world {
        World::Emptied => Trouble::TooSmall,
        World::Now if question.takes_turns && most > 0 => Trouble::Turns,
        World::Now => Trouble::UsedUp,
    };
    Some((trouble, account.needed_for(pods, world), most))
}

fn of_finished_pods(account: &Account, question: &QuotaQuestion) -> Shortfall {
    let completions = question.completions?;
    if !account.counts_finished_pods || account.each_pod == 0 {
        return None;
    }
    let needed = account.needed_for(completions, World::Now);
    let most = (account.room(World::Now) / account.each_pod).clamp(0, question.replicas.into()) as u64;
    (needed > account.room(World::Now) && most > 0).then_some((Trouble::FinishedPods, needed, most))
}

fn of_finished_jobs(account: &Account, question: &QuotaQuestion) -> Shortfall {
    let needed = account.history + account.needed_for(account.pods_of_each_job, World::Now);
    let is_short = account.history > 0 && needed > account.room(World::Now) + account.stored_history;
    is_short.then_some((Trouble::FinishedJobs, needed, question.replicas))
}

fn of_rollout(account: &Account, question: &QuotaQuestion, world: World) -> Shortfall {
    let stall = account.stall(question.unavailable?, world)?;
    match world {
        World::Emptied if account.quota.manager.is_some() => None,
        World::Emptied => Some((Trouble::Deadlock, stall.needed, stall.new_pods)),
        World::Now => Some((Trouble::RolloutWaits, stall.needed, stall.new_pods)),
    }
}

fn of_next_pod(account: &Account, question: &QuotaQuestion) -> Shortfall {
    let needed = account.needed_afresh(if question.takes_turns { 1 } else { question.replicas });
    let is_short =
        question.replaces_kept_pods && account.each_pod > 0 && needed > account.hard && account.quota.manager.is_none();
    is_short.then_some((Trouble::NextPod, needed, question.replicas))
}

fn of_next_update(account: &Account, question: &QuotaQuestion) -> Shortfall {
    let has_grown =
        question.unavailable.is_some() && account.old.last().is_some_and(|largest| *largest < account.each_pod);
    let needed = account.needed_for(question.replicas + 1, World::Now);
    let is_short = question.needs_spare_pod
        && (question.may_bring_hang || has_grown)
        && account.each_pod > 0
        && needed > account.room(World::Now);
    is_short.then_some((Trouble::NextUpdate, needed, question.replicas))
}
