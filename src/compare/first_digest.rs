//! The digest that the first version of placement-guard wrote into snapshots, which must never change.
//!
//! The digest overlooks empty values, and keys that are spelt like a defaulted field. A match is checked against the
//! placement fields, which those snapshots hold in full.

use serde_json::{Map, Value};

use super::TemplateChange;
use super::normal_form::{self, NormalForm, default_pull_policy};
use crate::model::mask::Mask::{self, All, Only};
use crate::model::{Json, quantity};

const CONTAINER: Mask = Only(&[
    ("name", All),
    ("resources", All),
    ("restartPolicy", All),
    ("ports", Only(&[("containerPort", All), ("hostPort", All), ("hostIP", All), ("protocol", All)])),
]);

const POD_SPEC: Mask = Only(&[
    ("containers", CONTAINER),
    ("initContainers", CONTAINER),
    ("hostNetwork", All),
    ("nodeSelector", All),
    ("affinity", All),
    ("tolerations", All),
    ("topologySpreadConstraints", All),
]);
const HELD_IN_FULL: Mask = Only(&[("metadata", Only(&[("labels", All)])), ("spec", POD_SPEC)]);

pub(super) fn digest(template: &Value) -> String {
    normal_form::digest(&lossy_form("", template))
}

/// `digests` are those of the stored template and, if there was one, of the template last applied.
pub fn compare(digests: &[String], stored: &Value, new: &Value) -> TemplateChange {
    let digest = digest(new);
    if !digests.contains(&digest) {
        return TemplateChange::Changed;
    }
    let matches_stored = digests.first() == Some(&digest);
    let stored = NormalForm::of(&HELD_IN_FULL.apply(stored));
    let new = NormalForm::of(&HELD_IN_FULL.apply(new));
    match (matches_stored, new.is_part_of(&stored)) {
        _ if new == stored => TemplateChange::Unchanged,
        (true, false) => TemplateChange::Changed,
        // Others have added to the stored template, and an apply leaves that there.
        (false, true) => TemplateChange::Unchanged,
        (true, true) | (false, false) => TemplateChange::Uncertain,
    }
}

/// The value without defaults and empty fields, and with one spelling for each quantity.
fn lossy_form(name: &str, value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let holds_quantities = matches!(name, "requests" | "limits" | "overhead");
            let normal = |(field, inner): (&String, &Value)| {
                let size = (holds_quantities || matches!(field.as_str(), "sizeLimit" | "divisor"))
                    .then(|| quantity::thousandths(inner));
                let inner = size.flatten().map_or_else(|| lossy_form(field, inner), |size| size.to_string().into());
                // The API server stores the account under both its old name and its new one.
                let field = if field == "serviceAccount" { "serviceAccountName" } else { field };
                (!is_default(value, field, &inner)).then(|| (field.to_owned(), inner))
            };
            Value::Object(fields.iter().filter_map(normal).collect::<Map<_, _>>())
        }
        Value::Array(items) => items.iter().map(|item| lossy_form(name, item)).collect(),
        _ => value.integer().map_or_else(|| value.clone(), Value::from),
    }
}

fn is_default(parent: &Value, field: &str, value: &Value) -> bool {
    let is_zero = match value {
        Value::Object(fields) => fields.is_empty(),
        Value::Array(items) => items.is_empty(),
        _ => value.is_null() || value == "" || value == false || value == 0,
    };
    is_zero
        || match field {
            // `kubectl rollout restart` adds `restartedAt`, and an apply leaves it there.
            "kubectl.kubernetes.io/restartedAt" | "creationTimestamp" | "status" | "apiVersion" | "kind" => true,
            "imagePullPolicy" => value == default_pull_policy(parent["image"].text()),
            "pullPolicy" => value == default_pull_policy(parent["reference"].text()),
            "hostPort" => *value == parent["containerPort"],
            "restartPolicy" => value == "Always",
            "dnsPolicy" => value == "ClusterFirst",
            "schedulerName" => value == "default-scheduler",
            "terminationMessagePath" => value == "/dev/termination-log",
            "terminationMessagePolicy" => value == "File",
            "protocol" => value == "TCP",
            "scheme" => value == "HTTP",
            "path" => value == "/",
            "volumeMode" => value == "Filesystem",
            "iscsiInterface" => value == "default",
            "divisor" => value == "0",
            "enableServiceLinks" => value == true,
            "terminationGracePeriodSeconds" => value == 30,
            "timeoutSeconds" | "successThreshold" => value == 1,
            "periodSeconds" => value == 10,
            "failureThreshold" => value == 3,
            "defaultMode" => value == 0o644,
            "expirationSeconds" => value == 3600,
            _ => false,
        }
}
