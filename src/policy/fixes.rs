//! The edits that mend a broken requirement.

use serde_json::json;

use super::Policy;
use super::requirements::Violation;
use super::schema::LabelKey;
use super::spec::{Field, RequirementName as Name};
use super::subject::PolicySubject;
use crate::model::fix::sentence;
use crate::model::labels::nearest_key;
use crate::model::misspelling::{corrections, departure};
use crate::model::node_selector::{required_path, term_path};
use crate::model::well_known::successor;
use crate::model::{Conjunction, Departure, Edit, FieldPath, Place, Proposal, Requirement, Sizing, Step, snippet};

/// An edit is proposed for each of the first terms of a node affinity.
const MAX_TERMS: usize = 20;

pub fn in_words(proposal: &Proposal) -> String {
    sentence(&proposal.edits, &FieldPath::default())
}

pub fn for_nodes(required: &Requirement, subject: &PolicySubject) -> Proposal {
    let rules = &subject.workload.template.placement.nodes;
    let mut forbidden = subject.policies.iter().flat_map(|policy| policy.require.forbidden_fields.iter().flatten());
    let may_use_selector = forbidden.all(|field| *field != Field::NodeSelector);
    let label = snippet::only_value(required).filter(|_| may_use_selector);
    let mut edits = match label {
        Some(value) => vec![Edit::set(Place::Selector.path().key(&required.key), value)],
        None if rules.terms().is_empty() => {
            vec![Edit::Append(required_path().field("nodeSelectorTerms"), snippet::node_term([required]))]
        }
        None => {
            let terms = (0..rules.terms().len().min(MAX_TERMS)).map(|term| term_path(term).field("matchExpressions"));
            terms.map(|expressions| Edit::Append(expressions, snippet::expression(required))).collect()
        }
    };
    // A requirement of the pod's that contradicts the fix has to go, or no node would match.
    let clashes = |(place, own): &(Place, &Requirement)| {
        let is_overwritten = *place == Place::Selector && label.is_some();
        !matches!(place, Place::Preferred(..))
            && !is_overwritten
            && Conjunction::of([*own, required]).contradiction().is_some()
    };
    match rules.label_requirements().find(clashes) {
        Some((place @ Place::Required(..), _)) if label.is_none() => edits.push(Edit::Remove(place.path())),
        Some((place, own)) => edits.extend(rules.without(place, &own.key).edits),
        None => {}
    }
    Proposal::in_pod_spec(Departure::Addition, edits)
}

/// `None` if the pods have no label by which a constraint could select them.
pub fn for_spread(key: &str, subject: &PolicySubject) -> Option<Proposal> {
    let selector = snippet::label_selector(&subject.workload.raw.own_selector()?);
    let mut edits = Vec::from_iter(subject.named_node().map(|_| Edit::Remove("nodeName".into())));
    // The API server refuses a second constraint of the same key and kind.
    match subject.workload.template.placement.spread.iter().find(|spread| spread.topology_key == key) {
        Some(spread) if spread.counts(&subject.pod.footprint.labels) && !edits.is_empty() => {}
        Some(spread) => edits.push(Edit::Set(spread.path().field("labelSelector"), selector)),
        None => {
            let constraint = json!({"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": selector});
            edits.push(Edit::Append("topologySpreadConstraints".into(), constraint));
        }
    }
    Some(Proposal::in_pod_spec(Departure::Addition, edits))
}

