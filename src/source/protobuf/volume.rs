//! The messages of a pod's volumes.

use super::meta::{LabelSelector, ObjectMeta, ResourceRequirements};

messages! {
    pub struct Volume {
        #[prost(string, tag = "1")] name: String,
        #[prost(message, required, tag = "2")] #[serde(flatten)] source: VolumeSource,
    }

    pub struct VolumeSource {
        #[prost(message, optional, tag = "2")] empty_dir: Option<EmptyDir>,
        #[prost(message, optional, tag = "10")] persistent_volume_claim: Option<ClaimSource>,
        #[prost(message, optional, tag = "29")] ephemeral: Option<EphemeralSource>,
    }

    pub struct EmptyDir {}

    pub struct ClaimSource {
        #[prost(string, tag = "1")] claim_name: String,
        #[prost(bool, tag = "2")] read_only: bool,
    }

    pub struct EphemeralSource {
        #[prost(message, optional, tag = "1")] volume_claim_template: Option<ClaimTemplate>,
    }

    pub struct ClaimTemplate {
        #[prost(message, optional, tag = "1")] metadata: Option<ObjectMeta>,
        #[prost(message, optional, tag = "2")] spec: Option<ClaimSpec>,
    }

    pub struct ClaimSpec {
        #[prost(string, repeated, tag = "1")] access_modes: Vec<String>,
        #[prost(message, optional, tag = "2")] resources: Option<ResourceRequirements>,
        #[prost(string, tag = "3")] volume_name: String,
        #[prost(message, optional, tag = "4")] selector: Option<LabelSelector>,
        #[prost(string, optional, tag = "5")] storage_class_name: Option<String>,
        #[prost(string, optional, tag = "6")] volume_mode: Option<String>,
        #[prost(string, optional, tag = "9")] volume_attributes_class_name: Option<String>,
    }
}

impl Volume {
    pub fn bears_on_placement(&self) -> bool {
        self.source != VolumeSource::default()
    }
}
