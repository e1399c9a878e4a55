//! The nodes and the devices that a row of the table of signs announces.

use super::node_groups::once_running;
use super::{Provider, Search, lasting_shape};
use crate::cluster::NodeSet;
use crate::cluster::node_shape::{NodeShape, ShapeOrigin};
use crate::cluster::signs::{self, Effect, Sign};
use crate::model::well_known::matches_pattern;
use crate::scheduler::growth::{Doubt, has_template};
use crate::scheduler::simulation::suitable_nodes;
use crate::scheduler::steps::WithinSteps;
use crate::scheduler::{Elastic, Task};

pub(super) fn count(search: &mut Search) -> WithinSteps<()> {
    let task = search.task;
    let cluster = task.cluster;
    for sign in signs::in_cluster(cluster, |effect| matches!(effect, Effect::BringsNodes(_))) {
        let Effect::BringsNodes(on_their_way) = sign.effect else { continue };
        // A NodeTemplate says more of a group than its own object does, and has been counted.
        for (name, shape) in on_their_way(cluster).into_iter().filter(|(name, _)| !has_template(cluster, name)) {
            search.count(Provider::OnTheirWay(name.clone()), &once_running(task, shape))?;
        }
    }
    for (sign, marked) in cluster.nodes.signs() {
        let mut marked = marked.clone();
        marked.difference_with(&cluster.preview.out_of_service);
        match sign.effect {
            Effect::AddsNodesLikeIt if task.assumptions.elastic == Elastic::Auto => {
                for node in cluster.nodes.among(&marked) {
                    let shape = NodeShape { max_nodes: None, ..lasting_shape(task, node, ShapeOrigin::Virtual) };
                    search.count(Provider::VirtualNode(node.name.clone()), &shape)?;
                }
            }
            Effect::EquipsNode(pattern) => count_equipped(search, sign, pattern, marked)?,
            _ => {}
        }
    }
    Ok(())
}

fn count_equipped(search: &mut Search, sign: &Sign, pattern: &str, mut marked: NodeSet) -> WithinSteps<()> {
    let task = search.task;
    if !task.pod.nodes.required_requirements().any(|requirement| matches_pattern(pattern, &requirement.key)) {
        let mut without_devices = task.pod.clone();
        without_devices.footprint.demand.requests.retain(|resource| !matches_pattern(pattern, resource));
        if without_devices.footprint.demand.requests == task.pod.footprint.demand.requests {
            return Ok(());
        }
        // A whole fleet may be waiting, so the filters first rule out the nodes that no device would make suitable.
        // A topology key may be among the labels that have yet to come.
        without_devices.spread.clear();
        without_devices.footprint.terms.clear();
        without_devices.claim_templates.clear();
        marked.intersect_with(&suitable_nodes(&Task { pod: &without_devices, ..*task })?);
    }
    for node in task.cluster.nodes.among(&marked) {
        if search.is_done() {
            break;
        }
        let shape = equipped(lasting_shape(task, node, ShapeOrigin::Equipped), pattern);
        search.count(Provider::Equipping(node.name.clone(), sign.name), &shape)?;
    }
    Ok(())
}

/// Why any node may be added for this pod, though not for every other.
pub(super) fn doubt_about_pod(task: &Task) -> Option<Doubt> {
    let adds_any_node = |sign: &&Sign| match sign.effect {
        Effect::AddsAnyNode => task.assumptions.elastic == Elastic::Auto,
        effect => matches!(effect, Effect::ChoosesNodes),
    };
    signs::for_pod(task.cluster, task.pod).find(adds_any_node).map(|sign| Doubt::Undescribed(sign.name))
}

/// A new layout also takes away or rewrites what the node has of the pattern.
fn equipped(mut shape: NodeShape, pattern: &str) -> NodeShape {
    shape.allocatable.retain(|resource| !matches_pattern(pattern, resource));
    shape.labels.retain(|label| !matches_pattern(pattern, &label.key));
    shape.other_resources.push(pattern.into());
    shape.other_labels.push(pattern.into());
    shape
}
