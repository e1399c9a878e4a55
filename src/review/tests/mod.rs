mod actions;
mod admission;
mod attachment;
mod autoscaled;
mod budgets;
mod crowding;
mod exceptions;
mod fixes;
mod gaps;
mod generated_fixes;
mod growth;
mod hostile;
mod ids;
mod karpenter;
mod kinds;
mod machine_groups;
mod namespace_selector;
mod next_pod;
mod node_groups;
mod operator_trust;
mod operator_updates;
mod operators;
mod order;
mod platforms;
mod premises;
mod quotas;
mod recent;
mod recorded_operators;
mod releases;
mod revisions;
mod rollouts;
mod sidecars;
mod stuck_pods;
mod trials;
mod updates;
mod versions;
mod vertical_autoscalers;
mod volumes;

use std::time::Duration;

use serde_json::{Value, json};

use crate::testing::{NOON, Scene, deployment, patched, sized};

const DENIED: &str = "unschedulable: unschedulable=deny";
const SOFTENED: &str = "unschedulable: unschedulable=warn";
const IN_DOUBT: &str = "unknown: unschedulable=warn";
const PENDING: &str = "pending: pending=warn";
const FITS: &str = "fits:";
const UNKNOWN: &str = "unknown:";
const TYPO: &str = "{nodeSelector: {team: doc}}";
const DEADLOCK: &str = "unschedulable: rollout-deadlock=deny";
const RECREATE: &str = "{spec: {strategy: {type: Recreate}}}";
const MOUNT: &str = "{volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}";
const HOST_SPREAD: &str = "topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname, maxSkew: 1,
    whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]";

/// A Deployment of one replica, with these labels as its node selector.
fn selecting(labels: &str) -> Value {
    deployment(1, &format!("{{nodeSelector: {{{labels}}}}}"))
}

/// A Deployment of one container, with these limits.
fn limited(replicas: u32, limits: &str) -> Value {
    deployment(replicas, &sized(&format!("{{limits: {{{limits}}}}}")))
}

/// The scene at this many minutes past noon, with a grace period of ten minutes.
fn at_minute(mut scene: Scene, minute: u64) -> Scene {
    let now = humantime::parse_rfc3339(NOON).unwrap() + Duration::from_secs(60 * minute);
    scene.store.advance(now, Duration::from_secs(600));
    scene
}

fn status_without_data(namespace: &str) -> String {
    let metadata = format!("{{name: cluster-autoscaler-status, namespace: {namespace}}}");
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {metadata}}}")
}

fn with_metadata(object: Value, metadata: &str) -> Value {
    patched(object, &format!("{{metadata: {metadata}}}"))
}

/// The node, with these amounts among its allocatable resources.
fn offering(node: Value, amounts: &str) -> Value {
    patched(node, &format!("{{status: {{allocatable: {{{amounts}}}}}}}"))
}

fn owned(mut object: Value, api_version: &str, kind: &str, name: &str) -> Value {
    object["metadata"]["ownerReferences"] =
        json!([{"apiVersion": api_version, "kind": kind, "name": name, "controller": true}]);
    object
}
