//! Each row of the table of signs, and what cluster-autoscaler's own pod and nodes show.

use std::collections::BTreeSet;

use super::*;
use crate::cluster::signs::SIGNS;
use crate::review::denials::why_off;
use crate::scheduler::Elastic;
use crate::testing::*;

const GKE: &str = "{cloud.google.com/gke-nodepool: main}";
const NO_QUOTA: &str = "spec: {hard: {pods: 0}}";
const CONTROL_PLANE: &str = "[{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]";

fn with_labelled_node(labels: &str) -> Scene {
    Scene::new().with_node("marked", labels, "[]")
}

fn with_marked_quota(metadata: &str) -> Scene {
    Scene::new().with(&with_metadata(yaml(&manifest("ResourceQuota", "team", NO_QUOTA)), metadata).to_string())
}

fn in_namespace_with(scene: Scene, label: &str) -> Scene {
    scene.with(&format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {{{label}: batch}}}}}}"))
}

fn machine_set(rest: &str) -> Scene {
    let template = "template: {spec: {metadata: {labels: {team: ml}}}}";
    Scene::new().with_object("MachineSet", "ml", &format!("spec: {{replicas: 2, {template}}}, {rest}"))
}

/// For each sign: a scene that shows it, and a workload that is denied without it.
fn examples() -> Vec<(&'static str, Scene, Value)> {
    let typo = || deployment(1, TYPO);
    let gpus = |resource: &str| limited(1, &format!("{resource}: 1"));
    let tainted = |key: &str| Scene::new().with_node("marked", "{}", &format!("[{{key: {key}, effect: NoSchedule}}]"));
    let synced = with_metadata(node("real", "{}", "[]"), "{annotations: {vcluster.loft.sh/managed-labels: a}}");
    let slicing = node("gpu", "{nvidia.com/mig.config: all-1g.5gb, nvidia.com/mig.config.state: pending}", "[]");
    let owner = "{ownerReferences: [{kind: Tenant, name: a, controller: true}]}";
    let of_rancher = "{labels: {resourcequota.management.cattle.io/default-resource-quota: 'true'}}";
    vec![
        (
            "a VerticalPodAutoscaler",
            Scene::new().with_object(
                "VerticalPodAutoscaler",
                "web",
                "spec: {targetRef: {kind: Deployment, name: web}}",
            ),
            limited(1, "cpu: 16"),
        ),
        (
            "the default compute class of its namespace",
            in_namespace_with(Scene::new(), "cloud.google.com/default-compute-class"),
            limited(1, "cpu: 16"),
        ),
        ("cluster-autoscaler", tainted("DeletionCandidateOfClusterAutoscaler"), typo()),
        ("GKE Autopilot", Scene::new().with_node("gk3-prod-1", "{}", "[]"), typo()),
        ("GKE node auto-provisioning", with_labelled_node("{cloud.google.com/gke-nodepool: nap-e2-1}"), typo()),
        ("its compute class", with_labelled_node(GKE), selecting("cloud.google.com/compute-class: large")),
        ("GKE's default ComputeClass", Scene::new().with_object("ComputeClass", "default", ""), typo()),
        ("EKS Fargate", with_labelled_node("{eks.amazonaws.com/compute-type: fargate}"), typo()),
        ("CAST AI", with_labelled_node("{provisioner.cast.ai/node-id: a}"), typo()),
        ("Spot Ocean", with_labelled_node("{spotinst.io/node-lifecycle: spot}"), typo()),
        ("Karpenter, whose NodePools cannot be seen,", with_labelled_node("{karpenter.sh/nodepool: a}"), typo()),
        ("a virtual node provider", with_labelled_node("{type: virtual-kubelet}"), deployment(5, HOST_PORT)),
        ("vcluster's host", Scene::new().with(&synced.to_string()), typo()),
        ("a group of machines", machine_set("status: {readyReplicas: 1}"), selecting("team: ml")),
        ("a cluster without workers", Scene::of(&[node("control", "{}", CONTROL_PLANE)]), typo()),
        ("NVIDIA's GPU operator", with_labelled_node("{nvidia.com/gpu.present: 'true'}"), gpus("nvidia.com/gpu")),
        (
            "NVIDIA's MIG manager",
            Scene::new().with(&offering(slicing, "nvidia.com/gpu: 1").to_string()),
            gpus("nvidia.com/mig-1g.5gb"),
        ),
        (
            "GKE's GPU driver installer",
            with_labelled_node("{cloud.google.com/gke-accelerator: nvidia-l4}"),
            gpus("nvidia.com/gpu"),
        ),
        ("AMD's GPU operator", with_labelled_node("{feature.node.kubernetes.io/amd-gpu: 'true'}"), gpus("amd.com/gpu")),
        ("Capsule", with_marked_quota("{labels: {projectcapsule.dev/pool: solar}}"), deployment(1, "{}")),
        ("the hierarchical namespace controller", with_marked_quota("{name: hrq.hnc.x-k8s.io}"), deployment(1, "{}")),
        ("Rancher", with_marked_quota(of_rancher), deployment(1, "{}")),
        ("the object that owns it", with_marked_quota(owner), deployment(1, "{}")),
        ("vcluster", with_labelled_node("{vcluster.loft.sh/fake-node: 'true'}"), typo()),
    ]
}

