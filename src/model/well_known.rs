//! Names that Kubernetes, its ecosystem or this project give a meaning to.

use super::taint::{NO_EXECUTE, NO_SCHEDULE, Toleration};

pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const OS: &str = "kubernetes.io/os";
pub const ARCH: &str = "kubernetes.io/arch";
pub const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
pub const EKS_COMPUTE_TYPE: &str = "eks.amazonaws.com/compute-type";
pub const GKE_NODE_POOL: &str = "cloud.google.com/gke-nodepool";
pub const GKE_COMPUTE_CLASS: &str = "cloud.google.com/compute-class";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const REGION: &str = "topology.kubernetes.io/region";
pub const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";
pub const NODE_NAME_FIELD: &str = "metadata.name";

/// How the scheduler spreads over nodes a pod that has no spread constraints.
pub const DEFAULT_HOSTNAME_SKEW: i64 = 3;

pub const IGNORE_ANNOTATION: &str = "placement-guard.io/ignore";
pub const POLICIES_ANNOTATION: &str = "placement-guard.io/policies";
pub const ADDED_ANNOTATION: &str = "placement-guard.io/added";
pub const APPLIED_ANNOTATION: &str = "placement-guard.io/applied";
pub const GROUPS_ANNOTATION: &str = "placement-guard.io/groups";
/// Marks our copy of an object with the field that the API server has hidden.
pub const PRUNED_ANNOTATION: &str = "placement-guard.io/pruned";
pub const INDEX_FAILURES_ANNOTATION: &str = "batch.kubernetes.io/job-index-failure-count";
pub const MIRROR_ANNOTATION: &str = "kubernetes.io/config.mirror";
pub const LEGACY_CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

pub const POD_TEMPLATE_HASH: &str = "pod-template-hash";
pub const CONTROLLER_REVISION_HASH: &str = "controller-revision-hash";
pub const ROLLOUTS_POD_TEMPLATE_HASH: &str = "rollouts-pod-template-hash";
pub const REVISION_LABELS: [&str; 3] = [POD_TEMPLATE_HASH, CONTROLLER_REVISION_HASH, ROLLOUTS_POD_TEMPLATE_HASH];
pub const TEMPLATE_GENERATION: &str = "pod-template-generation";
pub const POD_NAME: &str = "statefulset.kubernetes.io/pod-name";
pub const POD_INDEX: &str = "apps.kubernetes.io/pod-index";
pub const COMPLETION_INDEX: &str = "batch.kubernetes.io/job-completion-index";
/// Labels whose value differs for each pod of a workload.
pub const PER_POD_LABELS: [&str; 3] = [POD_NAME, POD_INDEX, COMPLETION_INDEX];

/// Whether a controller gives the label other values in other pods of the same workload.
pub fn varies_by_pod(key: &str) -> bool {
    PER_POD_LABELS.contains(&key) || REVISION_LABELS.contains(&key) || key == TEMPLATE_GENERATION
}

pub const UNREACHABLE_TAINT: &str = "node.kubernetes.io/unreachable";
pub const MEMORY_PRESSURE_TAINT: &str = "node.kubernetes.io/memory-pressure";
pub const UNSCHEDULABLE_TAINT: &str = "node.kubernetes.io/unschedulable";
const DISK_PRESSURE_TAINT: &str = "node.kubernetes.io/disk-pressure";
const PID_PRESSURE_TAINT: &str = "node.kubernetes.io/pid-pressure";
const NO_NETWORK_TAINT: &str = "node.kubernetes.io/network-unavailable";
/// The taints that Kubernetes sets for a node's state. Other keys of this domain, such as `os`, are an administrator's.
pub const CONDITION_TAINTS: [&str; 8] = [
    "node.kubernetes.io/not-ready",
    UNREACHABLE_TAINT,
    UNSCHEDULABLE_TAINT,
    MEMORY_PRESSURE_TAINT,
    DISK_PRESSURE_TAINT,
    PID_PRESSURE_TAINT,
    NO_NETWORK_TAINT,
    "node.kubernetes.io/out-of-service",
];
pub const DEFAULT_TOLERATED: [&str; 2] = ["node.kubernetes.io/not-ready", UNREACHABLE_TAINT];
pub const DEFAULT_TOLERATION_SECONDS: i64 = 300;

/// Patterns of the labels that node-feature-discovery and the GPU operator add once a node runs.
pub const DISCOVERED_LABELS: [&str; 2] = ["feature.node.kubernetes.io/*", "nvidia.com/*"];

/// A `*` may stand at either end of the pattern, or at both.
pub fn matches_pattern(pattern: &str, key: &str) -> bool {
    let text = pattern.trim_matches('*');
    match (pattern.starts_with('*'), pattern.ends_with('*')) {
        (true, true) => key.contains(text),
        (true, false) => key.ends_with(text),
        (false, true) => key.starts_with(text),
        (false, false) => key == text,
    }
}

/// Whether the label says where or what a machine is, and not what an administrator has set it aside for.
pub fn is_set_by_machine(key: &str) -> bool {
    [HOSTNAME, OS, ARCH, INSTANCE_TYPE, ZONE, REGION].contains(&successor(key).unwrap_or(key))
        || key.starts_with("topology.")
}

/// The current name of a retired label or taint key.
pub fn successor(key: &str) -> Option<&'static str> {
    Some(match key {
        "beta.kubernetes.io/os" => OS,
        "beta.kubernetes.io/arch" => ARCH,
        "beta.kubernetes.io/instance-type" => INSTANCE_TYPE,
        "failure-domain.beta.kubernetes.io/zone" => ZONE,
        "failure-domain.beta.kubernetes.io/region" => REGION,
        "node-role.kubernetes.io/master" => "node-role.kubernetes.io/control-plane",
        "node.alpha.kubernetes.io/notReady" => "node.kubernetes.io/not-ready",
        "node.alpha.kubernetes.io/unreachable" => UNREACHABLE_TAINT,
        _ => return None,
    })
}

/// What the DaemonSet controller adds to each of its pods.
pub fn daemon_tolerations(host_network: bool) -> impl Iterator<Item = Toleration> {
    let conditions = [DISK_PRESSURE_TAINT, MEMORY_PRESSURE_TAINT, PID_PRESSURE_TAINT, UNSCHEDULABLE_TAINT];
    let no_schedule = conditions.into_iter().chain(host_network.then_some(NO_NETWORK_TAINT));
    let no_execute = DEFAULT_TOLERATED.into_iter().map(|key| Toleration::exists(key, NO_EXECUTE));
    no_execute.chain(no_schedule.map(|key| Toleration::exists(key, NO_SCHEDULE)))
}
