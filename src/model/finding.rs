//! What a review concludes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Str;
use super::field_path::FieldPath;
use super::fix::{Fix, Proposal};
pub use super::softening::Softening;
use super::text::{printable, truncated};

const MAX_MESSAGE_CHARS: usize = 1500;

/// What happens because of a finding, from the mildest to the strictest.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Action {
    Ignore,
    Audit,
    Warn,
    #[default]
    Deny,
}

/// How a workload fares, from the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Verdict {
    Unschedulable,
    Pending,
    Unknown,
    Fits,
}

/// What a finding comes to, which decides when it only warns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Category {
    /// A policy is broken. Only the policy's own exemptions soften it.
    Policy,
    /// The object is malformed.
    Syntax,
    /// No cluster could run its pods.
    Contradiction,
    /// The API server will refuse its pods.
    Rejected,
    /// This cluster can never run some replicas.
    Unschedulable,
    /// Replicas wait.
    Pending,
    /// A rollout hangs.
    Deadlock,
    /// The pods run, though probably not as meant.
    #[default]
    Lint,
}

impl Category {
    /// Whether the scheduler's own summary belongs beside the finding.
    pub fn is_about_fit(self) -> bool {
        matches!(self, Self::Unschedulable | Self::Pending | Self::Deadlock)
    }

    pub fn keeps_pods_from_running(self) -> bool {
        self.is_about_fit() || matches!(self, Self::Contradiction | Self::Rejected)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Finding {
    pub rule: &'static str,
    /// Tells the finding from its rule's others by what is at fault, never by a position or by its wording.
    pub key: String,
    pub category: Category,
    pub action: Action,
    pub softened: Option<Softening>,
    /// The finding was a denial before it was softened.
    pub would_be_denied: bool,
    /// A sentence on why the finding was softened.
    pub note: Option<String>,
    pub policy: Option<PolicyLink>,
    /// Some of the workload's next pods can never run, and this is why.
    pub strands: bool,
    /// How many replicas the fault keeps from running.
    pub affected_replicas: u64,
    /// What the denial means for the workload, if the cluster holds that already.
    pub standing: Option<Standing>,
    /// The field, as the API server would name it.
    pub path: FieldPath,
    /// The cause, on one line.
    pub message: String,
    /// Advice, on one line. Beside `fixes`, it has only what no edit of the object can do.
    pub help: String,
    /// Alternatives, the best first. A review gives none until `review::fix` has proved some.
    pub fixes: Vec<Fix>,
    /// What may cure the fault, if the request asks for that.
    pub proposals: Vec<Proposal>,
    pub ending: Option<Ending>,
}

/// How a wait ends without anyone's help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    NewNode,
    /// The workload's own pods finish.
    Turns,
}

/// What a denial means for a workload that was stored before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", const_into_str)]
pub enum Standing {
    /// The workload's pods are still made, and updates that are no worse are let through.
    Tolerated,
    /// Updates that are no worse are let through, but some of the workload's pods cannot run.
    Stranded,
    /// The workload's next pod is denied.
    Refused,
}

/// The policy that a finding is owed to: by a requirement, a default, or the action that it sets for the rule.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PolicyLink {
    pub name: Str,
    /// The key of `require` that is broken.
    pub requirement: Option<&'static str>,
    /// The place in the policy's list of the exception that excuses the workload.
    pub exception: Option<usize>,
    /// The place of the exception that excuses the workload's pods, whether or not the workload is excused.
    pub exception_for_pods: Option<usize>,
    /// What an operator makes for the workload is denied despite the exception, unless it is a listed controller.
    pub needs_listed_operator: bool,
    pub is_on_trial: bool,
    /// The policy denies the workload's pods even to their controller.
    pub refuses_pods: bool,
    /// The finding comes from what the policy adds to pods, or assumes of them.
    pub is_by_defaults: bool,
    /// Further policies whose defaults or assumptions the finding comes from.
    pub shared_with: Vec<Str>,
}

impl Finding {
    pub fn new(
        rule: &'static str,
        category: Category,
        action: Action,
        path: &FieldPath,
        message: &str,
        help: &str,
    ) -> Self {
        let (path, message, help) = (path.clone(), clean(message), clean(help));
        Self { rule, category, action, path, message, help, ..Self::default() }
    }

    /// The rule and the key, which one fault of one workload has in every review, whatever the wording.
    pub fn id(&self) -> (&'static str, &str) {
        (self.rule, &self.key)
    }

    /// The path as one safe line, since a key in it is a user's text.
    pub fn shown_path(&self) -> String {
        clean(self.path.as_str())
    }

    /// Whether the other review has not found this fault, or has found it milder.
    pub fn is_news_beside<'a>(&self, mut known: impl Iterator<Item = &'a Self>) -> bool {
        !known.any(|known| {
            known.id() == self.id()
                && known.affected_replicas >= self.affected_replicas
                && known.strands >= self.strands
                && known.is_denial_if_enforced() >= self.is_denial_if_enforced()
        })
    }

    /// The note comes first, so that a softened denial looks like no other warning, even where it is cut short.
    pub fn sentence(&self) -> String {
        self.sentence_ending_in(&self.advice())
    }

    pub fn sentence_ending_in(&self, advice: &str) -> String {
        let note = self.note.as_deref().unwrap_or_default();
        format!("{note} {} {advice}", self.message).trim().to_owned()
    }

    /// The best fix, and the help.
    pub fn advice(&self) -> String {
        let title = self.fixes.first().map_or("", |fix| &fix.title);
        format!("{title} {}", self.help).trim().to_owned()
    }

    /// Whether the finding denies once everything is enforced, to a sender who is not exempt.
    pub fn is_denial_if_enforced(&self) -> bool {
        self.action == Action::Deny
            || matches!(self.spared_by(), Some(Softening::Mode | Softening::ExemptUser | Softening::Trial))
    }

    pub fn refuses_pods(&self) -> bool {
        self.policy.as_ref().is_some_and(|policy| policy.refuses_pods)
    }

    pub fn is_excepted(&self) -> bool {
        self.policy.as_ref().is_some_and(|policy| policy.exception.is_some())
    }

    /// Whether the finding denies an operator that is not among the controller users.
    pub fn denies_unlisted_operator(&self) -> bool {
        self.category == Category::Policy
            && (self.is_denial_if_enforced() || self.policy.as_ref().is_some_and(|policy| policy.needs_listed_operator))
    }

    pub fn is_on_trial(&self) -> bool {
        self.policy.as_ref().is_some_and(|policy| policy.is_on_trial)
    }

    /// The reason for which a denial was softened, if the finding was one.
    pub fn spared_by(&self) -> Option<Softening> {
        if self.would_be_denied { self.softened } else { None }
    }
}

/// The text as one line of bounded length.
pub fn clean(text: &str) -> String {
    printable(&truncated(text.trim(), MAX_MESSAGE_CHARS)).into_owned()
}

/// The ids of the rules whose action a policy may set.
pub const ADJUSTABLE_RULES: [&str; 22] = [
    "invalid-syntax",
    "unknown-field",
    "never-matches",
    "pods-rejected",
    "quota",
    "unschedulable",
    "pending",
    "rollout-deadlock",
    "stuck-pod",
    "apply-order",
    "single-node-volume",
    "blocks-drain",
    "strands-workloads",
    "autoscaler-maximum",
    "mixed-os",
    "preference-matches-nothing",
    "selector-matches-nothing",
    "ineffective-exclusion",
    "tolerates-everything",
    "node-name",
    "deprecated-label",
    "suspicious-quantity",
];
