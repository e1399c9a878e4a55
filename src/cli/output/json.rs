//! `-o json`: one result for each workload.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::audit::Summary;
use super::{Checked, Results, texts};
use crate::model::finding::{Softening, Standing};
use crate::model::workload::RawWorkload;
use crate::source::folder::shown;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Output<'a> {
    results: Vec<WorkloadResult<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    errors: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_judged: Vec<String>,
    #[serde(skip_serializing_if = "<[&str]>::is_empty")]
    checked_without: &'a [&'a str],
    #[serde(flatten)]
    audit: Option<&'a Summary<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WorkloadResult<'a> {
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<Value>,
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
    findings: Vec<FindingResult<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FindingResult<'a> {
    rule: &'a str,
    action: &'a str,
    path: &'a str,
    message: &'a str,
    help: &'a str,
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
struct Location<'a> {
    file: &'a str,
    line: usize,
    column: usize,
}

pub fn render(results: &Results) -> String {
    let output = Output {
        results: results.checked.iter().map(result).collect(),
        errors: texts(&results.errors),
        warnings: texts(&results.warnings),
        not_judged: results.not_judged(),
        checked_without: &results.unlisted,
        audit: results.audit.as_ref(),
    };
    serde_json::to_string_pretty(&output).unwrap_or_default() + "\n"
}

fn result<'a>(checked: &'a Checked) -> WorkloadResult<'a> {
    let Checked { workload, cluster, report, .. } = checked;
    let mut feasible_nodes: Vec<_> = report.feasible_nodes.ones().map(|node| cluster.nodes.name(node)).collect();
    feasible_nodes.sort_unstable();
    let findings = report.findings.iter().map(|finding| FindingResult {
        rule: finding.rule,
        action: finding.action.as_str(),
        path: &finding.path,
        message: &finding.message,
        help: &finding.help,
        would_be_denied: finding.would_be_denied,
        softened: finding.softened.map(Softening::as_str),
        note: finding.note.as_deref(),
        policy: finding.policy.as_ref().map(|link| link.name.as_str()),
        requirement: finding.policy.as_ref().and_then(|link| link.requirement),
        stored: finding.standing.map(Standing::as_str),
        location: checked.source_of(finding).map(|(file, range)| {
            let (line, column) = file.position(range.start);
            Location { file: &file.name, line, column }
        }),
    });
    WorkloadResult {
        kind: workload.kind_name,
        namespace: workload.namespace,
        name: workload.name(),
        group: workload.group_name(),
        owner: owner(workload),
        rendered_from: checked.manifest.and_then(|manifest| manifest.rendered_from.as_deref()).map(shown),
        allowed: report.is_allowed(),
        verdict: report.verdict.as_str(),
        replicas: report.replicas,
        placed: report.placements.len(),
        placements: checked.placements(),
        feasible_nodes,
        summary: report.summary.as_deref(),
        unknown_because: report.not_judged.as_ref().map(ToString::to_string),
        findings: findings.collect(),
    }
}

/// The custom resource that a user has to edit in its place.
pub fn owner(workload: &RawWorkload) -> Option<Value> {
    workload.custom_owner().map(|owner| json!({"kind": owner.kind.as_str(), "name": owner.name.as_str()}))
}
