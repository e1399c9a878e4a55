//! `why` names the gate at which pods are held, and gives no all-clear while one is missing.
#![cfg(test)]

mod common;

use common::{Run, items, run};
use serde_json::{Value, json};

fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    json_patch::merge(&mut object, &rest);
    object
}

fn node(name: &str, cpu: u32, taints: Value) -> Value {
    object("v1", "Node", name, json!({"spec": {"taints": taints}, "status": {"allocatable": {"cpu": cpu, "pods": 10}}}))
}

fn requesting(name: &str, cpu: u32) -> Value {
    json!({"name": name, "resources": {"requests": {"cpu": cpu}}})
}

/// `web`, with one replica of one core.
fn workload(kind: &str, rest: Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [requesting("app", 1)]}});
    let api_version = if kind == "Job" { "batch/v1" } else { "apps/v1" };
    let mut workload = object(
        api_version,
        kind,
        "web",
        json!({"spec": {"selector": {"matchLabels": {"app": "web"}}, "template": template}}),
    );
    json_patch::merge(&mut workload, &rest);
    workload
}

fn owned_by(kind: &str, name: &str) -> Value {
    json!([{"kind": kind, "name": name, "controller": true}])
}

/// `web-0`, of the workload of that kind.
fn pod_of(kind: &str, rest: Value) -> Value {
    let metadata = json!({"labels": {"app": "web"}, "ownerReferences": owned_by(kind, "web"), "uid": "now"});
    let spec = json!({"containers": [requesting("app", 1)]});
    let mut pod =
        object("v1", "Pod", "web-0", json!({"metadata": metadata, "spec": spec, "status": {"phase": "Pending"}}));
    json_patch::merge(&mut pod, &rest);
    pod
}

fn event(kind: &str, name: &str, reason: &str, message: &str) -> Value {
    object(
        "v1",
        "Event",
        reason,
        json!({"involvedObject": {"kind": kind, "name": name}, "type": "Warning", "reason": reason, "message": message}),
    )
}

/// On two nodes of four cores.
fn why(arguments: &str, objects: &[Value]) -> Run {
    let nodes = [node("a", 4, json!([])), node("b", 4, json!([]))];
    let list = json!({"kind": "List", "items": ([&nodes, objects].concat())});
    run(format!("why --cluster - {arguments}").trim_end(), list.to_string())
}

fn gates(arguments: &str, objects: &[Value]) -> Vec<String> {
    let answer = why(&format!("{arguments} -o json"), objects).json();
    items(&answer["results"][0]["gates"]).iter().map(|gate| gate["gate"].as_str().unwrap().into()).collect()
}

#[test]
fn each_gate_is_named() {
    let set = workload("StatefulSet", json!({}));
    let bound = |status: Value| pod_of("StatefulSet", json!({"spec": {"nodeName": "a"}, "status": status}));
    let pull = json!({"containerStatuses": [{"name": "app", "state": {"waiting": {"reason": "ImagePullBackOff", "message": "no such tag"}}}]});
    let killed = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}],
        "containerStatuses": [{"name": "app", "state": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}}]});
    let claiming = pod_of(
        "StatefulSet",
        json!({"spec": {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}}),
    );
    let claim = object("v1", "PersistentVolumeClaim", "data", json!({"spec": {"storageClassName": "disk"}}));
    let class = object("storage.k8s.io/v1", "StorageClass", "disk", json!({"provisioner": "disk.example.com"}));
    let nominated = pod_of("StatefulSet", json!({"spec": {"priority": 5}, "status": {"nominatedNodeName": "a"}}));
    let victim = object(
        "v1",
        "Pod",
        "batch",
        json!({"metadata": {"namespace": "jobs", "deletionTimestamp": "2026-01-01T00:00:00Z"}, "spec": {"nodeName": "a"}}),
    );
    let quota = object("v1", "ResourceQuota", "team", json!({"spec": {"hard": {"pods": 0}}}));
    for (objects, gate, said) in [
        (vec![], "unknown", "0 of 1 ready; 0 pods scheduled, 0 waiting, 1 missing"),
        (vec![event("StatefulSet", "web", "FailedCreate", "violates PodSecurity")], "creation", "violates PodSecurity"),
        (vec![quota], "creation", "ResourceQuota team allows 0"),
        (
            vec![pod_of("StatefulSet", json!({"spec": {"schedulingGates": [{"name": "queue"}]}}))],
            "scheduling",
            "scheduling gate queue",
        ),
        (
            vec![claiming, claim, class, event("PersistentVolumeClaim", "data", "ProvisioningFailed", "no capacity")],
            "provisioning",
            "no capacity",
        ),
        (vec![nominated.clone(), victim], "preemption", "waits for jobs/batch to terminate"),
        (vec![nominated], "scheduling", "could take it"),
        (
            vec![bound(json!({})), event("Pod", "web-0", "FailedAttachVolume", "Multi-Attach error")],
            "attachment",
            "Multi-Attach error",
        ),
        (vec![bound(pull), event("Pod", "web-0", "FailedAttachVolume", "long ago")], "starting", "no such tag"),
        (
            vec![bound(json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}))],
            "starting",
            "readiness",
        ),
        (vec![bound(killed)], "starting", "the container app last exited with 137 (OOMKilled)"),
        (vec![bound(json!({"phase": "Failed", "reason": "OutOfcpu"}))], "failed", "OutOfcpu"),
        (
            vec![pod_of("StatefulSet", json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}))],
            "terminating",
            "still terminating",
        ),
    ] {
        let objects = [std::slice::from_ref(&set), &objects].concat();
        let text = why("sts/web", &objects).stdout;
        assert_eq!(gates("sts/web", &objects), [gate], "{text}");
        assert!(text.contains(said) && !text.contains("Nothing waits"), "{text}");
    }
    assert!(why("sts/web", &[set, bound(json!({"phase": "Running"}))]).stdout.contains("Nothing waits"));
}

