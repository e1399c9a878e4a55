//! Versions of Kubernetes, and what differs between them.

/// The newest minor version whose placement fields and values we have read.
const NEWEST_KNOWN: u32 = 37;
/// What a cluster of unknown version is first taken for.
const LIKELIEST: u32 = 34;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    pub minor: u32,
    pub patch: Option<u32>,
}

impl Version {
    pub fn of_minor(minor: u32) -> Self {
        Self { minor, patch: None }
    }

    /// From the likes of `v1.31.4-eks-2d5f260`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split(['.', '-', '+']).skip(1).map(|part| part.parse().ok());
        Some(Self { minor: numbers.next()??, patch: numbers.next().flatten() })
    }

    pub fn is_known(self) -> bool {
        self.minor <= NEWEST_KNOWN
    }

    /// The first releases of 1.35 update no pod of a parallel StatefulSet while one is not ready. That is a fault:
    /// kubernetes/kubernetes#137904.
    pub fn may_stall_parallel_stateful_sets(self) -> bool {
        self.minor == 35 && self.patch.is_none_or(|patch| patch < 4)
    }

    /// The fault is in 1.34 to 1.36 until a patch mends it. The patch versions below have been seen to have it.
    fn may_lack_namespace_selector_fault(self) -> bool {
        !matches!((self.minor, self.patch), (34, Some(0..=3)) | (35, Some(0..=4)))
    }
}

/// What a version of Kubernetes does with its default feature gates. `of_minor` says from which version on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Behaviour {
    /// A LimitRange then checks the pod's own limit in place of its containers' sum. An earlier API server drops `spec.resources`.
    pub keeps_pod_level_resources: bool,
    pub checks_host_ports_of_sidecars: bool,
    /// An incoming pod's namespaceSelector that holds for no labels selects every namespace. That is a fault:
    /// kubernetes/kubernetes#141526.
    pub has_namespace_selector_fault: bool,
    /// A pod with a `RestartAllContainers` rule, or with `hostNetwork` and `hostUsers: false`, needs a node that declares it.
    pub checks_declared_features: bool,
    /// Balanced allocation scores what the pod changes on a node, not the balance that results.
    pub scores_change_in_balance: bool,
    /// Pod-level requests and limits get their defaults after a LimitRange has given the containers theirs.
    pub defaults_pod_level_resources_last: bool,
    /// An empty `spec.resources` leaves the QoS class to the containers. Earlier, it makes the pod BestEffort.
    pub ignores_empty_pod_level_resources: bool,
    /// An init container's limit may not be above the pod's own either.
    pub checks_limits_of_init_containers: bool,
    /// A spread constraint with an empty selector counts every pod of the namespace. Earlier, it counts none.
    pub spreads_by_empty_selector: bool,
}

impl Behaviour {
    fn of_minor(minor: u32) -> Self {
        Self {
            keeps_pod_level_resources: minor >= 34,
            checks_host_ports_of_sidecars: minor >= 34,
            has_namespace_selector_fault: (34..=36).contains(&minor),
            checks_declared_features: minor >= 36,
            scores_change_in_balance: minor >= 36,
            defaults_pod_level_resources_last: minor >= 37,
            ignores_empty_pod_level_resources: minor >= 37,
            checks_limits_of_init_containers: minor >= 38,
            spreads_by_empty_selector: minor >= 38,
        }
    }

    pub fn likeliest(version: Option<Version>) -> Self {
        Self::of_minor(version.map_or(LIKELIEST, |version| version.minor))
    }

    /// What a cluster may do instead. A denial has to hold under each.
    ///
    /// Without a version, the cluster may have any from the likeliest on, and an earlier one if a kubelet is that old.
    pub fn other_readings(version: Option<Version>, newest_kubelet: impl FnOnce() -> Option<u32>) -> Vec<Self> {
        let likeliest = Self::likeliest(version);
        let mended = Self { has_namespace_selector_fault: false, ..likeliest };
        match version {
            Some(version) if mended != likeliest && version.may_lack_namespace_selector_fault() => vec![mended],
            Some(_) => Vec::new(),
            None => {
                let mut readings = vec![mended, Self::of_minor(NEWEST_KNOWN)];
                readings.extend(newest_kubelet().filter(|minor| *minor < LIKELIEST).map(Self::of_minor));
                readings
            }
        }
    }
}

impl Default for Behaviour {
    fn default() -> Self {
        Self::likeliest(None)
    }
}
