//! The pod that a controller would make in place of one of a cohort.
//!
//! A replacement comes from the workload's template where that is what the controller would use, with whatever the existing pods show
//! to be added to it. Otherwise it is a copy of an existing pod. Either way it gets today's policy defaults.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::cohort::{Cohort, Controller, NextRevision, Subject};
use crate::cluster::kinds::persistent_volume_claim::Claim;
use crate::cluster::{Cluster, NodeId};
use crate::dry_run::premises::{self, Conclusion};
use crate::dry_run::{NotJudged, check_is_modelled, check_resources_are_listed};
use crate::model::json::set_at;
use crate::model::pod::has_default_scheduler;
use crate::model::well_known::PER_POD_LABELS;
use crate::model::{Footprint, Kind, Labels, Placement, Pod, RawWorkload, Resources, Selector, Str, Workload};
use crate::next_pod::existing::{ExistingPods, inherit_tolerations};
use crate::next_pod::{Admitted, Differences, NextPod, Reading, Recipe, Size};
use crate::policy::Policy;
use crate::review::hold_to_policies;
use crate::scheduler::steps::Steps;
use crate::scheduler::wording::Wording;
use crate::scheduler::{Task, bound};
use crate::view::View;

pub struct Replacement<'a> {
    /// With all that the pod may be given. What fits so, fits.
    pub next: NextPod<'a>,
    /// With only what the pod is sure to ask for. What never fits so, never fits.
    pub mildest: Pod,
    pub siblings: Selector,
    /// The cohort's pods have claims of their own, and so may suit different nodes.
    pub differs_by_pod: bool,
    /// Why neither a fit nor a proof can be relied on.
    unknown: Option<NotJudged>,
    source: MadeFrom<'a>,
}

enum MadeFrom<'a> {
    Template(&'a Workload<'a>, TemplateAge),
    /// A Pod, and where its controller keeps the template.
    Copy(Value, &'static str),
}

impl<'a> Replacement<'a> {
    pub fn of(view: &View<'a>, cohort: &Cohort<'a>) -> Self {
        let spec = cohort.example.spec.parse();
        let existing = Placement::read(&spec, &cohort.example.namespace);
        let is_faithful = |workload: &&Workload| {
            let written = &workload.template.placement.nodes.selector.0;
            has_default_scheduler(&spec) == workload.template.has_default_scheduler
                && written.iter().all(|entry| existing.nodes.selector.0.contains(entry))
        };
        let mut replacement = match template_of(cohort) {
            Some((workload, TemplateAge::Same)) if is_faithful(&workload) => {
                let mut replacement = Self::from_template(view, cohort, workload, TemplateAge::Same);
                replacement.inherit_rules(&existing);
                replacement
            }
            Some((workload, TemplateAge::Newer)) => Self::from_template(view, cohort, workload, TemplateAge::Newer),
            _ => Self::from_copy(view, cohort, spec),
        };
        replacement.next.missing_objects.retain(|object| !view.gaps.lacks(object.kind));
        let checked = replacement.check_policies(view, cohort);
        replacement.unknown = replacement.unknown.take().or(checked.err());
        replacement
    }

    fn from_template(view: &View<'a>, cohort: &Cohort<'a>, workload: &'a Workload<'a>, revision: TemplateAge) -> Self {
        let hash = match revision {
            TemplateAge::Same => cohort.example.revision().map(Str::as_str),
            TemplateAge::Newer => workload.status.update_revision,
        };
        let existing = existing_pods(cohort, workload);
        let existing = (revision == TemplateAge::Same).then_some(&existing);
        let recipe = Recipe { workload, revision: hash.unwrap_or_default(), admitted: Admitted::NotYet, existing };
        let mut replacement = Self::new(view, cohort, recipe, MadeFrom::Template(workload, revision));
        replacement.differs_by_pod = replacement.mildest.claim_templates.iter().any(|template| template.outlives_pod);
        if !replacement.next.missing_objects.is_empty() {
            replacement.next.footprints_mut().for_each(|pod| pod.priority = cohort.example.priority);
        }
        replacement
    }

    fn from_copy(view: &View<'a>, cohort: &Cohort<'a>, spec: Value) -> Self {
        let object = copy_of(cohort, spec);
        let workload = &Workload::read(as_pod(&object, &cohort.subject, ""));
        let recipe = Recipe { workload, revision: "", admitted: Admitted::ExceptOurDefaults, existing: None };
        let mut replacement = Self::new(view, cohort, recipe, MadeFrom::Copy(Value::Null, ""));
        let mut claims = cohort.example.claims.clone();
        claims.retain(|claim| cohort.groups.iter().all(|group| group.footprint.claims.contains(claim)));
        replacement.differs_by_pod = cohort.groups.iter().any(|group| group.footprint.claims != claims);
        for pod in replacement.next.footprints_mut().chain([&mut replacement.mildest.footprint]) {
            pod.claims.clone_from(&claims);
            pod.ports.clone_from(&cohort.example.ports);
            pod.quota_usage = cohort.example.quota_usage.clone();
            pod.priority = cohort.example.priority;
        }
        existing_pods(cohort, workload).lower(&mut replacement.mildest.footprint, &replacement.next.additions);
        replacement.source = MadeFrom::Copy(object, if cohort.is_operated() { "" } else { "spec.template" });
        replacement
    }

