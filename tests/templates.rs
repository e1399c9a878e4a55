//! `templates`, on inputs that are made up in the formats that the tools document.
#![cfg(test)]

mod common;

use common::{read, run};
use serde_json::{Value, json};

const ZONAL_GROUP: &str =
    "https://www.googleapis.com/compute/v1/projects/shop/zones/europe-west1-c/instanceGroups/gke-shop-gpus-2b-grp";
/// Each file with its flags, and the name that cluster-autoscaler has for its group of `team=ml`.
const INPUTS: [(&str, &str); 5] = [
    ("auto-scaling-groups.json", "Shop_GPU nodes"),
    ("eks-nodegroup.json", "eks-batch-1cc5"),
    ("gke-node-pools.json", ZONAL_GROUP),
    ("aks-node-pools.json", "aks-gpus-31718369-vmss"),
    ("nodes.json --node-group gpus", "gpus"),
];

fn templates(text: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(text).unwrap()
}

#[test]
fn writes_what_each_tool_knows() {
    let transcript = |(file, _): (&str, &str)| {
        let done = run(&format!("templates tests/templates/{file}"), "");
        assert_eq!(done.status, Some(0));
        format!("# {file}\n{}{}", done.stdout, done.stderr)
    };
    insta::assert_snapshot!(INPUTS.map(transcript).join("\n"));
}

#[test]
fn a_template_declares_its_group_and_turns_denials_on() {
    let cluster = read("tests/corpus/autoscalers/an-empty-group-is-unknown/cluster.yaml");
    for (file, group) in INPUTS {
        let mut written = templates(&run(&format!("templates tests/templates/{file}"), "").stdout);
        written.retain(|template| template["spec"]["labels"]["team"] == "ml");
        let cluster_file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&cluster_file, cluster.replace("name: gpus", &format!("name: {group}"))).unwrap();
        for (team, operator, is_allowed) in [("ml", "Exists", true), ("ml", "Equal", false), ("lm", "Exists", false)] {
            let spec = json!({"nodeSelector": {"team": team}, "tolerations": [{"key": "dedicated", "operator": operator}],
                "containers": [{"name": "app", "image": "app"}]});
            let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec});
            let input = json!({"kind": "List", "items": written.iter().chain([&pod]).collect::<Vec<_>>()});
            let done = run(&format!("check - -o json --cluster {}", cluster_file.path().display()), input.to_string());
            assert_eq!(done.json()["results"][0]["allowed"], is_allowed, "{file}: {}", done.stdout);
            assert!(done.json()["errors"].is_null(), "{}", done.stdout);
        }
    }
}

#[test]
fn takes_several_answers_in_one_stream_and_keeps_their_names_apart() {
    let group = read("tests/templates/eks-nodegroup.json");
    let custom = group.replace("\"batch\"", "\"Batch\"").replace("AL2023_ARM_64_STANDARD", "CUSTOM");
    let done = run("templates -", group + &custom);
    let written = templates(&done.stdout);
    assert_eq!([&written[0]["metadata"]["name"], &written[1]["metadata"]["name"]], ["batch", "batch-2"]);
    assert_eq!(written[1]["spec"]["otherLabels"], json!(["*"]));
    assert!(written[1]["spec"]["labels"]["kubernetes.io/arch"].is_null() && done.stderr.contains("custom image"));
}

#[test]
fn a_launch_template_may_add_any_label() {
    let with_template = r#""launchTemplate": {"name": "batch", "version": "1"}, "amiType""#;
    let done = run("templates -", read("tests/templates/eks-nodegroup.json").replace("\"amiType\"", with_template));
    assert_eq!(templates(&done.stdout)[0]["spec"]["otherLabels"], json!(["*"]));
    assert!(done.stderr.contains("launch template"));
}

#[test]
fn leaves_out_the_count_of_shared_gpus_and_a_taint_that_is_said_to_pass() {
    let shared = r#""acceleratorCount": "2", "gpuSharingConfig": {"maxSharedClientsPerGpu": "4"},"#;
    let pools = read("tests/templates/gke-node-pools.json").replace(r#""acceleratorCount": "2","#, shared);
    let spec = templates(&run("templates - --transient-taint dedi*", pools).stdout).remove(0)["spec"].take();
    assert_eq!((&spec["allocatable"], &spec["taints"]), (&json!({"pods": "110"}), &Value::Null));
}

#[test]
fn bad_input_gets_its_cause_and_no_output() {
    let group = read("tests/templates/eks-nodegroup.json");
    for (arguments, input, said) in [
        ("-", "NAME  MACHINE_TYPE\ndefault-pool  e2-medium\n".into(), "--format=json"),
        ("-", String::new(), "has no node group"),
        ("-", "[]".into(), "has no node group"),
        ("-", r#"{"nodegroups": ["batch"]}"#.into(), "describe-nodegroup"),
        ("-", group[..group.len() / 2].into(), "<stdin>:"),
        ("-", group.clone() + &group.replace("\"maxSize\": 4", "\"maxSize\": -4"), "scalingConfig.maxSize"),
        ("- --node-group gpus", group.clone(), "is for a live node"),
    ] {
        let done = run(&format!("templates {arguments}"), input);
        assert_eq!((done.status, done.stdout.as_str()), (Some(2), ""), "{said}");
        assert!(done.stderr.contains(said), "{said}: {}", done.stderr);
    }
}

#[test]
fn a_pool_of_virtual_machines_has_a_group_for_each_size() {
    let size = |name: &str| json!({"size": name, "minCount": 0, "maxCount": 5});
    for (autoscale, groups) in [
        (size("D4"), &["batch/D4"][..]),
        (json!([size("D4"), size("D8")]), &["batch/D4", "batch/D8"]),
        (Value::Null, &[]),
    ] {
        let pool = json!({"name": "batch", "virtualMachinesProfile": {"scale": {"autoscale": autoscale}}});
        let written = templates(&run("templates -", pool.to_string()).stdout);
        assert_eq!(Vec::from_iter(written.iter().map(|template| template["spec"]["nodeGroup"].clone())), groups);
        assert!(written.iter().all(|template| template["spec"]["maxNodes"] == 5));
    }
}
