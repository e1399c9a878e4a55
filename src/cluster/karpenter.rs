//! The labels that Karpenter and its providers know, and what they say of an instance.
//!
//! Read from Karpenter 1.14, and from its providers for AWS and Azure of that version.

use smol_str::format_smolstr;

use crate::model::well_known::{ARCH, OS};
use crate::model::{Conjunction, Operator, Requirement, Resources, Str, quantity};

pub const NODE_POOL_LABEL: &str = "karpenter.sh/nodepool";
const CAPACITY_TYPE_LABEL: &str = "karpenter.sh/capacity-type";
pub const GPU_RESOURCES: [&str; 2] = ["nvidia.com/gpu", "amd.com/gpu"];

/// The labels that a node gets under any provider, besides the standard ones.
const COMMON_LABELS: [&str; 6] = [
    NODE_POOL_LABEL,
    CAPACITY_TYPE_LABEL,
    "karpenter.sh/initialized",
    "karpenter.sh/registered",
    "karpenter.sh/do-not-sync-taints",
    "nvidia.com/gpu.present",
];

/// Label keys of other node provisioners, each with Karpenter's key of the same meaning.
const COUNTERPARTS: [(&str, &str); 9] = [
    ("eks.amazonaws.com/nodegroup", NODE_POOL_LABEL),
    ("alpha.eksctl.io/nodegroup-name", NODE_POOL_LABEL),
    ("kops.k8s.io/instancegroup", NODE_POOL_LABEL),
    ("agentpool", NODE_POOL_LABEL),
    ("kubernetes.azure.com/agentpool", NODE_POOL_LABEL),
    ("cloud.google.com/gke-nodepool", NODE_POOL_LABEL),
    ("karpenter.sh/provisioner-name", NODE_POOL_LABEL),
    ("eks.amazonaws.com/capacityType", CAPACITY_TYPE_LABEL),
    ("node.kubernetes.io/lifecycle", CAPACITY_TYPE_LABEL),
];

struct KarpenterProvider {
    /// The API group of the provider's node class, which is also the domain of its labels.
    group: &'static str,
    /// The label names in that domain, where a final `*` stands for a list that is not published whole.
    names: &'static [&'static str],
    other_labels: &'static [&'static str],
    /// The prefix of the labels that give an instance's size.
    size_prefix: &'static str,
    /// The name of the label that gives an instance's family, and the first letters of the families with GPUs.
    gpu_families: (&'static str, &'static [char]),
}

const PROVIDERS: [KarpenterProvider; 3] = [
    KarpenterProvider {
        group: "karpenter.k8s.aws",
        names: &[
            "capacity-reservation-id",
            "capacity-reservation-interruptible",
            "capacity-reservation-type",
            "ec2nodeclass",
            "instance-accelerator-count",
            "instance-accelerator-manufacturer",
            "instance-accelerator-name",
            "instance-capability-flex",
            "instance-category",
            "instance-cpu",
            "instance-cpu-manufacturer",
            "instance-cpu-sustained-clock-speed-mhz",
            "instance-ebs-bandwidth",
            "instance-encryption-in-transit-supported",
            "instance-family",
            "instance-generation",
            "instance-gpu-count",
            "instance-gpu-manufacturer",
            "instance-gpu-memory",
            "instance-gpu-name",
            "instance-hypervisor",
            "instance-local-nvme",
            "instance-memory",
            "instance-network-bandwidth",
            "instance-size",
            "instance-tenancy",
            "nitro-sandbox",
            "placement-group-id",
            "placement-group-partition",
        ],
        other_labels: &["topology.k8s.aws/zone-id"],
        size_prefix: "instance",
        gpu_families: ("instance-category", &['g', 'p']),
    },
    // EKS Auto Mode, whose source is closed.
    KarpenterProvider {
        group: "eks.amazonaws.com",
        names: &["*"],
        other_labels: &["topology.k8s.aws/zone-id", "k8s.io/cloud-provider-aws", "app.kubernetes.io/managed-by"],
        size_prefix: "instance",
        gpu_families: ("instance-category", &['g', 'p']),
    },
    KarpenterProvider {
        group: "karpenter.azure.com",
        names: &[
            "aksnodeclass",
            "placement-scope",
            "sku-cpu",
            "sku-family",
            "sku-gpu-count",
            "sku-gpu-manufacturer",
            "sku-gpu-name",
            "sku-hyperv-generation",
            "sku-memory",
            "sku-name",
            "sku-networking-accelerated",
            "sku-series",
            "sku-storage-ephemeralos-maxsize",
            "sku-storage-premium-capable",
            "sku-storage-ultra-ssd",
            "sku-version",
        ],
        other_labels: &[
            "kubernetes.azure.com/cluster",
            "kubernetes.azure.com/fips_enabled",
            "kubernetes.azure.com/mode",
            "kubernetes.azure.com/os-sku",
            "kubernetes.azure.com/priority",
            "kubernetes.azure.com/scalesetpriority",
            "kubernetes.azure.com/sku-cpu",
            "kubernetes.azure.com/sku-memory",
        ],
        size_prefix: "sku",
        gpu_families: ("sku-family", &['N']),
    },
];

