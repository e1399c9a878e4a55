//! A workload as JSON: where its template and its replica count are. For syntax checks, patches and snapshots.

use std::fmt;

use serde_json::Value;

use super::{BuiltIn, Kind, group_of};
use crate::model::custom::PodGroup;
use crate::model::edit::Edit;
use crate::model::field_path::FieldPath;
use crate::model::fix::{Base, Departure, Proposal};
use crate::model::json::Json;
use crate::model::labels::Labels;
use crate::model::metadata::namespace_or;
use crate::model::pod::{Owner, controller_reference};
use crate::model::selector::Selector;
use crate::model::snippet::sibling_selector;
use crate::model::text::truncated;

/// An object of a built-in workload kind, or one group of pods of a custom resource.
#[derive(Clone, Copy)]
pub struct RawWorkload<'a> {
    pub kind: Kind,
    pub kind_name: &'a str,
    pub namespace: &'a str,
    pub object: &'a Value,
    pub group: Option<&'a PodGroup>,
    /// The `metadata` and `spec` of the workload's pods. For a Pod, the object itself.
    pub template: &'a Value,
    /// Both paths are text. [`Self::template_field`] and [`Self::replicas_field`] give their steps.
    pub template_path: &'a str,
    pub replicas_path: Option<&'a str>,
}

impl<'a> RawWorkload<'a> {
    pub(super) fn of_built_in(kind: Kind, kind_name: &'a str, namespace: &'a str, object: &'a Value) -> Option<Self> {
        let (template_path, replicas_path) = match kind {
            Kind::Custom => return None,
            Kind::Pod => ("", None),
            Kind::DaemonSet => ("spec.template", None),
            Kind::Job => ("spec.template", Some("spec.parallelism")),
            Kind::CronJob => ("spec.jobTemplate.spec.template", Some("spec.jobTemplate.spec.parallelism")),
            _ => ("spec.template", Some("spec.replicas")),
        };
        let template = object.at(template_path);
        Some(Self { kind, kind_name, namespace, object, group: None, template, template_path, replicas_path })
    }

    pub fn of_group(kind_name: &'a str, namespace: &'a str, object: &'a Value, group: &'a PodGroup) -> Self {
        Self {
            kind: Kind::Custom,
            kind_name,
            namespace,
            object,
            group: Some(group),
            template: &group.template,
            template_path: group.template_path.as_str(),
            replicas_path: group.replicas_path.as_ref().map(FieldPath::as_str),
        }
    }

    /// Reads an object that states its own kind, and perhaps its namespace. `None` unless the kind is built in.
    pub fn built_in(object: &'a Value, default_namespace: &'a str) -> Option<Self> {
        let known = BuiltIn::find(group_of(object["apiVersion"].text()), object["kind"].text())?;
        Self::of_built_in(known.kind, known.name, namespace_or(object, default_namespace), object)
    }

    pub fn name(&self) -> &'a str {
        name_of(self.object)
    }

    pub fn group_name(&self) -> Option<&'a str> {
        self.group.map(|group| group.name.as_str())
    }

    /// The workload's group, if an operator completes the template and replaces the pods in ways of its own.
    pub fn operated_group(&self) -> Option<&'a PodGroup> {
        self.group.filter(|group| !group.makes_replica_sets)
    }

    pub fn template_field(&self) -> FieldPath {
        self.group.map_or_else(|| FieldPath::of(self.template_path), |group| group.template_path.clone())
    }

    pub fn replicas_field(&self) -> Option<FieldPath> {
        self.group.map_or_else(|| self.replicas_path.map(FieldPath::of), |group| group.replicas_path.clone())
    }

    /// The path in the user's own object, for a path under `template_path`.
    pub fn written_at(&self, path: FieldPath) -> FieldPath {
        match self.group {
            Some(group) => group.written_at(&path),
            None => path,
        }
    }

    /// The proposal with the paths of the user's own object. `None` if that has no such fields.
    pub fn locate(&self, proposal: &Proposal) -> Option<Proposal> {
        let locate = |path: &FieldPath| {
            let path = match proposal.base {
                Base::PodSpec => self.template_field().field("spec").join(path.steps()),
                Base::Object => path.clone(),
            };
            match self.group {
                Some(group) => group.editable_at(&path),
                None => Some(path),
            }
        };
        let edits: Option<Vec<_>> = proposal.edits.iter().map(|edit| edit.relocated(locate)).collect();
        Some(Proposal::in_object(proposal.departure, edits.filter(|edits| !edits.is_empty())?))
    }

    /// The proposal to run this many pods. `None` where no field says how many.
    pub fn with_fewer_replicas(&self, replicas: u64) -> Option<Proposal> {
        let edit = Edit::set(self.replicas_field().filter(|_| replicas > 0)?, replicas);
        Some(Proposal::in_object(Departure::Reduction, [edit]))
    }

    pub fn claim_templates_path(&self) -> FieldPath {
        self.written_at("spec.volumeClaimTemplates".into())
    }

    pub fn pod_spec(&self) -> &'a Value {
        &self.template["spec"]
    }

    /// The full path of a field of the pod spec.
    pub fn spec_path(&self, field: impl Into<FieldPath>) -> FieldPath {
        self.written_at(self.template_field().field("spec").join(field.into().steps()))
    }

    /// The selector to suggest for the workload's pods: its own if possible, as other labels may hold a version.
    pub fn own_selector(&self) -> Option<Selector> {
        let labels = Labels::read(&self.template["metadata"]["labels"]);
        if self.operated_group().is_none()
            && !self.kind.is_job()
            && let Some(written) = Selector::read(&self.object["spec"]["selector"])
            && !written.0.is_empty()
            && written.matches(&labels)
        {
            return Some(written);
        }
        sibling_selector(&labels)
    }

    pub fn controller(&self) -> Option<Owner> {
        Owner::controller_of(self.object)
    }

    pub fn is_derived(&self) -> bool {
        is_derived(self.object)
    }

    /// The controlling custom resource, which is what a user has to edit. A mirror pod's Node does not count.
    pub fn custom_owner(&self) -> Option<Owner> {
        self.controller().filter(|owner| owner.kind != "Node" && !self.is_derived())
    }
}

pub(super) fn name_of(object: &Value) -> &str {
    match object["metadata"]["name"].text() {
        "" => object["metadata"]["generateName"].text(),
        name => name,
    }
}

/// Whether a built-in workload made the object, as a Deployment makes ReplicaSets. A Pod that owns one is an operator.
pub fn is_derived(object: &Value) -> bool {
    let is_built_in = |owner: &Value| BuiltIn::find(group_of(owner["apiVersion"].text()), owner["kind"].text());
    controller_reference(object).and_then(is_built_in).is_some_and(|owner| owner.kind != Kind::Pod)
}

impl fmt::Display for RawWorkload<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}/{}", self.kind_name, self.namespace, self.name())?;
        match self.group {
            Some(group) if group.needs_name => write!(f, " (group {})", truncated(&group.name, 100)),
            _ => Ok(()),
        }
    }
}
