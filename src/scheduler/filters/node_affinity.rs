//! The nodeSelector and the required node affinity.

use std::borrow::Cow;

use super::{CheckedBy, Plugin, PreFiltered, fixed};
use crate::cluster::kinds::node::Node;
use crate::cluster::{NodeId, NodeSet};
use crate::model::Proposal;
use crate::model::node_selector::required_path;
use crate::model::text::list;
use crate::model::{AddedBy, NodeTerm, Operator, Requirement};
use crate::scheduler::new_nodes::NewNode;
use crate::scheduler::reason::{Nature, Reason, Rejection, Reporting};
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::wording::{Explanation, Wording};
use crate::scheduler::{Task, World};

pub const PLUGIN: Plugin = Plugin { checked_by: CheckedBy::Both, pre_filter, on_new_node, add_evidence: |_, _| {} };

/// When every term names nodes, the scheduler looks at no others.
pub const NAMED_NODES: Plugin = Plugin {
    checked_by: CheckedBy::Scheduler,
    pre_filter: skip_unnamed_nodes,
    on_new_node: |_, _| Ok(()),
    add_evidence: |_, _| {},
};

const CHECK_LABELS: &str =
    "Label a node to match, or change the selector. `kubectl get nodes --show-labels` lists the labels.";

fn pre_filter<'a>(task: &Task<'a>, _: World) -> PreFiltered<'a> {
    let rejections = rejections(task)?;
    Ok(if rejections.is_empty() { None } else { Some(Box::new(rejections)) })
}

fn on_new_node<'a>(task: &Task<'a>, node: &mut NewNode<'a>) -> WithinSteps<()> {
    node.required_labels.extend_from_slice(&task.pod.nodes.selector.0);
    if let Some(terms) = &task.pod.nodes.required {
        node.required_terms.push(terms);
    }
    Ok(())
}

fn skip_unnamed_nodes<'a>(task: &Task<'a>, _: World) -> PreFiltered<'a> {
    let Some(terms) = &task.pod.nodes.required else { return Ok(None) };
    let nodes = &task.cluster.nodes;
    let mut unnamed = nodes.all.clone();
    for term in terms {
        task.steps.charge(term.fields.iter().map(|field| cost_of(task, field)).sum())?;
        let names = term.fields.iter().filter(|field| field.operator == Operator::In).map(|field| nodes.named(field));
        let Some(named) = names.reduce(|all, next| &all & &next) else { return Ok(None) };
        unnamed.difference_with(&named);
    }
    fixed(NotNamed, unnamed)
}

fn rejections(task: &Task) -> WithinSteps<Vec<Rejection>> {
    let rules = &task.pod.nodes;
    let nodes = &task.cluster.nodes;
    task.steps.charge(rules.selector.0.len() * cost::constraint(task.cluster))?;
    let mut rejections = Vec::new();
    for entry in &rules.selector.0 {
        rejections.push(Rejection::new(SelectorMismatch(entry.clone()), nodes.all_but(&nodes.matching(entry))));
    }
    if let Some(terms) = &rules.required {
        rejections.push(Rejection::new(AffinityMismatch, nodes.all_but(&matching_any(task, terms)?)));
    }
    Ok(rejections)
}

/// The nodes that the pod's selector and affinity allow.
pub fn selected(task: &Task) -> WithinSteps<NodeSet> {
    let mut nodes = task.cluster.nodes.all.clone();
    for rejection in rejections(task)? {
        nodes.difference_with(&rejection.nodes);
    }
    Ok(nodes)
}

pub fn matching_any(task: &Task, terms: &[NodeTerm]) -> WithinSteps<NodeSet> {
    let mut nodes = task.cluster.nodes.none();
    for term in terms {
        nodes.union_with(&matching(task, term)?);
    }
    Ok(nodes)
}

pub fn matching(task: &Task, term: &NodeTerm) -> WithinSteps<NodeSet> {
    if term.is_void() {
        return Ok(NodeSet::new());
    }
    task.steps.charge(term.requirements().map(|requirement| cost_of(task, requirement)).sum())?;
    let nodes = &task.cluster.nodes;
    let mut matching = nodes.all.clone();
    for expression in &term.expressions {
        matching.intersect_with(&nodes.matching(expression));
    }
    for field in &term.fields {
        matching.intersect_with(&nodes.named(field));
    }
    Ok(matching)
}

/// Each listed value is one set of nodes. Gt and Lt visit every value that the label has.
fn cost_of(task: &Task, requirement: &Requirement) -> usize {
    let compared = if requirement.bound().is_some() { task.cluster.nodes.value_count(&requirement.key) } else { 0 };
    (cost::MATCH + requirement.values.len()) * cost::node_set(task.cluster) + compared * cost::VISIT
}

