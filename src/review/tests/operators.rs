//! The well-known kinds, and what a custom resource owns.

use serde_json::{Value, json};

use super::*;
use crate::model::{CustomKinds, Softening, Workload, WorkloadObject};
use crate::request::{Origin, Request};
use crate::review::batch::review_groups;
use crate::review::{REVIEW_STEPS, Report};
use crate::scheduler::steps::Steps;
use crate::testing::*;

const MISTYPED: &str = "{spec: {nodeSelector: {team: doc}}}";
const PLAIN: &str = "{spec: {containers: [{}]}}";

/// A custom resource named `web`. `spec` may have `MISTYPED` and `PLAIN` for templates.
pub(super) fn resource(kind: &str, spec: &str) -> Value {
    let group = CustomKinds::default().iter().find(|known| known.kind == kind).unwrap().group.clone();
    let spec = yaml(&spec.replace("MISTYPED", MISTYPED).replace("PLAIN", PLAIN));
    json!({"apiVersion": format!("{group}/v1"), "kind": kind, "metadata": {"name": "web", "namespace": "shop"}, "spec": spec})
}

pub(super) fn reports(scene: &Scene, old: Option<&Value>, new: &Value) -> Vec<Report> {
    let read = |object: &Value| WorkloadObject::of(object.clone(), "shop", &scene.settings.custom_kinds).unwrap();
    let (old, new) = (old.map(read), read(new));
    let previous = |raw| old.as_ref()?.counterpart(&raw).map(Workload::read);
    let versions: Vec<_> = new.workloads().map(|raw| (previous(raw), Workload::read(raw))).collect();
    let requests: Vec<_> = versions.iter().map(|(old, new)| Request::new(new, old.as_ref(), WEBHOOK)).collect();
    review_groups(&scene.view(), &requests, &Steps::new(REVIEW_STEPS))
}

/// The report on the first group of a new object.
fn first_report(scene: &Scene, new: &Value) -> Report {
    reports(scene, None, new).remove(0)
}

pub(super) fn outlines(scene: &Scene, new: &Value) -> Vec<String> {
    reports(scene, None, new).iter().map(Report::outline).collect()
}

pub(super) fn ray(workers: &str) -> Value {
    resource("RayCluster", &format!("{{headGroupSpec: {{template: PLAIN}}, workerGroupSpecs: [{workers}]}}"))
}

pub(super) fn with_default_class() -> Scene {
    let class = yaml(&manifest("StorageClass", "standard", "provisioner: example.com/disks"));
    let is_default = "{annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}";
    Scene::new().with(&with_metadata(class, is_default).to_string())
}

pub(super) fn taking(cpu: u32) -> String {
    format!("{{spec: {}}}", sized(&format!("{{requests: {{cpu: {cpu}}}}}")))
}

