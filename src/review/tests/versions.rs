//! What differs between versions of Kubernetes.

use super::*;
use crate::model::Version;
use crate::testing::*;

/// As in a dump from kubectl.
fn without_version(kubelet: &str) -> Scene {
    let mut only = node("only", "{}", "[]");
    only["status"]["nodeInfo"]["kubeletVersion"] = kubelet.into();
    let mut scene = Scene::of(&[only]);
    scene.store.set_version(None);
    scene
}

#[test]
fn pod_level_resources_and_the_host_ports_of_sidecars_count_from_1_34() {
    for spec in
        ["{resources: {requests: {cpu: 8}}}", "{initContainers: [{restartPolicy: Always, ports: [{hostPort: 80}]}]}"]
    {
        let workload = deployment(3, spec);
        assert_eq!(Scene::new().on(34).check(&workload).outline(), DENIED);
        assert_eq!(Scene::new().on(33).check(&workload).outline(), FITS);
        assert_eq!(without_version("v1.33.4-eks-1").check(&workload).outline(), "unknown: unschedulable=warn");
        assert_eq!(without_version("v1.34.1+k3s1").check(&workload).outline(), DENIED);
    }
}

#[test]
fn what_every_release_agrees_on_is_denied_without_a_version() {
    let workload = deployment(1, "{resources: {requests: {cpu: 1}}, nodeSelector: {team: doc}}");
    assert_eq!(without_version("v1.33.4").check(&workload).outline(), DENIED);
}

#[test]
fn the_namespace_selector_fault_denies_only_on_a_release_that_is_known_to_have_it() {
    let spec = "{affinity: {podAntiAffinity: {REQUIRED: [{topologyKey: kubernetes.io/hostname, labelSelector: {},
        namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [shop]}]}}]}}}";
    let old = deployment(2, spec);
    let rolls_out = "fits: selector-matches-nothing=warn";
    let in_doubt = "unknown: rollout-deadlock=warn";
    for (minor, patch, outline) in [
        (33, Some(4), rolls_out),
        (34, Some(3), DEADLOCK),
        (34, Some(9), in_doubt),
        (34, None, in_doubt),
        (35, Some(4), DEADLOCK),
        (36, Some(0), in_doubt),
        (37, Some(0), rolls_out),
    ] {
        let mut scene = Scene::new().running(&old, WORKERS);
        scene.store.set_version(Some(Version { minor, patch }));
        assert_eq!(scene.roll_out(&old).outline(), outline, "1.{minor}.{patch:?}");
    }
}

#[test]
fn a_fit_that_needs_the_namespace_selector_fault_is_no_all_clear() {
    let beside_db = deployment(1, "{affinity: {podAffinity: {REQUIRED: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}},
          namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [shop]}]}}]}}}");
    let scene = Scene::new().with_pod("{name: db, labels: {app: db}}", "worker-1", "{}");
    assert_eq!(scene.admit(&beside_db).outline(), FITS);
    assert_eq!(scene.clone().on(36).admit(&beside_db).outline(), UNKNOWN);
    assert_eq!(scene.on(37).admit(&beside_db).outline(), PENDING);
}

#[test]
fn from_1_37_a_limit_range_comes_before_the_default_of_a_pod_level_request() {
    let scene = Scene::new().with_limit_range("limits", "{type: Container, defaultRequest: {cpu: 100m}}");
    let workload = deployment(3, "{containers: [{name: app}], resources: {limits: {cpu: 3}}}");
    assert_eq!(scene.clone().on(36).check(&workload).outline(), DENIED);
    let mut dump = scene.clone();
    dump.store.set_version(None);
    assert_eq!(dump.check(&workload).outline(), "unknown: unschedulable=warn");
    assert_eq!(scene.on(37).check(&workload).outline(), FITS);
}

#[test]
fn a_limit_range_checks_the_pod_level_limit_and_not_the_containers_sum() {
    let scene = Scene::new().with_limit_range("limits", "{type: Pod, max: {cpu: 3}}");
    let limited = |cpu: u32| {
        let container = "{resources: {requests: {cpu: 100m}, limits: {cpu: 2}}}";
        deployment(1, &format!("{{containers: [{container}, {container}], resources: {{limits: {{cpu: {cpu}}}}}}}"))
    };
    assert_eq!(scene.check(&limited(3)).outline(), FITS);
    assert!(scene.check(&limited(5)).finding("pods-rejected").message.contains("its cpu limit of 5"));
    assert!(scene.on(33).check(&limited(3)).finding("pods-rejected").message.contains("its cpu limit of 4"));
}

