use super::*;
use crate::cluster::kinds::resource_quota::Quota;
use crate::next_pod::{NextPod, Reading};
use crate::request::Origin;
use crate::testing::*;

/// Two pods of one core on worker-1, a quota of four cores, and one free volume on worker-2.
fn scene() -> Scene {
    Scene::new()
        .running(&deployment(2, &sized("{requests: {cpu: 1}}")), &["worker-1", "worker-1"])
        .with_quota("spec: {hard: {requests.cpu: 4}}")
        .with("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: local, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}")
        .with("{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {storageClassName: local, capacity: {storage: 1Gi}}}")
}

/// The free cpu of each node, the cpu that the quota has counted, and whether the volume is taken.
fn state(sandbox: &Sandbox) -> (Vec<(String, i64)>, i128, bool) {
    let cluster = sandbox.cluster();
    let free = |node: NodeId| (cluster.nodes.name(node).to_owned(), cluster.capacity.column("cpu").free.get(node));
    let quota = cluster.objects.get_in::<Quota>("shop", "team").unwrap();
    let used = crate::dry_run::quota::used(cluster, &Steps::new(1000), "shop", quota, "requests.cpu").unwrap();
    (cluster.nodes.all.ones().map(free).collect(), used, cluster.reservations.has_volume("disk"))
}

/// Admits and places one replica of a StatefulSet that asks for two cores and a volume.
fn start(scene: &Scene, sandbox: &mut Sandbox, ordinal: u64) -> Result<usize, Refused> {
    scene.with_request(None, &stateful_set(2, &sized("{requests: {cpu: 2}}")), Origin::Manifest, |view, request| {
        let steps = Steps::new(100_000);
        let next = NextPod::of(view, request, None, Reading::default());
        sandbox.admit(&next, ordinal, &steps).unwrap()?;
        let task = Task::for_one(&next.pod, view.cluster, &view.settings.assumptions, &steps);
        let footprint = Arc::new(next.pod.footprint.clone());
        let stored = |_| NewPod {
            name: format!("db-{ordinal}").into(),
            footprint: footprint.clone(),
            readiness: Readiness::Ready,
        };
        Ok(sandbox.place(&task, &[ordinal], &NodeSet::new(), &Dice::new(0), stored).unwrap().nodes.len())
    })
}

fn remove_web(scene: &Scene, sandbox: &mut Sandbox) {
    let group = scene.store.cluster().pods.namespace("shop").unwrap().groups().next().unwrap();
    for member in &group.members {
        sandbox.remove(&group.footprint.namespace, group.id, &member.name, &Steps::new(1000)).unwrap();
    }
}

#[test]
fn a_quota_and_a_volume_stay_taken() {
    let scene = scene();
    let mut sandbox = Sandbox::over(scene.store.cluster());
    assert!(matches!(start(&scene, &mut sandbox, 0), Ok(1)));
    assert!(matches!(start(&scene, &mut sandbox, 1), Err(Refused::Quota(_))));
    remove_web(&scene, &mut sandbox);
    assert!(matches!(start(&scene, &mut sandbox, 1), Ok(0)));
}

#[test]
fn every_edit_can_be_undone() {
    let scene = scene();
    let mut sandbox = Sandbox::over(scene.store.cluster());
    let at_first = state(&sandbox);
    let checkpoint = sandbox.checkpoint();
    start(&scene, &mut sandbox, 0).unwrap();
    remove_web(&scene, &mut sandbox);
    sandbox.delete_node(&"control".into(), false);
    sandbox.set_node(Node::read(&node("new", "{}", "[]")));
    assert_ne!(state(&sandbox), at_first);
    sandbox.rewind(checkpoint);
    assert_eq!(state(&sandbox), at_first);
}

#[test]
fn an_earlier_change_can_be_reverted_alone() {
    let scene = scene();
    let mut without = Sandbox::over(scene.store.cluster());
    remove_web(&scene, &mut without);

    let mut sandbox = Sandbox::over(scene.store.cluster());
    let before = sandbox.checkpoint();
    start(&scene, &mut sandbox, 0).unwrap();
    let after = sandbox.checkpoint();
    remove_web(&scene, &mut sandbox);
    sandbox.revert(before..after);
    assert_eq!(state(&sandbox), state(&without));
}
