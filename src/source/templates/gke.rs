//! `gcloud container node-pools list --format=json`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{FoundGroups, Template};
use crate::model::Json;
use crate::model::well_known::{INSTANCE_TYPE, ZONE};

const PROVIDER_LABELS: [&str; 5] =
    ["*cloud.google.com/*", "*gke.io/*", "gke.networks.io/*", "*ds-ready", "node.kubernetes.io/*"];
/// The pool's GPUs are left to a plugin of the user's, which may share them in any way.
const OWN_DEVICE_PLUGIN_LABEL: &str = "gke-no-default-nvidia-gpu-device-plugin";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct GkePool {
    name: String,
    config: Config,
    autoscaling: Autoscaling,
    instance_group_urls: Vec<String>,
    max_pods_constraint: Value,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Config {
    machine_type: String,
    labels: BTreeMap<String, String>,
    taints: Vec<Value>,
    accelerators: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Autoscaling {
    enabled: bool,
    autoprovisioned: bool,
    /// In each zone.
    max_node_count: Option<u32>,
    total_max_node_count: Option<u32>,
}

/// To the autoscaler each zone of a pool is a group, so each gets a template.
pub(super) fn add_pool(found: &mut FoundGroups, pool: GkePool) {
    let GkePool { name, config, autoscaling, .. } = &pool;
    if !autoscaling.enabled {
        return found.skip_fixed(name);
    }
    if autoscaling.autoprovisioned {
        found.notes.push(format!("{name} was made by node auto-provisioning, which may add any other node too."));
    }
    let mut template = Template { labels: config.labels.clone(), ..Template::of_cloud(name, &PROVIDER_LABELS) };
    template.taints = found.api_taints(name, &config.taints);
    template.max_nodes = autoscaling.total_max_node_count.max(autoscaling.max_node_count);
    template.label("cloud.google.com/gke-nodepool", name);
    template.label(INSTANCE_TYPE, &config.machine_type);
    if let Some(pods) = whole_number(&pool.max_pods_constraint["maxPodsPerNode"]) {
        template.allocatable.insert("pods".into(), pods.to_string());
    }
    if let [accelerator] = config.accelerators.as_slice() {
        template.label("cloud.google.com/gke-accelerator", accelerator["acceleratorType"].text());
        // A node offers a shared or partitioned GPU several times over.
        let is_whole = accelerator["gpuSharingConfig"].is_null()
            && accelerator["gpuPartitionSize"].is_null()
            && !config.labels.contains_key(OWN_DEVICE_PLUGIN_LABEL);
        if is_whole && let Some(gpus) = whole_number(&accelerator["acceleratorCount"]) {
            template.allocatable.insert("nvidia.com/gpu".into(), gpus.to_string());
        }
    }

    let groups: Vec<_> = pool.instance_group_urls.iter().filter_map(|url| zone_and_group(url)).collect();
    for (zone, group) in &groups {
        let mut zonal = template.clone();
        zonal.name = format!("{name}-{zone}");
        // The status has another address of the same group.
        zonal.node_group = Some(format!("*/{group}"));
        zonal.label(ZONE, zone);
        found.templates.push(zonal);
    }
    if groups.is_empty() {
        found.notes.push(format!("{name} has no instance group yet. Run this again once it is running."));
        found.templates.push(Template { max_nodes: None, ..template });
    }
}

/// From `https://…/zones/ZONE/instanceGroupManagers/GROUP`.
fn zone_and_group(url: &str) -> Option<(&str, &str)> {
    url.split_once("/zones/")?.1.split_once("/instanceGroupManagers/")
}

/// Google's APIs write a number of 64 bits as a string.
fn whole_number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.text().parse().ok())
}
