//! Puts the reason that a replacement has no node into the author's terms.

use super::cohort::Cohort;
use super::next_pods::suits;
use super::scenario::{Change, Changed};
use crate::cluster::NodeSet;
use crate::model::pod::Pod;
use crate::scheduler::budget::{Budget, Budgeted};
use crate::scheduler::displaced::Shortfall;
use crate::scheduler::new_nodes::{self, Provider};
use crate::scheduler::simulation::Simulation;
use crate::scheduler::wording::Explanation;
use crate::scheduler::{Task, World};
use crate::view::View;

pub struct Cause {
    pub why: Explanation,
    /// The rule that a manifest would break in the same way.
    pub rule: &'static str,
}

/// Why the nodes that are left can never take more. The filters word it as if the others did not exist.
pub fn of_limit<'a>(
    changed: &Changed<'a>,
    cohort: &Cohort<'a>,
    task: &Task,
    limit: &Shortfall,
) -> Budgeted<Explanation> {
    let replacement = cohort.replacement(changed.before);
    let explain = |task: &Task| {
        replacement.wording(&cohort.subject, changed.before, task).limit(limit.rejection.as_ref(), limit.most)
    };
    let is_skew = limit.rejection.as_ref().is_some_and(|rejection| rejection.reason.passes_as_replicas_land());
    if matches!(changed.scenario.change, Change::Edit(_)) || is_skew {
        return explain(task);
    }
    let cluster = changed.without_nodes();
    if cluster.nodes.all.is_clear() {
        let wording = replacement.wording(&cohort.subject, changed.before, task);
        return Ok(wording.explanation("", "no node is left", "Add nodes first."));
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
    budget: &Budget,
) -> Budgeted<Explanation> {
    let replacement = cohort.replacement(changed.before);
    // The play has tried that already.
    let pod = Pod { may_preempt: false, ..pod.clone() };
    let task = replacement.task(&pod, view, budget);
    let mut simulation = Simulation::new(&task, World::Now)?;
    simulation.start_replica(ordinal)?;
    let mut scope = suits(&task)?;
    scope.difference_with(&changed.out_of_service);
    if scope.is_clear() {
        scope = view.cluster.nodes.all_but(&changed.out_of_service);
    }
    let obstacle = simulation.obstacle(&scope).filter(|_| !scope.is_clear());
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
    let budget = Budget::new(0);
    let view = changed.after();
    let replacement = cohort.replacement(changed.before);
    let task = replacement.task(&replacement.pod, &view, &budget);
    let relief = replacement.wording(&cohort.subject, &view, &task).new_node_from(provider);
    Explanation { fix: format!("{} {relief}", why.fix), ..why }
}
