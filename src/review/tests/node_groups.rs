//! What cluster-autoscaler's status proves of the nodes to come.

use serde_json::Value;

use super::*;
use crate::cluster::kinds::node as node_kind;
use crate::model::Json;
use crate::testing::*;

fn with_groups(scene: Scene, groups: &[(&str, u32, u32)]) -> Scene {
    scene.with(&autoscaler_status(groups).to_string())
}

/// Both workers are in a group that may have five nodes.
fn growing() -> Scene {
    with_groups(Scene::new(), &[("general", 2, 5)])
}

fn one_node(labels: &str) -> Scene {
    with_groups(Scene::of(&[node("a", labels, "[]")]), &[("general", 1, 5)])
}

fn template(spec: &str) -> String {
    manifest("NodeTemplate", "t", &format!("spec: {spec}"))
}

fn one_per(key: &str, replicas: u32) -> Value {
    deployment(replicas, &ONE_PER_NODE.replace("kubernetes.io/hostname", key))
}

fn why_not_denied(scene: &Scene) -> String {
    let report = scene.admit(&deployment(1, TYPO));
    assert_eq!(report.outline(), PENDING);
    report.findings[0].help.clone()
}

#[test]
fn a_new_node_is_like_a_live_one() {
    for spec in [
        TYPO,
        "{nodeSelector: {taem: docs}}",
        "{nodeSelector: {kubernetes.io/os: windows}}",
        "{nodeSelector: {node-role.kubernetes.io/control-plane: ''}}",
        "{nodeSelector: {kubernetes.io/hostname: worker-3}}",
        "{nodeName: worker-3}",
        &sized("{limits: {cpu: 5}}"),
        &sized("{limits: {nvidia.com/gpu: 1}}"),
    ] {
        let report = growing().admit(&deployment(1, spec));
        assert!(!report.is_allowed(), "{spec}");
        assert!(report.finding("unschedulable").message.ends_with("like those that its groups have."), "{spec}");
    }
    let report = growing().admit(&deployment(3, ONE_PER_NODE));
    assert_eq!(report.finding("pending").help, "cluster-autoscaler may add a node like worker-1 for it.");
}

#[test]
fn the_groups_end_at_their_maximum() {
    assert_eq!(growing().admit(&deployment(5, HOST_PORT)).outline(), PENDING);
    assert!(growing().admit(&deployment(6, HOST_PORT)).finding("unschedulable").message.ends_with("only 3 nodes."));
    let full = with_groups(Scene::new(), &[("general", 2, 2), ("retired", 0, 0)]);
    assert!(full.admit(&deployment(3, HOST_PORT)).finding("unschedulable").message.ends_with("at their maximum."));

    let old = deployment(2, HOST_PORT);
    let rollout = |scene: Scene| scene.running(&old, WORKERS).roll_out(&old);
    assert_eq!(rollout(growing()).outline(), PENDING);
    assert!(!rollout(full).is_allowed());
}

#[test]
fn a_group_whose_nodes_are_named_after_it_adds_only_their_like() {
    let nodes = [("general-a1", "{}"), ("ml-b2", "{team: ml}"), ("ml-c3", "{team: ml}"), ("static", "{team: ops}")];
    let scene = Scene::of(&nodes.map(|(name, labels)| node(name, labels, "[]")));
    let outline = |groups: &[(&str, u32, u32)], team: &str, replicas: u32| {
        let spec = HOST_PORT.replacen('{', &format!("{{nodeSelector: {{team: {team}}}, "), 1);
        with_groups(scene.clone(), groups).admit(&deployment(replicas, &spec)).outline()
    };
    let named = [("general", 1, 9), ("ml", 2, 3)];
    assert_eq!(outline(&named, "ml", 3), PENDING);
    assert_eq!(outline(&named, "ml", 4), DENIED);
    assert_eq!(outline(&named, "ops", 2), DENIED);
    for unclear in [[("general", 2, 10), ("ml", 2, 3)], [("other", 1, 9), ("ml", 2, 3)]] {
        assert_eq!(outline(&unclear, "ml", 11), PENDING);
        assert_eq!(outline(&unclear, "ml", 12), DENIED);
    }
}

