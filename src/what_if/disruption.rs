//! The PodDisruptionBudgets as their controller counts them, and what the eviction API makes of that.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::cohort::Controller;
use super::roster::{PodId, Roster};
use crate::cluster::kinds::pod::Readiness;
use crate::cluster::kinds::pod_disruption_budget::DisruptionBudget;
use crate::cluster::{Cluster, Map};
use crate::model::Str;

pub type BudgetId = usize;

pub struct Counted<'a> {
    pub name: &'a Str,
    pub spec: &'a DisruptionBudget,
    /// The pods that the budget covers, in the roster's order.
    pub pods: Vec<PodId>,
    pub healthy: i64,
    pub desired: i64,
    /// Why the budget allows no eviction however many pods are healthy.
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    NoBound,
    /// The budget needs the scale of its pods' controllers, and none of the pods has one.
    OnlyBarePods,
    /// The budget needs that scale, and one of the controllers has no scale.
    NoScale,
}

#[derive(Default)]
pub struct Disruptions<'a> {
    pub budgets: Vec<Counted<'a>>,
    by_pod: Map<PodId, SmallVec<[BudgetId; 2]>>,
}

impl<'a> Disruptions<'a> {
    pub fn of(cluster: &'a Cluster, roster: &Roster) -> Self {
        let mut disruptions = Self::default();
        for (namespace, pods) in cluster.pods.namespaces() {
            for (name, spec) in cluster.objects.sorted_in::<DisruptionBudget>(namespace) {
                let Some(selector) = &spec.selector else { continue };
                let groups = pods.candidates(selector).filter(|group| selector.matches(&group.footprint.labels));
                let mut covered: Vec<PodId> = groups.flat_map(|group| roster.in_group(group)).collect();
                covered.sort_unstable();
                covered.dedup();
                for pod in &covered {
                    disruptions.by_pod.entry(*pod).or_default().push(disruptions.budgets.len());
                }
                disruptions.budgets.push(Counted::new(name, spec, covered, roster));
            }
        }
        disruptions
    }

    pub fn covering(&self, pod: PodId) -> &[BudgetId] {
        self.by_pod.get(&pod).map_or(&[], SmallVec::as_slice)
    }

    /// `healthy` gives the number of healthy pods that a budget has at the moment.
    pub fn allow_eviction(&self, pod: PodId, readiness: Readiness, healthy: impl Fn(BudgetId) -> i64) -> bool {
        match self.covering(pod) {
            _ if readiness == Readiness::Pending => true,
            [] => true,
            [only] => self.budgets[*only].allows_eviction(readiness, healthy(*only)),
            _ => false,
        }
    }
}

impl<'a> Counted<'a> {
    fn new(name: &'a Str, spec: &'a DisruptionBudget, pods: Vec<PodId>, roster: &Roster) -> Self {
        let healthy = pods.iter().filter(|pod| roster.pods[**pod].readiness == Readiness::Ready).count() as i64;
        let expected = if spec.needs_scale() { expected_scale(spec, &pods, roster) } else { Ok(pods.len() as u64) };
        let desired = expected.and_then(|expected| spec.desired_healthy(expected).ok_or(Fault::NoBound));
        let fault = desired.err();
        let desired = desired.map_or(0, |desired| desired.min(u32::MAX.into()) as i64);
        Self { name, spec, pods, healthy, desired, fault }
    }

    pub fn allows_eviction(&self, readiness: Readiness, healthy: i64) -> bool {
        let is_undisrupted = healthy >= self.desired && self.desired > 0;
        let lets_unready_go = readiness != Readiness::Ready && (self.spec.always_allows_unhealthy || is_undisrupted);
        lets_unready_go || self.fault.is_none() && healthy > self.desired
    }
}

/// The replicas of each workload that has one of these pods, all added up.
fn expected_scale(spec: &DisruptionBudget, pods: &[PodId], roster: &Roster) -> Result<u64, Fault> {
    let mut scales = BTreeMap::new();
    let mut is_guessed = false;
    for same_cohort in roster.by_cohort(pods) {
        let position = roster.pods[same_cohort[0]].cohort;
        let cohort = &roster.cohorts[position];
        let scale = match (cohort.controller, cohort.workload) {
            (Controller::None, _) => continue,
            (Controller::DaemonSet | Controller::Job | Controller::Kubelet, _) => return Err(Fault::NoScale),
            (Controller::ReplicaSet | Controller::StatefulSet, Some(workload)) => workload.spec.replicas,
            _ => {
                is_guessed = true;
                roster.in_workload_of(position).len() as u64
            }
        };
        scales.insert(&cohort.subject, scale);
    }
    match spec.expected_pods {
        _ if spec.has_failed_to_sync => Err(Fault::NoScale),
        _ if scales.is_empty() => Err(Fault::OnlyBarePods),
        Some(counted) if is_guessed && counted > 0 => Ok(counted),
        _ => Ok(scales.values().sum()),
    }
}
