//! The signs by which a platform shows that a premise of our answers fails. `table` lists them.

mod mark;
mod table;

use std::cmp::Ordering;
use std::fmt;

use self::mark::Mark;
pub use self::mark::Marked;
pub use self::table::SIGNS;
use super::Cluster;
use super::kinds::namespace::Namespace;
use super::node_shape::NodeShape;
use crate::model::{Pod, Str};

pub struct Sign {
    /// What messages call the platform.
    pub name: &'static str,
    seen: Seen,
    pub effect: Effect,
}

/// Where a sign shows.
enum Seen {
    OnNode(Mark),
    OnNamespace(Mark),
    OnQuota(Mark),
    InCluster(fn(&Cluster) -> bool),
    InPod(fn(&Cluster, &Pod) -> bool),
}

/// Which premise fails, and how.
#[derive(Clone, Copy)]
pub enum Effect {
    /// Objects of its kind set the requests of the pods that they target.
    ResizesPods,
    /// The platform sends the pods to nodes of its choosing, and may add any node for them.
    ChoosesNodes,
    /// The platform does not say what its nodes will be like.
    AddsAnyNode,
    /// The node stands for a service, which offers more of what the node shows.
    AddsNodesLikeIt,
    /// cluster-autoscaler runs, and its status says which groups can grow.
    GrowsNodeGroups,
    /// Karpenter runs, and may add any node while none of its NodePools is in the view.
    GrowsNodePools,
    /// The nodes that this function names and describes have been asked for, and have yet to join.
    BringsNodes(fn(&Cluster) -> Vec<(&Str, NodeShape)>),
    /// The cluster can run nothing yet, so any node may be about to join.
    AwaitsWorkers,
    /// The node may yet get resources and labels of this pattern.
    EquipsNode(&'static str),
    /// The quota's bounds are not the last word, so they prove nothing.
    ManagesQuota,
    /// The nodes are not those on which the pods run.
    HidesNodes,
}

pub fn on_node(node: &Marked) -> Vec<&'static Sign> {
    SIGNS.iter().filter(|sign| matches!(&sign.seen, Seen::OnNode(mark) if mark.is_on(node))).collect()
}

pub fn on_namespace(namespace: &Marked) -> Vec<&'static Sign> {
    SIGNS.iter().filter(|sign| matches!(&sign.seen, Seen::OnNamespace(mark) if mark.is_on(namespace))).collect()
}

pub fn on_quota(quota: &Marked) -> Option<&'static Sign> {
    SIGNS.iter().find(|sign| matches!(&sign.seen, Seen::OnQuota(mark) if mark.is_on(quota)))
}

/// The signs that no single object shows. Each takes a search of the cluster, so only the wanted ones are looked for.
pub fn in_cluster(cluster: &Cluster, is_wanted: fn(Effect) -> bool) -> impl Iterator<Item = &'static Sign> {
    let wanted = SIGNS.iter().filter(move |sign| is_wanted(sign.effect));
    wanted.filter(move |sign| matches!(sign.seen, Seen::InCluster(is_seen) if is_seen(cluster)))
}

/// The signs that hold for this pod and not for every other: its namespace's and its own.
pub fn for_pod(cluster: &Cluster, pod: &Pod) -> impl Iterator<Item = &'static Sign> {
    let namespace = cluster.objects.get::<Namespace>(&pod.footprint.namespace);
    let own = SIGNS.iter().filter(move |sign| matches!(sign.seen, Seen::InPod(is_seen) if is_seen(cluster, pod)));
    namespace.into_iter().flat_map(|namespace| namespace.signs.iter().copied()).chain(own)
}

pub fn may_resize_pods(cluster: &Cluster) -> bool {
    in_cluster(cluster, |effect| matches!(effect, Effect::ResizesPods)).next().is_some()
}

/// The platform for whose real nodes those of the cluster only stand in.
pub fn hiding_nodes(cluster: &Cluster) -> Option<&'static Sign> {
    cluster.nodes.signs().map(|(sign, _)| sign).find(|sign| matches!(sign.effect, Effect::HidesNodes))
}

/// Signs are rows of one table, and sort in its order.
impl Ord for Sign {
    fn cmp(&self, other: &Self) -> Ordering {
        std::ptr::from_ref(self).cmp(&std::ptr::from_ref(other))
    }
}

impl PartialOrd for Sign {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Sign {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Sign {}

impl fmt::Debug for Sign {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}
