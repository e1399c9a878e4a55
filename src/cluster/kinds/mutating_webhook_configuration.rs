//! The mutating webhooks that may change a pod's resources.

use serde_json::Value;

use super::{Object, ObjectKind, Storage, USUAL};
use crate::cluster::mutator::{self, Mutator};
use crate::model::json::Json;
use crate::model::mask::Mask::{self, All, Joined, Only};
use crate::model::metadata::METADATA;
use crate::model::well_known::matches_pattern;

pub static KIND: ObjectKind = ObjectKind {
    name: "MutatingWebhookConfiguration",
    api_version: "admissionregistration.k8s.io/v1",
    plural: "mutatingwebhookconfigurations",
    mask: MASK,
    storage: Storage::table_of::<MutatingWebhooks>(),
    is_auxiliary: true,
    ..USUAL
};

const MASK: Mask = Only(&[METADATA, ("webhooks", Joined(&[&[("name", All), ("rules", All)], mutator::SELECTORS]))]);

/// Patterns of the names of webhooks that add no container, and set no request or limit of cpu or memory.
const HARMLESS: [&str; 4] =
    ["*.placement-guard.io", "iam-for-pods.amazonaws.com", "mpod.vpc.k8s.aws", "mpod.elbv2.k8s.aws"];

#[derive(Debug, PartialEq)]
pub struct MutatingWebhooks(pub Vec<Mutator>);

impl Object for MutatingWebhooks {
    fn read(configuration: &Value) -> Self {
        let mut mutators = Vec::new();
        for webhook in configuration["webhooks"].items() {
            if !HARMLESS.iter().any(|pattern| matches_pattern(pattern, webhook["name"].text())) {
                mutators.extend(Mutator::read(&webhook["rules"], webhook));
            }
        }
        Self(mutators)
    }
}
