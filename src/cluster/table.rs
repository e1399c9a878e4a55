//! Objects by name, cheap to clone and copied on write.

use std::sync::Arc;

use super::Map;
use crate::model::Str;

pub struct Table<T>(Arc<Map<Str, Arc<T>>>);

impl<T> Clone for Table<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Table<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        self.0.get(name).map(Arc::as_ref)
    }

    /// The rows, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&Str, &T)> {
        self.0.iter().map(|(name, value)| (name, value.as_ref()))
    }

    /// The rows as shared pointers, for an index that keeps them.
    pub(super) fn shared(&self) -> impl Iterator<Item = (&Str, &Arc<T>)> {
        self.0.iter()
    }

    pub fn sorted(&self) -> Vec<(&Str, &T)> {
        let mut rows: Vec<_> = self.iter().collect();
        rows.sort_unstable_by_key(|(name, _)| *name);
        rows
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn remove(&mut self, name: &str) {
        Arc::make_mut(&mut self.0).remove(name);
    }

    /// The row, made if it is missing.
    pub(super) fn row_mut(&mut self, name: &str) -> &mut T
    where
        T: Clone + Default,
    {
        Arc::make_mut(Arc::make_mut(&mut self.0).entry(name.into()).or_default())
    }

    /// Adds, replaces or removes the row.
    pub(super) fn set(&mut self, name: &str, value: Option<T>) {
        match value {
            Some(value) => drop(Arc::make_mut(&mut self.0).insert(name.into(), Arc::new(value))),
            None => self.remove(name),
        }
    }
}