#[test]
fn each_kind_is_denied_at_the_field_that_its_author_wrote() {
    let terms = "{nodeAffinity: {REQUIRED: {nodeSelectorTerms: [{matchExpressions: [{key: team, operator: In, values: [doc]}]}]}}}";
    for (kind, spec, path) in [
        ("Rollout", "{template: MISTYPED}", "spec.template.spec.nodeSelector"),
        ("Service", "{template: MISTYPED}", "spec.template.spec.nodeSelector"),
        (
            "ScaledJob",
            "{minReplicaCount: 1, jobTargetRef: {template: MISTYPED}}",
            "spec.jobTargetRef.template.spec.nodeSelector",
        ),
        ("RayCluster", "{headGroupSpec: {template: MISTYPED}}", "spec.headGroupSpec.template.spec.nodeSelector"),
        (
            "RayJob",
            "{rayClusterSpec: {workerGroupSpecs: [{template: PLAIN}, {groupName: b, replicas: 1, template: MISTYPED}]}}",
            "spec.rayClusterSpec.workerGroupSpecs[1].template.spec.nodeSelector",
        ),
        ("RayJob", "{submitterPodTemplate: MISTYPED}", "spec.submitterPodTemplate.spec.nodeSelector"),
        (
            "RayService",
            "{rayClusterConfig: {headGroupSpec: {template: MISTYPED}}}",
            "spec.rayClusterConfig.headGroupSpec.template.spec.nodeSelector",
        ),
        (
            "JobSet",
            "{replicatedJobs: [{name: a, template: {spec: {template: MISTYPED}}}]}",
            "spec.replicatedJobs[0].template.spec.template.spec.nodeSelector",
        ),
        (
            "LeaderWorkerSet",
            "{leaderWorkerTemplate: {size: 2, leaderTemplate: PLAIN, workerTemplate: MISTYPED}}",
            "spec.leaderWorkerTemplate.workerTemplate.spec.nodeSelector",
        ),
        ("Prometheus", TYPO, "spec.nodeSelector"),
        ("Prometheus", "{resources: {requests: {cpu: 5}}}", "spec.resources"),
        ("Prometheus", "{tolerations: [{key: a, operator: Exist}]}", "spec.tolerations[0].operator"),
        ("Alertmanager", TYPO, "spec.nodeSelector"),
        ("Cluster", "{affinity: {nodeSelector: {team: doc}}}", "spec.affinity.nodeSelector"),
        ("Cluster", "{affinity: {nodeSelector: {kubernetes.io/hostname: control}}}", "spec.affinity.tolerations"),
        ("Cluster", "{instances: 3, affinity: {podAntiAffinityType: required}}", "spec.affinity.podAntiAffinityType"),
        (
            "KafkaNodePool",
            &format!("{{template: {{pod: {{affinity: {terms}}}}}}}"),
            "spec.template.pod.affinity.nodeAffinity",
        ),
        ("KafkaNodePool", "{resources: {requests: {cpu: 5}}}", "spec.resources"),
        (
            "Elasticsearch",
            "{nodeSets: [{name: a, count: 1, podTemplate: MISTYPED}]}",
            "spec.nodeSets[0].podTemplate.spec.nodeSelector",
        ),
        ("SparkApplication", "{driver: {}, executor: {nodeSelector: {team: doc}}}", "spec.executor.nodeSelector"),
        ("SparkApplication", "{nodeSelector: {team: doc}, driver: {}}", "spec.nodeSelector"),
        ("SparkApplication", "{driver: {memory: 9g}}", "spec.driver"),
    ] {
        let found = reports(&Scene::new(), None, &resource(kind, spec));
        let denied: Vec<_> = found.iter().filter(|report| !report.is_allowed()).collect();
        assert_eq!(denied.len(), 1, "{kind} {spec}");
        let finding = &denied[0].findings[0];
        assert!(finding.path.as_str().starts_with(path), "{kind}: {finding:?}");
        assert!(finding.message.contains(finding.path.as_str()), "{kind}: {finding:?}");
    }
}

