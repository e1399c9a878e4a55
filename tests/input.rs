//! Files as people really have them.
#![cfg(test)]

mod common;

use common::{read, run};
use serde_json::Value;

const CHECK: &str = "check - --cluster tests/fixtures/cluster.yaml -o json";

fn results(arguments: &str, stdin: impl AsRef<[u8]>) -> Value {
    let mut results = run(arguments, stdin).json()["results"].take();
    for finding in
        results.as_array_mut().unwrap().iter_mut().flat_map(|result| result["findings"].as_array_mut().unwrap())
    {
        finding["location"].take();
    }
    results
}

fn pod(name: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: Pod\nmetadata: {{name: {name}, namespace: shop, labels: {{app: {name}}}}}\nspec: {spec}\n"
    )
}

fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        windows.clone().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [b"# caf\xe9\n---\n---\n", text.trim_end().as_bytes()].concat(),
        format!("{}\n---\n# Source: chart/templates/empty.yaml\n", text.replace('\n', "  \n\n")).into(),
    ]
}

#[test]
fn manifests_policies_and_snapshots_mean_the_same_however_they_were_saved() {
    for (arguments, path) in [
        (CHECK, "tests/fixtures/workloads.yaml"),
        ("check tests/fixtures/workloads.yaml --cluster - -o json", "tests/fixtures/cluster.yaml"),
        ("check tests/fixtures/workloads.yaml --cluster - -o json", "tests/corpus/format-1/snapshot.json"),
        (
            "check tests/fixtures/workloads.yaml --cluster tests/fixtures/cluster.yaml --policy - -o json",
            "examples/policies/replicas-apart.yaml",
        ),
    ] {
        let clean = results(arguments, read(path));
        for (index, bytes) in as_saved(&read(path)).iter().enumerate() {
            assert_eq!(results(arguments, bytes), clean, "{path}, variant {index}");
        }
    }
}

#[test]
fn folders_lists_and_unknown_kinds() {
    assert_eq!(results("check tests/fixtures --no-cluster -o json", "").as_array().unwrap().len(), 5);
    let list = r#"{"apiVersion": "v1", "kind": "PodList", "items": [{"metadata": {"name": "a"}, "spec": {}}]} {"apiVersion": "serving.example.com/v1", "kind": "Job"}"#;
    assert_eq!(results(CHECK, list).as_array().unwrap().len(), 1);
}

#[test]
fn objects_of_one_input_see_each_other_in_any_order() {
    let follower = pod(
        "a",
        "{affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: b}}}]}}}",
    );
    let leader = pod("b", "{runtimeClassName: docs}");
    let class = "---\n{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: docs}, scheduling: {nodeSelector: {team: docs}}}\n";
    for input in [format!("{follower}{leader}{class}"), format!("{class}{leader}{follower}")] {
        assert!(
            results(CHECK, &input).as_array().unwrap().iter().all(|result| result["placements"]["worker-1"] == 1),
            "{input}"
        );
    }
    assert_eq!(results(&format!("{CHECK} --each"), format!("{follower}{leader}{class}"))[0]["verdict"], "pending");
    let hog = |name| pod(name, "{nodeSelector: {team: docs}, containers: [{resources: {requests: {cpu: 3}}}]}");
    assert_eq!(results(CHECK, hog("a") + &hog("b"))[1]["verdict"], "pending");
    assert_eq!(results(CHECK, hog("a") + &hog("a"))[1]["verdict"], "fits");
}

#[test]
fn mistakes_get_a_message_with_the_line_and_the_rest_is_still_checked() {
    let input = [
        &pod("fine", "{}"),
        &pod("unquoted", "\n  nodeSelector:\n    gpu: yes\n    cores: 6"),
        &pod("tabbed", "\n\tnodeName: a"),
        &pod("twice", "\n  nodeName: a\n  nodeName: b"),
        &pod("unrendered", "\n  nodeName: {{ .Values.node }}"),
        "---\napiVersion: apps/v1beta1\nkind: Deployment\nmetadata: {name: old}\nspec: {template: {spec: {}}}\n",
        "---\napiVersion: apps/v1\nkind: Deploymnt\n",
        "---\napiVersion: placement-guard.io/v1alpha1\nkind: PlacementPolicy\nmetadata: {name: p}\nspec:\n  require:\n    forbidenTaints: []\n",
    ];
    let done = run("check - --no-cluster", input.concat());
    assert_eq!(done.status, Some(2));
    insta::assert_snapshot!(done.stdout + &done.stderr);
}

#[test]
fn input_without_a_workload_says_so() {
    for input in ["", "# nothing\n", "apiVersion: v1\nkind: Service\n"] {
        let done = run("check - --no-cluster", input);
        assert_eq!((done.status, done.stderr.contains("no workloads")), (Some(0), true));
    }
}

