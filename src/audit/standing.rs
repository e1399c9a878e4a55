//! Tells the stored workloads that a denial leaves alone from those whose next pod it refuses.

use super::operators::{Operators, operated_kind};
use crate::dry_run::NotJudged;
use crate::model::{Category, Finding, Kind, RawWorkload, Standing};
use crate::review::{Report, decide};
use crate::view::View;

const TOLERATED: &str = "It is grandfathered: only a new copy or a worse update is denied.";
const NEXT_ROLLOUT: &str = "It is grandfathered, but with denyControllerPods its next rollout may be refused.";

pub fn mark(view: &View, operators: &Operators, workload: &RawWorkload, report: &mut Report) {
    let has_next_pod = !report.is_idle
        && report.not_judged != Some(NotJudged::Finished)
        && (workload.kind != Kind::Pod || workload.controller().is_some());
    // An operator that makes pods or Jobs itself has each new one reviewed, as anybody's would be.
    let is_made_by_stranger = operated_kind(workload).is_some_and(|kind| {
        let has_such_pods = workload.kind == Kind::Custom && operators.0.get(&kind).is_some_and(|one| one.makes_pods);
        (has_such_pods || matches!(workload.kind, Kind::Pod | Kind::Job)) && operators.is_unlisted(&kind, view.settings)
    });
    for finding in &mut report.findings {
        if has_next_pod && finding.refuses_pods() && finding.is_denial_if_enforced() {
            refuse(finding, "the policy has denyControllerPods");
        } else if has_next_pod && is_made_by_stranger && finding.denies_unlisted_operator() {
            refuse(finding, "its operator's user is not among the controller users");
        } else if finding.is_denial_if_enforced() && finding.strands {
            finding.standing = Some(Standing::Stranded);
        } else if finding.is_denial_if_enforced() {
            finding.standing = Some(Standing::Tolerated);
            let policy = finding.policy.as_ref().and_then(|link| view.policies.get(&link.name));
            let denies_revisions = finding.category == Category::Policy
                && policy.is_some_and(|policy| policy.denies_controller_pods)
                && matches!(workload.kind, Kind::Deployment | Kind::Custom);
            add_note(finding, if denies_revisions { NEXT_ROLLOUT } else { TOLERATED });
        }
    }
}

fn refuse(finding: &mut Finding, cause: &str) {
    finding.standing = Some(Standing::Refused);
    finding.strands = true;
    let verb = if finding.is_on_trial() { "would" } else { "will" };
    if finding.is_excepted() && !finding.is_on_trial() {
        decide::despite_exception(finding);
    }
    add_note(finding, &format!("Its next pod {verb} be refused, because {cause}."));
}

fn add_note(finding: &mut Finding, sentence: &str) {
    let before = finding.note.take().unwrap_or_default();
    finding.note = Some(format!("{before} {sentence}").trim_start().into());
}
