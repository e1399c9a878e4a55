//! Explains a workload that has fewer ready pods than it wants: at which gate they are held, and what would free them.

mod hold;
mod nodes;
pub mod ownership;
mod pod_record;
mod pods;
mod progress;
mod records;

use std::cmp::Reverse;

pub use self::hold::{Gate, Hold};
pub use self::nodes::Diagnosis;
use self::pod_record::PodRecord;
pub use self::progress::Counts;
use self::progress::Progress;
pub use self::records::Records;
use super::fix::add_patches;
use super::{REVIEW_STEPS, Report, review_fully};
use crate::cluster::kinds::{node, pod};
use crate::dry_run::NotJudged;
use crate::model::json::set_at;
use crate::model::{Category, Finding, Json, Kind, RawWorkload, Str, Strategy, Verdict, Workload};
use crate::request::{History, RealPod, Request};
use crate::rules::{mixed_os, single_node_volume};
use crate::scheduler::steps::Steps;
use crate::view::View;

pub struct StuckWorkload<'a> {
    pub workload: RawWorkload<'a>,
    pub counts: Counts,
    pub is_rolling_out: bool,
    /// A sentence, if the workload is suspended, paused or complete.
    pub state: Option<&'static str>,
    /// What holds the pods back. The list is never empty while the workload lacks a ready pod.
    pub holds: Vec<Hold>,
    /// The findings about whether the workload can run.
    pub findings: Vec<Finding>,
    pub not_judged: Option<NotJudged>,
    /// Containers that the judged pod has and its template lacks.
    pub injected: Vec<Str>,
    pub nodes: Option<Diagnosis>,
}

pub struct Inquiry<'a> {
    view: &'a View<'a>,
    records: &'a Records,
    /// All the pods of the namespace.
    pods: Vec<PodRecord<'a>>,
    history: &'a dyn Fn(&RawWorkload) -> History<'a>,
}

impl<'a> Inquiry<'a> {
    pub fn new(view: &'a View<'a>, records: &'a Records, history: &'a dyn Fn(&RawWorkload) -> History<'a>) -> Self {
        let mut pods: Vec<_> = records.pods.iter().map(PodRecord::read).collect();
        pods.sort_by_key(|pod| pod.name);
        Self { view, records, pods, history }
    }

