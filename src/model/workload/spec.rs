//! What a workload's controller is told: how many pods to keep, which are its own, and how to replace them.

use serde_json::Value;

use super::{Kind, METADATA, RawWorkload, TEMPLATE};
use crate::model::Str;
use crate::model::claim::{self, ClaimSpec};
use crate::model::job_failure::FailureRules;
use crate::model::json::Json;
use crate::model::labels::Labels;
use crate::model::mask::Fields;
use crate::model::mask::Mask::{self, All, Joined, Only};
use crate::model::schedule::shortest_period;
use crate::model::selector::Selector;
use crate::model::strategy::Strategy;

const DEFAULT_JOBS_HISTORY_LIMIT: u64 = 3;

const JOB_FIELDS: Fields = &[
    ("template", TEMPLATE),
    ("parallelism", All),
    ("completions", All),
    ("completionMode", All),
    ("suspend", All),
    ("managedBy", All),
    ("scheduling", All),
    ("backoffLimit", All),
    ("backoffLimitPerIndex", All),
    ("podFailurePolicy", All),
    ("podReplacementPolicy", All),
    ("ttlSecondsAfterFinished", All),
];

pub const MASK: Mask = Joined(&[
    JOB_FIELDS,
    &[
        ("replicas", All),
        ("selector", All),
        ("strategy", All),
        ("updateStrategy", All),
        ("paused", All),
        ("minReadySeconds", All),
        ("podManagementPolicy", All),
        ("ordinals", All),
        ("volumeClaimTemplates", claim::TEMPLATE),
        ("schedule", All),
        ("successfulJobsHistoryLimit", All),
        ("jobTemplate", Only(&[METADATA, ("spec", Only(JOB_FIELDS))])),
    ],
]);

#[derive(Debug, Default, PartialEq)]
pub struct WorkloadSpec {
    /// How many pods run at once. A DaemonSet's number comes from the cluster instead.
    pub replicas: u64,
    /// The selector by which the workload's pods can be found.
    pub selector: Option<Selector>,
    pub strategy: Strategy,
    pub is_paused: bool,
    pub first_ordinal: u64,
    /// The claim templates of a StatefulSet or a custom resource, each with its name.
    pub claim_templates: Vec<(Str, ClaimSpec)>,
    pub is_suspended: bool,
    pub is_indexed: bool,
    /// How many pods a Job runs in all, if it says.
    pub completions: Option<u64>,
    /// A Job that another controller runs, or whose pods are scheduled as a gang.
    pub is_queued_job: bool,
    /// A StatefulSet that makes a pod only once those before it are ready.
    pub starts_in_order: bool,
    /// The controller makes no replacement while the old pod is terminating.
    pub waits_for_old_pod: bool,
    /// A StatefulSet whose update strategy has the type RollingUpdate and no `rollingUpdate`, which is then not defaulted.
    pub lacks_rolling_update: bool,
    /// How many Jobs that have succeeded a CronJob keeps until its next run.
    pub kept_jobs: Option<u64>,
    /// Only a Job and a CronJob have them.
    pub failure_rules: Option<FailureRules>,
}

impl WorkloadSpec {
    pub fn read(raw: &RawWorkload, template_labels: &Labels) -> Self {
        let spec = &raw.object["spec"];
        let written = || raw.replicas_path.and_then(|path| raw.object.at(path).replicas()).unwrap_or(1);
        let replicas = raw.group.map_or_else(written, |group| group.replicas);
        let selector = selector(raw, template_labels);
        let mut read = Self { replicas, selector, strategy: strategy(raw, replicas), ..Self::default() };
        match raw.kind {
            Kind::Deployment => read.is_paused = spec["paused"].is_true(),
            Kind::StatefulSet => {
                read.first_ordinal = spec["ordinals"]["start"].replicas().unwrap_or_default();
                read.read_claim_templates(&spec["volumeClaimTemplates"]);
                read.starts_in_order = spec["podManagementPolicy"] != "Parallel";
                read.waits_for_old_pod = true;
                let strategy = &spec["updateStrategy"];
                read.lacks_rolling_update = strategy["type"] == "RollingUpdate" && strategy["rollingUpdate"].is_null();
            }
            Kind::Job => read.read_job(spec),
            Kind::CronJob => {
                read.read_job(&spec["jobTemplate"]["spec"]);
                read.is_suspended |= spec["suspend"].is_true();
                let limit = spec["successfulJobsHistoryLimit"].replicas().unwrap_or(DEFAULT_JOBS_HISTORY_LIMIT);
                let lifetime = spec["jobTemplate"]["spec"]["ttlSecondsAfterFinished"].replicas().unwrap_or(u64::MAX);
                read.kept_jobs = Some(limit.min(lifetime / shortest_period(spec["schedule"].text())));
            }
            Kind::Pod | Kind::DaemonSet | Kind::ReplicaSet | Kind::ReplicationController | Kind::Custom => {}
        }
        if let Some(group) = raw.group {
            read.is_suspended = group.is_suspended;
            read.read_claim_templates(&group.claims);
        }
        read
    }

    fn read_claim_templates(&mut self, templates: &Value) {
        for claim in templates.items() {
            let name = claim["metadata"]["name"].as_str().unwrap_or("data");
            self.claim_templates.push((name.into(), ClaimSpec::read(claim)));
        }
    }

    fn read_job(&mut self, job: &Value) {
        self.completions = job["completions"].replicas();
        if let Some(completions) = self.completions {
            self.replicas = self.replicas.min(completions);
        }
        self.is_suspended = job["suspend"].is_true();
        self.is_indexed = job["completionMode"] == "Indexed";
        self.is_queued_job =
            !job["scheduling"].is_null() || !matches!(job["managedBy"].text(), "" | "kubernetes.io/job-controller");
        self.waits_for_old_pod = job["podReplacementPolicy"] == "Failed" || job["podFailurePolicy"].is_object();
        self.failure_rules = Some(FailureRules::read(job));
    }
}

pub(super) fn strategy(raw: &RawWorkload, replicas: u64) -> Strategy {
    let spec = &raw.object["spec"];
    match raw.kind {
        Kind::Deployment => Strategy::of_deployment(spec, replicas),
        Kind::StatefulSet => Strategy::of_stateful_set(spec, replicas),
        Kind::DaemonSet => Strategy::of_daemon_set(spec),
        _ => Strategy::Unhindered,
    }
}

fn selector(raw: &RawWorkload, template_labels: &Labels) -> Option<Selector> {
    if let Some(group) = raw.operated_group() {
        return Some(group.selector().unwrap_or_else(|| Selector::of(template_labels)));
    }
    let written = &raw.object["spec"]["selector"];
    match raw.kind {
        Kind::Pod | Kind::CronJob => None,
        _ if !written.is_object() => Some(Selector::of(template_labels)),
        Kind::ReplicationController => Some(Selector::of(&Labels::read(written))),
        _ => Selector::read(written),
    }
}