#[test]
fn what_makes_no_pod_yet_or_is_left_to_others_is_not_denied() {
    let mistyped_worker = "{groupName: a, replicas: 1, template: MISTYPED}";
    let autoscaled = patched(ray(mistyped_worker), "{spec: {enableInTreeAutoscaling: true}}");
    let postgres = resource("Cluster", "{affinity: {nodeSelector: {team: doc}}}");
    let scaled_job = resource("ScaledJob", "{minReplicaCount: 1, jobTargetRef: {template: MISTYPED}}");
    let lone_leader = "{leaderWorkerTemplate: {leaderTemplate: PLAIN, workerTemplate: MISTYPED}}";
    let not_apart = "{instances: 3, affinity: {podAntiAffinityType: required, enablePodAntiAffinity: false}}";
    for (object, outline) in [
        (ray("{groupName: a, template: MISTYPED}"), SOFTENED),
        (ray("{groupName: a, replicas: 1, suspend: true, template: MISTYPED}"), SOFTENED),
        (autoscaled, SOFTENED),
        (with_metadata(ray(mistyped_worker), "{labels: {kueue.x-k8s.io/queue-name: a}}"), UNKNOWN),
        (with_metadata(ray(mistyped_worker), "{labels: {ray.io/scheduler-name: volcano}}"), UNKNOWN),
        (resource("ScaledJob", "{jobTargetRef: {template: MISTYPED}}"), SOFTENED),
        (with_metadata(scaled_job, "{annotations: {autoscaling.keda.sh/paused: 'yes'}}"), SOFTENED),
        (resource("Rollout", "{paused: true, template: MISTYPED}"), SOFTENED),
        (resource("Prometheus", "{paused: true, nodeSelector: {team: doc}}"), SOFTENED),
        (resource("Elasticsearch", "{nodeSets: [{name: a, podTemplate: MISTYPED}]}"), SOFTENED),
        (with_metadata(postgres.clone(), "{annotations: {cnpg.io/hibernation: 'on'}}"), SOFTENED),
        (with_metadata(postgres, "{annotations: {cnpg.io/podPatch: '[]'}}"), UNKNOWN),
        (resource("SparkApplication", "{batchScheduler: volcano, nodeSelector: {team: doc}, driver: {}}"), UNKNOWN),
        (resource("SparkApplication", "{executor: {instances: 9, cores: 4}}"), PENDING),
        (resource("LeaderWorkerSet", lone_leader), FITS),
        (resource("SparkApplication", "{executor: {memory: 64Gi}}"), UNKNOWN),
        (resource("SparkApplication", "{sparkConf: {spark.memory.offHeap.enabled: 'true'}, executor: {}}"), UNKNOWN),
        (resource("SparkApplication", "{volumes: [{}, {persistentVolumeClaim: {claimName: a}}], driver: {}}"), UNKNOWN),
        (resource("Cluster", "{instances: 3}"), FITS),
        (resource("Cluster", not_apart), FITS),
        (resource("Prometheus", "{replicas: '${COUNT}', nodeSelector: {team: doc}}"), UNKNOWN),
    ] {
        assert_eq!(outlines(&Scene::new(), &object).last().unwrap(), outline, "{object}");
    }
}

#[test]
fn an_operator_gives_its_own_sizes() {
    let requests = |kind: &str, spec: &str| {
        let demand = first_report(&Scene::new(), &resource(kind, spec)).footprint.demand;
        (demand.requests.amount("cpu"), demand.requests.amount("memory") >> 20)
    };
    let search = |rest: &str| requests("Elasticsearch", &format!("{{nodeSets: [{{name: a, count: 1, {rest}}}]}}"));
    let sized =
        "podTemplate: {spec: {containers: [{name: proxy}, {name: elasticsearch, resources: {requests: {cpu: 1}}}]}}";
    assert_eq!(search(""), (100, 2048));
    assert_eq!(search(sized), (1000, 50));
    assert_eq!(search(&format!("{sized}, resources: {{requests: {{cpu: 2}}}}")), (2000, 50));
    assert_eq!(requests("SparkApplication", "{driver: {}}"), (1000, 1024 + 384));
    let python_driver = "{type: Python, driver: {memory: 5g, cores: 2, coreRequest: 500m}}";
    assert_eq!(requests("SparkApplication", python_driver), (500, 7168));
    assert_eq!(requests("SparkApplication", "{driver: {memory: 512m, memoryOverhead: '100'}}"), (1000, 612));
}

