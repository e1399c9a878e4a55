//! A volume that attaches to one node, under pods that may be on several.

use super::{FITS, MOUNT, RECREATE};
use crate::testing::*;

const DISK: &str = "accessModes: [ReadWriteOnce], csi: {driver: disk.example.com}";
const AT_STAKE: &str = "pending: single-node-volume=warn";
const LATENT: &str = "fits: single-node-volume=warn";

fn bound_to(volume: &str) -> Scene {
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, spec: {volumeName: v},
        metadata: {name: data, namespace: shop, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}}";
    Scene::new().with_object("PersistentVolume", "v", &format!("spec: {{{volume}}}")).with(claim)
}

/// The pod spec with the volume of `MOUNT` as well.
fn mounting(spec: &str) -> String {
    spec.replacen('{', &MOUNT.replace("}}]}", "}}], "), 1)
}

#[test]
fn replicas_on_other_nodes_are_not_counted_as_placed() {
    let report = bound_to(DISK).check(&patched(deployment(2, MOUNT), RECREATE));
    assert_eq!((report.outline().as_str(), report.placements.len()), (AT_STAKE, 1));
    assert!(report.findings[0].help.contains("volumeClaimTemplates"));
}

#[test]
fn a_surge_is_foreseen_and_recreate_cures_it() {
    let scene = bound_to(DISK);
    let old = deployment(1, MOUNT);
    assert_eq!(scene.check(&old).outline(), LATENT);
    let scene = scene.running(&old, &["worker-1"]);
    assert_eq!(scene.roll_out(&old).outline(), AT_STAKE);
    assert_eq!(scene.update(&old, &with_new_image(&patched(deployment(1, MOUNT), RECREATE))).outline(), FITS);
}

#[test]
fn another_workload_may_hold_it() {
    let scene = bound_to(DISK).with_pod("{name: db}", "worker-1", MOUNT);
    let job = |spec: &str| scene.check(&workload("Job", 1, spec));
    assert!(job(MOUNT).finding("single-node-volume").message.contains("the pod db has it"));
    assert_eq!(job(&mounting("{nodeSelector: {team: docs}}")).outline(), FITS);
}

#[test]
fn it_is_quiet_where_nothing_attaches_or_the_pods_stay_together() {
    let no_attach = "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.example.com}, spec: {attachRequired: false}}";
    let pinned = format!(
        "{DISK}, nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: [{{key: team, operator: In, values: [ops]}}]}}]}}}}"
    );
    for scene in [
        bound_to(DISK).with(no_attach),
        bound_to("accessModes: [ReadWriteOnce], nfs: {server: a}"),
        bound_to(&DISK.replace("ReadWriteOnce", "ReadWriteOnce, ReadOnlyMany")),
        bound_to(&pinned),
        bound_to(DISK).without("csidrivers"),
    ] {
        assert_eq!(scene.check(&deployment(2, MOUNT)).outline(), FITS);
    }
    let together = mounting(&ONE_PER_NODE.replace("podAntiAffinity", "podAffinity"));
    assert_eq!(bound_to(DISK).check(&deployment(2, &together)).outline(), FITS);
}

#[test]
fn a_claim_without_a_volume_goes_by_its_provisioner() {
    for (provisioner, expected) in
        [("ebs.csi.aws.com", AT_STAKE), ("kubernetes.io/gce-pd", AT_STAKE), ("rancher.io/local-path", FITS)]
    {
        let scene = Scene::new()
            .with(&format!("{{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {{name: disk}}, provisioner: {provisioner}, volumeBindingMode: WaitForFirstConsumer}}"))
            .with("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce]}}");
        assert_eq!(scene.check(&deployment(2, MOUNT)).outline(), expected, "{provisioner}");
    }
}

#[test]
fn an_affinity_to_pods_on_several_nodes_keeps_nothing_together() {
    let near_cache = ONE_PER_NODE.replace("podAntiAffinity", "podAffinity").replace("web", "cache");
    let workload = patched(deployment(2, &mounting(&near_cache)), RECREATE);
    let scene = bound_to(DISK).with_pod("{name: a, labels: {app: cache}}", "worker-1", "{}");
    assert_eq!(scene.check(&workload).outline(), FITS);
    let scene = scene.with_pod("{name: b, labels: {app: cache}}", "worker-2", "{}");
    assert_eq!(scene.check(&workload).outline(), AT_STAKE);
}
