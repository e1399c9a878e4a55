//! Whether a CSI driver attaches its volumes to a node.

use serde_json::Value;

use super::{Object, ObjectKind, Storage, USUAL};
use crate::cluster::Cluster;
use crate::model::mask::Mask::{self, All, Only};
use crate::model::metadata::METADATA;

pub static KIND: ObjectKind = ObjectKind {
    name: "CSIDriver",
    api_version: "storage.k8s.io/v1",
    plural: "csidrivers",
    mask: MASK,
    storage: Storage::table_of::<CsiDriver>(),
    is_auxiliary: true,
    ..USUAL
};

const MASK: Mask = Only(&[METADATA, ("spec", Only(&[("attachRequired", All)]))]);

#[derive(Debug, PartialEq)]
struct CsiDriver {
    attaches: bool,
}

impl Object for CsiDriver {
    fn read(driver: &Value) -> Self {
        Self { attaches: driver["spec"]["attachRequired"] != false }
    }
}

/// Whether the driver attaches its volumes, as a driver without a CSIDriver object does.
pub fn attaches(cluster: &Cluster, driver: &str) -> bool {
    cluster.objects.get::<CsiDriver>(driver).is_none_or(|driver| driver.attaches)
}
