//! A rule makes proposals, which nobody has tried. A fix is what `review::fix` has made of some, and seen to work.

use serde_json::Value;

use super::edit::{Edit, Operation};
use super::field_path::FieldPath;
use super::finding::Verdict;
use super::snippet;
use super::text::truncated;

/// Of a value in a sentence. The patch has all of it.
const MAX_SHOWN_CHARS: usize = 400;

/// How far a proposal departs from what the author meant. Of two fixes, the one with the lower sum is the better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Departure {
    /// What the author plainly meant.
    Correction = 0,
    /// Something that the rest of the object calls for, such as the toleration for the nodes that it selects.
    Addition = 1,
    /// What the author may have meant.
    Guess = 2,
    /// Fewer replicas, a smaller request or a softer rule.
    Reduction = 3,
    /// A toleration for nodes that the author did not select.
    Intrusion = 4,
    Removal = 5,
}

/// What the paths of a proposal start from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    PodSpec,
    Object,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proposal {
    pub departure: Departure,
    pub base: Base,
    pub edits: Vec<Edit>,
}

impl Proposal {
    pub fn in_pod_spec(departure: Departure, edits: impl Into<Vec<Edit>>) -> Self {
        Self { departure, base: Base::PodSpec, edits: edits.into() }
    }

    pub fn in_object(departure: Departure, edits: impl Into<Vec<Edit>>) -> Self {
        Self { departure, base: Base::Object, edits: edits.into() }
    }

    /// `field` is under the pod spec.
    pub fn removing(field: impl Into<FieldPath>) -> Self {
        Self::in_pod_spec(Departure::Removal, [Edit::Remove(field.into())])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Safety {
    /// The fix keeps the author's plain intent.
    Safe,
    /// The fix makes a choice for the author.
    Unsafe,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    /// The edits as a sentence, and what is left to happen after them, on one line.
    pub title: String,
    pub safety: Safety,
    /// On the object as it was given.
    pub operations: Vec<Operation>,
    /// The worst that a workload of the object has with the fix.
    pub verdict: Verdict,
}

/// The edits as one sentence. A field under `pod_spec` is named from there.
pub fn sentence(edits: &[Edit], pod_spec: &FieldPath) -> String {
    let field = |path: &FieldPath| match path.below(pod_spec) {
        Some(steps) if !steps.is_empty() => steps.iter().cloned().collect::<FieldPath>().to_string(),
        _ => path.to_string(),
    };
    let shown = |value: &Value| truncated(&snippet::flow(value), MAX_SHOWN_CHARS).into_owned();
    let mut text = String::new();
    for (position, edit) in edits.iter().enumerate() {
        text += match position {
            0 => "",
            _ if position + 1 == edits.len() => ", and ",
            _ => ", ",
        };
        text += &match edit {
            Edit::Set(path, value) => format!("set {}: {}", field(path), shown(value)),
            Edit::Append(path, item) => format!("add to {}: {}", field(path), shown(item)),
            Edit::Remove(path) => format!("remove {}", field(path)),
            Edit::Move { from, to } if from.is_sibling_of(to) => format!("rename {} to {}", field(from), field(to)),
            Edit::Move { from, to } => format!("move {from} to {to}"),
        };
    }
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text + "."
}
