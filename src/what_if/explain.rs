//! Puts the reason that a replacement has no node into the author's terms.

use super::cohort::Cohort;
use super::results::because;
use super::scenario::Changed;
use crate::cluster::NodeSet;
use crate::model::Pod;
use crate::scheduler::bound::Bound;
use crate::scheduler::new_nodes::{self, Provider};
use crate::scheduler::simulation::Simulation;
use crate::scheduler::simulation::suitable_nodes;
use crate::scheduler::steps::{Steps, WithinSteps};
use crate::scheduler::wording::Explanation;
use crate::scheduler::{Task, World};
use crate::view::View;

#[derive(Clone)]
pub struct RuleCause {
    pub why: Explanation,
    /// The rule that a manifest would break in the same way.
    pub rule: &'static str,
}

/// Why the nodes that are left can never take more.
pub fn of_limit<'a>(
    changed: &Changed<'a>,
    cohort: &Cohort<'a>,
    task: &Task,
    bound: &Bound,
) -> WithinSteps<Explanation> {
    let replacement = cohort.replacement(changed.before);
    without_the_nodes(changed, task, bound, |task| {
        replacement.wording(&cohort.subject, changed.before, task).limit(bound.limit.as_ref())
    })
}

/// Has the filters word a limit as if the drained or lost nodes did not exist, unless it is their counting that sets it.
pub fn without_the_nodes(
    changed: &Changed,
    task: &Task,
    bound: &Bound,
    explain: impl Fn(&Task) -> WithinSteps<Explanation>,
) -> WithinSteps<Explanation> {
    if changed.out_of_service.is_clear() || bound.emptiest_domain().is_some() {
        return explain(task);
    }
    let cluster = changed.without_nodes();
    if cluster.nodes.all.is_clear() {
        return Ok(because("no node is left", "Add nodes first."));
    }
    let mut why = explain(&Task { cluster, ..*task })?;
    why.cause = format!("without {}, {}", changed.node_names(), why.cause);
    Ok(why)
}

/// What keeps `pod` off every node of `view`, which is the cluster at the end of a play.
pub fn of_wait<'a>(
    changed: &Changed<'a>,
    cohort: &Cohort<'a>,
    view: &View,
    pod: &Pod,
    ordinal: u64,
    steps: &Steps,
) -> WithinSteps<Explanation> {
    let replacement = cohort.replacement(changed.before);
    // The play has tried that already.
    let pod = Pod { may_preempt: false, ..pod.clone() };
    let task = replacement.task(&pod, view, steps);
    let mut simulation = Simulation::new(&task, World::Now)?;
    simulation.start_replica(ordinal)?;
    let mut scope = suitable_nodes(&task)?;
    scope.difference_with(&changed.out_of_service);
    if scope.is_clear() {
        scope = view.cluster.nodes.all_but(&changed.out_of_service);
    }
    let obstacle = if scope.is_clear() { None } else { simulation.obstacle(&scope) };
    let wording = replacement.wording(&cohort.subject, view, &task);
    let mut why = wording.wait(obstacle.as_ref())?;
    if let Some(room) = new_nodes::room(&task, &NodeSet::new())? {
        why.fix = wording.new_node_from(&room.provider);
    }
    Ok(why)
}

pub fn with_provider<'a>(
    changed: &Changed<'a>,
    cohort: &Cohort<'a>,
    why: Explanation,
    provider: &Provider,
) -> Explanation {
    let steps = Steps::new(0);
    let view = changed.after();
    let replacement = cohort.replacement(changed.before);
    let task = replacement.task(replacement.pod(), &view, &steps);
    let relief = replacement.wording(&cohort.subject, &view, &task).new_node_from(provider);
    Explanation { fix: format!("{} {relief}", why.fix), ..why }
}
