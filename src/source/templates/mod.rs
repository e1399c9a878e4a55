//! NodeTemplates from what a cloud's command line prints, or from live nodes. What the input does not say is left open.

mod aks;
mod aws;
mod gke;
mod nodes;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::manifests::Manifests;
use super::text_file::TextFile;
use super::yaml::Duplicate;
use crate::cluster::kinds::OWN_API_VERSION;
use crate::model::well_known::DISCOVERED_LABELS;
use crate::model::{Json, Taint};
use crate::scheduler::Assumptions;
use crate::scheduler::transient_taints::is_transient;

const EXPECTED: &str = "expected the JSON of `aws autoscaling describe-auto-scaling-groups`, `aws eks describe-nodegroup`, \
    `gcloud container node-pools list --format=json`, `az aks nodepool list -o json` or `kubectl get node -o json`";
/// The fields under which the tools print their groups.
const WRAPPERS: [&str; 3] = ["AutoScalingGroups", "nodegroup", "nodePools"];
/// This limit leaves room for a number, below the 253 characters of a name.
const MAX_NAME_CHARS: usize = 240;

#[derive(Clone, Debug, Default)]
struct Template {
    /// What the user calls the group.
    name: String,
    node_group: Option<String>,
    labels: BTreeMap<String, String>,
    other_labels: Vec<String>,
    taints: Vec<Taint>,
    allocatable: BTreeMap<String, String>,
    other_resources: Vec<String>,
    max_nodes: Option<u32>,
}

impl Template {
    /// `provider_labels` are patterns of those that the cloud adds by itself.
    fn of_cloud(name: &str, provider_labels: &[&str]) -> Self {
        Self {
            name: name.into(),
            other_labels: provider_labels.iter().chain(&DISCOVERED_LABELS).map(ToString::to_string).collect(),
            // The size and the devices follow from the instance type, and we have no catalogue.
            other_resources: vec!["*".into()],
            ..Self::default()
        }
    }

    fn label(&mut self, key: &str, value: &str) {
        if !value.is_empty() {
            self.labels.entry(key.into()).or_insert(value.into());
        }
    }

    fn allow_any_label(&mut self) {
        self.other_labels = vec!["*".into()];
    }

    fn manifest(&self, name: &str, assumptions: &Assumptions) -> Value {
        let lasting = self.taints.iter().filter(|taint| !is_transient(assumptions, taint));
        let taints = lasting.map(|Taint { key, value, effect }| {
            without_empty_fields(json!({"key": key.as_str(), "value": value.as_str(), "effect": effect.as_str()}))
        });
        let spec = json!({
            "nodeGroup": self.node_group,
            "labels": self.labels,
            "otherLabels": self.other_labels,
            "taints": taints.collect::<Value>(),
            "allocatable": self.allocatable,
            // Without allocatable, any resource is allowed already.
            "otherResources": (!self.allocatable.is_empty()).then_some(&self.other_resources),
            "maxNodes": self.max_nodes.map(|nodes| nodes.min(i32::MAX as u32)),
        });
        let spec = without_empty_fields(spec);
        json!({"apiVersion": OWN_API_VERSION, "kind": "NodeTemplate", "metadata": {"name": name}, "spec": spec})
    }
}

fn without_empty_fields(object: Value) -> Value {
    let empty = [Value::Null, json!(""), json!([]), json!({})];
    object.entries().filter(|(_, value)| !empty.contains(value)).map(|(key, value)| (key, value.clone())).collect()
}

#[derive(Default)]
struct FoundGroups {
    templates: Vec<Template>,
    notes: Vec<String>,
}

impl FoundGroups {
    /// `text` is `key=value:Effect`.
    fn taint(&mut self, group: &str, text: &str) -> Option<Taint> {
        let taint = Taint::parse(text);
        if taint.is_none() {
            self.notes.push(format!("{group}: the taint {text} is not valid, and is left out."));
        }
        taint
    }

