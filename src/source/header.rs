//! What is known of a listing as a whole, which a snapshot keeps beside its objects.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::inventory::Inventory;
use crate::cluster::kinds::KINDS;
use crate::cluster::store::Store;
use crate::model::Version;
use crate::settings::Settings;

/// The field of a snapshot that holds its header.
pub const HEADER_FIELD: &str = "placementGuard";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Header {
    pub format: u32,
    pub server_minor_version: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server_patch_version: Option<u32>,
    /// When the listing began, in RFC 3339. The ages of nodes are counted up to this time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub taken_at: Option<String>,
    /// The resources that the listing's maker was not allowed to list.
    pub unlisted: Vec<String>,
    /// The resources of the view that the listing's maker knew of. The first version of placement-guard does not say.
    pub resources: Option<Vec<String>>,
    /// The snapshot has what only a disruption needs: emptyDir volumes, and how budgets and Jobs treat a disrupted pod.
    pub has_disruption_fields: bool,
}

/// The resources that the first version of placement-guard listed.
pub const FIRST_RESOURCES: [&str; 14] = [
    "nodes",
    "namespaces",
    "pods",
    "limitranges",
    "runtimeclasses",
    "priorityclasses",
    "persistentvolumeclaims",
    "persistentvolumes",
    "storageclasses",
    "deviceclasses",
    "nodepools",
    "nodetemplates",
    "configmaps",
    "placementpolicies",
];

impl Header {
    /// To a later version, a kind that the maker did not know of is one that could not be listed, unless
    /// someone has added its objects.
    pub fn add_unknown_kinds(&mut self, store: &Store) {
        for kind in KINDS {
            let is_known = match &self.resources {
                Some(resources) => resources.iter().any(|resource| resource == kind.plural),
                None => FIRST_RESOURCES.contains(&kind.plural),
            };
            if !is_known && store.count(kind) == 0 {
                self.unlisted.push(kind.plural.into());
            }
        }
    }
}

impl Inventory {
    pub fn describe(&mut self, header: Header, settings: &Settings) {
        self.taken_at = header.taken_at.and_then(|text| humantime::parse_rfc3339_weak(&text).ok());
        self.store.advance(self.taken_at.unwrap_or_else(SystemTime::now), settings.node_grace);
        let version = header.server_minor_version.map(|minor| Version { minor, patch: header.server_patch_version });
        self.store.set_version(version);
        self.unlisted = header.unlisted;
    }
}
