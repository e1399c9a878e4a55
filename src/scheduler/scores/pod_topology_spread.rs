//! Favours domains with fewer of the pods that a ScheduleAnyway constraint counts.

use super::{MAX_SCORE, PreScored, Score};
use crate::cluster::{NodeId, NodeSet};
use crate::model::well_known::{DEFAULT_HOSTNAME_SKEW, HOSTNAME, ZONE};
use crate::model::{Footprint, Spread};
use crate::scheduler::filters::pod_topology_spread::{counted_nodes, existing_totals, having_keys, is_counted};
use crate::scheduler::neighbours::DomainTotals;
use crate::scheduler::{Task, World};

const DEFAULT_ZONE_SKEW: i64 = 5;

struct SoftConstraint<'a> {
    spread: Spread,
    counted: NodeSet,
    pods: DomainTotals<'a>,
}

struct PodTopologySpreadScore<'a> {
    task: Task<'a>,
    constraints: Vec<SoftConstraint<'a>>,
    /// Other nodes score zero.
    scored: NodeSet,
}

pub fn pre_score<'a>(task: &Task<'a>) -> PreScored<'a> {
    let mut soft: Vec<Spread> = task.pod.spread.iter().filter(|spread| !spread.is_hard).cloned().collect();
    let scored = having_keys(task, soft.iter())?;
    if task.pod.spread.is_empty() && task.siblings.is_some() {
        soft.extend([(HOSTNAME, DEFAULT_HOSTNAME_SKEW), (ZONE, DEFAULT_ZONE_SKEW)].map(|(key, max_skew)| Spread {
            index: 0,
            topology_key: key.into(),
            max_skew,
            is_hard: false,
            min_domains: 1,
            honors_affinity: true,
            honors_taints: false,
            counts_by_empty_selector: false,
            selector: task.siblings.cloned(),
        }));
    }
    if soft.is_empty() {
        return Ok(None);
    }
    let mut constraints = Vec::new();
    for spread in soft {
        let counted = counted_nodes(task, World::Now, &spread, scored.clone())?;
        constraints.push(SoftConstraint { pods: existing_totals(task, &spread, &counted)?, counted, spread });
    }
    Ok(Some(Box::new(PodTopologySpreadScore { task: *task, constraints, scored })))
}

impl Score for PodTopologySpreadScore<'_> {
    fn score(&self, nodes: &[NodeId]) -> Vec<i64> {
        let mut scored = self.task.cluster.nodes.none();
        scored.extend(nodes.iter().copied().filter(|node| self.scored.contains(*node)));
        let mut crowding = vec![0.0; nodes.len()];
        for SoftConstraint { spread, pods, .. } in &self.constraints {
            let domains = if spread.topology_key == HOSTNAME {
                scored.count_ones(..)
            } else {
                // Nodes without the key make one more domain.
                pods.topology.domains_meeting(&scored) + usize::from(!scored.is_subset(&pods.topology.nodes))
            };
            let weight = (domains as f64 + 2.0).ln();
            for (node, crowding) in nodes.iter().zip(&mut crowding) {
                if pods.topology.nodes.contains(*node) {
                    *crowding += pods.at(*node) as f64 * weight + (spread.max_skew - 1) as f64;
                }
            }
        }
        let raw = || {
            nodes.iter().zip(&crowding).map(|(node, crowding)| scored.contains(*node).then(|| crowding.round() as i64))
        };
        let (least, most) = raw().flatten().fold((i64::MAX, 0), |(least, most), raw| (least.min(raw), most.max(raw)));
        let score = |raw: i64| if most == 0 { MAX_SCORE } else { MAX_SCORE * (most + least - raw) / most };
        raw().map(|raw| raw.map_or(0, score)).collect()
    }

    fn update_with_pod(&mut self, pod: &Footprint, node: NodeId, delta: i64) {
        for constraint in &mut self.constraints {
            if constraint.counted.contains(node) && is_counted(&self.task, &constraint.spread, pod) {
                constraint.pods.add(node, delta);
            }
        }
    }
}
