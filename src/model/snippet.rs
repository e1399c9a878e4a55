//! Pieces of a pod spec in YAML's flow style, to paste from a message.

use super::labels::Labels;
use super::selector::{Operator, Requirement, Selector};
use super::well_known::{REQUIRED, varies_by_pod};

/// Words that kubectl's YAML would read as something other than a string.
const RESERVED_WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

/// Labels that change with each version of an application.
const VERSION_LABELS: [&str; 4] = ["helm.sh/chart", "app.kubernetes.io/version", "chart", "version"];

/// Quotes as JSON does, so that even an invalid label stays one string.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub fn key(text: &str) -> String {
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
        && !RESERVED_WORDS.contains(&text.to_lowercase().as_str());
    if is_plain { text.into() } else { quoted(text) }
}

fn joined(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// The requirement as an entry of a nodeSelector or of matchLabels. `None` unless it asks for one value.
pub fn label(requirement: &Requirement) -> Option<String> {
    match (requirement.operator, requirement.values.as_slice()) {
        (Operator::In, [value]) => Some(format!("{}: {}", key(&requirement.key), quoted(value))),
        _ => None,
    }
}

/// An item of matchExpressions.
pub fn expression(requirement: &Requirement) -> String {
    let values = joined(requirement.values.iter().map(|value| quoted(value)));
    let values = if values.is_empty() { values } else { format!(", values: [{values}]") };
    format!("{{key: {}, operator: {:?}{values}}}", key(&requirement.key), requirement.operator)
}

/// An item of nodeSelectorTerms.
pub fn node_term<'a>(requirements: impl IntoIterator<Item = &'a Requirement>) -> String {
    format!("{{matchExpressions: [{}]}}", joined(requirements.into_iter().map(expression)))
}

/// The value of `nodeAffinity`.
pub fn node_affinity<'a>(requirements: impl IntoIterator<Item = &'a Requirement>) -> String {
    format!("{{{REQUIRED}: {{nodeSelectorTerms: [{}]}}}}", node_term(requirements))
}

/// The `labelSelector` field, with its name.
pub fn label_selector(selector: &Selector) -> String {
    let labels = joined(selector.0.iter().filter_map(label));
    let expressions = joined(selector.0.iter().filter(|one| label(one).is_none()).map(expression));
    let parts = [
        (!labels.is_empty()).then(|| format!("matchLabels: {{{labels}}}")),
        (!expressions.is_empty()).then(|| format!("matchExpressions: [{expressions}]")),
    ];
    format!("labelSelector: {{{}}}", joined(parts.into_iter().flatten()))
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
