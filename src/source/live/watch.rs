//! Keeps one kind of the view in step: list, watch, and list again when the watch cannot resume.
//!
//! kube's `watcher` hides bookmarks and the clean end of a watch, and those are the only signs that
//! a quiet watch is alive, so this follows the stream itself.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::AsyncBufReadExt;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::{sleep, timeout};

use super::{Live, WatchProgress};
use crate::cluster::kinds::{self, ObjectKind};
use crate::cluster::store::key_of;
use crate::model::well_known::PRUNED_ANNOTATION;
use crate::model::{Json, Version};
use crate::source::api::Collection;
use crate::source::cached_pods::{self, ListedPod};
use crate::source::inventory::Inventory;
use crate::source::listing::locate;
use crate::source::pruning::pruned_field;
use crate::source::refusal::{retry_after, status_of};
use crate::source::replica::Model;

const WATCH_SECONDS: u32 = 20;
/// After trouble, a watch that ends at once shows soonest that all is well again.
const PROBE_SECONDS: u32 = 1;
const GRACE: Duration = Duration::from_secs(4);
const RETRY: std::ops::Range<Duration> = Duration::from_millis(250)..Duration::from_secs(8);
const LOOK_FOR_KIND_EVERY: Duration = Duration::from_secs(5);
const ASK_FORBIDDEN_EVERY: Duration = Duration::from_secs(15);
const ASK_VERSION_EVERY: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
struct WatchEvent<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

fn is_pruned(object: &Value) -> bool {
    object["metadata"]["annotations"][PRUNED_ANNOTATION].is_string()
}

struct Follower {
    live: Arc<Live>,
    kind: &'static ObjectKind,
    /// Where the next watch resumes. `None` if a list has to come first.
    position: Option<(Arc<Collection>, String)>,
    /// How many restores of etcd had been noticed when the kind's last list began.
    restores: u64,
}

pub async fn follow(live: Arc<Live>, kind: &'static ObjectKind) {
    let mut follower = Follower { live: live.clone(), kind, position: None, restores: 0 };
    let mut has_failed = false;
    let mut retry = RETRY.start;
    let mut seconds = WATCH_SECONDS;
    loop {
        let started = Instant::now();
        let outcome = follower.step(seconds).await;
        let asked = outcome.as_ref().err().and_then(retry_after).unwrap_or_default();
        match outcome {
            Ok(is_calm) => {
                retry = RETRY.start;
                has_failed = false;
                seconds = if is_calm { WATCH_SECONDS } else { PROBE_SECONDS };
            }
            Err(error) if kind.is_auxiliary && status_of(&error) == Some(403) => {
                follower.do_without();
                sleep(ASK_FORBIDDEN_EVERY).await;
            }
            // The API server says this while it fills its own cache. Only if it lasts is the watch broken.
            Err(error) if status_of(&error) == Some(429) && retry.max(asked) < RETRY.end / 2 => {
                sleep(retry.max(asked)).await;
                retry *= 2;
            }
            Err(error) => {
                let cause = format!("{error:#}");
                tracing::warn!(resource = kind.plural, error = cause, "the watch is broken, and will be retried");
                live.update(kind, |_, progress| progress.is_broken = true);
                // An API server that stays away may come back with a restored etcd, and pass our version before we see that.
                let stays_away = has_failed && status_of(&error) != Some(429);
                if stays_away || matches!(status_of(&error), Some(404 | 410 | 504)) {
                    follower.position = None;
                }
                has_failed = true;
                sleep(retry.max(asked)).await;
                retry = (retry * 2).min(RETRY.end);
                seconds = PROBE_SECONDS;
            }
        }
        // Whatever the API server answers, this must not become a busy loop.
        sleep((RETRY.start / 4).saturating_sub(started.elapsed())).await;
    }
}

/// An upgrade changes which fields and values the API server accepts. The last answer stands until there is another.
pub async fn follow_version(live: Arc<Live>) {
    loop {
        let answer = live.api.version().await;
        live.update(&kinds::node::KIND, |inventory, _| take_version(inventory, &answer));
        sleep(if answer.is_ok() { ASK_VERSION_EVERY } else { Duration::from_secs(1) }).await;
    }
}

