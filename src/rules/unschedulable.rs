use super::context::Context;
use super::{Draft, ONLY, Rule};
use crate::model::well_known::{ARCH, OS, successor};
use crate::model::{Action, Category, Departure, Kind, Operator, Verdict};
use crate::scheduler::filters::node_affinity::selected;
use crate::scheduler::new_nodes::has_untrusted_autoscaler;
use crate::scheduler::reason::Nature;
use crate::scheduler::steps::WithinSteps;
use crate::scheduler::verdict::Cause;
use crate::scheduler::{Pattern, Task};

pub static RULE: Rule = Rule {
    id: "unschedulable",
    default: Action::Deny,
    category: Category::Unschedulable,
    summary: "Some replicas can never be placed.",
    explanation: "They do not fit now, nor with every other workload gone and every node healthy, nor on any node \
        that can be added. The message names the constraint that is most worth changing.\n\n\
        A DaemonSet needs a pod on every node that it selects and tolerates. One that matches no node gets a \
        warning, or only a note if it is for another operating system or architecture. A Job needs its \
        `parallelism`, and a workload with an autoscaler its minimum. With zero replicas, one pod is checked and \
        only warns.\n\n\
        Running pods keep their nodes when a label is removed or a policy gains a default. If only their \
        replacements could not run, this is a warning, and the next update that needs such a pod is denied.",
    example: "nodeSelector: {team: doc}   # the nodes have team: docs",
    corrected: "nodeSelector: {team: docs}",
    check,
};

fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    let Some(run) = context.dry_run.filter(|run| run.outcome.verdict == Verdict::Unschedulable) else {
        return Ok(Vec::new());
    };
    let Some(Cause::Limited { most, limit, .. }) = &run.outcome.cause else { return Ok(Vec::new()) };
    let wording = context.wording(run);
    let is_about_selection = limit.as_ref().is_some_and(|limit| limit.reason.nature() == Nature::Selection);
    let mut about_groups = String::new();
    let why = if is_about_selection
        && selected(&run.task)?.is_clear()
        && let Some(why) = wording.only_group_with_labels()?
    {
        why
    } else {
        about_groups = wording.why_no_new_node_helps(limit.as_ref())?;
        wording.limit(limit.as_ref())?
    };
    let replicas = run.task.replicas;
    let is_idle_daemon_set = context.workload().kind == Kind::DaemonSet && run.task.pattern != Pattern::OnePerNode;
    let problem = match (run.is_about_next_pod, most) {
        _ if is_idle_daemon_set => "matches no node, so it runs no pod".into(),
        (false, 0) => "can never be scheduled".into(),
        (false, _) => format!("can never run more than {most} of its {replicas} replicas"),
        (true, 0) => "runs now, but its next pod can never be scheduled".into(),
        (true, _) => format!("runs now, but only {most} of its {replicas} replicas can be replaced"),
    };
    let message = format!("{} {problem}: {} ({}).{about_groups}", context.workload(), why.cause, why.path);
    let mut fix = if context.wants_proposals() { wording.cure_elsewhere(limit.as_ref()) } else { why.fix };
    if has_untrusted_autoscaler(&run.task) {
        fix += " If cluster-autoscaler runs here, ask an administrator to tell placement-guard its namespace.";
    }
    let mut draft = Draft::new(ONLY, why.path, message, fix).resting_on(run.evidence.for_denial.iter());
    if context.wants_proposals() {
        draft.proposals = wording.proposals_for_limit(limit.as_ref(), *most)?;
        // A DaemonSet for nodes that this cluster lacks must not spread to those that it has.
        draft.proposals.retain(|proposal| !is_idle_daemon_set || proposal.departure <= Departure::Guess);
    }
    draft.rests_on_known_nodes =
        !context.workload().is_daemon() && !limit.as_ref().is_some_and(|limit| limit.reason.holds_on_any_node());
    if is_idle_daemon_set && is_for_another_platform(&run.task) {
        return Ok(vec![Draft { at_most: Action::Audit, help: String::new(), proposals: Vec::new(), ..draft }]);
    }
    Ok(vec![draft.only_warning_if(run.is_about_next_pod || is_idle_daemon_set)])
}

/// A chart brings a DaemonSet for each platform, and most clusters have only some of them.
fn is_for_another_platform(task: &Task) -> bool {
    task.pod.nodes.required_requirements().any(|required| {
        let key = successor(&required.key).unwrap_or(&required.key);
        let is_real = required.values.iter().all(|value| is_platform(key, value));
        required.operator == Operator::In
            && is_real
            && task.cluster.nodes.value_count(key) > 0
            && required.values.iter().all(|value| !task.cluster.nodes.has_value(key, value))
    })
}

