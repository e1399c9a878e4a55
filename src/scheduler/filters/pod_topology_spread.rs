//! A DoNotSchedule constraint keeps each domain within `maxSkew` pods of the emptiest one.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::{ADDED, CheckedBy, Filter, PLENTY, Places, Plugin, PreFiltered, REMOVED, node_affinity, taint_toleration};
use crate::cluster::pod_index::tally;
use crate::cluster::{NodeId, NodeSet};
use crate::model::text::count;
use crate::model::well_known::{HOSTNAME, REVISION_LABELS};
use crate::model::{Departure, Edit, Footprint, Operator, Proposal, Requirement, Spread};
use crate::scheduler::neighbours::DomainTotals;
use crate::scheduler::new_nodes::NewNode;
use crate::scheduler::reason::{Reason, Rejection};
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::wording::{Explanation, Wording};
use crate::scheduler::{Pattern, Task, World};

pub const PLUGIN: Plugin =
    Plugin { checked_by: CheckedBy::Scheduler, pre_filter, on_new_node, add_evidence: |_, _| {} };

/// The nodes that have the key of each of these constraints.
pub fn having_keys<'a>(task: &Task, constraints: impl Iterator<Item = &'a Spread>) -> WithinSteps<NodeSet> {
    let mut nodes = task.cluster.nodes.all.clone();
    for spread in constraints {
        task.steps.charge(cost::constraint(task.cluster))?;
        nodes.intersect_with(&task.cluster.nodes.topology(&spread.topology_key).nodes);
    }
    Ok(nodes)
}

/// The part of `nodes` that the constraint's policies let count.
pub fn counted_nodes(task: &Task, world: World, spread: &Spread, mut nodes: NodeSet) -> WithinSteps<NodeSet> {
    task.steps.charge(cost::constraint(task.cluster))?;
    if spread.honors_affinity {
        nodes.intersect_with(&node_affinity::selected(task)?);
    }
    if spread.honors_taints {
        nodes.difference_with(&taint_toleration::untolerated(task, world)?);
    }
    Ok(nodes)
}

/// A DaemonSet's pod is pinned to its node by affinity, so by default that node is the only domain it sees.
fn sees_only_its_node(task: &Task, spread: &Spread) -> bool {
    task.pattern == Pattern::OnePerNode && spread.honors_affinity
}

/// One domain is never uneven, unless minDomains asks for more. Then each node may hold only `maxSkew` pods.
fn limits_skew(task: &Task, spread: &Spread) -> bool {
    !sees_only_its_node(task, spread)
        || spread.min_domains > 1 && task.cluster.nodes.topology(HOSTNAME).is_one_node_each
}

fn no_pods<'a>(task: &Task<'a>, spread: &Spread) -> DomainTotals<'a> {
    DomainTotals::new(task.cluster, if sees_only_its_node(task, spread) { HOSTNAME } else { &spread.topology_key })
}

/// Whether the constraint may count the pods of a workload that is applied a moment later, and there is a sign of one.
/// Counting nodes outside the pod's own affinity is such a sign.
pub fn is_shared_with_later_workload(task: &Task, spread: &Spread) -> bool {
    let (Some(own), Some(counted)) = (task.siblings, spread.counting_selector()) else { return false };
    let is_of_revision = |requirement: &Requirement| REVISION_LABELS.contains(&requirement.key.as_str());
    let counts_one_revision =
        counted.0.iter().any(|requirement| is_of_revision(requirement) && requirement.operator == Operator::In);
    let counts_only_its_own = counts_one_revision
        || own.0.iter().all(|requirement| is_of_revision(requirement) || counted.0.contains(requirement));
    (!spread.honors_affinity || task.assumptions.expects_other_workloads) && !counts_only_its_own
}

pub fn is_counted(task: &Task, spread: &Spread, pod: &Footprint) -> bool {
    !pod.is_terminating && pod.namespace == task.pod.footprint.namespace && spread.counts(&pod.labels)
}

/// The existing pods that the constraint counts on these nodes.
pub fn existing_totals<'a>(task: &Task<'a>, spread: &Spread, counted: &NodeSet) -> WithinSteps<DomainTotals<'a>> {
    let mut totals = no_pods(task, spread);
    let Some(selector) = spread.counting_selector() else { return Ok(totals) };
    for group in task.neighbours().in_namespace(&task.pod.footprint.namespace, selector)? {
        if !group.footprint.is_terminating {
            for node in group.nodes().filter(|node| counted.contains(*node)) {
                totals.add(node, ADDED);
            }
        }
    }
    Ok(totals)
}

