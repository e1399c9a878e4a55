//! Reviews once more with each policy that is on trial in force, and reports what that would change. It never denies.

use super::{Report, review_policy};
use crate::model::finding::{Action, Category, Finding, PolicyLink, Softening, clean};
use crate::policy::Policy;
use crate::request::Request;
use crate::simulate::NotJudged;
use crate::view::View;

/// `review` gives one report for each request, and `reports` are what it gave under the policies in force.
///
/// Each trial is tried without the others, since it is ended without them.
pub fn add_trials(view: &View, requests: &[Request], reports: &mut [Report], review: impl Fn(&View) -> Vec<Report>) {
    for trial in view.policies.trials() {
        let is_unseen =
            |request: &Request| trial.depends_on_namespace_labels() && !view.has_namespace(request.workload.namespace);
        let is_selected = |request: &Request| {
            view.policies.reaches(trial, &view.cluster.namespace_labels(request.workload.namespace))
        };
        for (request, report) in requests.iter().zip(reports.iter_mut()) {
            if is_unseen(request) {
                report.unknown_on_trial.push((trial.name.clone(), NotJudged::UnseenNamespace));
            }
        }
        if requests.iter().any(is_selected) {
            let policies = view.policies.promoting(trial);
            let view = View { policies: &policies, ..*view };
            // Requirements change no dry run, which is most of the work.
            let tried = if trial.only_requires {
                requests.iter().map(|request| review_policy(&view, request)).collect()
            } else {
                review(&view)
            };
            for (report, tried) in reports.iter_mut().zip(tried) {
                merge(trial, report, tried);
            }
        }
    }
}

fn merge(trial: &Policy, report: &mut Report, tried: Report) {
    if let Some(reason) = tried.not_judged.filter(|_| report.not_judged.is_none() && !trial.only_requires) {
        report.unknown_on_trial.push((trial.name.clone(), reason));
    }
    for finding in tried.findings {
        // A default changes the wording of a fault that was there before it, and not the fault.
        let is_same = |known: &Finding| {
            !known.is_on_trial()
                && known.rule == finding.rule
                && (known.message == finding.message || finding.category != Category::Policy)
        };
        let is_no_better = |known: &Finding| {
            (known.strands || !finding.strands) && (known.is_denial_if_enforced() || !finding.is_denial_if_enforced())
        };
        if report.findings.iter().any(|known| is_same(known) && is_no_better(known)) {
            continue;
        }
        report.findings.push(as_trial(trial, finding));
    }
}

fn as_trial(trial: &Policy, mut finding: Finding) -> Finding {
    let name = &trial.name;
    let own_link = finding.policy.take().filter(|link| link.name == *name);
    if own_link.is_none() {
        finding.help = clean(&format!("{} {}", finding.help, trial.message));
    }
    let link = own_link.unwrap_or(PolicyLink { name: name.clone(), is_by_defaults: true, ..PolicyLink::default() });
    finding.would_be_denied = finding.is_denial_if_enforced();
    finding.note = Some(clean(&if finding.would_be_denied {
        format!("This would be denied, but PlacementPolicy {name} is on trial.")
    } else if link.exception.is_some() {
        format!("PlacementPolicy {name} is on trial, and has an exception for this.")
    } else {
        format!("PlacementPolicy {name} is on trial, and this holds only once it is in force.")
    }));
    finding.softened = Some(Softening::Trial);
    finding.action = finding.action.min(Action::Warn).min(trial.action);
    finding.policy = Some(PolicyLink { is_on_trial: true, ..link });
    finding
}
