//! Tells a manifest from the other YAML and JSON files of a repository.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::model::mask::Mask::{self, All, Only};
use crate::model::{Json, Kind, RawWorkload};
use crate::source::header::HEADER_FIELD;

const TOP_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "items"];
const KUSTOMIZATION_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn kustomization_in(folder: &Path) -> Option<PathBuf> {
    KUSTOMIZATION_NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// Some of an object's keys may be missing or misspelt. A file of values that has a `kind` has none of the rest.
fn are_enough(has: impl Fn(&str) -> bool) -> bool {
    has("apiVersion") && has("kind") || TOP_FIELDS.iter().filter(|field| has(field)).count() >= 3
}

pub fn is_object(value: &Value) -> bool {
    are_enough(|field| !value[field].is_null())
}

/// [`is_object`] for a text that may not parse.
pub fn looks_like_object(text: &str) -> bool {
    if let Some(json) = text.trim_start().strip_prefix('{').filter(|rest| rest.trim_start().starts_with('"')) {
        let first_key = json.split('"').nth(1).unwrap_or_default();
        return TOP_FIELDS.contains(&first_key) && are_enough(|field| json.contains(&format!("\"{field}\"")));
    }
    let indent = |line: &str| line.len() - line.trim_start().len();
    let lines = || text.lines().filter(|line| line.contains(':') && !line.trim_start().starts_with('#'));
    let top = lines().map(indent).min();
    let keys =
        || lines().filter(|line| Some(indent(line)) == top).filter_map(|line| line.trim_start().split(':').next());
    are_enough(|field| keys().any(|key| key == field))
}

/// A snapshot's objects are what a cluster had. Nobody can apply them, since no container in it has an image.
pub fn is_snapshot(text: &str) -> bool {
    const OUTLINE: Mask = Only(&[(HEADER_FIELD, All)]);
    text.contains(HEADER_FIELD)
        && !text.contains("\"image\"")
        && OUTLINE.parse(text).is_ok_and(|outline| outline[HEADER_FIELD]["format"].is_number())
}

pub fn uses_helm_values(text: &str) -> bool {
    let mut actions = text.split("{{").skip(1).filter_map(|rest| rest.split("}}").next());
    let marks = [".Values", ".Release", ".Chart", "include "];
    actions.any(|action| marks.iter().any(|mark| action.contains(mark)))
}

/// Beside a kustomization, a workload that lacks what each must have may be a patch that is not in use.
pub fn may_be_patch(object: &Value) -> bool {
    RawWorkload::built_in(object, "").is_some_and(|workload| {
        let containers = workload.pod_spec()["containers"].items();
        let needs_selector =
            matches!(workload.kind, Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet | Kind::ReplicaSet);
        containers.is_empty()
            || containers.iter().any(|container| container["image"].is_null())
            || needs_selector && object["spec"]["selector"].is_null()
    })
}
