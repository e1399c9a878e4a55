//! Cases that were played on real controllers. tests/corpus/README.md describes them.

use serde_json::Value;

use crate::common::{corpus_folders, items, read, run};

#[test]
fn each_case_comes_out_as_it_did_on_kubernetes() {
    for folder in corpus_folders("what-if") {
        let case: Value = serde_json::from_str(&read(&format!("{folder}/case.json"))).unwrap();
        let words: Vec<&str> = items(&case["args"]).iter().filter_map(Value::as_str).collect();
        let done =
            run(&format!("{} -o json", words.join(" ").replace("cluster.yaml", &format!("{folder}/cluster.yaml"))), "");
        assert_eq!(done.status.map(i64::from), case["exit"].as_i64(), "{folder}: {}", done.stderr);
        for expected in items(&case["results"]) {
            let is_it = |result: &Value| expected.as_object().unwrap().iter().all(|(key, value)| result[key] == *value);
            assert!(items(&done.json()["results"]).iter().any(is_it), "{folder}: {}", done.stdout);
        }
        for word in items(&case["says"]).iter().filter_map(Value::as_str) {
            assert!(done.stdout.to_lowercase().contains(word), "{folder}: {}", done.stdout);
        }
    }
}
