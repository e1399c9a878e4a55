//! A change to an object: as a rule proposes it, and as the exact operations that it comes to on one object.

use serde_json::{Value, json};

use super::field_path::{FieldPath, Step};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    /// Makes the maps on the way.
    Set(FieldPath, Value),
    /// Makes the list, if there is none.
    Append(FieldPath, Value),
    /// Also removes each map or list above the field that holds nothing else.
    Remove(FieldPath),
    Move {
        from: FieldPath,
        to: FieldPath,
    },
}

/// The parent of the path exists. Only the path of `Add` and the `to` of `Move` do not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    Add(FieldPath, Value),
    Replace(FieldPath, Value),
    Remove(FieldPath),
    /// From one map to another, or to another key of the same. The value keeps the way that it is written.
    Move {
        from: FieldPath,
        to: FieldPath,
        value: Value,
    },
}

impl Edit {
    pub fn set(path: impl Into<FieldPath>, value: impl Into<Value>) -> Self {
        Self::Set(path.into(), value.into())
    }

    pub fn path(&self) -> &FieldPath {
        match self {
            Self::Set(path, _) | Self::Append(path, _) | Self::Remove(path) | Self::Move { from: path, .. } => path,
        }
    }

    /// The same edit at other paths. `None` if one of them has no counterpart.
    pub fn relocated(&self, locate: impl Fn(&FieldPath) -> Option<FieldPath>) -> Option<Self> {
        Some(match self {
            Self::Set(path, value) => Self::Set(locate(path)?, value.clone()),
            Self::Append(path, item) => Self::Append(locate(path)?, item.clone()),
            Self::Remove(path) => Self::Remove(locate(path)?),
            Self::Move { from, to } => Self::Move { from: locate(from)?, to: locate(to)? },
        })
    }

    /// Changes the object, and returns how. `None` if the edit does not suit the object, or changes nothing.
    pub fn apply(&self, object: &mut Value) -> Option<Vec<Operation>> {
        let operations = match self {
            Self::Set(path, value) => setting(object, path, value)?,
            Self::Append(path, item) => match path.find(object) {
                Value::Array(items) => vec![Operation::Add(path.index(items.len()), item.clone())],
                Value::Null => setting(object, path, &json!([item]))?,
                _ => return None,
            },
            Self::Remove(path) => vec![Operation::Remove(with_emptied_parents(object, path)?)],
            Self::Move { from, to } => {
                let value = from.get(object).filter(|_| to.get(object).is_none())?.clone();
                if to.below(from).is_some() {
                    return None;
                }
                let is_between_maps =
                    [from, to].iter().all(|end| end.split_last().is_some_and(|(map, _)| map.find(object).is_object()));
                if !is_between_maps || !from.is_sibling_of(to) && with_emptied_parents(object, from)? != *from {
                    let added = Self::Set(to.clone(), value).apply(object)?;
                    return Some([added, Self::Remove(from.clone()).apply(object)?].concat());
                }
                vec![Operation::Move { from: from.clone(), to: to.clone(), value }]
            }
        };
        make(&operations, object)?;
        (!operations.is_empty()).then_some(operations)
    }
}

/// A map that replaces a map changes only the fields that differ, so that the rest of it stays as it is written.
fn setting(object: &Value, path: &FieldPath, value: &Value) -> Option<Vec<Operation>> {
    match (path.get(object), value) {
        (Some(old), _) if old == value => Some(Vec::new()),
        (Some(Value::Object(old)), Value::Object(new)) => {
            let mut operations = Vec::new();
            for (key, value) in new {
                operations.extend(setting(object, &path.key(key), value)?);
            }
            operations
                .extend(old.keys().filter(|key| !new.contains_key(*key)).map(|key| Operation::Remove(path.key(key))));
            Some(operations)
        }
        (Some(_), _) => Some(vec![Operation::Replace(path.clone(), value.clone())]),
        (None, _) => {
            let (parent, last) = path.split_last()?;
            let key = last.name()?.as_str();
            match parent.find(object) {
                Value::Object(_) => Some(vec![Operation::Add(path.clone(), value.clone())]),
                Value::Null => setting(object, &parent, &json!({key: value})),
                _ => None,
            }
        }
    }
}

/// The outermost map or list that holds only this field. A container and a spec stay, however empty.
fn with_emptied_parents(object: &Value, path: &FieldPath) -> Option<FieldPath> {
    path.get(object)?;
    let (parent, _) = path.split_last()?;
    let is_only_child = match parent.find(object) {
        Value::Object(fields) => fields.len() == 1,
        Value::Array(items) => items.len() == 1,
        _ => false,
    };
    let stays = match parent.steps() {
        [.., list, Step::Index(_)] => list.name().is_some_and(|name| name == "containers" || name == "initContainers"),
        [.., last] => last.name().is_some_and(|name| name == "spec"),
        [] => true,
    };
    if is_only_child && !stays { with_emptied_parents(object, &parent) } else { Some(path.clone()) }
}

fn make(operations: &[Operation], object: &mut Value) -> Option<()> {
    let patch: json_patch::Patch = serde_json::from_value(as_json_patch(operations)).ok()?;
    json_patch::patch(object, &patch).ok()
}

/// `None` if the operations are for another object.
pub fn patched(object: &Value, operations: &[Operation]) -> Option<Value> {
    let mut object = object.clone();
    make(operations, &mut object).map(|()| object)
}

/// RFC 6902, with `add`, `replace` and `remove` alone.
pub fn as_json_patch(operations: &[Operation]) -> Value {
    let mut patch = Vec::new();
    for operation in operations {
        match operation {
            Operation::Add(path, value) => patch.push(json!({"op": "add", "path": path.pointer(), "value": value})),
            Operation::Replace(path, value) => {
                patch.push(json!({"op": "replace", "path": path.pointer(), "value": value}))
            }
            Operation::Remove(path) => patch.push(json!({"op": "remove", "path": path.pointer()})),
            Operation::Move { from, to, value } => {
                patch.push(json!({"op": "add", "path": to.pointer(), "value": value}));
                patch.push(json!({"op": "remove", "path": from.pointer()}));
            }
        }
    }
    patch.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::yaml;

    fn edited(object: &str, edit: Edit) -> Option<Value> {
        let mut object = yaml(object);
        edit.apply(&mut object).map(|_| object)
    }

    #[test]
    fn makes_what_is_missing_and_removes_what_is_emptied() {
        let path = || FieldPath::of("spec.a").key("x/y~");
        assert_eq!(edited("{spec: {a: null}}", Edit::set(path(), 1)), Some(yaml("{spec: {a: {x/y~: 1}}}")));
        assert_eq!(edited("{}", Edit::Append(path(), 1.into())), Some(yaml("{spec: {a: {x/y~: [1]}}}")));
        assert_eq!(edited("{spec: {a: {x/y~: 1}}}", Edit::Remove(path())), Some(yaml("{spec: {}}")));
    }

    #[test]
    fn refuses_what_does_not_suit_the_object() {
        for edit in [
            Edit::Remove("absent".into()),
            Edit::set("a.b", 1),
            Edit::set("a", 1),
            Edit::set(FieldPath::of("list").index(1), 1),
            Edit::Move { from: "a".into(), to: "list".into() },
        ] {
            assert_eq!(edited("{a: 1, list: [0]}", edit.clone()), None, "{edit:?}");
        }
    }
}
