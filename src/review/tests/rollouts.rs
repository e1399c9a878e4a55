//! Updates that change several things at once, or start from a workload that is in trouble.

use super::*;
use crate::testing::*;

const NO_SURGE: &str = "{spec: {strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}}";
const ONE_PER_ZONE: &str = "{affinity: {podAntiAffinity: {REQUIRED: [{topologyKey: topology.kubernetes.io/zone,
    labelSelector: {matchLabels: {app: web}}}]}}}";

fn cores(replicas: u32, cpu: &str) -> Value {
    limited(replicas, &format!("cpu: {cpu}"))
}

fn spec_of(workload: &Value) -> String {
    workload["spec"]["template"]["spec"].to_string()
}

#[test]
fn the_old_replica_set_is_scaled_up_first_and_takes_the_room() {
    let old = cores(2, "2");
    let scene = Scene::new().running(&old, WORKERS);
    let report = scene.update(&old, &cores(6, "1"));
    assert_eq!(report.outline(), PENDING);
    assert!(report.findings[0].message.contains("more pods of the old template"), "{:?}", report.findings);
    assert!(report.findings[0].help.contains("maxUnavailable: 3"), "{:?}", report.findings);
    let advised = patched(cores(6, "1"), "{spec: {strategy: {rollingUpdate: {maxUnavailable: 3}}}}");
    assert_eq!(scene.update(&old, &advised).outline(), FITS);
    assert_eq!(scene.update(&old, &cores(3, "1")).outline(), FITS);
}

#[test]
fn the_old_replica_set_takes_the_quota_too() {
    let old = cores(2, "1");
    let outline = |hard: &str| {
        let scene =
            Scene::new().running(&old, WORKERS).with_quota(&format!("spec: {{hard: {{requests.cpu: {hard}}}}}"));
        scene.update(&old, &cores(4, "500m")).outline()
    };
    assert_eq!(outline("3"), PENDING);
    assert_eq!(outline("3500m"), FITS);
}

#[test]
fn an_old_pod_that_is_not_available_goes_first_and_frees_nothing() {
    let old = cores(2, "3500m");
    let scene = Scene::new().running(&old, &["worker-1", ""]);
    let beside = |cpu: &str| scene.clone().with_pod("{name: other}", "worker-2", &spec_of(&cores(1, cpu)));
    assert_eq!(beside("3").update(&old, &cores(2, "1")).outline(), PENDING);
    assert_eq!(beside("2").update(&old, &cores(2, "1")).outline(), FITS);
}

#[test]
fn an_unready_old_pod_goes_before_the_one_whose_room_is_needed() {
    let old = patched(cores(2, "3"), NO_SURGE);
    let new = patched(
        old.clone(),
        "{spec: {template: {spec: {nodeSelector: {team: docs}, containers: [{resources: {limits: {cpu: 2}}}]}}}}",
    );
    let outline = |unready: &str| {
        let index = usize::from(unready == "worker-2");
        Scene::new().running(&old, WORKERS).with_unready_pod(&old, index, unready).update(&old, &new).outline()
    };
    assert_eq!(outline("worker-1"), FITS);
    assert_eq!(outline("worker-2"), PENDING);
    let either = Scene::new().running(&old, WORKERS).update(&old, &new);
    assert!(either.finding("pending").message.contains("may wait for room"), "{:?}", either.findings);
}

#[test]
fn a_parallel_stateful_set_does_not_wait_for_a_pending_pod_below() {
    let parallel = |cpu: u32| {
        let set = workload("StatefulSet", 2, &sized(&format!("{{limits: {{cpu: {cpu}}}}}")));
        patched(set, "{spec: {podManagementPolicy: Parallel}}")
    };
    let one_node = Scene::of(&[node("a", "{}", "[]")]);
    // The Pending pod may take the room that web-1 leaves, or come too late for it.
    assert_eq!(one_node.running(&parallel(3), &["", "a"]).update(&parallel(3), &parallel(2)).outline(), PENDING);
}

#[test]
fn a_daemon_set_hangs_behind_old_pods_that_repel_the_new_ones() {
    let old = workload("DaemonSet", 0, ONE_PER_ZONE);
    let zone = Scene::of(&["a", "b"].map(|name| node(name, "{topology.kubernetes.io/zone: z}", "[]")));
    let scene = zone.running(&old, &["a", ""]);
    let new = workload("DaemonSet", 0, "{}");
    assert_eq!(scene.update(&old, &new).outline(), PENDING);
    let two_at_once = patched(new, "{spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 2}}}}");
    assert_eq!(scene.update(&old, &two_at_once).outline(), FITS);
}

