//! Plays one order of events: pods leave as their budgets allow, and their replacements are admitted and scheduled.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use smol_str::format_smolstr;

use super::Study;
use super::cohort::Controller;
use super::disruption::BudgetId;
use super::preemption;
use super::quota_ledger::{Account, QuotaLedger};
use super::roster::{CohortId, PodId};
use crate::cluster::kinds::pod::{self, Readiness};
use crate::cluster::pod_index::Group;
use crate::cluster::store::Store;
use crate::cluster::{Cluster, Map, NodeId, NodeSet};
use crate::model::Str;
use crate::model::pod::Footprint;
use crate::model::well_known::HOSTNAME;
use crate::scheduler::budget::{Budget, Budgeted, cost};
use crate::scheduler::placer::{Dice, Placer};
use crate::view::View;

/// What has become of a pod that has left its node, or had none.
#[derive(Clone, Debug)]
pub enum Fate {
    /// Nothing makes it again.
    Ended,
    Replaced(NodeId, Readiness),
    Held(Hold),
}

#[derive(Clone, Debug)]
pub enum Hold {
    /// It has yet to be tried.
    New,
    Refused,
    Quota(Account),
    /// A StatefulSet waits for this earlier pod.
    Ordinal(Str),
    /// It has been admitted.
    NoNode,
}

