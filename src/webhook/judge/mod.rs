//! Answers one admission request from what is at hand, or says what is missing.

mod advice;
mod missing;

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::Value;

pub use self::missing::{Fetched, Missing, WantedHistory};
use super::answer::Answer;
use super::request::{AdmissionRequest, Review};
use crate::cluster::evidence::Kinds;
use crate::cluster::kinds::{KINDS, ObjectKind, placement_policy};
use crate::metrics::Metrics;
use crate::model::metadata::WHOLE;
use crate::model::text::printable;
use crate::model::workload::{BUILT_IN, TEMPLATE, WORKLOAD, group_of};
use crate::model::{BuiltIn, Json, Kind, Mask, PodGroup, RawWorkload, Str, Workload, WorkloadObject};
use crate::request::{Origin, Request};
use crate::review::batch::review_groups;
use crate::review::companions::is_companion;
use crate::review::fix::{Subject, Wanted, add_fixes};
use crate::review::trial::add_trials;
use crate::review::{self, Report, mutate};
use crate::scheduler::steps::Steps;
use crate::settings::Mode;
use crate::view::View;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Route {
    Validate,
    Mutate,
}

pub type Attempt = Result<Answer, Missing>;

pub struct Admission<'a> {
    pub view: View<'a>,
    pub metrics: &'a Metrics,
    pub is_live: bool,
    pub step_limit: u32,
    pub fetched: &'a Fetched,
}