#[test]
fn from_1_36_a_pod_waits_for_a_node_that_declares_its_features() {
    let restarts_all = "{containers: [{restartPolicyRules: [{action: RestartAllContainers}]}]}";
    for (spec, feature) in [
        (restarts_all, "RestartAllContainersOnContainerExits"),
        ("{hostNetwork: true, hostUsers: false}", "UserNamespacesHostNetworkSupport"),
    ] {
        let workload = deployment(1, spec);
        assert_eq!(Scene::new().on(35).check(&workload).outline(), FITS);
        assert!(Scene::new().on(36).check(&workload).finding("pending").message.contains(feature));
        let mut upgraded = node("upgraded", "{}", "[]");
        upgraded["status"]["declaredFeatures"] = [feature].as_slice().into();
        assert_eq!(Scene::new().on(36).with(&upgraded.to_string()).check(&workload).outline(), FITS);
    }
}

#[test]
fn from_1_36_a_node_scores_by_how_much_the_pod_improves_its_balance() {
    let requesting = |requests: &str| format!("{{containers: [{{resources: {{requests: {requests}}}}}]}}");
    // Both are as full. The pod leaves a the better balanced, but improves only b.
    let scene = Scene::of(&[node("a", "{}", "[]"), node("b", "{}", "[]")])
        .with_pod("{name: even}", "a", &requesting("{cpu: 1, memory: 3Gi}"))
        .with_pod("{name: lopsided}", "b", &requesting("{cpu: 1m, memory: 5Gi}"));
    let chosen = |minor: u32| {
        let scene = scene.clone().on(minor);
        let report = scene.check(&pod(&requesting("{cpu: 1, memory: 1Mi}")));
        scene.store.cluster().nodes.name(report.placements[0]).to_owned()
    };
    assert_eq!([chosen(35), chosen(36)], ["a", "b"]);
}

#[test]
fn a_stateful_set_with_an_unready_old_pod_is_not_proved_stuck() {
    let parallel = |spec: &str| patched(workload("StatefulSet", 2, spec), "{spec: {podManagementPolicy: Parallel}}");
    let old = parallel("{}");
    let apart_from_old = "{affinity: {podAntiAffinity: {REQUIRED: [{topologyKey: kubernetes.io/os,
        labelSelector: {matchLabels: {app: web}}, mismatchLabelKeys: [controller-revision-hash]}]}}}";
    let new = parallel(apart_from_old);
    let scene = Scene::new().on(37).running(&old, WORKERS);
    assert_eq!(scene.update(&old, &new).outline(), DEADLOCK);
    let unready = scene.with(
        "{apiVersion: v1, kind: Pod, metadata: {name: web-0, namespace: shop, labels: {app: web, controller-revision-hash: v1}},
          spec: {nodeName: worker-1}, status: {conditions: [{type: Ready, status: 'False'}]}}",
    );
    assert_eq!(unready.update(&old, &new).outline(), PENDING);
}

#[test]
fn from_1_37_empty_pod_level_resources_leave_the_qos_class_to_the_containers() {
    let scene = Scene::new().with_quota("spec: {hard: {pods: 0}, scopes: [BestEffort]}");
    let workload = deployment(1, "{containers: [{resources: {requests: {cpu: 1}}}], resources: {}}");
    assert!(!scene.clone().on(36).check(&workload).is_allowed());
    let mut dump = scene.clone();
    dump.store.set_version(None);
    assert_eq!(dump.check(&workload).outline(), "unknown: quota=warn");
    assert_eq!(scene.on(37).check(&workload).outline(), FITS);
}

#[test]
fn from_1_37_a_pod_level_limit_is_at_least_the_pods_request() {
    let workload = deployment(1, "{containers: [{resources: {limits: {cpu: 1}}}], resources: {requests: {cpu: 2}}}");
    let metered = Scene::new().with_quota("spec: {hard: {limits.cpu: 1500m}}");
    assert!(metered.clone().on(36).check(&workload).is_allowed());
    assert_eq!(metered.on(37).check(&workload).outline(), "unschedulable: quota=deny");
    let bounded = Scene::new().with_limit_range("limits", "{type: Pod, min: {cpu: 1500m}}");
    assert!(!bounded.clone().on(36).check(&workload).is_allowed());
    assert_eq!(bounded.on(37).check(&workload).outline(), FITS);
}

#[test]
fn from_1_38_an_empty_selector_counts_pods_and_an_init_container_keeps_within_the_pods_limit() {
    let spread = format!("{{{}}}", HOST_SPREAD.replace("{matchLabels: {app: web}}", "{}"));
    let setup =
        "{initContainers: [{resources: {requests: {cpu: 1}, limits: {cpu: 3}}}], resources: {limits: {cpu: 2}}}";
    for workload in [deployment(3, &spread), deployment(1, setup)] {
        assert!(Scene::new().on(37).check(&workload).is_allowed(), "{workload}");
        assert!(!Scene::new().on(38).check(&workload).is_allowed(), "{workload}");
    }
}
