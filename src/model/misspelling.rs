//! Tells a slip of the keyboard from another name that merely looks alike.

use std::collections::BTreeSet;

use super::fix::Departure;
use super::text::{near_words, nearest};

/// Words that are one letter from another, and are meant where someone writes them.
const REAL_WORDS: [&str; 3] = ["prod", "test", "spot"];
const MIN_CHARS_FOR_SLIP: usize = 3;
/// In a shorter word, one other letter makes another word.
const MIN_CHARS_FOR_WRONG_LETTER: usize = 5;
const CHARS_FOR_TWO_SLIPS: usize = 24;
const MAX_OFFERED: usize = 2;

/// The candidates that the word may be a misspelling of, the likeliest first.
///
/// One is a correction if it is a plain slip, and no other is as near.
pub fn corrections<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<(&'a str, Departure)> {
    let mut near = near_words(word, candidates);
    near.retain(|(_, candidate)| *candidate != word && may_mean(word, candidate));
    near.sort_unstable();
    near.dedup();
    let is_alone = |distance: usize| near.iter().filter(|(other, _)| *other <= distance).count() == 1;
    let offered = near.iter().take(MAX_OFFERED);
    offered
        .map(|&(distance, meant)| (meant, if is_alone(distance) { departure(word, meant) } else { Departure::Guess }))
        .collect()
}

/// The likeliest of the [`corrections`].
pub fn meant<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest(word, candidates.into_iter().filter(|candidate| may_mean(word, candidate)))
}

/// How far it departs from the author's intent to put `meant` in the place of the word.
pub fn departure(word: &str, meant: &str) -> Departure {
    let (written, meant) = differing_parts(word, meant);
    let shortest = written.len().min(meant.len());
    let digits = |text: &str| String::from_iter(text.chars().filter(char::is_ascii_digit));
    let letters = |text: &str| BTreeSet::from_iter(text.chars());
    let is_wrong_letter = written.len() == meant.len() && letters(&written) != letters(&meant);
    let is_slip = shortest >= if is_wrong_letter { MIN_CHARS_FOR_WRONG_LETTER } else { MIN_CHARS_FOR_SLIP }
        && strsim::osa_distance(&written, &meant) <= 1 + usize::from(shortest >= CHARS_FOR_TWO_SLIPS)
        && start_alike(&written, &meant)
        && digits(&written) == digits(&meant)
        && !REAL_WORDS.contains(&written.as_str());
    if written == meant || is_slip { Departure::Correction } else { Departure::Guess }
}

/// Names that are near as wholes may be opposites, as `low-priority` and `high-priority` or `gpu` and `cpu` are.
fn may_mean(word: &str, candidate: &str) -> bool {
    let (written, meant) = differing_parts(word, candidate);
    let (distance, longest) = (strsim::osa_distance(&written, &meant), written.len().max(meant.len()));
    let is_near = if start_alike(&written, &meant) {
        distance <= longest.div_ceil(3)
    } else {
        distance == 1 && longest > MIN_CHARS_FOR_SLIP
    };
    (is_near || written.is_empty() || meant.is_empty()) && !are_of_one_series(word, candidate)
}

/// Two names in lower case, without their signs and without the words that they share at either end.
fn differing_parts(one: &str, other: &str) -> (String, String) {
    let words =
        |name: &str| Vec::from_iter(name.split(|c: char| !c.is_ascii_alphanumeric()).map(str::to_ascii_lowercase));
    let (one, other) = (words(one), words(other));
    let start = one.iter().zip(&other).take_while(|(own, its)| own == its).count();
    let (one, other) = (&one[start..], &other[start..]);
    let end = one.iter().rev().zip(other.iter().rev()).take_while(|(own, its)| own == its).count();
    (one[..one.len() - end].concat(), other[..other.len() - end].concat())
}

/// People seldom get the first letter wrong, though they may swap it with the second.
fn start_alike(one: &str, other: &str) -> bool {
    match (one.as_bytes(), other.as_bytes()) {
        ([first, ..], [same, ..]) if first == same => true,
        ([first, second, ..], [its_first, its_second, ..]) => (first, second) == (its_second, its_first),
        _ => false,
    }
}

/// Whether two names differ only in numbers and single letters, as zones, nodes and machine types do.
fn are_of_one_series(one: &str, other: &str) -> bool {
    let (one, other) = (one.to_ascii_lowercase(), other.to_ascii_lowercase());
    let is_counter = |part: &[u8]| matches!(part, [b'a'..=b'z']) || part.iter().all(u8::is_ascii_digit);
    one != other
        && parts(&one).count() == parts(&other).count()
        && parts(&one).zip(parts(&other)).all(|(own, its)| own == its || is_counter(own) && is_counter(its))
}

/// The runs of letters and of digits, and each sign between them.
fn parts(name: &str) -> impl Iterator<Item = &[u8]> {
    let is_same_run = |one: &u8, next: &u8| {
        one.is_ascii_digit() && next.is_ascii_digit() || one.is_ascii_alphabetic() && next.is_ascii_alphabetic()
    };
    name.as_bytes().chunk_by(is_same_run)
}

#[cfg(test)]
mod tests {
    use super::Departure::{Correction, Guess};
    use super::*;

    #[test]
    fn only_a_plain_slip_with_one_match_is_a_correction() {
        for (word, candidates, expected) in [
            ("doc", "docs ops", &[("docs", Correction)][..]),
            ("spot", "SPOT ON_DEMAND", &[("SPOT", Correction)]),
            ("ON_DEMAND", "on-demand", &[("on-demand", Correction)]),
            ("genreal", "general", &[("general", Correction)]),
            ("doc", "docs dock", &[("dock", Guess), ("docs", Guess)]),
            ("sdd", "ssd", &[("ssd", Correction)]),
            ("linus", "linux", &[("linux", Correction)]),
            ("premium-rwx", "premium-rwo", &[("premium-rwo", Guess)]),
            ("large", "xlarge", &[("xlarge", Guess)]),
            ("prod", "pod", &[("pod", Guess)]),
            ("gpu-pool", "cpu-pool", &[]),
            ("sdd", "hdd", &[]),
            ("low-priority", "high-priority", &[]),
            ("external", "internal", &[]),
            ("fast2", "fast", &[("fast", Guess)]),
            ("eu-west-1c", "eu-west-1a", &[]),
            ("worker-3", "worker-1 worker-12", &[]),
            ("a100", "v100", &[]),
        ] {
            assert_eq!(corrections(word, candidates.split(' ')), expected, "{word}");
        }
    }
}
