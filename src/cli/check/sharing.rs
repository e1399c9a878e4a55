//! A repository keeps its policies, quotas and classes apart from the workloads that they bear on, so batches share them.

use std::collections::{BTreeMap, BTreeSet};

use super::Sorted;
use crate::apply::Other;
use crate::cluster::kinds::{limit_range, placement_policy, resource_quota};
use crate::cluster::store::key_of;
use crate::review::companions::is_companion;
use crate::source::inventory::object_key;

/// The objects of the other batches that `own` is judged beside.
///
/// A batch that has one of its workloads is another overlay, and gives nothing. Nor does an object on which batches differ.
pub fn shared_with<'a>(own: &Sorted, all: &[Sorted<'a>]) -> Vec<Other<'a>> {
    let workloads: BTreeSet<_> = own.input.workloads.iter().map(|(_, object)| object_key(object)).collect();
    let is_alternative =
        |other: &Sorted| other.input.workloads.iter().any(|(_, object)| workloads.contains(&object_key(object)));
    let mut by_key = BTreeMap::<_, Vec<Other>>::new();
    for other in all.iter().filter(|other| !std::ptr::eq(other.batch, own.batch) && !is_alternative(other)) {
        for &(kind, manifest) in &other.input.others {
            // A patch may loosen a quota, a limit range or a policy.
            let may_not_bind = other.batch.is_kustomized
                && [&resource_quota::KIND, &limit_range::KIND, &placement_policy::KIND].contains(&kind);
            if !is_companion(kind) && !may_not_bind {
                by_key.entry((kind.plural, key_of(kind, &manifest.object))).or_default().push((kind, manifest));
            }
        }
    }
    let own_keys: BTreeSet<_> =
        own.input.others.iter().map(|(kind, one)| (kind.plural, key_of(kind, &one.object))).collect();
    by_key.retain(|key, _| !own_keys.contains(key));
    let agreed = |copies: Vec<Other<'a>>| {
        let first = *copies.first()?;
        copies.iter().all(|(_, copy)| copy.object == first.1.object).then_some(first)
    };
    by_key.into_values().filter_map(agreed).collect()
}
