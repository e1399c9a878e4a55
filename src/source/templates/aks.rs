//! `az aks nodepool list`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{FoundGroups, Template};
use crate::model::Json;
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
    #[serde(default)]
    virtual_machines_profile: Value,
}

/// What the autoscaler takes for one group.
struct ScaledGroup<'a> {
    name: String,
    node_group: String,
    size: &'a str,
    max_nodes: Option<u32>,
}

pub(super) fn add_pool(found: &mut FoundGroups, pool: AksPool) {
    let name = &pool.name;
    let groups = scaled_groups(&pool);
    if groups.is_empty() {
        return found.skip_fixed(name);
    }
    let mut template = Template { labels: pool.node_labels.clone(), ..Template::of_cloud(name, &PROVIDER_LABELS) };
    template.taints = pool.node_taints.iter().filter_map(|taint| found.taint(name, taint)).collect();
    template.label("agentpool", name);
    template.label("kubernetes.azure.com/agentpool", name);
    template.label("kubernetes.azure.com/mode", &pool.mode.to_lowercase());
    template.label(OS, &pool.os_type.to_lowercase());
    if let Some(pods) = pool.max_pods {
        template.allocatable.insert("pods".into(), pods.to_string());
    }
    for ScaledGroup { name, node_group, size, max_nodes } in groups {
        let mut of_group = Template { name, node_group: Some(node_group), max_nodes, ..template.clone() };
        of_group.label(INSTANCE_TYPE, size);
        found.templates.push(of_group);
    }
}

/// A scale set is one group, and a pool of virtual machines has one for each size that is autoscaled.
fn scaled_groups(pool: &AksPool) -> Vec<ScaledGroup<'_>> {
    let name = &pool.name;
    // Earlier versions of the API have one profile in place of the list.
    let profiles = match pool.virtual_machines_profile.at("scale.autoscale") {
        only @ Value::Object(_) => std::slice::from_ref(only),
        listed => listed.items(),
    };
    let mut groups = Vec::new();
    for profile in profiles {
        let size = profile["size"].text();
        let max_nodes = profile["maxCount"].as_u64().and_then(|count| u32::try_from(count).ok());
        groups.push(ScaledGroup {
            name: format!("{name}-{size}"),
            node_group: format!("{name}/{size}"),
            size,
            max_nodes,
        });
    }
    if groups.is_empty() && pool.enable_auto_scaling {
        // The name of a scale set on Linux ends in a number that the list does not give.
        let node_group = if pool.os_type == "Windows" { format!("aks{name}") } else { format!("aks-{name}-*") };
        groups.push(ScaledGroup { name: name.clone(), node_group, size: &pool.vm_size, max_nodes: pool.max_count });
    }
    groups
}
