//! One kustomization file: what it lists, and which objects it may change.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::model::Json;
use crate::model::names::is_dns_subdomain;
use crate::source::manifests::Manifests;
use crate::source::text_file::TextFile;

const LISTS: [&str; 3] = ["resources", "bases", "components"];
const GENERATORS: [&str; 2] = ["configMapGenerator", "secretGenerator"];
/// Fields that bring objects which are in no file of ours.
const SOURCES: [&str; 2] = ["helmCharts", "generators"];

/// The objects that a patch or the like is for. A part that is `None` may be anything.
#[derive(Clone, Default)]
pub struct PatchTarget {
    kind: Option<String>,
    name: Option<String>,
}

impl PatchTarget {
    /// The kind and the name may each be a regular expression, which is taken to match anything.
    fn of(kind: &Value, name: &Value) -> Self {
        let kind = kind.as_str().filter(|kind| !kind.is_empty() && kind.chars().all(char::is_alphanumeric));
        let name = name.as_str().filter(|name| is_dns_subdomain(name));
        Self { kind: kind.map(Into::into), name: name.map(Into::into) }
    }

    /// An overlay may name an object with the prefix that its base has given it.
    pub fn may_be(&self, object: &Value) -> bool {
        self.kind.as_ref().is_none_or(|kind| object["kind"] == **kind)
            && self.name.as_ref().is_none_or(|name| name.contains(object["metadata"]["name"].text()))
    }
}

/// Every path in a kustomization is canonical, but for its folder.
pub struct Kustomization {
    /// The folder as the user gave it.
    pub folder: PathBuf,
    /// The files and folders of its lists that exist.
    pub listed: Vec<PathBuf>,
    pub components: Vec<Option<PathBuf>>,
    /// The kustomization's patches, and the other files that it reads and does not list.
    pub parts: Vec<PathBuf>,
    pub has_other_sources: bool,
    pub namespace: Option<String>,
    pub targets: Vec<PatchTarget>,
    pub is_component: bool,
}

impl Kustomization {
    pub fn read(folder: &Path, fields: &Value) -> Self {
        let resolve = |entry: &Value| folder.join(entry.as_str()?).canonicalize().ok();
        let items = |names: &'static [&str]| names.iter().flat_map(|name| fields[name].items());
        let listed: Vec<_> = items(&LISTS).map(resolve).collect();

        let mut parts: Vec<_> =
            items(&["patchesStrategicMerge", "transformers", "generators"]).filter_map(resolve).collect();
        parts.extend(items(&["patches", "patchesJson6902", "replacements"]).filter_map(|one| resolve(&one["path"])));
        // A generator may give a file a key, as in key=path.
        let inputs = items(&GENERATORS).flat_map(|generator| generator["files"].items());
        parts.extend(inputs.filter_map(|input| resolve(&input.text().rsplit('=').next().into())));
        Self {
            folder: folder.into(),
            has_other_sources: listed.contains(&None) || items(&SOURCES).next().is_some(),
            listed: listed.into_iter().flatten().collect(),
            components: fields["components"].items().iter().map(resolve).collect(),
            parts,
            namespace: fields["namespace"].as_str().map(Into::into),
            targets: targets(folder, fields),
            is_component: fields["kind"] == "Component",
        }
    }
}

/// Names, labels, images and annotations are changed too, and say nothing of where a pod can run.
fn targets(folder: &Path, fields: &Value) -> Vec<PatchTarget> {
    let selected = |selector: &Value| PatchTarget::of(&selector["kind"], &selector["name"]);
    let mut targets = Vec::new();
    for patch in ["patches", "patchesJson6902", "patchesStrategicMerge"].iter().flat_map(|name| fields[name].items()) {
        if patch["target"].is_object() {
            targets.push(selected(&patch["target"]));
        } else {
            let written = [patch, &patch["path"], &patch["patch"]].into_iter().find_map(Value::as_str);
            targets.extend(named_by_patch(folder, written.unwrap_or_default()));
        }
    }
    targets.extend(fields["replicas"].items().iter().map(selected));
    for replacement in fields["replacements"].items() {
        match replacement["targets"].as_array() {
            Some(listed) => targets.extend(listed.iter().map(|target| selected(&target["select"]))),
            None => targets.push(PatchTarget::default()),
        }
    }
    if ["transformers", "vars"].iter().any(|name| !fields[name].items().is_empty()) {
        targets.push(PatchTarget::default());
    }
    targets
}

/// `written` is the patch's path, or the patch itself.
fn named_by_patch(folder: &Path, written: &str) -> Vec<PatchTarget> {
    let path = folder.join(written);
    let from_file = if path.is_file() { Manifests::in_file(&path).ok() } else { None };
    let read = from_file.unwrap_or_else(|| Manifests::of(TextFile::new("patch", written.into())));
    read.objects.iter().map(|patch| PatchTarget::of(&patch.object["kind"], &patch.object["metadata"]["name"])).collect()
}
