//! The Kubernetes objects in a user's files and folders.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;

use super::text_file::TextFile;
use super::yaml::spans::Spans;
use super::yaml::{self, Document, SyntaxError};
use crate::cluster::kinds::node_template::NodeTemplateSpec;
use crate::cluster::kinds::{OWN_API_VERSION, ObjectKind};
use crate::model::json::Json;
use crate::policy::{Invalid, Policies, Policy, read_strictly};

pub const MAX_MEBIBYTES: u64 = 32;

pub struct Manifest {
    pub object: Value,
    pub file: Arc<TextFile>,
    pub spans: Spans,
    pub duplicate: Option<SyntaxError>,
}

#[derive(Default)]
pub struct Manifests {
    pub objects: Vec<Manifest>,
    /// Documents that could not be read.
    pub errors: Vec<String>,
}

/// The objects of a document: itself, or the items of a List.
pub fn flatten(mut document: Document, each: &mut dyn FnMut(Document)) {
    let is_list = document.value["kind"].text().ends_with("List") && document.value.get("items").is_some();
    if !is_list && !document.value.is_array() {
        return each(document);
    }
    let kind = document.value["kind"].text().trim_end_matches("List").to_owned();
    let api_version = document.value["apiVersion"].clone();
    let (items, spans) = match is_list {
        true => (document.value["items"].take(), document.spans.child("items").cloned().unwrap_or_default()),
        false => (document.value, document.spans),
    };
    let mut spans = spans.children.into_iter().map(|(_, spans)| spans);
    for mut value in if let Value::Array(items) = items { items } else { Vec::new() } {
        // The API server leaves the kind out of the items of a typed list.
        if value.is_object() && value["kind"].is_null() && !kind.is_empty() {
            value["kind"] = kind.as_str().into();
            value["apiVersion"] = api_version.clone();
        }
        let spans = spans.next().unwrap_or_default();
        let duplicate = document.duplicate.take_if(|(_, offset)| spans.range.contains(offset));
        flatten(Document { value, spans, duplicate }, each);
    }
}

fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let is_manifest = |path: &Path| {
        path.extension()
            .is_some_and(|ending| ["yaml", "yml", "json"].iter().any(|known| ending.eq_ignore_ascii_case(known)))
    };
    let entries = walkdir::WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_visible);
    let paths = entries
        .map(|entry| entry.map(walkdir::DirEntry::into_path))
        .collect::<Result<Vec<_>, _>>()
        .context("cannot read a folder")?;
    Ok(paths.into_iter().filter(|path| is_manifest(path) && path.is_file()).collect())
}

impl Manifests {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut manifests = Self::default();
        for path in paths {
            for path in files_under(path)? {
                manifests.add(TextFile::read(&path, MAX_MEBIBYTES)?);
            }
        }
        Ok(manifests)
    }

    pub fn add(&mut self, file: TextFile) {
        let file = Arc::new(file);
        yaml::read(&file, None, |document| match document {
            Ok(document) => flatten(document, &mut |Document { value, spans, duplicate }| {
                let duplicate = duplicate.map(|(key, offset)| SyntaxError::duplicate(&key, offset));
                if !value.is_null() {
                    self.objects.push(Manifest { object: value, file: file.clone(), spans, duplicate });
                }
            }),
            Err(error) => self.errors.push(error.describe(&file)),
        });
    }
}

impl Manifest {
    pub fn kind(&self) -> Option<&'static ObjectKind> {
        ObjectKind::find(self.object["apiVersion"].text(), self.object["kind"].text())
    }

    pub fn place(&self, path: &str) -> String {
        self.file.place(self.spans.find(path).start)
    }

    fn invalid(&self, invalid: &Invalid) -> anyhow::Error {
        let problem = format!("{} {}: {invalid}", self.object["kind"].text(), self.object["metadata"]["name"].text());
        anyhow!("{}: {}", self.place(&invalid.path), crate::model::text::printable(&problem))
    }

    pub fn policy(&self) -> Result<Policy> {
        if let Some(duplicate) = &self.duplicate {
            bail!(duplicate.describe(&self.file));
        }
        let is_policy = self.object["kind"] == "PlacementPolicy" && self.object["apiVersion"] == OWN_API_VERSION;
        ensure!(is_policy, "{}: expected kind: PlacementPolicy and apiVersion: {OWN_API_VERSION}", self.place("kind"));
        Policy::read(&self.object).map_err(|invalid| self.invalid(&invalid))
    }

    pub fn check_node_template(&self) -> Result<()> {
        read_strictly::<NodeTemplateSpec>(&self.object).map(drop).map_err(|invalid| self.invalid(&invalid))
    }
}

/// The policies of `--policy`. Objects of other kinds may stand beside them, as in a file that is also applied.
pub fn read_policies(paths: &[PathBuf]) -> Result<Policies> {
    let mut policies = Policies::default();
    for path in paths {
        let manifests = Manifests::read(std::slice::from_ref(path))?;
        ensure!(manifests.errors.is_empty(), manifests.errors.join("\n"));
        let is_other = |manifest: &&Manifest| {
            let kind = manifest.object["kind"].text();
            let api_version = manifest.object["apiVersion"].text();
            kind == "NodeTemplate"
                || !kind.is_empty() && !kind.starts_with("Placement") && !api_version.starts_with("placement")
        };
        let before = policies.all().len();
        for manifest in manifests.objects.iter().filter(|manifest| !is_other(manifest)) {
            let policy = manifest.policy()?;
            let is_new = policies.all().all(|known| known.name != policy.name);
            ensure!(is_new, "{}: another --policy has this name too", manifest.place("metadata.name"));
            policies.insert(policy);
        }
        ensure!(policies.all().len() > before, "{} holds no PlacementPolicy", path.display());
    }
    Ok(policies)
}
