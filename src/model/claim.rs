//! What a PersistentVolumeClaim, or a template of one, asks for.

use serde_json::Value;
use smol_str::format_smolstr;

use super::Str;
use super::json::Json;
use super::mask::Mask::{self, All, Only};
use super::resources::Resources;
use super::selector::Selector;
use super::well_known::LEGACY_CLASS_ANNOTATION;

const SPEC_FIELDS: Mask = Only(&[
    ("accessModes", All),
    ("resources", All),
    ("selector", All),
    ("storageClassName", All),
    ("volumeAttributesClassName", All),
    ("volumeMode", All),
    ("volumeName", All),
]);
pub const SPEC: (&str, Mask) = ("spec", SPEC_FIELDS);

pub const TEMPLATE: Mask =
    Only(&[("metadata", Only(&[("name", All), ("annotations", Only(&[(LEGACY_CLASS_ANNOTATION, All)]))])), SPEC]);

/// What a claim asks of a volume.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClaimSpec {
    /// `None` takes the default class, and an empty name takes no class.
    pub class: Option<Str>,
    pub attributes_class: Str,
    pub access_modes: Vec<Str>,
    pub bytes: i64,
    pub is_block: bool,
    pub selector: Option<Selector>,
    pub volume: Str,
}

impl ClaimSpec {
    pub fn read(claim: &Value) -> Self {
        let spec = &claim["spec"];
        let legacy_class = claim["metadata"]["annotations"][LEGACY_CLASS_ANNOTATION].as_str();
        Self {
            class: legacy_class.or(spec["storageClassName"].as_str()).map(Str::new),
            attributes_class: spec["volumeAttributesClassName"].string(),
            access_modes: spec["accessModes"].strings(),
            bytes: Resources::read(&spec["resources"]["requests"]).amount("storage"),
            is_block: spec["volumeMode"] == "Block",
            selector: Selector::read(&spec["selector"]),
            volume: spec["volumeName"].string(),
        }
    }

    pub fn is_for_one_pod(&self) -> bool {
        self.access_modes.iter().any(|mode| mode == "ReadWriteOncePod")
    }
}

/// A claim that is made for each replica: a StatefulSet's, or a generic ephemeral volume's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClaimTemplate {
    pub volume: Str,
    /// A StatefulSet's claims have this name, then a dash and the ordinal.
    pub name_prefix: Str,
    /// Whether the claim may exist already. An ephemeral volume's never does.
    pub outlives_pod: bool,
    pub spec: ClaimSpec,
}

impl ClaimTemplate {
    pub fn claim_name(&self, ordinal: u64) -> Str {
        format_smolstr!("{}-{ordinal}", self.name_prefix)
    }
}
