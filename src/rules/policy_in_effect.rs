//! Workloads whose template meets a policy, and that still lack what the policy is for. These only ever warn.

use std::collections::BTreeSet;

use super::context::Context;
use crate::cluster::NodeId;
use crate::model::text::{count, list};
use crate::model::{Conjunction, NodeRules, Str};
use crate::next_pod::own_pods::members;
use crate::policy::Policy;
use crate::policy::requirements::{Violation, violation};
use crate::policy::spec::RequirementName;
use crate::request::Origin;
use crate::scheduler::Task;
use crate::scheduler::filters::node_affinity;
use crate::scheduler::neighbours::Neighbours;
use crate::scheduler::steps::Steps;

/// No action depends on this work, so it spends none of the review's steps, which a trial does not have.
const STEPS: u32 = 300_000;

/// `broken` are the requirements of the policy that the template itself breaks.
pub fn shortcomings(context: &Context, policy: &Policy, broken: &BTreeSet<RequirementName>) -> Vec<Violation> {
    let mut found = Vec::new();
    if !policy.nodes.0.is_empty() && !broken.contains(&RequirementName::Nodes) {
        found.extend(pods_on_other_nodes(context, policy));
    }
    let replicas = context.workload().spec.replicas;
    if replicas > 1 && !context.workload().is_daemon() && !broken.contains(&RequirementName::Spread) {
        for required in policy.require.spread.iter().flatten().filter(|required| required.holds_for(replicas)) {
            found.extend(spread_within_one_domain(context, &required.topology_key.0));
        }
    }
    found
}

/// A pod keeps its node when a policy comes after it, or when the node's labels change.
fn pods_on_other_nodes(context: &Context, policy: &Policy) -> Option<Violation> {
    let nodes = &context.view.cluster.nodes;
    let hosts = nodes_of_staying_pods(context).into_iter().filter_map(|node| nodes.get(node));
    let outside: Vec<_> = hosts.filter(|node| !policy.nodes.matches(&node.labels)).map(|node| &node.name).collect();
    if outside.is_empty() {
        return None;
    }
    let pods = count(outside.len(), "running pod");
    let mut fault = format!("it has {pods} outside the nodes with {}", policy.nodes);
    if !context.view.settings.redacts_nodes {
        fault += &format!(" ({})", list(BTreeSet::from_iter(outside)));
    }
    let fix = "Its next pods keep to those nodes. Make sure that they can be scheduled, and then restart it.";
    Some(violation(RequirementName::Nodes, "running pods", "", fault, fix))
}

/// The node of each pod that stays, so a node may be listed several times.
fn nodes_of_staying_pods(context: &Context) -> Vec<NodeId> {
    if !matches!(context.request.origin, Origin::Cluster | Origin::Successor) {
        return context.dry_run.iter().flat_map(|run| run.task.kept).map(|pod| pod.node).collect();
    }
    let neighbours = Neighbours { cluster: context.view.cluster, steps: &Steps::new(STEPS) };
    let pods = members(neighbours, context.workload()).unwrap_or_default().into_iter();
    pods.filter(|(group, _)| !group.footprint.is_terminating).filter_map(|(_, member)| member.node()).collect()
}

fn spread_within_one_domain(context: &Context, key: &str) -> Option<Violation> {
    let rules = &context.next_pod.pod.nodes;
    let cause = match only_value(rules, key) {
        Some(value) => format!("its nodeSelector and node affinity allow only {key}={value}"),
        None if selects_one_domain(context, key) => format!("all the nodes that it selects have the same {key}"),
        None => return None,
    };
    let fault = format!("it must spread its replicas over {key}, but {cause}, so its spread has no effect");
    let path = if rules.selector.0.is_empty() { "affinity.nodeAffinity" } else { "nodeSelector" };
    let fix = format!("Let it run on nodes with more than one {key}.");
    Some(violation(RequirementName::Spread, format!("{key} one domain"), path, fault, fix))
}