#[test]
fn a_cron_job_needs_quota_for_the_jobs_that_it_keeps() {
    let cron_job = |patch: &str| {
        let job = json!({"spec": {"template": {"spec": {}}}});
        let written = json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "web"}, "spec": {"jobTemplate": job}});
        patched(written, patch)
    };
    for resource in ["count/jobs.batch", "count/pods"] {
        let under = |hard: u32, used: u32| {
            Scene::new().with_quota(&format!(
                "spec: {{hard: {{{resource}: {hard}}}}}, status: {{used: {{{resource}: {used}}}}}"
            ))
        };
        assert_eq!(under(3, 0).check(&cron_job("{}")).outline(), PENDING, "{resource}");
        assert_eq!(under(4, 0).check(&cron_job("{}")).outline(), FITS);
        assert_eq!(under(4, 1).check(&cron_job("{}")).outline(), PENDING);
        assert_eq!(under(4, 3).update(&cron_job("{}"), &cron_job("{}")).outline(), FITS);
        assert_eq!(under(1, 0).check(&cron_job("{spec: {successfulJobsHistoryLimit: 0}}")).outline(), FITS);
        let expiring = |schedule: &str| {
            cron_job(&format!(
                "{{spec: {{schedule: '{schedule}', jobTemplate: {{spec: {{ttlSecondsAfterFinished: 600}}}}}}}}"
            ))
        };
        assert_eq!(under(1, 0).check(&expiring("0 * * * *")).outline(), FITS);
        assert_eq!(under(1, 0).check(&expiring("* * * * *")).outline(), PENDING);
        let (one, other) = (cron_job("{}"), cron_job("{metadata: {name: other}}"));
        assert_eq!(under(6, 0).outlines_together(&[(None, &one), (None, &other)]), [PENDING, FITS]);
        assert_eq!(under(7, 0).outlines_together(&[(None, &one), (None, &other)]), [FITS, FITS]);
    }
}

#[test]
fn an_update_whose_pods_a_policy_would_refuse_is_denied_before_it_stops_the_old_ones() {
    let scene = Scene::new().with_policy("{denyControllerPods: true, require: {forbiddenFields: [nodeSelector]}}");
    let old = selecting("team: docs");
    let scene = scene.running(&old, &["worker-1"]);
    assert!(!scene.roll_out(&old).is_allowed());
    assert!(scene.update(&old, &patched(old.clone(), "{spec: {replicas: 0}}")).is_allowed());
    assert!(scene.roll_out(&patched(old.clone(), "{spec: {paused: true}}")).is_allowed());
    let stuck = patched(with_new_image(&old), "{status: {observedGeneration: 2, replicas: 1, updatedReplicas: 0}}");
    assert!(scene.update(&stuck, &old).is_allowed());
}

#[test]
fn a_replica_set_gets_through_if_its_pods_would() {
    let spread = "{spread: [{topologyKey: topology.kubernetes.io/zone, fromReplicas: 2}]}";
    let scene = Scene::new().with_policy(&format!("{{denyControllerPods: true, require: {spread}}}"));
    assert!(scene.roll_out(&deployment(2, "{}")).is_allowed());
    let replica_set = owned(workload("ReplicaSet", 2, "{}"), "apps/v1", "Deployment", "web");
    assert!(!scene.admit(&replica_set).is_allowed());
    assert!(
        Scene { user: "system:serviceaccount:kube-system:deployment-controller", ..scene }
            .admit(&replica_set)
            .is_allowed()
    );
}

#[test]
fn a_rollback_keeps_the_pods_of_the_revision_that_it_goes_back_to() {
    let good = deployment(2, HOST_PORT);
    let failed = patched(deployment(2, TYPO), "{status: {observedGeneration: 2, replicas: 3, updatedReplicas: 1}}");
    let scene = Scene::new().running(&good, WORKERS);
    let scene = scene.with_pod("{name: web-v2-a, labels: {app: web, pod-template-hash: v2}}", "", TYPO);
    let without_history = scene.update(&failed, &good);
    assert_eq!(without_history.outline(), "unschedulable: rollout-deadlock=warn");
    assert!(without_history.rests_on_history);
    assert_eq!(scene.with_revision("web-v1", &good).update(&failed, &good).outline(), "fits: rollout-deadlock=warn");
}

#[test]
fn a_rollout_may_be_through_before_an_autoscaler_restores_the_replicas() {
    let target = "scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}";
    let old = deployment(2, HOST_PORT);
    let scene = Scene::new().running(&old, WORKERS);
    let scene = scene.with_object(
        "HorizontalPodAutoscaler",
        "web",
        &format!("spec: {{{target}, minReplicas: 2, maxReplicas: 2}}"),
    );
    assert!(!scene.roll_out(&old).is_allowed());
    assert!(scene.update(&old, &with_new_image(&deployment(1, HOST_PORT))).is_allowed());
}

