//! The parts of a pod that something may set otherwise than we predict, and the pod without them.
//!
//! What a setting of its operator overrides is never read. What is merely in doubt is predicted, and left out of the
//! reading that a denial has to hold on.

use std::borrow::Cow;

use crate::cluster::kinds::vertical_pod_autoscaler::{self, VerticalScaler};
use crate::cluster::signs;
use crate::model::quantity::MAX_AMOUNT;
use crate::model::resources::CPU_AND_MEMORY;
use crate::model::{
    AddedBy, Additions, Aspect, Container, GroupDoubt, NodeRules, Pod, PodLevel, Role, Str, Toleration, Workload,
};
use crate::view::View;

/// A skew that no number of replicas reaches.
const ANY_SKEW: i64 = i32::MAX as i64;

/// What may set parts of a workload's pods otherwise than we predict.
#[derive(Clone, Debug, Default)]
pub struct Doubts<'a> {
    /// The operator's settings that take the place of what we read.
    overridden: Vec<Aspect>,
    /// The operator asks more of a node, and fewer nodes can be fewer domains of a spread.
    narrows_nodes: bool,
    /// The setting by which the operator may make another number of pods.
    recounted_by: Option<String>,
    is_unrecorded: bool,
    supplies_sizes: bool,
    /// The operator adds to the sizes that are written, by an amount that we only guess.
    adds_to_sizes: bool,
    scalers: Vec<(&'a Str, &'a VerticalScaler)>,
    /// VerticalPodAutoscalers act here, and `scalers` comes from the list of them.
    pub(super) rests_on_listed_scalers: bool,
    /// VerticalPodAutoscalers act here, and could not be listed.
    may_have_unseen_scaler: bool,
    /// The parts that are merely in doubt are left out too.
    keeps_only_what_is_sure: bool,
}

impl<'a> Doubts<'a> {
    pub fn of(view: &View<'a>, workload: &Workload, keeps_only_what_is_sure: bool) -> Self {
        let mut doubts = Self { keeps_only_what_is_sure, ..Self::default() };
        if let Some(group) = workload.raw.group {
            doubts.overridden = group.overrides.iter().map(|setting| setting.aspect).collect();
            doubts.overridden.extend(group.has_doubt(GroupDoubt::Inherited).then_some(Aspect::Nodes));
            doubts.narrows_nodes = group.has_doubt(GroupDoubt::Narrowed);
            let recounting = group.overrides.iter().find(|setting| setting.aspect == Aspect::Replicas);
            doubts.recounted_by = recounting.map(ToString::to_string);
            doubts.is_unrecorded = group.is_unrecorded;
            doubts.adds_to_sizes = group.template_without_guesses.is_some();
            doubts.supplies_sizes = group.supplies_sizes;
        }
        if signs::may_resize_pods(view.cluster) {
            doubts.scalers = vertical_pod_autoscaler::targeting(view.cluster, workload);
            doubts.may_have_unseen_scaler = view.gaps.lacks(&vertical_pod_autoscaler::KIND);
            doubts.rests_on_listed_scalers = !doubts.may_have_unseen_scaler;
        }
        doubts
    }

    /// Why the pods may differ from the default reading, as a clause. `None` if a denial may rest on that reading.
    pub fn cause(&self) -> Option<String> {
        if let Some(setting) = &self.recounted_by {
            Some(setting.clone())
        } else if let Some((name, _)) = self.scalers.first() {
            Some(format!("VerticalPodAutoscaler {name} sets the requests of its pods"))
        } else if self.may_have_unseen_scaler {
            Some("a VerticalPodAutoscaler may set the requests of its pods, and those could not be listed".into())
        } else {
            self.is_unrecorded.then(|| "that depends on our own estimate of what its operator creates".into())
        }
    }

    /// Whether no more than one pod is sure to be made.
    pub fn leave_count_open(&self) -> bool {
        self.recounted_by.is_some() || self.is_unrecorded
    }

    pub fn leave_nodes_open(&self) -> bool {
        self.overridden.contains(&Aspect::Nodes)
    }