    /// One explanation, or for a CronJob one for each Job that runs, or else for the last if that failed.
    pub fn explain(&self, raw: RawWorkload<'a>) -> Vec<StuckWorkload<'a>> {
        if raw.kind != Kind::CronJob {
            return vec![self.explain_one(&Workload::read(raw))];
        }
        let is_its_job = |job: &RawWorkload| {
            job.controller().is_some_and(|owner| owner.kind == raw.kind_name && owner.name == raw.name())
        };
        let mut jobs: Vec<Workload> = self.records.workloads().filter(is_its_job).map(Workload::read).collect();
        jobs.sort_by_key(|job| (job.raw.object["metadata"]["creationTimestamp"].text(), job.name));
        let running: Vec<_> =
            jobs.iter().filter(|job| !job.status.has_finished).map(|job| self.explain_one(job)).collect();
        if !running.is_empty() {
            return running;
        }
        let failed = jobs.last().map(|job| self.explain_one(job)).filter(|explanation| !explanation.holds.is_empty());
        vec![failed.unwrap_or_else(|| self.explain_one(&Workload::read(raw)))]
    }

    fn explain_one(&self, workload: &Workload<'a>) -> StuckWorkload<'a> {
        let own: Vec<&PodRecord> = self.pods.iter().filter(|pod| is_own(workload, pod)).collect();
        let held: Vec<(&PodRecord, Hold)> =
            own.iter().filter(|pod| pod.is_active() && !pod.is_ready).map(|pod| (*pod, self.hold(pod))).collect();
        let unscheduled =
            held.iter().filter(|(pod, hold)| hold.gate == Gate::Scheduling && !is_outdated(workload, pod, &own));
        let waiting = unscheduled.map(|(pod, _)| *pod).max_by_key(|pod| (pod.created_at(), Reverse(pod.name)));
        let waiting = waiting.and_then(|pod| RawWorkload::built_in(pod.object, workload.namespace)).map(Workload::read);
        let mut report = self.judge(workload, waiting.as_ref());
        add_patches(self.view, workload, (self.history)(&workload.raw), &mut report);
        let progress = Progress::of(workload, &own, report.replicas);

        let outdated = held.iter().map(|(pod, _)| *pod).find(|pod| is_outdated(workload, pod, &own));
        let mut holds = merged(held.into_iter().map(|(_, hold)| hold));
        if let Some(pod) = outdated
            && workload.spec.starts_in_order
            && progress.is_rolling_out
        {
            let cause = "it is of an earlier revision, and is not replaced until it is ready; if the template is fixed, delete the pod";
            holds.push(Hold { pods: vec![pod.name.into()], ..Hold::new(Gate::Controller, cause) });
        }
        holds.extend(progress.holds_of_missing_pods(self, report.is_held_at_creation));
        if holds.is_empty() {
            holds.extend(progress.unexplained(self.records).or_else(|| doomed_cron_job(workload, &report)));
        }
        holds.sort_by_key(|hold| hold.gate);

        let sees_all = !self.view.gaps.lacks(&node::KIND) && !self.view.gaps.lacks(&pod::KIND);
        // The pods of a paused workload differ from its template for a reason that we do see.
        let is_moot = |reason: &NotJudged| {
            *reason == NotJudged::Finished || *reason == NotJudged::RequestsAreLowered && workload.spec.is_paused
        };
        let injected = waiting.iter().flat_map(|pod| pod.template.containers_beyond(&workload.template));
        StuckWorkload {
            workload: workload.raw,
            counts: progress.counts,
            is_rolling_out: progress.is_rolling_out,
            state: progress.state(),
            findings: relevant(report.findings, &holds),
            holds,
            not_judged: report.not_judged.filter(|reason| !is_moot(reason)),
            injected: injected.map(|container| container.name.into()).collect(),
            nodes: if sees_all { waiting.and_then(|pod| nodes::diagnose(self.view, &pod).ok()) } else { None },
        }
    }

    /// A pod that waits is a better witness than its template, since admission may have changed it.
    fn judge(&self, workload: &Workload, waiting: Option<&Workload>) -> Report {
        let judge = |request: Request| review_fully(self.view, &request, &Steps::new(REVIEW_STEPS));
        let request = Request::for_stored(workload, (self.history)(&workload.raw));
        let pod = match waiting {
            Some(pod) if workload.kind != Kind::Pod => pod,
            _ => return judge(request),
        };
        let mut template = pod.raw.object.clone();
        if workload.kind == Kind::DaemonSet {
            // The controller has put the name of one node in place of the template's node affinity.
            let written = workload.raw.pod_spec()["affinity"]["nodeAffinity"].clone();
            set_at(&mut template, "spec.affinity.nodeAffinity", written);
        }
        let of_workload = judge(Request { real_pod: Some(RealPod::Admitted(&template)), ..request });
        let of_pod = judge(Request::for_stored(pod, History::Known(&[])));
        let is_about_nodes = |report: &Report| {
            report.summary.is_some()
                || report.findings.iter().any(|finding| finding.category == Category::Contradiction)
        };
        if is_about_nodes(&of_workload) && of_workload.not_judged.is_none() {
            return of_workload;
        }
        Report { replicas: of_workload.replicas, is_held_at_creation: of_workload.is_held_at_creation, ..of_pod }
    }
}

fn is_own(workload: &Workload, pod: &PodRecord) -> bool {
    if workload.kind == Kind::Pod {
        return pod.name == workload.name;
    }
    workload.spec.selector.iter().all(|selector| selector.matches(&pod.footprint.labels))
        && workload.owns(&pod.footprint)
}

/// Whether the pod was made from an earlier template than the workload has now.
fn is_outdated(workload: &Workload, pod: &PodRecord, own: &[&PodRecord]) -> bool {
    let Some(revision) = pod.footprint.revision() else { return false };
    if let Some(newest) = workload.status.update_revision {
        return revision != newest && matches!(workload.spec.strategy, Strategy::Ordered { partition: 0, .. });
    }
    let first_of = |is_same: bool| {
        let active = own.iter().filter(|other| other.is_active());
        let pods = active.filter(|other| (other.footprint.revision() == Some(revision)) == is_same);
        pods.map(|other| other.created_at()).min()
    };
    first_of(false) > first_of(true)
}

/// Leaves one hold for each gate and cause.
fn merged(holds: impl Iterator<Item = Hold>) -> Vec<Hold> {
    let mut merged: Vec<Hold> = Vec::new();
    for hold in holds {
        match merged.iter_mut().find(|known| (known.gate, &known.cause) == (hold.gate, &hold.cause)) {
            Some(known) => known.pods.extend(hold.pods),
            None => merged.push(hold),
        }
    }
    merged
}

/// A CronJob wants no pod between its Jobs, and may be stuck all the same.
fn doomed_cron_job(workload: &Workload, report: &Report) -> Option<Hold> {
    let is_doomed =
        workload.kind == Kind::CronJob && !workload.spec.is_suspended && report.verdict == Verdict::Unschedulable;
    is_doomed.then(|| Hold::new(Gate::Scheduling, "no node will take the pods of its next Job"))
}

fn relevant(mut findings: Vec<Finding>, holds: &[Hold]) -> Vec<Finding> {
    let has_gate = |gates: &[Gate]| holds.iter().any(|hold| gates.contains(&hold.gate));
    // Once victims are leaving or a volume is being made, there is nothing to change.
    let is_on_its_way =
        has_gate(&[Gate::Preemption, Gate::Provisioning]) && !has_gate(&[Gate::Creation, Gate::Scheduling]);
    findings.retain(|finding| match finding.category {
        Category::Pending => !is_on_its_way,
        _ if [single_node_volume::RULE.id, mixed_os::RULE.id].contains(&finding.rule) => {
            has_gate(&[Gate::Attachment, Gate::Starting, Gate::Failed])
        }
        category => category.keeps_pods_from_running(),
    });
    findings
}
