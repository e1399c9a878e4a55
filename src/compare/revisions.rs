//! The revisions that a controller keeps of a workload, and whether an update goes back to one.

use serde_json::{Value, json};

use super::applied::without_restart;
use super::normal_form::NormalForm;
use super::{Applied, FreeText};
use crate::model::json::set_at;
use crate::model::metadata::IDENTITY;
use crate::model::well_known::REVISION_LABELS;
use crate::model::workload::TEMPLATE;
use crate::model::{Json, Kind, Mask, Owner, RawWorkload};
use crate::request::{History, Request, Revision};

/// The annotation in which a snapshot keeps the two digests of a revision.
pub const DIGESTS_ANNOTATION: &str = "placement-guard.io/revision";
pub const API_VERSION: &str = "apps/v1";

/// A kind of object in which a controller keeps revisions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RevisionKind {
    pub name: &'static str,
    pub plural: &'static str,
    template_path: &'static str,
}

pub const REPLICA_SET: RevisionKind =
    RevisionKind { name: "ReplicaSet", plural: "replicasets", template_path: "spec.template" };
pub const CONTROLLER_REVISION: RevisionKind =
    RevisionKind { name: "ControllerRevision", plural: "controllerrevisions", template_path: "data.spec.template" };

impl RevisionKind {
    pub fn of_workload(workload: &RawWorkload) -> Option<Self> {
        match workload.kind {
            Kind::Deployment | Kind::Custom if workload.operated_group().is_none() => Some(REPLICA_SET),
            Kind::StatefulSet | Kind::DaemonSet => Some(CONTROLLER_REVISION),
            _ => None,
        }
    }

    pub fn of_object(object: &Value) -> Option<Self> {
        [REPLICA_SET, CONTROLLER_REVISION]
            .into_iter()
            .find(|kind| object["kind"] == kind.name && object["apiVersion"] == API_VERSION)
    }

    /// The revision in an object, whole or reduced, with the workload that it belongs to.
    pub fn read(self, object: &Value, free_text: FreeText) -> Option<(Owner, Revision)> {
        let owner = Owner::controller_of(object)?;
        let template = object.at(self.template_path);
        let (digest, digest_without_restart) =
            match object["metadata"]["annotations"][DIGESTS_ANNOTATION].text().split_once(' ') {
                Some((digest, without_restart)) => (digest.into(), without_restart.into()),
                None => digests(template, |form| form.digest(free_text)),
            };
        let template = if owner.kind == "StatefulSet" { TEMPLATE.apply(template) } else { Value::Null };
        Some((owner, Revision { name: object["metadata"]["name"].string(), digest, digest_without_restart, template }))
    }

    /// What a snapshot keeps of an object that is nothing but a revision.
    pub fn reduce(self, object: &Value, free_text: FreeText) -> Option<Value> {
        let (_, revision) = self.read(object, free_text)?;
        let mut metadata = Mask::Only(IDENTITY).apply(&object["metadata"]);
        metadata.as_object_mut()?.remove("labels");
        metadata["annotations"] = json!({DIGESTS_ANNOTATION: annotation(&revision)});
        let mut reduced = json!({"apiVersion": API_VERSION, "kind": self.name, "metadata": metadata});
        if !revision.template.is_null() {
            set_at(&mut reduced, self.template_path, revision.template);
        }
        Some(reduced)
    }
}

pub fn annotation(revision: &Revision) -> String {
    format!("{} {}", revision.digest, revision.digest_without_restart)
}

/// A template's digests with and without the mark of a restart, both without what the controller adds to its copy.
fn digests<Digest: Clone>(template: &Value, digest_of: impl Fn(NormalForm) -> Digest) -> (Digest, Digest) {
    let mut template = template.clone();
    if let Some(fields) = template.as_object_mut() {
        fields.remove("$patch");
    }
    if let Some(labels) = template.pointer_mut("/metadata/labels").and_then(Value::as_object_mut) {
        labels.retain(|key, _| !REVISION_LABELS.contains(&key.as_str()));
    }
    let digest = digest_of(NormalForm::of(&template));
    let without =
        without_restart(&template).map_or_else(|| digest.clone(), |template| digest_of(NormalForm::of(&template)));
    (digest, without)
}

/// The revision whose template is exactly the request's. A snapshot's digests cannot tell.
pub fn returned_to<'a>(request: &Request<'a>) -> Option<&'a Revision> {
    let History::Known(revisions) = request.history else { return None };
    if revisions.is_empty() || Applied::recorded_in(&request.previous?.raw).is_some_and(|one| one.omits_free_text) {
        return None;
    }
    let (digests, _) = digests(request.workload.raw.template, |form| form.digests());
    revisions.iter().find(|revision| digests.contains(&revision.digest))
}

/// Whether an update that starts a rollout may be going back to a template that the workload has had.
pub fn may_be_rollback(request: &Request) -> bool {
    let Some(stored) = request.previous else { return false };
    let History::Known(revisions) = request.history else { return stored.may_have_earlier_revision() };
    let (digests, without_restart) = digests(request.workload.raw.template, |form| form.digests());
    // Helm and `kubectl apply` leave the mark of a later restart in place. A new mark alone goes back to nothing.
    let only_restarts = Applied::of(&stored.raw, FreeText::Digested).is_unchanged_by(&without_restart);
    revisions.iter().any(|revision| {
        digests.contains(&revision.digest)
            || !only_restarts && without_restart.contains(&revision.digest_without_restart)
    })
}