/// Only what the author has written is removed.
pub fn proposals(policy: &Policy, violation: &Violation, subject: &PolicySubject) -> Vec<Proposal> {
    let Violation { path, culprit, .. } = violation;
    let written = &subject.workload.template.placement;
    let require = &policy.require;
    let meant_key = |allowed: &Option<Vec<LabelKey>>| {
        let meant = nearest_key(culprit, allowed.iter().flatten().map(|key| key.0.as_str()))?;
        let is_retired = successor(culprit) == Some(meant);
        Some((meant.to_owned(), if is_retired { Departure::Correction } else { departure(culprit, meant) }))
    };
    let mut proposals = Vec::from_iter(violation.proposal.clone());
    match violation.requirement {
        _ if !proposals.is_empty() => {}
        _ if *path == "nodeName".into() => proposals.push(Proposal::removing("nodeName")),
        Name::AllowedTolerations | Name::ForbiddenTaints => match path.steps() {
            [_, Step::Index(index)] => {
                let own = written.tolerations.iter().position(|own| subject.pod.tolerations.get(*index) == Some(own));
                proposals.extend(own.map(|index| Proposal::removing(FieldPath::of("tolerations").index(index))));
            }
            _ => proposals.push(Sizing::new(subject.workload.raw.pod_spec(), culprit).removed()),
        },
        Name::AllowedNodeLabelKeys => {
            if let Some((place, _)) = written.nodes.label_requirements().find(|(_, own)| own.key == *culprit) {
                if let Some((meant, departure)) = meant_key(&require.allowed_node_label_keys) {
                    proposals.push(Proposal::in_pod_spec(departure, [place.rekeyed(culprit, &meant)]));
                }
                proposals.push(written.nodes.without(place, culprit));
            }
        }
        Name::AllowedTopologyKeys => {
            let guess = meant_key(&require.allowed_topology_keys);
            let others =
                require.allowed_topology_keys.iter().flatten().map(|key| (key.0.clone(), Departure::Reduction));
            for (meant, departure) in guess.into_iter().chain(others.take(2)) {
                proposals.push(Proposal::in_pod_spec(departure, [Edit::set(path.clone(), meant)]));
            }
            proposals.extend(rule_at(path, subject));
        }
        Name::AllowedPriorityClasses => proposals = for_class(violation, require.allowed_priority_classes.as_deref()),
        Name::AllowedRuntimeClasses => proposals = for_class(violation, require.allowed_runtime_classes.as_deref()),
        Name::ForbiddenFields if *path == Place::Selector.path() => {
            let own = subject.own_labels().filter(|(place, _)| *place == Place::Selector);
            let own = Vec::from_iter(own.map(|(_, requirement)| requirement));
            let removals = own.iter().map(|entry| Edit::Remove(path.key(&entry.key)));
            if written.nodes.required.is_none() {
                let term = Edit::Append(required_path().field("nodeSelectorTerms"), snippet::node_term(own.clone()));
                let edits = Vec::from_iter([term].into_iter().chain(removals.clone()));
                proposals.push(Proposal::in_pod_spec(Departure::Addition, edits));
            }
            proposals.push(Proposal::in_pod_spec(Departure::Removal, Vec::from_iter(removals)));
        }
        Name::ForbiddenFields => proposals.push(rule_at(path, subject).unwrap_or(Proposal::removing(path.clone()))),
        _ => {}
    }
    proposals
}

/// The proposal to do without the pod affinity term or the spread constraint that the path is in.
fn rule_at(path: &FieldPath, subject: &PolicySubject) -> Option<Proposal> {
    let written = &subject.workload.template.placement;
    let term = written.terms.iter().find(|term| path.below(&term.path()).is_some());
    let spread = written.spread.iter().find(|spread| path.below(&spread.path()).is_some());
    term.map(|term| term.removed()).or(spread.map(|spread| Proposal::removing(spread.path())))
}

fn for_class(violation: &Violation, allowed: Option<&[String]>) -> Vec<Proposal> {
    let allowed = allowed.unwrap_or_default();
    let mut classes = corrections(&violation.culprit, allowed.iter().map(String::as_str));
    if let ([], [only]) = (classes.as_slice(), allowed) {
        classes.push((only, Departure::Reduction));
    }
    let naming = |(class, departure)| Proposal::in_pod_spec(departure, [Edit::set(violation.path.clone(), class)]);
    classes.into_iter().map(naming).chain([Proposal::removing(violation.path.clone())]).collect()
}
