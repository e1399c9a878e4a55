//! What a workload has and needs of one resource of one quota. Amounts are in thousandths.

use super::QuotaLimit;
use super::claims::Claims;
use crate::cluster::Cluster;
use crate::cluster::kinds::persistent_volume_claim::Claim;
use crate::cluster::kinds::resource_quota::{Quota, Used};
use crate::cluster::pod_index::NamespacePods;
use crate::dry_run::replicas::Created;
use crate::model::{ClaimSpec, Footprint, Str, sizing};
use crate::scheduler::steps::{Steps, WithinSteps, cost};
use crate::scheduler::{Task, World};

/// One object, in thousandths.
const ONE: i128 = 1000;
/// More than a cluster can run.
const MAX_MORE_PODS: u64 = 200_000;
/// More than any quota allows, and little enough to add to.
const MAX_HISTORY: i128 = 1 << 100;

/// All that a workload brings to any quota.
pub struct Holdings<'a> {
    pub task: Task<'a>,
    /// As the API server sees it.
    pub pod: &'a Footprint,
    pub created: Created<'a>,
    pub claims: Claims<'a>,
    /// The other objects that have to be made first: a quota's key for them, and whether an earlier one stays.
    pub objects: Vec<(Str, bool)>,
    /// The controller scales the old revision to the new number of replicas before it rolls.
    pub scales_old_revision: bool,
    /// A DaemonSet that removes no old pod until it has made one for each node that has none.
    pub fills_gaps_first: bool,
    pub history: Option<History>,
}

/// The finished Jobs that a CronJob keeps, and their pods.
#[derive(Clone, Copy)]
pub struct History {
    pub jobs: u64,
    pub pods_of_each: u64,
    /// How many Jobs the stored CronJob may have kept already.
    pub stored_jobs: u64,
}

pub struct Account<'a> {
    pub name: &'a Str,
    pub quota: &'a Quota,
    pub resource: &'a Str,
    pub hard: i128,
    pub used_by_others: i128,
    /// What a new pod adds, with its ephemeral claims.
    pub each_pod: i128,
    /// What a new replica adds in all.
    pub each_replica: i128,
    pub counts_finished_pods: bool,
    /// Claims and other objects that exist, and those that do not yet.
    standing: i128,
    pub unmade: i128,
    staying: Vec<i128>,
    /// Smallest first.
    pub old: Vec<i128>,
    /// With those that the controller may yet make, or be slow to remove. Smallest first.
    old_at_worst: Vec<i128>,
    /// What a CronJob's finished Jobs come to, and how much of that is counted among what others use.
    pub history: i128,
    pub stored_history: i128,
    pub pods_of_each_job: u64,
    replicas: u64,
    fills_gaps_first: bool,
}

impl<'a> Account<'a> {
    /// One for each resource of each quota that the workload adds to.
    pub fn open_all(holdings: &Holdings<'a>) -> WithinSteps<Vec<Self>> {
        let mut accounts = Vec::new();
        for (name, quota) in holdings.task.cluster.objects.sorted_in::<Quota>(&holdings.pod.namespace) {
            for (resource, hard) in &quota.hard {
                accounts.extend(Self::open(holdings, name, quota, resource, *hard)?);
            }
        }
        Ok(accounts)
    }

