//! Tells a slip of the keyboard from another name that merely looks alike.

use super::fix::Departure;
use super::text::{near_words, nearest};

/// Words that are one letter from another, and are meant where someone writes them.
const REAL_WORDS: [&str; 12] = ["cpu", "gpu", "tpu", "npu", "ssd", "hdd", "api", "app", "dev", "prod", "test", "spot"];
const MIN_CHARS_FOR_SLIP: usize = 3;
const CHARS_FOR_TWO_SLIPS: usize = 24;
const MAX_OFFERED: usize = 2;

/// The candidates that the word may be a misspelling of, the likeliest first.
///
/// One is a correction if it is a plain slip, and no other is as near.
pub fn corrections<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<(&'a str, Departure)> {
    let mut near = near_words(word, candidates);
    near.retain(|(_, candidate)| *candidate != word && !are_of_one_series(word, candidate));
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
    nearest(word, candidates.into_iter().filter(|candidate| !are_of_one_series(word, candidate)))
}

/// How far it departs from the author's intent to put `meant` in the place of the word.
pub fn departure(word: &str, meant: &str) -> Departure {
    let plain = |text: &str| -> String { text.chars().filter(char::is_ascii_alphanumeric).collect() };
    let digits = |text: &str| -> String { text.chars().filter(char::is_ascii_digit).collect() };
    let (word, meant) = (word.to_ascii_lowercase(), meant.to_ascii_lowercase());
    let swaps_real_word =
        word.split(|c: char| !c.is_ascii_alphabetic()).any(|part| REAL_WORDS.contains(&part) && !meant.contains(part));
    let (word, meant) = (plain(&word), plain(&meant));
    let shortest = word.len().min(meant.len());
    let is_slip = shortest >= MIN_CHARS_FOR_SLIP
        && !swaps_real_word
        && strsim::osa_distance(&word, &meant) <= 1 + usize::from(shortest >= CHARS_FOR_TWO_SLIPS)
        && digits(&word) == digits(&meant);
    if word == meant || is_slip { Departure::Correction } else { Departure::Guess }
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
            ("gpu-pool", "cpu-pool", &[("cpu-pool", Guess)]),
            ("fast2", "fast", &[("fast", Guess)]),
            ("eu-west-1c", "eu-west-1a", &[]),
            ("worker-3", "worker-1 worker-12", &[]),
            ("a100", "v100", &[]),
        ] {
            assert_eq!(corrections(word, candidates.split(' ')), expected, "{word}");
        }
    }
}
