//! The objects that the webhook is called for. No policy touches any other.

use crate::cluster::Cluster;
use crate::model::{Labels, Selector, WorkloadObject};

#[derive(Clone, Default)]
pub struct Coverage {
    pub excluded_namespaces: Vec<String>,
    pub namespace_selector: Selector,
    pub object_selector: Selector,
}

impl Coverage {
    pub fn has_namespace(&self, cluster: &Cluster, name: &str) -> bool {
        self.excluded_namespaces.iter().all(|excluded| excluded != name)
            && self.namespace_selector.matches(&cluster.namespace_labels(name))
    }

    /// The webhook meets an object through its own labels, and again through those of its pods.
    pub fn has(&self, cluster: &Cluster, stored: &WorkloadObject) -> bool {
        let mut objects = stored.workloads().map(|workload| workload.template).chain([&stored.object]);
        self.has_namespace(cluster, &stored.namespace)
            && objects.any(|object| self.object_selector.matches(&Labels::read(&object["metadata"]["labels"])))
    }
}
