//! How many replicas can run.

use serde_json::{Value, json};

use crate::cluster::*;

fn web() -> Cluster {
    Cluster::of("a1 a2 b1").deployment("web", "a1 b1", cores(1))
}

fn figures(cluster: &Cluster, target: &str) -> (Value, Value) {
    let done = cluster.run(&format!("capacity {target} -o json"));
    assert_eq!(done.status, Some(0));
    let mut result = done.json()["results"][0].take();
    (result["now"].take(), result["ever"].take())
}

fn of_web(cluster: &Cluster) -> (Value, Value) {
    figures(cluster, "deploy/web")
}

#[test]
fn other_pods_limit_it_now_and_the_nodes_ever() {
    assert_eq!(of_web(&web()), (json!(12), json!(12)));
    let crowded = web().deployment("api", "a2", cores(3));
    assert_eq!(of_web(&crowded), (json!(9), json!(12)));
    let limits = crowded.run("capacity deployment web -o json").json()["results"][0]["limitedBy"].take();
    assert_eq!(limits["now"], "no node that suits it has 1 cpu free");
    assert_eq!(limits["ever"], "each requests 1 cpu, and its 3 usable nodes can hold no more of them");
}

#[test]
fn its_own_rules_limit_it() {
    let with = |spec| Cluster::of("a1 a2 b1").deployment("web", "a1", merged(cores(1), &spec));
    assert_eq!(of_web(&with(apart("web", ZONE))), (json!(2), json!(2)));
    assert_eq!(of_web(&with(spread(1, json!({})))), (json!(9), json!(9)));
    assert_eq!(of_web(&with(cores(0))), (json!(330), json!(330)));
}

#[test]
fn a_quota_limits_both_figures() {
    let cluster = web().deployment("api", "a2", cores(2)).with(quota(json!({"requests.cpu": 7})));
    assert_eq!(of_web(&cluster), (json!(5), json!(7)));
}

#[test]
fn an_autoscaler_raises_only_what_can_ever_run() {
    assert_eq!(of_web(&web().with(template("pool", json!({"maxNodes": 2})))), (json!(12), json!(20)));
    let unbounded = web().with(template("pool", json!({})));
    assert_eq!(of_web(&unbounded), (json!(12), Value::Null));
    assert_eq!(of_web(&unbounded.with(quota(json!({"pods": 30})))), (json!(12), json!(30)));
}

#[test]
fn what_its_pods_show_to_be_injected_is_counted() {
    assert_eq!(of_web(&web().patch("Pod", "web", json!({"spec": {"nodeSelector": {HOST: "a1"}}}))).0, json!(5));
    let proxy = json!({"name": "proxy", "resources": {"requests": {"cpu": 1}}});
    let with_sidecar = json!({"spec": {"containers": [cores(1)["containers"][0], proxy]}});
    assert_eq!(of_web(&web().patch("Pod", "web", with_sidecar)).0, json!(6));
}

#[test]
fn pods_that_merely_differ_in_size_from_their_template_leave_no_figure() {
    for size in [json!("500m"), json!(2)] {
        let spec = json!({"containers": [{"name": "app", "resources": {"requests": {"cpu": size}}}]});
        assert_eq!(of_web(&web().patch("Pod", "web", json!({"spec": spec}))).0, json!(null));
    }
}

#[test]
fn a_daemon_set_has_at_most_a_pod_for_each_node() {
    let cluster = web().with(workload("DaemonSet", "agent", 0, cores(4)));
    assert_eq!(figures(&cluster, "ds/agent"), (json!(1), json!(3)));
}

#[test]
fn a_file_is_judged_as_an_update_with_its_autoscaler() {
    let spec = json!({"spec": {"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "maxReplicas": 10}});
    let file = file(&[
        workload("Deployment", "web", 2, cores(2)),
        object("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec),
    ]);
    assert_eq!(figures(&web(), &file.path().display().to_string()), (json!(6), json!(6)));
    let text = web().run(&format!("capacity {}", file.path().display())).stdout;
    assert!(text.contains("HorizontalPodAutoscaler web may ask for 10, 4 more than can ever run."), "{text}");
}

#[test]
fn what_is_not_judged_has_no_figures() {
    let cluster = Cluster::of("a1").deployment("web", "a1", json!({"schedulerName": "volcano"}));
    let result = cluster.run("capacity deploy/web -o json").json()["results"][0].take();
    assert_eq!(result["unknownBecause"], "another scheduler places its pods");
    assert!(result.get("now").is_none() && result.get("ever").is_none());
}

#[test]
fn a_mistaken_target_is_an_error() {
    for (target, said) in [
        ("deploy/wbe", "did you mean web?"),
        ("web.yaml", "neither a file nor"),
        ("dir/web.yaml", "neither a file nor"),
    ] {
        let done = web().run(&format!("capacity {target}"));
        assert!(done.status == Some(2) && done.stderr.contains(said), "{}", done.stderr);
    }
}