#[test]
fn each_sign_lifts_a_denial_and_is_no_all_clear() {
    let examples = examples();
    let tested: BTreeSet<_> = examples.iter().map(|(name, ..)| *name).collect();
    assert_eq!(tested, SIGNS.iter().map(|sign| sign.name).collect());
    for (name, scene, workload) in &examples {
        let report = scene.admit(workload);
        assert!(report.is_allowed() && report.outline() != FITS, "{name}: {}", report.outline());
        let unmarked = if scene.store.cluster().nodes.count() == 3 { Scene::new() } else { with_labelled_node("{}") };
        let is_about_quota = report.quota_trouble.is_some();
        let unmarked = if is_about_quota { unmarked.with_quota(NO_QUOTA) } else { unmarked };
        assert!(!unmarked.admit(workload).is_allowed(), "{name}");
        assert!(!is_about_quota || report.finding("pending").help.contains(name), "{name}");
    }
}

#[test]
fn a_fit_is_unknown_where_a_platform_chooses_or_hides_the_nodes() {
    let classed = in_namespace_with(Scene::new(), "cloud.google.com/default-compute-class-non-daemonset");
    let virtual_cluster = with_labelled_node("{vcluster.loft.sh/fake-node: 'true'}");
    for scene in [&classed, &virtual_cluster] {
        assert_eq!(scene.admit(&deployment(1, "{}")).outline(), UNKNOWN);
        assert_eq!(scene.admit(&workload("DaemonSet", 0, &sized("{limits: {cpu: 5}}"))).outline(), UNKNOWN);
        assert!(!scene.clone().with_quota(NO_QUOTA).admit(&deployment(1, "{}")).is_allowed());
    }
    assert_eq!(classed.admit(&with_metadata(deployment(1, TYPO), "{namespace: other}")).outline(), DENIED);
    assert_eq!(why_off(&virtual_cluster.view())[0].reason, "placeholder_nodes");
}

#[test]
fn machines_on_their_way_excuse_only_what_they_can_run() {
    let scene = machine_set("status: {readyReplicas: 1}");
    let help = scene.admit(&selecting("team: ml")).finding("pending").help.clone();
    assert!(help.ends_with("Not denied because MachineSet shop/ml has machines on their way."), "{help}");
    assert_eq!(scene.admit(&deployment(1, TYPO)).outline(), DENIED);
    assert_eq!(scene.admit(&deployment(3, ONE_PER_NODE)).outline(), PENDING);
    assert_eq!(scene.admit(&deployment(4, ONE_PER_NODE)).outline(), DENIED);
    assert_eq!(machine_set("status: {readyReplicas: 2}").admit(&selecting("team: ml")).outline(), DENIED);
}

