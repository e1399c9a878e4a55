//! Where a quota has room for only some of the pods that are wanted, it goes to whichever controller asks first.

use std::collections::{BTreeMap, BTreeSet};

use super::play::{Fate, HeldAt, Play};
use super::roster::CohortId;
use crate::cluster::kinds::resource_quota::Quota;
use crate::model::{Pod, Str};
use crate::sandbox::{QuotaState, Refused};
use crate::scheduler::steps::{WithinSteps, cost};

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
        let rivals = play.study.refused_cohorts.get(namespace).into_iter().flatten();
        let mut short: Vec<QuotaState> =
            contested.get(namespace).into_iter().flat_map(BTreeMap::values).cloned().collect();
        for rival in rivals.filter(|rival| roster.cohorts[**rival].subject != roster.cohorts[cohort].subject) {
            short.extend(play.sandbox.quota_that_refuses(roster.cohorts[*rival].example, play.steps)?);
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
