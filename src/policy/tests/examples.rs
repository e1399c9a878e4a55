//! Each policy in examples/policies does what its comment says.

use crate::review::Report;
use crate::source::manifests::read_policies;
use crate::testing::*;

/// Adds a tenant, a spot and a GPU node to the usual three.
fn scene(example: &str, namespace_labels: &str) -> Scene {
    let mut scene = Scene::new()
        .with(&format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {namespace_labels}}}}}"));
    for (name, labels, taint) in [
        ("tenant", "{pool: tenant}", "key: pool, value: tenant"),
        ("spot", "{capacity-type: spot}", "key: spot"),
        ("gpu", "{}", "key: nvidia.com/gpu"),
    ] {
        scene = scene.with(&node(name, labels, &format!("[{{{taint}, effect: NoSchedule}}]")).to_string());
    }
    scene.policies = read_policies(&[format!("examples/policies/{example}.yaml").into()]).unwrap();
    scene
}

fn nodes(scene: &Scene, report: &Report) -> Vec<String> {
    assert_eq!(report.outline(), "fits:");
    report.placements.iter().map(|node| scene.store.cluster().nodes.name(*node).to_owned()).collect()
}

#[test]
fn tenant_pool() {
    let tenant = scene("tenant-pool", "{tier: tenant}");
    let other = scene("tenant-pool", "{}");
    assert_eq!(nodes(&tenant, &tenant.check(&deployment(1, "{}"))), ["tenant"]);
    assert_eq!(nodes(&other, &other.check(&deployment(1, "{}"))), ["worker-1"]);
    tenant.check(&deployment(1, "{nodeSelector: {pool: other}}")).finding("policy");
}

#[test]
fn keep_off_control_plane() {
    let workload = deployment(1, "{tolerations: [{key: node-role.kubernetes.io/control-plane}]}");
    assert_eq!(scene("keep-off-control-plane", "{}").check(&workload).outline(), "fits: policy=deny");
    assert_eq!(scene("keep-off-control-plane", "{tier: platform}").check(&workload).outline(), "fits:");
}

#[test]
fn reserved_gpu_pool() {
    let workload = deployment(1, "{tolerations: [{key: nvidia.com/gpu, operator: Exists}]}");
    assert_eq!(scene("reserved-gpu-pool", "{}").check(&workload).outline(), "fits: policy=deny");
    assert_eq!(scene("reserved-gpu-pool", "{gpu: allowed}").check(&workload).outline(), "fits:");
}

#[test]
fn spot_tolerations() {
    let scene = scene("spot-tolerations", "{}");
    let mut workload = deployment(1, "{}");
    assert_eq!(nodes(&scene, &scene.check(&workload)), ["worker-1"]);
    workload["spec"]["template"]["metadata"]["labels"]["interruptible"] = "true".into();
    assert_eq!(nodes(&scene, &scene.check(&workload)), ["spot"]);
}

#[test]
fn zone_spread() {
    let scene = scene("zone-spread", "{tier: production}");
    let outlines = [2, 3].map(|replicas| scene.check(&deployment(replicas, "{}")).outline());
    assert_eq!(outlines, ["fits:", "fits: policy=deny"]);
}

#[test]
fn replicas_apart() {
    let busy = "{containers: [{resources: {requests: {cpu: 3, memory: 7Gi}}}]}";
    let scene = scene("replicas-apart", "{}").with_pod("{name: busy}", "worker-2", busy);
    assert_eq!(nodes(&scene, &scene.check(&workload("Job", 2, "{}"))), ["worker-1", "worker-2"]);
}
