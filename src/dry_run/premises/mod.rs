//! Checks a conclusion against its premises. No bound is a proof, and no placement a promise, until that is done.
//!
//! The checks ask `cluster::signs`, and compare the prediction with the existing pods. Where a sign says that more nodes
//! or more quota may come, the bound itself has counted that, and its replicas only wait.

mod mutations;

pub use self::mutations::check_resources_are_listed;
use super::NotJudged;
use crate::cluster::kinds::resource_quota::Quota;
use crate::cluster::kinds::{device_class, pod};
use crate::cluster::signs::{self, Effect};
use crate::model::resources::is_extended;
use crate::model::{Json, Kind, Polarity, Requirement, Str, Verdict, Workload};
use crate::next_pod::own_pods::OwnPods;
use crate::next_pod::{NextPod, Unseen};
use crate::scheduler::bound::Premise;
use crate::scheduler::simulation::{daemon_nodes, suitable_nodes};
use crate::scheduler::{OwnPod, Task};
use crate::view::View;

type Check = fn(&Conclusion, &Premise) -> Result<(), NotJudged>;

fn checks_of(premise: &Premise) -> &'static [Check] {
    match premise {
        Premise::PodIsPlacedAsPredicted => &[
            mutations::resource_is_unlisted,
            mutations::pods_are_misplaced,
            policy_is_undecided,
            operator_adds_more,
            platform_chooses_nodes,
            daemons_are_narrowed,
        ],
        Premise::WeSeeTheCluster => {
            &[nodes_are_placeholders, file_leaves_a_kind_out, devices_are_unseen, volumes_are_unseen]
        }
        Premise::PodRequests(_) => &[pods_request_less],
        Premise::PodUsesQuota { .. } => &[pods_use_less_quota],
    }
}

/// What was concluded about a workload's next pods, before its premises are checked.
pub struct Conclusion<'a> {
    pub view: &'a View<'a>,
    pub workload: &'a Workload<'a>,
    pub next_pod: &'a NextPod<'a>,
    pub task: Task<'a>,
    /// `None` asks whether every verdict would be safe.
    pub verdict: Option<Verdict>,
    /// The rollout that starts now, or the next one, does not simply finish.
    pub has_stalled_rollout: bool,
    /// The stored workload and its pods, unless the next pod has been made like those already.
    pub stored: Option<(&'a Workload<'a>, &'a OwnPods<'a>)>,
}

impl<'a> Conclusion<'a> {
    pub fn new(view: &'a View<'a>, workload: &'a Workload<'a>, next_pod: &'a NextPod<'a>, task: Task<'a>) -> Self {
        Self { view, workload, next_pod, task, verdict: None, has_stalled_rollout: false, stored: None }
    }

    pub fn check(&self, premises: &[Premise]) -> Result<(), NotJudged> {
        premises.iter().try_for_each(|premise| checks_of(premise).iter().try_for_each(|check| check(self, premise)))
    }

    fn may_be(&self, verdict: Verdict) -> bool {
        self.verdict.is_none_or(|known| known == verdict)
    }

    /// The stored workload and its running pods. Only with a single revision is it known which template made them.
    pub(super) fn template_and_pods(&self) -> Option<(&'a Workload<'a>, impl Iterator<Item = &'a OwnPod<'a>>)> {
        let (stored, own) = self.stored?;
        let is_known = stored.kind != Kind::Pod && !own.has_several_revisions() && !stored.has_unfinished_rollout();
        (is_known && own.running().next().is_some()).then(|| (stored, own.running()))
    }
}

/// What the view lacks of the kinds that a proof, or else a fit, rests on. A review asks this for each finding instead.
pub fn gap(view: &View, next_pod: &NextPod, task: &Task, is_for_proof: bool) -> Option<String> {
    let mut evidence = next_pod.evidence.clone();
    task.add_evidence(&mut evidence);
    view.gaps.among(if is_for_proof { &evidence.for_denial } else { &evidence.for_fit })
}

/// A policy that may select the pods could ask more of them.
fn policy_is_undecided(conclusion: &Conclusion, _: &Premise) -> Result<(), NotJudged> {
    match conclusion.next_pod.undecided_policies.first() {
        Some((policy, key)) if conclusion.may_be(Verdict::Fits) => {
            Err(NotJudged::UndecidedPolicy(policy.name.clone(), (*key).clone()))
        }
        _ => Ok(()),
    }
}

/// The DaemonSet controller knows nothing of a namespace's node selector, so its pods for other nodes would stay Pending.
fn daemons_are_narrowed(conclusion: &Conclusion, _: &Premise) -> Result<(), NotJudged> {
    let Conclusion { workload, task, .. } = conclusion;
    if workload.kind != Kind::DaemonSet || task.pod.possible_selector.is_empty() || !conclusion.may_be(Verdict::Fits) {
        return Ok(());
    }
    let wanted = daemon_nodes(task)?;
    let leaves_one_out =
        |(key, value): &(Str, Str)| !wanted.is_subset(&task.cluster.nodes.matching(&Requirement::equals(key, value)));
    if task.pod.possible_selector.iter().any(leaves_one_out) { Err(NotJudged::DependsOnNodeSelector) } else { Ok(()) }
}

/// An operator may ask more of its pods than we read. What it may override has been left out, so any other verdict holds.
fn operator_adds_more(conclusion: &Conclusion, _: &Premise) -> Result<(), NotJudged> {
    let Some(group) = conclusion.workload.raw.group.filter(|_| conclusion.may_be(Verdict::Fits)) else { return Ok(()) };
    match (&group.doubt, group.overrides.first()) {
        (Some((doubt, field)), _) => Err(NotJudged::Operator(*doubt, field.clone())),
        (None, Some(setting)) => Err(NotJudged::PodMayDiffer(setting.to_string())),
        (None, None) => Ok(()),
    }
}

