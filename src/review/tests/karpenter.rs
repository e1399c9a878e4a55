//! What a NodePool's requirements, replicas and limits say of the nodes to come.

use serde_json::Value;

use super::*;
use crate::model::quantity::name_amount;
use crate::testing::*;

const GPUS: &str = "{limits: {nvidia.com/gpu: 2}}";

/// The NodePool `main`, whose keys in `requirements` start with `$/` for the provider's domain.
fn pool(group: &str, requirements: &str) -> Value {
    let requirements = requirements.replace("$/", &format!("{group}/"));
    yaml(&format!(
        "{{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {{name: main}},
        spec: {{template: {{spec: {{nodeClassRef: {{group: {group}}}, requirements: [{requirements}]}}}}}}}}"
    ))
}

fn on_aws(requirements: &str) -> Value {
    pool("karpenter.k8s.aws", requirements)
}

fn with_one_node(pool: &Value, labels: &str) -> Scene {
    Scene::of(&[node("a", &format!("{{karpenter.sh/nodepool: main, {labels}}}"), "[]")]).with(&pool.to_string())
}

#[test]
fn requirements_bound_the_size_of_an_instance() {
    for (requirement, resource, most, too_much) in [
        ("key: $/instance-cpu, operator: In, values: ['8', '16']", "cpu", "16", "16001m"),
        ("key: $/instance-cpu, operator: Lt, values: ['17']", "cpu", "16", "17"),
        ("key: $/instance-cpu, operator: Lte, values: ['16']", "cpu", "16", "17"),
        ("key: $/instance-memory, operator: In, values: ['32768']", "memory", "32Gi", "33Gi"),
        ("key: $/instance-gpu-count, operator: In, values: ['1', '4']", "nvidia.com/gpu", "4", "5"),
    ] {
        for (group, prefix) in
            [("karpenter.k8s.aws", "instance"), ("eks.amazonaws.com", "instance"), ("karpenter.azure.com", "sku")]
        {
            let scene = with_one_node(&pool(group, &format!("{{{}}}", requirement.replace("instance", prefix))), "");
            let check = |amount| scene.check(&deployment(1, &sized(&format!("{{limits: {{{resource}: {amount}}}}}"))));
            assert_eq!(check(most).outline(), PENDING, "{group}: {requirement}");
            let said = format!("The largest node that NodePool main can add has {}.", name_amount(resource, most));
            assert!(check(too_much).finding("unschedulable").message.ends_with(&said), "{group}: {requirement}");
        }
    }
}

#[test]
fn other_requirements_and_other_providers_set_no_bound() {
    let huge = limited(1, "cpu: 900, memory: 9Ti, nvidia.com/gpu: 64, example.com/fpga: 1");
    for pool in [
        on_aws("{key: $/instance-cpu, operator: Gt, values: ['8']}"),
        on_aws("{key: $/instance-cpu, operator: NotIn, values: ['8']}"),
        on_aws("{key: $/instance-cpu, operator: In, values: ['8', many]}"),
        on_aws("{key: $/instance-cpu, operator: In, values: ['9223372036854775807']}"),
        on_aws("{key: $/instance-category, operator: In, values: [m, g]}"),
        on_aws("{key: $/instance-gpu-manufacturer, operator: In, values: [nvidia]}"),
        pool("karpenter.example.org", "{key: $/instance-cpu, operator: In, values: ['8']}"),
    ] {
        assert_eq!(with_one_node(&pool, "").check(&huge).outline(), PENDING, "{pool}");
    }
}

#[test]
fn a_pool_may_rule_gpus_out() {
    for pool in [
        on_aws("{key: $/instance-category, operator: In, values: [c, m, r]}"),
        on_aws("{key: $/instance-gpu-count, operator: DoesNotExist}"),
        on_aws("{key: $/instance-gpu-manufacturer, operator: In, values: [amd]}"),
        pool("karpenter.azure.com", "{key: $/sku-family, operator: In, values: [D]}"),
    ] {
        let report = with_one_node(&pool, "").check(&deployment(1, &sized(GPUS)));
        assert!(report.finding("unschedulable").message.ends_with("have no nvidia.com/gpu."), "{pool}");
    }
}

#[test]
fn sliced_gpus_lift_the_bound() {
    let sliced = offering(node("b", "{karpenter.sh/nodepool: main}", "[]"), "nvidia.com/gpu: 2");
    let scene = with_one_node(&on_aws("{key: $/instance-gpu-count, operator: In, values: ['1']}"), "");
    assert_eq!(scene.check(&deployment(3, &sized(GPUS))).outline(), DENIED);
    assert_eq!(scene.with(&sliced.to_string()).check(&deployment(3, &sized(GPUS))).outline(), PENDING);
}

