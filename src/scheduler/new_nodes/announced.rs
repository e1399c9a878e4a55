//! The nodes and the devices that a row of the table of signs announces.

use super::node_groups::once_running;
use super::{Provider, Search, lasting_shape};
use crate::cluster::node_shape::{NodeShape, ShapeOrigin};
use crate::cluster::signs::{self, Effect, Sign};
use crate::model::well_known::matches_pattern;
use crate::scheduler::growth::{Doubt, has_template};
use crate::scheduler::steps::WithinSteps;
use crate::scheduler::{Elastic, Task};

pub(super) fn count(search: &mut Search) -> WithinSteps<()> {
    let task = search.task;
    let cluster = task.cluster;
    for sign in signs::in_cluster(cluster) {
        let Effect::BringsNodes(on_their_way) = sign.effect else { continue };
        // A NodeTemplate says more of a group than its own object does, and has been counted.
        for (name, shape) in on_their_way(cluster).into_iter().filter(|(name, _)| !has_template(cluster, name)) {
            search.count(Provider::OnTheirWay(name.clone()), &once_running(task, shape))?;
        }
    }
    for (sign, marked) in cluster.nodes.signs() {
        for node in marked.difference(&cluster.preview.out_of_service).filter_map(|id| cluster.nodes.get(id)) {
            match sign.effect {
                _ if search.is_done() => return Ok(()),
                Effect::AddsNodesLikeIt if task.assumptions.elastic == Elastic::Auto => {
                    let shape = NodeShape { max_nodes: None, ..lasting_shape(task, node, ShapeOrigin::Virtual) };
                    search.count(Provider::VirtualNode(node.name.clone()), &shape)?;
                }
                Effect::EquipsNode(pattern) if asks_for(task, pattern) => {
                    let shape = equipped(lasting_shape(task, node, ShapeOrigin::Equipped), pattern);
                    search.count(Provider::Equipping(node.name.clone(), sign.name), &shape)?;
                }
                _ => break,
            }
        }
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

/// Whether the pod asks for a resource or a label of this pattern.
fn asks_for(task: &Task, pattern: &str) -> bool {
    let resources = task.pod.footprint.demand.requests.iter().map(|(resource, _)| resource);
    let labels = task.pod.nodes.required_requirements().map(|requirement| &requirement.key);
    resources.chain(labels).any(|name| matches_pattern(pattern, name))
}

/// A new layout also takes away or rewrites what the node has of the pattern.
fn equipped(mut shape: NodeShape, pattern: &str) -> NodeShape {
    shape.allocatable.retain(|resource| !matches_pattern(pattern, resource));
    shape.labels.retain(|label| !matches_pattern(pattern, &label.key));
    shape.other_resources.push(pattern.into());
    shape.other_labels.push(pattern.into());
    shape
}
