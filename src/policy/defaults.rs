//! A policy's defaults, as an add-only JSON patch. `/mutate` returns the patch and a review applies it,
//! so a workload is judged with exactly what its pods will get.

use serde_json::{Map, Value, json};

use super::Policy;
use super::patcher::Patcher;
use crate::model::well_known::*;
use crate::model::workload::ignores;
use crate::model::{Json, NodeRules, NodeTerm, Requirement, Str, Toleration};

/// ANDing ORed terms multiplies them. Past this many, a policy's affinity is left out.
const MAX_TERMS: usize = 256;
const TERM_LISTS: [&str; 2] = ["matchExpressions", "matchFields"];

#[derive(Debug, Default)]
pub struct PodDefaults {
    /// The defaults as JSON, in the form in which they go into a pod.
    raw: Value,
    pub tolerations: Vec<Toleration>,
    pub nodes: NodeRules,
    /// Topology keys, with the weight or the skew.
    pub anti_affinity: Vec<(Str, i64)>,
    pub spread: Vec<(Str, i64)>,
}

impl PodDefaults {
    pub fn read(raw: &Value) -> Self {
        let keyed = |list: &str, number: &str, default: i64| {
            let read = |item: &Value| (item["topologyKey"].string(), item[number].integer().unwrap_or(default));
            raw[list].items().iter().map(read).collect()
        };
        let pod_spec = json!({"nodeSelector": raw["nodeSelector"], "affinity": {"nodeAffinity": raw["nodeAffinity"]}});
        Self {
            tolerations: Toleration::read_all(&raw["tolerations"]),
            nodes: NodeRules::read(&pod_spec),
            anti_affinity: keyed("antiAffinity", "weight", 100),
            spread: keyed("topologySpread", "maxSkew", 1),
            raw: raw.clone(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.raw.entries().next().is_none()
    }

    pub fn prefer(&self, requirement: &Requirement) -> bool {
        self.nodes.preferred.iter().flat_map(|(_, term)| term.requirements()).any(|known| known == requirement)
    }
}

/// Gives the pod the policies' defaults.
pub fn apply(patcher: &mut Patcher, policies: &[&Policy], is_daemon: bool) {
    let pod = patcher.pod();
    let is_mirror = !pod["metadata"]["annotations"][MIRROR_ANNOTATION].is_null();
    if !pod["spec"].is_object() || is_mirror || ignores(pod, "defaults") {
        return;
    }
    let had_spread = !pod["spec"]["topologySpreadConstraints"].items().is_empty();
    let mut applied = Vec::new();
    for policy in policies {
        let before = patcher.operation_count();
        patcher.tolerations(&policy.defaults);
        if !is_daemon {
            for (key, value) in policy.defaults.raw["nodeSelector"].entries() {
                patcher.insert(&["spec", "nodeSelector"], key, value);
            }
            patcher.node_affinity(&policy.defaults);
            for (key, weight) in &policy.defaults.anti_affinity {
                patcher.anti_affinity(key, *weight);
            }
            for (key, skew) in &policy.defaults.spread {
                patcher.spread(key, *skew);
            }
        }
        if patcher.operation_count() > before {
            applied.push(policy.name.as_str());
        }
    }
    // Any explicit constraint switches off the scheduler's own spreading over nodes.
    if !had_spread && !patcher.pod()["spec"]["topologySpreadConstraints"].items().is_empty() {
        patcher.spread(HOSTNAME, DEFAULT_HOSTNAME_SKEW);
    }
    if !applied.is_empty() {
        patcher.insert(&["metadata", "annotations"], POLICIES_ANNOTATION, &applied.join(",").into());
    }
}

impl Patcher<'_> {
    fn tolerations(&mut self, defaults: &PodDefaults) {
        let list = ["spec", "tolerations"];
        let own = Toleration::read_all(self.get(&list));
        // PodTolerationRestriction drops a toleration that another covers on every update, which is then refused.
        let is_new = |default: &&Value| {
            let default = Toleration::read(default);
            !own.iter().any(|own| own.key == default.key || own.covers(&default))
        };
        for toleration in defaults.raw["tolerations"].items().iter().filter(is_new) {
            self.append(&list, toleration.clone());
        }
    }

    fn node_affinity(&mut self, defaults: &PodDefaults) {
        let affinity = &defaults.raw["nodeAffinity"];
        let preferences = ["spec", "affinity", "nodeAffinity", PREFERRED];
        self.required_affinity(affinity[REQUIRED]["nodeSelectorTerms"].items());
        for preference in affinity[PREFERRED].items() {
            let wanted = NodeTerm::read(&preference["preference"]);
            if !self.get(&preferences).items().iter().any(|own| NodeTerm::read(&own["preference"]) == wanted) {
                self.append(&preferences, preference.clone());
            }
        }
    }

    /// (A or B) and (X or Y) becomes AX or BX or AY or BY. Appending X as a term of its own would widen the pod.
    fn required_affinity(&mut self, defaults: &[Value]) {
        let list = ["spec", "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms"];
        let Some((first, others)) = defaults.split_first() else { return };
        if self.get(&list[..4]).is_null() {
            for term in defaults {
                self.append(&list, term.clone());
            }
            return;
        }
        let own_terms = self.get(&list).items().to_vec();
        if !others.is_empty() && own_terms.len() * defaults.len() > MAX_TERMS {
            return;
        }
        for (index, own) in own_terms.iter().enumerate() {
            let is_malformed = TERM_LISTS.iter().any(|field| !own[field].is_null() && !own[field].is_array());
            let is_narrow_enough = || defaults.iter().any(|default| lacking(own, default).is_empty());
            // An empty term matches no node, and a requirement would bring it to life.
            if is_malformed || NodeTerm::read(own).is_empty() || is_narrow_enough() {
                continue;
            }
            let mut targets = vec![(index, first)];
            for default in others {
                targets.push((self.get(&list).items().len(), default));
                self.append(&list, own.clone());
            }
            for (target, default) in targets {
                for (field, requirement) in lacking(own, default) {
                    self.append(&[&list[..], &[&target.to_string(), field]].concat(), requirement.clone());
                }
            }
        }
    }

    /// Selects the pod's fellow replicas. A pod without labels has none that could be told from strangers.
    fn sibling_selector(&self) -> Option<Value> {
        let shared =
            self.pod()["metadata"]["labels"].entries().filter(|(key, value)| !varies_by_pod(key) && value.is_string());
        let labels: Map<_, _> = shared.map(|(key, value)| (key.clone(), value.clone())).collect();
        (!labels.is_empty()).then(|| json!({"matchLabels": labels}))
    }

    fn anti_affinity(&mut self, key: &str, weight: i64) {
        let list = ["spec", "affinity", "podAntiAffinity", PREFERRED];
        let own = self.get(&list[..3]);
        let preferred = own[PREFERRED].items().iter().map(|preference| &preference["podAffinityTerm"]);
        if own[REQUIRED].items().iter().chain(preferred).any(|term| term["topologyKey"] == key) {
            return;
        }
        let Some(selector) = self.sibling_selector() else { return };
        let term = json!({"topologyKey": key, "labelSelector": selector});
        self.append(&list, json!({"weight": weight, "podAffinityTerm": term}));
    }

    fn spread(&mut self, key: &str, max_skew: i64) {
        let list = ["spec", "topologySpreadConstraints"];
        if self.get(&list).items().iter().any(|own| own["topologyKey"] == key) {
            return;
        }
        let Some(mut selector) = self.sibling_selector() else { return };
        // Without the revision, the old pods of a rollout decide where the new ones go, and then leave. `matchLabelKeys`
        // would say the same, but the API server merges it into the selector, and refuses a copy that has it in both.
        if let Some(revision) = self.pod()["metadata"]["labels"][POD_TEMPLATE_HASH].as_str() {
            selector["matchLabels"][POD_TEMPLATE_HASH] = revision.into();
        }
        let mut constraint = json!({"topologyKey": key, "maxSkew": max_skew, "whenUnsatisfiable": "ScheduleAnyway"});
        constraint["labelSelector"] = selector;
        self.append(&list, constraint);
    }
}

/// The requirements of the default term that the pod's own term does not have.
fn lacking<'a>(own: &Value, default: &'a Value) -> Vec<(&'static str, &'a Value)> {
    let mut lacking = Vec::new();
    for field in TERM_LISTS {
        let present = Requirement::read_all(&own[field]);
        let absent = default[field].items().iter().filter(|wanted| !present.contains(&Requirement::read(wanted)));
        lacking.extend(absent.map(|wanted| (field, wanted)));
    }
    lacking
}
