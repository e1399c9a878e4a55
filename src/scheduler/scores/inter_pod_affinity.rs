//! Favours domains with pods that this one prefers, or that prefer it.

use super::{MAX_SCORE, PreScored, Score};
use crate::cluster::{Map, NodeId};
use crate::model::{Footprint, PodTerm, Polarity, Str};
use crate::scheduler::Task;
use crate::scheduler::filters::ADDED;
use crate::scheduler::neighbours::DomainTotals;

/// What another pod's required affinity for this one is worth.
const REQUIRED_AFFINITY_WEIGHT: i64 = 1;

struct InterPodAffinityScore<'a> {
    task: Task<'a>,
    by_key: Map<Str, DomainTotals<'a>>,
}

pub fn pre_score<'a>(task: &Task<'a>) -> PreScored<'a> {
    let pod = &task.pod.footprint;
    let neighbours = task.neighbours();
    let mut score = InterPodAffinityScore { task: *task, by_key: Map::default() };
    for term in preferred(pod) {
        for group in neighbours.selected_by(term)? {
            score.add(term, group.nodes(), ADDED);
        }
    }
    for group in neighbours.with_terms_towards(pod)? {
        let selecting = group.footprint.terms.iter().filter(|term| neighbours.is_selected_by(pod, term));
        for term in selecting {
            score.add(term, group.nodes(), ADDED);
        }
    }
    Ok(Some(Box::new(score)))
}

fn preferred(pod: &Footprint) -> impl Iterator<Item = &PodTerm> {
    pod.terms.iter().filter(|term| term.weight.is_some())
}

impl InterPodAffinityScore<'_> {
    fn add(&mut self, term: &PodTerm, nodes: impl Iterator<Item = NodeId>, delta: i64) {
        let weight = match (term.polarity, term.weight) {
            (Polarity::Attract, weight) => weight.unwrap_or(REQUIRED_AFFINITY_WEIGHT),
            (Polarity::Repel, Some(weight)) => -weight,
            (Polarity::Repel, None) => return,
        };
        let key = &term.topology_key;
        let totals = self.by_key.entry(key.clone()).or_insert_with(|| DomainTotals::new(self.task.cluster, key));
        for node in nodes {
            totals.add(node, delta * weight);
        }
    }
}

impl Score for InterPodAffinityScore<'_> {
    fn score(&self, nodes: &[NodeId]) -> Vec<i64> {
        if self.by_key.is_empty() {
            return Vec::new();
        }
        let raw: Vec<i64> =
            nodes.iter().map(|node| self.by_key.values().map(|totals| totals.at(*node)).sum()).collect();
        let (least, most) =
            raw.iter().fold((i64::MAX, i64::MIN), |(least, most), raw| (least.min(*raw), most.max(*raw)));
        let span = (most - least).max(1) as f64;
        raw.iter().map(|raw| (MAX_SCORE as f64 * ((raw - least) as f64 / span)) as i64).collect()
    }

    fn update_with_pod(&mut self, other: &Footprint, node: NodeId, delta: i64) {
        let pod = &self.task.pod.footprint;
        let neighbours = self.task.neighbours();
        let own = preferred(pod).filter(|term| neighbours.selects(term, other));
        let theirs = other.terms.iter().filter(|term| neighbours.is_selected_by(pod, term));
        for term in own.chain(theirs) {
            self.add(term, std::iter::once(node), delta);
        }
    }
}
