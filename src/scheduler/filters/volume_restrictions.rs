//! A ReadWriteOncePod claim serves one pod in the whole cluster.

use std::borrow::Cow;

use super::{ADDED, CheckedBy, Filter, Places, Plugin, PreFiltered};
use crate::cluster::evidence::Evidence;
use crate::cluster::kinds::persistent_volume_claim::{self, Claim};
use crate::cluster::{NodeId, NodeSet};
use crate::model::{Footprint, Str};
use crate::scheduler::reason::{Reason, Rejection};
use crate::scheduler::steps::{WithinSteps, cost};
use crate::scheduler::wording::{Explanation, Wording};
use crate::scheduler::{Task, World};

pub const PLUGIN: Plugin =
    Plugin { checked_by: CheckedBy::Scheduler, pre_filter, on_new_node: |_, _| Ok(()), add_evidence };

struct VolumeRestrictions<'a> {
    namespace: &'a Str,
    /// The exclusive claims, sorted for a binary search.
    claims: Vec<&'a Str>,
    users: i64,
    rejection: Rejection,
}

/// The pod's claims that only one pod can use, by name.
fn exclusive_claims<'a>(task: &Task<'a>) -> Vec<&'a Str> {
    let pod = &task.pod.footprint;
    let is_exclusive = |name: &&Str| {
        let claim = task.cluster.objects.get_in::<Claim>(&pod.namespace, name);
        claim.is_some_and(|claim| claim.spec.is_for_one_pod())
    };
    let mut claims: Vec<_> = pod.claims.iter().filter(is_exclusive).collect();
    claims.sort_unstable();
    claims
}

fn pre_filter<'a>(task: &Task<'a>, world: World) -> PreFiltered<'a> {
    let claims = exclusive_claims(task);
    let Some(first) = claims.first() else { return Ok(None) };
    let rejection = Rejection::new(ClaimInUse((*first).clone()), task.cluster.nodes.all.clone());
    let mut filter = VolumeRestrictions { namespace: &task.pod.footprint.namespace, claims, users: 0, rejection };
    if world == World::Now
        && let Some(pods) = task.cluster.pods.namespace(filter.namespace)
    {
        for group in pods.mounting(&filter.claims) {
            task.steps.charge(group.members.len() * cost::VISIT)?;
            for node in group.nodes() {
                filter.update_with_pod(&group.footprint, node, ADDED)?;
            }
        }
    }
    Ok(Some(Box::new(filter)))
}

fn add_evidence(task: &Task, evidence: &mut Evidence) {
    if !task.pod.footprint.claims.is_empty() {
        evidence.insert_for_both(&persistent_volume_claim::KIND);
    }
}

impl Filter for VolumeRestrictions<'_> {
    fn rejections(&self) -> &[Rejection] {
        if self.users > 0 { std::slice::from_ref(&self.rejection) } else { &[] }
    }

    fn update_with_pod(&mut self, pod: &Footprint, _: NodeId, delta: i64) -> WithinSteps<()> {
        if pod.namespace == *self.namespace && pod.claims.iter().any(|name| self.claims.binary_search(&name).is_ok()) {
            self.users += delta;
        }
        Ok(())
    }

    fn capacity(&self, _: NodeId) -> Option<(u64, &Rejection)> {
        Some((1, &self.rejection))
    }

    fn limits(&self, places: &mut Places) -> WithinSteps<Vec<(u64, Rejection)>> {
        Ok(vec![(1, self.rejection.with_nodes(places.eligible.clone()))])
    }
}

#[derive(Debug)]
struct ClaimInUse(Str);

impl Reason for ClaimInUse {
    fn scheduler_text(&self) -> Cow<'static, str> {
        "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod".into()
    }

    fn holds_on_any_node(&self) -> bool {
        true
    }

    fn explain_limit(&self, wording: &Wording, _: &NodeSet) -> WithinSteps<Explanation> {
        let cause = format!("its replicas share the PVC {}, which is ReadWriteOncePod", self.0);
        Ok(wording.explanation("volumes", cause, "Run one replica, or use a StatefulSet with volumeClaimTemplates."))
    }

    fn explain_wait(&self, wording: &Wording, nodes: &NodeSet) -> WithinSteps<Explanation> {
        let cause = format!("another pod holds the ReadWriteOncePod PVC {}", self.0);
        Ok(wording.explanation("volumes", cause, wording.wait_or(nodes, Some("give it a PVC of its own"))?))
    }

    fn explain_old_pods(&self, _: &Wording) -> Option<String> {
        Some(format!("an old pod holds the ReadWriteOncePod PVC {}", self.0))
    }
}
