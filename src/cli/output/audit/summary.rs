//! What `audit` says besides its findings. These types are also its JSON.

use serde::Serialize;

use crate::audit::Audit;
use crate::audit::tally::{PolicyTally, StrandedTally};
use crate::model::Standing;
use crate::review::denials::{self, DenialsOff};
use crate::view::View;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditSummary<'a> {
    #[serde(flatten)]
    pub overall: StrandedTally,
    /// The standing of each workload that would be denied as a new one.
    #[serde(skip)]
    pub(super) denied: &'a [Standing],
    denials_on: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) denials_off: Vec<DenialsOff>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) policies: Vec<PolicyRow<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) exceptions: Vec<ExceptionRow<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) operators: Vec<OperatorRow<'a>>,
}

#[derive(Serialize)]
pub(super) struct PolicyRow<'a> {
    pub name: &'a str,
    pub trial: bool,
    #[serde(flatten)]
    pub counts: PolicyTally,
}

#[derive(Serialize)]
pub(super) struct ExceptionRow<'a> {
    pub policy: &'a str,
    pub index: usize,
    pub covers: String,
    pub reason: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<&'a str>,
    pub state: &'static str,
}

#[derive(Serialize)]
pub(super) struct OperatorRow<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub users: &'a [String],
    /// Whether the operator's user is a controller user. `None` if that user was not found.
    pub listed: Option<bool>,
}

impl<'a> AuditSummary<'a> {
    /// `is_covered` tells the namespaces that were audited.
    pub fn new(
        view: &View<'a>,
        Audit { tally, operators, .. }: &'a Audit,
        is_covered: &dyn Fn(&str) -> bool,
        sees_every_kind: bool,
    ) -> Self {
        let mut policies = Vec::new();
        let mut exceptions = Vec::new();
        for policy in view.policies.all() {
            let counts = tally.of(&policy.name);
            for exception in policy.exceptions.iter().filter(|one| one.namespaces.iter().any(|name| is_covered(name))) {
                exceptions.push(ExceptionRow {
                    policy: &policy.name,
                    index: exception.index,
                    covers: exception.to_string(),
                    reason: &exception.reason,
                    expires: exception.expiry.as_ref().map(|expiry| expiry.as_written.as_str()),
                    state: counts.state_of(view, exception, |name| sees_every_kind && is_covered(name)).into_str(),
                });
            }
            policies.push(PolicyRow { name: &policy.name, trial: policy.is_on_trial, counts });
        }
        let operators = operators.0.iter().map(|(key, operator)| OperatorRow {
            group: &key.0,
            kind: &key.1,
            users: &operator.users,
            listed: (!operator.users.is_empty()).then(|| !operators.is_unlisted(key, view.settings)),
        });
        let denials_off = denials::why_off(view);
        Self {
            overall: tally.overall,
            denied: &tally.denied,
            denials_on: denials_off.is_empty(),
            denials_off,
            policies,
            exceptions,
            operators: operators.collect(),
        }
    }
}
