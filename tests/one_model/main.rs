//! Cases on which the commands once contradicted each other, or themselves.
#![cfg(test)]

#[path = "../common/mod.rs"]
mod common;

mod apply;
mod bound;
mod findings;
mod next_pod;
mod volumes;

use common::cluster::*;
use common::{Run, items, run};
use serde_json::{Value, json};

fn ask(cluster: &Cluster, command: &str, manifests: &[Value], flags: &str) -> Run {
    let file = file(manifests);
    cluster.run(format!("{command} {} {flags}", file.path().display()).trim_end())
}

/// The exit status of `check`, and its results.
fn check(cluster: &Cluster, manifests: &[Value]) -> (Option<i32>, Vec<Value>) {
    let done = ask(cluster, "check", manifests, "-o json");
    (done.status, items(&done.json()["results"]).to_vec())
}

fn finding<'a>(result: &'a Value, rule: &str) -> &'a Value {
    let found = items(&result["findings"]).iter().find(|finding| finding["rule"] == rule);
    found.unwrap_or_else(|| panic!("no {rule} in {result:#}"))
}

fn requesting(cpu: &str) -> Value {
    json!({"containers": [{"name": "app", "image": "app:1", "resources": {"requests": {"cpu": cpu}}}]})
}

fn selecting(key: &str, value: &str) -> Value {
    json!({"nodeSelector": {key: value}})
}

fn quota_in_use(resource: &str, hard: u32, used: u32) -> Value {
    let status = json!({"hard": {resource: hard}, "used": {resource: used}});
    merged(quota(json!({resource: hard})), &json!({"status": status}))
}

/// The verdict of `check`, and the outcomes of `--apply` before the drain of a node that nothing may use.
#[track_caller]
fn assert_answers(cluster: &Cluster, manifests: &[Value], verdict: &str, outcomes: &str) {
    let spare = merged(node("z", json!({})), &json!({"spec": {"taints": [{"key": "spare", "effect": "NoSchedule"}]}}));
    let cluster = cluster.clone().with(spare);
    assert_eq!(check(&cluster, manifests).1[0]["verdict"], verdict);
    let file = file(manifests);
    assert_eq!(cluster.outcomes(&format!("drain z --apply {}", file.path().display())), outcomes);
}
