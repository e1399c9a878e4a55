//! Why a finding's action is milder than its rule's.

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
    /// Another webhook or policy may supply what its pods lack.
    MayBeSupplied,
    /// Its pods may get what they lack from their operator, or as a default.
    MayInherit,
    /// What is applied is a budget or an autoscaler, and not the workload.
    Companion,
    /// It rests on something that the view may lack.
    IncompleteView,
    /// It is in a file that a kustomization changes.
    Kustomization,
    /// The policy excuses the workload.
    Exception,
    /// It may do so through an owner, and its owners cannot be looked up.
    MayHaveException,
    /// The policy is not in force.
    Trial,
    ExemptUser,
    Mode,
}

impl Softening {
    /// A clause for the user.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::NoReplicas => "it asks for no pod at present",
            Self::BeingDeleted => "it is being deleted",
            Self::MidRollout => "its last rollout is unfinished, so this may be a rollback",
            Self::Rollback => "it goes back to an earlier revision",
            Self::MayBeRollback => "it may be a rollback, and the workload's revisions could not be listed",
            Self::MayBeUnchanged => "it may leave the stored template as it is",
            Self::NoWorse => "the stored workload is no better",
            Self::Controller => "a controller sent it",
            Self::Operator => "an operator made it",
            Self::Autoscaler => "a service account only adds replicas, as an autoscaler does",
            Self::MayScaleDown => "its autoscaler may lower the replicas far enough",
            Self::SameRelease => "the rest of its own release may be about to change this",
            Self::UnknownVersion => "releases of Kubernetes differ in this, and the cluster's may let it run",
            Self::Injected => "its next pods may not get what was added to the existing ones",
            Self::MayBeSupplied => "another webhook or policy may supply what is missing",
            Self::MayInherit => "its pods may get what is missing from their operator or from a policy",
            Self::Companion => "the workload itself is not being applied",
            Self::IncompleteView => "our view of the cluster is incomplete",
            Self::Kustomization => "a kustomization may change it; --render checks the result",
            Self::Exception => "the policy has an exception for it",
            Self::MayHaveException => "its owners could not be looked up, and one of them may have an exception",
            Self::Trial => "the policy is on trial",
            Self::ExemptUser => "its sender is exempt",
            Self::Mode => "placement-guard is not in enforce mode",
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
            Self::MayBeSupplied => "may-be-supplied",
            Self::MayInherit => "may-inherit",
            Self::Companion => "companion",
            Self::IncompleteView => "incomplete-view",
            Self::Kustomization => "kustomization",
            Self::Exception => "exception",
            Self::MayHaveException => "may-have-exception",
            Self::Trial => "trial",
            Self::ExemptUser => "exempt-user",
            Self::Mode => "mode",
        }
    }
}