#[test]
fn a_container_that_its_operator_sizes_gets_no_default_from_a_limit_range() {
    let scene = with_default_class().with_limit_range("large", "{type: Container, default: {memory: 99Gi}}");
    let small = "resources: {limits: {memory: 1Gi}}";
    let init_reloader = "initContainers: [{name: init-config-reloader, resources: {}}]";
    let search = |containers: &str| {
        let spec = format!("{{initContainers: [{{name: sysctl}}], containers: [{containers}]}}");
        format!("{{nodeSets: [{{name: a, count: 1, podTemplate: {{spec: {spec}}}}}]}}")
    };
    for (kind, spec, outline) in [
        ("Elasticsearch", search(""), FITS),
        ("Elasticsearch", search("{name: elasticsearch, resources: {}}"), FITS),
        ("Elasticsearch", search(&format!("{{name: elasticsearch, {small}}}")), FITS),
        ("Prometheus", format!("{{{small}, containers: [{{name: config-reloader}}]}}"), FITS),
        ("Alertmanager", format!("{{{small}, {init_reloader}}}"), FITS),
        ("Prometheus", format!("{{{small}, containers: [{{name: proxy}}]}}"), DENIED),
    ] {
        assert_eq!(outlines(&scene, &resource(kind, &spec)), [outline], "{spec}");
    }
}

#[test]
fn what_is_left_to_others_is_not_denied_by_a_quota_or_a_limit_range() {
    let job = format!("{{template: {{spec: {{template: {}}}}}}}", taking(3));
    let jobs = resource("JobSet", &format!("{{managedBy: example.com/other, replicatedJobs: [{job}]}}"));
    for scene in [
        Scene::new().with_quota("spec: {hard: {requests.cpu: 1}}"),
        Scene::new().with_limit_range("small", "{type: Container, max: {cpu: 1}}"),
    ] {
        assert_eq!(outlines(&scene, &jobs), [UNKNOWN]);
    }
}

#[test]
fn advice_names_what_the_author_can_change() {
    let denial = |object: &Value| reports(&Scene::new(), None, object).pop().unwrap().findings.remove(0);
    let workers = format!("{{groupName: a, replicas: 1, minReplicas: 3, template: {}}}", taking(3));
    assert!(denial(&ray(&workers)).help.contains("minReplicas"));
    let apart = resource("Cluster", "{instances: 3, affinity: {podAntiAffinityType: required}}");
    assert!(denial(&apart).help.starts_with("Lower the instances, or make the rule a preference."));
    for (executor, path) in
        [("{cores: 9}", "spec.executor.cores"), ("{cores: 9, sidecars: [{name: proxy}]}", "spec.executor")]
    {
        assert_eq!(denial(&resource("SparkApplication", &format!("{{executor: {executor}}}"))).path.as_str(), path);
    }
}

#[test]
fn a_kafka_pool_passes_on_only_some_of_its_labels() {
    let labels = "{labels: {team: a, app.kubernetes.io/name: chart, kustomize.toolkit.fluxcd.io/name: b}}";
    let pool = with_metadata(resource("KafkaNodePool", "{template: {pod: {}}}"), labels);
    let labels = first_report(&Scene::new(), &pool).footprint.labels;
    let keys = ["team", "app.kubernetes.io/name", "kustomize.toolkit.fluxcd.io/name"];
    assert_eq!(keys.map(|key| labels.has(key)), [true, false, false]);
}

#[test]
fn the_groups_of_an_object_see_each_other() {
    let group = |name: &str| format!("{{groupName: {name}, replicas: 2, template: {}}}", taking(3));
    assert_eq!(outlines(&Scene::new(), &ray(&[group("a"), group("b")].join(","))), [FITS, FITS, PENDING]);

    let beside_head = "{spec: {affinity: {podAffinity: {REQUIRED:
        [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {ray.io/node-type: head}}}]}}}}";
    let found = reports(&Scene::new(), None, &ray(&format!("{{groupName: a, replicas: 1, template: {beside_head}}}")));
    assert_eq!((found[1].outline().as_str(), &found[1].placements), (FITS, &found[0].placements));

    let job = |rest: &str| format!("{{{rest}, replicas: 2, template: {{spec: {{template: {}}}}}}}", taking(3));
    let jobs = |second: &str| resource("JobSet", &format!("{{replicatedJobs: [{}, {}]}}", job("name: a"), job(second)));
    assert_eq!(outlines(&Scene::new(), &jobs("name: b")), [FITS, PENDING]);
    assert_eq!(outlines(&Scene::new(), &jobs("name: b, dependsOn: [{name: a, status: Complete}]")), [FITS, FITS]);
}

