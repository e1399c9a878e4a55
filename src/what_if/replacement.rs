//! The pod that a controller would make in place of one of a cohort.
//!
//! It comes from the workload's template where that is what the controller would use, with whatever the existing pods show
//! to be added to it. Otherwise it is a copy of an existing pod. Either way it gets today's policy defaults.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::cohort::{Cohort, Controller, Subject};
use super::inherited;
use crate::cluster::Cluster;
use crate::cluster::evidence::{Evidence, Kinds};
use crate::cluster::kinds::device_class;
use crate::cluster::kinds::persistent_volume_claim::Claim;
use crate::model::Str;
use crate::model::additions::Additions;
use crate::model::json::set_at;
use crate::model::placement::Placement;
use crate::model::pod::{Footprint, Pod, has_default_scheduler};
use crate::model::resources::{Resources, is_extended};
use crate::model::selector::Selector;
use crate::model::well_known::PER_POD_LABELS;
use crate::model::workload::{Kind, RawWorkload, Workload};
use crate::policy::Policy;
use crate::prepare::{Admitted, MissingObject, Prepared, Refusal, prepare};
use crate::scheduler::Task;
use crate::scheduler::budget::Budget;
use crate::scheduler::wording::Wording;
use crate::simulate::{NotJudged, check_is_modelled};
use crate::view::View;

pub struct Replacement<'a> {
    /// With all that it may be given. What fits so, fits.
    pub pod: Pod,
    /// With only what it is sure to ask for. What never fits so, never fits.
    pub mildest: Pod,
    pub siblings: Selector,
    pub refusal: Option<Refusal>,
    pub missing_object: Option<MissingObject>,
    /// Why neither a fit nor a proof can be relied on, as a clause.
    pub unknown: Option<String>,
    /// Its pods have claims of their own, and so may suit different nodes.
    pub differs_by_pod: bool,
    evidence: Evidence,
    additions: Additions,
    pub policies: Vec<&'a Policy>,
    source: Source<'a>,
}

