//! The AdmissionReview around a request and its answer.
//!
//! The objects stay unparsed here, so that one which cannot be understood still gets an answer with its uid.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::model::finding::{Action, Finding, Verdict};
use crate::model::text::{count, truncated};

/// The API server cuts warnings short once they total 4096 characters, its own and other webhooks' included.
const MAX_WARNING_CHARS: usize = 3000;
const MAX_DENIALS_SHOWN: usize = 30;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Review<'a> {
    #[serde(borrow)]
    api_version: Cow<'a, str>,
    #[serde(borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    pub request: AdmissionRequest<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionRequest<'a> {
    #[serde(borrow)]
    pub uid: Cow<'a, str>,
    #[serde(borrow, default)]
    pub kind: Type<'a>,
    #[serde(borrow, default)]
    pub resource: Type<'a>,
    pub sub_resource: Option<Cow<'a, str>>,
    pub name: Option<Cow<'a, str>>,
    pub namespace: Option<Cow<'a, str>>,
    #[serde(borrow, default)]
    pub operation: Cow<'a, str>,
    pub user_info: Option<UserInfo>,
    #[serde(borrow)]
    pub object: Option<&'a RawValue>,
    #[serde(borrow)]
    pub old_object: Option<&'a RawValue>,
}

/// A kind or a resource.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Type<'a> {
    #[serde(borrow)]
    pub group: Cow<'a, str>,
    #[serde(borrow)]
    pub version: Cow<'a, str>,
    #[serde(borrow, alias = "resource")]
    pub kind: Cow<'a, str>,
}

#[derive(Default, Deserialize)]
pub struct UserInfo {
    pub username: Option<String>,
    pub groups: Option<Vec<String>>,
}

impl<'a> Review<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self, String> {
        let review: Self =
            serde_json::from_slice(body).map_err(|error| truncated(&error.to_string(), 200).into_owned())?;
        let is_review = review.kind == "AdmissionReview"
            && review.api_version.starts_with("admission.k8s.io/")
            && !review.request.uid.is_empty();
        if is_review {
            Ok(review)
        } else {
            Err("it needs that kind, an admission.k8s.io apiVersion and a request with a uid".into())
        }
    }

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

/// The default allows, and says nothing.
#[derive(Default)]
pub struct Answer {
    /// For metrics: a built-in kind's name, or `custom`. `None` if the object was not judged.
    pub kind: Option<&'static str>,
    pub verdict: Option<Verdict>,
    pub unknown_because: Option<String>,
    pub findings: Vec<Finding>,
    pub summary: Option<String>,
    /// A warning that belongs to no rule.
    pub advice: Option<String>,
    pub patch: Option<String>,
    /// In audit mode, a patch was left out.
    pub withholds_patch: bool,
}

impl Answer {
    fn lines(&self, action: Action) -> impl Iterator<Item = String> {
        self.findings
            .iter()
            .filter(move |finding| finding.action == action)
            .map(|finding| format!("{} [{}]", finding.sentence(), finding.rule))
    }

    fn denial(&self) -> Option<String> {
        let mut lines: Vec<_> = self.lines(Action::Deny).collect();
        let left_out = lines.split_off(lines.len().min(MAX_DENIALS_SHOWN)).len();
        lines.extend((left_out > 0).then(|| format!("And {}.", count(left_out, "more error"))));
        let is_about_placement =
            self.findings.iter().any(|finding| finding.action == Action::Deny && finding.rule != "policy");
        lines.extend(self.summary.clone().filter(|_| is_about_placement));
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    fn warnings(&self) -> Vec<String> {
        let (mut warnings, mut chars, mut left_out) = (Vec::new(), 0, 0);
        for line in self.advice.iter().cloned().chain(self.lines(Action::Warn)) {
            let line = truncated(&line, MAX_WARNING_CHARS / 2).into_owned();
            chars += line.chars().count();
            if chars <= MAX_WARNING_CHARS { warnings.push(line) } else { left_out += 1 }
        }
        warnings.extend(
            (left_out > 0)
                .then(|| format!("And {}; `placement-guard check` shows them all.", count(left_out, "more warning"))),
        );
        warnings
    }

    fn audit_annotations(&self) -> Option<Value> {
        if self.withholds_patch {
            return Some(json!({"defaults": "not applied, in audit mode"}));
        }
        let findings: Vec<_> = self
            .findings
            .iter()
            .map(|finding| format!("{} ({}): {}", finding.rule, finding.action.as_str(), finding.message))
            .collect();
        let verdict = self.verdict.unwrap_or(Verdict::Unknown).as_str();
        (!findings.is_empty())
            .then(|| json!({"verdict": verdict, "findings": truncated(&findings.join(" "), MAX_WARNING_CHARS)}))
    }

    pub fn decision(&self) -> &'static str {
        match self.findings.iter().map(|finding| finding.action).max() {
            Some(action) => action.as_str(),
            None if self.withholds_patch => "audit",
            None if self.patch.is_some() => "patch",
            None => "allow",
        }
    }
}
