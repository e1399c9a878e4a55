//! The object that is to be fixed, and its review with some edits made.

use serde_json::Value;

use super::immutable;
use crate::compare::applied_over;
use crate::model::custom::json_size;
use crate::model::well_known::GROUPS_ANNOTATION;
use crate::model::{Edit, FieldPath, Kind, Operation, Proposal, Workload, WorkloadObject};
use crate::request::{Origin, Request};
use crate::review::question::Question;
use crate::review::{Report, answer, batch};
use crate::rules::awaited::Awaited;
use crate::scheduler::steps::Steps;
use crate::view::View;

/// What it costs to copy, edit, read and compare an object, which a review does not count.
const STEPS_FOR_EACH_REVIEW: usize = 3_000;
const STEPS_FOR_EACH_BYTE: usize = 3;
const STEPS_FOR_EACH_EDIT: usize = 500;
/// Of one proposal. Each is compared with all the others of its chain.
const MAX_EDITS: usize = 32;

/// How a file spells the unquoted value that is now at a path. YAML reads `yes` as true, and `1.10` as 1.1.
pub type Spelling<'a> = &'a dyn Fn(&FieldPath, &Value) -> Option<String>;

pub struct Subject<'a> {
    pub view: &'a View<'a>,
    /// One for each workload of the object.
    pub requests: &'a [Request<'a>],
    /// The object as it was given, before an apply has merged it into the stored one.
    pub written: &'a Value,
    pub spelling: Option<Spelling<'a>>,
    /// The workloads that are applied together with it.
    pub awaited: Option<&'a Awaited<'a>>,
}

pub struct Reviewed {
    /// The object as it is written, with the edits.
    pub edited: Value,
    pub operations: Vec<Operation>,
    /// Their findings have proposals.
    pub reports: Vec<Report>,
}

impl<'a> Subject<'a> {
    /// For an object that is in no file.
    pub fn new(view: &'a View<'a>, requests: &'a [Request<'a>], written: &'a Value) -> Self {
        Self { view, requests, written, spelling: None, awaited: None }
    }

    pub(super) fn is_editable(&self) -> bool {
        // A snapshot keeps the pods of a custom resource, and not the fields behind them.
        let is_whole = self.written["metadata"]["annotations"][GROUPS_ANNOTATION].is_null();
        // A controller would undo the edit, and only the API server can say what it makes of another pod.
        let is_authors =
            |request: &Request| request.workload.metadata.controller.is_none() && request.real_pod.is_none();
        is_whole && !self.requests.is_empty() && self.requests.iter().all(is_authors)
    }

    /// The spec under which the edits of a sentence are named.
    pub(super) fn pod_spec_path(&self) -> FieldPath {
        match self.requests {
            [only] if only.workload.raw.operated_group().is_none() => only.workload.raw.spec_path(""),
            _ => FieldPath::default(),
        }
    }

    /// The proposal of one of the workloads, on the object as it is `edited` so far. `None` if that cannot take it.
    pub(super) fn adopt(&self, group: usize, proposal: &Proposal, edited: &Value) -> Option<Proposal> {
        let request = self.requests.get(group).filter(|_| proposal.edits.len() <= MAX_EDITS)?;
        let raw = request.workload.raw;
        let mut proposal = raw.locate(proposal)?;
        // An apply that leaves the stored template alone keeps what others have added. We cannot tell if an edit would.
        let template = raw.template_field();
        let has_additions = raw.operated_group().is_none() && template.find(raw.object) != template.find(self.written);
        for edit in &mut proposal.edits {
            let is_immutable = request.stored().is_some_and(|stored| !immutable::allows(stored, edit));
            if is_immutable || has_additions && edit.path().below(&template).is_some() {
                return None;
            }
            if let (Edit::Set(path, Value::String(text)), Some(spelling)) = (edit, self.spelling)
                && let Some(unquoted) = path.get(edited).filter(|old| !old.is_string() && old.to_string() == *text)
            {
                *text = spelling(path, unquoted)?;
            }
        }
        Some(proposal)
    }

    /// `None` if an edit does not suit the object, or the steps are spent.
    pub(super) fn review(&self, edits: &[Edit], steps: &Steps) -> Option<Reviewed> {
        steps.charge(STEPS_FOR_EACH_REVIEW * self.requests.len() + STEPS_FOR_EACH_EDIT * edits.len()).ok()?;
        steps.charge(STEPS_FOR_EACH_BYTE * json_size(self.written)).ok()?;
        let first = self.requests.first()?;
        let kinds = &self.view.settings.custom_kinds;
        let mut edited = self.written.clone();
        let mut operations = Vec::new();
        for edit in edits {
            operations.extend(edit.apply(&mut edited)?);
        }
        let mut object = WorkloadObject::like(&first.workload.raw, edited.clone(), kinds)?;
        if let (Origin::Manifest, Some(stored)) = (first.origin, first.previous) {
            object = applied_over(object, &stored.raw, kinds);
        }
        let mut workloads = Vec::from_iter(object.workloads().map(Workload::read));
        if workloads.len() != self.requests.len() {
            return None;
        }
        for (workload, request) in workloads.iter_mut().zip(self.requests) {
            workload.status.has_finished = request.workload.status.has_finished;
        }
        let requests = workloads.iter().zip(self.requests).map(|(workload, request)| {
            let request = if edits.is_empty() { *request } else { as_update(request) };
            Request { workload, wants_proposals: true, ..request }
        });
        let reports = match Vec::from_iter(requests).as_slice() {
            [only] => vec![answer(&Question { awaited: self.awaited, ..Question::new(self.view, only, steps) })],
            several => batch::review_groups(self.view, several, steps),
        };
        steps.charge(0).ok().map(|()| Reviewed { edited, operations, reports })
    }
}

/// The edit of a stored workload is a patch. The webhook does not simulate that of a Pod, and `check` does.
fn as_update<'a>(request: &Request<'a>) -> Request<'a> {
    let origin = match request.origin {
        Origin::Cluster if request.workload.kind == Kind::Pod => Origin::Manifest,
        Origin::Cluster => Origin::Admission { is_live: true },
        sent => sent,
    };
    Request { origin, previous: request.stored(), ..*request }
}
