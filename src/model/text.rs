//! Small pieces of wording shared by every message.

use std::borrow::Cow;
use std::fmt::{Display, Write};

/// A quoted text is cut here, which is beyond any label key so that only garbage is cut.
const MAX_QUOTED_CHARS: usize = 320;
const MAX_LISTED: usize = 6;

/// Whether the character could break a line, move a terminal's cursor or reorder the text around it.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes each unsafe character that JSON lets stand in a string, without changing what the JSON means.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    escaped(json, |c| c > '~' && is_unsafe(c), |c| format!("\\u{:04x}", u32::from(c)))
}

/// Escapes each unsafe character, for a terminal, a warning or a line of a denial.
pub fn printable(text: &str) -> Cow<'_, str> {
    escaped(text, is_unsafe, |c| c.escape_default().to_string())
}

fn escaped(text: &str, needs_escape: impl Fn(char) -> bool, escape: impl Fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(&needs_escape) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if needs_escape(c) { escaped += &escape(c) } else { escaped.push(c) }
    }
    escaped.into()
}

pub fn truncated(text: &str, max_chars: usize) -> Cow<'_, str> {
    text.char_indices().nth(max_chars).map_or(text.into(), |(end, _)| format!("{}...", &text[..end]).into())
}

pub fn quoted(text: &str) -> String {
    format!("\"{}\"", truncated(text, MAX_QUOTED_CHARS))
}

/// `1 node`, `2 nodes`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or_default();
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `its only pod`, `all 3 of its pods`, `2 of its 3 pods`.
pub fn share_of_pods(pods: u64, total: u64) -> String {
    match total {
        ..=1 => "its only pod".into(),
        _ if pods >= total => format!("all {total} of its pods"),
        _ => format!("{pods} of its {total} pods"),
    }
}

/// A comma-separated list that stays short however many items there are.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let mut text = items.by_ref().take(MAX_LISTED).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    let more = items.count();
    if more > 0 {
        let _ = write!(text, " and {more} more");
    }
    text
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    near_words(word, candidates).into_iter().min().map(|(_, candidate)| candidate)
}

/// Each candidate that `word` could be a misspelling of, after its distance.
pub fn near_words<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<(usize, &'a str)> {
    if word.len() > MAX_QUOTED_CHARS {
        return Vec::new();
    }
    let word = word.to_lowercase();
    let tolerance = (word.len() / 3).max(1);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance && *distance < word.len().max(2))
        .collect()
}

/// The end of an error message, which suggests the nearest candidate. Empty if none is near.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, candidates).map(|meant| format!("; did you mean {meant}?")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_stay_text() {
        assert_eq!(printable("a\n\u{1b}[31m\u{202e}é"), "a\\n\\u{1b}[31m\\u{202e}é");
    }

    #[test]
    fn suggests_only_near_words() {
        assert_eq!(nearest("doc", ["ops", "docs"]), Some("docs"));
        assert_eq!(nearest("in", ["NotIn", "In"]), Some("In"));
        assert_eq!(nearest("frontend", ["docs"]), None);
    }

    #[test]
    fn long_lists_are_cut() {
        assert_eq!(list(1..=8), "1, 2, 3, 4, 5, 6 and 2 more");
    }
}
