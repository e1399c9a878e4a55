//! Turns a template into the pod that will exist, in the order of the controllers and admission.

mod controller;
mod defaults;
mod doubts;
pub mod existing;
mod left_out;
mod limit_ranges;
mod node_selector;
pub mod own_pods;
mod priority;
mod quotas;
mod readings;
mod refusal;
mod runtime_class;
mod tolerations;
mod validation;

use std::borrow::Cow;

pub use self::controller::{pod_labels, unused_revision};
pub use self::doubts::Doubts;
pub use self::left_out::Unseen;
use self::readings::Supposed;
pub use self::readings::{Differences, Reading, Recipe, Size};
pub use self::refusal::{Refusal, Refuser, supplier};
use crate::cluster::evidence::Evidence;
use crate::cluster::kinds::{ObjectKind, namespace, placement_policy, service_account, vertical_pod_autoscaler};
use crate::model::resources::peak_requests;
use crate::model::well_known::matches_pattern;
use crate::model::{
    AddedBy, Additions, Container, Demand, FieldPath, Footprint, Kind, Pod, PodLevel, PodTemplate, Resources, Role,
    Str, Workload,
};
use crate::policy::Policy;
use crate::request::{Origin, RealPod, Request};
use crate::scheduler::wording::Explanation;
use crate::settings::Mode;
use crate::view::View;

/// How much of admission the pod has been through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Admitted {
    /// The pod is a template, or a Pod in a file.
    #[default]
    NotYet,
    ExceptOurDefaults,
    Fully,
}

impl Admitted {
    pub fn of(request: &Request, view: &View) -> Self {
        // Neither audit mode nor a trial patches anything, yet the question is what enforcement would do.
        let withholds_defaults = view.settings.mode == Mode::Audit || view.policies.has_promoted_trial();
        if let Some(RealPod::Admitted(_)) = request.real_pod {
            // Policies from files, and a webhook that is not installed yet, have had no say in a dry run.
            if request.origin == Origin::Manifest { Self::ExceptOurDefaults } else { Self::Fully }
        } else if request.workload.kind != Kind::Pod || request.origin == Origin::Manifest {
            Self::NotYet
        } else if request.origin == Origin::Successor || request.stored().is_none() && withholds_defaults {
            Self::ExceptOurDefaults
        } else {
            Self::Fully
        }
    }
}

/// A class or an account that the pod names and the cluster lacks.
#[derive(Clone, Debug)]
pub struct MissingObject {
    pub kind: &'static ObjectKind,
    pub name: Str,
    /// The field of the pod spec that names the object.
    pub field: &'static str,
}

/// The pod that will exist, and how it came to differ from its template.
#[derive(Debug, Default)]
pub struct NextPod<'a> {
    pub pod: Pod,
    pub admitted: Admitted,
    supposed: Supposed,
    pub differences: Differences,
    pub doubts: Doubts<'a>,
    /// The policies that select the pod.
    pub policies: Vec<&'a Policy>,
    /// The policies that select by a label which the pod's operator may add, each with that key.
    pub undecided_policies: Vec<(&'a Policy, &'a Str)>,
    pub additions: Additions,
    pub refusals: Vec<Refusal>,
    pub missing_objects: Vec<MissingObject>,
    pub unseen: Unseen,
    pub evidence: Evidence,
    /// Several LimitRanges could give the pod defaults.
    pub has_uncertain_defaults: bool,
    /// The pod before its defaults, kept only where a RuntimeClass or a policy may have added something.
    without_defaults: Option<Box<Pod>>,
    /// The pod with what the administrator has declared or the platform adds, if there is any such thing.
    with_assumptions: Option<Box<Pod>>,
}