impl Admission<'_> {
    /// The error is why the body is no review. The parsed objects end here, so a review that waits holds only its body.
    pub fn answer<'b>(&self, route: Route, body: &'b [u8]) -> Result<(Review<'b>, Attempt), String> {
        let review = Review::parse(body)?;
        let attempt = self.attempt(route, &review.request);
        Ok((review, attempt))
    }

    fn attempt(&self, route: Route, request: &AdmissionRequest) -> Attempt {
        let kind = (&*request.kind.group, &*request.kind.kind);
        match (route, request.sub_resource.as_deref().unwrap_or_default(), &*request.operation) {
            (Route::Mutate, "", "CREATE") if kind == ("", "Pod") => self.mutate(request),
            (Route::Mutate, "", "UPDATE") if kind == ("", "Pod") => Ok(self.keep_defaults(request)),
            (Route::Validate, "scale", "UPDATE") => self.scale(request),
            (Route::Validate, "", "UPDATE") if kind == ("", "Node") => self.advise_node(request),
            (Route::Validate, "", "CREATE" | "UPDATE") => self.validate_or_advise(request),
            _ => Ok(Answer::default()),
        }
    }

    fn validate_or_advise(&self, request: &AdmissionRequest) -> Attempt {
        let (group, kind) = (&*request.kind.group, &*request.kind.kind);
        let is_it = |known: &ObjectKind| known.name == kind && group_of(known.api_version) == group;
        match BuiltIn::find(group, kind) {
            Some(known) if known.kind == Kind::Pod => self.validate(request, TEMPLATE),
            Some(_) if request.operation == "CREATE" => self.validate(request, WORKLOAD),
            Some(_) => self.validate(request, WHOLE),
            None if is_it(&placement_policy::KIND) => Ok(self.advise_policy(request)),
            None if self.view.settings.custom_kinds.find(group, kind).is_some() => self.validate(request, WHOLE),
            None => match KINDS.iter().find(|known| is_it(known) && is_companion(known)) {
                Some(companion) => self.advise_companion(companion, request),
                None => Ok(Answer::default()),
            },
        }
    }

    /// A panic costs this review only.
    fn guarded<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| _ = self.metrics.panics.inc()).ok()
    }

    fn mutate(&self, request: &AdmissionRequest) -> Attempt {
        let mut answer = Answer { kind: Some("Pod"), ..Answer::default() };
        let pod = if mutate::has_defaults(&self.view) { request.objects(WHOLE).new } else { None };
        let Some(pod) = pod else { return Ok(answer) };
        self.need_namespace(request.namespace_name())?;
        if let Some(patch) = self.guarded(|| mutate::patch(&self.view, request.namespace_name(), pod))
            && !patch.is_empty()
        {
            if self.view.settings.mode == Mode::Audit {
                answer.withholds_patch = true;
            } else {
                answer.patch = serde_json::to_string(&patch).ok();
            }
        }
        Ok(answer)
    }

    /// Restores a pod's defaults in every mode, since its update would be refused without them.
    fn keep_defaults(&self, request: &AdmissionRequest) -> Answer {
        let objects = request.objects(WHOLE);
        let patch = objects.new.zip(objects.old).and_then(|(updated, stored)| {
            self.guarded(|| mutate::patch_update(&self.view, request.namespace_name(), updated, &stored))
        });
        let patch = patch.filter(|patch| !patch.is_empty()).and_then(|patch| serde_json::to_string(&patch).ok());
        Answer { kind: Some("Pod"), patch, ..Answer::default() }
    }

    fn validate(&self, request: &AdmissionRequest, mask: Mask) -> Attempt {
        let objects = request.objects(mask);
        let (group, kind) = (&*request.kind.group, &*request.kind.kind);
        let custom_kinds = &self.view.settings.custom_kinds;
        let Some(object) = objects.new else { return self.review_unreadable(request) };
        let written = object["metadata"]["namespace"].as_str();
        let namespace = Str::new(request.namespace.as_deref().or(written).unwrap_or("default"));
        let locate = |object: Value| WorkloadObject::locate(group, kind, &namespace, object, custom_kinds);
        let Some(new) = locate(object) else { return Ok(Answer::default()) };
        let old = if request.operation == "UPDATE" { objects.old.and_then(locate) } else { None };
        let mut answer = self.review(request, &new, old.as_ref())?;
        // A mistyped path would otherwise check nothing, and nobody would know.
        let is_own_kind = custom_kinds.find(group, kind).is_some_and(|custom| !custom.is_well_known);
        if is_own_kind && self.view.settings.mode != Mode::Audit {
            answer.advice.extend(new.shortfalls().next().map(|line| printable(&format!("Not judged: {line}.")).into()));
        }
        Ok(answer)
    }

    fn scale(&self, request: &AdmissionRequest) -> Attempt {
        let objects = request.objects(WHOLE);
        // A Scale leaves out zero.
        let replicas =
            |scale: Option<Value>| scale.and_then(|scale| scale["spec"]["replicas"].integer()).unwrap_or_default();
        let wanted = replicas(objects.new);
        let current = replicas(objects.old);
        let custom_kinds = &self.view.settings.custom_kinds;
        let (group, plural) = (&*request.resource.group, &*request.resource.kind);
        let is_ours = BUILT_IN.iter().any(|known| known.plural == plural && group_of(known.api_version) == group)
            || custom_kinds.iter().any(|custom| custom.scale_path.is_some() && custom.is_served_as(group, plural));
        if !is_ours || wanted <= current || self.view.settings.may_be_autoscaler(request.user()) {
            return Ok(Answer::default());
        }
        let parent = self.fetched.parent.as_ref().ok_or(Missing::Parent)?;
        let namespace = request.namespace_name();
        let path = match custom_kinds.find(group_of(parent["apiVersion"].text()), parent["kind"].text()) {
            Some(custom) => custom.scale_path.clone(),
            None => RawWorkload::built_in(parent, namespace).and_then(|stored| stored.replicas_field()),
        };
        let scaled = |replicas: i64| {
            let mut object = parent.clone();
            path.as_ref()?.set(&mut object, replicas.into());
            WorkloadObject::of(object, namespace, custom_kinds)
        };
        match scaled(wanted) {
            Some(new) => self.review(request, &new, scaled(current).as_ref()),
            None => Ok(Answer::default()),
        }
    }

    fn review(&self, admission: &AdmissionRequest, new: &WorkloadObject, old: Option<&WorkloadObject>) -> Attempt {
        if new.has_too_many_groups() {
            // The object's finalizers have to come off whatever a policy says.
            let is_unchanged = old.is_some_and(|old| old.makes_same_pods_as(new));
            return if is_unchanged { Ok(unreviewed(new.kind, Vec::new())) } else { self.review_unreadable(admission) };
        }
        self.need_namespace(&new.namespace)?;
        let steps = Steps::new(self.step_limit);
        let for_trials = Steps::new(self.step_limit);
        let review = |requests: &[Request]| {
            let mut reports = review_groups(&self.view, requests, &steps);
            // Nothing that goes wrong in a trial may change what the policies in force decide.
            self.guarded(|| {
                add_trials(&self.view, requests, &mut reports, |view| review_groups(view, requests, &for_trials))
            });
            reports
        };
        let Some(mut reports) = self.run(admission, new, old, review) else {
            let of_policy =
                |requests: &[Request]| requests.iter().map(|one| review::review_policy(&self.view, one)).collect();
            return match self.run(admission, new, old, of_policy) {
                Some(reports) => Ok(unreviewed(new.kind, reports)),
                None => self.review_unreadable(admission),
            };
        };
        let mut denial_rests_on = Kinds::default();
        for (workload, report) in new.workloads().zip(&reports) {
            if report.rests_on_history {
                self.need_history(workload)?;
            }
            if report.rests_on_ancestors {
                self.need_ancestors(workload)?;
            }
            denial_rests_on.extend(report.denial_rests_on.iter());
        }
        self.need_confirmation(&denial_rests_on)?;
        if !reports.iter().all(Report::is_allowed) {
            let with_fix = |requests: &[Request]| {
                let mut reports = reports.clone();
                add_fixes(&Subject::new(&self.view, requests, &new.object), &mut reports, Wanted::BestOfDenial, &steps);
                reports
            };
            reports = self.run(admission, new, old, with_fix).unwrap_or(reports);
        }
        let answer = Answer::of_reports(metric_label(new.kind), reports);
        if steps.is_spent() || for_trials.is_spent() { Err(Missing::Steps(Box::new(answer))) } else { Ok(answer) }
    }

    fn review_unreadable(&self, admission: &AdmissionRequest) -> Attempt {
        let outline = serde_json::json!({"metadata": {"name": admission.name}});
        let namespace = admission.namespace_name();
        let kind = &admission.kind;
        let custom_kinds = &self.view.settings.custom_kinds;
        let located = WorkloadObject::locate(&kind.group, &kind.kind, namespace, outline, custom_kinds);
        let Some(mut object) = located else { return Ok(Answer::default()) };
        if object.kind == Kind::Custom {
            object.pods.groups = vec![PodGroup::default()];
        }
        self.need_namespace(namespace)?;
        let unreadable =
            |requests: &[Request]| requests.iter().map(|one| review::review_unreadable(&self.view, one)).collect();
        Ok(unreviewed(object.kind, self.run(admission, &object, None, unreadable).unwrap_or_default()))
    }

    /// Reads the workloads of an object and reviews them. `None` after a panic.
    fn run(
        &self,
        admission: &AdmissionRequest,
        new: &WorkloadObject,
        old: Option<&WorkloadObject>,
        review: impl FnOnce(&[Request]) -> Vec<Report>,
    ) -> Option<Vec<Report>> {
        self.guarded(|| {
            let previous = |raw: &RawWorkload| old?.counterpart(raw).map(Workload::read);
            let versions: Vec<_> = new.workloads().map(|raw| (Workload::read(raw), previous(&raw))).collect();
            let origin = Origin::Admission { is_live: self.is_live };
            let user = admission.user();
            let history = self.fetched.revisions.as_deref();
            let ancestors = self.fetched.ancestors.as_deref();
            let mut requests = Vec::new();
            for (workload, previous) in &versions {
                let request = Request::new(workload, previous.as_ref(), origin);
                requests.push(Request { user, history, ancestors, ..request });
            }
            review(&requests)
        })
    }
}

