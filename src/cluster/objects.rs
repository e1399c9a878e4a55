//! The objects other than nodes and pods, in one table for each type.

use std::any::{Any, TypeId};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::Map;
use super::table::Table;
use crate::model::Str;

/// By namespace, then by name. What has no namespace is under the empty one.
type Tables<T> = Table<Rows<T>>;

/// What the view keeps of each object of a kind.
pub trait Object: PartialEq + Send + Sync + 'static {
    fn read(object: &Value) -> Self;
}

/// A quicker way to some objects of one namespace. A type may have one.
pub trait Index<T>: Any + Send + Sync {
    /// Adds the object, or removes one that was added.
    fn set(&mut self, name: &Str, object: &Arc<T>, is_added: bool);
}

struct Rows<T> {
    by_name: Map<Str, Arc<T>>,
    /// Made on first use, and kept up to date from then on. A copy of the rows starts without one.
    index: OnceLock<Box<dyn Index<T>>>,
}

impl<T: Object> Rows<T> {
    fn iter(&self) -> impl Iterator<Item = (&Str, &T)> {
        self.by_name.iter().map(|(name, object)| (name, object.as_ref()))
    }

    fn new_index<I: Index<T> + Default>(&self) -> Box<dyn Index<T>> {
        // The order shapes the index, and with it the steps that a search takes.
        let mut objects: Vec<_> = self.by_name.iter().collect();
        objects.sort_unstable_by_key(|(name, _)| *name);
        let mut index = I::default();
        for (name, object) in objects {
            index.set(name, object, true);
        }
        Box::new(index)
    }

    fn put(&mut self, name: Str, object: Option<Arc<T>>) {
        let old = self.by_name.remove(&name);
        if let Some(index) = self.index.get_mut() {
            if let Some(old) = &old {
                index.set(&name, old, false);
            }
            if let Some(new) = &object {
                index.set(&name, new, true);
            }
        }
        if let Some(new) = object {
            self.by_name.insert(name, new);
        }
    }
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self { by_name: Map::default(), index: OnceLock::new() }
    }
}

impl<T> Clone for Rows<T> {
    fn clone(&self) -> Self {
        Self { by_name: self.by_name.clone(), index: OnceLock::new() }
    }
}

#[derive(Clone, Default)]
pub struct Objects(Map<TypeId, Arc<dyn Any + Send + Sync>>);

impl Objects {
    fn tables<T: Object>(&self) -> Option<&Tables<T>> {
        self.0.get(&TypeId::of::<T>())?.downcast_ref()
    }

    fn rows<T: Object>(&self, namespace: &str) -> Option<&Rows<T>> {
        self.tables()?.get(namespace)
    }

    /// For a kind without namespaces.
    pub fn get<T: Object>(&self, name: &str) -> Option<&T> {
        self.get_in("", name)
    }

    pub fn get_in<T: Object>(&self, namespace: &str, name: &str) -> Option<&T> {
        self.shared(namespace, name).map(Arc::as_ref)
    }

    pub(super) fn shared<T: Object>(&self, namespace: &str, name: &str) -> Option<&Arc<T>> {
        self.rows(namespace)?.by_name.get(name)
    }

    /// From every namespace, in no particular order.
    pub fn all<T: Object>(&self) -> impl Iterator<Item = (&Str, &T)> {
        self.tables().into_iter().flat_map(Table::iter).flat_map(|(_, rows)| rows.iter())
    }

    /// From every namespace, each with its namespace and its name, and in the order of those.
    pub fn sorted<T: Object>(&self) -> Vec<(&Str, &Str, &T)> {
        let mut objects = Vec::new();
        for (namespace, rows) in self.tables().into_iter().flat_map(Table::iter) {
            objects.extend(rows.iter().map(|(name, object)| (namespace, name, object)));
        }
        objects.sort_unstable_by_key(|(namespace, name, _)| (*namespace, *name));
        objects
    }

    pub fn has_any<T: Object>(&self) -> bool {
        self.all::<T>().next().is_some()
    }

    /// In no particular order.
    pub fn all_in<T: Object>(&self, namespace: &str) -> impl Iterator<Item = (&Str, &T)> + use<'_, T> {
        self.rows(namespace).into_iter().flat_map(Rows::iter)
    }

    pub fn sorted_in<T: Object>(&self, namespace: &str) -> Vec<(&Str, &T)> {
        let mut objects: Vec<_> = self.all_in(namespace).collect();
        objects.sort_unstable_by_key(|(name, _)| *name);
        objects
    }

    /// `None` where the namespace has no such object.
    pub fn index_in<T: Object, I: Index<T> + Default>(&self, namespace: &str) -> Option<&I> {
        let rows = self.rows::<T>(namespace)?;
        let index: &dyn Any = rows.index.get_or_init(|| rows.new_index::<I>()).as_ref();
        index.downcast_ref()
    }

    pub(super) fn set<T: Object>(&mut self, namespace: &str, name: &str, object: Option<&Value>) {
        self.put(namespace, name, object.map(T::read));
    }

    pub(super) fn put<T: Object>(&mut self, namespace: &str, name: &str, value: Option<T>) {
        if self.get_in(namespace, name) == value.as_ref() {
            return;
        }
        // Taken out first, so that its rows are copied only if a reader still has them.
        let held = self.0.remove(&TypeId::of::<T>()).and_then(|tables| tables.downcast::<Tables<T>>().ok());
        let mut tables = held.map(Arc::unwrap_or_clone).unwrap_or_default();
        let rows = tables.row_mut(namespace);
        rows.put(name.into(), value.map(Arc::new));
        if rows.by_name.is_empty() {
            tables.remove(namespace);
        }
        self.0.insert(TypeId::of::<T>(), Arc::new(tables));
    }
}
