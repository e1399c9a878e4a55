//! Required pod affinity and anti-affinity: the pod's own, and the anti-affinity of pods already there.

mod reasons;

use self::reasons::{ExistingAntiAffinity, MissingAffinityKey, NoSelector, OwnAntiAffinity, UnmetAffinity};
use super::{ADDED, CheckedBy, Filter, Places, Plugin, PreFiltered};
use crate::cluster::evidence::Evidence;
use crate::cluster::kinds::namespace;
use crate::cluster::node_index::Topology;
use crate::cluster::{Map, NodeId, NodeSet};
use crate::model::well_known::HOSTNAME;
use crate::model::{Conjunction, Footprint, PodTerm, Polarity, Requirement, Str};
use crate::scheduler::neighbours::DomainTotals;
use crate::scheduler::new_nodes::NewNode;
use crate::scheduler::reason::Rejection;
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::{Task, World};

pub const PLUGIN: Plugin = Plugin { checked_by: CheckedBy::Scheduler, pre_filter, on_new_node, add_evidence };

struct AffinityTerm<'a> {
    term: &'a PodTerm,
    pods: DomainTotals<'a>,
    satisfied_on: NodeSet,
}

/// Pods that close their domains.
struct Repulsion<'a> {
    pods: DomainTotals<'a>,
    /// The position of the rejection that holds the closed nodes.
    rejection: usize,
}

struct InterPodAffinity<'a> {
    task: Task<'a>,
    affinity: Vec<AffinityTerm<'a>>,
    anti_affinity: Vec<(&'a PodTerm, Repulsion<'a>)>,
    /// Other pods that repel this one, by the topology key of their term.
    existing_anti_affinity: Map<Str, Repulsion<'a>>,
    /// Some replica was free to choose the domain for all that follow.
    has_chosen_domain: bool,
    /// The first rejection is for unmet affinity.
    rejections: Vec<Rejection>,
}

fn pre_filter<'a>(task: &Task<'a>, world: World) -> PreFiltered<'a> {
    let mut filter = InterPodAffinity {
        task: *task,
        affinity: Vec::new(),
        anti_affinity: Vec::new(),
        existing_anti_affinity: Map::default(),
        has_chosen_domain: false,
        rejections: vec![Rejection::new(UnmetAffinity, NodeSet::new())],
    };
    for (position, term) in task.pod.footprint.terms.iter().enumerate() {
        if term.weight.is_none() {
            task.steps.charge(cost::constraint(task.cluster))?;
            filter.add_term(world, position, term);
        }
    }
    if world == World::Now {
        filter.count_existing_pods()?;
    }
    Ok(Some(Box::new(filter)))
}

fn on_new_node(task: &Task, node: &mut NewNode) -> WithinSteps<()> {
    for term in task.pod.footprint.required_terms(Polarity::Attract) {
        node.required_labels.push(Requirement::exists(&term.topology_key));
    }
    let labels = Conjunction::of(&node.shape.labels);
    // Where the workload keeps pods, which domains count as served is too uncertain to rely on.
    let knows_served_domains = task.kept.is_empty() && !node.eligible.is_clear();
    for (_, term) in self_repelling(task) {
        let key = &term.topology_key;
        let allowed = labels.allowed(key);
        if key == HOSTNAME {
            node.limit_each_node(1);
        } else if knows_served_domains
            && !allowed.allows_absence()
            && let Some(values) = allowed.finite()
        {
            let is_new =
                |value: &&Str| task.cluster.nodes.matching(&Requirement::equals(key, value)).is_disjoint(node.eligible);
            node.limit_all_nodes(values.iter().filter(is_new).count() as u64);
        }
    }
    Ok(())
}

fn add_evidence(task: &Task, evidence: &mut Evidence) {
    if task.pod.footprint.terms.iter().any(|term| term.namespace_selector.is_some()) {
        evidence.insert_for_both(&namespace::KIND);
    } else if task.cluster.pods.has_terms_across_namespaces() {
        evidence.for_fit.insert(&namespace::KIND);
    }
}

