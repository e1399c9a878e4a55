//! Makes nodes from a NodeTemplate, for `--add`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::scenario::is_zone_key;
use crate::cluster::Cluster;
use crate::cluster::kinds::node::Node;
use crate::cluster::kinds::node_template::TemplateShape;
use crate::model::quantity::MAX_AMOUNT;
use crate::model::text::{list, nearest};
use crate::model::well_known::{ARCH, HOSTNAME, OS, REGION, ZONE};
use crate::model::{Json, Requirement, Str};

/// The kubelet's default.
const PODS: i64 = 110;

/// The error says what the template lacks.
pub fn of_template(cluster: &Cluster, name: &str, count: u64) -> Result<Vec<Node>, String> {
    let shape = &cluster.objects.get::<TemplateShape>(name).ok_or_else(|| not_found(cluster, name))?.shape;
    let mut allocatable = shape.allocatable.clone();
    if let Some(resource) = ["cpu", "memory"].into_iter().find(|resource| allocatable.get(resource).is_none()) {
        return Err(format!(
            "NodeTemplate {name} does not say how much {resource} its nodes have; set spec.allocatable"
        ));
    }
    for (resource, amount) in [("pods", PODS), ("ephemeral-storage", MAX_AMOUNT)] {
        if allocatable.get(resource).is_none() {
            allocatable.add(resource, amount);
        }
    }
    let values_of = |key: &str| cluster.nodes.label_values(key).map(|(value, _)| value).collect::<BTreeSet<&Str>>();
    let mut labels = json!({});
    for key in [OS, ARCH, REGION] {
        if let [only] = Vec::from_iter(values_of(key)).as_slice() {
            labels[key] = only.as_str().into();
        }
    }
    let zones = Vec::from_iter(values_of(ZONE));
    let mut nodes = Vec::new();
    let mut names = (1..).map(|number| format!("{name}-{number}")).filter(|name| cluster.nodes.id(name).is_none());
    for (position, name) in (0..count as usize).zip(&mut names) {
        let mut labels: Value = labels.clone();
        if !zones.is_empty() {
            labels[ZONE] = zones[position % zones.len()].as_str().into();
        }
        for label in &shape.labels {
            labels[label.key.as_str()] = label.values.first().map_or("", Str::as_str).into();
        }
        // A CSI driver has a key of its own for the zone, by which its volumes select.
        let neighbours = cluster.nodes.matching(&Requirement::equals(ZONE, labels[ZONE].text()));
        for (key, value) in cluster.nodes.among(&neighbours).take(1).flat_map(|node| node.labels.iter()) {
            if is_zone_key(key) && labels[key.as_str()].is_null() {
                labels[key.as_str()] = value.as_str().into();
            }
        }
        labels[HOSTNAME] = name.as_str().into();
        let node = Node::read(&json!({"metadata": {"name": name, "labels": labels}}));
        nodes.push(Node { taints: shape.taints.clone(), allocatable: allocatable.clone(), ..node });
    }
    Ok(nodes)
}

fn not_found(cluster: &Cluster, name: &str) -> String {
    let templates = cluster.objects.sorted_in::<TemplateShape>("");
    let names = || templates.iter().map(|(name, _)| name.as_str());
    let hint = match nearest(name, names()) {
        Some(guess) => format!("did you mean {guess}?"),
        None if templates.is_empty() => "give one with --apply, which `placement-guard templates` can write".into(),
        None => format!("the cluster has {}", list(names())),
    };
    format!("there is no NodeTemplate {name}; {hint}")
}
