//! What each policy does to the stored workloads, in numbers.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::dry_run::NotJudged;
use crate::model::{Category, Finding, RawWorkload, Standing, Str};
use crate::policy::Policy;
use crate::policy::exceptions::{Exception, ExceptionValidity};
use crate::review::Report;
use crate::view::View;

const MAX_EXAMPLES: usize = 5;

/// Each number counts workloads.
#[derive(Clone, Default, Serialize)]
pub struct PolicyTally {
    #[serde(rename = "matchedWorkloads")]
    pub matched: usize,
    pub violations: usize,
    /// The violations whose next pod is denied.
    pub refused: usize,
    pub excepted: usize,
    pub stranded: usize,
    #[serde(skip)]
    pub not_judged: usize,
    /// The first few workloads, in name order, that break the policy or that it strands.
    #[serde(skip)]
    pub examples: BTreeSet<String>,
    #[serde(skip)]
    used_exceptions: BTreeSet<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum ExceptionState {
    Active,
    Expiring,
    Expired,
    /// No stored workload needs the exception.
    Unused,
}

/// How many workloads are stranded, whatever the cause, and whether or not they would be denied.
#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StrandedTally {
    /// A workload whose next pod is refused counts too.
    pub stranded: usize,
    /// The further workloads that a policy on trial would strand.
    pub stranded_on_trial: usize,
}

#[derive(Default)]
pub struct AuditTally {
    policies: BTreeMap<Str, PolicyTally>,
    pub overall: StrandedTally,
    /// The standing of each workload that would be denied as a new one.
    pub denied: Vec<Standing>,
}

/// A finding that only warns has a standing too, if it strands its workload.
pub fn standing_of(finding: &Finding) -> Option<Standing> {
    finding.standing.max(finding.strands.then_some(Standing::Stranded))
}

/// Whether some of the workload's next pods can never run, under the policies in force.
pub fn is_stranded(report: &Report) -> bool {
    report.findings.iter().any(|finding| finding.strands && !finding.is_on_trial())
}

/// The policies that select the workload, on trial or not.
pub fn selecting<'a>(view: &View<'a>, workload: &RawWorkload, report: &Report) -> Vec<&'a Policy> {
    let namespace = view.cluster.namespace_labels(workload.namespace);
    let selects = |policy: &&Policy| {
        view.policies.reaches(policy, &namespace) && policy.pod_selector.matches(&report.footprint.labels)
    };
    view.policies.all().filter(selects).collect()
}

impl AuditTally {
    pub fn of(&self, policy: &str) -> PolicyTally {
        self.policies.get(policy).cloned().unwrap_or_default()
    }

    pub fn add(&mut self, view: &View, workload: &RawWorkload, report: &Report) {
        if is_stranded(report) {
            self.overall.stranded += 1;
        } else if report.findings.iter().any(|finding| finding.strands) {
            self.overall.stranded_on_trial += 1;
        }
        let in_force = || report.findings.iter().filter(|finding| !finding.is_on_trial());
        if in_force().any(|finding| finding.standing.is_some()) {
            self.denied.extend(in_force().filter_map(standing_of).max());
        }
        // What an operator made is held to the requirements, and simulated through its owner.
        let is_unknown = !matches!(report.not_judged, None | Some(NotJudged::Finished | NotJudged::NotSimulated));
        for policy in selecting(view, workload, report) {
            let tally = self.policies.entry(policy.name.clone()).or_default();
            let is_own = |finding: &&Finding| finding.policy.as_ref().is_some_and(|link| link.name == policy.name);
            let own: Vec<&Finding> = report.findings.iter().filter(is_own).collect();
            let is_refused = own.iter().any(|finding| finding.standing == Some(Standing::Refused));
            let violates = is_refused || own.iter().any(|finding| is_violation(finding));
            let strands = is_refused || report.findings.iter().any(|finding| strands_through(finding, policy));
            tally.matched += 1;
            tally.violations += usize::from(violates);
            tally.refused += usize::from(is_refused);
            tally.excepted += usize::from(own.iter().any(|finding| finding.is_excepted()));
            tally.stranded += usize::from(strands);
            tally.not_judged +=
                usize::from(is_unknown || report.unknown_on_trial.iter().any(|(name, _)| *name == policy.name));
            let links = own.iter().filter_map(|finding| finding.policy.as_ref());
            tally.used_exceptions.extend(links.flat_map(|link| [link.exception, link.exception_for_pods]).flatten());
            if violates || strands {
                tally.examples.insert(workload.to_string());
                if tally.examples.len() > MAX_EXAMPLES {
                    tally.examples.pop_last();
                }
            }
        }
    }
}

/// Whether the finding breaks a requirement, or a rule that the policy sets to Deny.
fn is_violation(finding: &Finding) -> bool {
    if finding.category == Category::Policy {
        return !finding.is_excepted();
    }
    finding.is_denial_if_enforced() && finding.policy.as_ref().is_some_and(|link| !link.is_by_defaults)
}

fn strands_through(finding: &Finding, policy: &Policy) -> bool {
    let link = finding.policy.as_ref().filter(|link| finding.strands && link.is_by_defaults);
    // What is stranded only once a trial is in force does not count against a policy that is in force today.
    link.is_some_and(|link| link.name == policy.name || !link.is_on_trial && link.shared_with.contains(&policy.name))
}

impl PolicyTally {
    /// `is_seen` tells whether every workload of a namespace was audited.
    pub fn state_of(&self, view: &View, exception: &Exception, is_seen: impl Fn(&str) -> bool) -> ExceptionState {
        let is_unused = !self.used_exceptions.contains(&exception.index)
            && exception.namespaces.iter().all(|namespace| is_seen(namespace));
        match exception.validity(view.now) {
            ExceptionValidity::Expired => ExceptionState::Expired,
            _ if is_unused => ExceptionState::Unused,
            ExceptionValidity::Expiring => ExceptionState::Expiring,
            ExceptionValidity::Lasting => ExceptionState::Active,
        }
    }
}
