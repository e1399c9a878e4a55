//! On generated clusters, the webhook, `check`, `audit`, `capacity` and `what-if` agree about the same workload.
#![cfg(test)]

mod common;

use std::collections::{BTreeMap, BTreeSet};

use common::cluster::*;
use common::server::Server;
use common::{items, run};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

const SEEDS: u64 = 64;
const THREADS: u64 = 4;
const NODES: [&str; 3] = ["a1", "b1", "c1"];

/// SplitMix64, so that a seed means the same cluster whatever the versions of the dependencies.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) as usize % bound
    }

    fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }
}

/// Requests and limits, in millicores.
#[derive(Clone, Copy)]
struct Cpu {
    request: usize,
    limit: usize,
}

impl Cpu {
    fn container(self, name: &str) -> Value {
        let (request, limit) = (format!("{}m", self.request), format!("{}m", self.limit));
        json!({"name": name, "image": "app:1", "resources": {"requests": {"cpu": request}, "limits": {"cpu": limit}}})
    }
}

const SIDECAR: Cpu = Cpu { request: 500, limit: 2000 };

struct Case {
    cluster: NamedTempFile,
    /// The workload `web` as the cluster has it. Its first pod is on a1.
    stored: Option<Value>,
    /// The workload `web`, new or with more replicas.
    applied: Value,
    /// A new workload whose pods are like those of `web`, so that the order of placement cannot decide whether all fit.
    rival: Option<Value>,
}

fn generate(seed: u64) -> Case {
    let mut dice = Dice(seed);
    let kind = if dice.one_in(2) { "Deployment" } else { "StatefulSet" };
    let request = 500 * (1 + dice.below(3));
    let cpu = Cpu { request, limit: request + 500 * dice.below(2) };
    let spec = json!({"containers": [cpu.container("app")]});
    let has_claims = !dice.one_in(3);
    let manifest = |name: &str, replicas: usize| {
        let plain = workload(kind, name, replicas, spec.clone());
        if has_claims { with_local_claims(plain) } else { plain }
    };
    let running = dice.below(3);
    let has_sidecar = running > 0 && dice.one_in(2);

    let taints = json!({"spec": {"taints": [{"key": "spare", "effect": "NoSchedule"}]}});
    let mut cluster = Cluster::of("a1 b1 c1 spare").patch("Node", "spare", taints).with(local_class());
    for node in NODES {
        for index in 0..dice.below(3) {
            cluster = cluster.with(local_volume(&format!("free-{node}-{index}"), node));
        }
    }
    let neighbour = if dice.one_in(2) { Cpu { request: 2000, limit: 2000 } } else { Cpu { request: 100, limit: 100 } };
    cluster = cluster.deployment("neighbour", "b1 c1", json!({"containers": [neighbour.container("app")]}));
    let mut charged = vec![neighbour; 2];
    let mut stored = None;
    if running > 0 {
        cluster = cluster.running(kind, "web", &NODES[..running].join(" "), spec.clone());
        cluster = cluster.patch(kind, "web", manifest("web", running));
        charged.extend(vec![cpu; running]);
        stored = Some(manifest("web", running));
    }
    if has_claims {
        for (ordinal, node) in NODES[..running].iter().enumerate() {
            cluster = with_bound_claim(cluster, &manifest("web", running), &format!("web-{ordinal}"), node);
        }
    }
    if has_sidecar {
        let containers = [cpu.container("app"), SIDECAR.container("proxy")];
        cluster = cluster.patch("Pod", "web", json!({"spec": {"containers": containers}}));
        charged.extend(vec![SIDECAR; running]);
    }
    cluster.0.extend(generate_quota(&mut dice, &charged));
    cluster.0.extend(generate_policy(&mut dice));

    let applied = manifest("web", running + 1 + dice.below(4));
    let mut rival = None;
    if !has_sidecar {
        rival = Some(manifest("rival", 1 + dice.below(3)));
    }
    Case { cluster: file(&cluster.0), stored, applied, rival }
}

