//! Claims that are bound, that bind late, and that each replica has for itself.

use super::*;
use crate::testing::*;

const STATIC: &str = "provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer";

fn class(rest: &str) -> Scene {
    Scene::new().with(&format!(
        "{{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {{name: disk, annotations: {{storageclass.kubernetes.io/is-default-class: 'true'}}}}, {rest}}}"
    ))
}

fn local_volume(name: &str, node: &str, phase: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: {name}}}, status: {{phase: {phase}}}, spec: {{storageClassName: disk, capacity: {{storage: 1Gi}},
        nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: [{{key: kubernetes.io/hostname, operator: In, values: [{node}]}}]}}]}}}}}}}}"
    )
}

pub(super) fn bound_claim(name: &str, volume: &str, mode: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {name}, namespace: shop, annotations: {{pv.kubernetes.io/bind-completed: 'yes'}}}},
        spec: {{volumeName: {volume}, accessModes: [{mode}]}}}}"
    )
}

#[test]
fn each_replica_takes_a_local_volume_of_its_own() {
    let scene = class(STATIC).with(&local_volume("a", "worker-1", "Available"));
    let scene = scene.with(&local_volume("b", "worker-2", "Available"));
    let mut nodes = scene.check(&stateful_set(2, "{}")).placements;
    nodes.dedup();
    assert_eq!(nodes.len(), 2);
    assert_eq!(scene.check(&stateful_set(3, "{}")).outline(), PENDING);
}

#[test]
fn a_free_volume_serves_by_its_size_labels_and_reservation_as_they_are_now() {
    let volume = |name: &str, size: &str, label: &str, rest: &str| {
        format!(
            "{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: {name}, labels: {{disk: {label}}}}},
            spec: {{storageClassName: disk, capacity: {{storage: {size}}}, {rest}}}}}"
        )
    };
    let most_replicas = |scene: &Scene| {
        let mut workload = stateful_set(9, "{}");
        let claim = "{resources: {requests: {storage: 2Gi}}, selector: {matchExpressions: [{key: disk, operator: In, values: [ssd, nvme]}]}}";
        workload["spec"]["volumeClaimTemplates"][0]["spec"] = yaml(claim);
        scene.check(&workload).placements.len()
    };
    let mut scene = class(STATIC);
    for (volume, replicas) in [
        (volume("small", "1Gi", "ssd", ""), 0),
        (volume("slow", "3Gi", "hdd", ""), 0),
        (volume("large", "9Gi", "ssd", ""), 1),
        (volume("kept", "2Gi", "ssd", "claimRef: {namespace: other, name: data-web-1}"), 1),
        (volume("kept", "2Gi", "hdd", "claimRef: {namespace: shop, name: data-web-1}"), 2),
        (volume("slow", "3Gi", "nvme", ""), 3),
        (volume("large", "9Gi", "ssd", "volumeMode: Block"), 2),
    ] {
        scene = scene.with(&volume);
        assert_eq!(most_replicas(&scene), replicas, "{volume}");
    }
}

#[test]
fn a_claim_template_needs_a_class_that_reaches_its_nodes() {
    assert_eq!(Scene::new().check(&stateful_set(1, "{}")).outline(), PENDING);
    assert_eq!(class("provisioner: csi").check(&stateful_set(2, "{}")).outline(), FITS);
    let in_ops = "allowedTopologies: [{matchLabelExpressions: [{key: team, values: [ops]}]}]";
    let zonal = class(&format!("provisioner: csi, volumeBindingMode: WaitForFirstConsumer, {in_ops}"));
    assert_eq!(zonal.check(&stateful_set(2, "{}")).outline(), FITS);
    assert_eq!(zonal.check(&stateful_set(2, "{nodeSelector: {team: docs}}")).outline(), DENIED);
}

#[test]
fn one_ordinal_can_be_stranded_by_its_old_volume() {
    let scene = class("provisioner: csi").with(&local_volume("old", "worker-2", "Bound"));
    let scene = scene.with(&bound_claim("data-web-1", "old", "ReadWriteOnce"));
    assert_eq!(scene.check(&stateful_set(1, "{nodeSelector: {team: docs}}")).outline(), FITS);
    let message =
        scene.check(&stateful_set(3, "{nodeSelector: {team: docs}}")).finding("unschedulable").message.clone();
    assert!(message.contains("2 of its 3") && message.contains("data-web-1"), "{message}");
}

