//! What a stored workload's status says of its rollout, and whether it has ended.

use serde_json::Value;

use super::{Kind, RawWorkload};
use crate::model::json::Json;
use crate::model::mask::Mask::{self, All, Only};
use crate::model::metadata::CONDITIONS;

pub const MASK: Mask = Only(&[
    CONDITIONS,
    ("observedGeneration", All),
    ("replicas", All),
    ("readyReplicas", All),
    ("desiredNumberScheduled", All),
    ("numberReady", All),
    ("numberMisscheduled", All),
    ("active", All),
    ("ready", All),
    ("succeeded", All),
    ("failed", All),
    ("updatedReplicas", All),
    ("currentReplicas", All),
    ("currentRevision", All),
    ("updateRevision", All),
    ("currentNumberScheduled", All),
    ("updatedNumberScheduled", All),
]);

#[derive(Debug, Default, PartialEq)]
pub struct WorkloadStatus<'a> {
    /// Some pods are of an earlier template.
    pub has_old_pods: bool,
    /// A Deployment whose last rollout goes on, or has failed.
    pub is_progressing: bool,
    /// A Deployment whose rollout has made no progress within its `progressDeadlineSeconds`.
    pub has_passed_deadline: bool,
    /// The API server refused the last pod that the workload's controller tried to make.
    pub has_replica_failure: bool,
    /// How many of a Deployment's pods are of its template.
    pub updated_replicas: Option<i64>,
    /// The revision of a StatefulSet's ordinals below its partition.
    pub current_revision: Option<&'a str>,
    /// How many of a StatefulSet's pods are of that revision.
    pub current_replicas: u64,
    /// The revision that a StatefulSet is rolling to.
    pub update_revision: Option<&'a str>,
    /// The workload's spec has been changed since it was created.
    pub was_updated: bool,
    /// A Job, or the like, that makes no more pods.
    pub has_finished: bool,
    pub failed_pods: u64,
    /// Only for a StatefulSet, a DaemonSet or a Job that its controller has seen. The others say `has_replica_failure`.
    pub pods: Option<PodCounts>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PodCounts {
    /// Those that have not ended.
    pub existing: u64,
    pub ready: u64,
    pub succeeded: u64,
    pub desired_nodes: u64,
}

impl PodCounts {
    fn read(status: &Value, existing: &str) -> Option<Self> {
        let count = |field: &str| status[field].replicas().unwrap_or_default();
        status.entries().next().map(|_| Self {
            existing: count(existing),
            ready: count("readyReplicas"),
            succeeded: count("succeeded"),
            desired_nodes: count("desiredNumberScheduled"),
        })
    }
}

impl<'a> WorkloadStatus<'a> {
    pub fn read(raw: &RawWorkload<'a>) -> Self {
        let status = &raw.object["status"];
        let number = |field: &str| status[field].integer().unwrap_or_default();
        let conditions = status["conditions"].items();
        let mut read = Self { was_updated: number("observedGeneration") > 1, ..Self::default() };
        match raw.kind {
            Kind::Deployment => {
                read.has_old_pods = number("updatedReplicas") < number("replicas");
                read.is_progressing = conditions.iter().any(is_progressing);
                read.has_passed_deadline = conditions.iter().any(|one| one["reason"] == "ProgressDeadlineExceeded");
                read.has_replica_failure = conditions.iter().any(is_replica_failure);
                read.updated_replicas = status["observedGeneration"].is_number().then(|| number("updatedReplicas"));
            }
            Kind::StatefulSet => {
                read.has_old_pods = status["currentRevision"] != status["updateRevision"];
                read.pods = PodCounts::read(status, "replicas");
                read.current_revision = status["currentRevision"].as_str();
                read.current_replicas = status["currentReplicas"].replicas().unwrap_or_default();
                read.update_revision = status["updateRevision"].as_str();
            }
            Kind::DaemonSet => {
                read.has_old_pods = number("updatedNumberScheduled") < number("currentNumberScheduled");
                read.pods = PodCounts::read(status, "currentNumberScheduled");
            }
            Kind::ReplicaSet | Kind::ReplicationController => {
                read.has_replica_failure = conditions.iter().any(is_replica_failure);
            }
            Kind::Job => {
                read.has_finished = conditions.iter().any(ends_job);
                read.pods = PodCounts::read(status, "active");
                read.failed_pods = status["failed"].replicas().unwrap_or_default();
            }
            Kind::Custom => read.has_finished = raw.group.is_some_and(|group| group.has_finished),
            _ => {}
        }
        read
    }
}

fn is_progressing(condition: &Value) -> bool {
    let is_at_rest =
        matches!(condition["reason"].text(), "NewReplicaSetAvailable" | "DeploymentPaused" | "DeploymentResumed");
    condition["type"] == "Progressing" && !is_at_rest
}

fn ends_job(condition: &Value) -> bool {
    matches!(condition["type"].text(), "Complete" | "Failed") && condition["status"] == "True"
}

pub fn is_replica_failure(condition: &Value) -> bool {
    condition["type"] == "ReplicaFailure" && condition["status"] == "True"
}
