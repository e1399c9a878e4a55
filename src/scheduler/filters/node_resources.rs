//! A node must have room for the pod's requests, and for one more pod.

use std::borrow::Cow;

use super::{CheckedBy, Filter, Plugin, PreFiltered};
use crate::cluster::capacity::{PODS, Series, requests};
use crate::cluster::node_index::put;
use crate::cluster::node_shape::{NodeShape, ShapeOrigin};
use crate::cluster::{Map, NodeId, NodeSet};
use crate::model::quantity::{display, phrase};
use crate::model::resources::is_extended;
use crate::model::text::{list, nearest};
use crate::model::{AddedBy, Footprint, Proposal, Str};
use crate::scheduler::new_nodes::NewNode;
use crate::scheduler::reason::{Reason, Rejection, Reporting};
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::wording::{Explanation, Wording, usable_nodes};
use crate::scheduler::{Task, World};

pub const PLUGIN: Plugin = Plugin { checked_by: CheckedBy::Both, pre_filter, on_new_node, add_evidence: |_, _| {} };

struct Need<'a> {
    resource: &'a str,
    amount: i64,
    available: &'a Series,
    /// What the simulation has taken, by node.
    taken: Map<NodeId, i64>,
}

impl Need<'_> {
    fn left(&self, node: NodeId) -> i64 {
        self.available.get(node).saturating_sub(self.taken.get(&node).copied().unwrap_or_default())
    }
}

struct NodeResources<'a> {
    world: World,
    needs: Vec<Need<'a>>,
    /// One for each need.
    rejections: Vec<Rejection>,
    /// Nodes that may turn out to be of any size.
    unlimited: Option<&'a NodeSet>,
}

fn pre_filter<'a>(task: &Task<'a>, world: World) -> PreFiltered<'a> {
    let nodes = &task.cluster.nodes;
    let unlimited = (world == World::Emptied).then_some(&nodes.unsized_nodes);
    let mut filter = NodeResources { world, needs: Vec::new(), rejections: Vec::new(), unlimited };
    let named_node = nodes.find(&task.pod.node_name);
    for (resource, amount) in requests(&task.pod.footprint) {
        // The kubelet disregards an extended resource that its node does not list.
        if is_extended(resource) && named_node.is_some_and(|node| node.allocatable.get(resource).is_none()) {
            continue;
        }
        task.steps.charge(cost::constraint(task.cluster))?;
        let column = task.cluster.capacity.column(resource);
        let available: &Series = if world == World::Now { &column.free } else { &column.healthy };
        let mut short = nodes.all_but(&available.at_least(amount));
        if let Some(unlimited) = unlimited {
            short.difference_with(unlimited);
        }
        filter.rejections.push(match resource {
            PODS => Rejection::new(TooManyPods, short),
            _ => Rejection::new(Insufficient { resource: resource.into(), requested: amount }, short),
        });
        filter.needs.push(Need { resource, amount, available, taken: Map::default() });
    }
    Ok(Some(Box::new(filter)))
}

fn on_new_node(task: &Task, node: &mut NewNode) -> WithinSteps<()> {
    for (resource, requested) in requests(&task.pod.footprint) {
        match node.shape.offers(resource) {
            Some(offered) if offered < requested => node.refuse(Insufficient { resource: resource.into(), requested }),
            Some(offered) => node.limit_each_node((offered / requested) as u64),
            None => {}
        }
    }
    Ok(())
}

impl NodeResources<'_> {
    fn is_unlimited(&self, node: NodeId) -> bool {
        self.unlimited.is_some_and(|nodes| nodes.contains(node))
    }
}

impl Filter for NodeResources<'_> {
    fn rejections(&self) -> &[Rejection] {
        &self.rejections
    }

    fn update_with_pod(&mut self, pod: &Footprint, node: NodeId, delta: i64) -> WithinSteps<()> {
        if self.is_unlimited(node) {
            return Ok(());
        }
        let requests = if self.world == World::Now { &pod.demand.requests } else { pod.lasting_requests() };
        for (need, rejection) in self.needs.iter_mut().zip(&mut self.rejections) {
            let amount = if need.resource == PODS { 1 } else { requests.amount(need.resource) };
            let taken = need.taken.entry(node).or_default();
            *taken = taken.wrapping_add(delta * amount);
            put(&mut rejection.nodes, node, need.left(node) < need.amount);
        }
        Ok(())
    }

    fn capacity(&self, node: NodeId) -> Option<(u64, &Rejection)> {
        if self.is_unlimited(node) {
            return None;
        }
        let replicas = self.needs.iter().map(|need| (need.left(node) / need.amount).max(0) as u64);
        replicas.zip(&self.rejections).min_by_key(|(replicas, _)| *replicas)
    }
}

