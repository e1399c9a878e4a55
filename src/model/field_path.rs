//! The address of a field in an object, such as `spec.tolerations[0].key`.

use std::fmt::{self, Display};
use std::sync::OnceLock;

use json_patch::jsonptr::{PointerBuf, Token};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Str;
use super::json::Json;
use super::text::truncated;

/// A name is shown up to here, which is beyond any label key so that only garbage is cut.
const MAX_SHOWN_CHARS: usize = 320;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// A member of a map that is shown as `.name`.
    Field(Str),
    /// A member of a map that is shown as `[name]`.
    Key(Str),
    Index(usize),
    /// `[name=app]`, the item of a list with that name. Only the path of a field that a custom resource lacks has one.
    Named(Str),
    /// `[*]`, any item of a list. Only the path of a field that a custom resource lacks has one.
    Each,
}

impl Step {
    /// The name of the member, if the step is into a map.
    pub fn name(&self) -> Option<&Str> {
        match self {
            Self::Field(name) | Self::Key(name) => Some(name),
            Self::Index(_) | Self::Named(_) | Self::Each => None,
        }
    }
}

#[derive(Clone, Debug, Default, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct FieldPath {
    steps: Vec<Step>,
    text: OnceLock<String>,
}

impl FieldPath {
    /// The path of plain field names that dots join. A user's key may hold dots, so it takes [`Self::key`].
    pub fn of(dotted: &str) -> Self {
        dotted.split('.').filter(|name| !name.is_empty()).map(|name| Step::Field(name.into())).collect()
    }

    /// The path of everything in the object, with each map or list before what it holds.
    pub fn all_in(object: &Value) -> Vec<Self> {
        let mut found = vec![(Self::default(), object)];
        let mut visited = 0;
        while let Some((path, value)) = found.get(visited).cloned() {
            found.extend(
                value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (path.index(index), item)),
            );
            found.extend(value.as_object().into_iter().flatten().map(|(key, value)| (path.key(key), value)));
            visited += 1;
        }
        found.into_iter().skip(1).map(|(path, _)| path).collect()
    }

    pub fn field(&self, name: &str) -> Self {
        self.join(&[Step::Field(name.into())])
    }

    /// A key that a user chose, which is shown in brackets unless it looks like a field.
    pub fn key(&self, name: &str) -> Self {
        let is_plain = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if is_plain { self.field(name) } else { self.join(&[Step::Key(name.into())]) }
    }

    pub fn index(&self, index: usize) -> Self {
        self.join(&[Step::Index(index)])
    }

    pub fn join(&self, steps: &[Step]) -> Self {
        self.steps.iter().chain(steps).cloned().collect()
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// The steps that follow `parent`, if this path is at or under it.
    pub fn below(&self, parent: &Self) -> Option<&[Step]> {
        self.steps.strip_prefix(parent.steps())
    }

    pub fn split_last(&self) -> Option<(Self, &Step)> {
        let (last, above) = self.steps.split_last()?;
        Some((above.iter().cloned().collect(), last))
    }

    /// The path of another key of the same map.
    pub fn sibling(&self, key: &str) -> Self {
        self.split_last().map(|(parent, _)| parent).unwrap_or_default().key(key)
    }

    pub fn is_sibling_of(&self, other: &Self) -> bool {
        self.split_last().map(|(parent, _)| parent) == other.split_last().map(|(parent, _)| parent)
    }

    /// The JSON Pointer of a path that has only names and positions.
    pub fn pointer(&self) -> String {
        let tokens = self.steps.iter().map(|step| match step {
            Step::Index(index) => Token::from(*index),
            named => Token::new(named.name().map_or("", Str::as_str)),
        });
        PointerBuf::from_tokens(tokens).to_string()
    }

    /// The value at a path that has only names and positions. Unlike [`Self::find`], it tells null from absent.
    pub fn get<'v>(&self, object: &'v Value) -> Option<&'v Value> {
        self.steps.iter().try_fold(object, |value, step| match step {
            Step::Index(index) => value.get(index),
            named => value.get(named.name()?.as_str()),
        })
    }

    /// The value at this path, or null where the object lacks it.
    pub fn find<'v>(&self, object: &'v Value) -> &'v Value {
        self.steps.iter().fold(object, |value, step| match step {
            Step::Field(name) | Step::Key(name) => &value[name.as_str()],
            Step::Index(index) => &value[*index],
            Step::Named(name) => value.items().iter().find(|item| item["name"] == **name).unwrap_or(&Value::Null),
            Step::Each => &value[0],
        })
    }

    /// Sets the value at this path, making the maps on the way. Something of another type is left alone.
    pub fn set(&self, object: &mut Value, new: Value) {
        let place = self.steps.iter().try_fold(object, |value, step| match step {
            Step::Field(name) | Step::Key(name) if value.is_null() || value.is_object() => Some(&mut value[&**name]),
            Step::Index(index) => value.get_mut(index),
            _ => None,
        });
        if let Some(place) = place {
            *place = new;
        }
    }

    /// The path as users see it. The text is made on first use, because most paths are never shown.
    pub fn as_str(&self) -> &str {
        self.text.get_or_init(|| {
            let shown = self.steps.iter().enumerate().map(|(position, step)| match step {
                Step::Field(name) if position == 0 => name.to_string(),
                Step::Field(name) => format!(".{}", truncated(name, MAX_SHOWN_CHARS)),
                Step::Key(name) => format!("[{}]", truncated(name, MAX_SHOWN_CHARS)),
                Step::Index(index) => format!("[{index}]"),
                Step::Named(name) => format!("[name={name}]"),
                Step::Each => "[*]".into(),
            });
            shown.collect()
        })
    }
}

