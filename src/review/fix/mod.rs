//! Turns the rules' proposals into fixes, by applying them and reviewing the result as the update that it would be.
//!
//! ```text
//! review with proposals -> edit -> review again -> another fault? -> edit -> ... -> fix
//! ```
//!
//! The denials of an object share their fixes, since each fix ends them all. The warnings of one rule share theirs.

mod chain;
mod goal;
mod immutable;
mod search;
mod subject;

use std::collections::BTreeSet;

use self::goal::Goal;
use self::search::Search;
pub use self::subject::Subject;
use super::Report;
use crate::model::finding::clean;
use crate::model::{Category, Finding, Workload};
use crate::request::{History, Request};
use crate::scheduler::steps::Steps;
use crate::view::View;

/// The most that the fixes of one object may cost, of the steps of a review.
const FIX_STEPS: u32 = 2_500_000;
const ALTERNATIVES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// The best fix, if the object is denied. An object that is allowed costs nothing.
    BestOfDenial,
    /// The alternatives for each finding.
    All,
}

/// `reports` are those of the subject's workloads, in their order.
pub fn add_fixes(subject: &Subject, reports: &mut [Report], wanted: Wanted, steps: &Steps) {
    let has_work = match wanted {
        Wanted::BestOfDenial => !reports.iter().all(Report::is_allowed),
        Wanted::All => reports.iter().any(|report| !report.findings.is_empty()),
    };
    if !has_work || !subject.is_editable() {
        return;
    }
    let steps = &steps.child(FIX_STEPS);
    let Some(start) = subject.review(&[], steps) else { return };

    let mut goals = vec![Goal::of_denials(reports)];
    if wanted == Wanted::All {
        let rules: BTreeSet<_> = start.reports.iter().flat_map(|report| &report.findings).map(|one| one.rule).collect();
        goals.extend(rules.into_iter().map(|rule| Goal::of_warnings(rule, reports, &start.reports)));
    }
    let alternatives = if wanted == Wanted::All { ALTERNATIVES } else { 1 };
    for goal in goals.iter().filter(|goal| goal.has_all_targets_in(&start.reports)) {
        let outcome = Search::new(subject, goal, alternatives, steps).run(&start);
        for (group, (report, proposing)) in reports.iter_mut().zip(&start.reports).enumerate() {
            for finding in report.findings.iter_mut().filter(|finding| goal.is_about(group, finding)) {
                let same = proposing.findings.iter().find(|other| other.id() == finding.id());
                if let Some(same) = same.filter(|_| !outcome.fixes.is_empty()) {
                    finding.fixes.clone_from(&outcome.fixes);
                    finding.help.clone_from(&same.help);
                } else if outcome.is_refuted && same.is_some_and(advises_an_edit) {
                    finding.help = clean(&format!("{} No edit that was tried is enough by itself.", finding.help));
                }
            }
        }
    }
}

/// The fixes of a stored workload, each of which is a patch.
pub fn add_patches(view: &View, workload: &Workload, history: History, report: &mut Report) {
    let requests = [Request::for_stored(workload, history)];
    let subject = Subject::new(view, &requests, workload.raw.object);
    view.with_fix_steps(|steps| add_fixes(&subject, std::slice::from_mut(report), Wanted::All, steps));
}

/// The help of a syntax error stays true however many others the object has.
fn advises_an_edit(finding: &Finding) -> bool {
    !finding.proposals.is_empty() && finding.category != Category::Syntax
}
