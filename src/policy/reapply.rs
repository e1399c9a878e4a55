//! Lets a pod that was given defaults be applied again.
//!
//! An apply replaces a list such as `tolerations` with the manifest's, which lacks what we added, and the API server
//! refuses that as a change to a pod's spec. So an update gets back what the stored pod was given. It never gets more,
//! and a real change is left for the API server to judge.

use std::collections::BTreeSet;

use json_patch::PatchOperation;
use ring::digest::{SHA256, digest};
use serde_json::Value;

use super::patcher::{Patcher, get};
use crate::model::Json;
use crate::model::well_known::{ADDED_ANNOTATION, POLICIES_ANNOTATION, PREFERRED, REQUIRED};

const ANNOTATIONS: [&str; 2] = ["metadata", "annotations"];
const TOLERATIONS: [&str; 2] = ["spec", "tolerations"];
const NODE_SELECTOR: [&str; 2] = ["spec", "nodeSelector"];
/// The other lists that defaults add to, each with its name in the record.
const LISTS: [(&str, &[&str]); 4] = [
    ("requiredNodeAffinity", &["spec", "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms"]),
    ("preferredNodeAffinity", &["spec", "affinity", "nodeAffinity", PREFERRED]),
    ("antiAffinity", &["spec", "affinity", "podAntiAffinity", PREFERRED]),
    ("topologySpread", &["spec", "topologySpreadConstraints"]),
];

fn toleration_entry(toleration: &Value) -> String {
    format!("toleration={}", toleration["key"].text())
}

fn selector_entry(key: &str) -> String {
    format!("nodeSelector={key}")
}

/// A digest stands for the list as its author wrote it, since a pod's annotations have only 256 KiB together.
fn list_entry(name: &str, written: &Value) -> String {
    let digest = digest(&SHA256, Value::from(written.items()).to_string().as_bytes());
    let short: String = digest.as_ref().iter().take(6).map(|byte| format!("{byte:02x}")).collect();
    format!("{name}={short}")
}

fn record_of(pod: &Value) -> BTreeSet<&str> {
    get(pod, &ANNOTATIONS)[ADDED_ANNOTATION].text().split(',').filter(|entry| !entry.is_empty()).collect()
}

pub fn was_given_defaults(pod: &Value) -> bool {
    get(pod, &ANNOTATIONS)[POLICIES_ANNOTATION].is_string()
}

/// Notes in a new pod what it was given, because the policies may have changed by the time that it is applied again.
pub fn record(written: &Value, patcher: &mut Patcher) {
    let patched = patcher.pod();
    // A copy of a pod, and a pod that the API server sends a second time, have a record already.
    let mut entries: Vec<String> = record_of(written).into_iter().map(Into::into).collect();
    let added_tolerations = get(patched, &TOLERATIONS).items().iter().skip(get(written, &TOLERATIONS).items().len());
    entries.extend(added_tolerations.map(toleration_entry));
    for (key, _) in get(patched, &NODE_SELECTOR).entries() {
        if get(written, &NODE_SELECTOR).get(key).is_none() {
            entries.push(selector_entry(key));
        }
    }
    for (name, path) in LISTS {
        if get(patched, path) != get(written, path) {
            entries.push(list_entry(name, get(written, path)));
        }
    }
    entries.sort_unstable();
    entries.dedup();
    patcher.set(&["metadata", "annotations", ADDED_ANNOTATION], entries.join(",").into());
}

/// The patch for an update. `afresh` is the updated pod with the defaults that it would get if it were created now.
pub fn restore(mut updated: Value, afresh: &Value, stored: &Value) -> Vec<PatchOperation> {
    let record = record_of(stored);
    let is_recorded = |entry: String| record.contains(entry.as_str());
    let removed_tolerations = tolerations_missing_from(&updated, stored);
    let tolerations_afresh = toleration_identities(afresh);
    let mut patcher = Patcher::new(&mut updated);
    for toleration in removed_tolerations {
        if is_recorded(toleration_entry(toleration)) || tolerations_afresh.contains(&identity(toleration)) {
            patcher.append(&TOLERATIONS, toleration.clone());
        }
    }
    for (key, value) in get(stored, &NODE_SELECTOR).entries() {
        if is_recorded(selector_entry(key)) || get(afresh, &NODE_SELECTOR)[key] == *value {
            patcher.insert(&NODE_SELECTOR, key, value);
        }
    }
    for (name, path) in LISTS {
        let (own, stored) = (patcher.get(path), get(stored, path));
        if own != stored && stored.is_array() && (is_recorded(list_entry(name, own)) || get(afresh, path) == stored) {
            patcher.set(path, stored.clone());
        }
    }
    if patcher.operation_count() > 0 {
        for key in [POLICIES_ANNOTATION, ADDED_ANNOTATION] {
            let (own, stored) = (&patcher.get(&ANNOTATIONS)[key], &get(stored, &ANNOTATIONS)[key]);
            if stored.is_string() && own != stored {
                patcher.set(&["metadata", "annotations", key], stored.clone());
            }
        }
    }
    patcher.finish()
}

fn tolerations_missing_from<'a>(updated: &Value, stored: &'a Value) -> Vec<&'a Value> {
    let kept = toleration_identities(updated);
    get(stored, &TOLERATIONS).items().iter().filter(|toleration| !kept.contains(&identity(toleration))).collect()
}

fn toleration_identities(pod: &Value) -> BTreeSet<[&str; 4]> {
    get(pod, &TOLERATIONS).items().iter().map(identity).collect()
}

/// What identifies a toleration, which leaves out the seconds because they are the one part that may be edited.
fn identity(toleration: &Value) -> [&str; 4] {
    ["key", "operator", "value", "effect"].map(|field| toleration[field].text())
}