struct HardConstraint<'a> {
    spread: &'a Spread,
    counted: NodeSet,
    domain_count: usize,
    pods: DomainTotals<'a>,
    /// How many domains hold each number of pods above zero.
    histogram: BTreeMap<i64, usize>,
    /// How far above the emptiest domain another may be and still take this pod.
    allowance: i64,
}

impl<'a> HardConstraint<'a> {
    fn new(task: &Task<'a>, world: World, spread: &'a Spread, with_keys: &NodeSet) -> WithinSteps<Self> {
        let counted = counted_nodes(task, world, spread, with_keys.clone())?;
        let pods = match world {
            World::Now => existing_totals(task, spread, &counted)?,
            World::Emptied => no_pods(task, spread),
        };
        let mut histogram = BTreeMap::new();
        for total in pods.totals.values() {
            tally(&mut histogram, *total, true);
        }
        let selects_itself =
            spread.selector.as_ref().is_some_and(|selector| selector.matches(&task.pod.footprint.labels));
        Ok(Self {
            spread,
            domain_count: if sees_only_its_node(task, spread) { 1 } else { pods.topology.domains_meeting(&counted) },
            counted,
            pods,
            histogram,
            allowance: spread.max_skew - i64::from(selects_itself),
        })
    }

    fn most_allowed(&self) -> i64 {
        let has_empty_domain =
            self.pods.totals.len() < self.domain_count || (self.domain_count as i64) < self.spread.min_domains;
        let fewest = if has_empty_domain { 0 } else { self.histogram.keys().next().copied().unwrap_or_default() };
        fewest + self.allowance
    }

    fn too_full(&self) -> NodeSet {
        let most = self.most_allowed();
        let mut nodes = NodeSet::new();
        for (domain, pods) in &self.pods.totals {
            if *pods > most {
                self.pods.topology.domains[*domain].mark(&mut nodes, true);
            }
        }
        nodes
    }

    fn update_histogram(&mut self, pods: i64, is_added: bool) {
        if pods > 0 {
            tally(&mut self.histogram, pods, is_added);
        }
    }
}

struct PodTopologySpread<'a> {
    task: Task<'a>,
    /// Each constraint, with the position of its skew rejection.
    constraints: Vec<(HardConstraint<'a>, usize)>,
    rejections: Vec<Rejection>,
}

fn pre_filter<'a>(task: &Task<'a>, world: World) -> PreFiltered<'a> {
    if task.pod.hard_spread().next().is_none() {
        return Ok(None);
    }
    let nodes = &task.cluster.nodes;
    let with_keys = having_keys(task, task.pod.hard_spread())?;
    let mut filter = PodTopologySpread { task: *task, constraints: Vec::new(), rejections: Vec::new() };
    for spread in task.pod.hard_spread() {
        let without_key = nodes.all_but(&nodes.topology(&spread.topology_key).nodes);
        filter.rejections.push(Rejection::new(MissingSpreadKey(spread.index), without_key));
        if limits_skew(task, spread) {
            let constraint = HardConstraint::new(task, world, spread, &with_keys)?;
            filter.rejections.push(Rejection::new(Skew(spread.index), constraint.too_full()));
            filter.constraints.push((constraint, filter.rejections.len() - 1));
        }
    }
    Ok(Some(Box::new(filter)))
}

/// The skew is left free, since new nodes may bring new domains.
fn on_new_node(task: &Task, node: &mut NewNode) -> WithinSteps<()> {
    for spread in task.pod.hard_spread() {
        node.required_labels.push(Requirement::exists(&spread.topology_key));
    }
    Ok(())
}