fn metric_label(kind: Kind) -> &'static str {
    BUILT_IN.iter().find(|known| known.kind == kind).map_or("custom", |known| known.name)
}

/// `of_policy` is what could be said without a whole review.
fn unreviewed(kind: Kind, of_policy: Vec<Report>) -> Answer {
    Answer {
        kind: Some(metric_label(kind)),
        findings: of_policy.into_iter().flat_map(|report| report.findings).collect(),
        unknown_because: Some("the object could not be reviewed".into()),
        ..Answer::default()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;
    use crate::request::OnDemand;
    use crate::testing::*;

    fn with_judge<T>(scene: &Scene, parent: Option<&Value>, test: impl FnOnce(&Admission) -> T) -> T {
        let fetched = &Fetched {
            revisions: OnDemand::Known(Arc::default()),
            ancestors: OnDemand::Unavailable,
            confirmed: KINDS.iter().copied().collect(),
            parent: parent.cloned(),
            ..Fetched::default()
        };
        let metrics = &Metrics::default();
        test(&Admission { view: scene.view(), metrics, is_live: true, step_limit: review::REVIEW_STEPS, fetched })
    }

    /// The decision, or `None` if the judge lacks something.
    fn decision(scene: &Scene, parent: Option<&Value>, mut request: Value) -> Option<&'static str> {
        request["uid"] = "u".into();
        request["namespace"] = "shop".into();
        let body =
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}).to_string();
        with_judge(scene, parent, |judge| {
            judge.answer(Route::Validate, body.as_bytes()).unwrap().1.ok().map(|answer| answer.decision())
        })
    }

    #[test]
    fn a_panic_is_counted_and_goes_no_further() {
        with_judge(&Scene::new(), None, |judge| {
            assert_eq!(judge.guarded(|| -> u8 { panic!("a bug") }), None);
            assert_eq!((judge.guarded(|| 7), judge.metrics.panics.get()), (Some(7), 1));
        });
    }

    #[test]
    fn policy_survives_a_failed_review() {
        let scene = Scene::new().with_policy("{require: {forbiddenFields: [nodeName]}}");
        let workload = deployment(1, "{nodeName: gone}");
        let findings = scene.with_request(None, &workload, Origin::Manifest, review::review_policy).findings;
        assert_eq!(findings.iter().map(|finding| finding.rule).collect::<Vec<_>>(), ["policy"]);
    }

    #[test]
    fn an_object_that_does_not_parse_is_denied_only_under_a_policy() {
        let request = json!({"kind": {"group": "apps", "kind": "Deployment"}, "operation": "CREATE", "object": 7});
        assert_eq!(decision(&Scene::new(), None, request.clone()), Some("allow"));
        let scene = Scene::new().with_policy("{require: {allowedTolerations: []}}");
        assert_eq!(decision(&scene, None, request), Some("deny"));
    }

    #[test]
    fn an_object_with_too_many_groups_can_lose_its_finalizers_under_a_policy() {
        let scene = Scene::new().with_policy("{require: {allowedTolerations: []}}");
        let update = |object: Value| {
            let request = json!({"kind": {"group": "monitoring.coreos.com", "kind": "Prometheus"}, "operation": "UPDATE",
                "object": object, "oldObject": {"metadata": {"finalizers": ["a/b"]}, "spec": {"shards": 300}}});
            decision(&scene, None, request)
        };
        assert_eq!(update(json!({"metadata": {}, "spec": {"shards": 300}})), Some("allow"));
        assert_eq!(update(json!({"metadata": {}, "spec": {"shards": 301}})), Some("deny"));
    }

    #[test]
    fn only_a_persons_scale_up_needs_the_workload() {
        let scale = |user: &str, replicas: u32| {
            json!({"resource": {"group": "apps", "resource": "deployments"}, "subResource": "scale", "operation": "UPDATE",
                "userInfo": {"username": user}, "object": {"spec": {"replicas": replicas}}, "oldObject": {"spec": {"replicas": 2}}})
        };
        let scene = Scene::new();
        assert_eq!(decision(&scene, None, scale("alice", 3)), None);
        assert_eq!(decision(&scene, Some(&deployment(2, HOST_PORT)), scale("alice", 3)), Some("deny"));
        for (user, replicas) in
            [("alice", 1), ("system:serviceaccount:keda:keda", 3), ("system:kube-controller-manager", 3)]
        {
            assert_eq!(decision(&scene, None, scale(user, replicas)), Some("allow"), "{user}");
        }
    }
}
