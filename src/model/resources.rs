//! What a pod requests, totalled as the scheduler totals it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;
use smallvec::SmallVec;

use super::Str;
use super::field_path::FieldPath;
use super::json::Json;
use super::mask::Fields;
use super::mask::Mask::{All, Only};
use super::quantity::{self, MAX_AMOUNT};
use super::version::Behaviour;

/// The fields of a pod's spec that its requests depend on.
pub const FIELDS: Fields = &[
    ("containers", Only(CONTAINER)),
    ("initContainers", Only(CONTAINER)),
    ("resources", All),
    ("overhead", All),
    ("hostNetwork", All),
];

pub const CONTAINER: Fields = &[
    ("name", All),
    ("resources", All),
    ("restartPolicy", All),
    ("restartPolicyRules", Only(&[("action", All)])),
    ("ports", Only(&[("containerPort", All), ("hostPort", All), ("hostIP", All), ("protocol", All)])),
];

pub const CPU_AND_MEMORY: [&str; 2] = ["cpu", "memory"];

/// What the scheduler scores a container as using when it requests no CPU or no memory.
pub const SCORING_STAND_INS: [(&str, i128); 2] = [("cpu", 100), ("memory", (200 << 20) * 1000)];

/// Thousandths by resource name, as written in one `requests` or `limits` map.
pub type Quantities<'a> = BTreeMap<&'a str, i128>;

pub fn quantities(map: &Value) -> Quantities<'_> {
    map.entries().filter_map(|(name, value)| Some((name.as_str(), quantity::thousandths(value)?))).collect()
}

/// Amounts by resource name, sorted by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resources(SmallVec<[(Str, i64); 2]>);

impl Resources {
    pub fn read(map: &Value) -> Self {
        Self::of(&quantities(map))
    }

    pub fn of(quantities: &Quantities) -> Self {
        Self(quantities.iter().map(|(name, size)| (Str::new(name), quantity::amount(name, *size))).collect())
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(known, _)| known.as_str().cmp(name))
    }

    pub fn get(&self, name: &str) -> Option<i64> {
        self.position(name).ok().map(|index| self.0[index].1)
    }

    pub fn amount(&self, name: &str) -> i64 {
        self.get(name).unwrap_or_default()
    }

    pub fn add(&mut self, name: &str, amount: i64) {
        match self.position(name) {
            Ok(index) => self.0[index].1 = (self.0[index].1 + amount).min(MAX_AMOUNT),
            Err(index) => self.0.insert(index, (name.into(), amount)),
        }
    }

    /// Takes the higher amount of each resource.
    pub fn raise_to(&mut self, other: &Self) {
        for (name, amount) in other.iter() {
            self.add(name, (amount - self.amount(name)).max(0));
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.0.retain(|(name, _)| keep(name));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Str, i64)> {
        self.0.iter().map(|(name, amount)| (name, *amount))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// A resource that a device plugin or an administrator advertises, not the kubelet.
pub fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Main,
    Init,
    Sidecar,
}

/// Init containers in their order, then the others, each with its position in its own list.
pub(super) fn raw_containers(spec: &Value) -> impl Iterator<Item = (Role, usize, &Value)> {
    let role_of_init = |raw: &Value| if raw["restartPolicy"] == "Always" { Role::Sidecar } else { Role::Init };
    let init =
        spec["initContainers"].items().iter().enumerate().map(move |(index, raw)| (role_of_init(raw), index, raw));
    init.chain(spec["containers"].items().iter().enumerate().map(|(index, raw)| (Role::Main, index, raw)))
}

#[derive(Clone, Debug, PartialEq)]
pub struct Container<'a> {
    pub name: &'a str,
    pub role: Role,
    pub index: usize,
    pub requests: Quantities<'a>,
    pub limits: Quantities<'a>,
}

impl<'a> Container<'a> {
    /// A limit without a request is the request.
    pub fn read_all(spec: &'a Value) -> Vec<Self> {
        let mut containers = Vec::new();
        for (role, index, raw) in raw_containers(spec) {
            let mut requests = quantities(&raw["resources"]["requests"]);
            let limits = quantities(&raw["resources"]["limits"]);
            fill_missing(&mut requests, &limits);
            containers.push(Self { name: raw["name"].text(), role, index, requests, limits });
        }
        containers
    }

