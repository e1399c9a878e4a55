//! Whether a volume has to be attached to a node, as far as its source or its provisioner says.

use serde_json::Value;

use super::Str;
use super::mask::Fields;
use super::mask::Mask::{All, Only};

/// The fields of a PersistentVolume's spec that decide: the in-tree sources that attach, and the CSI driver.
pub const FIELDS: Fields = &[
    ("awsElasticBlockStore", Only(&[])),
    ("azureDisk", Only(&[])),
    ("cinder", Only(&[])),
    ("fc", Only(&[])),
    ("gcePersistentDisk", Only(&[])),
    ("iscsi", Only(&[])),
    ("vsphereVolume", Only(&[])),
    ("csi", Only(&[("driver", All)])),
];

const IN_TREE_PROVISIONERS: [&str; 5] = [
    "kubernetes.io/aws-ebs",
    "kubernetes.io/azure-disk",
    "kubernetes.io/cinder",
    "kubernetes.io/gce-pd",
    "kubernetes.io/vsphere-volume",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Attachment {
    NotNeeded,
    Needed,
    UpToDriver(Str),
}

impl Attachment {
    pub fn of_volume(spec: &Value) -> Self {
        if let Some(driver) = spec["csi"]["driver"].as_str() {
            Self::UpToDriver(driver.into())
        } else if FIELDS.iter().any(|(source, _)| spec[source].is_object()) {
            Self::Needed
        } else {
            Self::NotNeeded
        }
    }

    pub fn of_provisioner(name: &str) -> Self {
        if IN_TREE_PROVISIONERS.contains(&name) {
            Self::Needed
        } else if name.contains('.') && !name.contains('/') {
            // A CSI driver is named by a domain. Other provisioners hand out local paths and network shares.
            Self::UpToDriver(name.into())
        } else {
            Self::NotNeeded
        }
    }
}

/// Whether these access modes let a volume be attached to one node only.
pub fn is_for_one_node(access_modes: &[Str]) -> bool {
    !access_modes.is_empty() && !access_modes.iter().any(|mode| mode.ends_with("Many"))
}
