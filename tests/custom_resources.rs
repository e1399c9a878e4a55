//! Custom resources, and what they own, in the commands and the webhook.
#![cfg(test)]

mod common;

use common::server::Server;
use common::{corpus_folders, items, read, run};
use serde_json::{Value, json};

const CLUSTER: &str = "tests/corpus/operators/cluster.json";
const THING: &str = "{apiVersion: example.com/v1, kind: Thing, metadata: {name: app}, spec: {groups: [
    {name: a, count: 2, template: {spec: {containers: [{name: app}]}}},
    {name: b, template: {spec: {containers: [{name: app}], nodeSelector: {pool: genral}}}}]}}";

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

fn listed(path: &str) -> Vec<Value> {
    items(&serde_json::from_str::<Value>(&read(path)).unwrap()["items"]).to_vec()
}

/// The recorded nodes, with these objects.
fn cluster_with(objects: impl IntoIterator<Item = Value>) -> String {
    json!({"kind": "List", "items": listed(CLUSTER).into_iter().chain(objects).collect::<Value>()}).to_string()
}

/// A recorded resource, what its operator made of it, and its pods, which have no node yet.
fn recorded(case: &str) -> Vec<Value> {
    let folder = format!("tests/corpus/operators/{case}");
    let mut objects = vec![yaml(&read(&format!("{folder}/resource.yaml")))];
    objects.extend(listed(&format!("{folder}/made.json")));
    objects.extend(listed(&format!("{folder}/pods.json")));
    objects
}

/// Such as `StatefulSet/web` or `RayCluster/web/head`.
fn names(output: &Value) -> Vec<String> {
    let name = |result: &Value| {
        ["kind", "name", "group"].iter().filter_map(|key| result[key].as_str()).collect::<Vec<_>>().join("/")
    };
    items(&output["results"]).iter().map(name).collect()
}

fn owned(object: &str, kind: &str, name: &str) -> Value {
    let mut object = yaml(object);
    object["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "example.com/v1", "kind": kind, "name": name, "controller": kind != "Pool"}]);
    object
}

#[test]
fn what_real_operators_ran_gets_no_finding_from_check_or_the_webhook() {
    let server = Server::start(&format!("--cluster {CLUSTER}"));
    for folder in corpus_folders("operators").into_iter().filter(|folder| !folder.ends_with(".json")) {
        let file = format!("{folder}/resource.yaml");
        let done = run(&format!("check {file} --cluster {CLUSTER} --fail-on-warning"), "");
        assert_eq!(done.status, Some(0), "{}", done.stdout);
        let reply = server.validate(&yaml(&read(&file)));
        assert_eq!((&reply["allowed"], &reply["warnings"]), (&json!(true), &Value::Null), "{folder}");
    }
}

#[test]
fn a_kind_can_be_described_by_a_flag_a_file_or_the_charts_values() {
    let folder = tempfile::tempdir().unwrap();
    let entry = "{group: example.com, kind: Thing, resource: things,
        pods: [{path: 'spec.groups[*]', name: $(name), template: $(template), replicas: $(count)}]}";
    let mut ways = vec![(
        "--workload-kind example.com/Thing:spec.groups[*].template:spec.groups[*].count".to_owned(),
        "spec.groups[1]",
    )];
    for (name, text) in [("list", format!("[{entry}]")), ("values", format!("mode: warn\nworkloadKinds: [{entry}]"))] {
        let path = folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        ways.push((format!("--workload-kinds-file {}", path.display()), "b"));
    }
    for (flag, group) in ways {
        let output = run(&format!("check - --cluster {CLUSTER} -o json {flag}"), THING).json();
        let [first, second] = items(&output["results"]) else { panic!("{output}") };
        assert_eq!(
            (&first["verdict"], &first["replicas"], &second["group"]),
            (&json!("fits"), &json!(2), &json!(group))
        );
        let finding = &second["findings"][0];
        assert_eq!(finding["path"], "spec.groups[1].template.spec.nodeSelector");
        assert_eq!(finding["location"]["line"], 3);
        let reply = Server::start(&format!("--cluster {CLUSTER} {flag}")).validate(&yaml(THING));
        assert!(reply["status"]["message"].as_str().unwrap().starts_with(finding["message"].as_str().unwrap()));
    }
}

