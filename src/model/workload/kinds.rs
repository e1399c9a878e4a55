//! The kinds that make pods.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Pod,
    Deployment,
    StatefulSet,
    DaemonSet,
    ReplicaSet,
    ReplicationController,
    Job,
    CronJob,
    Custom,
}

impl Kind {
    pub fn is_job(self) -> bool {
        matches!(self, Self::Job | Self::CronJob)
    }
}

pub struct BuiltIn {
    pub kind: Kind,
    pub name: &'static str,
    pub api_version: &'static str,
    pub plural: &'static str,
    pub short_name: &'static str,
}

const fn built_in(kind: Kind, [name, api_version, plural, short_name]: [&'static str; 4]) -> BuiltIn {
    BuiltIn { kind, name, api_version, plural, short_name }
}

pub static BUILT_IN: [BuiltIn; 8] = [
    built_in(Kind::Pod, ["Pod", "v1", "pods", "po"]),
    built_in(Kind::Deployment, ["Deployment", "apps/v1", "deployments", "deploy"]),
    built_in(Kind::StatefulSet, ["StatefulSet", "apps/v1", "statefulsets", "sts"]),
    built_in(Kind::DaemonSet, ["DaemonSet", "apps/v1", "daemonsets", "ds"]),
    built_in(Kind::ReplicaSet, ["ReplicaSet", "apps/v1", "replicasets", "rs"]),
    built_in(Kind::ReplicationController, ["ReplicationController", "v1", "replicationcontrollers", "rc"]),
    built_in(Kind::Job, ["Job", "batch/v1", "jobs", "job"]),
    built_in(Kind::CronJob, ["CronJob", "batch/v1", "cronjobs", "cj"]),
];

pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl BuiltIn {
    /// Any of Kubernetes' own groups will do, so that a retired or mistaken apiVersion can be reported.
    /// Other projects reuse these kind names, in groups that always have a dot.
    pub fn find(group: &str, kind: &str) -> Option<&'static Self> {
        if group.contains('.') {
            return None;
        }
        BUILT_IN.iter().find(|known| known.name == kind)
    }
}

/// How many owners are followed upward: no operator nests its objects deeper, and owners can form a circle.
pub const MAX_ANCESTORS: usize = 5;
