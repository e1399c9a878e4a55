use futures::FutureExt;
use prost::encoding::bytes::encode as encode_field;
use serde_json::json;

use super::*;
use crate::model::Mask;
use crate::source::protobuf::meta::ListMeta;

fn pod(name: &str, node_name: &str) -> Pod {
    let mut pod = Pod::default();
    pod.metadata.name = name.into();
    pod.spec.node_name = node_name.into();
    pod
}

fn annotated(mut pod: Pod, key: &str) -> Pod {
    pod.metadata.annotations.insert(key.into(), pod.metadata.name.clone());
    pod
}

/// Without the fields that follow the list in its envelope, and that say nothing.
fn encoded(continue_token: &str, pods: &[Pod]) -> Vec<u8> {
    let metadata = ListMeta { resource_version: "7".into(), continue_token: continue_token.into() };
    let mut list = Vec::new();
    encode_field(1, &metadata.encode_to_vec(), &mut list);
    for pod in pods {
        encode_field(2, &pod.encode_to_vec(), &mut list);
    }
    let mut body = b"k8s\0".to_vec();
    encode_field(1, &b"type".to_vec(), &mut body);
    encode_field(2, &list, &mut body);
    body
}

/// Each pod, and whether it was taken for a replica.
fn listed(body: &[u8], seen: u64) -> Result<Vec<(Value, bool)>> {
    let mut pods = Vec::new();
    let each = |pod: ListedPod| pod.parse().map(|parsed| pods.push((parsed, pod.replica.is_some())));
    read(body, seen, each).now_or_never().unwrap()?;
    Ok(pods)
}

#[test]
fn gives_each_pod_masked() {
    let body = encoded("", &[annotated(pod("web", "a"), "note")]);
    let masked = json!({"metadata": {"name": "web", "annotations": {}}, "spec": {"nodeName": "a"}});
    assert_eq!(listed(&body, 7).unwrap(), [(masked, false)]);
    assert_eq!(listed(&encoded("", &[]), 7).unwrap(), []);
}

#[test]
fn a_replica_differs_only_in_what_placement_ignores() {
    let pods = [
        pod("first", "a"),
        annotated(pod("like", "b"), "example.com/address"),
        pod("waiting", ""),
        pod("waiting-too", ""),
        annotated(pod("excused", ""), "placement-guard.io/ignore"),
    ];
    let are_replicas: Vec<bool> = listed(&encoded("", &pods), 0).unwrap().into_iter().map(|(_, is)| is).collect();
    assert_eq!(are_replicas, [false, true, false, true, false]);
}

#[test]
fn an_old_list_is_refused_before_its_items() {
    let body = encoded("", &[pod("web", "a")]);
    assert!(read(body.as_slice(), 8, |_| unreachable!()).now_or_never().unwrap().is_err());
}

#[test]
fn a_part_of_a_list_is_never_taken_for_the_whole() {
    let pods = [pod("web", "a"), pod(&"long".repeat(50), "a")];
    let body = encoded("", &pods);
    for length in 0..body.len() {
        assert!(listed(&body[..length], 0).is_err(), "{length}");
    }
    assert!(listed(&encoded("more", &pods), 0).is_err());
    assert!(listed(br#"{"metadata":{"resourceVersion":"7"},"items":[]}"#, 0).is_err());
}

#[test]
fn both_encodings_of_a_recorded_list_give_the_same_pods() {
    let recorded = |name| std::fs::read(format!("tests/corpus/pod-list/{name}")).unwrap();
    let json: Value = serde_json::from_slice(&recorded("pods.json")).unwrap();
    let from_json: Vec<Value> = json["items"].as_array().unwrap().iter().map(|pod| KIND.mask.apply(pod)).collect();
    let (from_protobuf, are_replicas): (Vec<_>, Vec<_>) = listed(&recorded("pods.pb"), 0).unwrap().into_iter().unzip();
    assert_eq!(from_protobuf, from_json);
    assert_eq!(are_replicas, [false, false, false, true, false]);
}

fn field_names(mask: Mask) -> Vec<&'static str> {
    let fields = match mask {
        Mask::Only(fields) => fields.to_vec(),
        Mask::Joined(lists) => lists.concat(),
        _ => Vec::new(),
    };
    fields.into_iter().flat_map(|(name, mask)| [vec![name], field_names(mask)].concat()).collect()
}

#[test]
fn the_messages_declare_every_field_of_the_mask() {
    let messages = [
        include_str!("../protobuf/meta.rs"),
        include_str!("../protobuf/pod.rs"),
        include_str!("../protobuf/volume.rs"),
    ];
    let declared = messages.concat().replace('_', "").to_lowercase();
    for name in field_names(KIND.mask).into_iter().filter(|name| !name.contains('.')) {
        let name = name.to_lowercase();
        assert!(declared.contains(&format!(" {name}: ")) || declared.contains(&format!("\"{name}\"")), "{name}");
    }
}
