//! The rules step. Each file holds one rule: why it matters, the check, the wording and its tests.

pub mod apply_order;
pub mod awaited;
pub mod context;
mod exceptions;
mod lineage;
mod policy_in_effect;
mod remedy;

pub mod autoscaler_maximum;
pub mod blocks_drain;
pub mod deprecated_label;
mod ineffective_exclusion;
pub mod invalid_syntax;
pub mod mixed_os;
pub mod never_matches;
pub mod node_name;
pub mod pending;
pub mod pods_rejected;
pub mod policy;
mod preference_matches_nothing;
pub mod quota;
mod rollout_deadlock;
mod selector_matches_nothing;
pub mod single_node_volume;
pub mod strands_workloads;
pub mod stuck_pod;
mod suspicious_quantity;
pub mod tolerates_everything;
mod unknown_field;
pub mod unschedulable;

use self::context::Context;
use crate::cluster::evidence::Kinds;
use crate::cluster::kinds::ObjectKind;
use crate::model::{Action, Category, Ending, FieldPath, PolicyLink, Proposal, Softening, Str};
use crate::scheduler::steps::WithinSteps;

pub static ALL: &[&Rule] = &[
    &policy::RULE,
    &invalid_syntax::RULE,
    &unknown_field::RULE,
    &never_matches::RULE,
    &pods_rejected::RULE,
    &quota::RULE,
    &unschedulable::RULE,
    &pending::RULE,
    &rollout_deadlock::RULE,
    &stuck_pod::RULE,
    &apply_order::RULE,
    &single_node_volume::RULE,
    &blocks_drain::RULE,
    &strands_workloads::RULE,
    &autoscaler_maximum::RULE,
    &mixed_os::RULE,
    &preference_matches_nothing::RULE,
    &selector_matches_nothing::RULE,
    &ineffective_exclusion::RULE,
    &tolerates_everything::RULE,
    &node_name::RULE,
    &deprecated_label::RULE,
    &suspicious_quantity::RULE,
];

/// The key of a rule that makes one finding at most.
const ONLY: &str = "";

/// The most drafts of one sort that a rule makes, since nobody reads more.
const MAX_DRAFTS: usize = 20;

pub struct Rule {
    pub id: &'static str,
    pub default: Action,
    pub category: Category,
    /// What the rule finds, in one line.
    pub summary: &'static str,
    /// Markdown: why it matters, and what to do.
    pub explanation: &'static str,
    /// Part of a pod spec that the rule reports, or an object with a `kind` where that is at fault.
    pub example: &'static str,
    /// The example, changed so that the rule reports nothing.
    pub corrected: &'static str,
    pub check: fn(&Context) -> WithinSteps<Vec<Draft>>,
}

/// A finding whose action is not decided yet.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    /// Tells the draft from its rule's others by what is at fault, never by a position or by its wording.
    pub key: String,
    pub path: FieldPath,
    pub message: String,
    pub help: String,
    pub proposals: Vec<Proposal>,
    pub ending: Option<Ending>,
    /// The strictest action that the draft can warrant, whatever a policy sets for its rule.
    pub at_most: Action,
    /// Why `at_most` is milder than it would otherwise be.
    pub excuse: Option<Excuse>,
    /// The kinds whose view has to be complete for the draft to be right.
    pub rests_on: Kinds,
    /// A node that nothing in the cluster announces could cure the fault.
    pub rests_on_known_nodes: bool,
    /// The draft may stand for faults that are not listed, so it is excused as old only if the pod is unchanged.
    pub may_hide_others: bool,
    /// The broken policy denies pods to controllers too.
    pub binds_controllers: bool,
    /// The key of the node label, where all that is wrong is that no node has such a label.
    pub missing_label: Option<Str>,
    /// The policy whose requirement is broken.
    pub policy: Option<PolicyLink>,
    /// Whether the policy has an exception that another owner would bring.
    pub hangs_on_owners: bool,
    /// An owner that has not been looked up could bring such an exception.
    pub rests_on_ancestors: bool,
}

#[derive(Clone, Debug)]
pub struct Excuse {
    pub reason: Softening,
    pub clause: String,
    pub instead_of: Action,
}

impl Draft {
    pub fn new(
        key: impl Into<String>,
        path: impl Into<FieldPath>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self { key: key.into(), path: path.into(), message: message.into(), help: help.into(), ..Self::default() }
    }

    /// A review that asks for no proposals does not pay for them.
    fn proposing<P: IntoIterator<Item = Proposal>>(self, context: &Context, propose: impl FnOnce() -> P) -> Self {
        if context.wants_proposals() { Self { proposals: propose().into_iter().collect(), ..self } } else { self }
    }

    /// For a help whose advice a fix takes the place of. `elsewhere` is the cure that is not in the object.
    fn with_help_beside_fixes(self, context: &Context, elsewhere: impl FnOnce() -> String) -> Self {
        if context.wants_proposals() { Self { help: elsewhere(), ..self } } else { self }
    }

    fn only_warning_if(self, is_mild: bool) -> Self {
        if is_mild { Self { at_most: self.at_most.min(Action::Warn), excuse: None, ..self } } else { self }
    }

    /// Unlike a finding that is only ever a warning, this one says that it would be denied.
    pub fn excused(self, at_most: Action, reason: Softening, clause: impl Into<String>) -> Self {
        let excuse = Excuse { reason, clause: clause.into(), instead_of: self.at_most };
        Self { at_most: self.at_most.min(at_most), excuse: Some(excuse), ..self }
    }

    fn resting_on(self, kinds: impl IntoIterator<Item = &'static ObjectKind>) -> Self {
        Self { rests_on: kinds.into_iter().collect(), ..self }
    }
}

#[cfg(test)]
mod tests {
    use crate::model::finding::ADJUSTABLE_RULES;

    #[test]
    fn a_policy_can_set_the_action_of_every_rule_but_its_own() {
        let ids: Vec<_> = super::ALL.iter().map(|rule| rule.id).filter(|id| *id != "policy").collect();
        assert_eq!(ids, ADJUSTABLE_RULES);
    }
}
