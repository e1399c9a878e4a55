//! Where a workload's pods may differ from the prediction, a denial has to hold without what is in doubt.

use super::Assessment;
use crate::dry_run::NotJudged;
use crate::model::{Action, Category, Softening, Verdict};
use crate::review::question::Question;
use crate::review::variant::Variant;

/// `predicted` is on the default reading. What it alone finds only warns, and proves no verdict.
pub fn settle(question: &Question, mut predicted: Assessment, assess: fn(&Question) -> Assessment) -> Assessment {
    let Some(cause) = predicted.doubt.clone() else { return predicted };
    if predicted.not_judged == Some(NotJudged::RequestsAreLowered) {
        predicted.not_judged = Some(NotJudged::PodMayDiffer(cause.clone()));
    }
    if !predicted.drafts.iter().any(|(rule, _)| rule.category.keeps_pods_from_running()) {
        return predicted;
    }
    let sure = Variant::OnlyWhatIsSure.ask(question, assess).unwrap_or_default();
    for (rule, draft) in predicted.drafts.iter_mut().filter(|(rule, _)| rule.category.keeps_pods_from_running()) {
        match sure.agreeing_draft(rule, draft) {
            // The prediction may blame what is in doubt, and the user has to mend what is not.
            Some(proved) if rule.category != Category::Pending => *draft = proved.clone(),
            None if draft.excuse.is_none() => {
                *draft = draft.clone().excused(Action::Warn, Softening::PodMayDiffer, &cause)
            }
            _ => {}
        }
    }
    if predicted.outcome.verdict != Verdict::Unschedulable {
        return predicted;
    }
    if sure.outcome.verdict != Verdict::Unschedulable {
        predicted.not_judged = Some(NotJudged::PodMayDiffer(cause));
        predicted.outcome.unplaceable = 0;
        return predicted;
    }
    // A refusal that is in doubt may have kept the predicted pod from the scheduler, and so hidden a fault that is not.
    for (rule, draft) in sure.drafts {
        if rule.category == Category::Unschedulable && predicted.count_like(rule, &draft) == 0 {
            predicted.drafts.push((rule, draft));
        }
    }
    if sure.replicas == predicted.replicas {
        predicted.outcome = sure.outcome;
    }
    predicted
}
