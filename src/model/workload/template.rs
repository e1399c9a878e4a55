//! A workload's pod template, or a Pod, as its author wrote it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{METADATA, RawWorkload};
use crate::model::Str;
use crate::model::autoscaler_flags;
use crate::model::claim::{self, ClaimSpec};
use crate::model::json::Json;
use crate::model::labels::Labels;
use crate::model::mask::Fields;
use crate::model::mask::Mask::{self, All, Joined, Only};
use crate::model::placement::{self, Placement};
use crate::model::pod::has_default_scheduler;
use crate::model::quota_usage::has_deadline;
use crate::model::resources::{self, Container, HostPort, PodLevel, Resources, raw_containers};

pub const TEMPLATE: Mask = Only(&[METADATA, POD_SPEC]);
pub const POD_SPEC: (&str, Mask) = ("spec", Joined(&[resources::FIELDS, placement::FIELDS, OTHER_FIELDS]));
/// The spec of a pod that exists, where it also matters whether the pod ends by itself or has data that would be lost.
pub const STORED_POD_SPEC: (&str, Mask) =
    ("spec", Joined(&[STORED_FIELDS, resources::FIELDS, placement::FIELDS, OTHER_FIELDS]));

const STORED_FIELDS: Fields = &[
    ("restartPolicy", All),
    ("containers", Joined(&[resources::CONTAINER, autoscaler_flags::FIELDS])),
    ("volumes", Joined(&[VOLUME, &[("emptyDir", Only(&[]))]])),
];
const VOLUME: Fields =
    &[("name", All), ("persistentVolumeClaim", All), ("ephemeral", Only(&[("volumeClaimTemplate", claim::TEMPLATE)]))];

const OTHER_FIELDS: Fields = &[
    ("nodeName", All),
    ("activeDeadlineSeconds", All),
    ("hostUsers", All),
    ("os", All),
    ("volumes", Only(VOLUME)),
    ("priority", All),
    ("priorityClassName", All),
    ("preemptionPolicy", All),
    ("runtimeClassName", All),
    ("serviceAccountName", All),
    ("serviceAccount", All),
    ("schedulerName", All),
    ("schedulingGates", All),
    ("resourceClaims", All),
    ("workloadRef", All),
    ("schedulingGroup", All),
];

#[derive(Debug, PartialEq)]
pub enum VolumeSource<'a> {
    Claim(&'a str),
    Ephemeral(ClaimSpec),
}

#[derive(Debug, PartialEq)]
pub struct PodTemplate<'a> {
    pub labels: Labels,
    pub placement: Placement,
    pub node_name: &'a str,
    pub os: &'a str,
    pub containers: Vec<Container<'a>>,
    pub pod_level: PodLevel<'a>,
    pub overhead: Resources,
    pub host_ports: Vec<HostPort>,
    pub has_host_network: bool,
    pub has_deadline: bool,
    /// The features that a node has to declare to run the pod.
    pub node_features: Vec<&'static str>,
    /// The volumes that have a claim, each with its name.
    pub volumes: Vec<(&'a str, VolumeSource<'a>)>,
    pub priority: Option<i64>,
    pub priority_class: &'a str,
    pub preemption_policy: &'a str,
    pub runtime_class: &'a str,
    pub service_account: &'a str,
    pub has_default_scheduler: bool,
    pub has_scheduling_gates: bool,
    pub has_resource_claims: bool,
    pub is_in_pod_group: bool,
}

impl<'a> PodTemplate<'a> {
    pub fn read(raw: &RawWorkload<'a>) -> Self {
        let spec = raw.pod_spec();
        let mut volumes = Vec::new();
        for volume in spec["volumes"].items() {
            let name = volume["name"].text();
            if let Some(claim) = volume["persistentVolumeClaim"]["claimName"].as_str() {
                volumes.push((name, VolumeSource::Claim(claim)));
            } else if volume["ephemeral"].is_object() {
                let claim = ClaimSpec::read(&volume["ephemeral"]["volumeClaimTemplate"]);
                volumes.push((name, VolumeSource::Ephemeral(claim)));
            }
        }
        Self {
            labels: Labels::read(&raw.template["metadata"]["labels"]),
            placement: Placement::read(spec, &Str::new(raw.namespace)),
            node_name: spec["nodeName"].text(),
            os: spec["os"]["name"].text(),
            pod_level: PodLevel::read(spec),
            containers: Container::read_all(spec),
            overhead: Resources::read(&spec["overhead"]),
            host_ports: HostPort::read_all(spec),
            has_host_network: spec["hostNetwork"].is_true(),
            has_deadline: has_deadline(spec),
            node_features: node_features(spec),
            volumes,
            priority: spec["priority"].integer(),
            priority_class: spec["priorityClassName"].text(),
            preemption_policy: spec["preemptionPolicy"].text(),
            runtime_class: spec["runtimeClassName"].text(),
            service_account: spec["serviceAccountName"].as_str().unwrap_or(spec["serviceAccount"].text()),
            has_default_scheduler: has_default_scheduler(spec),
            has_scheduling_gates: !spec["schedulingGates"].items().is_empty(),
            has_resource_claims: !spec["resourceClaims"].items().is_empty(),
            is_in_pod_group: !spec["workloadRef"].is_null() || !spec["schedulingGroup"].is_null(),
        }
    }

    /// The containers of this pod that its template lacks.
    pub fn containers_beyond(&self, template: &PodTemplate) -> Vec<&Container<'a>> {
        let written: BTreeSet<&str> = template.containers.iter().map(|container| container.name).collect();
        self.containers.iter().filter(|container| !written.contains(container.name)).collect()
    }
}

fn node_features(spec: &Value) -> Vec<&'static str> {
    let mut features = Vec::new();
    let mut rules = raw_containers(spec).flat_map(|(.., container)| container["restartPolicyRules"].items());
    if rules.any(|rule| rule["action"] == "RestartAllContainers") {
        features.push("RestartAllContainersOnContainerExits");
    }
    if spec["hostNetwork"].is_true() && spec["hostUsers"] == false {
        features.push("UserNamespacesHostNetworkSupport");
    }
    features
}
