//! What the API server checks on a pod, besides the syntax of its placement fields.

use std::collections::HashSet;

use super::{NextPod, Refusal};
use crate::model::sizing::LIMITS;
use crate::model::{Departure, Sizing, Str, Workload};

pub fn check(workload: &Workload, next_pod: &mut NextPod) {
    let template = &workload.template;
    for (path, selector, keys) in template.placement.match_label_keys() {
        let requirements = selector.iter().flat_map(|selector| &selector.0);
        let mut used: HashSet<&Str> = requirements.map(|requirement| &requirement.key).collect();
        if let Some(key) = keys.iter().find(|key| next_pod.pod.footprint.labels.has(key) && !used.insert(key)) {
            let cause = format!("{key} is both in matchLabelKeys and in the labelSelector");
            let check = format!("matchLabelKeys {key}");
            let field = path.field("matchLabelKeys");
            let position = keys.iter().position(|listed| listed == key).unwrap_or_default();
            let refusal = Refusal::new(workload, &check, field.clone(), cause, "Keep it in one of them.");
            next_pod.refuse(refusal.cured_by_removing(field.index(position)));
        }
    }
    for container in &template.containers {
        let is_above = |(resource, limit): &(&&str, &i128)| {
            container.requests.get(*resource) > Some(limit) && !next_pod.doubts.leave_open(container, resource)
        };
        if let Some((resource, _)) = container.limits.iter().find(is_above) {
            let cause = format!("the container {} requests more {resource} than its limit", container.name);
            let check = format!("container {} above limit {resource}", container.name);
            let field = container.path().field("resources");
            let refusal = Refusal::new(workload, &check, field, cause, "Raise the limit, or lower the request.");
            let request = container.requests.get(resource).copied().unwrap_or_default();
            let raised = Sizing::new(workload.raw.pod_spec(), resource).set(&container.path(), LIMITS, request);
            next_pod.refuse(refusal.cured_by(Departure::Guess, [raised]));
        }
    }
    if !template.node_name.is_empty() && template.has_scheduling_gates {
        let cause = "a pod cannot have both nodeName and schedulingGates";
        next_pod.refuse(
            Refusal::new(workload, "schedulingGates", "nodeName", cause, "Remove one of them.")
                .cured_by_removing("nodeName"),
        );
    }
}
