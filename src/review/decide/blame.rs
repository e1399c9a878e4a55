//! Which policy a finding is owed to, so that it carries that policy's message and counts in its status.

use crate::model::{Category, PolicyLink, Str};
use crate::review::assess::Assessment;
use crate::review::assess::Variants;
use crate::review::variant::Variant;
use crate::rules::{Draft, Rule};

/// For all the policies together. No action depends on this work, so it spends nothing of the review's own steps.
pub const STEPS: u32 = 300_000;

pub struct Blame<'a> {
    pub variants: Variants<'a>,
    pub assessment: &'a Assessment,
}

impl<'a> Blame<'a> {
    pub fn policy_of(&self, rule: &Rule, draft: &Draft) -> Option<PolicyLink> {
        let by_defaults = || {
            let mut culprits = self.culprits(rule).into_iter().cloned();
            let name = culprits.next()?;
            Some(PolicyLink { name, is_by_defaults: true, shared_with: culprits.collect(), ..PolicyLink::default() })
        };
        let by_action = || {
            let (_, name) = self.assessment.rule_actions.get(rule.id)?;
            Some(PolicyLink { name: name.clone(), ..PolicyLink::default() })
        };
        draft.policy.clone().or_else(by_defaults).or_else(by_action)
    }

    /// The policies whose removal would cure the finding. If it takes the removal of several, those that cause it alone.
    fn culprits(&self, rule: &Rule) -> Vec<&'a Str> {
        let suspects = &self.assessment.narrowing_policies;
        let is_about_room = rule.category.keeps_pods_from_running() && rule.category != Category::Deadlock;
        if !is_about_room || suspects.is_empty() || !self.is_cured(rule, |_| true) {
            return Vec::new();
        }
        if suspects.len() == 1 {
            return suspects.iter().collect();
        }
        let needed: Vec<_> = suspects.iter().filter(|name| self.is_cured(rule, |other| other == *name)).collect();
        if needed.is_empty() {
            suspects.iter().filter(|name| !self.is_cured(rule, |other| other != *name)).collect()
        } else {
            needed
        }
    }

    /// Whether the rule would find nothing and the pods would fare better, without those of the suspects that are removed.
    fn is_cured(&self, rule: &Rule, is_removed: impl Fn(&Str) -> bool) -> bool {
        let removed = self.assessment.narrowing_policies.iter().filter(|name| is_removed(name));
        self.variants.get(Variant::WithoutPolicies(removed.cloned().collect())).is_some_and(|without| {
            without.not_judged.is_none()
                && without.outcome.verdict != self.assessment.outcome.verdict
                && without.drafts.iter().all(|(other, _)| other.id != rule.id)
        })
    }
}
