//! Advice on objects that are no workloads: policies, budgets, autoscalers and nodes. None of it denies.

use super::{Admission, Attempt, Missing};
use crate::cluster::kinds::ObjectKind;
use crate::cluster::kinds::node::{self, Node};
use crate::model::metadata::WHOLE;
use crate::model::{Audience, Workload};
use crate::request::{OnDemand, Origin};
use crate::review::companions::Companion;
use crate::review::policy_advice;
use crate::rules::awaited::Awaited;
use crate::scheduler::steps::Steps;
use crate::settings::Mode;
use crate::view::View;
use crate::webhook::answer::Answer;
use crate::webhook::request::AdmissionRequest;
use crate::what_if::node_edit;

/// The most workloads under one budget that get advice, since an answer has no room for more warnings.
const MAX_ADVISED: usize = 10;
const UNCHECKED_COMPANION: &str = "It was not checked against its workloads, which could not be looked up just now; `placement-guard check` does that.";
const PARTLY_CHECKED_NODE: &str =
    "Not every workload was checked against this change; `placement-guard what-if` checks them all.";

impl Admission<'_> {
    fn with_advice(&self, mut answer: Answer, advice: &str) -> Answer {
        if self.view.settings.mode != Mode::Audit {
            answer.advice.push(advice.into());
        }
        answer
    }

    pub(super) fn advise_policy(&self, request: &AdmissionRequest) -> Answer {
        let policy = if self.view.settings.mode == Mode::Audit { None } else { request.objects(WHOLE).new };
        let advice = policy.and_then(|policy| self.guarded(|| policy_advice::about_object(&self.view, &policy)));
        Answer { advice: advice.unwrap_or_default(), ..Answer::default() }
    }

    pub(super) fn advise_companion(&self, kind: &'static ObjectKind, request: &AdmissionRequest) -> Attempt {
        let objects = request.objects(WHOLE);
        let mut answer = Answer { kind: Some(kind.name), ..Answer::default() };
        let namespace = request.namespace_name();
        let changed = objects.new.filter(|new| objects.old.is_none_or(|old| old["spec"] != new["spec"]));
        let Some(companion) = changed.as_ref().and_then(|object| Companion::read(kind, namespace, object)) else {
            return Ok(answer);
        };
        let target = || companion.target().map(|(kind, name)| (kind.into(), name.into()));
        let stored = match &self.fetched.workloads {
            OnDemand::NotFetched => return Err(Missing::Workloads(target())),
            OnDemand::Unavailable => return Ok(self.with_advice(answer, UNCHECKED_COMPANION)),
            OnDemand::Known(stored) => stored,
        };
        let stored = stored.iter().flat_map(|object| object.workloads());
        let steps = Steps::new(self.step_limit);
        let origin = Origin::Admission { is_live: self.is_live };
        self.guarded(|| {
            // A workload that was sent a moment ago has no pods yet, and still counts.
            let workloads: Vec<_> =
                stored.filter(|workload| companion.bears_on(workload)).map(Workload::read).collect();
            let awaited = Awaited::of(&workloads);
            for workload in workloads.iter().take(MAX_ADVISED) {
                let report = companion.review(&self.view, workload, origin, &awaited, &steps);
                answer.findings.extend(report.into_iter().flat_map(|report| report.findings));
            }
        });
        if steps.is_spent() { Err(Missing::Steps(Box::new(answer))) } else { Ok(answer) }
    }

    pub(super) fn advise_node(&self, request: &AdmissionRequest) -> Attempt {
        if self.view.settings.is_automation(request.user()) {
            return Ok(Answer::default());
        }
        let objects = request.objects(node::KIND.mask);
        let mut answer = Answer { kind: Some(node::KIND.name), ..Answer::default() };
        let (Some(old), Some(new)) = (objects.old, objects.new) else { return Ok(answer) };
        let steps = Steps::new(self.step_limit);
        // Whoever may edit a Node can evict any pod on it, and has to know whose it is.
        let view = View { audience: Audience::ClusterReader, ..self.view };
        let review = || node_edit::review(&view, Node::read(&old), &Node::read(&new), &steps);
        let warnings = self.guarded(review).unwrap_or_default();
        answer.findings = warnings.findings;
        if warnings.is_partial {
            answer = self.with_advice(answer, PARTLY_CHECKED_NODE);
        }
        if steps.is_spent() { Err(Missing::Steps(Box::new(answer))) } else { Ok(answer) }
    }
}
