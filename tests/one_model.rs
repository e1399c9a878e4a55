//! Cases on which the commands once contradicted each other, or themselves.
#![cfg(test)]

mod common;

use common::cluster::*;
use common::{Run, items, run};
use serde_json::{Value, json};

fn ask(cluster: &Cluster, command: &str, manifests: &[Value], flags: &str) -> Run {
    let file = file(manifests);
    cluster.run(format!("{command} {} {flags}", file.path().display()).trim_end())
}

/// The exit status of `check`, and its results.
fn check(cluster: &Cluster, manifests: &[Value]) -> (Option<i32>, Vec<Value>) {
    let done = ask(cluster, "check", manifests, "-o json");
    (done.status, items(&done.json()["results"]).to_vec())
}

fn finding<'a>(result: &'a Value, rule: &str) -> &'a Value {
    let found = items(&result["findings"]).iter().find(|finding| finding["rule"] == rule);
    found.unwrap_or_else(|| panic!("no {rule} in {result:#}"))
}

/// Runs a command on a snapshot, whose `header` says when it was taken and what it lacks.
fn run_on_snapshot(cluster: &Cluster, header: Value, arguments: &str) -> Run {
    let header = merged(json!({"format": 1, "serverMinorVersion": 34, "hasDisruptionFields": true}), &header);
    let snapshot = json!({"apiVersion": "v1", "kind": "List", "items": cluster.0, "placementGuard": header});
    run(&format!("{arguments} --cluster -"), snapshot.to_string())
}

fn requesting(cpu: &str) -> Value {
    json!({"containers": [{"name": "app", "image": "app:1", "resources": {"requests": {"cpu": cpu}}}]})
}

fn selecting(key: &str, value: &str) -> Value {
    json!({"nodeSelector": {key: value}})
}

fn quota_in_use(resource: &str, hard: u32, used: u32) -> Value {
    let status = json!({"hard": {resource: hard}, "used": {resource: used}});
    merged(quota(json!({resource: hard})), &json!({"status": status}))
}

fn webhook_on_pods(name: &str) -> Value {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    let webhook = json!({"name": format!("{name}.example.com"), "rules": [rule],
        "clientConfig": {"service": {"name": name, "namespace": name}}});
    object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", name, json!({"webhooks": [webhook]}))
}

/// `capacity` may decline to give a figure, and must not give another.
#[track_caller]
fn assert_capacity_or_none(cluster: &Cluster, expected: u64) {
    let done = cluster.run("capacity deploy/web -o json");
    let result = &done.json()["results"][0];
    assert_eq!((done.status, &result["name"]), (Some(0), &json!("web")));
    assert!(result["now"] == expected || result["now"].is_null(), "{result:#}");
    assert!(result["ever"].as_u64().is_none_or(|ever| ever >= expected), "{result:#}");
}

#[test]
fn a_flux_variable_excuses_only_itself() {
    let substitutes = json!({"spec": {"postBuild": {"substitute": {"POOL": "x"}}}});
    let flux = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", substitutes);
    let web = workload("Deployment", "web", 1, json!({"nodeName": "a1", "nodeSelector": {"pool": "${POOL}"}}));
    let policy = file(&[policy(json!({"action": "Deny", "require": {"forbiddenFields": ["nodeName"]}}))]);
    let manifests = json!({"apiVersion": "v1", "kind": "List", "items": [flux, web]});
    let done =
        run(&format!("check - --no-cluster -o json --policy {}", policy.path().display()), manifests.to_string());
    assert_eq!(finding(&done.json()["results"][0], "policy")["action"], "deny");
    assert_eq!(done.status, Some(1));
}

#[test]
fn pods_from_before_a_lower_default_show_no_sidecar() {
    let limits = json!([{"type": "Container", "defaultRequest": {"cpu": "500m"}}]);
    let annotations = json!({"kubernetes.io/limit-ranger": "LimitRanger plugin set: cpu request for container app"});
    let cluster = Cluster::of("a1 b1")
        .deployment("web", "a1 b1", json!({"containers": [{"name": "app", "image": "app:1"}]}))
        .patch("Pod", "web", json!({"metadata": {"annotations": annotations}, "spec": cores(2)}))
        .with(object("v1", "LimitRange", "defaults", json!({"spec": {"limits": limits}})));
    assert_capacity_or_none(&cluster, 10);
}

