use serde_json::{Value, json};

use super::*;

const HOSTILE: &str = r#""a%0A\n::stop-commands::x @all #1 [y](http://z) <b> `c` www.z.io""#;

fn sarif_place(done: &Run) -> Value {
    let place = done.json()["runs"][0]["results"][0]["locations"][0]["physicalLocation"].take();
    json!([place["artifactLocation"]["uri"], place["region"]["startLine"]])
}

#[test]
fn a_finding_from_helm_points_at_its_template() {
    let rendered = format!("---\n# Source: shop/templates/web.yaml\n# Ours.\n{}", deployment("web", "doc"));
    let arguments = "check - --cluster .cluster.yaml -o sarif";
    assert_eq!(sarif_place(&Repository::with(&[]).run(arguments, &rendered)), json!(["shop/templates/web.yaml", 1]));
    let repository = Repository::with(&[
        ("deploy/chart/Chart.yaml", CHART),
        ("deploy/chart/templates/web.yaml", "kind: Deployment\n  {{- with .Values.team }}\n  nodeSelector:\n"),
        ("saved.yaml", &rendered),
    ]);
    assert_eq!(sarif_place(&repository.run(arguments, &rendered)), json!(["deploy/chart/templates/web.yaml", 3]));
    assert_eq!(sarif_place(&repository.check("saved.yaml -o sarif")), json!(["saved.yaml", 15]));
    let second = format!("---\n# Source: shop/templates/web.yaml\n---\n{}", deployment("web", "doc"));
    assert_eq!(sarif_place(&repository.run(arguments, &second)), json!(["stdin", 15]));
}

#[test]
fn sarif_has_a_relative_or_a_file_uri_for_every_result_and_no_single_brace() {
    let repository =
        Repository::with(&[("a b/web.yaml", &deployment("web", "doc")), ("web.yaml", &deployment("web", "doc"))]);
    assert_eq!(sarif_place(&repository.check(". -o sarif")), json!(["a%20b/web.yaml", 12]));
    let absolute = repository.0.path().join("web.yaml").display().to_string();
    assert_eq!(sarif_place(&repository.check(&format!("{absolute} -o sarif"))), json!(["web.yaml", 12]));
    let outside = Repository::with(&[]).check(&format!("{absolute} -o sarif"));
    assert_eq!(sarif_place(&outside), json!([format!("file://{absolute}"), 12]));

    let policy = "{apiVersion: placement-guard.io/v1alpha1, kind: PlacementPolicy, metadata: {name: p}, spec: {require: {spread: [{topologyKey: team, fromReplicas: 1}]}}}";
    let cluster =
        [common::read("tests/fixtures/cluster.yaml"), deployment("web", "docs"), policy.into()].join("\n---\n");
    let audit = repository.run("audit -n default --cluster - -o sarif", &cluster);
    assert_eq!(sarif_place(&audit), json!(["default/Deployment/web", 1]));
    let text = audit.json()["runs"][0]["results"][0]["message"]["text"].take();
    assert!(text.as_str().unwrap().contains("Add to topologySpreadConstraints: {{topologyKey: team"), "{text}");
}

fn hostile_repository() -> Repository {
    Repository::with(&[
        ("a,b.yaml", &deployment(HOSTILE, "doc")),
        ("broken.yaml", &deployment("web", "[")),
        ("chart/Chart.yaml", CHART),
        ("odd.json", "1"),
    ])
}

#[test]
fn annotations_for_github_keep_users_text_as_text() {
    let done = hostile_repository().check(". -o github");
    assert_eq!((done.status, done.stderr.as_str()), (Some(2), ""));
    insta::assert_snapshot!(done.stdout);
}

#[test]
fn a_comment_keeps_users_text_as_text() {
    insta::assert_snapshot!(hostile_repository().check(". -o markdown").stdout);
}

#[test]
fn a_comment_stays_within_what_github_takes() {
    let many: Vec<_> = (0..500).map(|number| deployment(&format!("web-{number}"), "doc")).collect();
    let comment = Repository::with(&[("web.yaml", &many.join("---\n"))]).check(". --each -o markdown").stdout;
    assert!(comment.len() < 65_536 && comment.ends_with(" others.\n") && comment.contains("500 denied"));
}

#[test]
fn the_plugins_help_has_the_name_that_is_typed() {
    let help =
        std::process::Command::new(env!("CARGO_BIN_EXE_kubectl-placement_guard")).args(["check", "--help"]).output();
    assert!(String::from_utf8(help.unwrap().stdout).unwrap().contains("Usage: kubectl placement-guard check"));
    assert!(common::run("check --help", "").stdout.contains("Usage: placement-guard check"));
}
