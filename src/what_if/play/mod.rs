//! Plays one order of events: pods leave as their budgets allow, and their replacements are admitted and scheduled.

mod preemption;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use smol_str::format_smolstr;

use super::Study;
use super::cohort::Controller;
use super::disruption::BudgetId;
use super::roster::{CohortId, PodId, Roster};
use crate::cluster::kinds::pod::Readiness;
use crate::cluster::pod_index::Group;
use crate::cluster::{Cluster, Map, NodeId, NodeSet};
use crate::model::well_known::HOSTNAME;
use crate::model::{Footprint, Str};
use crate::sandbox::{NewPod, Refused, Sandbox};
use crate::scheduler::dice::Dice;
use crate::scheduler::steps::{Steps, WithinSteps, cost};
use crate::view::View;

/// What has become of a pod that has left its node, or had none.
#[derive(Clone, Debug)]
pub enum Fate {
    /// Nothing makes the pod again.
    Ended,
    Replaced(NodeId, Readiness),
    Held(HeldAt),
}

#[derive(Clone, Debug)]
pub enum HeldAt {
    /// The controller has yet to try.
    New,
    Refused(Refused),
    /// A StatefulSet waits for this earlier pod.
    Ordinal(Str),
    /// The pod has been admitted.
    NoNode,
}

pub struct Play<'p, 'a> {
    pub study: &'p Study<'a>,
    pub sandbox: Sandbox,
    pub fates: BTreeMap<PodId, Fate>,
    /// Pods that had not been displaced, each with the one that took its place.
    pub preempted: BTreeMap<PodId, PodId>,
    /// Another order could have ended otherwise.
    pub is_tight: bool,
    pub dice: Dice,
    pub steps: &'p Steps<'p>,
    pub order: u64,
    /// Where a replacement would be of no use, although the scheduler may put it there.
    pub useless: &'p NodeSet,
    queue: Vec<PodId>,
    arrivals: Map<NodeId, Vec<PodId>>,
    gained_healthy: Map<BudgetId, i64>,
    /// Nothing that happens later gives these a victim.
    without_victims: foldhash::HashSet<CohortId>,
}

impl<'p, 'a> Play<'p, 'a> {
    /// `cluster` has the study's pods. Each `order` is another guess at what the scheduler sees first, and draws.
    pub fn new(
        study: &'p Study<'a>,
        cluster: &Cluster,
        useless: &'p NodeSet,
        order: u64,
        steps: &'p Steps<'p>,
    ) -> Self {
        Self {
            study,
            sandbox: Sandbox::over(cluster),
            fates: BTreeMap::new(),
            preempted: BTreeMap::new(),
            is_tight: false,
            dice: Dice::new(order),
            steps,
            order,
            useless,
            queue: Vec::new(),
            arrivals: Map::default(),
            gained_healthy: Map::default(),
            without_victims: foldhash::HashSet::default(),
        }
    }

