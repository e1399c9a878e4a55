//! Judges every stored workload once, and keeps only what is going to be written.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::AuditOptions;
use super::stored::{Reference, StoredWorkload, StoredWorkloads};
use crate::audit::tally::{ExceptionState, PolicyTally, selecting};
use crate::audit::{self, Audit};
use crate::cluster::kinds::namespace::Namespace;
use crate::dry_run::NotJudged;
use crate::model::text::list;
use crate::model::{Finding, Standing, Str, Verdict, WorkloadObject};
use crate::policy::{Policies, Policy};
use crate::review::{mutate, policy_advice};
use crate::settings::Mode;
use crate::view::{View, unlisted};

/// One object, with all of its groups.
#[derive(Default)]
pub struct AuditedObject {
    pub reference: Reference,
    /// The custom resource that controls the object.
    pub owner: Option<Box<Reference>>,
    /// The policies that select the object, on trial or not.
    pub policies: BTreeSet<Str>,
    pub findings: Vec<Finding>,
    /// Why some of the object's next pods cannot run, as things are.
    pub stranded_because: Option<String>,
    pub not_judged: Option<String>,
    /// The verdict on each of the object's workloads.
    pub verdicts: Vec<Verdict>,
}

pub struct PolicyOutcome {
    pub tally: PolicyTally,
    pub matched_namespaces: usize,
    pub exceptions: Vec<ExceptionState>,
    pub warnings: Vec<String>,
}

pub struct Pass {
    /// In the order of their references.
    pub entries: Vec<AuditedObject>,
    pub policies: BTreeMap<Str, PolicyOutcome>,
    /// Whether every kind could be listed.
    pub is_whole: bool,
}

struct PassBuilder<'a> {
    view: &'a View<'a>,
    options: &'a AuditOptions,
    stored: &'a StoredWorkloads,
    audit: Audit<'a>,
}

impl Pass {
    pub fn judge(view: &View, options: &AuditOptions, mut stored: StoredWorkloads) -> Self {
        let workloads = std::mem::take(&mut stored.workloads);
        let audit = Audit::new(view, &stored.revisions, &stored.owners);
        let mut builder = PassBuilder { view, options, stored: &stored, audit };
        let mut entries: Vec<_> = workloads.into_iter().filter_map(|workload| builder.entry(workload)).collect();
        entries.sort_by(|one, other| one.reference.cmp(&other.reference));
        let policies = view.policies.all().map(|policy| (policy.name.clone(), builder.outcome(policy))).collect();
        Self { entries, policies, is_whole: stored.unlisted.is_empty() }
    }
}

impl PassBuilder<'_> {
    /// `None` for an object that is not covered, has finished, or only repeats what its owner's entry says.
    fn entry(&mut self, StoredWorkload { reference, owner, json }: StoredWorkload) -> Option<AuditedObject> {
        let view = self.view;
        let object = WorkloadObject::of_stored(serde_json::from_str(&json).ok()?, &view.settings.custom_kinds)?;
        if !self.options.coverage.has(view.cluster, &object) {
            return None;
        }
        let not_judged = object.shortfalls().next();
        let mut entry = AuditedObject { reference, owner, not_judged, ..AuditedObject::default() };
        // One object that we cannot judge must not end the audit of all others.
        match catch_unwind(AssertUnwindSafe(|| self.fill(&mut entry, &object))) {
            Ok(()) if entry.verdicts.is_empty() && entry.not_judged.is_none() => None,
            Ok(()) => Some(entry),
            Err(_) => Some(AuditedObject { not_judged: Some("the object could not be reviewed".into()), ..entry }),
        }
    }

    fn fill(&mut self, entry: &mut AuditedObject, object: &WorkloadObject) {
        let view = self.view;
        let mut audited = self.audit.review(object);
        audited.retain(|(_, report)| report.not_judged != Some(NotJudged::Finished));
        self.audit.settle(&mut audited);
        for (workload, report) in audited {
            entry.policies.extend(selecting(view, &workload, &report).into_iter().map(|policy| policy.name.clone()));
            entry.not_judged = entry.not_judged.take().or(report.why_not_clear(view, workload.namespace));
            entry.verdicts.push(report.verdict);
            entry.findings.extend(report.findings);
        }
        entry.stranded_because = self.stranded_because(object, &entry.findings);
    }

    /// The findings are those under enforcement. Only enforce mode refuses pods, and audit mode gives them no defaults.
    fn stranded_because(&self, object: &WorkloadObject, findings: &[Finding]) -> Option<String> {
        let mode = self.options.mode;
        let first_cause = |findings: &[Finding]| {
            let mut stranding = findings.iter().filter(|finding| finding.strands && !finding.is_on_trial());
            let finding =
                stranding.find(|finding| mode == Mode::Enforce || finding.standing != Some(Standing::Refused))?;
            Some(match (&finding.note, finding.standing) {
                (Some(refusal), Some(Standing::Refused)) => format!("{} {refusal} {}", finding.message, finding.help),
                _ => format!("{} {}", finding.message, finding.help),
            })
        };
        if mode == Mode::Audit && mutate::has_defaults(self.view) {
            let without_policies = View { policies: &Policies::default(), ..*self.view };
            let unpatched = audit::judge(&without_policies, object, &self.stored.revisions, &self.stored.owners);
            return unpatched.iter().find_map(|report| first_cause(&report.findings));
        }
        first_cause(findings)
    }

    fn outcome(&self, policy: &Policy) -> PolicyOutcome {
        let Self { view, options, stored, .. } = *self;
        let tally = self.audit.tally.of(&policy.name);
        let is_covered = |name: &str| options.coverage.has_namespace(view.cluster, name);
        let namespaces = view.cluster.objects.all::<Namespace>();
        let matched =
            namespaces.filter(|(name, one)| is_covered(name) && policy.namespace_selector.matches(&one.labels));
        let state = |exception| tally.state_of(view, exception, |_| stored.unlisted.is_empty());
        let exceptions: Vec<ExceptionState> = policy.exceptions.iter().map(state).collect();

        let mut warnings = policy_advice::about(view, policy);
        let unused = exceptions.iter().enumerate().filter(|(_, state)| **state == ExceptionState::Unused);
        let unused = list(unused.map(|(index, _)| format!("spec.exceptions[{index}]")));
        if !unused.is_empty() {
            warnings.push(format!("No existing workload needs {unused}."));
        }
        if !stored.unlisted.is_empty() {
            warnings.push(format!("Some workloads are not counted, as {}.", unlisted(&list(&stored.unlisted))));
        }
        PolicyOutcome { matched_namespaces: matched.count(), tally, exceptions, warnings }
    }
}
