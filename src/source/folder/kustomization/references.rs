//! Finds where a kustomization would have kustomize read outside the repository.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::model::Json;
use crate::model::text::quoted;
use crate::source::folder::recognise::kustomization_in;
use crate::source::folder::repository::{Repository, without_dots};
use crate::source::manifests::Manifests;

/// The fields under which nothing is a path. Any other text may be one, since kustomize takes a field's name in any case.
const DATA_FIELDS: [&str; 10] = [
    "annotations",
    "commonAnnotations",
    "commonLabels",
    "helmCharts",
    "images",
    "labels",
    "literals",
    "metadata",
    "patch",
    "sourceValue",
];
/// Besides a URL, kustomize takes each of these prefixes for the start of a Git address.
const GIT_PREFIXES: [&str; 4] = ["git@", "git::", "github.com/", "github.com:"];

/// The first reference that leaves the repository, as it is written in the kustomization of this folder or in one that it leads to.
pub fn first_outside(folder: &Path, repository: &Repository) -> Option<String> {
    let mut waiting = vec![folder.canonicalize().ok()?];
    let mut seen = BTreeSet::new();
    while let Some(folder) = waiting.pop() {
        let Some(file) = kustomization_in(&folder).filter(|file| seen.insert(file.clone())) else { continue };
        if repository.is_left_by(&file) {
            return Some("a linked kustomization file".into());
        }
        let read = match Manifests::in_file(&file) {
            Ok(read) if read.errors.is_empty() => read,
            _ => return Some("whatever a kustomization file that we cannot read names".into()),
        };
        let mut references = Vec::new();
        for manifest in &read.objects {
            collect(&manifest.object, &mut references);
        }
        for reference in references {
            // kustomize itself refuses a file from outside its folder. Only another kustomization is followed anywhere.
            let base = without_dots(&folder.join(reference)).canonicalize().ok();
            let base = base.filter(|base| kustomization_in(base).is_some());
            if is_remote(reference) || base.as_ref().is_some_and(|base| repository.is_left_by(base)) {
                return Some(quoted(reference));
            }
            waiting.extend(base);
        }
    }
    None
}

fn collect<'a>(value: &'a Value, references: &mut Vec<&'a str>) {
    references.extend(value.as_str());
    let fields = value.entries().filter(|(name, _)| !DATA_FIELDS.contains(&name.as_str()));
    for inner in fields.map(|(_, inner)| inner).chain(value.items()) {
        collect(inner, references);
    }
}

fn is_remote(reference: &str) -> bool {
    let reference = reference.to_lowercase();
    // A patch that is written in place may have an address further on, after a space or a quote.
    let start = reference.split([' ', '\n', '"']).next().unwrap_or_default();
    start.contains("://") || GIT_PREFIXES.iter().any(|prefix| reference.starts_with(prefix))
}
