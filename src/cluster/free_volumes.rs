//! The volumes that a claim could still bind to, in piles of like ones, so that a claim tests few of them.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use super::kinds::persistent_volume::{Offer, OfferTerms, Volume};
use super::label_index::ByLabel;
use super::objects::Index;
use super::{Cluster, Map};
use crate::model::{ClaimSpec, NodeTerm, Selector, Str};

/// A volume's place in its pile: its size in bytes, and then its name.
type Rank = (i64, Str);

/// The binder takes the least: one that is kept for the claim, and otherwise the smallest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct FreeVolume<'a> {
    is_for_any_claim: bool,
    bytes: i64,
    pub name: &'a Str,
}

/// Volumes that differ only in size and labels, smallest first, as the binder takes them.
#[derive(Clone)]
pub struct Pile {
    terms: OfferTerms,
    pub node_terms: Option<Vec<NodeTerm>>,
    volumes: BTreeMap<Rank, Arc<Volume>>,
    ranks: ByLabel<Rank, 1>,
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
        self.offer.as_ref().is_some_and(|offer| offer.terms.suit(claimant) && offer.bytes >= claimant.spec.bytes)
    }
}

impl OfferTerms {
    fn suit(&self, claimant: &Claimant) -> bool {
        let claim = claimant.spec;
        let has_mode = |mode| self.access_modes.contains(mode);
        let is_open = match &self.reserved_for {
            Some((namespace, name)) => namespace == claimant.namespace && *name == claimant.name,
            None => self.class == claimant.class && claim.access_modes.iter().all(has_mode),
        };
        is_open && self.is_block == claim.is_block && self.attributes_class == claim.attributes_class
    }
}

impl Pile {
    fn new(terms: OfferTerms, node_terms: Option<Vec<NodeTerm>>) -> Self {
        Self { terms, node_terms, volumes: BTreeMap::new(), ranks: ByLabel::default() }
    }

    /// The size of the largest volume, unless the pile is kept for one claim.
    pub fn most_bytes(&self) -> Option<i64> {
        let (bytes, _) = self.volumes.keys().next_back()?;
        self.terms.reserved_for.is_none().then_some(*bytes)
    }

    /// The smallest volume that can serve the claim and is not taken. `visits` counts the work.
    pub fn smallest(
        &self,
        claimant: &Claimant,
        is_taken: impl Fn(&Str) -> bool,
        visits: &mut usize,
    ) -> Option<FreeVolume<'_>> {
        if !self.terms.suit(claimant) {
            return None;
        }
        let is_for_any_claim = self.terms.reserved_for.is_none();
        // A claim's selector does not count for a volume that is kept for it.
        let selector = if is_for_any_claim { claimant.spec.selector.as_ref() } else { None };
        let requirements = selector.map_or(&[][..], |selector| &selector.0);
        *visits += requirements.iter().map(|requirement| requirement.values.len()).sum::<usize>();
        // The volumes of a pile have the same terms, and each search starts at the size that the claim needs.
        let least: Rank = (claimant.spec.bytes, Str::default());
        let mut is_open = |rank: &&Rank| {
            let (_, name) = rank;
            *visits += 1 + requirements.len();
            let is_selected =
                |selector: &Selector| self.volumes.get(rank).is_some_and(|one| selector.matches(&one.labels));
            !is_taken(name) && selector.is_none_or(is_selected)
        };
        let (bytes, name) = match selector.and_then(|selector| self.ranks.candidates_by_value(selector, |_| true)) {
            Some(lists) => {
                let large_enough = lists.into_iter().map(|list| &list[list.partition_point(|rank| *rank < least)..]);
                large_enough.filter_map(|list| list.iter().find(&mut is_open)).min()
            }
            None => self.volumes.range(least..).map(|(rank, _)| rank).find(is_open),
        }?;
        Some(FreeVolume { is_for_any_claim, bytes: *bytes, name })
    }

    fn set(&mut self, rank: Rank, volume: &Arc<Volume>, is_added: bool) {
        for (key, value) in volume.labels.iter() {
            self.ranks.set_in_order(key, value, rank.clone(), is_added);
        }
        if is_added {
            self.volumes.insert(rank, volume.clone());
        } else {
            self.volumes.remove(&rank);
        }
    }
}

/// The claims that a pile is for.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Claims {
    Only { namespace: Str, name: Str },
    OfClass(Str),
}

/// A pile keeps its position, even once it is empty.
#[derive(Clone, Default)]
pub struct FreeVolumes {
    piles: Vec<Arc<Pile>>,
    by_terms: Map<(OfferTerms, Option<Vec<NodeTerm>>), usize>,
    by_claims: Map<Claims, Vec<usize>>,
}

impl Index<Volume> for FreeVolumes {
    fn set(&mut self, name: &Str, volume: &Arc<Volume>, is_added: bool) {
        let Some(Offer { bytes, terms }) = volume.offer.as_deref() else { return };
        let position = *self.by_terms.entry((terms.clone(), volume.node_terms.clone())).or_insert_with(|| {
            let claims = match terms.reserved_for.clone() {
                Some((namespace, name)) => Claims::Only { namespace, name },
                None => Claims::OfClass(terms.class.clone()),
            };
            self.by_claims.entry(claims).or_default().push(self.piles.len());
            self.piles.push(Arc::new(Pile::new(terms.clone(), volume.node_terms.clone())));
            self.piles.len() - 1
        });
        Arc::make_mut(&mut self.piles[position]).set((*bytes, name.clone()), volume, is_added);
    }
}

impl FreeVolumes {
    /// The piles that are kept for the claim or are of its class, each with its position.
    pub fn piles_for(&self, claimant: &Claimant) -> impl Iterator<Item = (usize, &Pile)> + use<'_> {
        let only = Claims::Only { namespace: claimant.namespace.clone(), name: claimant.name.clone() };
        let positions = [only, Claims::OfClass(claimant.class.into())].map(|claims| self.by_claims.get(&claims));
        positions.into_iter().flatten().flatten().map(|&position| (position, self.piles[position].as_ref()))
    }
}

impl Cluster {
    /// The volumes that no object shows to be bound, reserved ones included.
    pub fn free_volumes(&self) -> &FreeVolumes {
        static NONE: LazyLock<FreeVolumes> = LazyLock::new(FreeVolumes::default);
        self.objects.index_in::<Volume, _>("").unwrap_or(&NONE)
    }
}
