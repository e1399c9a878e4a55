//! A PlacementPolicy's status, which the auditor writes. Its doc comments are the text of `kubectl explain`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the auditor found among the existing workloads. For a trial, and outside enforce mode, it is what enforcement would do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlacementPolicyStatus {
    /// Ready is True with the reason InForce or Trial, and False with the reason Invalid if the policy cannot be used.
    #[serde(default)]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// The namespace selector and the pod selector, as kubectl writes them.
    pub selector: Option<String>,
    /// The nodes that it requires, as kubectl writes a selector.
    pub nodes: Option<String>,
    /// How many namespaces it selects, of those that the webhook covers.
    pub matched_namespaces: Option<i64>,
    /// How many workloads it selects.
    pub matched_workloads: Option<i64>,
    /// How many of them break a requirement and have no exception, or break a rule that it sets to Deny.
    pub violations: Option<i64>,
    /// How many of them an exception excuses.
    pub excepted: Option<i64>,
    /// How many of them cannot get their next pod because of it.
    pub stranded: Option<i64>,
    /// How many of them were not judged.
    pub not_judged: Option<i64>,
    /// The first five workloads that break it or that it strands.
    pub examples: Option<Vec<String>>,
    /// What in it matches nothing, and the exceptions that are expired, expiring or unused.
    pub warnings: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// Always Ready.
    pub r#type: String,
    /// True or False.
    pub status: String,
    /// InForce, Trial or Invalid.
    pub reason: String,
    /// The same in a sentence.
    pub message: String,
    /// When the status last changed between True and False.
    pub last_transition_time: String,
    /// The generation of the policy that was audited.
    pub observed_generation: Option<i64>,
}
