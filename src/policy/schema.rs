//! Kubernetes' own placement types, with the validation that lets the API server refuse a bad policy.
//!
//! The upstream Rust types would neither refuse unknown fields nor carry these rules.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::model::finding::ADJUSTABLE_RULES;

macro_rules! name_pattern {
    () => {
        "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
    };
}
macro_rules! key_pattern {
    () => {
        concat!("([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?", name_pattern!())
    };
}
const KEY: &str = concat!("^", key_pattern!(), "$");
const OPTIONAL_KEY: &str = concat!("^(", key_pattern!(), ")?$");
const VALUE: &str = concat!("^(", name_pattern!(), ")?$");
pub const NAMESPACE: &str = "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$";
pub const OBJECT_NAME: &str = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
pub const KIND: &str = "^[A-Z][A-Za-z0-9]*$";
/// The format date-time alone accepts some texts that are no RFC 3339, and a policy that we cannot read is left out.
pub const TIME: &str =
    "^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$";

pub fn only_rule_ids(schema: &mut Schema) {
    let rule = format!("self.all(id, id in {})", json!(ADJUSTABLE_RULES));
    let message = format!("the keys must be rule ids: {}", ADJUSTABLE_RULES.join(", "));
    schema.insert("maxProperties".into(), 64.into());
    schema.insert("x-kubernetes-validations".into(), json!([{"rule": rule, "message": message}]));
}

pub const RESOURCE_NAMES: &str = "cpu, memory, ephemeral-storage, hugepages-SIZE or a name with a /";

pub fn is_resource_name(name: &str) -> bool {
    matches!(name, "cpu" | "memory" | "ephemeral-storage") || name.starts_with("hugepages-") || name.contains('/')
}

/// As [`is_resource_name`]. No node would have a misspelt one, so every workload would be denied.
pub fn only_resource_names(schema: &mut Schema) {
    let rule = "self.all(name, name in ['cpu', 'memory', 'ephemeral-storage'] || name.startsWith('hugepages-') || name.contains('/'))";
    let message = format!("each key must be {RESOURCE_NAMES}");
    schema.insert("maxProperties".into(), 16.into());
    schema.insert("x-kubernetes-validations".into(), json!([{"rule": rule, "message": message}]));
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LabelKey(#[schemars(length(max = 317), regex(pattern = KEY))] pub String);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LabelValue(#[schemars(length(max = 63), regex(pattern = VALUE))] pub String);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("maxProperties" = 64, "x-kubernetes-validations" = [
    {"rule": format!("self.all(key, key.matches('{KEY}'))"), "message": "each key must be a valid label key"},
]))]
pub struct LabelMap(BTreeMap<String, LabelValue>);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct LabelSelector {
    /// Labels that must all be present, with these values.
    match_labels: Option<LabelMap>,
    /// Requirements that must all hold.
    #[schemars(length(max = 32))]
    match_expressions: Option<Vec<LabelRequirement>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
    "message": "In and NotIn need values; Exists and DoesNotExist take none",
}]))]
struct LabelRequirement {
    /// The label's key.
    key: LabelKey,
    /// How the label relates to the values.
    #[schemars(extend("enum" = ["In", "NotIn", "Exists", "DoesNotExist"]))]
    operator: String,
    /// The values for In and NotIn.
    values: Option<Vec<LabelValue>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "(has(self.key) && size(self.key) > 0) || (has(self.operator) && self.operator == 'Exists')",
     "message": "a toleration without a key needs the operator Exists"},
    {"rule": "!has(self.operator) || self.operator != 'Exists' || !has(self.value) || size(self.value) == 0",
     "message": "the operator Exists takes no value"},
    {"rule": "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')",
     "message": "tolerationSeconds needs the effect NoExecute"},
]))]
pub struct Toleration {
    /// The taint's key. Without it, every key.
    #[schemars(length(max = 317), regex(pattern = OPTIONAL_KEY))]
    key: Option<String>,
    /// Equal, the default, compares the value. Exists accepts any.
    #[schemars(extend("enum" = ["", "Equal", "Exists"]))]
    operator: Option<String>,
    /// The taint's value.
    value: Option<LabelValue>,
    /// The taint's effect. Without it, every effect.
    #[schemars(extend("enum" = ["", "NoSchedule", "PreferNoSchedule", "NoExecute"]))]
    effect: Option<String>,
    /// How long the pod stays on a node that has a NoExecute taint.
    toleration_seconds: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NodeAffinity {
    /// The nodes that the pod must run on.
    required_during_scheduling_ignored_during_execution: Option<NodeSelector>,
    /// The nodes that the pod would rather run on.
    #[schemars(length(max = 16))]
    preferred_during_scheduling_ignored_during_execution: Option<Vec<Preference>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NodeSelector {
    /// A node must meet one of these.
    #[schemars(length(min = 1, max = 16))]
    node_selector_terms: Vec<NodeTerm>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Preference {
    /// How strongly, from 1 to 100.
    #[schemars(range(min = 1, max = 100))]
    weight: i32,
    /// The nodes that are preferred.
    preference: NodeTerm,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "(has(self.matchExpressions) && size(self.matchExpressions) > 0) || (has(self.matchFields) && size(self.matchFields) > 0)",
    "message": "an empty term matches no node",
}]))]
struct NodeTerm {
    /// Requirements on the node's labels, which must all hold.
    #[schemars(length(max = 32))]
    match_expressions: Option<Vec<NodeRequirement>>,
    /// Requirements on the node's name, which must all hold.
    #[schemars(length(max = 32))]
    match_fields: Option<Vec<NameRequirement>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "(self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)",
     "message": "Exists and DoesNotExist take no values; the other operators need them"},
    {"rule": "!(self.operator in ['Gt', 'Lt']) || (has(self.values) && size(self.values) == 1 && self.values[0].matches('^[0-9]{1,18}$'))",
     "message": "Gt and Lt take one integer"},
]))]
struct NodeRequirement {
    /// The label's key.
    key: LabelKey,
    /// How the label relates to the values.
    #[schemars(extend("enum" = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]))]
    operator: String,
    /// The values for In and NotIn, or the one integer for Gt and Lt.
    values: Option<Vec<LabelValue>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NameRequirement {
    /// Always metadata.name.
    #[schemars(extend("enum" = ["metadata.name"]))]
    key: String,
    /// Whether the node must or must not have the name.
    #[schemars(extend("enum" = ["In", "NotIn"]))]
    operator: String,
    /// One node name.
    #[schemars(length(min = 1, max = 1), inner(regex(pattern = "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$")))]
    values: Vec<String>,
}