#[derive(Debug)]
struct NotNamed;

/// The scheduler's words for a node that PreFilter left out.
pub const SKIPPED_TEXT: &str = "node(s) didn't satisfy plugin(s) [NodeAffinity]";

impl Reason for NotNamed {
    fn scheduler_text(&self) -> Cow<'static, str> {
        SKIPPED_TEXT.into()
    }

    fn reporting(&self) -> Reporting {
        Reporting::Skipped
    }
}

/// A node lacks this entry of the nodeSelector.
#[derive(Debug)]
struct SelectorMismatch(Requirement);

impl Reason for SelectorMismatch {
    fn scheduler_text(&self) -> Cow<'static, str> {
        "node(s) didn't match Pod's node affinity/selector".into()
    }

    fn nature(&self) -> Nature {
        Nature::Selection
    }

    fn explain_limit(&self, wording: &Wording, _: &NodeSet) -> WithinSteps<Explanation> {
        let task = &wording.task;
        let entry = &self.0;
        let field = match wording.additions.source_of(entry) {
            Some(AddedBy::RuntimeClass(_)) => "runtimeClassName",
            _ => "nodeSelector",
        };
        if task.cluster.nodes.matching(entry).is_clear() {
            let fix = wording.requirement_hint(entry).unwrap_or(CHECK_LABELS.into());
            return Ok(wording.explanation(field, format!("no node has {}", wording.attributed(entry)), fix));
        }
        let entries = list(task.pod.nodes.selector.0.iter().map(|entry| wording.attributed(entry)));
        let cause = if !selected(task)?.is_clear() {
            format!("no node with {entries} meets its other constraints")
        } else if task.pod.nodes.required.is_some() {
            format!("no node with {entries} also meets its node affinity")
        } else {
            format!("no node has all of {entries}")
        };
        Ok(wording.explanation(field, cause, format!("Without {entry} it would have a node.")))
    }

    fn explain_node(&self, wording: &Wording, node: NodeId) -> WithinSteps<String> {
        let entry = &self.0;
        Ok(match wording.task.cluster.nodes.get(node).and_then(|node| node.labels.get(&entry.key)) {
            Some(value) => format!("it has {}={value}, not {entry}", entry.key),
            None => format!("it lacks {entry}"),
        })
    }

    fn propose(&self, wording: &Wording, _: &NodeSet, _: World) -> WithinSteps<Vec<Proposal>> {
        wording.proposals_for_labels()
    }

    fn cure_elsewhere(&self, wording: &Wording, _: &NodeSet) -> String {
        wording.cure_by_labels()
    }
}

#[derive(Debug)]
struct AffinityMismatch;

impl Reason for AffinityMismatch {
    fn scheduler_text(&self) -> Cow<'static, str> {
        "node(s) didn't match Pod's node affinity/selector".into()
    }

    fn nature(&self) -> Nature {
        Nature::Selection
    }

    fn explain_limit(&self, wording: &Wording, _: &NodeSet) -> WithinSteps<Explanation> {
        let terms = wording.task.pod.nodes.terms();
        let (mut cause, hint) = match terms.iter().find(|term| !term.is_void()).or(terms.first()) {
            Some(term) if matching_any(&wording.task, terms)?.is_clear() => wording.unmet_term(term),
            _ => (
                "no node that meets its node affinity also meets its other constraints".into(),
                Some("Widen the node affinity.".into()),
            ),
        };
        if terms.len() > 1 {
            cause.push_str(", and its other terms do no better");
        }
        Ok(wording.explanation(required_path(), cause, hint.unwrap_or(CHECK_LABELS.into())))
    }

    fn explain_node(&self, wording: &Wording, node: NodeId) -> WithinSteps<String> {
        let node = wording.task.cluster.nodes.get(node);
        let unmet = wording.task.pod.nodes.terms().iter().filter_map(|term| Some(unmet_requirements(term, node?)));
        let fewest = unmet.filter(|unmet| !unmet.is_empty()).min_by_key(Vec::len);
        Ok(format!("it does not meet {}", fewest.map_or("the node affinity".into(), list)))
    }

    fn propose(&self, wording: &Wording, _: &NodeSet, _: World) -> WithinSteps<Vec<Proposal>> {
        wording.proposals_for_labels()
    }

    fn cure_elsewhere(&self, wording: &Wording, _: &NodeSet) -> String {
        wording.cure_by_labels()
    }
}

fn unmet_requirements<'a>(term: &'a NodeTerm, node: &Node) -> Vec<&'a Requirement> {
    let expressions = term.expressions.iter().filter(|expression| !expression.matches(&node.labels));
    expressions.chain(term.fields.iter().filter(|field| !field.accepts(Some(&node.name)))).collect()
}
