//! Why a workload's verdict is `unknown`.

use std::fmt;

use crate::cluster::Cluster;
use crate::model::well_known::PER_POD_LABELS;
use crate::model::{GroupDoubt, Kind, Pod, Str, Workload};
use crate::next_pod::NextPod;
use crate::scheduler::steps::OutOfSteps;

/// The doc comments are the text of docs/reference/reasons.md. A variant holds the names that its message needs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(test, derive(strum::EnumDiscriminants), strum_discriminants(derive(strum::EnumIter, strum::EnumMessage)))]
pub enum NotJudged {
    /// It has a placement field or value of a newer Kubernetes.
    NotUnderstood,
    /// It is a running pod, or a Pod, a ReplicaSet or a Job that another workload controls. Only policy and syntax are
    /// checked, since a replacement pod must always be creatable.
    NotSimulated,
    /// No cluster was given, as with `--no-cluster`.
    NoView,
    /// A kind that the verdict depends on is not loaded, is stale or could not be listed.
    IncompleteView(String),
    /// The cluster has no nodes.
    NoNodes,
    /// The nodes are placeholders, as in a vcluster. Syntax, policy, LimitRanges and quotas are still enforced.
    PlaceholderNodes(&'static str),
    /// The platform chooses its nodes, as GKE does in a namespace with a default compute class.
    NodesAreChosen(&'static str),
    /// It has another `schedulerName`.
    OtherScheduler,
    /// Its pods have scheduling gates.
    SchedulingGates,
    /// Its pods have ResourceClaims. What could never run without the devices is still denied.
    ResourceClaims,
    /// A queue or a gang scheduler has charge of its pods: Kueue, Volcano, YuniKorn, coscheduling, a pod group, a
    /// ProvisioningRequest or a Job's `managedBy`.
    Queued,
    /// It has finished.
    Finished,
    /// It is a StatefulSet that needs pods on both sides of its partition, and the two templates are placed
    /// differently.
    TwoTemplates,
    /// It is a StatefulSet whose revision below the partition is not known.
    UnknownRevision,
    /// In `what-if`, it is a StatefulSet whose pod may come back on the old revision or on the new one.
    EitherRevision,
    /// The answer depends on the exact version of Kubernetes. The output of `kubectl get` has no version, and a
    /// snapshot does.
    DependsOnVersion,
    /// Several LimitRanges have different defaults, and it fits only with the lower ones.
    DependsOnDefaults,
    /// It fares worse with the node selector of its namespace, which only the optional PodNodeSelector plugin adds.
    DependsOnNodeSelector,
    /// A required rule selects by a label that differs for each replica, such as `apps.kubernetes.io/pod-index`.
    RulesDifferByReplica,
    /// A field of its custom resource makes the operator change the pods in a way that is not modelled. The message
    /// names the field.
    Operator(GroupDoubt, String),
    /// It fails only at a size that a VerticalPodAutoscaler may change, or only by an estimate of what its operator
    /// creates. Or an update takes an operator's pod off its node, and the pod's PVC may tie it there.
    PodMayDiffer(String),
    /// A required rule selects by a label whose value only its operator knows.
    UnknownLabel(Str),
    /// A policy selects pods by a label whose value only the operator knows. The policy applies to the pods when they
    /// are created.
    UndecidedPolicy(Str, Str),
    /// A policy selects namespaces by label, and the labels of its namespace are not known.
    UnseenNamespace,
    /// Its `nodeSelector` may be an earlier default of a policy, and its next pod fares differently with today's.
    EarlierDefault,
    /// Its rollout would hang, and a snapshot cannot show whether the file starts one.
    FreeTextLeftOut,
    /// The cluster file leaves out a kind that it needs, such as PVCs.
    LeftOut(&'static str),
    /// Its PVC cannot be seen.
    UnseenClaim(Str),
    /// In `what-if`, its pods belong to a custom kind that is not described.
    UnknownOperator(Str),
    /// It needs more pods, and a policy with `denyControllerPods` may refuse them.
    MayBeRefused,
    /// An extended resource does not fit, and a DeviceClass may serve it.
    DeviceClass(Str),
    /// Its pods run on nodes that do not list an extended resource which they request, as a scheduler extender allows.
    UnlistedResource(Str),
    /// Its pods lack a rule of their template and run where the template would not let them, so something changes them
    /// at admission.
    PodsAreMutated,
    /// Its pods request less than their template does of the resource that is short.
    RequestsAreLowered,
    /// All its pods request more than their template does, and it fits only at the template's size.
    RequestsAreRaised,
    /// Its pods are refused unless another webhook or policy supplies a value that they lack.
    MayBeSupplied,
    /// The simulation ran past its work limit.
    OutOfSteps,
}

impl NotJudged {
    /// Whether all that is in doubt is which nodes can serve an extended resource.
    pub fn is_about_extended_resource(&self) -> bool {
        matches!(self, Self::DeviceClass(_) | Self::UnlistedResource(_))
    }
}

impl From<OutOfSteps> for NotJudged {
    fn from(_: OutOfSteps) -> Self {
        Self::OutOfSteps
    }
}

impl fmt::Display for NotJudged {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::NotUnderstood => "it has fields or values that we do not understand",
            Self::NotSimulated => "another object controls it, or it is a running pod, so only policy and syntax are checked",
            Self::NoView => "no cluster was given",
            Self::IncompleteView(reason) | Self::PodMayDiffer(reason) => reason,
            Self::NoNodes => "the cluster has no nodes",
            Self::PlaceholderNodes(platform) => return write!(f, "the nodes are placeholders of {platform}, and say nothing of those that run the pods"),
            Self::NodesAreChosen(chooser) => return write!(f, "{chooser} chooses the nodes of its pods"),
            Self::OtherScheduler => "another scheduler places its pods",
            Self::SchedulingGates => "its pods have scheduling gates",
            Self::ResourceClaims => "its pods have ResourceClaims",
            Self::Queued => "a queue or a gang scheduler has charge of its pods",
            Self::Finished => "it has finished",
            Self::TwoTemplates => "it needs pods on both sides of its partition, whose templates are placed differently",
            Self::UnknownRevision => "the revision that its ordinals below the partition get is not known",
            Self::EitherRevision => "its update is unfinished, and its pod may come back on the earlier revision or on the new one",
            Self::DependsOnVersion => "the answer depends on the exact version of Kubernetes",
            Self::DependsOnDefaults => "LimitRanges differ in their defaults, a pod may get any, and it fits only with the lower ones",
            Self::DependsOnNodeSelector => "the answer depends on whether the PodNodeSelector plugin adds the node selector of its namespace",
            Self::RulesDifferByReplica => "its rules differ from one replica to the next",
            Self::Operator(GroupDoubt::Inherited, field) => return write!(f, "without {field}, its pods inherit their placement"),
            Self::Operator(GroupDoubt::Misread, field) => return write!(f, "the path {field} does not hold what the description of the kind expects"),
            Self::UndecidedPolicy(policy, key) => return write!(f, "PlacementPolicy {policy} selects pods by {key}, and only the operator knows the value"),
            Self::Operator(_, field) => return write!(f, "we cannot tell what {field} does to its pods"),
            Self::UnknownLabel(key) => return write!(f, "its rules select by {key}, and only its operator knows the values"),
            Self::UnseenNamespace => "the labels of its namespace, by which a policy selects, are not known",
            Self::EarlierDefault => "its nodeSelector may be an earlier default of a policy, and its next pod fares differently with today's",
            Self::FreeTextLeftOut => "a snapshot cannot show an edit of an environment value, an argument or an annotation, and the rollout of one would not go through",
            Self::LeftOut(what) => return write!(f, "the cluster file leaves out {what}"),
            Self::UnseenClaim(claim) => return write!(f, "we do not see its PVC {claim}"),
            Self::UnknownOperator(kind) => return write!(f, "we do not know whether, or how, a {kind} recreates a pod"),
            Self::MayBeRefused => "a policy with denyControllerPods may refuse its next pod",
            Self::DeviceClass(resource) => return write!(f, "a DeviceClass may serve {resource}"),
            Self::UnlistedResource(resource) => return write!(f, "its pods run on nodes that do not list {resource}"),
            Self::PodsAreMutated => {
                "its pods run on nodes that its template rules out, so something that we do not see changes them"
            }
            Self::RequestsAreLowered => {
                "its pods request less than their template does, so something that we do not see changes them"
            }
            Self::RequestsAreRaised => {
                "its pods request more than their template does, and the answer depends on whether the next ones will"
            }
            Self::MayBeSupplied => "its pods are refused unless another webhook or policy supplies what they lack",
            Self::OutOfSteps => "the simulation ran past its work limit",
        })
    }
}

