//! Evictions, in turns and under budgets.

use serde_json::json;

use crate::cluster::*;

fn web(nodes: &str, bound: serde_json::Value) -> Cluster {
    Cluster::of("a1 a2 b1").deployment("web", nodes, json!({})).with(budget("web", bound))
}

#[test]
fn a_budget_lets_pods_go_one_after_another() {
    for bound in [json!({"maxUnavailable": 1}), json!({"minAvailable": 3}), json!({"maxUnavailable": "1%"})] {
        assert_eq!(web("a1 a1 a1 a1", bound).outcomes("drain a1"), "web: moves");
    }
}

#[test]
fn a_budget_that_allows_nothing_blocks_only_the_nodes_of_its_pods() {
    for bound in [json!({"maxUnavailable": 0}), json!({"minAvailable": 2}), json!({"minAvailable": "51%"}), json!({})] {
        let cluster = web("a1 a2", bound);
        assert_eq!(cluster.outcomes("drain a1"), "web: blocks");
        assert_eq!(cluster.outcomes("drain b1"), "");
    }
}

#[test]
fn two_budgets_block_a_pod_that_has_started() {
    let cluster = web("a1 a2", json!({"maxUnavailable": 1}))
        .with(merged(budget("web", json!({"maxUnavailable": 1})), &json!({"metadata": {"name": "second"}})));
    cluster.says("drain a1", "the PodDisruptionBudgets second, web cover it");
    assert_eq!(cluster.outcomes("drain a1"), "web: blocks");
    assert_eq!(
        cluster.patch("Pod", "web-0", json!({"status": {"phase": "Pending"}})).outcomes("drain a1"),
        "web: moves"
    );
}

#[test]
fn an_unready_pod_goes_if_its_budget_is_met_or_always_allows_it() {
    let one = json!({"maxUnavailable": 1});
    assert_eq!(web("a1 a2 b1", one.clone()).unready("web-0").outcomes("drain a1"), "web: moves");
    let broken = web("a1 a2 b1", one).unready("web-");
    assert_eq!(broken.outcomes("drain a1"), "web: blocks");
    broken.says("drain a1", "unhealthyPodEvictionPolicy: AlwaysAllow");
    let advised =
        broken.patch("PodDisruptionBudget", "web", json!({"spec": {"unhealthyPodEvictionPolicy": "AlwaysAllow"}}));
    assert_eq!(advised.outcomes("drain a1"), "web: moves");
}

#[test]
fn an_unready_pod_elsewhere_uses_the_budget_up_and_a_starting_one_only_delays_it() {
    let cluster = web("a1 a2 b1", json!({"maxUnavailable": 1}));
    assert_eq!(cluster.clone().unready("web-2").outcomes("drain a1"), "web: blocks");
    assert_eq!(
        cluster.patch("Pod", "web-2", json!({"status": {"phase": "Pending"}})).outcomes("drain a1"),
        "web: waits"
    );
}

#[test]
fn a_replica_that_can_get_no_node_has_used_the_budget_up_already() {
    let one = budget("web", json!({"maxUnavailable": 1}));
    // An eviction would make room for it, but none is allowed.
    let cluster = Cluster::of("a1 a2 b1").deployment("web", "a1 b1 -", apart("web", ZONE)).with(one.clone());
    assert_eq!(cluster.outcomes("drain a1"), "web: blocks");
    let with_room = Cluster::of("a1 a2 b1 c1").deployment("web", "a1 b1 -", apart("web", ZONE)).with(one);
    assert_eq!(with_room.outcomes("drain a1"), "web: waits");
}