    /// The container's place under the pod spec.
    pub fn path(&self) -> FieldPath {
        FieldPath::of(if self.role == Role::Main { "containers" } else { "initContainers" }).index(self.index)
    }
}

pub fn fill_missing<'a>(target: &mut Quantities<'a>, defaults: &Quantities<'a>) {
    for (name, size) in defaults {
        target.entry(name).or_insert(*size);
    }
}

/// The peak over the pod's life: each init container runs beside the sidecars declared before it.
pub fn peak_requests<'a>(containers: &[Container<'a>]) -> Quantities<'a> {
    let mut running = Quantities::new();
    let mut init_peak = Quantities::new();
    for container in containers {
        for (name, size) in &container.requests {
            let total = running.entry(name).or_default();
            if container.role == Role::Init {
                let highest = init_peak.entry(name).or_default();
                *highest = (*highest).max(*total + size);
            } else {
                *total += size;
            }
        }
    }
    for (name, total) in &mut running {
        *total = (*total).max(init_peak.get(name).copied().unwrap_or_default());
    }
    running
}

/// The peak of one resource over the pod's life. `None` if no container has it.
pub fn peak_of(containers: impl Iterator<Item = (Role, Option<i128>)>) -> Option<i128> {
    let mut running = 0;
    let mut highest = None;
    for (role, size) in containers {
        let Some(size) = size else { continue };
        highest = highest.max(Some(running + size));
        if role != Role::Init {
            running += size;
        }
    }
    highest
}

/// A pod's own `spec.resources`, which take the place of its containers' totals.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodLevel<'a> {
    pub is_set: bool,
    pub requests: Quantities<'a>,
    pub limits: Quantities<'a>,
}

impl<'a> PodLevel<'a> {
    pub fn read(spec: &'a Value) -> Self {
        let supported = |field: &str| {
            let mut sizes = quantities(&spec["resources"][field]);
            sizes.retain(|name, _| matches!(*name, "cpu" | "memory") || name.starts_with("hugepages-"));
            sizes
        };
        Self { is_set: spec["resources"].is_object(), requests: supported("requests"), limits: supported("limits") }
    }

    pub fn is_empty(&self) -> bool {
        self.requests.is_empty() && self.limits.is_empty()
    }

