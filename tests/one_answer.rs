//! The webhook and `check` give the same answer to every recorded case.
#![cfg(test)]

mod common;

use common::server::Server;
use common::{corpus_folders, items, read, run};
use serde_json::{Value, json};

/// The objects of a YAML or JSON file, with any List opened.
fn objects(path: &str) -> Vec<Value> {
    let text = read(path);
    let documents: Vec<Value> = match serde_json::from_str(&text) {
        Ok(document) => vec![document],
        Err(_) => serde_saphyr::from_multiple(&text).unwrap(),
    };
    let mut objects = Vec::new();
    for document in documents {
        match document["items"].as_array() {
            Some(items) => objects.extend_from_slice(items),
            None => objects.push(document),
        }
    }
    objects
}

fn identity(object: &Value) -> (&Value, &str, &Value) {
    (&object["kind"], object["metadata"]["namespace"].as_str().unwrap_or("default"), &object["metadata"]["name"])
}

/// The verdict, and each finding as its rule, action and message.
type Answer = (Value, Vec<[Value; 3]>);

fn outline(finding: &Value, message_key: &str) -> [Value; 3] {
    // Only the commands name a pod of another namespace.
    let message = finding[message_key].as_str().unwrap();
    let is_about_a_pod = message.contains("the pod ") || message.contains("a pod in another namespace");
    [finding["rule"].clone(), finding["action"].clone(), if is_about_a_pod { Value::Null } else { message.into() }]
}

fn answers_of_check(flags: &str, workloads: &[Value]) -> Vec<Answer> {
    let output =
        run(&format!("check - --each -o json {flags}"), json!({"kind": "List", "items": workloads}).to_string());
    let answer = |result: &Value| {
        (result["verdict"].clone(), items(&result["findings"]).iter().map(|found| outline(found, "message")).collect())
    };
    items(&output.json()["results"]).iter().map(answer).collect()
}

/// A reply has no verdict unless it has findings, so both are taken from the log.
fn answers_of_webhook(flags: &str, stored: &[Value], workloads: &[Value]) -> Vec<Answer> {
    let server = Server::start(&format!("--log-level debug {flags}"));
    let mut replies = Vec::new();
    for workload in workloads {
        let old = stored.iter().find(|object| identity(object) == identity(workload));
        replies.push(server.review("/validate", workload, old));
    }
    let mut logged = server.log_lines("finding").into_iter();
    let mut answers = Vec::new();
    for (reply, review) in replies.iter().zip(server.log_lines("review")) {
        let listed = reply["auditAnnotations"]["findings"].as_str().unwrap_or_default();
        let count = ["(deny): ", "(warn): ", "(audit): "].iter().map(|action| listed.matches(action).count()).sum();
        let findings: Vec<_> = logged.by_ref().take(count).map(|line| outline(&line, "finding")).collect();
        assert_eq!(reply["allowed"], findings.iter().all(|[_, action, _]| action != "deny"));
        answers.push((review["verdict"].clone(), findings));
    }
    assert_eq!(logged.next(), None);
    answers
}

fn assert_one_answer(cluster: &str, more_flags: &str, workloads: &[Value]) {
    let flags = format!("--cluster {cluster}{more_flags}");
    let of_check = answers_of_check(&flags, workloads);
    let of_webhook = answers_of_webhook(&flags, &objects(cluster), workloads);
    assert_eq!([of_check.len(), of_webhook.len()], [workloads.len(); 2], "{cluster}");
    for (index, workload) in workloads.iter().enumerate() {
        assert_eq!(of_check[index], of_webhook[index], "{cluster}: {}", workload["metadata"]["name"]);
    }
}

/// A webhook gets a Pod only after admission has completed it, but a template as it was written.
fn as_template_if_admission_changes_it(workload: Value, cluster: &[Value]) -> Value {
    let has_limit_range =
        cluster.iter().any(|object| object["kind"] == "LimitRange" && identity(object).1 == identity(&workload).1);
    let names_class = ["runtimeClassName", "priorityClassName"].iter().any(|field| workload["spec"][field].is_string());
    let has_extended_resource = workload["spec"].to_string().contains("/gpu");
    if workload["kind"] != "Pod" || !(has_limit_range || names_class || has_extended_resource) {
        return workload;
    }
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": workload["metadata"],
        "spec": {"template": {"metadata": {"labels": workload["metadata"]["labels"]}, "spec": workload["spec"]}}})
}

fn assert_one_answer_for_files(cluster: &str, applied: &str) {
    let stored = objects(cluster);
    let workloads: Vec<_> =
        objects(applied).into_iter().map(|workload| as_template_if_admission_changes_it(workload, &stored)).collect();
    assert_one_answer(cluster, "", &workloads);
}

#[test]
fn placement() {
    for folder in ["placement", "cluster-autoscaler", "karpenter"].into_iter().flat_map(corpus_folders) {
        assert_one_answer_for_files(&format!("{folder}/cluster.json"), &format!("{folder}/workloads.json"));
    }
}

#[test]
fn scenarios() {
    for folder in ["scenarios", "autoscalers"].into_iter().flat_map(corpus_folders) {
        assert_one_answer_for_files(&format!("{folder}/cluster.yaml"), &format!("{folder}/apply.yaml"));
    }
}

/// Those whose input is one workload. Only the commands look for a ServiceAccount.
#[test]
fn refused() {
    for folder in corpus_folders("refused") {
        let applied = format!("{folder}/apply.yaml");
        if objects(&applied).len() == 1 && !folder.ends_with("service-account-missing") {
            assert_one_answer_for_files(&format!("{folder}/cluster.yaml"), &applied);
        }
    }
}

/// An API server refuses these before any webhook, unless they are of a custom kind.
#[test]
fn syntax() {
    let mut workloads = objects("tests/corpus/syntax/manifests.yaml");
    for workload in &mut workloads {
        workload["apiVersion"] = "example.com/v1".into();
    }
    assert_one_answer(
        "tests/fixtures/cluster.yaml",
        " --workload-kind example.com/Deployment:spec.template",
        &workloads,
    );
}

/// Scoring this many nodes takes more steps than the webhook spends on its serving thread.
#[test]
fn thirty_replicas_that_attract_each_other_on_a_thousand_and_one_nodes() {
    let node = |index: usize| {
        let zone = if index == 0 { "narrow" } else { "wide" };
        let labels = json!({"kubernetes.io/hostname": format!("node-{index}"), "topology.kubernetes.io/zone": zone});
        let cores = if index == 0 { "2" } else { "16" };
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": format!("node-{index}"), "labels": labels},
            "status": {"allocatable": {"cpu": cores, "memory": "8Gi", "pods": "110"}}})
    };
    let cluster = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    let nodes: Value = (0..1001).map(node).collect();
    std::fs::write(&cluster, json!({"apiVersion": "v1", "kind": "List", "items": nodes}).to_string()).unwrap();
    let selector = json!({"matchLabels": {"app": "web"}});
    let term = json!({"topologyKey": "topology.kubernetes.io/zone", "labelSelector": selector});
    let workloads =
        [json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": "default"},
        "spec": {"replicas": 30, "selector": selector, "template": {"metadata": {"labels": {"app": "web"}}, "spec": {
            "containers": [{"name": "app", "image": "app", "resources": {"requests": {"cpu": "1"}}}],
            "affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}}}})];
    let path = cluster.path().to_str().unwrap();
    assert_one_answer(path, "", &workloads);
    let done = run(&format!("check - --cluster {path} -o json"), workloads[0].to_string());
    assert_eq!(done.json()["results"][0]["verdict"], "fits");
}
