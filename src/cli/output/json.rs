//! `-o json` of `check` and `audit`, and the parts that the JSON of the other commands shares with it.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::audit::AuditSummary;
use super::{CheckResult, Checked, texts};
use crate::audit::tally::standing_of;
use crate::model::edit::as_json_patch;
use crate::model::finding::clean;
use crate::model::{Finding, Fix, Owner, RawWorkload};
use crate::source::folder::shown;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CheckJson<'a> {
    results: Vec<WorkloadJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    errors: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_judged: Vec<String>,
    #[serde(skip_serializing_if = "<[&str]>::is_empty")]
    checked_without: &'a [&'a str],
    #[serde(flatten)]
    audit: Option<&'a AuditSummary<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WorkloadJson<'a> {
    #[serde(flatten)]
    identity: Identity<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rendered_from: Option<String>,
    allowed: bool,
    verdict: &'a str,
    replicas: u64,
    placed: usize,
    placements: BTreeMap<&'a str, usize>,
    feasible_nodes: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unknown_because: Option<String>,
    findings: Vec<FindingJson<'a>>,
}

/// The keys that say which workload a result is about.
#[derive(Serialize)]
pub struct Identity<'a> {
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<&'a str>,
    /// The custom resource that a user has to edit in place of the workload.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "serialize_owner")]
    pub owner: Option<Owner>,
}

/// Only `check` and `audit` give the keys after `fixes`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FindingJson<'a> {
    id: String,
    rule: &'a str,
    action: &'a str,
    path: String,
    message: &'a str,
    help: String,
    fixes: Vec<FixJson<'a>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    would_be_denied: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    softened: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    policy: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    requirement: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stored: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<Location<'a>>,
}

#[derive(Serialize)]
struct FixJson<'a> {
    title: &'a str,
    safety: &'a str,
    patch: Value,
    verdict: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
}

#[derive(Serialize)]
struct Location<'a> {
    file: &'a str,
    line: usize,
    column: usize,
}

impl<'a> Identity<'a> {
    pub fn of(workload: &'a RawWorkload) -> Self {
        let RawWorkload { kind_name: kind, namespace, .. } = *workload;
        Self { kind, namespace, name: workload.name(), group: workload.group_name(), owner: workload.custom_owner() }
    }

    /// The object `fields`, with the keys of the identity added.
    pub fn with(&self, fields: Value) -> Value {
        with_present(fields, json!(self))
    }
}

fn serialize_owner<S: Serializer>(owner: &Option<Owner>, serializer: S) -> Result<S::Ok, S::Error> {
    owner.as_ref().map(|owner| json!({"kind": owner.kind.as_str(), "name": owner.name.as_str()})).serialize(serializer)
}

/// The object `always`, with each key of the object `optional` that is not null.
pub fn with_present(mut always: Value, optional: Value) -> Value {
    if let (Value::Object(always), Value::Object(optional)) = (&mut always, optional) {
        always.extend(optional.into_iter().filter(|(_, value)| !value.is_null()));
    }
    always
}

impl<'a> FindingJson<'a> {
    pub fn brief(finding: &'a Finding) -> Self {
        Self::with_commands(finding, |_| None)
    }

    pub fn with_commands(finding: &'a Finding, command: impl Fn(&Fix) -> Option<String>) -> Self {
        let Finding { rule, key, action, message, .. } = finding;
        let fixes = finding.fixes.iter().map(|fix| FixJson {
            title: &fix.title,
            safety: fix.safety.into_str(),
            patch: as_json_patch(&fix.operations),
            verdict: fix.verdict.into_str(),
            command: command(fix),
        });
        let (help, fixes) = (finding.advice(), fixes.collect());
        let id = if key.is_empty() { rule.to_string() } else { clean(&format!("{rule}/{key}")) };
        Self {
            id,
            rule,
            action: action.into_str(),
            path: finding.shown_path(),
            message,
            help,
            fixes,
            ..Self::default()
        }
    }
}

pub fn render(results: &CheckResult) -> String {
    let output = CheckJson {
        results: results.checked.iter().map(|checked| result(results, checked)).collect(),
        errors: texts(&results.errors),
        warnings: texts(&results.warnings),
        not_judged: results.not_judged(),
        checked_without: &results.unlisted,
        audit: results.audit.as_ref(),
    };
    serde_json::to_string_pretty(&output).unwrap_or_default() + "\n"
}

fn result<'a>(results: &CheckResult, checked: &'a Checked) -> WorkloadJson<'a> {
    let Checked { workload, cluster, report, .. } = checked;
    let mut feasible_nodes: Vec<_> = report.feasible_nodes.ones().map(|node| cluster.nodes.name(node)).collect();
    feasible_nodes.sort_unstable();
    let findings = report.findings.iter().map(|finding| FindingJson {
        would_be_denied: finding.would_be_denied,
        softened: finding.softened.map(Into::into),
        note: finding.note.as_deref(),
        policy: finding.policy.as_ref().map(|link| link.name.as_str()),
        requirement: finding.policy.as_ref().and_then(|link| link.requirement),
        stored: if results.audit.is_some() { standing_of(finding).map(Into::into) } else { None },
        location: checked.source_of(finding).map(|(file, range)| {
            let (line, column) = file.position(range.start);
            Location { file: &file.name, line, column }
        }),
        ..FindingJson::with_commands(finding, |fix| results.command(checked, fix))
    });
    WorkloadJson {
        identity: Identity::of(workload),
        rendered_from: checked.manifest.and_then(|manifest| manifest.rendered_from.as_deref()).map(shown),
        allowed: report.is_allowed(),
        verdict: report.verdict.into_str(),
        replicas: report.replicas,
        placed: report.placements.len(),
        placements: checked.placements(),
        feasible_nodes,
        summary: report.summary.as_deref(),
        unknown_because: report.not_judged.as_ref().map(ToString::to_string),
        findings: findings.collect(),
    }
}
