//! The kustomizations of some folders, and what each file beside them is to them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::Value;

use super::render::{Renderable, Tool};
use crate::model::json::Json;
use crate::source::manifests::{MAX_MEBIBYTES, Manifests};
use crate::source::text_file::TextFile;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const LISTS: [&str; 3] = ["resources", "bases", "components"];
/// With no field but these, its resources come out placed as they are written.
const HARMLESS_FIELDS: [&str; 11] = [
    "apiVersion",
    "kind",
    "metadata",
    "resources",
    "bases",
    "images",
    "commonAnnotations",
    "configMapGenerator",
    "secretGenerator",
    "generatorOptions",
    "sortOptions",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// There is no kustomization in its folder or above.
    Outside,
    /// There is one, and none lists it.
    Unlisted,
    Resource {
        may_change: bool,
        /// A kustomization that can be rendered leads to it, and not only a component that none uses.
        is_rendered: bool,
    },
    /// A patch, the input of a generator, or the kustomization itself.
    Part,
}

struct Kustomization {
    /// As the user gave it.
    folder: PathBuf,
    /// The files and folders of its lists that exist.
    listed: Vec<PathBuf>,
    has_remote_resource: bool,
    changes_resources: bool,
    is_component: bool,
}

/// Every path in it is canonical.
#[derive(Default)]
pub struct Kustomizations {
    by_folder: BTreeMap<PathBuf, Kustomization>,
    parts: BTreeSet<PathBuf>,
    /// All that any list leads to.
    listed: BTreeSet<PathBuf>,
    changed: BTreeSet<PathBuf>,
    rendered: BTreeSet<PathBuf>,
}

pub fn file_in(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

impl Kustomizations {
    pub fn look_in(&mut self, folder: &Path) -> Result<()> {
        let Some(path) = file_in(folder) else { return Ok(()) };
        let mut read = Manifests::default();
        read.add(TextFile::read(&path, MAX_MEBIBYTES)?);
        let fields = read.objects.into_iter().next().map(|manifest| manifest.object).unwrap_or_default();
        // Flux has a kind of this name, which people keep in files of this name.
        if fields["apiVersion"].text().contains("fluxcd.io") {
            return Ok(());
        }
        self.parts.insert(path.canonicalize()?);
        let resolve = |text: &str| folder.join(text).canonicalize().ok();
        let entries: Vec<_> =
            LISTS.iter().flat_map(|list| fields[list].items()).map(|entry| resolve(entry.text())).collect();
        let mut texts = Vec::new();
        for (_, value) in fields.entries().filter(|(name, _)| !LISTS.contains(&name.as_str())) {
            collect_texts(value, &mut texts);
        }
        // A generator may give a file a key, as in key=path.
        self.parts.extend(texts.iter().filter_map(|text| resolve(text.rsplit('=').next()?)));
        let is_component = fields["kind"] == "Component";
        let kustomization = Kustomization {
            folder: folder.into(),
            has_remote_resource: entries.contains(&None),
            listed: entries.into_iter().flatten().collect(),
            changes_resources: is_component
                || fields.entries().any(|(name, _)| !HARMLESS_FIELDS.contains(&name.as_str())),
            is_component,
        };
        self.by_folder.insert(folder.canonicalize()?, kustomization);
        if let Some(error) = read.errors.into_iter().next() {
            bail!(error);
        }
        Ok(())
    }

    /// Once all have been looked in: follows their lists, and returns how to render each.
    pub fn settle(&mut self) -> Vec<Renderable> {
        self.listed = self.reached_from(|_, _| true);
        self.changed = self.reached_from(|_, one| one.changes_resources);
        self.rendered = self.reached_from(|path, one| !one.is_component && !self.listed.contains(path));
        let whole = self.by_folder.iter().filter(|(_, one)| !one.is_component);
        let renderable = |(path, one): (&PathBuf, &Kustomization)| Renderable {
            is_included: self.listed.contains(path),
            is_read_as_written: !one.changes_resources
                && !one.has_remote_resource
                && one.listed.iter().all(|listed| self.is_within(listed)),
            ..Renderable::new(Tool::Kustomize, &one.folder)
        };
        whole.map(renderable).collect()
    }

    /// What the lists of these kustomizations lead to, however many others are in between.
    fn reached_from(&self, is_start: impl Fn(&PathBuf, &Kustomization) -> bool) -> BTreeSet<PathBuf> {
        let starts = self.by_folder.iter().filter(|(path, one)| is_start(path, one));
        let mut waiting: Vec<&PathBuf> = starts.flat_map(|(_, one)| &one.listed).collect();
        let mut reached = BTreeSet::new();
        while let Some(path) = waiting.pop() {
            if reached.insert(path.clone()) {
                waiting.extend(self.by_folder.get(path).into_iter().flat_map(|one| &one.listed));
            }
        }
        reached
    }

    fn is_within(&self, path: &Path) -> bool {
        path.ancestors().any(|folder| self.by_folder.contains_key(folder))
    }

    pub fn role_of(&self, file: &Path) -> Role {
        let Ok(path) = file.canonicalize() else { return Role::Outside };
        if self.listed.contains(&path) {
            Role::Resource { may_change: self.changed.contains(&path), is_rendered: self.rendered.contains(&path) }
        } else if self.parts.contains(&path) {
            Role::Part
        } else if self.is_within(&path) {
            Role::Unlisted
        } else {
            Role::Outside
        }
    }
}

fn collect_texts<'a>(value: &'a Value, texts: &mut Vec<&'a str>) {
    texts.extend(value.as_str());
    for inner in value.items().iter().chain(value.entries().map(|(_, inner)| inner)) {
        collect_texts(inner, texts);
    }
}
