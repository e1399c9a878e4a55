//! What the controllers do on their own while nodes go: with pods that start or end, Jobs, revisions, zones and quotas.

use serde_json::{Value, json};

use crate::cluster::*;

fn with_one_to_spare() -> Cluster {
    Cluster::of("a1 a2 b1").deployment("web", "a1 a2", json!({})).with(budget("web", json!({"maxUnavailable": 1})))
}

fn running_after(restarts: u32) -> Value {
    json!({"status": {"containerStatuses": [{"name": "app", "restartCount": restarts, "state": {"running": {}}}]}})
}

#[test]
fn a_pod_that_is_in_no_crash_loop_may_yet_get_ready() {
    let outcomes = |restarts| {
        with_one_to_spare().unready("web-1").patch("Pod", "web-1", running_after(restarts)).outcomes("drain a1")
    };
    assert_eq!([outcomes(0), outcomes(2), outcomes(3)], ["web: waits", "web: waits", "web: blocks"]);
}

#[test]
fn a_pod_that_ends_by_itself_makes_room_in_time() {
    let outcomes = |spec: Value| {
        let cluster = Cluster::of("a1 b1").deployment("web", "a1 a1", cores(2));
        let cluster = cluster.running("Pod", "build", "b1", merged(cores(3), &spec));
        cluster.with(budget("web", json!({"maxUnavailable": 1}))).outcomes("drain a1")
    };
    assert_eq!(outcomes(json!({})), "web: blocks");
    assert_eq!(outcomes(json!({"restartPolicy": "OnFailure"})), "web: waits");
    assert_eq!(outcomes(json!({"activeDeadlineSeconds": 60})), "web: waits");
}

#[test]
fn a_rollout_past_its_deadline_lifts_no_block() {
    let outcomes = |reason: &str, new_pod: Value| {
        let revision = json!({"metadata": {"labels": {"pod-template-hash": "v2"},
            "ownerReferences": [{"kind": "ReplicaSet", "name": "web-v2", "controller": true}]}});
        let status =
            json!({"replicas": 3, "updatedReplicas": 1, "conditions": [{"type": "Progressing", "reason": reason}]});
        Cluster::of("a1 a2 b1")
            .deployment("web", "a1 a2 b1", json!({}))
            .unready("web-2")
            .patch("Pod", "web-2", merged(revision, &new_pod))
            .patch("Deployment", "web", json!({"spec": {"replicas": 2}, "status": status}))
            .with(budget("web", json!({"minAvailable": 2})))
            .outcomes("drain a1")
    };
    let without_image = json!({"status": {"phase": "Pending"}});
    let too_large = json!({"spec": merged(cores(40), &json!({"nodeName": null})), "status": {"phase": "Pending"}});
    for new_pod in [running_after(0), running_after(9), without_image, too_large] {
        assert_eq!(outcomes("ReplicaSetUpdated", new_pod.clone()), "web: waits", "{new_pod}");
        assert_eq!(outcomes("ProgressDeadlineExceeded", new_pod.clone()), "web: blocks", "{new_pod}");
    }
    // What has kept it from starting may be the very node that is drained.
    let on_drained_node = json!({"spec": {"nodeName": "a1"}, "status": {"phase": "Pending"}});
    assert_eq!(outcomes("ProgressDeadlineExceeded", on_drained_node), "web: waits");
}

#[test]
fn a_small_zone_that_is_mostly_down_evicts_nothing() {
    let web = |nodes: &str| Cluster::of(nodes).deployment("web", "a1", json!({}));
    assert_eq!(web("a1 a2 a3 a4 a5").outcomes("lose a1 a2 a3"), "web: waits");
    assert_eq!(web("a1 a2 a3 a4 a5").outcomes("lose a1 a2 a3 --delete"), "web: moves");
    assert_eq!(web("a1 a2 a3 a4 a5 a6").outcomes("lose a1 a2 a3"), "web: moves");
    assert_eq!(web("a1 a2 a3").outcomes("lose a1 a2"), "web: moves");
    assert_eq!(web("a1 a2 a3 b1").outcomes("lose a1 a2 a3"), "web: moves");
    let not_ready = json!({"spec": {"taints": [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]}});
    assert_eq!(web("a1 a2 a3 a4").patch("Node", "a3", not_ready).outcomes("lose a1 a2"), "web: waits");
    let large = Vec::from_iter((1..=51).map(|number| format!("a{number}")));
    assert_eq!(web(&large.join(" ")).outcomes(&format!("lose {}", large[..40].join(" "))), "web: moves");
}