fn take_version(inventory: &mut Inventory, answer: &Result<Option<Version>>) {
    if let Ok(Some(version)) = answer {
        inventory.store.set_version(Some(*version));
    }
}

impl Follower {
    /// Returns whether the watch ended of its own accord.
    async fn step(&mut self, seconds: u32) -> Result<bool> {
        let live = self.live.clone();
        let restart = live.restart[self.kind].notified();
        let restores = live.lock().restores;
        if restores != self.restores {
            self.restores = restores;
            self.position = None;
        }
        let Some((collection, version)) = self.position.clone() else {
            self.list().await?;
            if self.position.is_none() {
                let _ = timeout(LOOK_FOR_KIND_EVERY, restart).await;
            }
            return Ok(true);
        };
        tokio::select! {
            ended = self.watch(&collection, &version, seconds) => ended.map(|()| true),
            () = restart => Ok(false),
        }
    }

    /// Goes on without a kind that may not be listed, since an image may be upgraded before its role is.
    fn do_without(&mut self) {
        let kind = self.kind;
        self.position = None;
        self.live.update(kind, |inventory, progress| {
            if !progress.is_forbidden {
                let resource = kind.plural;
                tracing::warn!(resource, "not allowed to list and watch it, so the checks that need it are off");
            }
            inventory.store.clear(kind);
            *progress = WatchProgress { is_loaded: true, is_forbidden: true, ..Default::default() };
        });
    }

    async fn list(&mut self) -> Result<()> {
        let live = &self.live;
        let kind = self.kind;
        let collection =
            timeout(2 * GRACE, locate(&live.api, kind)).await.context("discovery timed out")??.map(Arc::new);
        let seen = live.seen(kind);
        let cached = match &collection {
            Some(collection) if *kind == kinds::pod::KIND => self.list_from_cache(collection, seen.version).await?,
            _ => None,
        };
        let (version, has_pruned_object) = match cached {
            Some(version) => (version, false),
            None => self.list_in_pages(collection.as_deref()).await?,
        };
        live.notice_restore(seen, version.parse().unwrap_or_default());
        live.update(kind, |inventory, progress| {
            inventory.finish_list(kind);
            if !progress.is_loaded {
                tracing::debug!(resource = kind.plural, objects = inventory.store.count(kind), "loaded");
            }
            let version = version.parse().unwrap_or_default();
            *progress = WatchProgress {
                is_loaded: true,
                collection: collection.clone(),
                version,
                last_event_at: Some(Instant::now()),
                is_broken: has_pruned_object,
                ..Default::default()
            };
        });
        // No event says that the CRD has been upgraded, so only another list can bring the hidden field.
        self.position = if has_pruned_object { None } else { collection.map(|collection| (collection, version)) };
        Ok(())
    }

    /// Returns the list's resource version, or `None` if the pods have to be listed in pages after all.
    async fn list_from_cache(&self, collection: &Collection, seen: u64) -> Result<Option<String>> {
        let live = &self.live;
        let kind = self.kind;
        if !cached_pods::are_streamed_by(live.api.version().await.ok().flatten()) {
            return Ok(None);
        }
        live.update(kind, |inventory, _| inventory.store.begin_list(kind));
        let mut model: Option<Model> = None;
        let apply = |pod: ListedPod| {
            if let Some((model, replica)) = model.as_ref().zip(pod.replica) {
                live.update(kind, |inventory, _| model.apply_replica(&mut inventory.store, replica));
            } else {
                let object = pod.parse()?;
                live.update(kind, |inventory, _| model = Model::apply(&mut inventory.store, &object));
            }
            Ok(())
        };
        match cached_pods::list(live.api.list_cached(collection), seen, apply).await {
            // An API server that is starting or overloaded is not asked for the costlier list.
            Err(error) if status_of(&error) != Some(429) => {
                let reason = format!("{error:#}");
                tracing::info!(resource = kind.plural, reason, "listing in pages instead of from the cache");
                Ok(None)
            }
            listed => listed.map(Some),
        }
    }

