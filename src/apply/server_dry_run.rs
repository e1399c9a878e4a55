//! `check --server-dry-run`: which workloads the API server can be asked about.

use crate::cluster::Cluster;
use crate::cluster::kinds::limit_range::{LimitRange, Limits};
use crate::cluster::kinds::resource_quota::Quota;
use crate::cluster::kinds::{ObjectKind, limit_range, namespace, resource_quota};
use crate::model::Str;
use crate::model::workload::RawWorkload;
use crate::source::server_dry_run::ServerAnswer;

/// `before` is the cluster as it is, and `after` has the rest of the input applied.
pub fn ask(
    before: &Cluster,
    after: &Cluster,
    workload: &RawWorkload,
    ask_server: &dyn Fn(&RawWorkload) -> ServerAnswer,
) -> ServerAnswer {
    match changed_admission(before, after, workload.namespace) {
        Some(kind) => ServerAnswer::Inconclusive(format!("the input changes a {} that admission reads", kind.name)),
        None => ask_server(workload),
    }
}

/// The API server knows nothing of the input's other objects, so its answer would be for another namespace than this.
fn changed_admission(before: &Cluster, after: &Cluster, name: &str) -> Option<&'static ObjectKind> {
    // A quota's amounts are judged without the API server.
    let demands = |cluster: &Cluster| -> Vec<Vec<Str>> {
        cluster
            .objects
            .sorted_in::<Quota>(name)
            .into_iter()
            .map(|(_, quota)| quota.hard.keys().cloned().collect())
            .collect()
    };
    if before.namespace_labels(name) != after.namespace_labels(name) {
        Some(&namespace::KIND)
    } else if limits(before, name) != limits(after, name) {
        Some(&limit_range::KIND)
    } else {
        (demands(before) != demands(after)).then_some(&resource_quota::KIND)
    }
}

/// The namespace's limits with their defaults, which a stored range has and a manifest lacks.
fn limits<'a>(cluster: &'a Cluster, namespace: &str) -> Vec<(&'a str, Limits<'a>)> {
    cluster.objects.sorted_in::<LimitRange>(namespace).into_iter().flat_map(|(_, range)| range.limits()).collect()
}