/// The required anti-affinity terms that select the pod itself, with their positions.
fn self_repelling<'a>(task: &Task<'a>) -> impl Iterator<Item = (usize, &'a PodTerm)> + use<'a> {
    let pod = &task.pod.footprint;
    let neighbours = task.neighbours();
    let terms = pod.terms.iter().enumerate();
    terms.filter(move |(_, term)| term.is_required(Polarity::Repel) && neighbours.is_selected_by(pod, term))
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

/// Counts a pod in its node's domain, and keeps `occupied` to the nodes of domains that have one.
fn occupy(totals: &mut DomainTotals, occupied: &mut NodeSet, node: NodeId, delta: i64) {
    if let Some((domain, pods)) = totals.add(node, delta)
        && (pods > 0) != (pods - delta > 0)
    {
        totals.topology.domains[domain].mark(occupied, pods > 0);
    }
}

impl Repulsion<'_> {
    fn count(&mut self, rejections: &mut [Rejection], node: NodeId, delta: i64) {
        occupy(&mut self.pods, &mut rejections[self.rejection].nodes, node, delta);
    }
}

impl<'a> InterPodAffinity<'a> {
    fn add_term(&mut self, world: World, position: usize, term: &'a PodTerm) {
        let nodes = &self.task.cluster.nodes;
        let pods = DomainTotals::new(self.task.cluster, &term.topology_key);
        if term.polarity == Polarity::Repel {
            self.anti_affinity.push((term, Repulsion { pods, rejection: self.rejections.len() }));
            self.rejections.push(Rejection::new(OwnAntiAffinity(position), NodeSet::new()));
            return;
        }
        self.rejections.push(Rejection::new(MissingAffinityKey(position), nodes.all_but(&pods.topology.nodes)));
        // In the emptied world the term's target may have been applied anywhere, unless the term selects nothing.
        if world == World::Now {
            self.affinity.push(AffinityTerm { term, pods, satisfied_on: NodeSet::new() });
        } else if term.selector.is_none() {
            self.rejections.push(Rejection::new(NoSelector(position), nodes.all.clone()));
        }
    }

    fn count_existing_pods(&mut self) -> WithinSteps<()> {
        let neighbours = self.task.neighbours();
        if let Some(first) = self.affinity.first() {
            for group in neighbours.selected_by(first.term)? {
                self.count_affinity_targets(&group.footprint, group.nodes(), ADDED)?;
            }
        }
        for (term, repulsion) in &mut self.anti_affinity {
            for group in neighbours.selected_by(term)? {
                for node in group.nodes() {
                    repulsion.count(&mut self.rejections, node, ADDED);
                }
            }
        }
        for group in neighbours.with_terms_towards(&self.task.pod.footprint)? {
            self.count_existing_anti_affinity(&group.footprint, group.nodes(), ADDED)?;
        }
        self.update_unmet_affinity()
    }

    /// A pod counts only if it satisfies every affinity term.
    fn is_affinity_target(&self, pod: &Footprint) -> WithinSteps<bool> {
        self.task.steps.charge(self.affinity.len() * cost::MATCH)?;
        let neighbours = self.task.neighbours();
        Ok(!self.affinity.is_empty() && self.affinity.iter().all(|affinity| neighbours.selects(affinity.term, pod)))
    }

    fn count_affinity_targets(
        &mut self,
        pod: &Footprint,
        nodes: impl Iterator<Item = NodeId>,
        delta: i64,
    ) -> WithinSteps<()> {
        if !self.is_affinity_target(pod)? {
            return Ok(());
        }
        for node in nodes {
            self.task.steps.charge(self.affinity.len() * cost::VISIT)?;
            for affinity in &mut self.affinity {
                occupy(&mut affinity.pods, &mut affinity.satisfied_on, node, delta);
            }
        }
        Ok(())
    }

    fn update_unmet_affinity(&mut self) -> WithinSteps<()> {
        self.rejections[0].nodes.clear();
        // The first pod of a group that attracts itself may go anywhere.
        let has_no_target = self.affinity.iter().all(|affinity| affinity.pods.totals.is_empty());
        if has_no_target && self.is_affinity_target(&self.task.pod.footprint)? {
            self.has_chosen_domain = true;
            return Ok(());
        }
        for affinity in &self.affinity {
            let mut elsewhere = affinity.pods.topology.nodes.clone();
            elsewhere.difference_with(&affinity.satisfied_on);
            self.rejections[0].nodes.union_with(&elsewhere);
        }
        Ok(())
    }

    fn count_existing_anti_affinity(
        &mut self,
        pod: &Footprint,
        nodes: impl Iterator<Item = NodeId> + Clone,
        delta: i64,
    ) -> WithinSteps<()> {
        let task = self.task;
        for term in pod.required_terms(Polarity::Repel) {
            if !task.neighbours().is_selected_by(&task.pod.footprint, term) {
                continue;
            }
            let key = &term.topology_key;
            let repulsion = self.existing_anti_affinity.entry(key.clone()).or_insert_with(|| {
                self.rejections.push(Rejection::new(ExistingAntiAffinity(key.clone()), NodeSet::new()));
                Repulsion { pods: DomainTotals::new(task.cluster, key), rejection: self.rejections.len() - 1 }
            });
            for node in nodes.clone() {
                task.steps.charge(cost::VISIT)?;
                repulsion.count(&mut self.rejections, node, delta);
            }
        }
        Ok(())
    }
}

impl Filter for InterPodAffinity<'_> {
    fn rejections(&self) -> &[Rejection] {
        &self.rejections
    }

    fn limits(&self, places: &mut Places) -> WithinSteps<Vec<(u64, Rejection)>> {
        let task = &self.task;
        let mut limits = Vec::new();
        for (position, term) in self_repelling(task) {
            task.steps.charge(cost::node_scan(task.cluster))?;
            let most = one_per_domain(task.cluster.nodes.topology(&term.topology_key), &mut places.room);
            limits.push((most, Rejection::new(OwnAntiAffinity(position), places.eligible.clone())));
        }
        Ok(limits)
    }

    fn rules_across_nodes(&self) -> usize {
        self_repelling(&self.task).filter(|(_, term)| term.topology_key != HOSTNAME).count()
    }

    fn order_matters(&self) -> bool {
        self.has_chosen_domain
    }

    fn update_with_pod(&mut self, pod: &Footprint, node: NodeId, delta: i64) -> WithinSteps<()> {
        if !self.affinity.is_empty() {
            self.count_affinity_targets(pod, std::iter::once(node), delta)?;
            self.update_unmet_affinity()?;
        }
        for (term, repulsion) in &mut self.anti_affinity {
            if self.task.neighbours().selects(term, pod) {
                repulsion.count(&mut self.rejections, node, delta);
            }
        }
        self.count_existing_anti_affinity(pod, std::iter::once(node), delta)
    }
}
