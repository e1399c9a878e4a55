//! `-o markdown`: a comment for a pull request.

use super::place::AnnotationPlace;
use super::text::totals;
use super::{CheckResult, texts};
use crate::model::Action;
use crate::model::text::{count, printable};

/// GitHub takes 65,536 characters in a comment.
const MAX_BYTES: usize = 60_000;

pub fn render(results: &CheckResult) -> String {
    let findings = |action: Action| {
        let of_action = results.findings().filter(move |(_, finding)| finding.action == action);
        of_action.map(|(checked, finding)| {
            let AnnotationPlace { path, line, .. } = AnnotationPlace::of(checked, finding);
            let place =
                if checked.manifest.is_some() { format!(" in {}, line {line}", escaped(&path)) } else { String::new() };
            format!("`{}`{place}: {}", finding.rule, escaped(&finding.sentence()))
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
