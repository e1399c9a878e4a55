//! Fetches the workloads that a new budget or autoscaler bears on.
//!
//! The workloads are only for a warning that any tenant can ask for, so they must cost little and delay no decision.
//! One look-up runs at a time, a namespace's list is shared, and each request to the API server is paid for by a pause.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::request::AdmissionRequest;
use crate::model::json::set_at;
use crate::model::metadata::WHOLE;
use crate::model::names::is_dns_subdomain;
use crate::model::workload::{BUILT_IN, WORKLOAD};
use crate::model::{Mask, Str, WorkloadObject};
use crate::review::companions::WORKLOAD_KINDS;
use crate::settings::Settings;
use crate::source::api::{Api, Collection};
use crate::source::refusal::{optional, status_of};

/// Each pause is about a hundred times the request's CPU on the API server, so advice takes 1% of a core there.
const PAUSE_FOR_LIST: Duration = Duration::from_millis(100);
const PAUSE_FOR_GET: Duration = Duration::from_millis(20);
const PAUSE_FOR_OBJECT: Duration = Duration::from_millis(5);
/// A list that was given up gets a long pause, because nothing shows what it cost.
const PAUSE_FOR_FAILED_LIST: Duration = Duration::from_secs(5);
/// Pauses may be put off for this long, so that an ordinary release gets all of its advice.
const MAX_PAUSE_OWED: Duration = Duration::from_secs(10);
/// A list is shared for this many of its pauses, so that all kinds of one namespace stay affordable.
const SHARED_FOR_PAUSES: u32 = 4;
const MAX_SHARED_FOR: Duration = Duration::from_secs(30);
/// The time from admission until an object is stored, which other webhooks may delay.
const TIME_TO_STORE: Duration = Duration::from_secs(3);
/// The most workloads that are listed of one kind in one namespace.
const MAX_WORKLOADS: usize = 5000;

pub type Workloads = Vec<Arc<WorkloadObject>>;
/// A namespace and a kind.
type Key = (Str, Str);
/// The names of workloads, each with when it was admitted.
type WriteTimes = BTreeMap<Str, Instant>;

#[derive(Default)]
pub struct AdviceLookups {
    shared: tokio::sync::Mutex<SharedLookups>,
    /// For each shared list, the names that have been written since. Admission must not wait for a look-up to add one.
    written: Mutex<BTreeMap<Key, WriteTimes>>,
}

#[derive(Default)]
struct SharedLookups {
    lists: BTreeMap<Key, SharedList>,
    pause: Pause,
}

#[derive(Default)]
struct SharedList {
    /// `None` if the cluster does not serve the kind, or we may not read it.
    source: Option<KindInNamespace>,
    by_name: BTreeMap<Str, Arc<WorkloadObject>>,
}

#[derive(Default)]
struct Pause {
    ends_at: Option<Instant>,
}

impl Pause {
    fn add(&mut self, pause: Duration) {
        self.ends_at = self.ends_at.max(Some(Instant::now())).map(|end| end + pause);
    }

    fn refund(&mut self, pause: Duration) {
        self.ends_at = self.ends_at.and_then(|end| end.checked_sub(pause));
    }

    fn start_request(&mut self, pause: Duration) -> Result<()> {
        ensure!(self.ends_at < Some(Instant::now() + MAX_PAUSE_OWED), "advice has had its share of the API server");
        self.add(pause);
        Ok(())
    }
}

struct KindInNamespace {
    kind: Str,
    collection: Collection,
    mask: Mask,
}

impl KindInNamespace {
    /// `None` for a kind that advice is not about, or that the cluster does not serve.
    async fn locate(api: &Api, settings: &Settings, (namespace, kind): &Key) -> Result<Option<Self>> {
        let built_in = BUILT_IN.iter().find(|known| known.name == kind && WORKLOAD_KINDS.contains(&known.name));
        let (collection, mask) = match (built_in, settings.custom_kinds.iter().find(|custom| custom.kind == *kind)) {
            (Some(known), _) => (Some(Collection::new(known.api_version, known.plural)), WORKLOAD),
            (None, Some(custom)) => (api.discover(&custom.group, kind).await?, WHOLE),
            (None, None) => return Ok(None),
        };
        Ok(collection.map(|collection| Self { kind: kind.clone(), collection: collection.within(namespace), mask }))
    }

    fn read(&self, mut object: Value, settings: &Settings) -> Option<Arc<WorkloadObject>> {
        set_at(&mut object, "apiVersion", self.collection.api_version.as_str().into());
        set_at(&mut object, "kind", self.kind.as_str().into());
        WorkloadObject::of(object, "default", &settings.custom_kinds).map(Arc::new)
    }

    async fn get(&self, api: &Api, settings: &Settings, name: &str) -> Result<Option<Arc<WorkloadObject>>> {
        ensure!(is_dns_subdomain(name), "its name is invalid");
        let found = optional(api.get(&self.collection, name, self.mask).await)?;
        Ok(found.and_then(|object| self.read(object, settings)))
    }
}