    /// Returns the list's resource version, and whether the API server has pruned any of the objects.
    async fn list_in_pages(&self, collection: Option<&Collection>) -> Result<(String, bool)> {
        let live = &self.live;
        let kind = self.kind;
        live.update(kind, |inventory, _| inventory.store.begin_list(kind));
        let Some(collection) = collection else { return Ok((String::new(), false)) };
        let mut has_pruned_object = false;
        let apply = |object| {
            has_pruned_object |= collection.is_of_our_crds() && is_pruned(&object);
            live.update(kind, |inventory, _| inventory.apply(kind, &object));
            Ok(())
        };
        let version = live.api.list(collection, kind.mask, apply).await?;
        Ok((version, has_pruned_object))
    }

    /// A watch prunes by the schema that the CRD had when it began, and a new request by the present one.
    ///
    /// `None` if the object has been deleted since.
    async fn get_again(&self, collection: &Collection, object: &Value) -> Result<Option<Value>> {
        let (namespace, name) = key_of(self.kind, object);
        let collection =
            if self.kind.is_namespaced { collection.clone().within(namespace) } else { collection.clone() };
        // The role may list these kinds, and need not be allowed to get them.
        let only_it = Collection { fields: format!("metadata.name={name}"), ..collection };
        let mut current = None;
        let listing = self.live.api.for_each(&only_it, self.kind.mask, |object| current = Some(object));
        timeout(GRACE, listing).await.context("a changed object could not be read")??;
        ensure!(!current.as_ref().is_some_and(is_pruned), "the CRD is older than {name}, and hides a field of it");
        Ok(current)
    }

    async fn watch(&mut self, collection: &Collection, version: &str, seconds: u32) -> Result<()> {
        let live = self.live.clone();
        let kind = self.kind;
        let patience = Duration::from_secs(seconds.into()) + GRACE;
        let starting = timeout(patience, live.api.watch(collection, version, seconds));
        let mut stream = std::pin::pin!(starting.await.context("the watch did not start")??);
        let mut line = String::new();
        loop {
            line.clear();
            if timeout(patience, stream.read_line(&mut line)).await.context("the watch went silent")?? == 0 {
                live.update(kind, |_, progress| {
                    progress.last_event_at = Some(Instant::now());
                    progress.is_broken = false;
                });
                return Ok(());
            }
            let event: WatchEvent = serde_json::from_str(&line).context("the watch sent something that is no event")?;
            let position = self.position.take();
            // Until the event is applied, any failure leads to a fresh list.
            ensure!(event.r#type != "ERROR", "the watch cannot resume: {}", event.object);
            let object = kind.mask.parse(event.object.get())?;
            let version = object["metadata"]["resourceVersion"].text();
            let is_written = matches!(event.r#type, "ADDED" | "MODIFIED");
            // Our own kinds change seldom and decide much, so not even a field that no manager lists may be missed.
            let may_be_pruned = is_written
                && (collection.is_of_our_crds() || kind.is_optional && pruned_field(event.object.get()).is_some());
            let got_again = if may_be_pruned { Some(self.get_again(collection, &object).await?) } else { None };
            live.update(kind, |inventory, progress| {
                match (event.r#type, &got_again) {
                    ("DELETED", _) | (_, Some(None)) => inventory.remove(kind, &object),
                    (_, Some(Some(current))) => inventory.apply(kind, current),
                    _ if is_written => inventory.apply(kind, &object),
                    _ => {}
                }
                progress.version = version.parse().unwrap_or_default();
                progress.last_event_at = Some(Instant::now());
                progress.is_broken = false;
            });
            self.position = position.map(|(collection, _)| (collection, version.into()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_call_leaves_the_known_version() {
        let mut inventory = Inventory::default();
        for answer in [Ok(Some(Version::of_minor(33))), Err(anyhow::anyhow!("refused")), Ok(None)] {
            take_version(&mut inventory, &answer);
            assert_eq!(inventory.store.cluster().version, Some(Version::of_minor(33)));
        }
    }
}
