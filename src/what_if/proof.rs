//! Upper bounds on the replacements of a cohort's pods that can run. They are what `stranded` and `blocks` rest on.

use super::cohort::Cohort;
use super::explain::{self, RuleCause};
use super::replacement::Replacement;
use super::results::because;
use super::scenario::Changed;
use crate::cluster::NodeSet;
use crate::cluster::kinds::resource_quota::display;
use crate::dry_run::quota::{Shortage, too_small_for};
use crate::model::quantity::name_amount;
use crate::model::{Footprint, Pod};
use crate::next_pod::Refuser;
use crate::rules::{pods_rejected, policy, quota, unschedulable};
use crate::scheduler::bound::{self, Bound};
use crate::scheduler::ceiling::Surroundings;
use crate::scheduler::new_nodes::Provider;
use crate::scheduler::steps::{Steps, WithinSteps};
use crate::scheduler::{Assumptions, OwnPod, Task};
use crate::view::View;

/// No domain is that far ahead.
const ANY_SKEW: i64 = 1 << 40;

/// A pod that is to be made again.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub old: &'a Footprint,
    pub ordinal: Option<u64>,
}

/// The pods of one cohort.
#[derive(Default)]
pub struct Split<'a> {
    pub kept: Vec<OwnPod<'a>>,
    pub displaced: Vec<OwnPod<'a>>,
    /// The displaced pods, and those that have no node.
    pub wanted: Vec<Wanted<'a>>,
}

pub struct Stranding {
    /// How many are left over by the existing nodes, once every old pod is gone.
    pub on_existing_nodes: u64,
    /// How many are left over whatever the order, and whatever an autoscaler adds.
    pub for_good: u64,
    pub cause: RuleCause,
    pub provider: Option<Provider>,
    /// The sign that a premise fails, if there is one. The figures are then no proof.
    pub doubt: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Prover<'p, 'a> {
    pub changed: &'p Changed<'a>,
    pub view: &'p View<'p>,
    pub cohort: &'p Cohort<'a>,
    /// Nodes that are of no use to its pods.
    pub closed: Option<&'p NodeSet>,
    pub steps: &'p Steps<'p>,
}

impl<'p, 'a> Prover<'p, 'a> {
    fn replacement(&self) -> &'p Replacement<'a> {
        self.cohort.replacement(self.changed.before)
    }

    /// What strands the running pods if all are made again. `None` if nothing that lasts is in the way.
    pub fn if_all_are_replaced(&self, running: &[OwnPod]) -> WithinSteps<Option<Stranding>> {
        let wanted: Vec<_> = running.iter().map(|pod| Wanted { old: pod.footprint, ordinal: pod.ordinal }).collect();
        let assumptions = self.assumptions()?;
        let pod = self.shared_pod();
        let task = Task { kept: running, replicas: running.len() as u64, ..self.task(&pod, &assumptions) };
        let around = Surroundings { pods: &[], closed: self.closed };
        let together = self.stranding(&task, bound::of_all(&task, around)?, task.replicas, 0)?;
        Ok(worse(self.each_alone(&[], &wanted, around)?, together))
    }

    /// What strands the wanted pods, beside the kept ones and `others`. At least `staying` displaced pods never leave.
    pub fn beside_kept_pods(&self, split: &Split, others: &[OwnPod], staying: u64) -> WithinSteps<Option<Stranding>> {
        match self.refused(split) {
            Some(refused) => Ok(Some(refused)),
            None => Ok(worse(self.on_nodes(split, others, staying)?, self.over_quota(split)?)),
        }
    }

    /// What strands the wanted pods once they have been admitted.
    pub fn on_nodes(&self, split: &Split, others: &[OwnPod], staying: u64) -> WithinSteps<Option<Stranding>> {
        let wanted = split.wanted.len() as u64;
        let assumptions = self.assumptions()?;
        let pod = self.shared_pod();
        let kept = split.kept.len() as u64;
        let task = Task {
            kept: &split.kept,
            leaving: &split.displaced,
            replicas: kept + wanted,
            ..self.task(&pod, &assumptions)
        };
        let around = Surroundings { pods: others, closed: self.closed };
        let together = self.stranding(&task, bound::of_replacements(&task, around, staying)?, wanted, kept)?;
        Ok(worse(self.each_alone(&split.kept, &split.wanted, around)?, together))
    }

    /// What is true of every replacement, whichever claims it has.
    fn shared_pod(&self) -> Pod {
        let mut pod = self.replacement().mildest.clone();
        pod.claim_templates.retain(|template| !template.outlives_pod);
        pod
    }

