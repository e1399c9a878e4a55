//! How many pods a workload wants and has, and why those that it lacks were not made.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Inquiry;
use super::hold::{Gate, Hold};
use super::pod_record::PodRecord;
use super::records::Records;
use crate::model::workload::is_replica_failure;
use crate::model::{Json, Kind, Strategy, Workload};

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub desired: u64,
    /// The pods that have neither ended nor begun to terminate.
    pub existing: u64,
    /// `None` where the pods cannot be seen, and the rest is from the workload's status.
    pub scheduled: Option<u64>,
    pub ready: u64,
}

pub struct Progress<'a> {
    pub workload: &'a Workload<'a>,
    pub pods: &'a [&'a PodRecord<'a>],
    pub counts: Counts,
    pub is_rolling_out: bool,
}

impl<'a> Progress<'a> {
    /// `judged` is the number of pods that a review came to.
    pub fn of(workload: &'a Workload<'a>, pods: &'a [&'a PodRecord<'a>], judged: u64) -> Self {
        // The status of a custom resource is about all of its groups at once.
        let status =
            if workload.raw.operated_group().is_some() { &Value::Null } else { &workload.raw.object["status"] };
        let number =
            |fields: [&str; 3]| fields.into_iter().find_map(|field| status[field].replicas()).unwrap_or_default();
        let active = || pods.iter().filter(|pod| pod.is_active());
        let mut counts = Counts {
            desired: 0,
            existing: active().count() as u64,
            scheduled: Some(active().filter(|pod| !pod.node_name.is_empty()).count() as u64),
            ready: active().filter(|pod| pod.is_ready).count() as u64,
        };
        let said_to_exist = number(["replicas", "currentNumberScheduled", "active"]);
        if pods.is_empty() && said_to_exist > 0 {
            let ready = number(["readyReplicas", "numberReady", "ready"]);
            counts = Counts { existing: said_to_exist, scheduled: None, ready, ..counts };
        }
        if workload.kind == Kind::DaemonSet && counts.scheduled.is_some() && !status["numberReady"].is_null() {
            counts = on_wanted_nodes(counts, status);
        }
        counts.desired = desired(workload, counts.existing, judged);

        // Old pods are meant to stay under a partition or OnDelete.
        let replaces_all = matches!(
            workload.spec.strategy,
            Strategy::Rolling { .. }
                | Strategy::Ordered { partition: 0, .. }
                | Strategy::NodeSurge
                | Strategy::NodeByNode(_)
        );
        let revisions: BTreeSet<_> = active().filter_map(|pod| pod.footprint.revision()).collect();
        let has_old_pods = workload.status.has_old_pods || revisions.len() > 1;
        let is_rolling_out = has_old_pods
            && !workload.spec.is_paused
            && counts.desired > 0
            && (replaces_all || counts.ready < counts.desired);
        Self { workload, pods, counts, is_rolling_out }
    }