#[test]
fn a_rule_on_a_label_that_only_the_operator_knows_is_not_judged() {
    let apart = |term: &str| {
        let spec = ONE_PER_NODE.replace("labelSelector: {matchLabels: {app: web}}", term);
        let object = format!("{{replicas: 3, leaderWorkerTemplate: {{workerTemplate: {{spec: {spec}}}}}}}");
        outlines(&Scene::new(), &resource("LeaderWorkerSet", &object)).remove(0)
    };
    let of_set = "labelSelector: {matchLabels: {leaderworkerset.sigs.k8s.io/name: web}}";
    assert_eq!(apart(of_set), DENIED);
    assert_eq!(apart(&format!("{of_set}, matchLabelKeys: [leaderworkerset.sigs.k8s.io/group-key]")), UNKNOWN);
    assert_eq!(apart("labelSelector: {matchLabels: {leaderworkerset.sigs.k8s.io/group-index: '0'}}"), UNKNOWN);
}

#[test]
fn a_pool_that_inherits_its_placement_is_judged_by_its_size_alone() {
    let scene = Scene::of(&[node("a", "{}", "[{key: kafka, effect: NoSchedule}]")]);
    assert_eq!(outlines(&scene, &resource("KafkaNodePool", "{replicas: 1}")), [UNKNOWN]);
    assert_eq!(outlines(&scene, &resource("KafkaNodePool", "{replicas: 1, template: {pod: {}}}")), [IN_DOUBT]);
    let scene = Scene::new().with_policy("{require: {nodes: {matchLabels: {team: docs}}}}");
    assert_eq!(outlines(&scene, &resource("KafkaNodePool", "{replicas: 1}")), ["unknown: policy=warn"]);
}

#[test]
fn a_value_that_a_quota_demands_may_come_from_the_operator() {
    let scene = Scene::new().with_quota("spec: {hard: {limits.cpu: 9}}");
    let report = first_report(&scene, &resource("Prometheus", "{}"));
    assert!(report.is_allowed() && report.findings[0].sentence().contains("its operator"), "{:?}", report.findings);
    let too_many = resource("Prometheus", "{replicas: 4, resources: {limits: {cpu: 3}, requests: {cpu: 1}}}");
    assert_eq!(reports(&scene, None, &too_many)[0].finding("quota").path.as_str(), "spec.replicas");
}

#[test]
fn claims_are_judged_when_a_resource_is_created() {
    let postgres = resource("Cluster", "{storage: {size: 1Gi, storageClass: fsat}}");
    let report = first_report(&Scene::new(), &postgres);
    assert_eq!((report.outline().as_str(), report.findings[0].path.as_str()), (PENDING, "spec.storage"));
    assert_eq!(reports(&Scene::new(), Some(&postgres), &postgres)[0].outline(), FITS);
    let with_claim = |name: &str| Scene::new().with_object("PersistentVolumeClaim", name, "");
    assert_eq!(outlines(&with_claim("web-1"), &postgres), [FITS]);
    assert_eq!(outlines(&with_claim("webhooks-1"), &postgres), [PENDING]);
}

