//! `--add` and `--apply`.

use serde_json::{Value, json};

use crate::cluster::*;

fn in_pool(pool: &str) -> Value {
    merged(cores(2), &json!({"nodeSelector": {"pool": pool}}))
}

fn old_pool() -> Cluster {
    Cluster::of("a1 b1").label("", json!({"pool": "old"})).deployment("web", "a1 a1 b1", in_pool("old"))
}

fn new_pool(max_nodes: u32) -> Value {
    template("new", json!({"labels": {"pool": "new"}, "maxNodes": max_nodes}))
}

fn migrate(cluster: &Cluster, nodes: u32, manifests: &[Value]) -> String {
    let file = file(manifests);
    cluster.outcomes(&format!("drain -l pool=old --add new={nodes} --apply {}", file.path().display()))
}

#[test]
fn a_migration_needs_both_the_new_nodes_and_the_new_manifest() {
    let moved = workload("Deployment", "web", 3, in_pool("new"));
    assert_eq!(migrate(&old_pool(), 2, &[new_pool(2)]), "web: stranded");
    // Its pods have left the old nodes by the time that those are drained.
    assert_eq!(migrate(&old_pool(), 2, &[new_pool(2), moved.clone()]), "");
    assert_eq!(migrate(&old_pool(), 1, &[new_pool(2), moved.clone()]), "web: waits");
    assert_eq!(migrate(&old_pool(), 1, &[new_pool(1), moved]), "web: stranded");
}

#[test]
fn daemons_and_waiting_pods_take_their_share_of_a_new_node() {
    let cluster = Cluster::of("a1").label("a1", json!({"pool": "old"})).deployment("web", "a1", cores(3));
    assert_eq!(migrate(&cluster, 1, &[new_pool(1)]), "web: moves");
    assert_eq!(
        migrate(&cluster.clone().with(workload("DaemonSet", "agent", 0, cores(2))), 1, &[new_pool(1)]),
        "web: waits"
    );
    assert_eq!(migrate(&cluster.deployment("queued", "-", cores(2)), 1, &[new_pool(1)]), "web: waits");
}

#[test]
fn new_nodes_take_the_zones_in_turn_unless_their_template_has_one() {
    let cluster = Cluster::of("a1 b1").label("", json!({"pool": "old"})).deployment("web", "a1 b1", apart("web", ZONE));
    assert_eq!(migrate(&cluster, 2, &[new_pool(2)]), "web: moves");
    let in_one_zone = merged(new_pool(2), &json!({"spec": {"labels": {ZONE: "a"}}}));
    assert_eq!(migrate(&cluster, 2, &[in_one_zone]), "web: stranded");
}

#[test]
fn more_replicas_or_a_looser_budget_unblock_a_drain() {
    let cluster =
        Cluster::of("a1 b1").deployment("web", "a1", json!({})).with(budget("web", json!({"minAvailable": 1})));
    assert_eq!(cluster.outcomes("drain a1"), "web: blocks");
    for fix in [workload("Deployment", "web", 2, json!({})), budget("web", json!({"maxUnavailable": 1}))] {
        let file = file(&[fix]);
        assert_eq!(cluster.outcomes(&format!("drain a1 --apply {}", file.path().display())), "web: moves");
    }
}

#[test]
fn an_applied_workload_may_need_the_edit_that_follows() {
    let file = file(&[workload("StatefulSet", "db", 2, json!({"nodeSelector": {"disk": "ssd"}}))]);
    let cluster = old_pool();
    assert_eq!(cluster.outcomes(&format!("label a1 disk=ssd --apply {}", file.path().display())), "db: moves");
    assert_eq!(cluster.outcomes(&format!("label a1 disk=sdd --apply {}", file.path().display())), "db: stranded");
}

#[test]
fn what_cannot_be_staged_is_refused_or_named() {
    let cluster = old_pool().with(new_pool(1)).with(template("open", json!({"allocatable": null})));
    let typo = file(&[workload("Deployment", "web", 1, json!({"tolerations": [{"operator": "Exist"}]}))]);
    let unrelated = file(&[object("v1", "Service", "web", json!({}))]);
    for (flags, said) in [
        ("--add neww=1".to_owned(), "did you mean new?"),
        ("--add open=1".to_owned(), "does not say how much cpu"),
        ("--add new".to_owned(), "write it like new-pool=3"),
        ("--add new=99999999".to_owned(), "at most 10000"),
        (format!("--apply {}", typo.path().display()), "`placement-guard check` says which"),
        (format!("--apply {}", unrelated.path().display()), "no object that bears on placement"),
    ] {
        let done = cluster.run(&format!("what-if drain a1 {flags}"));
        assert!(done.status == Some(2) && done.stderr.contains(said), "{flags}: {}", done.stderr);
    }
    let bare = file(&[object("v1", "Pod", "debug", json!({"spec": cores(1)}))]);
    cluster.says(
        &format!("drain a1 --apply {}", bare.path().display()),
        "not judged: Pod default/debug was left as it is",
    );
}

#[test]
fn a_drain_by_selector_spares_the_added_nodes() {
    let cluster = old_pool().with(template("more", json!({"labels": {"pool": "old"}})));
    assert_eq!(cluster.outcomes("drain -l pool=old --add more=2"), "web: moves");
    assert_eq!(cluster.outcomes("drain --all --add more=2"), "web: moves");
}

#[test]
fn an_added_node_has_its_zones_other_labels_and_may_have_those_that_its_template_leaves_open() {
    let csi_zone = "topology.ebs.csi.aws.com/zone";
    let cluster =
        Cluster::of("a1").label("a1", json!({"pool": "old", csi_zone: "a", "node.kubernetes.io/instance-type": "m5"}));
    let db = cluster.clone().running("StatefulSet", "db", "a1", json!({})).volume("db-0", csi_zone, "a");
    assert_eq!(migrate(&db, 1, &[new_pool(1)]), "db: moves");
    let by_type = cluster.deployment("web", "a1", json!({"nodeSelector": {"node.kubernetes.io/instance-type": "m5"}}));
    assert_eq!(migrate(&by_type, 1, &[new_pool(1)]), "web: waits");
}
