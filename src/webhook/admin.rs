//! `/healthz`, `/readyz` and `/metrics`, in plain HTTP.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Instant, SystemTime};

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;

use super::Webhook;
use crate::cluster::kinds::{self, watched};
use crate::model::Audience;
use crate::review::denials;
use crate::scheduler::Elastic;
use crate::view::{Gap, View};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// After `view_due`, readiness no longer waits for the view of nodes and pods.
pub fn router(webhook: Arc<Webhook>, view_due: Instant) -> Router {
    let for_readiness = webhook.clone();
    let readiness = async move || match awaited(&for_readiness, view_due) {
        Some(what) => (StatusCode::SERVICE_UNAVAILABLE, format!("{what}\n")),
        None => (StatusCode::OK, "ok\n".into()),
    };
    let metrics = async move || {
        measure_view(&webhook);
        webhook.metrics.ready.set(awaited(&webhook, view_due).is_none().into());
        scrape(webhook.metrics.encode())
    };
    Router::new().route("/healthz", get("ok\n")).route("/readyz", get(readiness)).route("/metrics", get(metrics))
}

pub fn scrape(encoded: Result<String, std::fmt::Error>) -> impl IntoResponse {
    encoded.map(|text| ([(CONTENT_TYPE, OPEN_METRICS)], text)).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

/// What readiness waits for. A stale view does not count, or an API server's trouble would become our outage.
fn awaited(webhook: &Webhook, view_due: Instant) -> Option<&'static str> {
    let view = webhook.source.current();
    let is_live = webhook.source.live().is_some();
    let is_loading = |progress: &crate::source::live::WatchProgress| !progress.is_loaded && !progress.is_broken;
    let lacks_view = !view.gaps().has_nodes_and_pods() || watched().any(|kind| is_loading(&view.progress[kind]));
    let conditions = [
        (webhook.is_stopping.load(Ordering::Relaxed), "shutting down"),
        (webhook.serving.current().is_none(), "waiting for a certificate"),
        (is_live && !view.is_loaded(&kinds::placement_policy::KIND), "waiting for policies"),
        (is_live && !view.is_loaded(&kinds::namespace::KIND), "waiting for namespaces"),
        (is_live && lacks_view && Instant::now() < view_due, "waiting for the cache to load"),
    ];
    conditions.into_iter().find_map(|(holds, what)| holds.then_some(what))
}

fn measure_view(webhook: &Webhook) {
    let view = webhook.source.current();
    let metrics = &webhook.metrics;
    let gaps = webhook.source.gaps(&view);
    for kind in watched() {
        let progress = &view.progress[kind];
        let is_unlisted = gaps.kinds.contains(&(kind, Gap::Unlisted));
        metrics.view_unlisted.get_or_create(&[("resource", kind.plural)]).set(is_unlisted.into());
        metrics.view_objects.get_or_create(&[("resource", kind.plural)]).set(progress.objects as i64);
        metrics.view_staleness.get_or_create(&[("resource", kind.plural)]).set(progress.silence().as_secs() as i64);
    }
    let reads_autoscaler_status = webhook.settings.assumptions.elastic == Elastic::Auto;
    let has_gap = gaps.kinds.iter().any(|(kind, gap)| {
        *gap != Gap::Unlisted && (reads_autoscaler_status || **kind != kinds::autoscaler_status::KIND)
    });
    metrics.view_stale.set((webhook.source.live().is_some() && has_gap).into());
    let now = SystemTime::now();
    let reasons =
        denials::why_off(&View::new(&view.cluster, &view.policies, &webhook.settings, &gaps, Audience::Tenant, now));
    metrics.denials_on.set(reasons.is_empty().into());
    metrics.denials_off.clear();
    for off in reasons {
        metrics.denials_off.get_or_create(&[("reason", off.reason)]).set(1);
    }
    metrics.policies.set(view.policies.in_force().count() as i64);
    metrics.invalid_policies.set(view.invalid_policies as i64);
}
