//! The filters of one pod over one world, with the pods that a dry run has added and removed.

use std::collections::BTreeMap;

use super::filters::{self, ADDED, Filter, Places, REMOVED, node_affinity, taint_toleration};
use super::reason::{Nature, Rejection, Reporting};
use super::steps::{WithinSteps, cost};
use super::{OwnPod, Pattern, Task, World};
use crate::cluster::node_index::put;
use crate::cluster::reservations::Reservation;
use crate::cluster::{NodeId, NodeSet};
use crate::model::Footprint;

pub struct Simulation<'a> {
    pub task: Task<'a>,
    filters: Vec<Box<dyn Filter + 'a>>,
    /// Where the next replica may be sought: every node, or those that a DaemonSet has yet to serve.
    pub candidates: NodeSet,
    /// What testing one pod against all the selectors costs.
    cost_per_pod: usize,
}

/// The nodes that the DaemonSet controller makes a pod for. The controller does not look at resources.
pub fn daemon_nodes(task: &Task) -> WithinSteps<NodeSet> {
    let mut nodes = node_affinity::selected(task)?;
    nodes.difference_with(&taint_toleration::untolerated(task, World::Now)?);
    if task.pod.skips_scheduler() {
        nodes.intersect_with(&task.cluster.nodes.id(&task.pod.node_name).into_iter().collect());
    }
    Ok(nodes)
}

/// The nodes on which a pod like this could run at all.
pub fn possible_nodes(task: &Task) -> WithinSteps<NodeSet> {
    Simulation::new(&Task { pattern: Pattern::Together, ..*task }, World::Emptied)?.feasible()
}

/// The possible nodes, and those that only the pod's spread closes until more replicas have landed.
pub fn suitable_nodes(task: &Task) -> WithinSteps<NodeSet> {
    Simulation::new(task, World::Emptied)?.feasible_in_time()
}

/// What keeps the next replica off the nodes that time alone could open, once the earlier ones have these `placements`.
///
/// A node that the workload's own replicas close never opens, so the rule that closes it is not the cause.
pub fn passing_obstacle(task: &Task, placements: &[NodeId]) -> WithinSteps<Option<Rejection>> {
    let mut now = Simulation::new(task, World::Now)?;
    now.remove_pods(task.leaving)?;
    let mut emptied = Simulation::emptied_but_for(task, task.kept)?;
    for simulation in [&mut now, &mut emptied] {
        simulation.skip_nodes_of_kept_pods();
        let mut placed = placements.iter().skip(task.kept.len());
        for ordinal in task.missing_ordinals() {
            simulation.start_replica(ordinal)?;
            let Some(node) = placed.next() else { break };
            simulation.reserve(*node)?;
        }
    }
    let may_open = emptied.feasible()?;
    if may_open.is_clear() || !now.feasible()?.is_clear() {
        return Ok(None);
    }
    Ok(now.obstacle(&may_open))
}

/// What the replicas of these ordinals reserve when they take these nodes.
pub fn reservations(task: &Task, ordinals: &[u64], nodes: &[NodeId]) -> WithinSteps<Vec<Reservation>> {
    if nodes.is_empty() || task.pod.footprint.claims.is_empty() && task.pod.claim_templates.is_empty() {
        return Ok(Vec::new());
    }
    let mut simulation = Simulation::new(task, World::Now)?;
    for (ordinal, node) in ordinals.iter().zip(nodes) {
        simulation.start_replica(*ordinal)?;
        simulation.reserve(*node)?;
    }
    Ok(simulation.filters.iter().flat_map(|filter| filter.reservations()).collect())
}

impl<'a> Simulation<'a> {
    pub fn new(task: &Task<'a>, world: World) -> WithinSteps<Self> {
        let mut filters = Vec::new();
        for plugin in filters::plugins_for(task.pod) {
            filters.extend((plugin.pre_filter)(task, world)?);
        }
        let candidates =
            if task.pattern == Pattern::OnePerNode { daemon_nodes(task)? } else { task.cluster.nodes.all.clone() };
        // Each selector is tested against the pod, and the pod is then counted in that selector's domain.
        let cost_of_selectors: usize =
            task.pod.pod_selectors().map(|selector| cost::selector(selector) + 2 * cost::MATCH).sum();
        Ok(Self { task: *task, filters, candidates, cost_per_pod: cost::POD + cost_of_selectors })
    }

    /// The emptied world, but for these of the workload's own pods.
    pub fn emptied_but_for(task: &Task<'a>, present: &[OwnPod]) -> WithinSteps<Self> {
        let mut simulation = Self::new(task, World::Emptied)?;
        simulation.add_pods(present)?;
        Ok(simulation)
    }

