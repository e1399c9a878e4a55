//! Nodes that will heal or be added, and what other webhooks may do.

use super::*;
use crate::model::Toleration;
use crate::scheduler::Elastic;
use crate::testing::*;

const POOL: &str = "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: gpu}, spec: {template: {metadata: {labels: {accelerator: a100}},
    spec: {requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}, {key: karpenter.k8s.aws/instance-cpu, operator: Gte, values: ['8']}]}}}}";
const DEVICE_CLASS: &str = "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {extendedResourceName: nvidia.com/gpu}}";
const GPU: &str = "{containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}";

fn template(spec: &str) -> Scene {
    Scene::new().with_object("NodeTemplate", "t", &format!("spec: {spec}"))
}

#[test]
fn a_node_pool_gives_its_own_and_well_known_labels_only() {
    let outline = |label: &str| Scene::new().with(POOL).check(&selecting(label)).outline();
    for possible in [
        "accelerator: a100",
        "topology.kubernetes.io/zone: z",
        "karpenter.sh/nodepool: gpu",
        "karpenter.k8s.aws/instance-cpu: '8'",
    ] {
        assert_eq!(outline(possible), PENDING, "{possible}");
    }
    for impossible in [
        "team: doc",
        "accelerator: h100",
        "kubernetes.io/arch: arm64",
        "karpenter.k8s.aws/instance-cpu: '4'",
        "kubernetes.io/hostname: x",
    ] {
        assert_eq!(outline(impossible), DENIED, "{impossible}");
    }
}

#[test]
fn a_node_template_has_a_size_a_taint_and_a_limit() {
    let big = |cpu: u32| deployment(1, &format!("{{containers: [{{resources: {{limits: {{cpu: {cpu}}}}}}}]}}"));
    assert_eq!(template("{allocatable: {cpu: 16}}").check(&big(16)).outline(), PENDING);
    assert_eq!(template("{allocatable: {cpu: 16}}").check(&big(17)).outline(), DENIED);
    assert_eq!(template("{allocatable: {cpu: 16}}").check(&deployment(1, GPU)).outline(), DENIED);
    assert_eq!(template("{taints: [{key: k, effect: NoSchedule}]}").check(&big(16)).outline(), DENIED);
    assert_eq!(template("{maxNodes: 2}").check(&deployment(4, ONE_PER_NODE)).outline(), PENDING);
    assert_eq!(template("{maxNodes: 2}").check(&deployment(5, ONE_PER_NODE)).outline(), DENIED);
}

#[test]
fn any_other_autoscaler_stops_denials_until_the_list_is_declared_complete() {
    let autoscaler = "{name: ca, namespace: kube-system, labels: {app.kubernetes.io/name: aws-cluster-autoscaler}}";
    for mut scene in [
        Scene::new().with(&status_without_data("kube-system")),
        Scene::new().with_pod(autoscaler, "control", "{}"),
        Scene::new().with_node("gk3-prod-1", "{}", "[]"),
        Scene::new().with_node("n", "{cloud.google.com/gke-nodepool: nap-e2-1}", "[]"),
        Scene::new().with_node("n", "{eks.amazonaws.com/compute-type: fargate}", "[]"),
        Scene::new().with_node("n", "{karpenter.sh/nodepool: unseen}", "[]"),
    ] {
        assert!(scene.check(&deployment(1, TYPO)).finding("pending").help.contains("`placement-guard audit` tells"));
        assert!(crate::review::denials::why_off(&scene.view())[0].remedy.contains("--elastic=false"));
        scene.settings.assumptions.elastic = Elastic::No;
        assert_eq!(scene.check(&deployment(1, TYPO)).outline(), DENIED);
    }
}

#[test]
fn a_virtual_node_excuses_only_the_pods_that_can_use_it() {
    let taints = "[{key: virtual-kubelet.io/provider, value: azure, effect: NoSchedule}]";
    let scene = Scene::new().with_node("aci", "{type: virtual-kubelet}", taints);
    let tolerating =
        |rest: &str| format!("{{tolerations: [{{key: virtual-kubelet.io/provider, operator: Exists}}], {}", &rest[1..]);
    for (replicas, spec) in
        [(1, TYPO.into()), (3, HOST_PORT.into()), (1, tolerating(TYPO)), (1, tolerating(&sized("{limits: {cpu: 5}}")))]
    {
        assert_eq!(scene.check(&deployment(replicas, &spec)).outline(), DENIED, "{spec}");
    }
    let report = scene.check(&deployment(4, &tolerating(HOST_PORT)));
    assert!(report.finding("pending").help.contains("the node aci is virtual"));
}

#[test]
fn no_new_node_cures_a_pod_that_is_tied_to_an_existing_one() {
    let mut scene = Scene::new();
    scene.settings.assumptions.elastic = Elastic::Yes;
    assert_eq!(scene.check(&deployment(1, "{nodeSelector: {kubernetes.io/hostname: control}}")).outline(), DENIED);
    assert_eq!(scene.check(&deployment(1, "{nodeSelector: {kubernetes.io/hostname: next}}")).outline(), PENDING);
    let old = deployment(2, HOST_PORT);
    assert_eq!(scene.running(&old, WORKERS).roll_out(&old).outline(), PENDING);
}

