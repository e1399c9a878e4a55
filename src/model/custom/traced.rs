//! A value that remembers which fields of a custom resource its parts come from, so that findings can point there.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::field_path::FieldPath;

#[derive(Clone, Debug, Default)]
pub struct Traced<'a> {
    /// The field that the value was read or derived from, which an unset value has too.
    pub path: Option<FieldPath>,
    /// The value was computed, so it does not have the shape of that field.
    pub is_derived: bool,
    pub content: Content<'a>,
}

#[derive(Clone, Debug)]
pub enum Content<'a> {
    Whole(Cow<'a, Value>),
    Map(BTreeMap<String, Traced<'a>>),
    List(Vec<Traced<'a>>),
}

impl Default for Content<'_> {
    fn default() -> Self {
        Self::Whole(Cow::Owned(Value::Null))
    }
}

/// Where one part of a predicted template is written.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FieldSource {
    pub field: FieldPath,
    pub written_at: FieldPath,
    pub is_set: bool,
    pub is_derived: bool,
}

impl<'a> Traced<'a> {
    pub fn written(path: FieldPath, value: &'a Value) -> Self {
        Self { path: Some(path), is_derived: false, content: Content::Whole(Cow::Borrowed(value)) }
    }

    pub fn derived(path: Option<FieldPath>, value: impl Into<Value>) -> Self {
        Self { path, is_derived: true, content: Content::Whole(Cow::Owned(value.into())) }
    }

    /// The whole value, or null for a map or a list that has been taken apart.
    pub fn scalar(&self) -> &Value {
        match &self.content {
            Content::Whole(value) => value,
            Content::Map(_) | Content::List(_) => &Value::Null,
        }
    }

    pub fn is_set(&self) -> bool {
        match &self.content {
            Content::Whole(value) => !value.is_null(),
            Content::Map(fields) => fields.is_empty() || fields.values().any(Self::is_set),
            Content::List(items) => items.is_empty() || items.iter().any(Self::is_set),
        }
    }

    /// Whether the value is true as a condition.
    pub fn holds(&self) -> bool {
        let value = self.scalar();
        self.is_set() && *value != false && *value != 0 && *value != "" && !value.as_array().is_some_and(Vec::is_empty)
    }

    /// The value with a map or a list of the resource taken apart, one level deep.
    pub fn opened(self) -> Self {
        let parent = self.path.clone().unwrap_or_default();
        let content = match self.content {
            Content::Whole(Cow::Borrowed(Value::Object(fields))) => {
                let open = |(name, value): (&String, _)| (name.clone(), Self::written(parent.key(name), value));
                Content::Map(fields.iter().map(open).collect())
            }
            Content::Whole(Cow::Borrowed(Value::Array(items))) => {
                let open = |(index, item)| Self::written(parent.index(index), item);
                Content::List(items.iter().enumerate().map(open).collect())
            }
            other => other,
        };
        Self { content, ..self }
    }

    /// Maps merge by key, and lists by the names of their items. Otherwise `later` wins, where it is set.
    pub fn merge(self, later: Self) -> Self {
        if !later.is_set() && matches!(later.content, Content::Whole(_)) {
            // The items of a list come from elsewhere, so a field that would only add to them is not their source.
            let has_no_source = self.path.is_none() && !matches!(self.content, Content::List(_));
            let is_later_nearer = later.path.is_some() && (has_no_source || !self.is_set());
            return if is_later_nearer { Self { content: self.content, ..later } } else { self };
        }
        let is_later_set = later.is_set();
        let path = [&later, &self].into_iter().find(|part| part.path.is_some() && !part.is_derived);
        let path = path.and_then(|part| part.path.clone());
        let content = match (self.opened().content, later.opened()) {
            (Content::Map(mut fields), Self { content: Content::Map(added), .. }) => {
                for (name, value) in added {
                    let earlier = fields.remove(&name).unwrap_or_default();
                    fields.insert(name, earlier.merge(value));
                }
                Content::Map(fields)
            }
            (Content::List(earlier), Self { content: Content::List(later), .. }) => {
                Content::List(merge_by_name(earlier, later))
            }
            // A value of the wrong type stays, for the syntax check to find.
            (earlier @ Content::Whole(Cow::Borrowed(value)), _) if !value.is_null() && !is_later_set => earlier,
            (_, later @ Self { content: Content::Whole(_), .. }) => return later,
            (_, later) => later.content,
        };
        Self { path, is_derived: false, content }
    }

    fn name(&self) -> Option<&str> {
        match &self.content {
            Content::Whole(value) => value["name"].as_str(),
            Content::Map(fields) => fields.get("name")?.scalar().as_str(),
            Content::List(_) => None,
        }
    }

    /// Roughly the value's bytes as JSON, with the parts that are not set.
    pub fn size(&self) -> usize {
        match &self.content {
            Content::Whole(value) => json_size(value),
            Content::Map(fields) => fields.iter().map(|(name, value)| name.len() + value.size()).sum::<usize>() + 2,
            Content::List(items) => items.iter().map(Self::size).sum::<usize>() + 2,
        }
    }

    /// The value as JSON, without the parts that are not set.
    pub fn to_value(&self) -> Value {
        match &self.content {
            _ if !self.is_set() => Value::Null,
            Content::Whole(value) => value.as_ref().clone(),
            Content::Map(fields) => {
                let set = fields.iter().filter(|(_, value)| value.is_set());
                set.map(|(name, value)| (name.as_str(), value.to_value())).collect()
            }
            Content::List(items) => items.iter().filter(|item| item.is_set()).map(Self::to_value).collect(),
        }
    }

    /// Lists where the parts of the value at `field` are written, except those that their parent's source implies.
    pub fn add_sources(&self, field: &FieldPath, implied: Option<FieldPath>, sources: &mut Vec<FieldSource>) {
        if let Some(written_at) = self.path.clone().filter(|path| Some(path) != implied.as_ref()) {
            let Self { is_derived, .. } = *self;
            sources.push(FieldSource { field: field.clone(), written_at, is_set: self.is_set(), is_derived });
        }
        let own = if self.is_derived { None } else { self.path.clone().or(implied) };
        match &self.content {
            Content::Whole(_) => {}
            Content::Map(fields) => {
                for (name, value) in fields {
                    value.add_sources(&field.key(name), own.as_ref().map(|own| own.key(name)), sources);
                }
            }
            Content::List(items) => {
                for (index, item) in items.iter().filter(|item| item.is_set()).enumerate() {
                    let implied = own.as_ref().map(|own| own.index(index));
                    item.add_sources(&field.index(index), implied, sources);
                }
            }
        }
    }
}

pub fn json_size(value: &Value) -> usize {
    match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| name.len() + json_size(value)).sum::<usize>() + 2,
        Value::Array(items) => items.iter().map(json_size).sum::<usize>() + 2,
        scalar => scalar.as_str().map_or(0, str::len) + 2,
    }
}

fn merge_by_name<'a>(mut items: Vec<Traced<'a>>, later: Vec<Traced<'a>>) -> Vec<Traced<'a>> {
    let named = items.iter().enumerate().filter_map(|(index, item)| Some((item.name()?.to_owned(), index)));
    let mut positions: HashMap<String, usize> = named.collect();
    for item in later {
        match item.name().and_then(|name| positions.remove(name)) {
            Some(index) => items[index] = std::mem::take(&mut items[index]).merge(item),
            None => items.push(item),
        }
    }
    items
}
