//! Labels and taints, in `what-if` and in the webhook.

use serde_json::{Value, json};

use crate::cluster::*;
use crate::common::items;
use crate::common::server::{Server, review_of};

fn on_ssd(nodes: &str, spec: Value) -> Cluster {
    let cluster = Cluster::of("a1 a2 b1").label("a", json!({"disk": "ssd"}));
    cluster.deployment("web", nodes, merged(json!({"nodeSelector": {"disk": "ssd"}}), &spec))
}

#[test]
fn only_what_gets_worse_is_reported() {
    let cluster = on_ssd("a1", json!({})).deployment("api", "a1", json!({}));
    assert_eq!(cluster.outcomes("label a1 disk-"), "web: moves");
    assert_eq!(cluster.outcomes("label a1 a2 disk=hdd"), "web: stranded");
    assert_eq!(cluster.outcomes("label b1 disk=ssd"), "");
    assert_eq!(cluster.outcomes("taint a1 soft:PreferNoSchedule"), "");
    let stranded_already = cluster.label("a", json!({"disk": null}));
    assert_eq!(stranded_already.outcomes("taint a1 db:NoSchedule"), "api: moves");
}

#[test]
fn the_fill_of_nodes_after_an_edit_says_that_it_takes_new_pods() {
    let cluster = on_ssd("a1", cores(1));
    cluster.says("label a1 disk-", "Once the affected pods have been replaced:\nREMAINING NODES");
    assert!(!cluster.run("what-if drain a1").stdout.contains("Once the affected pods"));
}

#[test]
fn a_workload_may_depend_on_a_node_that_has_none_of_its_pods() {
    let cluster = on_ssd("a1", json!({})).label("a1", json!({"disk": null}));
    assert_eq!(cluster.outcomes("label a2 disk-"), "web: stranded");
    let new_domain = Cluster::of("a1 b1 b2").deployment("web", "a1 a1 b1 b1", spread(1, json!({})));
    let tainted = new_domain.patch("Node", "b2", json!({"spec": {"taints": [{"key": "db", "effect": "NoSchedule"}]}}));
    assert_eq!(tainted.outcomes("label b2 topology.kubernetes.io/zone=c"), "web: stranded");
}

#[test]
fn a_replacement_may_find_the_other_nodes_full_or_need_a_new_one() {
    assert_eq!(on_ssd("a1", cores(3)).deployment("api", "a2", cores(3)).outcomes("label a1 disk-"), "web: waits");
    let with_pool = on_ssd("a1", json!({})).with(template("ssd", json!({"labels": {"disk": "ssd"}})));
    assert_eq!(with_pool.outcomes("label a1 a2 disk-"), "web: waits");
}

#[test]
fn a_taint_is_meant_to_last_whatever_its_name() {
    assert_eq!(on_ssd("a1", json!({})).outcomes("taint a1 a2 example.com/not-ready:NoSchedule"), "web: stranded");
}

#[test]
fn only_no_execute_takes_a_bare_pod_and_either_costs_a_daemon_its_node() {
    let cluster =
        Cluster::of("a1 b1").running("Pod", "debug", "a1", json!({})).running("DaemonSet", "agent", "a1 b1", json!({}));
    assert_eq!(cluster.outcomes("taint a1 db:NoSchedule"), "agent: lost");
    assert_eq!(cluster.outcomes("taint a1 db:NoExecute"), "agent: lost, debug-0: lost");
}

#[test]
fn a_taint_replaces_one_of_its_key_and_can_be_removed() {
    let tolerating = json!({"tolerations": [{"key": "team", "value": "web"}]});
    let cluster = Cluster::of("a1")
        .patch("Node", "a1", json!({"spec": {"taints": [{"key": "team", "value": "web", "effect": "NoSchedule"}]}}))
        .deployment("web", "a1", tolerating);
    assert_eq!(cluster.outcomes("taint a1 team=db:NoSchedule"), "web: stranded");
    for removal in ["team-", "team:NoSchedule-", "team=web:NoSchedule-"] {
        let done = cluster.run(&format!("what-if taint a1 {removal}"));
        assert_eq!((done.status, done.stderr.as_str()), (Some(0), ""));
    }
}