#[test]
fn what_may_differ_within_a_group_is_left_open() {
    let scene = one_node(
        "{topology.kubernetes.io/region: eu-west-1, topology.kubernetes.io/zone: eu-west-1a, topology.ebs.csi.aws.com/zone: eu-west-1a,
        node.kubernetes.io/lifecycle: normal, kubernetes.io/arch: amd64, openebs.io/nodename: a, rack: r1}",
    );
    for (label, outline) in [
        ("topology.kubernetes.io/zone: eu-west-1c", PENDING),
        ("topology.ebs.csi.aws.com/zone: eu-west-1c", PENDING),
        ("node.kubernetes.io/instance-type: m5a.large", PENDING),
        ("node.kubernetes.io/lifecycle: spot", PENDING),
        ("topology.kubernetes.io/zone: us-east-1a", DENIED),
        ("topology.kubernetes.io/region: us-east-1", DENIED),
        ("topology.kubernetes.io/zones: eu-west-1a", DENIED),
        ("kubernetes.io/arch: arm64", DENIED),
    ] {
        assert_eq!(scene.admit(&selecting(label)).outline(), outline, "{label}");
    }
    for key in ["topology.kubernetes.io/zone", "openebs.io/nodename", "rack"] {
        assert_eq!(scene.admit(&one_per(key, 3)).outline(), PENDING, "{key}");
    }
    let elsewhere = one_node("{topology.kubernetes.io/region: westeurope, topology.kubernetes.io/zone: '0'}");
    assert_eq!(elsewhere.admit(&selecting("topology.kubernetes.io/zone: '1'")).outline(), PENDING);
}

#[test]
fn a_full_group_may_get_its_next_node_in_another_zone_unless_it_is_fixed() {
    let mut status = autoscaler_status(&[("general", 2, 2)]);
    let outline = |status: &Value| {
        Scene::new().with(&status.to_string()).admit(&selecting("topology.kubernetes.io/zone: c")).outline()
    };
    assert_eq!(outline(&status), PENDING);
    status["data"]["status"] =
        status["data"]["status"].text().replace("maxSize: 2", "maxSize: 2\n    minSize: 2").into();
    assert_eq!(outline(&status), DENIED);
}

#[test]
fn a_new_node_does_not_have_the_troubles_of_its_model() {
    let taints = "[{key: ToBeDeletedByClusterAutoscaler, value: '17', effect: NoSchedule}, {key: node.kubernetes.io/not-ready, effect: NoExecute}]";
    let scene = with_groups(Scene::of(&[node("a", "{}", taints)]), &[("general", 1, 5)]);
    assert_eq!(scene.admit(&deployment(5, HOST_PORT)).outline(), PENDING);
}

#[test]
fn the_nodes_of_karpenter_are_no_models() {
    let pool = "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: fixed}, spec: {replicas: 1}}";
    let scene = growing().with(pool).with_node("k", "{karpenter.sh/nodepool: fixed}", "[]");
    let spec = HOST_PORT.replacen('{', "{nodeSelector: {karpenter.sh/nodepool: fixed}, ", 1);
    assert_eq!(scene.admit(&deployment(2, &spec)).outline(), DENIED);
}

#[test]
fn an_empty_group_is_named_until_a_template_declares_it() {
    let mut scene = with_groups(Scene::new(), &[("general", 2, 5), ("aks-gpus-123-vmss", 0, 5), ("batch", 0, 5)]);
    assert!(why_not_denied(&scene).contains("the node groups aks-gpus-123-vmss, batch are empty"));
    assert!(why_not_denied(&scene).contains("spec.nodeGroup"));
    assert!(why_not_denied(&scene.clone().with(&template("{labels: {team: ml}}"))).contains("batch are empty"));
    scene = scene.with(&template("{nodeGroup: aks-gpus-*, labels: {team: ml}}"));
    assert!(why_not_denied(&scene).contains("the node group batch is empty"));
    scene.settings.redacts_nodes = true;
    assert!(!why_not_denied(&scene).contains("batch"));

    let scene = scene.with(&template("{nodeGroup: batch}").replace("name: t", "name: u"));
    assert_eq!(scene.admit(&deployment(1, TYPO)).outline(), DENIED);
    assert_eq!(scene.admit(&selecting("team: ml")).outline(), PENDING);
}

#[test]
fn the_status_may_have_a_higher_maximum_than_the_template() {
    let scene = with_groups(Scene::new(), &[("general", 2, 2), ("batch", 0, 5)]);
    let scene = scene.with(&template("{nodeGroup: batch, maxNodes: 1}"));
    assert_eq!(scene.admit(&deployment(7, HOST_PORT)).outline(), PENDING);
    assert_eq!(scene.admit(&deployment(8, HOST_PORT)).outline(), DENIED);
}

