//! `what-if -o json`.

use serde_json::{Value, json};

use super::scenarios::NamedScenario;
use super::{WhatIfResult, worst};
use crate::cli::output::json::{FindingJson, Identity, with_present};
use crate::what_if::ScenarioResult;
use crate::what_if::results::{Subject, WorkloadResult};
use crate::what_if::usage::{Fill, RESOURCES};

pub fn render(report: &WhatIfResult) -> Value {
    let results = report.answers.iter().flat_map(|(named, answer)| answer.results.iter().map(|one| result(named, one)));
    let scenarios = report.answers.iter().map(|(named, answer)| scenario(named, answer));
    let optional = json!({
        "notJudged": (!report.not_judged.is_empty()).then_some(&report.not_judged),
        "takenAt": report.taken_at,
    });
    with_present(json!({"results": Value::from_iter(results), "scenarios": Value::from_iter(scenarios)}), optional)
}

fn result(named: &NamedScenario, result: &WorkloadResult) -> Value {
    let Subject { kind, namespace, name, group } = &result.subject;
    let always = json!({
        "scenario": named.name,
        "outcome": result.outcome.into_str(),
        "pods": Value::from_iter(result.pods.iter().map(|name| name.as_str())),
        "findings": Vec::from_iter(result.findings.iter().map(|(_, finding)| FindingJson::brief(finding))),
    });
    let identity = Identity { kind, namespace, name, group: group.as_deref(), owner: result.owner.clone() };
    identity.with(with_present(always, json!({"unknownBecause": result.unknown_because})))
}

fn scenario(named: &NamedScenario, answer: &ScenarioResult) -> Value {
    let percents = |fill: Fill| json!({"before": fill.percent(fill.before), "after": fill.percent(fill.after)});
    let requested = RESOURCES.into_iter().zip(answer.usage.total.map(percents));
    json!({
        "scenario": named.name,
        "outcome": worst(answer).into_str(),
        "nodes": named.scenario.nodes.count_ones(..),
        "remainingNodes": answer.usage.nodes,
        "percentRequested": Value::from_iter(requested),
    })
}
