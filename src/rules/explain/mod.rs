//! Puts the scheduler's causes into the user's terms.

pub mod labels;
mod never;
pub mod new_nodes;
mod waits;

pub use self::never::limit;
pub use self::waits::wait;
use super::context::Context;
use crate::cluster::NodeSet;
use crate::cluster::capacity::PODS;
use crate::model::taint::Taint;
use crate::model::text::list;
use crate::scheduler::filters::taint_toleration::repels;
use crate::scheduler::reason::{Reason, Rejection};
use crate::scheduler::verdict::Provider;
use crate::scheduler::{Task, World};

pub struct Explanation {
    pub path: String,
    /// A clause, without a capital or a full stop.
    pub cause: String,
    pub fix: String,
}

impl Explanation {
    fn new(context: &Context, field: &str, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { path: context.path(field), cause: cause.into(), fix: fix.into() }
    }

    /// Adds why a new node keeps this from being a denial.
    pub fn with_provider(self, context: &Context, provider: &Provider) -> Self {
        let hope = match provider {
            Provider::NodePool(_) | Provider::NodeTemplate(_) if context.redacts_nodes => {
                "An autoscaler may add a node for it.".into()
            }
            Provider::NodePool(name) => format!("NodePool {name} may add a node for it."),
            Provider::NodeTemplate(name) => format!("The node group of NodeTemplate {name} may add a node for it."),
            Provider::Detected(autoscaler) => {
                format!(
                    "Not denied because {autoscaler} may add a node for it; to deny these, declare NodeTemplates and set --elastic=false."
                )
            }
            Provider::Declared => "Not denied because an autoscaler may add a node for it (--elastic=true).".into(),
        };
        // With a declared node group that suits it, nothing is wrong, so there is nothing to fix.
        let is_declared = matches!(provider, Provider::NodePool(_) | Provider::NodeTemplate(_));
        Self { fix: if is_declared { hope } else { format!("{} {hope}", self.fix) }, ..self }
    }
}

/// What the old pods of a rollout deny to a new one.
pub fn old_pods_in_the_way(task: &Task, obstacle: Option<&Rejection>) -> String {
    match obstacle.map(|obstacle| &obstacle.reason) {
        Some(Reason::Ports) => format!("the old pods hold host port {} where a new one could run", ports(task)),
        Some(Reason::Insufficient(resource)) if resource == PODS => {
            "the old pods fill the nodes that a new one could use".into()
        }
        Some(Reason::Insufficient(resource)) => format!("the old pods hold the {resource} that a new one needs"),
        Some(Reason::AntiAffinity(_) | Reason::Repelled(_)) => {
            "anti-affinity with the old pods closes every node to a new one".into()
        }
        Some(Reason::Skew(_)) => {
            "the old pods count towards the spread constraint, which leaves no node for a new one".into()
        }
        Some(Reason::ClaimInUse(claim)) => format!("an old pod holds the ReadWriteOncePod claim {claim}"),
        _ => "the old pods leave no node for a new one".into(),
    }
}

fn ports(task: &Task) -> String {
    list(task.pod.footprint.ports.iter().map(|port| port.port))
}

/// The taints that keep the pod off the one of `nodes` that it would be easiest to open.
fn easiest_taints<'a>(context: &Context<'a>, task: &Task, world: World, nodes: &NodeSet) -> Vec<&'a Taint> {
    let mut repelling: Vec<_> = context
        .cluster
        .nodes
        .taints()
        .filter(|(taint, members)| members.meets(nodes) && repels(task, world, taint))
        .collect();
    let is_permitted =
        |taint: &Taint| context.policies().iter().all(|policy| policy.permits_toleration(&taint.toleration()));
    repelling.sort_by_cached_key(|(taint, _)| {
        (!is_permitted(taint), taint.key.starts_with("node-role.kubernetes.io/"), *taint)
    });
    let on_node = |node| {
        repelling
            .iter()
            .filter(|(_, members)| members.iter().any(|member| member == node))
            .map(|(taint, _)| *taint)
            .collect()
    };
    repelling
        .first()
        .and_then(|(_, members)| members.iter().find(|node| nodes.contains(*node)))
        .map(on_node)
        .unwrap_or_default()
}
