use super::context::Context;
use super::{Draft, ONLY, Rule, quota, remedy};
use crate::dry_run::Rollout;
use crate::model::text::count;
use crate::model::{Action, Category, Strategy};
use crate::scheduler::rollout::RolloutProgress;
use crate::scheduler::steps::WithinSteps;

pub static RULE: Rule = Rule {
    id: "rollout-deadlock",
    default: Action::Deny,
    category: Category::Deadlock,
    summary: "A rollout that can never finish.",
    explanation: "With up to three replicas, a Deployment by default removes no old pod until a new one runs. If \
        the old pods hold every place that a new one could take, through anti-affinity, a host port, their size or \
        a quota, it hangs for ever. An update that starts such a rollout is denied, even if only the image \
        changed. A workload whose next update will hang gets a warning.\n\n\
        The rollout of a Deployment, a StatefulSet or a DaemonSet is simulated as its controller would run it. \
        Templates are compared by meaning, so writing out a default is no change. It is denied only if every order \
        of removals and placements gets stuck, even with the other workloads gone. In a large workload, only a \
        rollout that cannot make its first move is found. Paused workloads, `OnDelete` and custom resources have \
        no rollout to simulate.",
    example: "\
nodeSelector: {team: docs}   # one node
containers:
- ports: [{containerPort: 80, hostPort: 80}]",
    corrected: "\
nodeSelector: {team: docs}
containers:
- ports: [{containerPort: 80}]   # or keep the port, and set maxUnavailable: 1",
    check,
};

fn check(context: &Context) -> WithinSteps<Vec<Draft>> {
    Ok(quota::hangs(context).into_iter().chain(on_nodes(context)).collect())
}

