//! The volumes that a claim could still bind to, in piles of like ones, so that a claim tests few of them.

use std::sync::Arc;

use super::kinds::persistent_volume::Volume;
use super::objects::Index;
use super::{Cluster, Map};
use crate::model::Str;
use crate::model::claim::ClaimSpec;
use crate::model::node_selector::NodeTerm;

pub struct FreeVolume {
    pub bytes: i64,
    pub name: Str,
    volume: Arc<Volume>,
}

/// Volumes that differ only in size and labels, smallest first, as the binder takes them.
pub struct Pile(Vec<FreeVolume>);

/// A claim that has no volume yet.
#[derive(Clone)]
pub struct Claimant<'a> {
    pub namespace: &'a Str,
    pub name: Str,
    pub class: &'a str,
    pub spec: &'a ClaimSpec,
}

impl Pile {
    pub fn node_terms(&self) -> Option<&[NodeTerm]> {
        self.0.first()?.volume.node_terms.as_deref()
    }

    /// The size of the largest, if they are of this class and kept for no claim.
    pub fn most_bytes_in(&self, class: &str) -> Option<i64> {
        self.0.last()?.volume.free_bytes_in(class)
    }

    /// Those that would serve the claim if their labels suit it.
    pub fn large_enough(&self, claimant: &Claimant) -> &[FreeVolume] {
        match self.0.last() {
            Some(largest) if largest.volume.has_offer_for(claimant) => {
                &self.0[self.0.partition_point(|free| free.bytes < claimant.spec.bytes)..]
            }
            _ => &[],
        }
    }
}

impl FreeVolume {
    pub fn can_serve(&self, claimant: &Claimant) -> bool {
        self.volume.can_serve(claimant)
    }
}

struct FreeVolumes {
    piles: Vec<Pile>,
    /// The positions of the piles, by the namespace and name of the claim that they are kept for.
    by_reservation: Map<Option<(Str, Str)>, Vec<usize>>,
}

impl Index for FreeVolumes {
    type Of = Volume;

    fn of<'a>(volumes: impl Iterator<Item = (&'a Str, &'a Arc<Volume>)>) -> Self {
        let mut offers: Vec<_> =
            volumes.filter_map(|(name, volume)| Some((volume.offer.as_deref()?, name, volume))).collect();
        offers.sort_unstable_by_key(|(offer, name, _)| (offer.bytes, *name));
        let mut free = Self { piles: Vec::new(), by_reservation: Map::default() };
        let mut positions = Map::default();
        for (offer, name, volume) in offers {
            let position = *positions.entry((&offer.terms, &volume.node_terms)).or_insert_with(|| {
                free.by_reservation.entry(offer.terms.reserved_for.clone()).or_default().push(free.piles.len());
                free.piles.push(Pile(Vec::new()));
                free.piles.len() - 1
            });
            free.piles[position].0.push(FreeVolume { bytes: offer.bytes, name: name.clone(), volume: volume.clone() });
        }
        free
    }
}

impl Cluster {
    /// The piles that are not kept for another claim, each with a number that tells it from the rest.
    pub fn free_volumes(&self, claimant: &Claimant) -> impl Iterator<Item = (usize, &Pile)> + use<'_> {
        let reservations = [Some((claimant.namespace.clone(), claimant.name.clone())), None];
        let free = self.objects.index_in::<FreeVolumes>("");
        reservations
            .into_iter()
            .filter_map(move |reservation| {
                let FreeVolumes { piles, by_reservation } = free?;
                Some(by_reservation.get(&reservation)?.iter().map(|position| (*position, &piles[*position])))
            })
            .flatten()
    }
}
