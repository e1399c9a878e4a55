//! Notices that the API server has left a field out of a custom resource.
//!
//! The API server prunes whatever it reads by the CRD's schema, so a schema that is older than the object hides the newer fields.
//! A watch keeps its schema for some seconds after the CRD is upgraded, one API server of several may lag, and the CRD
//! may have been rolled back. The object's `managedFields` are never pruned, and still name the hidden field.

use serde_json::Value;

use crate::model::Json;
use crate::model::mask::Mask::{self, All, Only};

const SPEC_AND_MANAGERS: Mask = Only(&[("metadata", Only(&[("managedFields", All)])), ("spec", All)]);

/// A field of `spec` that a manager has written and that this JSON of an object lacks.
pub fn pruned_field(json: &str) -> Option<String> {
    let object: Value = SPEC_AND_MANAGERS.parse(json).ok()?;
    let mut managers = object["metadata"]["managedFields"].items().iter();
    managers.find_map(|manager| first_missing("spec", &manager["fieldsV1"]["f:spec"], &object["spec"]))
}

fn first_missing(path: &str, managed: &Value, read: &Value) -> Option<String> {
    managed.entries().find_map(|(key, managed_below)| {
        let name = key.strip_prefix("f:")?;
        let path = format!("{path}.{name}");
        match read.get(name) {
            Some(value) => first_missing(&path, managed_below, value),
            None => Some(path),
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_managed_field_that_is_missing_has_been_pruned() {
        let managers = json!([
            {"fieldsV1": {"f:status": {"f:violations": {}}}},
            {"fieldsV1": {"f:spec": {".": {}, "f:match": {"f:podSelector": {}}, "f:trial": {}}}},
        ]);
        let pruned = |spec| pruned_field(&json!({"metadata": {"managedFields": managers}, "spec": spec}).to_string());
        assert_eq!(pruned(json!({"match": {"podSelector": {}}})).as_deref(), Some("spec.trial"));
        assert_eq!(pruned(json!({"match": {}, "trial": true})).as_deref(), Some("spec.match.podSelector"));
        assert_eq!(pruned(json!({"match": {"podSelector": {}}, "trial": null})), None);
        assert_eq!(pruned_field(r#"{"spec": {}}"#), None);
    }
}
