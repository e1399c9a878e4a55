//! A pod, reduced to what placement depends on.

use serde_json::Value;

use super::autoscaler_flags::AutoscalerFlags;
use super::claim::ClaimTemplate;
use super::json::Json;
use super::labels::Labels;
pub use super::metadata::{Owner, controller_reference};
use super::node_selector::NodeRules;
use super::placement::Placement;
pub use super::placement::has_default_scheduler;
use super::pod_terms::{PodTerm, Polarity, Spread};
use super::quota_usage::QuotaUsage;
use super::resources::{Demand, HostPort, Resources};
use super::selector::Selector;
use super::stored_spec::{StoredContainers, StoredSpec};
use super::taint::Toleration;
use super::well_known::{INDEX_FAILURES_ANNOTATION, POD_TEMPLATE_HASH, REVISION_LABELS};
use super::workload::group_of;
use super::{Str, resize};

/// What a pod on a node means to other pods. The replicas of a workload share one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Footprint {
    pub namespace: Str,
    pub labels: Labels,
    pub demand: Demand,
    pub quota_usage: QuotaUsage,
    /// What the pod will request once an in-place shrink is done, if one is under way.
    pub shrinks_to: Option<Box<Resources>>,
    pub ports: Vec<HostPort>,
    pub terms: Vec<PodTerm>,
    pub claims: Vec<Str>,
    pub priority: i64,
    pub owner: Option<Owner>,
    /// The owner is a custom resource, which may have the name of a built-in kind.
    pub has_custom_owner: bool,
    pub is_terminating: bool,
    /// The pod's containers are not restarted for ever, or it has a deadline.
    pub ends_by_itself: bool,
    /// How often the pod's index in its Job has failed before.
    pub index_failures: u32,
    /// Only a stored pod has `spec` and `containers`.
    pub spec: StoredSpec,
    pub containers: StoredContainers,
    /// Where the scheduler keeps room for the pod, while its victims terminate.
    pub nominated_node: Option<Box<Str>>,
    /// Only a stored pod that is named like cluster-autoscaler has them.
    pub autoscaler_flags: Option<Box<AutoscalerFlags>>,
}

impl Footprint {
    /// Reads a pod that the API server has stored.
    pub fn read(pod: &Value, namespace: Str) -> Self {
        let spec = &pod["spec"];
        let resize::Held { demand, shrinks_to, quota_usage } = resize::held(pod);
        let owner = Owner::controller_of(pod);
        // Every group of a custom resource has a dot, and no group of a built-in workload.
        let has_custom_owner =
            controller_reference(pod).is_some_and(|reference| group_of(reference["apiVersion"].text()).contains('.'));
        Self {
            ends_by_itself: matches!(spec["restartPolicy"].text(), "Never" | "OnFailure") || quota_usage.has_deadline,
            index_failures: pod["metadata"]["annotations"][INDEX_FAILURES_ANNOTATION]
                .text()
                .parse()
                .unwrap_or_default(),
            has_custom_owner,
            labels: Labels::read(&pod["metadata"]["labels"]),
            demand,
            quota_usage,
            shrinks_to,
            ports: HostPort::read_all(spec),
            terms: PodTerm::read_all(spec, &namespace),
            claims: claim_names(spec),
            priority: spec["priority"].integer().unwrap_or_default(),
            spec: StoredSpec::read(spec, owner.as_ref().filter(|_| !has_custom_owner)),
            containers: StoredContainers::read(spec),
            owner,
            nominated_node: nominated_node(pod),
            autoscaler_flags: None,
            is_terminating: !pod["metadata"]["deletionTimestamp"].is_null(),
            namespace,
        }
    }

    pub fn lasting_requests(&self) -> &Resources {
        self.shrinks_to.as_deref().unwrap_or(&self.demand.requests)
    }

    pub fn required_terms(&self, polarity: Polarity) -> impl Iterator<Item = &PodTerm> {
        self.terms.iter().filter(move |term| term.is_required(polarity))
    }

    /// A Deployment names its ReplicaSets after itself and their hash.
    pub fn deployment_name(&self) -> Option<&str> {
        let owner = self.owner.as_ref().filter(|owner| owner.kind == "ReplicaSet")?;
        owner.name.strip_suffix(self.labels.get(POD_TEMPLATE_HASH)?.as_str())?.strip_suffix('-')
    }

    /// The hash that the pod's controller gave to the template it was made from.
    pub fn revision(&self) -> Option<&Str> {
        REVISION_LABELS.iter().find_map(|key| self.labels.get(key))
    }
}

fn nominated_node(pod: &Value) -> Option<Box<Str>> {
    let name = pod["status"]["nominatedNodeName"].text();
    (!name.is_empty() && pod["spec"]["nodeName"].text().is_empty()).then(|| Box::new(name.into()))
}

fn claim_names(spec: &Value) -> Vec<Str> {
    let names =
        spec["volumes"].items().iter().filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
    names.map(Str::new).collect()
}

/// A pod that is yet to be placed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pod {
    pub footprint: Footprint,
    pub node_name: Str,
    pub nodes: NodeRules,
    pub tolerations: Vec<Toleration>,
    pub spread: Vec<Spread>,
    pub claim_templates: Vec<ClaimTemplate>,
    pub may_preempt: bool,
    /// What a node has to declare that it supports.
    pub node_features: Vec<&'static str>,
    /// Tolerations that an optional admission plugin may add. They count against a denial, never for a fit.
    pub possible_tolerations: Vec<Toleration>,
    /// The node selector that the PodNodeSelector plugin may add, if that plugin is on.
    pub possible_selector: Labels,
}

impl Pod {
    /// Another pod of the revision of a stored one.
    pub fn like(stored: &Footprint) -> Self {
        let Placement { nodes, tolerations, spread, .. } = Placement::read(&stored.spec.parse(), &stored.namespace);
        Self {
            footprint: Footprint { is_terminating: false, ..stored.clone() },
            nodes,
            tolerations,
            spread,
            ..Self::default()
        }
    }

    pub fn set_placement(&mut self, mut placement: Placement) {
        placement.merge_label_keys(&self.footprint.labels);
        self.nodes = placement.nodes;
        self.tolerations = placement.tolerations;
        self.footprint.terms = placement.terms;
        self.spread = placement.spread;
    }

    /// Whether a required rule tells pods apart by one of these labels.
    pub fn selects_by_any(&self, keys: &[&str]) -> bool {
        self.pod_selectors().any(|selector| keys.iter().any(|key| selector.mentions(key)))
    }

    pub fn hard_spread(&self) -> impl Iterator<Item = &Spread> {
        self.spread.iter().filter(|spread| spread.is_hard)
    }

    /// A pod that names its node goes straight to the kubelet, which checks less than the scheduler.
    pub fn skips_scheduler(&self) -> bool {
        !self.node_name.is_empty()
    }

    /// The selectors by which the pod counts other pods.
    pub fn pod_selectors(&self) -> impl Iterator<Item = &Selector> {
        let terms = self.footprint.terms.iter().filter(|term| term.weight.is_none()).map(|term| &term.selector);
        terms.chain(self.hard_spread().map(|spread| &spread.selector)).flatten()
    }
}
