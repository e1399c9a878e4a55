//! What a workload's existing pods show of admission, where their template does not.
//!
//! A further container was injected, and the next pod will probably get it too. Requests that merely differ may come
//! from a vertical autoscaler, which sets the next pod's too, or from a resize or an earlier default, which do not.

use serde_json::{Value, json};

use super::own_pods::OwnPods;
use crate::model::resources::{is_extended, peak_requests};
use crate::model::{
    Additions, Container, Footprint, Json, Placement, Pod, PodTemplate, PodTerm, Resources, Str, Workload,
};
use crate::request::Request;

pub struct ExistingPods<'a> {
    pub made_from: &'a Workload<'a>,
    /// One pod of each sort, leaving out those that are terminating.
    pub pods: Vec<&'a Footprint>,
}

impl<'a> ExistingPods<'a> {
    /// `None` unless there are pods, and it is known which template they were made from.
    pub fn of(request: &Request<'a>, own: &OwnPods<'a>) -> Option<Self> {
        let stored = request.stored()?;
        if own.has_several_revisions() || stored.has_unfinished_rollout() {
            return None;
        }
        let mut pods: Vec<&Footprint> = own.members.iter().map(|(group, _)| group.footprint.as_ref()).collect();
        pods.dedup_by(|one, other| std::ptr::eq(*one, *other));
        pods.retain(|pod| !pod.is_terminating);
        (!pods.is_empty()).then_some(Self { made_from: stored, pods })
    }

    pub fn have_sidecars(&self) -> bool {
        self.pods.iter().all(|pod| pod.containers.count > self.made_from.template.containers.len())
    }

    /// A pod spec with just the injected containers, from the pod in which they request the least.
    pub fn sidecars(&self, next: &PodTemplate) -> Option<Value> {
        let written = || self.made_from.template.containers.iter().chain(&next.containers);
        let is_injected = |container: &&Value| written().all(|known| known.name != container["name"].text());
        let mut sorts: Vec<_> = self.pods.iter().map(|pod| &pod.containers).collect();
        sorts.dedup();
        let specs = sorts.into_iter().map(|containers| {
            let all = containers.parse();
            let injected = |field: &str| all[field].items().iter().filter(is_injected).cloned().collect::<Value>();
            json!({"initContainers": injected("initContainers"), "containers": injected("containers")})
        });
        specs.min_by_key(|spec| peak_requests(&Container::read_all(spec)).into_values().collect::<Vec<_>>())
    }

    /// How many of the sorts of pod request more of something than `next` does.
    pub fn larger_than(&self, next: &Footprint) -> usize {
        self.pods.iter().filter(|pod| higher_requests(pod, next).next().is_some()).count()
    }

    pub fn raise(&self, next: &mut Footprint) {
        for pod in &self.pods {
            for (resource, excess) in higher_requests(pod, next).collect::<Vec<_>>() {
                next.demand.requests.add(&resource, excess);
                next.quota_usage.clone_from(&pod.quota_usage);
            }
        }
    }

    /// The pod that requests the least of the resource, if that is less than `expected`.
    fn lower_than(&self, resource: &Str, expected: i64, additions: &Additions) -> Option<&'a Footprint> {
        let least = self.pods.iter().copied().min_by_key(|pod| pod.lasting_requests().amount(resource))?;
        // The pods may simply be older than a LimitRange.
        (least.lasting_requests().amount(resource) < expected && !additions.has_request(resource)).then_some(least)
    }

    pub fn request_less_than(&self, next: &Footprint, additions: &Additions) -> bool {
        next.demand.requests.iter().any(|(resource, amount)| self.lower_than(resource, amount, additions).is_some())
    }

    pub fn lower(&self, next: &mut Footprint, additions: &Additions) {
        let mut lowest = Resources::default();
        for (resource, mut amount) in next.demand.requests.iter() {
            if let Some(pod) = self.lower_than(resource, amount, additions) {
                amount = pod.lasting_requests().amount(resource);
                next.quota_usage.clone_from(&pod.quota_usage);
            }
            if amount > 0 {
                lowest.add(resource, amount);
            }
        }
        next.demand.requests = lowest;
    }
}

/// The resources of which `pod` requests more than `next`, each with the excess.
fn higher_requests(pod: &Footprint, next: &Footprint) -> impl Iterator<Item = (Str, i64)> {
    pod.lasting_requests().iter().filter_map(|(resource, amount)| {
        let expected = next.demand.requests.get(resource);
        // An extended resource that the next pod lacks is one that the scheduler is told to overlook.
        let is_overlooked = expected.is_none() && is_extended(resource);
        let excess = amount - expected.unwrap_or_default();
        (excess > 0 && !is_overlooked).then(|| (resource.clone(), excess))
    })
}

/// Gives the pod the tolerations of an existing one. They can only open nodes.
pub fn inherit_tolerations(pod: &mut Pod, existing: &Placement) {
    for toleration in &existing.tolerations {
        if !pod.tolerations.contains(toleration) {
            pod.tolerations.push(toleration.clone());
        }
    }
}

/// Gives the pod those required rules of an existing one that it has nothing like. `additions` are the pod's.
pub(super) fn inherit_rules(pod: &mut Pod, existing: &Placement, additions: &Additions) {
    inherit_tolerations(pod, existing);
    for entry in &existing.nodes.selector.0 {
        if !pod.nodes.selector.mentions(&entry.key) {
            pod.nodes.selector.0.push(entry.clone());
        }
    }
    let is_by_policy = !additions.node_requirements.is_empty() && pod.nodes.required.is_some();
    if existing.nodes.required.is_some() && !is_by_policy {
        pod.nodes.required.clone_from(&existing.nodes.required);
    }
    for spread in existing.spread.iter().filter(|spread| spread.is_hard) {
        if !pod.hard_spread().any(|own| own.topology_key == spread.topology_key) {
            let mut spread = spread.clone();
            spread.index = pod.spread.len();
            pod.spread.push(spread);
        }
    }
    for term in existing.terms.iter().filter(|term| term.weight.is_none()) {
        let is_like = |own: &PodTerm| own.topology_key == term.topology_key;
        if !pod.footprint.required_terms(term.polarity).any(is_like) {
            pod.footprint.terms.push(term.clone());
        }
    }
}
