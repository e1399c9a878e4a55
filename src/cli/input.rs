//! Sorts the objects of the files that a command is given.

use super::apply::{self, Other};
use super::load::Loader;
use crate::model::workload::WorkloadObject;
use crate::source::manifests::Manifest;
use crate::source::yaml::Duplicate;

#[derive(Default)]
pub struct Input<'a> {
    pub workloads: Vec<(&'a Manifest, WorkloadObject)>,
    pub others: Vec<Other<'a>>,
    /// Those of kinds that do not bear on placement.
    pub skipped: Vec<&'a Manifest>,
    /// The duplicate keys of workloads, and of the objects that can keep them from running.
    pub warnings: Vec<String>,
    /// Those of any other object. They are no reason to fail a pipeline that is about its workloads.
    pub notes: Vec<String>,
}

impl<'a> Input<'a> {
    /// An object that cannot be used adds to `errors`.
    pub fn sort(objects: &'a [Manifest], loader: &Loader, errors: &mut Vec<String>) -> Self {
        let mut input = Self::default();
        for manifest in objects {
            let workload =
                WorkloadObject::of(manifest.object.clone(), &loader.namespace, &loader.settings.custom_kinds);
            let kind = manifest.kind().filter(|kind| kind.only_name.is_none());
            let matters = workload.is_some() || kind.is_some_and(|kind| !kind.is_auxiliary);
            let is_grave = |one: &&Duplicate| one.lacks_separator() || matters && one.loses_placement();
            if let Some(duplicate) = manifest.duplicates.iter().find(is_grave) {
                errors.push(manifest.with_source(duplicate.as_error(&manifest.file)));
                continue;
            }
            let remarks = if matters { &mut input.warnings } else { &mut input.notes };
            remarks.extend(
                manifest.duplicates.first().map(|duplicate| manifest.with_source(duplicate.as_warning(&manifest.file))),
            );
            if workload.is_none() && kind.is_none() {
                input.skipped.push(manifest);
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