fn on_nodes(context: &Context) -> Option<Draft> {
    let run = context.dry_run?;
    let strategy = context.workload().spec.strategy;
    let (problem, obstacle, remedy) = match &run.rollout {
        Some(Rollout::Started { progress: RolloutProgress::Deadlock(stall), remedy }) => {
            let problem = match stall.placed.len() {
                0 => "has a rollout that hangs".to_owned(),
                pods => format!("has a rollout that hangs after {}", count(pods, "pod")),
            };
            (problem, stall.obstacle.as_ref(), *remedy)
        }
        Some(Rollout::Latent { obstacle, remedy }) => ("will hang on its next update".into(), Some(obstacle), *remedy),
        _ => return None,
    };
    let allowance = match strategy {
        Strategy::Rolling { unavailable: 0, .. } => "maxUnavailable works out to 0, so no old pod leaves first",
        Strategy::Rolling { unavailable, .. } => {
            &format!("maxUnavailable works out to {unavailable}, so too few old pods leave first")
        }
        Strategy::NodeSurge => "with maxSurge, the new pod must start beside the old one",
        _ => "its pods are replaced one at a time",
    };
    let path = if matches!(strategy, Strategy::Rolling { .. }) { "spec.strategy" } else { "spec.updateStrategy" };
    let fix = remedy::advice(strategy, remedy);
    let message =
        format!("{} {problem}: {}, and {allowance}.", context.workload(), context.wording(run).old_pods(obstacle));
    let is_latent = matches!(run.rollout, Some(Rollout::Latent { .. }));
    let draft = Draft::new(ONLY, path, message, fix)
        .proposing(context, || remedy::proposals(strategy, remedy))
        .with_help_beside_fixes(context, String::new);
    Some(draft.resting_on(run.evidence.for_denial.iter()).only_warning_if(is_latent))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    /// Each zone must lose all of its old pods before it takes a new one.
    const APART_FROM_OTHER_REVISIONS: &str =
        "{affinity: {podAntiAffinity: {REQUIRED: [{topologyKey: topology.kubernetes.io/zone,
        labelSelector: {matchLabels: {app: web}}, mismatchLabelKeys: [pod-template-hash]}]}}}";

    #[test]
    fn the_strategy_that_it_gives_works() {
        let old = deployment(2, ONE_PER_NODE);
        let scene = Scene::new().running(&old, &["worker-1", "worker-2"]);
        let mut new = with_new_image(&old);
        let report = scene.update(&old, &new);
        assert_eq!(report.outline(), "unschedulable: rollout-deadlock=deny");
        assert!(report.findings[0].help.contains("maxUnavailable: 1"));
        new["spec"]["strategy"] = yaml("{rollingUpdate: {maxUnavailable: 1}}");
        assert_eq!(scene.update(&old, &new).outline(), "fits:");
    }

    #[test]
    fn one_old_pod_leaving_may_not_be_enough() {
        let sized = |cpu: u32| {
            let mut workload = deployment(4, &format!("{{containers: [{{resources: {{requests: {{cpu: {cpu}}}}}}}]}}"));
            workload["spec"]["strategy"] = yaml("{rollingUpdate: {maxUnavailable: 1, maxSurge: 0}}");
            workload
        };
        let old = sized(2);
        let mut new = sized(3);
        new["spec"]["replicas"] = 2.into();
        let scene = Scene::new().running(&old, &["worker-1", "worker-1", "worker-2", "worker-2"]);
        assert_eq!(scene.update(&old, &new).outline(), "fits:");

        let old = sized(1);
        let mut new = sized(1);
        new["spec"]["template"]["spec"]["affinity"] = yaml(ONE_PER_NODE)["affinity"].take();
        let four_nodes =
            Scene::of(&["a", "b", "c", "d"].map(|name| node(name, "{topology.kubernetes.io/zone: z}", "[]")));
        assert_eq!(four_nodes.clone().running(&old, &["a", "a", "b", "b"]).update(&old, &new).outline(), "fits:");
        new["spec"]["template"]["spec"]["affinity"] = yaml(APART_FROM_OTHER_REVISIONS)["affinity"].take();
        let report = four_nodes.running(&old, &["a", "a", "b", "b"]).update(&old, &new);
        assert_eq!(report.finding("rollout-deadlock").help, "Set spec.strategy.type: Recreate.");
    }

    #[test]
    fn neither_an_undecided_search_nor_one_lucky_order_is_a_remedy() {
        for (pods_per_zone, max_unavailable) in [(30, 2), (2, 1)] {
            let mut old = deployment(2 * pods_per_zone, APART_FROM_OTHER_REVISIONS);
            old["spec"]["strategy"] =
                yaml(&format!("{{rollingUpdate: {{maxSurge: 0, maxUnavailable: {max_unavailable}}}}}"));
            let scene = Scene::new().running(&old, &["worker-1", "worker-2"].repeat(pods_per_zone as usize));
            let help = scene.update(&old, &with_new_image(&old)).finding("rollout-deadlock").help.clone();
            // Two of four could empty a zone, but the controller takes one from each.
            let works = if pods_per_zone == 2 { "maxUnavailable: 3," } else { "Set spec.strategy.type: Recreate." };
            assert!(help.contains(works), "{help}");
        }
    }

    #[test]
    fn recreate_is_not_advised_while_the_new_pods_would_wait() {
        let old = deployment(2, HOST_PORT);
        let scene = Scene::new().running(&old, &["worker-1", "worker-2"]).with(
            "{apiVersion: v1, kind: Node, metadata: {name: worker-2}, spec: {unschedulable: true}, status: {allocatable: {pods: 9}}}",
        );
        let help = scene.update(&old, &with_new_image(&old)).finding("rollout-deadlock").help.clone();
        assert!(help.starts_with("Make room first") && help.ends_with("maxUnavailable: 1."), "{help}");
    }

    #[test]
    fn a_rollout_that_only_waits_gets_tested_advice_too() {
        let old = deployment(1, HOST_PORT);
        let scene = Scene::new().running(&old, &["worker-1"]).with_pod("{name: other}", "worker-2", HOST_PORT);
        assert!(scene.update(&old, &with_new_image(&old)).finding("pending").help.contains("maxUnavailable: 1"));
    }

    #[test]
    fn a_spare_place_counts_only_if_the_next_revision_may_take_it() {
        let outline = |keys: &str| {
            let term =
                format!("{{topologyKey: kubernetes.io/hostname, labelSelector: {{matchLabels: {{app: web}}}}{keys}}}");
            let affinity = format!("affinity: {{podAntiAffinity: {{REQUIRED: [{term}]}}}}");
            [format!("{{{affinity}}}"), format!("{{nodeSelector: {{team: docs}}, {affinity}}}")]
                .map(|spec| Scene::new().admit(&deployment(1, &spec)).outline().contains("rollout-deadlock=warn"))
        };
        assert_eq!(outline(""), [false, true]);
        assert_eq!(outline(", mismatchLabelKeys: [pod-template-hash]"), [false, true]);
        assert_eq!(outline(", matchLabelKeys: [pod-template-hash]"), [false, false]);
    }

    #[test]
    fn the_node_of_an_earlier_templates_pod_is_no_spare_place() {
        let mut old = deployment(2, HOST_PORT);
        old["spec"]["strategy"] = yaml("{rollingUpdate: {maxUnavailable: 1}}");
        let scene = Scene::new().running(&old, &["worker-1"]);
        let scene = scene.with_pod("{name: web-v0-a, labels: {app: web, pod-template-hash: v0}}", "worker-2", "{}");
        assert_eq!(scene.update(&old, &deployment(2, HOST_PORT)).outline(), "fits: rollout-deadlock=warn");
    }

    #[test]
    fn a_spare_place_may_be_owed_to_other_pods_that_the_spread_counts() {
        let spec = "{topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname,
            whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]}";
        let scene = Scene::of(&[node("a", "{}", "[]"), node("b", "{}", "[{key: reserved, effect: NoSchedule}]")]);
        assert_eq!(scene.admit(&deployment(1, spec)).outline(), "fits: rollout-deadlock=warn");
        let scene = scene.with_pod("{name: other, labels: {app: web}}", "b", "{}");
        assert_eq!(scene.admit(&deployment(1, spec)).outline(), "fits:");
    }

    #[test]
    fn an_update_between_two_revisions_only_warns() {
        let old = deployment(2, ONE_PER_NODE);
        let scene = Scene::new().running(&old, &["worker-1", "worker-2"]);
        let scene = scene.with_pod("{name: web-v2-a, labels: {app: web, pod-template-hash: v2}}", "", ONE_PER_NODE);
        assert_eq!(scene.update(&old, &with_new_image(&old)).outline(), "unschedulable: rollout-deadlock=warn");
    }

    #[test]
    fn a_pause_starts_no_rollout_and_resuming_does() {
        let old = deployment(2, HOST_PORT);
        let scene = Scene::new().running(&old, &["worker-1", "worker-2"]);
        let mut paused = with_new_image(&old);
        let resumed = with_new_image(&old);
        paused["spec"]["paused"] = true.into();
        assert!(scene.update(&old, &paused).is_allowed());
        paused["status"] = yaml("{replicas: 2}");
        assert_eq!(scene.update(&paused, &resumed).outline(), "unschedulable: rollout-deadlock=deny");
    }
}
