//! Which fixes are offered. Each is applied here as the JSON Patch that users get, and has to cure its finding.

use serde_json::Value;

use super::*;
use crate::model::edit::as_json_patch;
use crate::model::{Fix, Safety};
use crate::review::Report;
use crate::review::fix::{Subject, Wanted, add_fixes};
use crate::scheduler::Elastic;
use crate::scheduler::steps::Steps;
use crate::testing::*;

pub(super) fn with_fix(object: &Value, fix: &Fix) -> Value {
    let patch: json_patch::Patch = serde_json::from_value(as_json_patch(&fix.operations)).unwrap();
    let mut object = object.clone();
    json_patch::patch(&mut object, &patch).unwrap();
    object
}

fn fixes(report: &Report) -> &[Fix] {
    &report.findings[0].fixes
}

fn titles(report: &Report) -> Vec<&str> {
    fixes(report).iter().map(|fix| fix.title.as_str()).collect()
}

/// The best fix of the first finding, after which nothing is left to find.
#[track_caller]
fn cure(scene: &Scene, workload: &Value) -> Fix {
    let report = scene.with_fixes(None, workload);
    let fix = fixes(&report).first().unwrap_or_else(|| panic!("no fix in {:#?}", report.findings));
    assert_eq!(scene.check(&with_fix(workload, fix)).outline(), FITS, "{}", fix.title);
    fix.clone()
}

fn with_spot_nodes() -> Scene {
    Scene::new().with_node("cheap", "{capacity: SPOT}", "[{key: spot, value: 'true', effect: NoSchedule}]")
}

#[test]
fn a_plain_slip_is_safe_to_correct_and_a_choice_is_not() {
    for (spec, title, safety) in [
        (TYPO, "Set nodeSelector.team: docs.", Safety::Safe),
        ("{nodeSelector: {taem: docs}}", "Rename nodeSelector.taem to nodeSelector.team.", Safety::Safe),
        (&sized("{requests: {cpu: 100}}"), "Set containers[0].resources.requests.cpu: 100m.", Safety::Safe),
        (&sized("{requests: {cpu: 6}}"), "Set containers[0].resources.requests.cpu: 4.", Safety::Unsafe),
    ] {
        let fix = cure(&Scene::new(), &deployment(1, spec));
        assert_eq!((fix.title.as_str(), fix.safety), (title, safety));
    }
}

#[test]
fn a_fix_also_cures_the_fault_that_it_uncovers() {
    let fix = cure(&with_spot_nodes(), &deployment(1, "{nodeSelector: {capacity: spot}}"));
    assert!(fix.title.starts_with("Set nodeSelector.capacity: SPOT, and add to tolerations: {key: spot"), "{fix:?}");
    assert_eq!(fix.safety, Safety::Unsafe);
}

#[test]
fn a_zone_that_is_gone_is_no_misspelling_of_another() {
    let scene = Scene::of(&[node("one", "{topology.kubernetes.io/zone: eu-west-1a}", "[]")]);
    let report = scene.with_fixes(None, &deployment(1, "{nodeSelector: {topology.kubernetes.io/zone: eu-west-1c}}"));
    assert_eq!(titles(&report), ["Remove nodeSelector[topology.kubernetes.io/zone]."]);
    assert!(!report.findings[0].sentence().contains("Did you mean"));
}

#[test]
fn no_fix_leads_to_system_nodes_unless_the_author_asked_for_them() {
    let crowded = Scene::new().with_fixes(None, &deployment(3, ONE_PER_NODE));
    assert!(!titles(&crowded).is_empty() && !titles(&crowded).concat().contains("tolerations"), "{crowded:#?}");
    let asking = deployment(1, "{nodeSelector: {node-role.kubernetes.io/control-plane: ''}}");
    assert!(cure(&Scene::new(), &asking).title.starts_with("Add to tolerations"));
}

#[test]
fn no_fix_has_a_toleration_that_a_policy_forbids() {
    let scene = with_spot_nodes().with_policy("{require: {allowedTolerations: []}}");
    assert_eq!(cure(&scene, &deployment(1, "{nodeSelector: {capacity: SPOT}}")).title, "Remove nodeSelector.capacity.");
}

