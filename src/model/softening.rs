//! Why a finding's action is milder than its rule's.

/// Where several reasons hold, the first of them is the one that is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Softening {
    /// The policy excuses the workload.
    Exception,
    /// The pods may get what they lack from their operator, or as a default.
    MayInherit,
    /// Another webhook or policy may supply what the pods lack.
    MayBeSupplied,
    /// A custom resource owns the workload.
    Operator,
    /// No pod would wait.
    NoReplicas,
    BeingDeleted,
    /// The last rollout is unfinished, so the update may be a rollback.
    MidRollout,
    /// The apply may leave the stored template as it is.
    MayBeUnchanged,
    /// The stored object has the same fault, or one as bad.
    NoWorse,
    /// The sender is a controller, which must be able to replace pods.
    Controller,
    /// An owner may have an exception, and the owners cannot be looked up.
    MayHaveException,
    /// The finding holds on some versions of Kubernetes, and the cluster's may be another.
    UnknownVersion,
    /// The finding does not hold at the minimum of the workload's autoscaler.
    MayScaleDown,
    /// The finding rests on an object that the workload's own release may be about to change.
    SameRelease,
    /// A service account or a controller only adds replicas.
    Autoscaler,
    /// The update goes back to a template that the workload has had.
    Rollback,
    /// The update may be a rollback, and the workload's revisions cannot be listed.
    MayBeRollback,
    /// The finding rests on something that the view may lack.
    IncompleteView,
    /// The finding rests on what was injected into the existing pods, which the next ones may not get.
    Injected,
    Mode,
    ExemptUser,
    /// What is applied is a disruption budget or an autoscaler, and not the workload.
    Companion,
    /// A kustomization, or Flux, may change the manifest before it is applied.
    Kustomization,
    /// The policy is not in force.
    Trial,
}

impl Softening {
    pub fn as_str(self) -> &'static str {
        self.words().0
    }

    /// A clause for the user.
    pub fn explanation(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::NoReplicas => ("no-replicas", "it asks for no pod at present"),
            Self::BeingDeleted => ("being-deleted", "it is being deleted"),
            Self::MidRollout => ("mid-rollout", "its last rollout is unfinished, so this may be a rollback"),
            Self::Rollback => ("rollback", "it goes back to an earlier revision"),
            Self::MayBeRollback => {
                ("may-be-rollback", "it may be a rollback, and the workload's revisions could not be listed")
            }
            Self::MayBeUnchanged => ("may-be-unchanged", "it may leave the stored template as it is"),
            Self::NoWorse => ("no-worse", "the stored workload is no better"),
            Self::Controller => ("controller", "a controller sent it"),
            Self::Operator => ("operator", "an operator made it"),
            Self::Autoscaler => ("autoscaler", "a service account only adds replicas, as an autoscaler does"),
            Self::MayScaleDown => ("may-scale-down", "its autoscaler may lower the replicas far enough"),
            Self::SameRelease => ("same-release", "the rest of its own release may be about to change this"),
            Self::UnknownVersion => {
                ("unknown-version", "releases of Kubernetes differ in this, and the cluster's may let it run")
            }
            Self::Injected => ("injected", "its next pods may not get what was added to the existing ones"),
            Self::MayBeSupplied => ("may-be-supplied", "another webhook or policy may supply what is missing"),
            Self::MayInherit => {
                ("may-inherit", "its pods may get what is missing from their operator or from a policy")
            }
            Self::Companion => ("companion", "the workload itself is not being applied"),
            Self::IncompleteView => ("incomplete-view", "our view of the cluster is incomplete"),
            Self::Kustomization => ("kustomization", "a kustomization may change it; --render checks the result"),
            Self::Exception => ("exception", "the policy has an exception for it"),
            Self::MayHaveException => {
                ("may-have-exception", "its owners could not be looked up, and one of them may have an exception")
            }
            Self::Trial => ("trial", "the policy is on trial"),
            Self::ExemptUser => ("exempt-user", "its sender is exempt"),
            Self::Mode => ("mode", "placement-guard is not in enforce mode"),
        }
    }
}