    fn condition(&self, is_wanted: impl Fn(&Value) -> bool) -> Option<&'a Value> {
        self.workload.raw.object["status"]["conditions"].items().iter().find(|condition| is_wanted(condition))
    }

    /// Why the workload wants no pods, or keeps old ones, where that is not plain from its replicas.
    pub fn state(&self) -> Option<&'static str> {
        let Workload { spec, status, .. } = self.workload;
        if spec.is_suspended {
            Some("It is suspended.")
        } else if spec.is_paused && status.has_old_pods {
            Some("It is paused, with a change that has not rolled out.")
        } else if spec.is_paused {
            Some("It is paused.")
        } else if status.has_finished && self.condition(has_given_up).is_none()
            || self.workload.raw.object["status"]["phase"] == "Succeeded"
        {
            Some("It has completed.")
        } else {
            None
        }
    }

    /// What keeps the workload's next pod from being made. `is_foreseen` if a review says that it would be refused.
    pub fn holds_of_missing_pods(&self, inquiry: &Inquiry, is_foreseen: bool) -> Vec<Hold> {
        let Counts { desired, existing, ready, .. } = self.counts;
        if let Some(condition) = self.condition(has_given_up) {
            let cause = format!("the Job has given up with {}", condition["reason"].text());
            let given_up = Hold::new(Gate::Failed, cause).reporting(condition["message"].as_str());
            return [given_up].into_iter().chain(self.last_failure()).collect();
        }
        if let Some(condition) =
            self.condition(|condition| is_replica_failure(condition) || condition["reason"] == "ReplicaSetCreateError")
        {
            return vec![refused(condition["message"].as_str())];
        }
        if self.workload.kind == Kind::CronJob && existing == 0 && !self.workload.spec.is_suspended {
            return self.refusal(inquiry.records, is_foreseen).into_iter().collect();
        }
        if existing >= desired && !(self.is_rolling_out && ready >= existing) {
            return Vec::new();
        }
        if self.workload.spec.starts_in_order && ready < existing {
            return vec![Hold::new(Gate::Controller, "it creates its next pod only when the earlier ones are ready")];
        }
        let terminating = self.pods.iter().find(|pod| !pod.has_ended && pod.footprint.is_terminating);
        let hold =
            self.refusal(inquiry.records, is_foreseen).or_else(|| terminating.map(|pod| inquiry.terminating(pod)));
        hold.or_else(|| self.by_controller()).or_else(|| self.last_failure()).into_iter().collect()
    }

    fn refusal(&self, records: &Records, is_foreseen: bool) -> Option<Hold> {
        let object = self.workload.raw.object;
        let event = match self.workload.kind {
            Kind::Pod => return None,
            // A Deployment and its kin keep a condition current, where an event outlives its cause.
            Kind::Deployment | Kind::ReplicaSet | Kind::ReplicationController => None,
            _ => records.last_event_of(object, |event| event.reason == "FailedCreate"),
        };
        let last_success =
            self.pods.iter().map(|pod| pod.created_at()).chain([object["status"]["lastScheduleTime"].text()]).max();
        let event = event.filter(|event| is_foreseen || Some(event.time.as_str()) >= last_success);
        (event.is_some() || is_foreseen).then(|| refused(event.map(|event| event.message.as_str())))
    }

    fn by_controller(&self) -> Option<Hold> {
        let seconds = self.workload.raw.object["spec"]["minReadySeconds"].replicas().unwrap_or_default();
        let is_in_turns = self.is_rolling_out || self.workload.spec.starts_in_order && self.counts.existing > 0;
        if self.workload.spec.is_paused {
            Some(Hold::new(Gate::Controller, "it is paused"))
        } else if seconds > 0 && is_in_turns {
            let cause = format!("it goes on once its last pod has been ready for {seconds} seconds (minReadySeconds)");
            Some(Hold::new(Gate::Controller, cause))
        } else {
            None
        }
    }

    fn last_failure(&self) -> Option<Hold> {
        let mut hold = self.pods.iter().filter(|pod| pod.has_failed()).max_by_key(|pod| pod.created_at())?.failure();
        if self.workload.kind == Kind::Job && !self.workload.status.has_finished {
            hold.cause += ", and the Job will try again";
        }
        Some(hold)
    }

    /// The hold to report where nothing else explains the missing pods. `None` if no pod is missing.
    pub fn unexplained(&self, records: &Records) -> Option<Hold> {
        let Counts { desired, existing, scheduled, ready } = self.counts;
        let cause = if ready >= desired && !self.is_rolling_out {
            return None;
        } else if scheduled.is_none() {
            "its status says that it lacks a ready pod, and its pods could not be seen"
        } else if existing >= desired && !self.is_rolling_out {
            "its status counts fewer ready pods than it has; it may be about to catch up"
        } else if records.are_from_snapshot || records.lacks("events") {
            "its controller has not created its next pod, and its events could not be seen"
        } else {
            "its controller has not created its next pod, and nothing says why; it may be about to"
        };
        Some(Hold::new(Gate::Unknown, cause))
    }
}

/// A DaemonSet's pod on a node that it no longer wants, or a second one during a surge, makes up for no other node.
fn on_wanted_nodes(counts: Counts, status: &Value) -> Counts {
    let number = |field: &str| status[field].replicas().unwrap_or_default();
    let mut existing = counts.existing.saturating_sub(number("numberMisscheduled"));
    if number("currentNumberScheduled") < number("desiredNumberScheduled") {
        existing = existing.min(number("currentNumberScheduled"));
    }
    let waiting = counts.existing - counts.scheduled.unwrap_or_default();
    let ready = counts.ready.min(number("numberReady"));
    Counts { existing, scheduled: Some(existing.saturating_sub(waiting)), ready, ..counts }
}

fn desired(workload: &Workload, existing: u64, judged: u64) -> u64 {
    let status = &workload.raw.object["status"];
    let replicas = workload.spec.replicas;
    match workload.kind {
        _ if workload.spec.is_suspended && existing == 0 || workload.status.has_finished => 0,
        Kind::Pod if status["phase"] == "Succeeded" => 0,
        Kind::DaemonSet => status["desiredNumberScheduled"].replicas().unwrap_or(judged),
        Kind::CronJob => existing,
        Kind::Job => match (workload.spec.completions, status["succeeded"].replicas().unwrap_or_default()) {
            (Some(completions), succeeded) => replicas.min(completions.saturating_sub(succeeded)),
            (None, 0) => replicas,
            // Once one pod of a work queue has succeeded, no more are made.
            (None, _) => existing,
        },
        _ => replicas,
    }
}

fn has_given_up(condition: &Value) -> bool {
    condition["type"] == "Failed" && condition["status"] == "True"
}

fn refused(message: Option<&str>) -> Hold {
    Hold::new(Gate::Creation, "the API server refuses what its controller has to create next").reporting(message)
}
