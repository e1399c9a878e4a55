//! A DaemonSet's pods stay as long as their nodes do, so nobody is told to wait for them to leave.
//!
//! The verdict still counts on their room, since someone may change or delete the DaemonSet.

use std::collections::{BTreeMap, BTreeSet};

use super::Wording;
use crate::cluster::pod_index::Group;
use crate::cluster::{NodeId, NodeSet};
use crate::model::Str;
use crate::model::text::list;
use crate::scheduler::ceiling::{self, Surroundings};
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::{OwnPod, Task};

/// Enough for ten DaemonSets on each of five thousand nodes. Past these steps, no DaemonSet is blamed.
const STEPS: u32 = 2_000_000;

impl Wording<'_> {
    /// A sentence on the DaemonSets that would keep a replica off these nodes even if all other pods left.
    pub fn daemons_in_the_way(&self, nodes: &NodeSet) -> WithinSteps<Option<String>> {
        // A daemon has advice of its own, and must not be told that its own pods are in its way.
        if self.is_daemon {
            return Ok(None);
        }
        let names = self.task.attempt(STEPS, |task| self.blocking_daemon_sets(task, nodes))?.unwrap_or_default();
        if names.is_empty() {
            return Ok(None);
        }
        Ok(Some(format!("The pods of {} are in its way, and do not leave.", list(names))))
    }

    fn blocking_daemon_sets(&self, task: &Task, nodes: &NodeSet) -> WithinSteps<BTreeSet<String>> {
        let daemon_sets = daemon_sets(task)?;
        if daemon_sets.is_empty() {
            return Ok(BTreeSet::new());
        }
        let siblings = self.siblings_outside(task)?;
        let all: Vec<&Group> = daemon_sets.values().flatten().copied().collect();

        // Most workloads would fit on a few nodes even with every daemon on each, which spares a visit to all the pods.
        let few: NodeSet = nodes.ones().take(task.missing_replicas() as usize).collect();
        task.steps.charge(all.len() * few.count_ones(..) * cost::VISIT)?;
        let mut crowd = bound_pods(task, &siblings)?;
        crowd.extend(all.iter().flat_map(|group| few.ones().map(|node| pod_on(group, node))));
        let others = task.cluster.nodes.all_but(&few);
        if room(task, nodes, Surroundings { pods: &crowd, closed: Some(&others) })? == needed(task) {
            return Ok(BTreeSet::new());
        }

        let room_beside = |daemons: &[&Group]| {
            let pods = bound_pods(task, &[daemons, &siblings].concat())?;
            room(task, nodes, Surroundings { pods: &pods, closed: None })
        };
        let without_daemons = room_beside(&[])?;
        if room_beside(&all)? >= without_daemons {
            return Ok(BTreeSet::new());
        }
        let mut blamed = Vec::new();
        for (daemon_set, groups) in &daemon_sets {
            if room_beside(groups)? < without_daemons {
                blamed.push(daemon_set);
            }
        }
        // Where no DaemonSet is in the way by itself, their sum is.
        if blamed.is_empty() {
            blamed.extend(daemon_sets.keys());
        }
        Ok(blamed.into_iter().map(|(namespace, name)| self.holder_name((namespace, "DaemonSet", name))).collect())
    }

    /// The task for one replacement has none of the workload's other pods, which stay too unless they are a Job's.
    fn siblings_outside<'t>(&self, task: &Task<'t>) -> WithinSteps<Vec<&'t Group>> {
        let has_own_pods = !task.kept.is_empty() || !task.leaving.is_empty();
        let Some(selector) = task.siblings else { return Ok(Vec::new()) };
        if has_own_pods || self.workload.kind.is_job() {
            return Ok(Vec::new());
        }
        let mut groups = task.neighbours().in_namespace(&task.pod.footprint.namespace, selector)?;
        groups.retain(|group| !group.footprint.is_terminating);
        Ok(groups)
    }
}

/// The pods of each DaemonSet, by its namespace and name.
pub fn daemon_sets<'t>(task: &Task<'t>) -> WithinSteps<BTreeMap<(&'t Str, &'t Str), Vec<&'t Group>>> {
    let mut daemon_sets = BTreeMap::<_, Vec<_>>::new();
    for group in task.cluster.pods.namespaces().flat_map(|(_, pods)| pods.groups()) {
        task.steps.charge(cost::VISIT)?;
        let pod = &group.footprint;
        if let Some(owner) = &pod.owner
            && owner.kind == "DaemonSet"
            && !pod.is_terminating
        {
            daemon_sets.entry((&pod.namespace, &owner.name)).or_default().push(group);
        }
    }
    Ok(daemon_sets)
}

fn pod_on(group: &Group, node: NodeId) -> OwnPod<'_> {
    OwnPod { footprint: &group.footprint, node, ordinal: None, is_ready: true }
}

