//! What becomes of displaced pods whatever the scheduler does: lost data, a failed Job, or a replacement that is held back.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::Judge;
use crate::dry_run::shared_volume::attaches_to_one_node;
use crate::model::job_failure::{DisruptedPods, JobFailure};
use crate::model::text::{count, list};
use crate::model::well_known::{DEFAULT_TOLERATION_SECONDS, HOSTNAME, UNREACHABLE_TAINT};
use crate::model::{Polarity, Str, Taint, Toleration};
use crate::rules::{pending, single_node_volume, tolerates_everything};
use crate::what_if::cohort::Controller;
use crate::what_if::displacement::Departure;
use crate::what_if::results::{Outcome, Results, WorkloadResult, because};
use crate::what_if::roster::PodId;
use crate::what_if::scenario::Change;

pub const LOST_POD: &str = "lost-pod";
pub const LOST_DATA: &str = "lost-data";
const RELEASE: &str =
    "Delete the Node, or give it the taint node.kubernetes.io/out-of-service:NoExecute. --delete shows what follows.";

/// The pods are of one cohort.
pub fn add(judge: &Judge, pods: &[PodId], results: &mut Results) {
    let mut by_departure = BTreeMap::<Departure, Vec<PodId>>::new();
    for (pod, departure) in pods.iter().filter_map(|pod| judge.departures.get_key_value(pod)) {
        by_departure.entry(*departure).or_default().push(*pod);
    }
    for (departure, leaving) in by_departure {
        add_departure(judge, leaving, departure, results);
    }
}

fn add_departure(judge: &Judge, leaving: Vec<PodId>, departure: Departure, results: &mut Results) {
    let roster = &judge.study.roster;
    let first = leaving[0];
    let cohort = roster.cohort_of(first);
    if cohort.controller == Controller::None {
        let flag = if departure == Departure::Evicted { " kubectl drain refuses it without --force." } else { "" };
        let why = because(
            "it has no controller",
            format!("Run it under a Deployment or a Job, or make it again by hand.{flag}"),
        );
        for pod in leaving {
            let result = results.of_pod(roster, pod);
            result.add(Outcome::Lost, (LOST_POD, "bare"), "will not be made again", &why);
            add_data(judge, &[pod], departure, result);
        }
        return;
    }
    let result = results.of_cohort(cohort);
    if cohort.controller == Controller::DaemonSet {
        return add_daemon(judge, &leaving, departure, result);
    }
    add_data(judge, &leaving, departure, result);
    match departure {
        Departure::Unsuited => return,
        Departure::Stays => {
            let why = because(
                format!("it tolerates {UNREACHABLE_TAINT} with no limit, so nothing evicts them"),
                "Tolerate that taint only with tolerationSeconds, or delete the Node. --delete shows what follows.",
            );
            let problem = format!("will keep {} on a lost node, and get no replacement", count(leaving.len(), "pod"));
            return result.add(Outcome::Stranded, (tolerates_everything::RULE.id, "lost node"), &problem, &why);
        }
        Departure::Spared => {
            let cause =
                "at least 3 nodes and 55% of its zone are down, so the node lifecycle controller stops evicting there";
            let problem = format!("will have {} waiting for a lost node", count(leaving.len(), "pod"));
            return result.add(Outcome::Waits, (pending::RULE.id, "zone"), &problem, &because(cause, RELEASE));
        }
        Departure::Lingers => add_lingering(judge, &leaving, result),
        Departure::Evicted => add_on_unreachable_nodes(judge, &leaving, result),
        Departure::Deleted => {}
    }
    if departure != Departure::Lingers {
        add_shared_volume(judge, &leaving, result);
    }
    add_job_failure(judge, &leaving, "will", result);
}

/// The pods are of one cohort. `verb` says how sure it is that they are disrupted.
pub fn add_job_failure(judge: &Judge, pods: &[PodId], verb: &str, result: &mut WorkloadResult) {
    let roster = &judge.study.roster;
    let Some(job) = roster.cohort_of(pods[0]).workload else { return };
    let Some(rules) = &job.spec.failure_rules else { return };
    let is_on_lost_node =
        matches!(judge.changed.scenario.change, Change::Lose { .. }) && judge.departures.contains_key(&pods[0]);
    let index_failures = pods.iter().map(|pod| roster.pods[*pod].footprint.index_failures).max().unwrap_or_default();
    let disrupted = DisruptedPods {
        count: pods.len() as u64,
        index_failures: index_failures.into(),
        have_exit_codes: !is_on_lost_node,
    };
    let past = |field: &str, limit: u64| {
        format!("a disrupted pod counts as failed, which takes it past its {field} of {limit}")
    };
    let (verb, cause) = match rules.failure(&disrupted, job.status.failed_pods) {
        None => return,
        Some(JobFailure::BackoffLimit(limit)) => (verb, past("backoffLimit", limit)),
        Some(JobFailure::BackoffLimitPerIndex(limit)) => (verb, past("backoffLimitPerIndex", limit)),
        Some(JobFailure::ByPolicy) => (verb, "its podFailurePolicy fails it for a disrupted pod".into()),
        Some(JobFailure::ByExitCode(code)) => {
            ("may", format!("its podFailurePolicy fails it for exit code {code}, which a disrupted pod may have"))
        }
    };
    let fix =
        "Let it finish first, or give it a podFailurePolicy whose first rule ignores the condition DisruptionTarget.";
    result.add(Outcome::Lost, (LOST_POD, "job"), &format!("{verb} fail"), &because(cause, fix));
}

