//! `check --server-dry-run`: which workloads the API server can be asked about.

use crate::cluster::Cluster;
use crate::cluster::kinds::limit_range::{LimitRange, Limits};
use crate::cluster::kinds::resource_quota::Quota;
use crate::cluster::kinds::{ObjectKind, limit_range, namespace, resource_quota};
use crate::model::Str;

/// The API server knows nothing of the input's other objects, so its answer would be for another namespace than this.
///
/// `before` is the cluster as it is, and `after` has the rest of the input applied.
pub fn changed_admission(before: &Cluster, after: &Cluster, name: &str) -> Option<&'static ObjectKind> {
    if before.namespace_labels(name) != after.namespace_labels(name) {
        Some(&namespace::KIND)
    } else if limits(before, name) != limits(after, name) {
        Some(&limit_range::KIND)
    } else {
        (quota_resources(before, name) != quota_resources(after, name)).then_some(&resource_quota::KIND)
    }
}

/// The resources that each quota limits. Their amounts are judged without the API server.
fn quota_resources<'a>(cluster: &'a Cluster, namespace: &str) -> Vec<Vec<&'a Str>> {
    cluster.objects.sorted_in::<Quota>(namespace).into_iter().map(|(_, quota)| quota.hard.keys().collect()).collect()
}

/// The namespace's limits with their defaults, which a stored range has and a manifest lacks.
fn limits<'a>(cluster: &'a Cluster, namespace: &str) -> Vec<(&'a str, Limits<'a>)> {
    cluster.objects.sorted_in::<LimitRange>(namespace).into_iter().flat_map(|(_, range)| range.limits()).collect()
}
