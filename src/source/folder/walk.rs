//! Goes through the folders that are checked, and sorts out what is not to be read as a manifest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::chart;
use super::kustomization::Kustomizations;
use super::recognise::kustomization_in;
use super::render::{Renderable, Tool};
use super::repository::Repository;
use super::{Exclusions, FoundFiles, shown};
use crate::source::manifests::{is_yaml_or_json, walk};

pub struct File {
    pub path: PathBuf,
    /// The file is in the folder of a chart, whose templates may read it.
    pub is_in_chart: bool,
}

pub struct Walker<'a> {
    pub found: FoundFiles,
    pub kustomizations: Kustomizations,
    /// The files under each given folder.
    pub files: BTreeMap<&'a PathBuf, Vec<File>>,
    repository: &'a Repository,
    /// The canonical path of each exclusion, with whether the config file is what excludes it.
    excluded: BTreeMap<PathBuf, bool>,
    /// The canonical path of each folder that was entered.
    visited: BTreeSet<PathBuf>,
    /// Each link to a folder, after the given folder under which the link was met.
    linked_folders: Vec<(&'a PathBuf, PathBuf)>,
}

impl<'a> Walker<'a> {
    /// Links come last, so that what has a path of its own is reported by that, and once.
    pub fn through(folders: &[&'a PathBuf], repository: &'a Repository, exclusions: &Exclusions) -> Result<Self> {
        let by_config = exclusions.by_config.iter().map(|path| (path, true));
        let all = by_config.chain(exclusions.by_flag.iter().map(|path| (path, false)));
        let excluded = all.filter_map(|(path, by_config)| Some((path.canonicalize().ok()?, by_config))).collect();
        let (found, kustomizations, files, visited, linked_folders) = Default::default();
        let mut walker = Self { found, kustomizations, files, repository, excluded, visited, linked_folders };
        for given in folders {
            walker.files.insert(given, Vec::new());
            walker.walk(given, given, false)?;
        }
        while let Some((given, link)) = walker.linked_folders.pop() {
            walker.walk(given, &link, true)?;
        }
        Ok(walker)
    }

    fn walk(&mut self, given: &'a PathBuf, start: &Path, skips_visited: bool) -> Result<()> {
        let mut charts: Vec<PathBuf> = Vec::new();
        let mut entries = walk(start);
        while let Some(entry) = entries.next() {
            let entry = entry.context("cannot read a folder")?;
            let path = entry.path();
            let is_entered = entry.file_type().is_dir() || entry.depth() == 0;
            let is_folder = is_entered || entry.path_is_symlink() && path.is_dir();
            if !is_folder && !is_yaml_or_json(path) {
                if entry.path_is_symlink() && !path.exists() {
                    self.found.outside_links.insert(shown(path));
                }
                continue;
            }
            let is_repeat = is_entered && !self.visited.insert(path.canonicalize()?) && skips_visited;
            if is_repeat
                || charts.iter().any(|chart| chart::is_own(chart, path))
                || self.is_excluded(path)
                || entry.path_is_symlink() && self.leaves_repository(path)
            {
                if is_entered {
                    entries.skip_current_dir();
                }
            } else if is_entered {
                charts.extend(self.look_in(path).then(|| path.into()));
            } else if is_folder {
                self.linked_folders.push((given, path.into()));
            } else {
                let is_in_chart = charts.iter().any(|chart| path.starts_with(chart));
                self.files.entry(given).or_default().push(File { path: path.into(), is_in_chart });
            }
        }
        Ok(())
    }

    fn is_excluded(&mut self, path: &Path) -> bool {
        if self.excluded.is_empty() {
            return false;
        }
        let by_config = path.canonicalize().ok().and_then(|real| self.excluded.get(&real));
        if by_config == Some(&true) {
            self.found.excluded_by_config.push(shown(path));
        }
        by_config.is_some()
    }

    fn leaves_repository(&mut self, path: &Path) -> bool {
        let leaves = self.repository.is_left_by(path);
        if leaves {
            self.found.outside_links.insert(shown(path));
        }
        leaves
    }

    /// Returns whether the folder is a chart.
    fn look_in(&mut self, folder: &Path) -> bool {
        if kustomization_in(folder).is_some_and(|file| !self.leaves_repository(&file)) {
            self.found.plain.errors.extend(self.kustomizations.look_in(folder).err());
        }
        let chart = chart::in_folder(folder);
        // A library chart renders nothing by itself.
        if chart.as_ref().is_some_and(|chart| chart["type"] != "library") {
            self.found.renderables.push(Renderable::new(Tool::Helm, folder));
        }
        chart.is_some()
    }
}
