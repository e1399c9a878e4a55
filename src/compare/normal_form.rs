//! One spelling for all the templates that an API server would store alike.
//!
//! The form leaves out only what the API server fills in or does not store. Anything else, even an empty value, is a
//! difference to the controller and starts a rollout.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use serde_json::{Map, Value};

use crate::model::workload::POD_SPEC;
use crate::model::{Json, Mask, quantity};

/// Maps whose keys are the user's, and say nothing by being a field's name.
const STRING_MAPS: [&str; 7] =
    ["labels", "annotations", "nodeSelector", "matchLabels", "volumeAttributes", "options", "userAnnotations"];
const QUANTITY_MAPS: [&str; 3] = ["requests", "limits", "overhead"];

/// The booleans that are no pointers in Go, so that false is the same as unset.
const PLAIN_FLAGS: [&str; 10] = [
    "hostNetwork",
    "hostPID",
    "hostIPC",
    "stdin",
    "stdinOnce",
    "tty",
    "readOnly",
    "sslEnabled",
    "chapAuthDiscovery",
    "chapAuthSession",
];

/// The fields that tell the items of a list apart when an apply merges it. Other lists are replaced whole.
const MERGE_KEYS: [&str; 4] = ["name", "containerPort", "ip", "maxSkew"];

#[derive(Debug, PartialEq)]
pub struct NormalForm(pub(super) Value);

impl NormalForm {
    /// The normal form of just those fields of the pod spec that placement reads.
    pub fn of_placement(template: &Value) -> Self {
        Self::of(&Mask::Only(&[POD_SPEC]).apply(template))
    }

    pub fn of(template: &Value) -> Self {
        let has_host_network = template["spec"]["hostNetwork"].is_true();
        Self(normal_value(&ValuePlace { parent: "", field: "", depth: 0, has_host_network }, template))
    }

    /// Whether `template` writes out an empty or a default value where this has another, which an apply would reset.
    pub fn is_reset_by(&self, template: &Value) -> bool {
        resets(template, &Self::of(template).0, &self.0)
    }

    /// Whether `whole` has all of this, and at most more.
    pub fn is_part_of(&self, whole: &Self) -> bool {
        is_part_of(&self.0, &whole.0)
    }
}

pub(super) fn digest(value: &Value) -> String {
    BASE64_STANDARD_NO_PAD.encode(ring::digest::digest(&ring::digest::SHA256, value.to_string().as_bytes()))
}

/// Where a value stands. The items of a list stand where the list does.
struct ValuePlace<'a> {
    parent: &'a str,
    field: &'a str,
    depth: usize,
    has_host_network: bool,
}

impl ValuePlace<'_> {
    fn is_in_pod_spec(&self) -> bool {
        self.depth == 2 && self.parent == "spec"
    }
}

fn normal_value(place: &ValuePlace, value: &Value) -> Value {
    match value {
        Value::Object(_) => normal_struct(place, value),
        Value::Array(items) => items.iter().map(|item| normal_value(place, item)).collect(),
        _ => value.integer().map_or_else(|| value.clone(), Value::from),
    }
}

fn normal_quantity(value: &Value) -> Value {
    quantity::thousandths(value).map_or_else(|| value.clone(), |size| size.to_string().into())
}

fn normal_struct(place: &ValuePlace, object: &Value) -> Value {
    let mut normal = Map::new();
    for (field, value) in object.entries() {
        let place = ValuePlace { parent: place.field, field, depth: place.depth + 1, ..*place };
        let value = if value.is_object() && STRING_MAPS.contains(&place.field) {
            let normal_text = |text: &Value| if text.is_null() { "".into() } else { text.clone() };
            value.entries().map(|(key, text)| (key.as_str(), normal_text(text))).collect()
        } else if QUANTITY_MAPS.contains(&place.field) {
            value.entries().map(|(resource, size)| (resource.as_str(), normal_quantity(size))).collect()
        } else if matches!(place.field, "sizeLimit" | "divisor") {
            normal_quantity(value)
        } else {
            normal_value(&place, value)
        };
        if is_not_stored(&place, &value) || is_default(&place, object, &value) {
            continue;
        }
        // The API server stores the account under both its old name and its new one. The new one comes later, and wins.
        let field = if field == "serviceAccount" { "serviceAccountName" } else { field };
        normal.insert(field.into(), value);
    }
    normal.into()
}

