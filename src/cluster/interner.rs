//! Shares the long label keys, label values and rules that thousands of objects repeat.

use std::sync::Arc;

use crate::model::Str;

const FIRST_SWEEP: usize = 1024;

#[derive(Clone, Default)]
pub struct Interner {
    strings: foldhash::HashSet<Arc<str>>,
    after_last_sweep: usize,
}

impl Interner {
    pub fn share(&mut self, text: &Str) -> Str {
        if !text.is_heap_allocated() {
            return text.clone();
        }
        if let Some(shared) = self.strings.get(text.as_str()) {
            return shared.clone().into();
        }
        // Sweeping each time the pool doubles keeps it within twice the strings in use.
        if self.strings.len() >= (2 * self.after_last_sweep).max(FIRST_SWEEP) {
            self.strings.retain(|shared| Arc::strong_count(shared) > 1);
            self.after_last_sweep = self.strings.len();
        }
        let shared: Arc<str> = text.clone().into();
        self.strings.insert(shared.clone());
        shared.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_what_is_in_use_and_forgets_the_rest() {
        let mut interner = Interner::default();
        let long = |n: usize| Str::new(format!("a-label-value-too-long-to-inline-{n}"));
        let kept = interner.share(&long(0));
        for n in 1..10 * FIRST_SWEEP {
            interner.share(&long(n));
        }
        assert!(interner.strings.len() <= FIRST_SWEEP);
        assert_eq!(interner.share(&long(0)).as_ptr(), kept.as_ptr());
    }
}
