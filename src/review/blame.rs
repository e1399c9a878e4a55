//! Which policy a finding is owed to, so that it carries that policy's message and counts in its status.

use std::cell::OnceCell;

use super::assess::{Assessment, assess};
use crate::compare::Changes;
use crate::model::Str;
use crate::model::finding::{Category, PolicyLink};
use crate::request::Request;
use crate::rules::{Draft, Rule};
use crate::scheduler::budget::Budget;
use crate::view::View;

/// For all the policies together. No action depends on this work, so it spends nothing of the review's own budget.
const STEPS: u32 = 300_000;

pub struct Blame<'a> {
    view: &'a View<'a>,
    request: &'a Request<'a>,
    changes: &'a Changes,
    assessment: &'a Assessment,
    /// How the workload fares without each policy that narrows its nodes.
    without_each: OnceCell<Vec<(&'a Str, Assessment)>>,
}

impl<'a> Blame<'a> {
    pub fn new(view: &'a View, request: &'a Request, changes: &'a Changes, assessment: &'a Assessment) -> Self {
        Self { view, request, changes, assessment, without_each: OnceCell::new() }
    }

    pub fn policy_of(&self, rule: &Rule, draft: &Draft) -> Option<PolicyLink> {
        let link =
            |name: &Str, is_by_defaults| PolicyLink { name: name.clone(), is_by_defaults, ..PolicyLink::default() };
        let by_defaults = || self.narrowing_policy(rule).map(|name| link(name, true));
        let by_action = || self.assessment.rule_actions.get(rule.id).map(|(_, name)| link(name, false));
        draft.policy.clone().or_else(by_defaults).or_else(by_action)
    }

    /// One without which the rule would find nothing, and the pods would fare better.
    fn narrowing_policy(&self, rule: &Rule) -> Option<&'a Str> {
        if !matches!(rule.category, Category::Contradiction | Category::Unschedulable | Category::Pending) {
            return None;
        }
        let is_cured = |without: &Assessment| {
            without.not_judged.is_none()
                && without.outcome.verdict != self.assessment.outcome.verdict
                && without.drafts.iter().all(|(other, _)| other.id != rule.id)
        };
        let without_each = self.without_each.get_or_init(|| self.assess_without_each());
        without_each.iter().find(|(_, without)| is_cured(without)).map(|(name, _)| *name)
    }

    fn assess_without_each(&self) -> Vec<(&'a Str, Assessment)> {
        let budget = Budget::new(STEPS);
        let mut assessments = Vec::new();
        for name in &self.assessment.narrowing_policies {
            let mut policies = self.view.policies.clone();
            policies.remove(name);
            let view = View { policies: &policies, ..*self.view };
            assessments.push((name, assess(&view, self.request, self.changes, self.assessment.depth, &budget)));
        }
        assessments
    }
}