    fn new(view: &View<'a>, cohort: &Cohort, recipe: Recipe, source: MadeFrom<'a>) -> Self {
        let fullest = Reading { has_namespace_selector: true, ..Reading::with_sidecars(Size::Largest) };
        let next = NextPod::new(view, recipe, fullest);
        let mut unknown = check_premises(view, cohort, recipe.workload, &next).err();
        let mut mildest = next.scheduled().clone();
        let may_differ = next.differences != Differences::default() || next.doubts.cause().is_some();
        if may_differ || !mildest.possible_selector.is_empty() {
            let reading = Reading { size: Size::Smallest, is_only_what_is_sure: true, ..Reading::default() };
            let smallest = NextPod::new(view, recipe, reading);
            if !mildest.possible_selector.is_empty() && smallest.refusals.len() < next.refusals.len() {
                unknown.get_or_insert(NotJudged::DependsOnNodeSelector);
            } else if let Some(cause) = next.doubts.cause().filter(|_| smallest.refusals.len() < next.refusals.len()) {
                unknown.get_or_insert(NotJudged::PodMayDiffer(cause));
            }
            mildest = smallest.into_scheduled();
        }
        let mut shared_labels = cohort.example.labels.clone();
        shared_labels.retain(|key, value| {
            !PER_POD_LABELS.contains(&key.as_str())
                && cohort.groups.iter().all(|group| group.footprint.labels.get(key) == Some(value))
        });
        Self { next, mildest, siblings: Selector::of(&shared_labels), differs_by_pod: false, unknown, source }
    }

    fn inherit_rules(&mut self, existing: &Placement) {
        self.next.inherit_rules(existing);
        inherit_tolerations(&mut self.mildest, existing);
        // Whoever changed the node affinity may have widened it.
        if self.pod().nodes.required != self.mildest.nodes.required {
            self.mildest.nodes.required = None;
        }
    }

    /// A copy lacks fields that a policy looks at, so a refusal of the workload's template only puts the copy in doubt.
    fn check_policies(&mut self, view: &View, cohort: &Cohort) -> Result<(), NotJudged> {
        let Some(workload) = cohort.workload else { return Ok(()) };
        let refusals = self.next.refusals.len();
        hold_to_policies(view, workload, &mut self.next)?;
        if matches!(self.source, MadeFrom::Copy(..))
            && template_of(cohort).is_none()
            && self.next.refusals.len() > refusals
        {
            self.next.refusals.truncate(refusals);
            return Err(NotJudged::MayBeRefused);
        }
        Ok(())
    }

    /// The pod as the scheduler sees it.
    pub fn pod(&self) -> &Pod {
        self.next.scheduled()
    }

    /// A pod of the same template keeps every label of the `old` one, and a newer one those of its ordinal.
    pub fn labels_in_place_of(&self, old: &Footprint) -> Labels {
        if !matches!(self.source, MadeFrom::Template(_, TemplateAge::Newer)) {
            return old.labels.clone();
        }
        let mut labels = self.pod().footprint.labels.clone();
        for (key, value) in old.labels.iter().filter(|(key, _)| PER_POD_LABELS.contains(&key.as_str())) {
            labels.set(key, value);
        }
        labels
    }

    /// `like` is `pod` or `mildest`. It gains the claims of the one pod that it replaces.
    pub fn in_place_of<'p>(
        &self,
        like: &'p Pod,
        old: &Footprint,
        ordinal: Option<u64>,
        cluster: &Cluster,
    ) -> Cow<'p, Pod> {
        if !self.differs_by_pod {
            return Cow::Borrowed(like);
        }
        let mut pod = like.clone();
        match self.source {
            MadeFrom::Copy(..) => pod.footprint.claims.clone_from(&old.claims),
            MadeFrom::Template(..) => pod.claim_templates.retain(|template| {
                let name = template.claim_name(ordinal.unwrap_or_default());
                let exists = template.outlives_pod && cluster.objects.get_in::<Claim>(&old.namespace, &name).is_some();
                if exists {
                    pod.footprint.claims.push(name);
                }
                !exists
            }),
        }
        Cow::Owned(pod)
    }

    pub fn task<'t>(&'t self, pod: &'t Pod, view: &View<'t>, steps: &'t Steps<'t>) -> Task<'t> {
        Task { siblings: Some(&self.siblings), ..Task::for_one(pod, view.cluster, &view.settings.assumptions, steps) }
    }

    pub fn wording<'t>(&'t self, subject: &'t Subject, view: &View, task: &Task<'t>) -> Wording<'t> {
        let workload = match &self.source {
            MadeFrom::Template(workload, _) => workload.raw,
            MadeFrom::Copy(object, template_path) => as_pod(object, subject, template_path),
        };
        Wording {
            task: *task,
            workload,
            count_field: if workload.kind.is_job() { "parallelism" } else { "replicas" },
            additions: &self.next.additions,
            policies: &self.next.policies,
            redacts_nodes: view.settings.redacts_nodes,
            audience: view.audience,
            is_daemon: false,
        }
    }

    /// Why a proof about the replacements, or else their fit, cannot be relied on.
    pub fn doubt(&self, view: &View, cohort: &Cohort, is_for_proof: bool) -> Option<String> {
        if let Some(unknown) = &self.unknown {
            return Some(unknown.to_string());
        }
        if is_for_proof && let Some(resized) = &cohort.resized {
            return Some(resized.to_string());
        }
        // Without the workload, we cannot tell whether its template meets the policy.
        let binds_controllers = |policy: &&Policy| policy.denies_controller_pods && policy.has_requirements;
        if !is_for_proof && cohort.workload.is_none() && self.next.policies.iter().any(binds_controllers) {
            return Some(NotJudged::MayBeRefused.to_string());
        }
        let pod = self.in_place_of(self.pod(), cohort.example, None, view.cluster);
        premises::gap(view, &self.next, &self.task(&pod, view, &Steps::new(0)), is_for_proof)
    }
}

