//! What a review concludes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What happens because of a finding, from the mildest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Action {
    Ignore,
    Audit,
    Warn,
    Deny,
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ignore => "ignore",
            Self::Audit => "audit",
            Self::Warn => "warn",
            Self::Deny => "deny",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    Fits,
    Pending,
    Unschedulable,
    Unknown,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Fits => "fits",
            Self::Pending => "pending",
            Self::Unschedulable => "unschedulable",
            Self::Unknown => "unknown",
        }
    }
}

/// What a finding comes to, which decides when it only warns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    /// A policy is broken. Only the policy's own exemptions soften it.
    Policy,
    /// The object is malformed.
    Syntax,
    /// No cluster could run its pods.
    Contradiction,
    /// The API server will refuse its pods.
    Rejected,
    /// This cluster can never run some replicas.
    Unschedulable,
    /// Replicas wait.
    Pending,
    /// A rollout hangs.
    Deadlock,
    /// The pods run, though probably not as meant.
    Lint,
}

impl Category {
    /// Whether the scheduler's own summary belongs beside it.
    pub fn is_about_fit(self) -> bool {
        matches!(self, Self::Unschedulable | Self::Pending | Self::Deadlock)
    }

    pub fn keeps_pods_from_running(self) -> bool {
        self.is_about_fit() || matches!(self, Self::Contradiction | Self::Rejected)
    }
}

/// Why a finding's action is milder than its rule's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Softening {
    /// No pod would wait for it.
    NoReplicas,
    BeingDeleted,
    /// The update may be a rollback.
    MidRollout,
    /// It goes back to a template that the workload has had.
    Rollback,
    /// It may do so, and the workload's revisions cannot be listed.
    MayBeRollback,
    /// Applying it may leave the stored template as it is.
    MayBeUnchanged,
    /// The stored object has the same fault, or one as bad.
    NoWorse,
    /// A controller sent it, which must be able to replace pods.
    Controller,
    /// A custom resource owns it.
    Operator,
    /// A service account or a controller only adds replicas.
    Autoscaler,
    /// It does not hold at the minimum of the workload's autoscaler.
    MayScaleDown,
    /// It rests on an object that the workload's own release may be about to change.
    SameRelease,
    /// It holds on some releases of Kubernetes, and the cluster's may be another.
    UnknownVersion,
    /// It rests on what was added to the existing pods, which the next ones may not get.
    Injected,
    /// It rests on something that the view may lack.
    IncompleteView,
    ExemptUser,
    Mode,
}

impl Softening {
    /// A clause for the user, where the finding alone would leave them wondering.
    pub fn explanation(self) -> Option<&'static str> {
        match self {
            Self::MayBeUnchanged => Some("something else has edited the stored template, so this may change nothing"),
            Self::Rollback => Some("it goes back to an earlier revision"),
            Self::MayBeRollback => Some("it may be a rollback, and the workload's revisions could not be listed"),
            Self::MayScaleDown => Some("its autoscaler may lower the replicas far enough"),
            Self::SameRelease => Some("the rest of its own release may be about to change this"),
            Self::UnknownVersion => Some("releases of Kubernetes differ in this, and the cluster's may let it run"),
            Self::Injected => Some("its next pods may not get what was added to the existing ones"),
            _ => None,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::NoReplicas => "no-replicas",
            Self::BeingDeleted => "being-deleted",
            Self::MidRollout => "mid-rollout",
            Self::Rollback => "rollback",
            Self::MayBeRollback => "may-be-rollback",
            Self::MayBeUnchanged => "may-be-unchanged",
            Self::NoWorse => "no-worse",
            Self::Controller => "controller",
            Self::Operator => "operator",
            Self::Autoscaler => "autoscaler",
            Self::MayScaleDown => "may-scale-down",
            Self::SameRelease => "same-release",
            Self::UnknownVersion => "unknown-version",
            Self::Injected => "injected",
            Self::IncompleteView => "incomplete-view",
            Self::ExemptUser => "exempt-user",
            Self::Mode => "mode",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub rule: &'static str,
    pub category: Category,
    pub action: Action,
    pub softened: Option<Softening>,
    /// The field, as the API server would name it.
    pub path: String,
    /// The cause, on one line.
    pub message: String,
    /// The fix, on one line.
    pub help: String,
}

impl Finding {
    pub fn sentence(&self) -> String {
        format!("{} {}", self.message, self.help).trim_end().to_owned()
    }
}

/// The ids of the rules whose action a policy may set.
pub const ADJUSTABLE_RULES: [&str; 21] = [
    "invalid-syntax",
    "unknown-field",
    "never-matches",
    "pods-rejected",
    "quota",
    "unschedulable",
    "pending",
    "rollout-deadlock",
    "apply-order",
    "single-node-volume",
    "blocks-drain",
    "strands-workloads",
    "autoscaler-maximum",
    "mixed-os",
    "preference-matches-nothing",
    "selector-matches-nothing",
    "ineffective-exclusion",
    "tolerates-everything",
    "node-name",
    "deprecated-label",
    "suspicious-quantity",
];
