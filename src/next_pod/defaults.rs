//! Patches in a RuntimeClass's scheduling and the policies' defaults.
//!
//! This works on JSON, with the patch that `/mutate` returns, so that a workload is judged with what its pods will get.

use serde_json::{Value, json};

use super::{Admitted, NextPod};
use crate::cluster::kinds::runtime_class::RuntimeClass;
use crate::model::json::set_at;
use crate::model::placement::{self};
use crate::model::{AddedBy, Json, Mask, Placement, Requirement, Workload};
use crate::policy::defaults;
use crate::policy::patcher::Patcher;

pub fn apply(workload: &Workload, class: Option<&RuntimeClass>, next_pod: &mut NextPod) {
    let has_defaults =
        next_pod.admitted != Admitted::Fully && next_pod.policies.iter().any(|policy| !policy.defaults.is_empty());
    if !has_defaults && class.is_none() {
        return;
    }
    let labels = next_pod.pod.footprint.labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    let annotations = &workload.raw.template["metadata"]["annotations"];
    let mut pod = json!({"metadata": {"labels": labels.collect::<Value>(), "annotations": annotations}});
    pod["spec"] = Mask::Only(placement::FIELDS).apply(workload.raw.pod_spec());
    if let Some(class) = class {
        add_scheduling(&mut pod, class);
    }
    if has_defaults {
        defaults::apply(&mut Patcher::new(&mut pod), &next_pod.policies, workload.is_daemon());
    }
    next_pod.without_defaults = Some(Box::new(next_pod.pod.clone()));
    next_pod.pod.set_placement(Placement::read(&pod["spec"], &next_pod.pod.footprint.namespace));
    record_sources(workload, class, next_pod);
}

fn add_scheduling(pod: &mut Value, class: &RuntimeClass) {
    let added = class.node_selector.iter().map(|(key, value)| (key.as_str(), Value::from(value.as_str())));
    let own = pod["spec"]["nodeSelector"].entries().map(|(key, value)| (key.as_str(), value.clone()));
    let selector = added.chain(own).collect();
    let tolerations = pod["spec"]["tolerations"].items().iter().chain(&class.tolerations).cloned().collect();
    set_at(pod, "spec.nodeSelector", selector);
    set_at(pod, "spec.tolerations", tolerations);
}

fn record_sources(workload: &Workload, class: Option<&RuntimeClass>, next_pod: &mut NextPod) {
    let mut record = |requirement: &Requirement, source: AddedBy| {
        if !workload.template.placement.nodes.has_required(requirement) {
            next_pod.additions.node_requirements.push((requirement.clone(), source));
        }
    };
    for (key, value) in class.iter().flat_map(|class| class.node_selector.iter()) {
        record(&Requirement::equals(key, value), AddedBy::RuntimeClass(workload.template.runtime_class.into()));
    }
    for policy in &next_pod.policies {
        for requirement in policy.defaults.nodes.required_requirements() {
            record(requirement, AddedBy::Policy(policy.name.clone()));
        }
    }
}
