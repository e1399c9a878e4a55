//! Whether a Job survives the disruption of some of its pods.

use serde_json::Value;

use super::json::Json;

const DEFAULT_BACKOFF_LIMIT: u64 = 6;
/// A container that is told to stop ends by SIGTERM, or by SIGKILL once its grace period is over.
const EXIT_CODES: [i64; 2] = [143, 137];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FailureAction {
    Ignore,
    Count,
    Fail,
}

#[derive(Debug, PartialEq)]
pub struct FailureRules {
    backoff_limit: u64,
    backoff_limit_per_index: Option<u64>,
    /// What the podFailurePolicy does with a pod that its kubelet has stopped, for each of the `EXIT_CODES`.
    when_stopped: [FailureAction; 2],
    /// What it does with a pod that went with its node, and so has no exit code.
    when_lost: FailureAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobFailure {
    ByPolicy,
    /// The policy fails the Job for only one of the two exit codes.
    ByExitCode(i64),
    BackoffLimit(u64),
    BackoffLimitPerIndex(u64),
}

/// Pods of one Job that are disrupted together.
pub struct DisruptedPods {
    pub count: u64,
    /// The most failures that any of their indexes has had before.
    pub index_failures: u64,
    pub have_exit_codes: bool,
}

impl FailureRules {
    pub fn read(job: &Value) -> Self {
        let rules = job["podFailurePolicy"]["rules"].items();
        let backoff_limit_per_index = job["backoffLimitPerIndex"].replicas();
        let default_limit = if backoff_limit_per_index.is_some() { u64::MAX } else { DEFAULT_BACKOFF_LIMIT };
        Self {
            backoff_limit: job["backoffLimit"].replicas().unwrap_or(default_limit),
            backoff_limit_per_index,
            when_stopped: EXIT_CODES.map(|code| first_action(rules, Some(code))),
            when_lost: first_action(rules, None),
        }
    }

    /// `failed_pods` is how many of the Job's pods have failed before.
    pub fn failure(&self, pods: &DisruptedPods, failed_pods: u64) -> Option<JobFailure> {
        let actions = if pods.have_exit_codes { self.when_stopped } else { [self.when_lost; 2] };
        if actions == [FailureAction::Fail; 2] {
            return Some(JobFailure::ByPolicy);
        }
        if actions.contains(&FailureAction::Count) {
            if let Some(limit) = self.backoff_limit_per_index.filter(|limit| pods.index_failures >= *limit) {
                return Some(JobFailure::BackoffLimitPerIndex(limit));
            }
            if failed_pods + pods.count > self.backoff_limit {
                return Some(JobFailure::BackoffLimit(self.backoff_limit));
            }
        }
        let fatal = EXIT_CODES.into_iter().zip(actions).find(|(_, action)| *action == FailureAction::Fail);
        fatal.map(|(code, _)| JobFailure::ByExitCode(code))
    }
}

/// A Job fails in the end if any of its indexes does.
fn first_action(rules: &[Value], exit_code: Option<i64>) -> FailureAction {
    match rules.iter().find(|rule| matches_disrupted_pod(rule, exit_code)).map(|rule| rule["action"].text()) {
        Some("Ignore") => FailureAction::Ignore,
        Some("FailJob" | "FailIndex") => FailureAction::Fail,
        _ => FailureAction::Count,
    }
}

fn matches_disrupted_pod(rule: &Value, exit_code: Option<i64>) -> bool {
    let codes = &rule["onExitCodes"];
    if codes.is_object() {
        let is_listed = codes["values"].items().iter().any(|code| code.integer() == exit_code);
        return exit_code.is_some() && is_listed == (codes["operator"] == "In");
    }
    let is_disruption =
        |pattern: &Value| pattern["type"] == "DisruptionTarget" && matches!(pattern["status"].text(), "" | "True");
    rule["onPodConditions"].items().iter().any(is_disruption)
}
