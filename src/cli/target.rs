//! Reads the workload that a command line names, as kubectl would.

use anyhow::{Result, bail};

use crate::model::workload::{BUILT_IN, group_of};

/// Takes a kind as kubectl does: singular, plural or short, perhaps with its group.
pub fn built_in_kind(word: &str) -> Option<&'static str> {
    let (word, group) = word.split_once('.').unwrap_or((word, ""));
    let is_it = |name: &&str| name.eq_ignore_ascii_case(word);
    let found = BUILT_IN.iter().find(|known| [known.name, known.plural, known.short_name].iter().any(is_it));
    // What follows may be a version and a group, as in `deployments.v1.apps`.
    found.filter(|known| !group.contains('.') || group.ends_with(group_of(known.api_version))).map(|known| known.name)
}

/// The one of `kinds` that the word is the singular or the plural of.
pub fn custom_kind<'a>(word: &str, mut kinds: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.split('.').next()?.to_lowercase();
    kinds.find(|kind| {
        let kind = kind.to_lowercase();
        let ending = word.strip_prefix(kind.trim_end_matches('y'));
        word == kind || ending.is_some_and(|ending| matches!(ending, "s" | "es" | "ys" | "ies"))
    })
}

/// A kind as it was typed, and a name.
pub fn read(words: &[String]) -> Result<Option<(&str, &str)>> {
    match words {
        [] => Ok(None),
        [one] => Ok(Some(one.split_once('/').unwrap_or(("pod", one)))),
        [kind, name] if !kind.contains('/') => Ok(Some((kind, name))),
        _ => bail!("give one workload, such as deploy/web, or none for the whole namespace"),
    }
}
