//! How full the nodes that are left get.

use std::cmp::Reverse;

use crate::cluster::{Cluster, NodeId, NodeSet};
use crate::model::Str;

pub const RESOURCES: [&str; 2] = ["cpu", "memory"];
const MAX_LISTED: usize = 12;

/// Requests, against what is allocatable. There is one for each of [`RESOURCES`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Fill {
    pub before: i128,
    pub after: i128,
    pub allocatable: i128,
}

impl Fill {
    /// Rounded to the nearest, but to neither end unless it is there.
    pub fn percent(self, amount: i128) -> i128 {
        if self.allocatable <= 0 || amount <= 0 {
            return 0;
        }
        let nearest = (200 * amount + self.allocatable) / (2 * self.allocatable);
        if amount < self.allocatable { nearest.clamp(1, 99) } else { nearest }
    }
}

#[derive(Debug, Default)]
pub struct Usage {
    pub nodes: usize,
    pub total: [Fill; 2],
    /// The fullest first, and not all of them if they are many.
    pub fullest: Vec<(Str, [Fill; 2])>,
}

impl Usage {
    pub fn of(before: &Cluster, after: &Cluster, out_of_service: &NodeSet) -> Self {
        let columns = RESOURCES.map(|resource| (before.capacity.column(resource), after.capacity.column(resource)));
        let fill = |node: NodeId| {
            columns.map(|(before, after)| {
                let allocatable = i128::from(after.allocatable.get(node));
                let [before, after] = [before, after].map(|column| allocatable - i128::from(column.free.get(node)));
                Fill { before, after, allocatable }
            })
        };
        let mut usage = Self::default();
        let mut nodes = Vec::new();
        for node in after.nodes.all.difference(out_of_service).filter(|node| !after.nodes.cordoned.contains(*node)) {
            let fills = fill(node);
            for (total, one) in usage.total.iter_mut().zip(fills) {
                total.before += one.before;
                total.after += one.after;
                total.allocatable += one.allocatable;
            }
            let fullest = fills.iter().map(|one| one.percent(one.after)).max();
            nodes.push((Reverse(fullest), after.nodes.name(node), node));
        }
        usage.nodes = nodes.len();
        if nodes.len() > MAX_LISTED {
            nodes.select_nth_unstable(MAX_LISTED);
            nodes.truncate(MAX_LISTED);
        }
        nodes.sort_unstable();
        usage.fullest = nodes.into_iter().map(|(_, name, node)| (name.into(), fill(node))).collect();
        usage
    }
}