fn with_bound_claim(cluster: Cluster, workload: &Value, pod: &str, node: &str) -> Cluster {
    let (claim, volumes) = if workload["kind"] == "StatefulSet" {
        let claim = format!("data-{pod}");
        (claim.clone(), json!([{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]))
    } else {
        (format!("{pod}-data"), workload["spec"]["template"]["spec"]["volumes"].clone())
    };
    let taken = json!({"spec": {"claimRef": {"namespace": "default", "name": claim}}, "status": {"phase": "Bound"}});
    let bound = json!({"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        "spec": merged(local_claim_spec(), &json!({"volumeName": claim})), "status": {"phase": "Bound"}});
    cluster
        .patch("Pod", pod, json!({"spec": {"volumes": volumes}}))
        .with(merged(local_volume(&claim, node), &taken))
        .with(object("v1", "PersistentVolumeClaim", &claim, bound))
}

/// A quota that holds the `charged` containers, and has some room left.
fn generate_quota(dice: &mut Dice, charged: &[Cpu]) -> Option<Value> {
    let (resource, used): (&str, usize) = match dice.below(4) {
        0 => ("requests.cpu", charged.iter().map(|cpu| cpu.request).sum()),
        1 | 2 => ("limits.cpu", charged.iter().map(|cpu| cpu.limit).sum()),
        _ => return None,
    };
    let hard = json!({resource: format!("{}m", used + 1000 * (1 + dice.below(10)))});
    Some(merged(quota(hard.clone()), &json!({"status": {"hard": hard, "used": {resource: format!("{used}m")}}})))
}

fn generate_policy(dice: &mut Dice) -> Option<Value> {
    let spread = json!({"spread": [{"topologyKey": ZONE, "fromReplicas": 1}]});
    let spec = match dice.below(5) {
        0 => json!({"defaults": {"nodeSelector": {ZONE: "a"}}}),
        1 => json!({"action": "Deny", "denyControllerPods": true, "require": spread}),
        2 => json!({"action": "Deny", "denyControllerPods": true, "require": {"forbiddenFields": ["nodeName"]}}),
        _ => return None,
    };
    Some(policy(spec))
}

impl Case {
    /// The `results` of a command that reads the manifests from standard input.
    fn ask(&self, command: &str, manifests: &[&Value]) -> Vec<Value> {
        let arguments = format!("{command} -o json --cluster {}", self.cluster.path().display());
        items(&run(&arguments, json!({"kind": "List", "items": manifests}).to_string()).json()["results"]).to_vec()
    }

    fn ask_about_web(&self, command: &str, manifests: &[&Value]) -> Value {
        self.ask(command, manifests).into_iter().find(|result| result["name"] == "web").unwrap_or_default()
    }
}

fn breaks_policy(result: &Value) -> bool {
    items(&result["findings"]).iter().any(|finding| finding["rule"] == "policy")
}

/// Where every replica runs and a policy's default keeps some from being replaced, the verdict is about the replacements.
fn all_replicas_run(result: &Value) -> bool {
    let is_about_replacements = result["verdict"] == "unschedulable" && result["placed"] == result["replicas"];
    result["verdict"] == "fits" || is_about_replacements
}

/// What one seed showed.
#[derive(Default)]
struct Tally {
    seed: u64,
    /// The sorts of answer that came up.
    seen: Vec<String>,
    broken: Vec<&'static str>,
}

impl Tally {
    fn require(&mut self, property: &'static str, holds: bool, answers: &[&Value]) {
        if !holds {
            println!("seed {}: not so that {property}: {}", self.seed, json!(answers));
            self.broken.push(property);
        }
    }
}

fn compare_webhook(case: &Case, checked: &Value, tally: &mut Tally) {
    let server = Server::start(&format!("--log-level debug --cluster {}", case.cluster.path().display()));
    let reply = server.review("/validate", &case.applied, case.stored.as_ref());
    // A reply has no verdict unless it has findings, so the verdict is taken from the log.
    let logged = server.log_lines("review").remove(0);
    let agree = logged["verdict"] == checked["verdict"] && reply["allowed"] == checked["allowed"];
    tally.require("the webhook and check give one verdict", agree, &[checked, &logged, &reply]);
}

fn compare_capacity(case: &Case, checked: &Value, tally: &mut Tally) {
    let capacity = case.ask_about_web("capacity -", &[&case.applied]);
    let answers = [checked, &capacity];
    let replicas = case.applied["spec"]["replicas"].as_u64().unwrap();
    let (Some(now), Some(ever)) = (capacity["now"].as_u64(), capacity["ever"].as_u64()) else {
        return tally.require("capacity has figures", false, &answers);
    };
    let fits = all_replicas_run(checked);
    tally.require("check says fits exactly up to capacity's now", fits == (replicas <= now), &answers);
    let is_unschedulable = !fits && checked["verdict"] == "unschedulable";
    tally.require(
        "check says unschedulable only above capacity's ever",
        !is_unschedulable || replicas > ever,
        &answers,
    );
}

/// Draining the spare node displaces nothing, so whatever waits is owed to the manifests.
fn compare_apply(case: &Case, manifests: &[&Value], checked: &[Value], tally: &mut Tally) {
    let all_fit = checked.iter().all(all_replicas_run);
    let file = file(&manifests.iter().copied().cloned().collect::<Vec<_>>());
    let played = case.ask(&format!("what-if drain spare --apply {}", file.path().display()), &[]);
    let all_run = played.iter().all(|result| result["outcome"] == "moves");
    tally.seen.push(format!("{} applied, all fit: {all_fit}", checked.len()));
    tally.require(
        "what-if leaves pods waiting exactly when check does",
        all_fit == all_run,
        &[&json!(checked), &json!(played)],
    );
}

fn compare_audit(case: &Case, stored: &Value, tally: &mut Tally) {
    let checked = case.ask_about_web("check -", &[stored]);
    let audited = case.ask_about_web("audit -A", &[]);
    // An audit lists only the workloads that have findings.
    let verdict = audited["verdict"].as_str().unwrap_or("fits");
    let agree = checked["verdict"] == verdict && breaks_policy(&checked) == breaks_policy(&audited);
    tally.require("audit agrees with check of the unchanged manifest", agree, &[&checked, &audited]);
    tally.seen.push(format!("audit: {verdict}"));

    if items(&audited["findings"]).iter().any(|finding| finding["stored"] == "refused") {
        let drained = case.ask_about_web("what-if drain a1", &[]);
        let is_held = drained["outcome"] == "stranded" || drained["outcome"] == "waits";
        tally.require("a pod that audit calls refused does not move", is_held, &[&audited, &drained]);
        tally.seen.push("audit: refused".into());
    }
}

fn compare_all(seed: u64) -> Tally {
    let mut tally = Tally { seed, ..Tally::default() };
    let case = generate(seed);
    let checked = case.ask_about_web("check -", &[&case.applied]);
    compare_webhook(&case, &checked, &mut tally);
    if let Some(stored) = &case.stored {
        compare_audit(&case, stored, &mut tally);
    }
    // A verdict is about room. A workload that breaks a policy is denied whatever its verdict.
    if breaks_policy(&checked) {
        return tally;
    }
    tally.seen.push(format!("check: {}", checked["verdict"].as_str().unwrap()));
    compare_capacity(&case, &checked, &mut tally);
    compare_apply(&case, &[&case.applied], &[checked], &mut tally);
    if let Some(rival) = &case.rival {
        let both = [&case.applied, rival];
        compare_apply(&case, &both, &case.ask("check -", &both), &mut tally);
    }
    tally
}

#[test]
fn every_command_gives_the_same_answer() {
    let mut threads = Vec::new();
    for first in 0..THREADS {
        let seeds = (first..SEEDS).step_by(THREADS as usize);
        threads.push(std::thread::spawn(move || seeds.map(compare_all).collect::<Vec<_>>()));
    }
    let mut seen = BTreeMap::<String, usize>::new();
    let mut broken = BTreeMap::<&str, BTreeSet<u64>>::new();
    for tally in threads.into_iter().flat_map(|thread| thread.join().unwrap()) {
        for answer in tally.seen {
            *seen.entry(answer).or_default() += 1;
        }
        for property in tally.broken {
            broken.entry(property).or_default().insert(tally.seed);
        }
    }
    println!("{seen:#?}");
    assert!(broken.is_empty(), "the seeds that break each property: {broken:?}");
    for answer in [
        "check: fits",
        "check: pending",
        "check: unschedulable",
        "audit: fits",
        "audit: refused",
        "1 applied, all fit: true",
        "1 applied, all fit: false",
        "2 applied, all fit: true",
        "2 applied, all fit: false",
    ] {
        assert!(seen.get(answer).is_some_and(|times| *times >= 3), "too few of {answer:?} in {seen:?}");
    }
}
