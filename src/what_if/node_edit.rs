//! What the webhook says of a change to one Node's labels or taints. It goes by the pods alone.

use std::cmp::Reverse;

use super::cohort::{self, Cohort};
use super::explain;
use super::results::{Outcome, Results};
use super::scenario::{Change, Changed, NodeEdit, Scenario};
use super::shortage::{self, Reach};
use crate::cluster::kinds::node::Node;
use crate::cluster::{NodeId, NodeSet};
use crate::model::Finding;
use crate::review::decide;
use crate::rules::strands_workloads::RULE;
use crate::sandbox::Sandbox;
use crate::scheduler::new_nodes::Provider;
use crate::scheduler::steps::{Steps, WithinSteps, cost};
use crate::view::View;

/// An answer has no room for more warnings.
const MAX_FINDINGS: usize = 10;

#[derive(Default)]
pub struct Warnings {
    pub findings: Vec<Finding>,
    /// There may be more workloads than these.
    pub is_partial: bool,
}

pub fn review(view: &View, old: Node, new: &Node, steps: &Steps) -> Warnings {
    let edits = NodeEdit::between(&old, new);
    if edits.is_empty() || !view.gaps.has_nodes_and_pods() {
        return Warnings::default();
    }
    // The request is newer than our watch may be.
    let mut sandbox = Sandbox::over(view.cluster);
    sandbox.set_node(old);
    let view = View { cluster: sandbox.cluster(), ..*view };
    let Some(node) = view.cluster.nodes.id(&new.name) else { return Warnings::default() };
    let scenario = Scenario { change: Change::Edit(edits), nodes: NodeSet::from_iter([node]), deletes_nodes: false };
    let changed = Changed::new(&view, &scenario);

    let mut findings = Vec::new();
    let is_whole = find(&changed, node, steps, &mut findings) == Ok(true);
    Warnings { findings, is_partial: !is_whole }
}

/// Returns whether it has been through every workload.
fn find(changed: &Changed, node: NodeId, steps: &Steps, findings: &mut Vec<Finding>) -> WithinSteps<bool> {
    let view = changed.before;
    let reach = Reach::of(changed);
    let mut cohorts = Vec::new();
    for (_, pods) in view.cluster.pods.namespaces() {
        steps.charge(pods.groups().map(|group| 2 * cost::MATCH + group.members.len() / 4).sum())?;
        let mut own = cohort::without_workloads(pods);
        own.retain(|cohort| reach.may_bear_on(changed, cohort));
        cohorts.append(&mut own);
    }
    // If the steps run out, these are the ones to have been through.
    let has_pod_there = |cohort: &Cohort| cohort.members().any(|(_, member)| member.node() == Some(node));
    cohorts.sort_by_cached_key(|cohort| (Reverse(has_pod_there(cohort)), cohort.subject.clone()));

    // Each is dropped in its turn, and its replacement with it.
    for cohort in cohorts {
        let Some(shortage) = shortage::find(changed, &reach, &cohort, steps)? else { continue };
        let replacement = cohort.replacement(view);
        let why = match &shortage.provider {
            None => shortage.cause.why,
            Some(unknown @ Provider::Unknown(_)) => {
                explain::with_provider(changed, &cohort, shortage.cause.why, unknown)
            }
            Some(_) => continue,
        };
        let verb = if cohort.is_in_flux() || shortage.doubt.is_some() { "may" } else { "will" };
        let problem = format!("{verb} {}", shortage.problem);
        let mut results = Results::default();
        let result = results.of_cohort(&cohort);
        result.add(Outcome::Stranded, (RULE.id, ""), &problem, &why);
        for (_, finding) in result.findings.drain(..) {
            findings.extend(decide::on_node_edit(view, &replacement.next.policies, finding));
        }
        if findings.len() > MAX_FINDINGS {
            findings.truncate(MAX_FINDINGS);
            return Ok(false);
        }
    }
    Ok(true)
}
