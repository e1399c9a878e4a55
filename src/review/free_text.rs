//! Judges an update once more as a rollout, where a snapshot cannot tell whether it edits an environment value or the like.

use super::Report;
use crate::model::finding::{Action, Finding, Softening, Verdict};
use crate::simulate::NotJudged;

/// Only `unchanged` may deny. What `edited` has found besides keeps the answer from being an all-clear.
pub fn combine(mut unchanged: Report, edited: Report) -> Report {
    let is_news = |finding: &Finding| {
        finding.category.keeps_pods_from_running() && unchanged.findings.iter().all(|known| known.rule != finding.rule)
    };
    let news: Vec<Finding> = edited.findings.into_iter().filter(is_news).collect();
    if unchanged.verdict == Verdict::Fits && edited.verdict != Verdict::Fits {
        unchanged.verdict = Verdict::Unknown;
        unchanged.not_judged = edited.not_judged.or(Some(NotJudged::FreeTextLeftOut));
    }
    unchanged.findings.extend(news.into_iter().map(|mut finding| {
        finding.soften(Action::Warn, Softening::MayBeUnchanged);
        finding
    }));
    unchanged
}
