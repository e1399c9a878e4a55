//! Nodes that do not exist yet: Karpenter's NodePools, and our NodeTemplates.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::elasticity::NODE_POOL_LABEL;
use crate::model::json::Json;
use crate::model::labels::Labels;
use crate::model::quantity;
use crate::model::resources::Resources;
use crate::model::selector::{Operator, Requirement, Selector};
use crate::model::taint::Taint;
use crate::model::well_known::{HOSTNAME, REGION, ZONE, successor};

/// Labels that the kubelet or the cloud puts on a node although nobody declared them.
const STANDARD_LABELS: [&str; 7] = [
    HOSTNAME,
    ZONE,
    REGION,
    "kubernetes.io/os",
    "kubernetes.io/arch",
    "node.kubernetes.io/instance-type",
    "node.kubernetes.io/windows-build",
];

/// Parts of the label domains that Karpenter's cloud providers fill in from the instance they choose.
const PROVIDER_DOMAINS: [&str; 7] =
    ["karpenter", "k8s.aws", "amazonaws.com", "azure.com", "cloud.google.com", "cluster.x-k8s.io", "k8s.io"];

/// A group of nodes that an autoscaler can add, although it may have none now. A workload that
/// such a node could run is never denied.
#[derive(CustomResource, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[kube(group = "placement-guard.io", version = "v1alpha1", kind = "NodeTemplate", category = "placement-guard")]
#[kube(doc = "NodeTemplate declares a group of nodes that an autoscaler can add.")]
#[kube(printcolumn = r#"{"name": "Max nodes", "type": "integer", "jsonPath": ".spec.maxNodes"}"#)]
#[kube(printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NodeTemplateSpec {
    /// The labels of a new node. Standard labels that are left out, such as the zone, may have any value.
    labels: Option<BTreeMap<String, String>>,
    /// The taints that a new node keeps. Leave out those that are removed once it has started.
    taints: Option<Vec<TemplateTaint>>,
    /// What a new node offers to pods. Leave out cpu, memory, pods or ephemeral-storage to allow any amount
    /// of it. Any other resource must be listed, unless the whole field is left out.
    allocatable: Option<BTreeMap<String, Amount>>,
    /// The most nodes that the group can have. Without it there is no limit.
    #[schemars(range(min = 0))]
    max_nodes: Option<i32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Value")]
struct Amount(Value);

impl TryFrom<Value> for Amount {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        quantity::thousandths(&value).map(|_| Self(value)).ok_or("expected a quantity such as 4, 500m or 16Gi")
    }
}

impl JsonSchema for Amount {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Amount".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let pattern = r"^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$";
        schemars::json_schema!({"x-kubernetes-int-or-string": true, "pattern": pattern})
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TemplateTaint {
    /// The taint's key.
    key: String,
    /// The taint's value.
    value: Option<String>,
    /// What happens to a pod that does not tolerate it.
    effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Effect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Origin {
    NodePool,
    NodeTemplate,
    /// An autoscaler that might add any node at all.
    #[default]
    Unknown,
}

#[derive(Debug, Default, PartialEq)]
pub struct NodeShape {
    pub origin: Origin,
    /// What is known of a new node's labels.
    pub labels: Vec<Requirement>,
    pub taints: Vec<Taint>,
    /// Empty where the size is not known.
    pub allocatable: Resources,
    pub max_nodes: Option<u64>,
}

impl NodeShape {
    pub fn of_node_template(template: &Value) -> Self {
        let spec = &template["spec"];
        Self {
            origin: Origin::NodeTemplate,
            labels: Selector::of(&Labels::read(&spec["labels"])).0,
            taints: Taint::read_all(&spec["taints"]),
            allocatable: Resources::read(&spec["allocatable"]),
            max_nodes: spec["maxNodes"].as_u64(),
        }
    }

    pub fn of_node_pool(pool: &Value) -> Self {
        let template = &pool["spec"]["template"];
        let mut labels = Selector::of(&Labels::read(&template["metadata"]["labels"])).0;
        labels.push(Requirement::equals(NODE_POOL_LABEL, pool["metadata"]["name"].text()));
        labels.extend(template["spec"]["requirements"].items().iter().map(pool_requirement));
        Self {
            origin: Origin::NodePool,
            labels,
            taints: Taint::read_all(&template["spec"]["taints"]),
            ..Self::default()
        }
    }

    /// Whether a new node can have a label with this key at all.
    pub fn may_have(&self, key: &str) -> bool {
        let domain = key.split_once('/').map_or("", |(domain, _)| domain);
        let is_standard = STANDARD_LABELS.contains(&successor(key).unwrap_or(key)) || domain.starts_with("topology.");
        let is_from_provider = || PROVIDER_DOMAINS.iter().any(|part| domain.contains(part));
        self.labels.iter().any(|known| known.key == key)
            || match self.origin {
                Origin::NodeTemplate => is_standard,
                Origin::NodePool => is_standard || is_from_provider(),
                Origin::Unknown => true,
            }
    }

    /// `None` where a new node may have any amount.
    pub fn offers(&self, resource: &str) -> Option<i64> {
        let every_node_has_it = matches!(resource, "cpu" | "memory" | "pods" | "ephemeral-storage");
        self.allocatable.get(resource).or((!every_node_has_it && !self.allocatable.is_empty()).then_some(0))
    }
}

fn pool_requirement(raw: &Value) -> Requirement {
    let requirement = Requirement::read(raw);
    let shifted = |operator: Operator, by: i64| {
        Some(Requirement::one(&requirement.key, operator, &requirement.bound()?.checked_add(by)?.to_string()))
    };
    match raw["operator"].text() {
        _ if requirement.operator != Operator::Unknown => return requirement,
        "Gte" => shifted(Operator::Gt, -1),
        "Lte" => shifted(Operator::Lt, 1),
        _ => None,
    }
    // An operator that is new to us leaves the label free, which can only prevent a denial.
    .unwrap_or_else(|| Requirement {
        operator: Operator::NotIn,
        values: Default::default(),
        key: requirement.key.clone(),
    })
}
