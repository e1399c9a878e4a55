//! A ServiceAccount, of which only the existence matters.

use serde_json::Value;

use super::{LOCAL, Object, ObjectKind, Storage};
use crate::cluster::Cluster;
use crate::model::mask::Mask::{self, All, Only};

pub static KIND: ObjectKind = ObjectKind {
    name: "ServiceAccount",
    plural: "serviceaccounts",
    mask: MASK,
    storage: Storage::table_of::<ServiceAccount>(),
    is_auxiliary: true,
    // Tools send accounts moments before their workloads, so a watch would often be too late.
    is_for_commands: true,
    ..LOCAL
};

const MASK: Mask = Only(&[("metadata", Only(&[("name", All), ("namespace", All)]))]);

#[derive(Debug, PartialEq)]
struct ServiceAccount;

impl Object for ServiceAccount {
    fn read(_: &Value) -> Self {
        Self
    }
}

pub fn is_missing(cluster: &Cluster, namespace: &str, name: &str) -> bool {
    // Every namespace gets an account called default, so a file without any has left accounts out.
    let has_accounts = || cluster.objects.all::<ServiceAccount>().any(|(name, _)| name == "default");
    !matches!(name, "" | "default")
        && cluster.objects.get_in::<ServiceAccount>(namespace, name).is_none()
        && has_accounts()
}
