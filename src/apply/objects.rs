//! What applying an object that is no workload does to the view.

use serde_json::Value;

use super::Other;
use crate::cluster::kinds::namespace::Namespace;
use crate::cluster::kinds::persistent_volume_claim::UNMADE_PHASE;
use crate::cluster::kinds::resource_quota::{Quota, Used};
use crate::cluster::kinds::{Object, ObjectKind};
use crate::cluster::store::key_of;
use crate::cluster::{Cluster, kinds};
use crate::model::claim::ClaimSpec;
use crate::model::json::{Json, set_at};
use crate::source::loaded::Loaded;
use crate::source::manifests::Manifest;

pub fn put_in_view(loaded: &mut Loaded, others: &[Other]) {
    for (kind, manifest) in others {
        if let Some(object) = as_applied(loaded, kind, manifest) {
            let usage = quota_usage_after(loaded.view().cluster, kind, &object);
            loaded.inventory.apply(kind, &object);
            loaded.inventory.store.settle(kind, &object);
            loaded.inventory.policies.overlay(loaded.file_policies);
            for Used { quota, resource, amount } in usage {
                loaded.inventory.store.add_quota_used(key_of(kind, &object).0, &quota, &resource, amount);
            }
        }
    }
}

/// An apply keeps what others have added: a claim's binding, a node's status, a namespace's other labels.
///
/// `None` if it changes nothing that the view has.
fn as_applied(loaded: &Loaded, kind: &'static ObjectKind, manifest: &Manifest) -> Option<Value> {
    let mut object = manifest.object.clone();
    if object["metadata"]["namespace"].text().is_empty() {
        set_at(&mut object, "metadata.namespace", loaded.default_namespace.into());
    }
    if *kind == kinds::resource_quota::KIND {
        set_at(&mut object, "status", Value::Null);
    } else if *kind == kinds::persistent_volume_claim::KIND {
        set_at(&mut object, "status.phase", UNMADE_PHASE.into());
    }
    let (namespace, name) = key_of(kind, &object);
    let store = &loaded.inventory.store;
    if kind.is_completed_by_cluster && store.contains(kind, namespace, name) {
        return None;
    }
    if *kind == kinds::namespace::KIND
        && let Some(stored) = store.cluster().objects.get::<Namespace>(name)
    {
        let kept = stored.labels.iter().map(|(key, value)| (key.as_str(), Value::from(value.as_str())));
        let written = manifest.object["metadata"]["labels"].entries().map(|(key, value)| (key.as_str(), value.clone()));
        set_at(&mut object, "metadata.labels", kept.chain(written).collect());
    }
    Some(object)
}

/// What is used of a quota stays as it was when the quota is applied, and grows with each new claim.
fn quota_usage_after(cluster: &Cluster, kind: &ObjectKind, object: &Value) -> Vec<Used> {
    let (namespace, applied_name) = key_of(kind, object);
    let claim = (*kind == kinds::persistent_volume_claim::KIND).then(|| ClaimSpec::read(object));
    let mut usage = Vec::new();
    for (name, quota) in cluster.objects.all_in::<Quota>(namespace) {
        let is_applied =
            *kind == kinds::resource_quota::KIND && name == applied_name && quota.has_scopes_of(&Quota::read(object));
        if !is_applied && claim.is_none() {
            continue;
        }
        for (resource, used) in &quota.used {
            let amount = claim.as_ref().map_or(*used, |claim| quota.claim_usage(cluster, resource, claim));
            usage.push(Used { quota: name.clone(), resource: resource.clone(), amount });
        }
    }
    usage
}
