//! cluster-autoscaler's status ConfigMap, which lists its node groups. It is YAML since 1.30, and prose before.

use std::time::SystemTime;

use serde::Deserialize;
use serde_json::Value;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::{Object, ObjectKind, Storage, USUAL};
use crate::model::autoscaler_flags::STATUS_NAME;
use crate::model::mask::Mask::{self, All, Only};
use crate::model::metadata::METADATA;
use crate::model::{Json, Str};

pub static KIND: ObjectKind = ObjectKind {
    name: "ConfigMap",
    plural: "configmaps",
    mask: MASK,
    storage: Storage::table_of::<AutoscalerStatus>(),
    is_namespaced: true,
    only_name: Some(STATUS_NAME),
    field_selector: "metadata.name=cluster-autoscaler-status",
    ..USUAL
};

const MASK: Mask = Only(&[METADATA, ("data", Only(&[("status", All)]))]);

#[derive(Debug, PartialEq)]
pub struct AutoscalerStatus {
    pub namespace: Str,
    /// `None` if the status text cannot be read.
    pub report: Option<AutoscalerReport>,
}

#[derive(Debug, PartialEq)]
pub struct AutoscalerReport {
    pub is_running: bool,
    /// When the autoscaler last counted the nodes.
    pub time: Option<SystemTime>,
    /// How many nodes the whole cluster has, in a group or not.
    pub nodes: u64,
    pub groups: Vec<NodeGroup>,
}

#[derive(Debug, PartialEq)]
pub struct NodeGroup {
    pub name: Str,
    pub nodes: u64,
    pub ready: u64,
    pub min_size: u64,
    pub max_size: u64,
}

impl Object for AutoscalerStatus {
    fn read(status: &Value) -> Self {
        let written = serde_saphyr::from_str::<StatusDocument>(status["data"]["status"].text());
        let report = written.ok().and_then(StatusDocument::report);
        Self { namespace: status["metadata"]["namespace"].string(), report }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StatusDocument {
    #[serde(default)]
    time: String,
    autoscaler_status: String,
    #[serde(default)]
    cluster_wide: Section,
    #[serde(default)]
    node_groups: Vec<Section>,
}

/// The whole cluster or one group, with defaults because Go leaves out a map whose values are all zero.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Section {
    name: String,
    health: Health,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Health {
    node_counts: NodeCounts,
    min_size: u32,
    max_size: Option<u64>,
    last_probe_time: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeCounts {
    registered: Registered,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Registered {
    total: u32,
    ready: u32,
}

impl StatusDocument {
    fn report(self) -> Option<AutoscalerReport> {
        let mut groups = Vec::new();
        for Section { name, health } in self.node_groups {
            let counts = health.node_counts.registered;
            let (nodes, ready, min_size) = (counts.total.into(), counts.ready.into(), health.min_size.into());
            groups.push(NodeGroup { name: name.into(), nodes, ready, min_size, max_size: health.max_size? });
        }
        // A loop that fails writes the status too, with the counts and the probe time of the last one that did not.
        let health = self.cluster_wide.health;
        let time = health.last_probe_time.or_else(|| as_rfc3339(&self.time));
        Some(AutoscalerReport {
            is_running: self.autoscaler_status == "Running",
            time: time.and_then(|text| OffsetDateTime::parse(&text, &Rfc3339).ok()).map(SystemTime::from),
            nodes: health.node_counts.registered.total.into(),
            groups,
        })
    }
}

/// Converts a time from Go's form, `2026-01-02 15:04:05.999 -0700 MST`.
fn as_rfc3339(text: &str) -> Option<String> {
    let mut parts = text.split(' ');
    let date = parts.next()?;
    let clock = parts.next()?;
    let (hours, minutes) = parts.next()?.split_at_checked(3)?;
    Some(format!("{date}T{clock}{hours}:{minutes}"))
}
