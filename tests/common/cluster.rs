//! Builds a small cluster, and asks about it.

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::{Run, items, run};

pub const HOST: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";

pub fn merged(mut value: Value, more: &Value) -> Value {
    json_patch::merge(&mut value, more);
    value
}

pub fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    merged(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}), &rest)
}

/// With four cores, in the zone that its name starts with.
pub fn node(name: &str, labels: Value) -> Value {
    let labels = merged(json!({HOST: name, ZONE: &name[..1]}), &labels);
    let status = json!({"allocatable": {"cpu": 4, "memory": "8Gi", "pods": 110}});
    object("v1", "Node", name, json!({"metadata": {"labels": labels}, "status": status}))
}

pub fn cores(cpu: u32) -> Value {
    json!({"containers": [{"name": "app", "image": "app:1", "resources": {"requests": {"cpu": cpu}}}]})
}

pub fn apart(app: &str, key: &str) -> Value {
    let term = json!({"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}});
    json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}})
}

pub fn spread(max_skew: u32, more: Value) -> Value {
    let constraint = json!({"topologyKey": ZONE, "maxSkew": max_skew, "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": "web"}}});
    json!({"topologySpreadConstraints": [merged(constraint, &more)]})
}

pub fn workload(kind: &str, name: &str, replicas: usize, spec: Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": merged(cores(0), &spec)});
    let mut spec = json!({"selector": {"matchLabels": {"app": name}}, "template": template});
    match kind {
        "Job" => spec["parallelism"] = replicas.into(),
        "DaemonSet" => {}
        _ => spec["replicas"] = replicas.into(),
    }
    object(if kind == "Job" { "batch/v1" } else { "apps/v1" }, kind, name, json!({"spec": spec}))
}

pub fn budget(app: &str, spec: Value) -> Value {
    let spec = merged(json!({"selector": {"matchLabels": {"app": app}}}), &spec);
    object("policy/v1", "PodDisruptionBudget", app, json!({"spec": spec}))
}

pub fn quota(hard: Value) -> Value {
    object("v1", "ResourceQuota", "team", json!({"spec": {"hard": hard}}))
}

pub fn template(name: &str, spec: Value) -> Value {
    let spec = merged(json!({"allocatable": {"cpu": 4, "memory": "8Gi"}}), &spec);
    object("placement-guard.io/v1alpha1", "NodeTemplate", name, json!({"spec": spec}))
}

pub fn file(objects: &[Value]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, json!({"kind": "List", "items": objects}).to_string()).unwrap();
    file
}

#[derive(Clone)]
pub struct Cluster(pub Vec<Value>);

impl Cluster {
    pub fn of(nodes: &str) -> Self {
        Self(nodes.split(' ').map(|name| node(name, json!({}))).collect())
    }

    pub fn with(mut self, object: Value) -> Self {
        self.0.push(object);
        self
    }

    pub fn deployment(self, name: &str, nodes: &str, spec: Value) -> Self {
        self.running("Deployment", name, nodes, spec)
    }

    /// With a ready pod on each of the nodes, named `name-0` and so on. The node `-` is none.
    pub fn running(mut self, kind: &str, name: &str, nodes: &str, spec: Value) -> Self {
        let nodes: Vec<&str> = nodes.split(' ').collect();
        let workload = workload(kind, name, nodes.len(), spec);
        for (ordinal, node) in nodes.into_iter().enumerate() {
            let mut pod = object("v1", "Pod", &format!("{name}-{ordinal}"), workload["spec"]["template"].clone());
            let mut owner = json!({"kind": kind, "name": name, "controller": true});
            if kind == "Deployment" {
                pod["metadata"]["labels"]["pod-template-hash"] = "v1".into();
                owner = json!({"kind": "ReplicaSet", "name": format!("{name}-v1"), "controller": true});
            }
            if kind != "Pod" {
                pod["metadata"]["ownerReferences"] = json!([owner]);
            }
            if node != "-" {
                pod["spec"]["nodeName"] = node.into();
                pod["status"]["phase"] = "Running".into();
            }
            self.0.push(pod);
        }
        self.0.extend((kind != "Pod").then_some(workload));
        self
    }