#[test]
fn transient_taints_and_unhealthy_nodes_pass() {
    let taints =
        "[{key: example.com/booting, effect: NoSchedule}, {key: node.cilium.io/agent-not-ready, effect: NoExecute}]";
    let mut scene = Scene::of(&[node("a", "{}", taints)]);
    assert_eq!(scene.check(&deployment(1, "{}")).outline(), DENIED);
    scene.settings.assumptions.transient_taints.push("example.com/*".into());
    assert_eq!(scene.check(&deployment(1, "{}")).outline(), PENDING);

    for status in ["{}", "{capacity: {pods: 9, nvidia.com/gpu: 1}, allocatable: {pods: 9, nvidia.com/gpu: 0}}"] {
        let scene = Scene::new().with_object("Node", "gpu", &format!("status: {status}"));
        assert_eq!(scene.check(&deployment(1, GPU)).outline(), PENDING, "{status}");
    }
}

#[test]
fn a_template_is_not_denied_for_a_taint_that_a_plugin_may_tolerate() {
    let gpu_node = node("gpu", "{}", "[{key: nvidia.com/gpu, value: present, effect: NoSchedule}]");
    let mut scene = Scene::of(&[offering(gpu_node, "nvidia.com/gpu: 4")]);
    assert_eq!(scene.admit(&deployment(1, GPU)).outline(), PENDING);
    assert_eq!(scene.admit(&pod(GPU)).outline(), DENIED);
    let annotated = scene.clone().with(
        r#"{apiVersion: v1, kind: Namespace, metadata: {name: shop, annotations: {scheduler.alpha.kubernetes.io/defaultTolerations: '[{"operator": "Exists"}]'}}}"#,
    );
    assert_eq!(annotated.admit(&deployment(1, "{}")).outline(), PENDING);
    scene.settings.assumed.tolerations.push(Toleration::exists("nvidia.com/gpu", ""));
    assert_eq!(scene.admit(&deployment(1, GPU)).outline(), FITS);
}

#[test]
fn a_resource_may_come_from_elsewhere() {
    let served = Scene::new().with(DEVICE_CLASS);
    assert_eq!(served.check(&deployment(1, GPU)).outline(), UNKNOWN);
    let mut scene = Scene::new();
    scene.settings.assumed.resources.push("nvidia.com/gpu".into());
    assert_eq!(scene.check(&deployment(1, GPU)).outline(), FITS);
    scene.settings.assumed.requests.add("cpu", 5000);
    assert_eq!(scene.check(&deployment(1, GPU)).outline(), DENIED);
}

#[test]
fn a_device_only_narrows_the_nodes() {
    let scene = Scene::new().with(DEVICE_CLASS);
    for device in ["resourceClaims: [{name: c}]", "containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]"] {
        let selecting = |team: &str| deployment(1, &format!("{{{device}, nodeSelector: {{team: {team}}}}}"));
        assert_eq!(scene.admit(&selecting("docs")).outline(), UNKNOWN, "{device}");
        assert!(scene.admit(&selecting("doc")).finding("unschedulable").help.starts_with("Did you mean team=docs"));
        assert_eq!(scene.admit(&selecting("doc")).outline(), DENIED, "{device}");
    }
}

#[test]
fn a_device_class_may_serve_the_surge_of_a_rollout() {
    let gpu_node = offering(node("gpu", "{}", "[]"), "nvidia.com/gpu: 1");
    let old = deployment(1, GPU);
    let scene = Scene::new().with(&gpu_node.to_string()).running(&old, &["gpu"]);
    assert!(!scene.roll_out(&old).is_allowed());
    assert_eq!(scene.with(DEVICE_CLASS).roll_out(&old).outline(), UNKNOWN);
}

#[test]
fn some_pods_are_outside_the_model() {
    for field in ["schedulerName: volcano", "schedulingGates: [{name: g}]", "schedulingGroup: {podGroupName: g}"] {
        let workload = deployment(1, &format!("{{{field}, nodeSelector: {{team: doc}}}}"));
        assert_eq!(Scene::new().admit(&workload).outline(), UNKNOWN, "{field}");
    }
    assert_eq!(Scene::of(&[]).admit(&deployment(1, TYPO)).outline(), UNKNOWN);
}

#[test]
fn a_queue_takes_charge_by_a_label_or_an_annotation_at_any_level() {
    for key in [
        "kueue.x-k8s.io/queue-name",
        "kueue.x-k8s.io/pod-group-name",
        "scheduling.x-k8s.io/pod-group",
        "pod-group.scheduling.sigs.k8s.io",
        "scheduling.k8s.io/group-name",
        "yunikorn.apache.org/task-group-name",
    ] {
        for level in ["", "/spec/jobTemplate", "/spec/jobTemplate/spec/template"] {
            for field in ["labels", "annotations"] {
                let mut queued = workload("CronJob", 1, "{}");
                queued["spec"] = serde_json::json!({"jobTemplate": {"spec": workload("Job", 1, TYPO)["spec"]}});
                assert_eq!(Scene::new().admit(&queued).outline(), DENIED);
                queued.pointer_mut(level).unwrap()["metadata"][field][key] = "q".into();
                assert_eq!(Scene::new().admit(&queued).outline(), UNKNOWN, "{key} in {level}/metadata/{field}");
            }
        }
    }
}
