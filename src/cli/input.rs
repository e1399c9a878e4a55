//! Sorts the objects of the files that a command is given.

use anyhow::Result;

use super::apply::Other;
use super::load::Loader;
use crate::cluster::kinds::{ObjectKind, node_template, placement_policy};
use crate::model::workload::WorkloadObject;
use crate::source::cluster_file::mistyped_label;
use crate::source::folder::shown;
use crate::source::input_error::{self, InputError};
use crate::source::manifests::{Manifest, Manifests};
use crate::source::yaml::Duplicate;

#[derive(Default)]
pub struct Input<'a> {
    pub workloads: Vec<(&'a Manifest, WorkloadObject)>,
    pub others: Vec<Other<'a>>,
    /// The objects of kinds that do not bear on placement.
    pub skipped: Vec<&'a Manifest>,
    /// One for each object that cannot be used.
    pub errors: Vec<InputError>,
    /// The duplicate keys of workloads, and of the objects that can keep them from running.
    pub warnings: Vec<InputError>,
    /// The duplicate keys of any other object, which are no reason to fail a pipeline that is about its workloads.
    pub notes: Vec<InputError>,
}

impl<'a> Input<'a> {
    /// Fails unless every document could be read, and every object can be used.
    pub fn whole(manifests: &'a Manifests, loader: &Loader) -> Result<Self> {
        let input = Self::sort(&manifests.objects, loader);
        input_error::ensure_none(manifests.errors.iter().chain(&input.errors))?;
        Ok(input)
    }

    pub fn sort(objects: &'a [Manifest], loader: &Loader) -> Self {
        let mut input = Self::default();
        for manifest in objects {
            let workload =
                WorkloadObject::of(manifest.object.clone(), &loader.namespace, &loader.settings.custom_kinds);
            let kind = manifest.kind().filter(|kind| kind.only_name.is_none());
            let matters = workload.is_some() || kind.is_some_and(|kind| !kind.is_auxiliary);
            let with_source =
                |error| InputError { rendered_from: manifest.rendered_from.as_deref().map(shown), ..error };
            let is_grave = |one: &&Duplicate| one.lacks_separator() || matters && one.loses_placement();
            if let Some(duplicate) = manifest.duplicates.iter().find(is_grave) {
                input.errors.push(with_source(duplicate.as_error(&manifest.file)));
                continue;
            }
            let remarks = if matters { &mut input.warnings } else { &mut input.notes };
            remarks.extend(manifest.duplicates.first().map(|one| with_source(one.as_warning(&manifest.file))));
            match (workload, kind) {
                (Some(workload), _) => input.workloads.push((manifest, workload)),
                (None, Some(kind)) => match flaw_of(kind, manifest) {
                    Some(error) => input.errors.push(error),
                    None => input.others.push((kind, manifest)),
                },
                (None, None) => input.skipped.push(manifest),
            }
        }
        input
    }
}

/// Why an object that is no workload cannot be put into the view.
fn flaw_of(kind: &'static ObjectKind, manifest: &Manifest) -> Option<InputError> {
    if *kind == placement_policy::KIND {
        manifest.policy().err()
    } else if *kind == node_template::KIND {
        manifest.check_node_template().err()
    } else if kind.is_auxiliary {
        None
    } else {
        mistyped_label(&manifest.object, &manifest.spans, &manifest.file)
    }
}
