//! ResourceQuota: what is denied, what waits, and which rollouts hang. The cluster tests hold it against the real one.

use serde_json::Value;

use super::{DEADLOCK, FITS, PENDING, RECREATE, UNKNOWN, limited, with_metadata};
use crate::testing::*;

const TOO_SMALL: &str = "unschedulable: quota=deny";
const LATENT: &str = "fits: rollout-deadlock=warn";

const MUTATOR: &str =
    "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: tuner},
    webhooks: [{rules: [{operations: [CREATE], apiGroups: [''], resources: [pods]}]}]}";

fn hard(bounds: &str) -> Scene {
    Scene::new().with_quota(&format!("spec: {{hard: {{{bounds}}}}}"))
}

fn one_core(replicas: u32) -> Value {
    limited(replicas, "cpu: 1")
}

#[test]
fn a_denial_gives_the_quota_the_resource_and_advice_that_works() {
    let report = hard("requests.cpu: 2").check(&one_core(3));
    assert_eq!((report.outline().as_str(), report.placements.len()), (TOO_SMALL, 2));
    assert_eq!(
        report.finding("quota").sentence(),
        "Deployment shop/web can never have more than 2 of its 3 replicas: it needs 3 cpus (requests.cpu), and ResourceQuota \
         team allows 2 (spec.replicas). Raise requests.cpu in ResourceQuota team to 3 (4 with room for a rolling update), or \
         lower the replicas."
    );
    assert_eq!(hard("requests.cpu: 3").check(&one_core(3)).outline(), LATENT);
    assert_eq!(hard("requests.cpu: 4").check(&one_core(3)).outline(), FITS);
}

#[test]
fn each_key_counts_what_the_admission_plugin_counts() {
    let spec = sized(
        "{requests: {cpu: 100m, memory: 0.1Gi}, limits: {cpu: 200m, ephemeral-storage: 1Gi, hugepages-2Mi: 2Mi, a.io/gpu: 1}}",
    );
    let ten = workload("ReplicaSet", 10, &spec);
    for (key, enough, too_little) in [
        ("cpu", "1", "999m"),
        ("limits.cpu", "2", "1999m"),
        ("requests.memory", "1Gi", "1073741823"),
        ("limits.ephemeral-storage", "10Gi", "9Gi"),
        ("hugepages-2Mi", "20Mi", "18Mi"),
        ("requests.a.io/gpu", "10", "9"),
        ("pods", "10", "9"),
        ("count/pods", "10", "9"),
        ("count/replicasets.apps", "1", "0"),
    ] {
        let is_refused = |bound: &str| hard(&format!("{key}: {bound}")).check(&ten).outline().contains("quota=deny");
        assert_eq!((is_refused(enough), is_refused(too_little)), (false, true), "{key}");
    }
    assert!(!hard("limits.a.io/gpu: 0, a.io/gpu: 0, services: 0").check(&ten).outline().contains("quota"));
}

#[test]
fn a_scope_decides_whether_a_pod_counts() {
    let class =
        |operator: &str| format!("scopeSelector: {{matchExpressions: [{{scopeName: PriorityClass, {operator}}}]}}");
    let critical = "{priorityClassName: system-node-critical}";
    let requesting = sized("{requests: {memory: 1Mi}}");
    let across = ONE_PER_NODE.replace("topologyKey", "namespaces: [shop], topologyKey");
    for (scope, inside, outside) in [
        ("scopes: [Terminating]".into(), "{activeDeadlineSeconds: 5}", "{}"),
        ("scopes: [NotTerminating]".into(), "{}", "{activeDeadlineSeconds: 5}"),
        ("scopes: [BestEffort]".into(), "{}", &*requesting),
        ("scopes: [NotBestEffort]".into(), &*requesting, "{}"),
        ("scopes: [CrossNamespacePodAffinity]".into(), &*across, ONE_PER_NODE),
        (class("operator: Exists"), critical, "{}"),
        (class("operator: NotIn, values: [system-node-critical]"), "{}", critical),
    ] {
        let scene = Scene::new().with_quota(&format!("spec: {{hard: {{pods: 0}}, {scope}}}"));
        assert_eq!([inside, outside].map(|spec| scene.check(&pod(spec)).outline()), [TOO_SMALL, FITS], "{scope}");
    }
}

#[test]
fn a_bounded_value_must_be_written_or_supplied() {
    let scene = hard("limits.memory: 1Gi");
    let bare = deployment(1, "{containers: [{name: app}]}");
    assert_eq!(scene.check(&bare).outline(), TOO_SMALL);
    assert_eq!(scene.check(&deployment(1, "{containers: [{}], resources: {limits: {cpu: 1}}}")).outline(), FITS);
    let with_default = scene.clone().with_limit_range("usual", "{type: Container, default: {memory: 1Mi}}");
    assert_eq!(with_default.check(&bare).outline(), FITS);

    let scene = scene.with(MUTATOR);
    assert_eq!(scene.check(&bare).outline(), "unknown: quota=warn");
    let supplied = scene.running(&limited(1, "memory: 1Mi"), &["worker-1"]);
    assert_eq!(supplied.roll_out(&bare).outline(), FITS);
}

