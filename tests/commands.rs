//! What each command prints.
#![cfg(test)]

mod common;

use common::{Run, read, run};
use insta::assert_snapshot;

const CHECK: &str = "check tests/fixtures/workloads.yaml --cluster tests/fixtures/cluster.yaml";

fn transcript(done: &Run) -> String {
    format!("{}{}exit status {}", done.stdout, done.stderr, done.status.unwrap())
}

#[test]
fn check_as_text() {
    assert_snapshot!(transcript(&run(CHECK, "")));
}

#[test]
fn check_as_json() {
    assert_snapshot!(transcript(&run(&format!("{CHECK} -o json"), "")));
}

#[test]
fn check_as_sarif() {
    let mut log = run(&format!("{CHECK} -o sarif"), "").json();
    let driver = log["runs"][0]["tool"]["driver"].take();
    assert!(
        driver["rules"].as_array().unwrap().iter().any(|rule| rule["id"] == log["runs"][0]["results"][0]["ruleId"])
    );
    assert_snapshot!(format!("{log:#}"));
}

#[test]
fn why() {
    assert_snapshot!(transcript(&run("why pod/reindex -n shop --cluster tests/fixtures/cluster.yaml", "")));
    assert_eq!(
        transcript(&run("why deploy/web --cluster tests/fixtures/cluster.yaml", "")),
        "error: there is no Deployment web in the namespace default\nexit status 2"
    );
}

#[test]
fn audit() {
    let cluster = format!("{}---\n{}", read("tests/fixtures/cluster.yaml"), read("tests/fixtures/workloads.yaml"));
    assert_snapshot!(transcript(&run("audit -A --cluster - --policy examples/policies/zone-spread.yaml", cluster)));
}

#[test]
fn demo() {
    let text = transcript(&run("demo", ""));
    let (first_line, rest) = text.split_once('\n').unwrap();
    assert!(first_line.starts_with("The webhook is listening on https://127.0.0.1:"));
    assert_snapshot!(rest);
}

#[test]
fn rules() {
    assert_snapshot!(
        run("rules", "").stdout + &run("rules node-name", "").stdout + &transcript(&run("rules nodename", ""))
    );
}

#[test]
fn version_and_completions() {
    let version = env!("CARGO_PKG_VERSION");
    assert_eq!(run("--version", "").stdout, format!("placement-guard {version}\n"));
    assert!(read("charts/placement-guard/Chart.yaml").contains(&format!("appVersion: {version}\n")));
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(run(&format!("completions {shell}"), "").stdout.contains("fail-on-warning"));
    }
}

#[test]
fn a_flag_makes_warnings_fail() {
    let waiting = read("tests/fixtures/workloads.yaml").split("---\n").nth(1).unwrap().to_owned();
    let status = |flags: &str| run(&format!("check - --cluster tests/fixtures/cluster.yaml{flags}"), &waiting).status;
    assert_eq!((status(""), status(" --fail-on-warning")), (Some(0), Some(1)));
}

const WEB: &str =
    "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app}]}}}}";

