//! Where a quota has room for only some of the pods that are wanted, it goes to whichever controller asks first.

use std::collections::{BTreeMap, BTreeSet};

use super::Study;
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

/// One resource of one quota that is short.
struct Contest<'a> {
    state: QuotaState,
    /// Where just one workload is refused, and was so before: losing to itself costs it nothing.
    only_rival: Option<&'a Subject>,
}

/// By the names of the quota and the resource.
type Contests<'a> = BTreeMap<(Str, Str), Contest<'a>>;

fn enter<'a>(contests: &mut Contests<'a>, state: QuotaState, rival: Option<&'a Subject>) {
    let contest = contests.entry((state.quota.clone(), state.resource.clone()));
    contest.and_modify(|known| known.only_rival = None).or_insert(Contest { state, only_rival: rival });
}

/// The cohorts whose replacements got quota in this play and may lose it in another, each with that quota.
pub fn winners(play: &Play) -> WithinSteps<BTreeMap<CohortId, QuotaState>> {
    let Study { roster, rivals, view, .. } = play.study;
    let mut contests = BTreeMap::<&Str, Contests>::new();
    let mut admitted = BTreeSet::new();
    for (&pod, fate) in &play.fates {
        let existing = &roster.pods[pod];
        match fate {
            Fate::Held(HeldAt::Refused(Refused::Quota(state))) => {
                enter(contests.entry(&existing.footprint.namespace).or_default(), state.clone(), None);
            }
            Fate::Replaced(..) => admitted.extend([existing.cohort]),
            Fate::Held(_) | Fate::Ended => {}
        }
    }
    let namespaces: BTreeSet<&Str> = admitted.iter().map(|cohort| &roster.cohorts[*cohort].subject.namespace).collect();
    for namespace in namespaces {
        for (subject, pod) in rivals.get(namespace).into_iter().flatten() {
            if let Some(state) = play.sandbox.quota_that_refuses(pod, play.steps)? {
                enter(contests.entry(namespace).or_default(), state, Some(subject));
            }
        }
    }

    let mut winners = BTreeMap::new();
    for position in admitted {
        let cohort = &roster.cohorts[position];
        let Some(contests) = contests.get(&cohort.subject.namespace) else { continue };
        play.steps.charge(contests.len() * cost::MATCH)?;
        let may_lose = |contest: &&Contest| {
            contest.only_rival != Some(&cohort.subject)
                && is_charged(play, cohort.replacement(view).pod(), &contest.state)
        };
        winners.extend(contests.values().find(may_lose).map(|contest| (position, contest.state.clone())));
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
