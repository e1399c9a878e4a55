//! A DeviceClass, which may serve an extended resource that no node lists.

use serde_json::Value;

use super::{Object, ObjectKind, Storage, USUAL};
use crate::cluster::Cluster;
use crate::model::mask::Mask::{self, All, Only};
use crate::model::metadata::METADATA;
use crate::model::{Json, Str};

pub static KIND: ObjectKind = ObjectKind {
    name: "DeviceClass",
    api_version: "resource.k8s.io/v1",
    plural: "deviceclasses",
    mask: MASK,
    storage: Storage::table_of::<DeviceClass>(),
    is_optional: true,
    ..USUAL
};

const MASK: Mask = Only(&[METADATA, ("spec", Only(&[("extendedResourceName", All)]))]);

#[derive(Debug, PartialEq)]
struct DeviceClass {
    extended_resource: Str,
}

impl Object for DeviceClass {
    fn read(class: &Value) -> Self {
        Self { extended_resource: class["spec"]["extendedResourceName"].string() }
    }
}

pub fn serves(cluster: &Cluster, resource: &str) -> bool {
    resource.starts_with("deviceclass.resource.kubernetes.io/")
        || cluster.objects.all::<DeviceClass>().any(|(_, class)| class.extended_resource == resource)
}