/// Takes a template through its controller and admission.
fn prepare<'a>(
    view: &View<'a>,
    workload: &Workload,
    revision: &str,
    admitted: Admitted,
    supposed: Supposed,
) -> NextPod<'a> {
    let pod = controller::make_pod(view.cluster, workload, revision);
    let namespace_labels = view.cluster.namespace_labels(workload.namespace);
    let mut policies = view.policies.matching(&namespace_labels, Some(&pod.footprint.labels));
    let mut undecided_policies = Vec::new();
    if let Some(group) = workload.raw.operated_group() {
        let undecided = |policy: &'a Policy| {
            Some((policy, policy.undecided_by(&pod.footprint.labels, |key| group.may_add_label(key))?))
        };
        undecided_policies.extend(view.policies.matching(&namespace_labels, None).into_iter().filter_map(undecided));
        policies.retain(|policy| undecided(policy).is_none());
    }
    let doubts = Doubts::of(view, workload, supposed.reading.is_only_what_is_sure);
    let mut next_pod = NextPod { policies, undecided_policies, pod, admitted, supposed, doubts, ..NextPod::default() };
    // Without its objects a denial holds on the sure reading alone, and so needs no list of them.
    if next_pod.doubts.rests_on_listed_scalers {
        next_pod.evidence.insert_for_both(&vertical_pod_autoscaler::KIND);
    }
    next_pod.evidence.insert_for_both(&placement_policy::KIND);
    if view.policies.depend_on_namespace_labels() {
        next_pod.evidence.insert_for_both(&namespace::KIND);
    }
    if admitted == Admitted::NotYet {
        next_pod.admit(view, workload);
    } else {
        let template = &workload.template;
        let mut containers = Cow::Borrowed(template.containers.as_slice());
        let mut pod_level = template.pod_level.as_kept(view.cluster.behaviour);
        next_pod.doubts.resize(&mut containers, &mut pod_level, &mut next_pod.additions);
        let pod_requests = pod_level.defaulted_requests(&containers);
        let footprint = &mut next_pod.pod.footprint;
        footprint.quota_usage.set_amounts(&containers, &pod_level, &pod_requests, &template.overhead);
        footprint.demand = Demand::of(&containers, pod_requests, &template.overhead);
        defaults::apply(workload, None, &mut next_pod);
        tolerations::add_for_daemon_set(workload, &mut next_pod.pod);
    }
    left_out::apply(view, &mut next_pod);
    next_pod.assume(view);
    next_pod
}

