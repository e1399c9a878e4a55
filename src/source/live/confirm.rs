//! Confirms that the view is not behind the API server, before a denial rests on it.
//!
//! A metadata-only list says which resource versions exist, and the view has to reach them. Where that list is
//! large, etcd's current version often proves as much. Denials that come together share one round, and rounds are
//! spaced out, so nobody can load the API server through us.
//!
//! A watch that is silent proves nothing: it has no way to say that it has delivered everything up to a version.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::sync::Notify;
use tokio::sync::watch::Sender;
use tokio::time::{sleep_until, timeout, timeout_at};

use super::{Live, WatchProgress};
use crate::cluster::evidence::Kinds;
use crate::cluster::kinds::ObjectKind;
use crate::source::listing::locate;

const MIN_SPACING: Duration = Duration::from_millis(250);
/// From one list to the next, so that a retrying client holds a small share of one of the API server's cores.
const SPACING_IN_LIST_TIMES: u32 = 15;
/// Leaves a denial time for the list, within its deadline.
const MAX_SPACING: Duration = Duration::from_secs(1);
/// Fewer objects cost no more to list than a few requests for the current version do.
const MANY_OBJECTS: usize = 200;
const LIST_PATIENCE: Duration = Duration::from_secs(5);
/// How long a watch gets to deliver before it is restarted, and again after.
const DELIVERY_PATIENCE: Duration = Duration::from_millis(400);

/// What a list showed.
#[derive(Clone, Copy, Debug, Default)]
pub struct ListedState {
    newest_object: u64,
    objects: usize,
    list_version: u64,
}

impl ListedState {
    /// A watch delivers in order, so once the newest object is in, only deletions can be outstanding.
    pub fn is_met(&self, progress: &WatchProgress) -> bool {
        let is_past_list = self.list_version > 0 && progress.version >= self.list_version;
        progress.version >= self.newest_object && (progress.objects == self.objects || is_past_list)
    }
}

#[derive(Default)]
pub struct Confirmer {
    wanted: Notify,
    /// When the last round asked the API server, and whether it confirmed the view.
    last_round: Sender<Option<(Instant, bool)>>,
}

impl Live {
    /// Whether the view has all that happened to these kinds before `since`. The caller sets the deadline.
    pub async fn confirm(&self, kinds: &Kinds, since: Instant) -> bool {
        let rounds = kinds.iter().map(|kind| async move {
            let confirmer = &self.confirmers[kind];
            let mut rounds = confirmer.last_round.subscribe();
            confirmer.wanted.notify_one();
            let round = rounds.wait_for(|round| round.is_some_and(|(began, _)| began >= since)).await;
            round.is_ok_and(|round| round.is_some_and(|(_, is_confirmed)| is_confirmed))
        });
        futures::future::join_all(rounds).await.into_iter().all(|is_confirmed| is_confirmed)
    }

    async fn target(&self, kind: &'static ObjectKind) -> Result<ListedState> {
        let known = self.current().progress[kind].collection.clone();
        let collection = if known.is_some() { known } else { locate(&self.api, kind).await?.map(Arc::new) };
        let Some(collection) = collection else { return Ok(ListedState::default()) };
        let seen = self.seen(kind);
        let page = self.api.list_versions(&collection).await?;
        let items = page.items.unwrap_or_default();
        let number = |version: &str| version.parse().unwrap_or_default();
        let newest_object = items.iter().map(|item| number(&item.metadata.resource_version)).max().unwrap_or_default();
        let list_version = number(&page.metadata.resource_version);
        ensure!(!self.notice_restore(seen, list_version), "the cache is ahead of the API server");
        Ok(ListedState { newest_object, objects: items.len(), list_version })
    }

    async fn reach(&self, kind: &'static ObjectKind, target: ListedState) -> bool {
        let mut published = self.published.subscribe();
        let mut wait = async || {
            timeout(DELIVERY_PATIENCE, published.wait_for(|view| target.is_met(&view.progress[kind]))).await.is_ok()
        };
        if wait().await {
            return true;
        }
        tracing::warn!(resource = kind.plural, "the watch is behind the API server, and is restarted");
        self.update(kind, |_, progress| progress.owed = Some(target));
        self.restart[kind].notify_one();
        wait().await
    }
}

/// The confirmations of one kind.
struct Rounds<'a> {
    live: &'a Live,
    kind: &'static ObjectKind,
    /// When the present round last asked the API server. The round speaks for all that happened before.
    asked_at: Instant,
    /// The version of the last list that confirmed the view.
    confirmed_version: Option<u64>,
    list_time: Duration,
    next_list_at: Instant,
}

pub async fn serve(live: Arc<Live>, kind: &'static ObjectKind) {
    let live = live.as_ref();
    let confirmer = &live.confirmers[kind];
    let now = Instant::now();
    let mut rounds =
        Rounds { live, kind, asked_at: now, confirmed_version: None, list_time: Duration::ZERO, next_list_at: now };
    loop {
        confirmer.wanted.notified().await;
        // The last round may have served whoever asked.
        if confirmer.last_round.is_closed() {
            continue;
        }
        let is_confirmed = rounds.confirm().await.unwrap_or_else(|error| {
            tracing::warn!(resource = kind.plural, error = format!("{error:#}"), "the cache cannot be confirmed");
            false
        });
        confirmer.last_round.send_replace(Some((rounds.asked_at, is_confirmed)));
        sleep_until((rounds.asked_at + MIN_SPACING).into()).await;
    }
}

impl Rounds<'_> {
    async fn confirm(&mut self) -> Result<bool> {
        let progress = self.live.current().progress[self.kind].clone();
        let has_many = progress.objects >= MANY_OBJECTS;
        if has_many && self.confirm_by_version(&progress).await? {
            return Ok(true);
        }
        sleep_until(self.next_list_at.into()).await;
        self.asked_at = Instant::now();
        let target = timeout(LIST_PATIENCE, self.live.target(self.kind)).await;
        self.list_time = self.asked_at.elapsed();
        let spacing = if has_many { MAX_SPACING.min(SPACING_IN_LIST_TIMES * self.list_time) } else { Duration::ZERO };
        // A slow list means a large cluster or a busy API server, so the next list waits at least as long again.
        self.next_list_at = self.asked_at + spacing.max(2 * self.list_time);
        let target = target??;
        let is_confirmed = self.live.reach(self.kind, target).await;
        self.confirmed_version = is_confirmed.then_some(target.list_version);
        Ok(is_confirmed)
    }

    /// Succeeds if nothing at all has been written since the last list, or if the watch gets as far as etcd is now.
    async fn confirm_by_version(&mut self, progress: &WatchProgress) -> Result<bool> {
        let Self { live, kind, .. } = self;
        let Some(collection) = &progress.collection else { return Ok(false) };
        self.asked_at = Instant::now();
        let seen = live.seen(kind);
        let version = timeout(LIST_PATIENCE, live.api.current_version(collection)).await??;
        ensure!(version > 0 && !live.notice_restore(seen, version), "the cache is ahead of the API server");
        if self.confirmed_version == Some(version) {
            return Ok(true);
        }
        // Any later event will do, and among thousands of nodes one soon reports its status.
        let is_lively = progress.silence() < 2 * self.list_time;
        let patience = if is_lively { (2 * self.list_time).min(MIN_SPACING) } else { Duration::ZERO };
        let mut published = live.published.subscribe();
        let arrival = published.wait_for(|view| view.progress[kind].version >= version);
        Ok(timeout_at(self.next_list_at.max(Instant::now() + patience).into(), arrival).await.is_ok())
    }
}
