//! The advice where other pods are in the way: to a DaemonSet, and about preemption.

use crate::testing::*;

const HIGH: &str = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100}";
const PREEMPTS: &str = "The scheduler may preempt";

fn using(cpu: &str, more: &str) -> String {
    format!("{{containers: [{{resources: {{requests: {{cpu: {cpu}}}}}}}], {more}}}")
}

fn owned_by(kind: &str, name: &str, more: &str) -> String {
    format!(
        "{{name: {name}-a, namespace: infra, ownerReferences: [{{kind: {kind}, name: {name}, controller: true}}], {more}}}"
    )
}

#[test]
fn a_daemon_set_is_told_the_node_what_holds_it_and_a_priority_that_works() {
    let holder = owned_by("ReplicaSet", "cache-5f6d", "labels: {pod-template-hash: 5f6d}");
    let scene = Scene::new().with(HIGH).with_pod(&holder, "worker-2", &using("3500m", ""));
    let agent = workload("DaemonSet", 1, &using("1", ""));
    assert_eq!(
        scene.check(&agent).finding("pending").sentence(),
        "DaemonSet shop/web will have 1 of 2 replicas waiting: there is no room for 1 cpu on worker-2, where most is held by \
         Deployment infra/cache (spec.template.spec.containers). Give it a priorityClassName that outranks the pods there, \
         so that it preempts them. Otherwise lower the request to 500m of cpu, or keep it off those nodes."
    );
    assert!(scene.admit(&agent).findings[0].message.contains("held by a Deployment of another namespace"));
    let outranking = scene.check(&workload("DaemonSet", 1, &using("1", "priorityClassName: high")));
    assert!(outranking.findings[0].help.starts_with(PREEMPTS));

    let critical = Scene::new().with_pod(&holder, "worker-2", &using("4", "priority: 2000001000"));
    assert_eq!(critical.check(&agent).findings[0].help, "Its pods cannot go elsewhere, so keep it off those nodes.");
}

#[test]
fn no_priority_is_advised_against_another_daemon_sets_port() {
    let scene = Scene::new().with_pod(&owned_by("DaemonSet", "exporter", ""), "worker-1", HOST_PORT);
    let report = scene.check(&workload("DaemonSet", 1, HOST_PORT));
    assert!(report.findings[0].message.contains("host port 80 is held by DaemonSet infra/exporter on worker-1"));
    assert_eq!(report.findings[0].help, "Use another port, or keep it off those nodes.");
}

#[test]
fn fargate_is_to_be_left_out_however_it_refuses_the_pod() {
    let mut fargate = node("fargate-1", "{eks.amazonaws.com/compute-type: fargate}", "[]");
    fargate["status"]["allocatable"] = yaml("{cpu: 1, pods: 1}");
    let scene = Scene::new().with(&fargate.to_string()).with_pod("{name: task}", "fargate-1", "{}");
    for cpu in ["100m", "2"] {
        let report = scene.check(&workload("DaemonSet", 1, &using(cpu, "")));
        assert!(report.findings[0].help.contains("NotIn, values: [fargate]"));
    }
    let terms = "[{matchExpressions: [{key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}]}]";
    assert_eq!(scene.check(&workload("DaemonSet", 1, &required_terms(terms))).outline(), super::FITS);
}

#[test]
fn preemption_is_claimed_only_where_a_victim_would_make_room() {
    let wanted = pod(&using("3", "priorityClassName: high, nodeSelector: {team: docs}"));
    for (peer, lower, its_node, is_claimed) in
        [("1", "3", "worker-1", true), ("3", "1", "worker-1", false), ("4", "3", "worker-2", false)]
    {
        let scene = Scene::new().with(HIGH).with_pod("{name: peer}", "worker-1", &using(peer, "priority: 100"));
        let report = scene.with_pod("{name: lower}", its_node, &using(lower, "")).check(&wanted);
        assert_eq!(report.finding("pending").help.starts_with(PREEMPTS), is_claimed, "{peer} {lower} {its_node}");
    }
}
