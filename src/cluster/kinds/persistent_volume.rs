//! A volume: the nodes that reach it, and the claims that could bind to it.

use serde_json::Value;

use super::{Object, ObjectKind, Storage, USUAL};
use crate::model::attachment::{self};
use crate::model::mask::Mask::{self, All, Joined, Only};
use crate::model::metadata::IDENTITY;
use crate::model::well_known::{LEGACY_CLASS_ANNOTATION, REGION, ZONE, successor};
use crate::model::{Attachment, Fields, Json, Labels, NodeTerm, Resources, Str};

pub static KIND: ObjectKind = ObjectKind {
    name: "PersistentVolume",
    plural: "persistentvolumes",
    mask: MASK,
    storage: Storage::table_of::<Volume>(),
    is_completed_by_cluster: true,
    ..USUAL
};

const SPEC: Fields = &[
    ("accessModes", All),
    ("capacity", All),
    ("claimRef", Only(&[("namespace", All), ("name", All)])),
    ("nodeAffinity", All),
    ("storageClassName", All),
    ("volumeAttributesClassName", All),
    ("volumeMode", All),
];
const MASK: Mask = Only(&[
    ("metadata", Joined(&[IDENTITY, &[("annotations", Only(&[(LEGACY_CLASS_ANNOTATION, All)]))]])),
    ("status", Only(&[("phase", All)])),
    ("spec", Joined(&[attachment::FIELDS, SPEC])),
]);

/// The in-tree sources whose node affinity the scheduler translates: the field, and the CSI driver's zone and region keys.
const MIGRATED_SOURCES: [(&str, &str, &str); 4] = [
    ("awsElasticBlockStore", "topology.ebs.csi.aws.com/zone", REGION),
    ("gcePersistentDisk", "topology.gke.io/zone", REGION),
    ("cinder", "topology.cinder.csi.openstack.org/zone", REGION),
    ("vsphereVolume", "topology.csi.vmware.com/zone", "topology.csi.vmware.com/region"),
];

#[derive(Debug, PartialEq)]
pub struct Volume {
    pub labels: Labels,
    pub node_terms: Option<Vec<NodeTerm>>,
    pub attachment: Attachment,
    pub is_for_one_node: bool,
    /// Only for a volume that a claim could still bind to.
    pub offer: Option<Box<Offer>>,
}

#[derive(Debug, PartialEq)]
pub struct Offer {
    pub bytes: i64,
    pub terms: OfferTerms,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OfferTerms {
    pub class: Str,
    pub attributes_class: Str,
    pub access_modes: Vec<Str>,
    pub is_block: bool,
    /// The namespace and name of the claim that the volume is kept for.
    pub reserved_for: Option<(Str, Str)>,
}

impl Object for Volume {
    fn read(volume: &Value) -> Self {
        let metadata = &volume["metadata"];
        let spec = &volume["spec"];
        let is_free = matches!(volume["status"]["phase"].text(), "" | "Pending" | "Available")
            && metadata["deletionTimestamp"].is_null();
        let legacy_class = metadata["annotations"][LEGACY_CLASS_ANNOTATION].as_str();
        let claim = &spec["claimRef"];
        let terms = || OfferTerms {
            class: legacy_class.unwrap_or(spec["storageClassName"].text()).into(),
            attributes_class: spec["volumeAttributesClassName"].string(),
            access_modes: spec["accessModes"].strings(),
            is_block: spec["volumeMode"] == "Block",
            reserved_for: claim.is_object().then(|| (claim["namespace"].string(), claim["name"].string())),
        };
        let offer = || Offer { bytes: Resources::read(&spec["capacity"]).amount("storage"), terms: terms() };
        // The scheduler tests a volume's affinity against a node with no name, which passes any matchFields.
        let labels_only = |terms: Vec<NodeTerm>| {
            let passes_anywhere = terms.iter().any(|term| term.expressions.is_empty() && !term.fields.is_empty());
            (!passes_anywhere).then(|| terms.into_iter().map(|term| NodeTerm { fields: Vec::new(), ..term }).collect())
        };
        Self {
            labels: Labels::read(&metadata["labels"]),
            node_terms: node_terms(spec).and_then(labels_only),
            attachment: Attachment::of_volume(spec),
            is_for_one_node: attachment::is_for_one_node(&spec["accessModes"].strings()),
            offer: is_free.then(|| Box::new(offer())),
        }
    }
}

/// Whether a node gets the translated affinity is up to its CSINode, which we do not watch, so either form will do.
fn node_terms(spec: &Value) -> Option<Vec<NodeTerm>> {
    let mut terms = NodeTerm::read_all(&spec["nodeAffinity"]["required"])?;
    if let Some((_, zone_key, region_key)) = MIGRATED_SOURCES.iter().find(|(source, ..)| spec[source].is_object()) {
        let mut translated = terms.clone();
        for requirement in translated.iter_mut().flat_map(|term| &mut term.expressions) {
            match successor(&requirement.key).unwrap_or(&requirement.key) {
                ZONE => requirement.key = Str::new(zone_key),
                REGION => requirement.key = Str::new(region_key),
                _ => {}
            }
        }
        terms.extend(translated);
    }
    Some(terms)
}
