//! Pieces of a pod spec, and how they are written in YAML's flow style.

use serde_json::{Map, Value, json};

use super::labels::Labels;
use super::selector::{Operator, Requirement, Selector};
use super::well_known::varies_by_pod;

/// Words that kubectl's YAML would read as something other than a string.
const RESERVED_WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

/// Labels that change with each version of an application.
const VERSION_LABELS: [&str; 4] = ["helm.sh/chart", "app.kubernetes.io/version", "chart", "version"];

/// The fields that people write first, in that order.
const LEADING_FIELDS: [&str; 7] = ["key", "operator", "value", "values", "weight", "topologyKey", "matchLabels"];

/// Whether the text is the same string without quotes, wherever it stands in YAML.
pub fn needs_no_quotes(text: &str) -> bool {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_quantity = matches!(unit, "m" | "Ki" | "Mi" | "Gi" | "Ti" | "k" | "M" | "G" | "T");
    let is_word = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
        && !RESERVED_WORDS.contains(&text.to_lowercase().as_str());
    is_word || is_quantity
}

/// Quotes as JSON does, so that even an invalid label stays one string.
pub fn string(text: &str) -> String {
    if needs_no_quotes(text) { text.into() } else { Value::from(text).to_string() }
}

pub fn in_written_order(map: &Map<String, Value>) -> Vec<(&String, &Value)> {
    let mut fields = Vec::from_iter(map);
    fields.sort_by_key(|(name, _)| LEADING_FIELDS.iter().position(|leading| leading == name).unwrap_or(usize::MAX));
    fields
}

pub fn flow(value: &Value) -> String {
    flow_with(value, &string)
}

/// `write` gives a key or a string its quotes.
pub fn flow_with(value: &Value, write: &dyn Fn(&str) -> String) -> String {
    match value {
        Value::String(text) => write(text),
        Value::Array(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(|item| flow_with(item, write))).join(", "))
        }
        Value::Object(map) => {
            let field = |(name, value): (&String, &Value)| format!("{}: {}", write(name), flow_with(value, write));
            format!("{{{}}}", Vec::from_iter(in_written_order(map).into_iter().map(field)).join(", "))
        }
        _ => value.to_string(),
    }
}

/// The value that the requirement asks for, if a nodeSelector or matchLabels can say the same.
pub fn only_value(requirement: &Requirement) -> Option<&str> {
    match (requirement.operator, requirement.values.as_slice()) {
        (Operator::In, [value]) => Some(value),
        _ => None,
    }
}

/// An item of matchExpressions.
pub fn expression(requirement: &Requirement) -> Value {
    let mut expression = json!({"key": requirement.key.as_str(), "operator": format!("{:?}", requirement.operator)});
    if !requirement.values.is_empty() {
        expression["values"] = requirement.values.iter().map(|value| value.as_str()).collect();
    }
    expression
}

/// An item of nodeSelectorTerms.
pub fn node_term<'a>(requirements: impl IntoIterator<Item = &'a Requirement>) -> Value {
    json!({"matchExpressions": Value::from_iter(requirements.into_iter().map(expression))})
}

/// The value of `labelSelector`.
pub fn label_selector(selector: &Selector) -> Value {
    let mut written = json!({});
    for requirement in &selector.0 {
        if let Some(value) = only_value(requirement) {
            written["matchLabels"][requirement.key.as_str()] = value.into();
        }
    }
    let expressions = Vec::from_iter(selector.0.iter().filter(|one| only_value(one).is_none()).map(expression));
    if !expressions.is_empty() {
        written["matchExpressions"] = expressions.into();
    }
    written
}

/// The advice for a pod affinity without a selector, where we cannot know which pods are meant.
pub const ADD_LABEL_SELECTOR: &str =
    "Add the labels of the pods that it should join: labelSelector: {matchLabels: {KEY: VALUE}}.";

/// Selects a pod's fellow replicas, of any revision. `None` if it has no label to tell them by.
pub fn sibling_selector(labels: &Labels) -> Option<Selector> {
    let mut selector = Selector::of(labels);
    selector.0.retain(|requirement| !varies_by_pod(&requirement.key) && !VERSION_LABELS.contains(&&*requirement.key));
    (!selector.0.is_empty()).then_some(selector)
}
