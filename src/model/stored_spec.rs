//! The part of a stored pod's spec that its replacement would repeat, and that its footprint does not hold.

use serde_json::{Map, Value};

use super::Str;
use super::json::Json;
use super::mask::Mask::{self, All, Only};
use super::metadata::Owner;
use super::placement::has_default_scheduler;

/// The spec as JSON text, so that all pods with the same rules share one copy. It is parsed on its rare uses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StoredSpec(Str);

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct StoredFields<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    node_selector: Option<&'a Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    affinity: Option<&'a Map<String, Value>>,
    #[serde(skip_serializing_if = "<[Value]>::is_empty")]
    tolerations: &'a [Value],
    #[serde(skip_serializing_if = "<[Value]>::is_empty")]
    topology_spread_constraints: &'a [Value],
    #[serde(skip_serializing_if = "Option::is_none")]
    scheduler_name: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    preemption_policy: Option<&'a str>,
    #[serde(skip_serializing_if = "<[Value]>::is_empty")]
    resource_claims: &'a [Value],
    /// The volumes that end with the pod.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    volumes: Vec<&'a Value>,
}

impl StoredSpec {
    pub fn read(spec: &Value, owner: Option<&Owner>) -> Self {
        // The DaemonSet controller gives each pod an affinity to its one node.
        let is_daemon = owner.is_some_and(|owner| owner.kind == "DaemonSet");
        let goes_with_pod = |volume: &&Value| volume["emptyDir"].is_object() || volume["ephemeral"].is_object();
        let fields = StoredFields {
            node_selector: spec["nodeSelector"].as_object(),
            affinity: if is_daemon { None } else { spec["affinity"].as_object() },
            tolerations: spec["tolerations"].items(),
            topology_spread_constraints: spec["topologySpreadConstraints"].items(),
            scheduler_name: (!has_default_scheduler(spec)).then(|| &spec["schedulerName"]),
            preemption_policy: spec["preemptionPolicy"].as_str().filter(|policy| *policy == "Never"),
            resource_claims: spec["resourceClaims"].items(),
            volumes: spec["volumes"].items().iter().filter(goes_with_pod).collect(),
        };
        Self(serde_json::to_string(&fields).unwrap_or_default().into())
    }

    pub fn parse(&self) -> Value {
        serde_json::from_str(&self.0).unwrap_or_default()
    }

    /// A quick test for a key, which is also true where the text is only part of a key or a value.
    pub fn may_mention(&self, key: &str) -> bool {
        self.0.contains(key)
    }

    /// The names of the volumes whose data ends with the pod.
    pub fn empty_dirs(&self) -> Vec<Str> {
        if !self.may_mention("emptyDir") {
            return Vec::new();
        }
        let spec = self.parse();
        let volumes = spec["volumes"].items().iter().filter(|volume| volume["emptyDir"].is_object());
        volumes.map(|volume| volume["name"].string()).collect()
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    /// Swaps the text for an equal one that is shared with other pods.
    pub fn share(&mut self, shared: impl FnOnce(&Str) -> Str) {
        self.0 = shared(&self.0);
    }
}

/// The names and resources of a stored pod's containers, by which an injected one is told from its template's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StoredContainers {
    pub count: usize,
    /// A pod spec, shared as that of `StoredSpec` is. A pod with one container has no sidecar, and needs none.
    spec: StoredSpec,
}

impl StoredContainers {
    pub fn read(spec: &Value) -> Self {
        let count = spec["initContainers"].items().len() + spec["containers"].items().len();
        if count < 2 {
            return Self { count, spec: StoredSpec::default() };
        }
        const SIZE: Mask = Only(&[("name", All), ("resources", All), ("restartPolicy", All)]);
        let sizes = Only(&[("initContainers", SIZE), ("containers", SIZE)]).apply(spec);
        Self { count, spec: StoredSpec(sizes.to_string().into()) }
    }

    pub fn parse(&self) -> Value {
        self.spec.parse()
    }

    pub fn share(&mut self, shared: impl FnOnce(&Str) -> Str) {
        self.spec.share(shared);
    }
}
