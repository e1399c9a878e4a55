//! The PlacementPolicy resource. Its doc comments are the text of `kubectl explain`.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::{self, LabelKey, LabelMap, LabelSelector, LabelValue, NodeAffinity, Toleration};
use super::status::PlacementPolicyStatus;
use crate::cluster::kinds::node_template::{Amount, TaintEffect};
use crate::model::Action;

pub const MAX_TEXT_CHARS: usize = 500;
pub const MAX_LISTED: usize = 256;

/// Placement defaults and requirements for the pods that it matches. All matching policies apply, and the strictest
/// action wins.
#[derive(CustomResource, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[kube(group = "placement-guard.io", version = "v1alpha1", kind = "PlacementPolicy", plural = "placementpolicies")]
#[kube(shortname = "ppol", category = "placement-guard", status = "PlacementPolicyStatus")]
#[kube(doc = "PlacementPolicy gives pods placement defaults, and holds workloads to placement requirements.")]
#[kube(printcolumn = r#"{"name": "Action", "type": "string", "jsonPath": ".spec.action"}"#)]
#[kube(printcolumn = r#"{"name": "Trial", "type": "boolean", "jsonPath": ".spec.trial"}"#)]
#[kube(
    printcolumn = r#"{"name": "Ready", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].status"}"#
)]
#[kube(printcolumn = r#"{"name": "Selector", "type": "string", "jsonPath": ".status.selector"}"#)]
#[kube(printcolumn = r#"{"name": "Namespaces", "type": "integer", "jsonPath": ".status.matchedNamespaces"}"#)]
#[kube(printcolumn = r#"{"name": "Violations", "type": "integer", "jsonPath": ".status.violations"}"#)]
#[kube(printcolumn = r#"{"name": "Stranded", "type": "integer", "jsonPath": ".status.stranded"}"#)]
#[kube(printcolumn = r#"{"name": "Nodes", "type": "string", "jsonPath": ".status.nodes", "priority": 1}"#)]
#[kube(printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PlacementPolicySpec {
    /// Which pods the policy is for. Without it, all of them.
    r#match: Option<Match>,
    /// What a broken requirement leads to. It has no effect on the defaults: to try those out, set trial.
    #[schemars(extend("default" = "Deny"))]
    pub action: Option<PolicyAction>,
    /// Patch nothing and deny nothing, and report the workloads that the policy would deny or strand. A trial is
    /// checked beside the policies in force and without other trials, and changes no exit status. With `action: Audit`
    /// it warns nobody. With defaults, assume or rules, it costs the webhook one more simulation for each workload.
    pub trial: Option<bool>,
    /// Text that is added to the policy's findings, such as whom to ask.
    #[schemars(length(max = MAX_TEXT_CHARS))]
    pub message: Option<String>,
    /// Workloads that are excused from requirements. They still get the defaults, and are still held to rules and other
    /// policies. Every field of an exception must match, and whoever may write the named object can use it. It also
    /// covers what built-in controllers and listed operators create for that object, but not a Job that someone creates
    /// from a CronJob by hand. If an operator puts another kind in between, such as a StrimziPodSet, name that too. An
    /// owner reference to a custom resource that is older than the exception cannot be verified, and is trusted once
    /// any operator is listed. In a namespace with an exception, a workload that breaks the policy cannot be given a
    /// new owner by hand.
    #[schemars(length(max = MAX_LISTED))]
    pub exceptions: Option<Vec<ExceptionSpec>>,
    /// Also deny what controllers create. Off by default, so that a new policy does not take running workloads down.
    /// With it, an update that starts a rollout is denied for any violation, even an old one, since its pods would be
    /// refused.
    pub deny_controller_pods: Option<bool>,
    /// What is added to a Pod when it is created. Nothing that its author wrote is replaced, and templates are never
    /// patched, since that causes GitOps drift. Policies apply in name order, and the annotation
    /// `placement-guard.io/policies` names them. When the pod is applied again, it keeps what the annotation
    /// `placement-guard.io/added` records, and gets nothing new. Mirror pods get nothing, and the pods of a DaemonSet
    /// only tolerations.
    defaults: Option<Defaults>,
    /// What must hold of a pod once it has its defaults. These never count as violations: the matching policies' own
    /// defaults, what the DaemonSet controller adds, the memory-pressure toleration of PodTolerationRestriction, and
    /// Kubernetes' two default NoExecute tolerations up to 300 seconds. What a RuntimeClass adds does count, and so
    /// does requesting an extended resource, as tolerating its taint.
    pub require: Option<Require>,
    /// What other webhooks do to the pods, such as injecting a sidecar. It changes no pod, and can lead to a denial
    /// whatever the action is. Use podSelector to leave out the pods that opt out of the sidecar or already have it.
    assume: Option<Assume>,
    /// The action for other rules, by rule id: Deny, Warn, Audit or Ignore. Workloads cannot silence these rules.
    #[schemars(transform = schema::only_rule_ids)]
    pub rules: Option<BTreeMap<String, Action>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub enum PolicyAction {
    Deny,
    Warn,
    Audit,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Match {
    /// Selects namespaces by their labels. It is no security boundary if tenants can label their namespaces.
    namespace_selector: Option<LabelSelector>,
    /// Selects pods by their labels. Authors choose those labels, so this is no security boundary.
    pod_selector: Option<LabelSelector>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Defaults {
    /// Each is added unless the pod has a toleration with its key, or one for every key that covers it.
    #[schemars(length(max = 64))]
    tolerations: Option<Vec<Toleration>>,
    /// Each entry is added unless the pod's nodeSelector has its key. A pod that names its node gets it too.
    node_selector: Option<LabelMap>,
    /// Required terms are ANDed into each of the pod's required terms, unless that would make more than 256.
    /// Preferences are appended.
    node_affinity: Option<NodeAffinity>,
    /// Preferred anti-affinity between the replicas of a workload, unless the pod has a term with the key. It selects
    /// the pod's labels, without those that vary by pod or revision, and skips a pod that has no others.
    #[schemars(length(max = 16))]
    anti_affinity: Option<Vec<AntiAffinity>>,
    /// Spread of the replicas of a workload, unless the pod has a constraint with the key. It is ScheduleAnyway, since
    /// a hard rule could strand running workloads. It selects as antiAffinity does, within a Deployment's revision. Any
    /// constraint switches off the scheduler's default spread over nodes, so a pod that had none gets that as a
    /// constraint too.
    #[schemars(length(max = 16))]
    topology_spread: Option<Vec<TopologySpread>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Assume {
    /// What is added to each pod's requests, as with a sidecar. Those of several policies add up.
    #[schemars(transform = schema::only_resource_names)]
    requests: Option<BTreeMap<String, Amount>>,
    /// Tolerations that each pod is given.
    #[schemars(length(max = 64))]
    tolerations: Option<Vec<Toleration>>,
    /// Resources that pods get although no node lists them. A name may start or end with `*`.
    #[schemars(length(max = 64))]
    resources: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct AntiAffinity {
    /// The node label whose values are the domains to keep apart.
    topology_key: LabelKey,
    /// How strongly, from 1 to 100. The default is 100.
    #[schemars(range(min = 1, max = 100))]
    weight: Option<i32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct TopologySpread {
    /// The node label whose values are the domains to spread over.
    topology_key: LabelKey,
    /// The difference between domains that is acceptable. The default is 1.
    #[schemars(range(min = 1))]
    max_skew: Option<i32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Require {
    /// The pod's nodeSelector and every term of its required node affinity must keep it to nodes with these labels,
    /// whatever nodes exist.
    nodes: Option<LabelSelector>,
    /// Each of the pod's tolerations must be no wider than one of these, in key, value, effect and seconds. An empty
    /// list allows none. If your API server's default NoExecute tolerations are longer than 300 seconds, list them
    /// here.
    #[schemars(length(max = 64))]
    allowed_tolerations: Option<Vec<Toleration>>,
    /// The pod may not tolerate these taints, nor name a node that has one or is unknown.
    #[schemars(length(max = 64))]
    pub forbidden_taints: Option<Vec<TaintPattern>>,
    /// Placement fields that authors may not use. matchFields counts as nodeName.
    pub forbidden_fields: Option<Vec<Field>>,
    /// The only label keys that nodeSelector and node affinity may use. matchFields counts as kubernetes.io/hostname.
    pub allowed_node_label_keys: Option<Vec<LabelKey>>,
    /// The only topology keys that pod affinity, anti-affinity and spread may use.
    pub allowed_topology_keys: Option<Vec<LabelKey>>,
    /// The only PriorityClasses that a pod may name. Naming none is allowed.
    pub allowed_priority_classes: Option<Vec<String>>,
    /// The only RuntimeClasses that a pod may name. Naming none is allowed.
    pub allowed_runtime_classes: Option<Vec<String>>,
    /// Workloads must spread their replicas, by a hard or soft constraint or anti-affinity that selects the pod itself.
    pub spread: Option<Vec<RequiredSpread>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaintPattern {
    /// The taint's key.
    pub key: LabelKey,
    /// The taint's value. Without it, any value.
    pub value: Option<LabelValue>,
    /// The taint's effect. Without it, any effect.
    pub effect: Option<TaintEffect>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Field {
    NodeName,
    NodeSelector,
    NodeAffinity,
    PodAffinity,
    PodAntiAffinity,
    CrossNamespaceAffinity,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RequiredSpread {
    /// The node label whose values are the domains to spread over.
    pub topology_key: LabelKey,
    /// The number of replicas from which it applies. The default is 2. An autoscaler can get past it.
    #[schemars(range(min = 0))]
    pub from_replicas: Option<i32>,
}

/// A key of `require`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase", const_into_str)]
pub enum RequirementName {
    Nodes,
    AllowedTolerations,
    ForbiddenTaints,
    ForbiddenFields,
    AllowedNodeLabelKeys,
    AllowedTopologyKeys,
    AllowedPriorityClasses,
    AllowedRuntimeClasses,
    Spread,
}

/// Every field that is listed must match. Names are exact, and take no pattern.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExceptionSpec {
    /// The workload's namespace is one of these.
    #[schemars(length(min = 1, max = MAX_LISTED), inner(regex(pattern = schema::NAMESPACE)))]
    pub namespaces: Vec<String>,
    /// Its kind is one of these, such as DaemonSet. Without it, any kind.
    #[schemars(length(min = 1, max = MAX_LISTED), inner(regex(pattern = schema::KIND)))]
    pub kinds: Option<Vec<String>>,
    /// Its name is one of these. Without it, any name.
    #[schemars(length(min = 1, max = MAX_LISTED), inner(length(max = 253), regex(pattern = schema::OBJECT_NAME)))]
    pub names: Option<Vec<String>>,
    /// The keys of require that it is excused from. Without it, all of them.
    #[schemars(length(min = 1, max = MAX_LISTED))]
    pub requirements: Option<Vec<RequirementName>>,
    /// Why it is granted.
    #[schemars(length(max = MAX_TEXT_CHARS), regex(pattern = r"\S"))]
    pub reason: String,
    /// When it ends, such as 2027-06-01T00:00:00Z. Without it, never. The workload gets a warning for the last 14 days.
    /// Afterwards it is grandfathered, or with denyControllerPods its next pod is refused.
    #[schemars(regex(pattern = schema::TIME), extend("format" = "date-time"))]
    pub expires: Option<String>,
}
