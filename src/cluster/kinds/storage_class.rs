//! When and where a StorageClass provisions volumes.

use serde_json::Value;

use super::{Object, ObjectKind, Storage, USUAL};
use crate::cluster::Cluster;
use crate::model::mask::Mask::{self, All, Joined, Only};
use crate::model::metadata::IDENTITY;
use crate::model::{Attachment, ClaimSpec, Json, NodeTerm, Operator, Requirement, Str};

pub static KIND: ObjectKind = ObjectKind {
    name: "StorageClass",
    api_version: "storage.k8s.io/v1",
    plural: "storageclasses",
    mask: MASK,
    storage: Storage::table_of::<StorageClass>(),
    ..USUAL
};

const DEFAULT_CLASS_ANNOTATION: &str = "storageclass.kubernetes.io/is-default-class";
const LEGACY_DEFAULT_CLASS_ANNOTATION: &str = "storageclass.beta.kubernetes.io/is-default-class";

const ANNOTATIONS: Mask = Only(&[(DEFAULT_CLASS_ANNOTATION, All), (LEGACY_DEFAULT_CLASS_ANNOTATION, All)]);
const MASK: Mask = Only(&[
    ("metadata", Joined(&[IDENTITY, &[("annotations", ANNOTATIONS)]])),
    ("provisioner", All),
    ("volumeBindingMode", All),
    ("allowedTopologies", All),
]);

#[derive(Debug, PartialEq)]
pub struct StorageClass {
    pub binds_late: bool,
    pub can_provision: bool,
    pub attachment: Attachment,
    /// Where the class can provision volumes. `None` is anywhere.
    pub topologies: Option<Vec<NodeTerm>>,
    /// The creation time of a default class: of several, the newest wins.
    pub default_since: Option<Str>,
}

impl Object for StorageClass {
    fn read(class: &Value) -> Self {
        let one_of = |raw: &Value| Requirement { operator: Operator::In, ..Requirement::read(raw) };
        let term = |raw: &Value| NodeTerm {
            expressions: raw["matchLabelExpressions"].items().iter().map(one_of).collect(),
            fields: Vec::new(),
        };
        let topologies: Vec<_> = class["allowedTopologies"].items().iter().map(term).collect();
        let is_default = [DEFAULT_CLASS_ANNOTATION, LEGACY_DEFAULT_CLASS_ANNOTATION]
            .iter()
            .any(|key| class["metadata"]["annotations"][key] == "true");
        Self {
            binds_late: class["volumeBindingMode"] == "WaitForFirstConsumer",
            can_provision: !matches!(class["provisioner"].text(), "" | "kubernetes.io/no-provisioner"),
            attachment: Attachment::of_provisioner(class["provisioner"].text()),
            topologies: (!topologies.is_empty()).then_some(topologies),
            default_since: is_default.then(|| class["metadata"]["creationTimestamp"].string()),
        }
    }
}

/// The name of the class that a claim has or will be given, and that class if it exists.
pub fn class_of<'a>(cluster: &'a Cluster, claim: &'a ClaimSpec) -> (&'a str, Option<&'a StorageClass>) {
    if let Some(name) = &claim.class {
        return (name, cluster.objects.get::<StorageClass>(name));
    }
    let defaults = cluster.objects.all::<StorageClass>().filter(|(_, class)| class.default_since.is_some());
    let newest = defaults.max_by_key(|(name, class)| (&class.default_since, std::cmp::Reverse(*name)));
    newest.map_or(("", None), |(name, class)| (name, Some(class)))
}
