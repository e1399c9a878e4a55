//! Running totals for each node, one column for each resource.

use std::sync::{Arc, OnceLock};

use super::kinds::node::Node;
use super::table::Table;
use super::{Map, NodeId, NodeSet};
use crate::model::{Footprint, HostPort};

const BLOCK: usize = usize::BITS as usize;
pub const PODS: &str = "pods";

type PortUsers = Arc<Vec<(NodeId, HostPort)>>;

/// One resource's amount for each node slot, where slots past the end hold zero.
#[derive(Clone, Debug, Default)]
pub struct Series {
    amounts: Vec<i64>,
    /// The least and the most in each block of slots, which settle most blocks without a scan.
    ranges: OnceLock<Vec<(i64, i64)>>,
}

impl Series {
    pub fn get(&self, node: NodeId) -> i64 {
        self.amounts.get(node).copied().unwrap_or_default()
    }

    /// The slots that hold at least `amount`, which is above zero.
    pub fn at_least(&self, amount: i64) -> NodeSet {
        let range =
            |block: &[i64]| block.iter().fold((i64::MAX, i64::MIN), |(least, most), n| (least.min(*n), most.max(*n)));
        let ranges = self.ranges.get_or_init(|| self.amounts.chunks(BLOCK).map(range).collect());
        let blocks = self.amounts.chunks(BLOCK).zip(ranges).map(|(block, (least, most))| match amount {
            _ if amount > *most => 0,
            _ if amount <= *least => usize::MAX >> (BLOCK - block.len()),
            _ => block.iter().rev().fold(0, |bits, held| bits << 1 | usize::from(*held >= amount)),
        });
        NodeSet::with_capacity_and_blocks(self.amounts.len(), blocks)
    }
}

/// Adds to a node's amount, wrapping rather than saturating so that taking it back always restores the total.
fn shift(series: &mut Arc<Series>, node: NodeId, amount: i64) {
    if amount == 0 {
        return;
    }
    let series = Arc::make_mut(series);
    series.ranges.take();
    if series.amounts.len() <= node {
        series.amounts.resize(node + 1, 0);
    }
    series.amounts[node] = series.amounts[node].wrapping_add(amount);
}

#[derive(Clone, Debug, Default)]
pub struct Column {
    pub allocatable: Arc<Series>,
    /// Allocatable with every device healthy.
    pub healthy: Arc<Series>,
    /// Allocatable less the requests of the node's pods.
    pub free: Arc<Series>,
    /// How many nodes and pods mention the resource, so that the column can go with the last of them.
    users: i64,
}

#[derive(Clone, Default)]
pub struct NodeTotals {
    columns: Table<Column>,
    no_column: Column,
    /// CPU and memory in use, as least-allocated scoring counts them.
    pub scored: [Arc<Series>; 2],
    ports: Arc<Map<i64, PortUsers>>,
}

impl NodeTotals {
    pub fn column(&self, resource: &str) -> &Column {
        self.columns.get(resource).unwrap_or(&self.no_column)
    }

    pub fn resources(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|(name, _)| name.as_str())
    }

    pub fn port_users(&self, port: i64) -> &[(NodeId, HostPort)] {
        self.ports.get(&port).map_or(&[], |users| users)
    }

    pub(super) fn has_pods(&self, node: NodeId) -> bool {
        let pods = self.column(PODS);
        pods.allocatable.get(node) != pods.free.get(node)
    }

    fn change(&mut self, resource: &str, sign: i64, change: impl FnOnce(&mut Column)) {
        let column = self.columns.row_mut(resource);
        change(column);
        column.users += sign;
        if column.users == 0 {
            self.columns.remove(resource);
        }
    }

    /// `sign` is 1 when the node arrives and -1 when it leaves.
    pub(super) fn count_node(&mut self, id: NodeId, node: &Node, sign: i64) {
        for (resource, amount) in node.allocatable.iter() {
            self.change(resource, sign, |column| {
                shift(&mut column.allocatable, id, sign * amount);
                shift(&mut column.healthy, id, sign * (amount + node.unhealthy.amount(resource)));
                shift(&mut column.free, id, sign * amount);
            });
        }
    }

    pub(super) fn count_pod(&mut self, node: NodeId, pod: &Footprint, sign: i64) {
        for (resource, amount) in requests(pod) {
            self.change(resource, sign, |column| shift(&mut column.free, node, -sign * amount));
        }
        for (series, amount) in self.scored.iter_mut().zip(pod.demand.scored) {
            shift(series, node, sign * amount);
        }
        for port in &pod.ports {
            let ports = Arc::make_mut(&mut self.ports);
            let users = Arc::make_mut(ports.entry(port.port).or_default());
            if sign > 0 {
                users.push((node, port.clone()));
            } else if let Some(index) = users.iter().position(|(user, held)| *user == node && held == port) {
                users.swap_remove(index);
            }
            if users.is_empty() {
                ports.remove(&port.port);
            }
        }
    }

    #[cfg(test)]
    pub(super) fn entry_count(&self) -> usize {
        self.columns.iter().count() + self.ports.len()
    }
}

/// All that a pod takes from its node, its place in the pod count included.
pub fn requests(pod: &Footprint) -> impl Iterator<Item = (&str, i64)> {
    let requested = pod.demand.requests.iter().map(|(name, amount)| (name.as_str(), amount));
    [(PODS, 1)].into_iter().chain(requested.filter(|(name, _)| *name != PODS))
}
