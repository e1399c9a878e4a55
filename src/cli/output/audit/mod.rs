//! The text of `audit`: the findings, a table of them, and what an administrator has to do.

mod summary;

use std::collections::{BTreeMap, BTreeSet};

pub use self::summary::AuditSummary;
use super::CheckResult;
use super::text::{YELLOW, diagnostic, tally};
use crate::audit::tally::{ExceptionState, standing_of};
use crate::model::text::{count, printable};
use crate::model::{Action, Finding, Standing};
use crate::review::denials::DenialsOff;

/// A longer cell pushes the rest of its own row aside.
const MAX_COLUMN_WIDTH: usize = 64;
const NO_POLICY: &str = "(none)";

/// The findings, then how many workloads each rule concerns in each namespace.
pub fn by_namespace(results: &CheckResult) -> String {
    let mut out = String::new();
    let mut rows = BTreeMap::<_, [usize; 3]>::new();
    for checked in &results.checked {
        let mut strictest = BTreeMap::new();
        for finding in &checked.report.findings {
            out += &diagnostic(results, checked, finding, None);
            let action = strictest.entry(finding.rule).or_insert(finding.action);
            *action = finding.action.max(*action);
        }
        for (rule, action) in strictest {
            let column = (Action::Deny as usize - action as usize).min(2);
            rows.entry((checked.workload.namespace, rule)).or_default()[column] += 1;
        }
    }
    let rows = rows.iter().map(|((namespace, rule), counts)| row(&[namespace, rule], counts));
    out + &table(&["NAMESPACE", "RULE", "DENY", "WARN", "AUDIT"], 2, rows) + &ending(results)
}

/// The findings of each policy, then how many workloads each of its requirements concerns, and in which way.
pub fn by_policy(results: &CheckResult) -> String {
    let mut findings: Vec<_> = results.findings().collect();
    let mut rows = BTreeMap::<_, [usize; 4]>::new();
    for checked in &results.checked {
        let mut gravest = BTreeMap::new();
        for finding in &checked.report.findings {
            let what = finding.policy.as_ref().and_then(|link| link.requirement).unwrap_or(finding.rule);
            let column = gravest.entry((policy_of(finding), what, checked.workload.namespace)).or_insert(usize::MAX);
            *column = column_of(finding).min(*column);
        }
        for (key, column) in gravest {
            rows.entry(key).or_default()[column] += 1;
        }
    }
    findings.sort_by_key(|(_, finding)| policy_of(finding));
    let out: String =
        findings.into_iter().map(|(checked, finding)| diagnostic(results, checked, finding, None)).collect();
    let header = ["POLICY", "REQUIREMENT OR RULE", "NAMESPACE", "STRANDED", "GRANDFATHERED", "WARNED", "EXCEPTED"];
    let rows = rows.iter().map(|((policy, what, namespace), counts)| row(&[policy, what, namespace], counts));
    out + &table(&header, 3, rows) + &ending(results)
}

fn policy_of(finding: &Finding) -> &str {
    finding.policy.as_ref().map_or(NO_POLICY, |link| &link.name)
}

fn column_of(finding: &Finding) -> usize {
    match standing_of(finding) {
        Some(Standing::Refused | Standing::Stranded) => 0,
        Some(Standing::Tolerated) => 1,
        None if finding.is_excepted() => 3,
        None => 2,
    }
}

fn row(names: &[&str], counts: &[usize]) -> Vec<String> {
    names.iter().map(|name| printable(name).into_owned()).chain(counts.iter().map(usize::to_string)).collect()
}

/// The first `names` columns are text, and the rest numbers. A table without rows is left out.
fn table(header: &[&str], names: usize, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = std::iter::once(row(header, &[])).chain(rows).collect();
    if rows.len() == 1 {
        return String::new();
    }
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count().min(MAX_COLUMN_WIDTH)).max();
    let widths: Vec<usize> = (0..header.len()).filter_map(width).collect();
    let mut out = String::new();
    for row in &rows {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            if column < names { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
        });
        out += cells.collect::<Vec<_>>().join("  ").trim_end();
        out.push('\n');
    }
    out + "\n"
}

fn ending(results: &CheckResult) -> String {
    let Some(summary) = &results.audit else { return tally(results) };
    let parts = [policies(summary), exceptions(summary), operators(summary), denials(&summary.denials_off)];
    parts.concat() + &standings(summary) + &tally(results)
}

fn policies(summary: &AuditSummary) -> String {
    let rows = summary.policies.iter().map(|one| {
        let counts = [one.counts.matched, one.counts.violations, one.counts.excepted, one.counts.stranded];
        row(&[one.name, if one.trial { "on trial" } else { "in force" }], &counts)
    });
    table(&["POLICY", "STATE", "WORKLOADS", "VIOLATIONS", "EXCEPTED", "STRANDED"], 2, rows)
}

/// A table of only the exceptions that someone should look at.
fn exceptions(summary: &AuditSummary) -> String {
    let notable = summary.exceptions.iter().filter(|one| one.state != ExceptionState::Active.into_str());
    let rows =
        notable.map(|one| row(&[one.policy, &one.covers, one.state, one.expires.unwrap_or("never"), one.reason], &[]));
    table(&["POLICY", "EXCEPTION FOR", "STATE", "EXPIRES", "REASON"], 5, rows)
}

fn operators(summary: &AuditSummary) -> String {
    let mut out = String::new();
    let mut users = BTreeSet::new();
    for operator in summary.operators.iter().filter(|operator| operator.listed != Some(true)) {
        let whose = if operator.users.is_empty() {
            "That user could not be found, which takes a live cluster and permission to list roles and their bindings. \
            It is system:serviceaccount:NAMESPACE:NAME, after the ServiceAccount of the operator's pod."
                .into()
        } else {
            format!("By its roles, that is {}.", operator.users.join(" or "))
        };
        let line = format!(
            "a policy denies what the operator of {}.{} creates, unless its user is in the chart's controllerUsers. {whose}",
            operator.kind, operator.group
        );
        out += &format!("{YELLOW}operator{YELLOW:#}: {}\n\n", printable(&line));
        users.extend(operator.users.iter().map(|user| serde_json::Value::from(user.as_str()).to_string()));
    }
    if !users.is_empty() {
        let values = format!("controllerUsers: [{}]", Vec::from_iter(users).join(", "));
        out += &format!("Once you have checked them, add these to the chart's values:\n{}\n\n", printable(&values));
    }
    out
}

fn denials(reasons: &[DenialsOff]) -> String {
    if reasons.is_empty() {
        return "Scheduling denials are on: every node that can be added is known.\n".into();
    }
    let line = |off: &DenialsOff| {
        let sentences = format!("{}. {}", off.cause, off.remedy);
        format!("{YELLOW}Scheduling denials are off{YELLOW:#}: {}\n", printable(sentences.trim_end()))
    };
    reasons.iter().map(line).collect()
}

/// The last line has the one count of stranded workloads, which includes those whose next pod is refused.
fn standings(summary: &AuditSummary) -> String {
    let mut out = String::new();
    for (standing, meaning) in [
        (Standing::Tolerated, "Grandfathered, so only a new copy or a worse update is denied"),
        (Standing::Refused, "Stranded because a policy refuses the next pod"),
    ] {
        let workloads = summary.denied.iter().filter(|one| **one == standing).count();
        if workloads > 0 {
            out += &format!("{meaning}: {}.\n", count(workloads, "workload"));
        }
    }
    out
}
