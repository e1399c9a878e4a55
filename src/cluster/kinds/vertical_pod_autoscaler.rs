//! A VerticalPodAutoscaler, whose webhook sets the requests of a workload's pods as they are made.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::mutating_webhook_configuration::MutatingWebhooks;
use super::{LOCAL, Object, ObjectKind, Storage};
use crate::cluster::Cluster;
use crate::cluster::scale_target::{HasTarget, scalers_naming};
use crate::model::mask::Mask::{self, All, Only};
use crate::model::metadata::METADATA;
use crate::model::resources::CPU_AND_MEMORY;
use crate::model::{Container, Json, Owner, Role, Str, Workload, quantity};

pub static KIND: ObjectKind = ObjectKind {
    name: "VerticalPodAutoscaler",
    api_version: "autoscaling.k8s.io/v1",
    plural: "verticalpodautoscalers",
    mask: MASK,
    storage: Storage::table_of::<VerticalScaler>(),
    is_optional: true,
    is_auxiliary: true,
    ..LOCAL
};

const SPEC: Mask = Only(&[("targetRef", All), ("updatePolicy", All), ("resourcePolicy", All)]);
const RECOMMENDATION: Mask = Only(&[("containerRecommendations", Only(&[("containerName", All), ("target", All)]))]);
const MASK: Mask = Only(&[METADATA, ("spec", SPEC), ("status", Only(&[("recommendation", RECOMMENDATION)]))]);

#[derive(Debug, PartialEq)]
pub struct VerticalScaler {
    /// `None` in the mode `Off`, in which it only recommends.
    target: Option<Owner>,
    /// By the name of a container, or `*` for the others.
    policies: BTreeMap<Str, ContainerPolicy>,
    /// Thousandths of each of `CPU_AND_MEMORY`, by the name of a container.
    pub recommended: BTreeMap<Str, [Option<i128>; 2]>,
}

#[derive(Debug, PartialEq)]
struct ContainerPolicy {
    resources: Vec<Str>,
    scales_limits: bool,
}

impl Object for VerticalScaler {
    fn read(object: &Value) -> Self {
        let spec = &object["spec"];
        let mut policies = BTreeMap::new();
        for policy in spec["resourcePolicy"]["containerPolicies"].items() {
            let resources = match &policy["controlledResources"] {
                _ if policy["mode"] == "Off" => Vec::new(),
                Value::Null => CPU_AND_MEMORY.map(Str::new_static).into(),
                listed => listed.strings(),
            };
            let scales_limits = policy["controlledValues"] != "RequestsOnly";
            policies.insert(policy["containerName"].string(), ContainerPolicy { resources, scales_limits });
        }
        let mut recommended = BTreeMap::new();
        for container in object.at("status.recommendation.containerRecommendations").items() {
            let target = CPU_AND_MEMORY.map(|resource| quantity::thousandths(&container["target"][resource]));
            recommended.insert(container["containerName"].string(), target);
        }
        let is_on = spec["updatePolicy"]["updateMode"] != "Off";
        Self { target: is_on.then(|| Owner::read(&spec["targetRef"])), policies, recommended }
    }
}

impl VerticalScaler {
    /// Whether it sets the container's request of this resource.
    pub fn controls(&self, container: &Container, resource: &str) -> bool {
        let is_listed = |policy: &ContainerPolicy| policy.resources.iter().any(|listed| listed == resource);
        container.role != Role::Init
            && CPU_AND_MEMORY.contains(&resource)
            && self.policy_of(container).is_none_or(is_listed)
    }

    /// Whether the container's limits keep their ratio to its requests.
    pub fn scales_limits(&self, container: &Container) -> bool {
        self.policy_of(container).is_none_or(|policy| policy.scales_limits)
    }

    /// The `status` that it has, which applying its manifest again leaves as it is.
    pub fn status(&self) -> Value {
        let containers = self.recommended.iter().map(|(name, sizes)| {
            let [cpu, memory] = sizes.map(|size| size.map(|thousandths| format!("{thousandths}m")));
            json!({"containerName": name.as_str(), "target": {"cpu": cpu, "memory": memory}})
        });
        json!({"recommendation": {"containerRecommendations": containers.collect::<Value>()}})
    }

    fn policy_of(&self, container: &Container) -> Option<&ContainerPolicy> {
        self.policies.get(container.name).or(self.policies.get("*"))
    }
}

/// Its webhook shows that it runs even where its objects could not be listed.
pub fn is_installed(cluster: &Cluster) -> bool {
    cluster.objects.has_any::<VerticalScaler>()
        || cluster.objects.all::<MutatingWebhooks>().any(|(name, _)| name.contains("vpa-"))
}

/// Those whose target is the workload or its controller, each with its name.
pub fn targeting<'a>(cluster: &'a Cluster, workload: &Workload) -> Vec<(&'a Str, &'a VerticalScaler)> {
    let itself = Owner { kind: workload.kind_name.into(), name: workload.name.into() };
    let mut found = Vec::new();
    for target in [Some(&itself), workload.metadata.controller.as_ref()].into_iter().flatten() {
        let named = scalers_naming::<VerticalScaler>(cluster, workload.namespace, &target.name);
        found.extend(named.filter(|(_, scaler)| scaler.target.as_ref() == Some(target)));
    }
    found
}

impl HasTarget for VerticalScaler {
    fn target_name(&self) -> Option<&str> {
        self.target.as_ref().map(|target| target.name.as_str())
    }
}
