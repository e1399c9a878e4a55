//! Results, and one renderer for each format.

pub mod audit;
pub mod diff;
mod github;
pub mod json;
pub mod kubectl;
mod markdown;
mod picture;
mod place;
mod sarif;
pub mod text;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use anyhow::Result;
use clap::ValueEnum;
use serde_json::Value;

use self::kubectl::Kubectl;
pub use self::place::in_repository;
use super::{Status, print, tell};
use crate::audit::tally::StrandedTally;
use crate::cluster::Cluster;
use crate::model::text::{list, printable_json};
use crate::model::{Action, Finding, Fix, RawWorkload, Softening};
use crate::review::Report;
use crate::source::input_error::InputError;
use crate::source::manifests::Manifest;
use crate::source::text_file::TextFile;
use crate::view::View;

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    /// SARIF 2.1.0, for code scanning. An existing workload has the path NAMESPACE/KIND/NAME
    Sarif,
    /// Annotations for GitHub Actions
    Github,
    /// A comment for a pull request, worst first and within GitHub's size limit
    Markdown,
}

/// For the commands whose answers are not findings about files.
#[derive(Clone, Copy, ValueEnum)]
pub enum TextOrJson {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct OutputArgs {
    /// The format of the results
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// Exit with 1 on a warning too
    ///
    /// For `check`, also when the input has no workloads, or a policy needs the labels of a namespace that is not
    /// known.
    #[arg(long, visible_alias = "strict")]
    pub fail_on_warning: bool,
    /// Exit with 1 if anything was not judged
    ///
    /// That is a workload with the verdict `unknown` other than a finished Job, a kind that could not be listed,
    /// something skipped that may create pods, a pod template that a custom kind's paths miss, a namespace whose labels
    /// a policy needs, a snapshot over 30 days old, or no workload at all.
    #[arg(long)]
    fail_on_unknown: bool,
}

pub struct Checked<'a> {
    pub workload: RawWorkload<'a>,
    /// The cluster whose nodes the report refers to.
    pub cluster: Rc<Cluster>,
    pub report: Report,
    /// `None` for an object that is in a cluster rather than a file.
    pub manifest: Option<&'a Manifest>,
    /// Why the lack of a denial is no all-clear.
    pub not_judged: Option<String>,
    pub is_in_doubt_only_on_trial: bool,
}

/// Why there may be workloads that are not among the checked ones.
#[derive(Clone)]
pub struct Unchecked {
    /// How many objects, files or charts the line is about.
    pub count: usize,
    pub line: String,
}

impl From<String> for Unchecked {
    fn from(line: String) -> Self {
        Self { count: 1, line }
    }
}

/// All that `check` or `audit` has found, which every format renders.
#[derive(Default)]
pub struct CheckResult<'a> {
    pub has_cluster: bool,
    /// Why none of the answers may hold any more.
    pub outdated: Option<String>,
    /// The auxiliary resources that could not be listed.
    pub unlisted: Vec<&'static str>,
    pub checked: Vec<Checked<'a>>,
    pub unchecked: Vec<Unchecked>,
    pub audit: Option<audit::AuditSummary<'a>>,
    /// Documents that could not be read.
    pub errors: Vec<InputError>,
    /// Flaws in documents that could be read all the same.
    pub warnings: Vec<InputError>,
    pub notes: Vec<Note>,
    /// For stored workloads, whose fixes are commands.
    pub kubectl: Option<Kubectl>,
}

#[derive(PartialEq)]
pub enum Note {
    General(String),
    InFile(InputError),
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::General(text) => f.write_str(text),
            Self::InFile(error) => error.fmt(f),
        }
    }
}

fn texts(remarks: &[impl ToString]) -> Vec<String> {
    remarks.iter().map(ToString::to_string).collect()
}

impl TextOrJson {
    pub fn show<R>(self, result: &R, as_text: fn(&R) -> String, as_json: fn(&R) -> Value) -> Result<()> {
        match self {
            Self::Text => print(&as_text(result)),
            Self::Json => print(&printable_json(&format!("{:#}\n", as_json(result)))),
        }
    }
}

impl OutputArgs {
    /// What is not a result goes to standard error, so that it never spoils JSON.
    pub fn show(&self, results: &CheckResult, as_text: fn(&CheckResult) -> String) -> Result<()> {
        print(&match self.output {
            Format::Text => as_text(results),
            Format::Json => printable_json(&json::render(results)).into(),
            Format::Sarif => printable_json(&sarif::render(results)).into(),
            Format::Markdown => markdown::render(results),
            // The runner reads commands from standard error too, so a user's text must not go there.
            Format::Github => return print(&github::render(results)),
        })?;
        tell("note", &texts(&results.notes).join("\n"));
        tell("warning", &texts(&results.warnings).join("\n"));
        tell("error", &texts(&results.errors).join("\n"));
        Ok(())
    }

