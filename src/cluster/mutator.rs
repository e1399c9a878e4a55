//! Which pods another mutating webhook or policy sees. What it does to them cannot be known.

use serde_json::Value;

use super::Cluster;
use super::kinds::mutating_admission_policy::{self, MutatingPolicy};
use super::kinds::mutating_webhook_configuration::{self, MutatingWebhooks};
use super::kinds::{ObjectKind, namespace};
use crate::model::json::Json;
use crate::model::mask::Fields;
use crate::model::mask::Mask::All;
use crate::model::pod::Footprint;
use crate::model::selector::Selector;
use crate::model::workload::{BUILT_IN, BuiltIn, Kind, group_of};

pub const SELECTORS: Fields = &[("namespaceSelector", All), ("objectSelector", All)];

/// The kinds that say whether a pod meets a mutator.
pub static EVIDENCE: [&ObjectKind; 3] =
    [&mutating_webhook_configuration::KIND, &mutating_admission_policy::KIND, &namespace::KIND];

#[derive(Debug, PartialEq)]
pub struct Mutator {
    namespaces: Selector,
    pods: Selector,
}

impl Mutator {
    /// `None` if the rules cover neither pods nor their templates.
    pub fn read(rules: &Value, selectors: &Value) -> Option<Self> {
        let sees = |known: &BuiltIn| rules.items().iter().any(|rule| covers(rule, known));
        let sees_templates = BUILT_IN.iter().any(|known| known.kind != Kind::Pod && sees(known));
        if !BUILT_IN.iter().any(sees) {
            return None;
        }
        let selector = |field: &str| Selector::read(&selectors[field]).unwrap_or_default();
        // A workload's own labels need not be those of its pods.
        let pods = if sees_templates { Selector::default() } else { selector("objectSelector") };
        Some(Self { namespaces: selector("namespaceSelector"), pods })
    }
}

fn covers(rule: &Value, known: &BuiltIn) -> bool {
    let lists = |field: &str, wanted: &str| {
        rule[field].items().iter().any(|listed| listed == wanted || listed == "*" || listed == "*/*")
    };
    lists("operations", "CREATE") && lists("apiGroups", group_of(known.api_version)) && lists("resources", known.plural)
}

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
