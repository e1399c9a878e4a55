//! Sends the writes of one kind in one pass. A write is never queued: the next pass decides afresh whether it is needed.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::{Instant, timeout_at};

use super::AuditMetrics;
use crate::source::api::Api;
use crate::source::refusal::status_of;

pub struct PassWriter<'a> {
    /// For the reads that go with the writes.
    pub api: &'a Api,
    metrics: &'a AuditMetrics,
    kind: &'static str,
    deadline: Instant,
    written: WriteCounts,
}

#[derive(Clone, Copy, Default)]
pub struct WriteCounts {
    pub done: usize,
    /// The writes that were refused, or not even sent.
    pub failed: usize,
    /// The API server was too busy or too slow, so the rest was dropped.
    pub is_cut_short: bool,
}

impl<'a> PassWriter<'a> {
    /// After `time`, what the pass has found counts as out of date.
    pub fn new(api: &'a Api, metrics: &'a AuditMetrics, kind: &'static str, time: Duration) -> Self {
        Self { api, metrics, kind, deadline: Instant::now() + time, written: WriteCounts::default() }
    }

    /// Returns whether the write was done. A write that is refused stops no other.
    pub async fn send(&mut self, name: &str, write: impl AsyncFnOnce(&Api) -> Result<()>) -> bool {
        if self.written.is_cut_short {
            self.written.failed += 1;
            return false;
        }
        let api = self.api.without_retries();
        let result = timeout_at(self.deadline, write(&api)).await.context("the time for these writes is up").flatten();
        self.metrics.count_write(self.kind, if result.is_ok() { "done" } else { "failed" });
        let Err(error) = result else {
            self.written.done += 1;
            return true;
        };
        let cause = format!("{error:#}");
        tracing::warn!(kind = self.kind, name, error = cause, "a write failed, and is left to the next audit");
        self.written.failed += 1;
        self.written.is_cut_short = status_of(&error).is_none_or(|status| matches!(status, 429 | 503 | 504));
        false
    }

    /// `outcome` is an error if the writes could not even be worked out.
    pub fn finish(mut self, outcome: Result<()>) -> WriteCounts {
        if let Err(error) = outcome {
            tracing::warn!(kind = self.kind, error = format!("{error:#}"), "these writes are left to the next audit");
            self.metrics.count_write(self.kind, "failed");
            self.written.failed += 1;
            self.written.is_cut_short = true;
        }
        self.metrics.show_failed_writes(self.kind, self.written.failed);
        self.written
    }
}
