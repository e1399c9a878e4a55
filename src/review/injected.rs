//! Judges a workload once more, with what its existing pods show to be added to them. That informs, and never denies.

use super::Report;
use crate::model::finding::{Action, Finding, Softening};

/// `informed` has the truer figures and advice. Only `proven`, which goes by the template, may deny.
pub fn combine(proven: Report, mut informed: Report) -> Report {
    if informed.not_judged.is_some() {
        return proven;
    }
    let denies = |findings: &[Finding], rule: &str| {
        findings.iter().any(|finding| finding.rule == rule && finding.action == Action::Deny)
    };
    for finding in &mut informed.findings {
        if finding.action == Action::Deny && !denies(&proven.findings, finding.rule) {
            finding.soften(Action::Warn, Softening::Injected);
        }
        finding.strands &= proven.findings.iter().any(|known| known.strands);
    }
    let is_lost = |finding: &Finding| finding.action == Action::Deny && !denies(&informed.findings, finding.rule);
    if proven.findings.iter().any(is_lost) {
        return proven;
    }
    Report {
        denial_rests_on: proven.denial_rests_on,
        rests_on_history: proven.rests_on_history,
        may_be_out_of_order: proven.may_be_out_of_order,
        ..informed
    }
}
