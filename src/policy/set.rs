//! All the policies of a view.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Policy;
use crate::model::Str;
use crate::model::labels::Labels;

/// The policies in force, in name order.
#[derive(Clone, Debug, Default)]
pub struct Policies(BTreeMap<Str, Arc<Policy>>);

impl Policies {
    pub fn insert(&mut self, policy: Policy) {
        self.0.insert(policy.name.clone(), Arc::new(policy));
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// Where names clash, those of `other` win.
    pub fn overlay(&mut self, other: &Self) {
        self.0.extend(other.0.clone());
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Policy> {
        self.0.values().map(Arc::as_ref)
    }

    pub fn depend_on_namespace_labels(&self) -> bool {
        self.iter()
            .any(|policy| policy.namespace_selector.0.iter().any(|r| r.key != crate::model::well_known::NAMESPACE_NAME))
    }

    /// With the pod's labels unknown, every policy for its namespace matches.
    pub fn matching(&self, namespace: &Labels, pod: Option<&Labels>) -> Vec<&Policy> {
        let for_namespace = self.iter().filter(|policy| policy.namespace_selector.matches(namespace));
        for_namespace.filter(|policy| pod.is_none_or(|labels| policy.pod_selector.matches(labels))).collect()
    }
}
