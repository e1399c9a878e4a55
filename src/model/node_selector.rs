//! A pod's nodeSelector and node affinity.

use serde_json::Value;

use super::edit::Edit;
use super::field_path::FieldPath;
use super::fix::Proposal;
use super::json::Json;
use super::labels::Labels;
use super::names;
use super::selector::{Operator, Requirement, Selector};
use super::well_known::{PREFERRED, REQUIRED};

/// One of the ORed terms of a node affinity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeTerm {
    pub expressions: Vec<Requirement>,
    /// Requirements on `metadata.name`.
    pub fields: Vec<Requirement>,
}

impl NodeTerm {
    pub fn read(raw: &Value) -> Self {
        let [expressions, fields] = ["matchExpressions", "matchFields"].map(|list| Requirement::read_all(&raw[list]));
        Self { expressions, fields }
    }

    /// The terms of a `NodeSelector`, or `None` where there is none and so every node matches.
    pub fn read_all(selector: &Value) -> Option<Vec<Self>> {
        selector.is_object().then(|| selector["nodeSelectorTerms"].items().iter().map(Self::read).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.expressions.is_empty() && self.fields.is_empty()
    }

    /// The first expression that the scheduler cannot parse.
    pub fn unparsable(&self) -> Option<usize> {
        self.expressions.iter().position(|expression| {
            matches!(expression.operator, Operator::Gt | Operator::Lt) && expression.bound().is_none()
                || !expression.values.iter().all(|value| names::is_label_value(value))
        })
    }

    /// An empty term matches no node, and neither does one that the scheduler cannot parse.
    pub fn is_void(&self) -> bool {
        self.is_empty() || self.unparsable().is_some()
    }

    /// A text that identifies the term, whatever the order of its requirements.
    pub fn key(&self) -> String {
        Requirement::key_of_all(self.requirements())
    }

    pub fn requirements(&self) -> impl Iterator<Item = &Requirement> + Clone {
        self.expressions.iter().chain(&self.fields)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeRules {
    pub selector: Selector,
    pub required: Option<Vec<NodeTerm>>,
    pub preferred: Vec<(i64, NodeTerm)>,
}

impl NodeRules {
    pub fn read(spec: &Value) -> Self {
        let affinity = &spec["affinity"]["nodeAffinity"];
        let weighted = |raw: &Value| (weight(raw), NodeTerm::read(&raw["preference"]));
        Self {
            selector: Selector::of(&Labels::read(&spec["nodeSelector"])),
            required: NodeTerm::read_all(&affinity[REQUIRED]),
            preferred: affinity[PREFERRED].items().iter().map(weighted).collect(),
        }
    }

    pub fn terms(&self) -> &[NodeTerm] {
        self.required.as_deref().unwrap_or_default()
    }

    /// The requirements of the nodeSelector, and of every required term.
    pub fn required_requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.selector.0.iter().chain(self.terms().iter().flat_map(NodeTerm::requirements))
    }

    pub fn has_required(&self, requirement: &Requirement) -> bool {
        self.required_requirements().any(|own| own == requirement)
    }

    /// The first preference that makes scoring fail, and with it the pod, wherever there is a choice of nodes.
    pub fn unparsable_preference(&self) -> Option<usize> {
        self.preferred.iter().position(|(_, term)| term.unparsable().is_some())
    }

    /// Every label requirement, with its place in the pod spec.
    pub fn label_requirements(&self) -> impl Iterator<Item = (Place, &Requirement)> {
        fn of_term(term: &NodeTerm, place: impl Fn(usize) -> Place) -> impl Iterator<Item = (Place, &Requirement)> {
            term.expressions.iter().enumerate().map(move |(index, requirement)| (place(index), requirement))
        }
        let selector = self.selector.0.iter().map(|requirement| (Place::Selector, requirement));
        let required =
            self.terms().iter().enumerate().flat_map(|(t, term)| of_term(term, move |e| Place::Required(t, e)));
        let preferred =
            self.preferred.iter().enumerate().flat_map(|(t, (_, term))| of_term(term, move |e| Place::Preferred(t, e)));
        selector.chain(required).chain(preferred)
    }

    /// The proposal to do without one requirement. A term that has no other would match no node, and not all of them.
    pub fn without(&self, place: Place, key: &str) -> Proposal {
        let is_alone = |term: usize| self.terms().get(term).is_some_and(|term| term.requirements().count() == 1);
        Proposal::removing(match place {
            Place::Selector => place.path().key(key),
            Place::Required(term, _) if is_alone(term) => required_path(),
            Place::Preferred(term, _) if self.preferred[term].1.requirements().count() == 1 => preference_path(term),
            _ => place.path(),
        })
    }
}

pub fn weight(preference: &Value) -> i64 {
    preference["weight"].integer().unwrap_or_default().clamp(0, 100)
}

/// Where a label requirement stands: in the nodeSelector, or at a term and an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Selector,
    Required(usize, usize),
    Preferred(usize, usize),
}

impl Place {
    pub fn path(self) -> FieldPath {
        match self {
            Self::Selector => "nodeSelector".into(),
            Self::Required(term, index) => term_path(term).field("matchExpressions").index(index),
            Self::Preferred(term, index) => {
                preference_path(term).field("preference").field("matchExpressions").index(index)
            }
        }
    }

    /// The edit that gives the requirement at this place another key.
    pub fn rekeyed(self, key: &str, meant: &str) -> Edit {
        match self {
            Self::Selector => Edit::Move { from: self.path().key(key), to: self.path().key(meant) },
            _ => Edit::set(self.path().field("key"), meant),
        }
    }
}

pub fn required_path() -> FieldPath {
    FieldPath::of("affinity.nodeAffinity").field(REQUIRED)
}

pub fn term_path(term: usize) -> FieldPath {
    required_path().field("nodeSelectorTerms").index(term)
}

pub fn preference_path(term: usize) -> FieldPath {
    FieldPath::of("affinity.nodeAffinity").field(PREFERRED).index(term)
}