#[derive(Debug)]
struct TooManyPods;

impl Reason for TooManyPods {
    fn scheduler_text(&self) -> Cow<'static, str> {
        "Too many pods".into()
    }

    fn reporting(&self) -> Reporting {
        Reporting::WithOthers
    }

    fn explain_limit(&self, wording: &Wording, nodes: &NodeSet) -> WithinSteps<Explanation> {
        let cause = format!("its {} can hold no more pods", usable_nodes(nodes));
        Ok(wording.explanation("containers", cause, format!("Lower the {}, or add nodes.", wording.count_field)))
    }

    fn explain_wait(&self, wording: &Wording, nodes: &NodeSet) -> WithinSteps<Explanation> {
        let cause = if wording.is_daemon {
            format!("there is no room for another pod on {}", wording.node_names(nodes))
        } else {
            "the nodes that suit it are at their limit of pods".into()
        };
        Ok(wording.explanation("", cause, wording.wait_or(nodes, None)?))
    }

    fn explain_old_pods(&self, _: &Wording) -> Option<String> {
        Some("the old pods fill the nodes that a new one could use".into())
    }

    fn is_due_to_other_pods(&self) -> bool {
        true
    }
}

#[derive(Debug)]
struct Insufficient {
    resource: Str,
    requested: i64,
}

impl Insufficient {
    fn show(&self, amount: i64) -> String {
        display(&self.resource, amount)
    }

    fn phrase(&self, amount: i64) -> String {
        phrase(&self.resource, amount)
    }

    /// A clause on what raised the request, which is empty where nothing did.
    fn counting(&self, wording: &Wording) -> String {
        let raised = wording.additions.requests.iter().filter(|(resource, _)| *resource == self.resource);
        let sources = list(raised.map(|(_, source)| match source {
            AddedBy::LimitRange(_) => format!("the default of {source}"),
            AddedBy::RuntimeClass(_) => format!("the overhead of {source}"),
            _ => source.to_string(),
        }));
        if sources.is_empty() { sources } else { format!(", counting {sources}") }
    }
}

