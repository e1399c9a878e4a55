//! What `check` finds in its paths. A repository holds charts, kustomizations and other files beside its manifests.

pub mod chart;
mod kustomization;
pub mod render;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use self::chart::Chart;
use self::kustomization::{Kustomizations, Role};
use self::render::{Renderable, Tool};
use super::manifests::{MAX_MEBIBYTES, Manifests, is_yaml_or_json, walk};
use super::text_file::TextFile;
use crate::model::json::Json;
use crate::model::workload::{Kind, RawWorkload};

const TOP_FIELDS: [&str; 4] = ["apiVersion", "kind", "metadata", "spec"];

#[derive(Default)]
pub struct Found {
    /// They are applied as they are written.
    pub plain: Manifests,
    /// A kustomization lists them and changes what it lists, so they may not be.
    pub kustomized: Manifests,
    pub renderables: Vec<Renderable>,
    /// The files in folders that hold no Kubernetes object.
    pub other_files: Vec<String>,
    /// Those that were too large to look into.
    pub large_files: Vec<String>,
}

impl Found {
    /// With `will_render`, what a kustomization lists is left to it. A file that is named is read whatever it is.
    pub fn in_paths(paths: &[PathBuf], will_render: bool) -> Result<Self> {
        let mut found = Self::default();
        let mut kustomizations = Kustomizations::default();
        let mut files = BTreeMap::new();
        for (position, path) in paths.iter().enumerate().filter(|(_, path)| path.is_dir()) {
            files.insert(position, found.walk(path, &mut kustomizations)?);
        }
        found.renderables.extend(kustomizations.settle());
        for (position, path) in paths.iter().enumerate() {
            let Some(files) = files.get(&position) else {
                found.plain.add(TextFile::read(path, MAX_MEBIBYTES)?);
                continue;
            };
            for file in files {
                match kustomizations.role_of(file) {
                    Role::Part => {}
                    Role::Resource { is_rendered: true, .. } if will_render => {}
                    role => found.add(file, role),
                }
            }
        }
        Ok(found)
    }

    /// Returns the files outside charts.
    fn walk(&mut self, folder: &Path, kustomizations: &mut Kustomizations) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        let mut entries = walk(folder);
        while let Some(entry) = entries.next() {
            let entry = entry.context("cannot read a folder")?;
            let path = entry.path();
            if !(entry.file_type().is_dir() || entry.depth() == 0) {
                files.extend(is_yaml_or_json(path).then(|| path.to_owned()));
                continue;
            }
            if let Err(error) = kustomizations.look_in(path) {
                self.plain.errors.push(format!("{error:#}"));
            }
            if let Some(chart) = Chart::in_folder(path) {
                self.renderables.extend((!chart.is_library).then(|| Renderable::new(Tool::Helm, path)));
                entries.skip_current_dir();
            }
        }
        Ok(files)
    }

    fn add(&mut self, path: &Path, role: Role) {
        if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_MEBIBYTES << 20) {
            return self.large_files.push(shown(path));
        }
        let file = match TextFile::read(path, MAX_MEBIBYTES) {
            Ok(file) => file,
            Err(error) => return self.plain.errors.push(format!("{error:#}")),
        };
        let looks_like_manifest = looks_like_manifest(&file.text);
        let mut read = Manifests::default();
        if looks_like_manifest || file.text.contains("kind") {
            read.add(file);
        }
        let is_manifest = read.objects.iter().any(|manifest| is_object(&manifest.object))
            || looks_like_manifest && !read.errors.is_empty();
        match role {
            Role::Resource { may_change: true, .. } => self.kustomized.append(read),
            Role::Resource { may_change: false, .. } => self.plain.append(read),
            Role::Unlisted if read.objects.iter().any(|manifest| is_patch(&manifest.object)) => {
                self.other_files.push(shown(path))
            }
            _ if is_manifest => self.plain.append(read),
            _ => self.other_files.push(shown(path)),
        }
    }
}

/// As a user would type it.
pub fn shown(path: &Path) -> String {
    let short = path.strip_prefix(".").ok().filter(|rest| !rest.as_os_str().is_empty());
    short.unwrap_or(path).display().to_string()
}

/// One of the four may be missing or misspelt. A file of values that has a `kind` has none of the rest.
fn is_object(value: &Value) -> bool {
    TOP_FIELDS.iter().filter(|field| !value[field].is_null()).count() >= 3
}

/// The same for a text that may not parse.
fn looks_like_manifest(text: &str) -> bool {
    let in_yaml =
        |field: &str| text.lines().any(|line| line.strip_prefix(field).is_some_and(|rest| rest.starts_with(':')));
    let in_json = |field: &str| text.contains(&format!("\"{field}\""));
    let is_json = text.trim_start().starts_with('{');
    TOP_FIELDS.iter().filter(|field| in_yaml(field)).count() >= 3
        || is_json && TOP_FIELDS[..3].iter().all(|field| in_json(field))
}

/// Beside a kustomization, a workload that lacks what each must have is a patch that is not in use.
fn is_patch(object: &Value) -> bool {
    RawWorkload::built_in(object, "").is_some_and(|workload| {
        let containers = workload.pod_spec()["containers"].items();
        let needs_selector =
            matches!(workload.kind, Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet | Kind::ReplicaSet);
        containers.is_empty()
            || containers.iter().any(|container| container["image"].is_null())
            || needs_selector && object["spec"]["selector"].is_null()
    })
}
