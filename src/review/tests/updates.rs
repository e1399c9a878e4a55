//! Only what an update makes worse is denied.

use super::*;
use crate::testing::*;

#[test]
fn a_workload_that_already_does_not_fit_can_shrink_or_change_its_image_but_not_grow() {
    let old = deployment(4, ONE_PER_NODE);
    let scene = Scene::new().running(&old, WORKERS);
    assert_eq!(scene.update(&old, &deployment(3, ONE_PER_NODE)).outline(), SOFTENED);
    assert_eq!(scene.roll_out(&old).outline(), SOFTENED);
    assert_eq!(scene.update(&old, &deployment(5, ONE_PER_NODE)).outline(), DENIED);
}

#[test]
fn scaling_up_from_zero_is_judged_and_deleting_is_not() {
    assert_eq!(Scene::new().update(&deployment(0, TYPO), &deployment(1, TYPO)).outline(), DENIED);
    let deleting = with_metadata(deployment(2, TYPO), "{deletionTimestamp: '2026-01-01T00:00:00Z'}");
    assert_eq!(Scene::new().update(&deployment(1, TYPO), &deleting).outline(), SOFTENED);
}

#[test]
fn pods_that_stay_count_even_where_a_fresh_start_would_not_put_them() {
    // Zone c is closed, so a fresh start gives a and b one pod each. Four already run in a, and b's room is held for now.
    let spec = &format!("{{containers: [{{resources: {{limits: {{cpu: 1}}}}}}], {HOST_SPREAD}}}");
    let old = deployment(4, spec);
    let scene = Scene::new().running(&old, &["worker-1"; 4]);
    let scene = scene.with_pod("{name: other}", "worker-2", "{containers: [{resources: {limits: {cpu: 4}}}]}");
    assert_eq!(scene.update(&old, &deployment(5, spec)).outline(), PENDING);
    assert_eq!(scene.update(&old, &deployment(6, spec)).outline(), DENIED);
}

#[test]
fn a_rollback_goes_through_even_before_the_view_shows_the_stuck_pod() {
    let good = deployment(2, HOST_PORT);
    let stuck = patched(with_new_image(&good), "{status: {observedGeneration: 2, replicas: 3, updatedReplicas: 1}}");
    assert!(Scene::new().running(&good, WORKERS).update(&stuck, &good).is_allowed());
}

#[test]
fn a_stateful_set_replaces_one_pod_at_a_time_down_to_its_partition() {
    let old = workload("StatefulSet", 2, ONE_PER_NODE);
    let scene = Scene::new().running(&old, WORKERS);
    assert_eq!(scene.roll_out(&old).outline(), FITS);

    let apart_from_old = "{affinity: {podAntiAffinity: {REQUIRED: [{topologyKey: kubernetes.io/os, labelSelector: {matchLabels: {app: web}},
        mismatchLabelKeys: [controller-revision-hash]}]}}}";
    let mut new = workload("StatefulSet", 2, apart_from_old);
    assert_eq!(scene.update(&old, &new).outline(), DEADLOCK);
    new["spec"]["updateStrategy"] = yaml("{type: OnDelete}");
    assert_eq!(scene.update(&old, &new).outline(), FITS);
    let staged = patched(workload("StatefulSet", 2, TYPO), "{spec: {updateStrategy: {rollingUpdate: {partition: 2}}}}");
    assert_eq!(scene.update(&old, &staged).outline(), FITS);
}

#[test]
fn a_surging_daemon_set_hangs_only_behind_a_ready_pod() {
    let mut old = workload("DaemonSet", 0, HOST_PORT);
    old["spec"]["updateStrategy"] = yaml("{rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}");
    assert_eq!(Scene::new().check(&old).outline(), "fits: rollout-deadlock=warn");
    assert_eq!(Scene::new().running(&old, WORKERS).roll_out(&old).outline(), DEADLOCK);
    let crashing = Scene::new().with("{apiVersion: v1, kind: Pod, metadata: {name: web-0, namespace: shop, labels: {app: web}},
        spec: {nodeName: worker-1, containers: [{ports: [{hostPort: 80}]}]}, status: {conditions: [{type: Ready, status: 'False'}]}}");
    assert!(crashing.roll_out(&old).is_allowed());
}

