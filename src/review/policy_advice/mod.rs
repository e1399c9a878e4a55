//! What is worth telling someone who applies a PlacementPolicy.

mod typos;
mod vocabulary;

use serde_json::Value;

use super::REVIEW_STEPS;
use crate::model::text::{count, printable};
use crate::model::{Json, Pod};
use crate::policy::Policy;
use crate::policy::exceptions::{Exception, ExceptionValidity};
use crate::scheduler::Task;
use crate::scheduler::filters::node_affinity::selected;
use crate::scheduler::new_nodes::groups_with_labels;
use crate::scheduler::simulation::possible_nodes;
use crate::scheduler::steps::{Steps, WithinSteps};
use crate::view::View;

const MAX_WARNINGS: usize = 10;

/// The advice on the object as it is applied, which may be no valid policy.
pub fn about_object(view: &View, object: &Value) -> Vec<String> {
    match Policy::read(object) {
        Ok(policy) => about(view, &policy),
        Err(invalid) => {
            let problem = format!("cannot be used, and will be left out: {invalid}");
            vec![sentence(object["metadata"]["name"].text(), &problem)]
        }
    }
}

/// The advice on a policy as whole sentences, the gravest first.
pub fn about(view: &View, policy: &Policy) -> Vec<String> {
    let expiries = policy.exceptions.iter().filter_map(|exception| about_expiry(view, exception));
    sentences(policy, mistakes(view, policy).into_iter().chain(expiries).collect())
}

/// The sentences of [`about`] without the expiries, for a reader who sees the exceptions listed anyway.
pub fn about_mistakes(view: &View, policy: &Policy) -> Vec<String> {
    sentences(policy, mistakes(view, policy))
}

fn mistakes(view: &View, policy: &Policy) -> Vec<String> {
    let stranding =
        stranding_defaults(view, policy).unwrap_or(Some("has defaults that are too many to check against the nodes."));
    stranding.map(String::from).into_iter().chain(typos::find(view, policy)).collect()
}

fn sentences(policy: &Policy, mut problems: Vec<String>) -> Vec<String> {
    let left_out = problems.split_off(problems.len().min(MAX_WARNINGS)).len();
    if left_out > 0 {
        problems.push(format!("has {} besides.", count(left_out, "such warning")));
    }
    problems.iter().map(|problem| sentence(&policy.name, problem)).collect()
}

fn about_expiry(view: &View, exception: &Exception) -> Option<String> {
    let end = &exception.expiry.as_ref()?.as_written;
    let verb = match exception.validity(view.now) {
        ExceptionValidity::Expired => "expired",
        ExceptionValidity::Expiring => "expires soon,",
        ExceptionValidity::Lasting => return None,
    };
    Some(format!("has an exception for {exception} that {verb} at {end} (spec.exceptions[{}]).", exception.index))
}

fn sentence(policy: &str, problem: &str) -> String {
    printable(&format!("PlacementPolicy {policy} {problem}")).into_owned()
}

fn stranding_defaults(view: &View, policy: &Policy) -> WithinSteps<Option<&'static str>> {
    let defaults = &policy.defaults;
    let pod = Pod { nodes: defaults.nodes.clone(), tolerations: defaults.tolerations.clone(), ..Pod::default() };
    let narrows = !pod.nodes.selector.0.is_empty() || pod.nodes.required.is_some();
    if !narrows || !view.gaps.has_nodes_and_pods() || view.cluster.nodes.all.is_clear() {
        return Ok(None);
    }
    let steps = Steps::new(REVIEW_STEPS);
    let task = Task::for_one(&pod, view.cluster, &view.settings.assumptions, &steps);
    Ok(if !groups_with_labels(&task)?.is_empty() {
        None
    } else if selected(&task)?.is_clear() {
        Some("has defaults that match no node, so the pods that get them will stay Pending. Label the nodes first.")
    } else if possible_nodes(&task)?.is_clear() {
        Some(
            "has defaults that match only tainted nodes. Add a default toleration, or pods without their own will stay Pending.",
        )
    } else {
        None
    })
}

#[cfg(test)]
mod tests;