#[test]
fn no_fix_edits_what_cannot_change() {
    let job = workload("Job", 1, TYPO);
    assert_eq!(titles(&Scene::new().with_fixes(None, &job))[0], "Set nodeSelector.team: docs.");
    assert_eq!(fixes(&Scene::new().with_fixes(Some(&job), &job)), []);
}

#[test]
fn a_fix_is_judged_as_the_update_that_it_is() {
    let stored = deployment(2, &sized("{requests: {cpu: 1}}"));
    let scene = Scene::new().running(&stored, WORKERS);
    let update = deployment(2, &sized("{requests: {cpu: 6}}"));
    let report = scene.with_fixes(Some(&stored), &update);
    let best = &fixes(&report)[0];
    assert!(best.title.contains("cpu: 4") && best.title.contains("maxUnavailable: 1"), "{best:?}");
    assert_eq!(scene.update(&stored, &with_fix(&update, best)).outline(), FITS);
}

#[test]
fn a_field_that_is_written_as_in_another_selector_is_put_right() {
    let expression = |fields: &str| required_terms(&format!("[{{matchExpressions: [{{key: team, {fields}}}]}}]"));
    for (spec, meant) in [
        (expression("operator: NotExists"), expression("operator: DoesNotExist")),
        (expression("operator: nin, values: [ops]"), expression("operator: NotIn, values: [ops]")),
        (expression("operator: Equals, values: [ops]"), expression("operator: In, values: [ops]")),
        (expression("operator: In, value: ops"), expression("operator: In, values: [ops]")),
        (expression("operator: In, values: ['ops, docs']"), expression("operator: In, values: [ops, docs]")),
        ("{nodeSelector: team=docs}".into(), "{nodeSelector: {team: docs}}".into()),
        ("{nodeSelector: {matchLabels: {team: docs}}}".into(), "{nodeSelector: {team: docs}}".into()),
    ] {
        let scene = Scene::new().with_node("plain", "{}", "[]");
        let fix = cure(&scene, &deployment(1, &spec));
        assert_eq!((with_fix(&deployment(1, &spec), &fix), fix.safety), (deployment(1, &meant), Safety::Safe));
    }
}

#[test]
fn a_workload_that_runs_is_neither_moved_nor_scaled_down_for_a_lint() {
    let stale = "{tolerations: [{key: node-role.kubernetes.io/master, effect: NoSchedule}]}";
    assert_eq!(fixes(&Scene::new().with_fixes(None, &deployment(1, stale))), []);
    let misspelt = ONE_PER_NODE.replace("hostname", "hostnmae");
    assert_eq!(fixes(&Scene::new().with_fixes(None, &deployment(2, &misspelt))).len(), 1);
    assert_eq!(fixes(&Scene::new().with_fixes(None, &deployment(6, &misspelt))), []);
}

#[test]
fn no_fix_leaves_a_request_above_its_limit() {
    let above = deployment(1, &sized("{requests: {cpu: 2}, limits: {cpu: 1}}"));
    assert_eq!(Scene::new().check(&above).outline(), "unschedulable: pods-rejected=deny");
    let fix = cure(&Scene::new(), &deployment(1, &sized("{requests: {memory: 512m}, limits: {memory: 512M}}")));
    assert!(fix.title.ends_with("limits.memory: 512Mi."), "{fix:?}");
}

#[test]
fn a_guess_at_the_unit_of_memory_is_not_the_only_fix() {
    let offered = |memory: &str| {
        let workload = deployment(1, &sized(&format!("{{requests: {{memory: {memory}}}}}")));
        titles(&Scene::new().with_fixes(None, &workload))
            .concat()
            .replace("Set containers[0].resources.requests.memory:", "")
    };
    assert_eq!((offered("512Gi").as_str(), offered("256Gi").as_str()), (" 512Mi. 8Gi.", " 8Gi."));
}

#[test]
fn no_fix_sets_what_it_then_removes() {
    assert_eq!(cure(&Scene::new(), &deployment(1, "{nodeSelector: {cores: 6}}")).title, "Remove nodeSelector.cores.");
}

