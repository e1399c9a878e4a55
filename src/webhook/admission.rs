//! Sees a review through: fetches what the judge lacks, within a deadline, and records the decision.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use axum::body::Bytes;
use axum::http::StatusCode;
use tokio::time::{self, timeout_at};

use super::Webhook;
use super::answer::Answer;
use super::judge::{Admission, Attempt, Fetched, Missing, Route};
use super::lanes::{INLINE_BYTES, INLINE_STEPS, Lane};
use super::request::{AdmissionRequest, Review};
use crate::cluster::kinds::namespace;
use crate::model::Audience;
use crate::model::text::truncated;
use crate::policy::Policies;
use crate::request::OnDemand;
use crate::settings::Mode;
use crate::view::{Gap, View};

/// How long a review may take, which leaves time to answer within the chart's three-second timeout.
const DEADLINE: Duration = Duration::from_millis(2000);

/// Why a request gets no AdmissionReview for an answer: the status, a reason for the metrics, and a message.
pub struct HttpError(pub StatusCode, pub &'static str, pub String);

impl HttpError {
    fn not_a_review(why: String) -> Self {
        Self(StatusCode::BAD_REQUEST, "not-a-review", format!("the body is not an AdmissionReview: {why}"))
    }

    /// Policy cannot be judged, so the API server's failurePolicy has to decide.
    pub fn unavailable(why: &str) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, "unavailable", why.into())
    }
}

impl Webhook {
    pub async fn admit(self: &Arc<Self>, route: Route, body: Bytes) -> Result<Vec<u8>, HttpError> {
        let arrived = Instant::now();
        let mut fetched = Fetched::default();
        let mut lane = if body.len() > INLINE_BYTES { Lane::Large } else { Lane::Inline };
        let mut provisional = None;
        let inline = |fetched: &_| self.judge(route, &body, fetched, INLINE_STEPS).map_err(HttpError::not_a_review);
        let (review, mut first_attempt) = match lane {
            Lane::Inline => inline(&fetched).map(|(review, attempt)| (review, Some(attempt)))?,
            _ => (Review::parse(&body).map_err(HttpError::not_a_review)?, None),
        };
        let request = &review.request;
        let deadline = time::Instant::from(arrived + DEADLINE);
        // Advice is not worth a long wait, and a confirmation may need the rest of the time after another look-up.
        let halfway = deadline - DEADLINE / 2;
        // The review runs once more after the last look-up, and needs some of the time.
        let last_call = deadline - DEADLINE / 8;
        let mut answer = loop {
            let attempt = match first_attempt.take() {
                Some(attempt) => attempt,
                None if lane == Lane::Inline => inline(&fetched)?.1,
                None => {
                    match timeout_at(deadline, self.judge_aside(route, lane, body.clone(), fetched.clone())).await {
                        Ok(Some(attempt)) => attempt,
                        _ => {
                            break provisional
                                .ok_or_else(|| HttpError::unavailable("too many large reviews at once"))?;
                        }
                    }
                }
            };
            match attempt {
                Ok(answer) => break answer,
                Err(Missing::Steps(answer)) if lane == Lane::Costly => break *answer,
                Err(Missing::Steps(answer)) => {
                    provisional = Some(*answer);
                    lane = Lane::Costly;
                }
                Err(Missing::Parent) => {
                    fetched.parent =
                        Some(fetch_by(deadline, "workload", self.fetch_parent(request)).await.unwrap_or_default());
                }
                Err(Missing::Workloads(target)) => {
                    let fetching = self.fetch_workloads(request.namespace_name(), target);
                    fetched.workloads = OnDemand::after_lookup(fetch_by(halfway, "workloads", fetching).await);
                }
                Err(Missing::History(wanted)) => {
                    let revisions = fetch_by(halfway, "revisions", self.fetch_revisions(&wanted)).await;
                    fetched.revisions = OnDemand::after_lookup(revisions.map(Into::into));
                }
                Err(Missing::Ancestors(controller)) => {
                    let fetching = self.fetch_ancestors(request.namespace_name(), *controller);
                    fetched.ancestors = OnDemand::after_lookup(fetch_by(halfway, "owners", fetching).await);
                }
                Err(Missing::Namespace(name)) => {
                    match fetch_by(last_call, "namespace", self.fetch_namespace(&name)).await {
                        Some(namespace) => fetched.namespace = Some((name, namespace)),
                        // Where the webhook fails closed, the API server would refuse the controller's pod.
                        None if self.settings.is_controller(request.user()) => fetched.lacks_namespace = true,
                        None => return Err(HttpError::unavailable("the namespace's labels cannot be read")),
                    }
                }
                Err(Missing::Confirmation(kinds)) => {
                    let confirming = async { Some(self.source.live()?.confirm(&kinds, arrived).await) };
                    let result = if timeout_at(last_call, confirming).await == Ok(Some(true)) {
                        fetched.confirmed.extend(kinds.iter());
                        "confirmed"
                    } else {
                        fetched.unconfirmed.extend(kinds.iter());
                        "failed"
                    };
                    self.metrics.confirmations.get_or_create(&[("result", result)]).inc();
                }
            }
        };
        if fetched.lacks_namespace && self.settings.mode != Mode::Audit {
            answer.advice.push("Some policies were not applied, because its namespace could not be looked up.".into());
        }
        self.advice_lookups.note_write(request);
        self.record(route, request, &answer, arrived.elapsed());
        Ok(review.reply(&answer))
    }