#[test]
fn a_machine_deployment_brings_nodes_until_all_are_ready_and_up_to_date() {
    for (status, outline) in [
        ("observedGeneration: 2, replicas: 2, readyReplicas: 2, upToDateReplicas: 2", DENIED),
        ("observedGeneration: 2, replicas: 2, readyReplicas: 1, upToDateReplicas: 2", PENDING),
        ("observedGeneration: 2, replicas: 3, readyReplicas: 2, updatedReplicas: 2", PENDING),
        ("observedGeneration: 1, replicas: 2, readyReplicas: 2, upToDateReplicas: 2", PENDING),
    ] {
        let machines = manifest("MachineDeployment", "ml", &format!("spec: {{replicas: 2}}, status: {{{status}}}"));
        let scene = Scene::new().with(&with_metadata(yaml(&machines), "{generation: 2}").to_string());
        assert_eq!(scene.admit(&selecting("team: ml")).outline(), outline, "{status}");
        assert_eq!(why_off(&scene.view()).is_empty(), outline == DENIED, "{status}");
    }
}

#[test]
fn a_control_plane_awaits_workers_only_if_it_keeps_workloads_off() {
    let role = "{node-role.kubernetes.io/control-plane: ''}";
    for (taints, outline) in
        [(CONTROL_PLANE, PENDING), ("[{key: CriticalAddonsOnly, effect: NoExecute}]", PENDING), ("[]", DENIED)]
    {
        assert_eq!(Scene::of(&[node("control", role, taints)]).admit(&deployment(1, TYPO)).outline(), outline);
    }
    let mut scene = Scene::of(&[node("control", role, CONTROL_PLANE)]);
    assert_eq!(why_off(&scene.view())[0].reason, "no_workers");
    scene.settings.assumptions.elastic = Elastic::No;
    assert_eq!(scene.admit(&deployment(1, "{}")).outline(), DENIED);
}

#[test]
fn a_node_that_awaits_its_devices_excuses_nothing_else() {
    let awaiting = with_labelled_node("{nvidia.com/gpu.present: 'true'}");
    assert_eq!(awaiting.admit(&selecting("nvidia.com/gpu.product: A100")).outline(), PENDING);
    for workload in [limited(1, "amd.com/gpu: 1"), limited(1, "nvidia.com/gpu: 1, cpu: 5"), deployment(4, HOST_PORT)] {
        assert_eq!(awaiting.admit(&workload).outline(), DENIED, "{workload}");
    }
    let ready = node("gpu", "{nvidia.com/gpu.present: 'true', nvidia.com/mig.config: all-disabled}", "[]");
    for scene in [
        Scene::new().with(&offering(ready, "nvidia.com/gpu: 1").to_string()),
        with_labelled_node("{nvidia.com/gpu.present: 'true', nvidia.com/gpu.deploy.device-plugin: 'false'}"),
    ] {
        assert_eq!(scene.admit(&limited(1, "nvidia.com/gpu: 2")).outline(), DENIED);
    }
}

fn with_autoscaler(scene: Scene, namespace: &str, flags: &str) -> Scene {
    let metadata = format!("{{name: ca, namespace: {namespace}, labels: {{app: cluster-autoscaler}}}}");
    let scene = scene.with(&autoscaler_status(&[("general", 2, 5)]).to_string());
    scene.with(&format!(
        "{{apiVersion: v1, kind: Pod, metadata: {metadata}, spec: {{containers: [{{command: [./ca, {flags}]}}]}}}}"
    ))
}

#[test]
fn the_flags_of_cluster_autoscaler_count_unless_a_tenant_may_have_written_them() {
    let booting = Scene::new().with_node("ml", "{team: ml}", "[{key: acme.io/boot, effect: NoSchedule}]");
    for (flags, outline) in [
        ("--v=4", DENIED),
        ("--startup-taint=acme.io/boot", PENDING),
        ("--status-taint, acme.io/boot", PENDING),
        ("--startup-taint-prefix=acme.io/", PENDING),
        ("--startup-taint=acme.io/other", DENIED),
        ("'--nodes=1:5:general'", DENIED),
        ("'--nodes=1:5:general', '--nodes=0:3:new'", PENDING),
        ("--status-config-map-name=second-status", PENDING),
        ("--status-config-map-name=cluster-autoscaler-status", DENIED),
        ("--write-status-configmap=false", PENDING),
    ] {
        let outline_in = |namespace| with_autoscaler(booting.clone(), namespace, flags).admit(&selecting("team: ml"));
        assert_eq!(outline_in("kube-system").outline(), outline, "{flags}");
        assert_eq!(outline_in("shop").outline(), DENIED, "{flags}");
    }
}

