//! The bounds and defaults that a LimitRange sets for the pods of its namespace.

use serde_json::Value;

use super::{LOCAL, Object, ObjectKind, Storage};
use crate::model::mask::Mask::{self, All, Only};
use crate::model::release::METADATA;
use crate::model::resources::{fill_missing, quantities};
use crate::model::{Json, Quantities};

pub static KIND: ObjectKind = ObjectKind {
    name: "LimitRange",
    plural: "limitranges",
    mask: MASK,
    storage: Storage::table_of::<LimitRange>(),
    may_change_with_release: true,
    ..LOCAL
};

const MASK: Mask = Only(&[METADATA, ("spec", All)]);

/// The `spec.limits` of a LimitRange. There are few, so they stay JSON.
#[derive(Debug, PartialEq)]
pub struct LimitRange(Value);

#[derive(PartialEq)]
pub struct Limits<'a> {
    pub min: Quantities<'a>,
    pub max: Quantities<'a>,
    pub default_limit: Quantities<'a>,
    pub default_request: Quantities<'a>,
    pub max_ratio: Quantities<'a>,
}

impl Object for LimitRange {
    fn read(range: &Value) -> Self {
        Self(range["spec"]["limits"].clone())
    }
}

impl LimitRange {
    /// Each entry with its type, and with the defaults that the API server gives a file's.
    pub fn limits(&self) -> impl Iterator<Item = (&str, Limits<'_>)> {
        self.0.items().iter().map(|item| {
            let [min, max, mut default_limit, mut default_request, max_ratio] =
                ["min", "max", "default", "defaultRequest", "maxLimitRequestRatio"]
                    .map(|field| quantities(&item[field]));
            fill_missing(&mut default_limit, &max);
            fill_missing(&mut default_request, &default_limit);
            fill_missing(&mut default_request, &min);
            (item["type"].text(), Limits { min, max, default_limit, default_request, max_ratio })
        })
    }
}
