//! `az aks nodepool list`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{FoundGroups, Template};
use crate::model::well_known::{INSTANCE_TYPE, OS};

const PROVIDER_LABELS: [&str; 6] = [
    "kubernetes.azure.com/*",
    "accelerator",
    "storageprofile",
    "storagetier",
    "kubernetes.io/role",
    "node-role.kubernetes.io/agent",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AksPool {
    name: String,
    #[serde(default)]
    enable_auto_scaling: bool,
    max_count: Option<u32>,
    max_pods: Option<u32>,
    #[serde(default)]
    vm_size: String,
    #[serde(default)]
    os_type: String,
    #[serde(default)]
    mode: String,
    #[serde(default)]
    node_labels: BTreeMap<String, String>,
    #[serde(default)]
    node_taints: Vec<String>,
}

pub(super) fn add_pool(found: &mut FoundGroups, pool: AksPool) {
    let name = &pool.name;
    if !pool.enable_auto_scaling {
        return found.skip_fixed(name);
    }
    let mut template = Template { labels: pool.node_labels, ..Template::of_cloud(name, &PROVIDER_LABELS) };
    // The autoscaler knows the scale set, whose name on Linux ends in a number that the list does not give.
    template.node_group = Some(if pool.os_type == "Windows" { format!("aks{name}") } else { format!("aks-{name}-*") });
    template.taints = pool.node_taints.iter().filter_map(|taint| found.taint(name, taint)).collect();
    template.max_nodes = pool.max_count;
    template.label("agentpool", name);
    template.label("kubernetes.azure.com/agentpool", name);
    template.label("kubernetes.azure.com/mode", &pool.mode.to_lowercase());
    template.label(OS, &pool.os_type.to_lowercase());
    template.label(INSTANCE_TYPE, &pool.vm_size);
    if let Some(pods) = pool.max_pods {
        template.allocatable.insert("pods".into(), pods.to_string());
    }
    found.templates.push(template);
}
