//! The HTTPS server: routes, the AdmissionReview envelope, TLS and certificates.

pub mod admin;
pub mod admission;
mod advice_lookups;
pub mod answer;
pub mod certificates;
mod connection;
mod fetch;
pub mod judge;
mod lanes;
pub mod request;
pub mod routes;
pub mod server;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tokio::sync::Semaphore;

use self::advice_lookups::AdviceLookups;
use self::certificates::Serving;
use self::lanes::Lanes;
use crate::cluster::kinds::KINDS;
use crate::cluster::store::Store;
use crate::metrics::Metrics;
use crate::policy::Policies;
use crate::settings::Settings;
use crate::source::inventory::Inventory;
use crate::source::live::{Live, Published};
use crate::view::Gaps;

/// Look-ups for decisions that may wait on the API server at once. Lists are slower, and must not hold up a pod's owner.
const MAX_GETS: usize = 32;
const MAX_LISTS: usize = 16;

pub enum ViewSource {
    Live(Arc<Live>),
    File { view: Arc<Published>, inventory: Box<Inventory>, gaps: Gaps },
}

impl ViewSource {
    pub fn of_inventory(mut inventory: Inventory, policies: &Policies) -> Self {
        for kind in KINDS.iter().filter(|kind| kind.is_for_commands) {
            inventory.store.clear(kind);
        }
        let view = Arc::new(Published::of(&inventory, policies, Default::default()));
        let gaps = inventory.gaps();
        inventory.store = Store::default();
        Self::File { view, gaps, inventory: Box::new(inventory) }
    }

    pub fn current(&self) -> Arc<Published> {
        match self {
            Self::Live(live) => live.current(),
            Self::File { view, .. } => view.clone(),
        }
    }

    pub fn gaps(&self, published: &Published) -> Gaps {
        match self {
            Self::Live(_) => published.gaps(),
            Self::File { gaps, .. } => gaps.clone(),
        }
    }

    pub fn live(&self) -> Option<&Live> {
        if let Self::Live(live) = self { Some(live) } else { None }
    }
}

/// What all requests share.
pub struct Webhook {
    pub source: ViewSource,
    pub settings: Settings,
    pub metrics: Arc<Metrics>,
    pub serving: Arc<Serving>,
    /// Whether SIGTERM has come.
    pub is_stopping: AtomicBool,
    gets: Semaphore,
    lists: Semaphore,
    advice_lookups: Arc<AdviceLookups>,
    lanes: Lanes,
}

impl Webhook {
    pub fn new(source: ViewSource, settings: Settings) -> Arc<Self> {
        let metrics = Arc::new(Metrics::default());
        Arc::new(Self {
            source,
            settings,
            serving: Arc::new(Serving::new(metrics.clone())),
            metrics,
            is_stopping: AtomicBool::new(false),
            gets: Semaphore::new(MAX_GETS),
            lists: Semaphore::new(MAX_LISTS),
            advice_lookups: Arc::default(),
            lanes: Lanes::default(),
        })
    }
}
