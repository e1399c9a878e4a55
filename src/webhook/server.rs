//! Accepts connections, up to a limit, and drains them at the end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, watch};
use tokio_rustls::TlsAcceptor;

use super::certificates::crypto;
use super::connection::{self, ServerState};
use super::{Webhook, routes};

/// How long open connections get to finish at shutdown, which is longer than any review takes.
const DRAIN_TIME: Duration = Duration::from_secs(5);
const ACCEPT_PAUSE: Duration = Duration::from_millis(20);

pub async fn run(
    webhook: Arc<Webhook>,
    listener: TcpListener,
    max_connections: u32,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let mut tls = rustls::ServerConfig::builder_with_provider(crypto())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(webhook.serving.clone());
    tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let shared = Arc::new(ServerState {
        tls: TlsAcceptor::from(Arc::new(tls)),
        router: routes::router(webhook.clone()),
        metrics: webhook.metrics.clone(),
        is_crowded: AtomicBool::new(false),
        draining: watch::Sender::new(false),
    });
    let slots = Arc::new(Semaphore::new(max_connections as usize));
    let measure_crowd = {
        let shared = shared.clone();
        let slots = slots.clone();
        move || shared.is_crowded.store(slots.available_permits() <= max_connections as usize / 4, Ordering::Relaxed)
    };
    let accepting = async {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // Most likely out of file descriptors, which shedding gives back.
                shared.is_crowded.store(true, Ordering::Relaxed);
                webhook.metrics.refuse("accept-error");
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let Ok(slot) = slots.clone().try_acquire_owned() else {
                webhook.metrics.refuse("too-many-connections");
                continue;
            };
            measure_crowd();
            let shared = shared.clone();
            let measure_crowd = measure_crowd.clone();
            tokio::spawn(async move {
                shared.metrics.connections.inc();
                connection::serve(stream, &shared).await;
                shared.metrics.connections.dec();
                drop(slot);
                measure_crowd();
            });
        }
    };
    tokio::select! {
        () = accepting => {}
        () = stop => {}
    }
    drop(listener);
    shared.draining.send_replace(true);
    let _ = tokio::time::timeout(DRAIN_TIME, slots.acquire_many(max_connections)).await;
    Ok(())
}

/// Serves probes and scrapes, which send one request at a time and need no kept-alive connection.
pub async fn run_plain(router: axum::Router, listener: TcpListener) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let service = TowerToHyperService::new(router.clone());
        let connection = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
        tokio::spawn(tokio::time::timeout(DRAIN_TIME, connection));
    }
}