/// The choice also narrows the nodes on which a DaemonSet wants a pod. A preview takes it from the existing pods.
fn platform_chooses_nodes(conclusion: &Conclusion, _: &Premise) -> Result<(), NotJudged> {
    let mut signs = signs::for_pod(conclusion.view.cluster, conclusion.task.pod);
    let matters = conclusion.verdict.is_some_and(|verdict| verdict == Verdict::Fits || conclusion.workload.is_daemon());
    match signs.find(|sign| matches!(sign.effect, Effect::ChoosesNodes)) {
        Some(sign) if matters => Err(NotJudged::NodesAreChosen(sign.name)),
        _ => Ok(()),
    }
}

fn nodes_are_placeholders(conclusion: &Conclusion, _: &Premise) -> Result<(), NotJudged> {
    signs::hiding_nodes(conclusion.view.cluster).map_or(Ok(()), |sign| Err(NotJudged::PlaceholderNodes(sign.name)))
}

fn file_leaves_a_kind_out(conclusion: &Conclusion, _: &Premise) -> Result<(), NotJudged> {
    let needs_other_pods = conclusion.task.pod.footprint.required_terms(Polarity::Attract).next().is_some();
    let lacks_pods = needs_other_pods && conclusion.view.gaps.left_out.contains(&pod::KIND);
    match conclusion.next_pod.unseen {
        Unseen::RuntimeClass => Err(NotJudged::LeftOut("RuntimeClasses")),
        Unseen::Volumes if conclusion.may_be(Verdict::Fits) => {
            Err(NotJudged::LeftOut("PVCs, PersistentVolumes or StorageClasses"))
        }
        _ if lacks_pods && conclusion.may_be(Verdict::Pending) => {
            Err(NotJudged::LeftOut("the pods that it may run beside"))
        }
        _ => Ok(()),
    }
}

/// We do not see which nodes have the devices that a pod claims, or that a DeviceClass serves as an extended resource.
fn devices_are_unseen(conclusion: &Conclusion, _: &Premise) -> Result<(), NotJudged> {
    let Conclusion { task, verdict, has_stalled_rollout, .. } = conclusion;
    if *verdict != Some(Verdict::Fits) || *has_stalled_rollout {
        for (resource, _) in task.pod.footprint.demand.requests.iter() {
            if may_be_device(resource) && device_class::serves(task.cluster, resource) {
                return Err(NotJudged::DeviceClass(resource.clone()));
            }
        }
    }
    // A claim only narrows the nodes, so what stands in the way without it still does.
    let has_claims = conclusion.workload.template.has_resource_claims;
    if has_claims && conclusion.may_be(Verdict::Fits) { Err(NotJudged::ResourceClaims) } else { Ok(()) }
}

/// An operator names its claims as it likes, so they are not judged once they exist. A new pod can reach the volume of
/// an old one for sure only on that pod's node.
fn volumes_are_unseen(conclusion: &Conclusion, _: &Premise) -> Result<(), NotJudged> {
    let Conclusion { workload, task, .. } = conclusion;
    let has_own_claims = workload.raw.operated_group().is_some_and(|group| !group.claims.items().is_empty());
    if !has_own_claims || task.leaving.is_empty() || !conclusion.may_be(Verdict::Fits) {
        return Ok(());
    }
    let suitable = suitable_nodes(&Task { kept: &[], ..*task })?;
    let mut displaced = task.leaving.iter().filter(|pod| !suitable.contains(pod.node));
    match displaced.find_map(|pod| pod.footprint.claims.first()) {
        Some(claim) => {
            Err(NotJudged::PodMayDiffer(format!("the PVC {claim} may tie a pod to nodes that no longer suit it")))
        }
        None => Ok(()),
    }
}

pub(super) fn may_be_device(resource: &str) -> bool {
    is_extended(resource) || resource.starts_with("deviceclass.")
}

/// A vertical autoscaler sets the requests of pods as they are created, whatever their template says.
fn pods_request_less(conclusion: &Conclusion, premise: &Premise) -> Result<(), NotJudged> {
    let (Premise::PodRequests(resource), Some((stored, own))) = (premise, conclusion.stored) else { return Ok(()) };
    let lowest = own.running().map(|pod| pod.footprint.demand.requests.amount(resource)).min();
    let expected = || conclusion.next_pod.of_version(conclusion.view, stored, "").into_scheduled();
    let is_lowered = !own.has_several_revisions()
        && lowest.is_some_and(|lowest| lowest < expected().footprint.demand.requests.amount(resource));
    if is_lowered { Err(NotJudged::RequestsAreLowered) } else { Ok(()) }
}

/// Pods that count for less than their template show that something which we do not see changes them.
fn pods_use_less_quota(conclusion: &Conclusion, premise: &Premise) -> Result<(), NotJudged> {
    if let Premise::PodUsesQuota { quota, resource } = premise
        && let Some((stored, mut pods)) = conclusion.template_and_pods()
        && let Some(quota) = conclusion.view.cluster.objects.get_in::<Quota>(stored.namespace, quota)
    {
        let expected = conclusion.next_pod.of_version(conclusion.view, stored, "").pod.footprint;
        if pods.any(|pod| quota.pod_usage(resource, pod.footprint) < quota.pod_usage(resource, &expected)) {
            return Err(NotJudged::RequestsAreLowered);
        }
    }
    Ok(())
}
