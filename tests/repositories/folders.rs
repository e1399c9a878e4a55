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
    let line = "the chart in my chart was not rendered. Add --render, or run: helm template './my chart' | placement-guard check -";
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
    assert!(done.stderr.contains("skipped 4 files that are not manifests"), "{}", done.stderr);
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
        ("apiVersion: apps/v1\nkind: Deployment\nmetdata: {name: web}\nspce: {}\n".into(), 1),
        ("apiVersion: v1\nkind: List\nitems:\n- kind: Pod\n\tspec: {}\n".into(), 2),
        (format!("  {}", web.replace("team: docs}", "team: docs").replace('\n', "\n  ")), 2),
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
        ("patches/patch.yaml", PATCH),
        ("prod/sample.yaml", &deployment("sample", "doc")),
        (
            "prod/kustomization.yml",
            "resources: [../base]\npatches: [{path: ../patches/patch.yaml}]\nconfigMapGenerator: [{name: a, files: [key=sample.yaml]}]",
        ),
    ]);
    let done = repository.check(". -o json");
    assert_eq!(outline(&done), "unlisted=deny web=warn");
    assert_eq!(done.json()["results"][1]["findings"][0]["softened"], "kustomization");
    assert!(
        done.json()["notJudged"][0].as_str().unwrap().contains("kubectl kustomize ./prod | placement-guard check -")
    );
    assert!(
        done.json()["notJudged"][1].as_str().unwrap().contains("base/not-in-use.yaml: a workload there is incomplete")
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

#[test]
fn only_what_a_kustomization_may_change_is_spared() {
    let answer = |fields: &str| {
        let both = [deployment("web", "doc"), deployment("api", "doc")].join("---\n");
        let component = "kind: Component\nreplicas: [{name: api, count: 2}]";
        let kustomization = format!("resources: [both.yaml]\n{fields}");
        let files = [
            ("a/kustomization.yaml", &*kustomization),
            ("a/both.yaml", &both),
            ("a/patch.yaml", PATCH),
            ("c/kustomization.yaml", component),
        ];
        outline(&Repository::with(&files).check(". -o json"))
    };
    for (fields, expected) in [
        (
            "namespace: shop\nnamePrefix: a-\ncommonLabels: {a: b}\ncommonAnnotations: {source: both.yaml}",
            "web=deny api=deny",
        ),
        ("patches: [{target: {kind: Service}, patch: '[]'}]", "web=deny api=deny"),
        ("patchesStrategicMerge: [patch.yaml]", "api=deny web=warn"),
        (&format!("patches: [{{patch: '{PATCH}'}}]"), "api=deny web=warn"),
        ("components: [../c]", "web=deny api=warn"),
        ("patches: [{target: {name: 'w.*'}, patch: '[]'}]", "web=warn api=warn"),
        ("transformers: [elsewhere.yaml]", "web=warn api=warn"),
    ] {
        assert_eq!(answer(fields), expected, "{fields}");
    }
}

#[test]
fn a_resource_is_judged_in_the_namespace_that_it_is_moved_to() {
    let repository = Repository::with(&[
        ("base/kustomization.yaml", "resources: [web.yaml]\nnamespace: inner"),
        ("base/web.yaml", &deployment("web", "doc")),
        ("prod/kustomization.yaml", "resources: [../base]\nnamespace: prod"),
    ]);
    let done = repository.check(". -o json");
    assert_eq!((outline(&done).as_str(), &done.json()["results"][0]["namespace"]), ("web=deny", &"prod".into()));
    repository.write("staging/kustomization.yaml", "resources: [../base]");
    assert_eq!(outline(&repository.check(". -o json")), "web=warn");
}

#[test]
fn a_kustomization_with_a_resource_that_is_not_read_is_no_all_clear() {
    let web = deployment("web", "docs");
    let repository = Repository::with(&[
        ("kustomization.yaml", "resources: [a.yaml, b.manifest]"),
        ("a.yaml", &web),
        ("b.manifest", &web),
    ]);
    assert_eq!(repository.check(". --fail-on-unknown").status, Some(1));
}

#[test]
fn a_chart_hides_no_manifest_beside_it() {
    let repository = Repository::with(&[
        ("Chart.yaml", CHART),
        ("files/pod.yaml", TEMPLATE),
        ("ci/values.yaml", "kind: Deployment"),
        ("deploy/web.yaml", &deployment("web", "doc")),
    ]);
    let done = repository.check(". -o json");
    assert_eq!((outline(&done).as_str(), done.stderr.as_str()), ("web=deny", ""));
}

#[test]
fn neither_a_snapshot_nor_what_is_excluded_is_applied() {
    let repository = Repository::with(&[
        ("ci/cluster.yaml", &common::read("tests/fixtures/cluster.yaml")),
        ("ci/other.json", &common::read("tests/corpus/format-1/snapshot.json")),
        ("hack/broken.yaml", TEMPLATE),
        ("web.yaml", &deployment("web", "docs")),
    ]);
    let done = repository.run("check . --cluster ci/cluster.yaml --exclude hack -o json", "");
    assert_eq!((done.status, outline(&done).as_str()), (Some(0), "web=clean"));
}

#[test]
fn a_variable_is_not_denied_where_flux_substitutes_them() {
    let repository = Repository::with(&[("web.yaml", &deployment("web", "'${TEAM}'"))]);
    assert_eq!(outline(&repository.check(". -o json")), "web=deny");
    repository.write(
        "flux.yaml",
        "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, spec: {postBuild: {substitute: {}}}}",
    );
    assert_eq!(outline(&repository.check(". -o json")), "web=warn");
}

#[test]
fn a_variable_excuses_a_requirement_that_its_value_could_meet_and_no_other() {
    let flux = "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, spec: {postBuild: {substitute: {}}}}";
    let outline_under = |require: &str| {
        let policy = format!(
            "{{apiVersion: placement-guard.io/v1alpha1, kind: PlacementPolicy, metadata: {{name: p}}, spec: {{require: {require}}}}}"
        );
        let files = [("web.yaml", &*deployment("web", "'${TEAM}'")), ("flux.yaml", flux), ("policy.yaml", &policy)];
        outline(&Repository::with(&files).check(". -o json"))
    };
    assert_eq!(outline_under("{nodes: {matchLabels: {team: docs}}}"), "web=warn");
    assert_eq!(outline_under("{spread: [{topologyKey: kubernetes.io/hostname, fromReplicas: 1}]}"), "web=deny");
}