    /// Whether all is left out but the selectors and the sizes that the author wrote.
    pub fn leave_only_what_is_written(&self) -> bool {
        self.keeps_only_what_is_sure && self.is_unrecorded
    }

    /// Whether the operator fills in sizes before a LimitRange can.
    pub(super) fn preempt_defaults(&self) -> bool {
        self.keeps_only_what_is_sure && self.supplies_sizes
    }

    /// Whether the sizes that are left are only the least that the pod may have.
    pub(super) fn leave_lower_bounds(&self) -> bool {
        self.leave_only_what_is_written() && (self.adds_to_sizes || self.narrows_nodes)
    }

    pub(super) fn leave_open(&self, container: &Container, resource: &str) -> bool {
        let is_scaled = |(_, scaler): &(&Str, &VerticalScaler)| scaler.controls(container, resource);
        let may_be_scaled =
            self.may_have_unseen_scaler && container.role != Role::Init && CPU_AND_MEMORY.contains(&resource);
        self.is_overridden(resource)
            || self.keeps_only_what_is_sure && (may_be_scaled || self.scalers.iter().any(is_scaled))
    }

    fn is_overridden(&self, resource: &str) -> bool {
        self.overridden.iter().any(|aspect| aspect.resource() == Some(resource))
    }

    /// Leaves out the sizes that are open. A fit has to hold whether or not an autoscaler's webhook acts, so otherwise
    /// a container gets the higher of its own request and the recommended one.
    pub(super) fn resize<'c>(
        &self,
        containers: &mut Cow<[Container<'c>]>,
        pod_level: &mut Cow<PodLevel<'c>>,
        additions: &mut Additions,
    ) {
        if self.overridden.is_empty() && self.scalers.is_empty() && !self.may_have_unseen_scaler {
            return;
        }
        for (index, resource) in CPU_AND_MEMORY.into_iter().enumerate() {
            if self.is_overridden(resource) {
                pod_level.to_mut().requests.remove(resource);
                pod_level.to_mut().limits.remove(resource);
            }
            for container in containers.to_mut() {
                if self.leave_open(container, resource) {
                    container.requests.remove(resource);
                    container.limits.remove(resource);
                    continue;
                }
                for (name, scaler) in &self.scalers {
                    let recommended = scaler.recommended.get(container.name).and_then(|sizes| sizes[index]);
                    let request = container.requests.get(resource).copied().unwrap_or_default();
                    if let Some(size) =
                        recommended.filter(|size| *size > request && scaler.controls(container, resource))
                    {
                        raise(container, resource, size, scaler.scales_limits(container));
                        additions.requests.push((resource.into(), AddedBy::VerticalAutoscaler((*name).clone())));
                    }
                }
            }
        }
    }

    /// Whether `loosen` changes anything.
    pub(super) fn bear_on_placement(&self) -> bool {
        self.narrows_nodes || self.leave_nodes_open() || self.leave_only_what_is_written()
    }

    pub(super) fn loosen(&self, pod: &mut Pod) {
        if self.narrows_nodes {
            for spread in &mut pod.spread {
                spread.max_skew = ANY_SKEW;
            }
        }
        if self.leave_nodes_open() || self.leave_only_what_is_written() {
            pod.tolerations.push(Toleration::exists("", ""));
            pod.spread.clear();
        }
        if self.leave_nodes_open() {
            pod.nodes = NodeRules::default();
        }
        if self.leave_only_what_is_written() {
            pod.footprint.terms.clear();
            pod.footprint.ports.clear();
            pod.footprint.claims.clear();
            pod.claim_templates.clear();
        }
    }
}

fn raise<'c>(container: &mut Container<'c>, resource: &'c str, size: i128, scales_limit: bool) {
    let request = container.requests.get(resource).copied().unwrap_or_default();
    let most = i128::from(MAX_AMOUNT) * 1000;
    let mut size = size.min(most);
    match container.limits.get_mut(resource) {
        Some(limit) if scales_limit && request > 0 => *limit = (limit.saturating_mul(size) / request).min(most),
        Some(limit) => size = size.min(*limit).max(request),
        None => {}
    }
    container.requests.insert(resource, size);
}
