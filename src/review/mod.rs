//! The one entry point, for the webhook and every command:
//!
//! ```text
//! read -> compare -> next pod -> dry run -> rules -> decide
//! ```
//!
//! A review does no I/O. Where it lacks something it says so, and the caller may fetch that and ask again.

mod assess;
pub mod batch;
pub mod companions;
pub mod decide;
pub mod denials;
pub mod fix;
pub mod mutate;
pub mod policy_advice;
mod question;
mod report;
pub mod trial;
mod variant;
pub mod why;

use std::rc::Rc;

use self::assess::Variants;
use self::assess::{Assessment, assess};
use self::decide::decide;
use self::question::{Depth, Question};
pub use self::report::Report;
use self::variant::Variant;
use crate::dry_run::NotJudged;
use crate::model::{Action, Finding, Softening, Verdict, Workload};
use crate::next_pod::{NextPod, Refusal, Refuser};
use crate::request::{History, Request};
use crate::rules;
use crate::rules::apply_order::{self, EarlyDenial};
pub use crate::scheduler::allowance::REVIEW_STEPS;
use crate::scheduler::steps::Steps;
use crate::settings::Mode;
use crate::view::View;

/// If the steps end up spent, more of them might say more. Otherwise any more give the same report.
pub fn review(view: &View, request: &Request, steps: &Steps) -> Report {
    answer(&Question::new(view, request, steps))
}

/// Runs every rule even on what an operator makes, where the question is why it does not run.
pub fn review_fully(view: &View, request: &Request, steps: &Steps) -> Report {
    answer(&Question { depth: Depth::EveryRule, ..Question::new(view, request, steps) })
}

/// Policy and syntax alone, which take no steps.
pub fn review_policy(view: &View, request: &Request) -> Report {
    answer(&Question { depth: Depth::PolicyAndSyntax, ..Question::new(view, request, &Steps::new(0)) })
}

/// Gives the next pod of a stored workload the refusal of our own webhook, where a policy binds controllers.
pub fn hold_to_policies(view: &View, workload: &Workload, next: &mut NextPod) -> Result<(), NotJudged> {
    if !next.policies.iter().any(|policy| policy.denies_controller_pods) {
        return Ok(());
    }
    let report = review_policy(view, &Request::for_stored(workload, History::Known(&[])));
    let refusal = report.findings.iter().find(|finding| finding.action == Action::Deny && finding.refuses_pods());
    let Some(finding @ Finding { policy: Some(policy), .. }) = refusal else { return Ok(()) };
    if report.rests_on_ancestors {
        return Err(NotJudged::MayBeRefused);
    }
    let broken = policy.requirement.map_or(String::new(), |name| format!("require.{name} of "));
    let cause = format!("it breaks {broken}PlacementPolicy {}, which has denyControllerPods", policy.name);
    let refusal = Refusal::new(workload, &finding.key, "", cause, &finding.help);
    next.refusals.push(Refusal { path: finding.path.clone(), by: Refuser::Policy, ..refusal });
    Ok(())
}

/// For an object of which nothing but its name is known.
pub fn review_unreadable(view: &View, request: &Request) -> Report {
    let request = Request { previous: None, ..*request };
    let drafts = rules::policy::unreadable(view, &request).into_iter().map(|draft| (&rules::policy::RULE, draft));
    let mut assessment = Assessment::of_drafts(request.workload, &[], drafts.collect());
    assessment.not_judged = Some(NotJudged::NotUnderstood);
    let decision = decide(&Variants::of(Question::new(view, &request, &Steps::new(0))), &assessment);
    Report::new(&request, assessment, decision)
}

/// Adds to the report of an input that the workload meets this denial if it is sent before the rest.
pub fn add_early_denial(view: &View, request: &Request, report: &mut Report, denial: &EarlyDenial) {
    let steps = Steps::new(REVIEW_STEPS);
    let question = Question::new(view, request, &steps);
    // What is denied in any order needs no word about the order.
    let is_denied =
        |finding: &Finding| finding.action == Action::Deny || finding.spared_by() == Some(Softening::Kustomization);
    if !report.findings.iter().any(is_denied) && question.depth.includes(&apply_order::RULE) {
        let workload = request.workload;
        let policies =
            view.policies.matching(&view.cluster.namespace_labels(workload.namespace), Some(&report.footprint.labels));
        let drafts = vec![(&apply_order::RULE, apply_order::draft(workload, denial))];
        let assessment = Assessment::of_drafts(workload, &policies, drafts);
        report.findings.extend(decide(&Variants::of(question), &assessment).findings);
    }
}

fn answer(question: &Question) -> Report {
    let assessment = assess(question);
    let has_sidecars = assessment.differences.has_sidecars && !question.reading.has_sidecars;
    let mut report = conclude(question, assessment);
    if has_sidecars
        && report.not_judged.is_none()
        && let Some(informed) = Variant::WithSidecars.ask(question, |question| conclude(question, assess(question)))
    {
        report = report.informed_by(informed);
    }
    if report.not_judged.is_none()
        && let Some(narrowed) = Variant::WithNamespaceSelector.ask(question, answer)
    {
        report = report.narrowed_to(narrowed);
    }
    if question.changes.may_edit_free_text
        && report.is_allowed()
        && let Some(edited) = Variant::WithEditedFreeText.ask(question, answer)
    {
        report.add_doubts_of(edited);
    }
    report
}

fn conclude(question: &Question, mut assessment: Assessment) -> Report {
    let variants = Variants::of(*question);
    let decision = decide(&variants, &assessment);
    if assessment.outcome.verdict == Verdict::Fits && assessment.not_judged.is_none() {
        assessment.not_judged = doubt_about_fit(&variants, &assessment, &decision.findings);
    }
    Report::new(question.request, assessment, decision)
}

/// `fits` is a promise, so it has to hold on each variant that may turn out to be the truth.
fn doubt_about_fit(variants: &Variants, assessment: &Assessment, findings: &[Finding]) -> Option<NotJudged> {
    let does_not_fit = |other: Rc<Assessment>| other.outcome.verdict != Verdict::Fits;
    let Question { view, request, .. } = variants.question;
    let refuses_pods = |finding: &Finding| finding.refuses_pods() && view.settings.mode == Mode::Enforce;
    if assessment.lacks_pods && request.stored().is_some() && findings.iter().any(refuses_pods) {
        Some(NotJudged::MayBeRefused)
    } else if view.cluster.version.is_some() && variants.on_other_versions().into_iter().any(does_not_fit) {
        Some(NotJudged::DependsOnVersion)
    } else if assessment.has_uncertain_defaults && variants.get(Variant::WithHighestDefaults).is_some_and(does_not_fit)
    {
        Some(NotJudged::DependsOnDefaults)
    } else if assessment.differences.are_all_larger && variants.get(Variant::AsLargeAsItsPods).is_some_and(does_not_fit)
    {
        Some(NotJudged::RequestsAreRaised)
    } else {
        None
    }
}

#[cfg(test)]
mod tests;
