//! Our PlacementPolicy. The `policy` module reads it.

use super::{OWN_API_VERSION, ObjectKind, Storage, USUAL};
use crate::model::mask::Mask::{self, All, Joined, Only};
use crate::model::metadata::IDENTITY;
use crate::model::release;
use crate::model::well_known::PRUNED_ANNOTATION;

pub static KIND: ObjectKind = ObjectKind {
    name: "PlacementPolicy",
    api_version: OWN_API_VERSION,
    plural: "placementpolicies",
    mask: MASK,
    storage: Storage::NamesOnly,
    is_optional: true,
    may_change_with_release: true,
    ..USUAL
};

const MASK: Mask = Only(&[("metadata", Joined(&[IDENTITY, &[("annotations", ANNOTATIONS)]])), ("spec", All)]);
const ANNOTATIONS: Mask = Joined(&[release::ANNOTATIONS, &[(PRUNED_ANNOTATION, All)]]);
