//! Sorts the cluster's pods by who would make them again, and from what.

use std::cell::OnceCell;
use std::fmt;

use super::replacement::Replacement;
use crate::cluster::pod_index::{Group, Member, NamespacePods};
use crate::cluster::{Cluster, Map};
use crate::dry_run::NotJudged;
use crate::model::names::ordinal_in;
use crate::model::{Footprint, Kind, Owner, StoredSpec, Str, Strategy, Workload};
use crate::view::View;

/// The workload that a result is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subject {
    pub namespace: Str,
    pub kind: Str,
    pub name: Str,
    /// Of a custom resource.
    pub group: Option<Str>,
}

impl Subject {
    pub fn of(workload: &Workload) -> Self {
        let (namespace, kind, name) = (workload.namespace.into(), workload.kind_name.into(), workload.name.into());
        Self { namespace, kind, name, group: workload.raw.group_name().map(Str::new) }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}/{}", self.kind, self.namespace, self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Controller {
    None,
    /// The pod is the mirror of a static pod.
    Kubelet,
    DaemonSet,
    /// Or a ReplicationController.
    ReplicaSet,
    StatefulSet,
    Job,
    /// Of a custom kind that is described.
    KnownOperator,
    UnknownOperator,
}

impl Controller {
    /// A drain leaves such pods alone, and nothing makes them again elsewhere.
    pub fn belongs_to_node(self) -> bool {
        matches!(self, Self::Kubelet | Self::DaemonSet)
    }
}

/// The revision from which a pod is made again. Only a StatefulSet may choose another than the pod's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NextRevision {
    Own,
    Newest,
    /// An earlier one whose template we do not have, or one that hangs on timing.
    Unknown,
}

impl NextRevision {
    fn of_group(workload: Option<&Workload>, group: &Group) -> Self {
        let Some(workload) = workload.filter(|workload| workload.kind == Kind::StatefulSet) else { return Self::Own };
        let mut each = group.members.iter().map(|member| Self::of_pod(workload, &group.footprint, &member.name));
        let first = each.next().unwrap_or(Self::Own);
        if each.all(|other| other == first) { first } else { Self::Unknown }
    }

    fn of_pod(set: &Workload, pod: &Footprint, name: &str) -> Self {
        let Some(newest) = set.status.update_revision else { return Self::Own };
        let current = set.status.current_revision.unwrap_or(newest);
        let position = ordinal_in(name).unwrap_or_default().saturating_sub(set.spec.first_ordinal);
        // Without `rollingUpdate`, the controller goes by `currentReplicas`, which falls as pods are evicted.
        if set.spec.lacks_rolling_update && current != newest && position < set.status.current_replicas {
            return Self::Unknown;
        }
        let is_below_partition =
            matches!(set.spec.strategy, Strategy::Ordered { partition, .. } if position < partition);
        let next = if is_below_partition { current } else { newest };
        if pod.revision().map_or(is_below_partition, |own| own == next) {
            Self::Own
        } else if next == newest {
            Self::Newest
        } else {
            Self::Unknown
        }
    }
}

/// Pods of one controller and one revision, whose replacements would be alike. None of them is terminating.
pub struct Cohort<'a> {
    /// For pods without a controller, only its namespace holds.
    pub subject: Subject,
    pub controller: Controller,
    /// The workload, where it is known. The server knows none.
    pub workload: Option<&'a Workload<'a>>,
    /// The footprint of one of its pods.
    pub example: &'a Footprint,
    pub groups: Vec<&'a Group>,
    /// The subject has pods of another revision too.
    pub has_other_revision: bool,
    pub next_revision: NextRevision,
    /// `--apply` has made its pods, and those before them differed in size from their template.
    pub resized: Option<NotJudged>,
    /// Of every revision.
    pods_of_subject: u64,
    replacement: OnceCell<Box<Replacement<'a>>>,
}

impl<'a> Cohort<'a> {
    pub fn members(&self) -> impl Iterator<Item = (&'a Footprint, &'a Member)> {
        let each = |group: &'a Group| group.members.iter().map(move |member| (group.footprint.as_ref(), member));
        self.groups.iter().copied().flat_map(each)
    }