#[test]
fn a_bad_policy_or_cluster_file_stops_the_run() {
    let policy = read("examples/policies/tenant-pool.yaml");
    for (flag, file, said) in [
        (
            "--no-cluster --policy",
            policy.replace("defaults:", "default:"),
            "<stdin>:8:3: PlacementPolicy tenant-pool: spec.default: unknown field",
        ),
        ("--no-cluster --policy", policy.replace("spec:", "specs:"), "specs: unknown field"),
        ("--no-cluster --policy", policy.replace("v1alpha1", "v1"), "expected kind: PlacementPolicy"),
        ("--no-cluster --policy", pod("a", "{}"), "holds no PlacementPolicy"),
        (
            "--cluster",
            read("tests/fixtures/cluster.yaml").replace("disk: ssd}", "ssd: true}"),
            "metadata.labels[ssd] must be a string",
        ),
        (
            "--cluster",
            read("tests/fixtures/cluster.yaml").replace("name: worker-3\n", "name:\n"),
            "a Node without a name",
        ),
        ("--cluster", "NAME STATUS\nworker-1 Ready\n".into(), "holds no Kubernetes objects"),
    ] {
        let done = run(&format!("check tests/fixtures/workloads.yaml {flag} -"), file);
        assert_eq!((done.status, done.stderr.contains(said)), (Some(2), true), "{}", done.stderr);
    }
}

#[test]
fn a_label_that_a_dump_leaves_unquoted_is_the_word_as_written() {
    let cluster = read("tests/fixtures/cluster.yaml").replace("disk: ssd}", "disk: y, fast: Off}");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, cluster).unwrap();
    let manifest = pod("a", "{nodeSelector: {disk: 'y', fast: 'Off'}, containers: [{name: app, image: app}]}");
    let done = run(&format!("check - -o json --cluster {}", file.path().display()), manifest);
    assert_eq!(done.json()["results"][0]["verdict"], "fits");
}

#[test]
fn an_oversized_input_is_refused() {
    assert!(run("check - --no-cluster", vec![b'#'; 33 << 20]).stderr.contains("limit of 32 MiB"));
}

#[test]
fn escape_sequences_in_a_file_never_reach_the_terminal() {
    let done = run(
        "check - --cluster tests/fixtures/cluster.yaml",
        pod("\"a\\e[2J\"", "{nodeSelector: {\"k\\e[2J\": \"é\u{202e}\"}}"),
    );
    assert!(done.stdout.contains("\\u{1b}[2J") && !done.stdout.contains(['\u{1b}', '\u{202e}']), "{}", done.stdout);
}

#[test]
fn a_file_of_nothing_but_nodes_says_so_once_and_blames_no_workload_for_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let node = "{apiVersion: v1, kind: Node, metadata: {name: one, labels: {kubernetes.io/hostname: one}}, status: {allocatable: {pods: 9}}}";
    std::fs::write(&file, node).unwrap();
    let claim = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]";
    let term = "requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}]";
    let input = [
        pod("mounts", &format!("{{{claim}}}")),
        pod(
            "provisions",
            "{volumes: [{name: data, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: fast}}}}]}",
        ),
        pod("sandboxed", "{runtimeClassName: gvisor}"),
        pod("follows", &format!("{{affinity: {{podAffinity: {{{term}}}}}}}")),
        pod("avoids", &format!("{{priorityClassName: high, affinity: {{podAntiAffinity: {{{term}}}}}}}")),
        pod("mistyped", &format!("{{{claim}, nodeSelector: {{team: doc}}}}")),
    ];
    let done = run(&format!("check - -o json --cluster {}", file.path().display()), input.concat());
    let outline = |result: &Value| {
        format!("{} {}", result["verdict"].as_str().unwrap(), common::items(&result["findings"]).len())
    };
    let outlines: Vec<_> = common::items(&done.json()["results"]).iter().map(outline).collect();
    assert_eq!(outlines, ["unknown 0", "unknown 0", "unknown 0", "unknown 0", "fits 0", "unschedulable 1"]);
    assert_eq!(done.stderr.matches("`placement-guard snapshot`").count(), 1, "{}", done.stderr);
}

#[test]
fn a_placeholder_is_called_one_and_only_helms_is_called_helms() {
    let said = |spec: &str| {
        let done = run("check - --no-cluster", pod("a", spec));
        done.stdout + &done.stderr
    };
    for spec in
        ["\n  hostNetwork: ${HOST}", "\n  nodeSelector:\n    zone: $(ZONE)", "{nodeSelector: {zone: '{{ZONE}}'}}"]
    {
        assert!(said(spec).contains("Fill in the variable first"), "{}", said(spec));
    }
    assert!(said("\n  nodeName: {{NODE}}").contains("placeholder") && !said("\n  nodeName: {{NODE}}").contains("Helm"));
    assert!(said("\n  nodeName: {{ .Values.node }}").contains("Helm"));
}