#[test]
fn policies_hold_and_their_defaults_count() {
    let scene = Scene::new().with_policy("{require: {forbiddenTaints: [{key: dedicated}]}}");
    let tolerating = resource("Cluster", "{affinity: {tolerations: [{key: dedicated, operator: Exists}]}}");
    let report = first_report(&scene, &tolerating);
    assert_eq!(report.outline(), "fits: policy=deny");
    assert_eq!(report.findings[0].path.as_str(), "spec.affinity.tolerations[0]");

    let scene = with_default_class().with_policy("{require: {spread: [{topologyKey: kubernetes.io/hostname}]}}");
    assert_eq!(outlines(&scene, &resource("Cluster", "{instances: 2}")), [FITS]);
    assert_eq!(outlines(&scene, &resource("Elasticsearch", "{nodeSets: [{name: a, count: 2}]}")), [FITS]);
    assert_eq!(outlines(&scene, &resource("Prometheus", "{replicas: 2}")), ["fits: policy=deny"]);

    let scene = Scene::new()
        .with_policy("{match: {podSelector: {matchLabels: {prometheus: web}}}, defaults: {nodeSelector: {team: doc}}}");
    assert_eq!(outlines(&scene, &resource("Prometheus", "{}")), [DENIED]);
}

#[test]
fn a_policy_that_selects_by_a_label_of_the_operator_neither_denies_nor_clears() {
    let policy = |operator: &str, rest: &str| {
        let term = format!("{{key: app.kubernetes.io/managed-by, operator: {operator}, values: [a]}}");
        Scene::new().with_policy(&format!("{{match: {{podSelector: {{matchExpressions: [{term}]}}}}, {rest}}}"))
    };
    let selecting = |labels: &str| resource("Cluster", &format!("{{affinity: {{nodeSelector: {{{labels}}}}}}}"));
    let tainted = selecting("kubernetes.io/hostname: control");
    let forbids = "require: {forbiddenFields: [nodeSelector]}";
    for (scene, object, outline) in [
        (policy("In", "defaults: {tolerations: [{operator: Exists}]}"), &tainted, UNKNOWN),
        (policy("In", "assume: {tolerations: [{operator: Exists}]}"), &tainted, UNKNOWN),
        (policy("NotIn", "assume: {requests: {cpu: 99}}"), &selecting("team: docs"), UNKNOWN),
        (policy("NotIn", forbids), &selecting("team: docs"), UNKNOWN),
        (policy("In", forbids), &selecting("team: docs"), UNKNOWN),
        (policy("In", forbids), &tainted, DENIED),
    ] {
        assert_eq!(outlines(&scene, object), [outline]);
    }
}

#[test]
fn what_a_custom_resource_owns_is_simulated_and_only_warned_about() {
    for kind in ["Deployment", "StatefulSet", "Job"] {
        for origin in [WEBHOOK, Origin::Manifest, Origin::Cluster] {
            let of_database = owned(workload(kind, 1, TYPO), "example.com/v1", "Database", "orders");
            let report = Scene::new().review(None, &of_database, origin);
            assert_eq!(report.outline(), SOFTENED, "{kind}");
            assert_eq!(report.findings[0].softened, Some(Softening::Operator));
            assert!(report.findings[0].message.ends_with("It belongs to the Database orders."));
        }
    }
    let too_big = workload("DaemonSet", 0, &sized("{requests: {cpu: 5}}"));
    assert_eq!(Scene::new().admit(&owned(too_big, "example.com/v1", "Agent", "orders")).outline(), SOFTENED);

    let of_operator = owned(pod(TYPO), "example.com/v1", "StatefulSet", "orders");
    assert_eq!(Scene::new().admit(&of_operator).outline(), UNKNOWN);
    assert_eq!(Scene::new().review(None, &of_operator, Origin::Cluster).outline(), SOFTENED);
    let of_cron_job = owned(workload("Job", 1, TYPO), "batch/v1", "CronJob", "orders");
    assert_eq!(Scene::new().admit(&of_cron_job).outline(), UNKNOWN);
}

#[test]
fn an_owner_spares_a_workload_the_lints_and_not_the_policies() {
    let workload = owned(deployment(1, "{tolerations: [{operator: Exists}]}"), "example.com/v1", "Database", "orders");
    assert_eq!(Scene::new().admit(&workload).outline(), FITS);
    let scene = Scene::new().with_policy("{require: {forbiddenTaints: [{key: dedicated}]}}");
    assert_eq!(scene.admit(&workload).outline(), "fits: policy=deny");
}
