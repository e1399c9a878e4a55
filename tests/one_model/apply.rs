//! What an input does to the cluster: its Nodes, its quotas and its DaemonSets.

use super::*;

#[test]
fn a_node_in_the_input_edits_the_node_of_that_name() {
    let labelled = object("v1", "Node", "a1", json!({"metadata": {"labels": {"disk": "ssd"}}}));
    let web = workload("Deployment", "web", 1, merged(requesting("100m"), &selecting("disk", "ssd")));
    let (status, results) = check(&Cluster::of("a1 b1"), &[labelled, web]);
    assert_eq!((status, &results[0]["allowed"]), (Some(0), &json!(true)), "{results:#?}");
}

#[test]
fn a_node_in_the_input_adds_no_node() {
    let manifests =
        [workload("Deployment", "web", 1, selecting("pool", "gpu")), node("sample", json!({"pool": "gpu"}))];
    let (status, results) = check(&Cluster::of("a1 b1"), &manifests);
    assert_eq!((status, &results[0]["verdict"]), (Some(1), &json!("unschedulable")));
}

#[test]
fn a_quota_that_is_raised_after_its_workload_gets_a_warning_about_the_order() {
    let cluster = Cluster::of("a1 b1").deployment("web", "b1", cores(1)).with(quota_in_use("requests.cpu", 2, 1));
    let (status, results) =
        check(&cluster, &[workload("Deployment", "web", 4, cores(1)), quota(json!({"requests.cpu": 8}))]);
    assert_eq!(finding(&results[0], "apply-order")["action"], "warn");
    assert!(finding(&results[0], "apply-order")["help"].as_str().unwrap().contains("put that before the workload"));
    assert_eq!((status, &results[0]["allowed"]), (Some(0), &json!(true)));
}

#[test]
fn a_node_in_the_input_brings_its_taints_and_takes_others_away() {
    let tainted = |taints: Value| object("v1", "Node", "a1", json!({"spec": {"taints": taints}}));
    let taint = json!([{"key": "dedicated", "effect": "NoSchedule"}]);
    let web = workload("Deployment", "web", 1, cores(1));
    let (_, results) = check(&Cluster::of("a1"), &[tainted(taint.clone()), web.clone()]);
    assert_eq!(results[0]["verdict"], "unschedulable");
    let cluster = Cluster::of("a1").patch("Node", "a1", json!({"spec": {"taints": taint}}));
    let (_, results) = check(&cluster, &[tainted(json!([])), web]);
    assert_eq!((&results[0]["verdict"], items(&results[0]["findings"]).len()), (&json!("fits"), 0));
}

#[test]
fn the_new_claims_of_an_applied_stateful_set_count_against_its_quota() {
    let volumes = ["one", "two"].map(|name| local_volume(name, "a1"));
    let cluster = Cluster::of("a1 b1").deployment("other", "a1", cores(1)).with(local_class());
    let cluster = volumes.into_iter().fold(cluster, Cluster::with);
    let set = [with_local_claims(workload("StatefulSet", "db", 2, cores(1)))];
    for (claims, outcome) in [(2, Value::Null), (1, json!("waits"))] {
        let limited = cluster.clone().with(quota_in_use("persistentvolumeclaims", claims, 0));
        let done = ask(&limited, "what-if drain b1 --apply", &set, "-o json");
        assert_eq!(done.json()["results"][0]["outcome"], outcome, "{claims}");
    }
}

#[test]
fn an_applied_daemon_set_does_not_lose_pods_without_a_word() {
    let cluster = Cluster::of("a1 b1").deployment("web", "a1", cores(3));
    let agent = |spec: Value| [workload("DaemonSet", "agent", 0, spec)];
    assert_answers(&cluster, &agent(cores(1)), "fits", "");
    assert_answers(&cluster, &agent(cores(2)), "pending", "agent: waits");
    assert_answers(&cluster, &agent(cores(5)), "unschedulable", "agent: waits");
    assert_answers(&cluster.clone().with(quota_in_use("pods", 2, 1)), &agent(cores(1)), "pending", "agent: waits");
    let critical = merged(cores(2), &json!({"priorityClassName": "system-node-critical"}));
    assert_answers(&cluster, &agent(critical), "pending", "agent: waits");
    assert_answers(&cluster, &agent(json!({"schedulerName": "other"})), "unknown", "agent: unknown");
}

#[test]
fn an_applied_daemon_set_takes_the_room_that_the_rest_of_the_input_leaves_on_each_node() {
    let cluster = Cluster::of("a1 b1").deployment("old", "a1 b1", cores(4));
    let manifests = [
        workload("DaemonSet", "agent", 0, cores(1)),
        workload("Deployment", "old", 0, cores(4)),
        // The scores put two on each node. All four on the first would leave the agent no room there.
        workload("Deployment", "web", 4, cores(1)),
    ];
    assert_answers(&cluster, &manifests, "fits", "");
}

#[test]
fn an_apply_meets_the_quotas_on_objects_and_claims() {
    let cluster = Cluster::of("a1 b1").deployment("other", "a1", cores(1));
    let web = workload("Deployment", "web", 1, cores(1));
    assert_answers(
        &cluster.clone().with(quota_in_use("count/deployments.apps", 1, 1)),
        &[web],
        "pending",
        "web: waits",
    );

    let claim = object("v1", "PersistentVolumeClaim", "data", json!({"spec": local_claim_spec()}));
    let mounts = json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]});
    let cluster = cluster.with(local_class()).with(local_volume("only", "b1"));
    let cluster = cluster.with(quota_in_use("persistentvolumeclaims", 0, 0));
    assert_answers(&cluster, &[workload("Deployment", "web", 1, mounts), claim], "unschedulable", "web: stranded");
}
