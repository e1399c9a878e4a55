//! Where a quota has room for only some of the pods that are wanted, it goes to whichever controller asks first.

use std::collections::{BTreeMap, BTreeSet};

use super::cohort::Subject;
use super::play::{Fate, HeldAt, Play};
use super::roster::CohortId;
use crate::cluster::Map;
use crate::cluster::kinds::resource_quota::Quota;
use crate::model::{Footprint, Pod, Str, Workload};
use crate::next_pod::{NextPod, Reading};
use crate::request::{Origin, Request};
use crate::sandbox::{QuotaState, Refused};
use crate::scheduler::steps::{WithinSteps, cost};
use crate::view::View;

/// By namespace, the workloads whose controllers ask again and again for another pod, each with that pod.
pub type Rivals = Map<Str, Vec<(Subject, Footprint)>>;

pub fn rivals(view: &View, workloads: &[Workload]) -> Rivals {
    let has_quota = |workload: &Workload| view.cluster.objects.all_in::<Quota>(workload.namespace).next().is_some();
    let mut rivals = Rivals::default();
    for workload in workloads.iter().filter(|workload| workload.wants_another_pod() && has_quota(workload)) {
        let next = NextPod::of(view, &Request::new(workload, None, Origin::Cluster), None, Reading::default());
        rivals.entry(workload.namespace.into()).or_default().push((Subject::of(workload), next.pod.footprint));
    }
    rivals
}

/// The cohorts whose replacements got quota in this play and may lose it in another, each with that quota.
pub fn winners(play: &Play) -> WithinSteps<BTreeMap<CohortId, QuotaState>> {
    let roster = &play.study.roster;
    let mut contested = BTreeMap::<&Str, BTreeMap<(Str, Str), QuotaState>>::new();
    let mut contest = |namespace, state: &QuotaState| {
        contested.entry(namespace).or_default().insert((state.quota.clone(), state.resource.clone()), state.clone());
    };
    let mut admitted = BTreeSet::new();
    for (&pod, fate) in &play.fates {
        let existing = &roster.pods[pod];
        match fate {
            Fate::Held(HeldAt::Refused(Refused::Quota(state))) => contest(&existing.footprint.namespace, state),
            Fate::Replaced(..) => admitted.extend([existing.cohort]),
            Fate::Held(_) | Fate::Ended => {}
        }
    }

    let mut winners = BTreeMap::new();
    for cohort in admitted {
        let pod = roster.cohorts[cohort].replacement(play.study.view).pod();
        let namespace = &pod.footprint.namespace;
        let rivals = play.study.rivals.get(namespace).into_iter().flatten();
        let mut short: Vec<QuotaState> =
            contested.get(namespace).into_iter().flat_map(BTreeMap::values).cloned().collect();
        for (_, rival) in rivals.filter(|(subject, _)| *subject != roster.cohorts[cohort].subject) {
            short.extend(play.sandbox.quota_that_refuses(rival, play.steps)?);
        }
        play.steps.charge(short.len() * cost::MATCH)?;
        winners.extend(short.into_iter().find(|state| is_charged(play, pod, state)).map(|state| (cohort, state)));
    }
    Ok(winners)
}

/// Of a pod's claims, only the ephemeral ones are made again with it.
fn is_charged(play: &Play, pod: &Pod, state: &QuotaState) -> bool {
    let cluster = play.sandbox.cluster();
    let Some(quota) = cluster.objects.get_in::<Quota>(&pod.footprint.namespace, &state.quota) else { return false };
    let mut ephemeral = pod.claim_templates.iter().filter(|template| !template.outlives_pod);
    quota.pod_usage(&state.resource, &pod.footprint) > 0
        || ephemeral.any(|template| quota.claim_usage(cluster, &state.resource, &template.spec) > 0)
}