#[test]
fn a_static_pool_adds_only_what_is_missing_or_has_drifted() {
    let mut pool = on_aws("{key: team, operator: In, values: [docs]}");
    pool["spec"]["replicas"] = 1.into();
    let full = with_one_node(&pool, "team: docs");
    let report = full.check(&deployment(2, HOST_PORT));
    let message = &report.finding("unschedulable").message;
    assert!(message.ends_with("NodePool main is static, with 1 replica, and does not grow."));
    assert_eq!(full.check(&limited(1, "cpu: 5")).outline(), DENIED);
    assert_eq!(with_one_node(&pool, "team: old").check(&selecting("team: docs")).outline(), PENDING);
    let tainted = node("a", "{karpenter.sh/nodepool: main, team: docs}", "[{key: dedicated, effect: NoSchedule}]");
    assert_eq!(full.with(&tainted.to_string()).check(&deployment(1, "{}")).outline(), PENDING);

    pool["spec"]["replicas"] = 2.into();
    assert_eq!(with_one_node(&pool, "team: docs").check(&deployment(2, HOST_PORT)).outline(), PENDING);
    assert_eq!(with_one_node(&pool, "team: docs").check(&deployment(3, HOST_PORT)).outline(), DENIED);
}

#[test]
fn a_key_that_karpenter_refuses_gets_the_right_one_suggested() {
    let scene = with_one_node(&on_aws(""), "").with_node("system", "{eks.amazonaws.com/nodegroup: system}", "[]");
    for (label, hint) in [
        ("eks.amazonaws.com/nodegroup: old", "Use karpenter.sh/nodepool, set to main."),
        ("eks.amazonaws.com/nodegroup: sytsem", "Did you mean eks.amazonaws.com/nodegroup=system (1 node)?"),
        ("eks.amazonaws.com/capacityType: SPOT", "Use karpenter.sh/capacity-type, set to on-demand or spot."),
        ("karpenter.sh/capacitytype: spot", "Did you mean karpenter.sh/capacity-type?"),
        ("karpenter.sh/capacity-type: ondemand", "karpenter.sh/capacity-type=on-demand, which a node group can add?"),
        ("karpenter.k8s.aws/instance-famliy: m5", "Did you mean karpenter.k8s.aws/instance-family?"),
        ("eks.amazonaws.com/instance-family: m5", "Did you mean karpenter.k8s.aws/instance-family?"),
    ] {
        let report = scene.check(&selecting(label));
        assert!(!report.is_allowed(), "{label}");
        let help = &report.finding("unschedulable").help;
        assert!(help.contains(hint), "{label}: {help}");
    }
}

#[test]
fn a_label_that_the_pools_nodes_have_can_come_again() {
    let scene =
        with_one_node(&on_aws(""), "karpenter.k8s.aws/newer-than-us: a, feature.node.kubernetes.io/avx: 'true'");
    assert_eq!(scene.check(&selecting("karpenter.k8s.aws/newer-than-us: b")).outline(), PENDING);
    assert_eq!(scene.check(&selecting("feature.node.kubernetes.io/avx: 'ture'")).outline(), DENIED);
    let two = "{nodeSelector: {feature.node.kubernetes.io/avx: 'true'}, containers: [{resources: {limits: {cpu: 3}}}]}";
    assert_eq!(scene.check(&deployment(2, two)).outline(), PENDING);
}

#[test]
fn a_pool_at_its_limits_says_so_unless_another_can_help() {
    let mut pool = on_aws("");
    pool["spec"]["limits"] = yaml("{cpu: 100, nvidia.com/gpu: 0}");
    let help = |pool: &Value, scene: Scene| {
        let report = scene.with(&pool.to_string()).check(&limited(1, "cpu: 8"));
        assert_eq!(report.outline(), PENDING);
        report.findings[0].help.clone()
    };
    pool["status"] = yaml("{resources: {cpu: 92}}");
    assert_eq!(help(&pool, Scene::new()), "NodePool main may add a node for it.");
    pool["status"] = yaml("{resources: {cpu: 96}}");
    assert!(help(&pool, Scene::new()).contains("is at its limits: limits.cpu is 100, and its nodes have 96."));
    let spare = Scene::new().with(&on_aws("").to_string().replace("main", "spare"));
    assert_eq!(help(&pool, spare), "NodePool spare may add a node for it.");
}

#[test]
fn denials_are_said_to_be_off_where_a_pool_may_give_any_label() {
    let reasons = |pool: Value| {
        let scene = with_one_node(&pool, "");
        crate::review::denials::why_off(&scene.view()).iter().map(|off| off.reason).collect::<Vec<_>>()
    };
    assert_eq!(reasons(pool("karpenter.cluster.x-k8s.io", "")), ["unknown_labels"]);
    assert!(reasons(on_aws("")).is_empty());
}
