//! The denials of the recorded corpora.

use super::*;
use crate::common::{corpus_folders, read};

/// Each input, with its name, and the flags with which it was recorded.
fn inputs() -> Vec<(String, String)> {
    let absolute = |path: String| std::path::absolute(path).unwrap().display().to_string();
    let mut inputs = vec![("tests/corpus/syntax/manifests.yaml".into(), "--each --no-cluster".into())];
    for folder in ["placement", "cluster-autoscaler", "karpenter"].into_iter().flat_map(corpus_folders) {
        let cluster = absolute(format!("{folder}/cluster.json"));
        inputs.push((format!("{folder}/workloads.json"), format!("--each --cluster {cluster}")));
    }
    for folder in ["scenarios", "refused", "autoscalers", "denials"].into_iter().flat_map(corpus_folders) {
        let cluster = absolute(format!("{folder}/cluster.yaml"));
        inputs.push((format!("{folder}/apply.yaml"), format!("--cluster {cluster}")));
    }
    inputs
}

fn denied(done: &Run) -> Vec<Value> {
    items(&done.json()["results"]).iter().filter(|result| result["allowed"] == false).cloned().collect()
}

fn has_fix(result: &Value) -> bool {
    let mut denials = items(&result["findings"]).iter().filter(|finding| finding["action"] == "deny");
    denials.all(|denial| !items(&denial["fixes"]).is_empty())
}

/// docs/accuracy.md quotes these counts.
#[test]
fn most_denials_have_a_fix_and_are_gone_once_the_files_are_fixed() {
    let (mut denials, mut with_a_fix) = (0, 0);
    for (input, flags) in inputs() {
        let repository = Repository::with(&[("input.yaml", &read(&input))]);
        let check = |more: &str| repository.run(&format!("check input.yaml {flags} -o json{more}"), "");
        let before = denied(&check(""));
        let fixable = before.iter().filter(|result| has_fix(result)).count();
        denials += before.len();
        with_a_fix += fixable;
        if fixable > 0 {
            let fixing = check(" --fix --unsafe-fixes");
            assert_eq!(denied(&fixing).len(), before.len() - fixable, "{input}: {}", fixing.stderr);
            let fixed = repository.text("input.yaml");
            assert_eq!(check(" --fix --unsafe-fixes").stdout, fixing.stdout, "{input}");
            assert_eq!(repository.text("input.yaml"), fixed, "{input}");
        }
    }
    assert_eq!((denials, with_a_fix), (748, 710));
}