#[test]
fn a_proposal_with_very_many_edits_is_not_tried() {
    let values = Vec::from_iter((0..1000).map(|number| format!("v{number}"))).join(", ");
    let lists = format!("{{key: team, operator: In, values: [docs]}}, {{key: team, operator: In, values: [{values}]}}");
    let fix = cure(&Scene::new(), &deployment(1, &required_terms(&format!("[{{matchExpressions: [{lists}]}}]"))));
    assert_eq!(fix.operations.len(), 1);
}

#[test]
fn a_denial_names_the_node_that_the_pod_selects_even_if_it_is_tainted() {
    let scene = with_spot_nodes().with(&offering(node("large", "{}", "[]"), "cpu: 64").to_string());
    let spec = "{nodeSelector: {capacity: SPOT}, containers: [{resources: {requests: {cpu: 99}}}]}";
    let message = scene.check(&deployment(1, spec)).findings[0].message.clone();
    assert!(message.contains("the largest node that it may use, cheap, offers 4"), "{message}");
}

#[test]
fn a_review_that_allows_spends_nothing_on_fixes() {
    let warned = deployment(1, "{nodeSelector: {beta.kubernetes.io/os: linux}}");
    Scene::new().with_request(None, &warned, WEBHOOK, |view, request| {
        let mut reports = [Scene::new().admit(&warned)];
        assert_eq!(reports[0].outline(), "fits: deprecated-label=warn");
        let steps = Steps::new(1_000_000);
        add_fixes(&Subject::new(view, &[*request], &warned), &mut reports, Wanted::BestOfDenial, &steps);
        assert_eq!(steps.spent(), 0);
    });
}

#[test]
fn a_requirement_on_nodes_is_met() {
    for nodes in [
        "{matchLabels: {team: docs}}",
        "{matchLabels: {'on': 'true'}}",
        "{matchExpressions: [{key: team, operator: In, values: [docs, '1', a, b, c, d, e]}, {key: spot, operator: DoesNotExist}]}",
        "{matchExpressions: [{key: team, operator: NotIn, values: [ops]}]}",
    ] {
        let scene = Scene::new()
            .with_node("odd", "{'on': 'true', team: '1'}", "[]")
            .with_policy(&format!("{{require: {{nodes: {nodes}}}}}"));
        cure(&scene, &deployment(1, "{}"));
        cure(&scene, &deployment(1, &required_terms("[{matchExpressions: [{key: team, operator: Exists}]}]")));
    }
}

#[test]
fn a_fix_for_the_nodes_removes_what_stands_against_it_and_uses_no_forbidden_field() {
    let docs = "nodes: {matchLabels: {team: docs}}";
    let on_ops = deployment(1, &required_terms("[{matchExpressions: [{key: team, operator: In, values: [ops]}]}]"));
    cure(&Scene::new().with_policy(&format!("{{require: {{{docs}}}}}")), &on_ops);

    let scene = Scene::new().with_policy(&format!("{{require: {{{docs}, forbiddenFields: [nodeSelector]}}}}"));
    assert!(cure(&scene, &deployment(1, "{}")).title.contains("nodeAffinity"));
}

#[test]
fn a_required_spread_is_met_with_the_workloads_own_selector() {
    let scene = Scene::new().with_policy("{require: {spread: [{topologyKey: topology.kubernetes.io/zone}]}}");
    let without_selector = "{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}";
    for constraint in ["", without_selector] {
        let mut workload = deployment(2, &format!("{{topologySpreadConstraints: [{constraint}]}}"));
        workload["spec"]["template"]["metadata"]["labels"]["version"] = "1.2".into();
        assert!(!cure(&scene, &workload).title.contains("version"));
    }
}

/// What follows `lead` in the help of the first finding.
fn snippet(scene: &Scene, workload: &Value, lead: &str) -> String {
    let help = scene.check(workload).findings[0].help.clone();
    let (_, rest) = help.split_once(lead).unwrap_or_else(|| panic!("no {lead} in {help}"));
    rest[..=rest.rfind('}').unwrap()].into()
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