/// The warnings for a patch of the node a1.
fn warnings(cluster: &Cluster, flags: &str, user: &str, patch: Value) -> Vec<String> {
    let file = file(&cluster.0);
    let server = Server::start(format!("--cluster={} {flags}", file.path().display()).trim());
    let mut review = review_of(&merged(cluster.0[0].clone(), &patch), Some(&cluster.0[0]));
    review["request"]["userInfo"]["username"] = user.into();
    let reply: Value = serde_json::from_str(&server.post("/validate", review.to_string().as_bytes()).body).unwrap();
    assert_eq!(reply["response"]["allowed"], true);
    items(&reply["response"]["warnings"]).iter().map(|line| line.as_str().unwrap().to_owned()).collect()
}

fn unlabel() -> Value {
    json!({"metadata": {"labels": {"disk": null}}})
}

#[test]
fn the_webhook_warns_of_what_what_if_calls_stranded() {
    let one_each = on_ssd("a1 a2", apart("web", HOST));
    let taint = json!({"spec": {"taints": [{"key": "db", "effect": "NoSchedule"}]}});
    for (scenario, patch) in [("label a1 disk-", unlabel()), ("taint a1 db:NoSchedule", taint)] {
        let finding = one_each.run(&format!("what-if {scenario} -o json")).json()["results"][0]["findings"][0].take();
        let expected = format!(
            "{} {} [strands-workloads]",
            finding["message"].as_str().unwrap(),
            finding["help"].as_str().unwrap()
        );
        assert!(expected.starts_with("Deployment default/web will have nodes for only 1 of its 2 pods"), "{expected}");
        assert_eq!(warnings(&one_each, "", "alice", patch.clone()), [expected]);
        assert_eq!(warnings(&on_ssd("a1 a2", json!({})), "", "alice", patch), [""; 0]);
    }
}

#[test]
fn the_webhook_goes_by_each_pods_own_volume() {
    let db = Cluster::of("a1 b1").running("StatefulSet", "db", "a1 b1", json!({}));
    let db = db.volume("db-0", ZONE, "a").volume("db-1", ZONE, "b");
    let said = warnings(&db, "", "alice", json!({"metadata": {"labels": {ZONE: "b"}}}));
    assert!(said.len() == 1 && said[0].contains("StatefulSet default/db") && said[0].contains("data-db-0"), "{said:?}");
}

#[test]
fn the_webhook_never_denies_and_speaks_only_to_people() {
    let cluster = on_ssd("a1", json!({})).label("a2", json!({"disk": null}));
    let policy = |action| {
        let spec = json!({"spec": {"rules": {"strands-workloads": action}}});
        cluster.clone().with(object("placement-guard.io/v1alpha1", "PlacementPolicy", "p", spec))
    };
    assert_eq!(warnings(&policy("Deny"), "", "system:admin", unlabel()).len(), 1);
    assert_eq!(warnings(&policy("Ignore"), "", "alice", unlabel()).len(), 0);
    assert_eq!(warnings(&cluster, "--mode=audit", "alice", unlabel()).len(), 0);
    for user in ["system:node:a1", "system:serviceaccount:kube-system:node-controller", "eks:node-manager"] {
        assert_eq!(warnings(&cluster, "", user, unlabel()).len(), 0);
    }
    assert_eq!(warnings(&cluster, "", "alice", json!({"spec": {"unschedulable": true}})).len(), 0);
}

#[test]
fn the_webhook_is_silent_where_a_known_group_can_add_a_node() {
    let cluster = on_ssd("a1", json!({})).label("a2", json!({"disk": null}));
    assert_eq!(warnings(&cluster, "--elastic", "alice", unlabel()).len(), 1);
    let with_pool = cluster.with(template("ssd", json!({"labels": {"disk": "ssd"}})));
    assert_eq!(warnings(&with_pool, "", "alice", unlabel()).len(), 0);
}

#[test]
fn the_webhook_says_when_it_has_left_workloads_out() {
    let mut cluster = Cluster::of("a1").label("a1", json!({"disk": "ssd"}));
    for number in 0..12 {
        cluster = cluster.deployment(&format!("web{number}"), "a1", json!({"nodeSelector": {"disk": "ssd"}}));
    }
    assert!(warnings(&cluster, "", "alice", unlabel())[0].starts_with("Not every workload was checked"));
}