/// The snapshot of the released format, as someone who may not list these would have made it.
fn snapshot_without(plurals: &str) -> String {
    read("tests/corpus/format-1/snapshot.json").replace(r#""unlisted":[]"#, &format!(r#""unlisted":["{plurals}"]"#))
}

#[test]
fn what_was_not_judged_is_not_clean_and_a_flag_makes_it_fail() {
    let on_example = "check - --cluster tests/fixtures/cluster.yaml";
    let other_scheduler = WEB.replace("spec: {containers", "spec: {schedulerName: batch, containers");
    let with_rollout =
        format!("{WEB}\n---\n{}", WEB.replace("apps/v1, kind: Deployment", "example.com/v1, kind: Rollout"));
    for (arguments, input, reason, counts) in [
        (on_example, other_scheduler, "default/web: another scheduler places its pods", "0 clean, 1 not judged."),
        ("check - --no-cluster", WEB.into(), "no cluster was given", "0 clean, 1 not judged."),
        (on_example, with_rollout, "1 skipped object that may make pods", "1 clean. Besides that, 1 not judged."),
        ("audit -A --cluster -", snapshot_without("nodes"), "nodes could not be listed", "0 clean, 1 not judged."),
        (
            "audit -A --cluster -",
            snapshot_without("jobs"),
            "jobs could not be listed",
            "clean. Besides that, 1 not judged.",
        ),
    ] {
        let done = run(arguments, &input);
        assert_eq!(done.status, Some(0));
        assert!(done.stdout.contains(reason) && done.stdout.trim_end().ends_with(counts), "{}", done.stdout);
        for format in ["text", "json", "sarif"] {
            let done = run(&format!("{arguments} --fail-on-unknown -o {format}"), &input);
            assert_eq!(done.status, Some(1));
            assert!(done.stdout.contains(reason), "{}", done.stdout);
        }
    }
    let status = |input: &str| run(&format!("{on_example} --fail-on-unknown"), input).status;
    assert_eq!(status(WEB), Some(0));
    assert_eq!(status("{apiVersion: v1, kind: ConfigMap, metadata: {name: alone}}"), Some(1));
}

#[test]
fn a_flaw_in_an_account_or_a_budget_fails_nothing() {
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, labels: {version: 1, version: 1}}}";
    let done = run("check - --cluster tests/fixtures/cluster.yaml", format!("{WEB}\n---\n{account}"));
    assert!(done.status == Some(0) && done.stderr.starts_with("note: "), "{}", done.stderr);
}

#[test]
fn an_older_snapshot_says_which_checks_are_off_and_keeps_its_verdicts() {
    let done = run(
        "check tests/corpus/format-1/applied.json --cluster tests/corpus/format-1/snapshot.json --fail-on-unknown -o json",
        "",
    );
    assert!(done.status == Some(0) && done.stderr.contains("the checks that need resourcequotas"), "{}", done.stderr);
    assert_eq!(done.json()["checkedWithout"][0], "resourcequotas");
}

#[test]
fn why_says_what_it_could_not_see() {
    let why = |name: &str, plurals: &str| run(&format!("why deploy/{name} --cluster -"), snapshot_without(plurals));
    let said = why("web", "nodes").stdout;
    assert!(said.contains("not judged: the cluster's nodes could not be listed") && !said.contains("Nothing waits"));
    assert!(why("other", "deployments").stderr.contains("but the cluster's deployments could not be listed"));
}

