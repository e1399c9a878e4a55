//! `placement-guard serve`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail};
use humantime::parse_duration;
use tokio::net::TcpListener;
use tokio::runtime::Builder;

use super::Status;
use super::cluster_source::{ClusterArgs, ClusterSource};
use super::settings::JudgingArgs;
use crate::model::Kind;
use crate::settings::{Mode, Settings};
use crate::source::live::Live;
use crate::source::manifests::read_policies;
use crate::source::snapshot;
use crate::webhook::certificates::self_managed::Rotator;
use crate::webhook::certificates::{files, issue};
use crate::webhook::{ViewSource, Webhook, admin, server};

/// A review takes microseconds, so more threads would only cost memory on a large node.
const MAX_REVIEW_THREADS: usize = 4;

/// Run the admission webhook
///
/// It answers `POST /validate` and `POST /mutate` over HTTP/1.1 and HTTP/2, and a body that is not an AdmissionReview
/// gets 400. `/readyz` answers 200 once the certificate, the policies and the namespaces are loaded, and the rest of
/// the cache is too or `--sync-timeout` has passed.
///
/// A body may have 8 MiB (413) and take 5 seconds (408). Large bodies may hold 64 MiB together for `/validate` and 16
/// MiB for `/mutate` (503). An object nested deeper than 128 levels counts as unreadable. The handshake and the headers
/// may take 5 seconds and 64 KiB, and an idle connection is closed after 120 seconds. Large or costly reviews run
/// apart, so they cannot hold up the creation of pods.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  placement-guard serve --mode warn --tls-cert tls.crt --tls-key tls.key")]
pub struct Args {
    /// Where to answer /validate and /mutate, over TLS
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:8443")]
    listen: SocketAddr,
    /// Where to answer /healthz, /readyz and /metrics, in plain HTTP
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:8080")]
    admin_listen: SocketAddr,
    /// Whether to deny, warn or only record
    #[arg(long, default_value = "enforce")]
    mode: Mode,
    /// A user whose denials are downgraded to warnings
    #[arg(long = "exempt-user", value_name = "NAME")]
    exempt_users: Vec<String>,
    /// A group whose members' denials are downgraded to warnings
    #[arg(long = "exempt-group", value_name = "NAME")]
    exempt_groups: Vec<String>,
    /// An operator's user that creates pods for others, as the built-in controllers do
    #[arg(long = "controller-user", value_name = "NAME")]
    controller_users: Vec<String>,
    /// How long readiness waits for the cache of nodes and pods. Until it is loaded, verdicts are `unknown`
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = parse_duration)]
    sync_timeout: Duration,
    /// How long to keep answering after SIGTERM, while the endpoint is withdrawn
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = parse_duration)]
    shutdown_delay: Duration,
    /// The most connections that may be open at once. From three quarters of that, idle and slow ones are closed
    #[arg(long, value_name = "N", default_value_t = 2048, value_parser = clap::value_parser!(u32).range(1..1_000_000))]
    max_connections: u32,
    /// The least severe log lines to write; debug adds one for each review
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: tracing::Level,
    #[command(flatten)]
    tls: TlsArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    judging: JudgingArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Certificate")]
struct TlsArgs {
    /// The certificate chain, in PEM; reloaded when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Make and rotate a certificate instead, shared through this Secret in the server's own namespace
    #[arg(long, value_name = "NAME", conflicts_with_all = ["tls_cert", "cluster"], requires_all = ["tls_names", "webhook_configuration"])]
    tls_secret: Option<String>,
    /// A name that the certificate is made for
    #[arg(long = "tls-name", value_name = "DNS_NAME", requires = "tls_secret")]
    tls_names: Vec<String>,
    /// The validating and the mutating configuration whose caBundle is kept up to date
    #[arg(long, value_name = "NAME", requires = "tls_secret")]
    webhook_configuration: Option<String>,
    /// How long such a certificate is valid; it is replaced after two thirds of that
    #[arg(long, value_name = "TIME", default_value = "365d", value_parser = parse_duration)]
    tls_lifetime: Duration,
    /// How long a new CA is trusted before it is used, and an old one after
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_duration)]
    tls_overlap: Duration,
}

