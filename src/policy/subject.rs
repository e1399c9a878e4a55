//! The pod that is held to requirements, and which parts of it its author answers for.

use super::Policy;
use crate::cluster::Cluster;
use crate::cluster::kinds::node::Node;
use crate::model::resources::is_extended;
use crate::model::taint::{NO_EXECUTE, NO_SCHEDULE};
use crate::model::well_known::*;
use crate::model::{FieldPath, Kind, Place, Pod, PodTerm, Polarity, Requirement, Spread, Toleration, Workload};

pub struct PolicySubject<'a> {
    /// The pod, with the defaults that the policies give it.
    pub pod: &'a Pod,
    pub workload: &'a Workload<'a>,
    /// The DaemonSet controller has replaced the pod's affinity with the name of one node.
    pub is_pinned_by_controller: bool,
    /// The pod exists already, so the scheduler may be what set its nodeName.
    pub exists: bool,
    /// The pod is made from a template, so admission plugins have yet to add their tolerations.
    pub is_template: bool,
    pub cluster: &'a Cluster,
    /// Every policy that matches the pod. What one of them adds by default breaks the requirements of none.
    pub policies: &'a [&'a Policy],
}

pub(super) struct OwnToleration {
    /// The position among the pod's tolerations. `None` for a toleration that comes with an extended resource.
    index: Option<usize>,
    pub toleration: Toleration,
}

impl OwnToleration {
    pub fn path(&self) -> FieldPath {
        self.index.map_or("containers".into(), |index| FieldPath::of("tolerations").index(index))
    }

    /// For a toleration that the author has not written, and so cannot remove.
    pub fn advice(&self) -> Option<&'static str> {
        self.index.is_none().then_some("Do without that resource, or ask for an exception to the policy.")
    }

    pub fn describe(&self) -> String {
        let origin = if self.index.is_none() { " (gained by requesting that resource)" } else { "" };
        format!("{}{origin}", self.toleration)
    }
}

impl PolicySubject<'_> {
    fn is_default_requirement(&self, requirement: &Requirement, is_preference: bool) -> bool {
        self.policies.iter().any(|policy| {
            policy.defaults.nodes.has_required(requirement) || is_preference && policy.defaults.prefer(requirement)
        })
    }

    /// The requirements on node labels that the author answers for.
    pub(super) fn own_labels(&self) -> impl Iterator<Item = (Place, &Requirement)> {
        let labels = self.pod.nodes.label_requirements();
        labels.filter(|(place, requirement)| {
            !self.is_default_requirement(requirement, matches!(place, Place::Preferred(..)))
        })
    }

    /// The requirements on node names that the author answers for, each with whether it is only a preference.
    pub(super) fn own_fields(&self) -> impl Iterator<Item = (&Requirement, bool)> {
        let required = if self.is_pinned_by_controller { &[] } else { self.pod.nodes.terms() };
        let preferred = self.pod.nodes.preferred.iter().map(|(_, term)| (term, true));
        let terms = required.iter().map(|term| (term, false)).chain(preferred);
        let fields =
            terms.flat_map(|(term, is_preference)| term.fields.iter().map(move |field| (field, is_preference)));
        fields.filter(|(field, is_preference)| !self.is_default_requirement(field, *is_preference))
    }

    pub(super) fn is_default_term(&self, term: &PodTerm) -> bool {
        let is_listed = |(key, weight): &(_, i64)| term.topology_key == *key && term.weight == Some(*weight);
        // The copy that `kubectl debug` makes of a pod has its terms, and none of its labels.
        let is_bare_copy = term.polarity == Polarity::Repel && self.pod.footprint.labels.is_empty();
        (self.is_self_repelling(term) || is_bare_copy)
            && !term.leaves(&self.pod.footprint.namespace)
            && self.policies.iter().any(|policy| policy.defaults.anti_affinity.iter().any(is_listed))
    }

    pub(super) fn is_default_spread(&self, spread: &Spread) -> bool {
        let is = |key: &str, skew: i64| spread.topology_key == key && spread.max_skew == skew;
        let mut defaults = self.policies.iter().flat_map(|policy| &policy.defaults.spread);
        !spread.is_hard && defaults.any(|(key, skew)| is(key, *skew) || is(HOSTNAME, DEFAULT_HOSTNAME_SKEW))
    }

    pub(super) fn is_self_repelling(&self, term: &PodTerm) -> bool {
        let pod = &self.pod.footprint;
        term.polarity == Polarity::Repel
            && term.selects_labels(&pod.labels)
            && term.covers_namespace(&pod.namespace, &self.cluster.namespace_labels(&pod.namespace))
    }

    /// The tolerations that the author answers for.
    pub(super) fn tolerations(&self) -> Vec<OwnToleration> {
        // PodTolerationRestriction gives this toleration to every pod that requests or limits CPU or memory.
        let memory_pressure = (!self.pod.footprint.quota_usage.is_best_effort)
            .then(|| Toleration::exists(MEMORY_PRESSURE_TAINT, NO_SCHEDULE));
        // An owner can be forged, so a pod counts as a daemon only if the DaemonSet controller has made it.
        let is_daemon = self.workload.kind == Kind::DaemonSet || self.is_pinned_by_controller;
        let is_exempt = |toleration: &Toleration| {
            let standard =
                |key| Toleration { seconds: Some(DEFAULT_TOLERATION_SECONDS), ..Toleration::exists(key, NO_EXECUTE) };
            DEFAULT_TOLERATED.into_iter().any(|key| standard(key).covers(toleration))
                || memory_pressure.as_ref() == Some(toleration)
                || is_daemon && daemon_tolerations(true).any(|added| added == *toleration)
                || self.policies.iter().any(|policy| policy.defaults.tolerations.contains(toleration))
        };
        let mut own = Vec::new();
        for (index, toleration) in self.pod.tolerations.iter().enumerate() {
            if !is_exempt(toleration) {
                own.push(OwnToleration { index: Some(index), toleration: toleration.clone() });
            }
        }
        for (resource, _) in self.pod.footprint.demand.requests.iter() {
            let toleration = Toleration::exists(resource, NO_SCHEDULE);
            if self.is_template && is_extended(resource) && !is_exempt(&toleration) {
                own.push(OwnToleration { index: None, toleration });
            }
        }
        own
    }

    pub(super) fn pinned_node(&self) -> Option<&Node> {
        if !self.is_pinned_by_controller {
            return None;
        }
        let fields = self.pod.nodes.terms().iter().flat_map(|term| &term.fields);
        self.cluster.nodes.find(fields.flat_map(|field| &field.values).next()?)
    }

    pub(super) fn named_node(&self) -> Option<&str> {
        (self.pod.skips_scheduler() && !self.exists).then_some(&self.pod.node_name)
    }
}
