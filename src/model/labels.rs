//! A label map, kept as a sorted list.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;

use super::Str;
use super::json::Json;
use super::text::nearest;
use super::well_known::successor;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels(Vec<(Str, Str)>);

impl Labels {
    pub fn read(map: &Value) -> Self {
        let mut pairs = Vec::with_capacity(map.as_object().map_or(0, |map| map.len()));
        pairs.extend(map.entries().map(|(key, value)| (Str::new(key), value.string())));
        pairs.sort_unstable();
        Self(pairs)
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(known, _)| known.as_str().cmp(key))
    }

    pub fn get(&self, key: &str) -> Option<&Str> {
        self.position(key).ok().map(|index| &self.0[index].1)
    }

    pub fn has(&self, key: &str) -> bool {
        self.position(key).is_ok()
    }

    pub fn set(&mut self, key: &str, value: &str) {
        match self.position(key) {
            Ok(index) => self.0[index].1 = value.into(),
            Err(index) => self.0.insert(index, (key.into(), value.into())),
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Str, &Str) -> bool) {
        self.0.retain(|(key, value)| keep(key, value));
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Str, Str)> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Swaps each string for an equal one that is shared with other objects.
    pub fn share(&mut self, mut shared: impl FnMut(&Str) -> Str) {
        for (key, value) in &mut self.0 {
            *key = shared(key);
            *value = shared(value);
        }
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&super::text::list(self.iter().map(|(key, value)| format!("{key}={value}"))))
    }
}

/// A text of this length is no label key, and is not worth comparing.
const MAX_KEY_BYTES: usize = 400;

/// The key that was most likely meant, for a label or a taint.
pub fn nearest_key<'a>(key: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if key.len() >= MAX_KEY_BYTES {
        return None;
    }
    let keys: BTreeSet<&str> = candidates.into_iter().collect();
    if let Some(current) = successor(key).filter(|current| keys.contains(current)) {
        return Some(current);
    }
    keys.into_iter().filter(|known| is_near(known, key)).min_by_key(|known| (strsim::osa_distance(known, key), *known))
}

/// A key's last part, on which nearness is measured too because whole keys share long prefixes.
fn without_prefix(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or_default()
}

fn is_near(known: &str, key: &str) -> bool {
    let is_misspelt =
        strsim::osa_distance(known, key) <= 2 && nearest(without_prefix(key), [without_prefix(known)]).is_some();
    is_misspelt || without_prefix(known) == without_prefix(key)
}
