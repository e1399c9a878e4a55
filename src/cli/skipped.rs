//! The objects of the input that `check` does not judge, and which of them look as if they carry pods.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::model::custom::{CustomKind, CustomKinds};
use crate::model::json::{Json, join_path};
use crate::model::text::{count, nearest};
use crate::model::workload::{BUILT_IN, group_of};
use crate::source::manifests::Manifest;

/// Their objects quote pod specs in order to describe, match or patch them.
const GROUPS_ABOUT_PODS: [&str; 6] =
    [".k8s.io", "kyverno.io", "gatekeeper.sh", "kustomize.toolkit.fluxcd.io", "kubewarden.io", "placement-guard.io"];

pub struct Skipped<'a> {
    pub all: Vec<&'a Manifest>,
    /// Those that may make pods, by group and kind.
    suspects: BTreeMap<(&'a str, &'a str), Vec<&'a Manifest>>,
}

impl<'a> Skipped<'a> {
    pub fn among(all: Vec<&'a Manifest>) -> Self {
        let mut suspects = BTreeMap::<_, Vec<_>>::new();
        for manifest in &all {
            let group = group_of(manifest.object["apiVersion"].text());
            let kind = manifest.object["kind"].text();
            if meant_kind(group, kind).is_some() || may_make_pods(group, kind, &manifest.object) {
                suspects.entry((group, kind)).or_default().push(*manifest);
            }
        }
        Self { all, suspects }
    }

    /// A line for each kind.
    pub fn tally(&self) -> impl Iterator<Item = String> {
        self.suspects.iter().map(|((_, kind), manifests)| {
            let of_kind = if kind.is_empty() { "without a kind".into() } else { format!("of the kind {kind}") };
            format!("{} that may make pods, {of_kind}", count(manifests.len(), "skipped object"))
        })
    }

    /// How to have each kind judged.
    pub fn advice(&self, described: &CustomKinds) -> Vec<String> {
        let mut notes = Vec::new();
        for ((group, kind), manifests) in &self.suspects {
            if let Some(meant) = meant_kind(group, kind) {
                let note = |manifest: &&Manifest| {
                    format!("{}: skipped the kind {kind}. Did you mean {meant}?", manifest.place("kind"))
                };
                notes.extend(manifests.iter().map(note));
            } else if kind.is_empty() {
                let note = |manifest: &&Manifest| format!("{}: skipped an object that has no kind", manifest.place(""));
                notes.extend(manifests.iter().map(note));
            } else if let Some(first) = manifests.first() {
                let is_near = |own: &CustomKind| !own.is_well_known && own.kind.eq_ignore_ascii_case(kind);
                let way = match template_and_replicas(&first.object["spec"], "spec") {
                    _ if *group == "helm.toolkit.fluxcd.io" => "render its chart with its values".into(),
                    _ if described.iter().any(is_near) => format!("give its group and kind exactly, as {group}/{kind}"),
                    Some(paths) if paths.contains('[') => format!("add --workload-kind '{group}/{kind}:{paths}'"),
                    Some(paths) => format!("add --workload-kind {group}/{kind}:{paths}"),
                    None => "describe its pods in a --workload-kinds-file".into(),
                };
                notes.push(format!("{}: skipped a {kind}. To check it, {way}", first.place("kind")));
            }
        }
        notes
    }
}

/// The built-in kind that this one may be a misspelling of.
fn meant_kind(group: &str, kind: &str) -> Option<&'static str> {
    nearest(kind, BUILT_IN.iter().map(|known| known.name)).filter(|_| !group.contains('.'))
}

fn may_make_pods(group: &str, kind: &str, object: &Value) -> bool {
    if kind.is_empty() || !group.contains('.') {
        return object.at("spec.template.spec.containers").is_array();
    }
    let is_about_pods = GROUPS_ABOUT_PODS.iter().any(|suffix| group.ends_with(suffix));
    !is_about_pods && has_pod_field(&object["spec"])
}

fn has_pod_field(value: &Value) -> bool {
    let is_pod_field = |(name, field): (&String, &Value)| match name.as_str() {
        "containers" | "tolerations" | "topologySpreadConstraints" => field.items().iter().any(Value::is_object),
        "podTemplate" | "podTemplateSpec" | "affinity" => field.is_object(),
        "resources" => field["requests"]["cpu"] != Value::Null || field["requests"]["memory"] != Value::Null,
        "replicas" | "instances" | "cores" => field.is_number(),
        // With these keys it selects nodes for something other than a pod.
        "nodeSelector" => field.is_object() && field["matchLabels"].is_null() && field["matchExpressions"].is_null(),
        _ => false,
    };
    value.entries().any(|entry| is_pod_field(entry) || has_pod_field(entry.1))
        || value.items().iter().any(has_pod_field)
}

/// The paths of the first whole pod template under `value`, and of the replicas beside it, as the flag takes them.
fn template_and_replicas(value: &Value, path: &str) -> Option<String> {
    if value["spec"]["containers"].is_array() {
        return Some(path.into());
    }
    for (name, field) in value.entries().filter(|(name, _)| name.bytes().all(|byte| byte.is_ascii_alphanumeric())) {
        let Some(found) = template_and_replicas(field, &join_path(path, name)) else { continue };
        let has_replicas = found == join_path(path, name) && (value["replicas"].is_number() || path == "spec");
        return Some(if has_replicas { format!("{found}:{path}.replicas") } else { found });
    }
    value.items().iter().find_map(|item| template_and_replicas(item, &format!("{path}[*]")))
}