fn is_platform(key: &str, value: &str) -> bool {
    matches!(
        (key, value),
        (OS, "linux" | "windows") | (ARCH, "amd64" | "arm64" | "arm" | "ppc64le" | "s390x" | "riscv64")
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn sentence(scene: &Scene, replicas: u32, spec: &str) -> String {
        scene.admit(&deployment(replicas, spec)).finding("unschedulable").sentence()
    }

    #[test]
    fn names_the_cause_and_the_fix() {
        let spread = |fields: &str| {
            format!("{{topologySpreadConstraints: [{{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, {fields}}}]}}")
        };
        let specs = [
            (1, "{nodeSelector: {team: doc}}"),
            (1, "{nodeSelector: {taem: docs}}"),
            (1, "{nodeSelector: {team: docs, topology.kubernetes.io/zone: b}}"),
            (1, "{nodeSelector: {node-role.kubernetes.io/control-plane: ''}}"),
            (1, &required_terms("[{matchExpressions: [{key: team, operator: In, values: [finance, opz]}]}]")),
            (1, "{nodeName: worker-3}"),
            (1, "{containers: [{resources: {limits: {memory: 64Gi}}}]}"),
            (1, "{containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}"),
            (5, "{containers: [{resources: {limits: {cpu: 2}}}]}"),
            (3, HOST_PORT),
            (3, ONE_PER_NODE),
            (3, &spread("topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}")),
            (1, &spread("topologyKey: topology.kubernetes.io/zones")),
        ];
        insta::assert_snapshot!(specs.map(|(replicas, spec)| sentence(&Scene::new(), replicas, spec)).join("\n"));
    }

    #[test]
    fn names_what_stands_between_it_and_a_node_group() {
        let scene = Scene::new().with(include_str!("../../examples/node-template.yaml"));
        let tolerating = "nodeSelector: {pool: gpu}, tolerations: [{key: nvidia.com/gpu, operator: Exists}]";
        let with_cpu = |cpu: u32| format!("{tolerating}, containers: [{{resources: {{limits: {{cpu: {cpu}}}}}}}]");
        for (replicas, spec, said) in [
            (1, "nodeSelector: {pool: gpuu}".into(), "Did you mean pool=gpu, which a node group can add?"),
            (
                1,
                "nodeSelector: {pool: gpu, kubernetes.io/arch: arm64}".into(),
                "NodeTemplate gpu can add a node with pool=gpu, but none with kubernetes.io/arch=arm64",
            ),
            (1, "nodeSelector: {pool: gpu, team: docs}".into(), "Remove that, or give NodeTemplate gpu the label."),
            (1, "nodeSelector: {pool: gpu}".into(), "add to its tolerations: {key: nvidia.com/gpu"),
            (1, with_cpu(32), "such a node offers 31"),
            (9, with_cpu(30), "8 of its 9 replicas: only NodeTemplate gpu"),
        ] {
            let text = sentence(&scene, replicas, &format!("{{{spec}}}"));
            assert!(text.contains(said), "{text}");
        }
        assert_eq!(scene.check(&workload("DaemonSet", 0, &format!("{{{tolerating}}}"))).outline(), "pending:");
    }

    #[test]
    fn a_daemon_set_without_nodes_is_idle_and_only_a_likely_mistake_is_warned_of() {
        for (selector, action) in
            [("kubernetes.io/os: windows", "audit"), ("kubernetes.io/os: linx", "warn"), ("team: doc", "warn")]
        {
            let report = Scene::new().admit(&workload("DaemonSet", 0, &format!("{{nodeSelector: {{{selector}}}}}")));
            assert_eq!(report.outline(), format!("unschedulable: unschedulable={action}"));
            assert!(report.findings[0].sentence().starts_with("DaemonSet shop/web matches no node, so it runs no pod"));
        }
    }

    #[test]
    fn compares_a_request_with_a_node_that_the_pod_may_use() {
        let mut large = node("large", "{}", "[{key: dedicated, effect: NoSchedule}]");
        large["status"]["allocatable"]["cpu"] = "8".into();
        let scene = Scene::new().with(&large.to_string());
        let text = sentence(&scene, 1, "{containers: [{resources: {limits: {cpu: 9, memory: 64Gi}}}]}");
        assert!(text.contains("worker-1"), "{text}");
    }

    #[test]
    fn redaction_hides_names_labels_and_taints() {
        let mut scene = Scene::new();
        scene.settings.redacts_nodes = true;
        for spec in [
            "{nodeSelector: {team: doc}}",
            "{nodeName: worker-3}",
            "{nodeSelector: {kubernetes.io/hostname: control}}",
            "{containers: [{resources: {limits: {cpu: 9}}}]}",
        ] {
            let text = sentence(&scene, 1, spec);
            let secrets = ["docs", "worker-1", "worker-2", "node-role"];
            assert!(!secrets.iter().any(|secret| text.contains(secret)), "{text}");
        }
    }

    #[test]
    fn never_suggests_what_a_policy_forbids() {
        let scene =
            Scene::new().with_policy("{require: {forbiddenTaints: [{key: node-role.kubernetes.io/control-plane}]}}");
        assert!(!sentence(&scene, 1, "{nodeSelector: {kubernetes.io/hostname: control}}").contains("operator: Exists"));
    }

    #[test]
    fn blames_the_policy_whose_default_is_at_fault() {
        let scene = Scene::new().with_policy("{defaults: {nodeSelector: {pool: tenant}}}");
        assert!(sentence(&scene, 1, "{}").contains("pool=tenant, added by PlacementPolicy tenants"));
    }
}
