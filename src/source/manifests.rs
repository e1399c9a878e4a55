//! The Kubernetes objects in a user's files and folders.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use walkdir::DirEntry;

use super::input_error::{self, InputError, InputFault};
use super::text_file::TextFile;
use super::yaml::editor::{self, Obstacle, Splice};
use super::yaml::spans::Spans;
use super::yaml::{self, Document, Duplicate};
use crate::cluster::kinds::node_template::NodeTemplateSpec;
use crate::cluster::kinds::{OWN_API_VERSION, ObjectKind};
use crate::model::{FieldPath, Fix, Json, Step};
use crate::policy::{Invalid, Policies, Policy, read_strictly};

pub const MAX_MEBIBYTES: u64 = 32;

pub struct Manifest {
    pub object: Value,
    pub file: Arc<TextFile>,
    pub spans: Spans,
    pub duplicates: Vec<Duplicate>,
    /// The file that a tool made the object from, if the object comes straight from that tool.
    pub rendered_from: Option<PathBuf>,
}

/// Why a fix is not made in the text of a manifest, as a clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(const_into_str)]
pub enum LeftAlone {
    #[strum(serialize = "it is rendered, so the change belongs in its chart, its values or its kustomization")]
    Rendered,
    #[strum(serialize = "it is piped in, and is in no file")]
    Piped,
    #[strum(serialize = "a kustomization may change it, so the fix is not proved for what is applied")]
    Kustomized,
    #[strum(serialize = "the field is shared through a YAML anchor")]
    Anchor,
    #[strum(serialize = "its file is laid out in a way that cannot be edited safely")]
    Layout,
}

#[derive(Default)]
pub struct Manifests {
    pub objects: Vec<Manifest>,
    /// Documents that could not be read.
    pub errors: Vec<InputError>,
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
        // The duplicate keys of the List itself go with its first item.
        let is_its_own = |one: &mut Duplicate| one.parents.is_empty() && is_list || spans.range.contains(&one.offset);
        let duplicates = document.duplicates.extract_if(.., is_its_own).collect();
        flatten(Document { value, spans, duplicates }, each);
    }
}

/// Hidden files and folders are left out.
pub fn walk(folder: &Path) -> walkdir::FilterEntry<walkdir::IntoIter, fn(&DirEntry) -> bool> {
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_visible)
}

pub fn is_yaml_or_json(path: &Path) -> bool {
    let is_known = |ending: &OsStr| ["yaml", "yml", "json"].iter().any(|known| ending.eq_ignore_ascii_case(known));
    path.extension().is_some_and(is_known) && path.is_file()
}

fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = walk(path).collect::<Result<Vec<_>, _>>().context("cannot read a folder")?;
    let is_link_to_folder = |entry: &&DirEntry| entry.depth() > 0 && entry.path_is_symlink() && entry.path().is_dir();
    if let Some(link) = entries.iter().find(is_link_to_folder) {
        let link = link.path().display();
        bail!("{link} is a link to a folder, which is not followed; name the folders that are meant one by one");
    }
    Ok(entries.into_iter().map(DirEntry::into_path).filter(|path| is_yaml_or_json(path)).collect())
}

/// The template that Helm names in a comment above the document that starts at `offset`.
fn helm_source(file: &TextFile, offset: usize) -> Option<PathBuf> {
    let above = (1..file.position(offset).0).rev().map(|line| file.line(line));
    let comments = above.take_while(|line| line.starts_with('#') || line.trim().is_empty());
    let path = Path::new(comments.filter_map(|line| line.strip_prefix("# Source: ")).last()?.trim());
    path.components().all(|part| matches!(part, Component::Normal(_))).then(|| path.into())
}

impl Manifests {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut manifests = Self::default();
        for path in paths {
            for path in files_under(path)? {
                manifests.append(Self::in_file(&path)?);
            }
        }
        Ok(manifests)
    }

    pub fn in_file(path: &Path) -> Result<Self, InputError> {
        TextFile::read(path, MAX_MEBIBYTES).map(Self::of)
    }

    pub fn of(file: TextFile) -> Self {
        let mut manifests = Self::default();
        let file = Arc::new(file);
        let mut is_template = false;
        yaml::read(&file, None, |document| match document {
            Ok(document) => {
                // A rendered file that is saved has lines of its own to point at.
                let rendered_from = file.is_stream.then(|| helm_source(&file, document.spans.range.start)).flatten();
                flatten(document, &mut |Document { value, spans, duplicates }| {
                    if !value.is_null() {
                        let (file, rendered_from) = (file.clone(), rendered_from.clone());
                        manifests.objects.push(Manifest { object: value, file, spans, duplicates, rendered_from });
                    }
                })
            }
            // Every document of a template fails for the same reason.
            Err(InputError { cause: InputFault::Template(_), .. }) if std::mem::replace(&mut is_template, true) => {}
            Err(error) => manifests.errors.push(error),
        });
        manifests
    }

    pub fn append(&mut self, other: Self) {
        self.objects.extend(other.objects);
        self.errors.extend(other.errors);
    }
}

