//! The four fields of a pod's spec that say where it may run.

use serde_json::Value;

use super::Str;
use super::field_path::FieldPath;
use super::json::Json;
use super::labels::Labels;
use super::mask::Fields;
use super::mask::Mask::All;
use super::node_selector::NodeRules;
use super::pod_terms::{PodTerm, Spread};
use super::selector::{Operator, Requirement, Selector};
use super::taint::Toleration;

pub const FIELDS: Fields =
    &[("nodeSelector", All), ("affinity", All), ("tolerations", All), ("topologySpreadConstraints", All)];

#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    pub nodes: NodeRules,
    pub tolerations: Vec<Toleration>,
    pub terms: Vec<PodTerm>,
    pub spread: Vec<Spread>,
    label_keys: Vec<LabelKeys>,
}

/// A position among the terms, or among the spread constraints.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Position {
    Term(usize),
    Spread(usize),
}

/// The `matchLabelKeys` and `mismatchLabelKeys` of a rule that has any.
#[derive(Clone, Debug, PartialEq)]
struct LabelKeys {
    position: Position,
    matching: Vec<Str>,
    mismatching: Vec<Str>,
}

impl LabelKeys {
    fn read(position: Position, rule: &Value) -> Option<Self> {
        let matching = rule["matchLabelKeys"].strings();
        let mismatching = rule["mismatchLabelKeys"].strings();
        (!matching.is_empty() || !mismatching.is_empty()).then_some(Self { position, matching, mismatching })
    }
}

impl Placement {
    pub fn read(spec: &Value, namespace: &Str) -> Self {
        let terms = PodTerm::read_all(spec, namespace);
        let mut label_keys = Vec::new();
        for (position, term) in terms.iter().enumerate() {
            label_keys.extend(LabelKeys::read(Position::Term(position), term.raw(spec)));
        }
        for (position, spread) in spec["topologySpreadConstraints"].items().iter().enumerate() {
            label_keys.extend(LabelKeys::read(Position::Spread(position), spread));
        }
        let tolerations = Toleration::read_all(&spec["tolerations"]);
        Self { nodes: NodeRules::read(spec), tolerations, terms, spread: Spread::read_all(spec), label_keys }
    }

    pub fn has_hard_spread(&self) -> bool {
        self.spread.iter().any(|spread| spread.is_hard)
    }

    /// Adds the pod's values of the label keys to the selectors, as the API server does.
    /// Doing so twice changes no meaning, so it does not matter whether the API server already has.
    pub fn merge_label_keys(&mut self, labels: &Labels) {
        for keys in &self.label_keys {
            let selector = match keys.position {
                Position::Term(position) => &mut self.terms[position].selector,
                Position::Spread(position) => &mut self.spread[position].selector,
            };
            let Some(Selector(requirements)) = selector else { continue };
            for (keys, operator) in [(&keys.matching, Operator::In), (&keys.mismatching, Operator::NotIn)] {
                requirements
                    .extend(keys.iter().filter_map(|key| Some(Requirement::one(key, operator, labels.get(key)?))));
            }
        }
    }

    pub fn merges_label(&self, key: &Str) -> bool {
        self.label_keys.iter().any(|keys| keys.matching.contains(key) || keys.mismatching.contains(key))
    }

    /// The keys that are merged into the selectors of the pod's required rules.
    pub fn required_label_keys(&self) -> impl Iterator<Item = &Str> {
        let is_required = |keys: &&LabelKeys| match keys.position {
            Position::Term(position) => self.terms[position].weight.is_none(),
            Position::Spread(position) => self.spread[position].is_hard,
        };
        self.label_keys.iter().filter(is_required).flat_map(|keys| keys.matching.iter().chain(&keys.mismatching))
    }

    /// Each rule that has `matchLabelKeys`: its path, its selector as written, and those keys.
    pub fn match_label_keys(&self) -> impl Iterator<Item = (FieldPath, Option<&Selector>, &[Str])> {
        self.label_keys.iter().map(|keys| match keys.position {
            Position::Term(at) => (self.terms[at].path(), self.terms[at].selector.as_ref(), &*keys.matching),
            Position::Spread(at) => (self.spread[at].path(), self.spread[at].selector.as_ref(), &*keys.matching),
        })
    }
}

pub fn has_default_scheduler(spec: &Value) -> bool {
    matches!(spec["schedulerName"].text(), "" | "default-scheduler")
}