#[test]
fn a_replacement_without_room_blocks_the_next_eviction_unless_room_may_come() {
    let full = |kind: &str, spec: serde_json::Value| {
        let cluster = Cluster::of("a1 a2").deployment("web", "a1 a1", cores(2));
        cluster.running(kind, "other", "a2", merged(cores(4), &spec)).with(budget("web", json!({"maxUnavailable": 1})))
    };
    assert_eq!(full("Deployment", json!({})).outcomes("drain a1"), "web: blocks");
    assert_eq!(full("Job", json!({})).outcomes("drain a1"), "web: waits");
    assert_eq!(full("Deployment", json!({"priority": -1})).outcomes("drain a1"), "other: waits, web: moves");
    assert_eq!(full("Deployment", json!({})).with(template("pool", json!({}))).outcomes("drain a1"), "web: waits");
    assert_eq!(full("Deployment", json!({})).outcomes("drain a1 --elastic"), "web: waits");
}

#[test]
fn a_budget_that_needs_a_scale_blocks_where_a_pod_has_none() {
    let bare = Cluster::of("a1 a2").running("Pod", "web", "a1 a2", json!({}));
    assert_eq!(bare.clone().with(budget("web", json!({"maxUnavailable": 1}))).outcomes("drain a1"), "web-0: blocks");
    assert_eq!(bare.with(budget("web", json!({"minAvailable": 1}))).outcomes("drain a1"), "web-0: lost");
    let failing = json!({"status": {"conditions": [{"type": "DisruptionAllowed", "reason": "SyncFailed"}]}});
    let cluster = web("a1 a2", json!({"maxUnavailable": 1})).patch("PodDisruptionBudget", "web", failing);
    assert_eq!(cluster.outcomes("drain a1"), "web: blocks");
}

#[test]
fn a_rollout_or_the_end_of_a_job_may_lift_a_block() {
    let rolling = json!({"status": {"replicas": 2, "updatedReplicas": 1}});
    assert_eq!(
        web("a1", json!({"minAvailable": 1})).patch("Deployment", "web", rolling).outcomes("drain a1"),
        "web: waits"
    );
    let job =
        Cluster::of("a1 a2").running("Job", "web", "a1", json!({})).with(budget("web", json!({"minAvailable": 1})));
    assert_eq!(job.outcomes("drain a1"), "web: waits");
}

#[test]
fn daemons_and_mirror_pods_stay_and_bare_pods_and_their_data_are_named() {
    let scratch = json!({"volumes": [{"name": "scratch", "emptyDir": {}}]});
    let cluster = Cluster::of("a1 a2")
        .running("DaemonSet", "agent", "a1 a2", scratch.clone())
        .running("Node", "etcd", "a1", json!({}))
        .without("Node")
        .with(node("a1", json!({})))
        .with(node("a2", json!({})))
        .running("Pod", "debug", "a1", json!({}))
        .deployment("web", "a1", scratch);
    assert_eq!(cluster.outcomes("drain a1"), "debug-0: lost, web: moves");
    cluster.says("drain a1", "It will lose data: the emptyDir volume scratch of web-0. [lost-data]");
    assert_eq!(cluster.run("what-if drain a1 --fail-on-warning").status, Some(1));
}

