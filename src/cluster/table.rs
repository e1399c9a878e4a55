//! Objects by name, cheap to clone and copied on write.

use std::sync::Arc;

use super::Map;
use crate::model::Str;

#[derive(Clone, Default)]
pub struct Table<T>(Arc<Map<Str, Arc<T>>>);

impl<T: Clone + Default> Table<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        self.0.get(name).map(Arc::as_ref)
    }

    /// The rows, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&Str, &T)> {
        self.0.iter().map(|(name, value)| (name, value.as_ref()))
    }

    pub(super) fn remove(&mut self, name: &str) {
        Arc::make_mut(&mut self.0).remove(name);
    }

    /// The row, made if it is missing.
    pub(super) fn row_mut(&mut self, name: &str) -> &mut T {
        Arc::make_mut(Arc::make_mut(&mut self.0).entry(name.into()).or_default())
    }
}
