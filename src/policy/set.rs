//! All the policies of a view.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Policy;
use crate::model::well_known::NAMESPACE_NAME;
use crate::model::{Labels, Str};

/// The policies in name order. A review sees only those in force, so a trial has no effect until it is promoted.
#[derive(Clone, Debug, Default)]
pub struct Policies {
    by_name: BTreeMap<Str, Arc<Policy>>,
    /// The one trial that counts as in force.
    promoted: Option<Str>,
    /// The namespaces that the webhook is not called for.
    left_out: Arc<BTreeSet<Str>>,
}

impl Policies {
    pub fn insert(&mut self, policy: Policy) {
        self.by_name.insert(policy.name.clone(), Arc::new(policy));
    }

    pub fn remove(&mut self, name: &str) {
        self.by_name.remove(name);
    }

    /// Adds the policies of `other`, which win where names clash.
    pub fn overlay(&mut self, other: &Self) {
        self.by_name.extend(other.by_name.clone());
    }

    pub fn get(&self, name: &str) -> Option<&Policy> {
        self.by_name.get(name).map(Arc::as_ref)
    }

    /// Every policy, including those on trial.
    pub fn all(&self) -> impl ExactSizeIterator<Item = &Policy> {
        self.by_name.values().map(Arc::as_ref)
    }

    pub fn in_force(&self) -> impl Iterator<Item = &Policy> {
        self.all().filter(|policy| !policy.is_on_trial || self.promoted.as_ref() == Some(&policy.name))
    }

    pub fn trials(&self) -> impl Iterator<Item = &Policy> {
        self.all().filter(|policy| policy.is_on_trial)
    }

    /// The policies as they would be if this trial were in force.
    pub fn promoting(&self, trial: &Policy) -> Self {
        Self { promoted: Some(trial.name.clone()), ..self.clone() }
    }

    pub fn leave_out(&mut self, namespaces: BTreeSet<Str>) {
        self.left_out = Arc::new(namespaces);
    }

    /// Whether the policy holds in the namespace that has these labels.
    pub fn reaches(&self, policy: &Policy, namespace: &Labels) -> bool {
        policy.namespace_selector.matches(namespace)
            && namespace.get(NAMESPACE_NAME).is_none_or(|name| !self.left_out.contains(name))
    }

    pub fn has_promoted_trial(&self) -> bool {
        self.promoted.is_some()
    }

    pub fn depend_on_namespace_labels(&self) -> bool {
        self.in_force().any(Policy::depends_on_namespace_labels)
    }

    /// The policies that are known to hold, or not to, from a namespace's name alone.
    pub fn regardless_of_namespace_labels(&self) -> Self {
        let mut policies = self.clone();
        policies.by_name.retain(|_, policy| !policy.depends_on_namespace_labels());
        policies
    }

    /// With the pod's labels unknown, every policy for its namespace matches.
    pub fn matching(&self, namespace: &Labels, pod: Option<&Labels>) -> Vec<&Policy> {
        let for_namespace = self.in_force().filter(|policy| self.reaches(policy, namespace));
        for_namespace.filter(|policy| pod.is_none_or(|labels| policy.pod_selector.matches(labels))).collect()
    }
}
