//! What another webhook gave a workload's existing pods, it will probably give the next. So may a policy that is gone.

use crate::model::additions::Additions;
use crate::model::placement::Placement;
use crate::model::pod::Pod;
use crate::model::pod_terms::PodTerm;

/// They can only open nodes.
pub fn add_tolerations(pod: &mut Pod, existing: &Placement) {
    for toleration in &existing.tolerations {
        if !pod.tolerations.contains(toleration) {
            pod.tolerations.push(toleration.clone());
        }
    }
}

/// The required rules that the pod has nothing like. `additions` are the pod's.
pub fn add_rules(pod: &mut Pod, existing: Placement, additions: &Additions) {
    for entry in existing.nodes.selector.0 {
        if !pod.nodes.selector.mentions(&entry.key) {
            pod.nodes.selector.0.push(entry);
        }
    }
    let is_by_policy = !additions.node_requirements.is_empty() && pod.nodes.required.is_some();
    if existing.nodes.required.is_some() && !is_by_policy {
        pod.nodes.required = existing.nodes.required;
    }
    for mut spread in existing.spread {
        if spread.is_hard && !pod.hard_spread().any(|own| own.topology_key == spread.topology_key) {
            spread.index = pod.spread.len();
            pod.spread.push(spread);
        }
    }
    for term in existing.terms.into_iter().filter(|term| term.weight.is_none()) {
        let is_like = |own: &PodTerm| own.topology_key == term.topology_key;
        if !pod.footprint.required_terms(term.polarity).any(is_like) {
            pod.footprint.terms.push(term);
        }
    }
}
