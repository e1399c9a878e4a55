//! Patterns of paths into a custom resource, such as `spec.groups[*].template`.

use serde::Deserialize;
use serde_json::Value;

use crate::model::field_path::{FieldPath, Step};
use crate::model::json::Json;

/// A pattern has no [`Step::Key`]: every member of a map is a field, however it is written.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct PathPattern(pub Vec<Step>);

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let path = FieldPath::try_from(text)?;
        let steps = path.steps().iter().map(|step| match step {
            Step::Key(key) if key.is_empty() => Step::Each,
            Step::Key(name) => Step::Field(name.clone()),
            other => other.clone(),
        });
        Ok(Self(steps.collect()))
    }
}

impl PathPattern {
    pub fn then(&self, steps: &[Step]) -> Self {
        Self([&self.0, steps].concat())
    }

    pub fn to_path(&self) -> FieldPath {
        let steps = self.0.iter().map(|step| match step {
            Step::Field(name) if name.is_empty() || name.contains(['.', '/', '[']) => Step::Key(name.clone()),
            other => other.clone(),
        });
        steps.collect()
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
    found: &mut Vec<(PathPattern, &'a Value)>,
) {
    if value.is_null() || found.len() == limit {
        return;
    }
    let Some((step, rest)) = steps.split_first() else { return found.push((PathPattern(taken.clone()), value)) };
    let mut visit = |step: Step, child: &'a Value| {
        taken.push(step);
        descend(child, rest, taken, limit, found);
        taken.pop();
    };
    match step {
        Step::Field(name) | Step::Key(name) => visit(step.clone(), &value[name.as_str()]),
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
