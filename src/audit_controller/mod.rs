//! The auditor: judges the stored workloads again and again, and tells the cluster what has changed.

mod events;
mod metrics;
mod pass;
mod policies;
mod reports;
mod status;
mod stored;
mod writer;

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail};
use tokio::time::{sleep, timeout};

use self::events::Events;
pub use self::metrics::AuditMetrics;
use self::pass::Pass;
use self::policies::StoredPolicies;
pub use self::reports::{ReportApi, ReportOptions};
use self::stored::StoredWorkloads;
use self::writer::{PassWriter, WriteCounts};
use crate::audit::Coverage;
use crate::cluster::evidence::Kinds;
use crate::cluster::kinds::{namespace, node, placement_policy, pod, watched};
use crate::model::Audience;
use crate::policy::Policies;
use crate::settings::{Mode, Settings};
use crate::source::live::{Live, Published};
use crate::view::{Gap, Gaps, View};

/// The label, and its value, by which the auditor knows what it has written.
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const NAME: &str = "placement-guard";
/// How often the auditor looks whether a pass is due. Policies that are applied together are then audited together.
const TICK: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_secs(15);
/// How long the statuses of a pass may take to write, and then its reports.
const TIME_FOR_STATE: Duration = Duration::from_secs(60);
/// An Event cannot be taken back once its workload has recovered.
const TIME_FOR_EVENTS: Duration = Duration::from_secs(10);
const CONFIRMATION_PATIENCE: Duration = Duration::from_secs(20);

pub struct AuditOptions {
    /// Workloads are judged as if under enforcement, whatever `mode` is.
    pub settings: Settings,
    /// The webhook's mode.
    pub mode: Mode,
    pub coverage: Coverage,
    /// The policies from files.
    pub overlay: Policies,
    pub interval: Duration,
    pub reports: ReportOptions,
}

pub struct Auditor {
    live: Arc<Live>,
    options: Arc<AuditOptions>,
    metrics: Arc<AuditMetrics>,
    events: Events,
}

impl Auditor {
    pub fn new(live: Arc<Live>, options: AuditOptions, metrics: Arc<AuditMetrics>) -> Self {
        Self { live, options: Arc::new(options), metrics, events: Events::default() }
    }

    pub async fn run(mut self) {
        while is_loading(&self.live.current()) {
            sleep(TICK / 10).await;
        }
        loop {
            let began = Instant::now();
            let outcome = self.audit().await;
            let took = began.elapsed();
            match outcome {
                Ok(Some(policies)) => {
                    // However often policies change, the auditor rests for at least as long as it works.
                    sleep(took.max(TICK)).await;
                    self.wait_until_due(began, &policies).await;
                    continue;
                }
                Ok(None) => {
                    tracing::warn!("the cache is stale, so the last audit stands");
                    self.metrics.count_pass("skipped");
                }
                Err(error) => {
                    tracing::warn!(error = format!("{error:#}"), "the audit failed, and is tried again");
                    self.metrics.count_pass("failed");
                }
            }
            sleep(RETRY_AFTER.min(self.options.interval).max(took)).await;
        }
    }

    /// Returns the policies that the audit went by, or `None` if the view cannot be relied on.
    async fn audit(&mut self) -> Result<Option<StoredPolicies>> {
        let began = Instant::now();
        let api = &self.live.api;
        let policies = StoredPolicies::list(api).await?;
        let stored = StoredWorkloads::list(api, &self.options.settings, &self.live.current().cluster).await?;
        // The view has to be as new as the workloads, or one could be stranded for want of a node that exists.
        let (published, gaps) = self.confirmed_view().await;
        if gaps.among(&Kinds::from_iter([&node::KIND, &pod::KIND, &namespace::KIND])).is_some() {
            return Ok(None);
        }
        let mut in_view = policies.usable();
        in_view.overlay(&self.options.overlay);
        let options = self.options.clone();
        let now = policies.listed_at;
        let judging = tokio::task::spawn_blocking(move || {
            let view = View::new(&published.cluster, &in_view, &options.settings, &gaps, Audience::Tenant, now);
            Pass::judge(&view, &options, stored)
        });
        let pass = judging.await?;

        self.metrics.show(&pass);
        let [statuses, reports, events] = self.write(&policies, &pass).await;
        if statuses.is_cut_short || reports.is_cut_short {
            bail!("statuses or reports are out of date");
        }
        let took = began.elapsed();
        self.metrics.finish_pass(took);
        let failed = statuses.failed + reports.failed + events.failed;
        self.metrics.count_pass(if failed == 0 { "done" } else { "failed" });
        let writes = statuses.done + reports.done + events.done;
        tracing::info!(workloads = pass.entries.len(), writes, failed, ?took, "audited");
        Ok(Some(policies))
    }

    /// Statuses and reports say how things stand, so they come first. A fault in one kind keeps no other from being written.
    async fn write(&mut self, policies: &StoredPolicies, pass: &Pass) -> [WriteCounts; 3] {
        let writer_of = |kind, time| PassWriter::new(&self.live.api, &self.metrics, kind, time);
        let mut writer = writer_of("status", TIME_FOR_STATE);
        let outcome = status::write(&mut writer, policies, pass, self.options.mode).await;
        let statuses = writer.finish(outcome);

        let mut writer = writer_of("report", TIME_FOR_STATE);
        let outcome = reports::write(&mut writer, pass, &self.options.reports).await;
        let reports = writer.finish(outcome);

        let mut writer = writer_of("event", TIME_FOR_EVENTS);
        let outcome = self.events.write(&mut writer, pass).await;
        [statuses, reports, writer.finish(outcome)]
    }

    async fn confirmed_view(&self) -> (Arc<Published>, Gaps) {
        let since = Instant::now();
        let known = self.live.current().gaps();
        let kinds = watched().filter(|kind| kind.is_confirmed && known.kinds.iter().all(|(gapped, _)| gapped != kind));
        let doubts = kinds.map(|kind| async move {
            let only = Kinds::from_iter([kind]);
            let is_confirmed = timeout(CONFIRMATION_PATIENCE, self.live.confirm(&only, since)).await == Ok(true);
            (!is_confirmed).then_some((kind, Gap::Unconfirmed))
        });
        let doubts = futures::future::join_all(doubts).await;
        let published = self.live.current();
        let mut gaps = published.gaps();
        gaps.kinds.extend(doubts.into_iter().flatten());
        (published, gaps)
    }

    /// Waits until the interval is over, an exception expires, or a policy changes.
    async fn wait_until_due(&self, began: Instant, audited: &StoredPolicies) {
        let expiry = audited.next_expiry();
        let mut compared_at = None;
        while began.elapsed() < self.options.interval && expiry.is_none_or(|expiry| SystemTime::now() < expiry) {
            // The watch also delivers our own writes to a status, which call for no pass.
            let version = self.live.current().progress[&placement_policy::KIND].version;
            if compared_at != Some(version)
                && let Ok(current) = StoredPolicies::list(&self.live.api).await
            {
                if !current.has_specs_of(audited) {
                    return;
                }
                compared_at = Some(version);
            }
            sleep(TICK).await;
        }
    }
}

/// A kind whose watch is broken may never load, and counts as a gap.
fn is_loading(view: &Published) -> bool {
    watched().map(|kind| &view.progress[kind]).any(|progress| !progress.is_loaded && !progress.is_broken)
}
