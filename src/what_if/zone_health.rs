//! The zones in which the node lifecycle controller evicts nothing, because so many nodes are down that it suspects a partition.

use crate::cluster::kinds::node::Node;
use crate::cluster::{Cluster, Map, NodeSet};
use crate::model::well_known::{DEFAULT_TOLERATED, REGION, ZONE};

/// The defaults of kube-controller-manager. In a larger zone it only slows down.
const MOST_NODES_OF_SMALL_ZONE: usize = 50;
const FEWEST_DOWN: usize = 3;
const PERCENT_DOWN: usize = 55;
/// Such a node counts neither as up nor as down.
const EXCLUDED_LABEL: &str = "node.kubernetes.io/exclude-disruption";

#[derive(Default)]
struct Zone {
    nodes: usize,
    down: usize,
}

impl Zone {
    /// A zone that is down altogether is evicted as usual.
    fn stops_evictions(&self) -> bool {
        (FEWEST_DOWN..self.nodes).contains(&self.down)
            && self.down * 100 >= self.nodes * PERCENT_DOWN
            && self.nodes <= MOST_NODES_OF_SMALL_ZONE
    }
}

/// Those of the `lost` nodes whose pods are not evicted.
pub fn nodes_without_evictions(cluster: &Cluster, lost: &NodeSet) -> NodeSet {
    let with_ids = |nodes: &NodeSet| Vec::from_iter(nodes.ones().filter_map(|id| Some((id, cluster.nodes.get(id)?))));
    let mut zones = Map::<_, Zone>::default();
    for (id, node) in with_ids(&cluster.nodes.all).into_iter().filter(|(_, node)| !node.labels.has(EXCLUDED_LABEL)) {
        let was_down = node.taints.iter().any(|taint| DEFAULT_TOLERATED.contains(&taint.key.as_str()));
        let zone = zones.entry(zone_of(node)).or_default();
        zone.nodes += 1;
        zone.down += usize::from(was_down || lost.contains(id));
    }
    let is_stopped = |node: &Node| zones.get(&zone_of(node)).is_some_and(Zone::stops_evictions);
    with_ids(lost).into_iter().filter(|(_, node)| is_stopped(node)).map(|(id, _)| id).collect()
}

/// The region and the zone. The controller prefers the retired labels, and nodes without any make one zone.
fn zone_of(node: &Node) -> [&str; 2] {
    [("failure-domain.beta.kubernetes.io/region", REGION), ("failure-domain.beta.kubernetes.io/zone", ZONE)]
        .map(|(retired, key)| node.labels.get(retired).or(node.labels.get(key)).map_or("", |value| value.as_str()))
}