impl PartialEq for FieldPath {
    fn eq(&self, other: &Self) -> bool {
        self.steps == other.steps
    }
}

impl FromIterator<Step> for FieldPath {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self { steps: steps.into_iter().collect(), text: OnceLock::new() }
    }
}

/// Only a literal converts, so that no text of a user's is split at its dots by accident.
impl From<&'static str> for FieldPath {
    fn from(dotted: &'static str) -> Self {
        Self::of(dotted)
    }
}

impl From<&serde_path_to_error::Path> for FieldPath {
    fn from(path: &serde_path_to_error::Path) -> Self {
        let steps = path.iter().map(|segment| match segment {
            serde_path_to_error::Segment::Seq { index } => Step::Index(*index),
            named => Step::Field(named.to_string().into()),
        });
        steps.collect()
    }
}

/// Reads a path that arrives as text: in the description of a custom kind, or in a snapshot.
impl TryFrom<String> for FieldPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut steps = Vec::new();
        let mut rest = text.trim_start_matches('.');
        while !rest.is_empty() {
            let after = if let Some(inner) = rest.strip_prefix('[') {
                let (inside, after) = inner.split_once(']').ok_or_else(|| format!("the path {text} lacks a ]"))?;
                steps.push(bracketed(inside));
                after
            } else {
                let (name, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
                steps.push(Step::Field(name.into()));
                after
            };
            rest = after.trim_start_matches('.');
        }
        Ok(Self::from_iter(steps))
    }
}

fn bracketed(inside: &str) -> Step {
    if inside == "*" {
        Step::Each
    } else if let Ok(index) = inside.parse() {
        Step::Index(index)
    } else if let Some(name) = inside.strip_prefix("name=") {
        Step::Named(name.into())
    } else {
        Step::Key(inside.into())
    }
}

impl From<FieldPath> for String {
    fn from(path: FieldPath) -> Self {
        path.to_string()
    }
}

impl Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_key_is_one_step_whatever_it_holds() {
        let path = FieldPath::of("spec.terms").index(0).key("a.b]/c").key("0");
        assert_eq!(path.as_str(), "spec.terms[0][a.b]/c].0");
        let mut object = json!({"spec": {"terms": [{}]}});
        assert!(path.find(&object).is_null());
        path.set(&mut object, json!(1));
        assert_eq!(object, json!({"spec": {"terms": [{"a.b]/c": {"0": 1}}]}}));
        assert_eq!(*path.find(&object), 1);
    }
}
