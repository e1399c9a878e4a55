//! Requirements on one label, and label selectors made of them.

use std::fmt;

use serde_json::Value;
use smallvec::{SmallVec, smallvec};

use super::json::Json;
use super::labels::Labels;
use super::well_known::PER_POD_LABELS;
use super::{Str, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    pub key: Str,
    pub operator: Operator,
    /// The values are kept sorted, for a binary search.
    pub values: SmallVec<[Str; 1]>,
}

impl Requirement {
    /// A text that identifies these requirements, in whatever order they are written.
    pub fn key_of_all<'a>(requirements: impl Iterator<Item = &'a Self>) -> String {
        let mut texts: Vec<_> = requirements.map(ToString::to_string).collect();
        texts.sort_unstable();
        texts.join(",")
    }

    pub fn read(raw: &Value) -> Self {
        let operator = match raw["operator"].text() {
            "In" => Operator::In,
            "NotIn" => Operator::NotIn,
            "Exists" => Operator::Exists,
            "DoesNotExist" => Operator::DoesNotExist,
            "Gt" => Operator::Gt,
            "Lt" => Operator::Lt,
            _ => Operator::Unknown,
        };
        let mut values: SmallVec<[Str; 1]> = raw["values"].items().iter().map(Json::string).collect();
        values.sort_unstable();
        Self { key: raw["key"].string(), operator, values }
    }

    pub fn read_all(list: &Value) -> Vec<Self> {
        list.items().iter().map(Self::read).collect()
    }

    pub fn one(key: &str, operator: Operator, value: &str) -> Self {
        Self { key: key.into(), operator, values: smallvec![value.into()] }
    }

    pub fn equals(key: &str, value: &str) -> Self {
        Self::one(key, Operator::In, value)
    }

    pub fn exists(key: &str) -> Self {
        Self { key: key.into(), operator: Operator::Exists, values: SmallVec::new() }
    }

    /// The operand of Gt or Lt.
    pub fn bound(&self) -> Option<i64> {
        match self.values.as_slice() {
            [value] => value.parse().ok(),
            _ => None,
        }
    }

    pub fn is_exclusion(&self) -> bool {
        matches!(self.operator, Operator::NotIn | Operator::DoesNotExist)
    }

    pub fn accepts(&self, value: Option<&Str>) -> bool {
        let listed = || value.is_some_and(|value| self.values.binary_search(value).is_ok());
        let numbers = || Some((value?.parse::<i64>().ok()?, self.bound()?));
        match self.operator {
            Operator::In => listed(),
            Operator::NotIn => !listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => numbers().is_some_and(|(label, bound)| label > bound),
            Operator::Lt => numbers().is_some_and(|(label, bound)| label < bound),
            Operator::Unknown => false,
        }
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.accepts(labels.get(&self.key))
    }
}

/// In the notation of `kubectl get -l`.
impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let key = &self.key;
        let values = text::list(&self.values);
        match (self.operator, self.values.len()) {
            (Operator::In, 1) => write!(f, "{key}={values}"),
            (Operator::In, _) => write!(f, "{key} in ({values})"),
            (Operator::NotIn, 1) => write!(f, "{key}!={values}"),
            (Operator::NotIn, _) => write!(f, "{key} notin ({values})"),
            (Operator::Exists | Operator::Unknown, _) => write!(f, "{key}"),
            (Operator::DoesNotExist, _) => write!(f, "!{key}"),
            (Operator::Gt, _) => write!(f, "{key}>{values}"),
            (Operator::Lt, _) => write!(f, "{key}<{values}"),
        }
    }
}

/// Requirements that must all hold. With none it selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(pub Vec<Requirement>);

impl Selector {
    /// `None` for a null selector, which selects nothing.
    pub fn read(raw: &Value) -> Option<Self> {
        raw.is_object().then(|| {
            let mut selector = Self::of(&Labels::read(&raw["matchLabels"]));
            selector.0.extend(raw["matchExpressions"].items().iter().map(Requirement::read));
            selector
        })
    }

    pub fn of(labels: &Labels) -> Self {
        Self(labels.iter().map(|(key, value)| Requirement::equals(key, value)).collect())
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.matches(labels))
    }

    /// Whether the selector asks for one value of a label that differs for each pod of a workload.
    pub fn names_one_pod(&self) -> bool {
        let has_one_value = |own: &Requirement| own.operator == Operator::In && own.values.len() == 1;
        self.0.iter().any(|own| PER_POD_LABELS.contains(&own.key.as_str()) && has_one_value(own))
    }

    pub fn mentions(&self, key: &str) -> bool {
        self.0.iter().any(|requirement| requirement.key == key)
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_empty() { f.write_str("any labels") } else { f.write_str(&text::list(&self.0)) }
    }
}
