//! Commands whose ending was played on real controllers, or follows from upstream's source. tests/corpus/README.md describes them.
#![cfg(test)]

mod common;

use std::fs;

use common::{corpus_folders, items, read, run_in};
use regex::Regex;
use serde_json::Value;
use tempfile::TempDir;

/// A list stands for any of its values.
fn is_among(got: &Value, wanted: &Value) -> bool {
    got == wanted || items(wanted).contains(got)
}

fn matches(result: &Value, pattern: &Value) -> bool {
    pattern.as_object().unwrap().iter().all(|(key, wanted)| match key.as_str() {
        "flagged" => *wanted != items(&result["findings"]).is_empty(),
        _ => is_among(&result[key], wanted),
    })
}

/// A command may edit its files.
fn copy_of(folder: &str) -> TempDir {
    let copy = tempfile::tempdir().unwrap();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), copy.path().join(entry.file_name())).unwrap();
    }
    copy
}

fn replay(suite: &str) {
    for folder in corpus_folders(suite) {
        let case: Value = serde_json::from_str(&read(&format!("{folder}/case.json"))).unwrap();
        let words = |key: &str| Vec::from_iter(items(&case[key]).iter().filter_map(Value::as_str));
        let command = words("args").join(" ");
        let copy = copy_of(&folder);
        let plain = run_in(copy.path(), &command, "");
        for (file, expected) in case["becomes"].as_object().into_iter().flatten() {
            let bytes = |name: &str| fs::read(copy.path().join(name)).unwrap();
            assert_eq!(bytes(file), bytes(expected.as_str().unwrap()), "{folder}");
        }
        assert!(is_among(&plain.status.into(), &case["exit"]), "{folder}: {}", plain.stderr);
        for pattern in items(&case["results"]) {
            let done = run_in(copy.path(), &format!("{command} -o json"), "");
            let is_found = items(&done.json()["results"]).iter().any(|result| matches(result, pattern));
            assert!(is_found, "{folder}: {}", done.stdout);
        }
        let text = plain.stdout + &plain.stderr;
        let is_said = |pattern: &&str| Regex::new(&format!("(?i){pattern}")).unwrap().is_match(&text);
        assert!(words("says").iter().all(is_said), "{folder}: {text}");
        assert!(!words("neverSays").iter().any(is_said), "{folder}: {text}");
    }
}

#[test]
fn changes_to_nodes_come_out_as_they_did_on_kubernetes() {
    replay("what-if");
}

#[test]
fn updates_and_disruptions_come_out_as_the_controllers_played_them() {
    replay("controllers");
}

#[test]
fn nothing_is_denied_on_a_premise_that_fails() {
    replay("premises");
}

#[test]
fn advice_works_when_it_is_followed() {
    replay("fixes");
}
