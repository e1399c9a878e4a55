//! `POST /validate` and `POST /mutate`, and the limits on their bodies.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::header::{CONNECTION, CONTENT_TYPE};
use axum::http::{HeaderValue, StatusCode, Version};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::Webhook;
use super::admission::HttpError;
use super::judge::Route;
use super::lanes::INLINE_BYTES;
use crate::model::text::printable;

/// An update carries two objects of up to 3 MiB each, which grow when protobuf becomes JSON.
pub const MAX_BODY_BYTES: usize = 8 << 20;
const BODY_TIME: Duration = Duration::from_secs(5);

pub fn router(webhook: Arc<Webhook>) -> Router {
    let handler = |route: Route| {
        post(move |State(webhook): State<Arc<Webhook>>, request: Request| handle(webhook, route, request))
    };
    Router::new()
        .route("/validate", handler(Route::Validate))
        .route("/mutate", handler(Route::Mutate))
        .with_state(webhook)
}

async fn handle(webhook: Arc<Webhook>, route: Route, request: Request) -> Response {
    let is_http1 = request.version() < Version::HTTP_2;
    let mut response = match answer(&webhook, route, request.into_body()).await {
        Ok(reply) => ([(CONTENT_TYPE, HeaderValue::from_static("application/json"))], reply).into_response(),
        Err(HttpError(status, reason, message)) => {
            webhook.metrics.refuse(reason);
            (status, format!("{}\n", printable(&message))).into_response()
        }
    };
    // Moves the API server's kept-alive connections to another replica before this one goes.
    if is_http1 && webhook.is_stopping.load(Ordering::Relaxed) {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn answer(webhook: &Arc<Webhook>, route: Route, body: Body) -> Result<Vec<u8>, HttpError> {
    let too_slow = |_| {
        let message = format!("the body did not arrive within {} seconds", BODY_TIME.as_secs());
        HttpError(StatusCode::REQUEST_TIMEOUT, "slow-body", message)
    };
    let (body, _buffered) =
        tokio::time::timeout(BODY_TIME, read(webhook.lanes.bytes(route), body)).await.map_err(too_slow)??;
    webhook.admit(route, body).await
}

/// Memory is granted as bytes arrive, so a client cannot hold it by announcing a body that it never sends.
async fn read(memory: &Semaphore, mut body: Body) -> Result<(Bytes, Option<SemaphorePermit<'_>>), HttpError> {
    let too_large = || {
        let message = format!("the body is larger than the limit of {} MiB", MAX_BODY_BYTES >> 20);
        HttpError(StatusCode::PAYLOAD_TOO_LARGE, "large-body", message)
    };
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    let mut granted = None;
    while let Some(frame) = body.frame().await {
        let frame =
            frame.map_err(|_| HttpError(StatusCode::BAD_REQUEST, "broken-body", "the body was cut short".into()))?;
        let Some(chunk) = frame.data_ref() else { continue };
        if bytes.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(too_large());
        }
        if bytes.len() + chunk.len() > INLINE_BYTES {
            let busy = |_| HttpError::unavailable("too many large bodies at once");
            let permit = memory.try_acquire_many(chunk.len() as u32).map_err(busy)?;
            match &mut granted {
                Some(held) => SemaphorePermit::merge(held, permit),
                None => granted = Some(permit),
            }
        }
        bytes.extend_from_slice(chunk);
    }
    Ok((bytes.into(), granted))
}