/// Whether Go stores the value as nothing at all, which is not so for a pointer's zero such as `runAsUser: 0`.
fn is_not_stored(place: &ValuePlace, value: &Value) -> bool {
    let field = place.field;
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::String(text) => text.is_empty() && field != "storageClassName",
        Value::Bool(flag) => !flag && PLAIN_FLAGS.contains(&field),
        Value::Number(_) => {
            let is_probe_setting = place.parent.ends_with("Probe") && field != "terminationGracePeriodSeconds";
            value == 0 && (is_probe_setting || matches!(field, "hostPort" | "partition"))
        }
        Value::Object(fields) => {
            let is_map = STRING_MAPS.contains(&field) || QUANTITY_MAPS.contains(&field);
            let is_struct =
                matches!(field, "metadata" | "preference") || field == "resources" && !place.is_in_pod_spec();
            fields.is_empty() && (is_map || is_struct)
        }
    }
}

/// Whether the API server would fill in this value by itself. `object` is what holds the value.
fn is_default(place: &ValuePlace, object: &Value, value: &Value) -> bool {
    let is_empty_object = value.as_object().is_some_and(Map::is_empty);
    if place.is_in_pod_spec() {
        return match place.field {
            "restartPolicy" => value == "Always",
            "dnsPolicy" => value == "ClusterFirst",
            "schedulerName" => value == "default-scheduler",
            "terminationGracePeriodSeconds" => value == 30,
            "securityContext" => is_empty_object,
            _ => false,
        };
    }
    match (place.parent, place.field) {
        (_, "imagePullPolicy") => value == default_pull_policy(object["image"].text()),
        (_, "terminationMessagePath") => value == "/dev/termination-log",
        (_, "terminationMessagePolicy") => value == "File",
        ("ports", "protocol") => value == "TCP",
        // Kubernetes before 1.28 filled in the host port, and templates that it stored still have it.
        ("ports", "hostPort") => place.has_host_network && *value == object["containerPort"],
        (_, "timeoutSeconds" | "successThreshold") => value == 1,
        (_, "periodSeconds") => value == 10,
        (_, "failureThreshold") => value == 3,
        ("httpGet", "scheme") => value == "HTTP",
        ("httpGet", "path") => value == "/",
        ("fieldRef", "apiVersion") => value == "v1",
        ("resourceFieldRef", "divisor") => value == "0",
        ("fileKeyRef", "optional") => value == false,
        ("volumes", "emptyDir") => is_empty_object,
        (_, "defaultMode") => value == 0o644,
        ("serviceAccountToken", "expirationSeconds") => value == 3600,
        ("image", "pullPolicy") => value == default_pull_policy(object["reference"].text()),
        ("spec", "volumeMode") => value == "Filesystem",
        ("iscsi", "iscsiInterface") => value == "default",
        ("rbd", "pool") => value == "rbd",
        ("rbd", "user") => value == "admin",
        ("rbd", "keyring") => value == "/etc/ceph/keyring",
        ("azureDisk", "cachingMode") => value == "ReadWrite",
        ("azureDisk", "kind") => value == "Shared",
        ("azureDisk", "fsType") => value == "ext4",
        ("scaleIO", "storageMode") => value == "ThinProvisioned",
        ("scaleIO", "fsType") => value == "xfs",
        _ => false,
    }
}

pub(super) fn default_pull_policy(image: &str) -> &'static str {
    let (name, has_digest) = image.split_once('@').map_or((image, false), |(name, _)| (name, true));
    let tag = name.rsplit('/').next().and_then(|last| last.split_once(':')).map(|(_, tag)| tag);
    if tag == Some("latest") || tag.is_none() && !has_digest { "Always" } else { "IfNotPresent" }
}

fn is_part_of(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().all(|(field, value)| is_part_of(value, &whole[field]))
        }
        (Value::Array(items), Value::Array(all)) => {
            let is_merged = items.iter().all(|item| MERGE_KEYS.iter().any(|key| !item[key].is_null()));
            let mut rest = all.iter();
            (is_merged || items.len() == all.len())
                && items.iter().all(|item| rest.any(|other| is_part_of(item, other)))
        }
        _ => part == whole,
    }
}

/// Whether `written`, whose normal form is `normal`, spells out a default where `stored` has another value.
fn resets(written: &Value, normal: &Value, stored: &Value) -> bool {
    match written {
        Value::Object(fields) => fields.iter().any(|(field, value)| resets(value, &normal[field], &stored[field])),
        Value::Array(items) if !items.is_empty() => items.iter().zip(normal.items()).any(|(item, normal)| {
            stored.items().iter().any(|other| is_part_of(normal, other) && resets(item, normal, other))
        }),
        _ => normal.is_null() && !stored.is_null(),
    }
}
