//! An upper bound on the replicas that the existing nodes can ever run, whatever order they are placed in.
//!
//! This is the proof behind a denial, so wherever it has to guess, it guesses high.

use super::budget::{Budgeted, cost};
use super::filters::REMOVED;
use super::filters::inter_pod_affinity::{AntiAffinity, self_repelling};
use super::filters::node_affinity::selected;
use super::filters::pod_topology_spread::{
    Skew, counted_nodes, existing_totals, having_keys, is_counted, is_shared_with_later_workload, limits_skew,
};
use super::filters::volume_restrictions::{ClaimInUse, exclusive_claims};
use super::reason::Rejection;
use super::scores::node_affinity::broken_preference;
use super::simulation::Simulation;
use super::{OwnPod, Pattern, Task, World};
use crate::cluster::NodeSet;
use crate::cluster::node_index::Topology;
use crate::model::pod_terms::Spread;
use crate::model::selector::Requirement;

/// More than any replica count, and small enough to add up over all nodes.
const PLENTY: u64 = 1 << 32;

pub struct Ceiling {
    pub replicas: u64,
    /// The same if spread constraints were no obstacle, as they may cease to be when nodes are added.
    pub without_spread: u64,
    /// The nodes that could take a replica.
    pub eligible: NodeSet,
    /// What sets the bound. For a spread constraint, its nodes are those of the domain that holds the others back.
    pub limit: Option<Rejection>,
}

/// What a bound has to respect besides the workload's own pods.
#[derive(Clone, Copy, Default)]
pub struct Surroundings<'a> {
    /// Other workloads' pods that are known to stay.
    pub pods: &'a [OwnPod<'a>],
    pub closed: Option<&'a NodeSet>,
}

impl Ceiling {
    fn lower(&mut self, replicas: u64, limit: Option<Rejection>) {
        if replicas < self.replicas {
            self.replicas = replicas;
            self.limit = limit;
        }
    }
}

/// Pods that stay may stand where a fresh start would not put them, so both cases are bounded.
pub fn of(task: &Task) -> Budgeted<Ceiling> {
    let afresh = with_kept_pods_replaced(task)?;
    if task.kept.is_empty() || afresh.replicas >= task.replicas {
        return Ok(afresh);
    }
    let kept = task.kept.len() as u64;
    let mut added = beside(task, &[], Surroundings::default())?;
    added.replicas += kept;
    let without_spread = afresh.without_spread.max(added.without_spread + kept);
    let higher = if added.replicas > afresh.replicas { added } else { afresh };
    Ok(Ceiling { without_spread, ..higher })
}

pub fn with_kept_pods_replaced(task: &Task) -> Budgeted<Ceiling> {
    beside(&Task { kept: &[], ..*task }, task.kept, Surroundings::default())
}

/// How many replicas can be added to the kept ones, once the `replaced` pods are gone.
pub fn beside(task: &Task, replaced: &[OwnPod], around: Surroundings) -> Budgeted<Ceiling> {
    let mut simulation = Simulation::emptied_but_for(task, task.kept)?;
    for pod in around.pods {
        simulation.add_pod(pod)?;
    }
    if let Some(closed) = around.closed {
        simulation.candidates.difference_with(closed);
    }
    simulation.skip_nodes_of_kept_pods();
    let mut ceiling = eligibility(&mut simulation)?;
    if ceiling.replicas == 0 {
        return Ok(ceiling);
    }
    let eligible = ceiling.eligible.clone();
    if let Some(broken) = broken_preference(task, &eligible) {
        ceiling.lower(0, Some(broken));
    }
    let mut room = room_by_node(&simulation, &eligible)?;
    ceiling.lower(room.iter().sum(), what_limits_room(&simulation, &eligible));
    ceiling.without_spread = ceiling.replicas;
    if task.pod.skips_scheduler() {
        return Ok(ceiling);
    }

    if !eligible.is_clear()
        && let Some(claim) = exclusive_claims(task).first()
    {
        ceiling.replicas = ceiling.replicas.min(1);
        ceiling.limit = Some(Rejection::new(ClaimInUse((*claim).clone()), eligible.clone()));
    }
    for (position, term) in self_repelling(task) {
        task.budget.charge(cost::node_scan(task.cluster))?;
        let most = one_per_domain(task.cluster.nodes.topology(&term.topology_key), &mut room);
        ceiling.lower(most, Some(Rejection::new(AntiAffinity(position), eligible.clone())));
    }
    ceiling.without_spread = ceiling.replicas;
    for spread in task.pod.hard_spread() {
        if limits_skew(task, spread) && spread.counts(&task.pod.footprint.labels) {
            let (most, tightest_domain) = within_skew(task, spread, &room, replaced)?;
            ceiling.lower(most, Some(Rejection::new(Skew(spread.index), tightest_domain)));
        }
    }
    Ok(ceiling)
}

/// The nodes that some replica could take, and how many replicas have any: a StatefulSet's differ in their volumes.
fn eligibility(simulation: &mut Simulation) -> Budgeted<Ceiling> {
    let task = simulation.task;
    let replicas_differ = task.pod.claim_templates.iter().any(|template| template.outlives_pod);
    let mut ceiling = Ceiling { replicas: PLENTY, without_spread: 0, eligible: NodeSet::new(), limit: None };
    let mut without_node = 0;
    let mut obstacle = None;
    for ordinal in task.missing_ordinals() {
        simulation.start_replica(ordinal)?;
        let nodes = simulation.feasible_in_time()?;
        if nodes.is_clear() {
            without_node += if replicas_differ { 1 } else { task.missing_replicas() };
            obstacle = obstacle.or_else(|| simulation.obstacle(&simulation.candidates));
        }
        ceiling.eligible.union_with(&nodes);
        if !replicas_differ {
            break;
        }
    }
    if without_node > 0 {
        ceiling.lower(task.missing_replicas() - without_node, obstacle);
    }
    Ok(ceiling)
}