#[test]
fn a_file_of_kinds_that_cannot_be_used_says_where() {
    for (text, said) in [
        (
            "- {group: a.b, kind: C, templatePath: spec}\n- {group: a.b, kind: D, templatepath: spec}",
            ":2:25: unknown field",
        ),
        ("kinds: []", "expected a list of kinds"),
        ("workloadKinds: []", "holds no workload kind"),
        ("wellKnownKinds:\n  rollouts: false", ":2:3: \"rollouts\" has to be a well-known kind"),
    ] {
        let done = run("check tests/fixtures/cluster.yaml --no-cluster --workload-kinds-file -", text);
        assert!(done.status == Some(2) && done.stderr.contains(said), "{}", done.stderr);
    }
}

#[test]
fn the_charts_values_switch_a_well_known_kind_off_in_the_commands_too() {
    let rollout = "tests/corpus/operators/rollout-minimal/resource.yaml";
    let check = format!("check {rollout} --cluster {CLUSTER} -o json --workload-kinds-file -");
    let judged = |is_on: bool| names(&run(&check, format!("wellKnownKinds: {{rollouts.argoproj.io: {is_on}}}")).json());
    assert_eq!((judged(true).len(), judged(false).len()), (1, 0));
}

#[test]
fn a_description_that_misses_its_kind_by_case_is_pointed_out() {
    let done = run("check - --no-cluster --workload-kind example.com/thing:spec.groups[*].template", THING);
    assert!(done.stderr.contains("exactly, as example.com/Thing"), "{}", done.stderr);
}

#[test]
fn applying_a_finished_resource_again_is_not_denied() {
    let job = "{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: a, namespace: default},
        spec: {submitterPodTemplate: {spec: {nodeSelector: {pool: gone}}}}}";
    let mut stored = yaml(job);
    stored["status"] = json!({"jobDeploymentStatus": "Complete"});
    let cluster = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&cluster, cluster_with([stored])).unwrap();
    let status = |cluster: &str| run(&format!("check - --cluster {cluster}"), job).status;
    assert_eq!((status(CLUSTER), status(cluster.path().to_str().unwrap())), (Some(1), Some(0)));
}

#[test]
fn a_path_that_matches_nothing_is_reported_by_every_reader() {
    let flag = "--workload-kind example.com/Thing:spec.grops[*].template";
    let said = "Thing default/app: it has no pod template at spec.grops[*].template";
    let checked = run(&format!("check - --cluster {CLUSTER} --fail-on-unknown {flag}"), THING);
    assert!(checked.status == Some(1) && checked.stdout.contains(said));
    assert!(run(&format!("audit -A --cluster - {flag}"), cluster_with([yaml(THING)])).stdout.contains(said));
    assert!(run(&format!("why thing/app --cluster - {flag}"), cluster_with([yaml(THING)])).stderr.contains(said));
    let reply = Server::start(&format!("--cluster {CLUSTER} {flag}")).validate(&yaml(THING));
    assert_eq!(reply["warnings"], json!([format!("Not judged: {said}.")]));
}

#[test]
fn more_groups_than_are_judged_do_not_get_past_a_policy() {
    let many =
        yaml("{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: a}, spec: {shards: 300}}");
    assert_eq!(Server::start(&format!("--cluster {CLUSTER}")).validate(&many)["allowed"], true);
    let folder = tempfile::tempdir().unwrap();
    let policy = folder.path().join("policy.yaml");
    let text = "{apiVersion: placement-guard.io/v1alpha1, kind: PlacementPolicy, metadata: {name: p}, spec: {require: {allowedTolerations: []}}}";
    std::fs::write(&policy, text).unwrap();
    let flags = format!("--cluster {CLUSTER} --policy {}", policy.display());
    assert_eq!(Server::start(&flags).validate(&many)["allowed"], false);
    assert!(run(&format!("check - {flags}"), many.to_string()).stdout.contains("more than 256 groups"));
}

