//! `-o github`: the workflow commands by which GitHub Actions annotates a pull request.

use super::place::AnnotationPlace;
use super::text::totals;
use super::{CheckResult, Note};
use crate::model::Action;
use crate::model::text::printable;

pub fn render(results: &CheckResult) -> String {
    let mut out = String::new();
    for (checked, finding) in results.findings() {
        let level = match finding.action {
            Action::Deny => "error",
            Action::Warn => "warning",
            Action::Audit | Action::Ignore => "notice",
        };
        let place = checked.manifest.map(|_| AnnotationPlace::of(checked, finding));
        out += &command(level, place, finding.rule, &finding.sentence());
    }
    for (level, errors) in [("error", &results.errors), ("warning", &results.warnings)] {
        for error in errors {
            out += &command(level, AnnotationPlace::of_error(error), "input", &error.to_string());
        }
    }
    for note in &results.notes {
        let place = if let Note::InFile(error) = note { AnnotationPlace::of_error(error) } else { None };
        out += &command("notice", place, "input", &note.to_string());
    }
    for line in results.not_judged() {
        out += &command("notice", None, "not judged", &line);
    }
    out + &totals(results) + "\n"
}

fn command(level: &str, place: Option<AnnotationPlace>, title: &str, message: &str) -> String {
    let mut properties = format!("title={}", property(&format!("placement-guard: {title}")));
    if let Some(AnnotationPlace { path, line, extent }) = place {
        properties += &format!(",file={},line={line}", property(&path));
        // The runner drops columns where the lines differ.
        match extent {
            Some((column, end_line, end_column)) if end_line == line => {
                properties += &format!(",col={column},endColumn={end_column}")
            }
            Some((_, end_line, _)) => properties += &format!(",endLine={end_line}"),
            None => {}
        }
    }
    format!("::{level} {properties}::{}\n", data(message))
}

/// A line break, which would start another command, is text by now.
fn data(text: &str) -> String {
    printable(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
