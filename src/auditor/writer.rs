//! Counts the writes of one pass, and lets one that is refused stop no other.

use anyhow::Result;

use super::Metrics;
use crate::source::api::Api;
use crate::source::refusal::status_of;

pub struct Writer<'a> {
    pub api: &'a Api,
    metrics: &'a Metrics,
    pub writes: usize,
}

impl<'a> Writer<'a> {
    pub fn new(api: &'a Api, metrics: &'a Metrics) -> Self {
        Self { api, metrics, writes: 0 }
    }

    /// Whether it was done. An API server that does not answer is an error, since each further write would wait as long.
    pub fn record(&mut self, kind: &'static str, name: &str, result: Result<()>) -> Result<bool> {
        self.writes += 1;
        self.metrics.count_write(kind, if result.is_ok() { "done" } else { "failed" });
        match result {
            Err(error) if status_of(&error).is_some() => {
                tracing::warn!(
                    kind,
                    name,
                    error = format!("{error:#}"),
                    "a write was refused, and is tried again in the next audit"
                );
                Ok(false)
            }
            result => result.map(|()| true),
        }
    }
}
