//! Commands whose ending was played on real controllers, or follows from upstream's source. tests/corpus/README.md describes them.
#![cfg(test)]

mod common;

use std::path::Path;

use common::{corpus_folders, items, read, run_in};
use serde_json::Value;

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

fn replay(suite: &str) {
    for folder in corpus_folders(suite) {
        let case: Value = serde_json::from_str(&read(&format!("{folder}/case.json"))).unwrap();
        let words = |key: &str| Vec::from_iter(items(&case[key]).iter().filter_map(Value::as_str));
        let command = words("args").join(" ");
        let plain = run_in(Path::new(&folder), &command, "");
        assert!(is_among(&plain.status.into(), &case["exit"]), "{folder}: {}", plain.stderr);
        for pattern in items(&case["results"]) {
            let done = run_in(Path::new(&folder), &format!("{command} -o json"), "");
            let is_found = items(&done.json()["results"]).iter().any(|result| matches(result, pattern));
            assert!(is_found, "{folder}: {}", done.stdout);
        }
        let text = (plain.stdout + &plain.stderr).to_lowercase();
        assert!(words("says").iter().all(|word| text.contains(word)), "{folder}: {text}");
        assert!(!words("neverSays").iter().any(|word| text.contains(word)), "{folder}: {text}");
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
