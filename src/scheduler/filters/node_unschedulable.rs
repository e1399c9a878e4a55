//! A cordoned node takes only pods that tolerate the cordon's taint, whether or not it has that taint yet.

use std::borrow::Cow;

use super::{CheckedBy, Plugin, PreFiltered, fixed};
use crate::cluster::{NodeId, NodeSet};
use crate::model::Toleration;
use crate::model::taint::NO_SCHEDULE;
use crate::model::well_known::UNSCHEDULABLE_TAINT;
use crate::scheduler::reason::Reason;
use crate::scheduler::steps::WithinSteps;
use crate::scheduler::wording::{Explanation, Wording};
use crate::scheduler::{Task, World};

pub const PLUGIN: Plugin =
    Plugin { checked_by: CheckedBy::Scheduler, pre_filter, on_new_node: |_, _| Ok(()), add_evidence: |_, _| {} };

fn pre_filter<'a>(task: &Task<'a>, world: World) -> PreFiltered<'a> {
    let tolerates_cordon =
        |toleration: &Toleration| toleration.reaches(UNSCHEDULABLE_TAINT, NO_SCHEDULE) && toleration.accepts_value("");
    if world == World::Emptied || task.pod.tolerations.iter().any(tolerates_cordon) {
        return Ok(None);
    }
    fixed(Cordoned, task.cluster.nodes.cordoned.clone())
}

#[derive(Debug)]
struct Cordoned;

impl Reason for Cordoned {
    fn scheduler_text(&self) -> Cow<'static, str> {
        "node(s) were unschedulable".into()
    }

    fn explain_wait(&self, wording: &Wording, _: &NodeSet) -> WithinSteps<Explanation> {
        Ok(wording.explanation("", "the nodes that suit it are cordoned", "It starts when one is uncordoned."))
    }

    fn explain_node(&self, _: &Wording, _: NodeId) -> WithinSteps<String> {
        Ok("it is cordoned".into())
    }
}
