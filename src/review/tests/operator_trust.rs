//! What an entry of the table of kinds is trusted for: without a recording, and where a setting overrides it.

use super::operators::{outlines, reports, resource, taking, with_default_class};
use super::*;
use crate::model::Softening;
use crate::testing::*;

fn service(spec: &str) -> Value {
    let scale = "{annotations: {autoscaling.knative.dev/min-scale: '3'}}";
    resource("Service", &format!("{{template: {{metadata: {scale}, spec: {spec}}}}}"))
}

fn executor(conf: &str, fields: &str) -> Value {
    resource("SparkApplication", &format!("{{sparkConf: {{{conf}}}, executor: {{{fields}}}}}"))
}

#[test]
fn an_unrecorded_kind_is_denied_only_for_the_selectors_and_sizes_that_its_author_wrote() {
    let scene = Scene::new();
    for (object, outline) in [
        (service(TYPO), DENIED),
        (service(&sized("{limits: {cpu: 5}}")), DENIED),
        (service(&sized("{limits: {cpu: 3}}")), IN_DOUBT),
        (service(HOST_PORT), IN_DOUBT),
        (service("{nodeSelector: {kubernetes.io/hostname: control}}"), IN_DOUBT),
        (executor("", "memory: 9g"), DENIED),
        (executor("", "memory: 7g, memoryOverhead: 2g"), DENIED),
        (executor("", "memory: 7680m"), IN_DOUBT),
    ] {
        assert_eq!(outlines(&scene, &object), [outline], "{object}");
    }
    let warned = reports(&scene, None, &executor("", "memory: 7680m")).remove(0);
    assert_eq!(warned.findings[0].softened, Some(Softening::PodMayDiffer));

    let metered = Scene::new().with_quota("spec: {hard: {pods: 2}}");
    assert_eq!(outlines(&metered, &service("{}")), ["unknown: quota=warn"]);
    let recorded = resource("Rollout", &format!("{{replicas: 3, template: {}}}", taking(3)));
    assert_eq!(outlines(&scene, &recorded), [DENIED]);
}

#[test]
fn the_default_of_a_limit_range_denies_only_where_the_operator_supplies_none() {
    let scene = Scene::new().with_limit_range("limits", "{type: Container, default: {cpu: 500m}, max: {cpu: 2}}");
    let in_doubt = "unknown: pods-rejected=warn";
    let refused = "unschedulable: pods-rejected=deny";
    for (object, outline) in [
        (service(&sized("{requests: {cpu: 1}}")), in_doubt),
        (service(&sized("{limits: {cpu: 3}}")), refused),
        (executor("", "cores: 1"), refused),
        (executor("", ""), in_doubt),
        (executor("spark.kubernetes.executor.limit.cores: '1'", "cores: 1"), UNKNOWN),
    ] {
        assert_eq!(outlines(&scene, &object), [outline], "{object}");
    }
}

#[test]
fn a_setting_leaves_unknown_only_what_it_touches() {
    let selector = "spark.kubernetes.executor.node.selector.team: ops";
    for (conf, fields, outline) in [
        (selector, "nodeSelector: {team: doc}", UNKNOWN),
        (selector, "cores: 9", DENIED),
        ("spark.kubernetes.driver.node.selector.team: ops", "nodeSelector: {team: doc}", DENIED),
        ("spark.kubernetes.executor.request.cores: '1'", "cores: 9", UNKNOWN),
        ("spark.kubernetes.executor.request.cores: '1'", "memory: 9g", DENIED),
        ("spark.executor.memory: 99g", "", UNKNOWN),
        ("spark.executor.instances: '99'", "", UNKNOWN),
        ("spark.executor.resource.gpu.amount: '1'", "", UNKNOWN),
        ("spark.kubernetes.driver.master: 'local[2]'", "cores: 9", UNKNOWN),
        ("spark.sql.shuffle.partitions: '8'", "", FITS),
    ] {
        assert_eq!(outlines(&Scene::new(), &executor(conf, fields)), [outline], "{conf}; {fields}");
    }
    let reason = reports(&Scene::new(), None, &executor(selector, "")).remove(0).not_judged.unwrap();
    assert_eq!(reason.to_string(), "spec.sparkConf[spark.kubernetes.executor.node.selector.team] may change its nodes");

    let confined =
        Scene::new().with_policy("{require: {nodes: {matchLabels: {team: ops}}, forbiddenTaints: [{key: a}]}}");
    assert_eq!(outlines(&confined, &executor(selector, "")), ["unknown: policy=warn"]);
    assert!(
        !reports(&confined, None, &executor(selector, "tolerations: [{key: a, operator: Exists}]"))[0].is_allowed()
    );
}

