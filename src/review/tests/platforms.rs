//! What clouds, autoscalers and add-ons do to nodes and pods.

use super::*;
use crate::testing::*;

fn with_taint(taint: &str) -> Scene {
    Scene::of(&[node("a", "{pool: a}", &format!("[{{{taint}, effect: NoSchedule}}]"))])
}

fn node_pool(spec: &str) -> String {
    manifest("NodePool", "p", &format!("spec: {{template: {{spec: {spec}}}}}"))
}

fn with_pod_named(scene: Scene, namespace: &str, name: &str) -> Scene {
    scene.with_pod(&format!("{{name: p, namespace: {namespace}, labels: {{k8s-app: {name}}}}}"), "control", "{}")
}

#[test]
fn a_taint_passes_by_its_name_or_its_pattern() {
    for taint in [
        "key: node.kubernetes.io/disk-pressure",
        "key: cni.istio.io/not-ready",
        "key: node.gardener.cloud/critical-components-not-ready",
        "key: remediator.kubernetes.azure.com/unschedulable",
        "key: aws-node-termination-handler/spot-itn",
        "key: eks.amazonaws.com/nodegroup, value: unschedulable",
        "key: startup-taint.cluster-autoscaler.kubernetes.io/cache",
        "key: example.com/DriverNotReady",
        "key: example.com/uninitialized",
    ] {
        assert_eq!(with_taint(taint).check(&deployment(1, "{}")).outline(), PENDING, "{taint}");
    }
    for taint in [
        "key: node.kubernetes.io/os, value: windows",
        "key: node.kubernetes.io/role",
        "key: eks.amazonaws.com/nodegroup, value: gpu",
    ] {
        assert_eq!(with_taint(taint).check(&deployment(1, "{}")).outline(), DENIED, "{taint}");
    }
}

#[test]
fn the_startup_taints_of_a_node_pool_pass() {
    let outline = |field: &str| {
        let pool = node_pool(&format!("{{{field}: [{{key: example.com/warming, effect: NoSchedule}}]}}"));
        with_taint("key: example.com/warming").with(&pool).check(&deployment(1, "{nodeSelector: {pool: a}}")).outline()
    };
    assert_eq!(outline("startupTaints"), PENDING);
    assert_eq!(outline("taints"), DENIED);
}

#[test]
fn a_node_pool_gives_the_labels_of_its_own_provider() {
    for (group, key, outline) in [
        ("oci.oraclecloud.com", "oci.oraclecloud.com/fault-domain", PENDING),
        ("karpenter.example.org", "compute.example.org/shape", PENDING),
        ("karpenter.example.org", "example.com/team", DENIED),
        ("karpenter.k8s.aws", "karpenter.k8s.aws/instance-family", PENDING),
        ("karpenter.k8s.aws", "karpenter.sh/capacity-type", PENDING),
        ("karpenter.k8s.aws", "karpenter.azure.com/sku-family", DENIED),
        ("karpenter.k8s.aws", "oci.oraclecloud.com/fault-domain", DENIED),
        ("karpenter.azure.com", "kubernetes.azure.com/mode", PENDING),
        ("karpenter.azure.com", "agentpool", DENIED),
        ("eks.amazonaws.com", "eks.amazonaws.com/instance-family", PENDING),
        ("eks.amazonaws.com", "eks.amazonaws.com/nodegroup", DENIED),
        ("karpenter.k8s.aws", "eks.amazonaws.com/nodegroup", DENIED),
        ("karpenter.k8s.aws", "topology.kubernetes.io/zones", DENIED),
        ("karpenter.k8s.aws", "topology.ebs.csi.aws.com/zone", PENDING),
        ("karpenter.example.org", "karpenter.sh/capacitytype", DENIED),
        ("karpenter.cluster.x-k8s.io", "anything", PENDING),
        ("''", "karpenter.azure.com/sku-family", PENDING),
    ] {
        let scene = Scene::new().with(&node_pool(&format!("{{nodeClassRef: {{group: {group}}}}}")));
        assert_eq!(scene.check(&selecting(&format!("{key}: spot"))).outline(), outline, "{key} under {group}");
    }
}

