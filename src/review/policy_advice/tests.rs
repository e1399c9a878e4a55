use super::about;
use crate::testing::*;

fn scene() -> Scene {
    Scene::new()
        .with("{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: tenant}}}")
        .with("{apiVersion: v1, kind: Namespace, metadata: {name: kube-system, labels: {owner: platform}}}")
        .with("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: standard}, value: 1}")
        .with("{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: gvisor}}")
        .with_node("reserved", "{}", "[{key: dedicated, value: billing, effect: NoSchedule}]")
        .with(include_str!("../../../examples/node-template.yaml"))
        .with_pod("{name: web, labels: {app: web}}", "worker-1", "{}")
}

fn advice(scene: Scene, spec: &str) -> Vec<String> {
    let scene = scene.with_policy(spec);
    about(&scene.view(), scene.policies.get("tenants").unwrap())
}

#[test]
fn what_matches_nothing_is_named_with_the_nearest_match() {
    let specs = [
        "{match: {namespaceSelector: {matchLabels: {tier: tenants}}}}",
        "{match: {namespaceSelector: {matchLabels: {teir: tenant}}}}",
        "{match: {namespaceSelector: {matchLabels: {tier: tenant, owner: platform}}}}",
        "{match: {namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-sytem]}]}}}",
        "{match: {podSelector: {matchLabels: {app: wbe}}}}",
        "{defaults: {nodeSelector: {team: doc}}}",
        "{defaults: {tolerations: [{key: dedicated, value: biling}]}}",
        "{defaults: {topologySpread: [{topologyKey: topology.kubernetes.io/zones}]}}",
        "{require: {nodes: {matchLabels: {pool: gpus}}}}",
        "{require: {forbiddenTaints: [{key: node-role.kubernetes.io/controlplane}]}}",
        "{require: {allowedTolerations: [{key: spot, operator: Exists}]}}",
        "{require: {allowedNodeLabelKeys: [taem], spread: [{topologyKey: zone}]}}",
        "{require: {allowedPriorityClasses: [standart], allowedRuntimeClasses: [gviser]}}",
        "{exceptions: [{namespaces: [shops], kinds: [Daemonset], reason: r}]}",
        "{exceptions: [{namespaces: [shop], reason: r, expires: '2026-01-02T00:00:00Z'}, {namespaces: [shop], names: [a], reason: r, expires: '2025-01-02T00:00:00Z'}]}",
    ];
    insta::assert_snapshot!(specs.map(|spec| advice(scene(), spec).join("\n")).join("\n\n"));
}

#[test]
fn what_a_cluster_may_well_lack_is_no_typo() {
    for spec in [
        "{require: {forbiddenTaints: [{key: node-role.kubernetes.io/master}, {key: nvidia.com/gpu}]}}",
        "{require: {allowedTolerations: [{operator: Exists}, {key: node.kubernetes.io/not-ready, operator: Exists}]}}",
        "{require: {allowedTopologyKeys: [topology.kubernetes.io/region], nodes: {matchLabels: {pool: gpu}}}}",
        "{match: {podSelector: {matchExpressions: [{key: sidecar.istio.io/inject, operator: NotIn, values: ['false']}]}}}",
        "{exceptions: [{namespaces: [shop], kinds: [StrimziPodSet], reason: r, expires: '2030-01-01T00:00:00Z'}]}",
    ] {
        assert_eq!(advice(scene(), spec), [""; 0], "{spec}");
    }
    let of_kinds_left_out =
        "{match: {namespaceSelector: {matchLabels: {a: b}}}, require: {allowedRuntimeClasses: [c]}}";
    assert_eq!(advice(Scene::new(), of_kinds_left_out), [""; 0]);
}

#[test]
fn redaction_keeps_the_nodes_labels_out_of_a_guess() {
    let mut scene = scene();
    scene.settings.redacts_nodes = true;
    let said = advice(scene, "{require: {nodes: {matchLabels: {team: doc}}}}");
    assert!(said.len() == 1 && !said[0].contains("docs"), "{said:?}");
}

#[test]
fn a_long_list_gets_a_short_answer() {
    let keys: Vec<_> = (0..5000).map(|number| format!("key-{number}")).collect();
    let said = advice(scene(), &format!("{{require: {{allowedNodeLabelKeys: {keys:?}}}}}"));
    assert_eq!((said.len(), said[10].as_str()), (11, "PlacementPolicy tenants has 4990 such warnings besides."));
}
