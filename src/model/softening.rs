//! Why a finding's action is milder than its rule's.

use strum::{EnumMessage, IntoStaticStr};

/// Where several reasons hold, the first of them is the one that is given. Each message is a clause for the user.
/// The doc comments are the text of docs/reference/reasons.md.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, EnumMessage)]
#[cfg_attr(test, derive(strum::EnumIter))]
#[strum(serialize_all = "kebab-case", const_into_str)]
pub enum Softening {
    /// The policy has an exception for the workload. The finding is then only a note, until the last 14 days of the
    /// exception.
    #[strum(message = "the policy has an exception for it")]
    Exception,
    /// The pods may get what a policy requires from their operator or from another policy.
    #[strum(message = "its pods may get what is missing from their operator or from a policy")]
    MayInherit,
    /// A missing request or limit may be supplied by a mutating webhook or a MutatingAdmissionPolicy that sees the pod.
    #[strum(message = "another webhook or policy may supply what is missing")]
    MayBeSupplied,
    /// The denial depends on the cpu or memory that a VerticalPodAutoscaler controls, or on an estimate of what an
    /// operator creates.
    #[strum(message = "its pods may differ from those that we predict")]
    PodMayDiffer,
    /// A custom resource controls the workload, so a denial would reach only its operator's log.
    #[strum(message = "an operator created it")]
    Operator,
    /// No pod would wait: it has zero replicas, is suspended, or is a DaemonSet that matches no node.
    #[strum(message = "it asks for no pod at present")]
    NoReplicas,
    /// The object is being deleted.
    #[strum(message = "it is being deleted")]
    BeingDeleted,
    /// A rollout is under way or has failed, so the update may be a rollback.
    #[strum(message = "its last rollout is unfinished, so this may be a rollback")]
    MidRollout,
    /// `check` cannot tell whether the file starts a rollout. Either something changed the template after this file was
    /// applied, or the difference would be in text that a snapshot leaves out.
    #[strum(message = "it may leave the existing template as it is")]
    MayBeUnchanged,
    /// The update leaves no more replicas unplaceable, and adds no violation, compared with the existing workload.
    #[strum(message = "the existing workload is no better")]
    NoWorse,
    /// A built-in controller or a listed operator sent it, and the policy does not have `denyControllerPods`.
    #[strum(message = "a controller sent it")]
    Controller,
    /// The owners of a controller's pod could not be looked up, and one of them may have an exception.
    #[strum(message = "its owners could not be looked up, and one of them may have an exception")]
    MayHaveException,
    /// Versions of Kubernetes differ in this, and the cluster's exact version does not settle it.
    #[strum(message = "versions of Kubernetes differ in this, and the cluster's may let it run")]
    UnknownVersion,
    /// It fits at the minimum of its HorizontalPodAutoscaler or KEDA ScaledObject.
    #[strum(message = "its autoscaler may lower the replicas far enough")]
    MayScaleDown,
    /// Its rollout hangs only with a number of replicas that its autoscaler is about to change.
    #[strum(message = "it rolls out with the replicas that it gives until its autoscaler sets others")]
    WillBeRescaled,
    /// The denial depends on an object that the same Helm release, Flux Kustomization, Argo CD application or kubectl
    /// ApplySet may be about to change. That is a LimitRange, a ResourceQuota, a RuntimeClass, a PriorityClass, an
    /// autoscaler, a policy's defaults, a NodePool, a NodeTemplate, or another workload under the same spread
    /// constraint. A policy's requirements always hold, since anyone can write the metadata that names a release. That
    /// is the annotations `meta.helm.sh/release-name` with `release-namespace`, and `argocd.argoproj.io/tracking-id`,
    /// or the labels `kustomize.toolkit.fluxcd.io/name` with `namespace`, `argocd.argoproj.io/instance` and
    /// `applyset.kubernetes.io/part-of`.
    #[strum(message = "the rest of its own release may be about to change this")]
    SameRelease,
    /// A ServiceAccount or a controller only raises the replicas or ends a suspension. Pending pods are what makes an
    /// autoscaler add nodes.
    #[strum(message = "a ServiceAccount only adds replicas, as an autoscaler does")]
    Autoscaler,
    /// The update returns to the template of one of the workload's ReplicaSets or ControllerRevisions, as `kubectl
    /// rollout undo` and `helm rollback` do, as far back as its `revisionHistoryLimit`. Kubernetes keeps no revisions
    /// of a CronJob, of most custom resources, of a deleted workload or of a change to the replicas alone. What a
    /// policy forbids is still denied, since a tenant can forge a revision.
    #[strum(message = "it goes back to an earlier revision")]
    Rollback,
    /// The workload's revisions could not be listed, so the update may be a rollback.
    #[strum(message = "it may be a rollback, and the workload's revisions could not be listed")]
    MayBeRollback,
    /// A kind that the denial depends on is stale in the cache, or could not be listed. Syntax, contradictions and
    /// policy still deny.
    #[strum(message = "our cache of the cluster is incomplete")]
    IncompleteView,
    /// The denial holds only with a sidecar that the existing pods have and the template lacks.
    #[strum(message = "its next pods may not get what was added to the existing ones")]
    Injected,
    /// The denial holds only with the `scheduler.alpha.kubernetes.io/node-selector` of its namespace, which takes the
    /// optional PodNodeSelector plugin.
    #[strum(message = "the node selector of its namespace holds only where the PodNodeSelector plugin runs")]
    NamespaceSelector,
    /// The sender is in `exemptUsers` or `exemptGroups`.
    #[strum(message = "its sender is exempt")]
    ExemptUser,
    /// A PodDisruptionBudget or an autoscaler is being applied, and the finding is about an existing workload that it
    /// covers.
    #[strum(message = "the workload itself is not being applied")]
    Companion,
    /// A kustomization patches the file or moves it to several namespaces, or a Flux `${VARIABLE}` could cure the
    /// finding.
    #[strum(message = "a kustomization may change it; --render checks the result")]
    Kustomization,
    /// The mode is `warn` or `audit`. No reason above applies, so `enforce` would deny it.
    #[strum(message = "placement-guard is not in enforce mode")]
    Mode,
    /// The policy has `trial: true`.
    #[strum(message = "the policy is on trial")]
    Trial,
}

impl Softening {
    pub fn explanation(self) -> &'static str {
        self.get_message().unwrap_or_default()
    }
}