/// Patterns of the labels of a provider that we do not know, which may serve any cloud.
const ANY_CLOUD: [&str; 12] = [
    "*karpenter*",
    "node.kubernetes.io/instance-*",
    "*k8s.io/*",
    "*k8s.aws/*",
    "*amazonaws.com/*",
    "*azure.com/*",
    "*google.com/*",
    "*gke.io/*",
    "agentpool",
    "storageprofile",
    "storagetier",
    "accelerator",
];
const GCP_LABELS: [&str; 4] = ["*k8s.gcp/*", "*google.com/*", "*gke.io/*", "*k8s.io/*"];

/// The values that the providers above have for these keys.
const KNOWN_VALUES: [(&str, &[&str]); 3] = [
    (CAPACITY_TYPE_LABEL, &["on-demand", "reserved", "spot"]),
    (ARCH, &["amd64", "arm64"]),
    (OS, &["linux", "windows"]),
];

fn provider(group: &str) -> Option<&'static KarpenterProvider> {
    PROVIDERS.iter().find(|provider| provider.group == group)
}

/// Whether the key is in Karpenter's own domain without being one of its labels, which no provider can add to.
pub fn is_unknown_core_key(key: &str) -> bool {
    key.starts_with("karpenter.sh/") && !COMMON_LABELS.contains(&key)
}

/// Karpenter's key for what `key` says of a node that something else made.
pub fn counterpart(key: &str) -> Option<&'static str> {
    COUNTERPARTS.iter().find(|(foreign, _)| *foreign == key).map(|(_, own)| *own)
}

/// Patterns of the keys that a pod may ask for although the pool does not define them. `group` is of the node class.
pub fn well_known_labels(group: &str) -> Vec<Str> {
    let mut patterns: Vec<Str> = COMMON_LABELS.map(Str::new).into();
    if let Some(provider) = provider(group) {
        patterns.extend(provider.names.iter().map(|name| format_smolstr!("{group}/{name}")));
        patterns.extend(provider.other_labels.iter().map(Str::new));
    } else if group == "karpenter.k8s.gcp" {
        patterns.extend(GCP_LABELS.map(Str::new));
    } else if group.ends_with("cluster.x-k8s.io") {
        // A node gets whatever labels its MachineDeployment has.
        patterns.push("*".into());
    } else {
        patterns.extend(ANY_CLOUD.map(Str::new));
        // An older snapshot has no group.
        if !group.is_empty() {
            let domain = group.rmatch_indices('.').nth(1).map_or(group, |(dot, _)| &group[dot + 1..]);
            patterns.push(format_smolstr!("*{domain}/*"));
        }
    }
    patterns
}

/// What holds for every instance of the provider, on the keys that the pool leaves open.
pub fn implied_requirements(group: &str, declared: &[Requirement]) -> Vec<Requirement> {
    if provider(group).is_none() {
        return Vec::new();
    }
    let mut implied = Vec::new();
    for (key, values) in KNOWN_VALUES {
        let values = values.iter().map(Str::new).collect();
        implied.push(Requirement { key: key.into(), operator: Operator::In, values });
    }
    // EKS Auto Mode's pattern would otherwise let the labels of managed node groups pass.
    for (key, _) in COUNTERPARTS.iter().filter(|(key, _)| key.starts_with(group)) {
        implied.push(Requirement { operator: Operator::DoesNotExist, ..Requirement::exists(key) });
    }
    implied.retain(|requirement| declared.iter().all(|own| own.key != requirement.key));
    implied
}

/// The most of each resource that an instance with such labels has, where they set a bound.
pub fn largest_instance(group: &str, labels: &Conjunction) -> Resources {
    let mut largest = Resources::default();
    let Some(provider) = provider(group) else { return largest };
    let allowed = |name: &str| labels.allowed(&format!("{group}/{}-{name}", provider.size_prefix));
    for (resource, thousandths_in_unit) in [("cpu", 1000), ("memory", 1000 << 20)] {
        if let Some(most) = allowed(resource).highest_number() {
            largest.add(resource, quantity::amount(resource, i128::from(most) * thousandths_in_unit));
        }
    }

    let (family_label, initials) = provider.gpu_families;
    let families = labels.allowed(&format!("{group}/{family_label}")).finite();
    let has_no_gpu = families.is_some_and(|families| !families.iter().any(|family| family.starts_with(initials)))
        || ["gpu-count", "gpu-name"].into_iter().any(|name| allowed(name).finite().is_some_and(|all| all.is_empty()));
    for resource in GPU_RESOURCES {
        let manufacturers = allowed("gpu-manufacturer").finite();
        let is_of_other_make = manufacturers.is_some_and(|all| !all.iter().any(|make| resource.starts_with(&**make)));
        let most = if has_no_gpu || is_of_other_make { Some(0) } else { allowed("gpu-count").highest_number() };
        if let Some(most) = most {
            largest.add(resource, quantity::amount(resource, i128::from(most) * 1000));
        }
    }
    largest
}