    /// Reads taints as the APIs of EKS and GKE write them, with an effect such as `NO_SCHEDULE`.
    fn api_taints(&mut self, group: &str, taints: &[Value]) -> Vec<Taint> {
        let text = |taint: &Value| {
            let effect = match taint["effect"].text() {
                "NO_SCHEDULE" => "NoSchedule",
                "PREFER_NO_SCHEDULE" => "PreferNoSchedule",
                "NO_EXECUTE" => "NoExecute",
                other => other,
            };
            format!("{}={}:{effect}", taint["key"].text(), taint["value"].text())
        };
        taints.iter().filter_map(|taint| self.taint(group, &text(taint))).collect()
    }

    fn skip_fixed(&mut self, pool: &str) {
        self.notes.push(format!("{pool} is not autoscaled, so it needs no template."));
    }
}

pub struct WrittenTemplates {
    pub manifests: Vec<Value>,
    pub notes: Vec<String>,
}

/// `node_group` is for live nodes, which do not say what the autoscaler calls their group.
pub fn write(file: TextFile, node_group: Option<&str>, assumptions: &Assumptions) -> Result<WrittenTemplates> {
    let name = file.name.clone();
    let documents = Manifests::of(file);
    if let Some(error) = documents.errors.first() {
        bail!("{error}; {EXPECTED}");
    }
    let mut found = FoundGroups::default();
    let mut auto_scaling_groups = Vec::new();
    let mut live_nodes = Vec::new();
    for document in &documents.objects {
        Duplicate::ensure_none(&document.duplicates, &document.file)?;
        if document.object["NextToken"].is_string() {
            found.notes.push("the list has more pages. Leave out --max-items to get them all.".into());
        }
        let at = |error: anyhow::Error| anyhow!(document.error_at("", error.to_string()));
        for item in groups_in(&document.object) {
            if item["AutoScalingGroupName"].is_string() {
                auto_scaling_groups.push(typed(item).map_err(at)?);
            } else if item["nodegroupName"].is_string() {
                aws::add_managed_group(&mut found, typed(item).map_err(at)?);
            } else if item["config"].is_object() && item["name"].is_string() {
                gke::add_pool(&mut found, typed(item).map_err(at)?);
            } else if item.get("vmSize").or(item.get("virtualMachinesProfile")).is_some() {
                aks::add_pool(&mut found, typed(item).map_err(at)?);
            } else if item["kind"] == "Node" && item["metadata"]["name"].is_string() {
                live_nodes.push(item);
            } else {
                return Err(at(anyhow!(EXPECTED)));
            }
        }
    }
    ensure!(node_group.is_none() || !live_nodes.is_empty(), "--node-group is for a live node, and {name} has none");
    aws::add_auto_scaling_groups(&mut found, auto_scaling_groups);
    nodes::add(&mut found, &live_nodes, node_group);
    ensure!(!found.templates.is_empty() || !found.notes.is_empty(), "{name} has no node group; {EXPECTED}");
    Ok(WrittenTemplates { manifests: with_distinct_names(&found.templates, assumptions), notes: found.notes })
}

fn groups_in(document: &Value) -> &[Value] {
    match WRAPPERS.iter().find_map(|field| document.get(field)).unwrap_or(document) {
        Value::Array(groups) => groups,
        group => std::slice::from_ref(group),
    }
}

/// The tools print null for a field that is not set.
fn typed<T: DeserializeOwned>(group: &Value) -> Result<T> {
    Ok(serde_path_to_error::deserialize(without_empty_fields(group.clone()))?)
}

fn with_distinct_names(templates: &[Template], assumptions: &Assumptions) -> Vec<Value> {
    let mut taken = BTreeSet::new();
    let mut repeats = BTreeMap::<String, usize>::new();
    let mut manifests = Vec::new();
    for template in templates {
        let stem = object_name(&template.name);
        let mut name = stem.clone();
        while !taken.insert(name.clone()) {
            let number = repeats.entry(stem.clone()).or_insert(1);
            *number += 1;
            name = format!("{stem}-{number}");
        }
        manifests.push(template.manifest(&name, assumptions));
    }
    manifests
}

/// The clouds allow names that Kubernetes does not.
fn object_name(group: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    match group.chars().take(MAX_NAME_CHARS).map(allowed).collect::<String>().trim_matches('-') {
        "" => "group".into(),
        name => name.into(),
    }
}
