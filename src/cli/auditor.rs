//! `placement-guard auditor`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use axum::Router;
use axum::routing::get;
use humantime::parse_duration;

use super::Status;
use super::cluster_source::KubeconfigArgs;
use super::serve::{listen_on, termination};
use super::settings::{JudgingArgs, WebhookArgs};
use crate::audit_controller::{AuditMetrics, AuditOptions, Auditor, ReportApi, ReportOptions};
use crate::settings::{Mode, Settings};
use crate::source::live::Live;
use crate::source::manifests::read_policies;
use crate::webhook::{admin, server};

const MIN_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, clap::ValueEnum)]
enum ReportsArg {
    /// PolicyReports if their CRD exists, or else OpenReports if theirs does
    Auto,
    /// wgpolicyk8s.io/v1alpha2
    Policyreports,
    /// openreports.io/v1alpha1
    Openreports,
    None,
}

/// Audit a cluster periodically, and write policy statuses, Events, reports and metrics
///
/// It gives the answers of `audit`, leaves out what has finished or is being deleted, and writes only what has changed.
/// It skips a pass while its cache of nodes, pods or namespaces is stale. It writes statuses and reports for a minute
/// each, and then at most 500 Events in ten seconds. What the API server is too busy for is dropped, and the next pass
/// writes what is true then.
///
/// A workload that becomes stranded gets one Event with the reason `Stranded`, on its custom resource if it has one. It
/// gets another if it recovers and is stranded again, or if the auditor restarts after the first has expired. A policy
/// on trial causes no Events.
///
/// It does not read roles, so once there is any `--controller-user` it assumes that every operator is listed. For an
/// operator whose kind it does not know, it assumes that the next pod is identical to the present ones.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  placement-guard auditor --interval 5m --exclude-namespace kube-system")]
pub struct Args {
    /// Where to answer /healthz, /readyz and /metrics, in plain HTTP
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:8080")]
    admin_listen: SocketAddr,
    /// The time from one audit to the next; a change to a policy starts one sooner
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = parse_duration)]
    interval: Duration,
    /// Which API to write reports in. Its own reports in the other API are removed
    ///
    /// Each namespace with workloads gets a report named `placement-guard`, and more than one above 500 kB of results.
    /// A deleted report comes back with the next pass, and an edited one when its results change.
    ///
    /// A result is `fail` if the workload breaks a policy, would be denied or is stranded. It is `warn` for any other
    /// finding and for a trial, `skip` if the workload has an exception or was not judged, and otherwise `pass`. Its
    /// `policy` is the PlacementPolicy or `placement-guard`, and its `rule` the key of `require` or the rule's id. Its
    /// severity is `high` if the workload is or would be stranded, `medium` for a denial, and otherwise `low`.
    #[arg(long, value_name = "WHICH", default_value = "auto")]
    reports: ReportsArg,
    /// A ClusterRole that owns the reports, so that they are deleted with it
    #[arg(long, value_name = "NAME")]
    report_owner: Option<String>,
    /// The webhook's mode, which decides whether policies patch and refuse pods
    #[arg(long, default_value = "enforce")]
    mode: Mode,
    /// The least severe log lines to write
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: tracing::Level,
    #[command(flatten)]
    webhook: WebhookArgs,
    #[command(flatten)]
    cluster: KubeconfigArgs,
    #[command(flatten)]
    judging: JudgingArgs,
}

pub fn run(args: &Args) -> Result<Status> {
    ensure!(args.interval >= MIN_INTERVAL, "--interval must be at least 1s");
    super::log::start(args.log_level);
    let apis = match args.reports {
        ReportsArg::Auto => vec![ReportApi::POLICY_REPORTS, ReportApi::OPEN_REPORTS],
        ReportsArg::Policyreports => vec![ReportApi::POLICY_REPORTS],
        ReportsArg::Openreports => vec![ReportApi::OPEN_REPORTS],
        ReportsArg::None => Vec::new(),
    };
    let controller_users = args.webhook.controller_users.clone();
    let options = AuditOptions {
        settings: Settings { controller_users, skips_scoring: true, ..args.judging.settings()? },
        mode: args.mode,
        coverage: args.webhook.coverage(),
        overlay: read_policies(&args.judging.policies)?,
        interval: args.interval,
        reports: ReportOptions { apis, owner: args.report_owner.clone() },
    };
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let result = runtime.block_on(audit_until_stopped(args, options));
    // A pass that is being judged need not finish.
    runtime.shutdown_background();
    result.map(|()| Status::Allowed)
}

async fn audit_until_stopped(args: &Args, options: AuditOptions) -> Result<()> {
    let termination = termination()?;
    let live = Live::start(args.cluster.connect().await?, options.overlay.clone(), options.settings.node_grace);
    let metrics = Arc::new(AuditMetrics::new(options.interval));
    let listener = listen_on(args.admin_listen).await?;
    tracing::info!(admin_address = %listener.local_addr()?, version = env!("CARGO_PKG_VERSION"), "listening");

    let for_scrapes = metrics.clone();
    let scrape = async move || admin::scrape(for_scrapes.encode());
    // Nothing waits for an audit, so a rollout need not either.
    let router =
        Router::new().route("/healthz", get("ok\n")).route("/readyz", get("ok\n")).route("/metrics", get(scrape));
    tokio::spawn(server::run_plain(router, listener));
    tokio::select! {
        () = Auditor::new(live, options, metrics).run() => {}
        _ = termination => tracing::info!("shutting down"),
    }
    Ok(())
}
