//! Reads JSON the way Go decodes it: a missing or null field is its zero value.
//!
//! A value of the wrong type reads as zero too. The syntax rule is what reports it.

use serde_json::Value;

use super::Str;
use super::field_path::FieldPath;

pub trait Json {
    fn text(&self) -> &str;
    fn string(&self) -> Str;
    fn items(&self) -> &[Value];
    fn strings(&self) -> Vec<Str>;
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
    fn is_true(&self) -> bool;
    /// An integer, which may be written `3.0` since Go accepts that from YAML.
    fn integer(&self) -> Option<i64>;
    /// A number of pods, which Kubernetes keeps in 32 bits.
    fn replicas(&self) -> Option<u64>;
    /// The value under a dotted path such as `spec.template`. The empty path is the value itself.
    fn at(&self, path: &str) -> &Value;
}

impl Json for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn string(&self) -> Str {
        self.text().into()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn strings(&self) -> Vec<Str> {
        self.items().iter().map(Json::string).collect()
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn is_true(&self) -> bool {
        self.as_bool() == Some(true)
    }

    fn integer(&self) -> Option<i64> {
        self.as_i64().or_else(|| self.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < 9e18).map(|n| n as i64))
    }

    fn replicas(&self) -> Option<u64> {
        self.integer().map(|count| count.clamp(0, i32::MAX.into()) as u64)
    }

    fn at(&self, path: &str) -> &Value {
        path.split('.').filter(|key| !key.is_empty()).fold(self, |value, key| &value[key])
    }
}

/// Sets the value under a dotted path of plain field names, as [`FieldPath::set`] does.
pub fn set_at(root: &mut Value, path: &str, new: Value) {
    FieldPath::of(path).set(root, new);
}
