//! Nodes that become unreachable.

use serde_json::json;

use crate::cluster::*;

const ZONE_A: &str = "lose -l topology.kubernetes.io/zone=a";

#[test]
fn no_budget_holds_a_loss_back() {
    let cluster =
        Cluster::of("a1 b1").deployment("web", "a1", json!({})).with(budget("web", json!({"minAvailable": 1})));
    assert_eq!(cluster.outcomes(ZONE_A), "web: moves");
}

#[test]
fn the_advice_for_a_dead_domain_works() {
    let web = |more| Cluster::of("a1 b1 c1").deployment("web", "a1 a1 b1 b1 c1 c1", spread(1, more));
    web(json!({})).says(ZONE_A, "Set nodeTaintsPolicy: Honor to leave tainted nodes out.");
    assert_eq!(web(json!({"nodeTaintsPolicy": "Honor"})).outcomes(ZONE_A), "web: moves");
    let with_minimum = web(json!({"nodeTaintsPolicy": "Honor", "minDomains": 3}));
    assert_eq!(with_minimum.outcomes(ZONE_A), "web: stranded");
    with_minimum.says(ZONE_A, "Lower minDomains");
}

#[test]
fn a_stateful_set_waits_until_the_node_is_deleted() {
    let cluster = Cluster::of("a1 b1").running("StatefulSet", "db", "a1", json!({}));
    assert_eq!(cluster.outcomes(ZONE_A), "db: waits");
    assert_eq!(cluster.outcomes(&format!("{ZONE_A} --delete")), "db: moves");
}

#[test]
fn a_terminating_pod_still_keeps_its_replacement_out_of_its_zone() {
    let cluster = Cluster::of("a1 a2 b1").deployment("web", "a1 b1", apart("web", ZONE));
    assert_eq!(cluster.outcomes("drain a1"), "web: moves");
    assert_eq!(cluster.outcomes("lose a1"), "web: waits");
    assert_eq!(cluster.outcomes("lose a1 --delete"), "web: moves");
}

#[test]
fn a_terminating_pod_still_uses_its_quota() {
    let cluster = Cluster::of("a1 b1").deployment("web", "a1", json!({})).with(quota(json!({"pods": 1})));
    assert_eq!(cluster.outcomes("lose a1"), "web: waits");
    assert_eq!(cluster.outcomes("lose a1 --delete"), "web: moves");
}

#[test]
fn a_pod_that_tolerates_a_lost_node_for_ever_is_never_replaced() {
    let tolerating = |toleration| Cluster::of("a1 b1").deployment("web", "a1", json!({"tolerations": [toleration]}));
    assert_eq!(tolerating(json!({"operator": "Exists"})).outcomes(ZONE_A), "web: stranded");
    let for_a_while = json!({"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 60});
    assert_eq!(tolerating(for_a_while).outcomes(ZONE_A), "web: moves");
}

#[test]
fn no_autoscaler_adds_a_node_in_a_lost_zone() {
    let cluster = Cluster::of("a1 b1").running("StatefulSet", "db", "a1", json!({})).volume("db-0", ZONE, "a");
    let cluster = cluster.with(template("pool", json!({})));
    assert_eq!(cluster.outcomes(&format!("{ZONE_A} --delete")), "db: stranded");
    assert_eq!(cluster.outcomes("lose a1 --delete"), "db: waits");
    assert_eq!(cluster.outcomes("drain -l topology.kubernetes.io/zone=a"), "db: waits");
}

#[test]
fn a_deleted_node_is_not_expected_back() {
    let cluster = Cluster::of("a1 b1").deployment("web", "a1", json!({"nodeSelector": {ZONE: "a"}}));
    assert_eq!(cluster.outcomes("lose a1 --delete"), "web: stranded");
}

#[test]
fn each_value_of_a_label_is_a_scenario_of_its_own() {
    let cluster = Cluster::of("a1 a2 b1").deployment("web", "a1 b1", apart("web", HOST));
    let json = cluster.run("what-if lose --each topology.kubernetes.io/zone -o json").json();
    let rows = |key: &str| {
        json[key]
            .as_array()
            .unwrap()
            .iter()
            .map(|one| format!("{} {}", one["scenario"], one["outcome"]))
            .collect::<Vec<_>>()
    };
    let expected =
        [r#""lose -l topology.kubernetes.io/zone=a" "stranded""#, r#""lose -l topology.kubernetes.io/zone=b" "moves""#];
    assert_eq!(rows("results"), expected);
    assert_eq!(rows("scenarios"), expected);
}

#[test]
fn a_long_toleration_is_a_long_wait() {
    let for_a_day = json!({"tolerations": [{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 86400}]});
    Cluster::of("a1 b1").deployment("web", "a1", for_a_day).says("lose a1", "for 1day before it is replaced");
}

#[test]
fn an_autoscaler_is_not_said_to_cure_a_dead_domain() {
    let cluster =
        Cluster::of("a1 b1").deployment("web", "a1 b1", spread(1, json!({}))).with(template("pool", json!({})));
    cluster.says(
        ZONE_A,
        "Honor to leave tainted nodes out. An autoscaler helps only if it can add a node in a zone that has none",
    );
}
