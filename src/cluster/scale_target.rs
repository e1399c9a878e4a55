//! Finds the autoscalers, horizontal or vertical, that name a workload as their target.

use std::sync::Arc;

use super::kinds::Object;
use super::objects::Index;
use super::{Cluster, Map};
use crate::model::Str;

pub trait HasTarget: Object {
    /// `None` if it acts on no workload.
    fn target_name(&self) -> Option<&str>;
}

/// The scalers of one kind whose target has this name, each with its own name. The target may be of any kind.
pub fn scalers_naming<'a, T: HasTarget>(
    cluster: &'a Cluster,
    namespace: &str,
    target: &str,
) -> impl Iterator<Item = (&'a Str, &'a T)> {
    let index = cluster.objects.index_in::<T, ByTarget>(namespace);
    let names = index.and_then(|index| index.0.get(target)).into_iter().flatten();
    names.filter_map(move |name| Some((name, cluster.objects.get_in(namespace, name)?)))
}

/// The names of scalers, by the name of their target.
#[derive(Default)]
struct ByTarget(Map<Str, Vec<Str>>);

impl<T: HasTarget> Index<T> for ByTarget {
    fn set(&mut self, name: &Str, scaler: &Arc<T>, is_added: bool) {
        let Some(target) = scaler.target_name() else { return };
        let names = self.0.entry(target.into()).or_default();
        if is_added {
            names.push(name.clone());
        } else {
            names.retain(|known| known != name);
        }
    }
}
