//! All that is known of one cluster: its view, its policies, and the stored workloads that a command asked for.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde_json::Value;

use crate::cluster::kinds::{self, ObjectKind};
use crate::cluster::store::{Store, key_of};
use crate::compare::FreeText;
use crate::compare::revisions::{CONTROLLER_REVISION, RevisionKind};
use crate::model::metadata::namespace_or;
use crate::model::{RawWorkload, Str, WorkloadObject};
use crate::policy::{Invalid, Policies, Policy};
use crate::request::{History, Revision};
use crate::view::Gaps;

const MAX_SNAPSHOT_DAYS: u64 = 30;

/// Namespace, kind and name.
pub type WorkloadKey = (Str, Str, Str);

pub fn workload_key(workload: &RawWorkload) -> WorkloadKey {
    (workload.namespace.into(), workload.kind_name.into(), workload.name().into())
}

pub fn object_key(object: &WorkloadObject) -> WorkloadKey {
    (object.namespace.clone(), object.kind_name.clone(), object.name().into())
}

#[derive(Clone, Default)]
pub struct Inventory {
    pub store: Store,
    pub policies: Policies,
    /// Policies that cannot be used, and why.
    pub invalid_policies: BTreeMap<Str, Invalid>,
    pub workloads: BTreeMap<WorkloadKey, WorkloadObject>,
    pub revisions: BTreeMap<WorkloadKey, Vec<Revision>>,
    /// The inventory is from a snapshot whose maker did not look for revisions.
    pub predates_revisions: bool,
    pub predates_disruption_fields: bool,
    pub taken_at: Option<SystemTime>,
    /// The inventory is from a file that `snapshot` did not write.
    pub is_hand_picked: bool,
    /// The resources that could not be listed.
    pub unlisted: Vec<String>,
}

impl Inventory {
    pub fn apply(&mut self, kind: &'static ObjectKind, object: &Value) {
        if *kind == kinds::placement_policy::KIND {
            let name = key_of(kind, object).1;
            self.forget_policy(name);
            match Policy::read(object) {
                Ok(policy) => self.policies.insert(policy),
                Err(invalid) => {
                    tracing::warn!(policy = name, error = %invalid, "a policy cannot be used, and is left out");
                    self.invalid_policies.insert(name.into(), invalid);
                }
            }
        }
        self.store.apply(kind, object);
    }

    pub fn remove(&mut self, kind: &'static ObjectKind, object: &Value) {
        let (namespace, name) = key_of(kind, object);
        self.store.remove(kind, namespace, name);
        if *kind == kinds::placement_policy::KIND {
            self.forget_policy(name);
        }
    }

    pub fn finish_list(&mut self, kind: &'static ObjectKind) {
        let vanished = self.store.finish_list(kind);
        if *kind == kinds::placement_policy::KIND {
            for name in &vanished {
                self.forget_policy(name);
            }
        }
    }

    fn forget_policy(&mut self, name: &str) {
        self.policies.remove(name);
        self.invalid_policies.remove(name);
    }

    /// Returns whether the object is a revision of a workload.
    pub fn add_revision(&mut self, object: &Value) -> bool {
        let Some(kind) = RevisionKind::of_object(object) else { return false };
        let Some((owner, revision)) = kind.read(object, FreeText::Digested) else { return false };
        let namespace = namespace_or(object, "default");
        self.revisions.entry((namespace.into(), owner.kind, owner.name)).or_default().push(revision);
        true
    }

    pub fn history(&self, workload: &RawWorkload) -> History<'_> {
        RevisionKind::of_workload(workload)
            .map_or(History::Known(&[]), |kind| self.history_of(kind, &workload_key(workload)))
    }

    pub fn history_of(&self, kind: RevisionKind, key: &WorkloadKey) -> History<'_> {
        if self.unlisted.iter().any(|plural| plural == kind.plural) {
            return History::Unavailable;
        }
        match self.revisions.get(key) {
            Some(revisions) => History::Known(revisions),
            None if self.predates_revisions => History::Unavailable,
            None => History::Known(&[]),
        }
    }

    /// A cluster's nodes and workloads move on, while a committed snapshot stays.
    pub fn why_outdated(&self, now: SystemTime) -> Option<String> {
        let days = now.duration_since(self.taken_at?).ok()?.as_secs() / (24 * 60 * 60);
        let doubt = "so the cluster may have changed; run `placement-guard snapshot` again";
        (days > MAX_SNAPSHOT_DAYS).then(|| format!("the snapshot is {days} days old, {doubt}"))
    }

    pub fn gaps(&self) -> Gaps {
        let of_storage = [&kinds::storage_class::KIND, &kinds::persistent_volume::KIND];
        Gaps {
            may_omit_storage: self.is_hand_picked && of_storage.iter().all(|kind| self.store.count(kind) == 0),
            lacks_disruption_fields: self.predates_disruption_fields,
            ..Gaps::of_unlisted(self.unlisted.iter().filter(|plural| *plural != CONTROLLER_REVISION.plural))
        }
    }
}
