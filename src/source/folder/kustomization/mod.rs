//! The kustomizations of some folders, and what each file beside them is to them.

mod file;
mod references;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use self::file::{Kustomization, PatchTarget};
use super::recognise::kustomization_in;
use super::render::{Renderable, Tool};
use super::repository::Repository;
use crate::model::Json;
use crate::source::input_error::InputError;
use crate::source::manifests::Manifests;

/// What the kustomizations that lead to a file do to it.
#[derive(Default)]
pub struct Resource {
    /// One of the kustomizations can be rendered, and is not only a component that none uses.
    pub is_rendered: bool,
    /// For each outermost kustomization, the namespace that the resource ends up in if any is set on the way.
    namespaces: BTreeSet<Option<String>>,
    targets: Vec<PatchTarget>,
}

impl Resource {
    /// The one namespace that the resource's objects are moved to.
    pub fn namespace(&self) -> Option<&str> {
        if self.namespaces.len() == 1 { self.namespaces.first()?.as_deref() } else { None }
    }

    pub fn may_change(&self, object: &Value) -> bool {
        self.namespaces.len() > 1 || self.targets.iter().any(|target| target.may_be(object))
    }
}

pub enum FileRole<'a> {
    /// There is no kustomization in the file's folder or above.
    Outside,
    /// There is a kustomization in the file's folder or above, and none lists the file.
    Unlisted,
    Resource(&'a Resource),
    /// A patch, the input of a generator, or the kustomization itself.
    Part,
}

/// All kustomizations that were found. Every path here is canonical.
#[derive(Default)]
pub struct Kustomizations {
    by_folder: BTreeMap<PathBuf, Kustomization>,
    parts: BTreeSet<PathBuf>,
    resources: BTreeMap<PathBuf, Resource>,
}

impl Kustomizations {
    pub fn look_in(&mut self, folder: &Path) -> Result<(), InputError> {
        let Some(path) = kustomization_in(folder) else { return Ok(()) };
        let read = Manifests::in_file(&path)?;
        let fields = read.objects.into_iter().next().map(|manifest| manifest.object).unwrap_or_default();
        // Flux has a kind of this name, which people keep in files of this name.
        if fields["apiVersion"].text().contains("fluxcd.io") {
            return Ok(());
        }
        let kustomization = Kustomization::read(folder, &fields);
        let real =
            |path: &Path| path.canonicalize().map_err(|error| InputError::unreadable(&super::shown(path), error));
        self.parts.extend(kustomization.parts.iter().cloned().chain([real(&path)?]));
        self.by_folder.insert(real(folder)?, kustomization);
        read.errors.into_iter().next().map_or(Ok(()), Err)
    }

    /// Once all have been looked in: follows their lists, and returns how to render each. `files` are those that are read.
    ///
    /// `repository` is given if the kustomizations are going to be rendered, as far as they keep within it.
    pub fn settle(&mut self, files: &BTreeSet<PathBuf>, repository: Option<&Repository>) -> Vec<Renderable> {
        let included: BTreeSet<&PathBuf> = self.by_folder.values().flat_map(|one| &one.listed).collect();
        let outermost = self.by_folder.keys().filter(|path| !included.contains(path));
        let outside_sources: BTreeMap<&PathBuf, String> =
            outermost.filter_map(|path| Some((path, references::first_outside(path, repository?)?))).collect();
        let mut resources = BTreeMap::<PathBuf, Resource>::new();
        for (path, one) in &self.by_folder {
            let targets = self.targets_of(one);
            for (reached, namespace) in self.reached_from(one) {
                let resource = resources.entry(reached.clone()).or_default();
                resource.targets.extend_from_slice(&targets);
                if !included.contains(path) {
                    resource.is_rendered |= !one.is_component && !outside_sources.contains_key(path);
                    resource.namespaces.insert(namespace.cloned());
                }
            }
        }
        let is_read = |listed: &PathBuf| files.contains(listed) || self.by_folder.contains_key(listed);
        let renderable = |(path, one): (&PathBuf, &Kustomization)| Renderable {
            is_included: included.contains(path),
            outside_source: outside_sources.get(path).cloned(),
            is_read_as_written: self.targets_of(one).is_empty()
                && !one.has_other_sources
                && one.listed.iter().all(is_read),
            ..Renderable::new(Tool::Kustomize, &one.folder)
        };
        let renderables = self.by_folder.iter().filter(|(_, one)| !one.is_component).map(renderable).collect();
        self.resources = resources;
        renderables
    }

    /// A component changes the resources of the kustomization that uses it.
    fn targets_of(&self, kustomization: &Kustomization) -> Vec<PatchTarget> {
        let mut targets = kustomization.targets.clone();
        for path in &kustomization.components {
            match path.as_ref().and_then(|path| self.by_folder.get(path)).filter(|one| one.components.is_empty()) {
                Some(component) => targets.extend_from_slice(&component.targets),
                None => targets.push(PatchTarget::default()),
            }
        }
        targets
    }

    /// All that the lists of `start` lead to, each with the outermost namespace that is set on the way.
    fn reached_from<'a>(&'a self, start: &'a Kustomization) -> BTreeSet<(&'a PathBuf, Option<&'a String>)> {
        let listed = |one: &'a Kustomization, outer: Option<&'a String>| {
            one.listed.iter().map(move |path| (path, outer.or(one.namespace.as_ref())))
        };
        let mut waiting: Vec<_> = listed(start, None).collect();
        let mut reached = BTreeSet::new();
        while let Some((path, namespace)) = waiting.pop() {
            if reached.insert((path, namespace)) {
                waiting.extend(self.by_folder.get(path).into_iter().flat_map(|inner| listed(inner, namespace)));
            }
        }
        reached
    }

    pub fn role_of(&self, file: &Path) -> FileRole<'_> {
        let Ok(path) = file.canonicalize() else { return FileRole::Outside };
        match self.resources.get(&path) {
            Some(resource) => FileRole::Resource(resource),
            None if self.parts.contains(&path) => FileRole::Part,
            None if path.ancestors().any(|folder| self.by_folder.contains_key(folder)) => FileRole::Unlisted,
            None => FileRole::Outside,
        }
    }
}