    /// A replacement does not depend on the nodes, so it is made once, on the view that the cohort is of.
    pub fn replacement(&self, view: &View<'a>) -> &Replacement<'a> {
        self.replacement.get_or_init(|| Box::new(Replacement::of(view, self)))
    }

    pub fn ordinal(&self, pod_name: &str) -> Option<u64> {
        if self.controller == Controller::StatefulSet { ordinal_in(pod_name) } else { None }
    }

    /// Whether its controller is about to take some of its pods away by itself, in a rollout or a scale-down.
    pub fn is_in_flux(&self) -> bool {
        let Some(workload) = self.workload else {
            return self.has_other_revision && self.controller != Controller::None;
        };
        match self.controller {
            Controller::ReplicaSet | Controller::StatefulSet if self.pods_of_subject > workload.spec.replicas => true,
            Controller::ReplicaSet => {
                (self.has_other_revision || workload.has_unfinished_rollout()) && !workload.spec.is_paused
            }
            Controller::StatefulSet => {
                matches!(workload.spec.strategy, Strategy::Ordered { .. }) && self.next_revision != NextRevision::Own
            }
            _ => self.has_other_revision,
        }
    }

    /// Of a StatefulSet: whether its pods are of another revision than the newest.
    pub fn is_outdated(&self) -> bool {
        let newest = self.workload.and_then(|workload| workload.status.update_revision);
        newest.is_some_and(|newest| self.example.revision().is_none_or(|revision| revision != newest))
    }

    /// A Job's pods end, so one place is enough for all of them.
    pub fn takes_turns(&self) -> bool {
        self.controller == Controller::Job || self.workload.is_some_and(|workload| workload.runs_in_turns())
    }

    pub fn ends_by_itself(&self) -> bool {
        self.takes_turns() || self.example.ends_by_itself
    }

    pub fn is_operated(&self) -> bool {
        matches!(self.controller, Controller::KnownOperator | Controller::UnknownOperator)
    }

    pub fn waits_for_old_pod(&self) -> bool {
        // An operator that makes pods itself usually gives a replacement the name of the old one.
        matches!(self.controller, Controller::StatefulSet | Controller::KnownOperator)
            || self.workload.is_some_and(|workload| workload.spec.waits_for_old_pod)
    }
}

/// By subject, so that the cohorts of a namespace and of a workload stand together.
pub fn all_of<'a>(cluster: &'a Cluster, workloads: &'a [Workload<'a>]) -> Vec<Cohort<'a>> {
    let owners = Owners::new(workloads);
    let mut cohorts = Vec::new();
    for (_, pods) in cluster.pods.namespaces() {
        cohorts.extend(in_namespace(pods, &owners));
    }
    for cohort in &mut cohorts {
        cohort.groups.sort_by_cached_key(|group| first_name(group));
        if let Some(group) = cohort.groups.first() {
            cohort.example = &group.footprint;
        }
    }
    cohorts.sort_by_cached_key(|cohort| {
        (cohort.subject.clone(), cohort.groups.first().and_then(|group| first_name(group)))
    });
    cohorts
}

/// In no particular order, and each going by its pods alone.
pub fn without_workloads<'a>(pods: &'a NamespacePods) -> Vec<Cohort<'a>> {
    in_namespace(pods, &Owners::new(&[]))
}

fn first_name(group: &Group) -> Option<&Str> {
    group.members.iter().map(|member| &member.name).min()
}