#[test]
fn read_write_once_pod_serves_one_replica_and_stops_a_surge() {
    let scene =
        Scene::new().with(&local_volume("v", "worker-1", "Bound")).with(&bound_claim("data", "v", "ReadWriteOncePod"));
    assert!(scene.check(&deployment(2, MOUNT)).finding("unschedulable").message.contains("ReadWriteOncePod"));
    assert_eq!(scene.check(&deployment(1, MOUNT)).outline(), "fits: rollout-deadlock=warn");
    assert_eq!(scene.with_pod("{name: other}", "worker-1", MOUNT).check(&pod(MOUNT)).outline(), PENDING);
}

#[test]
fn a_volumes_zone_label_spares_nodes_that_have_no_zone() {
    let volume = "{apiVersion: v1, kind: PersistentVolume, metadata: {name: v, labels: {failure-domain.beta.kubernetes.io/zone: b__c}}}";
    let scene =
        Scene::new().with(volume).with(&bound_claim("data", "v", "ReadWriteOnce")).with_node("zoneless", "{}", "[]");
    let names: Vec<_> =
        scene.check(&pod(MOUNT)).feasible_nodes.ones().map(|id| scene.store.cluster().nodes.name(id)).collect();
    assert_eq!(names, ["worker-2", "zoneless"]);
}

#[test]
fn a_misspelt_class_is_named() {
    let mut set = stateful_set(1, "{}");
    set["spec"]["volumeClaimTemplates"][0]["spec"]["storageClassName"] = "disc".into();
    let report = class("provisioner: csi").check(&set);
    assert_eq!(report.findings[0].path.as_str(), "spec.volumeClaimTemplates");
    assert_eq!(report.findings[0].help, "Did you mean disk?");
}

#[test]
fn a_zone_label_with_an_empty_part_is_ignored() {
    for (zones, outline) in [("''", FITS), ("c__", FITS), ("c", DENIED)] {
        for key in ["topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/region"] {
            let volume = format!(
                "{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: v, labels: {{{key}: {zones}}}}}}}"
            );
            let scene = Scene::new().with(&volume).with(&bound_claim("data", "v", "ReadWriteOnce"));
            assert_eq!(scene.check(&pod(MOUNT)).outline(), outline, "{key}={zones}");
        }
    }
}

#[test]
fn an_in_tree_volume_is_reached_by_the_keys_of_its_csi_driver() {
    for (source, labels, outline) in [
        ("awsElasticBlockStore", "{topology.ebs.csi.aws.com/zone: a, topology.kubernetes.io/region: r}", FITS),
        ("awsElasticBlockStore", "{topology.ebs.csi.aws.com/zone: b, topology.kubernetes.io/region: r}", DENIED),
        ("gcePersistentDisk", "{topology.gke.io/zone: a, topology.kubernetes.io/region: r}", FITS),
        ("cinder", "{topology.cinder.csi.openstack.org/zone: a, topology.kubernetes.io/region: r}", FITS),
        ("vsphereVolume", "{topology.csi.vmware.com/zone: a, topology.csi.vmware.com/region: r}", FITS),
        ("csi", "{topology.ebs.csi.aws.com/zone: a, topology.kubernetes.io/region: r}", DENIED),
    ] {
        let mut volume = yaml(
            "{apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [
              {key: failure-domain.beta.kubernetes.io/zone, operator: In, values: [a]},
              {key: failure-domain.beta.kubernetes.io/region, operator: In, values: [r]}]}]}}}}",
        );
        volume["spec"][source] = yaml("{volumeID: one}");
        let scene = Scene::of(&[node("a", labels, "[]")]).with(&volume.to_string());
        let scene = scene.with(&bound_claim("data", "v", "ReadWriteOnce"));
        assert_eq!(scene.check(&pod(MOUNT)).outline(), outline, "{source} on {labels}");
    }
}

#[test]
fn what_is_wrong_with_the_static_volumes_is_named() {
    let scene = class(STATIC);
    let volume = local_volume("a", "worker-1", "Available");
    let gold = volume.replace("storageClassName", "volumeAttributesClassName: gold, storageClassName");
    for (volume, said) in [
        (volume.replace("Available", "Released"), "no volume of its StorageClass is free"),
        (volume.replace("1Gi", "900Mi"), "the largest free volume of its StorageClass has 900Mi"),
        (volume.replace("worker-1", "control"), "on nodes that the pod cannot use"),
        (gold.clone(), "volumeAttributesClassName"),
    ] {
        let report = scene.clone().with(&volume).check(&stateful_set(1, "{}"));
        assert!(report.finding("pending").message.contains(said), "{:?}", report.findings);
    }
    let mut set = stateful_set(1, "{}");
    set["spec"]["volumeClaimTemplates"][0]["spec"]["volumeAttributesClassName"] = "gold".into();
    assert_eq!(scene.with(&gold).check(&set).outline(), FITS);
}
