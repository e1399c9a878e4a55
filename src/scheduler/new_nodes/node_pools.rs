//! What a NodePool can add, given the nodes that it has already.

use std::borrow::Cow;

use crate::cluster::NodeSet;
use crate::cluster::karpenter::{GPU_RESOURCES, NODE_POOL_LABEL};
use crate::cluster::kinds::node_pool::NodePool;
use crate::cluster::node_shape::NodeShape;
use crate::model::{Allowed, Str};
use crate::scheduler::Task;
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::transient_taints::will_pass;

pub fn shape<'a>(task: &Task, pool: &'a NodePool) -> WithinSteps<Cow<'a, NodeShape>> {
    let mut shape = Cow::Borrowed(&pool.shape);
    if let Some(replicas) = pool.replicas {
        let staying = up_to_date_nodes(task, pool)?.count_ones(..) as u64;
        shape.to_mut().max_nodes = Some(replicas.saturating_sub(staying));
    }
    // With time slicing a node offers more GPUs than it has, and a NodeOverlay tells Karpenter so.
    for resource in GPU_RESOURCES {
        if task.pod.footprint.demand.requests.amount(resource) > 0
            && let Some(most) = pool.shape.allocatable.get(resource)
            && !nodes_of(task, &pool.shape)
                .is_disjoint(&task.cluster.capacity.column(resource).healthy.at_least(most + 1))
        {
            shape.to_mut().allocatable.retain(|name| name != resource);
        }
    }
    Ok(shape)
}

fn nodes_of(task: &Task, shape: &NodeShape) -> NodeSet {
    let own_label = shape.labels.iter().rfind(|requirement| requirement.key == NODE_POOL_LABEL);
    own_label.map(|requirement| task.cluster.nodes.matching(requirement)).unwrap_or_default()
}

/// The pool's nodes that still meet its template. The others have drifted, and even a static pool replaces them.
fn up_to_date_nodes(task: &Task, pool: &NodePool) -> WithinSteps<NodeSet> {
    let nodes = &task.cluster.nodes;
    task.steps.charge((pool.requirements.len() + nodes.taints().len()) * cost::constraint(task.cluster))?;
    let mut up_to_date = nodes.all.clone();
    for requirement in &pool.requirements {
        up_to_date.intersect_with(&nodes.matching(requirement));
    }
    for (taint, members) in nodes.taints() {
        if taint.blocks() && !pool.shape.taints.contains(taint) && !will_pass(task, taint) {
            members.mark(&mut up_to_date, false);
        }
    }
    Ok(up_to_date)
}

/// Whether the pool's nodes show such a label. Its provider may be newer than our list, or a daemon may add it.
pub fn has_given_label(task: &Task, shape: &NodeShape, key: &str, allowed: &Allowed) -> bool {
    let own_nodes = nodes_of(task, shape);
    let may_have_any_value = key.starts_with("karpenter.");
    let mut values = task.cluster.nodes.label_values(key);
    values.any(|(value, members)| members.meets(&own_nodes) && (may_have_any_value || allowed.allows(value)))
}

/// The resource of which the pool's limit leaves too little for the pod.
pub fn reached_limit<'a>(task: &Task, pool: &'a NodePool) -> Option<&'a Str> {
    let requests = &task.pod.footprint.demand.requests;
    let is_reached = |resource: &str, limit: i64| {
        // Every node has these, whether or not the pod asks for them.
        let least = i64::from(matches!(resource, "cpu" | "memory" | "nodes"));
        pool.resources.amount(resource) + requests.amount(resource).max(least) > limit
    };
    pool.limits.iter().find(|(resource, limit)| is_reached(resource, *limit)).map(|(resource, _)| resource)
}
