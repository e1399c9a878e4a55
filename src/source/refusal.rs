//! An API server's refusal of a request.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use hyper::header::RETRY_AFTER;
use hyper::{HeaderMap, StatusCode};
use serde_json::Value;

use crate::model::text::truncated;

/// A longer wait would more likely be a mistake than a plan.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub struct ApiRefusal {
    status: StatusCode,
    message: String,
    retry_after: Option<Duration>,
}

impl ApiRefusal {
    /// The body is a Status, or plain text from the API server's rate limiter or from a proxy.
    pub fn read(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let text = String::from_utf8_lossy(body);
        let json: Value = serde_json::from_str(&text).unwrap_or_default();
        let message = json["message"].as_str().unwrap_or(&text);
        let seconds = headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        Self {
            status,
            message: truncated(message.trim(), 500).replace('\n', " "),
            retry_after: seconds.map(|seconds| Duration::from_secs(seconds).min(MAX_RETRY_AFTER)),
        }
    }
}

impl fmt::Display for ApiRefusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the API server answered {}: {}", self.status, self.message)
    }
}

impl std::error::Error for ApiRefusal {}

/// The HTTP status, if the API server is what refused.
pub fn status_of(error: &anyhow::Error) -> Option<u16> {
    error.downcast_ref::<ApiRefusal>().map(|refusal| refusal.status.as_u16())
}

/// How long the API server has asked to be left alone.
pub fn retry_after(error: &anyhow::Error) -> Option<Duration> {
    error.downcast_ref::<ApiRefusal>()?.retry_after
}

/// Turns "forbidden" into `None`.
pub fn if_allowed<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if status_of(&error) == Some(403) => Ok(None),
        result => result.map(Some),
    }
}

/// Turns "not found" into `None`.
pub fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if status_of(&error) == Some(404) => Ok(None),
        result => result.map(Some),
    }
}