fn job(spec: Value) -> Cluster {
    Cluster::of("a1 b1").running("Job", "batch", "a1", json!({})).patch("Job", "batch", json!({"spec": spec}))
}

#[test]
fn an_index_fails_by_its_own_count() {
    let failed =
        |count: &str| json!({"metadata": {"annotations": {"batch.kubernetes.io/job-index-failure-count": count}}});
    let outcomes =
        |count| job(json!({"backoffLimitPerIndex": 1})).patch("Pod", "batch", failed(count)).outcomes("drain a1");
    assert_eq!([outcomes("0"), outcomes("1")], ["batch: moves", "batch: lost"]);
}

#[test]
fn the_first_rule_of_a_failure_policy_that_matches_decides() {
    let on_disruption = |action: &str| json!({"action": action, "onPodConditions": [{"type": "DisruptionTarget"}]});
    let on_codes = |operator: &str, codes: Value| json!({"action": "FailJob", "onExitCodes": {"operator": operator, "values": codes}});
    let with_rules = |rules: Value| job(json!({"podFailurePolicy": {"rules": rules}}));
    for (rules, outcome) in [
        (json!([on_disruption("FailJob")]), "batch: lost"),
        (json!([on_codes("In", json!([137])), on_disruption("Ignore")]), "batch: lost"),
        (json!([on_codes("NotIn", json!([42]))]), "batch: lost"),
        (json!([on_disruption("Ignore"), on_codes("In", json!([137]))]), "batch: moves"),
        (json!([on_codes("In", json!([42]))]), "batch: moves"),
    ] {
        assert_eq!(with_rules(rules.clone()).outcomes("drain a1"), outcome, "{rules}");
    }
    // A pod that goes with its node has no exit code.
    assert_eq!(with_rules(json!([on_codes("NotIn", json!([42]))])).outcomes("lose a1 --delete"), "batch: moves");
}

#[test]
fn a_stateful_set_makes_each_pod_from_the_revision_of_its_ordinal() {
    let outcomes = |strategy: Value, node: &str| {
        let status = json!({"currentRevision": "v1", "updateRevision": "v2", "currentReplicas": 2});
        let spec = json!({"updateStrategy": strategy, "template": {"spec": cores(40)}});
        let labelled = |name: &str| json!({"metadata": {"labels": {"controller-revision-hash": "v1", "statefulset.kubernetes.io/pod-name": name}}});
        Cluster::of("a1 a2 b1")
            .running("StatefulSet", "db", "a1 a2", json!({}))
            .patch("Pod", "db-0", labelled("db-0"))
            .patch("Pod", "db-1", labelled("db-1"))
            .patch("StatefulSet", "db", json!({"spec": spec, "status": status}))
            .outcomes(&format!("drain {node}"))
    };
    assert_eq!(outcomes(json!({}), "a1"), "db: stranded");
    assert_eq!(outcomes(json!({"type": "RollingUpdate"}), "a1"), "db: unknown");
    assert_eq!(outcomes(json!({"rollingUpdate": {"partition": 1}}), "a1"), "db: moves");
    assert_eq!(outcomes(json!({"rollingUpdate": {"partition": 1}}), "a2"), "db: stranded");
}

