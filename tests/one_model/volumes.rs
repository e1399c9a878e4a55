//! Free volumes, which stay taken once a pod or a claim has one.

use super::*;

fn with_one_free_volume() -> Cluster {
    Cluster::of("a1 b1").with(local_class()).with(local_volume("only", "b1"))
}

#[test]
fn one_free_volume_serves_one_of_two_stateful_sets() {
    let sets = ["first", "second"].map(|name| with_local_claims(workload("StatefulSet", name, 1, json!({}))));
    let (status, results) = check(&with_one_free_volume(), &sets);
    assert_eq!([&results[0]["verdict"], &results[1]["verdict"]], ["fits", "pending"]);
    assert_eq!(status, Some(0));
}

#[test]
fn a_volume_that_another_workload_may_take_first_proves_no_denial() {
    let only_on_a1 = json!({"provisioner": "disk.csi.example.com",
        "allowedTopologies": [{"matchLabelExpressions": [{"key": HOST, "values": ["a1"]}]}]});
    let cluster = Cluster::of("a1 b1").with(merged(local_class(), &only_on_a1)).with(local_volume("only", "b1"));
    let sets =
        ["first", "second"].map(|name| with_local_claims(workload("StatefulSet", name, 1, selecting(HOST, "b1"))));
    let (status, results) = check(&cluster, &sets);
    assert_eq!([&results[0]["verdict"], &results[1]["verdict"]], ["fits", "pending"]);
    assert_eq!(status, Some(0));
}

#[test]
fn each_replacement_needs_a_volume_of_its_own() {
    let web = with_local_claims(workload("Deployment", "web", 2, json!({})));
    let cluster = with_one_free_volume().deployment("web", "a1 a1", web["spec"]["template"]["spec"].clone());
    let outcomes = cluster.outcomes("drain a1");
    assert!(outcomes == "web: waits" || outcomes == "web: stranded", "{outcomes}");
}

#[test]
fn a_claim_binds_to_a_volume_of_the_same_input() {
    let class = json!({"metadata": {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        "provisioner": "disk.csi.example.com", "volumeBindingMode": "WaitForFirstConsumer"});
    let cluster = Cluster::of("a1 b1").with(object("storage.k8s.io/v1", "StorageClass", "standard", class));
    let volume = json!({"metadata": {"labels": {"use": "share"}}, "spec": {"capacity": {"storage": "5Gi"},
        "accessModes": ["ReadWriteMany"], "nfs": {"server": "files.example.com", "path": "/share"}}});
    let claim = json!({"spec": {"storageClassName": "", "accessModes": ["ReadWriteMany"],
        "selector": {"matchLabels": {"use": "share"}}, "resources": {"requests": {"storage": "5Gi"}}}});
    let mounts = json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "share"}}]});
    let manifests = [
        object("v1", "PersistentVolume", "share", volume),
        object("v1", "PersistentVolumeClaim", "share", claim),
        workload("Deployment", "web", 1, mounts),
    ];
    let (status, results) = check(&cluster, &manifests);
    assert_eq!((status, &results[0]["verdict"], &results[0]["findings"]), (Some(0), &json!("fits"), &json!([])));
}
