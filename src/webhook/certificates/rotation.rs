//! When a self-managed certificate moves on. Each step keeps every replica trusted:
//!
//! 1. Stage: the next CA joins the bundle, while the old certificate is still served.
//! 2. Promote: once that bundle has been published for the overlap, the next certificate is served.
//! 3. Retire: after another overlap, the old CA leaves the bundle.

use anyhow::Result;

use super::Pair;
use super::issue::{BACKDATE_SECONDS, issue};

/// What the Secret holds.
#[derive(Clone)]
pub struct Material {
    pub serving: Pair,
    pub next: Option<Pair>,
    /// The CAs to trust, as PEM blocks.
    pub bundle: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub now: i64,
    pub names: &'a [String],
    pub lifetime_seconds: i64,
    /// The Secret's bundle has been in the webhook configurations for the whole overlap.
    pub is_settled: bool,
    pub is_rotation_requested: bool,
    /// What this replica serves, and what the webhook configurations trust.
    pub in_use: Option<&'a Pair>,
    pub trusted: &'a [String],
}

pub fn pem_blocks(text: &str) -> Vec<String> {
    let unix = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    pem::parse_many(text).unwrap_or_default().iter().map(|block| pem::encode_config(block, unix)).collect()
}

fn ca_of(pair: &Pair) -> Option<String> {
    pem_blocks(&pair.chain_pem).pop()
}

fn material(serving: Pair, next: Option<Pair>, also_trusted: &[String]) -> Material {
    let mut bundle = also_trusted.to_vec();
    bundle.extend(ca_of(&serving));
    bundle.extend(next.as_ref().and_then(ca_of));
    bundle.sort();
    bundle.dedup();
    Material { serving, next, bundle }
}

/// What the Secret should hold instead, if anything.
pub fn advance(stored: Option<&Material>, situation: &Situation) -> Result<Option<Material>> {
    let fresh = || issue(situation.names, situation.now, situation.lifetime_seconds);
    let is_usable = |pair: &&Pair| {
        pair.valid.contains(&situation.now) && situation.names.iter().all(|name| pair.names.contains(name))
    };
    let Some(Material { serving, next, bundle }) = stored else {
        // The Secret is new, or was emptied under running replicas, which must stay trusted.
        return Ok(Some(match situation.in_use.filter(is_usable) {
            Some(in_use) => material(in_use.clone(), Some(fresh()?), situation.trusted),
            None => material(fresh()?, None, situation.trusted),
        }));
    };
    let next = next.as_ref().filter(is_usable);
    let last_third = serving.valid.end - (serving.valid.end - serving.valid.start - BACKDATE_SECONDS) / 3;
    let lacks_own_ca = [Some(serving), next].into_iter().flatten().filter_map(ca_of).any(|ca| !bundle.contains(&ca));
    Ok(match next {
        _ if !is_usable(&serving) => Some(material(next.cloned().map_or_else(fresh, Ok)?, None, bundle)),
        _ if lacks_own_ca => Some(material(serving.clone(), next.cloned(), bundle)),
        Some(next) => situation.is_settled.then(|| material(next.clone(), None, bundle)),
        None if situation.is_settled && bundle.len() > 1 => Some(material(serving.clone(), None, &[])),
        None if situation.is_rotation_requested || situation.now >= last_third => {
            Some(material(serving.clone(), Some(fresh()?), bundle))
        }
        None => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: i64 = 1_800_000_000;

    fn at(names: &[String], seconds: i64, is_settled: bool) -> Situation<'_> {
        Situation {
            now: START + seconds,
            names,
            lifetime_seconds: 900,
            is_settled,
            is_rotation_requested: false,
            in_use: None,
            trusted: &[],
        }
    }

    #[test]
    fn a_ca_is_trusted_before_it_is_used_and_after() {
        let names = ["guard.svc".to_owned()];
        let step =
            |stored: &Material, seconds, is_settled| advance(Some(stored), &at(&names, seconds, is_settled)).unwrap();
        let first = advance(None, &at(&names, 0, false)).unwrap().unwrap();
        assert!(step(&first, 599, true).is_none());

        let staged = step(&first, 600, true).unwrap();
        assert_eq!((&staged.serving.key_pem, staged.bundle.len()), (&first.serving.key_pem, 2));
        assert!(step(&staged, 700, false).is_none());

        let promoted = step(&staged, 700, true).unwrap();
        assert_eq!((&promoted.serving.key_pem, &promoted.bundle), (&staged.next.unwrap().key_pem, &staged.bundle));
        assert!(step(&promoted, 800, false).is_none());
        assert_eq!(step(&promoted, 800, true).unwrap().bundle, [ca_of(&promoted.serving).unwrap()]);
    }

    #[test]
    fn an_expired_or_misnamed_certificate_is_replaced_at_once() {
        let names = ["guard.svc".to_owned()];
        let renamed = ["other.svc".to_owned()];
        let first = advance(None, &at(&names, 0, false)).unwrap().unwrap();
        assert_eq!(advance(Some(&first), &at(&names, 1000, false)).unwrap().unwrap().serving.valid.end, START + 1900);
        assert_eq!(advance(Some(&first), &at(&renamed, 1, false)).unwrap().unwrap().serving.names, renamed);
    }

    #[test]
    fn an_emptied_secret_is_refilled_with_what_is_being_served() {
        let names = ["guard.svc".to_owned()];
        let first = advance(None, &at(&names, 0, false)).unwrap().unwrap();
        let emptied = Situation { in_use: Some(&first.serving), trusted: &first.bundle, ..at(&names, 1, false) };
        let refilled = advance(None, &emptied).unwrap().unwrap();
        assert_eq!((&refilled.serving.key_pem, refilled.bundle.len()), (&first.serving.key_pem, 2));
    }
}