#[test]
fn an_ordered_stateful_set_fills_its_gaps_before_it_scales_down() {
    let set = |replicas| workload("StatefulSet", replicas, HOST_PORT);
    let scene = Scene::of(&[node("a", "{}", "[]")]).with_pod("{name: web-1, labels: {app: web}}", "a", HOST_PORT);
    assert_eq!(scene.update(&set(2), &set(1)).outline(), PENDING);
    let parallel = |replicas| patched(set(replicas), "{spec: {podManagementPolicy: Parallel}}");
    assert_eq!(scene.update(&parallel(2), &parallel(1)).outline(), FITS);
}

#[test]
fn a_daemon_set_deletes_no_old_pod_while_a_quota_refuses_it_a_new_one() {
    let daemon = |cpu: &str| workload("DaemonSet", 0, &spec_of(&cores(1, cpu)));
    let scene = Scene::new().with_quota("spec: {hard: {requests.cpu: 3}}");
    let report = scene.clone().running(&daemon("3"), &[""]).update(&daemon("3"), &daemon("1"));
    assert_eq!(report.outline(), PENDING);
    assert_eq!(report.findings[0].help, "Raise requests.cpu in ResourceQuota team to 4.");

    let surging =
        patched(daemon("1500m"), "{spec: {updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}}");
    let crashing = scene.with_unready_pod(&surging, 0, "worker-1").with_unready_pod(&surging, 1, "worker-2");
    assert_eq!(crashing.roll_out(&surging).outline(), PENDING);
}

#[test]
fn a_quota_refuses_any_number_of_replicas_within_the_steps() {
    let scene = Scene::new().with_quota("spec: {hard: {pods: 10}}").running(&cores(2, "1m"), WORKERS);
    assert!(scene.update(&cores(2, "1m"), &cores(2_000_000_000, "2m")).outline().contains("quota=deny"));
}

#[test]
fn an_old_pod_on_an_unreachable_node_frees_neither_its_quota_nor_its_zone() {
    let unreachable = "[{key: node.kubernetes.io/unreachable, effect: NoSchedule}]";
    let scene = Scene::new().with_node("lost", "{topology.kubernetes.io/zone: b}", unreachable);
    for (spec, quota) in [("{}", "spec: {hard: {pods: 2}}"), (ONE_PER_ZONE, "spec: {}")] {
        let old = patched(deployment(2, spec), NO_SURGE);
        let outline = |second: &str| {
            scene.clone().with_quota(quota).running(&old, &["worker-1", second]).roll_out(&old).outline()
        };
        assert_eq!([outline("worker-2"), outline("lost")], [FITS, PENDING], "{spec}");
    }
}

#[test]
fn the_old_replica_set_takes_the_place_of_its_terminating_pod() {
    let terminating =
        "{name: web-0, deletionTimestamp: '2026-01-01T00:00:00Z', labels: {app: web, pod-template-hash: v1}}";
    for (spec, quota) in [("{}", "spec: {hard: {pods: 1}}"), (HOST_PORT, "spec: {}")] {
        let scene = Scene::of(&[node("a", "{}", "[]")]).with_quota(quota).with_pod(terminating, "a", spec);
        let new = with_new_image(&deployment(1, spec));
        assert_eq!(scene.update(&deployment(1, spec), &new).outline(), PENDING, "{spec}");
        assert!(scene.update(&deployment(0, spec), &new).outline().starts_with("fits"), "{spec}");
    }
}

/// Played on the real controllers. The new pod sees only its own node, which is fewer domains than minDomains.
#[test]
fn a_daemon_set_cannot_surge_past_a_spread_with_min_domains() {
    let outline = |spread: &str| {
        let own = "whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}";
        let spec =
            format!("{{topologySpreadConstraints: [{{topologyKey: topology.kubernetes.io/zone, {own}, {spread}}}]}}");
        let surging = "{spec: {updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}}";
        let stored = patched(workload("DaemonSet", 0, &spec), surging);
        Scene::new().running(&stored, WORKERS).roll_out(&stored).outline()
    };
    assert_eq!(outline("maxSkew: 1, minDomains: 2"), "unschedulable: rollout-deadlock=deny");
    assert_eq!(outline("maxSkew: 2, minDomains: 2"), FITS);
    assert_eq!(outline("maxSkew: 1"), FITS);
}