fn room_by_node(simulation: &Simulation, eligible: &NodeSet) -> Budgeted<Vec<u64>> {
    let task = &simulation.task;
    let cost_per_node = cost::VISIT + task.pod.footprint.demand.requests.iter().count();
    task.budget.charge(eligible.count_ones(..) * cost_per_node)?;
    let most_per_node = if task.pattern == Pattern::OnePerNode { 1 } else { PLENTY };
    let mut room = vec![0; task.cluster.nodes.all.len()];
    for node in eligible.ones() {
        room[node] = simulation.capacity(node).map_or(PLENTY, |(replicas, _)| replicas).min(most_per_node);
    }
    Ok(room)
}

/// For a DaemonSet, what refuses its other nodes. Otherwise, what fills the first eligible node.
fn what_limits_room(simulation: &Simulation, eligible: &NodeSet) -> Option<Rejection> {
    if simulation.task.pattern == Pattern::OnePerNode {
        let mut refused = simulation.candidates.clone();
        refused.difference_with(eligible);
        if !refused.is_clear()
            && let Some(obstacle) = simulation.obstacle(&refused)
        {
            return Some(obstacle);
        }
    }
    let (_, limit) = simulation.capacity(eligible.minimum()?)?;
    Some(limit.with_nodes(eligible.clone()))
}

/// Nodes without the key are not limited. Also lowers each node's room, which tightens later bounds.
fn one_per_domain(topology: &Topology, room: &mut [u64]) -> u64 {
    let mut has_room = vec![false; topology.domains.len()];
    let mut outside = 0;
    for (node, room) in room.iter_mut().enumerate().filter(|(_, room)| **room > 0) {
        if let Some(domain) = topology.domain_of(node) {
            has_room[domain] = true;
            *room = 1;
        } else {
            outside += *room;
        }
    }
    outside + has_room.into_iter().filter(|has_room| *has_room).count() as u64
}

/// No domain can rise more than `maxSkew` above the most that the tightest domain could ever hold.
///
/// Also returns the nodes of that domain.
fn within_skew(task: &Task, spread: &Spread, room: &[u64], replaced: &[OwnPod]) -> Budgeted<(u64, NodeSet)> {
    task.budget.charge(cost::MATCH * cost::node_scan(task.cluster))?;
    let nodes = &task.cluster.nodes;
    let topology = nodes.topology(&spread.topology_key);
    let with_keys = having_keys(task, task.pod.hard_spread())?;
    let possibly_counted = counted_nodes(task, World::Emptied, spread, with_keys.clone())?;
    let mut surely_counted = counted_nodes(task, World::Now, spread, with_keys)?;
    if spread.honors_affinity {
        for (key, value) in task.pod.possible_selector.iter() {
            surely_counted.intersect_with(&nodes.matching(&Requirement::equals(key, value)));
        }
    }

    let mut domain_room = vec![0; topology.domains.len()];
    for (node, room) in room.iter().enumerate() {
        if let Some(domain) = topology.domain_of(node) {
            domain_room[domain] += room;
        }
    }
    let mut kept = vec![0; topology.domains.len()];
    for pod in task.kept {
        if surely_counted.contains(pod.node)
            && is_counted(task, spread, pod.footprint)
            && let Some(domain) = topology.domain_of(pod.node)
        {
            kept[domain] += 1;
        }
    }
    // Other pods that the constraint counts can lift the tightest domain, and may stay while those in the way leave.
    let mut present = existing_totals(task, spread, &possibly_counted)?;
    for pod in replaced {
        if possibly_counted.contains(pod.node) && is_counted(task, spread, pod.footprint) {
            present.add(pod.node, REMOVED);
        }
    }
    let highest = |domain: usize| domain_room[domain] + (present.of_domain(domain).max(0) as u64).max(kept[domain]);

    let mut tightest_nodes = NodeSet::new();
    if is_shared_with_later_workload(task, spread) {
        // Another workload may fill the domains that this one does not select, and one that is expected may fill any.
        let own_nodes = if task.assumptions.expects_other_workloads { NodeSet::new() } else { selected(task)? };
        surely_counted.intersect_with(&own_nodes);
    }
    let sure_domains = (0..topology.domains.len()).filter(|domain| topology.domains[*domain].meets(&surely_counted));
    let floor = if (topology.domains_meeting(&possibly_counted) as i64) < spread.min_domains {
        0
    } else if let Some(tightest) = sure_domains.min_by_key(|domain| highest(*domain)) {
        tightest_nodes.extend(topology.domains[tightest].iter().filter(|node| surely_counted.contains(*node)));
        highest(tightest)
    } else {
        PLENTY
    };
    let level = floor + spread.max_skew as u64;
    let most = domain_room.iter().zip(&kept).map(|(room, kept)| level.saturating_sub(*kept).min(*room)).sum();
    Ok((most, tightest_nodes))
}
