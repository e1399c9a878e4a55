//! Which findings a value for a `${VARIABLE}` could cure.

use serde_json::Value;

use super::table::Case;
use crate::model::workload::TEMPLATE;
use crate::model::{Category, FieldPath, Json};
use crate::policy::spec::RequirementName;

const MARK: &str = "${";

pub fn bear_on(case: &Case) -> bool {
    let Case { question, rule, draft, .. } = case;
    let workload = &question.request.workload.raw;
    // The mask leaves out environment values and the like, which bear on nothing.
    let template = TEMPLATE.apply(workload.template);
    let (object, steps) = match draft.path.below(&workload.template_field()) {
        Some(steps) if workload.group.is_none() => (&template, steps),
        _ => (workload.object, draft.path.steps()),
    };
    let at = |steps| FieldPath::default().join(steps).find(object);
    if has_variable(at(steps)) {
        return true;
    }
    let spec = &template["spec"];
    let by_other_field = match draft.policy.as_ref().and_then(|policy| policy.requirement) {
        // The API server reports a toleration's value under its operator.
        _ if rule.category == Category::Syntax => {
            return steps.split_last().is_some_and(|(_, parent)| has_variable(&at(parent)["value"]));
        }
        // Whichever field is blamed, a toleration or a class may open the nodes that the pod needs.
        _ if rule.category.keeps_pods_from_running() => has_variable(spec),
        // What a pod lacks has no one place, and either of two fields could supply it.
        Some(name) if name == RequirementName::Nodes.into_str() => {
            has_variable(&spec["nodeSelector"]) || has_variable(&spec["affinity"])
        }
        Some(name) if name == RequirementName::Spread.into_str() => {
            has_variable(&spec["topologySpreadConstraints"]) || has_variable(&spec["affinity"])
        }
        _ => false,
    };
    by_other_field || may_decide_policies(case)
}

/// Whether a variable stands in something by which a policy selects or excepts the workload.
fn may_decide_policies(case: &Case) -> bool {
    let workload = case.question.request.workload;
    let labels = || workload.raw.template["metadata"]["labels"].entries();
    workload.namespace.contains(MARK)
        || case.question.view.policies.in_force().any(|policy| {
            workload.name.contains(MARK) && !policy.exceptions.is_empty()
                || labels().any(|(key, value)| has_variable(value) && policy.pod_selector.mentions(key))
        })
}

fn has_variable(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(MARK),
        Value::Array(items) => items.iter().any(has_variable),
        Value::Object(map) => map.iter().any(|(key, value)| key.contains(MARK) || has_variable(value)),
        _ => false,
    }
}