#[test]
fn gke_tolerates_the_taint_of_the_nodes_that_a_pod_selects() {
    for (label, value, taint) in [
        ("kubernetes.io/arch", "arm64", "kubernetes.io/arch"),
        ("kubernetes.io/os", "windows", "node.kubernetes.io/os"),
    ] {
        let cluster = |pool_label: &str| {
            let taints = format!("[{{key: {taint}, value: {value}, effect: NoSchedule}}]");
            Scene::of(&[node("a", &format!("{{{pool_label}: main, {label}: {value}}}"), &taints)])
        };
        let gke = cluster("cloud.google.com/gke-nodepool");
        let by_selector = format!("{{nodeSelector: {{{label}: {value}}}}}");
        let terms = format!("[{{matchExpressions: [{{key: {label}, operator: In, values: [other, {value}]}}]}}]");
        assert_eq!(gke.admit(&deployment(1, &by_selector)).outline(), FITS);
        assert_eq!(gke.admit(&deployment(1, &required_terms(&terms))).outline(), FITS);
        assert_eq!(gke.admit(&deployment(1, "{}")).outline(), DENIED);
        let term = format!("{{matchExpressions: [{{key: {label}, operator: In, values: [{value}]}}]}}");
        let by_preference =
            format!("{{affinity: {{nodeAffinity: {{PREFERRED: [{{weight: 1, preference: {term}}}]}}}}}}");
        assert!(!gke.admit(&deployment(1, &by_preference)).is_allowed());
        assert_eq!(cluster("pool").admit(&deployment(1, &by_selector)).outline(), DENIED);
    }
}

#[test]
fn cast_ai_and_spot_ocean_add_nodes() {
    for (labels, name) in
        [("{provisioner.cast.ai/managed-by: cast.ai}", "CAST AI"), ("{spotinst.io/node-lifecycle: spot}", "Spot Ocean")]
    {
        let report = Scene::of(&[node("a", labels, "[]")]).check(&deployment(1, TYPO));
        assert!(report.finding("pending").help.contains(name));
    }
}

#[test]
fn an_uninitialized_node_has_yet_to_get_its_providers_labels() {
    let scene = with_taint("key: node.cloudprovider.kubernetes.io/uninitialized");
    for labels in ["{topology.kubernetes.io/zone: a}", "{kubernetes.azure.com/agentpool: a, pool: a}"] {
        let report = scene.check(&deployment(1, &format!("{{nodeSelector: {labels}}}")));
        assert!(report.finding("pending").help.contains("the node a is still starting"), "{labels}");
    }
    for spec in [TYPO, "{nodeSelector: {pool: b}}", "{containers: [{resources: {limits: {cpu: 5}}}]}"] {
        assert_eq!(scene.check(&deployment(1, spec)).outline(), DENIED, "{spec}");
    }
    assert_eq!(scene.check(&deployment(2, HOST_PORT)).outline(), DENIED);
}

#[test]
fn neither_a_look_alike_nor_a_tenant_passes_for_cluster_autoscaler() {
    let outline = |scene: Scene| scene.check(&deployment(1, TYPO)).outline();
    for (namespace, name, expected) in [
        ("openshift-machine-api", "cluster-autoscaler-operator", DENIED),
        ("kube-system", "cluster-autoscaler-overprovisioning", DENIED),
        ("shop", "cluster-autoscaler", DENIED),
        ("openshift-machine-api", "cluster-autoscaler", PENDING),
        ("autoscaling", "aws-cluster-autoscaler", PENDING),
    ] {
        assert_eq!(outline(with_pod_named(Scene::new(), namespace, name)), expected, "{name} in {namespace}");
    }
    let report = Scene::new().with(&status_without_data("shop")).check(&deployment(1, TYPO));
    assert_eq!(report.outline(), DENIED);
    assert!(report.findings[0].help.contains("tell placement-guard its namespace"));

    let mut both = with_pod_named(Scene::new().with(&status_without_data("tools")), "tools", "cluster-autoscaler");
    assert_eq!(outline(both.clone()), PENDING);
    both.settings.assumptions.autoscaler_namespaces.push("infra".into());
    assert_eq!(outline(both.clone()), DENIED);
    assert_eq!(outline(both.with(&status_without_data("infra"))), PENDING);
}
