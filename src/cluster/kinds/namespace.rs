//! A namespace: its labels, and what optional admission plugins give its pods.

use serde_json::Value;

use super::{Object, ObjectKind, Storage, USUAL};
use crate::cluster::Cluster;
use crate::cluster::signs::{self, Marked, Sign};
use crate::model::mask::Mask::{self, All, Joined, Only};
use crate::model::metadata::IDENTITY;
use crate::model::well_known::NAMESPACE_NAME;
use crate::model::{Json, Labels, Toleration};

pub static KIND: ObjectKind = ObjectKind {
    name: "Namespace",
    plural: "namespaces",
    mask: MASK,
    storage: Storage::table_of::<Namespace>(),
    ..USUAL
};

const DEFAULT_TOLERATIONS_ANNOTATION: &str = "scheduler.alpha.kubernetes.io/defaultTolerations";
const NODE_SELECTOR_ANNOTATION: &str = "scheduler.alpha.kubernetes.io/node-selector";

const ANNOTATIONS: Mask = Only(&[(DEFAULT_TOLERATIONS_ANNOTATION, All), (NODE_SELECTOR_ANNOTATION, All)]);
const MASK: Mask = Only(&[("metadata", Joined(&[IDENTITY, &[("annotations", ANNOTATIONS)]]))]);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Namespace {
    pub labels: Labels,
    /// What the PodTolerationRestriction plugin adds, if it is on.
    pub default_tolerations: Vec<Toleration>,
    /// What the PodNodeSelector plugin adds, if it is on.
    pub node_selector: Labels,
    pub signs: Vec<&'static Sign>,
}

impl Object for Namespace {
    fn read(namespace: &Value) -> Self {
        let metadata = &namespace["metadata"];
        let mut node_selector = Labels::default();
        let annotation = |key: &str| metadata["annotations"][key].text();
        let mut labels = Labels::read(&metadata["labels"]);
        labels.set(NAMESPACE_NAME, metadata["name"].text());
        for (key, value) in annotation(NODE_SELECTOR_ANNOTATION).split(',').filter_map(|pair| pair.split_once('=')) {
            node_selector.set(key.trim(), value.trim());
        }
        let tolerations = serde_json::from_str(annotation(DEFAULT_TOLERATIONS_ANNOTATION)).unwrap_or_default();
        let signs = signs::on_namespace(&Marked::of(namespace));
        Self { labels, default_tolerations: Toleration::read_all(&tolerations), node_selector, signs }
    }
}

pub fn has_node_selector(cluster: &Cluster, name: &str) -> bool {
    cluster.objects.get::<Namespace>(name).is_some_and(|namespace| !namespace.node_selector.is_empty())
}