#[test]
fn skipped_objects_that_may_carry_pods_are_counted_once_for_each_kind() {
    let object = |kind: &str, spec: &str| format!("{{apiVersion: {kind}, metadata: {{name: a}}, spec: {spec}}}");
    let input = [
        THING.to_owned(),
        THING.to_owned(),
        object("example.com/v1, kind: Cache", "{nodeSelector: {pool: a}}"),
        object("monitoring.coreos.com/v1, kind: ServiceMonitor", "{selector: {matchLabels: {app: a}}}"),
        object("kyverno.io/v1, kind: ClusterPolicy", "{rules: [{pattern: {spec: {containers: [{name: '*'}]}}}]}"),
    ];
    let done = run("check - --no-cluster -o json", input.join("\n---\n"));
    let expected = [
        "1 skipped object that may make pods, of the kind Cache",
        "2 skipped objects that may make pods, of the kind Thing",
    ];
    assert_eq!(done.json()["notJudged"], json!(expected));
    assert_eq!(done.stderr.matches("add --workload-kind 'example.com/Thing:spec.groups[*].template'").count(), 1);
}

#[test]
fn audit_names_a_fault_once_and_at_what_has_to_be_edited() {
    let audit = |objects: Vec<Value>| run("audit -A --cluster - -o json", cluster_with(objects)).json();
    let healthy = audit([recorded("prometheus-minimal"), recorded("rollout-minimal")].concat());
    assert_eq!(names(&healthy), ["Prometheus/plain/spec", "Rollout/plain/spec", "StatefulSet/prometheus-plain"]);

    let mut mistyped = recorded("prometheus-minimal");
    mistyped[0]["spec"]["nodeSelector"] = json!({"pool": "genral"});
    mistyped[1]["spec"]["template"]["spec"]["nodeSelector"] = json!({"pool": "genral"});
    assert_eq!(names(&audit(mistyped.clone())), ["Prometheus/plain/spec"]);
    let result = audit(mistyped.split_off(1))["results"][0].take();
    assert_eq!(result["owner"], json!({"kind": "Prometheus", "name": "plain"}));
    assert_eq!((&result["verdict"], &result["allowed"]), (&json!("unschedulable"), &json!(true)));
}

#[test]
fn why_follows_ownership_down() {
    let why = |target: &str, objects: Vec<Value>| {
        names(&run(format!("why --cluster - -o json {target}").trim_end(), cluster_with(objects)).json())
    };
    let shards = ["StatefulSet/prometheus-sharded", "StatefulSet/prometheus-sharded-shard-1"];
    let groups = ["RayCluster/training/head", "RayCluster/training/cpu", "RayCluster/training/gpu"];
    let both = [recorded("prometheus-shards"), recorded("raycluster-groups")].concat();
    assert_eq!(why("prometheus/sharded", both.clone()), shards);
    assert_eq!(why("prometheuses.monitoring.coreos.com sharded", both.clone()), shards);
    assert_eq!(why("raycluster/training", both.clone()), groups);
    assert_eq!(why("", both), [&groups[..], &shards].concat());
    assert_eq!(why("rollout/plain", recorded("rollout-minimal")), ["Rollout/plain/spec"]);
    assert_eq!(why("prometheus/plain", recorded("prometheus-minimal")[..1].to_vec()), ["Prometheus/plain/spec"]);

    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: broker-0}, spec: {containers: [{name: a}], nodeSelector: {pool: genral}}}";
    let pod_set = owned("{apiVersion: example.com/v1, kind: PodSet, metadata: {name: brokers}}", "Pool", "main");
    let of_unknown_kinds = vec![pod_set, owned(pod, "PodSet", "brokers")];
    assert_eq!(why("pools/main", of_unknown_kinds.clone()), ["Pod/broker-0"]);
    let said = run("why pool/main --cluster -", cluster_with(of_unknown_kinds.clone())).stdout;
    assert!(said.contains("of PodSet brokers") && said.contains("pool=general"), "{said}");
    assert!(
        run("why pool/other --cluster -", cluster_with(of_unknown_kinds)).stderr.contains("there is no Pool other")
    );
}

#[test]
fn audit_keeps_what_an_operator_made_if_that_fares_worse_than_its_resource() {
    let mut objects = recorded("prometheus-minimal");
    objects[0]["spec"]["priorityClassName"] = "missing".into();
    objects[1]["spec"]["template"]["spec"]["nodeSelector"] = json!({"pool": "genral"});
    let output = run("audit -A --cluster - -o json", cluster_with(objects)).json();
    assert_eq!(names(&output), ["Prometheus/plain/spec", "StatefulSet/prometheus-plain"]);
    assert_eq!(output["results"][0]["verdict"], "pending");
}

