//! Takes out of a pod what refers to a kind that the cluster file leaves out, so that the rest can still be judged.

use super::NextPod;
use crate::cluster::kinds::persistent_volume_claim::{self, Claim};
use crate::cluster::kinds::storage_class::{self, StorageClass};
use crate::cluster::kinds::{persistent_volume, priority_class, runtime_class};
use crate::model::Str;
use crate::view::View;

/// What cannot be said of a pod without the kinds that are left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unseen {
    #[default]
    Nothing,
    /// A volume only narrows the nodes, so what never runs without it never runs.
    Volumes,
    /// A RuntimeClass may open nodes as well as narrow them, by bringing tolerations.
    RuntimeClass,
}

pub fn apply(view: &View, next_pod: &mut NextPod) {
    let left_out = &view.gaps.left_out;
    if left_out.is_empty() {
        return;
    }
    let objects = &view.cluster.objects;
    let lacks_volumes = left_out.contains(&persistent_volume::KIND);
    let cannot_bind = lacks_volumes && left_out.contains(&storage_class::KIND) && !objects.has_any::<StorageClass>();
    let pod = &mut next_pod.pod;
    let namespace = pod.footprint.namespace.clone();
    let is_seen = |name: &Str| match objects.get_in::<Claim>(&namespace, name) {
        None => !left_out.contains(&persistent_volume_claim::KIND),
        Some(claim) if claim.spec.volume.is_empty() => !cannot_bind,
        Some(_) => !lacks_volumes,
    };
    if !pod.footprint.claims.iter().all(is_seen) || cannot_bind && !pod.claim_templates.is_empty() {
        next_pod.unseen = Unseen::Volumes;
    }
    pod.footprint.claims.retain(is_seen);
    pod.claim_templates.retain(|_| !cannot_bind);

    if left_out.contains(&runtime_class::KIND)
        && next_pod.missing_objects.iter().any(|one| *one.kind == runtime_class::KIND)
    {
        next_pod.unseen = Unseen::RuntimeClass;
    }
    next_pod.missing_objects.retain(|one| *one.kind != priority_class::KIND || !left_out.contains(one.kind));
}
