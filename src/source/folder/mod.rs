//! What `check` finds in its paths. A repository holds charts, kustomizations and other files beside its manifests.

pub mod chart;
mod kustomization;
mod recognise;
pub mod render;
pub mod repository;
mod tool;
mod walk;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use self::kustomization::{FileRole, Resource};
use self::recognise::{is_object, is_snapshot, looks_like_object, may_be_patch, uses_helm_values};
use self::render::{Renderable, Tool};
use self::repository::Repository;
use self::walk::{File, Walker};
use super::manifests::{MAX_MEBIBYTES, Manifests};
use super::text_file::TextFile;
use crate::model::json::set_at;

/// Files and folders to leave out.
pub struct Exclusions {
    pub by_flag: Vec<PathBuf>,
    /// A pull request can add to the config file's exclusions, so they count as not judged.
    pub by_config: Vec<PathBuf>,
}

#[derive(Default)]
pub struct FoundFiles {
    /// The manifests that are applied as they are written.
    pub plain: Manifests,
    /// The manifests that a kustomization may change first.
    pub kustomized: Manifests,
    pub renderables: Vec<Renderable>,
    /// The files in folders that are no manifests.
    pub other_files: Vec<String>,
    /// The files that were too large to look into.
    pub large_files: Vec<String>,
    /// The files with a workload that was taken for an unused patch.
    pub unused_patches: Vec<String>,
    /// Manifests beside a chart's templates that take its values.
    pub templated_files: Vec<String>,
    pub snapshots: Vec<String>,
    pub excluded_by_config: Vec<String>,
    /// Links that lead out of the repository, or nowhere.
    pub outside_links: BTreeSet<String>,
}

impl FoundFiles {
    /// A file that is named is read whatever it is. With `will_render`, what a kustomization lists is left to that.
    pub fn in_paths(paths: &[PathBuf], exclusions: &Exclusions, will_render: bool) -> Result<Self> {
        // A shell's pattern names whatever link a pull request has added.
        for path in paths {
            let leaves = Repository::around([path]).is_left_by(path);
            ensure!(!leaves, "{} leads out of its repository; if that is meant, give its real path", shown(path));
        }
        let folders: Vec<&PathBuf> = paths.iter().filter(|path| path.is_dir()).collect();
        let repository = Repository::around(folders.iter().copied());
        let Walker { mut found, mut kustomizations, files, .. } = Walker::through(&folders, &repository, exclusions)?;
        let all_files = files.values().flatten().filter_map(|file| file.path.canonicalize().ok()).collect();
        found.renderables.extend(kustomizations.settle(&all_files, will_render.then_some(&repository)));
        for chart in found.renderables.iter_mut().filter(|one| will_render && one.tool == Tool::Helm) {
            chart.outside_source = chart::first_outside(&chart.folder, &repository);
        }
        for path in paths {
            let Some(files) = files.get(path) else {
                found.plain.append(Manifests::in_file(path)?);
                continue;
            };
            for file in files {
                match kustomizations.role_of(&file.path) {
                    FileRole::Part => {}
                    FileRole::Resource(resource) if resource.is_rendered && will_render => {}
                    role => found.add(file, &role),
                }
            }
        }
        Ok(found)
    }

    fn add(&mut self, File { path, is_in_chart }: &File, role: &FileRole) {
        if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_MEBIBYTES << 20) {
            return self.large_files.push(shown(path));
        }
        let file = match TextFile::read(path, MAX_MEBIBYTES) {
            Ok(file) => file,
            Err(error) => return self.plain.errors.push(error),
        };
        if is_snapshot(&file.text) {
            return self.snapshots.push(shown(path));
        }
        let looks_like_object = looks_like_object(&file.text);
        let may_be_template = *is_in_chart && file.text.contains("{{");
        let takes_values = may_be_template && uses_helm_values(&file.text);
        let mut read =
            if looks_like_object || file.text.contains("kind") { Manifests::of(file) } else { Manifests::default() };
        let is_manifest = read.objects.iter().any(|manifest| is_object(&manifest.object))
            || looks_like_object && !read.errors.is_empty();
        // Values may have an `apiVersion` and a `kind` for the templates to use, and then have no name.
        let is_values =
            *is_in_chart && path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("values"));
        if is_values && read.objects.iter().all(|manifest| manifest.object["metadata"]["name"].is_null()) {
            return;
        }
        // Braces alone prove nothing: Vault's annotations and Prometheus's alerts have them too.
        if takes_values || may_be_template && !read.errors.is_empty() {
            return self.templated_files.extend(is_manifest.then(|| shown(path)));
        }
        match role {
            FileRole::Resource(resource) => self.add_resource(read, resource),
            _ if !is_manifest => self.other_files.extend((!is_in_chart).then(|| shown(path))),
            FileRole::Unlisted => {
                let patches = read.objects.extract_if(.., |manifest| may_be_patch(&manifest.object)).count();
                self.unused_patches.extend((patches > 0).then(|| shown(path)));
                self.plain.append(read);
            }
            FileRole::Outside | FileRole::Part => self.plain.append(read),
        }
    }

    fn add_resource(&mut self, mut read: Manifests, resource: &Resource) {
        if let Some(namespace) = resource.namespace() {
            for manifest in &mut read.objects {
                set_at(&mut manifest.object, "metadata.namespace", namespace.into());
            }
        }
        self.kustomized.objects.extend(read.objects.extract_if(.., |manifest| resource.may_change(&manifest.object)));
        self.plain.append(read);
    }
}

/// The path as a user would type it.
pub fn shown(path: &Path) -> String {
    let short = path.strip_prefix(".").ok().filter(|rest| !rest.as_os_str().is_empty());
    short.unwrap_or(path).display().to_string()
}