    /// A diff takes the place of the text, so that it can be piped to `git apply`.
    pub fn show_beside_diff(&self, results: &CheckResult) -> Result<()> {
        self.show(results, |_| String::new())?;
        if matches!(self.output, Format::Text) {
            tell("note", &text::totals(results));
        }
        Ok(())
    }

    pub fn show_diff(&self, diff: &str) -> Result<()> {
        if matches!(self.output, Format::Text) {
            return print(diff);
        }
        tell("diff", diff);
        Ok(())
    }

    pub(super) fn status(&self, results: &CheckResult) -> Status {
        let failing = if self.fail_on_warning { Action::Warn } else { Action::Deny };
        // A policy that someone is trying out must not fail anybody's pipeline.
        let mut findings = results.findings().map(|(_, finding)| finding);
        let has_failing_finding = findings.any(|finding| finding.action >= failing && !finding.is_on_trial())
            || self.fail_on_warning && !results.warnings.is_empty();
        let is_all_judged = !results.checked.is_empty()
            && results.unchecked.is_empty()
            && results.outdated.is_none()
            && results.checked.iter().all(|checked| checked.not_judged.is_none() || checked.is_in_doubt_only_on_trial);
        let fails = has_failing_finding || results.overall().stranded > 0 || self.fail_on_unknown && !is_all_judged;
        if fails { Status::Denied } else { Status::Allowed }
    }
}

impl CheckResult<'_> {
    fn findings(&self) -> impl Iterator<Item = (&Checked<'_>, &Finding)> {
        self.checked.iter().flat_map(|checked| checked.report.findings.iter().map(move |finding| (checked, finding)))
    }

    /// The command for a fix of a stored workload.
    fn command(&self, checked: &Checked, fix: &Fix) -> Option<String> {
        self.kubectl.as_ref()?.patch(&checked.workload, fix)
    }

    /// Only an audit counts stranded workloads.
    fn overall(&self) -> StrandedTally {
        self.audit.as_ref().map(|summary| summary.overall).unwrap_or_default()
    }

    /// One line for each reason, with the workloads that it concerns.
    fn not_judged(&self) -> Vec<String> {
        let mut by_reason = BTreeMap::<&str, Vec<RawWorkload>>::new();
        for checked in &self.checked {
            if let Some(reason) = &checked.not_judged {
                by_reason.entry(reason).or_default().push(checked.workload);
            }
        }
        let mut lines: Vec<String> = self.unchecked.iter().map(|unchecked| unchecked.line.clone()).collect();
        lines.extend(self.outdated.clone());
        for (reason, workloads) in by_reason {
            lines.push(format!("{}: {reason}", list(workloads)));
        }
        lines
    }
}

impl<'a> Checked<'a> {
    pub fn new(view: &View, cluster: &Rc<Cluster>, workload: RawWorkload<'a>, report: Report) -> Self {
        let in_force = report.why_not_clear(view, workload.namespace);
        let is_in_doubt_only_on_trial = in_force.is_none() && !report.unknown_on_trial.is_empty();
        let not_judged = in_force.or_else(|| report.why_not_tried());
        Self { workload, cluster: cluster.clone(), report, manifest: None, not_judged, is_in_doubt_only_on_trial }
    }

    fn qualified_name(&self) -> String {
        format!("{}/{}/{}", self.workload.namespace, self.workload.kind_name, self.workload.name())
    }

    fn strictest(&self) -> Action {
        self.report.findings.iter().map(|finding| finding.action).max().unwrap_or(Action::Ignore)
    }

    /// Whether the workload is allowed only because the mode is not enforce.
    fn is_spared(&self) -> bool {
        self.report.findings.iter().any(|finding| finding.spared_by() == Some(Softening::Mode))
    }

    /// Replicas by node name.
    fn placements(&self) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        for node in &self.report.placements {
            *counts.entry(self.cluster.nodes.name(*node)).or_default() += 1;
        }
        counts
    }

    /// Findings often share their fixes, which a person needs to see only once.
    fn is_first_with_its_fixes(&self, finding: &Finding) -> bool {
        let mut findings = self.report.findings.iter();
        findings.find(|other| other.fixes == finding.fixes).is_some_and(|first| std::ptr::eq(first, finding))
    }

    /// The bytes of its file that a finding is about.
    fn source_of(&self, finding: &Finding) -> Option<(&TextFile, Range<usize>)> {
        let Manifest { file, spans, .. } = self.manifest?;
        let range = spans.find(&finding.path);
        let start = file.text.floor_char_boundary(range.start);
        let end = file.text.floor_char_boundary(range.end.max(range.start));
        Some((file, start..start + file.text[start..end].trim_end().len()))
    }
}
