//! Writes each policy's status, where it differs from the stored one.

use std::sync::Once;
use std::time::SystemTime;

use anyhow::Result;
use serde_json::{Value, json};

use super::pass::{Pass, PolicyOutcome};
use super::policies::StoredPolicies;
use super::writer::PassWriter;
use crate::model::Json;
use crate::model::finding::clean;
use crate::policy::Policy;
use crate::policy::status::{Condition, PlacementPolicyStatus};
use crate::settings::Mode;

pub async fn write(writer: &mut PassWriter<'_>, policies: &StoredPolicies, pass: &Pass, mode: Mode) -> Result<()> {
    static WARNED: Once = Once::new();
    let Some(collection) = &policies.collection else { return Ok(()) };
    if !writer.api.serves(&collection.api_version, &format!("{}/status", collection.plural)).await? {
        let message =
            "the PlacementPolicy CRD is of an earlier version and has no status; apply `placement-guard crds`";
        WARNED.call_once(|| tracing::warn!("{message}"));
        return Ok(());
    }
    for object in &policies.objects {
        let name = object["metadata"]["name"].text();
        let stored: PlacementPolicyStatus = serde_json::from_value(object["status"].clone()).unwrap_or_default();
        let mut status = status_of(object, pass.policies.get(name), mode, policies.listed_at);
        for (condition, before) in status.conditions.iter_mut().zip(&stored.conditions) {
            if condition.status == before.status {
                condition.last_transition_time.clone_from(&before.last_transition_time);
            }
        }
        if status != stored {
            let patch = json!({"status": status});
            writer.send(name, async |api| api.merge(collection, &format!("{name}/status"), &patch).await).await;
        }
    }
    Ok(())
}

fn status_of(object: &Value, outcome: Option<&PolicyOutcome>, mode: Mode, now: SystemTime) -> PlacementPolicyStatus {
    let ready = |status: &str, reason: &str, message: &str| {
        vec![Condition {
            r#type: "Ready".into(),
            status: status.into(),
            reason: reason.into(),
            message: clean(message),
            last_transition_time: humantime::format_rfc3339_seconds(now).to_string(),
            observed_generation: object["metadata"]["generation"].integer(),
        }]
    };
    let policy = match Policy::read(object) {
        Ok(policy) => policy,
        Err(invalid) => {
            let conditions = ready("False", "Invalid", &format!("It cannot be used, and is left out: {invalid}"));
            return PlacementPolicyStatus { conditions, ..PlacementPolicyStatus::default() };
        }
    };
    let (reason, message) = match mode {
        _ if policy.is_on_trial => {
            ("Trial", "It patches nothing and denies nothing. The numbers are what it would do.")
        }
        Mode::Enforce => ("InForce", "It is in force."),
        Mode::Warn => ("InForce", "It gives its defaults, and denies nothing while the webhook is in warn mode."),
        Mode::Audit => ("InForce", "It patches nothing and denies nothing while the webhook is in audit mode."),
    };
    let number = |pick: fn(&PolicyOutcome) -> usize| outcome.map(|outcome| pick(outcome) as i64);
    let listed = |pick: fn(&PolicyOutcome) -> Vec<String>| outcome.map(pick).filter(|items| !items.is_empty());
    PlacementPolicyStatus {
        conditions: ready("True", reason, message),
        selector: Some(selector(&policy)),
        nodes: (!policy.nodes.0.is_empty()).then(|| policy.nodes.to_string()),
        matched_namespaces: number(|outcome| outcome.matched_namespaces),
        matched_workloads: number(|outcome| outcome.tally.matched),
        violations: number(|outcome| outcome.tally.violations),
        excepted: number(|outcome| outcome.tally.excepted),
        stranded: number(|outcome| outcome.tally.stranded),
        not_judged: number(|outcome| outcome.tally.not_judged),
        examples: listed(|outcome| outcome.tally.examples.iter().map(|example| clean(example)).collect()),
        warnings: listed(|outcome| outcome.warnings.clone()),
    }
}

fn selector(policy: &Policy) -> String {
    let namespaces = &policy.namespace_selector;
    let namespaces = if namespaces.0.is_empty() { "all namespaces".into() } else { namespaces.to_string() };
    if policy.pod_selector.0.is_empty() { namespaces } else { format!("{namespaces}; pods {}", policy.pod_selector) }
}