    /// Merges the patch into each object of the kind whose name starts so.
    pub fn patch(mut self, kind: &str, name: &str, patch: Value) -> Self {
        let is_meant =
            |one: &&mut Value| one["kind"] == kind && one["metadata"]["name"].as_str().unwrap().starts_with(name);
        assert_ne!(self.0.iter_mut().filter(is_meant).map(|one| json_patch::merge(one, &patch)).count(), 0);
        self
    }

    pub fn label(self, node: &str, labels: Value) -> Self {
        self.patch("Node", node, json!({"metadata": {"labels": labels}}))
    }

    pub fn unready(self, pod: &str) -> Self {
        self.patch("Pod", pod, json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}}))
    }

    pub fn without(mut self, kind: &str) -> Self {
        self.0.retain(|one| one["kind"] != kind);
        self
    }

    /// Gives the pod of a StatefulSet a bound volume, which the nodes with that label reach.
    pub fn volume(self, pod: &str, key: &str, value: &str) -> Self {
        let claim = format!("data-{pod}");
        let terms = json!([{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]);
        let volume = json!({"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}}});
        let bound = json!({"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
            "spec": {"volumeName": claim}, "status": {"phase": "Bound"}});
        self.patch(
            "Pod",
            pod,
            json!({"spec": {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}}),
        )
        .patch("StatefulSet", "", json!({"spec": {"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}}))
        .with(object("v1", "PersistentVolume", &claim, volume))
        .with(object("v1", "PersistentVolumeClaim", &claim, bound))
    }

    pub fn run(&self, arguments: &str) -> Run {
        run(&format!("{arguments} --cluster -"), json!({"kind": "List", "items": self.0}).to_string())
    }

    /// Such as `web: stranded, api: moves`. It also checks that the exit status goes with them.
    pub fn outcomes(&self, scenario: &str) -> String {
        let done = self.run(&format!("what-if {scenario} -o json"));
        let json = done.json();
        let each = |one: &Value| format!("{}: {}", one["name"].as_str().unwrap(), one["outcome"].as_str().unwrap());
        let outcomes = items(&json["results"]).iter().map(each).collect::<Vec<_>>().join(", ");
        assert_eq!(done.status, Some(i32::from(outcomes.contains("blocks") || outcomes.contains("stranded"))));
        outcomes
    }

    #[track_caller]
    pub fn says(&self, scenario: &str, words: &str) {
        let done = self.run(&format!("what-if {scenario}"));
        assert!(done.stdout.contains(words), "no {words:?} in:\n{}{}", done.stdout, done.stderr);
    }
}

pub fn policy(spec: Value) -> Value {
    object("placement-guard.io/v1alpha1", "PlacementPolicy", "tenants", json!({"spec": spec}))
}

/// A class without a provisioner, whose claims have to find a `local_volume`.
pub fn local_class() -> Value {
    let class = json!({"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"});
    object("storage.k8s.io/v1", "StorageClass", "local", class)
}

pub fn local_volume(name: &str, node: &str) -> Value {
    let terms = json!([{"matchExpressions": [{"key": HOST, "operator": "In", "values": [node]}]}]);
    let spec = json!({"storageClassName": "local", "capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"],
        "local": {"path": "/data"}, "nodeAffinity": {"required": {"nodeSelectorTerms": terms}}});
    object("v1", "PersistentVolume", name, json!({"spec": spec, "status": {"phase": "Available"}}))
}

pub fn local_claim_spec() -> Value {
    json!({"storageClassName": "local", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}})
}

/// Gives each replica a claim of its own on a `local_volume`.
pub fn with_local_claims(workload: Value) -> Value {
    if workload["kind"] == "StatefulSet" {
        let claims = json!([{"metadata": {"name": "data"}, "spec": local_claim_spec()}]);
        return merged(workload, &json!({"spec": {"volumeClaimTemplates": claims}}));
    }
    let volumes = json!([{"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": local_claim_spec()}}}]);
    merged(workload, &json!({"spec": {"template": {"spec": {"volumes": volumes}}}}))
}
