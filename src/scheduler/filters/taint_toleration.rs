//! NoSchedule and NoExecute taints keep off pods that do not tolerate them. The kubelet checks only NoExecute.

use std::borrow::Cow;

use super::{CheckedBy, Plugin, PreFiltered, fixed};
use crate::cluster::node_shape::NodeShape;
use crate::cluster::{NodeId, NodeSet};
use crate::model::taint::NO_EXECUTE;
use crate::model::text::list;
use crate::model::{Proposal, Taint};
use crate::scheduler::new_nodes::NewNode;
use crate::scheduler::proposals::is_kept_for_system;
use crate::scheduler::reason::{Nature, Reason};
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::transient_taints::{is_transient, will_pass};
use crate::scheduler::wording::{Explanation, Wording};
use crate::scheduler::{Task, World};

pub const PLUGIN: Plugin = Plugin { checked_by: CheckedBy::Both, pre_filter, on_new_node, add_evidence: |_, _| {} };

fn pre_filter<'a>(task: &Task<'a>, world: World) -> PreFiltered<'a> {
    fixed(UntoleratedTaint, untolerated(task, world)?)
}

fn on_new_node(task: &Task, node: &mut NewNode) -> WithinSteps<()> {
    task.steps.charge(node.shape.taints.len() * cost_per_taint(task))?;
    if node.shape.taints.iter().any(|taint| repels_from_new_node(task, taint)) {
        node.refuse(UntoleratedTaint);
    }
    Ok(())
}

pub fn cost_per_taint(task: &Task) -> usize {
    cost::MATCH + task.pod.tolerations.len()
}

/// Whether a taint of the existing nodes keeps the pod off them in this world.
pub fn repels(task: &Task, world: World, taint: &Taint) -> bool {
    let pod = task.pod;
    match world {
        World::Now => {
            let is_checked = if pod.skips_scheduler() { taint.effect == NO_EXECUTE } else { taint.blocks() };
            is_checked && !taint.is_tolerated(&pod.tolerations)
        }
        World::Emptied => is_never_tolerated(task, taint) && !will_pass(task, taint),
    }
}

fn repels_from_new_node(task: &Task, taint: &Taint) -> bool {
    is_never_tolerated(task, taint) && !is_transient(task.assumptions, taint)
}

fn is_never_tolerated(task: &Task, taint: &Taint) -> bool {
    repels(task, World::Now, taint) && !taint.is_tolerated(&task.pod.possible_tolerations)
}

pub fn untolerated(task: &Task, world: World) -> WithinSteps<NodeSet> {
    let nodes = &task.cluster.nodes;
    task.steps.charge(nodes.taints().len() * cost_per_taint(task))?;
    let mut tainted = nodes.none();
    for (taint, members) in nodes.taints() {
        if repels(task, world, taint) {
            members.mark(&mut tainted, true);
        }
    }
    let out_of_service = &task.cluster.preview.out_of_service;
    if world == World::Emptied && !out_of_service.is_clear() {
        let mut lasting = nodes.none();
        for (_, members) in nodes.taints().filter(|(taint, _)| is_never_tolerated(task, taint)) {
            members.mark(&mut lasting, true);
        }
        lasting.intersect_with(out_of_service);
        tainted.union_with(&lasting);
    }
    Ok(tainted)
}

#[derive(Debug)]
struct UntoleratedTaint;

