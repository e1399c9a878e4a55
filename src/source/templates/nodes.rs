//! Templates from live nodes. Nodes that are alike give one template.

use serde_json::Value;

use super::{FoundGroups, Template};
use crate::cluster::kinds::node;
use crate::cluster::node_models::NodeModel;
use crate::cluster::store::Store;
use crate::model::quantity::{MAX_AMOUNT, display};
use crate::model::well_known::{INSTANCE_TYPE, ZONE, successor};

/// The labels that name a node's group, which is a better name for a template than the node's own.
const GROUP_LABELS: [&str; 5] = [
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "kops.k8s.io/instancegroup",
];

pub(super) fn add(found: &mut FoundGroups, nodes: &[&Value], node_group: Option<&str>) {
    if nodes.is_empty() {
        return;
    }
    let mut store = Store::default();
    for node in nodes {
        store.apply(&node::KIND, node);
    }
    let models = store.cluster().nodes.models();
    found.templates.extend(models.iter().map(|model| template_like(model, node_group)));
    if models.is_empty() {
        found.notes.push("the nodes of Karpenter, Fargate and virtual kubelets need no template.".into());
    } else if node_group.is_none() {
        let advice = "Give the name from cluster-autoscaler's status with --node-group, so that it counts as declared.";
        found.notes.push(format!("a node does not say which node group it is in. {advice}"));
    }
}

fn template_like(model: &NodeModel, node_group: Option<&str>) -> Template {
    let shape = &model.shape;
    let mut template =
        Template { node_group: node_group.map(Into::into), taints: shape.taints.clone(), ..Template::default() };
    for label in &shape.labels {
        template.labels.extend(label.values.first().map(|value| (label.key.to_string(), value.to_string())));
    }
    // A template leaves the standard labels open without saying so.
    let is_standard = |key: &str| [ZONE, INSTANCE_TYPE].contains(&successor(key).unwrap_or(key));
    template.other_labels =
        shape.other_labels.iter().filter(|key| !is_standard(key)).map(ToString::to_string).collect();
    for (resource, amount) in shape.allocatable.iter().filter(|(_, amount)| *amount > 0) {
        // A device counts as unlimited while its plugin is away.
        if amount >= MAX_AMOUNT {
            template.other_resources.push(resource.to_string());
        } else {
            template.allocatable.insert(resource.to_string(), display(resource, amount));
        }
    }
    let labelled = GROUP_LABELS.iter().find_map(|key| template.labels.get(*key));
    template.name = labelled.map(String::as_str).or(node_group).unwrap_or(&model.example).into();
    template
}
