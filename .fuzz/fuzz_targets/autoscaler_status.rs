//! The text of cluster-autoscaler's status, and the verdicts that rest on its node groups.
#![no_main]

use placement_guard::internals::Engine;
use serde_json::{Value, json};

fn node(name: &str, group: &str) -> Value {
    let labels = json!({"kubernetes.io/hostname": name, "eks.amazonaws.com/nodegroup": group});
    let status = json!({"allocatable": {"cpu": 4, "pods": 9}});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "status": status})
}

fn deployment(replicas: u32, spec: Value) -> Value {
    let spec = json!({"replicas": replicas, "template": {"spec": spec}});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec})
}

libfuzzer_sys::fuzz_target!(|status: &str| {
    let metadata = json!({"name": "cluster-autoscaler-status", "namespace": "kube-system"});
    let status = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"status": status}});
    let items = [node("a", "general"), node("b", "general"), node("c", "batch"), status];
    let engine = Engine::load(json!({"kind": "List", "items": items}).to_string()).unwrap();
    let containers = json!([{"name": "app", "resources": {"requests": {"cpu": 3}}}]);
    engine.verdict(None, &deployment(9, json!({"containers": containers})), false);
    engine.verdict(None, &deployment(1, json!({"containers": containers, "nodeSelector": {"pool": "none"}})), false);
});
