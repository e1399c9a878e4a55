//! Favours nodes that meet the weightier preferred terms.

use std::borrow::Cow;

use super::{PreScored, Score, relative};
use crate::cluster::{NodeId, NodeSet};
use crate::model::node_selector::preference_path;
use crate::scheduler::filters::node_affinity::matching;
use crate::scheduler::reason::{Reason, Rejection};
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::wording::{Explanation, Wording};
use crate::scheduler::{Pattern, Task};

struct WeightByNode(Vec<i64>);

pub(super) fn pre_score<'a>(task: &Task<'a>) -> PreScored<'a> {
    if task.pod.nodes.preferred.is_empty() {
        return Ok(None);
    }
    let mut weights = vec![0; task.cluster.nodes.all.len()];
    for (weight, term) in &task.pod.nodes.preferred {
        // Adding to an array in order takes about a nanosecond for each entry.
        task.steps.charge(cost::node_scan(task.cluster) / 8)?;
        for node in matching(task, term)?.ones() {
            weights[node] += weight;
        }
    }
    Ok(Some(Box::new(WeightByNode(weights))))
}

impl Score for WeightByNode {
    fn score(&self, nodes: &[NodeId]) -> Vec<i64> {
        relative(&self.0, nodes).collect()
    }
}

/// A preference that does not parse fails the pod wherever the scheduler has nodes to choose between.
pub fn broken_preference(task: &Task, choices: &NodeSet) -> Option<Rejection> {
    let position = task.pod.nodes.unparsable_preference()?;
    let has_choice = task.pattern != Pattern::OnePerNode && choices.count_ones(..) > 1;
    has_choice.then(|| Rejection::new(BrokenPreference(position), choices.clone()))
}

#[derive(Debug)]
struct BrokenPreference(usize);

impl Reason for BrokenPreference {
    fn scheduler_text(&self) -> Cow<'static, str> {
        "running PreScore plugin \"NodeAffinity\": a preferred term is invalid".into()
    }

    fn holds_on_any_node(&self) -> bool {
        true
    }

    fn explain_limit(&self, wording: &Wording, _: &NodeSet) -> WithinSteps<Explanation> {
        let cause = "the scheduler cannot parse one of its preferences";
        Ok(wording.explanation(preference_path(self.0), cause, "Give Gt and Lt a whole number."))
    }
}