#[test]
fn a_template_of_a_live_group_is_no_larger_than_the_nodes_unless_it_says_so() {
    let big = limited(1, "cpu: 5");
    for (spec, outline) in [
        ("{nodeGroup: general}", DENIED),
        ("{nodeGroup: general, allocatable: {cpu: 8}}", PENDING),
        ("{nodeGroup: not-listed-yet}", PENDING),
    ] {
        assert_eq!(growing().with(&template(spec)).admit(&big).outline(), outline, "{spec}");
    }
    let open = template("{nodeGroup: general, otherLabels: ['*'], allocatable: {pods: 9}, otherResources: ['*']}");
    for workload in [deployment(1, TYPO), limited(1, "nvidia.com/gpu: 1")] {
        assert_eq!(growing().with(&open).admit(&workload).outline(), DENIED);
        assert_eq!(with_groups(Scene::new(), &[("general", 0, 5)]).with(&open).admit(&workload).outline(), PENDING);
    }
    let relabelled = growing().with(&template("{nodeGroup: general, labels: {team: new}}"));
    assert_eq!(relabelled.admit(&selecting("team: new")).outline(), PENDING);
}

#[test]
fn a_status_that_cannot_be_relied_on_proves_nothing() {
    let good = autoscaler_status(&[("general", 2, 5)]);
    let text = good["data"]["status"].text();
    let bomb: String = (0..40).map(|n| format!("a{}: &a{0} [*a{n}, *a{n}]\n", n + 1)).collect();
    let old_format = "Cluster-autoscaler status at 2024-01-01 12:00:00 +0000 UTC:\nCluster-wide:\n  Health: Healthy";
    for (status, said) in [
        (text.replace("Running", "Initializing"), "still starting"),
        (old_format.into(), "format of 1.30"),
        (text.replace("maxSize", "limit"), "format of 1.30"),
        (text.replace("maxSize: 5", "maxSize: -1"), "format of 1.30"),
        (text.replace("nodeGroups", "groups"), "format of 1.30"),
        (format!("a0: &a0 x\n{bomb}nodeGroups: *a40"), "format of 1.30"),
        ("[".repeat(100_000), "format of 1.30"),
        (text.replace("total: 2", "total: 4"), "counts nodes that we do not see"),
    ] {
        let mut config_map = good.clone();
        config_map["data"]["status"] = status.into();
        assert!(why_not_denied(&Scene::new().with(&config_map.to_string())).contains(said), "{said}");
    }
    let second =
        growing().with_pod("{name: p, namespace: autoscaler, labels: {app: cluster-autoscaler}}", "control", "{}");
    assert_eq!(second.admit(&deployment(1, TYPO)).outline(), DENIED);
    assert!(why_not_denied(&second.with(&status_without_data("autoscaler"))).contains("format of 1.30"));
}

#[test]
fn a_status_elsewhere_does_not_speak_for_an_autoscaler_that_writes_none() {
    let scene = Scene::new()
        .with_pod("{name: p, namespace: kube-system, labels: {app: cluster-autoscaler}}", "control", "{}")
        .with(&autoscaler_status(&[("general", 2, 5)]).to_string().replace("kube-system", "tenant-system"));
    assert!(why_not_denied(&scene).contains("ConfigMap is missing"));
}

#[test]
fn on_a_live_cluster_the_status_has_to_be_current() {
    let at = |time: &str, mut scene: Scene| {
        scene.store.set_clock(humantime::parse_rfc3339(time).unwrap());
        scene.admit(&deployment(1, TYPO)).outline()
    };
    assert_eq!(at("2026-01-01T12:04:59Z", growing()), DENIED);
    assert_eq!(at("2026-01-01T12:05:01Z", growing()), PENDING);
    assert_eq!(at("2026-01-01T11:54:00Z", growing()), PENDING);
    let mut failing = autoscaler_status(&[("general", 2, 5)]);
    let probed = "clusterWide:\n  health:\n    lastProbeTime: '2026-01-01T11:00:00Z'\n";
    failing["data"]["status"] = failing["data"]["status"].text().replace("clusterWide:\n  health:\n", probed).into();
    assert_eq!(at(NOON, Scene::new().with(&failing.to_string())), PENDING);
}

#[test]
fn on_gke_the_administrator_has_to_rule_out_auto_provisioning() {
    let mut scene = one_node("{cloud.google.com/gke-nodepool: default-pool}");
    assert!(why_not_denied(&scene).contains("if node auto-provisioning is on"));
    scene.settings.assumptions.rules_out_auto_provisioning = true;
    assert_eq!(scene.admit(&deployment(1, TYPO)).outline(), DENIED);
    let scene = scene.with_node("b", "{cloud.google.com/gke-nodepool: nap-e2-1}", "[]");
    assert!(why_not_denied(&scene).contains("GKE node auto-provisioning may add any node"));
}