#[test]
fn a_group_that_mixes_sizes_or_architectures_may_add_any() {
    for (architecture, cpu, outline) in [("amd64", "3900m", DENIED), ("amd64", "8", PENDING), ("arm64", "4", PENDING)] {
        let member = |name, architecture| node(name, &format!("{{kubernetes.io/arch: {architecture}}}"), "[]");
        let nodes = [member("spot-1", "amd64"), offering(member("spot-2", architecture), &format!("cpu: {cpu}"))];
        let scene = Scene::of(&nodes).with(&autoscaler_status(&[("spot", 2, 5)]).to_string());
        assert_eq!(scene.admit(&limited(1, "cpu: 16")).outline(), outline, "{architecture} {cpu}");
        assert_eq!(scene.admit(&deployment(1, TYPO)).outline(), DENIED);
    }
}

#[test]
fn a_group_of_machines_that_was_changed_adds_nodes_unlike_its_live_ones() {
    let outline = |labels: &str, cores: u32, workload: &Value| {
        let spec = format!("spec: {{template: {{spec: {{metadata: {{labels: {{{labels}}}}}}}}}}}");
        let size = format!("{{annotations: {{machine.openshift.io/vCPU: '{cores}'}}}}");
        let machines = with_metadata(yaml(&manifest("MachineSet", "main", &spec)), &size);
        let status = autoscaler_status(&[("MachineSet/shop/main", 2, 5)]);
        Scene::new().with(&status.to_string()).with(&machines.to_string()).admit(workload).outline()
    };
    assert_eq!(outline("team: ml", 4, &selecting("team: ml")), PENDING);
    assert_eq!(outline("team: docs", 8, &limited(1, "cpu: 6")), PENDING);
    assert_eq!(outline("team: docs", 5, &limited(1, "cpu: 5")), DENIED);
}

#[test]
fn a_pod_that_consumes_a_provisioning_request_is_not_judged() {
    let consuming = with_metadata(pod(TYPO), "{annotations: {autoscaling.x-k8s.io/consume-provisioning-request: a}}");
    assert_eq!(Scene::new().admit(&consuming).outline(), UNKNOWN);
}

#[test]
fn a_denial_says_how_to_get_past_it_for_a_node_that_nothing_announces() {
    let help = |scene: &Scene| scene.admit(&selecting("team: ml")).finding("unschedulable").help.clone();
    assert!(help(&Scene::new()).ends_with("add the annotation placement-guard.io/ignore: unschedulable."));
    let annotated = with_metadata(selecting("team: ml"), "{annotations: {placement-guard.io/ignore: unschedulable}}");
    assert!(Scene::new().admit(&annotated).is_allowed());

    let strict = Scene::new().with_policy("{rules: {unschedulable: Deny}}");
    assert!(help(&strict).ends_with("have that described in a NodeTemplate."));
    let declared = strict.with_object("NodeTemplate", "ml", "spec: {labels: {team: ml}}");
    assert!(declared.admit(&selecting("team: ml")).is_allowed());

    let warning = Scene::new().admit(&deployment(0, TYPO));
    assert!(!warning.finding("unschedulable").help.contains("on its way"));
}

#[test]
fn machines_do_not_count_that_join_another_cluster_or_that_a_template_describes() {
    let own = with_metadata(node("made", "{}", "[]"), "{annotations: {cluster.x-k8s.io/cluster-name: this}}");
    let scene = |cluster: &str| {
        let spec = format!("spec: {{replicas: 1, clusterName: {cluster}}}");
        Scene::new().with(&own.to_string()).with_object("MachineDeployment", "ml", &spec)
    };
    let described = scene("this").with_object("NodeTemplate", "ml", "spec: {nodeGroup: MachineDeployment/shop/ml}");
    for (scene, outline) in [(scene("this"), PENDING), (scene("other"), DENIED), (described, DENIED)] {
        assert_eq!(scene.admit(&deployment(1, TYPO)).outline(), outline);
        assert_eq!(why_off(&scene.view()).is_empty(), outline == DENIED);
    }
}
