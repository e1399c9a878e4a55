//! The tolerations that the DaemonSet controller, admission plugins and GKE give a pod, or may give it.

use super::NextPod;
use crate::cluster::Cluster;
use crate::cluster::kinds::namespace::{KIND, Namespace};
use crate::model::resources::is_extended;
use crate::model::taint::{NO_EXECUTE, NO_SCHEDULE};
use crate::model::well_known::{
    DEFAULT_TOLERATED, DEFAULT_TOLERATION_SECONDS, GKE_NODE_POOL, daemon_tolerations, successor,
};
use crate::model::{Kind, Operator, Pod, Requirement, Taint, Toleration, Workload};

/// The label and value by which a pod selects nodes that GKE taints, and the key of that taint.
const TOLERATED_ON_GKE: [(&str, &str, &str); 2] =
    [("kubernetes.io/arch", "arm64", "kubernetes.io/arch"), ("kubernetes.io/os", "windows", "node.kubernetes.io/os")];

pub fn apply(cluster: &Cluster, workload: &Workload, next_pod: &mut NextPod) {
    let pod = &mut next_pod.pod;
    add_for_daemon_set(workload, pod);
    for key in DEFAULT_TOLERATED {
        if !pod.tolerations.iter().any(|toleration| toleration.reaches(key, NO_EXECUTE)) {
            pod.tolerations
                .push(Toleration { seconds: Some(DEFAULT_TOLERATION_SECONDS), ..Toleration::exists(key, NO_EXECUTE) });
        }
    }
    // The rest comes from plugins that may be off: ExtendedResourceToleration, PodTolerationRestriction.
    for (resource, _) in pod.footprint.demand.requests.iter() {
        if is_extended(resource) {
            pod.possible_tolerations.push(Toleration::exists(resource, NO_SCHEDULE));
        }
    }
    next_pod.evidence.for_denial.insert(&KIND);
    if let Some(namespace) = cluster.objects.get::<Namespace>(workload.namespace) {
        pod.possible_tolerations.extend_from_slice(&namespace.default_tolerations);
    }
}

pub fn add_for_daemon_set(workload: &Workload, pod: &mut Pod) {
    if workload.kind == Kind::DaemonSet {
        pod.tolerations.extend(daemon_tolerations(workload.template.has_host_network));
    }
}

/// The tolerations that GKE gives to a pod that requires its Arm or its Windows nodes.
pub fn from_gke(cluster: &Cluster, pod: &Pod) -> Vec<Toleration> {
    let mut tolerations = Vec::new();
    if cluster.nodes.value_count(GKE_NODE_POOL) == 0 {
        return tolerations;
    }
    for (label, value, taint) in TOLERATED_ON_GKE {
        let selects = |requirement: &Requirement| {
            successor(&requirement.key).unwrap_or(&requirement.key) == label
                && requirement.operator == Operator::In
                && requirement.values.iter().any(|listed| listed == value)
        };
        if pod.nodes.required_requirements().any(selects) {
            tolerations.push(Taint { key: taint.into(), value: value.into(), effect: NO_SCHEDULE.into() }.toleration());
        }
    }
    tolerations
}
