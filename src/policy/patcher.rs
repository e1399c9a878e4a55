//! Adds to a pod, and collects the JSON patch that does the same.

use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation};
use serde_json::{Value, json};

pub struct Patcher<'a> {
    pod: &'a mut Value,
    patch: Vec<PatchOperation>,
}

/// The value under a path, whose steps are keys or positions in a list.
pub fn get<'a>(root: &'a Value, path: &[&str]) -> &'a Value {
    path.iter()
        .fold(root, |value, step| step.parse::<usize>().ok().and_then(|index| value.get(index)).unwrap_or(&value[step]))
}

impl<'a> Patcher<'a> {
    pub fn new(pod: &'a mut Value) -> Self {
        Self { pod, patch: Vec::new() }
    }

    pub fn pod(&self) -> &Value {
        self.pod
    }

    pub fn get(&self, path: &[&str]) -> &Value {
        get(self.pod, path)
    }

    pub fn operation_count(&self) -> usize {
        self.patch.len()
    }

    pub fn finish(self) -> Vec<PatchOperation> {
        self.patch
    }

    /// An operation joins the patch only once it has applied here, so the patch as a whole always applies.
    fn add(&mut self, path: &[&str], value: Value) -> bool {
        let operation =
            [PatchOperation::Add(AddOperation { path: PointerBuf::from_tokens(path.iter().copied()), value })];
        let has_applied = json_patch::patch(self.pod, &operation).is_ok();
        if has_applied {
            self.patch.extend(operation);
        }
        has_applied
    }

    /// Makes sure that a map or a list like `empty` is there. Something of another type is left alone.
    fn ensure(&mut self, path: &[&str], empty: Value) -> bool {
        match (self.get(path), path.split_last()) {
            (Value::Null, Some((_, parent))) => self.ensure(parent, json!({})) && self.add(path, empty),
            (found, _) => std::mem::discriminant(found) == std::mem::discriminant(&empty),
        }
    }

    pub fn append(&mut self, list: &[&str], item: Value) {
        if self.ensure(list, json!([])) {
            self.add(&[list, &["-"]].concat(), item);
        }
    }

    /// Adds an entry, unless the map has that key.
    pub fn insert(&mut self, map: &[&str], key: &str, value: &Value) {
        if self.get(map).get(key).is_none() {
            self.set(&[map, &[key]].concat(), value.clone());
        }
    }

    /// Adds or replaces the entry of a map, whose key ends the path.
    pub fn set(&mut self, path: &[&str], value: Value) {
        if path.split_last().is_some_and(|(_, map)| self.ensure(map, json!({}))) {
            self.add(path, value);
        }
    }
}