/// Takes a 403 for a custom kind as no objects, because the role lacks a well-known kind that is switched off.
fn unless_switched_off<T: Default>(kind: &str, fetched: Result<T>) -> Result<T> {
    match fetched {
        Err(error) if status_of(&error) == Some(403) && !WORKLOAD_KINDS.contains(&kind) => Ok(T::default()),
        fetched => fetched,
    }
}

impl AdviceLookups {
    fn written(&self) -> MutexGuard<'_, BTreeMap<Key, WriteTimes>> {
        self.written.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes a written workload, which a shared list would lack when its disruption budget follows within milliseconds.
    pub fn note_write(&self, request: &AdmissionRequest) {
        let (namespace, kind) = (request.namespace_name(), &*request.kind.kind);
        let Some(name) = request.name.as_deref().filter(|name| kind != "Pod" && is_dns_subdomain(name)) else { return };
        let mut written = self.written();
        let from_namespace = written.range_mut((Str::new(namespace), Str::default())..);
        for ((_, listed_kind), names) in from_namespace.take_while(|((own, _), _)| own == namespace) {
            if (kind == listed_kind || kind == "Scale") && names.len() < MAX_WORKLOADS {
                names.insert(name.into(), Instant::now());
            }
        }
    }

    /// The workload that an autoscaler names.
    pub async fn target(&self, api: &Api, settings: &Settings, key: Key, name: &str) -> Result<Workloads> {
        let mut shared = self.shared.lock().await;
        shared.pause.start_request(PAUSE_FOR_GET)?;
        let Some(source) = KindInNamespace::locate(api, settings, &key).await? else { return Ok(Vec::new()) };
        Ok(Vec::from_iter(unless_switched_off(&source.kind, source.get(api, settings, name).await)?))
    }

    /// All the workloads that a disruption budget in this namespace could cover.
    pub async fn all_in(self: &Arc<Self>, api: &Api, settings: &Settings, namespace: &str) -> Result<Workloads> {
        let SharedLookups { lists, pause } = &mut *self.shared.lock().await;
        // A list that failed has left its entry behind.
        self.written().retain(|key, _| lists.contains_key(key));
        let custom = settings.custom_kinds.iter().filter(|custom| custom.makes_replica_sets);
        let mut workloads = Vec::new();
        for kind in WORKLOAD_KINDS.into_iter().chain(custom.map(|custom| custom.kind.as_str())) {
            let key: Key = (namespace.into(), kind.into());
            if !lists.contains_key(&key) {
                pause.start_request(PAUSE_FOR_FAILED_LIST)?;
                self.written().insert(key.clone(), WriteTimes::new());
                let list = unless_switched_off(kind, SharedList::fetch(api, settings, &key).await)?;
                let earned = PAUSE_FOR_LIST + PAUSE_FOR_OBJECT * list.by_name.len() as u32;
                pause.refund(PAUSE_FOR_FAILED_LIST);
                pause.add(earned);
                lists.insert(key.clone(), list);
                tokio::spawn(self.clone().forget_after(MAX_SHARED_FOR.min(SHARED_FOR_PAUSES * earned), key.clone()));
            }
            let Some(SharedList { source: Some(source), by_name }) = lists.get_mut(&key) else { continue };
            let written = self.written().get(&key).cloned().unwrap_or_default();
            for (name, admitted_at) in written {
                pause.start_request(PAUSE_FOR_GET)?;
                match source.get(api, settings, &name).await? {
                    Some(workload) => by_name.insert(name.clone(), workload),
                    None => by_name.remove(&name),
                };
                if by_name.contains_key(&name) || admitted_at.elapsed() > TIME_TO_STORE {
                    self.written().entry(key.clone()).or_default().remove(&name);
                }
            }
            workloads.extend(by_name.values().cloned());
        }
        Ok(workloads)
    }

    async fn forget_after(self: Arc<Self>, time: Duration, key: Key) {
        tokio::time::sleep(time).await;
        let mut shared = self.shared.lock().await;
        shared.lists.remove(&key);
        self.written().remove(&key);
    }
}

impl SharedList {
    async fn fetch(api: &Api, settings: &Settings, key: &Key) -> Result<Self> {
        let Some(source) = KindInNamespace::locate(api, settings, key).await? else { return Ok(Self::default()) };
        let mut by_name = BTreeMap::new();
        let keep = |object| {
            ensure!(by_name.len() < MAX_WORKLOADS, "the namespace has more than {MAX_WORKLOADS} of them");
            by_name.extend(source.read(object, settings).map(|workload| (workload.name().into(), workload)));
            Ok(())
        };
        api.list(&source.collection, source.mask, keep).await?;
        Ok(Self { source: Some(source), by_name })
    }
}