/// The one value that the rules allow for this label, whatever nodes exist.
fn only_value(rules: &NodeRules, key: &str) -> Option<Str> {
    let selector = Conjunction::of(&rules.selector.0);
    let mut values = BTreeSet::new();
    if rules.required.is_none() {
        values.extend(selector.allowed(key).finite()?.iter().take(2).cloned());
    }
    for term in rules.terms().iter().filter(|term| !term.is_void()) {
        values.extend(selector.and(&term.expressions).allowed(key).finite()?.iter().take(2).cloned());
    }
    if values.len() == 1 { values.pop_first() } else { None }
}

/// Where the cluster has only one domain, no selector is to blame.
fn selects_one_domain(context: &Context, key: &str) -> bool {
    let nodes = &context.view.cluster.nodes;
    let Some(run) = context.dry_run else { return false };
    if nodes.value_count(key) < 2 {
        return false;
    }
    let selected = node_affinity::selected(&Task { steps: &Steps::new(STEPS), ..run.task });
    selected.is_ok_and(|selected| nodes.topology(key).domains_meeting(&selected) == 1)
}

#[cfg(test)]
mod tests {
    use crate::request::Origin;
    use crate::testing::*;

    const POOL: &str = "{defaults: {nodeSelector: {team: docs}}, require: {nodes: {matchLabels: {team: docs}}}, denyControllerPods: true}";

    #[test]
    fn pods_that_are_older_than_their_policy_get_a_warning_until_they_are_replaced() {
        let web = deployment(2, "{}");
        let scene = Scene::new().running(&web, &["worker-1", "worker-2"]).with_policy(POOL);
        let stored = scene.review(None, &web, Origin::Cluster);
        assert_eq!(stored.outline(), "fits: policy=warn");
        let finding = stored.finding("policy");
        assert!(finding.message.contains("1 running pod outside the nodes with team=docs (worker-2)"), "{finding:?}");
        assert!(finding.help.contains("Make sure that they can be scheduled, and then restart it."), "{finding:?}");
        assert!(!finding.would_be_denied && !finding.policy.as_ref().unwrap().refuses_pods);
        assert_eq!(scene.update(&web, &deployment(3, "{}")).outline(), "fits: policy=warn");
        assert_eq!(scene.update(&web, &with_new_image(&web)).outline(), "fits:");
        let inside = Scene::new().running(&web, &["worker-1", "worker-1"]).with_policy(POOL);
        assert_eq!(inside.review(None, &web, Origin::Cluster).outline(), "fits:");
    }

    #[test]
    fn a_spread_that_is_held_to_one_zone_gets_a_warning() {
        let scene = Scene::new().with_policy("{require: {spread: [{topologyKey: topology.kubernetes.io/zone}]}}");
        let in_zones = |zones: &[&str]| {
            let term = |zone| {
                format!("{{matchExpressions: [{{key: topology.kubernetes.io/zone, operator: In, values: [{zone}]}}]}}")
            };
            let terms: Vec<String> = zones.iter().map(term).collect();
            format!("affinity: {{nodeAffinity: {{REQUIRED: {{nodeSelectorTerms: [{}]}}}}}}", terms.join(","))
        };
        for (replicas, rules, expected) in [
            (2, "nodeSelector: {topology.kubernetes.io/zone: a}", "fits: policy=warn"),
            (2, &in_zones(&["a", "a"]), "fits: policy=warn"),
            (2, "nodeSelector: {team: docs}", "fits: policy=warn"),
            (2, &in_zones(&["a", "b"]), "fits:"),
            (2, "nodeSelector: {kubernetes.io/os: linux}", "fits:"),
            (1, "nodeSelector: {topology.kubernetes.io/zone: a}", "fits:"),
        ] {
            let spread = "topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1,
                whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: web}}}]";
            let report = scene.admit(&deployment(replicas, &format!("{{{rules}, {spread}}}")));
            assert_eq!(report.outline(), expected, "{rules}");
        }
    }
}
