//! Why a NodePool or NodeTemplate that has the right labels is still no help.

use super::Explanation;
use super::never::toleration_advice;
use crate::cluster::capacity::requests;
use crate::model::quantity::display;
use crate::model::text::list;
use crate::rules::context::Context;
use crate::scheduler::filters::taint_toleration::repels;
use crate::scheduler::verdict::{Provider, declared_with_labels};
use crate::scheduler::{Task, World};

pub fn near_miss(context: &Context, task: &Task) -> Option<Explanation> {
    let (provider, shape) = declared_with_labels(task).filter(|_| !context.redacts_nodes)?;
    let source = match provider {
        Provider::NodePool(name) => format!("NodePool {name}"),
        Provider::NodeTemplate(name) => format!("NodeTemplate {name}"),
        Provider::Detected(_) | Provider::Declared => return None,
    };
    let new = |field: &str, fault: String, fix: String| {
        Some(Explanation::new(context, field, format!("only {source} has its labels, and {fault}"), fix))
    };
    let taints: Vec<_> = shape.taints.iter().filter(|taint| repels(task, World::Emptied, taint)).collect();
    if !taints.is_empty() {
        return new(
            "tolerations",
            format!("it does not tolerate {}", list(&taints)),
            toleration_advice(context, task, &taints),
        );
    }
    let mut offers = requests(&task.pod.footprint)
        .filter_map(|(resource, wanted)| Some((resource, wanted, shape.offers(resource)?)));
    match offers.find(|(_, wanted, offered)| offered < wanted) {
        Some((resource, wanted, offered)) => {
            let fault = format!(
                "it requests {} of {resource} where such a node offers {}",
                display(resource, wanted),
                display(resource, offered)
            );
            new("containers", fault, "Lower the request, or correct the template.".into())
        }
        None => new(
            "",
            "that cannot add enough nodes, or enough domains".into(),
            format!("Lower the {}, or widen it.", context.count_field()),
        ),
    }
}
