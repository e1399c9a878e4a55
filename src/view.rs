//! All that a review may look at, besides its request.

use std::time::SystemTime;

use crate::cluster::Cluster;
use crate::cluster::evidence::Kinds;
use crate::cluster::kinds::namespace::Namespace;
use crate::cluster::kinds::{KINDS, ObjectKind, mutating_webhook_configuration, node, pod};
use crate::model::text::list;
use crate::model::workload::{BUILT_IN, group_of};
use crate::model::{Audience, Json, Kind, RawWorkload};
use crate::policy::Policies;
use crate::scheduler::allowance::Allowances;
use crate::scheduler::steps::Steps;
use crate::settings::Settings;

/// Why the view may not hold all of a kind as it is now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    NotLoaded,
    /// The user, or whoever made the snapshot, was not allowed to list the kind.
    Unlisted,
    /// The kind's watch is broken or behind.
    Stale,
    Unconfirmed,
}

#[derive(Clone, Debug, Default)]
pub struct Gaps {
    pub kinds: Vec<(&'static ObjectKind, Gap)>,
    /// The plurals of the workload kinds that could not be listed. A custom one is `plural.group`.
    pub unlisted_workloads: Vec<String>,
    /// The view is from a file that someone put together, with no StorageClass and no volume in it.
    pub may_omit_storage: bool,
    /// The kinds that such a file plainly leaves out. Nothing is reported that they could explain.
    pub left_out: Kinds,
    /// The view is from a snapshot that has no emptyDir volumes, nor how budgets and Jobs treat a disrupted pod.
    pub lacks_disruption_fields: bool,
}

impl Gaps {
    pub fn without_cluster() -> Self {
        let kinds = [&node::KIND, &mutating_webhook_configuration::KIND];
        Self { kinds: kinds.map(|kind| (kind, Gap::NotLoaded)).into(), ..Self::default() }
    }

    pub fn of_unlisted<'a>(plurals: impl IntoIterator<Item = &'a String>) -> Self {
        let mut gaps = Self::default();
        for plural in plurals {
            match KINDS.iter().find(|kind| kind.plural == plural) {
                Some(kind) => gaps.kinds.push((kind, Gap::Unlisted)),
                None => gaps.unlisted_workloads.push(plural.clone()),
            }
        }
        gaps
    }

    /// Whether there is anything to place pods on.
    pub fn has_nodes_and_pods(&self) -> bool {
        !self.kinds.contains(&(&node::KIND, Gap::NotLoaded)) && !self.kinds.contains(&(&pod::KIND, Gap::NotLoaded))
    }

    /// Whether the view has none of this kind's objects, so that the checks which need it are off.
    pub fn lacks(&self, kind: &'static ObjectKind) -> bool {
        self.kinds.contains(&(kind, Gap::Unlisted)) || self.kinds.contains(&(kind, Gap::NotLoaded))
    }

    /// The plurals of the auxiliary kinds that could not be listed.
    pub fn unlisted_auxiliaries(&self) -> Vec<&'static str> {
        let unlisted = self.kinds.iter().filter(|(kind, gap)| kind.is_auxiliary && *gap == Gap::Unlisted);
        unlisted.map(|(kind, _)| kind.plural).collect()
    }

    /// Why an answer that rests on these kinds could be wrong.
    pub fn among(&self, kinds: &Kinds) -> Option<String> {
        let relevant = || self.kinds.iter().filter(|(kind, _)| kinds.contains(kind));
        let (_, first) = relevant().next()?;
        let plurals = list(relevant().filter(|(_, gap)| gap == first).map(|(kind, _)| kind.plural));
        Some(match first {
            Gap::Unlisted => unlisted(&plurals),
            Gap::NotLoaded => format!("the cluster's {plurals} are not loaded"),
            Gap::Stale => format!("our cache of the cluster's {plurals} is stale"),
            Gap::Unconfirmed => "our cache of the cluster could not be confirmed as current".into(),
        })
    }

    /// The plurals of the workload kinds, Pod among them, that could not be listed.
    pub fn unlisted_workloads_and_pods(&self) -> Vec<String> {
        let mut plurals = self.unlisted_workloads.clone();
        if self.kinds.contains(&(&pod::KIND, Gap::Unlisted)) {
            plurals.push(pod::KIND.plural.into());
        }
        plurals
    }

    /// Why the cluster may hold workloads of any kind, bare pods too, that we have not seen.
    pub fn of_stored_workloads(&self) -> Option<String> {
        let plurals = self.unlisted_workloads_and_pods();
        (!plurals.is_empty()).then(|| unlisted(&plurals.join(", ")))
    }

    /// Why the cluster may hold a workload of this kind that we have not seen.
    pub fn of_workloads(&self, workload: &RawWorkload) -> Option<String> {
        let is_its_own = |resource: &&String| match resource.split_once('.') {
            Some((_, group)) => group == group_of(workload.object["apiVersion"].text()),
            // An older snapshot has no group beside a custom kind's plural.
            None => {
                let built_in = BUILT_IN.iter().find(|known| known.plural == *resource);
                built_in.map_or(Kind::Custom, |known| known.kind) == workload.kind
            }
        };
        self.unlisted_workloads.iter().find(is_its_own).map(|resource| unlisted(resource))
    }
}

pub fn unlisted(plurals: &str) -> String {
    format!("the cluster's {plurals} could not be listed")
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub cluster: &'a Cluster,
    pub policies: &'a Policies,
    pub settings: &'a Settings,
    pub gaps: &'a Gaps,
    pub audience: Audience,
    /// What all reviews of one command share. Without allowances, each review has the most steps that one may.
    pub allowances: Option<&'a Allowances>,
    /// When the review takes place, whatever the age of the cluster's objects.
    pub now: SystemTime,
}

impl<'a> View<'a> {
    pub fn new(
        cluster: &'a Cluster,
        policies: &'a Policies,
        settings: &'a Settings,
        gaps: &'a Gaps,
        audience: Audience,
        now: SystemTime,
    ) -> Self {
        Self { cluster, policies, settings, gaps, audience, allowances: None, now }
    }

    pub fn with_review_steps<T>(&self, review: impl FnOnce(&Steps) -> T) -> T {
        self.allowances.unwrap_or(&Allowances::default()).reviews.spend(review)
    }

    pub fn with_scoring_steps(&self, score: impl FnOnce(&Steps)) {
        self.allowances.unwrap_or(&Allowances::default()).scoring.spend(score);
    }

    pub fn with_fix_steps(&self, search: impl FnOnce(&Steps)) {
        self.allowances.unwrap_or(&Allowances::default()).fixes.spend(search);
    }

    /// Whether a policy selects by the labels of a namespace that the view does not have. On a live cluster it
    /// was made a moment ago, and has to be fetched before any review.
    pub fn lacks_namespace(&self, name: &str) -> bool {
        !self.has_namespace(name) && self.policies.depend_on_namespace_labels()
    }

    pub fn has_namespace(&self, name: &str) -> bool {
        self.cluster.objects.get::<Namespace>(name).is_some()
    }
}
