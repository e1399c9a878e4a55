//! Why a finding's action is milder than its rule's.

use strum::{EnumMessage, IntoStaticStr};

/// Where several reasons hold, the first of them is the one that is given. Each message is a clause for the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, EnumMessage)]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Softening {
    #[strum(message = "the policy has an exception for it")]
    Exception,
    #[strum(message = "its pods may get what is missing from their operator or from a policy")]
    MayInherit,
    #[strum(message = "another webhook or policy may supply what is missing")]
    MayBeSupplied,
    #[strum(message = "its pods may differ from those that we predict")]
    PodMayDiffer,
    #[strum(message = "an operator created it")]
    Operator,
    #[strum(message = "it asks for no pod at present")]
    NoReplicas,
    #[strum(message = "it is being deleted")]
    BeingDeleted,
    #[strum(message = "its last rollout is unfinished, so this may be a rollback")]
    MidRollout,
    #[strum(message = "it may leave the existing template as it is")]
    MayBeUnchanged,
    #[strum(message = "the existing workload is no better")]
    NoWorse,
    #[strum(message = "a controller sent it")]
    Controller,
    #[strum(message = "its owners could not be looked up, and one of them may have an exception")]
    MayHaveException,
    #[strum(message = "versions of Kubernetes differ in this, and the cluster's may let it run")]
    UnknownVersion,
    #[strum(message = "its autoscaler may lower the replicas far enough")]
    MayScaleDown,
    #[strum(message = "it rolls out with the replicas that it gives until its autoscaler sets others")]
    WillBeRescaled,
    #[strum(message = "the rest of its own release may be about to change this")]
    SameRelease,
    #[strum(message = "a ServiceAccount only adds replicas, as an autoscaler does")]
    Autoscaler,
    #[strum(message = "it goes back to an earlier revision")]
    Rollback,
    #[strum(message = "it may be a rollback, and the workload's revisions could not be listed")]
    MayBeRollback,
    #[strum(message = "our cache of the cluster is incomplete")]
    IncompleteView,
    #[strum(message = "its next pods may not get what was added to the existing ones")]
    Injected,
    #[strum(message = "the node selector of its namespace holds only where the PodNodeSelector plugin runs")]
    NamespaceSelector,
    #[strum(message = "placement-guard is not in enforce mode")]
    Mode,
    #[strum(message = "its sender is exempt")]
    ExemptUser,
    #[strum(message = "the workload itself is not being applied")]
    Companion,
    #[strum(message = "a kustomization may change it; --render checks the result")]
    Kustomization,
    #[strum(message = "the policy is on trial")]
    Trial,
}

impl Softening {
    pub fn explanation(self) -> &'static str {
        self.get_message().unwrap_or_default()
    }
}