#[test]
fn a_job_fails_if_an_eviction_passes_its_backoff_limit() {
    let job =
        |spec| Cluster::of("a1 a2").running("Job", "task", "a1", json!({})).patch("Job", "task", json!({"spec": spec}));
    assert_eq!(job(json!({})).outcomes("drain a1"), "task: moves");
    assert_eq!(job(json!({"backoffLimit": 0})).outcomes("drain a1"), "task: lost");
    let rules = json!([{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]);
    assert_eq!(
        job(json!({"backoffLimit": 0, "podFailurePolicy": {"rules": rules}})).outcomes("drain a1"),
        "task: moves"
    );
}

#[test]
fn a_pod_that_ignores_a_cordon_may_come_back() {
    let cluster = Cluster::of("a1").deployment("web", "a1", json!({"tolerations": [{"operator": "Exists"}]}));
    assert_eq!(cluster.outcomes("drain a1"), "web: moves");
    cluster.says("drain a1", "may come back to a drained node");
    assert_eq!(cluster.outcomes("drain a1 --delete"), "web: stranded");
}

#[test]
fn a_drained_zone_counts_as_a_domain_until_its_nodes_are_deleted() {
    let cluster = Cluster::of("a1 b1 c1").deployment("web", "a1 a1 b1 b1 c1 c1", spread(1, json!({})));
    assert_eq!(cluster.outcomes("drain a1"), "web: stranded");
    assert_eq!(cluster.outcomes("drain a1 --delete"), "web: moves");
    // The drain never gets as far as the deletion.
    assert_eq!(cluster.with(budget("web", json!({"maxUnavailable": 1}))).outcomes("drain a1 --delete"), "web: blocks");
}

#[test]
fn what_fits_if_its_old_pods_leave_one_by_one_is_not_called_stranded() {
    let cluster = Cluster::of("a1 b1 c1").deployment("web", "a1 a1 b1 b1 c1", spread(2, json!({})));
    assert_eq!(cluster.outcomes("drain a1"), "web: waits");
}

#[test]
fn only_a_rollout_that_goes_on_may_lift_a_block() {
    let none = budget("web", json!({"maxUnavailable": 0}));
    let paused = json!({"spec": {"paused": true}, "status": {"replicas": 2, "updatedReplicas": 0}});
    assert_eq!(
        web("a1 a2", json!({"maxUnavailable": 0})).patch("Deployment", "web", paused).outcomes("drain a1"),
        "web: blocks"
    );
    let outdated = |strategy| {
        let patch =
            json!({"spec": {"updateStrategy": strategy}, "status": {"currentRevision": "v1", "updateRevision": "v2"}});
        Cluster::of("a1 a2")
            .running("StatefulSet", "web", "a1 a2", json!({}))
            .patch("StatefulSet", "web", patch)
            .with(none.clone())
    };
    assert_eq!(outdated(json!({"type": "OnDelete"})).outcomes("drain a1"), "web: blocks");
    assert_eq!(outdated(json!({"rollingUpdate": {"partition": 2}})).outcomes("drain a1"), "web: blocks");
    assert_eq!(outdated(json!({})).outcomes("drain a1"), "web: waits");
}

#[test]
fn an_operator_may_move_its_primary_once_the_node_is_cordoned() {
    let cluster = web("a1 a2", json!({"maxUnavailable": 0}));
    let owned = json!({"metadata": {"ownerReferences": [{"kind": "Database", "name": "web"}]}});
    assert_eq!(cluster.clone().patch("PodDisruptionBudget", "web", owned).outcomes("drain a1"), "web: waits");
    let by_role = cluster.patch("Pod", "web-0", json!({"metadata": {"labels": {"role": "primary"}}})).patch(
        "PodDisruptionBudget",
        "web",
        json!({"spec": {"selector": {"matchLabels": {"role": "primary"}}}}),
    );
    assert_eq!(by_role.outcomes("drain a1"), "web: waits");
    let unknown =
        Cluster::of("a1 a2").running("Gadget", "web", "a1", json!({})).with(budget("web", json!({"minAvailable": 1})));
    assert_eq!(unknown.outcomes("drain a1"), "web: unknown");
}

#[test]
fn a_budget_does_not_hide_what_would_come_of_its_evictions() {
    let pinned = Cluster::of("a1 b1").deployment("web", "a1", json!({"nodeSelector": {ZONE: "a"}}));
    pinned.with(budget("web", json!({"minAvailable": 1}))).says("drain a1", "will lose its only pod for good");
}

#[test]
fn a_pod_on_an_unreachable_node_never_finishes_terminating() {
    let dead = json!({"spec": {"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]}});
    let db = Cluster::of("a1 b1 c1").running("StatefulSet", "db", "a1 b1", json!({})).patch("Node", "a1", dead);
    assert_eq!(db.outcomes("drain a1"), "db: waits");
    let terminating = db.patch("Pod", "db-0", json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}));
    terminating.says("drain a1", "not judged: pods stay Terminating on the unreachable a1");
    terminating.says("drain b1", "its controller makes no pod until db-0 is ready");
}
