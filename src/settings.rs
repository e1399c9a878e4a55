//! What the administrator configures, and who is asking.

use std::time::Duration;

use serde_json::Value;

use crate::model::workload::group_of;
use crate::model::{BuiltIn, CustomKinds, Json};
use crate::policy::assumptions::Assumed;
use crate::scheduler::Assumptions;

/// The service accounts, in kube-system, of the controllers that make pods or the objects that make them.
const BUILT_IN_CONTROLLERS: [&str; 7] = [
    "deployment-controller",
    "replicaset-controller",
    "replication-controller",
    "statefulset-controller",
    "daemon-set-controller",
    "job-controller",
    "cronjob-controller",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// Deny, warn and patch
    #[default]
    Enforce,
    /// Downgrade every denial to a warning
    Warn,
    /// Allow silently and patch nothing; only log, count and leave audit annotations
    Audit,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub mode: Mode,
    pub assumptions: Assumptions,
    /// How long a node counts as new after it joins, and as replaceable after it leaves.
    pub node_grace: Duration,
    pub custom_kinds: CustomKinds,
    pub exempt_users: Vec<String>,
    pub exempt_groups: Vec<String>,
    pub controller_users: Vec<String>,
    pub redacts_nodes: bool,
    /// Nobody will look at where the replicas land, which is most of the work of a review.
    pub skips_scoring: bool,
    /// What other webhooks do to every pod.
    pub assumed: Assumed,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct User<'a> {
    pub name: &'a str,
    pub groups: &'a [String],
}

impl Settings {
    pub fn exempts(&self, user: User) -> bool {
        self.exempt_users.iter().any(|name| name == user.name)
            || user.groups.iter().any(|group| self.exempt_groups.contains(group))
    }

    /// The pending pods of a scale-up are what brings new nodes, and an autoscaler has nobody to read a denial.
    pub fn may_be_autoscaler(&self, user: User) -> bool {
        user.name.starts_with("system:serviceaccount:") || self.is_controller(user)
    }

    /// Kubelets, controllers and other programs, none of which reads a warning. The chart does not even send their edits of nodes.
    pub fn is_automation(&self, user: User) -> bool {
        let is_platform =
            user.name.starts_with("system:") || user.name.starts_with("eks:") || user.name == "aksService";
        is_platform && user.name != "system:admin" || self.is_controller(user)
    }

    /// An owner reference can be forged, so only the user shows that a controller is at work. A kubelet makes mirror pods.
    pub fn is_controller(&self, user: User) -> bool {
        is_built_in_controller(user) || user.name.starts_with("system:node:") || self.is_listed_controller(user)
    }

    /// Whether to believe the owner reference of a stored object, of which nobody knows any more who wrote it.
    pub fn believes_owner(&self, reference: &Value, of_kind: &str) -> bool {
        let kind = reference["kind"].text();
        match BuiltIn::find(group_of(reference["apiVersion"].text()), kind) {
            Some(_) => matches!((kind, of_kind), ("Deployment", "ReplicaSet") | ("CronJob", "Job") | (_, "Pod")),
            // Other projects' DaemonSets and Jobs make only pods, and an exception does not tell them from Kubernetes' own.
            None => !self.controller_users.is_empty() && (of_kind == "Pod" || BuiltIn::find("", kind).is_none()),
        }
    }

    pub fn is_listed_controller(&self, user: User) -> bool {
        self.controller_users.iter().any(|name| name == user.name)
    }
}

pub fn is_built_in_controller(user: User) -> bool {
    let account = user.name.strip_prefix("system:serviceaccount:kube-system:");
    account.is_some_and(|account| BUILT_IN_CONTROLLERS.contains(&account))
        || user.name == "system:kube-controller-manager"
}
