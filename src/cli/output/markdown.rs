//! `-o markdown`: a comment for a pull request.

use super::place::AnnotationPlace;
use super::text::totals;
use super::{CheckResult, Checked, diff, texts};
use crate::model::text::{count, printable};
use crate::model::{Action, Finding};
use crate::source::yaml::editor::{self, Splice};

/// GitHub takes 65,536 characters in a comment.
const MAX_BYTES: usize = 60_000;
/// A longer diff is that of minified JSON, and the sentence says more.
const MAX_FIX_BYTES: usize = 3_000;

pub fn render(results: &CheckResult) -> String {
    let findings = |action: Action| {
        let of_action = results.findings().filter(move |(_, finding)| finding.action == action);
        of_action.map(|(checked, finding)| {
            let AnnotationPlace { path, line, .. } = AnnotationPlace::of(checked, finding);
            let place =
                if checked.manifest.is_some() { format!(" in {}, line {line}", escaped(&path)) } else { String::new() };
            let fix = best_fix(results, checked, finding).unwrap_or_default();
            format!("`{}`{place}: {}{fix}", finding.rule, escaped(&finding.sentence()))
        })
    };
    let plain = |lines: Vec<String>| lines.iter().map(|line| escaped(line)).collect::<Vec<_>>();
    let sections = [
        ("Could not be read", plain(texts(&results.errors))),
        ("Denied", findings(Action::Deny).collect()),
        ("Warnings", findings(Action::Warn).chain(plain(texts(&results.warnings))).collect()),
        ("Not judged", plain(results.not_judged())),
        ("Notes", findings(Action::Audit).chain(plain(texts(&results.notes))).collect()),
    ];
    let mut out = format!("## placement-guard\n\n{}\n", totals(results));
    for (title, items) in sections.iter().filter(|(_, items)| !items.is_empty()) {
        out += &format!("\n### {title}\n\n");
        for (shown, item) in items.iter().enumerate() {
            if out.len() + item.len() > MAX_BYTES {
                out += &format!("- And {}.\n", count(items.len() - shown, "other"));
                break;
            }
            out += &format!("- {item}\n");
        }
    }
    out
}

/// A block under an item of the list: the diff of a manifest, or the command for a stored workload.
fn best_fix(results: &CheckResult, checked: &Checked, finding: &Finding) -> Option<String> {
    let fix = finding.fixes.first().filter(|_| checked.is_first_with_its_fixes(finding))?;
    let (language, lines) = match checked.manifest {
        Some(manifest) => {
            // The diff of rendered text says as much, although it is made elsewhere.
            let Splice { range, text } =
                editor::edit(&manifest.file.text, manifest.spans.range.clone(), &fix.operations).ok()?;
            let hunks = diff::hunks(&format!("{}\n", &manifest.file.text[range]), &format!("{text}\n"));
            // The numbers count from the start of the object.
            let lines = hunks.lines().skip(1).map(|line| if line.starts_with("@@") { "@@" } else { line });
            ("diff", Vec::from_iter(lines.map(String::from)))
        }
        None => ("sh", vec![results.command(checked, fix)?]),
    };
    let longest_run = lines.iter().flat_map(|line| line.split(|c| c != '`')).map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run.max(2) + 1);
    let block: String = lines.iter().map(|line| format!("  {line}\n")).collect();
    (block.len() <= MAX_FIX_BYTES).then(|| format!("\n\n  {fence}{language}\n{block}  {fence}"))
}

/// Escapes the text so that it can make no markup, link or emoji, and notify nobody.
fn escaped(text: &str) -> String {
    let mut out = String::new();
    let text = printable(text);
    let mut characters = text.chars().peekable();
    while let Some(c) = characters.next() {
        let is_followed = characters.peek().is_some_and(|next| *next != ' ');
        let starts_block =
            matches!(c, '-' | '+' | '=' | '.' | ')') && out.bytes().all(|byte| byte.is_ascii_digit() || byte == b' ');
        let starts_link = c == ':' && is_followed || c == '.' && out.ends_with("www");
        if r"\`*_[]<>&|~$#".contains(c) || starts_block || starts_link {
            out.push('\\');
        }
        out.push(c);
        // A backslash does not stop a mention or a reference to an issue.
        if matches!(c, '@' | '#') || out.ends_with("GH-") || out.ends_with("gh-") {
            out += "<!-- -->";
        }
    }
    out
}
