//! Sorts the objects of the files that a command is given.

use super::apply::{self, Other};
use super::load::Loader;
use crate::model::workload::WorkloadObject;
use crate::source::manifests::Manifest;

#[derive(Default)]
pub struct Input<'a> {
    pub workloads: Vec<(&'a Manifest, WorkloadObject)>,
    pub others: Vec<Other<'a>>,
    /// Those of kinds that do not bear on placement.
    pub skipped: Vec<&'a Manifest>,
}

impl<'a> Input<'a> {
    /// An object that cannot be used adds to `errors`.
    pub fn sort(objects: &'a [Manifest], loader: &Loader, errors: &mut Vec<String>) -> Self {
        let mut input = Self::default();
        for manifest in objects {
            let workload =
                WorkloadObject::of(manifest.object.clone(), &loader.namespace, &loader.settings.custom_kinds);
            let kind = manifest.kind().filter(|kind| kind.only_name.is_none());
            if workload.is_none() && kind.is_none() {
                input.skipped.push(manifest);
            } else if let Some(duplicate) = &manifest.duplicate
                && !is_auxiliary(manifest)
            {
                errors.push(duplicate.describe(&manifest.file));
            } else if let Some(workload) = workload {
                input.workloads.push((manifest, workload));
            } else if let Some(kind) = kind {
                match apply::validate(kind, manifest) {
                    Ok(()) => input.others.push((kind, manifest)),
                    Err(error) => errors.push(error.to_string()),
                }
            }
        }
        input
    }
}

/// A flaw in such an object is no reason to fail a pipeline that is about its workloads.
pub fn is_auxiliary(manifest: &Manifest) -> bool {
    manifest.kind().is_some_and(|kind| kind.is_auxiliary)
}
