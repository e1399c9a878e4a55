//! The auditor's Prometheus metrics. Their labels are names of the cluster's objects, so the series are capped.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::pass::Pass;
use crate::metrics::{add, encode};
use crate::model::names::is_dns_subdomain;

/// The most series of one metric.
const MAX_SERIES: usize = 2000;
const OTHER: &str = "(other)";

type SeriesLabels = Vec<(&'static str, String)>;
type SeriesCounts = BTreeMap<SeriesLabels, i64>;

pub struct AuditMetrics {
    /// The registry is locked while the gauges are replaced, so that no scrape sees half of a pass.
    registry: Mutex<Registry>,
    findings: Family<SeriesLabels, Gauge>,
    stranded: Family<SeriesLabels, Gauge>,
    workloads: Family<SeriesLabels, Gauge>,
    exceptions: Family<SeriesLabels, Gauge>,
    last_pass: Gauge,
    duration: Gauge<f64, std::sync::atomic::AtomicU64>,
    passes: Family<[(&'static str, &'static str); 1], Counter>,
    failed_writes: Family<[(&'static str, &'static str); 1], Gauge>,
    writes: Family<[(&'static str, &'static str); 2], Counter>,
}

impl AuditMetrics {
    pub fn new(interval: Duration) -> Self {
        let mut registry = Registry::with_prefix("placement_guard_audit");
        let r = &mut registry;
        add::<Gauge>(r, "interval_seconds", "The time from one audit to the next").set(interval.as_secs() as i64);
        Self {
            findings: add(
                r,
                "findings",
                "Existing workloads with a finding, by policy, rule, namespace, action and reason for a downgrade",
            ),
            stranded: add(r, "stranded_workloads", "Workloads some of whose next pods cannot run, by namespace"),
            workloads: add(r, "workloads", "Workloads in the last audit, by whether they could be checked"),
            exceptions: add(r, "exceptions", "Exceptions, by policy and state"),
            last_pass: add(r, "last_pass_timestamp_seconds", "When the last whole audit ended"),
            duration: add(r, "pass_duration_seconds", "How long it took"),
            passes: add(r, "passes", "Audits, by result"),
            writes: add(r, "writes", "Writes to the API server, by kind and result"),
            failed_writes: add(r, "failed_writes", "Writes that the last audit needed and could not make, by kind"),
            registry: Mutex::new(registry),
        }
    }

    pub fn encode(&self) -> Result<String, std::fmt::Error> {
        encode(&self.registry.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn count_pass(&self, result: &'static str) {
        self.passes.get_or_create(&[("result", result)]).inc();
    }

    pub(super) fn count_write(&self, kind: &'static str, result: &'static str) {
        self.writes.get_or_create(&[("kind", kind), ("result", result)]).inc();
    }

    pub(super) fn show_failed_writes(&self, kind: &'static str, failed: usize) {
        self.failed_writes.get_or_create(&[("kind", kind)]).set(failed as i64);
    }

    pub(super) fn finish_pass(&self, took: Duration) {
        self.last_pass.set(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64);
        self.duration.set(took.as_secs_f64());
    }

    pub(super) fn show(&self, pass: &Pass) {
        let [mut findings, mut stranded, mut exceptions]: [SeriesCounts; 3] = Default::default();
        let mut workloads =
            SeriesCounts::from(["judged", "not_judged"].map(|result| (labels([("result", result)]), 0)));
        for entry in &pass.entries {
            let namespace = object_name(&entry.reference.namespace);
            let series = entry.findings.iter().map(|finding| {
                labels([
                    ("policy", finding.policy.as_ref().map_or("", |link| object_name(&link.name))),
                    ("rule", finding.rule),
                    ("namespace", namespace),
                    ("action", finding.action.into_str()),
                    ("softened", finding.softened.map_or("", Into::into)),
                ])
            });
            for one in series.collect::<BTreeSet<_>>() {
                *findings.entry(one).or_default() += 1;
            }
            if entry.stranded_because.is_some() {
                *stranded.entry(labels([("namespace", namespace)])).or_default() += 1;
            }
            let result = if entry.not_judged.is_some() { "not_judged" } else { "judged" };
            *workloads.entry(labels([("result", result)])).or_default() += 1;
        }
        for (name, outcome) in &pass.policies {
            for state in &outcome.exceptions {
                let series = labels([("policy", object_name(name)), ("state", state.into_str())]);
                *exceptions.entry(series).or_default() += 1;
            }
        }
        let _no_scrape = self.registry.lock();
        for (family, counts) in [
            (&self.findings, findings),
            (&self.stranded, stranded),
            (&self.workloads, workloads),
            (&self.exceptions, exceptions),
        ] {
            family.clear();
            for (labels, count) in capped(counts) {
                family.get_or_create(&labels).set(count);
            }
        }
    }
}

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> SeriesLabels {
    pairs.map(|(name, value)| (name, value.into())).into()
}

/// The encoder escapes nothing, and a policy from a file may have any name.
fn object_name(name: &str) -> &str {
    if is_dns_subdomain(name) { name } else { OTHER }
}

/// Keeps the largest series as they are. The rest lose their namespace, and then their policy, so that sums stay true.
fn capped(mut counts: SeriesCounts) -> SeriesCounts {
    for (label, kept) in [("namespace", MAX_SERIES / 2), ("policy", MAX_SERIES / 4)] {
        if counts.len() <= MAX_SERIES {
            break;
        }
        let mut series = Vec::from_iter(std::mem::take(&mut counts));
        series.sort_by_key(|(_, count)| -count);
        for (rank, (mut labels, count)) in series.into_iter().enumerate() {
            let is_folded = |name: &str| rank >= kept && (name == label || name == "namespace");
            for (_, value) in labels.iter_mut().filter(|(name, _)| is_folded(name)) {
                *value = OTHER.into();
            }
            *counts.entry(labels).or_default() += count;
        }
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_are_capped_and_their_sum_and_the_largest_are_kept() {
        for (policies, namespaces) in [(1, 9000), (9000, 1), (100, 100), (2, 1000)] {
            let series = |policy, namespace| {
                labels([("policy", &format!("p{policy}")), ("namespace", &format!("n{namespace}"))])
            };
            let mut counts: SeriesCounts = (0..policies)
                .flat_map(|policy| (0..namespaces).map(move |namespace| (series(policy, namespace), 1)))
                .collect();
            let largest = series(policies - 1, namespaces - 1);
            counts.insert(largest.clone(), 7);
            let shown = capped(counts.clone());
            assert!(shown.len() <= MAX_SERIES && (shown == counts) == (counts.len() <= MAX_SERIES));
            assert_eq!((shown.values().sum::<i64>(), shown[&largest]), (counts.values().sum(), 7));
        }
    }
}