fn bound_pods<'t>(task: &Task, groups: &[&'t Group]) -> WithinSteps<Vec<OwnPod<'t>>> {
    task.steps.charge(groups.iter().map(|group| group.members.len() * cost::VISIT).sum())?;
    Ok(groups.iter().flat_map(|group| group.nodes().map(|node| pod_on(group, node))).collect())
}

fn needed(task: &Task) -> u64 {
    task.missing_replicas().min(task.places_needed())
}

/// How many of the needed replicas could be added. Room elsewhere counts only if one of `nodes` could take a replica too.
fn room(task: &Task, nodes: &NodeSet, around: Surroundings) -> WithinSteps<u64> {
    let ceiling = ceiling::beside(task, task.leaving, around)?;
    Ok(if ceiling.eligible.is_disjoint(nodes) { 0 } else { ceiling.replicas.min(needed(task)) })
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    const WORKERS: [&str; 2] = ["worker-1", "worker-2"];
    const BLAMES_AGENT: &str = "The pods of DaemonSet system/agent are in its way, and do not leave.";

    fn with_daemon_set(mut scene: Scene, name: &str, nodes: &[&str], spec: &str) -> Scene {
        for node in nodes {
            let metadata = format!(
                "{{name: {name}-{node}, namespace: system, labels: {{app: {name}}}, \
                ownerReferences: [{{kind: DaemonSet, name: {name}, controller: true}}]}}"
            );
            scene = scene.with_pod(&metadata, node, spec);
        }
        scene
    }

    fn cpu(amount: &str) -> String {
        sized(&format!("{{requests: {{cpu: {amount}}}}}"))
    }

    fn repelling(app: &str) -> String {
        ONE_PER_NODE.replace("app: web}}", &format!("app: {app}}}}}, namespaces: [shop, system]"))
    }

    fn help(scene: &Scene, replicas: u32, spec: &str) -> String {
        let report = scene.check(&deployment(replicas, spec));
        assert_eq!(report.outline(), "pending: pending=warn");
        report.finding("pending").help.clone()
    }

    #[test]
    fn names_the_daemon_set_whatever_it_holds() {
        for (of_daemon, replicas, of_workload) in [
            (cpu("300m"), 1, cpu("4")),
            (cpu("300m"), 3, cpu("2")),
            (sized("{requests: {memory: 1Gi}}"), 1, sized("{requests: {memory: 8Gi}}")),
            (HOST_PORT.into(), 1, HOST_PORT.into()),
            ("{}".into(), 1, repelling("agent")),
            (repelling("web"), 1, "{}".into()),
        ] {
            let scene = with_daemon_set(Scene::new(), "agent", &WORKERS, &of_daemon);
            let help = help(&with_daemon_set(scene, "harmless", &WORKERS, "{}"), replicas, &of_workload);
            assert!(help.starts_with(BLAMES_AGENT), "{of_workload}: {help}");
        }
    }

    #[test]
    fn a_daemon_holds_a_place_for_a_pod() {
        let scene = with_daemon_set(Scene::new(), "agent", &WORKERS, "{}");
        assert!(help(&scene, 219, "{}").starts_with(BLAMES_AGENT));
    }

    #[test]
    fn a_daemon_set_may_fill_the_domain_that_a_spread_needs() {
        let scene = with_daemon_set(Scene::new(), "agent", &["worker-1"], &cpu("4"));
        let spread = "{topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, \
            whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}], ";
        assert!(help(&scene, 2, &cpu("1").replacen('{', spread, 1)).starts_with(BLAMES_AGENT));
    }

    #[test]
    fn names_all_that_are_in_the_way_only_together() {
        let scene = with_daemon_set(Scene::new(), "agent", &WORKERS, &cpu("600m"));
        let help = help(&with_daemon_set(scene, "logs", &WORKERS, &cpu("600m")), 1, &cpu("3"));
        assert!(help.starts_with("The pods of DaemonSet system/agent, DaemonSet system/logs are"), "{help}");
    }

    #[test]
    fn waiting_is_still_advised_where_another_pod_holds_the_room() {
        let scene = with_daemon_set(Scene::new(), "agent", &["worker-1"], &cpu("2"));
        let scene = scene.with_pod("{name: other}", "worker-2", &cpu("2"));
        assert!(help(&scene, 1, &cpu("3")).starts_with("Wait for other pods to leave"));
    }

    #[test]
    fn a_tenant_learns_no_name_from_another_namespace() {
        let scene = with_daemon_set(Scene::new(), "agent", &WORKERS, &cpu("300m"));
        let sentence = scene.admit(&deployment(1, &cpu("4"))).finding("pending").sentence();
        assert!(sentence.contains("a DaemonSet of another namespace"), "{sentence}");
        assert!(!sentence.contains("agent") && !sentence.contains("system"), "{sentence}");
    }
}
