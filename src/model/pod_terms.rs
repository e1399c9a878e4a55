//! The rules that tie a pod to other pods: affinity, anti-affinity and topology spread.

use serde_json::{Value, json};

use super::Str;
use super::edit::Edit;
use super::field_path::FieldPath;
use super::fix::{Departure, Proposal};
use super::json::Json;
use super::labels::Labels;
use super::node_selector::weight;
use super::selector::Selector;
use super::well_known::{PREFERRED, REQUIRED};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Polarity {
    Attract,
    Repel,
}

impl Polarity {
    pub fn field(self) -> &'static str {
        match self {
            Self::Attract => "podAffinity",
            Self::Repel => "podAntiAffinity",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodTerm {
    pub polarity: Polarity,
    /// `None` for a required term.
    pub weight: Option<i64>,
    /// The term's position in its list.
    pub index: usize,
    pub topology_key: Str,
    pub selector: Option<Selector>,
    /// The namespaces that the term lists, sorted, or the pod's own where it neither lists nor selects any.
    pub namespaces: Vec<Str>,
    pub namespace_selector: Option<Selector>,
    /// The term lists or selects namespaces, even if only the pod's own, which is what a quota's scope goes by.
    pub names_namespaces: bool,
}

impl PodTerm {
    /// A pod's terms, with affinity before anti-affinity and required terms before preferred ones.
    pub fn read_all(spec: &Value, namespace: &Str) -> Vec<Self> {
        let mut terms = Vec::new();
        for polarity in [Polarity::Attract, Polarity::Repel] {
            let rules = &spec["affinity"][polarity.field()];
            for (index, raw) in rules[REQUIRED].items().iter().enumerate() {
                terms.push(Self::read(raw, polarity, None, index, namespace));
            }
            for (index, raw) in rules[PREFERRED].items().iter().enumerate() {
                terms.push(Self::read(&raw["podAffinityTerm"], polarity, Some(weight(raw)), index, namespace));
            }
        }
        terms
    }

    fn read(raw: &Value, polarity: Polarity, weight: Option<i64>, index: usize, namespace: &Str) -> Self {
        let namespace_selector = Selector::read(&raw["namespaceSelector"]);
        let mut namespaces = raw["namespaces"].strings();
        let names_namespaces = !namespaces.is_empty() || namespace_selector.is_some();
        if !names_namespaces {
            namespaces.push(namespace.clone());
        }
        namespaces.sort_unstable();
        namespaces.dedup();
        let topology_key = raw["topologyKey"].string();
        let selector = Selector::read(&raw["labelSelector"]);
        Self { polarity, weight, index, topology_key, selector, namespaces, namespace_selector, names_namespaces }
    }

    /// The term as JSON, in the pod spec that it was read from.
    pub(super) fn raw<'a>(&self, spec: &'a Value) -> &'a Value {
        let rules = &spec["affinity"][self.polarity.field()];
        match self.weight {
            Some(_) => &rules[PREFERRED][self.index]["podAffinityTerm"],
            None => &rules[REQUIRED][self.index],
        }
    }

    pub fn is_required(&self, polarity: Polarity) -> bool {
        self.weight.is_none() && self.polarity == polarity
    }

    pub fn leaves(&self, own_namespace: &str) -> bool {
        self.namespace_selector.is_some() || self.namespaces.iter().any(|namespace| namespace != own_namespace)
    }

    pub fn selects_labels(&self, labels: &Labels) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.matches(labels))
    }

    pub fn covers_namespace(&self, name: &Str, labels: &Labels) -> bool {
        self.namespaces.binary_search(name).is_ok()
            || self.namespace_selector.as_ref().is_some_and(|selector| selector.matches(labels))
    }

    /// The proposal to make a required term of this pod spec a preference.
    pub fn as_preference(&self, spec: &Value) -> Proposal {
        let preferences = FieldPath::of("affinity").field(self.polarity.field()).field(PREFERRED);
        let preference = json!({"weight": 100, "podAffinityTerm": self.raw(spec)});
        Proposal::in_pod_spec(Departure::Reduction, [Edit::Append(preferences, preference), Edit::Remove(self.path())])
    }

    pub fn removed(&self) -> Proposal {
        let path = self.path();
        let item = path.split_last().filter(|_| self.weight.is_some()).map(|(item, _)| item);
        Proposal::removing(item.unwrap_or(path))
    }

    /// The term's place under the pod spec.
    pub fn path(&self) -> FieldPath {
        let rules = FieldPath::of("affinity").field(self.polarity.field());
        match self.weight {
            Some(_) => rules.field(PREFERRED).index(self.index).field("podAffinityTerm"),
            None => rules.field(REQUIRED).index(self.index),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spread {
    pub index: usize,
    pub topology_key: Str,
    pub max_skew: i64,
    pub is_hard: bool,
    pub min_domains: i64,
    pub honors_affinity: bool,
    pub honors_taints: bool,
    pub selector: Option<Selector>,
    /// The cluster's version has an empty selector count every pod.
    pub counts_by_empty_selector: bool,
}

impl Spread {
    pub fn read_all(spec: &Value) -> Vec<Self> {
        let positive = |value: &Value| value.integer().unwrap_or(1).clamp(1, i32::MAX.into());
        let read = |(index, raw): (usize, &Value)| Self {
            index,
            topology_key: raw["topologyKey"].string(),
            max_skew: positive(&raw["maxSkew"]),
            is_hard: raw["whenUnsatisfiable"] == "DoNotSchedule",
            min_domains: positive(&raw["minDomains"]),
            honors_affinity: raw["nodeAffinityPolicy"] != "Ignore",
            honors_taints: raw["nodeTaintsPolicy"] == "Honor",
            selector: Selector::read(&raw["labelSelector"]),
            counts_by_empty_selector: false,
        };
        spec["topologySpreadConstraints"].items().iter().enumerate().map(read).collect()
    }

    /// The selector, unless it is empty: unlike in affinity, an empty selector counts no pod before 1.38.
    pub fn counting_selector(&self) -> Option<&Selector> {
        self.selector.as_ref().filter(|selector| self.counts_by_empty_selector || !selector.0.is_empty())
    }

    pub fn counts(&self, labels: &Labels) -> bool {
        self.counting_selector().is_some_and(|selector| selector.matches(labels))
    }

    /// The proposal to make a hard constraint of this pod spec a soft one, which takes no minDomains.
    pub fn as_preference(&self, spec: &Value) -> Proposal {
        let mut edits = vec![Edit::set(self.path().field("whenUnsatisfiable"), "ScheduleAnyway")];
        let min_domains = self.path().field("minDomains");
        edits.extend(min_domains.get(spec).map(|_| Edit::Remove(min_domains.clone())));
        Proposal::in_pod_spec(Departure::Reduction, edits)
    }

    pub fn path(&self) -> FieldPath {
        FieldPath::of("topologySpreadConstraints").index(self.index)
    }
}
