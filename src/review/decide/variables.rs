//! Which findings a value for a `${VARIABLE}` could cure. A variable excuses only the fields that it stands in.

use serde_json::Value;

use crate::model::field_path::FieldPath;
use crate::model::workload::{RawWorkload, TEMPLATE};
use crate::policy::spec::RequirementName;
use crate::rules::Draft;

pub fn bear_on(draft: &Draft, workload: &RawWorkload) -> bool {
    // What a pod lacks has no one place, and either of two fields could supply it.
    let suppliers: &[&str] = match draft.policy.as_ref().and_then(|policy| policy.requirement) {
        Some(name) if name == RequirementName::Nodes.as_str() => &["nodeSelector", "affinity"],
        Some(name) if name == RequirementName::Spread.as_str() => &["topologySpreadConstraints", "affinity"],
        _ => &[],
    };
    // The mask leaves out environment values and the like, which bear on nothing.
    let template = TEMPLATE.apply(workload.template);
    let at_fault = match draft.path.below(&workload.template_field()) {
        Some(steps) if workload.group.is_none() => FieldPath::default().join(steps).find(&template),
        _ => draft.path.find(workload.object),
    };
    has_variable(at_fault) || suppliers.iter().any(|field| has_variable(&workload.pod_spec()[field]))
}

fn has_variable(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains("${"),
        Value::Array(items) => items.iter().any(has_variable),
        Value::Object(map) => map.iter().any(|(key, value)| key.contains("${") || has_variable(value)),
        _ => false,
    }
}
