use super::*;

const PATCH: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3}}";
const TEMPLATE: &str = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n{{- if .Values.x }}\n";

#[test]
fn a_chart_gets_one_line_with_its_command_and_is_no_all_clear() {
    let repository = Repository::with(&[
        ("web.yaml", &deployment("web", "docs")),
        ("my chart/Chart.yaml", CHART),
        ("my chart/values.yaml", "kind: Deployment"),
        ("my chart/templates/a.yaml", TEMPLATE),
        ("my chart/charts/inner/Chart.yaml", CHART),
        ("helpers/Chart.yaml", "{name: helpers, type: library}"),
    ]);
    let done = repository.check(". -o json");
    assert_eq!((done.status, outline(&done).as_str(), done.stderr.as_str()), (Some(0), "web=clean", ""));
    let line = "the chart my chart is not rendered. Add --render, or run: helm template './my chart' | placement-guard check -";
    assert_eq!(done.json()["notJudged"], serde_json::json!([line]));
    assert_eq!(repository.check(". --fail-on-unknown").status, Some(1));
}

#[test]
fn what_is_no_manifest_is_skipped_in_a_folder_and_an_error_where_it_is_named() {
    let files = [
        ("ui/tsconfig.json", "{\n  // strict\n  \"kind\": [,\n}"),
        ("values.yaml", "kind: Deployment\nnodeSelector: {}\n"),
        ("playbook.yml", "- hosts: {{ hosts }}\n  kind: x\n"),
        ("patch.json", r#"[{"op": "remove", "path": "/kind"}]"#),
    ];
    let repository = Repository::with(&files);
    let done = repository.check(". -o json");
    assert_eq!((done.status, outline(&done).as_str()), (Some(0), ""));
    assert!(done.stderr.contains("skipped 4 files without a whole Kubernetes object"), "{}", done.stderr);
    assert_eq!(repository.check("ui/tsconfig.json").status, Some(2));
    assert_eq!(repository.check("values.yaml").status, Some(1));
}

#[test]
fn a_broken_manifest_in_a_folder_still_fails() {
    let web = deployment("web", "docs");
    for (text, status) in [
        (web.replace("  name: web", "\tname: web"), 2),
        (web.replace("apiVersion: apps/v1\n", "").replace("team: docs}", "team: docs"), 2),
        (r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"},, }"#.into(), 2),
        (web.replace("apiVersion: apps/v1\n", ""), 1),
        (PATCH.into(), 1),
    ] {
        assert_eq!(Repository::with(&[("web.yaml", &text)]).check(".").status, Some(status), "{text}");
    }
    let done = Repository::with(&[("web.yaml", &[TEMPLATE; 3].join("---\n"))]).check(".");
    assert_eq!((done.status, done.stderr.matches("error: ").count()), (Some(2), 1));
}

#[test]
fn a_kustomizations_patches_are_no_workloads_and_what_it_may_change_is_not_denied() {
    let repository = Repository::with(&[
        ("base/kustomization.yaml", "resources: [web.yaml]\nimages: [{name: app, newTag: '2'}]"),
        ("base/web.yaml", &deployment("web", "doc")),
        ("base/not-in-use.yaml", PATCH),
        ("base/extra/job.yaml", &deployment("unlisted", "doc")),
        ("shared/patch.yaml", PATCH),
        ("prod/sample.yaml", &deployment("sample", "doc")),
        (
            "prod/kustomization.yml",
            "resources: [../base]\npatches: [{path: ../shared/patch.yaml}]\nconfigMapGenerator: [{name: a, files: [key=sample.yaml]}]",
        ),
    ]);
    let done = repository.check(". -o json");
    assert_eq!(outline(&done), "unlisted=deny web=warn");
    assert_eq!(done.json()["results"][1]["findings"][0]["softened"], "kustomization");
    assert!(
        done.json()["notJudged"][0].as_str().unwrap().contains("kubectl kustomize ./prod | placement-guard check -")
    );
    // Without the overlay, the base comes out as it is written.
    assert_eq!(outline(&repository.check("base -o json")), "unlisted=deny web=deny");
}

#[test]
fn a_kustomization_that_cannot_be_read_is_an_error_and_one_that_lists_itself_ends() {
    let broken = Repository::with(&[("kustomization.yaml", "resources: [a"), ("web.yaml", &deployment("web", "docs"))]);
    let done = broken.check(". -o json");
    assert_eq!((done.status, outline(&done).as_str()), (Some(2), "web=clean"));
    let circle = Repository::with(&[
        ("a/kustomization.yaml", "resources: [., ../a, web.yaml]"),
        ("a/web.yaml", &deployment("web", "doc")),
    ]);
    assert_eq!(outline(&circle.check(". -o json")), "web=deny");
}
