//! Two pods on a node cannot hold the same host port.

use std::borrow::Cow;

use super::{CheckedBy, Filter, Plugin, PreFiltered};
use crate::cluster::node_index::put;
use crate::cluster::{Map, NodeId, NodeSet};
use crate::model::text::list;
use crate::model::{Container, Departure, Edit, Footprint, HostPort, Json, Proposal};
use crate::scheduler::new_nodes::NewNode;
use crate::scheduler::reason::{Reason, Rejection};
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::wording::{Explanation, Wording, usable_nodes};
use crate::scheduler::{Task, World};

pub const PLUGIN: Plugin = Plugin { checked_by: CheckedBy::Both, pre_filter, on_new_node, add_evidence: |_, _| {} };

struct NodePorts<'a> {
    task: Task<'a>,
    /// Pairs of a wanted and a held port that conflict, by node.
    conflicts: Map<NodeId, i64>,
    rejection: Rejection,
}

fn pre_filter<'a>(task: &Task<'a>, world: World) -> PreFiltered<'a> {
    let wanted = &task.pod.footprint.ports;
    if wanted.is_empty() {
        return Ok(None);
    }
    let rejection = Rejection::new(PortInUse, task.cluster.nodes.none());
    let mut filter = NodePorts { task: *task, conflicts: Map::default(), rejection };
    if world == World::Now {
        for port in wanted {
            let users = task.cluster.capacity.port_users(port.port);
            task.steps.charge(users.len() * cost::VISIT)?;
            for (node, held) in users {
                filter.count_conflict(port, held, *node, super::ADDED);
            }
        }
    }
    Ok(Some(Box::new(filter)))
}

fn on_new_node(task: &Task, node: &mut NewNode) -> WithinSteps<()> {
    if !task.pod.footprint.ports.is_empty() {
        node.limit_each_node(1);
    }
    Ok(())
}

impl NodePorts<'_> {
    fn count_conflict(&mut self, wanted: &HostPort, held: &HostPort, node: NodeId, delta: i64) {
        if wanted.conflicts_with(held) && self.task.cluster.checks_host_port(held) {
            let total = self.conflicts.entry(node).or_default();
            *total += delta;
            put(&mut self.rejection.nodes, node, *total > 0);
        }
    }
}

impl Filter for NodePorts<'_> {
    fn rejections(&self) -> &[Rejection] {
        std::slice::from_ref(&self.rejection)
    }

    fn update_with_pod(&mut self, pod: &Footprint, node: NodeId, delta: i64) -> WithinSteps<()> {
        let task = self.task;
        task.steps.charge(task.pod.footprint.ports.len() * pod.ports.len())?;
        for wanted in &task.pod.footprint.ports {
            for held in &pod.ports {
                self.count_conflict(wanted, held, node, delta);
            }
        }
        Ok(())
    }

    fn capacity(&self, _: NodeId) -> Option<(u64, &Rejection)> {
        Some((1, &self.rejection))
    }
}

#[derive(Debug)]
struct PortInUse;

fn ports(wording: &Wording) -> String {
    list(wording.task.pod.footprint.ports.iter().map(|port| port.port))
}

fn explain_to_daemon(wording: &Wording, nodes: &NodeSet) -> WithinSteps<Explanation> {
    let wanted = &wording.task.pod.footprint.ports;
    let conflicts = |pod: &Footprint| pod.ports.iter().any(|held| wanted.iter().any(|port| port.conflicts_with(held)));
    let holders = wording.holders(nodes, |pod| conflicts(pod).into())?;
    let cause = format!("host port {} is held by {} on {}", ports(wording), holders.names, wording.node_names(nodes));
    // Preemption would only swap the two.
    let fix = if holders.has_daemon_set {
        "Use another port, or keep it off those nodes.".into()
    } else {
        wording.wait_or(nodes, Some("use another port"))?
    };
    Ok(wording.explanation("containers", cause, fix))
}

impl Reason for PortInUse {
    fn scheduler_text(&self) -> Cow<'static, str> {
        "node(s) didn't have free ports for the requested pod ports".into()
    }

    fn explain_limit(&self, wording: &Wording, nodes: &NodeSet) -> WithinSteps<Explanation> {
        let verb = if nodes.count_ones(..) == 1 { "is" } else { "are" };
        let usable = usable_nodes(nodes);
        let cause = format!("each replica needs host port {} to itself, and there {verb} {usable}", ports(wording));
        let fix = format!("Lower the {}, or expose the pods through a Service instead.", wording.count_field);
        Ok(wording.explanation("containers", cause, fix))
    }

    fn explain_wait(&self, wording: &Wording, nodes: &NodeSet) -> WithinSteps<Explanation> {
        if wording.is_daemon {
            return explain_to_daemon(wording, nodes);
        }
        let cause = format!("host port {} is in use on the nodes that suit it", ports(wording));
        Ok(wording.explanation("containers", cause, wording.wait_or(nodes, Some("use another port"))?))
    }

    fn explain_old_pods(&self, wording: &Wording) -> Option<String> {
        Some(format!("the old pods hold host port {} on every node that a new one could use", ports(wording)))
    }

    fn is_due_to_other_pods(&self) -> bool {
        true
    }

    fn propose(&self, wording: &Wording, _: &NodeSet, _: World) -> WithinSteps<Vec<Proposal>> {
        let spec = wording.workload.pod_spec();
        let mut edits = Vec::new();
        for ports in Container::read_all(spec).iter().map(|container| container.path().field("ports")) {
            let fields = (0..ports.find(spec).items().len()).map(|index| ports.index(index).field("hostPort"));
            edits.extend(fields.filter(|field| field.get(spec).is_some()).map(Edit::Remove));
        }
        Ok(vec![Proposal::in_pod_spec(Departure::Removal, edits)])
    }
}
