//! Which autoscalers run, by the signs that they leave and that a tenant cannot forge.

use std::collections::BTreeSet;

use super::Cluster;
use super::kinds::autoscaler_status::AutoscalerStatus;
use super::kinds::node_pool::NodePool;
use super::signs::{self, Effect, Sign};
use crate::model::autoscaler_flags::{AutoscalerFlags, STATUS_NAME};
use crate::model::well_known::matches_pattern;
use crate::model::{Footprint, Str};

/// Parts of the names of pods that mention cluster-autoscaler, and add no node.
const LOOK_ALIKES: [&str; 4] = ["operator", "overprovision", "exporter", "placeholder"];
/// No cluster has more whose flags differ, and a tenant must not make every review read thousands.
const MAX_AUTOSCALERS: usize = 16;
/// Patterns of the namespaces in which tenants do not usually work.
const SYSTEM_NAMESPACES: [&str; 4] = ["kube-*", "openshift-*", "*-system", "*autoscal*"];

/// Whether the pod is cluster-autoscaler's, which matters because the status ConfigMap can be renamed or off.
pub fn is_autoscaler_pod(pod: &Footprint) -> bool {
    let is_its_name =
        |name: &Str| name.contains("cluster-autoscaler") && !LOOK_ALIKES.iter().any(|part| name.contains(part));
    let names = ["app", "k8s-app", "app.kubernetes.io/name"].into_iter().filter_map(|key| pod.labels.get(key));
    names.chain(pod.owner.as_ref().map(|owner| &owner.name)).any(is_its_name)
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AutoscalerSign {
    /// A row of the table of signs.
    OfPlatform(&'static Sign),
    /// cluster-autoscaler's ConfigMap, in this namespace.
    Status(Str),
    /// cluster-autoscaler's pod, in this namespace.
    Pod(Str),
}

pub fn signs(cluster: &Cluster) -> impl Iterator<Item = AutoscalerSign> {
    let statuses =
        cluster.objects.all::<AutoscalerStatus>().map(|(_, status)| AutoscalerSign::Status(status.namespace.clone()));
    let pods = cluster.pods.autoscalers().map(|(namespace, _)| AutoscalerSign::Pod(namespace.clone()));
    let is_of_autoscaler =
        |effect| matches!(effect, Effect::AddsAnyNode | Effect::GrowsNodeGroups | Effect::GrowsNodePools);
    let on_nodes = cluster.nodes.signs().map(|(sign, _)| sign).filter(move |sign| is_of_autoscaler(sign.effect));
    let of_platforms = on_nodes.chain(signs::in_cluster(cluster, is_of_autoscaler));
    of_platforms.map(AutoscalerSign::OfPlatform).chain(statuses).chain(pods)
}

/// The signs that count. `namespaces` are where the administrator says that cluster-autoscaler runs, if they say.
pub fn trusted_signs(cluster: &Cluster, namespaces: &[String]) -> BTreeSet<AutoscalerSign> {
    // cluster-autoscaler deletes its ConfigMap when it stops, so signs count for some minutes after they go.
    let signs: BTreeSet<AutoscalerSign> = signs(cluster).chain(cluster.recent.signs()).collect();
    let has_both = |namespace: &Str| {
        signs.contains(&AutoscalerSign::Status(namespace.clone()))
            && signs.contains(&AutoscalerSign::Pod(namespace.clone()))
    };
    let counts = |sign: &&AutoscalerSign| match sign {
        AutoscalerSign::OfPlatform(Sign { effect: Effect::GrowsNodePools, .. }) => {
            !cluster.objects.has_any::<NodePool>()
        }
        AutoscalerSign::OfPlatform(_) => true,
        AutoscalerSign::Status(namespace) | AutoscalerSign::Pod(namespace) => {
            is_trusted(namespace, namespaces, has_both(namespace))
        }
    };
    signs.iter().filter(counts).cloned().collect()
}

/// The flags of each pod of cluster-autoscaler that counts as a sign.
pub fn trusted_flags<'a>(cluster: &'a Cluster, namespaces: &[String]) -> impl Iterator<Item = &'a AutoscalerFlags> {
    let has_status = |namespace: &str| cluster.objects.get_in::<AutoscalerStatus>(namespace, STATUS_NAME).is_some();
    let trusted = cluster
        .pods
        .autoscalers()
        .filter(move |(namespace, _)| is_trusted(namespace, namespaces, has_status(namespace)));
    trusted.flat_map(|(_, flags)| flags).take(MAX_AUTOSCALERS)
}

/// A tenant can name a pod or a ConfigMap as they like, so one alone counts only in a namespace of the system.
fn is_trusted(namespace: &str, named: &[String], has_pod_and_status: bool) -> bool {
    if !named.is_empty() {
        return named.iter().any(|name| name == namespace);
    }
    has_pod_and_status || SYSTEM_NAMESPACES.iter().any(|pattern| matches_pattern(pattern, namespace))
}