    pub fn add_pod(&mut self, pod: &OwnPod) -> WithinSteps<()> {
        self.update_with_pod(pod.footprint, pod.node, ADDED)
    }

    pub fn remove_pod(&mut self, pod: &OwnPod) -> WithinSteps<()> {
        self.update_with_pod(pod.footprint, pod.node, REMOVED)
    }

    pub fn add_pods(&mut self, pods: &[OwnPod]) -> WithinSteps<()> {
        pods.iter().try_for_each(|pod| self.add_pod(pod))
    }

    pub fn remove_pods(&mut self, pods: &[OwnPod]) -> WithinSteps<()> {
        pods.iter().try_for_each(|pod| self.remove_pod(pod))
    }

    fn update_with_pod(&mut self, pod: &Footprint, node: NodeId, delta: i64) -> WithinSteps<()> {
        self.task.steps.charge(self.cost_per_pod + pod.terms.len() * cost::MATCH)?;
        for filter in &mut self.filters {
            filter.update_with_pod(pod, node, delta)?;
        }
        Ok(())
    }

    pub fn start_replica(&mut self, ordinal: u64) -> WithinSteps<()> {
        for filter in &mut self.filters {
            filter.start_replica(ordinal)?;
        }
        Ok(())
    }

    /// Places the replica that was started.
    pub fn reserve(&mut self, node: NodeId) -> WithinSteps<()> {
        for filter in &mut self.filters {
            filter.reserve(node);
        }
        self.mark_served(node, true);
        self.update_with_pod(&self.task.pod.footprint, node, ADDED)
    }

    /// Takes back the last replica that was placed.
    pub fn unreserve(&mut self, node: NodeId) -> WithinSteps<()> {
        for filter in &mut self.filters {
            filter.unreserve();
        }
        self.mark_served(node, false);
        self.update_with_pod(&self.task.pod.footprint, node, REMOVED)
    }

    /// A DaemonSet makes no second pod where one stays.
    pub fn skip_nodes_of_kept_pods(&mut self) {
        for pod in self.task.kept {
            self.mark_served(pod.node, true);
        }
    }

    fn mark_served(&mut self, node: NodeId, is_served: bool) {
        if self.task.pattern == Pattern::OnePerNode {
            put(&mut self.candidates, node, !is_served);
        }
    }

    pub fn rejections(&self) -> impl Iterator<Item = &Rejection> {
        self.filters.iter().flat_map(|filter| filter.rejections())
    }

    /// The rejections, without those that only repeat a later one.
    pub fn distinct_rejections(&self) -> impl Iterator<Item = &Rejection> {
        self.rejections().filter(|rejection| rejection.reason.reporting() != Reporting::Skipped)
    }

    pub fn feasible(&self) -> WithinSteps<NodeSet> {
        self.candidates_but(self.rejections())
    }

    /// The nodes that are feasible now, or may be once more replicas are placed.
    pub fn feasible_in_time(&self) -> WithinSteps<NodeSet> {
        self.candidates_but(self.rejections().filter(|rejection| !rejection.reason.passes_as_replicas_land()))
    }

