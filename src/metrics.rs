//! Prometheus metrics. Every label comes from a fixed list, never from a request.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

type MetricLabels<const N: usize> = [(&'static str, &'static str); N];

pub struct Metrics {
    registry: Registry,
    pub reviews: Family<MetricLabels<3>, Counter>,
    pub findings: Family<MetricLabels<2>, Counter>,
    pub softened_denials: Family<MetricLabels<2>, Counter>,
    pub verdicts: Family<MetricLabels<1>, Counter>,
    pub durations: Family<MetricLabels<1>, Histogram>,
    pub confirmations: Family<MetricLabels<1>, Counter>,
    pub refusals: Family<MetricLabels<1>, Counter>,
    pub panics: Counter,
    pub ready: Gauge,
    pub connections: Gauge,
    pub view_objects: Family<MetricLabels<1>, Gauge>,
    pub view_staleness: Family<MetricLabels<1>, Gauge>,
    pub view_stale: Gauge,
    pub view_unlisted: Family<MetricLabels<1>, Gauge>,
    pub denials_on: Gauge,
    pub denials_off: Family<MetricLabels<1>, Gauge>,
    pub policies: Gauge,
    pub invalid_policies: Gauge,
    pub certificate_expiry: Gauge,
    pub certificate_errors: Counter,
}

pub fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

pub fn encode(registry: &Registry) -> Result<String, std::fmt::Error> {
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, registry)?;
    Ok(text)
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("placement_guard");
        let durations =
            Family::<_, Histogram>::new_with_constructor(|| Histogram::new(exponential_buckets(0.000_1, 2.0, 16)));
        registry.register("review_duration_seconds", "Time to answer a review, by route", durations.clone());
        let r = &mut registry;
        Self {
            reviews: add(r, "reviews", "Reviews answered, by route, kind and decision"),
            findings: add(r, "findings", "Findings, by rule and action"),
            softened_denials: add(
                r,
                "softened_denials",
                "Findings that would be denied and were not, by rule and reason",
            ),
            verdicts: add(r, "verdicts", "Dry runs, by verdict"),
            confirmations: add(r, "confirmations", "Checks that the cache was current before a denial, by result"),
            refusals: add(r, "refusals", "Requests and connections refused before any review, by reason"),
            panics: add(r, "panics", "Reviews that failed with an internal error"),
            ready: add(r, "ready", "1 while the server is ready, and so receives reviews"),
            connections: add(r, "connections", "Open webhook connections"),
            view_objects: add(r, "view_objects", "Objects in the cache, by resource"),
            view_staleness: add(r, "view_staleness_seconds", "Time since the watch was last heard from, by resource"),
            view_stale: add(
                r,
                "view_stale",
                "1 while a watch is broken or behind, and denials that depend on the cache are downgraded",
            ),
            view_unlisted: add(r, "view_unlisted", "1 while a resource may not be listed, so that its checks are off"),
            denials_on: add(r, "denials_on", "1 while a workload that no node could run is denied"),
            denials_off: add(r, "denials_off", "1 for each reason that such a workload is not denied"),
            policies: add(r, "policies", "Policies in force"),
            invalid_policies: add(r, "invalid_policies", "Policies that cannot be used, and are left out"),
            certificate_expiry: add(r, "certificate_expiry_timestamp_seconds", "When the serving certificate expires"),
            certificate_errors: add(r, "certificate_errors", "Failures to load, renew or publish a certificate"),
            durations,
            registry,
        }
    }
}

impl Metrics {
    pub fn refuse(&self, reason: &'static str) {
        self.refusals.get_or_create(&[("reason", reason)]).inc();
    }

    pub fn encode(&self) -> Result<String, std::fmt::Error> {
        encode(&self.registry)
    }
}
