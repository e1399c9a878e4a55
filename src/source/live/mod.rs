//! A view that follows a live cluster.
//!
//! One task for each kind lists and watches into a shared [`Inventory`]. A publisher hands out cheap
//! copies of it, so reviews take no lock and never hold the watchers up.

mod confirm;
mod restore;
mod watch;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::Notify;
use tokio::sync::watch::Sender;

use self::confirm::{Confirmer, ListedState};
use super::api::{Api, Collection};
use super::inventory::Inventory;
use crate::cluster::Cluster;
use crate::cluster::kinds::{ObjectKind, PerKind, watched};
use crate::policy::Policies;
use crate::view::{Gap, Gaps};

/// A healthy watch delivers something well within this time, since the API server is asked to end it sooner.
const MAX_SILENCE: Duration = Duration::from_secs(30);
const PUBLISH_PAUSE: std::ops::Range<Duration> = Duration::from_millis(2)..Duration::from_millis(200);

/// How far the view has got with one kind.
#[derive(Clone, Debug, Default)]
pub struct WatchProgress {
    /// Whether the kind's first list is in.
    pub is_loaded: bool,
    pub objects: usize,
    /// `None` while the cluster does not serve the kind.
    collection: Option<Arc<Collection>>,
    /// The resource version that the watch has reached.
    pub version: u64,
    last_event_at: Option<Instant>,
    pub is_broken: bool,
    /// An auxiliary kind that the server may not list.
    pub is_forbidden: bool,
    /// What a confirmation found, and the watch has yet to deliver.
    owed: Option<ListedState>,
}

impl WatchProgress {
    pub fn silence(&self) -> Duration {
        self.last_event_at.map(|last_event_at| last_event_at.elapsed()).unwrap_or_default()
    }

    pub fn is_stale(&self) -> bool {
        !self.is_loaded
            || self.is_broken
            || self.silence() > MAX_SILENCE
            || self.owed.is_some_and(|target| !target.is_met(self))
    }
}

#[derive(Clone, Default)]
pub struct Published {
    pub cluster: Cluster,
    pub policies: Policies,
    pub invalid_policies: usize,
    pub progress: PerKind<WatchProgress>,
}

impl Published {
    /// `overlay` holds the policies from files.
    pub fn of(inventory: &Inventory, overlay: &Policies, mut progress: PerKind<WatchProgress>) -> Self {
        for kind in watched() {
            progress[kind].objects = inventory.store.count(kind);
        }
        let mut policies = inventory.policies.clone();
        policies.overlay(overlay);
        let cluster = inventory.store.cluster().clone();
        Self { cluster, policies, invalid_policies: inventory.invalid_policies.len(), progress }
    }

    pub fn is_loaded(&self, kind: &'static ObjectKind) -> bool {
        self.progress[kind].is_loaded
    }

    pub fn gaps(&self) -> Gaps {
        let mut gaps = Gaps::default();
        for kind in watched() {
            let progress = &self.progress[kind];
            if progress.is_forbidden {
                gaps.kinds.push((kind, Gap::Unlisted));
            } else if progress.is_stale() {
                gaps.kinds.push((kind, if progress.is_loaded { Gap::Stale } else { Gap::NotLoaded }));
            }
        }
        gaps
    }
}

#[derive(Default)]
struct WatchedState {
    inventory: Inventory,
    progress: PerKind<WatchProgress>,
    /// Time spent on changes since the last copy was published.
    work: Duration,
    /// How many restores of etcd have been noticed.
    restores: u64,
}

pub struct Live {
    pub api: Api,
    state: Mutex<WatchedState>,
    changed: Notify,
    published: Sender<Arc<Published>>,
    /// Makes a kind's watch start again at once.
    restart: PerKind<Notify>,
    confirmers: PerKind<Confirmer>,
}

impl Live {
    /// Spawns its tasks on the current runtime.
    pub fn start(api: Api, overlay: Policies, node_grace: Duration) -> Arc<Self> {
        let published = Sender::new(Arc::new(Published { policies: overlay.clone(), ..Published::default() }));
        let (state, changed, restart, confirmers) = Default::default();
        let live = Arc::new(Self { api, state, changed, published, restart, confirmers });
        for kind in watched() {
            tokio::spawn(watch::follow(live.clone(), kind));
            tokio::spawn(confirm::serve(live.clone(), kind));
        }
        tokio::spawn(watch::follow_version(live.clone()));
        tokio::spawn(restore::probe(live.clone()));
        tokio::spawn(live.clone().publish(overlay, node_grace));
        live
    }

    pub fn current(&self) -> Arc<Published> {
        self.published.borrow().clone()
    }

    fn lock(&self) -> MutexGuard<'_, WatchedState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, kind: &'static ObjectKind, change: impl FnOnce(&mut Inventory, &mut WatchProgress)) {
        let state = &mut *self.lock();
        let started = Instant::now();
        change(&mut state.inventory, &mut state.progress[kind]);
        state.work += started.elapsed();
        self.changed.notify_one();
    }

    async fn publish(self: Arc<Self>, overlay: Policies, node_grace: Duration) {
        loop {
            self.changed.notified().await;
            let (published, work) = {
                let state = &mut *self.lock();
                let now = SystemTime::now();
                state.inventory.store.set_clock(now);
                state.inventory.store.advance(now, node_grace);
                (Published::of(&state.inventory, &overlay, state.progress.clone()), std::mem::take(&mut state.work))
            };
            let progress = published.progress.clone();
            self.published.send_replace(Arc::new(published));
            self.forget_met_targets(&progress);
            // The first change after each copy pays for copying what it touches. Pausing in proportion bounds that cost.
            tokio::time::sleep((work * 10).clamp(PUBLISH_PAUSE.start, PUBLISH_PAUSE.end)).await;
        }
    }

    fn forget_met_targets(&self, published: &PerKind<WatchProgress>) {
        let mut state = self.lock();
        for (kind, published) in published.iter() {
            state.progress[kind].owed.take_if(|target| target.is_met(published));
        }
    }
}