enum Source<'a> {
    Template(&'a Workload<'a>),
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
            Some((workload, Revision::Same)) if is_faithful(&workload) => {
                let mut replacement = Self::from_template(view, cohort, workload);
                replacement.inherit_rules(existing);
                replacement.inherit_requests(cohort);
                replacement
            }
            Some((workload, Revision::Newer)) => Self::from_template(view, cohort, workload),
            _ => Self::from_copy(view, cohort, spec),
        };
        if replacement.unknown.is_none() {
            replacement.unknown = why_unknown(view.cluster, cohort, &replacement.pod);
        }
        replacement
    }

    fn from_template(view: &View<'a>, cohort: &Cohort<'a>, workload: &'a Workload<'a>) -> Self {
        let revision = cohort.example.revision().map_or("", Str::as_str);
        let prepared = prepare(view, workload, revision, Admitted::NotYet, Default::default());
        let mut replacement = Self::new(view, cohort, workload, prepared, Source::Template(workload));
        replacement.differs_by_pod = replacement.pod.claim_templates.iter().any(|template| template.outlives_pod);
        if replacement.missing_object.is_some() {
            replacement.pod.footprint.priority = cohort.example.priority;
        }
        replacement
    }

    fn from_copy(view: &View<'a>, cohort: &Cohort<'a>, spec: Value) -> Self {
        let object = copy_of(cohort, spec);
        let workload = Workload::read(as_pod(&object, &cohort.subject, ""));
        let prepared = prepare(view, &workload, "", Admitted::ExceptOurDefaults, Default::default());
        let mut replacement = Self::new(view, cohort, &workload, prepared, Source::Copy(Value::Null, ""));

        let mut claims = cohort.example.claims.clone();
        claims.retain(|claim| cohort.groups.iter().all(|(_, group)| group.footprint.claims.contains(claim)));
        replacement.differs_by_pod = cohort.groups.iter().any(|(_, group)| group.footprint.claims != claims);
        for pod in [&mut replacement.pod, &mut replacement.mildest] {
            pod.footprint.claims.clone_from(&claims);
            pod.footprint.ports.clone_from(&cohort.example.ports);
            pod.footprint.quota_usage = cohort.example.quota_usage.clone();
            pod.footprint.priority = cohort.example.priority;
        }
        replacement.lower_mildest_requests(cohort);
        replacement.source = Source::Copy(object, if cohort.is_operated() { "" } else { "spec.template" });
        replacement
    }

    fn new(view: &View, cohort: &Cohort, workload: &Workload, prepared: Prepared<'a>, source: Source<'a>) -> Self {
        let pod = prepared.scheduled().clone();
        let mut shared_labels = cohort.example.labels.clone();
        shared_labels.retain(|key, value| {
            !PER_POD_LABELS.contains(&key.as_str())
                && cohort.groups.iter().all(|(_, group)| group.footprint.labels.get(key) == Some(value))
        });
        let not_judged = match check_is_modelled(view.cluster, workload, &pod) {
            Ok(()) if pod.selects_by_any(&PER_POD_LABELS) => Some(NotJudged::RulesDifferByReplica),
            Ok(()) if workload.template.has_resource_claims => Some(NotJudged::ResourceClaims),
            checked => checked.err(),
        };
        let refusal = prepared.certain_refusals().next().cloned();
        Self {
            mildest: pod.clone(),
            pod,
            siblings: Selector::of(&shared_labels),
            refusal,
            missing_object: prepared.missing_objects.into_iter().find(|object| !view.gaps.lacks(object.kind)),
            unknown: not_judged.map(|reason| reason.to_string()),
            differs_by_pod: false,
            evidence: prepared.evidence,
            additions: prepared.additions,
            policies: prepared.policies,
            source,
        }
    }

    fn inherit_rules(&mut self, existing: Placement) {
        inherited::add_tolerations(&mut self.pod, &existing);
        inherited::add_tolerations(&mut self.mildest, &existing);
        inherited::add_rules(&mut self.pod, existing, &self.additions);
        // Whoever changed the node affinity may have widened it.
        if self.pod.nodes.required != self.mildest.nodes.required {
            self.mildest.nodes.required = None;
        }
    }

    /// A sidecar raises the requests, and a vertical autoscaler may lower them.
    fn inherit_requests(&mut self, cohort: &Cohort) {
        let footprint = &mut self.pod.footprint;
        for (_, group) in &cohort.groups {
            let existing = &group.footprint;
            let requests = &mut footprint.demand.requests;
            // A resource that is assumed has been taken out.
            let is_higher = |(resource, amount): &(&Str, i64)| {
                *amount > requests.amount(resource) && (!is_extended(resource) || requests.get(resource).is_some())
            };
            let higher: Vec<_> = existing.lasting_requests().iter().filter(is_higher).collect();
            for (resource, amount) in higher {
                requests.add(resource, amount - requests.amount(resource));
                footprint.quota_usage = existing.quota_usage.clone();
            }
        }
        self.lower_mildest_requests(cohort);
    }

    fn lower_mildest_requests(&mut self, cohort: &Cohort) {
        let footprint = &mut self.mildest.footprint;
        let mut lowest = Resources::default();
        for (resource, expected) in footprint.demand.requests.iter() {
            // The pods may simply be older than a LimitRange.
            let is_added = self.additions.requests.iter().any(|(added, _)| added == resource);
            let amounts = cohort.groups.iter().map(|(_, group)| &group.footprint);
            let least = amounts.min_by_key(|pod| pod.lasting_requests().amount(resource));
            let mut amount = expected;
            if let Some(pod) = least.filter(|pod| !is_added && pod.lasting_requests().amount(resource) < expected) {
                amount = pod.lasting_requests().amount(resource);
                footprint.quota_usage = pod.quota_usage.clone();
            }
            if amount > 0 {
                lowest.add(resource, amount);
            }
        }
        footprint.demand.requests = lowest;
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
            Source::Copy(..) => pod.footprint.claims.clone_from(&old.claims),
            Source::Template(_) => pod.claim_templates.retain(|template| {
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

    pub fn task<'t>(&'t self, pod: &'t Pod, view: &View<'t>, budget: &'t Budget<'t>) -> Task<'t> {
        Task { siblings: Some(&self.siblings), ..Task::for_one(pod, view.cluster, &view.settings.assumptions, budget) }
    }

    pub fn wording<'t>(&'t self, subject: &'t Subject, view: &View, task: &Task<'t>) -> Wording<'t> {
        let workload = match &self.source {
            Source::Template(workload) => workload.raw,
            Source::Copy(object, template_path) => as_pod(object, subject, template_path),
        };
        Wording {
            task: *task,
            workload,
            count_field: if workload.kind.is_job() { "parallelism" } else { "replicas" },
            additions: &self.additions,
            policies: &self.policies,
            redacts_nodes: view.settings.redacts_nodes,
            audience: view.audience,
            is_daemon: false,
        }
    }

    /// What the view lacks that a fit, or else a proof, would rest on.
    pub fn gap(&self, view: &View, cohort: &Cohort, is_for_proof: bool) -> Option<String> {
        let budget = Budget::new(0);
        let pod = self.in_place_of(&self.pod, cohort.example, None, view.cluster);
        let mut evidence = self.evidence.clone();
        self.task(&pod, view, &budget).add_evidence(&mut evidence);
        let kinds: &Kinds = if is_for_proof { &evidence.for_denial } else { &evidence.for_fit };
        view.gaps.among(kinds)
    }
}

