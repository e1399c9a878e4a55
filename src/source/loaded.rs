//! A cluster as a command has loaded it, once, with the command's own settings and policies.

use std::time::SystemTime;

use super::inventory::Inventory;
use crate::cluster::kinds::{self, ObjectKind, node};
use crate::model::Audience;
use crate::policy::Policies;
use crate::scheduler::allowance::Allowances;
use crate::settings::Settings;
use crate::view::{Gap, Gaps, View};

/// The kinds whose absence from a file changes answers most.
static MISSED_KINDS: [&ObjectKind; 8] = [
    &kinds::namespace::KIND,
    &kinds::pod::KIND,
    &kinds::resource_quota::KIND,
    &kinds::persistent_volume_claim::KIND,
    &kinds::persistent_volume::KIND,
    &kinds::storage_class::KIND,
    &kinds::priority_class::KIND,
    &kinds::runtime_class::KIND,
];

pub struct Loaded<'a> {
    pub inventory: Inventory,
    pub gaps: Gaps,
    pub settings: &'a Settings,
    /// The namespace of an object that names none.
    pub default_namespace: &'a str,
    /// The policies from `--policy`, which win over any other of the same name.
    pub file_policies: &'a Policies,
    pub allowances: &'a Allowances,
}

impl Loaded<'_> {
    /// A copy to apply objects to. The stored workloads, which are most of the memory, are left out.
    pub fn without_workloads(&self) -> Self {
        let Inventory { store, policies, .. } = &self.inventory;
        let inventory = Inventory { store: store.clone(), policies: policies.clone(), ..Inventory::default() };
        Self { inventory, gaps: self.gaps.clone(), ..*self }
    }

    /// Every cluster has namespaces, so a file without any holds only the kinds that its maker happened to ask for.
    ///
    /// Returns a note for the user, if the file leaves any out.
    pub fn take_absent_kinds_for_left_out(&mut self) -> Option<String> {
        let is_absent = |kind: &&'static ObjectKind| self.inventory.store.count(kind) == 0;
        if !self.inventory.is_hand_picked || !is_absent(&&kinds::namespace::KIND) {
            return None;
        }
        self.gaps.left_out = MISSED_KINDS.into_iter().filter(is_absent).collect();
        let plurals: Vec<_> = self.gaps.left_out.iter().map(|kind| kind.plural).collect();
        Some(format!(
            "the cluster file has no {}, so nothing that depends on them is checked. Run `placement-guard snapshot` for a complete file.",
            plurals.join(", ")
        ))
    }

    /// Output of kubectl that has no node was made without asking for them.
    pub fn take_lack_of_nodes_for_gap(&mut self) {
        if self.inventory.store.cluster().nodes.all.is_clear() && !self.gaps.lacks(&node::KIND) {
            self.gaps.kinds.push((&node::KIND, Gap::Unlisted));
        }
    }

    pub fn view(&self) -> View<'_> {
        let Inventory { store, policies, .. } = &self.inventory;
        let view =
            View::new(store.cluster(), policies, self.settings, &self.gaps, Audience::ClusterReader, SystemTime::now());
        View { allowances: Some(self.allowances), ..view }
    }
}
