//! What a platform leaves on an object.

use serde_json::Value;

use crate::model::well_known::matches_pattern;
use crate::model::{Json, Taint};

/// A name, a label's value and a taint's key may start or end with `*`.
pub enum Mark {
    Name(&'static str),
    Label(&'static str, &'static str),
    Taint(&'static str),
    AnyOf(&'static [Mark]),
}

/// The parts of an object that can carry a mark.
pub struct Marked<'a> {
    pub metadata: &'a Value,
    pub taints: &'a [Taint],
}

impl<'a> Marked<'a> {
    pub fn of(object: &'a Value) -> Self {
        Self { metadata: &object["metadata"], taints: &[] }
    }
}

impl Mark {
    pub fn is_on(&self, object: &Marked) -> bool {
        let Marked { metadata, taints } = object;
        match self {
            Self::Name(pattern) => matches_pattern(pattern, metadata["name"].text()),
            Self::Label(key, pattern) => {
                metadata["labels"][key].as_str().is_some_and(|value| matches_pattern(pattern, value))
            }
            Self::Taint(pattern) => taints.iter().any(|taint| matches_pattern(pattern, &taint.key)),
            Self::AnyOf(marks) => marks.iter().any(|mark| mark.is_on(object)),
        }
    }
}