#[test]
fn a_drain_skips_only_the_daemon_sets_of_kubernetes_itself() {
    let outcomes = |api_version: &str, scenario: &str| {
        let owner = json!({"apiVersion": api_version, "kind": "DaemonSet", "name": "agent", "controller": true});
        let cluster = Cluster::of("a1 b1").running("DaemonSet", "agent", "a1 b1", json!({}));
        cluster.patch("Pod", "agent", json!({"metadata": {"ownerReferences": [owner]}})).outcomes(scenario)
    };
    assert_eq!(outcomes("apps/v1", "drain a1"), "");
    assert_eq!(outcomes("apps.kruise.io/v1alpha1", "drain a1"), "agent: unknown");
    assert_eq!(outcomes("apps.kruise.io/v1alpha1", "lose a1"), "");
}

#[test]
fn any_replacement_may_lose_the_race_for_a_quota() {
    let critical = json!({"priorityClassName": "system-cluster-critical", "priority": 2_000_000_000});
    let cluster = Cluster::of("a1 b1").deployment("api", "a1", critical).deployment("web", "a1", json!({}));
    assert_eq!(cluster.clone().with(quota(json!({"pods": 1}))).outcomes("drain a1"), "api: waits, web: waits");
    assert_eq!(cluster.with(quota(json!({"pods": 2}))).outcomes("drain a1"), "api: moves, web: moves");
}

#[test]
fn so_may_it_to_a_pod_that_was_refused_before() {
    let refused =
        json!({"spec": {"replicas": 2}, "status": {"conditions": [{"type": "ReplicaFailure", "status": "True"}]}});
    let cluster = Cluster::of("a1 b1").deployment("api", "a1", json!({})).deployment("web", "b1", json!({}));
    let cluster = cluster.with(quota(json!({"pods": 2})));
    assert_eq!(cluster.outcomes("drain a1"), "api: moves");
    assert_eq!(cluster.clone().patch("Deployment", "web", refused).outcomes("drain a1"), "api: waits");
    let beside = |kind: &str, status: Value| {
        cluster
            .clone()
            .with(merged(workload(kind, "rival", 2, json!({})), &json!({"status": status})))
            .outcomes("drain a1")
    };
    assert_eq!(beside("Job", json!({"ready": 0})), "api: waits");
    assert_eq!(beside("Job", json!({"succeeded": 1})), "api: moves");
    assert_eq!(beside("StatefulSet", json!({"replicas": 0})), "api: waits");
    assert_eq!(beside("StatefulSet", json!({"replicas": 1, "readyReplicas": 0})), "api: moves");
    assert_eq!(beside("DaemonSet", json!({"desiredNumberScheduled": 2})), "api: waits");
}

#[test]
fn the_node_selector_of_a_namespace_makes_pods_wait_and_proves_nothing() {
    let selecting = |selector: &str| {
        let annotations = json!({"scheduler.alpha.kubernetes.io/node-selector": selector});
        object("v1", "Namespace", "default", json!({"metadata": {"annotations": annotations}}))
    };
    let zone_a = selecting(&format!("{ZONE}=a"));
    let cluster = Cluster::of("a1 b1").deployment("web", "a1", cores(1)).with(zone_a.clone());
    assert_eq!(cluster.outcomes("drain a1"), "web: waits");
    let capacity = |cluster: &Cluster| cluster.run("capacity deploy/web -o json").json()["results"][0]["ever"].clone();
    assert_eq!(capacity(&cluster), Value::Null);
    let admitted = cluster.patch("Pod", "web", json!({"spec": {"nodeSelector": {ZONE: "a"}}}));
    assert_eq!(capacity(&admitted), 4);

    let idle = Cluster::of("a1 b1").running("DaemonSet", "agent", "a1", json!({})).with(zone_a.clone());
    let idle = idle.with(workload("Deployment", "web", 0, json!({})));
    assert_eq!(idle.outcomes("drain a1"), "web: unknown");
    assert_eq!(idle.outcomes("drain a1 b1"), "web: waits");

    let elsewhere = Cluster::of("a1 b1 b2").deployment("web", "b1", json!({"nodeSelector": {ZONE: "b"}}));
    assert_eq!(elsewhere.with(zone_a).outcomes("drain b1"), "web: unknown");
}
