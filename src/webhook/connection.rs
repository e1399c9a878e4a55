//! Serves one connection, and ends it when it is slow or idle.
//!
//! hyper's own header timeout also runs while a kept-alive connection is idle. Closing those after seconds
//! would race with the API server reusing them, so the two are timed apart here.

use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;

use crate::metrics::Metrics;

const TICK: Duration = Duration::from_millis(500);
/// The time allowed for the handshake and the first request's headers, and for later headers from their first byte.
const HEADER_TIME: Duration = Duration::from_secs(5);
/// How long a connection may idle, which is beyond the API server's own 90 seconds so that it is the one to close.
const IDLE_TIME: Duration = Duration::from_secs(120);
/// How long a connection may stand still when connections are scarce: without a request, and with one.
const CROWDED_TIME: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(3)];
const MAX_HEADER_BYTES: usize = 64 << 10;

pub struct ServerState {
    pub tls: TlsAcceptor,
    pub router: Router,
    pub metrics: Arc<Metrics>,
    pub is_crowded: AtomicBool,
    pub draining: watch::Sender<bool>,
}

#[derive(Default)]
struct Activity {
    begun: AtomicU64,
    answered: AtomicU64,
    /// Bytes have come since the last answer.
    has_input: AtomicBool,
}

/// Counts a request as answered even if its client goes away first.
struct InFlight(Arc<Activity>);

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.has_input.store(false, Relaxed);
        self.0.answered.fetch_add(1, Relaxed);
    }
}

struct Watched<R> {
    reader: R,
    /// `None` for HTTP/2, whose pings are no sign of a request.
    activity: Option<Arc<Activity>>,
}

impl<R: AsyncRead + Unpin> AsyncRead for Watched<R> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.reader).poll_read(context, buffer);
        if poll.is_ready()
            && let Some(activity) = &self.activity
        {
            activity.has_input.store(true, Relaxed);
        }
        poll
    }
}

pub async fn serve(stream: TcpStream, shared: &ServerState) {
    let activity = Arc::new(Activity::default());
    tokio::select! {
        biased;
        _ = serve_requests(stream, shared, &activity) => {}
        refusal = wait_for_timeout(shared, &activity) => {
            if let Some(reason) = refusal {
                shared.metrics.refuse(reason);
            }
        }
    }
}

async fn serve_requests(stream: TcpStream, shared: &ServerState, activity: &Arc<Activity>) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let stream = shared.tls.accept(stream).await.inspect_err(|_| shared.metrics.refuse("handshake")).ok()?;
    let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
    let (reader, writer) = tokio::io::split(stream);
    let stream = tokio::io::join(Watched { reader, activity: (!is_http2).then(|| activity.clone()) }, writer);

    let router = TowerToHyperService::new(shared.router.clone());
    let service = service_fn(|request| {
        activity.begun.fetch_add(1, Relaxed);
        let in_flight = InFlight(activity.clone());
        let answering = router.call(request);
        async move {
            let _in_flight = in_flight;
            answering.await
        }
    });
    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder.http1().max_buf_size(MAX_HEADER_BYTES).http2().max_header_list_size(MAX_HEADER_BYTES as u32);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    let mut draining = shared.draining.subscribe();
    tokio::select! {
        biased;
        ended = connection.as_mut() => return ended.ok(),
        _ = draining.wait_for(|is_draining| *is_draining) => {}
    }
    connection.as_mut().graceful_shutdown();
    connection.await.ok()
}

/// Returns when the connection has to go, with the reason unless it was merely idle.
async fn wait_for_timeout(shared: &ServerState, activity: &Activity) -> Option<&'static str> {
    let mut last_seen = (0, 0);
    let mut unchanged_for = Duration::ZERO;
    let mut in_headers = Duration::ZERO;
    loop {
        tokio::time::sleep(TICK).await;
        let begun = activity.begun.load(Relaxed);
        let answered = activity.answered.load(Relaxed);
        if std::mem::replace(&mut last_seen, (begun, answered)) != (begun, answered) {
            unchanged_for = Duration::ZERO;
            in_headers = Duration::ZERO;
            continue;
        }
        let is_in_flight = begun > answered;
        unchanged_for += TICK;
        if !is_in_flight && (answered == 0 || activity.has_input.load(Relaxed)) {
            in_headers += TICK;
        }
        if in_headers >= HEADER_TIME {
            return Some("slow-headers");
        }
        if shared.is_crowded.load(Relaxed) && unchanged_for >= CROWDED_TIME[usize::from(is_in_flight)] {
            return Some("shed");
        }
        if !is_in_flight && unchanged_for >= IDLE_TIME {
            return None;
        }
    }
}
