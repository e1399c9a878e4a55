//! Whether an edit of some nodes leaves a running workload without nodes for its next pods. It needs no workload object,
//! so the webhook and `what-if` ask it alike.

use super::cohort::{Cohort, Controller};
use super::explain::RuleCause;
use super::proof::{Prover, Stranding};
use super::scenario::{Changed, NodeEdit};
use crate::model::text::count;
use crate::model::well_known::HOSTNAME;
use crate::model::{Pod, Polarity, Str};
use crate::scheduler::new_nodes::Provider;
use crate::scheduler::simulation::suitable_nodes;
use crate::scheduler::steps::{Steps, WithinSteps, cost};
use crate::scheduler::{OwnPod, Task};

pub struct NodeShortage {
    /// What follows the workload's name and "will" or "may".
    pub problem: String,
    /// The sign that a premise of the shortage fails.
    pub doubt: Option<String>,
    pub cause: RuleCause,
    /// What may add nodes enough.
    pub provider: Option<Provider>,
}

/// What of an edit can close a node, or change a domain.
#[derive(Default)]
pub struct Reach {
    label_keys: Vec<Str>,
    adds_taint: bool,
    /// Removing a taint can bring a domain back.
    removes_taint: bool,
}

impl Reach {
    pub fn of(changed: &Changed) -> Self {
        let mut reach = Self::default();
        for edit in changed.scenario.edits() {
            match edit {
                NodeEdit::SetLabel(key, _) | NodeEdit::RemoveLabel(key) => reach.label_keys.push(key),
                NodeEdit::SetTaint(taint) => reach.adds_taint |= taint.blocks(),
                NodeEdit::RemoveTaint(..) => reach.removes_taint = true,
            }
        }
        reach
    }

    /// A cheap test that spares most workloads the making of their replacement.
    pub fn may_bear_on(&self, changed: &Changed, cohort: &Cohort) -> bool {
        let pod = cohort.example;
        let has_other_rules = cohort.workload.is_some()
            || changed.before.policies.in_force().any(|policy| !policy.defaults.is_empty())
            || !pod.claims.is_empty()
            || pod.spec.may_mention("ephemeral");
        let is_remade = !cohort.controller.belongs_to_node() && cohort.controller != Controller::None;
        is_remade
            && (self.adds_taint
                || self.removes_taint && (has_other_rules || pod.spec.may_mention("nodeTaintsPolicy"))
                || self.label_keys.iter().any(|key| has_other_rules || pod.spec.may_mention(key)))
    }

    /// Whether the nodes that are left are plainly enough: as many as it has pods, in every domain that has lost one.
    fn leaves_plenty(&self, before: &Task, after: &Task, pods: usize) -> WithinSteps<bool> {
        let pod = after.pod;
        let spreads = pod.hard_spread().next().is_some();
        let mut keys = domain_keys(pod);
        if self.label_keys.iter().any(|key| keys.contains(&key) || spreads && selects_by(pod, key))
            || spreads && self.removes_taint
        {
            return Ok(false);
        }
        let left = suitable_nodes(after)?;
        if !spreads {
            keys.retain(|key| *key != HOSTNAME);
        }
        if keys.is_empty() && left.count_ones(..) >= pods {
            return Ok(true);
        }
        let mut closed = suitable_nodes(before)?;
        closed.difference_with(&left);
        for key in keys {
            let topology = after.cluster.nodes.topology(key);
            for domain in closed.ones().filter_map(|node| topology.domain_of(node)) {
                after.steps.charge(pods * cost::VISIT)?;
                if topology.domains[domain].iter().filter(|node| left.contains(*node)).take(pods).count() < pods {
                    return Ok(false);
                }
            }
        }
        Ok(closed.is_clear() || left.count_ones(..) >= pods)
    }
}

fn domain_keys(pod: &Pod) -> Vec<&Str> {
    let repelling = pod.footprint.required_terms(Polarity::Repel).map(|term| &term.topology_key);
    repelling.chain(pod.hard_spread().map(|spread| &spread.topology_key)).collect()
}

fn selects_by(pod: &Pod, key: &str) -> bool {
    pod.nodes.required_requirements().any(|requirement| requirement.key == key)
}

/// `None` unless it fares worse than before.
pub fn find<'a>(
    changed: &Changed<'a>,
    reach: &Reach,
    cohort: &Cohort<'a>,
    steps: &Steps,
) -> WithinSteps<Option<NodeShortage>> {
    steps.charge(cost::stored_spec(cohort.example))?;
    let replacement = cohort.replacement(changed.before);
    let before = replacement.task(&replacement.mildest, changed.before, steps);
    let after = replacement.task(&replacement.mildest, &changed.after(), steps);
    if !replacement.differs_by_pod && reach.leaves_plenty(&before, &after, cohort.members().count())? {
        return Ok(None);
    }
    find_by_bounds(changed, cohort, steps)
}

pub fn find_by_bounds<'a>(
    changed: &Changed<'a>,
    cohort: &Cohort<'a>,
    steps: &Steps,
) -> WithinSteps<Option<NodeShortage>> {
    let before = changed.before;
    let after = changed.after();
    let mut running = Vec::new();
    for (footprint, member) in cohort.members() {
        steps.charge(cost::VISIT)?;
        if let Some(node) = member.node().filter(|node| before.cluster.nodes.all.contains(*node)) {
            running.push(OwnPod { footprint, node, ordinal: cohort.ordinal(&member.name), is_ready: true });
        }
    }
    if running.is_empty() {
        return Ok(None);
    }
    let prover = Prover { changed, view: &after, cohort, closed: None, steps };
    let Some(Stranding { on_existing_nodes, for_good, cause, provider, doubt }) =
        prover.if_all_are_replaced(&running)?
    else {
        return Ok(None);
    };
    let earlier = Prover { view: before, ..prover }.if_all_are_replaced(&running)?;
    let (existing_earlier, for_good_earlier) = earlier.map_or((0, 0), |one| (one.on_existing_nodes, one.for_good));
    let (without_node, provider) = if for_good > for_good_earlier {
        (for_good, None)
    } else if on_existing_nodes > existing_earlier && provider.is_some() {
        (on_existing_nodes, provider)
    } else {
        return Ok(None);
    };
    let total = running.len() as u64;
    let problem = match total - without_node.min(total) {
        0 => "have no node for its next pod".into(),
        _ if cohort.takes_turns() => return Ok(None),
        most => format!("have nodes for only {most} of its {} once they are replaced", count(total, "pod")),
    };
    Ok(Some(NodeShortage { problem, doubt, cause, provider }))
}