#[test]
fn capacity_does_not_go_by_a_template_that_a_vertical_autoscaler_overrides() {
    let autoscaler = json!({
        "spec": {"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
            "updatePolicy": {"updateMode": "Recreate"}},
        "status": {"recommendation": {"containerRecommendations": [{"containerName": "app", "target": {"cpu": "250m"}}]}}});
    let cluster = Cluster::of("a1 b1")
        .deployment("web", "a1 b1", cores(2))
        .patch("Pod", "web", json!({"spec": requesting("250m")}))
        .with(webhook_on_pods("vpa-webhook-config"))
        .with(object("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "web", autoscaler));
    assert_capacity_or_none(&cluster, 32);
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
fn a_replacement_that_a_policy_refuses_does_not_move() {
    let spread = json!({"spread": [{"topologyKey": ZONE, "fromReplicas": 1}]});
    let cluster = Cluster::of("a1 b1")
        .deployment("web", "a1 a1", requesting("100m"))
        .with(policy(json!({"action": "Deny", "denyControllerPods": true, "require": spread})));
    assert_eq!(cluster.outcomes("drain a1"), "web: stranded");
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

fn with_one_free_volume() -> Cluster {
    Cluster::of("a1 b1").with(local_class()).with(local_volume("only", "b1"))
}

#[test]
fn one_free_volume_serves_one_of_two_stateful_sets() {
    let sets = ["first", "second"].map(|name| with_local_claims(workload("StatefulSet", name, 1, json!({}))));
    let (status, results) = check(&with_one_free_volume(), &sets);
    assert_eq!([&results[0]["verdict"], &results[1]["verdict"]], ["fits", "pending"]);
    assert_eq!(status, Some(0));
}

#[test]
fn a_volume_that_another_workload_may_take_first_proves_no_denial() {
    let only_on_a1 = json!({"provisioner": "disk.csi.example.com",
        "allowedTopologies": [{"matchLabelExpressions": [{"key": HOST, "values": ["a1"]}]}]});
    let cluster = Cluster::of("a1 b1").with(merged(local_class(), &only_on_a1)).with(local_volume("only", "b1"));
    let sets =
        ["first", "second"].map(|name| with_local_claims(workload("StatefulSet", name, 1, selecting(HOST, "b1"))));
    let (status, results) = check(&cluster, &sets);
    assert_eq!([&results[0]["verdict"], &results[1]["verdict"]], ["fits", "pending"]);
    assert_eq!(status, Some(0));
}

#[test]
fn each_replacement_needs_a_volume_of_its_own() {
    let web = with_local_claims(workload("Deployment", "web", 2, json!({})));
    let cluster = with_one_free_volume().deployment("web", "a1 a1", web["spec"]["template"]["spec"].clone());
    let outcomes = cluster.outcomes("drain a1");
    assert!(outcomes == "web: waits" || outcomes == "web: stranded", "{outcomes}");
}

#[test]
fn an_audit_fails_if_a_proposed_default_strands_a_workload() {
    let cluster = Cluster::of("a1 spot")
        .label("spot", json!({"pool": "spot"}))
        .patch("Node", "spot", json!({"spec": {"taints": [{"key": "spot", "effect": "NoSchedule"}]}}))
        .deployment("web", "a1 a1", requesting("500m"));
    let done = ask(&cluster, "audit --policy", &[policy(json!({"defaults": selecting("pool", "spot")}))], "");
    assert!(!done.stdout.contains(" 0 stranded"), "{}", done.stdout);
    assert_eq!(done.status, Some(1), "{}", done.stdout);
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
fn the_limits_of_a_sidecar_use_the_quota() {
    let container = |name: &str, request: &str, limit: &str| {
        let resources = json!({"requests": {"cpu": request}, "limits": {"cpu": limit}});
        json!({"name": name, "image": "app:1", "resources": resources})
    };
    let app = container("app", "250m", "500m");
    let cluster = Cluster::of("a1 b1")
        .deployment("web", "a1 b1", json!({"containers": [app]}))
        .patch("Pod", "web", json!({"spec": {"containers": [app, container("proxy", "100m", "2")]}}))
        .with(quota_in_use("limits.cpu", 8, 5))
        .with(webhook_on_pods("mesh"));
    let (status, results) = check(&cluster, &[workload("Deployment", "web", 6, json!({"containers": [app]}))]);
    assert!(results[0]["findings"].to_string().contains("ResourceQuota team"), "{results:#?}");
    assert_eq!(status, Some(0));
}

#[test]
fn a_claim_binds_to_a_volume_of_the_same_input() {
    let class = json!({"metadata": {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        "provisioner": "disk.csi.example.com", "volumeBindingMode": "WaitForFirstConsumer"});
    let cluster = Cluster::of("a1 b1").with(object("storage.k8s.io/v1", "StorageClass", "standard", class));
    let volume = json!({"metadata": {"labels": {"use": "share"}}, "spec": {"capacity": {"storage": "5Gi"},
        "accessModes": ["ReadWriteMany"], "nfs": {"server": "files.example.com", "path": "/share"}}});
    let claim = json!({"spec": {"storageClassName": "", "accessModes": ["ReadWriteMany"],
        "selector": {"matchLabels": {"use": "share"}}, "resources": {"requests": {"storage": "5Gi"}}}});
    let mounts = json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "share"}}]});
    let manifests = [
        object("v1", "PersistentVolume", "share", volume),
        object("v1", "PersistentVolumeClaim", "share", claim),
        workload("Deployment", "web", 1, mounts),
    ];
    let (status, results) = check(&cluster, &manifests);
    assert_eq!((status, &results[0]["verdict"], &results[0]["findings"]), (Some(0), &json!("fits"), &json!([])));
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
fn capacity_counts_on_no_pod_that_a_policy_refuses() {
    let spread = json!({"spread": [{"topologyKey": ZONE, "fromReplicas": 1}]});
    let cluster = Cluster::of("a1 b1")
        .deployment("web", "a1 b1", cores(1))
        .with(policy(json!({"denyControllerPods": true, "require": spread})));
    let result = &cluster.run("capacity deploy/web -o json").json()["results"][0];
    assert_eq!((&result["now"], &result["ever"]), (&json!(2), &json!(2)));
    assert!(result["limitedBy"]["now"].as_str().unwrap().contains("denyControllerPods"), "{result:#}");
}

/// The verdict of `check`, and the outcomes of `--apply` before the drain of a node that nothing may use.
#[track_caller]
fn assert_answers(cluster: &Cluster, manifests: &[Value], verdict: &str, outcomes: &str) {
    let spare = merged(node("z", json!({})), &json!({"spec": {"taints": [{"key": "spare", "effect": "NoSchedule"}]}}));
    let cluster = cluster.clone().with(spare);
    assert_eq!(check(&cluster, manifests).1[0]["verdict"], verdict);
    let file = file(manifests);
    assert_eq!(cluster.outcomes(&format!("drain z --apply {}", file.path().display())), outcomes);
}

fn with_new_image(mut workload: Value) -> Value {
    workload["spec"]["template"]["spec"]["containers"][0]["image"] = "app:2".into();
    workload
}

#[test]
fn pods_of_another_size_than_their_template_leave_a_tight_update_unknown() {
    for (written, running) in [("2", "250m"), ("250m", "2")] {
        let cluster = Cluster::of("a1 b1").deployment("web", "a1 b1", requesting(written)).patch(
            "Pod",
            "web",
            json!({"spec": requesting(running)}),
        );
        let more = workload("Deployment", "web", 6, requesting(written));
        assert_answers(&cluster, &[with_new_image(more.clone())], "unknown", "web: unknown");
        assert_answers(&cluster, &[more], "unknown", "web: unknown");
    }
}

#[test]
fn an_edit_of_the_requests_is_not_taken_for_a_resize() {
    let cluster = Cluster::of("a1 b1").deployment("web", "a1 b1", cores(2));
    assert_answers(&cluster, &[workload("Deployment", "web", 6, cores(1))], "fits", "");
    assert_answers(&cluster, &[workload("Deployment", "web", 3, cores(3))], "unschedulable", "web: stranded");
}

#[test]
fn one_resized_pod_makes_no_replica_wait() {
    let cluster = Cluster::of("a1 b1").deployment("web", "a1 b1", cores(1));
    let cluster = cluster.patch("Pod", "web-0", json!({"spec": cores(3)}));
    assert_answers(&cluster, &[workload("Deployment", "web", 5, cores(1))], "fits", "web: unknown");
}

#[test]
fn larger_pods_with_a_sidecar_give_no_all_clear() {
    let containers = json!([cores(2)["containers"][0], {"name": "proxy", "resources": {"requests": {"cpu": "100m"}}}]);
    let cluster = Cluster::of("a1 b1").deployment("web", "a1 b1", requesting("250m")).patch(
        "Pod",
        "web",
        json!({"spec": {"containers": containers}}),
    );
    assert_answers(&cluster, &[workload("Deployment", "web", 6, requesting("250m"))], "unknown", "web: unknown");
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

#[test]
fn pods_that_a_policy_refuses_neither_fit_nor_move() {
    let require = json!({"nodes": {"matchLabels": {"pool": "tenants"}}});
    let cluster = Cluster::of("a1 b1")
        .deployment("web", "a1", cores(1))
        .with(policy(json!({"denyControllerPods": true, "require": require})));
    assert_answers(&cluster, &[workload("Deployment", "web", 1, cores(1))], "fits", "");
    assert_answers(&cluster, &[workload("Deployment", "web", 2, cores(1))], "unknown", "web: stranded");
    assert_eq!(cluster.without("Deployment").outcomes("drain a1"), "web: unknown");
}

#[test]
fn a_flux_variable_excuses_what_its_value_could_cure_from_another_field() {
    let substitutes = json!({"spec": {"postBuild": {"substitute": {}}}});
    let flux = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", substitutes);
    let taints = json!([{"key": "pool", "value": "large", "effect": "NoSchedule"}]);
    let selector = json!({"matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["system"]}]});
    let cluster = Cluster::of("a1 large")
        .patch("Node", "large", json!({"spec": {"taints": taints}, "status": {"allocatable": {"cpu": 16}}}))
        .with(policy(json!({"match": {"podSelector": selector}, "require": {"forbiddenFields": ["nodeName"]}})));
    let tolerating = merged(cores(8), &json!({"tolerations": [{"key": "pool", "value": "${POOL}"}]}));
    let pinned = workload("Deployment", "web", 1, json!({"nodeName": "a1"}));
    let labelled =
        |key: &str| merged(pinned.clone(), &json!({"spec": {"template": {"metadata": {"labels": {key: "${X}"}}}}}));
    for (manifest, status) in [
        (workload("Deployment", "web", 1, tolerating), 0),
        (merged(pinned.clone(), &json!({"metadata": {"namespace": "${NAMESPACE}"}})), 0),
        (labelled("tier"), 0),
        (labelled("version"), 1),
    ] {
        assert_eq!(check(&cluster, &[flux.clone(), manifest.clone()]).0, Some(status), "{manifest}");
    }
}

#[test]
fn the_findings_of_a_preview_have_ids_of_their_own() {
    let patient = json!([{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "tolerationSeconds": 3600}]);
    let cluster = Cluster::of("a1 b1").running("StatefulSet", "db", "a1", json!({"tolerations": patient}));
    let answer = cluster.run("what-if lose a1 -o json").json();
    let ids = Vec::from_iter(items(&answer["results"][0]["findings"]).iter().map(|finding| &finding["id"]));
    assert_eq!(ids, ["pending/tolerationSeconds", "pending/old pod"]);
}
