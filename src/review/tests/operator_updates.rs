//! Updates of the well-known kinds, and which existing pods are theirs.

use serde_json::Value;

use super::operators::{outlines, ray, reports, resource, taking};
use super::*;
use crate::model::{Workload, WorkloadObject};
use crate::request::{Origin, Request};
use crate::review::{REVIEW_STEPS, Report, review};
use crate::scheduler::steps::Steps;
use crate::testing::*;

const INSTANCE: &str = "{cnpg.io/cluster: web, cnpg.io/podRole: instance}";
const ONE_TOO_MANY: &str = "{instances: 3, resources: {requests: {cpu: 3}}}";

/// A pod of 3 cpu on each worker.
fn running(mut scene: Scene, labels: &str, owner: &str) -> Scene {
    for node in ["worker-1", "worker-2"] {
        let owners = format!("[{{kind: Owner, name: {owner}, controller: true}}]");
        let metadata = format!("{{name: on-{node}, labels: {labels}, ownerReferences: {owners}}}");
        scene = scene.with_pod(&metadata, node, &sized("{requests: {cpu: 3}}"));
    }
    scene
}

fn updated(scene: &Scene, old: &Value, new: &Value) -> Vec<String> {
    reports(scene, Some(old), new).iter().map(Report::outline).collect()
}

#[test]
fn an_update_finds_each_groups_pods_and_its_earlier_self() {
    let big = format!("{{groupName: big, replicas: 2, template: {}}}", taking(3));
    let scene = running(Scene::new(), "{ray.io/cluster: web, ray.io/node-type: worker, ray.io/group: big}", "web");
    let mistyped = |name: &str| format!("{{groupName: {name}, replicas: 1, template: MISTYPED}}");
    let old = ray(&format!("{big}, {}", mistyped("old")));
    let new = ray(&format!("{}, {}, {big}", mistyped("new"), mistyped("old")));
    assert_eq!(updated(&scene, &old, &new), [FITS, DENIED, SOFTENED, FITS]);
    // Another cluster's pods have the same group, and are not its own.
    assert_eq!(outlines(&scene, &with_metadata(ray(&big), "{name: web-2}")), [FITS, PENDING]);
}

#[test]
fn groups_of_one_name_each_find_their_earlier_self() {
    for workers in [
        "{groupName: head, replicas: 1, template: MISTYPED}",
        "{groupName: a, replicas: 1, template: PLAIN}, {groupName: a, replicas: 1, template: MISTYPED}",
    ] {
        assert!(reports(&Scene::new(), Some(&ray(workers)), &ray(workers)).iter().all(Report::is_allowed), "{workers}");
    }
}

#[test]
fn ending_a_pause_makes_nothing_worse_unless_the_pods_were_gone() {
    let resumed = resource("Cluster", ONE_TOO_MANY);
    let paused = with_metadata(resumed.clone(), "{annotations: {cnpg.io/reconciliationLoop: disabled}}");
    assert_eq!(updated(&running(Scene::new(), INSTANCE, "web"), &paused, &resumed), [SOFTENED]);
    assert_eq!(updated(&Scene::new(), &paused, &resumed), [DENIED]);
}

#[test]
fn a_finished_resource_is_judged_again_once_its_placement_changes() {
    let finished =
        |spec: &str| patched(resource("SparkApplication", spec), "{status: {applicationState: {state: COMPLETED}}}");
    let mistyped = finished("{driver: {nodeSelector: {team: doc}}}");
    assert_eq!(updated(&Scene::new(), &mistyped, &mistyped), [UNKNOWN]);
    assert_eq!(updated(&Scene::new(), &finished("{driver: {}}"), &mistyped), [DENIED]);
}

#[test]
fn a_new_label_is_not_taken_to_replace_pods() {
    let old = resource("SparkApplication", "{executor: {instances: 2, cores: 3}}");
    let tainted = ["worker-1", "worker-2"].map(|name| node(name, "{}", "[{key: retiring, effect: NoSchedule}]"));
    let scene = running(Scene::of(&tainted), "{sparkoperator.k8s.io/app-name: web, spark-role: executor}", "web");
    assert!(reports(&scene, Some(&old), &with_metadata(old.clone(), "{labels: {team: a}}"))[0].is_allowed());
}

#[test]
fn pods_that_an_operators_autoscaler_has_added_keep_their_room() {
    let group = |name: &str| format!("{{groupName: {name}, minReplicas: 1, template: {}}}", taking(3));
    let labels = "{ray.io/cluster: web, ray.io/node-type: worker, ray.io/group: a}";
    let (old, new) = (ray(&group("a")), ray(&[group("a"), group("b")].join(",")));
    assert_eq!(updated(&running(Scene::new(), labels, "web"), &old, &new), [FITS, FITS, PENDING]);
}

#[test]
fn a_job_does_not_take_the_pods_of_one_with_a_longer_name_for_its_own() {
    let workers = format!("{{groupName: a, replicas: 2, template: {}}}", taking(3));
    let job = resource("RayJob", &format!("{{rayClusterSpec: {{workerGroupSpecs: [{workers}]}}}}"));
    for (cluster, outline) in [("web-x7k2p", FITS), ("web-raycluster-x7k2p", FITS), ("web-big-x7k2p", PENDING)] {
        let scene = running(Scene::new(), "{ray.io/node-type: worker, ray.io/group: a}", cluster);
        assert_eq!(updated(&scene, &job, &job), [outline], "{cluster}");
    }
}

#[test]
fn a_manifest_whose_pods_exist_may_be_an_update_of_what_the_view_lacks() {
    let checked = |scene: &Scene| {
        let object =
            WorkloadObject::of(resource("Cluster", ONE_TOO_MANY), "shop", &scene.settings.custom_kinds).unwrap();
        let workload = Workload::read(object.workloads().next().unwrap());
        review(&scene.view(), &Request::new(&workload, None, Origin::Manifest), &Steps::new(REVIEW_STEPS)).outline()
    };
    assert_eq!(checked(&Scene::new()), DENIED);
    assert_eq!(checked(&running(Scene::new(), INSTANCE, "web")), "unknown: unschedulable=warn");
}