fn existing_pods<'e, 'a: 'e>(cohort: &Cohort<'a>, workload: &'e Workload<'e>) -> ExistingPods<'e> {
    let pods = cohort.groups.iter().map(|group| group.footprint.as_ref()).collect();
    ExistingPods { made_from: workload, pods }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TemplateAge {
    Same,
    /// The cohort's pods are of an earlier template, and their replacements will not be.
    Newer,
}

/// The workload, if its present template is what the replacements would be made from.
fn template_of<'a>(cohort: &Cohort<'a>) -> Option<(&'a Workload<'a>, TemplateAge)> {
    let workload = cohort.workload.filter(|workload| workload.raw.operated_group().is_none())?;
    if workload.kind == Kind::StatefulSet {
        return match cohort.next_revision {
            NextRevision::Newest => Some((workload, TemplateAge::Newer)),
            NextRevision::Own if !cohort.is_outdated() => Some((workload, TemplateAge::Same)),
            NextRevision::Own | NextRevision::Unknown => None,
        };
    }
    // An old ReplicaSet goes on making old pods.
    let is_rolling = cohort.has_other_revision || workload.has_unfinished_rollout();
    (!is_rolling || workload.kind == Kind::DaemonSet).then_some((workload, TemplateAge::Same))
}

/// A Pod with the cohort's rules, and the most that any of its pods requests.
fn copy_of(cohort: &Cohort, mut spec: Value) -> Value {
    let mut highest = Resources::default();
    for group in &cohort.groups {
        highest.raise_to(group.footprint.lasting_requests());
    }
    let quantity =
        |resource: &str, amount: i64| if resource == "cpu" { format!("{amount}m") } else { amount.to_string() };
    let requests: Value =
        highest.iter().map(|(resource, amount)| (resource.as_str(), quantity(resource, amount))).collect();
    set_at(&mut spec, "containers", json!([{"resources": {"requests": requests}}]));
    let labels: Value = cohort.example.labels.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
    let owner = json!({"kind": cohort.subject.kind.as_str(), "controller": true});
    json!({"metadata": {"name": cohort.subject.name.as_str(), "labels": labels, "ownerReferences": [owner]}, "spec": spec})
}

fn as_pod<'v>(object: &'v Value, subject: &'v Subject, template_path: &'v str) -> RawWorkload<'v> {
    RawWorkload {
        kind: Kind::Pod,
        kind_name: &subject.kind,
        namespace: &subject.namespace,
        object,
        group: None,
        template: object,
        template_path,
        replicas_path: None,
    }
}

fn check_premises(view: &View, cohort: &Cohort, workload: &Workload, next: &NextPod) -> Result<(), NotJudged> {
    let cluster = view.cluster;
    check_is_modelled(cluster, workload, next.scheduled())?;
    if next.scheduled().selects_by_any(&PER_POD_LABELS) {
        return Err(NotJudged::RulesDifferByReplica);
    }
    if cohort.controller == Controller::UnknownOperator {
        return Err(NotJudged::UnknownOperator(cohort.subject.kind.clone()));
    }
    if cohort.next_revision == NextRevision::Unknown {
        return Err(NotJudged::EitherRevision);
    }
    let mut nodes: Vec<NodeId> = Vec::new();
    for (existing, member) in cohort.members() {
        let Some(node) = member.node().filter(|node| cluster.nodes.all.contains(*node)) else { continue };
        let is_unseen = |claim: &&Str| cluster.objects.get_in::<Claim>(&existing.namespace, claim).is_none();
        if let Some(claim) = existing.claims.iter().find(is_unseen) {
            return Err(NotJudged::UnseenClaim(claim.clone()));
        }
        nodes.push(node);
    }
    check_resources_are_listed(cluster, next.scheduled(), &nodes)?;
    let steps = Steps::new(0);
    let task = Task::for_one(next.scheduled(), cluster, &view.settings.assumptions, &steps);
    Conclusion::new(view, workload, next, task).check(&bound::premises(None))
}
