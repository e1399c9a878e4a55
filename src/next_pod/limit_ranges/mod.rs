//! What the LimitRanger admission plugin gives a pod's containers.
//!
//! The API server takes several ranges in no fixed order, and a controller tries again. So a pod is refused only if it
//! is under every choice of defaults, and otherwise gets the lowest of those that pass.

mod bounds;
mod checks;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use self::bounds::{Bounds, RangeAmount, Sizes};
use super::NextPod;
use crate::cluster::Cluster;
use crate::cluster::kinds::limit_range::{KIND, LimitRange};
use crate::model::{AddedBy, Container, PodLevel, Quantities, Workload};

/// Past this many choices of defaults for one resource, only the lowest is taken, and nothing is refused.
const MAX_CHOICES: usize = 16;
/// The most resources to check besides cpu and memory. Each is a pass over the containers, so any more are given
/// their defaults unchecked.
const MAX_CHECKED_RESOURCES: usize = 16;

/// What all the ranges of a namespace say of one resource.
#[derive(Default)]
struct Rules<'a> {
    container: Bounds<'a>,
    pod: Bounds<'a>,
    claim: Bounds<'a>,
    /// The defaults of each range that has any.
    defaults: Vec<RangeDefaults<'a>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct RangeDefaults<'a> {
    request: Option<RangeAmount<'a>>,
    limit: Option<RangeAmount<'a>>,
}

impl RangeDefaults<'_> {
    fn sizes(&self, container: &Container, resource: &str) -> Sizes {
        let or_default = |own: &Quantities, default: Option<RangeAmount>| {
            own.get(resource).copied().or(default.map(|(size, _)| size))
        };
        Sizes {
            request: or_default(&container.requests, self.request),
            limit: or_default(&container.limits, self.limit),
        }
    }
}

impl<'a> Rules<'a> {
    /// The first range gives what it has. One that has no default limit leaves that to any other.
    fn choices(&self) -> Vec<RangeDefaults<'a>> {
        let limits: Vec<RangeAmount> = self.defaults.iter().filter_map(|defaults| defaults.limit).collect();
        let mut choices = Vec::new();
        for first in self.defaults.iter().take(MAX_CHOICES + 1) {
            if first.limit.is_some() || limits.is_empty() {
                choices.push(*first);
            } else {
                choices.extend(limits.iter().map(|limit| RangeDefaults { limit: Some(*limit), ..*first }));
            }
        }
        if choices.is_empty() {
            choices.push(RangeDefaults::default());
        }
        choices
    }
}

fn rules_by_resource<'a>(cluster: &'a Cluster, namespace: &str) -> BTreeMap<&'a str, Rules<'a>> {
    let mut by_resource = BTreeMap::<&str, Rules>::new();
    for (name, range) in cluster.objects.sorted_in::<LimitRange>(namespace) {
        for (scope, limits) in range.limits() {
            let fields = [&limits.min, &limits.max, &limits.max_ratio, &limits.default_request];
            let mentioned: BTreeSet<&str> = fields.into_iter().flat_map(Quantities::keys).copied().collect();
            for resource in mentioned {
                let rules = by_resource.entry(resource).or_default();
                let bounds = match scope {
                    "Container" => &mut rules.container,
                    "Pod" => &mut rules.pod,
                    "PersistentVolumeClaim" => &mut rules.claim,
                    _ => continue,
                };
                bounds.tighten(name, &limits, resource);
                let default = |sizes: &Quantities| sizes.get(resource).map(|size| (*size, name.as_str()));
                if scope == "Container" && limits.default_request.contains_key(resource) {
                    rules.defaults.push(RangeDefaults {
                        request: default(&limits.default_request),
                        limit: default(&limits.default_limit),
                    });
                }
            }
        }
    }
    by_resource
}