    fn task<'t>(&'t self, pod: &'t Pod, assumptions: &'t Assumptions) -> Task<'t> {
        Task { assumptions, ..self.replacement().task(pod, self.view, self.steps) }
    }

    /// The pods of other workloads that a spread constraint counts may move too, and so fill any domain.
    fn assumptions(&self) -> WithinSteps<Assumptions> {
        let mut assumptions = self.view.settings.assumptions.clone();
        let pod = &self.replacement().mildest;
        let neighbours = self.replacement().task(pod, self.changed.before, self.steps).neighbours();
        for selector in pod.hard_spread().filter_map(|spread| spread.counting_selector()) {
            let counted = neighbours.in_namespace(&pod.footprint.namespace, selector)?;
            let live = counted.iter().filter(|group| !group.footprint.is_terminating).count();
            assumptions.expects_other_workloads |= live > self.cohort.groups.len();
        }
        Ok(assumptions)
    }

    /// The pods whose own claims leave them no node.
    fn each_alone(&self, kept: &[OwnPod], wanted: &[Wanted], around: Surroundings) -> WithinSteps<Option<Stranding>> {
        let replacement = self.replacement();
        if !replacement.differs_by_pod {
            return Ok(None);
        }
        let mut total: Option<Stranding> = None;
        for Wanted { old, ordinal } in wanted {
            let pod = replacement.in_place_of(&replacement.mildest, old, *ordinal, self.view.cluster);
            let pod = bound::with_more_skew(&pod, ANY_SKEW);
            let kept: Vec<_> = kept.iter().map(|pod| OwnPod { ordinal: None, ..*pod }).collect();
            let task = Task {
                kept: &kept,
                replicas: kept.len() as u64 + 1,
                first_ordinal: ordinal.unwrap_or_default(),
                ..self.task(&pod, &self.view.settings.assumptions)
            };
            let Some(mut one) = self.stranding(&task, bound::of_one(&task, around)?, 1, 0)? else { continue };
            if let Some(so_far) = total {
                let (on_existing_nodes, for_good) = (so_far.on_existing_nodes + 1, so_far.for_good + one.for_good);
                let cause = if so_far.for_good >= one.for_good { so_far } else { one };
                one = Stranding { on_existing_nodes, for_good, ..cause };
            }
            total = Some(one);
        }
        Ok(total)
    }

    fn stranding(&self, task: &Task, bound: Option<Bound>, wanted: u64, kept: u64) -> WithinSteps<Option<Stranding>> {
        let Some(bound) = bound else { return Ok(None) };
        let mut why = explain::of_limit(self.changed, self.cohort, task, &bound)?;
        let mut provider = bound.provider.clone();
        let lost_zones = &self.view.cluster.preview.new_node_labels;
        let is_zone_spread =
            task.pod.hard_spread().all(|spread| lost_zones.iter().any(|zone| zone.key == spread.topology_key));
        let is_lost = |nodes: &NodeSet| is_zone_spread && nodes.is_subset(&self.changed.out_of_service);
        if bound.emptiest_domain().is_some_and(is_lost) && provider.take().is_some() {
            why.fix += " An autoscaler helps only if it can add a node in a zone that has none yet.";
        }
        Ok(Some(Stranding {
            on_existing_nodes: (kept + wanted).saturating_sub(bound.room_under_limit).clamp(1, wanted),
            for_good: wanted.saturating_sub(bound.most),
            cause: RuleCause { why, rule: unschedulable::RULE.id },
            provider,
            doubt: self.doubt(),
        }))
    }

    fn refused(&self, split: &Split) -> Option<Stranding> {
        let next = &self.replacement().next;
        let why = next.why_refused()?;
        let rule = match next.certain_refusals().next()?.by {
            Refuser::ApiServer => pods_rejected::RULE.id,
            Refuser::Quota => quota::RULE.id,
            Refuser::Policy => policy::RULE.id,
        };
        Some(self.never_made(split.wanted.len() as u64, RuleCause { why, rule }))
    }

    /// With each quota to itself. A pod that has no node has been admitted already.
    fn over_quota(&self, split: &Split) -> WithinSteps<Option<Stranding>> {
        let replicas = (split.kept.len() + split.wanted.len()) as u64;
        let task = self.task(&self.replacement().mildest, &self.view.settings.assumptions);
        let Some(shortage) = too_small_for(&Task { kept: &split.kept, replicas, ..task })? else { return Ok(None) };
        let Shortage { quota: name, resource, hard, needed, most, .. } = shortage;
        let (hard, needed) = (display(&resource, hard), display(&resource, needed));
        let cause = format!("it needs {}, and ResourceQuota {name} allows {hard}", name_amount(&resource, &needed));
        let why = because(cause, format!("Raise {resource} in the quota to at least {needed}."));
        let left_over = (replicas - most).min(split.displaced.len() as u64);
        Ok((left_over > 0).then(|| self.never_made(left_over, RuleCause { why, rule: quota::RULE.id })))
    }

    fn never_made(&self, pods: u64, cause: RuleCause) -> Stranding {
        Stranding { on_existing_nodes: pods, for_good: pods, cause, provider: None, doubt: self.doubt() }
    }

    fn doubt(&self) -> Option<String> {
        self.replacement().doubt(self.changed.before, self.cohort, true)
    }
}

/// Of two that are as bad, the first.
fn worse(one: Option<Stranding>, other: Option<Stranding>) -> Option<Stranding> {
    let rank = |found: &Option<Stranding>| found.as_ref().map(|found| (found.for_good, found.on_existing_nodes));
    if rank(&other) > rank(&one) { other } else { one }
}
