//! `aws autoscaling describe-auto-scaling-groups` and `aws eks describe-nodegroup`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{FoundGroups, Template};
use crate::cluster::karpenter::GPU_RESOURCES;
use crate::model::well_known::{ARCH, INSTANCE_TYPE, OS, ZONE};
use crate::model::{Json, quantity};

const AUTOSCALER_TAG: &str = "k8s.io/cluster-autoscaler/";
const TEMPLATE_TAG: &str = "k8s.io/cluster-autoscaler/node-template/";
const MANAGED_GROUP_TAG: &str = "eks:nodegroup-name";
const NODE_GROUP_LABEL: &str = "eks.amazonaws.com/nodegroup";
const PROVIDER_LABELS: [&str; 4] = ["*amazonaws.com/*", "k8s.io/cloud-provider-aws", "alpha.eksctl.io/*", "*lifecycle"];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct AutoScalingGroup {
    auto_scaling_group_name: String,
    max_size: Option<u32>,
    #[serde(default)]
    availability_zones: Vec<String>,
    #[serde(default)]
    tags: Vec<Tag>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Tag {
    key: String,
    #[serde(default)]
    value: String,
}

/// The command lists every group of the account. Where some are tagged for the autoscaler, the others are not its own.
pub(super) fn add_auto_scaling_groups(found: &mut FoundGroups, groups: Vec<AutoScalingGroup>) {
    let is_tagged = |group: &AutoScalingGroup| group.tags.iter().any(|tag| tag.key.starts_with(AUTOSCALER_TAG));
    let is_any_tagged = groups.iter().any(is_tagged);
    for group in &groups {
        if is_any_tagged && !is_tagged(group) {
            let name = &group.auto_scaling_group_name;
            found.notes.push(format!("{name} has no tag of cluster-autoscaler, and is left out."));
        } else {
            add_auto_scaling_group(found, group);
        }
    }
}

fn add_auto_scaling_group(found: &mut FoundGroups, group: &AutoScalingGroup) {
    let name = &group.auto_scaling_group_name;
    let mut template = Template::of_cloud(name, &PROVIDER_LABELS);
    template.node_group = Some(name.clone());
    template.max_nodes = group.max_size;
    for Tag { key, value } in &group.tags {
        match key.strip_prefix(TEMPLATE_TAG).and_then(|rest| rest.split_once('/')) {
            Some(("label", key)) => drop(template.labels.insert(key.into(), value.clone())),
            Some(("taint", key)) => template.taints.extend(found.taint(name, &format!("{key}={value}"))),
            // The tag tells the autoscaler when to add a node, which then offers more if its GPUs are time-sliced.
            Some(("resources", resource)) if GPU_RESOURCES.contains(&resource) => {}
            Some(("resources", resource))
                if quantity::thousandths(&value.as_str().into()).is_some_and(|size| size >= 0) =>
            {
                template.allocatable.insert(resource.into(), value.clone());
            }
            Some(("resources", resource)) => {
                found.notes.push(format!("{name}: {value} is no amount of {resource}, and is left out."));
            }
            _ => {}
        }
    }
    if let Some(managed) = group.tags.iter().find(|tag| tag.key == MANAGED_GROUP_TAG) {
        template.label(NODE_GROUP_LABEL, &managed.value);
        template.allow_any_label();
        let advice = format!("`aws eks describe-nodegroup` for {} has them", managed.value);
        found.notes.push(format!("{name} is managed by EKS, so its labels are not known; {advice}."));
    } else if template.labels.is_empty() {
        template.allow_any_label();
        found.notes.push(format!("{name} has no label tags, so its labels are not known. List them in its template."));
    }
    if let [zone] = group.availability_zones.as_slice() {
        template.label(ZONE, zone);
    }
    found.templates.push(template);
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ManagedGroup {
    nodegroup_name: String,
    capacity_type: String,
    ami_type: String,
    instance_types: Vec<String>,
    scaling_config: Scaling,
    labels: BTreeMap<String, String>,
    taints: Vec<Value>,
    resources: Value,
    launch_template: Value,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Scaling {
    max_size: Option<u32>,
}

pub(super) fn add_managed_group(found: &mut FoundGroups, group: ManagedGroup) {
    let name = &group.nodegroup_name;
    let mut template = Template { labels: group.labels, ..Template::of_cloud(name, &PROVIDER_LABELS) };
    template.taints = found.api_taints(name, &group.taints);
    template.max_nodes = group.scaling_config.max_size;
    template.label(NODE_GROUP_LABEL, name);
    template.label("eks.amazonaws.com/capacityType", &group.capacity_type);
    if let [instance_type] = group.instance_types.as_slice() {
        template.label(INSTANCE_TYPE, instance_type);
    }
    // Such as AL2023_ARM_64_STANDARD or WINDOWS_CORE_2022_x86_64.
    for (part, arch) in [("ARM_64", "arm64"), ("x86_64", "amd64")] {
        if group.ami_type.contains(part) {
            template.label(ARCH, arch);
            template.label(OS, if group.ami_type.starts_with("WINDOWS") { "windows" } else { "linux" });
        }
    }
    if group.ami_type == "CUSTOM" || !group.launch_template.is_null() {
        template.allow_any_label();
        let cause = if group.ami_type == "CUSTOM" { "a custom image" } else { "a launch template" };
        found.notes.push(format!(
            "{name} has {cause}, whose user data may add labels. List them in its template, in place of the *."
        ));
    }
    template.node_group = group.resources["autoScalingGroups"][0]["name"].as_str().map(Into::into);
    if group.resources["autoScalingGroups"].items().is_empty() {
        found.notes.push(format!("{name} has no auto scaling group yet. Run this again once it is active."));
    }
    found.templates.push(template);
}
