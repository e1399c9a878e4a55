//! What a platform leaves on an object.

use serde_json::Value;

use crate::model::pod::controller_reference;
use crate::model::well_known::matches_pattern;
use crate::model::{Json, Resources, Taint};

/// A name, a label's value, a taint's key and a resource may start or end with `*`.
pub enum Mark {
    Name(&'static str),
    Label(&'static str, &'static str),
    /// The mask of the object's kind has to keep it.
    Annotation(&'static str),
    Controller,
    Taint(&'static str),
    /// The node has some of such a resource to give.
    Offers(&'static str),
    Not(&'static Mark),
    AnyOf(&'static [Mark]),
    AllOf(&'static [Mark]),
}

/// The parts of an object that can carry a mark.
pub struct Marked<'a> {
    pub metadata: &'a Value,
    pub has_controller: bool,
    pub taints: &'a [Taint],
    pub allocatable: Option<&'a Resources>,
}

impl<'a> Marked<'a> {
    pub fn of(object: &'a Value) -> Self {
        let has_controller = controller_reference(object).is_some();
        Self { metadata: &object["metadata"], has_controller, taints: &[], allocatable: None }
    }
}

impl Mark {
    pub fn is_on(&self, object: &Marked) -> bool {
        let Marked { metadata, has_controller, taints, allocatable } = object;
        match self {
            Self::Name(pattern) => matches_pattern(pattern, metadata["name"].text()),
            Self::Label(key, pattern) => {
                metadata["labels"][key].as_str().is_some_and(|value| matches_pattern(pattern, value))
            }
            Self::Annotation(key) => metadata["annotations"][key].is_string(),
            Self::Controller => *has_controller,
            Self::Taint(pattern) => taints.iter().any(|taint| matches_pattern(pattern, &taint.key)),
            Self::Offers(pattern) => {
                let mut amounts = allocatable.iter().flat_map(|allocatable| allocatable.iter());
                amounts.any(|(resource, amount)| amount > 0 && matches_pattern(pattern, resource))
            }
            Self::Not(mark) => !mark.is_on(object),
            Self::AnyOf(marks) => marks.iter().any(|mark| mark.is_on(object)),
            Self::AllOf(marks) => marks.iter().all(|mark| mark.is_on(object)),
        }
    }
}