    fn open(
        holdings: &Holdings<'a>,
        name: &'a Str,
        quota: &'a Quota,
        resource: &'a Str,
        hard: i128,
    ) -> WithinSteps<Option<Self>> {
        let Holdings { task, created, claims, .. } = holdings;
        task.steps.charge(cost::POD + claims.count() * cost::MATCH)?;
        let of_claim = |claim: &ClaimSpec| quota.claim_usage(task.cluster, resource, claim);
        let of_claims = |claims: &[&ClaimSpec]| claims.iter().copied().map(of_claim).sum::<i128>();
        let object = holdings.objects.iter().find(|(key, _)| key == resource && !quota.has_scopes());

        let ephemeral = of_claims(&claims.ephemeral);
        let each_pod = quota.pod_usage(resource, holdings.pod) + ephemeral;
        let wanted: i128 = claims.wanted.iter().map(|(claim, count)| of_claim(claim) * i128::from(*count)).sum();
        let applied = of_claims(&claims.unmade);
        let unmade = wanted + applied + object.map_or(0, |_| ONE);
        if each_pod + unmade == 0 {
            return Ok(None);
        }

        task.steps.charge((created.lasting() + created.going.len()) * cost::POD)?;
        let of_pods = |pods: &[&Footprint], claims: i128| {
            pods.iter().map(|pod| quota.pod_usage(resource, pod) + claims).collect::<Vec<_>>()
        };
        let old_ephemeral = of_claims(&claims.old_ephemeral);
        let staying = of_pods(&created.staying, ephemeral);
        let mut old = of_pods(&created.old, old_ephemeral);
        old.sort_unstable();
        let standing =
            of_claims(&claims.existing) + object.map_or(0, |(_, has_earlier)| ONE * i128::from(*has_earlier));
        let mut old_at_worst = [old.as_slice(), &of_pods(&created.unavailable, old_ephemeral)].concat();
        let of_own_pods: i128 = staying.iter().chain(&old_at_worst).sum();
        let going = of_pods(&created.going, old_ephemeral);
        let used = used(task.cluster, task.steps, &holdings.pod.namespace, quota, resource)?;
        let used_by_others = (used - standing - applied - of_own_pods - going.iter().sum::<i128>()).max(0);
        if holdings.scales_old_revision {
            let unmade = task.replicas.saturating_sub((staying.len() + old.len()) as u64);
            old_at_worst.extend(more_pods_like(
                if old.is_empty() { &going } else { &old },
                unmade,
                hard - used_by_others - standing - of_own_pods,
            ));
        }
        task.steps.charge(old_at_worst.len() * cost::VISIT)?;
        old_at_worst.sort_unstable();
        let counts_finished_pods = resource == "count/pods" || ephemeral > 0;
        let of_jobs = |jobs: u64, pods_of_each: u64| match object {
            Some(_) => i128::from(jobs) * ONE,
            None if counts_finished_pods => (i128::from(jobs) * i128::from(pods_of_each)).saturating_mul(each_pod),
            None => 0,
        };
        let (history, stored_history) =
            holdings.history.map_or((0, 0), |History { jobs, pods_of_each, stored_jobs }| {
                (of_jobs(jobs, pods_of_each).min(MAX_HISTORY), of_jobs(stored_jobs, pods_of_each).min(used_by_others))
            });
        Ok(Some(Self {
            name,
            quota,
            resource,
            hard,
            used_by_others,
            each_pod,
            each_replica: each_pod + claims.wanted.iter().map(|(claim, _)| of_claim(claim)).sum::<i128>(),
            counts_finished_pods,
            standing,
            unmade,
            staying,
            old,
            old_at_worst,
            history,
            stored_history,
            pods_of_each_job: holdings.history.map_or(0, |history| history.pods_of_each),
            replicas: task.replicas,
            fills_gaps_first: holdings.fills_gaps_first,
        }))
    }

    /// What the workload may use.
    pub fn room(&self, world: World) -> i128 {
        if world == World::Now { self.hard - self.used_by_others } else { self.hard }
    }

    pub fn staying(&self) -> u64 {
        self.staying.len() as u64
    }

    /// What it uses with this many pods and no old one. In the emptied world, a pod that stays may be made anew.
    pub fn needed_for(&self, pods: u64, world: World) -> i128 {
        let ceiling = if world == World::Now { i128::MAX } else { self.each_pod };
        let staying: i128 = self.staying.iter().map(|usage| *usage.min(&ceiling)).sum();
        self.standing + self.unmade + staying + i128::from(pods.saturating_sub(self.staying())) * self.each_pod
    }

    /// What it uses once every pod has been made anew.
    pub fn needed_afresh(&self, pods: u64) -> i128 {
        self.standing + self.unmade + i128::from(pods) * self.each_pod
    }

    /// A quota refuses only what adds to it, however far it is exceeded.
    pub fn refuses(&self, pods: u64, world: World) -> bool {
        let adds = self.unmade > 0 || pods > self.staying();
        adds && self.needed_for(pods, world) > self.room(world)
    }

    /// How many replicas are left when enough have gone to free `excess`.
    pub fn replicas_without(&self, excess: i128) -> u64 {
        if self.each_replica == 0 {
            return 0;
        }
        let going = (excess + self.each_replica - 1) / self.each_replica;
        (i128::from(self.replicas) - going).max(0) as u64
    }

