//! Parses only the wanted fields of a JSON document. Most of a Kubernetes object has no bearing on
//! placement, and skipping it while parsing is what keeps lists and reviews cheap.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

pub type Fields = &'static [(&'static str, Mask)];

/// What to keep of a value. On a list it applies to each item.
#[derive(Clone, Copy, Debug)]
pub enum Mask {
    All,
    Nothing,
    /// Keeps the listed fields and no others.
    Only(Fields),
    /// The fields of all these lists, and no others.
    Joined(&'static [Fields]),
    /// Every field, with these masked further.
    Except(Fields),
    /// For a field: what this function makes of its value. The field is left out if that is nothing.
    Reduced(fn(&Value) -> Option<Value>),
}

impl Mask {
    pub fn parse(self, json: &str) -> serde_json::Result<Value> {
        let mut deserializer = serde_json::Deserializer::from_str(json);
        let value = self.deserialize(&mut deserializer)?;
        deserializer.end()?;
        Ok(value)
    }

    pub fn apply(self, value: &Value) -> Value {
        self.deserialize(value).unwrap_or_default()
    }

    pub fn keeps(self, name: &str) -> bool {
        !matches!(self.field(name), Mask::Nothing)
    }

    pub fn field(self, name: &str) -> Mask {
        let find = |fields: Fields| fields.iter().find(|(field, _)| *field == name).map(|(_, mask)| *mask);
        match self {
            Mask::All | Mask::Nothing => self,
            Mask::Reduced(_) => Mask::All,
            Mask::Only(fields) => find(fields).unwrap_or(Mask::Nothing),
            Mask::Joined(lists) => lists.iter().copied().find_map(find).unwrap_or(Mask::Nothing),
            Mask::Except(fields) => find(fields).unwrap_or(Mask::All),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Mask {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Mask {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(Text(key)) = access.next_key()? {
            match self.field(&key) {
                Mask::Nothing => drop(access.next_value::<IgnoredAny>()?),
                Mask::Reduced(reduce) => {
                    let reduced = reduce(&access.next_value_seed(Mask::All)?);
                    map.extend(reduced.map(|value| (key.into_owned(), value)));
                }
                mask => drop(map.insert(key.into_owned(), access.next_value_seed(mask)?)),
            }
        }
        Ok(Value::Object(map))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }
}

/// A key that borrows from the input where it can, so that a skipped field costs no allocation.
#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Mask::*;

    #[test]
    fn keeps_the_named_fields_of_each_list_item() {
        let mask = Except(&[("a", Nothing), ("b", Only(&[("x", All)]))]);
        let text = r#"{"a": 1, "b": [{"\u0078": [null, 1.5], "y": 2}, "odd"], "c": true}"#;
        let kept = json!({"b": [{"x": [null, 1.5]}, "odd"], "c": true});
        assert_eq!(mask.parse(text).unwrap(), kept);
        assert_eq!(mask.apply(&serde_json::from_str(text).unwrap()), kept);
    }
}
