//! Finds the labels that a selector may match, and the selectors that may match some labels, without trying all.
//!
//! Both are keyed by a hash of the label. A collision only adds a candidate, which the selector then rejects.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use smallvec::SmallVec;

use super::Map;
use crate::model::{Labels, Operator, Requirement, Selector};

/// The hash under which the selectors that need no particular label are kept.
const ANY_LABELS: u64 = 0;
/// An item whose selectors list more values is a candidate for any labels, so that it stays cheap to add and remove.
const MAX_VALUES: usize = 32;

fn label_hash(key: &str, value: &str) -> u64 {
    foldhash::fast::FixedState::default().hash_one((key, value))
}

/// The hashes of the labels of which a pod must have one to meet the requirement.
fn hashes_of(requirement: &Requirement) -> impl Iterator<Item = u64> {
    requirement.values.chunk_by(|a, b| a == b).map(|same| label_hash(&requirement.key, &same[0]))
}

fn narrowing(selector: &Selector) -> impl Iterator<Item = &Requirement> {
    selector.0.iter().filter(|requirement| requirement.operator == Operator::In)
}

/// Items by the labels that they have. `INLINE` items of one label take no allocation.
#[derive(Clone, Default)]
pub struct ByLabel<T, const INLINE: usize>(Map<u64, SmallVec<[T; INLINE]>>);

impl<T: PartialEq, const INLINE: usize> ByLabel<T, INLINE> {
    fn under(&self, hash: u64) -> &[T] {
        self.0.get(&hash).map_or(&[], SmallVec::as_slice)
    }

    fn set_under(&mut self, hash: u64, item: T, is_added: bool) -> bool {
        if is_added {
            let items = self.0.entry(hash).or_default();
            items.push(item);
            return items.len() == 1;
        }
        let Some(items) = self.0.get_mut(&hash) else { return false };
        if let Some(position) = items.iter().rposition(|known| *known == item) {
            items.remove(position);
        }
        items.is_empty() && self.0.remove(&hash).is_some()
    }

    fn narrowest<'r>(&self, requirements: impl Iterator<Item = &'r Requirement>) -> Option<&'r Requirement> {
        requirements.min_by_key(|requirement| hashes_of(requirement).map(|hash| self.under(hash).len()).sum::<usize>())
    }

    /// Adds the item or removes it. Returns whether it is, or was, the only one with this label.
    pub fn set(&mut self, key: &str, value: &str, item: T, is_added: bool) -> bool {
        self.set_under(label_hash(key, value), item, is_added)
    }

    pub fn with(&self, key: &str, value: &str) -> &[T] {
        self.under(label_hash(key, value))
    }

    /// The items that the selector may match, or `None` for all if it asks for no value of a key that `is_indexed`.
    pub fn candidates<'a>(
        &'a self,
        selector: &Selector,
        is_indexed: fn(&str) -> bool,
    ) -> Option<impl Iterator<Item = &'a T> + use<'a, T, INLINE>> {
        Some(self.candidates_by_value(selector, is_indexed)?.into_iter().flatten())
    }

    /// The candidates in one list for each value, in the order that `set` or `set_in_order` gave it.
    pub fn candidates_by_value(
        &self,
        selector: &Selector,
        is_indexed: fn(&str) -> bool,
    ) -> Option<SmallVec<[&[T]; 2]>> {
        let narrowest = self.narrowest(narrowing(selector).filter(|requirement| is_indexed(&requirement.key)))?;
        Some(hashes_of(narrowest).map(|hash| self.under(hash)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T: Ord, const INLINE: usize> ByLabel<T, INLINE> {
    /// Adds the item or removes it, in an index whose lists are all kept sorted.
    pub fn set_in_order(&mut self, key: &str, value: &str, item: T, is_added: bool) {
        let items = self.0.entry(label_hash(key, value)).or_default();
        match items.binary_search(&item) {
            Err(position) if is_added => items.insert(position, item),
            Ok(position) if !is_added => _ = items.remove(position),
            _ => {}
        }
    }
}

/// Items by what their selectors ask for.
#[derive(Clone, Default)]
pub struct BySelector<T>(ByLabel<T, 1>);

impl<T: Clone + PartialEq> BySelector<T> {
    /// Adds the item, or removes one that was added with the same selectors.
    pub fn set(&mut self, selectors: &[&Selector], item: T, is_added: bool) {
        let requirements = || selectors.iter().flat_map(|selector| narrowing(selector));
        let has_too_many = requirements().map(|requirement| requirement.values.len()).sum::<usize>() > MAX_VALUES;
        let mut hashes = BTreeSet::new();
        if has_too_many || selectors.iter().any(|selector| narrowing(selector).next().is_none()) {
            hashes.insert(ANY_LABELS);
        } else if is_added {
            // Any one requirement of each selector would do, and the rarest keeps the lists short.
            let rarest = selectors.iter().filter_map(|selector| self.0.narrowest(narrowing(selector)));
            hashes.extend(rarest.flat_map(hashes_of));
        } else {
            hashes.extend(requirements().flat_map(hashes_of));
        }
        for hash in hashes {
            self.0.set_under(hash, item.clone(), is_added);
        }
    }

    /// The items whose selectors may match these labels, some perhaps more than once.
    pub fn candidates(&self, labels: &Labels) -> impl Iterator<Item = &T> {
        let hashes = labels.iter().map(|(key, value)| label_hash(key, value));
        hashes.chain([ANY_LABELS]).flat_map(|hash| self.0.under(hash))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_takes_few_entries_however_many_selectors_it_has() {
        for (selectors, values) in [(20, 1), (300, 300)] {
            let of_app = |number: usize| Selector(vec![Requirement::equals("app", &(number % values).to_string())]);
            let selectors: Vec<Selector> = (0..selectors).map(of_app).collect();
            let selectors: Vec<&Selector> = selectors.iter().collect();
            let mut index = BySelector::default();
            index.set(&selectors, 7, true);
            assert_eq!(index.0.0.values().map(SmallVec::len).sum::<usize>(), 1);
            index.set(&selectors, 7, false);
            assert!(index.is_empty());
        }
    }
}
