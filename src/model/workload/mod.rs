//! The read step: an object of a workload kind, as types. Each file holds a type beside the mask of what it reads.

mod kinds;
mod metadata;
mod object;
mod raw;
mod spec;
mod status;
mod template;

use std::fmt;

use serde_json::Value;

pub use self::kinds::{BUILT_IN, BuiltIn, Kind, MAX_ANCESTORS, group_of};
pub use self::metadata::{METADATA, WorkloadMetadata, ignores};
pub use self::object::WorkloadObject;
pub use self::raw::{RawWorkload, is_derived};
pub use self::spec::WorkloadSpec;
pub use self::status::{PodCounts, WorkloadStatus, is_replica_failure};
pub use self::template::{POD_SPEC, PodTemplate, STORED_POD_SPEC, TEMPLATE, VolumeSource};
use super::mask::Mask::{self, Only};
use super::pod::{Footprint, Owner};

/// Any built-in workload other than a Pod, for which [`TEMPLATE`] is the mask.
pub const WORKLOAD: Mask = Only(&[METADATA, ("spec", spec::MASK), ("status", status::MASK)]);

pub struct Workload<'a> {
    pub kind: Kind,
    pub kind_name: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub metadata: WorkloadMetadata<'a>,
    pub spec: WorkloadSpec,
    pub template: PodTemplate<'a>,
    pub status: WorkloadStatus<'a>,
    /// The workload as JSON, for syntax checks and patches only.
    pub raw: RawWorkload<'a>,
}

impl<'a> Workload<'a> {
    pub fn read(raw: RawWorkload<'a>) -> Self {
        let template = PodTemplate::read(&raw);
        Self {
            kind: raw.kind,
            kind_name: raw.kind_name,
            namespace: raw.namespace,
            name: raw.name(),
            metadata: WorkloadMetadata::read(&raw),
            spec: WorkloadSpec::read(&raw, &template.labels),
            template,
            status: WorkloadStatus::read(&raw),
            raw,
        }
    }

    /// A copy of the workload at another size.
    pub fn with_replicas(&self, replicas: u64) -> Self {
        let mut scaled = Self::read(self.raw);
        scaled.spec.claim_templates.clone_from(&self.spec.claim_templates);
        scaled.status.has_finished = self.status.has_finished;
        scaled.spec.replicas = replicas;
        scaled.spec.strategy = spec::strategy(&self.raw, replicas);
        scaled
    }

    /// A copy of the workload, with one of its pods for a template.
    pub fn with_template(&self, pod: &'a Value) -> Self {
        let mut workload = self.with_replicas(self.spec.replicas);
        workload.raw.template = pod;
        workload.template = PodTemplate::read(&workload.raw);
        workload
    }

    /// The workload's namespace, kind, name and group.
    pub fn identity(&self) -> (&'a str, &'a str, &'a str, Option<&'a str>) {
        (self.namespace, self.kind_name, self.name, self.raw.group_name())
    }

    /// A DaemonSet, or a pod that names one as its controller.
    pub fn is_daemon(&self) -> bool {
        let has_daemon_owner = self.metadata.controller.as_ref().is_some_and(|owner| owner.kind == "DaemonSet");
        self.kind == Kind::DaemonSet || self.kind == Kind::Pod && has_daemon_owner
    }

    /// Whether the workload's pods end, so that those which do not fit at once run later.
    pub fn runs_in_turns(&self) -> bool {
        self.kind.is_job() || self.raw.group.is_some_and(|group| group.runs_in_turns)
    }

    /// Whether the workload's status shows pods of an older template, or a rollout that has not completed.
    /// The view can lag and a failed rollout can leave no second revision, but a rollback has to go through even so.
    pub fn has_unfinished_rollout(&self) -> bool {
        self.status.has_old_pods || self.status.is_progressing && self.metadata.has_earlier_revision
    }

    /// Whether the workload's status shows that its controller has a pod to make now.
    pub fn wants_another_pod(&self) -> bool {
        let Self { spec, status, .. } = self;
        let Some(PodCounts { existing, ready, succeeded, desired_nodes }) = status.pods else {
            return status.has_replica_failure;
        };
        match self.kind {
            Kind::StatefulSet => existing < spec.replicas && (ready == existing || !spec.starts_in_order),
            Kind::DaemonSet => existing < desired_nodes,
            _ => {
                // Once one pod of a work queue has succeeded, no more are made.
                let left =
                    spec.completions.unwrap_or(if succeeded == 0 { u64::MAX } else { 0 }).saturating_sub(succeeded);
                existing < spec.replicas.min(left) && !spec.is_suspended && !status.has_finished
            }
        }
    }

    pub fn may_have_earlier_revision(&self) -> bool {
        match self.kind {
            Kind::Deployment => self.metadata.has_earlier_revision,
            Kind::StatefulSet | Kind::DaemonSet => self.status.was_updated,
            _ => false,
        }
    }

    /// Whether a pod that the workload's selector matches is its own, or one that it would adopt.
    pub fn owns(&self, pod: &Footprint) -> bool {
        if let Some(group) = self.raw.operated_group() {
            // Between an operator's resource and its pods there may be objects of any kind, which are named after it.
            let is_named_after_it = |owner: &Owner| group.may_be_run_by(&owner.name, self.name);
            let may_be_own = group.labels_name_object || pod.owner.as_ref().is_some_and(is_named_after_it);
            return may_be_own && group.selects(&pod.labels);
        }
        let Some(owner) = &pod.owner else {
            return !self.kind.is_job() && (self.kind != Kind::Deployment || pod.revision().is_some());
        };
        let Some(suffix) = owner.name.strip_prefix(self.name) else { return false };
        if owner.kind == self.kind_name {
            return suffix.is_empty();
        }
        let is_hash = suffix.strip_prefix('-').is_some_and(|hash| !hash.contains('-'));
        match self.kind {
            Kind::Deployment | Kind::Custom => owner.kind == "ReplicaSet" && is_hash,
            // A CronJob's Jobs are named after their times.
            Kind::CronJob => owner.kind == "Job" && is_hash,
            _ => false,
        }
    }
}

impl fmt::Display for Workload<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.raw.fmt(f)
    }
}
