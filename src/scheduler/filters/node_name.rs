//! `spec.nodeName` leaves one node.

use super::{Built, fixed};
use crate::model::selector::{Operator, Requirement};
use crate::model::well_known::NODE_NAME_FIELD;
use crate::scheduler::reason::Reason;
use crate::scheduler::{Task, World};

pub fn build<'a>(task: &Task<'a>, _: World) -> Built<'a> {
    let others = Requirement::one(NODE_NAME_FIELD, Operator::NotIn, &task.pod.node_name);
    fixed(Reason::NodeName, task.cluster.nodes.named(&others))
}