fn add_data(judge: &Judge, pods: &[PodId], departure: Departure, result: &mut WorkloadResult) {
    let roster = &judge.study.roster;
    let volumes = roster.cohort_of(pods[0]).example.spec.empty_dirs();
    if volumes.is_empty() || departure == Departure::Unsuited {
        return;
    }
    let flag = if departure == Departure::Evicted { " kubectl drain needs --delete-emptydir-data." } else { "" };
    let noun = if volumes.len() == 1 { "volume" } else { "volumes" };
    let why = because(
        format!("the emptyDir {noun} {} of {}", list(&volumes), list(pods.iter().map(|pod| roster.pods[*pod].name))),
        format!("Save what is needed first.{flag}"),
    );
    result.add(Outcome::Moves, (LOST_DATA, ""), "will lose data", &why);
}

fn add_daemon(judge: &Judge, pods: &[PodId], departure: Departure, result: &mut WorkloadResult) {
    let cluster = judge.study.view.cluster;
    let nodes: BTreeSet<_> = pods.iter().filter_map(|pod| judge.study.roster.pods[*pod].node).collect();
    let names: BTreeSet<_> = nodes.into_iter().map(|node| cluster.nodes.name(node)).collect();
    let edits_taints =
        matches!(&judge.changed.scenario.change, Change::Edit(_)) && !judge.changed.edited.preview.taints.is_empty();
    let tolerations = judge.changed.edited.preview.taints.iter().map(Taint::toleration);
    let tolerate = format!("First add to its tolerations: {}.", list(tolerations));
    let (problem, why) = match departure {
        Departure::Deleted => {
            ("will be evicted from", because("it does not tolerate the new taint for good", &tolerate))
        }
        _ if edits_taints => ("will not get its next pod on", because("it does not tolerate the new taint", &tolerate)),
        _ => (
            "will stop running on",
            because("it selects by a label that changes", "Change its selector first, if it is needed there."),
        ),
    };
    result.add(Outcome::Lost, (LOST_POD, "daemon"), &format!("{problem} {}", list(names)), &why);
}

/// No kubelet confirms that the old pod has stopped.
fn add_lingering(judge: &Judge, pods: &[PodId], result: &mut WorkloadResult) {
    let roster = &judge.study.roster;
    let problem = format!("will have {} waiting for a lost node", count(pods.len(), "pod"));
    let tolerations = Toleration::read_all(&roster.pods[pods[0]].footprint.spec.parse()["tolerations"]);
    let taints = judge.changed.scenario.evicting_taints();
    let delay =
        tolerations.iter().find(|one| taints.iter().any(|taint| one.tolerates(taint))).and_then(|one| one.seconds);
    if let Some(seconds) = delay.filter(|seconds| *seconds > DEFAULT_TOLERATION_SECONDS) {
        let time = humantime::format_duration(Duration::from_secs(seconds.unsigned_abs()));
        let why = because(
            format!("it tolerates {UNREACHABLE_TAINT} for {time} before it is replaced"),
            "Lower its tolerationSeconds.",
        );
        result.add(Outcome::Waits, (pending::RULE.id, "tolerationSeconds"), &problem, &why);
    }
    if roster.cohort_of(pods[0]).waits_for_old_pod() {
        let cause = "the old pod stays Terminating there, and its controller creates no other until it is gone";
        return result.add(Outcome::Waits, (pending::RULE.id, "old pod"), &problem, &because(cause, RELEASE));
    }
    let old = roster.pods[pods[0]].footprint;
    if let Some(claim) = old.claims.iter().find(|claim| attaches_to_one_node(judge.study.view, &old.namespace, claim)) {
        let cause = format!("the old pod stays Terminating there, and keeps the volume of the PVC {claim} attached");
        result.add(Outcome::Waits, (single_node_volume::RULE.id, "old pod"), &problem, &because(cause, RELEASE));
    }
}

fn add_on_unreachable_nodes(judge: &Judge, pods: &[PodId], result: &mut WorkloadResult) {
    let nodes = pods.iter().filter_map(|pod| judge.study.view.cluster.nodes.get(judge.study.roster.pods[*pod].node?));
    let names: BTreeSet<_> = nodes.filter(|node| node.is_unreachable()).map(|node| &node.name).collect();
    if !names.is_empty() {
        let cause = format!("its evicted pod stays Terminating on the unreachable {}", list(names));
        let why = because(cause, "Delete the Node instead. `what-if lose --delete` shows what follows.");
        result.add(Outcome::Waits, (pending::RULE.id, "unreachable"), "holds up the drain", &why);
    }
}

/// The scheduler does not keep pods together that share a volume which attaches to one node.
fn add_shared_volume(judge: &Judge, pods: &[PodId], result: &mut WorkloadResult) {
    let roster = &judge.study.roster;
    for old in pods.iter().map(|pod| roster.pods[*pod].footprint) {
        let is_shared = |claim: &&Str| {
            roster.users_of_claim(&old.namespace, claim) > 1
                && attaches_to_one_node(judge.study.view, &old.namespace, claim)
        };
        let follows_pods = old.required_terms(Polarity::Attract).any(|term| term.topology_key == HOSTNAME);
        if !follows_pods && let Some(claim) = old.claims.iter().find(is_shared) {
            let why = because(
                format!(
                    "several pods share the PVC {claim}, whose volume attaches to one node, and nothing keeps them together"
                ),
                "Give each pod a PVC of its own, or use a ReadWriteMany volume.",
            );
            let id = (single_node_volume::RULE.id, "shared");
            return result.add(Outcome::Waits, id, "may have a pod that never starts", &why);
        }
    }
}
