//! The YAML that mends a broken requirement.

use super::spec::Field;
use super::subject::PolicySubject;
use crate::model::{Conjunction, Requirement, Selector, snippet};

/// `all` is the whole of `require.nodes`, so that one paste mends every violation that takes an affinity.
pub fn for_nodes(required: &Requirement, all: &Selector, subject: &PolicySubject) -> String {
    let rules = &subject.pod.nodes;
    let mut forbidden = subject.policies.iter().flat_map(|policy| policy.require.forbidden_fields.iter().flatten());
    let may_use_selector = forbidden.all(|field| *field != Field::NodeSelector);
    let as_label = |requirement: &Requirement| if may_use_selector { snippet::label(requirement) } else { None };
    let label = as_label(required);
    let fix = match &label {
        Some(label) => format!("Set nodeSelector: {{{label}}}."),
        None if rules.required.is_some() => {
            format!("Add to the matchExpressions of every term: {}.", snippet::expression(required))
        }
        None => {
            let beyond_a_selector = all.0.iter().filter(|requirement| as_label(requirement).is_none());
            format!("Set affinity: {{nodeAffinity: {}}}.", snippet::node_affinity(beyond_a_selector))
        }
    };
    // A requirement of the pod's that contradicts the fix has to go, or no node would match.
    let clashes = |own: &Requirement| Conjunction::of([own, required]).contradiction().is_some();
    let in_selector = rules.selector.0.iter().find(|own| label.is_none() && clashes(own));
    match in_selector.or_else(|| rules.terms().iter().flat_map(|term| &term.expressions).find(|own| clashes(own))) {
        Some(own) => format!("Remove its requirement {own}. {fix}"),
        None => fix,
    }
}

pub fn for_spread(key: &str, subject: &PolicySubject) -> String {
    let Some(selector) = subject.workload.raw.own_selector().as_ref().map(snippet::label_selector) else {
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