pub fn run(args: &Args) -> Result<Status> {
    super::log::start(args.log_level);

    let exempt_users = args.exempt_users.clone();
    let exempt_groups = args.exempt_groups.clone();
    let controller_users = args.controller_users.clone();
    let settings =
        Settings { mode: args.mode, exempt_users, exempt_groups, controller_users, ..args.judging.settings()? };

    // The watchers have a thread of their own, so that a list of 150,000 pods never delays a review.
    let watchers = Builder::new_multi_thread().worker_threads(1).thread_name("watchers").enable_all().build()?;
    let threads = std::thread::available_parallelism()?.get().min(MAX_REVIEW_THREADS);
    let reviewers = Builder::new_multi_thread().worker_threads(threads).thread_name("reviews").enable_all().build()?;
    let webhook = watchers.block_on(start(args, settings))?;
    reviewers.block_on(serve(args, webhook))?;
    watchers.shutdown_background();
    Ok(Status::Allowed)
}

async fn start(args: &Args, settings: Settings) -> Result<Arc<Webhook>> {
    let policies = read_policies(&args.judging.policies)?;
    let source = match args.cluster.open().await? {
        ClusterSource::Live(api) => ViewSource::Live(Live::start(api, policies, settings.node_grace)),
        ClusterSource::File(file) => {
            let inventory = snapshot::read(&file, &settings, &|workload| workload.kind != Kind::Pod, &|| ())?;
            if let Some(reason) = inventory.why_outdated(SystemTime::now()) {
                tracing::warn!("{reason}");
            }
            ViewSource::of_inventory(inventory, &policies)
        }
    };
    let webhook = Webhook::new(source, settings);
    let tls = &args.tls;
    let serving = webhook.serving.clone();
    if let (Some(chain), Some(key)) = (&tls.tls_cert, &tls.tls_key) {
        serving.set(files::load(chain, key)?);
        tokio::spawn(files::follow(serving, chain.clone(), key.clone()));
    } else if let (Some(secret), Some(configuration), Some(live)) =
        (tls.tls_secret.clone(), tls.webhook_configuration.clone(), webhook.source.live())
    {
        let (lifetime, overlap) = (tls.tls_lifetime, tls.tls_overlap);
        if lifetime / 6 < overlap || lifetime > parse_duration("100y")? {
            bail!("--tls-lifetime must be at least six times --tls-overlap, and at most 100 years");
        }
        let api = live.api.clone();
        let namespace = live.api.default_namespace().into();
        let names = tls.tls_names.clone();
        tokio::spawn(Rotator { api, serving, namespace, secret, configuration, names, lifetime, overlap }.run());
    } else {
        tracing::warn!(
            "no certificate was given, so one that nothing trusts is served; see --tls-cert and --tls-secret"
        );
        serving.set(issue::for_loopback()?);
    }
    Ok(webhook)
}

async fn serve(args: &Args, webhook: Arc<Webhook>) -> Result<()> {
    let termination = termination()?;
    let listener = listen_on(args.listen).await?;
    let admin_listener = listen_on(args.admin_listen).await?;
    let address = listener.local_addr()?;
    let admin_address = admin_listener.local_addr()?;
    tracing::info!(%address, %admin_address, version = env!("CARGO_PKG_VERSION"), mode = ?webhook.settings.mode, "listening");
    let view_due = Instant::now().checked_add(args.sync_timeout).context("--sync-timeout is too long")?;
    tokio::spawn(server::run_plain(admin::router(webhook.clone(), view_due), admin_listener));
    let stop = async {
        let is_orderly = termination.await;
        webhook.is_stopping.store(true, Ordering::Relaxed);
        tracing::info!("shutting down");
        tokio::time::sleep(if is_orderly { args.shutdown_delay } else { Duration::ZERO }).await;
    };
    server::run(webhook.clone(), listener, args.max_connections, stop).await
}

pub async fn listen_on(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

/// Completes with true for SIGTERM, and with false for Ctrl-C, which need not wait for an endpoint to be withdrawn.
#[cfg(unix)]
pub fn termination() -> Result<impl Future<Output = bool>> {
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => true,
            _ = tokio::signal::ctrl_c() => false,
        }
    })
}

#[cfg(not(unix))]
pub fn termination() -> Result<impl Future<Output = bool>> {
    Ok(async { tokio::signal::ctrl_c().await.is_err() })
}