#[test]
fn a_group_whose_last_node_has_just_left_can_grow_again() {
    let nodes = [node("a", "{}", "[]"), node("last", "{team: ml}", "[]")];
    let mut scene = at_minute(with_groups(Scene::of(&nodes), &[("general", 1, 1), ("ml", 1, 9)]), 0);
    scene.store.remove(&node_kind::KIND, "", "last");
    let spec = HOST_PORT.replacen('{', "{nodeSelector: {team: ml}, ", 1);
    assert_eq!(scene.admit(&deployment(9, &spec)).outline(), PENDING);
    assert_eq!(scene.admit(&deployment(1, TYPO)).outline(), DENIED);
}

#[test]
fn the_first_node_of_a_group_may_yet_be_labelled_by_a_daemon() {
    let mut first = node("first", "{team: ml}", "[]");
    first["metadata"]["creationTimestamp"] = NOON.into();
    let outline = |minutes: u64, labels: &str| {
        let scene = with_groups(Scene::new().with(&first.to_string()), &[("general", 2, 5), ("ml", 1, 5)]);
        at_minute(scene, minutes).admit(&selecting(labels)).outline()
    };
    assert_eq!(outline(1, "team: ml, nvidia.com/gpu.product: A10G"), PENDING);
    assert_eq!(outline(1, "team: lm"), DENIED);
    assert_eq!(outline(11, "team: ml, nvidia.com/gpu.product: A10G"), DENIED);
}

#[test]
fn five_thousand_nodes_in_a_hundred_groups_fit_in_the_budget() {
    let nodes: Vec<Value> = (0..5000)
        .map(|index| {
            let mut node = node(&format!("n{index}"), &format!("{{pool: p{}, serial: s{index}}}", index % 100), "[]");
            for extra in 0..30 {
                node["metadata"]["labels"][format!("example.com/l{extra}")] = "x".into();
            }
            node["status"]["allocatable"]["memory"] = format!("{}Ki", 8_000_000 + index).into();
            node
        })
        .collect();
    let names: Vec<String> = (0..100).map(|index| format!("p{index}")).collect();
    let groups: Vec<_> = names.iter().map(|name| (name.as_str(), 50, 60)).collect();
    let scene = with_groups(Scene::of(&nodes), &groups);
    assert_eq!(scene.store.cluster().nodes.models().len(), 100);
    assert_eq!(scene.admit(&deployment(1, TYPO)).outline(), DENIED);
}

#[test]
fn the_taints_of_a_cordoned_node_count_only_if_a_node_like_it_has_them() {
    let tainted = |name: &str| node(name, "{team: ml}", "[{key: maintenance, effect: NoSchedule}]");
    let cordoned = patched(tainted("ml-a"), "{spec: {unschedulable: true}}");
    let outline = |nodes: &[Value]| {
        with_groups(Scene::of(nodes), &[("ml", nodes.len() as u32, 5)]).admit(&selecting("team: ml")).outline()
    };
    assert_eq!(outline(std::slice::from_ref(&cordoned)), PENDING);
    assert_eq!(outline(&[cordoned, tainted("ml-b")]), DENIED);
}

#[test]
fn a_full_group_may_replace_the_nodes_that_are_of_no_use_to_the_pod() {
    let large = offering(node("ml-c", "{}", "[]"), "example.com/fpga: 1");
    let scene = Scene::of(&[node("ml-a", "{}", "[]"), node("ml-b", "{}", "[]"), large]);
    for group in ["ml", "named-otherwise"] {
        let scene = with_groups(scene.clone(), &[(group, 3, 3)]);
        let outline = |replicas| scene.admit(&limited(replicas, "example.com/fpga: 1")).outline();
        assert_eq!([outline(3), outline(4)], [PENDING, DENIED], "{group}");
    }
}

#[test]
fn a_compute_class_may_bring_any_node_even_without_auto_provisioning() {
    let mut scene = one_node("{cloud.google.com/gke-nodepool: default-pool}");
    scene.settings.assumptions.rules_out_auto_provisioning = true;
    let of_class = selecting("cloud.google.com/compute-class: autopilot");
    assert_eq!(scene.admit(&of_class).outline(), PENDING);
    assert_eq!(growing().admit(&of_class).outline(), DENIED);
}

#[test]
fn a_group_of_kops_may_add_a_spot_node() {
    let on_spot = selecting("node-role.kubernetes.io/spot-worker: 'true'");
    assert_eq!(one_node("{kops.k8s.io/instancegroup: nodes}").admit(&on_spot).outline(), PENDING);
    assert_eq!(one_node("{}").admit(&on_spot).outline(), DENIED);
}