/// Fails if the default scheduler, as we model it, is not what decides about these pods.
pub fn check_is_modelled(cluster: &Cluster, workload: &Workload, pod: &Pod) -> Result<(), NotJudged> {
    let template = &workload.template;
    if !template.has_default_scheduler {
        Err(NotJudged::OtherScheduler)
    } else if template.has_scheduling_gates {
        Err(NotJudged::SchedulingGates)
    } else if workload.metadata.has_queue_marker || template.is_in_pod_group || workload.spec.is_queued_job {
        Err(NotJudged::Queued)
    } else if workload.status.has_finished {
        Err(NotJudged::Finished)
    } else if let Some(key) = unknown_label(workload, pod) {
        Err(NotJudged::UnknownLabel(key.clone()))
    } else if workload.kind != Kind::Pod && pod.selects_by_any(&PER_POD_LABELS) {
        Err(NotJudged::RulesDifferByReplica)
    } else if cluster.nodes.all.is_clear() {
        Err(NotJudged::NoNodes)
    } else {
        Ok(())
    }
}

/// A label that a required rule selects by, and that the operator may add.
fn unknown_label<'a>(workload: &'a Workload, pod: &'a Pod) -> Option<&'a Str> {
    let group = workload.raw.operated_group()?;
    let is_missing = |key: &&Str| !pod.footprint.labels.has(key);
    let mut selected = pod.pod_selectors().flat_map(|selector| &selector.0).map(|requirement| &requirement.key);
    // A key to merge is of use only if the pod has it, so whoever wrote it knows better than the kind's description.
    let mut merged = workload.template.placement.required_label_keys();
    selected.find(|key| is_missing(key) && group.may_add_label(key)).or_else(|| merged.find(is_missing))
}

/// Fails if a policy that may select the pods would change them, or the actions of their findings.
pub fn check_policies_are_known(next_pod: &NextPod) -> Result<(), NotJudged> {
    match next_pod.undecided_policies.iter().find(|(policy, _)| !policy.only_requires) {
        Some((policy, key)) => Err(NotJudged::UndecidedPolicy(policy.name.clone(), (*key).clone())),
        None => Ok(()),
    }
}
