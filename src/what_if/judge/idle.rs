//! Workloads that have no pod to displace, and may still lose the last node for their next one.

use super::add_unless_doubted;
use crate::cluster::NodeSet;
use crate::cluster::kinds::namespace;
use crate::dry_run::premises::{self, Conclusion};
use crate::dry_run::{self, NotJudged, check_is_modelled};
use crate::model::{Kind, Verdict, Workload};
use crate::next_pod::{NextPod, Reading};
use crate::request::{Origin, Request};
use crate::rules::strands_workloads;
use crate::scheduler::Task;
use crate::scheduler::bound;
use crate::scheduler::ceiling::Surroundings;
use crate::scheduler::simulation::suitable_nodes;
use crate::scheduler::steps::{Steps, WithinSteps};
use crate::view::View;
use crate::what_if::explain::{self, RuleCause};
use crate::what_if::results::{Outcome, Results};
use crate::what_if::scenario::{Change, Changed};

/// A CronJob, or a workload at zero replicas, that some node suits.
pub struct Idle<'a> {
    workload: &'a Workload<'a>,
    next_pod: NextPod<'a>,
    nodes: NodeSet,
    /// Where the pod has the node selector of its namespace: the nodes that suit it without.
    wider_nodes: Option<NodeSet>,
}

pub fn all<'a>(view: &View<'a>, workloads: &'a [Workload<'a>], steps: &Steps) -> WithinSteps<Vec<Idle<'a>>> {
    let is_idle = |workload: &&Workload| match workload.kind {
        Kind::CronJob => true,
        Kind::Deployment | Kind::StatefulSet => workload.spec.replicas == 0,
        _ => false,
    };
    let mut idle = Vec::new();
    for workload in workloads.iter().filter(is_idle) {
        let mut wider_nodes = None;
        for has_namespace_selector in [false, true] {
            if has_namespace_selector && !namespace::has_node_selector(view.cluster, workload.namespace) {
                break;
            }
            let reading = Reading { has_namespace_selector, ..Reading::default() };
            let next_pod = NextPod::of(view, &Request::new(workload, None, Origin::Cluster), None, reading);
            let pod = next_pod.scheduled();
            let nodes = suitable_nodes(&Task::for_one(pod, view.cluster, &view.settings.assumptions, steps))?;
            let wider_nodes = wider_nodes.replace(nodes.clone());
            if !nodes.is_clear() && check_is_modelled(view.cluster, workload, pod).is_ok() {
                idle.push(Idle { workload, next_pod, nodes, wider_nodes });
            }
        }
    }
    Ok(idle)
}

impl Idle<'_> {
    pub fn judge(&self, changed: &Changed, steps: &Steps, results: &mut Results) -> WithinSteps<()> {
        let Self { workload, next_pod, nodes, wider_nodes } = self;
        let are_all_changed = |nodes: &NodeSet| nodes.is_subset(&changed.scenario.nodes);
        if !are_all_changed(nodes) || wider_nodes.as_ref().is_some_and(are_all_changed) {
            return Ok(());
        }
        let view = changed.after();
        let task = Task::for_one(next_pod.scheduled(), view.cluster, &view.settings.assumptions, steps);
        let is_lost = matches!(changed.scenario.change, Change::Lose { .. });
        let around = Surroundings { pods: &[], closed: is_lost.then_some(&changed.out_of_service) };
        let Some(bound) = bound::of_one(&task, around)?.filter(|bound| bound.most == 0) else { return Ok(()) };
        let conclusion =
            Conclusion { verdict: Some(Verdict::Unschedulable), ..Conclusion::new(&view, workload, next_pod, task) };
        let of_selector = wider_nodes.is_some().then_some(NotJudged::DependsOnNodeSelector);
        let sign = conclusion.check(&bound.premises).err().or(of_selector).map(|sign| sign.to_string());
        let doubt = sign.or_else(|| next_pod.doubts.cause()).or_else(|| premises::gap(&view, next_pod, &task, true));
        let request = Request::new(workload, None, Origin::Cluster);
        let why = explain::without_the_nodes(changed, &task, &bound, |task| {
            dry_run::wording(&view, &request, next_pod, task).limit(bound.limit.as_ref())
        })?;
        let is_due = workload.kind == Kind::CronJob && !workload.spec.is_suspended;
        let (outcome, problem) = if is_due {
            (Outcome::Stranded, "have no node for its next Job")
        } else {
            (Outcome::Waits, "have no node for its next pod, though it runs none now")
        };
        let cause = RuleCause { why, rule: strands_workloads::RULE.id };
        add_unless_doubted(results.of_workload(workload), doubt, outcome, ("will", problem), &cause);
        Ok(())
    }
}