fn in_namespace<'a>(pods: &'a NamespacePods, owners: &Owners<'a>) -> Vec<Cohort<'a>> {
    type Likeness<'a> = (Subject, Option<&'a Owner>, Option<&'a Str>, NextRevision, &'a StoredSpec, bool);
    let mut cohorts = Map::<Likeness, Cohort>::default();
    for group in pods.groups().filter(|group| !group.footprint.is_terminating) {
        let pod = group.footprint.as_ref();
        let (subject, controller, workload) = owners.of(pod);
        let next_revision = NextRevision::of_group(workload, group);
        let likeness =
            (subject.clone(), pod.owner.as_ref(), pod.revision(), next_revision, &pod.spec, pod.ends_by_itself);
        let cohort = cohorts.entry(likeness).or_insert_with(|| Cohort {
            subject,
            controller,
            workload,
            example: pod,
            groups: Vec::new(),
            has_other_revision: false,
            next_revision,
            resized: None,
            pods_of_subject: 0,
            replacement: OnceCell::new(),
        });
        cohort.groups.push(group);
    }
    let mut cohorts: Vec<Cohort> = cohorts.into_values().collect();
    cohorts.sort_unstable_by(|one, other| one.subject.cmp(&other.subject));
    for same_subject in cohorts.chunk_by_mut(|one, other| one.subject == other.subject) {
        let differs = same_subject.windows(2).any(|pair| pair[0].example.revision() != pair[1].example.revision());
        let pods = same_subject.iter().flat_map(|cohort| &cohort.groups).map(|group| group.members.len() as u64).sum();
        for cohort in same_subject {
            cohort.has_other_revision = differs;
            cohort.pods_of_subject = pods;
        }
    }
    cohorts
}

struct Owners<'a> {
    /// By namespace, kind and name.
    built_in: Map<(&'a str, &'a str, &'a str), &'a Workload<'a>>,
    custom_by_namespace: Map<&'a str, Vec<&'a Workload<'a>>>,
}

impl<'a> Owners<'a> {
    fn new(workloads: &'a [Workload<'a>]) -> Self {
        let mut owners = Self { built_in: Map::default(), custom_by_namespace: Map::default() };
        for workload in workloads {
            if workload.kind == Kind::Custom {
                owners.custom_by_namespace.entry(workload.namespace).or_default().push(workload);
            } else {
                owners.built_in.insert((workload.namespace, workload.kind_name, workload.name), workload);
            }
        }
        owners
    }

    fn of(&self, pod: &'a Footprint) -> (Subject, Controller, Option<&'a Workload<'a>>) {
        let subject = |kind: &str, name: &str| Subject {
            namespace: pod.namespace.clone(),
            kind: kind.into(),
            name: name.into(),
            group: None,
        };
        let Some(owner) = &pod.owner else { return (subject("Pod", ""), Controller::None, None) };
        let controller = match owner.kind.as_str() {
            _ if pod.has_custom_owner => Controller::UnknownOperator,
            "Node" => Controller::Kubelet,
            "DaemonSet" => Controller::DaemonSet,
            "ReplicaSet" | "ReplicationController" => Controller::ReplicaSet,
            "StatefulSet" => Controller::StatefulSet,
            "Job" => Controller::Job,
            _ => Controller::UnknownOperator,
        };
        let stored = |kind: &'a str, name: &'a str| {
            self.built_in.get(&(pod.namespace.as_str(), kind, name)).copied().filter(|_| !pod.has_custom_owner)
        };

        if let Some(name) = pod.deployment_name() {
            let deployment = stored("Deployment", name);
            if deployment.is_some() || stored(&owner.kind, &owner.name).is_none() {
                return (subject("Deployment", name), controller, deployment);
            }
        }
        if matches!(controller, Controller::ReplicaSet | Controller::UnknownOperator)
            && let Some(custom) = self.custom_owner(pod)
        {
            let known = if controller == Controller::ReplicaSet { controller } else { Controller::KnownOperator };
            return (Subject::of(custom), known, Some(custom));
        }
        (subject(&owner.kind, &owner.name), controller, stored(&owner.kind, &owner.name))
    }

    fn custom_owner(&self, pod: &Footprint) -> Option<&'a Workload<'a>> {
        let is_its_own = |workload: &&Workload| {
            workload.spec.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels)) && workload.owns(pod)
        };
        self.custom_by_namespace.get(pod.namespace.as_str())?.iter().copied().find(is_its_own)
    }
}
