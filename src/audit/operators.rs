//! The operators whose objects a policy denies, unless their users are listed as controllers.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::pod::controller_reference;
use crate::model::workload::group_of;
use crate::model::{Finding, Json, Kind, RawWorkload, Str};
use crate::review::Report;
use crate::settings::Settings;

/// The API group and the kind of the custom resources that an operator works for.
pub type OperatedKind = (Str, Str);

#[derive(Default)]
pub struct OperatorFacts {
    /// Where the operator's workloads break a policy.
    pub namespaces: BTreeSet<Str>,
    /// The operator makes pods or Jobs itself, each of which is reviewed as a new object.
    pub makes_pods: bool,
    /// The service accounts that the operator may run as. Empty if none was found.
    pub users: Vec<String>,
}

#[derive(Default)]
pub struct Operators(pub BTreeMap<OperatedKind, OperatorFacts>);

/// The kind of the workload's custom owner, or else the workload's own if that is custom.
pub fn operated_kind(workload: &RawWorkload) -> Option<OperatedKind> {
    let owner = if workload.custom_owner().is_some() { controller_reference(workload.object) } else { None };
    let typed = owner.or((workload.kind == Kind::Custom).then_some(workload.object))?;
    Some((group_of(typed["apiVersion"].text()).into(), typed["kind"].string()))
}

impl Operators {
    pub fn add(&mut self, workload: &RawWorkload, report: &Report) {
        if report.findings.iter().any(Finding::denies_unlisted_operator)
            && let Some(kind) = operated_kind(workload)
        {
            let operator = self.0.entry(kind).or_default();
            operator.namespaces.insert(workload.namespace.into());
            operator.makes_pods |= matches!(workload.kind, Kind::Pod | Kind::Job);
        }
    }

    /// Whether the operator is known not to be listed. If its user was not found, it may be any listed user.
    pub fn is_unlisted(&self, kind: &OperatedKind, settings: &Settings) -> bool {
        match self.0.get(kind).filter(|operator| !operator.users.is_empty()) {
            Some(operator) => operator.users.iter().all(|user| !settings.controller_users.contains(user)),
            None => settings.controller_users.is_empty(),
        }
    }
}