    /// What the API server keeps of them, and goes by for the pod's QoS class.
    pub fn as_kept(&self, behaviour: Behaviour) -> Cow<'_, Self> {
        let is_ignored =
            !behaviour.keeps_pod_level_resources || behaviour.ignores_empty_pod_level_resources && self.is_empty();
        if is_ignored { Cow::Owned(Self::default()) } else { Cow::Borrowed(self) }
    }

    /// With the defaults of 1.37: each request, and each limit of a resource that every container limits.
    pub fn completed(&self, containers: &[Container<'a>]) -> Self {
        let mut completed = self.clone();
        for resource in CPU_AND_MEMORY.into_iter().filter(|_| !self.is_empty()) {
            let sizes = |of: fn(&Container<'a>, &str) -> Option<i128>| {
                containers.iter().map(move |container| (container.role, of(container, resource)))
            };
            let requested = peak_of(sizes(|container, name| container.requests.get(name).copied()));
            let limits = sizes(|container, name| container.limits.get(name).copied());
            let limited = limits.clone().all(|(_, limit)| limit.is_some()).then(|| peak_of(limits)).flatten();
            let (request, limit) = self.completed_sizes(resource, requested, limited);
            completed.requests.extend(request.map(|size| (resource, size)));
            completed.limits.extend(limit.map(|size| (resource, size)));
        }
        completed
    }

    /// One request and limit of `completed`. `limited` is the containers' total, if each of them has a limit.
    pub fn completed_sizes(
        &self,
        resource: &str,
        requested: Option<i128>,
        limited: Option<i128>,
    ) -> (Option<i128>, Option<i128>) {
        let limit = self.limits.get(resource).copied();
        let request = self.requests.get(resource).copied().or(requested).or(limit);
        (request, limit.or(limited.and(limited.max(request))))
    }

    /// Under any limit, a missing request is the containers' total, or its own limit where they request nothing.
    pub fn request(&self, resource: &str, of_containers: Option<i128>) -> Option<i128> {
        let is_defaulted = !self.limits.is_empty() && matches!(resource, "cpu" | "memory");
        let default = if is_defaulted { of_containers } else { None };
        self.requests.get(resource).copied().or(default).or(self.limits.get(resource).copied())
    }

    pub fn defaulted_requests(&self, containers: &[Container<'a>]) -> Quantities<'a> {
        if self.limits.is_empty() {
            return self.requests.clone();
        }
        let totals = peak_requests(containers);
        let resources = self.requests.keys().chain(self.limits.keys()).chain(totals.keys());
        resources.filter_map(|name| Some((*name, self.request(name, totals.get(name).copied())?))).collect()
    }
}

/// A pod's claim on its node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Demand {
    /// The requests above zero, since the scheduler does not check the rest.
    pub requests: Resources,
    /// CPU and memory as least-allocated scoring counts them.
    pub scored: [i64; 2],
}

impl Demand {
    pub fn of<'a>(containers: &[Container<'a>], mut pod_level: Quantities<'a>, overhead: &Resources) -> Self {
        let mut totals = peak_requests(containers);
        let scored = SCORING_STAND_INS.map(|(name, stand_in)| {
            let scored =
                |container: &Container| (container.role, container.requests.get(name).copied().or(Some(stand_in)));
            let size =
                pod_level.get(name).copied().or_else(|| peak_of(containers.iter().map(scored))).unwrap_or_default();
            quantity::amount(name, size) + overhead.amount(name)
        });

        totals.append(&mut pod_level);
        totals.retain(|_, size| *size > 0);
        let mut requests = Resources::of(&totals);
        for (name, amount) in overhead.iter().filter(|(_, amount)| *amount > 0) {
            requests.add(name, amount);
        }
        Self { requests, scored }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPort {
    pub port: i64,
    pub protocol: Str,
    /// Empty for every address.
    pub ip: Str,
    pub is_of_sidecar: bool,
}

impl HostPort {
    pub fn read_all(spec: &Value) -> Vec<Self> {
        let has_host_network = spec["hostNetwork"].is_true();
        let mut ports = Vec::new();
        for (role, _, container) in raw_containers(spec).filter(|(role, ..)| *role != Role::Init) {
            for raw in container["ports"].items() {
                let mut port = raw["hostPort"].integer().unwrap_or_default();
                if port <= 0 && has_host_network {
                    port = raw["containerPort"].integer().unwrap_or_default();
                }
                if port > 0 {
                    let protocol = raw["protocol"].as_str().filter(|named| !named.is_empty()).unwrap_or("TCP").into();
                    let ip = if raw["hostIP"] == "0.0.0.0" { Str::default() } else { raw["hostIP"].string() };
                    ports.push(Self { port, protocol, ip, is_of_sidecar: role == Role::Sidecar });
                }
            }
        }
        ports
    }

    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.port == other.port
            && self.protocol == other.protocol
            && (self.ip.is_empty() || other.ip.is_empty() || self.ip == other.ip)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn cpu(spec: Value) -> i64 {
        let containers = Container::read_all(&spec);
        let pod_level = PodLevel::read(&spec).defaulted_requests(&containers);
        Demand::of(&containers, pod_level, &Resources::default()).requests.amount("cpu")
    }

    #[test]
    fn an_init_container_runs_beside_earlier_sidecars_only() {
        let init = json!({"resources": {"requests": {"cpu": "3"}}});
        let sidecar = json!({"restartPolicy": "Always", "resources": {"limits": {"cpu": "1"}}});
        assert_eq!(cpu(json!({"initContainers": [sidecar, init]})), 4000);
        assert_eq!(cpu(json!({"initContainers": [init, sidecar]})), 3000);
    }

    #[test]
    fn a_pod_level_limit_is_the_request_only_when_no_container_has_one() {
        let limit = json!({"limits": {"cpu": "4"}});
        assert_eq!(cpu(json!({"resources": limit, "containers": [{}]})), 4000);
        assert_eq!(cpu(json!({"resources": limit, "containers": [{"resources": {"requests": {"cpu": 1}}}]})), 1000);
    }
}