impl Filter for PodTopologySpread<'_> {
    fn rejections(&self) -> &[Rejection] {
        &self.rejections
    }

    fn limits(&self, places: &mut Places) -> WithinSteps<Vec<(u64, Rejection)>> {
        let mut limits = Vec::new();
        for (constraint, position) in &self.constraints {
            let spread = constraint.spread;
            if spread.counts(&self.task.pod.footprint.labels) && !sees_only_its_node(&self.task, spread) {
                let (most, tightest_domain) = within_skew(&self.task, constraint, places)?;
                limits.push((most, self.rejections[*position].with_nodes(tightest_domain)));
            }
        }
        Ok(limits)
    }

    fn rules_across_nodes(&self) -> usize {
        self.constraints.len()
    }

    fn update_with_pod(&mut self, pod: &Footprint, node: NodeId, delta: i64) -> WithinSteps<()> {
        for (constraint, position) in &mut self.constraints {
            if !constraint.counted.contains(node) || !is_counted(&self.task, constraint.spread, pod) {
                continue;
            }
            let most_before = constraint.most_allowed();
            let Some((domain, pods)) = constraint.pods.add(node, delta) else { continue };
            constraint.update_histogram(pods - delta, false);
            constraint.update_histogram(pods, true);
            let rejected = &mut self.rejections[*position].nodes;
            if constraint.most_allowed() == most_before {
                constraint.pods.topology.domains[domain].mark(rejected, pods > most_before);
            } else {
                self.task.steps.charge(constraint.pods.totals.len())?;
                *rejected = constraint.too_full();
            }
        }
        Ok(())
    }
}