/// The file was written by `snapshot` from a real cluster. Never regenerate it: users keep such files.
#[test]
fn a_snapshot_of_format_1_opens_and_still_knows_its_templates() {
    let applied = read("tests/corpus/format-1/applied.json");
    let check = |manifest: &str| {
        run("check - --cluster tests/corpus/format-1/snapshot.json -o json", manifest).json()["results"][0].take()
    };
    assert_eq!(check(&applied)["findings"], serde_json::json!([]));
    assert_eq!(check(&applied.replace("app:1", "app:2"))["findings"][0]["rule"], "rollout-deadlock");
    let updated_before = read("tests/corpus/format-1/snapshot.json").replace(r#"/revision":"1""#, r#"/revision":"2""#);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, updated_before).unwrap();
    let done = run(&format!("check - --cluster {}", file.path().display()), applied.replace("app:1", "app:2"));
    assert!(done.status == Some(0) && done.stdout.contains("it may be a rollback"), "{}", done.stdout);
    let newer = read("tests/corpus/format-1/snapshot.json").replace(r#""format":1"#, r#""format":3"#);
    assert!(run("audit --cluster -", newer).stderr.contains("upgrade placement-guard"));
}

/// Both files were written by `snapshot` from one real cluster, on which any rollout of `web` hangs. Never regenerate them.
#[test]
fn the_later_formats_open_and_only_format_1_knows_an_environment_value() {
    let applied = read("tests/corpus/format-1/applied.json");
    for (snapshot, unchanged, with_new_value) in [
        ("format-1/snapshot-with-more-fields.json", "fits:", "unschedulable: rollout-deadlock=deny"),
        ("format-2/snapshot.json", "unknown: rollout-deadlock=warn", "unknown: rollout-deadlock=warn"),
    ] {
        let outline = |from: &str, to: &str| {
            let done = run(&format!("check - --cluster tests/corpus/{snapshot} -o json"), applied.replace(from, to));
            let result = done.json()["results"][0].take();
            let findings =
                common::items(&result["findings"]).iter().map(|one| format!(" {}={}", one["rule"], one["action"]));
            format!("{}:{}", result["verdict"], findings.collect::<String>()).replace('"', "")
        };
        assert_eq!(outline("", ""), unchanged);
        assert_eq!(outline(r#""value": "b""#, r#""value": "c""#), with_new_value);
        assert_eq!(outline("app:1", "app:2"), "unschedulable: rollout-deadlock=deny");
        assert_eq!(outline("app:1", "app:0"), "unschedulable: rollout-deadlock=warn", "a rollback");
        assert_eq!(outline(r#""replicas": 2"#, r#""replicas": 3"#), "unschedulable: unschedulable=deny");
        let audited = run(&format!("audit --cluster tests/corpus/{snapshot} -o json"), "").json();
        assert_eq!(common::items(&audited["results"]).iter().filter(|one| one["kind"] == "Rollout").count(), 1);
    }
}

#[test]
fn no_answer_from_an_old_snapshot_is_an_all_clear() {
    let recorded = read("tests/corpus/format-2/snapshot.json");
    let taken_at = serde_json::from_str::<serde_json::Value>(&recorded).unwrap()["placementGuard"]["takenAt"].take();
    let file = tempfile::NamedTempFile::new().unwrap();
    for (days, is_old) in [(29, false), (100, true)] {
        let time = std::time::SystemTime::now() - std::time::Duration::from_secs(days * 24 * 60 * 60);
        let time = humantime::format_rfc3339_seconds(time).to_string();
        std::fs::write(&file, recorded.replace(taken_at.as_str().unwrap(), &time)).unwrap();
        let answer =
            |command: &str| run(&format!("{command} --cluster {}", file.path().display()), WEB.replace("web", "api"));
        for command in ["check -", "audit", "what-if label worker-1 a=b"] {
            let done = answer(&format!("{command} --fail-on-unknown"));
            assert_eq!(
                (done.status, done.stdout.contains("days old")),
                (Some(is_old.into()), is_old),
                "{}",
                done.stdout
            );
        }
        assert_eq!(answer("check -").stdout.lines().last().unwrap().contains("not judged"), is_old);
        for command in ["why", "capacity deploy/web", "capacity -"] {
            assert_eq!(answer(command).stderr.contains("the snapshot is 100 days old"), is_old, "{command}");
        }
    }
}

#[test]
fn users_text_makes_no_link_in_sarif_and_reorders_no_terminal() {
    let linking =
        WEB.replace("spec: {containers", r"spec: {nodeSelector: {a: '\[click](https://example.com)'}, containers");
    let text = run("check - --no-cluster -o sarif", linking).json()["runs"][0]["results"][0]["message"]["text"].take();
    assert!(text.as_str().unwrap().contains(r"\\\[click\](https://example.com)"), "{text}");

    let group =
        r#"{"nodegroup": {"nodegroupName": "a", "labels": {"team": "do\u202ecs"}, "scalingConfig": {"maxSize": 3}}}"#;
    let written = run("templates -", group).stdout;
    assert!(written.is_ascii() && written.contains(r#""team": "do\u202ecs""#), "{written}");
}
