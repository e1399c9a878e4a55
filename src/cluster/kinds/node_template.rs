//! Our NodeTemplate: its schema, and the shape of the nodes that it declares.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{OWN_API_VERSION, Object, ObjectKind, Storage, USUAL};
use crate::cluster::node_shape::{NodeShape, ShapeOrigin};
use crate::model::mask::Mask::{self, All, Only};
use crate::model::release::METADATA;
use crate::model::well_known::matches_pattern;
use crate::model::{Json, Labels, Resources, Selector, Str, Taint, quantity};

pub static KIND: ObjectKind = ObjectKind {
    name: "NodeTemplate",
    api_version: OWN_API_VERSION,
    plural: "nodetemplates",
    mask: MASK,
    storage: Storage::table_of::<TemplateShape>(),
    is_optional: true,
    may_change_with_release: true,
    ..USUAL
};

const MASK: Mask = Only(&[METADATA, ("spec", All)]);

#[derive(Debug, PartialEq)]
pub struct TemplateShape {
    pub shape: NodeShape,
    /// A pattern of the names of the node groups that the template describes, or empty if it names none.
    node_group: Str,
}

impl TemplateShape {
    pub fn describes(&self, group: &str) -> bool {
        !self.node_group.is_empty() && matches_pattern(&self.node_group, group)
    }
}

impl Object for TemplateShape {
    fn read(template: &Value) -> Self {
        let spec = &template["spec"];
        let shape = NodeShape {
            origin: ShapeOrigin::NodeTemplate,
            labels: Selector::of(&Labels::read(&spec["labels"])).0,
            other_labels: spec["otherLabels"].strings(),
            taints: Taint::read_all(&spec["taints"]),
            allocatable: Resources::read(&spec["allocatable"]),
            other_resources: spec["otherResources"].strings(),
            max_nodes: spec["maxNodes"].as_u64(),
            ..NodeShape::default()
        };
        Self { shape, node_group: spec["nodeGroup"].string() }
    }
}

/// A group of nodes that an autoscaler can add, although it may have none now. A workload that
/// such a node could run is never denied.
#[derive(CustomResource, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[kube(group = "placement-guard.io", version = "v1alpha1", kind = "NodeTemplate", category = "placement-guard")]
#[kube(doc = "NodeTemplate declares a group of nodes that an autoscaler can add.")]
#[kube(printcolumn = r#"{"name": "Max nodes", "type": "integer", "jsonPath": ".spec.maxNodes"}"#)]
#[kube(printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NodeTemplateSpec {
    /// The group's name in cluster-autoscaler's status. It may start or end with `*`. With it, the group is known while
    /// it has no node. While it has a ready node, that settles the sizes and labels that the template leaves open.
    node_group: Option<String>,
    /// The labels of a new node. Standard labels that are left out, such as the zone, may have any value.
    labels: Option<BTreeMap<String, String>>,
    /// The keys of further labels that a new node may have, with any value. Each may start or end with `*`.
    other_labels: Option<Vec<String>>,
    /// The taints that a new node keeps. Leave out those that are removed once it has started.
    taints: Option<Vec<TemplateTaint>>,
    /// What a new node offers to pods. Leave out cpu, memory, pods or ephemeral-storage to allow any amount
    /// of it. Any other resource must be listed here or in otherResources, unless the whole field is left out.
    allocatable: Option<BTreeMap<String, Amount>>,
    /// Further resources that a new node may have, in any amount. Each may start or end with `*`.
    other_resources: Option<Vec<String>>,
    /// The most nodes that the group can add to those that exist. Without it there is no limit. For an empty group, a
    /// higher maximum in cluster-autoscaler's status wins.
    #[schemars(range(min = 0))]
    max_nodes: Option<i32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Amount(Value);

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
    effect: TaintEffect,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum TaintEffect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}
