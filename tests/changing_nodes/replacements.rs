//! What a replacement is made from, and how replacements fare beside each other.

use serde_json::{Value, json};

use crate::cluster::*;

fn class(name: &str, value: i32) -> Value {
    object("scheduling.k8s.io/v1", "PriorityClass", name, json!({"value": value}))
}

fn important(cpu: u32) -> Value {
    merged(cores(cpu), &json!({"priorityClassName": "high"}))
}

#[test]
fn where_the_order_decides_both_wait() {
    let cluster = Cluster::of("a1 a2 b1").deployment("api", "a1", cores(3)).deployment("web", "a2", cores(3));
    assert_eq!(cluster.outcomes("drain a1"), "api: moves");
    assert_eq!(cluster.outcomes("drain a1 a2"), "api: waits, web: waits");
    cluster.says("drain a1 a2", "depending on the order");
}

#[test]
fn the_higher_priority_gets_the_room() {
    let cluster = Cluster::of("a1 a2 b1").with(class("high", 9)).deployment("api", "a1", cores(3));
    assert_eq!(cluster.deployment("web", "a2", important(3)).outcomes("drain a1 a2"), "api: waits, web: moves");
}

#[test]
fn preemption_takes_as_few_as_it_must_and_the_least_important() {
    let cluster = Cluster::of("a1 b1")
        .with(class("high", 9))
        .deployment("web", "a1", important(2))
        .deployment("batch", "b1", merged(cores(2), &json!({"priority": -5})))
        .deployment("api", "b1", cores(2));
    assert_eq!(cluster.outcomes("drain a1"), "batch: waits, web: moves");
    cluster.says("drain a1", "will have 1 pod preempted: a pod of Deployment default/web needs the room");
    let polite = cluster.patch("PriorityClass", "high", json!({"preemptionPolicy": "Never"}));
    assert_eq!(polite.outcomes("drain a1"), "web: waits");
}

#[test]
fn a_pod_follows_the_one_that_it_must_run_beside() {
    let term = json!({"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": "web"}}});
    let beside = json!({"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}});
    let cluster = Cluster::of("a1 b1").deployment("cache", "a1", beside).deployment("web", "a1", cores(1));
    assert_eq!(cluster.outcomes("drain a1"), "cache: moves, web: moves");
}

#[test]
fn each_pod_of_a_stateful_set_goes_where_its_own_volume_is() {
    let db = Cluster::of("a1 a2 b1").running("StatefulSet", "db", "a1 b1", json!({}));
    let db = db.volume("db-0", ZONE, "a").volume("db-1", ZONE, "b");
    // Without the StatefulSet in the file, its pods say as much.
    for cluster in [db.clone(), db.without("StatefulSet")] {
        assert_eq!(cluster.outcomes("drain a1"), "db: moves");
        assert_eq!(cluster.outcomes("drain b1"), "db: stranded");
        cluster.says("drain b1", "the PVC data-db-1");
    }
}

#[test]
fn a_stateful_set_makes_no_pod_past_an_unready_one() {
    let db = Cluster::of("a1 b1").running("StatefulSet", "db", "a1 b1", json!({})).unready("db-0");
    db.says("drain b1", "its controller makes no pod until db-0 is ready");
    let parallel = db.patch("StatefulSet", "db", json!({"spec": {"podManagementPolicy": "Parallel"}}));
    assert_eq!(parallel.outcomes("drain b1"), "db: moves");
}

#[test]
fn an_old_pod_frees_its_quota_for_its_replacement() {
    let web = Cluster::of("a1 b1").deployment("web", "a1 b1", cores(1));
    assert_eq!(web.clone().with(quota(json!({"requests.cpu": 2}))).outcomes("drain a1"), "web: moves");
    assert_eq!(web.clone().with(quota(json!({"requests.cpu": 1}))).outcomes("drain a1"), "web: stranded");
    let shared = web.deployment("api", "b1", cores(1)).with(quota(json!({"requests.cpu": 2})));
    assert_eq!(shared.outcomes("drain a1"), "web: waits");
}

#[test]
fn a_replacement_meets_the_limits_and_defaults_of_today() {
    let web = Cluster::of("a1 b1").deployment("web", "a1", cores(2));
    let limits = json!({"spec": {"limits": [{"type": "Container", "max": {"cpu": 1}}]}});
    web.clone().with(object("v1", "LimitRange", "small", limits)).says("drain a1", "[pods-rejected]");

    let policy = |defaults| {
        object("placement-guard.io/v1alpha1", "PlacementPolicy", "p", json!({"spec": {"defaults": defaults}}))
    };
    let tainted =
        web.clone().patch("Node", "b1", json!({"spec": {"taints": [{"key": "new", "effect": "NoSchedule"}]}}));
    assert_eq!(tainted.outcomes("drain a1"), "web: stranded");
    for cluster in [tainted.clone(), tainted.without("Deployment")] {
        assert_eq!(cluster.with(policy(json!({"tolerations": [{"key": "new"}]}))).outcomes("drain a1"), "web: moves");
    }
    assert_eq!(web.with(policy(json!({"nodeSelector": {ZONE: "a"}}))).outcomes("drain a1"), "web: stranded");
}

#[test]
fn what_another_webhook_gave_the_pods_informs_and_proves_nothing() {
    let web = Cluster::of("a1 b1").deployment("web", "a1", cores(1));
    let changed =
        |spec: Value| web.clone().deployment("api", "b1", cores(2)).patch("Pod", "web", json!({"spec": spec}));
    let sidecar = json!({"name": "proxy", "resources": {"requests": {"cpu": 2}}});
    assert_eq!(changed(json!({"containers": [cores(1)["containers"][0], sidecar]})).outcomes("drain a1"), "web: waits");
    // After a resize the next pod is of the template's size, and fits.
    assert_eq!(changed(cores(3)).outcomes("drain a1"), "web: unknown");
    assert_eq!(
        web.clone().patch("Pod", "web", json!({"spec": {"nodeSelector": {ZONE: "a"}}})).outcomes("drain a1"),
        "web: waits"
    );
    let tainted = web.patch("Node", "b1", json!({"spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}}));
    assert_eq!(
        tainted.patch("Pod", "web", json!({"spec": {"tolerations": [{"key": "gpu"}]}})).outcomes("drain a1"),
        "web: moves"
    );
}

#[test]
fn in_a_rollout_each_pod_comes_back_as_it_was() {
    let stuck = json!({"spec": {"template": {"spec": {"nodeSelector": {"no": "where"}}}}, "status": {"replicas": 2, "updatedReplicas": 1}});
    let cluster = Cluster::of("a1 b1").deployment("web", "a1", json!({})).patch("Deployment", "web", stuck);
    assert_eq!(cluster.outcomes("drain a1"), "web: moves");
}

#[test]
fn pods_that_wait_already_are_not_blamed_on_the_drain() {
    let cluster =
        Cluster::of("a1 b1").deployment("web", "a1 b1 -", apart("web", HOST)).deployment("big", "-", cores(9));
    assert_eq!(cluster.outcomes("drain a1"), "web: stranded");
    cluster.says("drain a1", "will lose 1 of its 3 pods");
}

#[test]
fn a_job_needs_one_place_for_all_its_pods() {
    let job = Cluster::of("a1 b1").running("Job", "task", "a1 b1", cores(3));
    assert_eq!(job.outcomes("drain a1"), "task: waits");
    assert_eq!(job.outcomes("drain a1 b1"), "task: stranded");
}

#[test]
fn what_is_outside_the_model_is_unknown_even_if_it_seems_to_fit_or_not() {
    let pinned = json!({"nodeSelector": {ZONE: "a"}});
    let missing_claim = json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "unseen"}}]});
    for (kind, spec) in
        [("Deployment", json!({"schedulerName": "volcano"})), ("Deployment", missing_claim), ("Gadget", json!({}))]
    {
        for spec in [merged(spec.clone(), &pinned), spec] {
            let cluster = Cluster::of("a1 b1").running(kind, "web", "a1", spec);
            assert_eq!(cluster.outcomes("drain a1"), "web: unknown");
            assert_eq!(cluster.run("what-if drain a1 --fail-on-unknown").status, Some(1));
        }
    }
}