#[test]
fn an_event_of_an_earlier_pod_of_that_name_is_not_quoted() {
    let mut old = event("Pod", "web-0", "FailedAttachVolume", "Multi-Attach error");
    old["involvedObject"]["uid"] = "earlier".into();
    assert_eq!(gates("web-0", &[pod_of("StatefulSet", json!({"spec": {"nodeName": "a"}})), old]), ["starting"]);
}

#[test]
fn a_rollout_whose_new_pod_is_refused_is_stuck_although_all_are_ready() {
    let failure = json!({"type": "ReplicaFailure", "status": "True", "message": "exceeded quota: team"});
    let status = json!({"observedGeneration": 2, "replicas": 1, "conditions": [failure]});
    let mut old = pod_of("ReplicaSet", json!({"spec": {"nodeName": "a"}, "status": {"phase": "Running"}}));
    old["metadata"]["ownerReferences"] = owned_by("ReplicaSet", "web-1");
    let quota = object("v1", "ResourceQuota", "team", json!({"spec": {"hard": {"pods": 1}}}));
    let text = why("deploy/web", &[workload("Deployment", json!({"status": status})), old, quota]).stdout;
    for said in
        ["1 of 1 ready", "Refused at creation", "exceeded quota: team", "has a rollout that hangs", "maxUnavailable: 1"]
    {
        assert!(text.contains(said), "{said}: {text}");
    }
}

#[test]
fn the_pod_is_judged_with_its_sidecar() {
    let pod = pod_of("StatefulSet", json!({"spec": {"containers": [requesting("app", 1), requesting("proxy", 4)]}}));
    let text = why("sts web", &[workload("StatefulSet", json!({})), pod]).stdout;
    assert!(text.contains("Admission has added proxy") && text.contains("it requests 5 cpus"), "{text}");
}

#[test]
fn the_nearest_miss_is_the_node_that_the_advice_is_about() {
    let tainted = |name: &str, key: &str| node(name, 8, json!([{"key": key, "effect": "NoSchedule"}]));
    let nodes = [tainted("a", "node-role.kubernetes.io/control-plane"), tainted("b", "team")];
    let answer = why("web-0 -o json", &[&nodes[..], &[pod_of("Job", json!({}))]].concat()).json();
    assert!(answer["results"][0]["findings"][0]["help"].as_str().unwrap().contains("key: team"));
    assert_eq!(answer["results"][0]["nodes"]["nearestMisses"][0]["node"], "b");
}

#[test]
fn a_cron_job_is_followed_to_its_job() {
    let mut job =
        workload("Job", json!({"metadata": {"name": "nightly-29", "ownerReferences": owned_by("CronJob", "nightly")}}));
    let cron_job = object("batch/v1", "CronJob", "nightly", json!({"spec": {"jobTemplate": {"spec": job["spec"]}}}));
    let refused = event("Job", "nightly-29", "FailedCreate", "serviceaccount not found");
    let text = why("cj/nightly", &[cron_job.clone(), job.clone(), refused]).stdout;
    assert!(
        text.starts_with("Job default/nightly-29, of CronJob nightly: 0 of 1 ready") && text.contains("serviceaccount"),
        "{text}"
    );
    job["status"] = json!({"conditions": [{"type": "Failed", "status": "True", "reason": "DeadlineExceeded"}]});
    assert_eq!(gates("cj/nightly", &[cron_job.clone(), job.clone()]), ["failed"]);
    job["status"] = json!({"conditions": [{"type": "Complete", "status": "True"}]});
    assert!(why("cj/nightly", &[cron_job, job]).stdout.contains("no Job is running"));
}