pub struct Play<'p, 'a> {
    pub study: &'p Study<'a>,
    pub store: Store,
    pub fates: BTreeMap<PodId, Fate>,
    /// Pods that had not been displaced, each with the one that took its place.
    pub preempted: BTreeMap<PodId, PodId>,
    /// Another order could have ended otherwise.
    pub is_tight: bool,
    pub quotas: QuotaLedger<'p>,
    pub dice: Dice,
    pub budget: &'p Budget<'p>,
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
        budget: &'p Budget<'p>,
    ) -> Self {
        Self {
            study,
            store: Store::over(cluster),
            fates: BTreeMap::new(),
            preempted: BTreeMap::new(),
            is_tight: false,
            quotas: QuotaLedger::new(study.view.cluster, budget),
            dice: Dice::new(order),
            budget,
            order,
            useless,
            queue: Vec::new(),
            arrivals: Map::default(),
            gained_healthy: Map::default(),
            without_victims: foldhash::HashSet::default(),
        }
    }

    pub fn view(&self) -> View<'_> {
        View { cluster: self.store.cluster(), ..*self.study.view }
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
    pub fn remove(&mut self, pod: PodId) -> Budgeted<()> {
        self.budget.charge(cost::POD)?;
        let existing = &self.study.roster.pods[pod];
        let namespace = &existing.footprint.namespace;
        self.count_health(pod, -1);
        self.quotas.count(self.footprint(pod), -1)?;
        match self.fates.get(&pod) {
            Some(Fate::Replaced(node, _)) => self.arrivals.entry(*node).or_default().retain(|other| *other != pod),
            _ => self.store.adopt_pod(namespace, existing.group, existing.name),
        }
        self.store.remove(&pod::KIND, namespace, existing.name);

        let controller = self.study.roster.cohort_of(pod).controller;
        if controller == Controller::None || controller.belongs_to_node() {
            self.fates.insert(pod, Fate::Ended);
        } else {
            self.fates.insert(pod, Fate::Held(Hold::New));
            self.queue.push(pod);
        }
        Ok(())
    }

    /// A terminating pod no longer counts for spread. It still attracts and repels others, and for some minutes uses quota.
    pub fn leave_terminating(&mut self, pod: PodId) -> Budgeted<()> {
        let existing = &self.study.roster.pods[pod];
        let Some(node) = existing.node else { return Ok(()) };
        let footprint = Footprint { is_terminating: true, ..existing.footprint.clone() };
        let name = format_smolstr!("{} (terminating)", existing.name);
        self.store.apply_pod(&name, &footprint, self.study.view.cluster.nodes.name(node), Readiness::Unready);
        self.quotas.count(existing.footprint, 1)
    }

    /// Goes on until nothing more can be evicted or placed. Returns the pods whose eviction is still refused.
    pub fn run(&mut self, mut to_evict: Vec<PodId>) -> Budgeted<Vec<PodId>> {
        if self.order > 0 {
            to_evict.sort_by_cached_key(|_| self.dice.below(usize::MAX));
        }
        loop {
            let waiting = to_evict.len();
            for pod in std::mem::take(&mut to_evict) {
                self.budget.charge(cost::MATCH)?;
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
    fn schedule(&mut self) -> Budgeted<bool> {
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
                admitted.extend(matches!(hold, Hold::NoNode).then_some(*pod));
                self.fates.insert(*pod, Fate::Held(hold));
            }
            has_placed |= self.place(&admitted)?;
        }
        queue.retain(|pod| matches!(self.fates.get(pod), Some(Fate::Held(hold)) if !matches!(hold, Hold::New)));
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
    fn admit(&mut self, pod: PodId) -> Budgeted<Hold> {
        if matches!(self.fates.get(&pod), Some(Fate::Held(Hold::NoNode))) {
            return Ok(Hold::NoNode);
        }
        let replacement = self.study.roster.cohort_of(pod).replacement(self.study.view);
        if let Some(earlier) = self.unready_earlier_ordinal(pod)? {
            return Ok(Hold::Ordinal(earlier));
        }
        if replacement.next.certain_refusals().next().is_some() || !replacement.next.missing_objects.is_empty() {
            return Ok(Hold::Refused);
        }
        let admitted = self.quotas.admit(&replacement.pod().footprint)?;
        self.is_tight |= admitted.is_err();
        Ok(admitted.map_or_else(Hold::Quota, |()| Hold::NoNode))
    }

    fn unready_earlier_ordinal(&self, pod: PodId) -> Budgeted<Option<Str>> {
        let roster = &self.study.roster;
        if !roster.cohort_of(pod).workload.is_some_and(|workload| workload.spec.starts_in_order) {
            return Ok(None);
        }
        let cohort = roster.cohort_of(pod);
        let siblings = roster.in_workload_of(roster.pods[pod].cohort);
        self.budget.charge(siblings.len() * cost::VISIT)?;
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
    fn place(&mut self, pods: &[PodId]) -> Budgeted<bool> {
        let Some(&first) = pods.first() else { return Ok(false) };
        let Study { roster, view, .. } = self.study;
        let cohort = roster.pods[first].cohort;
        let replacement = roster.cohorts[cohort].replacement(view);
        let ordinal = roster.ordinal(first);
        let next = replacement.in_place_of(replacement.pod(), roster.pods[first].footprint, ordinal, view.cluster);
        let ordinal = ordinal.unwrap_or_default();
        let mut waiting = pods.iter().copied();
        let mut has_placed = false;
        while waiting.len() > 0 {
            let task = replacement.task(&next, &View { cluster: self.store.cluster(), ..**view }, self.budget);
            let mut placer = Placer::new(&task, self.useless)?;
            let mut nodes = Vec::new();
            while nodes.len() < waiting.len()
                && let Some(node) = placer.place(ordinal, &mut self.dice)?
            {
                nodes.push(node);
            }
            let has_rule_across_nodes = next.hard_spread().next().is_some()
                || next.footprint.terms.iter().any(|term| term.weight.is_none() && term.topology_key != HOSTNAME);
            self.is_tight |= has_rule_across_nodes || placer.fewest_choices <= self.fates.len();
            drop(placer);
            for (node, pod) in nodes.into_iter().zip(waiting.by_ref()) {
                self.bind(pod, &next.footprint, node);
                has_placed = true;
            }

            let Some(pod) = waiting.next() else { break };
            let may_preempt = next.may_preempt && !next.skips_scheduler() && !self.without_victims.contains(&cohort);
            let found = if may_preempt { preemption::find(self, cohort, &next, ordinal)? } else { None };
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
            self.bind(pod, &next.footprint, node);
            has_placed = true;
        }
        Ok(has_placed)
    }

    fn bind(&mut self, pod: PodId, next: &Footprint, node: NodeId) {
        let roster = &self.study.roster;
        let existing = &roster.pods[pod];
        // What keeps all of a workload's pods from being ready will keep the next one too.
        let is_broken = existing.node.is_some()
            && roster.in_cohort(existing.cohort).all(|other| roster.pods[other].readiness != Readiness::Ready);
        let readiness = if is_broken { existing.readiness } else { Readiness::Ready };
        self.put_in_view(pod, next, Some(node), readiness);
        self.fates.insert(pod, Fate::Replaced(node, readiness));
        self.arrivals.entry(node).or_default().push(pod);
        self.count_health(pod, 1);
    }

    /// It takes the name of the pod that it replaces.
    pub fn put_in_view(&mut self, pod: PodId, next: &Footprint, node: Option<NodeId>, readiness: Readiness) {
        let existing = &self.study.roster.pods[pod];
        let mut footprint = next.clone();
        footprint.labels =
            self.study.roster.cohort_of(pod).replacement(self.study.view).labels_in_place_of(existing.footprint);
        footprint.owner.clone_from(&existing.footprint.owner);
        footprint.spec = existing.footprint.spec.clone();
        let node_name = node.map_or("", |node| self.study.view.cluster.nodes.name(node));
        self.store.apply_pod(existing.name, &footprint, node_name, readiness);
    }
}
