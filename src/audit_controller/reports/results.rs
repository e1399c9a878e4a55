//! A workload's results in a report, which has the same fields in both APIs.

use serde_json::{Value, json};

use crate::audit_controller::NAME;
use crate::audit_controller::pass::AuditedObject;
use crate::model::{Category, Finding, Standing, Verdict};

/// The rule of the result which says that a workload can be scheduled, or was not judged.
const OVERALL_RULE: &str = "unschedulable";

pub fn of(entry: &AuditedObject) -> Vec<Value> {
    let result = |policy: &str, rule: &str, result: &str, message: &str| {
        json!({
            "source": NAME,
            "category": "Placement",
            "policy": policy,
            "rule": rule,
            "result": result,
            "message": message,
            "resources": [entry.reference],
            "scored": true,
        })
    };
    let mut results = Vec::new();
    for finding in &entry.findings {
        let link = finding.policy.as_ref();
        let rule = link.and_then(|link| link.requirement).unwrap_or(finding.rule);
        let mut one = result(link.map_or(NAME, |link| &link.name), rule, outcome(finding), &finding.sentence());
        one["severity"] = severity(finding).into();
        one["properties"] = properties(finding);
        results.push(one);
    }
    let is_owed_to = |finding: &Finding, name: &str| finding.policy.as_ref().is_some_and(|link| link.name == name);
    for name in entry.policies.iter().filter(|name| entry.findings.iter().all(|finding| !is_owed_to(finding, name))) {
        results.push(result(name, "policy", "pass", "It breaks no requirement."));
    }
    let is_held = |finding: &Finding| finding.category.keeps_pods_from_running() && !finding.is_on_trial();
    if let Some(reason) = &entry.not_judged {
        results.push(result(NAME, OVERALL_RULE, "skip", &format!("It was not judged: {reason}.")));
    } else if entry.verdicts.iter().all(|verdict| *verdict == Verdict::Fits) && !entry.findings.iter().any(is_held) {
        results.push(result(NAME, OVERALL_RULE, "pass", "Its pods can be scheduled."));
    }
    results
}

fn outcome(finding: &Finding) -> &'static str {
    if finding.is_excepted() && finding.standing != Some(Standing::Refused) {
        "skip"
    } else if !finding.is_on_trial()
        && (finding.strands || finding.is_denial_if_enforced() || finding.category == Category::Policy)
    {
        "fail"
    } else {
        "warn"
    }
}

fn severity(finding: &Finding) -> &'static str {
    if finding.strands {
        "high"
    } else if finding.is_denial_if_enforced() {
        "medium"
    } else {
        "low"
    }
}

fn properties(finding: &Finding) -> Value {
    let path = finding.shown_path();
    let all = [
        ("action", Some(finding.action.into_str())),
        ("path", Some(path.as_str()).filter(|path| !path.is_empty())),
        ("softened", finding.softened.map(Into::into)),
        ("stored", finding.standing.map(Into::into)),
    ];
    all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}
