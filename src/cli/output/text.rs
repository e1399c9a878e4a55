//! `-o text`: diagnostics for a person.

use std::ops::Range;

use annotate_snippets::renderer::{AnsiColor, Style};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::{CheckResult, Checked, picture};
use crate::audit::tally::{StrandedTally, is_stranded};
use crate::model::text::{count, printable};
use crate::model::{Action, Finding, Safety, Verdict};
use crate::source::folder::shown;
use crate::source::text_file::TextFile;

pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const RED: Style = AnsiColor::Red.on_default().bold();

/// Of a longer span, only the first line is underlined.
const MAX_UNDERLINED_LINES: usize = 8;
/// A longer line is minified JSON, and only its position is given.
const MAX_SHOWN_BYTES: usize = 4096;

pub fn diagnostics(results: &CheckResult) -> String {
    let mut out = String::new();
    for checked in &results.checked {
        for finding in &checked.report.findings {
            let summary = if finding.category.is_about_fit() { checked.report.summary.as_deref() } else { None };
            out += &diagnostic(results, checked, finding, summary);
        }
        if results.has_cluster && checked.report.is_allowed() && checked.report.verdict == Verdict::Fits {
            out += &fits(checked);
        }
    }
    out + &tally(results)
}

pub(super) fn diagnostic(results: &CheckResult, checked: &Checked, finding: &Finding, summary: Option<&str>) -> String {
    let level = match finding.action {
        Action::Deny => Level::ERROR,
        Action::Warn => Level::WARNING,
        Action::Audit | Action::Ignore => Level::NOTE,
    };
    let mut group = Group::with_title(level.primary_title(&finding.message).id(finding.rule));
    if let Some((file, range)) = checked.source_of(finding) {
        let name = match checked.manifest.and_then(|manifest| manifest.rendered_from.as_deref()) {
            Some(source) => format!("{} as rendered", printable(&shown(source))),
            None => file.name.clone(),
        };
        group = match excerpt(file, range.clone()) {
            Some((line, source, span)) => {
                let snippet = Snippet::source(source).path(name).line_start(line).fold(false);
                group.element(snippet.annotation(AnnotationKind::Primary.span(span)))
            }
            None => {
                let (line, column) = file.position(range.start);
                group.element(Level::NOTE.message(format!("at {}:{line}:{column}", file.name)))
            }
        };
    }
    for fix in finding.fixes.iter().filter(|_| checked.is_first_with_its_fixes(finding)) {
        let name = if fix.safety == Safety::Safe { "fix" } else { "unsafe fix" };
        let command = results.command(checked, fix).map(|command| format!("\n{command}")).unwrap_or_default();
        group = group.element(Level::HELP.with_name(name).message(format!("{}{command}", fix.title)));
    }
    let footers = [
        (Level::HELP, finding.help.as_str()),
        (Level::NOTE, finding.note.as_deref().unwrap_or_default()),
        (Level::NOTE, summary.unwrap_or_default()),
    ];
    for (level, text) in footers.into_iter().filter(|(_, text)| !text.is_empty()) {
        group = group.element(level.message(printable(text)));
    }
    Renderer::styled().render(&[group]) + "\n\n"
}

/// The first line's number, the whole lines around `range`, and the range within them.
fn excerpt(file: &TextFile, range: Range<usize>) -> Option<(usize, String, Range<usize>)> {
    let first = file.position(range.start).0;
    let last = file.position(range.end).0;
    let last = if last - first < MAX_UNDERLINED_LINES { last } else { first };
    let start = file.line_start(first);
    let end = file.line_start(last) + file.line(last).len();
    let clean_line = |line: &str| printable(&line.trim_end_matches('\r').replace('\t', " ")).into_owned();
    let clean = |text: &str| Vec::from_iter(text.split('\n').map(clean_line)).join("\n");
    let offset = |at: usize| clean(&file.text[start..at.clamp(start, end)]).len();
    (end - start <= MAX_SHOWN_BYTES)
        .then(|| (first, clean(&file.text[start..end]), offset(range.start)..offset(range.end)))
}

fn fits(checked: &Checked) -> String {
    let report = &checked.report;
    let name = printable(&checked.workload.to_string()).into_owned();
    if report.replicas == 0 {
        return format!("{GREEN}fits{GREEN:#}: {name}, with no replicas\n\n");
    }
    format!("{GREEN}fits{GREEN:#}: {name}, {}\n{}\n", count(report.replicas, "replica"), picture::render(checked))
}

pub fn not_judged(reasons: &[String]) -> String {
    reasons.iter().map(|reason| format!("{YELLOW}not judged{YELLOW:#}: {}\n\n", printable(reason))).collect()
}

pub(super) fn tally(results: &CheckResult) -> String {
    let reasons = not_judged(&results.not_judged());
    let strictest = results.checked.iter().map(Checked::strictest).max();
    let style = if strictest == Some(Action::Deny) || results.overall().stranded > 0 || !results.errors.is_empty() {
        RED
    } else if strictest.is_none_or(|action| action == Action::Warn) || !reasons.is_empty() {
        YELLOW
    } else {
        GREEN
    };
    format!("{reasons}{style}{}{style:#}\n", totals(results))
}

/// A workload that was not judged may have warnings too, and then counts in both.
pub(super) fn totals(results: &CheckResult) -> String {
    let number = |counts: &dyn Fn(&Checked) -> bool| results.checked.iter().filter(|checked| counts(checked)).count();
    let denied = number(&|checked| checked.strictest() == Action::Deny);
    let warned = number(&|checked| checked.strictest() == Action::Warn);
    let clean = number(&|checked| {
        let counts_as_stranded = results.audit.is_some() && is_stranded(&checked.report);
        checked.strictest() < Action::Warn && checked.not_judged.is_none() && !counts_as_stranded
    });
    let not_judged = number(&|checked| checked.not_judged.is_some());
    let not_judged = if not_judged > 0 { format!(", {not_judged} not judged") } else { String::new() };
    let total = count(results.checked.len(), "workload");
    let scope = if results.has_cluster { "" } else { " without a cluster" };
    let mut line =
        format!("Checked {total}{scope}: {denied} denied, {warned} with warnings, {clean} clean{not_judged}.");

    let StrandedTally { stranded, stranded_on_trial } = results.overall();
    let unchecked: usize = results.unchecked.iter().map(|unchecked| unchecked.count).sum();
    let spared = number(&|checked| checked.is_spared());
    let unread = results.errors.len();
    let sentences = [
        (stranded > 0, format!("In all, {stranded} stranded.")),
        (stranded_on_trial > 0, format!("A policy on trial would strand {}.", count(stranded_on_trial, "workload"))),
        (unchecked > 0, format!("Besides that, {unchecked} not judged.")),
        (results.outdated.is_some(), "The snapshot is out of date, so today's cluster is not judged.".into()),
        (spared > 0, format!("{spared} would be denied under enforcement.")),
        (unread > 0, format!("{} could not be read.", count(unread, "document"))),
    ];
    for (_, sentence) in sentences.iter().filter(|(applies, _)| *applies) {
        line += &format!(" {sentence}");
    }
    line
}
