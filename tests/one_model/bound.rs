//! What a proof rests on, and the cause that its message gives.

use super::*;

/// Runs a command on a snapshot, whose `header` says when it was taken and what it lacks.
fn run_on_snapshot(cluster: &Cluster, header: Value, arguments: &str) -> Run {
    let header = merged(json!({"format": 1, "serverMinorVersion": 34, "hasDisruptionFields": true}), &header);
    let snapshot = json!({"apiVersion": "v1", "kind": "List", "items": cluster.0, "placementGuard": header});
    run(&format!("{arguments} --cluster -"), snapshot.to_string())
}

#[test]
fn the_cause_covers_every_replica_that_waits() {
    let cluster = Cluster::of("a1 a2 a3 a4")
        .deployment("other", "a1 a2 a3", requesting("3500m"))
        .with(template("more", json!({})));
    let (status, results) = check(&cluster, &[workload("Deployment", "web", 5, merged(cores(1), &apart("web", HOST)))]);
    let message = finding(&results[0], "pending")["message"].as_str().unwrap();
    for part in ["4 of 5 replicas", "anti-affinity allows one replica", "has 1 cpu free"] {
        assert!(message.contains(part), "{message}");
    }
    assert_eq!(status, Some(0));
}

#[test]
fn a_group_of_fixed_size_does_not_grow_because_its_nodes_are_new() {
    let counts = |nodes: u32| json!({"registered": {"ready": nodes, "total": nodes}});
    let group = |name: &str, nodes: u32, max_size: u32| {
        let health = json!({"minSize": nodes, "maxSize": max_size, "nodeCounts": counts(nodes)});
        json!({"name": format!("eks-{name}-1ac8f2d4-7b1e-4c55-9a10-0d2f6b7e8a9c"), "health": health})
    };
    let status = json!({"autoscalerStatus": "Running", "time": "2027-01-02 13:46:50.1 +0000 UTC",
        "clusterWide": {"health": {"nodeCounts": counts(4)}}, "nodeGroups": [group("general", 3, 3), group("system", 1, 5)]});
    let status = json!({"metadata": {"namespace": "kube-system"}, "data": {"status": status.to_string()}});
    let cluster = Cluster::of("a1 a2 a3 system")
        .label("a", json!({"eks.amazonaws.com/nodegroup": "general"}))
        .label("system", json!({"eks.amazonaws.com/nodegroup": "system"}))
        .patch("Node", "a", json!({"metadata": {"creationTimestamp": "2027-01-02T13:45:00Z"}}))
        .patch("Node", "system", json!({"spec": {"taints": [{"key": "CriticalAddonsOnly", "effect": "NoSchedule"}]}}))
        .with(object("v1", "ConfigMap", "cluster-autoscaler-status", status))
        .deployment("web", "a1 a2 a3", apart("web", HOST));
    let done = run_on_snapshot(&cluster, json!({"takenAt": "2027-01-02T13:47:00Z"}), "what-if drain a1");
    assert!(done.stdout.starts_with("stranded: ") && !done.stdout.contains("autoscaler may add"), "{}", done.stdout);
    assert_eq!(done.status, Some(1));
}

#[test]
fn an_idle_workload_is_not_stranded_while_the_node_pools_are_unlisted() {
    let template = &workload("Job", "nightly", 1, selecting("pool", "batch"))["spec"]["template"];
    let spec = json!({"schedule": "0 0 * * *", "jobTemplate": {"spec": {"template": template}}});
    let cluster = Cluster::of("a1 b1")
        .label("a1", json!({"pool": "batch"}))
        .deployment("web", "a1", selecting("pool", "batch"))
        .with(object("batch/v1", "CronJob", "nightly", json!({"spec": spec})));
    let done = run_on_snapshot(&cluster, json!({"unlisted": ["nodepools"]}), "what-if lose a1 -o json");
    let answer = done.json();
    let nightly = items(&answer["results"]).iter().find(|result| result["name"] == "nightly").unwrap();
    assert!(nightly["outcome"] == "unknown" || nightly["outcome"] == "waits", "{nightly:#}");
    assert_eq!(done.status, Some(0));
}

#[test]
fn nobody_is_told_to_wait_for_a_daemon_set_to_leave() {
    let cluster = Cluster::of("a1 b1").running("DaemonSet", "cni", "a1 b1", requesting("300m"));
    let (status, results) = check(&cluster, &[workload("Deployment", "web", 1, cores(4))]);
    let pending = finding(&results[0], "pending").to_string();
    assert!(pending.contains("DaemonSet default/cni") && !pending.contains("Wait for"), "{pending}");
    assert_eq!(status, Some(0));
}

#[test]
fn why_and_what_if_do_not_wait_for_a_daemon_set_either() {
    let cluster = Cluster::of("a1 b1").running("DaemonSet", "cni", "a1 b1", requesting("300m"));
    let why = cluster.clone().deployment("web", "-", cores(4)).run("why deploy/web");
    // The replacement would fit beside the daemon or beside the other replica, but not beside both.
    let drain = cluster.deployment("web", "a1 b1", cores(2)).run("what-if drain a1");
    for text in [why.stdout, drain.stdout] {
        assert!(text.contains("DaemonSet default/cni are in its way") && !text.contains("Wait for"), "{text}");
    }
}
