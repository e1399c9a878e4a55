//! Judges several workloads as one `kubectl apply`: they see each other's pods, whatever their order.

mod effect;

use std::collections::HashSet;

use self::effect::Effect;
use super::question::Question;
use super::{Report, STEP_BUDGET, answer, review};
use crate::cluster::Cluster;
use crate::cluster::kinds::resource_quota::Quota;
use crate::cluster::store::Store;
use crate::model::finding::Verdict;
use crate::model::pod::Footprint;
use crate::model::release::Stage;
use crate::model::workload::{Kind, Workload};
use crate::request::Request;
use crate::rules::awaited::Awaited;
use crate::rules::single_node_volume;
use crate::scheduler::budget::{Budget, cost};
use crate::simulate::quota::Trouble;
use crate::view::View;

/// Each round settles one more link in a chain of workloads that wait for each other.
const MAX_ROUNDS: usize = 16;

/// One report for each request, in their order. The view's cluster is that of `store`, as it changes.
pub fn review_together(store: Store, view: &View, requests: &[Request]) -> Vec<Report> {
    settle(store, view, requests, None)
}

/// The same for the groups of one object, within one budget.
pub fn review_groups(view: &View, requests: &[Request], budget: &Budget) -> Vec<Report> {
    let [first, _, ..] = requests else {
        return requests.iter().map(|request| review(view, request, budget)).collect();
    };
    let is_own = |pod: &Footprint| requests.iter().any(|request| request.workload.owns(pod));
    let namespace = first.workload.namespace;
    let pod_groups = view.cluster.pods.namespace(namespace).map_or(0, |pods| pods.groups().count());
    if budget.charge(pod_groups * requests.len() * cost::VISIT).is_err() {
        return requests.iter().map(|request| review(view, request, budget)).collect();
    }
    settle(Store::around(view.cluster, namespace, is_own), view, requests, Some(budget))
}

/// Without a shared budget, each review has one of its own.
fn settle(mut store: Store, view: &View, requests: &[Request], shared: Option<&Budget>) -> Vec<Report> {
    let awaited = Awaited::of(requests.iter().map(|request| request.workload));
    let review = |cluster: &Cluster, request: &Request| {
        let view = View { cluster, ..*view };
        let review =
            |budget: &Budget| answer(&Question { awaited: Some(&awaited), ..Question::new(&view, request, budget) });
        shared.map_or_else(|| view.with_review_budget(review), review)
    };
    let overwritten = overwritten_copies(requests);
    let mut waiting: Vec<usize> = (0..requests.len()).collect();
    waiting.sort_by_key(|index| {
        let workload = requests[*index].workload;
        (!runs_alone(workload), workload.kind != Kind::DaemonSet, workload.namespace, workload.name, workload.kind_name)
    });

    let mut settled = Vec::new();
    let mut is_last_round = requests.len() == 1;
    for round in 1.. {
        let mut unsettled = Vec::new();
        for &index in &waiting {
            let report = review(store.cluster(), &requests[index]);
            if !is_last_round && matches!(report.verdict, Verdict::Pending | Verdict::Unschedulable) {
                unsettled.push(index);
                continue;
            }
            let workload = requests[index].workload;
            let has_effect = report.is_allowed() && leaves_pods(workload) && !overwritten.contains(&index);
            let effect = has_effect.then(|| {
                Effect::of(
                    store.cluster(),
                    index,
                    &requests[index],
                    &report,
                    shared.unwrap_or(&Budget::new(STEP_BUDGET)),
                )
            });
            if let Some(effect) = &effect {
                effect.apply(&mut store);
            }
            settled.push((index, report, effect));
        }
        if unsettled.is_empty() {
            break;
        }
        is_last_round = unsettled.len() == waiting.len() || round >= MAX_ROUNDS;
        waiting = unsettled;
    }
    for (index, report, effect) in settled.iter_mut().rev().skip(1) {
        let request = &requests[*index];
        if may_be_crowded_later(store.cluster(), request.workload, report) && !overwritten.contains(index) {
            let judge = |cluster: &Cluster| review(cluster, request);
            let again = match effect {
                Some(effect) => effect.without(&mut store, judge),
                None => judge(store.cluster()),
            };
            if is_crowded(report, &again) {
                *report = again;
            }
        }
    }
    settled.sort_by_key(|(index, ..)| *index);
    settled.into_iter().map(|(_, report, _)| report).collect()
}

/// Of two copies of one workload, the later is the one that stays.
fn overwritten_copies(requests: &[Request]) -> HashSet<usize> {
    let mut later = HashSet::new();
    let mut overwritten = HashSet::new();
    for (index, request) in requests.iter().enumerate().rev() {
        let workload = request.workload;
        if !workload.metadata.is_unnamed && !later.insert(workload.identity()) {
            overwritten.insert(index);
        }
    }
    overwritten
}

/// Helm and Argo CD wait for a hook to finish before they send the rest. An operator may do so with its groups.
fn runs_alone(workload: &Workload) -> bool {
    let is_hook_job = workload.kind == Kind::Job && matches!(Stage::of(workload.raw.object), Stage::Before(_));
    is_hook_job || workload.raw.group.is_some_and(|group| group.runs_alone)
}

fn leaves_pods(workload: &Workload) -> bool {
    !workload.spec.is_suspended && workload.kind != Kind::CronJob && !runs_alone(workload)
}

/// A workload that is settled later may take the quota that an earlier one needs to surge, or a volume that it mounts.
fn may_be_crowded_later(cluster: &Cluster, workload: &Workload, report: &Report) -> bool {
    let has_quota = cluster.objects.all_in::<Quota>(workload.namespace).next().is_some();
    report.verdict == Verdict::Fits && !runs_alone(workload) && (has_quota || !report.footprint.claims.is_empty())
}

fn is_crowded(first: &Report, again: &Report) -> bool {
    let shares_volume =
        |report: &Report| report.findings.iter().any(|finding| finding.rule == single_node_volume::RULE.id);
    let lacks_surge = matches!(again.quota_trouble, Some(Trouble::NextUpdate | Trouble::RolloutWaits))
        && again.quota_trouble > first.quota_trouble;
    again.is_allowed() && (lacks_surge || shares_volume(again) && !shares_volume(first))
}