    /// The most replicas that the quota holds: beside what other workloads use, or with the quota to themselves.
    pub fn limit(&self, world: World) -> Option<QuotaLimit> {
        let (needed, fewest) = match world {
            _ if self.each_replica == 0 => return None,
            World::Emptied if self.quota.manager.is_some() => return None,
            World::Emptied => (self.needed_afresh(self.replicas), 0),
            World::Now => (self.needed_for(self.replicas, world), self.staying()),
        };
        let more = (self.room(world) - needed).div_euclid(self.each_replica);
        let replicas = (i128::from(self.replicas) + more).clamp(fewest.into(), u64::MAX.into()) as u64;
        Some(QuotaLimit { replicas, quota: self.name.clone(), resource: self.resource.clone() })
    }

    /// The most that each of these pods can ask for beside the others, in round units. A count cannot be lowered, nor a
    /// claim that exists, and huge pages come in their own sizes.
    pub fn affordable(&self, pods: u64) -> i128 {
        let unit = sizing::unit(self.resource);
        if self.standing > 0 || self.each_replica == 0 || self.resource.contains("hugepages-") {
            return 0;
        }
        let fixed = (self.needed_afresh(pods) - i128::from(pods) * self.each_replica).max(0);
        let each = (self.room(World::Now) - fixed).max(0) / i128::from(pods) / unit * unit;
        if self.resource.ends_with("persistentvolumeclaims") || each >= self.each_replica { 0 } else { each }
    }

    /// What is used once the workload has this many pods.
    pub fn used_with(&self, pods: u64) -> Used {
        let own = if pods == 0 { self.standing } else { self.needed_for(pods, World::Now) };
        let amount = self.used_by_others + own + (self.history - self.stored_history).max(0);
        Used { quota: self.name.clone(), resource: self.resource.clone(), amount }
    }

    /// Plays a rolling update, in which old pods leave as early as `unavailable` lets them. In the emptied world the
    /// largest go first, and otherwise the smallest. `None` if it finishes.
    pub fn stall(&self, unavailable: u64, world: World) -> Option<QuotaStall> {
        let unavailable = if self.fills_gaps_first && world == World::Now { unavailable.min(1) } else { unavailable };
        let fewest = self.replicas.saturating_sub(unavailable);
        let old = match world {
            World::Emptied => self.old.clone(),
            World::Now => self.old_at_worst.iter().rev().copied().collect(),
        };
        let without_new_pods = self.needed_for(0, world);
        let mut held_by_old = 0;
        let mut stall: Option<QuotaStall> = None;
        // From the last move back to the first.
        for (new_pods, usage) in (self.staying()..fewest).rev().zip(old) {
            held_by_old += usage;
            let needed = without_new_pods + i128::from(new_pods + 1 - self.staying()) * self.each_pod + held_by_old;
            if self.each_pod > 0 && needed > self.room(world) {
                stall = Some(QuotaStall { new_pods, needed: stall.map_or(needed, |later| later.needed.max(needed)) });
            }
        }
        stall
    }
}

/// The usage of up to `count` further pods, each like one of the `old` ones, that take the most of the `room`.
fn more_pods_like(old: &[i128], count: u64, mut room: i128) -> Vec<i128> {
    let mut more = Vec::new();
    for &usage in old.iter().rev().filter(|usage| **usage > 0) {
        while usage <= room && (more.len() as u64) < count.min(MAX_MORE_PODS) {
            more.push(usage);
            room -= usage;
        }
    }
    more
}

#[derive(Clone, Copy)]
pub struct QuotaStall {
    pub new_pods: u64,
    /// The most that the rollout uses at once.
    pub needed: i128,
}

/// A quota that is new, or new to this resource, has yet to be counted by its controller.
pub fn used(cluster: &Cluster, steps: &Steps, namespace: &str, quota: &Quota, resource: &str) -> WithinSteps<i128> {
    if let Some(used) = quota.used.get(resource) {
        return Ok(*used);
    }
    let mut used = 0;
    for group in cluster.pods.namespace(namespace).into_iter().flat_map(NamespacePods::groups) {
        steps.charge(cost::POD)?;
        used += quota.pod_usage(resource, &group.footprint) * group.members.len() as i128;
    }
    for (_, claim) in cluster.objects.all_in::<Claim>(namespace) {
        steps.charge(cost::POD)?;
        used += quota.claim_usage(cluster, resource, &claim.spec);
    }
    Ok(used)
}
