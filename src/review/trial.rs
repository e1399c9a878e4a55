//! Reviews once more with each policy that is on trial in force, and reports what that would change. It never denies.

use super::{Report, decide, review_policy};
use crate::dry_run::NotJudged;
use crate::policy::Policy;
use crate::request::Request;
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
    if report.not_judged.is_none()
        && !trial.only_requires
        && let Some(reason) = tried.not_judged
    {
        report.unknown_on_trial.push((trial.name.clone(), reason));
    }
    for finding in tried.findings {
        if finding.is_news_beside(report.findings.iter().filter(|known| !known.is_on_trial())) {
            report.findings.push(decide::on_trial(trial, finding));
        }
    }
}
