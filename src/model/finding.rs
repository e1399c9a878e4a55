//! What a review concludes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What happens because of a finding, from the mildest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Action {
    Ignore,
    Audit,
    Warn,
    Deny,
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ignore => "ignore",
            Self::Audit => "audit",
            Self::Warn => "warn",
            Self::Deny => "deny",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    Fits,
    Pending,
    Unschedulable,
    Unknown,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Fits => "fits",
            Self::Pending => "pending",
            Self::Unschedulable => "unschedulable",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub rule: &'static str,
    pub action: Action,
    /// The field, as the API server would name it.
    pub path: String,
    /// The cause, on one line.
    pub message: String,
    /// The fix, on one line.
    pub help: String,
}

impl Finding {
    pub fn sentence(&self) -> String {
        format!("{} {}", self.message, self.help).trim_end().to_owned()
    }
}

/// The ids of the rules whose action a policy may set.
pub const ADJUSTABLE_RULES: [&str; 14] = [
    "invalid-syntax",
    "unknown-field",
    "never-matches",
    "pods-rejected",
    "unschedulable",
    "pending",
    "rollout-deadlock",
    "preference-matches-nothing",
    "selector-matches-nothing",
    "ineffective-exclusion",
    "tolerates-everything",
    "node-name",
    "deprecated-label",
    "suspicious-quantity",
];