/// The containers with their defaults. `pod_level` is what the API server keeps of the pod's own resources.
pub fn apply<'a>(
    cluster: &'a Cluster,
    workload: &'a Workload,
    pod_level: &PodLevel<'a>,
    next_pod: &mut NextPod,
) -> Cow<'a, [Container<'a>]> {
    let mut containers = Cow::Borrowed(workload.template.containers.as_slice());
    let mut by_resource = rules_by_resource(cluster, workload.namespace);
    next_pod.evidence.for_fit.insert(&KIND);
    if !by_resource.is_empty() {
        // A range that we have missed only adds to a pod, but one that we see may be gone.
        next_pod.evidence.for_denial.insert(&KIND);
    }
    if let Some(rules) = by_resource.get("storage") {
        checks::check_claims(cluster, workload, &rules.claim, next_pod);
    }
    // The pod's own resources are held against its containers' once those have their defaults.
    if !pod_level.is_empty() {
        for resource in pod_level.requests.keys().chain(pod_level.limits.keys()).chain(&["cpu", "memory"]) {
            by_resource.entry(resource).or_default();
        }
    }
    for rules in by_resource.values_mut() {
        if next_pod.doubts.preempt_defaults() {
            rules.defaults.clear();
        }
        if next_pod.doubts.leave_lower_bounds() {
            rules.container = Bounds { max: rules.container.max, ..Bounds::default() };
            rules.pod = Bounds { max: rules.pod.max, ..Bounds::default() };
        }
    }
    for (position, (resource, rules)) in by_resource.iter().enumerate() {
        let subject = checks::PodResource { behaviour: cluster.behaviour, workload, pod_level, resource, rules };
        let is_checked = (position < MAX_CHECKED_RESOURCES || matches!(*resource, "cpu" | "memory"))
            && !workload.template.containers.iter().any(|container| next_pod.doubts.leave_open(container, resource));
        let defaults = if is_checked { choose(&subject, next_pod) } else { pick(&rules.defaults, next_pod) };
        if !next_pod.doubts.leave_only_what_is_written() {
            add_defaults(&mut containers, resource, defaults, next_pod);
        }
    }
    containers
}

fn choose<'a>(subject: &checks::PodResource<'_, 'a>, next_pod: &mut NextPod) -> RangeDefaults<'a> {
    let choices = subject.rules.choices();
    if choices.len() > MAX_CHOICES {
        return pick(&subject.rules.defaults, next_pod);
    }
    let passing: Vec<RangeDefaults> =
        choices.iter().copied().filter(|choice| subject.refusals(*choice).is_empty()).collect();
    if !passing.is_empty() {
        return pick(&passing, next_pod);
    }
    let first = choices.first().copied().unwrap_or_default();
    for refusal in subject.refusals(first) {
        next_pod.refuse(refusal);
    }
    first
}

fn pick<'a>(choices: &[RangeDefaults<'a>], next_pod: &mut NextPod) -> RangeDefaults<'a> {
    next_pod.has_uncertain_defaults |= choices.len() > 1;
    let requests = choices.iter().filter_map(|choice| choice.request);
    let limits = choices.iter().filter_map(|choice| choice.limit);
    if next_pod.supposed.reading.takes_highest_defaults {
        RangeDefaults { request: requests.max(), limit: limits.max() }
    } else {
        RangeDefaults { request: requests.min(), limit: limits.min() }
    }
}

fn add_defaults<'a>(
    containers: &mut Cow<[Container<'a>]>,
    resource: &'a str,
    defaults: RangeDefaults,
    next_pod: &mut NextPod,
) {
    let Some((request, range)) = defaults.request else { return };
    if containers.iter().any(|container| !container.requests.contains_key(resource)) {
        next_pod.additions.requests.push((resource.into(), AddedBy::LimitRange(range.into())));
    }
    for container in containers.to_mut() {
        container.requests.entry(resource).or_insert(request);
        if let Some((limit, _)) = defaults.limit {
            container.limits.entry(resource).or_insert(limit);
        }
    }
}
