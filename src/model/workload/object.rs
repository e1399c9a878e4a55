//! An object of a workload kind, and the workloads in it: one for a built-in kind, and one for each group of a custom one.

use std::fmt;

use serde_json::Value;

use super::raw::name_of;
use super::{BUILT_IN, BuiltIn, Kind, RawWorkload, group_of};
use crate::model::Str;
use crate::model::custom::{CustomKinds, GroupShortfall, PodGroups};
use crate::model::json::Json;
use crate::model::metadata::namespace_or;
use crate::model::pod::Owner;
use crate::model::well_known::GROUPS_ANNOTATION;

#[derive(Clone, Debug)]
pub struct WorkloadObject {
    pub kind: Kind,
    pub kind_name: Str,
    pub namespace: Str,
    pub object: Value,
    /// The groups of pods of a custom resource, which are empty for a built-in kind.
    pub pods: PodGroups,
}

impl WorkloadObject {
    /// `None` unless the kind is a built-in workload or a known custom one.
    pub fn locate(group: &str, kind_name: &str, namespace: &str, object: Value, custom: &CustomKinds) -> Option<Self> {
        let (kind, pods) = match BuiltIn::find(group, kind_name) {
            Some(known) => (known.kind, PodGroups::default()),
            None => (Kind::Custom, PodGroups::of(custom.find(group, kind_name)?, &object)),
        };
        Some(Self { kind, kind_name: kind_name.into(), namespace: namespace.into(), object, pods })
    }

    /// Reads an object that states its own kind, and perhaps its namespace.
    pub fn of(object: Value, default_namespace: &str, custom: &CustomKinds) -> Option<Self> {
        let group = Str::new(group_of(object["apiVersion"].text()));
        let namespace = Str::new(namespace_or(&object, default_namespace));
        Self::locate(&group, &object["kind"].string(), &namespace, object, custom)
    }

    /// Reads an object that may be from a snapshot, which keeps the groups in place of the fields behind them.
    pub fn of_stored(object: Value, custom: &CustomKinds) -> Option<Self> {
        let mut stored = Self::of(object, "default", custom)?;
        if stored.kind == Kind::Custom
            && let Ok(pods) = serde_json::from_str(stored.object["metadata"]["annotations"][GROUPS_ANNOTATION].text())
        {
            stored.pods = pods;
        }
        Some(stored)
    }

    /// Another version of the workload's object, which need not state its kind.
    pub fn like(workload: &RawWorkload, object: Value, custom: &CustomKinds) -> Option<Self> {
        let built_in = BUILT_IN.iter().find(|known| known.kind == workload.kind);
        let api_version = built_in.map_or(workload.object["apiVersion"].text(), |known| known.api_version);
        Self::locate(group_of(api_version), workload.kind_name, workload.namespace, object, custom)
    }

    pub fn name(&self) -> &str {
        name_of(&self.object)
    }

    pub fn controller(&self) -> Option<Owner> {
        Owner::controller_of(&self.object)
    }

    pub fn workloads(&self) -> impl Iterator<Item = RawWorkload<'_>> {
        let Self { kind, kind_name, namespace, object, pods } = self;
        let groups = pods.groups.iter().map(|group| RawWorkload::of_group(kind_name, namespace, object, group));
        RawWorkload::of_built_in(*kind, kind_name, namespace, object).into_iter().chain(groups)
    }

    /// What a workload of another version of this object was, or will be, in this one.
    pub fn counterpart(&self, other: &RawWorkload) -> Option<RawWorkload<'_>> {
        let has_name = |own: &RawWorkload| own.group_name() == other.group_name();
        // A group that only its place in a list names may have moved.
        let is_unnamed = |own: &RawWorkload| own.group.is_some_and(|group| group.name == group.path.as_str());
        let has_moved = |own: &RawWorkload| is_unnamed(own) && is_unnamed(other) && own.template == other.template;
        match self.workloads().find(has_name) {
            Some(same) if !is_unnamed(&same) || same.template == other.template => Some(same),
            same => self.workloads().find(has_moved).or(same),
        }
    }

    pub fn has_too_many_groups(&self) -> bool {
        self.pods.shortfalls.contains(&GroupShortfall::TooManyGroups)
    }

    /// Whether the two objects differ at most in their status, and in metadata other than labels.
    pub fn makes_same_pods_as(&self, other: &Self) -> bool {
        let is_content = |(name, _): &(&String, &Value)| *name != "metadata" && *name != "status";
        self.object.entries().filter(is_content).eq(other.object.entries().filter(is_content))
            && self.object["metadata"]["labels"] == other.object["metadata"]["labels"]
    }

    /// A line for each part of the object that was not judged.
    pub fn shortfalls(&self) -> impl Iterator<Item = String> {
        self.pods.shortfalls.iter().map(move |shortfall| format!("{self}: {shortfall}"))
    }
}

impl fmt::Display for WorkloadObject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}/{}", self.kind_name, self.namespace, self.name())
    }
}
