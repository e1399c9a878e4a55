//! `spec.nodeName` leaves one node.

use std::borrow::Cow;

use super::{CheckedBy, Plugin, PreFiltered, fixed};
use crate::cluster::NodeSet;
use crate::model::Proposal;
use crate::model::well_known::NODE_NAME_FIELD;
use crate::model::{Operator, Requirement};
use crate::scheduler::new_nodes::NewNode;
use crate::scheduler::reason::{Nature, Reason};
use crate::scheduler::steps::WithinSteps;
use crate::scheduler::wording::{Explanation, Wording};
use crate::scheduler::{Task, World};

pub const PLUGIN: Plugin = Plugin { checked_by: CheckedBy::Kubelet, pre_filter, on_new_node, add_evidence: |_, _| {} };

fn pre_filter<'a>(task: &Task<'a>, _: World) -> PreFiltered<'a> {
    let others = Requirement::one(NODE_NAME_FIELD, Operator::NotIn, &task.pod.node_name);
    fixed(OtherName, task.cluster.nodes.named(&others))
}

fn on_new_node(task: &Task, node: &mut NewNode) -> WithinSteps<()> {
    node.required_names.push(Requirement::equals(NODE_NAME_FIELD, &task.pod.node_name));
    Ok(())
}

#[derive(Debug)]
struct OtherName;

impl Reason for OtherName {
    fn scheduler_text(&self) -> Cow<'static, str> {
        "node(s) didn't match the requested node name".into()
    }

    fn nature(&self) -> Nature {
        Nature::Selection
    }

    fn explain_limit(&self, wording: &Wording, _: &NodeSet) -> WithinSteps<Explanation> {
        let name = &wording.task.pod.node_name;
        if wording.task.cluster.nodes.id(name).is_some() {
            let cause = format!("the node {name} does not meet its other constraints");
            return Ok(wording.explanation("nodeName", cause, "Remove nodeName."));
        }
        let fix = wording.node_hint(name).unwrap_or("Remove nodeName.".into());
        Ok(wording.explanation("nodeName", format!("there is no node named {name}"), fix))
    }

    fn propose(&self, wording: &Wording, _: &NodeSet, _: World) -> WithinSteps<Vec<Proposal>> {
        wording.proposals_for_node_name()
    }

    fn cure_elsewhere(&self, _: &Wording, _: &NodeSet) -> String {
        String::new()
    }
}
