//! A claim, and how far its binding has got.

use serde_json::Value;

use super::{LOCAL, Object, ObjectKind, Storage};
use crate::model::claim::{self};
use crate::model::mask::Mask::{self, All, Joined, Only};
use crate::model::metadata::IDENTITY;
use crate::model::well_known::LEGACY_CLASS_ANNOTATION;
use crate::model::{ClaimSpec, Json, Str};

pub static KIND: ObjectKind = ObjectKind {
    name: "PersistentVolumeClaim",
    plural: "persistentvolumeclaims",
    mask: MASK,
    storage: Storage::table_of::<Claim>(),
    is_completed_by_cluster: true,
    ..LOCAL
};

/// A phase of our own, which `check` gives to a new claim of its input.
pub const UNMADE_PHASE: &str = "Unmade";
const BIND_COMPLETED_ANNOTATION: &str = "pv.kubernetes.io/bind-completed";
const SELECTED_NODE_ANNOTATION: &str = "volume.kubernetes.io/selected-node";

const ANNOTATIONS: Mask =
    Only(&[(BIND_COMPLETED_ANNOTATION, All), (SELECTED_NODE_ANNOTATION, All), (LEGACY_CLASS_ANNOTATION, All)]);
const METADATA: (&str, Mask) = ("metadata", Joined(&[IDENTITY, &[("annotations", ANNOTATIONS)]]));
const MASK: Mask = Only(&[METADATA, claim::SPEC, ("status", Only(&[("phase", All)]))]);

#[derive(Debug, PartialEq)]
pub struct Claim {
    pub spec: ClaimSpec,
    pub is_bound: bool,
    /// The claim comes from a manifest, and the API server has yet to admit it.
    pub is_unmade: bool,
    /// The claim is being deleted, or its volume is lost.
    pub is_unusable: bool,
    /// The node that the claim's volume is being provisioned for.
    pub selected_node: Str,
}

impl Object for Claim {
    fn read(claim: &Value) -> Self {
        let spec = ClaimSpec::read(claim);
        let annotations = &claim["metadata"]["annotations"];

        Self {
            is_bound: !spec.volume.is_empty() && !annotations[BIND_COMPLETED_ANNOTATION].is_null(),
            is_unmade: claim["status"]["phase"] == UNMADE_PHASE,
            is_unusable: !claim["metadata"]["deletionTimestamp"].is_null() || claim["status"]["phase"] == "Lost",
            selected_node: annotations[SELECTED_NODE_ANNOTATION].string(),
            spec,
        }
    }
}
