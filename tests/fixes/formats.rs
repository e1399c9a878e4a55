//! A fix in each output.

use super::*;
use crate::common::cluster::{self, Cluster};
use crate::common::server::Server;

#[test]
fn json_has_a_patch_on_the_object_as_it_was_given() {
    let done = Repository::with(&[("web.yaml", &typo())]).check("web.yaml -o json");
    let patch = json!([{"op": "replace", "path": "/spec/template/spec/nodeSelector/team", "value": "docs"}]);
    let fix = json!({"title": "Set nodeSelector.team: docs.", "safety": "safe", "patch": patch, "verdict": "fits"});
    assert_eq!(done.json()["results"][0]["findings"][0]["fixes"], json!([fix]));
}

#[test]
fn the_replacement_in_sarif_gives_the_fixed_file() {
    let with_accent = |text: String| text.replace("{team:", "{kubernetes.io/os: linux,  # é\n        team:");
    let text = with_accent(typo());
    let sarif = Repository::with(&[("web.yaml", &text)]).check("web.yaml -o sarif").json();
    let replacement = &sarif["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0]["replacements"][0];
    let offset = |line: &str, column: &str| {
        let number = |key: &str| replacement["deletedRegion"][key].as_u64().unwrap() as usize - 1;
        text.split_inclusive('\n').take(number(line)).map(str::len).sum::<usize>() + number(column)
    };
    let (start, end) = (offset("startLine", "startColumn"), offset("endLine", "endColumn"));
    let inserted = replacement["insertedContent"]["text"].as_str().unwrap();
    assert_eq!([&text[..start], inserted, &text[end..]].concat(), with_accent(corrected()));
}

#[test]
fn no_line_of_a_file_can_end_the_diff_in_a_comment() {
    let text = typo().replace("{team: doc}", "{team: doc} # ```` @all");
    let comment = Repository::with(&[("web.yaml", &text)]).check("web.yaml -o markdown").stdout;
    assert!(comment.contains("\n  `````diff\n"), "{comment}");
    assert!(comment.contains("\n  +      nodeSelector: {team: docs} # ```` @all\n  `````\n"), "{comment}");
}

#[test]
fn why_and_audit_give_a_command_that_a_shell_takes_word_for_word() {
    let cluster = Cluster::of("a1")
        .label("a1", json!({"team": "docs"}))
        .patch("Node", "a1", json!({"spec": {"taints": [{"key": "team", "value": "docs", "effect": "NoSchedule"}]}}))
        .deployment("web", "-", json!({"nodeSelector": {"team": "docs"}}));
    for command in ["why deploy/web", "audit -A"] {
        let fix = cluster.run(&format!("{command} -o json")).json()["results"][0]["findings"][0]["fixes"][0].take();
        let line = fix["command"].as_str().unwrap();
        assert!(cluster.run(command).stdout.contains(line));
        let words = shlex::split(line).unwrap();
        assert_eq!(words[..8].join(" "), "kubectl patch deployment/web -n default --type json -p");
        assert_eq!(words[8].parse::<Value>().unwrap(), fix["patch"]);
    }
}

#[test]
fn the_webhook_gives_the_whole_fix_once_on_one_line() {
    let spec = json!({"nodeSelector": {"team": "doc"}, "tolerations": [{"key": "a", "operator": "exists"}, {"key": "b", "effect": "Noschedule"}]});
    let answer = Server::start("--cluster tests/fixtures/cluster.yaml").validate(&cluster::workload(
        "Deployment",
        "web",
        1,
        spec,
    ));
    let message = answer["status"]["message"].as_str().unwrap();
    let lines = Vec::from_iter(message.lines().filter(|line| line.contains("set nodeSelector.team: docs.")));
    assert!(lines.len() == 1 && lines[0].contains("tolerations[1].effect: NoSchedule"), "{message}");
}
