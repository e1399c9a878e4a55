//! The kinds that an answer rests on. Where the view of one is incomplete, only the answers that name it are in doubt.

use smallvec::SmallVec;

use super::kinds::ObjectKind;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kinds(SmallVec<[&'static ObjectKind; 16]>);

impl Kinds {
    pub fn insert(&mut self, kind: &'static ObjectKind) {
        if !self.contains(kind) {
            self.0.push(kind);
        }
    }

    pub fn contains(&self, kind: &ObjectKind) -> bool {
        self.0.contains(&kind)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static ObjectKind> {
        self.0.iter().copied()
    }
}

impl Extend<&'static ObjectKind> for Kinds {
    fn extend<I: IntoIterator<Item = &'static ObjectKind>>(&mut self, kinds: I) {
        for kind in kinds {
            self.insert(kind);
        }
    }
}

impl FromIterator<&'static ObjectKind> for Kinds {
    fn from_iter<I: IntoIterator<Item = &'static ObjectKind>>(kinds: I) -> Self {
        let mut collected = Self::default();
        collected.extend(kinds);
        collected
    }
}

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// The kinds in which an object that we have missed could stand in the pods' way.
    pub for_fit: Kinds,
    /// The kinds in which an object that we have missed could let the pods run.
    pub for_denial: Kinds,
}

impl Evidence {
    pub fn insert_for_both(&mut self, kind: &'static ObjectKind) {
        self.for_fit.insert(kind);
        self.for_denial.insert(kind);
    }
}