impl NextPod<'_> {
    /// The pod as its author wrote it.
    pub fn written(&self) -> &Pod {
        self.without_defaults.as_deref().unwrap_or(&self.pod)
    }

    /// The pod with what other webhooks are said to add, which bears on scheduling but on no policy.
    pub fn scheduled(&self) -> &Pod {
        self.with_assumptions.as_deref().unwrap_or(&self.pod)
    }

    /// The refusals that no other webhook is thought to cure.
    pub fn certain_refusals(&self) -> impl Iterator<Item = &Refusal> {
        self.refusals.iter().filter(|refusal| refusal.supplier.is_none())
    }

    /// Notes what a pod that has been through admission owes to others than its author.
    pub fn compare_with_template(&mut self, admitted: &PodTemplate, written: &PodTemplate) {
        for container in admitted.containers_beyond(written) {
            let source = || AddedBy::Sidecar(container.name.into());
            self.additions.requests.extend(container.requests.keys().map(|resource| (Str::new(resource), source())));
        }
    }

    /// Takes the API server's word, unless we have said the same with a fix.
    fn refuse_as_the_api_server_did(&mut self, workload: &Workload, message: &str) {
        self.refusals.retain(|refusal| refusal.supplier.is_none());
        if self.refusals.is_empty() {
            let cause = format!("in a dry run, the API server said: {}", message.trim_end_matches('.'));
            let refusal = Refusal::new(workload, "dry-run", "", cause, "Change the template as it asks.");
            let by = if message.contains("failed quota") { Refuser::Quota } else { Refuser::ApiServer };
            self.refuse(Refusal { by, ..refusal });
        }
    }

    /// The footprints to edit for a change that the scheduler and the API server both see.
    pub fn footprints_mut(&mut self) -> impl Iterator<Item = &mut Footprint> {
        [Some(&mut self.pod), self.with_assumptions.as_deref_mut()].into_iter().flatten().map(|pod| &mut pod.footprint)
    }

    pub fn into_scheduled(self) -> Pod {
        self.with_assumptions.map_or(self.pod, |pod| *pod)
    }

    fn admit(&mut self, view: &View, workload: &Workload) {
        let cluster = view.cluster;
        let template = &workload.template;
        validation::check(workload, self);
        let class = runtime_class::find(cluster, workload, self);
        let mut pod_level = template.pod_level.as_kept(cluster.behaviour);
        let mut containers = limit_ranges::apply(cluster, workload, &pod_level, self);
        self.doubts.resize(&mut containers, &mut pod_level, &mut self.additions);
        let overhead = class.map_or(&template.overhead, |class| &class.overhead);
        self.set_demand(view, template, &containers, &pod_level, overhead.clone());
        priority::apply(view, workload, self);
        defaults::apply(workload, class, self);
        tolerations::apply(cluster, workload, self);
        node_selector::apply(cluster, workload, self);
        self.check_service_account(view, template.service_account);
        // A pod that has resources of its own need not repeat them in its containers.
        if pod_level.is_empty() {
            quotas::check(cluster, workload, &containers, self);
        }
        refusal::name_suppliers(cluster, workload, self);
    }

    /// Why no such pod is made at present.
    pub fn why_refused(&self) -> Option<Explanation> {
        if let Some(Refusal { path, cause, fix, .. }) = self.certain_refusals().next() {
            let cause = format!("the API server will refuse a new pod, as {cause}");
            return Some(Explanation { path: path.clone(), cause, fix: fix.clone() });
        }
        let MissingObject { kind, name, .. } = self.missing_objects.first()?;
        let cause = format!("the {} {name} does not exist, so a new pod is refused", kind.name);
        Some(Explanation { path: FieldPath::default(), cause, fix: "Apply it first.".into() })
    }

    pub fn check_service_account(&mut self, view: &View, name: &str) {
        let kind = &service_account::KIND;

        if service_account::is_missing(view.cluster, &self.pod.footprint.namespace, name) && !view.gaps.lacks(kind) {
            self.missing_objects.push(MissingObject { kind, name: name.into(), field: "serviceAccountName" });
        }
    }

    fn set_demand<'a>(
        &mut self,
        view: &View,
        template: &PodTemplate<'a>,
        containers: &[Container<'a>],
        pod_level: &PodLevel<'a>,
        mut overhead: Resources,
    ) {
        let is_defaulted_last = view.cluster.behaviour.defaults_pod_level_resources_last;
        let completed = is_defaulted_last.then(|| pod_level.completed(containers));
        let pod_level = completed.as_ref().unwrap_or(pod_level);
        let pod_requests =
            pod_level.defaulted_requests(if is_defaulted_last { containers } else { &template.containers });
        let sidecars = self.supposed.sidecars.clone();
        let mut injected = sidecars.as_deref().map(Container::read_all).unwrap_or_default();
        let mut seen = Resources::of(&peak_requests(&injected));
        self.additions.requests.extend(seen.iter().map(|(resource, _)| (resource.clone(), AddedBy::ExistingPods)));
        let containers = if injected.is_empty() {
            containers
        } else {
            injected.extend_from_slice(containers);
            injected.sort_by_key(|container| container.role == Role::Main);
            &injected
        };

        let footprint = &mut self.pod.footprint;
        footprint.quota_usage.set_amounts(containers, pod_level, &pod_requests, &overhead);
        for (resource, _) in overhead.iter() {
            self.additions.requests.push((resource.clone(), AddedBy::RuntimeClass(template.runtime_class.into())));
        }
        let mut assumed = vec![(&view.settings.assumed.requests, AddedBy::Assumption)];
        for policy in &self.policies {
            assumed.push((&policy.assumed.requests, AddedBy::PolicyAssumption(policy.name.clone())));
        }
        for (requests, source) in assumed {
            for (resource, amount) in requests.iter() {
                // A sidecar that is both assumed and seen counts once.
                let counted = amount.min(seen.amount(resource));
                seen.add(resource, -counted);
                overhead.add(resource, amount - counted);
                footprint.quota_usage.add_request(resource, amount - counted);
                self.additions.requests.push((resource.clone(), source.clone()));
            }
        }
        footprint.demand = Demand::of(containers, pod_requests, &overhead);
    }

    fn assume(&mut self, view: &View) {
        let assumed = || self.policies.iter().map(|policy| &policy.assumed).chain([&view.settings.assumed]);
        let mut added = Vec::new();
        if self.admitted == Admitted::NotYet {
            added = tolerations::from_gke(view.cluster, &self.pod);
            added.extend(assumed().flat_map(|assumed| &assumed.tolerations).cloned());
        }
        let patterns: Vec<&String> = assumed().flat_map(|assumed| &assumed.resources).collect();
        let lacks_devices = self.supposed.reading.lacks_devices;
        if added.is_empty() && patterns.is_empty() && !lacks_devices && !self.doubts.bear_on_placement() {
            return;
        }
        let mut pod = self.pod.clone();
        pod.tolerations.extend(added);
        self.doubts.loosen(&mut pod);
        let is_assumed = |name: &str| patterns.iter().any(|pattern| matches_pattern(pattern, name));
        pod.footprint.demand.requests.retain(|name| !(is_assumed(name) || lacks_devices && name.contains('/')));
        self.with_assumptions = Some(Box::new(pod));
    }

    fn refuse(&mut self, refusal: Refusal) {
        // A request and a limit of the same size break a bound in the same words.
        if self.refusals.last() != Some(&refusal) {
            self.refusals.push(refusal);
        }
    }
}
