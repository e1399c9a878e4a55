//! The time of a whole review in process, on the cluster that benches/bigcluster.py loads into a real control plane.

use criterion::{Criterion, criterion_group, criterion_main};
use placement_guard::internals::Engine;
use serde_json::{Value, json};

const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

fn term(app: &str, key: &str) -> Value {
    json!({"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key})
}

fn spec(cpu: &str, mut more: Value) -> Value {
    more["containers"] = json!([{"name": "app", "ports": [{"containerPort": 8080}], "resources": {"requests": {"cpu": cpu, "memory": "512Mi"}}}]);
    more
}

fn pod(name: &str, namespace: usize, labels: Value, spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": format!("team-{namespace}"), "labels": labels}, "spec": spec})
}

fn probe(name: &str, cpu: &str, more: Value) -> Value {
    pod(name, 0, json!({"app": name}), spec(cpu, more))
}

fn node(i: usize) -> Value {
    let labels = json!({HOST: format!("node-{i}"), ZONE: format!("zone-{}", i % 3), "pool": format!("pool-{}", i % 20), "kubernetes.io/os": "linux",
        "kubernetes.io/arch": if i.is_multiple_of(4) { "arm64" } else { "amd64" }, "example.com/rack": format!("rack-{}", i / 40)});
    let taints =
        if i % 20 == 19 { json!([{"key": "dedicated", "value": "batch", "effect": "NoSchedule"}]) } else { json!([]) };
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": format!("node-{i}"), "labels": labels}, "spec": {"taints": taints},
        "status": {"allocatable": {"cpu": "15890m", "memory": "62Gi", "pods": "110"}}})
}

fn running_pod(i: usize, nodes: usize) -> Value {
    let number = i / 30;
    let app = format!("app-{}", i / 30);
    let affinity = match number % 10 {
        0 => json!({"podAntiAffinity": {REQUIRED: [term(&app, HOST)]}}),
        1 => json!({"podAntiAffinity": {PREFERRED: [{"weight": 100, "podAffinityTerm": term(&app, HOST)}]}}),
        _ => Value::Null,
    };
    let labels = json!({"app": app, "pod-template-hash": format!("{number:010x}")});
    let spec = spec("250m", json!({"nodeName": format!("node-{}", i % nodes), "affinity": affinity}));
    let mut pod = pod(&format!("{app}-{i}"), number / 10, labels, spec);
    pod["metadata"]["ownerReferences"] =
        json!([{"kind": "ReplicaSet", "name": format!("{app}-{number:010x}"), "controller": true}]);
    pod
}

