//! The kinds of object that the view is made from. Each file has one: its type, and the mask of the fields that it reads.
//!
//! A mask decides both what is parsed from a watch and what a snapshot holds, so the two cannot disagree.

pub mod autoscaler_status;
pub mod compute_class;
pub mod csi_driver;
pub mod device_class;
pub mod horizontal_pod_autoscaler;
pub mod limit_range;
pub mod machine_deployment;
pub mod machine_set;
pub mod mutating_admission_policy;
pub mod mutating_webhook_configuration;
pub mod namespace;
pub mod node;
pub mod node_pool;
pub mod node_template;
pub mod persistent_volume;
pub mod persistent_volume_claim;
pub mod placement_policy;
pub mod pod;
pub mod pod_disruption_budget;
pub mod priority_class;
pub mod resource_quota;
pub mod runtime_class;
pub mod scaled_object;
pub mod service_account;
pub mod storage_class;
pub mod vertical_pod_autoscaler;

use serde_json::Value;

pub use super::objects::Object;
use super::objects::Objects;
use crate::model::Mask;
use crate::model::workload::group_of;

pub const OWN_API_VERSION: &str = "placement-guard.io/v1alpha1";

pub static KINDS: &[&ObjectKind] = &[
    &node::KIND,
    &namespace::KIND,
    &pod::KIND,
    &limit_range::KIND,
    &runtime_class::KIND,
    &priority_class::KIND,
    &persistent_volume_claim::KIND,
    &persistent_volume::KIND,
    &storage_class::KIND,
    &device_class::KIND,
    &node_pool::KIND,
    &node_template::KIND,
    &autoscaler_status::KIND,
    &placement_policy::KIND,
    &resource_quota::KIND,
    &csi_driver::KIND,
    &pod_disruption_budget::KIND,
    &horizontal_pod_autoscaler::KIND,
    &scaled_object::KIND,
    &mutating_admission_policy::KIND,
    &mutating_webhook_configuration::KIND,
    &service_account::KIND,
    &machine_deployment::KIND,
    &machine_set::KIND,
    &compute_class::KIND,
    &vertical_pod_autoscaler::KIND,
];

/// The kinds that the server watches.
pub fn watched() -> impl Iterator<Item = &'static ObjectKind> {
    KINDS.iter().copied().filter(|kind| !kind.is_for_commands)
}

/// Where the objects of a kind go.
#[derive(Clone, Copy)]
pub enum Storage {
    /// A table in `Objects`, set by this function from a namespace, a name, and the object unless it is gone.
    Table(fn(&mut Objects, &str, &str, Option<&Value>)),
    NodeIndex,
    PodIndex,
    /// The store keeps only the names, and a layer above keeps the objects.
    NamesOnly,
}

impl Storage {
    const fn table_of<T: Object>() -> Self {
        Self::Table(Objects::set::<T>)
    }
}

pub struct ObjectKind {
    pub name: &'static str,
    /// For an optional kind, discovery has the last word on the version.
    pub api_version: &'static str,
    pub plural: &'static str,
    pub mask: Mask,
    pub storage: Storage,
    pub is_namespaced: bool,
    /// An object of this kind bears only on the pods of its own namespace.
    pub is_local: bool,
    /// The kind has few enough objects to list them before a denial.
    pub is_confirmed: bool,
    /// A cluster may not serve the kind at all, or only start to later.
    pub is_optional: bool,
    /// Older credentials and snapshots may lack the kind, which switches off only the checks that need it.
    pub is_auxiliary: bool,
    /// The commands read the kind, and the server does not.
    pub is_for_commands: bool,
    /// Objects of any other name are of no interest.
    pub only_name: Option<&'static str>,
    pub field_selector: &'static str,
    /// The cluster writes the fields that placement reads, so applying the object's manifest again changes nothing.
    pub is_completed_by_cluster: bool,
    /// A release may change or delete such an object after its workloads, so the mask needs `release::METADATA`.
    pub may_change_with_release: bool,
}

