//! The YAML in a fix is pasted, and has to cure the finding.

use serde_json::Value;

use super::*;
use crate::scheduler::Elastic;
use crate::testing::*;

/// What follows `lead` in the help of the first finding.
fn snippet(scene: &Scene, workload: &Value, lead: &str) -> String {
    let help = scene.check(workload).findings[0].help.clone();
    let (_, rest) = help.split_once(lead).unwrap_or_else(|| panic!("no {lead} in {help}"));
    rest[..=rest.rfind('}').unwrap()].into()
}

#[test]
fn a_requirement_on_nodes_is_met_by_what_the_fix_says() {
    for nodes in [
        "{matchLabels: {team: docs}}",
        "{matchLabels: {'on': 'true'}}",
        "{matchExpressions: [{key: team, operator: In, values: [docs, '1', a, b, c, d, e]}, {key: spot, operator: DoesNotExist}]}",
    ] {
        let scene = Scene::new()
            .with_node("odd", "{'on': 'true'}", "[]")
            .with_policy(&format!("{{require: {{nodes: {nodes}}}}}"));
        let pasted = snippet(&scene, &deployment(1, "{}"), "Set ");
        assert_eq!(scene.check(&deployment(1, &format!("{{{pasted}}}"))).outline(), FITS, "{pasted}");
    }
    let scene = Scene::new()
        .with_policy("{require: {nodes: {matchExpressions: [{key: team, operator: NotIn, values: [ops]}]}}}");
    let terms = |more: &str| format!("[{{matchExpressions: [{{key: team, operator: Exists}}, {more}]}}]");
    let with = |more: &str| deployment(1, &required_terms(&terms(more)));
    assert_eq!(scene.check(&with(&snippet(&scene, &with(""), "every term: "))).outline(), FITS);
}

#[test]
fn a_required_spread_is_met_by_what_the_fix_says_with_the_workloads_own_selector() {
    let scene = Scene::new().with_policy("{require: {spread: [{topologyKey: topology.kubernetes.io/zone}]}}");
    let with = |constraint: &str| {
        let mut workload = deployment(2, &format!("{{topologySpreadConstraints: [{constraint}]}}"));
        workload["spec"]["template"]["metadata"]["labels"]["version"] = "1.2".into();
        workload
    };
    let constraint = snippet(&scene, &with(""), "topologySpreadConstraints: ");
    assert!(!constraint.contains("version"), "{constraint}");
    assert_eq!(scene.check(&with(&constraint)).outline(), FITS);

    let by_zone = "topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway";
    let selecting = |selector: &str| with(&format!("{{{by_zone}, {selector}}}"));
    assert_eq!(scene.check(&selecting(&snippet(&scene, &selecting(""), ", set "))).outline(), FITS);
}

#[test]
fn exclusions_take_effect_in_the_term_that_the_fix_gives() {
    let scene = Scene::new();
    let apart = "[{matchExpressions: [{key: team, operator: NotIn, values: [ops]}]}, {matchExpressions: [{key: gpu, operator: DoesNotExist}]}]";
    let term = snippet(&scene, &deployment(1, &required_terms(apart)), "with one: ");
    let report = scene.check(&deployment(1, &required_terms(&format!("[{term}]"))));
    assert_eq!((report.outline().as_str(), report.feasible_nodes.count_ones(..)), (FITS, 1));
}

#[test]
fn a_pod_follows_the_holder_of_its_volume_by_the_affinity_that_the_fix_gives() {
    let mounts = "volumes: [{name: data, persistentVolumeClaim: {claimName: disk}}]";
    let scene = Scene::new()
        .with("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk, namespace: shop, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, spec: {volumeName: disk}, status: {phase: Bound}}")
        .with("{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {accessModes: [ReadWriteOnce], csi: {driver: a.io}}}")
        .with_pod("{name: db-0, labels: {app: db, controller-revision-hash: v1}}", "worker-2", &format!("{{{mounts}}}"));
    let affinity = snippet(&scene, &pod(&format!("{{{mounts}}}")), "or set ");
    assert!(!affinity.contains("revision"), "{affinity}");
    assert_eq!(scene.check(&pod(&format!("{{{mounts}, {affinity}}}"))).outline(), FITS);
}

#[test]
fn no_finding_names_a_flag_of_the_server() {
    let mut elastic = Scene::new();
    elastic.settings.assumptions.elastic = Elastic::Yes;
    let mut assuming = Scene::new();
    assuming.settings.assumed.requests.add("cpu", 99_000);
    let autoscaled = Scene::new().with(&autoscaler_status(&[]).to_string());
    for (scene, spec) in [(elastic, TYPO), (assuming, "{}"), (autoscaled, TYPO)] {
        let sentence = scene.admit(&deployment(1, spec)).findings[0].sentence();
        assert!(!sentence.contains("--"), "{sentence}");
    }
}

#[test]
fn a_fix_for_the_nodes_names_what_stands_against_it_and_uses_no_forbidden_field() {
    let docs = "nodes: {matchLabels: {team: docs}}";
    let on_ops = deployment(1, &required_terms("[{matchExpressions: [{key: team, operator: In, values: [ops]}]}]"));
    let report = Scene::new().with_policy(&format!("{{require: {{{docs}}}}}")).check(&on_ops);
    assert_eq!(report.findings[0].help, "Remove its requirement team=ops. Set nodeSelector: {team: \"docs\"}.");

    let scene = Scene::new().with_policy(&format!("{{require: {{{docs}, forbiddenFields: [nodeSelector]}}}}"));
    let pasted = snippet(&scene, &deployment(1, "{}"), "Set ");
    assert_eq!(scene.check(&deployment(1, &format!("{{{pasted}}}"))).outline(), FITS, "{pasted}");
}
