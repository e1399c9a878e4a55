//! Finds the labels that a selector may match, and the selectors that may match some labels, without trying all.
//!
//! Both are keyed by a hash of the label. A collision only adds a candidate, which the selector then rejects.

use std::hash::BuildHasher;

use smallvec::SmallVec;

use super::Map;
use crate::model::labels::Labels;
use crate::model::selector::{Operator, Requirement, Selector};

/// Of the selectors that need no particular label.
const ANY_LABELS: u64 = 0;

fn label_hash(key: &str, value: &str) -> u64 {
    foldhash::fast::FixedState::default().hash_one((key, value))
}

/// The labels of which a pod must have one.
fn hashes_of(requirement: &Requirement) -> impl Iterator<Item = u64> {
    requirement.values.chunk_by(|a, b| a == b).map(|same| label_hash(&requirement.key, &same[0]))
}

fn narrowing(selector: &Selector) -> impl Iterator<Item = &Requirement> {
    selector.0.iter().filter(|requirement| requirement.operator == Operator::In)
}

#[derive(Clone)]
struct Postings<T, const INLINE: usize>(Map<u64, SmallVec<[T; INLINE]>>);

impl<T, const INLINE: usize> Default for Postings<T, INLINE> {
    fn default() -> Self {
        Self(Map::default())
    }
}

impl<T: PartialEq, const INLINE: usize> Postings<T, INLINE> {
    fn under(&self, hash: u64) -> &[T] {
        self.0.get(&hash).map_or(&[], SmallVec::as_slice)
    }

    /// Returns whether it is the first there.
    fn add(&mut self, hash: u64, item: T) -> bool {
        let items = self.0.entry(hash).or_default();
        items.push(item);
        items.len() == 1
    }

    /// Returns whether it was the last there.
    fn remove(&mut self, hash: u64, item: &T) -> bool {
        let Some(items) = self.0.get_mut(&hash) else { return false };
        if let Some(position) = items.iter().rposition(|known| known == item) {
            items.remove(position);
        }
        items.is_empty() && self.0.remove(&hash).is_some()
    }

    fn narrowest<'r>(&self, requirements: impl Iterator<Item = &'r Requirement>) -> Option<&'r Requirement> {
        requirements.min_by_key(|requirement| hashes_of(requirement).map(|hash| self.under(hash).len()).sum::<usize>())
    }
}

/// Items by the labels that they have. `INLINE` items of one label take no allocation.
#[derive(Clone, Default)]
pub struct ByLabel<T, const INLINE: usize>(Postings<T, INLINE>);

impl<T: PartialEq, const INLINE: usize> ByLabel<T, INLINE> {
    /// Adds the item or removes it. Returns whether it is, or was, the only one with this label.
    pub fn set(&mut self, key: &str, value: &str, item: T, is_added: bool) -> bool {
        let hash = label_hash(key, value);
        if is_added { self.0.add(hash, item) } else { self.0.remove(hash, &item) }
    }

    pub fn with(&self, key: &str, value: &str) -> &[T] {
        self.0.under(label_hash(key, value))
    }

    /// `None` if the selector asks for no value of a key that `is_indexed`, so that any item may match.
    pub fn candidates<'a>(
        &'a self,
        selector: &Selector,
        is_indexed: fn(&str) -> bool,
    ) -> Option<impl Iterator<Item = &'a T> + use<'a, T, INLINE>> {
        let narrowest = self.0.narrowest(narrowing(selector).filter(|requirement| is_indexed(&requirement.key)))?;
        let lists: SmallVec<[&[T]; 2]> = hashes_of(narrowest).map(|hash| self.0.under(hash)).collect();
        Some(lists.into_iter().flatten())
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.0.0.is_empty()
    }
}

/// Items by what their selectors ask for.
#[derive(Clone, Default)]
pub struct BySelector<T>(Postings<T, 1>);

impl<T: Clone + PartialEq> BySelector<T> {
    /// Adds the item or removes it. One with several selectors has to be removed for all of them.
    pub fn set(&mut self, selector: &Selector, item: T, is_added: bool) {
        if is_added { self.add(selector, item) } else { self.remove(selector, &item) }
    }

    /// Any one of its requirements would do. The rarest keeps the lists short.
    fn add(&mut self, selector: &Selector, item: T) {
        let Some(narrowest) = self.0.narrowest(narrowing(selector)) else {
            self.0.add(ANY_LABELS, item);
            return;
        };
        for hash in hashes_of(narrowest) {
            self.0.add(hash, item.clone());
        }
    }

    fn remove(&mut self, selector: &Selector, item: &T) {
        let any_labels = narrowing(selector).next().is_none().then_some(ANY_LABELS);
        for hash in narrowing(selector).flat_map(hashes_of).chain(any_labels) {
            self.0.remove(hash, item);
        }
    }

    /// An item may come more than once.
    pub fn candidates(&self, labels: &Labels) -> impl Iterator<Item = &T> {
        let hashes = labels.iter().map(|(key, value)| label_hash(key, value));
        hashes.chain([ANY_LABELS]).flat_map(|hash| self.0.under(hash))
    }

    pub fn is_empty(&self) -> bool {
        self.0.0.is_empty()
    }
}
