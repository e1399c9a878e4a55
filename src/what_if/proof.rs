//! Upper bounds on the replacements of a cohort's pods that can run. They are what `stranded` and `blocks` rest on.

use super::cohort::{Cohort, Controller};
use super::explain::{self, Cause};
use super::replacement::Replacement;
use super::scenario::Changed;
use crate::cluster::NodeSet;
use crate::cluster::kinds::resource_quota::{Quota, display};
use crate::model::pod::{Footprint, Pod};
use crate::model::quantity::name_amount;
use crate::rules::{pods_rejected, quota, unschedulable};
use crate::scheduler::budget::{Budget, Budgeted};
use crate::scheduler::ceiling::Surroundings;
use crate::scheduler::displaced::{self, Bound};
use crate::scheduler::new_nodes::Provider;
use crate::scheduler::wording::Explanation;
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
    pub cause: Cause,
    pub provider: Option<Provider>,
}

/// A Job's pods end, so one place is enough for all of them.
pub fn takes_turns(cohort: &Cohort) -> bool {
    cohort.controller == Controller::Job || cohort.workload.is_some_and(|workload| workload.runs_in_turns())
}

#[derive(Clone, Copy)]
pub struct Prover<'p, 'a> {
    pub changed: &'p Changed<'a>,
    pub view: &'p View<'p>,
    pub cohort: &'p Cohort<'a>,
    /// Nodes that are of no use to its pods.
    pub closed: Option<&'p NodeSet>,
    pub budget: &'p Budget<'p>,
}

impl<'p, 'a> Prover<'p, 'a> {
    fn replacement(&self) -> &'p Replacement<'a> {
        self.cohort.replacement(self.changed.before)
    }

    /// `None` if nothing that lasts is in the way.
    pub fn if_all_are_replaced(&self, running: &[OwnPod]) -> Budgeted<Option<Stranding>> {
        let wanted: Vec<_> = running.iter().map(|pod| Wanted { old: pod.footprint, ordinal: pod.ordinal }).collect();
        let assumptions = self.assumptions()?;
        let pod = self.shared_pod();
        let task = Task { kept: running, replicas: running.len() as u64, ..self.task(&pod, &assumptions) };
        let around = Surroundings { pods: &[], closed: self.closed };
        let together = self.stranding(&task, displaced::of_all(&task, around)?, task.replicas, 0)?;
        Ok(worse(self.each_alone(&[], &wanted, around)?, together))
    }

    /// The same for the wanted pods, beside the kept ones and `others`. At least `staying` displaced pods never leave.
    pub fn beside_kept_pods(&self, split: &Split, others: &[OwnPod], staying: u64) -> Budgeted<Option<Stranding>> {
        match self.refused(split) {
            Some(refused) => Ok(Some(refused)),
            None => Ok(worse(self.on_nodes(split, others, staying)?, self.over_quota(split))),
        }
    }

    /// The same once the pods have been admitted.
    pub fn on_nodes(&self, split: &Split, others: &[OwnPod], staying: u64) -> Budgeted<Option<Stranding>> {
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
        let together = self.stranding(&task, displaced::of_replacements(&task, around, staying)?, wanted, kept)?;
        Ok(worse(self.each_alone(&split.kept, &split.wanted, around)?, together))
    }

    /// What is true of every replacement, whichever claims it has.
    fn shared_pod(&self) -> Pod {
        let mut pod = self.replacement().mildest.clone();
        pod.claim_templates.retain(|template| !template.outlives_pod);
        pod
    }

