//! Sorts the input of `check` into the sets of manifests that are applied together.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::output::Unchecked;
use crate::model::text::{count, list};
use crate::source::folder::render::{Renderable, Rendering};
use crate::source::folder::{Exclusions, FoundFiles, chart};
use crate::source::manifests::{MAX_MEBIBYTES, Manifests};

pub struct Batch {
    pub manifests: Manifests,
    /// A kustomization may change the manifests before they are applied, so nothing in them is denied.
    pub is_kustomized: bool,
}

#[derive(Default)]
pub struct Batches {
    /// The plain manifests come first. Two overlays of one base are for different clusters, so each is a batch.
    pub all: Vec<Batch>,
    /// What may hold workloads, and was not looked into.
    pub unchecked: Vec<Unchecked>,
    pub notes: Vec<String>,
}

impl Batches {
    pub fn read(paths: &[PathBuf], exclusions: &Exclusions, rendering: Option<Rendering>) -> Result<Self> {
        let mut found = FoundFiles::in_paths(paths, exclusions, rendering.is_some())?;
        chart::locate_templates(&mut found.plain.objects);
        let all = vec![
            Batch { manifests: found.plain, is_kustomized: false },
            Batch { manifests: found.kustomized, is_kustomized: true },
        ];
        let mut batches = Self { all, ..Self::default() };
        for renderable in &found.renderables {
            batches.add_rendered(renderable, rendering)?;
        }
        for (files, one, several) in [
            (found.other_files, "is not a manifest", "are not manifests"),
            (found.snapshots, "is a snapshot", "are snapshots"),
        ] {
            if !files.is_empty() {
                let what = if files.len() == 1 { one } else { several };
                batches.notes.push(format!("skipped {} that {what}: {}", count(files.len(), "file"), list(files)));
            }
        }
        let may_be_patch =
            "a workload there is incomplete and in no kustomization's list, so it may be an unused patch";
        for (paths, reason) in [
            (found.unused_patches, may_be_patch),
            (found.large_files, &format!("larger than the limit of {MAX_MEBIBYTES} MiB")),
            (found.templated_files, "a manifest with placeholders, outside its chart's templates"),
            (Vec::from_iter(found.outside_links), "a link that leads out of the repository, or nowhere"),
            (found.excluded_by_config, "left out by `exclude` in the config file"),
        ] {
            if !paths.is_empty() {
                batches.unchecked.push(Unchecked { count: paths.len(), line: format!("{}: {reason}", list(paths)) });
            }
        }
        Ok(batches)
    }

    pub fn plain(&self) -> &Batch {
        &self.all[0]
    }

    pub fn plain_mut(&mut self) -> &mut Batch {
        &mut self.all[0]
    }

    fn add_rendered(&mut self, renderable: &Renderable, rendering: Option<Rendering>) -> Result<()> {
        let name = renderable.name();
        let command = format!("{} | placement-guard check -", renderable.command_line());
        let mut leave = |line: String| self.unchecked.push(line.into());
        match (rendering, &renderable.outside_source) {
            (Some(_), _) if renderable.is_included => {}
            (Some(_), Some(source)) => leave(format!(
                "{name} was not rendered, as it reaches outside the repository through {source}. If you trust it, run: {command}"
            )),
            (Some(rendering), None) => match renderable.render(rendering)? {
                Some(manifests) => self.all.push(Batch { manifests, is_kustomized: false }),
                None => leave(format!("{name} lacks its dependencies. Run `helm dependency build` there first")),
            },
            (None, _) if renderable.is_read_as_written => {
                self.notes.push(format!("{name} was checked from its files. To render it: {command}"))
            }
            (None, _) => leave(format!("{name} was not rendered. Add --render, or run: {command}")),
        }
        Ok(())
    }
}
