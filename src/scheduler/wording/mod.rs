//! What a filter needs in order to put its reasons into the author's terms.

mod daemons;
mod labels;
mod new_nodes;
mod staying;

pub(super) use self::staying::daemon_sets;
use super::Task;
use super::preemption::{HIGHEST_USER_PRIORITY, has_victims};
use super::reason::Rejection;
use super::steps::WithinSteps;
use crate::cluster::NodeSet;
use crate::model::text::count;
use crate::model::{Additions, Audience, FieldPath, RawWorkload};
use crate::policy::Policy;

#[derive(Clone, Debug)]
pub struct Explanation {
    pub path: FieldPath,
    /// A clause, without a capital or a full stop.
    pub cause: String,
    pub fix: String,
}

pub struct Wording<'a> {
    pub task: Task<'a>,
    /// The author's object, which gives the paths.
    pub workload: RawWorkload<'a>,
    /// What the author calls the number of pods.
    pub count_field: &'a str,
    pub additions: &'a Additions,
    /// Nothing that these policies forbid is suggested.
    pub policies: &'a [&'a Policy],
    pub redacts_nodes: bool,
    pub audience: Audience,
    /// The workload is a DaemonSet, or a pod of one.
    pub is_daemon: bool,
}

impl Wording<'_> {
    /// `field` is under the pod's spec.
    pub fn explanation(
        &self,
        field: impl Into<FieldPath>,
        cause: impl Into<String>,
        fix: impl Into<String>,
    ) -> Explanation {
        Explanation { path: self.workload.spec_path(field), cause: cause.into(), fix: fix.into() }
    }

    /// `namespace/name` of a pod or its workload, unless the audience may not know of it.
    pub fn visible_name(&self, namespace: &str, name: &str) -> Option<String> {
        self.audience.may_see(namespace, &self.task.pod.footprint.namespace).then(|| format!("{namespace}/{name}"))
    }

    /// What keeps further replicas off the existing nodes for good.
    pub fn limit(&self, limit: Option<&Rejection>) -> WithinSteps<Explanation> {
        let Some(limit) = limit else {
            return Ok(self.explanation("", "no node meets all of its constraints", "Relax one of them."));
        };
        self.daemon_on_sandboxes(limit).map_or_else(|| limit.reason.explain_limit(self, &limit.nodes), Ok)
    }

    /// What can lift the limit, other than an edit of the workload.
    pub fn cure_elsewhere(&self, limit: Option<&Rejection>) -> String {
        limit.map(|limit| limit.reason.cure_elsewhere(self, &limit.nodes)).unwrap_or_default()
    }

    /// What keeps a replica waiting for now.
    pub fn wait(&self, obstacle: Option<&Rejection>) -> WithinSteps<Explanation> {
        let Some(obstacle) = obstacle else {
            let cause = "no node meets all of its constraints at the moment";
            return Ok(self.explanation("", cause, "It starts when one does."));
        };
        self.daemon_on_sandboxes(obstacle).map_or_else(|| obstacle.reason.explain_wait(self, &obstacle.nodes), Ok)
    }

    /// What the old pods of a rollout deny to a new one.
    pub fn old_pods(&self, obstacle: Option<&Rejection>) -> String {
        let clause = obstacle.and_then(|obstacle| obstacle.reason.explain_old_pods(self));
        clause.unwrap_or_else(|| "the old pods leave no node for a new one".into())
    }

    /// The advice where other pods are in the way on `nodes`. `change` is what the author could do, short of adding a node.
    pub(super) fn wait_or(&self, nodes: &NodeSet, change: Option<&str>) -> WithinSteps<String> {
        let waiting = || format!("Wait for other pods to leave, or {}.", change.unwrap_or("add a node"));
        Ok(self.instead_of_waiting(nodes, change)?.unwrap_or_else(waiting))
    }

    /// The advice where the pods that are in the way on `nodes` will not leave by themselves, or need not.
    pub fn instead_of_waiting(&self, nodes: &NodeSet, change: Option<&str>) -> WithinSteps<Option<String>> {
        let pod = self.task.pod;
        let change = match change {
            Some(change) if self.is_daemon => format!("{change}, or keep it off those nodes"),
            None if self.is_daemon => "keep it off those nodes".into(),
            _ => change.unwrap_or("add a node").into(),
        };
        let preempts_at = |priority: i64| has_victims(&self.task, priority, nodes, self.is_daemon);
        Ok(Some(if pod.may_preempt && preempts_at(pod.footprint.priority)? {
            format!("The scheduler may preempt pods of lower priority for it. Otherwise {change}.")
        } else if self.is_daemon && preempts_at(HIGHEST_USER_PRIORITY)? {
            format!(
                "Give it a priorityClassName that outranks the pods there, so that it preempts them. Otherwise {change}."
            )
        } else if self.is_daemon {
            format!("Its pods cannot go elsewhere, so {change}.")
        } else if let Some(daemons) = self.daemons_in_the_way(nodes)? {
            format!("{daemons} Instead of waiting, {change}.")
        } else {
            return Ok(None);
        }))
    }

    /// `path` is that of a rule whose topology key the nodes lack.
    pub(super) fn missing_topology_key(&self, path: &FieldPath, key: &str) -> Explanation {
        let field = path.field("topologyKey");
        let general_fix = "Use a key that the nodes have, or make the rule a preference.";
        if self.task.cluster.nodes.value_count(key) > 0 {
            return self.explanation(field, format!("no node that it may use has the label {key}"), general_fix);
        }
        let fix = self.key_hint(key).unwrap_or(general_fix.into());
        self.explanation(field, format!("no node has the label {key}"), fix)
    }
}

pub(super) fn usable_nodes(nodes: &NodeSet) -> String {
    count(nodes.count_ones(..), "usable node")
}
