//! A StatefulSet makes the pods below its partition from its current revision, and only the rest from its template.

use serde_json::Value;

use super::Assessment;
use crate::compare::Changes;
use crate::dry_run::NotJudged;
use crate::model::{RawWorkload, Strategy, Verdict, Workload};
use crate::request::{History, RealPod, Request};
use crate::review::question::{Depth, Question};
use crate::rules::{Rule, quota};
use crate::scheduler::verdict::{Cause, Judgement};

/// `whole` took every pod to be of the new template. Each side is judged as a workload of its own, with the pods of the
/// other out of the way. That can only flatter them, so what is proved of one side holds.
pub fn join_both_sides(
    question: &Question,
    mut whole: Assessment,
    run_steps: fn(&Question) -> Assessment,
) -> Assessment {
    let Question { request, changes, .. } = *question;
    let workload = request.workload;
    let (Some(stored), Strategy::Ordered { partition, one_at_a_time }) = (request.stored(), workload.spec.strategy)
    else {
        return whole;
    };
    let Some(current) = current_template(stored, request.history) else {
        return not_judged(whole, NotJudged::UnknownRevision);
    };
    let mut below = Workload::read(RawWorkload { template: current, ..workload.raw });
    if below.template == workload.template {
        return whole;
    }
    below.spec.replicas = partition.min(workload.spec.replicas);
    let mut above = workload.with_replicas(workload.spec.replicas);
    above.spec.replicas -= below.spec.replicas;
    above.spec.first_ordinal += below.spec.replicas;
    above.spec.strategy = Strategy::Ordered { partition: 0, one_at_a_time };

    let assess_side = |workload: &Workload, changes: Changes, real_pod: Option<RealPod>| {
        let request = &Request { workload, real_pod, ..*request };
        run_steps(&Question { request, changes, depth: Depth::EveryRule, ..*question })
    };
    let mut worst = assess_side(&below, Changes::default(), None);
    for (_, draft) in &mut worst.drafts {
        draft.message += " That is the earlier template, which its ordinals below the partition get.";
    }
    if above.spec.replicas > 0 {
        let of_above = assess_side(&above, changes, request.real_pod);
        // Neither side was placed beside the other's new pods, and those may even lift its spread.
        let has_spread = [&below, &above].iter().any(|side| side.template.placement.has_hard_spread());
        if severity(&of_above) > severity(&worst) {
            worst = of_above;
        }
        if has_spread && !is_limited_by_nodes(&worst.outcome) || worst.outcome.verdict == Verdict::Fits {
            return not_judged(whole, NotJudged::TwoTemplates);
        }
    }

    whole.drafts.retain(|(rule, _)| !counts_replicas(rule));
    worst.drafts.retain(|(rule, draft)| rule.category.keeps_pods_from_running() && whole.count_like(rule, draft) == 0);
    whole.drafts.extend(worst.drafts);
    whole.outcome = worst.outcome;
    whole.not_judged = worst.not_judged;
    whole.verdict_rests_on = worst.verdict_rests_on;
    whole.footprint = worst.footprint;
    whole.succession = worst.succession;
    whole
}

fn current_template<'a>(stored: &Workload<'a>, history: History<'a>) -> Option<&'a Value> {
    if !stored.status.has_old_pods {
        return Some(stored.raw.template);
    }
    let History::Known(revisions) = history else { return None };
    let current = revisions.iter().find(|revision| Some(revision.name.as_str()) == stored.status.current_revision)?;
    Some(&current.template)
}

/// Whether what limits its replicas is nothing that more pods could lift.
fn is_limited_by_nodes(outcome: &Judgement) -> bool {
    match &outcome.cause {
        Some(Cause::Limited { limit: Some(limit), .. }) => !limit.reason.passes_as_replicas_land(),
        _ => false,
    }
}

fn severity(assessment: &Assessment) -> u8 {
    match assessment.outcome.verdict {
        Verdict::Fits => 0,
        Verdict::Unknown => 1,
        Verdict::Pending => 2,
        Verdict::Unschedulable => 3,
    }
}

fn not_judged(mut whole: Assessment, reason: NotJudged) -> Assessment {
    whole.drafts.retain(|(rule, _)| !counts_replicas(rule));
    whole.outcome = Judgement::default();
    whole.not_judged = Some(reason);
    whole
}

fn counts_replicas(rule: &Rule) -> bool {
    rule.category.is_about_fit() || rule.id == quota::RULE.id
}
