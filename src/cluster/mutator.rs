//! Which pods another mutating webhook or policy sees. What it does to them cannot be known.

use super::Cluster;
use super::kinds::mutating_admission_policy::{self, MutatingPolicy};
use super::kinds::mutating_webhook_configuration::{self, MutatingWebhooks, Mutator};
use super::kinds::{ObjectKind, namespace};
use crate::model::Footprint;

/// The kinds that say whether a pod meets a mutator.
pub static EVIDENCE: [&ObjectKind; 3] =
    [&mutating_webhook_configuration::KIND, &mutating_admission_policy::KIND, &namespace::KIND];

/// The kind and name of a mutator that sees this pod.
pub fn find(cluster: &Cluster, pod: &Footprint) -> Option<String> {
    let namespace = cluster.namespace_labels(&pod.namespace);
    let sees_pod = |mutator: &Mutator| mutator.namespaces.matches(&namespace) && mutator.pods.matches(&pod.labels);
    for (name, webhooks) in cluster.objects.sorted_in::<MutatingWebhooks>("") {
        if webhooks.0.iter().any(sees_pod) {
            return Some(format!("{} {name}", mutating_webhook_configuration::KIND.name));
        }
    }
    let policies = cluster.objects.sorted_in::<MutatingPolicy>("");
    let (name, _) = policies.iter().find(|(_, policy)| policy.0.as_ref().is_some_and(sees_pod))?;
    Some(format!("{} {name}", mutating_admission_policy::KIND.name))
}
