//! The objects that need no index, in one table for each type.

use std::any::{Any, TypeId};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::Map;
use super::free_volumes::FreeVolumes;
use super::kinds::Object;
use super::kinds::persistent_volume::Volume;
use super::table::Table;
use crate::model::Str;

/// By namespace, then by name. What has no namespace is under the empty one.
type Tables<T> = Table<Table<T>>;

#[derive(Clone, Default)]
pub struct Objects {
    by_type: Map<TypeId, Arc<dyn Any + Send + Sync>>,
    /// Made on first use, and again after any volume has changed.
    free_volumes: Arc<OnceLock<FreeVolumes>>,
}

impl Objects {
    fn tables<T: Object>(&self) -> Option<&Tables<T>> {
        self.by_type.get(&TypeId::of::<T>())?.downcast_ref()
    }

    /// For a kind without namespaces.
    pub fn get<T: Object>(&self, name: &str) -> Option<&T> {
        self.get_in("", name)
    }

    pub fn get_in<T: Object>(&self, namespace: &str, name: &str) -> Option<&T> {
        self.tables()?.get(namespace)?.get(name)
    }

    /// From every namespace, in no particular order.
    pub fn all<T: Object>(&self) -> impl Iterator<Item = (&Str, &T)> {
        self.tables().into_iter().flat_map(Table::iter).flat_map(|(_, table)| table.iter())
    }

    pub fn has_any<T: Object>(&self) -> bool {
        self.all::<T>().next().is_some()
    }

    /// In no particular order.
    pub fn all_in<T: Object>(&self, namespace: &str) -> impl Iterator<Item = (&Str, &T)> + use<'_, T> {
        self.tables().and_then(|tables| tables.get(namespace)).into_iter().flat_map(Table::iter)
    }

    pub fn sorted_in<T: Object>(&self, namespace: &str) -> Vec<(&Str, &T)> {
        self.tables().and_then(|tables| tables.get(namespace)).map(Table::sorted).unwrap_or_default()
    }

    pub fn free_volumes(&self) -> &FreeVolumes {
        let volumes = self.tables::<Volume>().and_then(|tables| tables.get(""));
        self.free_volumes.get_or_init(|| FreeVolumes::of(volumes.into_iter().flat_map(Table::shared)))
    }

    pub(super) fn set<T: Object>(&mut self, namespace: &str, name: &str, object: Option<&Value>) {
        self.put(namespace, name, object.map(T::read));
    }

    pub(super) fn put<T: Object>(&mut self, namespace: &str, name: &str, value: Option<T>) {
        if self.get_in(namespace, name) == value.as_ref() {
            return;
        }
        if TypeId::of::<T>() == TypeId::of::<Volume>() {
            self.free_volumes = Arc::default();
        }
        // Taken out first, so that its rows are copied only if a reader still has them.
        let held = self.by_type.remove(&TypeId::of::<T>()).and_then(|tables| tables.downcast::<Tables<T>>().ok());
        let mut tables = held.map(Arc::unwrap_or_clone).unwrap_or_default();
        tables.set_in(namespace, name, value);
        self.by_type.insert(TypeId::of::<T>(), Arc::new(tables));
    }
}
