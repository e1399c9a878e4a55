//! `what-if -o json`.

use serde_json::{Value, json};

use super::Report;
use super::scenarios::Named;
use crate::what_if::Answer;
use crate::what_if::results::{Outcome, WorkloadResult};
use crate::what_if::usage::{Fill, RESOURCES};

pub fn render(report: &Report) -> String {
    let results = report.answers.iter().flat_map(|(named, answer)| answer.results.iter().map(|one| result(named, one)));
    let scenarios = report.answers.iter().map(|(named, answer)| scenario(named, answer));
    let mut output = json!({"results": Value::from_iter(results), "scenarios": Value::from_iter(scenarios)});
    if !report.not_judged.is_empty() {
        output["notJudged"] = json!(report.not_judged);
    }
    if let Some(time) = report.taken_at {
        output["takenAt"] = humantime::format_rfc3339_seconds(time).to_string().into();
    }
    format!("{output:#}\n")
}

fn result(named: &Named, result: &WorkloadResult) -> Value {
    let subject = &result.subject;
    let findings = result.findings.iter().map(|(_, finding)| {
        json!({"rule": finding.rule, "action": finding.action.as_str(), "path": finding.path, "message": finding.message, "help": finding.help})
    });
    let mut value = json!({
        "scenario": named.name,
        "kind": subject.kind.as_str(),
        "namespace": subject.namespace.as_str(),
        "name": subject.name.as_str(),
        "outcome": result.outcome.as_str(),
        "pods": Value::from_iter(result.pods.iter().map(|name| name.as_str())),
        "findings": Value::from_iter(findings),
    });
    if let Some(group) = &subject.group {
        value["group"] = group.as_str().into();
    }
    if let Some(owner) = &result.owner {
        value["owner"] = json!({"kind": owner.kind.as_str(), "name": owner.name.as_str()});
    }
    if let Some(reason) = &result.unknown_because {
        value["unknownBecause"] = reason.as_str().into();
    }
    value
}

fn scenario(named: &Named, answer: &Answer) -> Value {
    let percents = |fill: Fill| json!({"before": fill.percent(fill.before), "after": fill.percent(fill.after)});
    let requested = RESOURCES.into_iter().zip(answer.usage.total.map(percents));
    json!({
        "scenario": named.name,
        "outcome": answer.results.first().map_or(Outcome::Moves, |worst| worst.outcome).as_str(),
        "nodes": named.scenario.nodes.count_ones(..),
        "remainingNodes": answer.usage.nodes,
        "percentRequested": Value::from_iter(requested),
    })
}