#[test]
fn a_partition_keeps_some_groups_from_the_new_template_or_all() {
    let outline = |partition: u32, template: &str| {
        let strategy = format!("{{rollingUpdateConfiguration: {{partition: {partition}}}}}");
        let spec = format!(
            "{{replicas: 3, rolloutStrategy: {strategy}, leaderWorkerTemplate: {{workerTemplate: {template}}}}}"
        );
        outlines(&Scene::new(), &resource("LeaderWorkerSet", &spec)).remove(0)
    };
    assert_eq!([outline(0, &taking(3)), outline(2, &taking(3))], [DENIED, IN_DOUBT]);
    assert_eq!([outline(2, "MISTYPED"), outline(3, "MISTYPED")], [DENIED, UNKNOWN]);
}

#[test]
fn narrowing_the_nodes_may_cure_a_skew_and_nothing_else() {
    let leaders = |spec: &str| {
        let template = format!("{{metadata: {{labels: {{app: web}}}}, spec: {spec}}}");
        resource("LeaderWorkerSet", &format!("{{replicas: 3, leaderWorkerTemplate: {{workerTemplate: {template}}}}}"))
    };
    let narrowed = |spec: &str| {
        with_metadata(leaders(spec), "{annotations: {leaderworkerset.sigs.k8s.io/exclusive-topology: team}}")
    };
    let spread = format!("{{{HOST_SPREAD}}}");
    assert_eq!(outlines(&Scene::new(), &leaders(&spread)), [DENIED]);
    assert_eq!(outlines(&Scene::new(), &narrowed(&spread)), [UNKNOWN]);
    assert_eq!(outlines(&Scene::new(), &narrowed(ONE_PER_NODE)), [DENIED]);
    assert_eq!(outlines(&Scene::new(), &narrowed(&spread.replace("hostname", "rack"))), [DENIED]);
}

#[test]
fn the_zones_of_a_node_set_are_its_node_affinity() {
    let zoned = |zones: &str| {
        let node_set = format!("{{name: a, count: 2, zoneAwareness: {{zones: [{zones}]}}}}");
        outlines(&with_default_class(), &resource("Elasticsearch", &format!("{{nodeSets: [{node_set}]}}")))
    };
    assert_eq!([zoned("a"), zoned(""), zoned("c")], [[FITS], [FITS], [DENIED]]);
}

#[test]
fn a_request_above_its_limit_refuses_the_pods_of_a_custom_resource() {
    let inverted = resource("Prometheus", "{resources: {requests: {cpu: 2}, limits: {cpu: 1}}}");
    assert_eq!(outlines(&Scene::new(), &inverted), ["unschedulable: pods-rejected=deny"]);
}

#[test]
fn a_size_to_which_the_operator_adds_is_not_proved_too_small() {
    let scene = Scene::new().with_limit_range("floor", "{type: Container, min: {memory: 2Gi}}");
    for (conf, fields, outline) in [
        ("spark.executor.memoryOverhead: 2g", "memory: 1g", "unknown: pods-rejected=warn"),
        ("spark.memory.offHeap.size: 2g", "cores: 1, memory: 1g, memoryOverhead: 1m", "unknown: pods-rejected=warn"),
        ("", "cores: 1, memory: 1g, memoryOverhead: 1m", "unschedulable: pods-rejected=deny"),
        ("", "memory: 1g, nodeSelector: {team: doc}", "unschedulable: pods-rejected=warn unschedulable=deny"),
    ] {
        assert_eq!(outlines(&scene, &executor(conf, fields)), [outline], "{conf}; {fields}");
    }
}

#[test]
fn an_init_container_of_eck_keeps_none_of_its_own_sizes_once_it_is_given_any() {
    let setup = "{name: elastic-internal-init-filesystem, resources: {requests: {cpu: 500m}}}";
    let node_set = format!("{{name: a, count: 1, podTemplate: {{spec: {{initContainers: [{setup}]}}}}}}");
    let search = resource("Elasticsearch", &format!("{{nodeSets: [{node_set}]}}"));
    assert_eq!(outlines(&with_default_class(), &search), [FITS]);
}