enum Revision {
    Same,
    /// The cohort's pods are of an earlier template, and their replacements will not be.
    Newer,
}

/// The workload, if its present template is what the replacements would be made from.
fn template_of<'a>(cohort: &Cohort<'a>) -> Option<(&'a Workload<'a>, Revision)> {
    let workload = cohort.workload.filter(|workload| workload.raw.operated_group().is_none())?;
    if workload.kind == Kind::StatefulSet {
        if !cohort.is_outdated() {
            return Some((workload, Revision::Same));
        }
        return cohort.members().all(|(_, pod)| cohort.gets_update(&pod.name)).then_some((workload, Revision::Newer));
    }
    // An old ReplicaSet goes on making old pods.
    let is_rolling = cohort.has_other_revision || workload.has_unfinished_rollout();
    (!is_rolling || workload.kind == Kind::DaemonSet).then_some((workload, Revision::Same))
}

/// A Pod with the cohort's rules, and the most that any of its pods requests.
fn copy_of(cohort: &Cohort, mut spec: Value) -> Value {
    let mut highest = Resources::default();
    for (_, group) in &cohort.groups {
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

fn why_unknown(cluster: &Cluster, cohort: &Cohort, pod: &Pod) -> Option<String> {
    if cohort.controller == Controller::UnknownOperator {
        return Some(format!("we do not know whether, or how, a {} makes a pod again", cohort.subject.kind));
    }
    for (existing, member) in cohort.members() {
        let Some(node) = member.node().and_then(|node| cluster.nodes.get(node)) else { continue };
        let is_unseen = |claim: &&Str| cluster.objects.get_in::<Claim>(&existing.namespace, claim).is_none();
        if let Some(claim) = existing.claims.iter().find(is_unseen) {
            return Some(format!("we do not see its claim {claim}"));
        }
        let mut requested = pod.footprint.demand.requests.iter().map(|(resource, _)| resource);
        if let Some(resource) = requested.find(|name| is_extended(name) && node.allocatable.get(name).is_none()) {
            return Some(NotJudged::UnlistedResource(resource.clone()).to_string());
        }
    }
    let mut requested = pod.footprint.demand.requests.iter().map(|(resource, _)| resource);
    let served = requested.find(|name| name.contains('/') && device_class::serves(cluster, name))?;
    Some(NotJudged::DeviceClass(served.clone()).to_string())
}
