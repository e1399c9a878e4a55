//! All that a rule may look at: the results of the steps before it.

use super::Draft;
use super::awaited::{Awaited, AwaitedPods};
use crate::dry_run::quota::QuotaRun;
use crate::dry_run::{self, DryRun};
use crate::model::syntax::Problem;
use crate::model::{FieldPath, Pod, Selector, Workload};
use crate::next_pod::NextPod;
use crate::request::Request;
use crate::scheduler::steps::Steps;
use crate::scheduler::wording::Wording;
use crate::view::View;

pub struct Context<'a> {
    pub view: &'a View<'a>,
    pub request: &'a Request<'a>,
    pub problems: &'a [Problem],
    pub next_pod: &'a NextPod<'a>,
    /// `None` where the workload was not judged.
    pub dry_run: Option<&'a DryRun<'a>>,
    pub quota: &'a QuotaRun,
    /// How many pods are judged. At zero replicas, it is a hypothetical one.
    pub replicas: u64,
    pub awaited: Option<&'a Awaited<'a>>,
    pub steps: &'a Steps<'a>,
}

impl<'a> Context<'a> {
    pub fn workload(&self) -> &'a Workload<'a> {
        self.request.workload
    }

    /// The pod as its author wrote it.
    pub fn written(&self) -> &'a Pod {
        self.next_pod.written()
    }

    /// The full path of a field of the pod spec.
    pub fn path(&self, field: impl Into<FieldPath>) -> FieldPath {
        self.workload().raw.spec_path(field)
    }

    /// A draft whose message names the workload, says its `problem`, and ends with the path.
    pub fn draft(&self, key: impl Into<String>, path: FieldPath, problem: &str, help: impl Into<String>) -> Draft {
        let message = format!("{} {problem} ({path}).", self.workload());
        Draft::new(key, path, message, help)
    }

    pub fn wants_proposals(&self) -> bool {
        self.request.wants_proposals
    }

    /// The pods of the same apply that the selector matches, and perhaps others.
    pub fn awaited(&self, selector: &Selector) -> Vec<&'a AwaitedPods<'a>> {
        self.awaited.map_or(Vec::new(), |awaited| awaited.candidates(selector))
    }

    pub fn count_field(&self) -> &'a str {
        dry_run::count_field(self.view, self.workload())
    }

    pub fn wording(&self, run: &DryRun<'a>) -> Wording<'a> {
        dry_run::wording(self.view, self.request, self.next_pod, &run.task)
    }
}