/// No domain can rise more than `maxSkew` above the most that the tightest domain could ever hold.
///
/// Also returns the nodes of that domain.
fn within_skew(task: &Task, constraint: &HardConstraint, places: &Places) -> WithinSteps<(u64, NodeSet)> {
    task.steps.charge(cost::MATCH * cost::node_scan(task.cluster))?;
    let HardConstraint { spread, counted: possibly_counted, .. } = constraint;
    let nodes = &task.cluster.nodes;
    let topology = nodes.topology(&spread.topology_key);
    let with_keys = having_keys(task, task.pod.hard_spread())?;
    let mut surely_counted = counted_nodes(task, World::Now, spread, with_keys)?;
    if spread.honors_affinity {
        for (key, value) in task.pod.possible_selector.iter() {
            surely_counted.intersect_with(&nodes.matching(&Requirement::equals(key, value)));
        }
    }

    let mut domain_room = vec![0; topology.domains.len()];
    for (node, room) in places.room.iter().enumerate() {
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
    let mut present = existing_totals(task, spread, possibly_counted)?;
    for pod in places.replaced {
        if possibly_counted.contains(pod.node) && is_counted(task, spread, pod.footprint) {
            present.add(pod.node, REMOVED);
        }
    }
    let highest = |domain: usize| domain_room[domain] + (present.of_domain(domain).max(0) as u64).max(kept[domain]);

    let mut tightest_nodes = NodeSet::new();
    if is_shared_with_later_workload(task, spread) {
        // Another workload may fill the domains that this one does not select, and one that is expected may fill any.
        let own_nodes =
            if task.assumptions.expects_other_workloads { NodeSet::new() } else { node_affinity::selected(task)? };
        surely_counted.intersect_with(&own_nodes);
    }
    let sure_domains = (0..topology.domains.len()).filter(|domain| topology.domains[*domain].meets(&surely_counted));
    let floor = if (topology.domains_meeting(possibly_counted) as i64) < spread.min_domains {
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

/// A node lacks the key of the constraint at this position in the pod's list.
#[derive(Debug)]
struct MissingSpreadKey(usize);

impl Reason for MissingSpreadKey {
    fn scheduler_text(&self) -> Cow<'static, str> {
        "node(s) didn't match pod topology spread constraints (missing required label)".into()
    }

    fn explain_limit(&self, wording: &Wording, _: &NodeSet) -> WithinSteps<Explanation> {
        let spread = &wording.task.pod.spread[self.0];
        Ok(wording.missing_topology_key(&spread.path(), &spread.topology_key))
    }

    fn propose(&self, wording: &Wording, _: &NodeSet, _: World) -> WithinSteps<Vec<Proposal>> {
        let spread = &wording.task.pod.spread[self.0];
        let mut proposals = wording.corrections_of_topology_key(&spread.path(), &spread.topology_key)?;
        proposals.push(spread.as_preference(wording.workload.pod_spec()));
        Ok(proposals)
    }

    fn cure_elsewhere(&self, _: &Wording, _: &NodeSet) -> String {
        "Or give the nodes that label.".into()
    }
}

/// A domain is too full for the constraint at this position in the pod's list.
#[derive(Debug)]
struct Skew(usize);

impl Reason for Skew {
    fn scheduler_text(&self) -> Cow<'static, str> {
        "node(s) didn't match pod topology spread constraints".into()
    }

    fn passes_as_replicas_land(&self) -> bool {
        true
    }

    /// `tightest` holds the nodes of the domain that keeps the others low. Without any, there are too few domains.
    fn explain_limit(&self, wording: &Wording, tightest: &NodeSet) -> WithinSteps<Explanation> {
        let task = &wording.task;
        let spread = &task.pod.spread[self.0];
        let Spread { topology_key: key, min_domains, max_skew, .. } = spread;
        let pods = count(*max_skew, "pod");
        let Some(node) = task.cluster.nodes.among(tightest).next() else {
            let cause = format!(
                "its nodes have fewer values of {key} than minDomains ({min_domains}), so each value can have only {pods}"
            );
            let fix = "Lower minDomains, or use whenUnsatisfiable: ScheduleAnyway.";
            return Ok(wording.explanation(spread.path().field("minDomains"), cause, fix));
        };
        let domain = match node.labels.get(key) {
            Some(value) if !wording.redacts_nodes => format!("{key}={value}"),
            _ => format!("one {key}"),
        };
        let (state, fix) = if tightest.is_subset(&taint_toleration::untolerated(task, World::Emptied)?) {
            let is_out_of_service = tightest.is_subset(&task.cluster.preview.out_of_service);
            let state = if is_out_of_service { "is out of service" } else { "is tainted" };
            if is_out_of_service && *min_domains > 1 {
                (state, "Set nodeTaintsPolicy: Honor to leave tainted nodes out, and remove minDomains.")
            } else {
                (state, "Set nodeTaintsPolicy: Honor to leave tainted nodes out.")
            }
        } else if tightest.is_disjoint(&node_affinity::selected(task)?) {
            ("is outside its node affinity", "Set nodeAffinityPolicy: Honor to leave those nodes out.")
        } else {
            ("is too small", "Raise maxSkew, or use whenUnsatisfiable: ScheduleAnyway.")
        };
        let cause = format!(
            "{domain} {state}, but still counts for its spread, so the others can each run only {pods} more than it does"
        );
        Ok(wording.explanation(spread.path(), cause, fix))
    }

    fn explain_wait(&self, wording: &Wording, nodes: &NodeSet) -> WithinSteps<Explanation> {
        let spread = &wording.task.pod.spread[self.0];
        let Spread { topology_key: key, max_skew, .. } = spread;
        let cause = format!(
            "the nodes that have room would make its spread over {key} more uneven than maxSkew ({max_skew}) allows"
        );
        let fix = if let Some(daemons) = wording.daemons_in_the_way(nodes)? {
            &format!("{daemons} With ScheduleAnyway, it would not wait.")
        } else if is_shared_with_later_workload(&wording.task, spread) {
            "It starts when another workload that the labelSelector matches runs on the other nodes. Otherwise set nodeAffinityPolicy: Honor."
        } else {
            "It starts when there is room where it has the fewest pods. With ScheduleAnyway, it would not wait."
        };
        Ok(wording.explanation(spread.path(), cause, fix))
    }

    fn explain_old_pods(&self, _: &Wording) -> Option<String> {
        Some("the old pods count towards the spread constraint, which leaves no node for a new one".into())
    }

    fn is_due_to_other_pods(&self) -> bool {
        true
    }

    fn propose(&self, wording: &Wording, tightest: &NodeSet, world: World) -> WithinSteps<Vec<Proposal>> {
        let spread = &wording.task.pod.spread[self.0];
        let honoring = |policy: &str| {
            Proposal::in_pod_spec(Departure::Addition, [Edit::set(spread.path().field(policy), "Honor")])
        };
        let mut proposals = Vec::new();
        if world == World::Emptied {
            if tightest.is_clear() {
                proposals
                    .push(Proposal::in_pod_spec(Departure::Guess, [Edit::Remove(spread.path().field("minDomains"))]));
            } else if tightest.is_subset(&taint_toleration::untolerated(&wording.task, world)?) {
                proposals.push(honoring("nodeTaintsPolicy"));
            } else if tightest.is_disjoint(&node_affinity::selected(&wording.task)?) {
                proposals.push(honoring("nodeAffinityPolicy"));
            }
        }
        proposals.push(spread.as_preference(wording.workload.pod_spec()));
        Ok(proposals)
    }
}