/// The values that most kinds have.
const USUAL: ObjectKind = ObjectKind {
    name: "",
    api_version: "v1",
    plural: "",
    mask: Mask::Nothing,
    storage: Storage::NamesOnly,
    is_namespaced: false,
    is_local: false,
    is_confirmed: true,
    is_optional: false,
    is_auxiliary: false,
    is_for_commands: false,
    only_name: None,
    field_selector: "",
    is_completed_by_cluster: false,
    may_change_with_release: false,
};

/// The values of a kind whose objects bear only on the pods of their own namespace.
const LOCAL: ObjectKind = ObjectKind { is_namespaced: true, is_local: true, ..USUAL };

impl ObjectKind {
    pub fn find(api_version: &str, name: &str) -> Option<&'static Self> {
        KINDS.iter().copied().find(|kind| kind.name == name && group_of(kind.api_version) == group_of(api_version))
    }
}

impl PartialEq for ObjectKind {
    fn eq(&self, other: &Self) -> bool {
        self.plural == other.plural
    }
}

impl Eq for ObjectKind {}

impl std::fmt::Debug for ObjectKind {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.plural)
    }
}

/// One value for each kind.
#[derive(Clone)]
pub struct PerKind<T>(Vec<T>);

impl<T: Default> Default for PerKind<T> {
    fn default() -> Self {
        Self(KINDS.iter().map(|_| T::default()).collect())
    }
}

impl<T> PerKind<T> {
    pub fn iter(&self) -> impl Iterator<Item = (&'static ObjectKind, &T)> {
        KINDS.iter().copied().zip(&self.0)
    }

    /// A test shows that every kind is in `KINDS`, so no kind falls back to the first slot.
    fn position(kind: &ObjectKind) -> usize {
        KINDS.iter().position(|listed| *listed == kind).unwrap_or_default()
    }
}

impl<T> std::ops::Index<&ObjectKind> for PerKind<T> {
    type Output = T;

    fn index(&self, kind: &ObjectKind) -> &T {
        &self.0[Self::position(kind)]
    }
}

impl<T> std::ops::IndexMut<&ObjectKind> for PerKind<T> {
    fn index_mut(&mut self, kind: &ObjectKind) -> &mut T {
        &mut self.0[Self::position(kind)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_in_this_folder_has_a_slot_of_its_own() {
        let mut declared = Vec::new();
        for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/cluster/kinds")).unwrap() {
            let text = std::fs::read_to_string(file.unwrap().path()).unwrap_or_default();
            let plurals = text.split(" plural: \"").skip(1).filter_map(|rest| rest.split('"').next());
            declared.extend(plurals.filter(|plural| !plural.is_empty()).map(String::from));
        }
        declared.sort_unstable();
        let mut listed: Vec<_> = KINDS.iter().map(|kind| kind.plural).collect();
        listed.sort_unstable();
        listed.dedup();
        assert_eq!(declared, listed, "each kind needs its own plural, and a line in KINDS");
    }

    #[test]
    fn the_chart_lets_the_server_watch_every_kind() {
        let rbac = include_str!("../../../charts/placement-guard/templates/rbac.yaml");
        for kind in watched() {
            let grants = |line: &str| line.split([' ', '[', ']', ',']).any(|word| word == kind.plural);
            assert!(rbac.lines().any(|line| grants(line) && line.contains("[list, watch]")), "{kind:?}");
        }
    }

    #[test]
    fn the_chart_lets_a_reader_list_every_kind() {
        let role = include_str!("../../../charts/placement-guard/templates/reader.yaml");
        let workloads = crate::model::workload::BUILT_IN.iter().map(|known| known.plural);
        for plural in KINDS.iter().map(|kind| kind.plural).chain(workloads) {
            assert!(role.split([' ', '[', ']', ',']).any(|word| word == plural), "{plural}");
        }
    }
}
