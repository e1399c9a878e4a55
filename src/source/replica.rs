//! The replicas of a workload stand together in a list, so most pods need not be read at all.

use serde_json::Value;

use crate::cluster::kinds::pod::{self, Readiness, StoredPod};
use crate::cluster::store::{Store, key_of};
use crate::model::Footprint;

/// A pod that differs from the pod before it only in its name and node, in when it was made and written, and in the
/// names of volumes that have no bearing on placement. Either both have a node, or neither.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Replica<'a> {
    pub name: &'a str,
    pub node_name: &'a str,
}

/// A pod that has been read, for its replicas to be modelled on.
pub struct Model {
    footprint: Footprint,
    readiness: Readiness,
}

impl Model {
    /// Puts the pod in the view. `None` for one that has ended.
    pub fn apply(store: &mut Store, pod: &Value) -> Option<Self> {
        let (namespace, name) = key_of(&pod::KIND, pod);
        let Some(StoredPod { footprint, node_name, readiness }) = StoredPod::read(pod, namespace) else {
            store.remove(&pod::KIND, namespace, name);
            return None;
        };
        store.apply_pod(name, &footprint, node_name, readiness);
        Some(Self { footprint, readiness })
    }

    pub fn apply_replica(&self, store: &mut Store, replica: Replica) {
        store.apply_pod(replica.name, &self.footprint, replica.node_name, self.readiness);
    }
}
