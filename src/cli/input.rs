//! Sorts the objects of the files that a command is given.

use std::collections::BTreeSet;

use anyhow::Result;

use super::load::Loader;
use crate::apply::Other;
use crate::cluster::kinds::{ObjectKind, node_template, placement_policy};
use crate::model::names::is_dns_label;
use crate::model::{Kind, RawWorkload, WorkloadObject};
use crate::review::companions::{Companion, WORKLOAD_KINDS};
use crate::source::cluster_file::mistyped_label;
use crate::source::folder::shown;
use crate::source::input_error::{self, InputError};
use crate::source::inventory::{WorkloadKey, object_key};
use crate::source::listing::Scope;
use crate::source::loaded::Loaded;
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

/// Loads the view with the stored version of each workload of the input, and with the workloads that `companions` are for.
pub fn load_counterparts<'a>(loader: &'a Loader, inputs: &[Input], companions: &[Companion]) -> Result<Loaded<'a>> {
    let keys: BTreeSet<WorkloadKey> =
        inputs.iter().flat_map(|input| &input.workloads).map(|(_, object)| object_key(object)).collect();
    let mut kinds: Vec<_> = keys.iter().map(|(_, kind, _)| kind.as_str()).collect();
    if !companions.is_empty() {
        kinds.extend(WORKLOAD_KINDS);
        kinds.extend(companions.iter().filter_map(|companion| Some(companion.target()?.0)));
        let under_budgets = loader.settings.custom_kinds.iter().filter(|custom| custom.makes_replica_sets);
        kinds.extend(under_budgets.map(|custom| custom.kind.as_str()));
    }
    let of_workloads = keys.iter().map(|(namespace, ..)| namespace.as_str());
    let namespaces: BTreeSet<_> = of_workloads.chain(companions.iter().map(|companion| companion.namespace)).collect();
    let namespaces: Vec<_> = namespaces.into_iter().filter(|name| is_dns_label(name)).collect();
    let scope = Scope { kinds: Some(&kinds), namespaces: &namespaces, has_all_namespaces: false };
    loader.load(scope, &|stored| {
        let has_companion = |workload: RawWorkload| companions.iter().any(|companion| companion.bears_on(&workload));
        keys.contains(&object_key(stored)) || stored.kind != Kind::Pod && stored.workloads().any(has_companion)
    })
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
