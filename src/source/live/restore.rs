//! Notices that etcd was restored from a backup.
//!
//! Resource versions then go back. A watch from a version that does not exist yet is no error: it waits, and the view
//! keeps what the cluster has lost. Only a consistent list shows it.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::Live;
use crate::cluster::kinds::{ObjectKind, namespace, watched};
use crate::source::api::Collection;

const PROBE_EVERY: Duration = Duration::from_secs(5);

/// How far the view had got with one kind before a list of it began. Kinds may live in different etcds.
#[derive(Clone, Copy)]
pub struct Seen {
    pub version: u64,
    restores: u64,
}

impl Live {
    pub(super) fn seen(&self, kind: &'static ObjectKind) -> Seen {
        let state = self.lock();
        Seen { version: state.progress[kind].version, restores: state.restores }
    }

    /// Takes the version of a consistent list. If that is below what was seen, every kind is listed again.
    pub(super) fn notice_restore(&self, seen: Seen, list_version: u64) -> bool {
        if list_version == 0 || list_version >= seen.version {
            return false;
        }
        let mut state = self.lock();
        // Several lists may show the same restore.
        if state.restores == seen.restores {
            let message = "the cluster has gone back in time, so every kind is listed again";
            tracing::warn!(seen = seen.version, now = list_version, "{message}");
            state.restores += 1;
            for kind in watched() {
                state.progress[kind].version = 0;
                state.progress[kind].is_broken = true;
                self.restart[kind].notify_one();
            }
            self.changed.notify_one();
        }
        true
    }
}

/// A list of one namespace's metadata costs the API server next to nothing.
pub async fn probe(live: Arc<Live>) {
    let kind = &namespace::KIND;
    let namespaces = Collection::new(kind.api_version, kind.plural);
    let mut last_probe = live.seen(kind);
    loop {
        sleep(PROBE_EVERY).await;
        let mut seen = live.seen(kind);
        // A watch of a quiet kind learns of other writes only now and then.
        if last_probe.restores == seen.restores {
            seen.version = seen.version.max(last_probe.version);
        }
        if let Ok(version) = live.api.current_version(&namespaces).await {
            live.notice_restore(seen, version);
            last_probe = Seen { version, ..seen };
        }
    }
}
