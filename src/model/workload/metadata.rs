//! What the metadata of a workload, and of the templates inside it, say about how it is judged.

use serde_json::Value;

use super::{Kind, RawWorkload};
use crate::model::json::Json;
use crate::model::mask::Fields;
use crate::model::mask::Mask::{self, All, Joined};
use crate::model::metadata::IDENTITY;
use crate::model::pod::Owner;
use crate::model::release::{self, Release};
use crate::model::well_known::{IGNORE_ANNOTATION, INDEX_FAILURES_ANNOTATION, MIRROR_ANNOTATION, POLICIES_ANNOTATION};

pub const METADATA: (&str, Mask) = ("metadata", Joined(&[IDENTITY, &[("annotations", ANNOTATIONS)]]));

const ANNOTATIONS: Mask = Joined(&[
    &[(IGNORE_ANNOTATION, All), (MIRROR_ANNOTATION, All), (POLICIES_ANNOTATION, All), (REVISION_ANNOTATION, All)],
    &[(INDEX_FAILURES_ANNOTATION, All)],
    QUEUE_MARKERS,
    release::ANNOTATIONS,
]);

const REVISION_ANNOTATION: &str = "deployment.kubernetes.io/revision";

/// Labels and annotations by which a queue or a gang scheduler takes charge of a pod.
const QUEUE_MARKERS: Fields = &[
    ("kueue.x-k8s.io/queue-name", All),
    ("kueue.x-k8s.io/pod-group-name", All),
    ("scheduling.x-k8s.io/pod-group", All),
    ("pod-group.scheduling.sigs.k8s.io", All),
    ("scheduling.k8s.io/group-name", All),
    ("yunikorn.apache.org/task-group-name", All),
    // GKE sends a pod that consumes a ProvisioningRequest to the request's nodes, and has it tolerate them.
    ("autoscaling.x-k8s.io/consume-provisioning-request", All),
    ("cluster-autoscaler.kubernetes.io/consume-provisioning-request", All),
];

#[derive(Debug, PartialEq)]
pub struct WorkloadMetadata<'a> {
    pub controller: Option<Owner>,
    pub is_being_deleted: bool,
    /// The API server has yet to make up the object's name.
    pub is_unnamed: bool,
    /// A Deployment that has had another template.
    pub has_earlier_revision: bool,
    pub has_queue_marker: bool,
    pub release: Option<Release>,
    /// The ignore annotation of the workload, and of its template.
    ignore_lists: [&'a str; 2],
}

impl<'a> WorkloadMetadata<'a> {
    pub fn read(raw: &RawWorkload<'a>) -> Self {
        let metadata = &raw.object["metadata"];
        let job_has_marker = raw.kind == Kind::CronJob && has_queue_marker(&raw.object["spec"]["jobTemplate"]);
        Self {
            controller: raw.controller(),
            is_being_deleted: !metadata["deletionTimestamp"].is_null(),
            is_unnamed: metadata["name"].text().is_empty(),
            has_earlier_revision: !matches!(metadata["annotations"][REVISION_ANNOTATION].text(), "" | "1"),
            has_queue_marker: has_queue_marker(raw.object) || has_queue_marker(raw.template) || job_has_marker,
            release: Release::read(raw.object),
            ignore_lists: [ignore_list(raw.object), ignore_list(raw.template)],
        }
    }

    pub fn ignores(&self, rule: &str) -> bool {
        self.ignore_lists.iter().any(|list| is_listed(list, rule))
    }
}

fn has_queue_marker(object: &Value) -> bool {
    let metadata = &object["metadata"];
    let mut entries = metadata["labels"].entries().chain(metadata["annotations"].entries());
    entries.any(|(key, _)| QUEUE_MARKERS.iter().any(|(marker, _)| marker == key))
}

fn ignore_list(object: &Value) -> &str {
    object["metadata"]["annotations"][IGNORE_ANNOTATION].text()
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(',').any(|listed| listed.trim() == word)
}

/// Whether the object's own ignore annotation lists `word`.
pub fn ignores(object: &Value, word: &str) -> bool {
    is_listed(ignore_list(object), word)
}
