//! Proposals for taints. None leads to nodes that a policy forbids, or that are kept for the system.

use std::collections::BTreeSet;

use crate::cluster::NodeSet;
use crate::cluster::kinds::node::Node;
use crate::model::labels::nearest_key;
use crate::model::well_known::{HOSTNAME, NODE_NAME_FIELD, is_set_by_machine, successor};
use crate::model::{Departure, Edit, FieldPath, Proposal, Requirement, Taint, Toleration};
use crate::scheduler::World;
use crate::scheduler::filters::taint_toleration::repels;
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::transient_taints::will_pass;
use crate::scheduler::wording::Wording;

const MAX_SETS_OF_TAINTS: usize = 4;

/// The keys of the taints and labels that keep a node for the control plane, or for the cluster's own add-ons.
const SYSTEM_KEYS: [&str; 9] = [
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/controlplane",
    "node-role.kubernetes.io/master",
    "node-role.kubernetes.io/etcd",
    "node-role.kubernetes.io/infra",
    "node-role.kubernetes.io/system",
    "node-role.kubernetes.io/arbiter",
    "CriticalAddonsOnly",
    "components.gke.io/gke-managed-components",
];
/// The values by which an administrator's own taint, such as `dedicated`, says the same.
const SYSTEM_VALUES: [&str; 5] = ["system", "kube-system", "infra", "master", "control-plane"];

fn is_system_taint(taint: &Taint) -> bool {
    SYSTEM_KEYS.contains(&&*taint.key) || SYSTEM_VALUES.contains(&&*taint.value)
}

fn is_system_node(node: &Node) -> bool {
    SYSTEM_KEYS.iter().any(|key| node.labels.has(key))
        || node.labels.get("kubernetes.azure.com/mode").is_some_and(|mode| mode == "system")
}

/// Whether the taint guards system nodes that the author has not asked for.
pub fn is_kept_for_system(wording: &Wording, taint: &Taint) -> bool {
    let guards_system = is_system_taint(taint) || wording.task.cluster.nodes.with_taint(taint).any(is_system_node);
    guards_system && !wording.asks_for_nodes_with(taint)
}

impl Wording<'_> {
    /// Whether the pod singles out the nodes that have the taint. A zone or an architecture singles out none.
    fn asks_for_nodes_with(&self, taint: &Taint) -> bool {
        let (pod, nodes) = (self.task.pod, &self.task.cluster.nodes);
        let singles_out = |requirement: &Requirement| {
            let matching =
                if requirement.key == NODE_NAME_FIELD { nodes.named(requirement) } else { nodes.matching(requirement) };
            let is_given_by_tainted_group = || {
                let mut shapes = self.task.cluster.node_groups().map(|(_, shape)| shape);
                shapes.any(|shape| shape.taints.contains(taint) && shape.labels.contains(requirement))
            };
            !requirement.is_exclusion()
                && (requirement.key == HOSTNAME || !is_set_by_machine(&requirement.key))
                && self.additions.source_of(requirement).is_none()
                && nodes.among(&matching).all(|node| node.taints.contains(taint))
                && (!matching.is_clear() || is_given_by_tainted_group())
        };
        let names_it = |own: &Toleration| own.key == taint.key || successor(&own.key) == Some(&taint.key);
        pod.nodes.required_requirements().any(singles_out)
            || pod.tolerations.iter().any(names_it)
            || pod.footprint.demand.requests.get(&taint.key).is_some()
            || pod.skips_scheduler()
    }

    /// One for each set of taints that closes some of these nodes.
    pub fn tolerations_for_nodes(&self, nodes: &NodeSet, world: World) -> WithinSteps<Vec<Proposal>> {
        let task = &self.task;
        task.steps.charge(nodes.count_ones(..) * (cost::POD + task.pod.tolerations.len()))?;
        let repelling =
            |node: &'_ Node| node.taints.iter().filter(|taint| repels(task, world, taint)).cloned().collect();
        let mut sets = Vec::from_iter(task.cluster.nodes.among(nodes).map(repelling).collect::<BTreeSet<Vec<Taint>>>());
        sets.sort_by_key(Vec::len);
        let mut proposals = Vec::new();
        for taints in sets {
            if proposals.len() < MAX_SETS_OF_TAINTS {
                proposals.extend(self.tolerating(&taints)?);
            }
        }
        Ok(proposals)
    }

    pub fn tolerating(&self, taints: &[Taint]) -> WithinSteps<Option<Proposal>> {
        let task = &self.task;
        let requirements = task.pod.nodes.required_requirements().count();
        task.steps.charge(taints.len() * (requirements + 1) * cost::constraint(task.cluster))?;
        let is_barred = |taint: &Taint| {
            will_pass(task, taint)
                || is_kept_for_system(self, taint)
                || !self.policies.iter().all(|policy| policy.permits_toleration(&taint.toleration()))
        };
        if self.redacts_nodes || taints.iter().any(is_barred) {
            return Ok(None);
        }
        let is_asked_for = taints.iter().any(|taint| self.asks_for_nodes_with(taint));
        let departure = if is_asked_for { Departure::Addition } else { Departure::Intrusion };
        let mut mended = BTreeSet::new();
        let mut edits = Vec::new();
        for taint in taints {
            let toleration = taint.toleration().as_written();
            edits.push(match self.failed_attempt_at(taint).filter(|index| mended.insert(*index)) {
                Some(index) => Edit::Set(FieldPath::of("tolerations").index(index), toleration),
                None => Edit::Append("tolerations".into(), toleration),
            });
        }
        Ok(Some(Proposal::in_pod_spec(departure, edits)))
    }

    /// The position of a written toleration that is meant for the taint, and tolerates none in this cluster.
    fn failed_attempt_at(&self, taint: &Taint) -> Option<usize> {
        let cluster = self.task.cluster;
        let is_in_use = |own: &Toleration| {
            let of_groups = cluster.node_groups().flat_map(|(_, shape)| &shape.taints);
            cluster.nodes.taints().map(|(taint, _)| taint).chain(of_groups).any(|taint| own.tolerates(taint))
        };
        let is_attempt = |own: &Toleration| {
            own.seconds.is_none()
                && successor(&own.key).is_none()
                && nearest_key(&own.key, [taint.key.as_str()]).is_some()
                && !is_in_use(own)
        };
        Toleration::read_all(&self.workload.pod_spec()["tolerations"]).iter().position(is_attempt)
    }
}