#[test]
fn a_pod_that_another_pod_made_is_audited_and_explained() {
    let pod = |name: &str| {
        format!("{{apiVersion: v1, kind: Pod, metadata: {{name: {name}}}, spec: {{containers: [{{name: a}}]}}}}")
    };
    let mut executor = owned(&pod("executor"), "Pod", "driver");
    executor["metadata"]["ownerReferences"][0]["apiVersion"] = "v1".into();
    executor["spec"]["nodeSelector"] = json!({"pool": "genral"});
    let cluster = cluster_with([owned(&pod("driver"), "Batch", "etl"), executor]);
    for command in ["audit -A", "why", "why batch/etl"] {
        let output = run(&format!("{command} --cluster - -o json"), cluster.clone()).json();
        assert!(names(&output).contains(&"Pod/executor".into()), "{command}: {output}");
    }
}

#[test]
fn the_suggested_flags_cover_every_template_and_one_that_is_left_out_is_not_judged() {
    let group =
        |spec: &str| format!("{{replicas: 2, template: {{spec: {{containers: [{{name: a, image: a}}], {spec}}}}}}}");
    let job = |groups: String| {
        format!("{{apiVersion: example.com/v1, kind: Train, metadata: {{name: a}}, spec: {{roles: {{{groups}}}}}}}")
    };
    let alone = job(format!("Master: {}", group("")));
    let whole = job(format!("Master: {}, Worker: {}", group(""), group("nodeSelector: {pool: gone}")));
    let check =
        |flags: &str, input: &str| run(format!("check - --cluster {CLUSTER} --fail-on-unknown {flags}").trim(), input);

    let advice = check("", &format!("{alone}\n---\n{whole}")).stderr;
    let flags = advice.split_once("To check it, add ").unwrap().1.lines().next().unwrap();
    let [master, worker] = ["Master", "Worker"]
        .map(|role| format!("--workload-kind example.com/Train:spec.roles.{role}.template:spec.roles.{role}.replicas"));
    assert_eq!(flags, format!("{master} {worker}"));
    assert!(check(flags, &whole).stdout.contains("no node has pool=gone"));

    let partly = check(&master, &whole);
    assert!(partly.stdout.contains("leaves out the pod template at spec.roles.Worker.template"), "{}", partly.stdout);
    assert_eq!((partly.status, check(&master, &alone).status), (Some(1), Some(0)));
}

/// Each with how many of the resources that got stuck are denied, which may not fall.
const GENERATED: [(&str, usize); 4] = [("lws", 43), ("jobset", 30), ("eck", 39), ("cloudnative-pg", 44)];

#[test]
fn nothing_is_denied_that_its_operator_ran_and_nothing_fits_that_got_stuck() {
    let surroundings = listed("tests/corpus/generated-operators/cluster.json");
    let cluster = tempfile::NamedTempFile::new().unwrap();
    let mut wrong = Vec::new();
    for (operator, least_denied) in GENERATED {
        let mut denied = 0;
        for line in read(&format!("tests/corpus/generated-operators/{operator}.jsonl")).lines() {
            let case: Value = serde_json::from_str(line).unwrap();
            let stored: Vec<_> = surroundings.iter().chain(items(&case["before"])).collect();
            std::fs::write(&cluster, json!({"kind": "List", "items": stored}).to_string()).unwrap();
            let command = format!("check - -o json --cluster {}", cluster.path().display());
            let output = run(&command, case["resource"].to_string()).json();
            let results = items(&output["results"]);
            assert!(!results.is_empty(), "{output}");
            let is_denied = results.iter().any(|result| result["allowed"] == false);
            let fits = results.iter().all(|result| result["verdict"] == "fits");
            if if case["ran"] == true { is_denied } else { fits } {
                wrong.push(format!("{operator} {}", case["seed"]));
            }
            denied += usize::from(is_denied);
        }
        assert!(denied >= least_denied, "{operator}: {denied}");
    }
    assert_eq!(wrong, [""; 0]);
}
