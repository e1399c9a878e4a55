//! The objects of the input that `check` does not judge, and which of them look as if they carry pods.

use std::collections::BTreeMap;

use serde_json::Value;

use super::output::Unchecked;
use crate::model::custom::pod_templates;
use crate::model::text::{count, nearest};
use crate::model::workload::{BUILT_IN, group_of};
use crate::model::{CustomKind, CustomKinds, Json, PathPattern, PatternStep};
use crate::source::input_error::InputError;
use crate::source::manifests::Manifest;

/// The objects of these API groups quote pod specs in order to describe, match or patch them.
const GROUPS_ABOUT_PODS: [&str; 5] = [".k8s.io", "kyverno.io", "gatekeeper.sh", "kubewarden.io", "placement-guard.io"];

/// The kinds that make pods from a chart, a repository or a model, however little they say of them.
const DEPLOYING_KINDS: [(&str, &[&str], &str); 12] = [
    ("argoproj.io", &["Application", "ApplicationSet"], CHECK_RESULT),
    ("helm.toolkit.fluxcd.io", &["HelmRelease"], RENDER_CHART),
    ("helm.cattle.io", &["HelmChart"], RENDER_CHART),
    ("helm.crossplane.io", &["Release"], RENDER_CHART),
    ("kustomize.toolkit.fluxcd.io", &["Kustomization"], CHECK_RESULT),
    ("kappctrl.k14s.io", &["App"], CHECK_RESULT),
    ("fleet.cattle.io", &["GitRepo", "Bundle"], CHECK_RESULT),
    ("operators.coreos.com", &["Subscription"], CHECK_RESULT),
    ("template.openshift.io", &["Template"], CHECK_RESULT),
    ("argoproj.io", &["Workflow", "CronWorkflow"], DESCRIBE_PODS),
    ("tekton.dev", &["TaskRun", "PipelineRun"], DESCRIBE_PODS),
    ("serving.kserve.io", &["InferenceService", "InferenceGraph", "LLMInferenceService"], DESCRIBE_PODS),
];
const CHECK_RESULT: &str = "check what it deploys";
const RENDER_CHART: &str = "render its chart with its values";
const DESCRIBE_PODS: &str = "describe its pods in a --workload-kinds-file";

pub struct Skipped<'a> {
    pub all: Vec<&'a Manifest>,
    /// The skipped objects that may make pods, by group and kind.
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
    pub fn tally(&self) -> impl Iterator<Item = Unchecked> {
        self.suspects.iter().map(|((_, kind), manifests)| {
            let of_kind = if kind.is_empty() { "without a kind".into() } else { format!("of the kind {kind}") };
            let line = format!("{} that may make pods, {of_kind}", count(manifests.len(), "skipped object"));
            Unchecked { count: manifests.len(), line }
        })
    }

    /// How to have each kind judged.
    pub fn advice(&self, described: &CustomKinds) -> Vec<InputError> {
        let mut notes = Vec::new();
        for ((group, kind), manifests) in &self.suspects {
            if let Some(meant) = meant_kind(group, kind) {
                let note = format!("skipped the kind {kind}. Did you mean {meant}?");
                notes.extend(manifests.iter().map(|manifest| manifest.error_at("kind", &note)));
            } else if kind.is_empty() {
                let note = "skipped an object that has no kind";
                notes.extend(manifests.iter().map(|manifest| manifest.error_at("", note)));
            } else if let Some(first) = manifests.first() {
                let is_near = |own: &CustomKind| !own.is_well_known && own.kind.eq_ignore_ascii_case(kind);
                let flags = flags_for(group, kind, manifests);
                let way = if described.iter().any(is_near) {
                    format!("give its group and kind exactly, as {group}/{kind}")
                } else if let Some(way) = way_to_check(group, kind) {
                    way.into()
                } else if flags.is_empty() {
                    DESCRIBE_PODS.into()
                } else {
                    format!("add {}", flags.join(" "))
                };
                notes.push(first.error_at("kind", format!("skipped a {kind}. To check it, {way}")));
            }
        }
        notes
    }
}

/// The built-in kind that this one may be a misspelling of.
fn meant_kind(group: &str, kind: &str) -> Option<&'static str> {
    if group.contains('.') { None } else { nearest(kind, BUILT_IN.iter().map(|known| known.name)) }
}

/// `None` unless the kind is one of the deploying kinds.
fn way_to_check(group: &str, kind: &str) -> Option<&'static str> {
    DEPLOYING_KINDS.iter().find(|(known, kinds, _)| *known == group && kinds.contains(&kind)).map(|(.., way)| *way)
}

fn may_make_pods(group: &str, kind: &str, object: &Value) -> bool {
    if kind.is_empty() || !group.contains('.') {
        return object.at("spec.template.spec.containers").is_array();
    }
    let is_about_pods = GROUPS_ABOUT_PODS.iter().any(|suffix| group.ends_with(suffix));
    way_to_check(group, kind).is_some() || !is_about_pods && has_pod_field(&object["spec"])
}

fn has_pod_field(value: &Value) -> bool {
    let is_pod_field = |(name, field): (&String, &Value)| match name.as_str() {
        "containers" | "tolerations" | "topologySpreadConstraints" => field.items().iter().any(Value::is_object),
        "podTemplate" | "podTemplateSpec" | "affinity" | "container" => field.is_object(),
        "resources" => {
            let mut sizes = field["requests"].entries().chain(field["limits"].entries());
            sizes.any(|(resource, _)| resource != "storage")
        }
        "replicas" | "minReplicas" | "instances" | "cores" => field.is_number(),
        "chart" => field.is_string() || field.is_object(),
        // A nodeSelector with these keys selects nodes for something other than a pod.
        "nodeSelector" => field.is_object() && field["matchLabels"].is_null() && field["matchExpressions"].is_null(),
        _ => false,
    };
    value.entries().any(|entry| is_pod_field(entry) || has_pod_field(entry.1))
        || value.items().iter().any(has_pod_field)
}

/// One flag for each pod template that any of these objects has.
fn flags_for(group: &str, kind: &str, manifests: &[&Manifest]) -> Vec<String> {
    let mut flags = BTreeMap::new();
    for manifest in manifests {
        for path in pod_templates(&manifest.object).into_iter().filter(is_plain) {
            let Some((_, parent)) = path.0.split_last() else { continue };
            let replicas = PathPattern(parent.to_vec()).then(&[PatternStep::Field("replicas".into())]);
            let has_count = replicas.find(&manifest.object, 1).iter().any(|(_, count)| count.is_number());
            let count: &mut Option<String> = flags.entry(for_each_item(&path)).or_default();
            if has_count || parent.len() == 1 {
                *count = Some(for_each_item(&replicas));
            }
        }
    }
    let flag = |(template, replicas): (String, Option<String>)| {
        let paths = replicas.map_or(template.clone(), |replicas| format!("{template}:{replicas}"));
        let quote = if paths.contains('[') { "'" } else { "" };
        format!("--workload-kind {quote}{group}/{kind}:{paths}{quote}")
    };
    flags.into_iter().map(flag).collect()
}

/// Whether the path can go into a shell's command as it is.
fn is_plain(path: &PathPattern) -> bool {
    path.0
        .iter()
        .all(|step| !matches!(step, PatternStep::Field(name) if !name.bytes().all(|byte| byte.is_ascii_alphanumeric())))
}

fn for_each_item(path: &PathPattern) -> String {
    let step = |step: &PatternStep| if let PatternStep::Index(_) = step { PatternStep::Each } else { step.clone() };
    PathPattern(path.0.iter().map(step).collect()).to_path().into()
}