    fn task<'t>(&'t self, pod: &'t Pod, assumptions: &'t Assumptions) -> Task<'t> {
        Task { assumptions, ..self.replacement().task(pod, self.view, self.budget) }
    }

    /// The pods of other workloads that a spread constraint counts may move too, and so fill any domain.
    fn assumptions(&self) -> Budgeted<Assumptions> {
        let mut assumptions = self.view.settings.assumptions.clone();
        let pod = &self.replacement().mildest;
        let neighbours = self.replacement().task(pod, self.changed.before, self.budget).neighbours();
        for selector in pod.hard_spread().filter_map(|spread| spread.counting_selector()) {
            let counted = neighbours.in_namespace(&pod.footprint.namespace, selector)?;
            let live = counted.iter().filter(|group| !group.footprint.is_terminating).count();
            assumptions.expects_other_workloads |= live > self.cohort.groups.len();
        }
        Ok(assumptions)
    }

    /// The pods whose own claims leave them no node.
    fn each_alone(&self, kept: &[OwnPod], wanted: &[Wanted], around: Surroundings) -> Budgeted<Option<Stranding>> {
        let replacement = self.replacement();
        let mut total: Option<Stranding> = None;
        for Wanted { old, ordinal } in wanted.iter().filter(|_| replacement.differs_by_pod) {
            let pod = replacement.in_place_of(&replacement.mildest, old, *ordinal, self.view.cluster);
            let pod = displaced::with_more_skew(&pod, ANY_SKEW);
            let kept: Vec<_> = kept.iter().map(|pod| OwnPod { ordinal: None, ..*pod }).collect();
            let task = Task {
                kept: &kept,
                replicas: kept.len() as u64 + 1,
                first_ordinal: ordinal.unwrap_or_default(),
                ..self.task(&pod, &self.view.settings.assumptions)
            };
            let Some(mut one) = self.stranding(&task, displaced::of_one(&task, around)?, 1, 0)? else { continue };
            if let Some(so_far) = total {
                let (on_existing_nodes, for_good) = (so_far.on_existing_nodes + 1, so_far.for_good + one.for_good);
                let cause = if so_far.for_good >= one.for_good { so_far } else { one };
                one = Stranding { on_existing_nodes, for_good, ..cause };
            }
            total = Some(one);
        }
        Ok(total)
    }

    fn stranding(&self, task: &Task, bound: Bound, wanted: u64, kept: u64) -> Budgeted<Option<Stranding>> {
        let Some(limit) = bound.limit else { return Ok(None) };
        let mut why = explain::of_limit(self.changed, self.cohort, task, &limit)?;
        let mut provider = bound.provider;
        let lost_zones = &self.view.cluster.preview.new_node_labels;
        let is_zone_spread =
            task.pod.hard_spread().all(|spread| lost_zones.iter().any(|zone| zone.key == spread.topology_key));
        let is_lost = |nodes: &NodeSet| is_zone_spread && nodes.is_subset(&self.changed.out_of_service);
        if limit.emptiest_domain().is_some_and(is_lost) && provider.take().is_some() {
            why.fix += " An autoscaler helps only if it can add a node in a zone that has none yet.";
        }
        Ok(Some(Stranding {
            on_existing_nodes: (kept + wanted).saturating_sub(limit.most).clamp(1, wanted),
            for_good: wanted - bound.most,
            cause: Cause { why, rule: unschedulable::RULE.id },
            provider,
        }))
    }

    fn refused(&self, split: &Split) -> Option<Stranding> {
        let refusal = self.replacement().refusal.as_ref()?;
        let cause = format!("the API server will refuse a new pod, as {}", refusal.cause);
        let why = Explanation { path: refusal.path.clone(), cause, fix: refusal.fix.clone() };
        let rule = if refusal.is_by_quota { quota::RULE.id } else { pods_rejected::RULE.id };
        Some(never_made(split.wanted.len() as u64, Cause { why, rule }))
    }

    /// With each quota to itself. A pod that has no node has been admitted already.
    fn over_quota(&self, split: &Split) -> Option<Stranding> {
        let pod = &self.replacement().mildest.footprint;
        let wanted = split.wanted.len() as i128;
        let mut worst = None;
        for (name, quota) in self.view.cluster.objects.sorted_in::<Quota>(&pod.namespace) {
            for (resource, hard) in quota.hard.iter().filter(|_| !quota.is_elastic) {
                let each = quota.pod_usage(resource, pod);
                let kept: i128 = split.kept.iter().map(|pod| quota.pod_usage(resource, pod.footprint)).sum();
                let needed = kept + wanted * each;
                if each == 0 || needed <= *hard {
                    continue;
                }
                let (hard_text, needed_text) = (display(resource, *hard), display(resource, needed));
                let why = Explanation {
                    path: String::new(),
                    cause: format!(
                        "it needs {}, and ResourceQuota {name} allows {hard_text}",
                        name_amount(resource, &needed_text)
                    ),
                    fix: format!("Raise {resource} in the quota to at least {needed_text}."),
                };
                let left_over = (wanted - (hard - kept).max(0) / each) as u64;
                let left_over = left_over.min(split.displaced.len() as u64);
                if left_over > 0 {
                    worst = worse(worst, Some(never_made(left_over, Cause { why, rule: quota::RULE.id })));
                }
            }
        }
        worst
    }
}

fn never_made(pods: u64, cause: Cause) -> Stranding {
    Stranding { on_existing_nodes: pods, for_good: pods, cause, provider: None }
}

/// The first, if they are as bad.
fn worse(one: Option<Stranding>, other: Option<Stranding>) -> Option<Stranding> {
    let rank = |found: &Option<Stranding>| found.as_ref().map(|found| (found.for_good, found.on_existing_nodes));
    if rank(&other) > rank(&one) { other } else { one }
}
