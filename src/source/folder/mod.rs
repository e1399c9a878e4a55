//! What `check` finds in its paths. A repository holds charts, kustomizations and other files beside its manifests.

pub mod chart;
mod kustomization;
mod recognise;
pub mod render;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use self::chart::Chart;
use self::kustomization::{Kustomizations, Resource, Role};
use self::recognise::{is_object, is_snapshot, looks_like_object, may_be_patch};
use self::render::{Renderable, Tool};
use super::manifests::{MAX_MEBIBYTES, Manifests, is_yaml_or_json, walk};
use super::text_file::TextFile;
use crate::model::json::set_at;

#[derive(Default)]
pub struct Found {
    /// They are applied as they are written.
    pub plain: Manifests,
    /// A kustomization may change them first.
    pub kustomized: Manifests,
    pub renderables: Vec<Renderable>,
    /// The files in folders that are no manifests.
    pub other_files: Vec<String>,
    /// Those that were too large to look into.
    pub large_files: Vec<String>,
    /// Those with a workload that was taken for an unused patch.
    pub unused_patches: Vec<String>,
}

struct File {
    path: PathBuf,
    /// It is in the folder of a chart, whose templates may read it.
    is_in_chart: bool,
}

impl Found {
    /// A file that is named is read whatever it is. In a folder, `excluded` is left out, and with `will_render` so is
    /// what a kustomization lists.
    pub fn in_paths(paths: &[PathBuf], excluded: &[PathBuf], will_render: bool) -> Result<Self> {
        let excluded: BTreeSet<PathBuf> = excluded.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let mut found = Self::default();
        let mut kustomizations = Kustomizations::default();
        let mut files = BTreeMap::new();
        for path in paths.iter().filter(|path| path.is_dir()) {
            files.insert(path, found.walk(path, &excluded, &mut kustomizations)?);
        }
        let all_files = files.values().flatten().filter_map(|file| file.path.canonicalize().ok()).collect();
        found.renderables.extend(kustomizations.settle(&all_files));
        for path in paths {
            let Some(files) = files.get(path) else {
                found.plain.add(TextFile::read(path, MAX_MEBIBYTES)?);
                continue;
            };
            for file in files {
                match kustomizations.role_of(&file.path) {
                    Role::Part => {}
                    Role::Resource(resource) if resource.is_rendered && will_render => {}
                    role => found.add(file, &role),
                }
            }
        }
        Ok(found)
    }

    fn walk(
        &mut self,
        folder: &Path,
        excluded: &BTreeSet<PathBuf>,
        kustomizations: &mut Kustomizations,
    ) -> Result<Vec<File>> {
        let mut files = Vec::new();
        let mut charts: Vec<PathBuf> = Vec::new();
        let mut entries = walk(folder);
        while let Some(entry) = entries.next() {
            let entry = entry.context("cannot read a folder")?;
            let path = entry.path();
            let is_left_out = charts.iter().any(|chart| chart::is_own(chart, path))
                || !excluded.is_empty() && path.canonicalize().is_ok_and(|real| excluded.contains(&real));
            if !entry.file_type().is_dir() && entry.depth() > 0 {
                if !is_left_out && is_yaml_or_json(path) {
                    files.push(File {
                        path: path.into(),
                        is_in_chart: charts.iter().any(|chart| path.starts_with(chart)),
                    });
                }
            } else if is_left_out {
                entries.skip_current_dir();
            } else {
                self.plain.errors.extend(kustomizations.look_in(path).err().map(|error| format!("{error:#}")));
                if let Some(chart) = Chart::in_folder(path) {
                    self.renderables.extend((!chart.is_library).then(|| Renderable::new(Tool::Helm, path)));
                    charts.push(path.into());
                }
            }
        }
        Ok(files)
    }

    fn add(&mut self, File { path, is_in_chart }: &File, role: &Role) {
        if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_MEBIBYTES << 20) {
            return self.large_files.push(shown(path));
        }
        let file = match TextFile::read(path, MAX_MEBIBYTES) {
            Ok(file) => file,
            Err(error) => return self.plain.errors.push(format!("{error:#}")),
        };
        if *is_in_chart && file.text.contains("{{") {
            return;
        }
        let looks_like_object = looks_like_object(&file.text);
        let mut read = Manifests::default();
        if (looks_like_object || file.text.contains("kind")) && !is_snapshot(&file.text) {
            read.add(file);
        }
        let is_manifest = read.objects.iter().any(|manifest| is_object(&manifest.object))
            || looks_like_object && !read.errors.is_empty();
        match role {
            Role::Resource(resource) => self.add_resource(read, resource),
            _ if !is_manifest => self.other_files.extend((!is_in_chart).then(|| shown(path))),
            Role::Unlisted => {
                let patches = read.objects.extract_if(.., |manifest| may_be_patch(&manifest.object)).count();
                self.unused_patches.extend((patches > 0).then(|| shown(path)));
                self.plain.append(read);
            }
            Role::Outside | Role::Part => self.plain.append(read),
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

/// As a user would type it.
pub fn shown(path: &Path) -> String {
    let short = path.strip_prefix(".").ok().filter(|rest| !rest.as_os_str().is_empty());
    short.unwrap_or(path).display().to_string()
}
