//! What the pods that a sandbox has placed hold besides their nodes, and no object of the cluster shows yet.

use std::sync::{Arc, OnceLock};

use super::free_volumes::FreeVolumes;
use super::objects::Index;
use super::{Cluster, Map};
use crate::model::Str;

#[derive(Clone, Debug)]
pub enum Reservation {
    /// A StatefulSet's claim that has been made, and so counts against its quotas.
    Claim { namespace: Str, name: Str },
    /// A free volume that has been bound. An ephemeral claim is not named, since no other pod can use it.
    Volume { name: Str, namespace: Str, claim: Option<Str> },
}

#[derive(Clone, Default)]
pub struct Reservations {
    /// Both maps of claims are keyed by namespace and name.
    made_claims: Map<(Str, Str), ()>,
    volumes_by_claim: Map<(Str, Str), Str>,
    volumes: Map<Str, ()>,
    /// The free volumes without the reserved ones, so that no search has to pass those by. Made on first use.
    pub(super) unreserved: OnceLock<FreeVolumes>,
}

impl Reservations {
    pub fn has_claim(&self, namespace: &Str, name: &Str) -> bool {
        self.made_claims.contains_key(&(namespace.clone(), name.clone()))
    }

    pub fn has_volume(&self, name: &str) -> bool {
        self.volumes.contains_key(name)
    }

    pub fn volume_of(&self, namespace: &Str, claim: &Str) -> Option<&Str> {
        self.volumes_by_claim.get(&(namespace.clone(), claim.clone()))
    }
}

impl Cluster {
    pub fn unreserved_volumes(&self) -> &FreeVolumes {
        let Reservations { volumes, unreserved, .. } = self.reservations.as_ref();
        if volumes.is_empty() {
            return self.free_volumes();
        }
        unreserved.get_or_init(|| {
            let mut unreserved = self.free_volumes().clone();
            for (name, volume) in volumes.keys().filter_map(|name| Some((name, self.objects.shared("", name)?))) {
                unreserved.set(name, volume, false);
            }
            unreserved
        })
    }

    pub(super) fn set_reserved(&mut self, reservation: Reservation, is_held: bool) {
        let Reservations { made_claims, volumes_by_claim, volumes, unreserved } = Arc::make_mut(&mut self.reservations);
        match reservation {
            Reservation::Claim { namespace, name } => set(made_claims, (namespace, name), (), is_held),
            Reservation::Volume { name, namespace, claim } => {
                if let Some(claim) = claim {
                    set(volumes_by_claim, (namespace, claim), name.clone(), is_held);
                }
                if let (Some(unreserved), Some(volume)) = (unreserved.get_mut(), self.objects.shared("", &name)) {
                    unreserved.set(&name, volume, !is_held);
                }
                set(volumes, name, (), is_held);
            }
        }
    }
}

fn set<K: Eq + std::hash::Hash, V>(map: &mut Map<K, V>, key: K, value: V, is_held: bool) {
    if is_held {
        map.insert(key, value);
    } else {
        map.remove(&key);
    }
}
