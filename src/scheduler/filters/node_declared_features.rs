//! A pod that uses a new feature of the kubelet goes only to nodes that declare it.

use std::borrow::Cow;

use super::{CheckedBy, Plugin, PreFiltered, fixed};
use crate::cluster::NodeSet;
use crate::cluster::kinds::node::Node;
use crate::model::text::list;
use crate::scheduler::reason::Reason;
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::wording::{Explanation, Wording};
use crate::scheduler::{Task, World};

pub const PLUGIN: Plugin =
    Plugin { checked_by: CheckedBy::Both, pre_filter, on_new_node: |_, _| Ok(()), add_evidence: |_, _| {} };

/// Nodes gain features as they are upgraded, so a missing one proves nothing.
fn pre_filter<'a>(task: &Task<'a>, world: World) -> PreFiltered<'a> {
    let needed = &task.pod.node_features;
    if needed.is_empty() || world == World::Emptied || !task.cluster.behaviour.checks_declared_features {
        return Ok(None);
    }
    task.steps.charge(cost::MATCH * cost::node_scan(task.cluster))?;
    let nodes = &task.cluster.nodes;
    let declares_all =
        |node: &Node| needed.iter().all(|feature| node.declared_features.iter().any(|own| own == feature));
    fixed(MissingFeature, nodes.all.ones().filter(|id| !nodes.get(*id).is_some_and(declares_all)).collect())
}

#[derive(Debug)]
struct MissingFeature;

impl Reason for MissingFeature {
    fn scheduler_text(&self) -> Cow<'static, str> {
        "node(s) didn't match Pod's required features".into()
    }

    fn explain_wait(&self, wording: &Wording, _: &NodeSet) -> WithinSteps<Explanation> {
        let cause = format!("the nodes that suit it do not declare {}", list(&wording.task.pod.node_features));
        Ok(wording.explanation("", cause, "It starts when a kubelet is upgraded, or has that feature switched on."))
    }
}
