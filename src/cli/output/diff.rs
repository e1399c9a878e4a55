//! What an edit changes, as a unified diff.

use similar::TextDiff;

use crate::model::text::printable;

/// As `git apply` and `patch -p1` take it.
pub fn of_file(path: &str, before: &str, after: &str) -> String {
    let end_of_name = if path.contains(' ') { "\t" } else { "" };
    let path = printable(path);
    format!("--- a/{path}{end_of_name}\n+++ b/{path}{end_of_name}\n{}", hunks(before, after))
}

pub fn hunks(before: &str, after: &str) -> String {
    let diff = TextDiff::from_lines(before, after).unified_diff().to_string();
    // Tabs and line ends are part of the file, and move no cursor back.
    let shown = |line: &str| {
        let content = line.trim_end_matches(['\r', '\n']);
        Vec::from_iter(content.split('\t').map(printable)).join("\t") + &line[content.len()..]
    };
    diff.split_inclusive('\n').map(shown).collect()
}
