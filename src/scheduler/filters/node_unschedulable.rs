//! A cordoned node takes only pods that tolerate the cordon's taint, whether or not it has that taint yet.

use super::{Built, fixed};
use crate::model::taint::NO_SCHEDULE;
use crate::model::well_known::UNSCHEDULABLE_TAINT;
use crate::scheduler::reason::Reason;
use crate::scheduler::{Task, World};

pub fn build<'a>(task: &Task<'a>, world: World) -> Built<'a> {
    let is_tolerated =
        task.pod.tolerations.iter().any(|t| t.reaches(UNSCHEDULABLE_TAINT, NO_SCHEDULE) && t.accepts_value(""));
    if world == World::Emptied || is_tolerated {
        return None;
    }
    fixed(Reason::Cordoned, task.cluster.nodes.cordoned.clone())
}
