//! Reduces an object to what the checks need, in the same way whether it was listed or comes from a file.

use anyhow::Result;
use serde_json::{Value, json};

use super::replica::Replica;
use crate::cluster::elasticity::is_autoscaler_pod;
use crate::cluster::kinds::{ObjectKind, pod};
use crate::compare::revisions::{self, DIGESTS_ANNOTATION, REPLICA_SET, RevisionKind};
use crate::compare::{Applied, FreeText};
use crate::model::json::set_at;
use crate::model::mask::Mask::{self, All, Only};
use crate::model::metadata::WHOLE;
use crate::model::well_known::{APPLIED_ANNOTATION, GROUPS_ANNOTATION};
use crate::model::workload::{BUILT_IN, METADATA, TEMPLATE, WORKLOAD};
use crate::model::{Footprint, Json, Kind, Owner, WorkloadObject, autoscaler_flags};
use crate::settings::Settings;

/// What is kept of a custom resource besides its groups: the fields that an apply leaves alone if the manifest lacks them.
const CUSTOM: Mask = Only(&[METADATA, ("spec", Only(&[("replicas", All), ("paused", All), ("suspend", All)]))]);

/// What has to be parsed of an object of this kind.
pub fn mask_for(api_version: &str, kind: &str) -> Mask {
    ObjectKind::find(api_version, kind).map_or(WHOLE, |kind| kind.mask)
}

/// An object that was parsed with [`mask_for`], less all that the checks do not need.
pub fn reduce(
    api_version: &str,
    kind: &str,
    mut object: Value,
    settings: &Settings,
    free_text: FreeText,
) -> Option<Value> {
    object.as_object_mut()?.extend([("apiVersion".into(), api_version.into()), ("kind".into(), kind.into())]);
    if let Some(known) = ObjectKind::find(api_version, kind) {
        if *known == pod::KIND {
            drop_flags_of_other_programs(&mut object);
        }
        return Some(object);
    }
    let revision_kind = RevisionKind::of_object(&object);
    if let Some(kind) = revision_kind
        && object["spec"].is_null()
    {
        return kind.reduce(&object, free_text);
    }
    let revision = revision_kind.and_then(|kind| kind.read(&object, free_text));
    let stored = WorkloadObject::of_stored(object, &settings.custom_kinds)?;
    let object = &stored.object;
    let mut reduced = if stored.kind == Kind::Custom { CUSTOM } else { WORKLOAD }.apply(object);
    let mut annotations: serde_json::Map<_, _> =
        reduced["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    if stored.kind == Kind::Custom {
        annotations.insert(GROUPS_ANNOTATION.into(), json!(stored.pods.masked(TEMPLATE)).to_string().into());
    }
    if let Some(workload) = stored.workloads().find(|workload| workload.operated_group().is_none()) {
        annotations.insert(APPLIED_ANNOTATION.into(), json!(Applied::of(&workload, free_text)).to_string().into());
        if workload.kind == Kind::Custom && !object["spec"]["selector"].is_null() {
            set_at(&mut reduced, "spec.selector", object["spec"]["selector"].clone());
        }
    }
    if let Some((_, revision)) = revision {
        annotations.insert(DIGESTS_ANNOTATION.into(), revisions::annotation(&revision).into());
    }
    set_at(&mut reduced, "metadata.annotations", annotations.into());
    reduced["apiVersion"] = api_version.into();
    reduced["kind"] = kind.into();
    Some(reduced)
}

/// The mask of pods cannot tell whose flags it keeps, and another program may have a secret in one of the same name.
fn drop_flags_of_other_programs(pod: &mut Value) {
    let has_flags = |container: &Value| autoscaler_flags::FIELDS.iter().any(|(field, _)| !container[field].is_null());
    if !pod["spec"]["containers"].items().iter().any(has_flags) || is_autoscaler_pod(&Footprint::read(pod, "".into())) {
        return;
    }
    let containers = pod.pointer_mut("/spec/containers").and_then(Value::as_array_mut).into_iter().flatten();
    for container in containers.filter_map(Value::as_object_mut) {
        container.retain(|name, _| autoscaler_flags::FIELDS.iter().all(|(field, _)| field != name));
    }
}

/// An object from the API server, reduced as for a snapshot.
pub fn reduce_listed(
    api_version: &str,
    kind: &str,
    mut object: Value,
    settings: &Settings,
    free_text: FreeText,
) -> Option<Value> {
    // Only a snapshot may say what an object's groups are.
    if let Some(annotations) = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) {
        annotations.remove(GROUPS_ANNOTATION);
    }
    // A Deployment's ReplicaSets are only its revisions.
    let is_revision = kind == REPLICA_SET.name
        && Owner::controller_of(&object).is_some_and(|owner| BUILT_IN.iter().any(|known| known.name == owner.kind));
    if is_revision {
        REPLICA_SET.reduce(&object, free_text)
    } else {
        reduce(api_version, kind, object, settings, free_text)
    }
}

/// Takes the objects of a cluster, reduced as for a snapshot.
pub trait Sink {
    fn add(&mut self, object: Value) -> Result<()>;

    fn free_text(&self) -> FreeText;

    /// Returns whether the replica is enough. Otherwise the whole pod is added next.
    fn add_replica(&mut self, _: Replica) -> bool {
        false
    }

    /// The list of pods has broken off, and all pods come again.
    fn forget_pods(&mut self);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_pod_of_cluster_autoscaler_keeps_its_flags() {
        for (app, kept) in [("cluster-autoscaler", json!(["--nodes=0:9:secret"])), ("cache", Value::Null)] {
            let listed = json!({"metadata": {"labels": {"app": app}}, "spec": {"containers": [{"args": ["--nodes=0:9:secret"]}]}});
            let reduced = reduce("v1", "Pod", pod::KIND.mask.apply(&listed), &Settings::default(), FreeText::LeftOut);
            assert_eq!(reduced.unwrap()["spec"]["containers"][0]["args"], kept);
        }
    }
}
