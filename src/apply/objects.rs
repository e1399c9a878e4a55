//! What applying an object that is no workload does to the view.

use serde_json::Value;

use super::Other;
use crate::cluster::free_volumes::Claimant;
use crate::cluster::kinds::machine_set::MachineSet;
use crate::cluster::kinds::namespace::Namespace;
use crate::cluster::kinds::node::Node;
use crate::cluster::kinds::persistent_volume::Volume;
use crate::cluster::kinds::persistent_volume_claim::{Claim, UNMADE_PHASE};
use crate::cluster::kinds::resource_quota::Quota;
use crate::cluster::kinds::storage_class::class_of;
use crate::cluster::kinds::vertical_pod_autoscaler::VerticalScaler;
use crate::cluster::kinds::{Object, ObjectKind};
use crate::cluster::reservations::Reservation;
use crate::cluster::store::{Store, key_of};
use crate::cluster::{Cluster, kinds};
use crate::model::json::set_at;
use crate::model::text::list;
use crate::model::well_known::UNSCHEDULABLE_TAINT;
use crate::model::{ClaimSpec, Json, Str};
use crate::source::loaded::Loaded;
use crate::source::manifests::Manifest;

/// Returns a note for the user, if some of the objects are Nodes that the cluster does not have.
pub fn put_in_view(loaded: &mut Loaded, others: &[Other]) -> Option<String> {
    for other in others {
        put_one_in_view(loaded, *other);
    }
    let has = |wanted: &ObjectKind| others.iter().any(|(kind, _)| *kind == wanted);
    if has(&kinds::persistent_volume_claim::KIND) || has(&kinds::persistent_volume::KIND) {
        bind_claims(&mut loaded.inventory.store);
    }
    let nodes = others.iter().filter(|(kind, _)| **kind == kinds::node::KIND && !loaded.gaps.lacks(kind));
    let names = nodes.map(|(kind, manifest)| key_of(kind, &manifest.object).1);
    let strays = list(names.filter(|name| loaded.inventory.store.cluster().nodes.id(name).is_none()));
    (!strays.is_empty())
        .then(|| format!("left out the Node {strays}: the cluster has no such node, and a manifest brings no kubelet."))
}

pub(super) fn put_one_in_view(loaded: &mut Loaded, (kind, manifest): Other) {
    if *kind == kinds::node::KIND {
        return edit_node(&mut loaded.inventory.store, &manifest.object);
    }
    let Some(object) = as_applied(loaded, kind, manifest) else { return };
    let inventory = &mut loaded.inventory;
    let added = added_to_quotas(inventory.store.cluster(), kind, &object);
    inventory.apply(kind, &object);
    inventory.store.settle(kind, &object);
    inventory.policies.overlay(loaded.file_policies);
    for (quota, resource, amount) in added {
        inventory.store.add_quota_used(key_of(kind, &object).0, &quota, &resource, amount);
    }
}

/// Only a kubelet brings a node about, so a manifest can do no more than edit one that exists.
fn edit_node(store: &mut Store, manifest: &Value) {
    let written = Node::read(manifest);
    let Some(mut node) = store.cluster().nodes.find(&written.name).cloned() else { return };
    for (key, value) in manifest["metadata"]["labels"].entries() {
        match value.as_str() {
            Some(value) => node.labels.set(key, value),
            None => node.labels.retain(|known, _| known != key),
        }
    }
    if manifest["spec"]["taints"].is_array() {
        // The list is replaced whole, and the node lifecycle controller then puts its own taints back.
        node.taints.retain(|taint| taint.key.starts_with("node.kubernetes.io/") && !written.taints.contains(taint));
        node.taints.extend(written.taints);
    }
    if manifest["spec"]["unschedulable"].is_boolean() {
        node.is_cordoned = written.is_cordoned;
        node.taints.retain(|taint| node.is_cordoned || taint.key != UNSCHEDULABLE_TAINT);
    }
    store.replace_node(node);
}

/// An apply keeps what others have added, such as a claim's binding or a namespace's other labels.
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
    // A MachineSet keeps its machines, whatever becomes of its template.
    if *kind == kinds::machine_set::KIND
        && let Some(stored) = store.cluster().objects.get_in::<MachineSet>(namespace, name)
    {
        set_at(&mut object, "status.readyReplicas", stored.0.settled.into());
    } else if *kind == kinds::vertical_pod_autoscaler::KIND
        && let Some(stored) = store.cluster().objects.get_in::<VerticalScaler>(namespace, name)
    {
        set_at(&mut object, "status", stored.status());
    } else if *kind == kinds::namespace::KIND
        && let Some(stored) = store.cluster().objects.get::<Namespace>(name)
    {
        let kept = stored.labels.iter().map(|(key, value)| (key.as_str(), Value::from(value.as_str())));
        let written = manifest.object["metadata"]["labels"].entries().map(|(key, value)| (key.as_str(), value.clone()));
        set_at(&mut object, "metadata.labels", kept.chain(written).collect());
    }
    Some(object)
}

/// Each is a quota, a resource and an amount. A quota that is applied again keeps its count, and a new claim adds to it.
fn added_to_quotas(cluster: &Cluster, kind: &ObjectKind, object: &Value) -> Vec<(Str, Str, i128)> {
    let (namespace, applied_name) = key_of(kind, object);
    let claim = (*kind == kinds::persistent_volume_claim::KIND).then(|| ClaimSpec::read(object));
    let mut added = Vec::new();
    for (name, quota) in cluster.objects.all_in::<Quota>(namespace) {
        let is_applied =
            *kind == kinds::resource_quota::KIND && name == applied_name && quota.has_scopes_of(&Quota::read(object));
        for (resource, used) in &quota.used {
            match &claim {
                Some(claim) => {
                    added.push((name.clone(), resource.clone(), quota.claim_usage(cluster, resource, claim)))
                }
                None if is_applied => added.push((name.clone(), resource.clone(), *used)),
                None => {}
            }
        }
    }
    added
}

/// The volume controller binds a claim to a free volume at once, unless the claim's class waits for a pod.
fn bind_claims(store: &mut Store) {
    let objects = store.cluster().objects.clone();
    for (namespace, name, claim) in objects.sorted::<Claim>() {
        let cluster = store.cluster();
        let (class_name, class) = class_of(cluster, &claim.spec);
        let waits_for_pod = class.is_some_and(|class| class.binds_late) && claim.spec.volume.is_empty();
        if claim.is_bound
            || claim.is_unusable
            || waits_for_pod
            || cluster.reservations.volume_of(namespace, name).is_some()
        {
            continue;
        }
        let claimant = Claimant { namespace, name: name.clone(), class: class_name, spec: &claim.spec };
        let volume = if claim.spec.volume.is_empty() {
            let piles = cluster.unreserved_volumes().piles_for(&claimant);
            piles
                .filter_map(|(_, pile)| pile.smallest(&claimant, |_| false, &mut 0))
                .min()
                .map(|free| free.name.clone())
        } else {
            let is_free =
                objects.get::<Volume>(&claim.spec.volume).is_some_and(|volume| volume.has_offer_for(&claimant));
            (is_free && !cluster.reservations.has_volume(&claim.spec.volume)).then(|| claim.spec.volume.clone())
        };
        if let Some(volume) = volume {
            store.set_reserved(
                Reservation::Volume { name: volume, namespace: namespace.clone(), claim: Some(name.clone()) },
                true,
            );
        }
    }
}
