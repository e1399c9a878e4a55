//! What a policy's exceptions do to one violation.

use std::time::SystemTime;

use super::Draft;
use super::lineage::Lineage;
use crate::model::{Action, Kind, Owner, Softening, Workload};
use crate::policy::Policy;
use crate::policy::exceptions::{Exception, ExceptionValidity};
use crate::policy::spec::RequirementName;
use crate::request::Request;
use crate::view::View;

pub struct Exceptions<'a> {
    /// The exceptions for the workload's namespace and the broken requirement, expired or not.
    candidates: Vec<&'a Exception>,
    pub lineage: Lineage,
    workload: &'a Workload<'a>,
    now: SystemTime,
}

impl<'a> Exceptions<'a> {
    pub fn of(policy: &'a Policy, requirement: Option<RequirementName>, view: &View, request: &Request<'a>) -> Self {
        let workload = request.workload;
        let candidates = policy.exceptions.iter().filter(|one| one.is_for(workload.namespace, requirement)).collect();
        Self { candidates, lineage: Lineage::of(view.settings, request), workload, now: view.now }
    }

    fn valid(&self) -> impl Iterator<Item = &'a Exception> {
        self.candidates.iter().copied().filter(|exception| exception.validity(self.now) != ExceptionValidity::Expired)
    }

    fn valid_for(&self, object: &Owner) -> Option<&'a Exception> {
        self.valid().find(|exception| exception.names(object))
    }

    /// The exception that ends last, among those that cover the workload.
    fn longest(&self) -> Option<&'a Exception> {
        let covering = self.candidates.iter().copied().filter(|one| self.lineage.all().any(|object| one.names(object)));
        covering.max_by_key(|one| (one.expiry.is_none(), one.expiry.as_ref().map(|expiry| expiry.at)))
    }

    pub fn granted(&self) -> Option<&'a Exception> {
        self.longest().filter(|exception| exception.validity(self.now) != ExceptionValidity::Expired)
    }

    /// An exception that lets the workload's controller go on making pods, by naming their kind or that of the object in between.
    pub fn for_what_it_makes(&self) -> Option<&'a Exception> {
        let kinds: &[&str] = match self.workload.kind {
            Kind::CronJob => &["Job"],
            Kind::Deployment => &["ReplicaSet", "Pod"],
            _ => &["Pod"],
        };
        kinds.iter().find_map(|kind| self.valid_for(&Owner { kind: (*kind).into(), name: "".into() }))
    }

    /// Whether the workload has no certain exception, and another owner could bring one.
    pub fn hang_on_owners(&self) -> bool {
        self.valid().next().is_some() && self.lineage.known.iter().all(|object| self.valid_for(object).is_none())
    }

    /// Whether what an operator makes for the workload is covered only through an owner reference.
    pub fn need_an_owner(&self) -> bool {
        let is_named_itself = self.lineage.all().take(1).any(|own| self.valid_for(own).is_some());
        let is_covered_anyway = self.valid().any(Exception::is_for_whole_namespaces)
            || if self.workload.kind == Kind::Custom { self.for_what_it_makes().is_some() } else { is_named_itself };
        !is_covered_anyway
    }

    /// Excuses the draft, or says why an exception that its reader may count on does not.
    pub fn apply(&self, mut draft: Draft) -> Draft {
        let Some(exception) = self.longest() else {
            if let Some(owner) = &self.workload.metadata.controller
                && self.valid_for(owner).is_some()
            {
                draft.message += &format!(
                    " The exception for the {} {} covers only what its controller makes, or an operator among the controller users.",
                    owner.kind, owner.name
                );
            }
            return draft;
        };
        let reason = exception.reason.trim_end_matches('.');
        let end = exception.expiry.as_ref().map_or("", |expiry| &expiry.as_written);
        match exception.validity(self.now) {
            ExceptionValidity::Expired => {
                draft.message += &format!(" Its exception ({reason}) expired at {end}.");
                draft
            }
            ExceptionValidity::Expiring => {
                let clause = format!("it has an exception ({reason}), which expires soon, at {end}");
                draft.excused(Action::Warn, Softening::Exception, clause)
            }
            ExceptionValidity::Lasting => {
                let until = if end.is_empty() { String::new() } else { format!(" until {end}") };
                draft.excused(Action::Audit, Softening::Exception, format!("it has an exception ({reason}){until}"))
            }
        }
    }
}