    pub fn view(&self) -> View<'_> {
        View { cluster: self.sandbox.cluster(), ..*self.study.view }
    }

    /// The pod, or its replacement, as it now weighs on its node.
    pub fn footprint(&self, pod: PodId) -> &'p Footprint {
        let roster = &self.study.roster;
        if self.fates.contains_key(&pod) {
            &roster.cohort_of(pod).replacement(self.study.view).pod().footprint
        } else {
            roster.pods[pod].footprint
        }
    }

    pub fn pods_on(&self, node: NodeId) -> impl Iterator<Item = PodId> {
        let staying = self.study.roster.on_node(node).iter().filter(|pod| !self.fates.contains_key(pod));
        staying.chain(self.arrivals.get(&node).into_iter().flatten()).copied()
    }

    pub fn healthy(&self, budget: BudgetId) -> i64 {
        self.study.disruptions.budgets[budget].healthy + self.gained_healthy.get(&budget).copied().unwrap_or_default()
    }

    pub fn readiness(&self, pod: PodId) -> Readiness {
        match self.fates.get(&pod) {
            None => self.study.roster.pods[pod].readiness,
            Some(Fate::Replaced(_, readiness)) => *readiness,
            Some(Fate::Ended | Fate::Held(_)) => Readiness::Pending,
        }
    }

    fn count_health(&mut self, pod: PodId, sign: i64) {
        if self.readiness(pod) == Readiness::Ready {
            for budget in self.study.disruptions.covering(pod) {
                *self.gained_healthy.entry(*budget).or_default() += sign;
            }
        }
    }

    /// Takes the pod from its node, and has it wait for its replacement if it gets one.
    pub fn remove(&mut self, pod: PodId) -> WithinSteps<()> {
        let existing = &self.study.roster.pods[pod];
        self.count_health(pod, -1);
        if let Some(Fate::Replaced(node, _)) = self.fates.get(&pod) {
            self.arrivals.entry(*node).or_default().retain(|other| *other != pod);
        }
        self.sandbox.remove(&existing.footprint.namespace, existing.group.id, existing.name, self.steps)?;
        let controller = self.study.roster.cohort_of(pod).controller;
        if controller == Controller::None || controller.belongs_to_node() {
            self.fates.insert(pod, Fate::Ended);
        } else {
            self.fates.insert(pod, Fate::Held(HeldAt::New));
            self.queue.push(pod);
        }
        Ok(())
    }

    /// A terminating pod no longer counts for spread. It still attracts and repels others, and for some minutes uses quota.
    pub fn leave_terminating(&mut self, pod: PodId) -> WithinSteps<()> {
        let existing = &self.study.roster.pods[pod];
        let Some(node) = existing.node else { return Ok(()) };
        let footprint = Arc::new(Footprint { is_terminating: true, ..existing.footprint.clone() });
        let name = format_smolstr!("{} (terminating)", existing.name);
        self.sandbox.add(NewPod { name, footprint, readiness: Readiness::Unready }, Some(node), self.steps)
    }

    /// Goes on until nothing more can be evicted or placed. Returns the pods whose eviction is still refused.
    pub fn run(&mut self, mut to_evict: Vec<PodId>) -> WithinSteps<Vec<PodId>> {
        if self.order > 0 {
            to_evict.sort_by_cached_key(|_| self.dice.below(usize::MAX));
        }
        loop {
            let waiting = to_evict.len();
            for pod in std::mem::take(&mut to_evict) {
                self.steps.charge(cost::MATCH)?;
                if self.fates.contains_key(&pod) {
                    // A preemption has taken it.
                } else if self.study.disruptions.allow_eviction(pod, self.readiness(pod), |id| self.healthy(id)) {
                    self.remove(pod)?;
                } else {
                    to_evict.push(pod);
                }
            }
            if !self.schedule()? && to_evict.len() == waiting {
                return Ok(to_evict);
            }
        }
    }

    /// Tries each waiting pod once. Returns whether any got a node.
    fn schedule(&mut self) -> WithinSteps<bool> {
        let roster = &self.study.roster;
        let mut queue = std::mem::take(&mut self.queue);
        self.sort(&mut queue);
        let are_alike = |one: &PodId, other: &PodId| {
            let cohort = roster.cohort_of(*one);
            roster.pods[*one].cohort == roster.pods[*other].cohort
                && cohort.controller != Controller::StatefulSet
                && !cohort.replacement(self.study.view).differs_by_pod
        };
        let mut has_placed = false;
        for batch in queue.chunk_by(are_alike) {
            let mut admitted = Vec::new();
            for pod in batch {
                let hold = self.admit(*pod)?;
                admitted.extend(matches!(hold, HeldAt::NoNode).then_some(*pod));
                self.fates.insert(*pod, Fate::Held(hold));
            }
            has_placed |= self.place(&admitted)?;
        }
        queue.retain(|pod| matches!(self.fates.get(pod), Some(Fate::Held(hold)) if !matches!(hold, HeldAt::New)));
        self.queue.extend(queue);
        Ok(has_placed)
    }

    /// The scheduler takes the highest priority first, but only of the pods that have reached it.
    fn sort(&mut self, queue: &mut [PodId]) {
        let order = self.order;
        queue.sort_by_cached_key(|pod| {
            let footprint = self.footprint(*pod);
            let size = footprint.demand.scored[0];
            let position = match order {
                // Small pods that spread out first leave the least room for large ones.
                0 => size,
                1 => -size,
                _ => self.dice.below(u32::MAX as usize) as i64,
            };
            let priority = if order % 4 == 3 { 0 } else { footprint.priority };
            (Reverse(priority), position, self.study.roster.pods[*pod].cohort, self.study.roster.ordinal(*pod))
        });
    }

    /// Has the controller make the replacement, unless it has. Returns where that is held next.
    fn admit(&mut self, pod: PodId) -> WithinSteps<HeldAt> {
        if matches!(self.fates.get(&pod), Some(Fate::Held(HeldAt::NoNode))) {
            return Ok(HeldAt::NoNode);
        }
        let replacement = self.study.roster.cohort_of(pod).replacement(self.study.view);
        if let Some(earlier) = self.unready_earlier_ordinal(pod)? {
            return Ok(HeldAt::Ordinal(earlier));
        }
        let ordinal = self.study.roster.ordinal(pod).unwrap_or_default();
        let admitted = self.sandbox.admit(&replacement.next, ordinal, self.steps)?;
        self.is_tight |= matches!(admitted, Err(Refused::Quota(_)));
        Ok(admitted.map_or_else(HeldAt::Refused, |()| HeldAt::NoNode))
    }

    fn unready_earlier_ordinal(&self, pod: PodId) -> WithinSteps<Option<Str>> {
        let roster = &self.study.roster;
        if !roster.cohort_of(pod).workload.is_some_and(|workload| workload.spec.starts_in_order) {
            return Ok(None);
        }
        let cohort = roster.cohort_of(pod);
        let siblings = roster.in_workload_of(roster.pods[pod].cohort);
        self.steps.charge(siblings.len() * cost::VISIT)?;
        let has_gap = cohort.workload.is_some_and(|workload| (siblings.len() as u64) < workload.spec.replicas);
        let unready = siblings.filter(|other| self.readiness(*other) != Readiness::Ready);
        let mut names: Vec<&Str> = unready.map(|other| roster.pods[other].name).collect();
        if has_gap && let Some(pods) = self.study.view.cluster.pods.namespace(&cohort.subject.namespace) {
            let is_stuck =
                |group: &&Group| group.footprint.is_terminating && group.footprint.owner == cohort.example.owner;
            names.extend(pods.groups().filter(is_stuck).flat_map(|group| &group.members).map(|member| &member.name));
        }
        let first = names.into_iter().min_by_key(|name| cohort.ordinal(name));
        Ok(first.filter(|first| cohort.ordinal(first) < roster.ordinal(pod)).cloned())
    }

    /// The pods are alike. Returns whether any got a node.
    fn place(&mut self, pods: &[PodId]) -> WithinSteps<bool> {
        let Some(&first) = pods.first() else { return Ok(false) };
        let Study { roster, view, .. } = self.study;
        let cohort = roster.pods[first].cohort;
        let replacement = roster.cohorts[cohort].replacement(view);
        let ordinal = roster.ordinal(first);
        let next = replacement.in_place_of(replacement.pod(), roster.pods[first].footprint, ordinal, view.cluster);
        // A pod without an ordinal still needs a name of its own for each ephemeral claim.
        let ordinals: Vec<u64> = pods.iter().map(|pod| roster.ordinal(*pod).unwrap_or(*pod as u64)).collect();
        let task = replacement.task(&next, view, self.steps);
        let has_rule_across_nodes = next.hard_spread().next().is_some()
            || next.footprint.terms.iter().any(|term| term.weight.is_none() && term.topology_key != HOSTNAME);
        let study = self.study;
        let mut done = 0;
        while done < pods.len() {
            let stored = |position: usize| as_stored(study, pods[done + position], &next.footprint);
            let placed = self.sandbox.place(&task, &ordinals[done..], self.useless, &self.dice, stored)?;
            self.is_tight |= has_rule_across_nodes || placed.fewest_choices <= self.fates.len();
            for node in placed.nodes {
                self.note_arrival(pods[done], node);
                done += 1;
            }
            let Some(&pod) = pods.get(done) else { break };
            let may_preempt = next.may_preempt && !next.skips_scheduler() && !self.without_victims.contains(&cohort);
            let found = if may_preempt { preemption::find(self, cohort, &next, ordinals[done])? } else { None };
            let Some((node, victims)) = found else {
                self.without_victims.extend((!replacement.differs_by_pod).then_some(cohort));
                break;
            };
            for victim in victims {
                if !self.fates.contains_key(&victim) {
                    self.preempted.insert(victim, pod);
                }
                self.remove(victim)?;
            }
            self.sandbox.reserve(&next, &ordinals[done..], &[node], self.steps)?;
            self.sandbox.add_admitted(as_stored(study, pod, &next.footprint), Some(node));
            self.note_arrival(pod, node);
            done += 1;
        }
        Ok(done > 0)
    }

    fn note_arrival(&mut self, pod: PodId, node: NodeId) {
        self.fates.insert(pod, Fate::Replaced(node, readiness_of_replacement(&self.study.roster, pod)));
        self.arrivals.entry(node).or_default().push(pod);
        self.count_health(pod, 1);
    }
}

/// The replacement takes the name of the pod that it replaces.
pub fn as_stored(study: &Study, pod: PodId, next: &Footprint) -> NewPod {
    let existing = &study.roster.pods[pod];
    let old = existing.footprint;
    let footprint = Footprint {
        labels: study.roster.cohort_of(pod).replacement(study.view).labels_in_place_of(old),
        owner: old.owner.clone(),
        spec: old.spec.clone(),
        containers: old.containers.clone(),
        ..next.clone()
    };
    NewPod {
        name: existing.name.clone(),
        footprint: Arc::new(footprint),
        readiness: readiness_of_replacement(&study.roster, pod),
    }
}

/// What keeps all of a workload's pods from being ready will keep the next one too.
fn readiness_of_replacement(roster: &Roster, pod: PodId) -> Readiness {
    let existing = &roster.pods[pod];
    let is_broken = existing.node.is_some()
        && roster.in_cohort(existing.cohort).all(|other| roster.pods[other].readiness != Readiness::Ready);
    if is_broken { existing.readiness } else { Readiness::Ready }
}