#[test]
fn a_rollout_that_other_pods_hold_up_only_waits() {
    let old = deployment(1, HOST_PORT);
    let scene = Scene::new().running(&old, &["worker-1"]).with_pod("{name: other}", "worker-2", HOST_PORT);
    assert_eq!(scene.roll_out(&old).outline(), PENDING);
}

#[test]
fn a_new_pod_that_outranks_the_old_one_preempts_it() {
    let old = deployment(2, HOST_PORT);
    let new = patched(old.clone(), "{spec: {template: {spec: {priorityClassName: system-cluster-critical}}}}");
    assert_eq!(Scene::new().running(&old, WORKERS).update(&old, &new).outline(), PENDING);
}

#[test]
fn requests_that_something_lowers_prove_nothing() {
    let sized = |cpu: &str| deployment(3, &format!("{{containers: [{{resources: {{requests: {{cpu: {cpu}}}}}}}]}}"));
    let scene = Scene::new().running(&sized("500m"), &["worker-1", "worker-1", "worker-2"]);
    assert_eq!(scene.update(&sized("3"), &with_new_image(&sized("3"))).outline(), UNKNOWN);
    assert_eq!(scene.update(&sized("500m"), &sized("3")).outline(), DENIED);
}

#[test]
fn taking_back_a_paused_change_goes_through() {
    let running = deployment(2, HOST_PORT);
    let paused =
        patched(with_new_image(&running), "{spec: {paused: true}, status: {observedGeneration: 2, replicas: 2}}");
    let scene = Scene::new().running(&running, WORKERS);
    assert!(scene.update(&paused, &running).is_allowed());
    assert!(!scene.update(&paused, &with_new_image(&running)).is_allowed());
}

#[test]
fn what_an_in_place_shrink_is_releasing_is_held_only_for_now() {
    let of_container = "containers: [{name: app, resources: {requests: {cpu: CPU}}}]";
    let of_pod = "resources: {requests: {cpu: CPU}}";
    for spec in [of_container, of_pod] {
        let spec = |cpu: &str| spec.replace("CPU", cpu);
        let held = spec("3").replace("containers", "containerStatuses");
        let old = deployment(1, &format!("{{{}}}", spec("3")));
        let outline = |wanted: &str| {
            let scene = Scene::of(&[node("a", "{}", "[]")]).with(&format!(
                "{{apiVersion: v1, kind: Pod, metadata: {{name: web-0, namespace: shop, labels: {{app: web, pod-template-hash: v1}}}},
                  spec: {{nodeName: a, {}}}, status: {{phase: Running, {held}}}}}", spec(wanted)));
            scene.roll_out(&old).outline()
        };
        assert_eq!(outline("1"), PENDING, "{held}");
        assert_eq!(outline("2"), DEADLOCK, "{held}");
    }
}

#[test]
fn a_service_account_may_wake_a_workload_but_not_change_it() {
    let scene = Scene { user: "system:serviceaccount:tools:downscaler", ..Scene::new() };
    assert_eq!(scene.update(&deployment(0, TYPO), &deployment(1, TYPO)).outline(), SOFTENED);
    let suspended = patched(workload("Job", 1, TYPO), "{spec: {suspend: true}}");
    assert_eq!(scene.update(&suspended, &workload("Job", 1, TYPO)).outline(), SOFTENED);
    assert_eq!(scene.update(&deployment(0, "{}"), &deployment(1, TYPO)).outline(), DENIED);
    assert_eq!(scene.admit(&deployment(1, TYPO)).outline(), DENIED);
}

#[test]
fn a_quantity_that_is_spelt_another_way_starts_no_rollout() {
    let spec = "{containers: [{ports: [{hostPort: 80}], resources: {requests: {memory: 'SIZE'}}}]}";
    let with_memory = |size: &str| deployment(2, &spec.replace("SIZE", size));
    let old = with_memory("1Gi");
    let scene = Scene::new().running(&old, WORKERS);
    for origin in [WEBHOOK, crate::request::Origin::Manifest] {
        assert_eq!(scene.review(Some(&old), &with_memory("1073741824"), origin).outline(), FITS);
        assert!(!scene.review(Some(&old), &with_memory("1073741825"), origin).is_allowed());
    }
}
