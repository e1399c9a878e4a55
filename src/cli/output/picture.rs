//! Where a workload's replicas land, by zone and node.

use std::collections::BTreeMap;

use super::Checked;
use crate::model::text::{count, list, printable};
use crate::model::well_known::ZONE;

const MAX_BAR: usize = 20;
const MAX_ZONES: usize = 8;

pub fn render(checked: &Checked) -> String {
    let cluster = &checked.cluster;
    let mut zones = BTreeMap::<&str, Vec<(&str, usize)>>::new();
    for (name, replicas) in checked.placements() {
        let zone = cluster.nodes.find(name).and_then(|node| node.labels.get(ZONE));
        zones.entry(zone.map_or("(no zone)", |zone| zone)).or_default().push((name, replicas));
    }
    let total = |nodes: &[(&str, usize)]| nodes.iter().map(|(_, replicas)| replicas).sum::<usize>();
    let most = zones.values().map(|nodes| total(nodes)).max().unwrap_or(1);
    let name_width = zones.keys().map(|zone| zone.len().min(64)).max().unwrap_or_default();
    let bar_width = most.min(MAX_BAR);
    let digits = most.to_string().len();
    let label =
        |&(name, replicas): &(&str, usize)| if replicas > 1 { format!("{name} ×{replicas}") } else { name.into() };
    let mut out = String::new();
    for (zone, nodes) in zones.iter().take(MAX_ZONES) {
        let bar = "█".repeat((total(nodes) * bar_width).div_ceil(most));
        let names = list(nodes.iter().map(label));
        let row = format!("  {zone:<name_width$}  {bar:<bar_width$} {:>digits$}  {names}", total(nodes));
        out += &format!("{}\n", printable(&row));
    }
    if zones.len() > MAX_ZONES {
        out += &format!("  and {}\n", count(zones.len() - MAX_ZONES, "more zone"));
    }
    out
}
