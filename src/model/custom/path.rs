//! Paths into a custom resource, such as `spec.groups[*].template`.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use serde_json::Value;

use crate::model::json::{Json, join_path};
use crate::model::syntax;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// `.name`, or `[name]` for a key that has dots.
    Field(String),
    Index(usize),
    /// `[*]`
    Each,
    /// `[name=app]`
    Named(String),
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct FieldPath(pub Vec<Step>);

impl FromStr for FieldPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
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
        Ok(Self(steps))
    }
}

fn bracketed(inside: &str) -> Step {
    if matches!(inside, "*" | "") {
        Step::Each
    } else if let Ok(index) = inside.parse() {
        Step::Index(index)
    } else if let Some(name) = inside.strip_prefix("name=") {
        Step::Named(name.into())
    } else {
        Step::Field(inside.into())
    }
}

impl TryFrom<String> for FieldPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl FieldPath {
    pub fn then(&self, steps: &[Step]) -> Self {
        Self([&self.0, steps].concat())
    }

    /// The path without its last field, where an item of a list goes with the list.
    pub fn parent(&self) -> Self {
        let field = self.0.iter().rposition(|step| matches!(step, Step::Field(_)));
        Self(self.0[..field.unwrap_or_default()].to_vec())
    }

    pub fn passes_through_list(&self) -> bool {
        self.0.iter().any(|step| !matches!(step, Step::Field(_)))
    }

    /// The first `limit` values that the path leads to, each with the path of that one alone.
    pub fn find<'a>(&self, object: &'a Value, limit: usize) -> Vec<(Self, &'a Value)> {
        let mut found = Vec::new();
        descend(object, &self.0, &mut Vec::new(), limit, &mut found);
        found
    }

    /// Whether the path ends early at a list that exists and is empty.
    pub fn meets_empty_list(&self, object: &Value) -> bool {
        let lists = self.0.iter().enumerate().filter(|(_, step)| **step == Step::Each);
        let mut values = lists.flat_map(|(end, _)| Self(self.0[..end].to_vec()).find(object, 1));
        values.any(|(_, value)| value.as_array().is_some_and(Vec::is_empty))
    }
}

fn descend<'a>(
    value: &'a Value,
    steps: &[Step],
    taken: &mut Vec<Step>,
    limit: usize,
    found: &mut Vec<(FieldPath, &'a Value)>,
) {
    if value.is_null() || found.len() == limit {
        return;
    }
    let Some((step, rest)) = steps.split_first() else { return found.push((FieldPath(taken.clone()), value)) };
    let mut visit = |step: Step, child: &'a Value| {
        taken.push(step);
        descend(child, rest, taken, limit, found);
        taken.pop();
    };
    match step {
        Step::Field(name) => visit(step.clone(), &value[name]),
        Step::Index(index) => visit(step.clone(), &value[*index]),
        Step::Each | Step::Named(_) => {
            for (index, item) in value.items().iter().enumerate() {
                if !matches!(step, Step::Named(name) if item["name"] != **name) {
                    visit(Step::Index(index), item);
                }
            }
        }
    }
}

/// A field of `parent`, as findings write it.
pub fn field_of(parent: &str, name: &str) -> String {
    syntax::Path::Root(parent).field(name).to_string()
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut text = String::new();
        for step in &self.0 {
            match step {
                // A plain name is joined with a dot, because `Json::at` reads the path and splits it only at dots.
                Step::Field(name) if !name.is_empty() && !name.contains(['.', '/', '[']) => {
                    text = join_path(&text, name)
                }
                Step::Field(name) => text = field_of(&text, name),
                Step::Index(index) => text += &format!("[{index}]"),
                Step::Each => text += "[*]",
                Step::Named(name) => text += &format!("[name={name}]"),
            }
        }
        f.write_str(&text)
    }
}