    fn candidates_but<'r>(&self, rejections: impl Iterator<Item = &'r Rejection>) -> WithinSteps<NodeSet> {
        let mut nodes = self.candidates.clone();
        let mut operations = 2;
        for rejection in rejections {
            nodes.difference_with(&rejection.nodes);
            operations += 1;
        }
        self.task.steps.charge(operations * cost::node_set(self.task.cluster))?;
        Ok(nodes)
    }

    /// Whether other choices of nodes for the replicas that were placed could have let more of them fit, or fewer.
    pub fn order_matters(&self) -> bool {
        let rules_across_nodes: usize = self.filters.iter().map(|filter| filter.rules_across_nodes()).sum();
        rules_across_nodes > 1 || self.filters.iter().any(|filter| filter.order_matters())
    }

    /// How many more replicas a feasible node can take, and what limits it.
    pub fn capacity(&self, node: NodeId) -> Option<(u64, &Rejection)> {
        self.filters.iter().filter_map(|filter| filter.capacity(node)).min_by_key(|(replicas, _)| *replicas)
    }

    /// The limits across nodes of every filter.
    pub fn limits(&self, places: &mut Places) -> WithinSteps<Vec<(u64, Rejection)>> {
        // A rule that opens nodes as replicas land depends on the room that all the others leave, so it is asked last.
        let mut filters: Vec<_> = self.filters.iter().collect();
        filters.sort_by_key(|filter| filter.rejections().iter().any(|one| one.reason.passes_as_replicas_land()));
        let mut limits = Vec::new();
        for filter in filters {
            limits.extend(filter.limits(places)?);
        }
        Ok(limits)
    }

    /// The scheduler's sentence for a replica that no node takes.
    pub fn summary(&self) -> String {
        let nodes = &self.task.cluster.nodes;
        let prefix = format!("0/{} nodes are available:", nodes.count());
        let alone = self.rejections().filter_map(|rejection| match rejection.reason.reporting() {
            Reporting::Alone { precedence } => Some((precedence, &rejection.reason)),
            _ => None,
        });
        if let Some((_, reason)) = alone.min_by_key(|(precedence, _)| *precedence) {
            return format!("{prefix} {}.", reason.scheduler_text());
        }

        let mut left = self.candidates.clone();
        let mut refused = BTreeMap::new();
        if self.task.pattern == Pattern::OnePerNode
            && let Some(own_node) = left.minimum()
        {
            left = NodeSet::from_iter([own_node]);
            refused.insert(node_affinity::SKIPPED_TEXT.into(), nodes.all_but(&left));
        }
        let is_with_others = |rejection: &&Rejection| rejection.reason.reporting() == Reporting::WithOthers;
        for filter in &self.filters {
            let reaching_filter = left.clone();
            let (with_others, first): (Vec<_>, Vec<_>) = filter.rejections().iter().partition(is_with_others);
            for rejection in with_others.into_iter().chain(first) {
                let reaching = if is_with_others(&rejection) { &reaching_filter } else { &left };
                let counted = reaching & &rejection.nodes;
                left.difference_with(&counted);
                refused.entry(rejection.reason.scheduler_text()).or_default().union_with(&counted);
            }
        }
        refused.retain(|_, nodes| !nodes.is_clear());
        let mut items: Vec<_> =
            refused.iter().map(|(text, nodes)| format!("{} {text}", nodes.count_ones(..))).collect();
        items.sort();
        format!("{prefix} {}.", items.join(", "))
    }

    /// The one reason most worth changing when none of `scope` is feasible, with the nodes that it alone closes.
    ///
    /// Where no single change would open a node, the obstacle is the first reason that closes all that is left of `scope`.
    pub fn obstacle(&self, scope: &NodeSet) -> Option<Rejection> {
        let mut rejections: Vec<_> = self.distinct_rejections().collect();
        rejections.sort_by_key(|rejection| rejection.reason.nature() != Nature::Selection);
        let one_change_away = refused_at_most_once(scope, &rejections);

        if let Some(total) = rejections.iter().find(|rejection| scope.is_subset(&rejection.nodes)) {
            let opened = &one_change_away & &total.nodes;
            return Some(total.with_nodes(if opened.is_clear() { meant_for_pod(scope, &rejections) } else { opened }));
        }
        let singles = rejections.iter().filter(|rejection| !rejection.nodes.is_disjoint(&one_change_away));
        if let Some(easiest) = singles.min_by_key(|rejection| rejection.reason.nature()) {
            return Some(easiest.with_nodes(&one_change_away & &easiest.nodes));
        }
        let mut left = scope.clone();
        for rejection in rejections {
            if left.is_subset(&rejection.nodes) {
                return Some(rejection.with_nodes(left));
            }
            left.difference_with(&rejection.nodes);
        }
        None
    }

    /// Each reason that alone closes some candidates, with those, the one most worth changing first.
    pub fn sole_obstacles(&self) -> Vec<Rejection> {
        let mut rejections: Vec<_> = self.distinct_rejections().collect();
        rejections.sort_by_key(|rejection| rejection.reason.nature());
        let one_change_away = refused_at_most_once(&self.candidates, &rejections);
        let narrowed = rejections.iter().map(|rejection| rejection.with_nodes(&one_change_away & &rejection.nodes));
        narrowed.filter(|rejection| !rejection.nodes.is_clear()).collect()
    }
}

/// The nodes that the pod selects and tolerates. If there are none, those that it selects, or else all of `scope`.
fn meant_for_pod(scope: &NodeSet, rejections: &[&Rejection]) -> NodeSet {
    let mut meant = scope.clone();
    for nature in [Nature::Selection, Nature::Taint] {
        let mut nodes = meant.clone();
        for rejection in rejections.iter().filter(|rejection| rejection.reason.nature() == nature) {
            nodes.difference_with(&rejection.nodes);
        }
        if nodes.is_clear() {
            break;
        }
        meant = nodes;
    }
    meant
}

fn refused_at_most_once(scope: &NodeSet, rejections: &[&Rejection]) -> NodeSet {
    let mut nodes = scope.clone();
    let mut refused = NodeSet::new();
    for rejection in rejections {
        let refused_again = &rejection.nodes & &refused;
        nodes.difference_with(&refused_again);
        refused.union_with(&rejection.nodes);
    }
    nodes
}
