//! The pod with which an operator would replace one of its own. We see no template, so the running pod serves as one.

use crate::dry_run::NotJudged;
use crate::model::well_known::POLICIES_ANNOTATION;
use crate::model::{Finding, Json, Kind, Verdict, WorkloadObject};
use crate::review::Report;
use crate::view::View;

/// The pod without its node. `None` unless the object is a pod that an operator made, and that has a node.
pub fn of(stored: &WorkloadObject) -> Option<WorkloadObject> {
    let is_operated_pod = stored.kind == Kind::Pod && stored.workloads().any(|pod| pod.custom_owner().is_some());
    if !is_operated_pod || stored.object["spec"]["nodeName"].text().is_empty() {
        return None;
    }
    let mut successor = stored.clone();
    successor.object["spec"].as_object_mut()?.remove("nodeName");
    Some(successor)
}

/// A nodeSelector may be its author's, or a default that has changed since. Only what holds either way is reported.
pub fn judge(view: &View, pod: &WorkloadObject, review: impl Fn(&WorkloadObject) -> Vec<Report>) -> Vec<Report> {
    let mut reports = review(pod);
    let Some(without) = without_earlier_defaults(view, pod) else { return reports };
    for (report, other) in reports.iter_mut().zip(review(&without)) {
        let is_in_other = |finding: &Finding| other.findings.iter().any(|one| one.id() == finding.id());
        if report.findings.len() != other.findings.len() || !report.findings.iter().all(is_in_other) {
            report.findings.retain(is_in_other);
            report.verdict = Verdict::Unknown;
            report.not_judged = Some(NotJudged::EarlierDefault);
        }
    }
    reports
}

/// The pod without each nodeSelector entry for which a policy that patched it would now give another value.
///
/// `None` if the pod has no such entry.
fn without_earlier_defaults(view: &View, pod: &WorkloadObject) -> Option<WorkloadObject> {
    let names = pod.object["metadata"]["annotations"][POLICIES_ANNOTATION].text().split(',');
    let defaults =
        names.filter_map(|name| view.policies.get(name)).flat_map(|policy| &policy.defaults.nodes.selector.0);
    let mut without = pod.clone();
    let selector = without.object.pointer_mut("/spec/nodeSelector")?.as_object_mut()?;
    for default in defaults {
        selector.retain(|key, value| *key != default.key || default.accepts(Some(&value.string())));
    }
    (without.object != pod.object).then_some(without)
}
