//! `-o sarif`: SARIF 2.1.0, for code scanning.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::json::with_present;
use super::place::AnnotationPlace;
use super::{CheckResult, Checked, texts};
use crate::model::{Action, Finding, Fix};
use crate::rules;
use crate::source::yaml::editor::Splice;

const IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn level(action: Action) -> &'static str {
    match action {
        Action::Deny => "error",
        Action::Warn => "warning",
        Action::Audit | Action::Ignore => "note",
    }
}

pub fn render(results: &CheckResult) -> String {
    let rules = rules::ALL.iter().map(|rule| {
        json!({
            "id": rule.id,
            "shortDescription": message(rule.summary),
            "fullDescription": message(rule.explanation),
            "help": message(rule.explanation),
            "defaultConfiguration": {"level": level(rule.default)},
        })
    });
    let findings = results.findings().map(|(checked, finding)| result(checked, finding));
    let not_judged = results.not_judged().iter().map(|line| format!("not judged: {line}")).collect();
    let mut notifications = Vec::new();
    for (level, lines) in
        [("error", texts(&results.errors)), ("warning", texts(&results.warnings)), ("warning", not_judged)]
    {
        notifications.extend(lines.iter().map(|line| json!({"level": level, "message": message(line)})));
    }
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "placement-guard", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Vec<_>>()}},
            "invocations": [{"executionSuccessful": results.errors.is_empty(), "toolExecutionNotifications": notifications}],
            "columnKind": "unicodeCodePoints",
            "results": findings.collect::<Vec<_>>(),
        }],
    });
    format!("{log:#}\n")
}

/// A single brace starts a placeholder, and `[text](address)` is a link. Not every viewer takes the backslashes out
/// again, so the brackets of a path such as `tolerations[0]` are escaped only where the text could make one.
fn message(text: &str) -> Value {
    let mut text = text.replace('{', "{{").replace('}', "}}");
    if text.contains("](") {
        text = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    }
    json!({"text": text})
}

/// A path that is not under the working folder takes a scheme.
fn uri(path: &str) -> String {
    let encoded = utf8_percent_encode(path, IN_URI).to_string();
    if Path::new(path).is_absolute() { format!("file:///{}", encoded.trim_start_matches('/')) } else { encoded }
}

fn result(checked: &Checked, finding: &Finding) -> Value {
    let AnnotationPlace { path, line, extent } = AnnotationPlace::of(checked, finding);
    let region = match extent {
        Some((column, end_line, end_column)) => {
            json!({"startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column})
        }
        None => json!({"startLine": line}),
    };
    let location = json!({
        "logicalLocations": [{"fullyQualifiedName": checked.qualified_name(), "kind": "resource"}],
        "physicalLocation": {"artifactLocation": {"uri": uri(&path)}, "region": region},
    });
    let always = json!({"ruleId": finding.rule, "level": level(finding.action), "message": message(&finding.sentence()), "locations": [location]});
    let fixes = Vec::from_iter(finding.fixes.iter().filter_map(|one| fix(checked, &path, one)));
    with_present(always, json!({"fixes": (!fixes.is_empty()).then_some(fixes)}))
}

/// A fix in SARIF is an edit of a file, so there is none for what `--fix` leaves alone.
fn fix(checked: &Checked, path: &str, fix: &Fix) -> Option<Value> {
    let manifest = checked.manifest?;
    let Splice { range, text } = manifest.edit(fix).ok()?.narrowed(&manifest.file.text);
    let ((line, column), (end_line, end_column)) =
        (manifest.file.position(range.start), manifest.file.position(range.end));
    let replacement = json!({
        "deletedRegion": {"startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column},
        "insertedContent": {"text": text},
    });
    Some(json!({
        "description": message(&fix.title),
        "artifactChanges": [{"artifactLocation": {"uri": uri(path)}, "replacements": [replacement]}],
        "properties": {"safety": fix.safety.into_str()},
    }))
}
