//! Which objects belong to which release.

use serde_json::Value;

use super::Cluster;
use super::kinds::{KINDS, Object, ObjectKind};
use crate::model::Release;

/// An object's release, kept under the object's namespace by its resource and name.
#[derive(PartialEq)]
struct Membership(Option<Release>);

impl Object for Membership {
    fn read(object: &Value) -> Self {
        Self(Release::read(object))
    }
}

pub struct ReleasedObject<'a> {
    pub kind: &'static ObjectKind,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl Cluster {
    /// Notes which release an object belongs to, or forgets that once the object is gone.
    pub(super) fn set_release(&mut self, kind: &ObjectKind, namespace: &str, name: &str, object: Option<&Value>) {
        if kind.may_change_with_release {
            self.objects.set::<Membership>(namespace, &format!("{}/{name}", kind.plural), object);
        }
    }

    /// The release's objects in this namespace, and its cluster-scoped ones.
    pub fn objects_of<'a>(&'a self, release: &Release, namespace: &'a str) -> Vec<ReleasedObject<'a>> {
        let mut found = Vec::new();
        for namespace in [namespace, ""] {
            for (key, membership) in self.objects.sorted_in::<Membership>(namespace) {
                if membership.0.as_ref() == Some(release)
                    && let Some((plural, name)) = key.split_once('/')
                    && let Some(kind) = KINDS.iter().find(|kind| kind.plural == plural)
                {
                    found.push(ReleasedObject { kind, namespace, name });
                }
            }
        }
        found
    }

    /// A copy of the cluster in which these objects still exist, and ask nothing of a pod.
    pub fn with_emptied(&self, objects: &[ReleasedObject]) -> Self {
        let mut cluster = self.clone();
        for object in objects {
            cluster.set_object(object.kind, object.namespace, object.name, Some(&Value::Null));
        }
        cluster
    }
}
