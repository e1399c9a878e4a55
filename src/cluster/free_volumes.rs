//! The volumes that a claim could still bind to, in piles of like ones, so that a claim tests few of them.

use std::sync::Arc;

use super::kinds::persistent_volume::{Offer, Volume};
use super::label_index::ByLabel;
use super::objects::Index;
use super::{Cluster, Map};
use crate::model::{ClaimSpec, NodeTerm, Str};

pub struct FreeVolume {
    pub bytes: i64,
    pub name: Str,
    volume: Arc<Volume>,
}

/// Volumes that differ only in size and labels, smallest first, as the binder takes them.
#[derive(Default)]
pub struct Pile {
    volumes: Vec<FreeVolume>,
    positions: ByLabel<usize, 1>,
}

/// A claim that has no volume yet.
#[derive(Clone)]
pub struct Claimant<'a> {
    pub namespace: &'a Str,
    pub name: Str,
    pub class: &'a str,
    pub spec: &'a ClaimSpec,
}

impl Volume {
    /// Whether the claim could bind to the volume, its labels aside.
    pub fn has_offer_for(&self, claimant: &Claimant) -> bool {
        let Some(Offer { bytes, terms }) = self.offer.as_deref() else { return false };
        let claim = claimant.spec;
        let has_mode = |mode| terms.access_modes.contains(mode);
        let suits = match &terms.reserved_for {
            Some((namespace, name)) => namespace == claimant.namespace && *name == claimant.name,
            None => terms.class == claimant.class && claim.access_modes.iter().all(has_mode),
        };
        let is_alike = terms.is_block == claim.is_block && terms.attributes_class == claim.attributes_class;
        suits && is_alike && *bytes >= claim.bytes
    }
}

impl FreeVolume {
    /// The binder takes the lowest: one that is kept for the claim, and otherwise the smallest.
    pub fn preference(&self) -> (bool, i64, &Str) {
        (!self.is_kept(), self.bytes, &self.name)
    }

    fn is_kept(&self) -> bool {
        self.volume.offer.as_ref().is_some_and(|offer| offer.terms.reserved_for.is_some())
    }
}

impl Pile {
    pub fn node_terms(&self) -> Option<&[NodeTerm]> {
        self.volumes.first()?.volume.node_terms.as_deref()
    }

    /// The size of the largest volume, if the pile is of this class and kept for no claim.
    pub fn most_bytes_in(&self, class: &str) -> Option<i64> {
        let Offer { bytes, terms } = self.volumes.last()?.volume.offer.as_deref()?;
        (terms.class == class && terms.reserved_for.is_none()).then_some(*bytes)
    }

    /// The smallest volume that can serve the claim and is not taken. `visits` counts the work.
    pub fn smallest(
        &self,
        claimant: &Claimant,
        is_taken: impl Fn(&Str) -> bool,
        visits: &mut usize,
    ) -> Option<&FreeVolume> {
        let largest = self.volumes.last().filter(|largest| largest.volume.has_offer_for(claimant))?;
        // A claim's selector does not count for a volume that is kept for it.
        let selector = if largest.is_kept() { None } else { claimant.spec.selector.as_ref() };
        let requirements = selector.map_or(&[][..], |selector| &selector.0);
        *visits += requirements.iter().map(|requirement| requirement.values.len()).sum::<usize>();
        // The volumes of a pile have the same terms, so only size and labels are left to test.
        let mut is_open = |position: &usize| {
            let free = &self.volumes[*position];
            *visits += 1 + requirements.len();
            let is_selected = || selector.is_none_or(|selector| selector.matches(&free.volume.labels));
            !is_taken(&free.name) && free.bytes >= claimant.spec.bytes && is_selected()
        };
        let first_large_enough = self.volumes.partition_point(|free| free.bytes < claimant.spec.bytes);
        let position = match selector.and_then(|selector| self.positions.candidates_by_value(selector, |_| true)) {
            Some(lists) => lists.into_iter().filter_map(|list| list.iter().copied().find(&mut is_open)).min(),
            None => (first_large_enough..self.volumes.len()).find(is_open),
        };
        self.volumes.get(position?)
    }

    fn push(&mut self, free: FreeVolume) {
        for (key, value) in free.volume.labels.iter() {
            self.positions.set(key, value, self.volumes.len(), true);
        }
        self.volumes.push(free);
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
                free.piles.push(Pile::default());
                free.piles.len() - 1
            });
            free.piles[position].push(FreeVolume { bytes: offer.bytes, name: name.clone(), volume: volume.clone() });
        }
        free
    }
}

impl Cluster {
    /// The piles that are not kept for another claim, each with a number that tells it from the rest.
    pub fn free_volumes(&self, claimant: &Claimant) -> impl Iterator<Item = (usize, &Pile)> + use<'_> {
        let reservations = [Some((claimant.namespace.clone(), claimant.name.clone())), None];
        let free = self.objects.index_in::<FreeVolumes>("");
        let positions = move |reservation| Some(free?.by_reservation.get(&reservation)?.iter().copied());
        let numbered = move |position: usize| Some((position, free?.piles.get(position)?));
        reservations.into_iter().filter_map(positions).flatten().filter_map(numbered)
    }
}