#[test]
fn what_others_use_only_keeps_it_waiting() {
    let counted = Scene::new().with_quota("spec: {hard: {cpu: 2}}, status: {used: {cpu: 1500m}}");
    let uncounted = hard("cpu: 2").with_pod("{name: other}", "worker-1", &sized("{limits: {cpu: 1500m}}"));
    for scene in [counted, uncounted] {
        assert_eq!(scene.check(&one_core(1)).outline(), PENDING);
    }
    let shared = "{apiVersion: v1, kind: ResourceQuota, spec: {hard: {cpu: 0}},
        metadata: {name: team, namespace: shop, labels: {capsule.clastix.io/resource-quota: '0'}}}";
    assert_eq!(Scene::new().with(shared).check(&one_core(1)).outline(), PENDING);
}

#[test]
fn a_surge_needs_quota_too() {
    let old = one_core(2);
    let scene = hard("cpu: 2").running(&old, WORKERS);
    let update = |scene: &Scene, patch: &str| scene.update(&old, &patched(with_new_image(&old), patch)).outline();
    assert_eq!(update(&scene, "{spec: {strategy: {}}}"), DEADLOCK);
    assert_eq!(update(&scene, "{spec: {strategy: {rollingUpdate: {maxUnavailable: 1}}}}"), FITS);
    assert_eq!(update(&scene, RECREATE), FITS);
    assert_eq!(scene.update(&old, &old).outline(), FITS);
    let with_others = scene.with_quota("spec: {hard: {cpu: 3}}, status: {used: {cpu: 3}}");
    assert_eq!(update(&with_others, "{spec: {strategy: {}}}"), PENDING);
}

#[test]
fn larger_pods_can_hang_a_rollout_halfway() {
    let old = limited(2, "cpu: 500m");
    let report = hard("cpu: 2").running(&old, WORKERS).update(&old, &one_core(2));
    let message = &report.finding("rollout-deadlock").message;
    assert!(message.contains("hangs after 1 pod: with old pods beside new ones it needs 2500m"));
}

#[test]
fn a_quota_that_was_lowered_denies_only_what_needs_a_new_pod() {
    let old = one_core(2);
    let scene = hard("cpu: 1").running(&old, WORKERS);
    assert_eq!(scene.update(&old, &old).outline(), "unschedulable: quota=warn");
    assert_eq!(scene.update(&old, &one_core(1)).outline(), LATENT);
    assert_eq!(scene.update(&old, &one_core(3)).outline(), TOO_SMALL);
}

#[test]
fn pods_that_count_for_less_than_their_template_prove_nothing() {
    let old = one_core(2);
    let scene = hard("cpu: 1").running(&limited(2, "cpu: 100m"), WORKERS);
    assert_eq!(scene.roll_out(&old).outline(), UNKNOWN);
}

#[test]
fn a_job_needs_one_place_but_its_finished_pods_still_count() {
    let mut job = workload("Job", 3, "{}");
    assert_eq!(hard("pods: 1").check(&job).outline(), PENDING);
    assert_eq!(hard("pods: 0").check(&job).outline(), TOO_SMALL);
    job["spec"]["completions"] = 5.into();
    assert_eq!(hard("pods: 4").check(&job).outline(), FITS);
    assert!(hard("count/pods: 4").check(&job).finding("pending").message.contains("finished pods"));
}

#[test]
fn claims_count_once_and_by_their_class() {
    let class = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: csi,
        metadata: {name: disk, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}";
    for (bounds, expected) in [
        ("requests.storage: 2Gi", FITS),
        ("requests.storage: 1Gi", TOO_SMALL),
        ("disk.storageclass.storage.k8s.io/persistentvolumeclaims: 1", TOO_SMALL),
        ("fast.storageclass.storage.k8s.io/requests.storage: 0", FITS),
    ] {
        assert_eq!(hard(bounds).with(class).check(&stateful_set(2, "{}")).outline(), expected, "{bounds}");
    }
    let kept = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-web-0, namespace: shop}}";
    assert!(hard("persistentvolumeclaims: 0").with(class).with(kept).check(&stateful_set(1, "{}")).is_allowed());
    let in_input = kept.replace("metadata", "status: {phase: Unmade}, metadata");
    assert!(!hard("persistentvolumeclaims: 0").with(class).with(&in_input).check(&stateful_set(1, "{}")).is_allowed());
}

