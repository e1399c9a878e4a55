//! The PodNodeSelector admission plugin, which gives a pod the node selector in an annotation of its namespace.

use super::{NextPod, Refusal};
use crate::cluster::Cluster;
use crate::cluster::kinds::namespace::{KIND, Namespace};
use crate::model::{AddedBy, Requirement, Workload};

/// The plugin is off unless the platform has switched it on, as AKS does, so the reading decides.
pub fn apply(cluster: &Cluster, workload: &Workload, next_pod: &mut NextPod) {
    let Some(Namespace { node_selector, .. }) = cluster.objects.get(workload.namespace) else { return };
    next_pod.pod.possible_selector.clone_from(node_selector);
    if !next_pod.supposed.reading.has_namespace_selector || node_selector.is_empty() {
        return;
    }
    next_pod.without_defaults.get_or_insert_with(|| Box::new(next_pod.pod.clone()));
    for (key, value) in node_selector.iter() {
        match workload.template.placement.nodes.selector.0.iter().find(|own| own.key == *key) {
            Some(own) if own.accepts(Some(value)) => {}
            Some(_) => {
                let cause = format!("its namespace selects {key}={value}, and the pod another value");
                let id = format!("nodeSelector {key}");
                next_pod
                    .refuse(Refusal::new(workload, &id, "nodeSelector", cause, "Remove that entry.").resting_on(&KIND));
            }
            None => {
                let requirement = Requirement::equals(key, value);
                next_pod.additions.node_requirements.push((requirement.clone(), AddedBy::Namespace));
                // The plugin comes before our webhook, whose default for the same key then does not apply.
                let selector = &mut next_pod.pod.nodes.selector.0;
                selector.retain(|default| default.key != *key);
                selector.push(requirement);
            }
        }
    }
}