#[test]
fn a_pod_that_its_controller_is_about_to_drop_is_not_stranded() {
    let old = Cluster::of("a1 b1").deployment("web", "a1 a1", json!({"nodeSelector": {ZONE: "a"}}));
    let rolling = json!({"spec": {"template": {"spec": {"nodeSelector": {ZONE: "b"}}}}, "status": {"replicas": 2, "updatedReplicas": 0}});
    for patch in [rolling, json!({"spec": {"replicas": 0}})] {
        let cluster = old.clone().patch("Deployment", "web", patch);
        assert_eq!(cluster.outcomes("drain a1"), "web: waits");
        assert_eq!(cluster.outcomes("label a1 topology.kubernetes.io/zone-"), "web: waits");
    }
}

#[test]
fn a_workload_without_pods_can_lose_its_last_node_too() {
    let asleep = workload("Deployment", "asleep", 0, json!({"nodeSelector": {ZONE: "a"}}));
    let backup = object(
        "batch/v1",
        "CronJob",
        "backup",
        json!({"spec": {"jobTemplate": {"spec": {"template": asleep["spec"]["template"]}}}}),
    );
    let cluster = Cluster::of("a1 a2 b1").deployment("web", "b1", json!({})).with(asleep).with(backup);
    for scenario in ["drain a1 a2", "lose a1 a2 --delete", "taint a1 a2 db:NoSchedule"] {
        assert_eq!(cluster.outcomes(scenario), "backup: stranded, asleep: waits");
    }
    assert_eq!(cluster.outcomes("drain a1"), "");
    assert_eq!(cluster.outcomes("label a1 a2 other=label"), "");
}

#[test]
fn pods_that_share_a_volume_of_one_node_may_come_apart() {
    let mount = json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "disk"}}]});
    let volume = json!({"spec": {"accessModes": ["ReadWriteOnce"], "csi": {"driver": "disks.example.com"}}});
    let bound = json!({"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        "spec": {"volumeName": "disk"}, "status": {"phase": "Bound"}});
    let on = |nodes| {
        Cluster::of("a1 a2 a3")
            .deployment("web", nodes, mount.clone())
            .with(object("v1", "PersistentVolume", "disk", volume.clone()))
            .with(object("v1", "PersistentVolumeClaim", "disk", bound.clone()))
    };
    assert_eq!(on("a1").outcomes("drain a1"), "web: moves");
    assert_eq!(on("a1 a1").outcomes("drain a1"), "web: waits");
    assert_eq!(on("a1").outcomes("lose a1"), "web: waits");
    assert_eq!(on("a1").run("capacity deploy/web -o json").json()["results"][0]["now"], 110);
}
