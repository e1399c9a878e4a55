use serde_json::{Value, json};

use super::TemplateChange::{Changed, Uncertain, Unchanged};
use super::*;
use crate::model::well_known::APPLIED_ANNOTATION;
use crate::model::workload::WORKLOAD;
use crate::testing::*;

fn change(stored: &Value, new: &Value, origin: Origin) -> TemplateChange {
    Scene::new().with_request(Some(stored), new, origin, |_, request| compare(request).template)
}

fn last_applied(mut stored: Value, manifest: &Value) -> Value {
    stored["metadata"]["annotations"] =
        json!({"kubectl.kubernetes.io/last-applied-configuration": manifest.to_string()});
    stored
}

/// What applying the manifest again does to the workload that it was last applied to.
fn reapplied(stored: Value, manifest: &Value) -> TemplateChange {
    change(&last_applied(stored, manifest), manifest, Origin::Manifest)
}

/// The workload as the first version of placement-guard put it into a snapshot.
fn in_first_snapshot(stored: &Value, last_applied: &Value) -> Value {
    let templates = [stored, last_applied].map(|workload| first_digest::digest(&workload["spec"]["template"]));
    let mut reduced = WORKLOAD.apply(stored);
    reduced["metadata"]["annotations"] = json!({APPLIED_ANNOTATION: json!({"templates": templates}).to_string()});
    reduced
}

/// tests/cluster/test_template_edits.py holds the same file against a real API server.
#[test]
fn an_edit_is_a_change_where_the_api_server_says_so() {
    let recorded: Value = serde_json::from_str(include_str!("../../tests/corpus/template-edits.json")).unwrap();
    let manifest =
        |template: &Value| json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": template}});
    for (expected, key) in [(Changed, "changes"), (Unchanged, "noChanges")] {
        for edit in recorded[key].as_array().unwrap() {
            let before = manifest(&recorded["template"]);
            let mut after = before.clone();
            let patch = json!([{"op": "add", "path": edit[0], "value": edit[1]}]);
            let patch: json_patch::Patch = serde_json::from_value(patch).unwrap();
            json_patch::patch(&mut after["spec"]["template"], &patch).unwrap();
            for origin in [Origin::Manifest, WEBHOOK] {
                assert_eq!(change(&before, &after, origin), expected, "{edit}");
                assert_eq!(change(&after, &before, origin), expected, "{edit}, taken back");
            }
        }
    }
}

#[test]
fn a_restart_starts_a_rollout_and_a_later_apply_does_not_take_it_back() {
    let manifest = deployment(1, "{}");
    let mut restarted = manifest.clone();
    restarted["spec"]["template"]["metadata"]["annotations"] = json!({"kubectl.kubernetes.io/restartedAt": "today"});
    assert_eq!(change(&manifest, &restarted, WEBHOOK), Changed);
    assert_eq!(change(&manifest, &restarted, Origin::Manifest), Changed);
    assert_eq!(change(&restarted, &manifest, Origin::Manifest), Unchanged);
}

#[test]
fn an_apply_leaves_what_others_added_and_may_undo_what_they_changed() {
    let manifest = deployment(1, "{containers: [{name: app, image: 'app:1', args: [a]}]}");
    for (stored, expected) in [
        ("{containers: [{name: proxy}, {name: app, image: 'app:1', args: [a], env: [{name: A}]}]}", Unchanged),
        ("{containers: [{name: app, image: 'app:2', args: [a]}]}", Uncertain),
        ("{containers: [{name: app, image: 'app:1', args: [a, b]}]}", Uncertain),
    ] {
        assert_eq!(reapplied(deployment(1, stored), &manifest), expected, "{stored}");
    }
}

#[test]
fn an_empty_or_default_value_that_the_file_writes_out_undoes_an_edit() {
    for (written, edited) in [
        (
            "{containers: [{name: app, env: [{name: DEBUG, value: ''}]}]}",
            "{containers: [{name: app, env: [{name: DEBUG, value: all}]}]}",
        ),
        ("{terminationGracePeriodSeconds: 30}", "{terminationGracePeriodSeconds: 60}"),
        ("{tolerations: []}", "{tolerations: [{operator: Exists}]}"),
    ] {
        let manifest = deployment(1, written);
        assert_eq!(reapplied(deployment(1, edited), &manifest), Uncertain, "{written}");
        assert_eq!(reapplied(manifest.clone(), &manifest), Unchanged, "{written}");
    }
}

#[test]
fn what_an_apply_leaves_in_the_template_is_judged_with_it() {
    let on_control = "nodeSelector: {kubernetes.io/hostname: control}";
    let manifest = deployment(1, &format!("{{{on_control}}}"));
    let tolerations = "tolerations: [{operator: Exists, key: node-role.kubernetes.io/control-plane}]";
    let stored = last_applied(deployment(1, &format!("{{{on_control}, {tolerations}}}")), &manifest);
    let mut scaled = manifest.clone();
    scaled["spec"]["replicas"] = 2.into();
    let raw = |object| RawWorkload::built_in(object, "shop").unwrap();
    let merged = Applied::of(&raw(&stored), FreeText::Digested).merge(&raw(&scaled), &raw(&stored));
    let report = Scene::new().running(&stored, &["control"]).review(Some(&stored), &merged, Origin::Manifest);
    assert_eq!((report.outline().as_str(), report.replicas), ("fits:", 2));
}

#[test]
fn a_change_that_is_uncertain_only_warns() {
    let manifest = deployment(2, HOST_PORT);
    let mut edited = manifest.clone();
    edited["spec"]["template"]["spec"]["containers"][0]["ports"][0]["containerPort"] = 81.into();
    let scene = Scene::new().running(&edited, &["worker-1", "worker-2"]);
    assert!(!scene.review(Some(&edited), &manifest, Origin::Manifest).is_allowed());
    let report = scene.review(Some(&last_applied(edited, &manifest)), &manifest, Origin::Manifest);
    assert_eq!(report.outline(), "unschedulable: rollout-deadlock=warn");
}

#[test]
fn what_the_first_digest_overlooks_is_found_in_the_placement_fields() {
    let plain = deployment(1, "{containers: [{name: app, image: 'app:1', ports: [{containerPort: 80}]}]}");
    let stored = in_first_snapshot(&plain, &plain);
    assert_eq!(change(&stored, &plain, Origin::Manifest), Unchanged);
    for selector in ["{infra: ''}", "{kind: gpu}", "{status: ready}", "{protocol: TCP}"] {
        let mut selecting = plain.clone();
        selecting["spec"]["template"]["spec"]["nodeSelector"] = yaml(selector);
        assert_eq!(change(&stored, &selecting, Origin::Manifest), Changed, "{selector}");
        assert_eq!(change(&in_first_snapshot(&selecting, &selecting), &selecting, Origin::Manifest), Unchanged);
        assert_eq!(change(&in_first_snapshot(&selecting, &selecting), &plain, Origin::Manifest), Uncertain);
    }
    let mut with_host_port = plain.clone();
    with_host_port["spec"]["template"]["spec"]["containers"][0]["ports"][0]["hostPort"] = 80.into();
    assert_eq!(change(&stored, &with_host_port, Origin::Manifest), Changed);

    let mut added_to = plain.clone();
    added_to["spec"]["template"]["spec"]["nodeSelector"] = yaml("{pool: a}");
    assert_eq!(change(&in_first_snapshot(&added_to, &plain), &plain, Origin::Manifest), Unchanged);
}