impl Reason for Insufficient {
    fn scheduler_text(&self) -> Cow<'static, str> {
        format!("Insufficient {}", self.resource).into()
    }

    fn reporting(&self) -> Reporting {
        Reporting::WithOthers
    }

    fn lacking_resource(&self) -> Option<&str> {
        Some(&self.resource)
    }

    fn explain_limit(&self, wording: &Wording, nodes: &NodeSet) -> WithinSteps<Explanation> {
        let cluster = wording.task.cluster;
        let healthy = &cluster.capacity.column(&self.resource).healthy;
        let request = self.phrase(self.requested) + &self.counting(wording);
        let largest_node = self.nearest_node(wording, nodes, World::Emptied);
        let largest = largest_node.map_or(0, |node| healthy.get(node));
        let named = match largest_node {
            Some(node) if !wording.redacts_nodes => format!(", {},", cluster.nodes.name(node)),
            _ => String::new(),
        };
        let offer = self.show(largest);

        let cause;
        let fix;
        let is_offered = !healthy.at_least(1).is_clear();
        if wording.is_daemon && is_offered {
            let smallest = nodes.ones().map(|node| healthy.get(node)).min().unwrap_or_default();
            cause = format!("it requests {request}, more than {} can offer", wording.node_names(nodes));
            fix = match smallest {
                0 => "Keep it off those nodes.".into(),
                _ => format!("Lower the request to {} or less, or keep it off those nodes.", self.show(smallest)),
            };
        } else if largest >= self.requested {
            cause = format!("each requests {request}, and its {} can hold no more of them", usable_nodes(nodes));
            fix = format!("Lower the request or the {}, or add nodes.", wording.count_field);
        } else if largest == 0 {
            cause = format!("it requests {request}, and no node that it may use offers any");
            fix = match nearest(&self.resource, cluster.capacity.resources().filter(|known| *known != self.resource)) {
                Some(known) if !is_offered => format!("Did you mean {known}?"),
                _ if wording.is_daemon => "Remove the request, or select only nodes that have it.".into(),
                _ => "Remove the request, or add a node that has it.".into(),
            };
        } else {
            cause = format!("it requests {request}, and the largest node that it may use{named} offers {offer}");
            fix = "Lower the request, or add a larger node.".into();
        }
        Ok(wording.explanation("containers", cause, fix))
    }

    fn explain_wait(&self, wording: &Wording, nodes: &NodeSet) -> WithinSteps<Explanation> {
        let free = &wording.task.cluster.capacity.column(&self.resource).free;
        let amounts = nodes.ones().map(|node| free.get(node));
        // A daemon needs every node, and any other pod just one.
        let fitting = if wording.is_daemon { amounts.min() } else { amounts.max() };
        let counting = self.counting(wording);
        let lowered = if counting.is_empty() { "request" } else { "pod's total" };
        let enough = fitting.filter(|amount| (1..self.requested).contains(amount));
        let change = enough.map(|amount| format!("lower the {lowered} to {}", self.phrase(amount)));
        let request = self.phrase(self.requested);
        let cause = if wording.is_daemon {
            let holders = wording.holders(nodes, |pod| pod.demand.requests.amount(&self.resource))?.names;
            let names = wording.node_names(nodes);
            format!("there is no room for {request} on {names}, where most is held by {holders}{counting}")
        } else {
            format!("no node that suits it has {request} free{counting}")
        };
        Ok(wording.explanation("containers", cause, wording.wait_or(nodes, change.as_deref())?))
    }

    fn nearest_node(&self, wording: &Wording, nodes: &NodeSet, world: World) -> Option<NodeId> {
        let cluster = wording.task.cluster;
        let column = cluster.capacity.column(&self.resource);
        let available = if world == World::Now { &column.free } else { &column.healthy };
        nodes.ones().min_by_key(|node| (std::cmp::Reverse(available.get(*node)), cluster.nodes.name(*node)))
    }

    fn explain_node(&self, wording: &Wording, node: NodeId) -> WithinSteps<String> {
        let column = wording.task.cluster.capacity.column(&self.resource);
        let size = column.healthy.get(node);
        let (amount, state) = if size < self.requested { (size, "in all") } else { (column.free.get(node), "free") };
        let shortage = self.show(self.requested.saturating_sub(amount));
        Ok(format!("it has only {} {state}, and needs {shortage} more", self.phrase(amount.max(0))))
    }

    fn explain_old_pods(&self, _: &Wording) -> Option<String> {
        Some(format!("the old pods hold the {} that a new one needs", self.resource))
    }

    fn explain_new_node(&self, wording: &Wording, shape: &NodeShape) -> Option<Explanation> {
        let offer = self.show(shape.offers(&self.resource)?);
        let cause = format!("it requests {}, and such a node offers {offer}", self.phrase(self.requested));
        let fix = match shape.origin {
            ShapeOrigin::NodePool => "Lower the request, or let the pool have larger instances.",
            _ => "Lower the request, or correct the template.",
        };
        Some(wording.explanation("containers", cause, fix))
    }

    fn is_due_to_other_pods(&self) -> bool {
        true
    }

    fn propose(&self, wording: &Wording, nodes: &NodeSet, world: World) -> WithinSteps<Vec<Proposal>> {
        wording.proposals_for_request(&self.resource, nodes, None, world)
    }

    fn propose_for_new_node(&self, wording: &Wording, shape: &NodeShape) -> WithinSteps<Vec<Proposal>> {
        wording.proposals_for_request(&self.resource, &NodeSet::new(), shape.offers(&self.resource), World::Emptied)
    }

    fn cure_elsewhere(&self, wording: &Wording, _: &NodeSet) -> String {
        if wording.is_daemon {
            return "Or keep it off those nodes.".into();
        }
        format!("Or add nodes that have {} for a pod.", self.phrase(self.requested))
    }
}