    fn judge<'b>(
        &self,
        route: Route,
        body: &'b [u8],
        fetched: &Fetched,
        step_limit: u32,
    ) -> Result<(Review<'b>, Attempt), String> {
        let published = self.source.current();
        let cluster = &published.cluster;
        let mut gaps = self.source.gaps(&published);
        gaps.kinds.extend(fetched.unconfirmed.iter().map(|kind| (kind, Gap::Unconfirmed)));
        let namespace = fetched.namespace.as_ref();
        let completed = namespace.map(|(name, object)| cluster.with_object(&namespace::KIND, "", name, Some(object)));
        // A default of a policy that is left out would count against the requirements of the others.
        let regardless_of_labels = fetched.lacks_namespace.then(|| match route {
            Route::Mutate => published.policies.regardless_of_namespace_labels(),
            Route::Validate => Policies::default(),
        });
        let cluster = completed.as_ref().unwrap_or(cluster);
        let policies = regardless_of_labels.as_ref().unwrap_or(&published.policies);
        let view = View::new(cluster, policies, &self.settings, &gaps, Audience::Tenant, SystemTime::now());
        let is_live = self.source.live().is_some();
        Admission { view, metrics: &self.metrics, is_live, step_limit, fetched }.answer(route, body)
    }

    async fn judge_aside(self: &Arc<Self>, route: Route, lane: Lane, body: Bytes, fetched: Fetched) -> Option<Attempt> {
        let webhook = self.clone();
        let permit = self.lanes.places(route, lane).acquire_owned().await.ok()?;
        let judging = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            Some(webhook.judge(route, &body, &fetched, lane.step_limit()).ok()?.1)
        });
        judging.await.ok()?
    }

    fn record(&self, route: Route, request: &AdmissionRequest, answer: &Answer, took: Duration) {
        let metrics = &self.metrics;
        let route = route.into_str();
        let decision = answer.decision();
        let kind = answer.kind.unwrap_or("other");
        metrics.reviews.get_or_create(&[("route", route), ("kind", kind), ("decision", decision)]).inc();
        metrics.durations.get_or_create(&[("route", route)]).observe(took.as_secs_f64());
        if let Some(verdict) = answer.verdict {
            metrics.verdicts.get_or_create(&[("verdict", verdict.into_str())]).inc();
        }
        let short = |text: &str| truncated(text, 256).into_owned();
        let uid = &*truncated(&request.uid, 256);
        for finding in &answer.findings {
            let rule = finding.rule;
            let action = finding.action.into_str();
            metrics.findings.get_or_create(&[("rule", rule), ("action", action)]).inc();
            if let Some(reason) = finding.spared_by() {
                metrics.softened_denials.get_or_create(&[("rule", rule), ("reason", reason.into_str())]).inc();
            }
            tracing::info!(
                uid,
                user = short(request.user().name),
                namespace = short(request.namespace_name()),
                operation = short(&request.operation),
                rule,
                action,
                softened = finding.softened.map(|reason| reason.into_str()),
                policy = finding.policy.as_ref().map(|link| link.name.as_str()),
                would_be_denied = finding.would_be_denied.then_some(true),
                note = finding.note,
                finding = finding.message,
                "finding"
            );
        }
        if answer.withholds_patch {
            let namespace = short(request.namespace_name());
            tracing::info!(uid, namespace, "defaults not applied, in audit mode");
        }
        let verdict = answer.verdict.map(|verdict| verdict.into_str());
        let because = answer.unknown_because.as_deref();
        tracing::debug!(uid, route, kind = answer.kind, decision, verdict, because, ?took, "review");
    }
}

/// Waits for a look-up until `deadline`, and logs its failure.
async fn fetch_by<T>(deadline: time::Instant, what: &str, fetching: impl Future<Output = Result<T>>) -> Option<T> {
    let fetched = timeout_at(deadline, fetching).await.context("timed out").flatten();
    if let Err(error) = &fetched {
        tracing::warn!(what, error = format!("{error:#}"), "a review lacks something that could not be fetched");
    }
    fetched.ok()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::source::inventory::Inventory;
    use crate::testing::*;
    use crate::webhook::ViewSource;

    #[tokio::test]
    async fn a_large_pod_waits_for_no_costly_review_and_is_mutated_whatever_validation_does() {
        let scene = Scene::new().with_policy("{defaults: {tolerations: [{key: spot, operator: Exists}]}}");
        let source =
            ViewSource::of_inventory(Inventory { store: scene.store, ..Inventory::default() }, &scene.policies);
        let webhook = Webhook::new(source, scene.settings);
        let mut pod = pod("{}");
        pod["metadata"]["annotations"] = json!({"large": "x".repeat(70_000)});
        let request = json!({"uid": "u", "kind": {"kind": "Pod"}, "operation": "CREATE", "object": pod});
        let body =
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}).to_string();
        let answer = async |route| {
            let reply = webhook.admit(route, body.clone().into()).await.ok().unwrap();
            serde_json::from_slice::<Value>(&reply).unwrap()["response"].take()
        };
        let fill = |lane| webhook.lanes.places(Route::Validate, lane).forget_permits(usize::MAX);

        fill(Lane::Costly);
        assert_eq!(answer(Route::Validate).await["allowed"], true);
        fill(Lane::Large);
        assert_eq!(answer(Route::Mutate).await["patchType"], "JSONPatch");
    }
}