#[test]
fn it_holds_for_pods_that_another_scheduler_places() {
    assert_eq!(hard("pods: 1").check(&deployment(2, "{schedulerName: batch}")).outline(), TOO_SMALL);
}

fn named(name: &str, workload: Value) -> Value {
    serde_json::from_str(&workload.to_string().replace("web", name)).unwrap()
}

#[test]
fn the_workloads_of_one_apply_share_a_quota_whatever_their_names() {
    let recreated = |replicas: u32| patched(one_core(replicas), RECREATE);
    let other_scheduler = patched(recreated(2), "{spec: {template: {spec: {schedulerName: batch}}}}");
    let hook =
        with_metadata(workload("Job", 2, &sized("{limits: {cpu: 1}}")), "{annotations: {helm.sh/hook: pre-install}}");
    for (first, second, expected) in [
        (named("a", recreated(2)), recreated(2), [FITS, PENDING]),
        (named("a", other_scheduler), recreated(2), [UNKNOWN, PENDING]),
        (named("a", recreated(0)), recreated(3), [FITS, FITS]),
        (named("z", hook), recreated(3), [FITS, FITS]),
        (named("a", recreated(1)), one_core(2), [FITS, LATENT]),
        (named("z", recreated(1)), one_core(2), [FITS, LATENT]),
    ] {
        let scene = Scene::new().with_quota("spec: {hard: {cpu: 3}}, status: {used: {cpu: 0}}");
        assert_eq!(scene.outlines_together(&[(None, &first), (None, &second)]), expected, "{first}");
    }
    let old = one_core(2);
    let scene = hard("cpu: 3").running(&old, WORKERS);
    let outlines = scene.outlines_together(&[(Some(&old), &with_new_image(&old)), (None, &named("z", recreated(1)))]);
    assert_eq!(outlines, [PENDING, FITS]);
}

#[test]
fn a_sidecar_may_take_a_pod_out_of_the_best_effort_scope() {
    let scene = Scene::new().with_quota("spec: {hard: {pods: 0}, scopes: [BestEffort]}");
    assert_eq!(scene.check(&deployment(1, "{}")).outline(), TOO_SMALL);
    assert_eq!(scene.with(MUTATOR).check(&deployment(1, "{}")).outline(), "unknown: quota=warn");
}

#[test]
fn a_smaller_pod_is_not_advised_where_the_old_ones_would_still_hang_the_rollout() {
    let old = one_core(2);
    let report = hard("cpu: 2").running(&old, WORKERS).update(&old, &limited(2, "cpu: 2"));
    assert!(!report.finding("quota").help.contains("at most"));
}

#[test]
fn without_the_list_of_quotas_the_rest_is_still_judged() {
    let scene = Scene::new().without("resourcequotas");
    assert_eq!(scene.check(&one_core(1)).outline(), FITS);
    assert!(!scene.check(&deployment(1, super::TYPO)).is_allowed());
}

fn agent(cpu: &str, node_selector: &str, rolling_update: &str) -> Value {
    let mut agent = workload("DaemonSet", 1, &sized(&format!("{{limits: {{cpu: {cpu}}}}}")));
    agent["spec"]["template"]["spec"]["nodeSelector"] = yaml(node_selector);
    agent["spec"]["updateStrategy"] = yaml(&format!("{{rollingUpdate: {rolling_update}}}"));
    agent
}

#[test]
fn a_daemon_set_over_its_quota_shrinks_only_if_enough_old_pods_leave_at_once() {
    let old = agent("1", "{}", "{}");
    let scene = hard("requests.cpu: 1").running(&old, WORKERS);
    let report = scene.update(&old, &agent("500m", "{}", "{}"));
    assert_eq!(report.outline(), DEADLOCK);
    assert_eq!(
        report.finding("rollout-deadlock").help,
        "Set spec.updateStrategy.rollingUpdate.maxUnavailable: 100%. Or raise requests.cpu in ResourceQuota team to 1500m."
    );
    for (unavailable, outline) in [("2", FITS), ("100%", FITS), ("51%", FITS), ("50%", DEADLOCK)] {
        let new = agent("500m", "{}", &format!("{{maxUnavailable: {unavailable}}}"));
        assert_eq!(scene.update(&old, &new).outline(), outline, "{unavailable}");
    }
}

#[test]
fn a_daemon_set_that_moves_to_other_nodes_frees_its_quota_at_once() {
    let on =
        |node: &str| agent("1", &format!("{{kubernetes.io/hostname: {node}}}"), "{maxSurge: 1, maxUnavailable: 0}");
    let old = on("worker-1");
    let scene = hard("requests.cpu: 1").running(&old, &["worker-1"]);
    assert_eq!(scene.roll_out(&old).outline(), DEADLOCK);
    assert!(scene.update(&old, &on("worker-2")).is_allowed());
}
