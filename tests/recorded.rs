//! `check` against what real Kubernetes did. tests/corpus/README.md describes the cases.
#![cfg(test)]

mod common;

use std::collections::BTreeSet;

use common::{corpus_folders, items, read, run};
use serde_json::Value;

fn expected(folder: &str) -> Value {
    serde_json::from_str(&read(&format!("{folder}/expected.json"))).unwrap()
}

fn results(arguments: &str) -> Vec<Value> {
    let done = run(&format!("check -o json {arguments}"), "");
    let results = items(&done.json()["results"]).to_vec();
    assert_eq!(done.status, Some(results.iter().any(|result| result["allowed"] == false).into()), "{}", done.stderr);
    results
}

fn assert_agrees(case: &str, want: &Value, got: &Value, keys: &[&str]) {
    for key in keys.iter().filter(|key| !want[key].is_null()) {
        assert_eq!(got[key], want[key], "{case}: {key}");
    }
}

#[test]
fn placement_and_scoring() {
    for folder in corpus_folders("placement") {
        let expected = expected(&folder);
        let results = results(&format!("--each --cluster {folder}/cluster.json {folder}/workloads.json"));
        assert_eq!(results.len(), expected.as_object().unwrap().len());
        for got in &results {
            let mut want = expected[got["name"].as_str().unwrap()].clone();
            let case = format!("{folder}/{}", got["name"]);
            if let Some(most) = want["placedWhenEmpty"].as_u64() {
                want["verdict"] =
                    if Some(most) >= got["replicas"].as_u64() { "pending" } else { "unschedulable" }.into();
            }
            // Artefacts of the scheduler's early exits, where our summary differs on purpose.
            if ["not found", "terms conflict"].iter().any(|quirk| want["summary"].to_string().contains(quirk)) {
                want["summary"].take();
            }
            assert_agrees(&case, &want, got, &["feasibleNodes", "placed", "verdict", "summary"]);
            match want["verdict"].as_str() {
                Some(verdict) => assert_eq!(got["allowed"], verdict != "unschedulable", "{case}"),
                None => assert_ne!(got["verdict"], "fits", "{case}"),
            }
            if let Some(best) = want["bestNodes"].as_array() {
                assert_eq!(
                    got["placements"].as_object().unwrap().keys().next().map(String::as_str),
                    best[0].as_str(),
                    "{case}"
                );
            }
        }
    }
}

#[test]
fn syntax() {
    let expected = expected("tests/corpus/syntax");
    let results = results("--each --no-cluster tests/corpus/syntax/manifests.yaml");
    assert_eq!(results.len(), expected.as_object().unwrap().len());
    for got in &results {
        let case = &got["name"];
        let want = &expected[got["name"].as_str().unwrap()];
        let errors = items(&got["findings"])
            .iter()
            .filter(|finding| finding["rule"] == "invalid-syntax" || finding["rule"] == "unknown-field");
        let paths: Vec<_> = errors
            .filter(|finding| finding["action"] == "deny")
            .map(|finding| finding["path"].as_str().unwrap())
            .collect();
        assert_eq!(want["rejected"], !paths.is_empty(), "{case}");
        for field in items(&want["fields"]) {
            assert!(
                paths.iter().any(|path| path.starts_with(field.as_str().unwrap())),
                "{case}: {field} is not in {paths:?}"
            );
        }
    }
}

#[test]
fn scenarios() {
    for folder in ["scenarios", "refused", "autoscalers"].into_iter().flat_map(corpus_folders) {
        let want = expected(&folder);
        let got = results(&format!("--cluster {folder}/cluster.yaml {folder}/apply.yaml")).remove(0);
        assert_agrees(&folder, &want, &got, &["allowed", "verdict", "placements"]);
        let found: BTreeSet<_> = items(&got["findings"]).iter().map(|finding| finding["rule"].as_str()).collect();
        let wanted: BTreeSet<_> = items(&want["rules"]).iter().map(Value::as_str).collect();
        assert!(
            if want["noOtherRules"] == true { found == wanted } else { found.is_superset(&wanted) },
            "{folder}: {found:?}"
        );
        for word in items(&want["mentions"]) {
            assert!(got["findings"].to_string().contains(word.as_str().unwrap()), "{folder}: {word}");
        }
    }
}

#[test]
fn denials() {
    for folder in corpus_folders("denials") {
        let want = expected(&folder);
        let got = results(&format!("--cluster {folder}/cluster.yaml {folder}/apply.yaml")).remove(0);
        assert_eq!(got["allowed"], want["allowed"], "{folder}");
        assert!(want["warns"] != true || !items(&got["findings"]).is_empty(), "{folder}");
    }
}

/// What `check` said of the workloads that an autoscaler was given.
#[derive(Debug, Default, PartialEq)]
struct Tally {
    workloads: usize,
    never_scheduled: usize,
    denied: usize,
}

/// `templates` adds the NodeTemplates of the empty groups.
fn replay(folders: &[String], with_templates: bool) -> Tally {
    let mut tally = Tally::default();
    for folder in folders {
        let expected = expected(folder);
        let templates = if with_templates { format!(" {folder}/templates.json") } else { String::new() };
        for got in results(&format!("--each --cluster {folder}/cluster.json{templates} {folder}/workloads.json")) {
            let want = &expected[got["name"].as_str().unwrap()];
            let case = format!("{folder}/{}", got["name"]);
            let has_run = want["scheduled"] == true || want["scheduledBesideOthers"] == true;
            assert!(got["allowed"] == true || !has_run, "{case} ran, and is denied");
            assert!(got["verdict"] != "fits" || want["scheduled"] == true, "{case} did not run, and is said to fit");
            tally.workloads += 1;
            tally.never_scheduled += usize::from(!has_run);
            tally.denied += usize::from(got["allowed"] == false);
        }
    }
    tally
}

/// docs/accuracy.md quotes these counts.
#[test]
fn cluster_autoscaler() {
    let has_empty_group = |folder: &String| std::fs::exists(format!("{folder}/templates.json")).unwrap();
    let (with_empty_group, others): (Vec<_>, Vec<_>) =
        corpus_folders("cluster-autoscaler").into_iter().partition(has_empty_group);
    assert_eq!(replay(&others, false), Tally { workloads: 600, never_scheduled: 327, denied: 253 });
    assert_eq!(replay(&with_empty_group, false), Tally { workloads: 200, never_scheduled: 108, denied: 0 });
    assert_eq!(replay(&with_empty_group, true), Tally { workloads: 200, never_scheduled: 108, denied: 83 });
}

#[test]
fn karpenter() {
    let tally = replay(&corpus_folders("karpenter"), false);
    assert_eq!(tally, Tally { workloads: 550, never_scheduled: 263, denied: 183 });
}
