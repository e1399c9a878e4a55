//! Finds the pod templates of an object whose kind does not say where they are.

use serde_json::Value;

use super::path::PathPattern;
use crate::model::field_path::Step;
use crate::model::json::Json;

/// The search stops at this many templates, which is more than the groups that an object may have.
const MAX_FOUND: usize = 300;

/// The path of each value under the object's `spec` that has `spec.containers`, as a whole pod template does.
pub fn pod_templates(object: &Value) -> Vec<PathPattern> {
    let mut found = Vec::new();
    descend(&object["spec"], &mut vec![Step::Field("spec".into())], &mut found);
    found
}

fn descend(value: &Value, taken: &mut Vec<Step>, found: &mut Vec<PathPattern>) {
    if found.len() == MAX_FOUND {
        return;
    }
    if value["spec"]["containers"].is_array() {
        return found.push(PathPattern(taken.clone()));
    }
    let fields = value.entries().map(|(name, field)| (Step::Field(name.into()), field));
    let items = value.items().iter().enumerate().map(|(index, item)| (Step::Index(index), item));
    for (step, inner) in fields.chain(items) {
        taken.push(step);
        descend(inner, taken, found);
        taken.pop();
    }
}
