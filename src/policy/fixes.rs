//! The YAML that mends a broken requirement.

use super::subject::Subject;
use crate::model::node_selector::NodeRules;
use crate::model::selector::{Requirement, Selector};
use crate::model::snippet;

/// `all` is the whole of `require.nodes`, so that one paste mends every violation that takes an affinity.
pub fn for_nodes(required: &Requirement, all: &Selector, rules: &NodeRules) -> String {
    if let Some(label) = snippet::label(required) {
        return format!("Set nodeSelector: {{{label}}}.");
    }
    let fix = if rules.required.is_some() {
        format!("Add to the matchExpressions of every term: {}.", snippet::expression(required))
    } else {
        let beyond_a_selector = all.0.iter().filter(|requirement| snippet::label(requirement).is_none());
        format!("Set affinity: {{nodeAffinity: {}}}.", snippet::node_affinity(beyond_a_selector))
    };
    // With both, no node would match.
    match rules.selector.0.iter().find(|own| own.key == required.key) {
        Some(own) => format!("Remove {} from its nodeSelector. {fix}", own.key),
        None => fix,
    }
}

pub fn for_spread(key: &str, subject: &Subject) -> String {
    let Some(selector) = subject.workload.own_selector().as_ref().map(snippet::label_selector) else {
        return "Give its pods a label, so that a spread constraint can select them.".into();
    };
    let first = if subject.named_node().is_some() { "Remove nodeName. " } else { "" };
    // The API server refuses a second constraint of the same key and kind.
    if subject.pod.spread.iter().any(|spread| spread.topology_key == key) {
        return format!("{first}In its constraint for {key}, set {selector}.");
    }
    let key = snippet::key(key);
    format!(
        "{first}Add to its topologySpreadConstraints: \
        {{topologyKey: {key}, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, {selector}}}."
    )
}