#[test]
fn without_a_name_it_lists_what_is_stuck_and_each_pod_once() {
    let fine = object("v1", "Pod", "fine", json!({"spec": {"nodeName": "a"}, "status": {"phase": "Running"}}));
    let of_operator = object("v1", "Pod", "db-1", json!({"metadata": {"ownerReferences": owned_by("Cluster", "db")}}));
    let objects = [workload("StatefulSet", json!({})), pod_of("StatefulSet", json!({})), fine, of_operator];
    let answer = why("-o json", &objects).json();
    assert_eq!(items(&answer["results"]).iter().map(|result| &result["name"]).collect::<Vec<_>>(), ["db-1", "web"]);
    assert!(why("", &objects).stdout.ends_with("Of 3 workloads in the namespace default, 2 are stuck.\n"));
    assert!(why("web", &objects).stderr.contains("did you mean statefulset/web?"));
}

#[test]
fn a_status_stands_in_for_pods_that_the_file_lacks() {
    let set = |ready: u32| [workload("StatefulSet", json!({"status": {"replicas": 1, "readyReplicas": ready}}))];
    assert_eq!(gates("sts/web", &set(0)), ["unknown"]);
    assert!(gates("sts/web", &set(1)).is_empty());
}

#[test]
fn what_the_cluster_says_stays_on_one_line() {
    let text = why(
        "sts/web",
        &[workload("StatefulSet", json!({})), event("StatefulSet", "web", "FailedCreate", "a\nb\u{1b}[2J")],
    )
    .stdout;
    assert!(text.contains("The cluster says: a\\nb\\u{1b}[2J\n"), "{text}");
}

#[test]
fn a_daemon_on_a_node_that_is_no_longer_wanted_makes_up_for_none() {
    let status =
        json!({"desiredNumberScheduled": 1, "currentNumberScheduled": 0, "numberMisscheduled": 1, "numberReady": 0});
    let stray = pod_of("DaemonSet", json!({"spec": {"nodeName": "a"}, "status": {"phase": "Running"}}));
    let objects = [
        workload("DaemonSet", json!({"status": status})),
        stray,
        event("DaemonSet", "web", "FailedCreate", "exceeded quota"),
    ];
    assert_eq!(gates("ds/web", &objects), ["creation"]);
}

#[test]
fn a_daemon_set_with_an_old_pod_is_rolling_out_unless_it_is_updated_on_delete() {
    let status = json!({"desiredNumberScheduled": 1, "currentNumberScheduled": 1, "updatedNumberScheduled": 0, "numberReady": 1});
    let running = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    let old_pod = pod_of("DaemonSet", json!({"spec": {"nodeName": "a"}, "status": running}));
    for (strategy, is_rolling_out) in [
        (json!({"type": "RollingUpdate"}), true),
        (json!({"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}), true),
        (json!({"type": "OnDelete"}), false),
    ] {
        let daemon_set = workload("DaemonSet", json!({"spec": {"updateStrategy": strategy}, "status": status}));
        let answer = why("ds/web -o json", &[daemon_set, old_pod.clone()]).json();
        assert_eq!(answer["results"][0]["rollingOut"], is_rolling_out, "{strategy}");
    }
}

#[test]
fn a_cron_job_that_gets_no_job_is_stuck_unless_it_is_suspended() {
    let mut cron_job =
        object("batch/v1", "CronJob", "nightly", json!({"spec": {"jobTemplate": workload("Job", json!({}))}}));
    let refused = event("CronJob", "nightly", "FailedCreate", "exceeded quota");
    assert_eq!(gates("cj/nightly", &[cron_job.clone(), refused.clone()]), ["creation"]);
    cron_job["spec"]["suspend"] = true.into();
    assert!(why("cj/nightly", &[cron_job, refused]).stdout.ends_with("no Job is running.\nIt is suspended.\n"));
}

#[test]
fn a_mended_stateful_set_is_told_to_delete_its_old_pod() {
    let set = workload("StatefulSet", json!({"status": {"currentRevision": "old", "updateRevision": "new"}}));
    let old = pod_of(
        "StatefulSet",
        json!({"metadata": {"labels": {"controller-revision-hash": "old"}}, "spec": {"containers": [requesting("app", 64)]}}),
    );
    let text = why("sts/web", &[set, old]).stdout;
    assert!(text.contains("delete the pod") && !text.contains("can never be scheduled"), "{text}");
}

#[test]
fn room_that_is_kept_for_a_nominated_pod_is_named() {
    let nominated =
        object("v1", "Pod", "urgent", json!({"metadata": {"namespace": "jobs"}, "status": {"nominatedNodeName": "a"}}));
    let text = why("web-0", &[pod_of("Job", json!({})), nominated]).stdout;
    assert!(text.contains("nominated pod jobs/urgent on a") && !text.contains("is down"), "{text}");
}

#[test]
fn a_file_without_nodes_does_not_say_that_the_cluster_has_none() {
    let text = run("why web-0 --cluster -", pod_of("Job", json!({})).to_string()).stdout;
    assert!(text.contains("nodes could not be listed"), "{text}");
}
