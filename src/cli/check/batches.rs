//! Sorts the input of `check` into the sets of manifests that are applied together.

use std::path::PathBuf;

use anyhow::Result;

use crate::model::text::{count, list};
use crate::source::folder::{Found, chart};
use crate::source::manifests::{MAX_MEBIBYTES, Manifests};

pub struct Batch {
    pub manifests: Manifests,
    /// A kustomization may change them before they are applied, so nothing in them is denied.
    pub is_kustomized: bool,
}

#[derive(Default)]
pub struct Batches {
    /// The plain manifests come first. Two overlays of one base are for different clusters, so each is a batch.
    pub all: Vec<Batch>,
    /// A line for each thing that may hold workloads, and was not looked into.
    pub unchecked: Vec<String>,
    pub notes: Vec<String>,
}

impl Batches {
    /// With a namespace to render for, charts and kustomizations are rendered.
    pub fn read(paths: &[PathBuf], excluded: &[PathBuf], render_for: Option<&str>) -> Result<Self> {
        let Found { mut plain, kustomized, renderables, other_files, large_files, unused_patches } =
            Found::in_paths(paths, excluded, render_for.is_some())?;
        chart::locate_templates(&mut plain.objects);
        let all = vec![
            Batch { manifests: plain, is_kustomized: false },
            Batch { manifests: kustomized, is_kustomized: true },
        ];
        let mut batches = Self { all, ..Self::default() };
        for renderable in renderables {
            let name = renderable.name();
            let command = format!("{} | placement-guard check -", renderable.command_line());
            match render_for {
                Some(_) if renderable.is_included => {}
                Some(namespace) => match renderable.render(namespace)? {
                    Some(manifests) => batches.all.push(Batch { manifests, is_kustomized: false }),
                    None => batches
                        .unchecked
                        .push(format!("{name} lacks its dependencies. Run `helm dependency build` there first")),
                },
                None if renderable.is_read_as_written => {
                    batches.notes.push(format!("{name} was checked from its files. To render it: {command}"))
                }
                None => batches.unchecked.push(format!("{name} was not rendered. Add --render, or run: {command}")),
            }
        }
        if !other_files.is_empty() {
            let what = if other_files.len() == 1 { "is not a manifest" } else { "are not manifests" };
            batches.notes.push(format!(
                "skipped {} that {what}: {}",
                count(other_files.len(), "file"),
                list(other_files)
            ));
        }
        if !unused_patches.is_empty() {
            let files = list(unused_patches);
            batches.unchecked.push(format!(
                "{files}: a workload there is incomplete and in no kustomization's list, so it may be an unused patch"
            ));
        }
        if !large_files.is_empty() {
            batches.unchecked.push(format!("{}: larger than the limit of {MAX_MEBIBYTES} MiB", list(large_files)));
        }
        Ok(batches)
    }
}