/// The one that has the 30 pods of this app.
fn deployment_of(number: usize) -> Value {
    let mut pod = running_pod(30 * number, 1);
    pod["spec"]["nodeName"].take();
    let labels = json!({"app": format!("app-{number}")});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": labels["app"], "namespace": pod["metadata"]["namespace"]},
        "spec": {"replicas": 30, "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod["spec"]}}})
}

fn engine(nodes: usize, more: impl IntoIterator<Item = Value>) -> Engine {
    let objects = (0..nodes).map(node).chain((0..30 * nodes).map(|i| running_pod(i, nodes))).chain(more);
    let items: Vec<_> = objects.map(|object| object.to_string()).collect();
    Engine::load(format!(r#"{{"kind": "List", "items": [{}]}}"#, items.join(",")))
        .unwrap_or_else(|error| unreachable!("{error}"))
}

fn spread(app: &str) -> Value {
    let mut constraint = term(app, ZONE);
    constraint["maxSkew"] = 1.into();
    constraint["whenUnsatisfiable"] = "DoNotSchedule".into();
    json!([constraint])
}

fn probes() -> [(&'static str, Value); 6] {
    [
        ("plain", json!({})),
        ("node-selector", json!({"nodeSelector": {"pool": "pool-3"}})),
        ("anti-affinity", json!({"affinity": {"podAntiAffinity": {REQUIRED: [term("anti-affinity", HOST)]}}})),
        ("pod-affinity", json!({"affinity": {"podAffinity": {REQUIRED: [term("app-2", "example.com/rack")]}}})),
        ("spread", json!({"topologySpreadConstraints": spread("spread")})),
        ("too-big", json!({})),
    ]
    .map(|(name, more)| (name, probe(name, if name == "too-big" { "64" } else { "250m" }, more)))
}

fn measure(criterion: &mut Criterion, name: &str, expected: &str, review: impl Fn() -> Option<&'static str>) {
    assert_eq!(review(), Some(expected), "{name}");
    criterion.bench_function(name, |bencher| bencher.iter(&review));
}

fn one_pod(criterion: &mut Criterion) {
    for nodes in [500, 5000] {
        let engine = engine(nodes, []);
        for (name, pod) in probes() {
            let expected = if name == "too-big" { "unschedulable" } else { "fits" };
            measure(criterion, &format!("verdict-{nodes}-{name}"), expected, || engine.verdict(None, &pod, false));
            measure(criterion, &format!("scored-{nodes}-{name}"), expected, || engine.verdict(None, &pod, true));
        }
    }
}

fn thousand_replicas(criterion: &mut Criterion) {
    let rules = json!({"affinity": {"podAntiAffinity": {REQUIRED: [term("wide", HOST)]}}, "topologySpreadConstraints": spread("wide")});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "wide", "namespace": "team-0"}, "spec": {
        "replicas": 1000, "selector": {"matchLabels": {"app": "wide"}},
        "template": {"metadata": {"labels": {"app": "wide"}}, "spec": spec("250m", rules.clone())}}});
    let fresh = engine(5000, []);
    measure(criterion, "deployment-create", "fits", || fresh.verdict(None, &deployment, false));

    let old_pods = (0..5000).filter(|i| i % 20 != 19).take(1000).map(|i| {
        let mut spec = spec("250m", rules.clone());
        spec["nodeName"] = format!("node-{i}").into();
        pod(&format!("wide-{i}"), 0, json!({"app": "wide", "pod-template-hash": "old"}), spec)
    });
    let running = engine(5000, old_pods);
    let mut updated = deployment.clone();
    updated["spec"]["template"]["spec"]["containers"][0]["image"] = "app:2".into();
    measure(criterion, "deployment-rollout", "fits", || running.verdict(Some(&deployment), &updated, false));
    updated["spec"]["replicas"] = 1500.into();
    updated["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "200m".into();
    measure(criterion, "deployment-rollout-with-more", "fits", || running.verdict(Some(&deployment), &updated, false));
}

fn tenfold(criterion: &mut Criterion) {
    let policy = |i: usize| {
        json!({"apiVersion": "placement-guard.io/v1alpha1", "kind": "PlacementPolicy", "metadata": {"name": format!("policy-{i}")}, "spec": {
            "defaults": {"tolerations": [{"key": format!("default-{i}")}]}, "require": {"forbiddenTaints": [{"key": format!("reserved-{i}")}]}}})
    };
    let without_policies = engine(5000, []);
    let plain = probe("plain", "250m", json!({}));
    for size in [10, 100] {
        let with_policies = engine(5000, (0..size).map(policy));
        measure(criterion, &format!("policies-{size}"), "fits", || with_policies.verdict(None, &plain, false));
        let terms: Vec<_> = (0..size).map(|i| term(&format!("app-{}", i % 10), HOST)).collect();
        let tolerations: Vec<_> = (0..size).map(|i| json!({"key": format!("key-{i}")})).collect();
        for (name, more) in [
            ("terms", json!({"affinity": {"podAntiAffinity": {REQUIRED: terms}}})),
            ("tolerations", json!({"tolerations": tolerations})),
        ] {
            let pod = probe(name, "250m", more);
            measure(criterion, &format!("{name}-{size}"), "fits", || without_policies.verdict(None, &pod, false));
        }
    }
}

fn lost_zone(criterion: &mut Criterion) {
    let engine = engine(5000, (0..5000).map(deployment_of));
    assert_eq!(engine.lose(ZONE, "zone-0"), Some(("moves", 50_010)));
    let mut group = criterion.benchmark_group("what-if");
    group.sample_size(10).bench_function("lost-zone", |bencher| bencher.iter(|| engine.lose(ZONE, "zone-0")));
}

criterion_group! {
    name = benches;
    config = Criterion::default().warm_up_time(std::time::Duration::from_millis(200)).measurement_time(std::time::Duration::from_millis(700)).sample_size(30).nresamples(2000);
    targets = one_pod, thousand_replicas, tenfold, lost_zone
}
criterion_main!(benches);
