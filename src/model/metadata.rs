//! The parts that objects of every kind have, and their masks.

use serde_json::Value;

use super::Str;
use super::json::Json;
use super::mask::Fields;
use super::mask::Mask::{self, All, Except, Nothing, Only};

/// The metadata that every kind reads, which a kind joins with the annotations that it needs.
pub const IDENTITY: Fields = &[
    ("name", All),
    ("namespace", All),
    ("resourceVersion", All),
    ("labels", All),
    ("ownerReferences", Only(&[("apiVersion", All), ("kind", All), ("name", All), ("controller", All)])),
    ("generateName", All),
    ("creationTimestamp", All),
    ("deletionTimestamp", All),
];

/// The metadata of a kind that reads no annotation.
pub const METADATA: (&str, Mask) = ("metadata", Only(IDENTITY));

pub const CONDITIONS: (&str, Mask) = ("conditions", Only(&[("type", All), ("status", All), ("reason", All)]));

/// Everything but the bookkeeping, for where templates are compared whole or a kind is not ours to know.
pub const WHOLE: Mask = Except(&[("metadata", Except(&[("managedFields", Nothing)]))]);

/// The object's namespace, or `default` where a file has left it out.
pub fn namespace_or<'a>(object: &'a Value, default: &'a str) -> &'a str {
    match object["metadata"]["namespace"].text() {
        "" => default,
        named => named,
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Owner {
    pub kind: Str,
    pub name: Str,
}

impl Owner {
    pub fn controller_of(object: &Value) -> Option<Self> {
        controller_reference(object).map(Self::read)
    }

    pub fn read(reference: &Value) -> Self {
        Self { kind: reference["kind"].string(), name: reference["name"].string() }
    }
}

pub fn controller_reference(object: &Value) -> Option<&Value> {
    object["metadata"]["ownerReferences"].items().iter().find(|reference| reference["controller"].is_true())
}