impl Reason for UntoleratedTaint {
    fn scheduler_text(&self) -> Cow<'static, str> {
        "node(s) had untolerated taint(s)".into()
    }

    fn nature(&self) -> Nature {
        Nature::Taint
    }

    fn explain_limit(&self, wording: &Wording, nodes: &NodeSet) -> WithinSteps<Explanation> {
        let taints = easiest_taints(wording, World::Emptied, nodes);
        if taints.is_empty() || wording.redacts_nodes {
            let cause = "every node that suits it has a taint that it does not tolerate";
            let fix = "Select other nodes, or ask which toleration to use.";
            return Ok(wording.explanation("tolerations", cause, fix));
        }
        let cause = format!("every node that suits it is tainted, and it does not tolerate {}", list(&taints));
        Ok(wording.explanation("tolerations", cause, toleration_advice(wording, &taints)))
    }

    fn explain_wait(&self, wording: &Wording, nodes: &NodeSet) -> WithinSteps<Explanation> {
        let taints = easiest_taints(wording, World::Now, nodes);
        let named = if wording.redacts_nodes { "a taint".into() } else { format!("the taint {}", list(&taints)) };
        if taints.iter().all(|taint| will_pass(&wording.task, taint)) {
            let cause = format!("the nodes that suit it have {named}, which should pass");
            let fix = if taints.iter().all(|taint| is_transient(wording.task.assumptions, taint)) {
                "It starts when that is removed."
            } else {
                "Those nodes may still be starting. If they keep the taint, add a toleration."
            };
            return Ok(wording.explanation("tolerations", cause, fix));
        }
        let cause = format!("the nodes that suit it have {named}, which its template does not tolerate");
        let advice =
            if wording.redacts_nodes { "Add the toleration.".into() } else { toleration_advice(wording, &taints) };
        let fix = match why_not_to_tolerate(wording, &taints) {
            Some(reason) => reason.into(),
            None => format!("{advice} If an admission plugin adds it, there is nothing to do."),
        };
        Ok(wording.explanation("tolerations", cause, fix))
    }

    fn nearest_node(&self, wording: &Wording, nodes: &NodeSet, world: World) -> Option<NodeId> {
        easiest_node(wording, world, nodes)
    }

    fn explain_node(&self, wording: &Wording, node: NodeId) -> WithinSteps<String> {
        let taints = wording.task.cluster.nodes.get(node).into_iter().flat_map(|node| &node.taints);
        Ok(format!("it has the taint {}", list(taints.filter(|taint| repels(&wording.task, World::Now, taint)))))
    }

    fn explain_new_node(&self, wording: &Wording, shape: &NodeShape) -> Option<Explanation> {
        let taints: Vec<_> = shape.taints.iter().filter(|taint| repels_from_new_node(&wording.task, taint)).collect();
        let cause = format!("it does not tolerate {}", list(&taints));
        Some(wording.explanation("tolerations", cause, toleration_advice(wording, &taints)))
    }

    fn propose(&self, wording: &Wording, nodes: &NodeSet, world: World) -> WithinSteps<Vec<Proposal>> {
        wording.tolerations_for_nodes(nodes, world)
    }

    fn propose_for_new_node(&self, wording: &Wording, shape: &NodeShape) -> WithinSteps<Vec<Proposal>> {
        let taints = shape.taints.iter().filter(|taint| repels_from_new_node(&wording.task, taint));
        Ok(Vec::from_iter(wording.tolerating(&Vec::from_iter(taints.cloned()))?))
    }

    fn cure_elsewhere(&self, wording: &Wording, nodes: &NodeSet) -> String {
        let taints = easiest_taints(wording, World::Emptied, nodes);
        why_not_to_tolerate(wording, &taints).unwrap_or_default().into()
    }
}

fn may_be_tolerated(wording: &Wording, taint: &Taint) -> bool {
    wording.policies.iter().all(|policy| policy.permits_toleration(&taint.toleration()))
}

/// The one of `nodes` that it would be easiest to open.
fn easiest_node(wording: &Wording, world: World, nodes: &NodeSet) -> Option<NodeId> {
    let task = &wording.task;
    let repelling =
        task.cluster.nodes.taints().filter(|(taint, members)| members.meets(nodes) && repels(task, world, taint));
    let (_, members) = repelling.min_by_key(|(taint, _)| difficulty(wording, taint))?;
    members.iter().find(|node| nodes.contains(*node))
}

fn difficulty<'a>(wording: &Wording, taint: &'a Taint) -> (bool, bool, &'a Taint) {
    (!may_be_tolerated(wording, taint), is_kept_for_system(wording, taint), taint)
}

/// The taints that keep the pod off the easiest of `nodes` to open.
fn easiest_taints<'a>(wording: &Wording<'a>, world: World, nodes: &NodeSet) -> Vec<&'a Taint> {
    let task = &wording.task;
    let node = easiest_node(wording, world, nodes).and_then(|node| task.cluster.nodes.get(node));
    let mut taints: Vec<_> =
        node.iter().flat_map(|node| &node.taints).filter(|taint| repels(task, world, taint)).collect();
    taints.sort_by_cached_key(|taint| difficulty(wording, taint));
    taints
}

fn why_not_to_tolerate(wording: &Wording, taints: &[&Taint]) -> Option<&'static str> {
    if !taints.iter().all(|taint| may_be_tolerated(wording, taint)) {
        Some("A PlacementPolicy does not allow tolerating that, so it needs other nodes, or an exception.")
    } else if !wording.redacts_nodes && taints.iter().any(|taint| is_kept_for_system(wording, taint)) {
        Some("Those nodes are kept for the control plane or the cluster's add-ons, so it needs other nodes.")
    } else {
        None
    }
}

fn toleration_advice(wording: &Wording, taints: &[&Taint]) -> String {
    if let Some(reason) = why_not_to_tolerate(wording, taints) {
        return reason.into();
    }
    let advice =
        format!("To run there, add to its tolerations: {}.", list(taints.iter().map(|taint| taint.toleration())));
    match wording.task.pod.tolerations.iter().find(|own| taints.first().is_some_and(|taint| own.key == taint.key)) {
        Some(near_miss) => format!("Its toleration {near_miss} does not match. {advice}"),
        None => advice,
    }
}
