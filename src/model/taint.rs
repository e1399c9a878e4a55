//! Taints and tolerations.

use std::fmt;

use serde_json::{Value, json};

use super::Str;
use super::json::Json;
use super::names::{is_label_key, is_label_value};
use super::snippet;

pub const NO_SCHEDULE: &str = "NoSchedule";
pub const PREFER_NO_SCHEDULE: &str = "PreferNoSchedule";
pub const NO_EXECUTE: &str = "NoExecute";
pub const EFFECTS: [&str; 3] = [NO_SCHEDULE, PREFER_NO_SCHEDULE, NO_EXECUTE];

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Taint {
    pub key: Str,
    pub value: Str,
    pub effect: Str,
}

impl Taint {
    pub fn read_all(list: &Value) -> Vec<Self> {
        let read = |raw: &Value| Self {
            key: raw["key"].string(),
            value: raw["value"].string(),
            effect: raw["effect"].string(),
        };
        list.items().iter().map(read).collect()
    }

    /// Reads `key=value:Effect` or `key:Effect`, as kubectl and the clouds write a taint.
    pub fn parse(text: &str) -> Option<Self> {
        let (pair, effect) = text.rsplit_once(':')?;
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let is_valid = is_label_key(key) && is_label_value(value) && EFFECTS.contains(&effect);
        is_valid.then(|| Self { key: key.into(), value: value.into(), effect: effect.into() })
    }

    /// Whether the taint keeps new pods off, rather than just discouraging them.
    pub fn blocks(&self) -> bool {
        self.effect == NO_SCHEDULE || self.effect == NO_EXECUTE
    }

    pub fn is_tolerated(&self, tolerations: &[Toleration]) -> bool {
        tolerations.iter().any(|toleration| toleration.tolerates(self))
    }

    /// The narrowest toleration for the taint.
    pub fn toleration(&self) -> Toleration {
        let operator = if self.value.is_empty() { TolerationOperator::Exists } else { TolerationOperator::Equal };
        Toleration { operator, value: self.value.clone(), ..Toleration::exists(&self.key, &self.effect) }
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{}", self.key, self.value, self.effect)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TolerationOperator {
    Equal,
    Exists,
    Gt,
    Lt,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Toleration {
    /// Empty for every key.
    pub key: Str,
    pub operator: TolerationOperator,
    pub value: Str,
    /// Empty for every effect.
    pub effect: Str,
    pub seconds: Option<i64>,
}

impl Toleration {
    pub fn read(raw: &Value) -> Self {
        let operator = match raw["operator"].text() {
            "" | "Equal" => TolerationOperator::Equal,
            "Exists" => TolerationOperator::Exists,
            "Gt" => TolerationOperator::Gt,
            "Lt" => TolerationOperator::Lt,
            _ => TolerationOperator::Unknown,
        };
        let [key, value, effect] = ["key", "value", "effect"].map(|field| raw[field].string());
        Self { key, operator, value, effect, seconds: raw["tolerationSeconds"].integer() }
    }

    pub fn read_all(list: &Value) -> Vec<Self> {
        list.items().iter().map(Self::read).collect()
    }

    pub fn exists(key: &str, effect: &str) -> Self {
        let operator = TolerationOperator::Exists;
        Self { key: key.into(), operator, value: "".into(), effect: effect.into(), seconds: None }
    }

    /// An item of `tolerations`, without the fields that have their default.
    pub fn as_written(&self) -> Value {
        let operator = (self.operator != TolerationOperator::Equal).then(|| format!("{:?}", self.operator));
        let mut written = json!({"key": self.key.as_str(), "operator": operator, "value": self.value.as_str(),
            "effect": self.effect.as_str(), "tolerationSeconds": self.seconds});
        if let Value::Object(fields) = &mut written {
            fields.retain(|_, value| !value.is_null() && value != "");
        }
        written
    }

    pub fn reaches(&self, key: &str, effect: &str) -> bool {
        (self.key.is_empty() || self.key == key) && (self.effect.is_empty() || self.effect == effect)
    }

    pub fn accepts_value(&self, value: &str) -> bool {
        let numbers = || Some((canonical_integer(value)?, canonical_integer(&self.value)?));
        match self.operator {
            TolerationOperator::Exists => true,
            TolerationOperator::Equal => self.value == value,
            TolerationOperator::Gt => numbers().is_some_and(|(taint, bound)| taint > bound),
            TolerationOperator::Lt => numbers().is_some_and(|(taint, bound)| taint < bound),
            TolerationOperator::Unknown => false,
        }
    }

    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.reaches(&taint.key, &taint.effect) && self.accepts_value(&taint.value)
    }

    /// Whether this tolerates all that `other` does, for at least as long.
    pub fn covers(&self, other: &Self) -> bool {
        let values = match (self.operator, other.operator) {
            (_, TolerationOperator::Equal) => self.accepts_value(&other.value),
            (TolerationOperator::Exists, _) => true,
            _ => self.operator == other.operator && self.value == other.value,
        };
        let long_enough = self.seconds.is_none_or(|limit| other.seconds.is_some_and(|seconds| seconds <= limit));
        self.reaches(&other.key, &other.effect) && values && long_enough
    }
}

/// Writes flow YAML, ready to paste into `tolerations`.
impl fmt::Display for Toleration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&snippet::flow(&self.as_written()))
    }
}

/// Tolerations compare only integers written without a plus sign or leading zeros.
pub fn canonical_integer(text: &str) -> Option<i64> {
    text.parse::<i64>().ok().filter(|number| number.to_string() == text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn gt_compares_the_taint_against_the_toleration() {
        let toleration = Toleration::read(&json!({"key": "sla", "operator": "Gt", "value": "900"}));
        let accepted = ["950", "900", "0950", "x"].map(|value| toleration.accepts_value(value));
        assert_eq!(accepted, [true, false, false, false]);
    }

    #[test]
    fn a_narrow_toleration_does_not_cover_a_wide_one() {
        let narrow = Toleration::exists("pool", NO_SCHEDULE);
        for wide in [Toleration::exists("", NO_SCHEDULE), Toleration::exists("pool", "")] {
            assert!(wide.covers(&narrow) && !narrow.covers(&wide));
        }
    }
}
