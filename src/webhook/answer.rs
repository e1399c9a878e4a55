//! An answer, and the AdmissionReview that carries it.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde_json::{Value, json};

use super::request::Review;
use crate::model::text::{count, printable, truncated};
use crate::model::{Action, Category, Finding, Verdict};
use crate::review::Report;
use crate::rules::apply_order::APPLY_FIRST;

/// The API server cuts warnings short once they total 4096 characters, its own and other webhooks' included.
const MAX_WARNING_CHARS: usize = 3000;
const MAX_DENIALS_SHOWN: usize = 30;

impl Review<'_> {
    pub fn reply(&self, answer: &Answer) -> Vec<u8> {
        let denial = answer.denial();
        let response = Response {
            uid: &self.request.uid,
            allowed: denial.is_none(),
            status: denial.map(|message| json!({"code": 403, "reason": "Forbidden", "message": message})),
            warnings: answer.warnings(),
            audit_annotations: answer.audit_annotations(),
            patch_type: answer.patch.as_ref().map(|_| "JSONPatch"),
            patch: answer.patch.as_ref().map(|patch| BASE64_STANDARD.encode(patch)),
        };
        serde_json::to_vec(&Reply { api_version: &self.api_version, kind: &self.kind, response }).unwrap_or_default()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Reply<'a> {
    api_version: &'a str,
    kind: &'a str,
    response: Response<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    audit_annotations: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
}

/// The webhook's answer, whose default allows the request and says nothing.
#[derive(Default)]
pub struct Answer {
    /// For metrics: a built-in kind's name, or `custom`. `None` if the object was not judged.
    pub kind: Option<&'static str>,
    pub verdict: Option<Verdict>,
    pub unknown_because: Option<String>,
    pub findings: Vec<Finding>,
    pub summary: Option<String>,
    pub may_be_out_of_order: bool,
    /// Warnings that belong to no rule.
    pub advice: Vec<String>,
    pub patch: Option<String>,
    /// In audit mode, a patch was left out.
    pub withholds_patch: bool,
}

impl Answer {
    /// An answer with the findings of every group, and the verdict of the group that fares worst.
    pub fn of_reports(kind: &'static str, mut reports: Vec<Report>) -> Self {
        reports.sort_by_key(|report| (report.is_allowed(), report.verdict));
        let worst = reports.first();
        Self {
            kind: Some(kind),
            verdict: Some(worst.map_or(Verdict::Unknown, |report| report.verdict)),
            unknown_because: worst.and_then(|report| report.not_judged.as_ref()).map(ToString::to_string),
            summary: worst.and_then(|report| report.summary.clone()),
            may_be_out_of_order: reports.iter().any(|report| report.may_be_out_of_order),
            findings: reports.into_iter().flat_map(|report| report.findings).collect(),
            ..Self::default()
        }
    }

    /// The denials of an object all have the same fix, so only the first gives it.
    fn lines(&self, action: Action) -> impl Iterator<Item = String> {
        let findings = self.findings.iter().filter(move |finding| finding.action == action);
        findings.enumerate().map(|(position, finding)| {
            let sentence = if position == 0 { finding.sentence() } else { finding.sentence_ending_in(&finding.help) };
            format!("{sentence} [{}]", finding.rule)
        })
    }

    fn denial(&self) -> Option<String> {
        let mut lines: Vec<_> = self.lines(Action::Deny).collect();
        let left_out = lines.split_off(lines.len().min(MAX_DENIALS_SHOWN)).len();
        if left_out > 0 {
            lines.push(format!("And {}.", count(left_out, "more error")));
        }
        let is_about_placement =
            self.findings.iter().any(|finding| finding.action == Action::Deny && finding.category != Category::Policy);
        if is_about_placement {
            lines.extend(self.summary.as_deref().map(|summary| printable(summary).into_owned()));
        }
        if self.may_be_out_of_order {
            lines.push(format!(
                "Its release may have a PlacementPolicy, NodeTemplate or NodePool that would cure this. {APPLY_FIRST}"
            ));
        }
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let mut chars = 0;
        let mut left_out = 0;
        for line in self.advice.iter().cloned().chain(self.lines(Action::Warn)) {
            let line = truncated(&line, MAX_WARNING_CHARS / 2).into_owned();
            chars += line.chars().count();
            if chars <= MAX_WARNING_CHARS { warnings.push(line) } else { left_out += 1 }
        }
        if left_out > 0 {
            warnings.push(format!("And {}; `placement-guard check` shows them all.", count(left_out, "more warning")));
        }
        warnings
    }

    fn audit_annotations(&self) -> Option<Value> {
        if self.withholds_patch {
            return Some(json!({"defaults": "not applied, in audit mode"}));
        }
        if self.findings.is_empty() {
            return None;
        }
        let line = |finding: &Finding| format!("{} ({}): {}", finding.rule, finding.action.into_str(), finding.message);
        let findings: Vec<_> = self.findings.iter().map(line).collect();
        let verdict = self.verdict.unwrap_or(Verdict::Unknown).into_str();
        let mut annotations =
            json!({"verdict": verdict, "findings": truncated(&findings.join(" "), MAX_WARNING_CHARS)});
        let spared = |finding: &Finding| Some(format!("{}={}", finding.rule, finding.spared_by()?.into_str()));
        let spared: BTreeSet<_> = self.findings.iter().filter_map(spared).collect();
        if !spared.is_empty() {
            annotations["would-be-denied"] = Vec::from_iter(spared).join(",").into();
        }
        Some(annotations)
    }

    pub fn decision(&self) -> &'static str {
        match self.findings.iter().map(|finding| finding.action).max() {
            Some(action) => action.into_str(),
            None if self.withholds_patch => "audit",
            None if self.patch.is_some() => "patch",
            None => "allow",
        }
    }
}