impl Manifest {
    pub fn kind(&self) -> Option<&'static ObjectKind> {
        ObjectKind::find(self.object["apiVersion"].text(), self.object["kind"].text())
    }

    /// At the field with this path, or at the object if the path is empty.
    pub fn error_at(&self, path: impl Into<FieldPath>, cause: impl Into<InputFault>) -> InputError {
        self.file.error_at(self.spans.find(&path.into()).start, cause)
    }

    /// The object's text with the fix.
    pub fn edit(&self, fix: &Fix) -> Result<Splice, LeftAlone> {
        if self.rendered_from.is_some() || helm_source(&self.file, self.spans.range.start).is_some() {
            return Err(LeftAlone::Rendered);
        } else if self.file.path.is_none() {
            return Err(LeftAlone::Piped);
        }
        editor::edit(&self.file.text, self.spans.range.clone(), &fix.operations).map_err(|obstacle| match obstacle {
            Obstacle::Anchor => LeftAlone::Anchor,
            Obstacle::Layout => LeftAlone::Layout,
        })
    }

    /// The very letters of a boolean or a number that is at this path, perhaps only after some edits.
    pub fn spelling(&self, path: &FieldPath, value: &Value) -> Option<String> {
        let name = |path: &FieldPath| path.steps().iter().rev().find_map(Step::name).cloned();
        let mut origins = vec![path.clone()];
        if path.find(&self.object) != value {
            origins = FieldPath::all_in(&self.object);
            origins.retain(|origin| name(origin) == name(path) && origin.find(&self.object) == value);
        }
        let word_at = |origin| self.file.text.get(self.spans.find(origin))?.rsplit([' ', '\t', '\n', ':']).next();
        let words: BTreeSet<&str> = origins.iter().map(word_at).collect::<Option<_>>()?;
        let only = words.first().filter(|word| words.len() == 1 && yaml::scalar::resolve(word) == *value)?;
        Some((*only).into())
    }

    fn invalid(&self, invalid: &Invalid) -> InputError {
        let (kind, name) = (self.object["kind"].text(), self.object["metadata"]["name"].text());
        self.error_at(invalid.path.clone(), format!("{kind} {name}: {invalid}"))
    }

    pub fn policy(&self) -> Result<Policy, InputError> {
        let is_outside_metadata = |one: &&Duplicate| one.parents.first().is_none_or(|top| top != "metadata");
        if let Some(duplicate) = self.duplicates.iter().find(is_outside_metadata) {
            return Err(duplicate.as_error(&self.file));
        }
        if self.object["kind"] != "PlacementPolicy" || self.object["apiVersion"] != OWN_API_VERSION {
            let expected = format!("expected kind: PlacementPolicy and apiVersion: {OWN_API_VERSION}");
            return Err(self.error_at("kind", expected));
        }
        Policy::read(&self.object).map_err(|invalid| self.invalid(&invalid))
    }

    pub fn check_node_template(&self) -> Result<(), InputError> {
        read_strictly::<NodeTemplateSpec>(&self.object).map(drop).map_err(|invalid| self.invalid(&invalid))
    }
}

/// The policies of `--policy`. Objects of other kinds may stand beside them, as in a file that is also applied.
pub fn read_policies(paths: &[PathBuf]) -> Result<Policies> {
    let mut policies = Policies::default();
    for path in paths {
        let manifests = Manifests::read(std::slice::from_ref(path))?;
        input_error::ensure_none(&manifests.errors)?;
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
            ensure!(is_new, manifest.error_at("metadata.name", "another --policy has this name too"));
            policies.insert(policy);
        }
        ensure!(policies.all().len() > before, "{} holds no PlacementPolicy", path.display());
    }
    Ok(policies)
}
