//! Asks the API server to admit one pod of a workload, and to store nothing.

use serde_json::{Value, json};

use super::api::{Api, Collection, DryRunReply};
use crate::model::json::set_at;
use crate::model::names::is_dns_label;
use crate::model::{Json, Kind, RawWorkload, Workload};
use crate::next_pod::pod_labels;
use crate::request::RealPod;

const NO_ACCOUNT: &str = "error looking up service account";
/// Parts of the refusals that no other ServiceAccount would escape.
const FOR_ANY_ACCOUNT: [&str; 3] = ["violates PodSecurity", "failed quota", "usage per"];

/// Parts of the refusals that say nothing about the template, and what each means.
const BESIDE_THE_POINT: [(&str, &str); 8] = [
    ("cannot create resource", "you may not create pods in its namespace"),
    // The dry run is of one more pod, whatever the workload's own pods hold.
    ("exceeded quota", "a quota has no room for one more pod"),
    ("status unknown for quota", "a quota has yet to be counted"),
    (NO_ACCOUNT, "its ServiceAccount does not exist yet"),
    ("pod rejected: RuntimeClass \"", "its RuntimeClass does not exist yet"),
    ("no PriorityClass with name", "its PriorityClass does not exist yet"),
    ("does not support dry run", "another webhook does not support dry runs"),
    (".placement-guard.io\" denied", "placement-guard's own webhook denied the pod"),
];

pub enum ServerAnswer {
    Admitted(Value),
    Refused(String),
    /// Why the dry run shows nothing.
    Inconclusive(String),
}

impl ServerAnswer {
    pub fn real_pod(&self) -> Option<RealPod<'_>> {
        match self {
            Self::Admitted(pod) => Some(RealPod::Admitted(pod)),
            Self::Refused(message) => Some(RealPod::Refused(message)),
            Self::Inconclusive(_) => None,
        }
    }
}

pub async fn ask(api: &Api, workload: &RawWorkload<'_>) -> ServerAnswer {
    if !is_dns_label(workload.namespace) {
        return ServerAnswer::Inconclusive("its namespace is invalid".into());
    }
    // An operator adds what Pod Security and others ask for, so a refusal of the bare template would prove nothing.
    if workload.operated_group().is_some() {
        return ServerAnswer::Inconclusive("only its operator can make a whole pod".into());
    }
    let pods = Collection::new("v1", "pods").within(workload.namespace);
    let mut pod = pod_of(workload);
    let mut reply = api.dry_run_create(&pods, &pod).await;
    // A chart brings its own account. Most of admission does not depend on which one it is.
    if reply.as_ref().is_ok_and(|reply| reply.refusal.iter().any(|message| message.contains(NO_ACCOUNT))) {
        set_at(&mut pod, "spec.serviceAccountName", "default".into());
        let holds_for_any_account = |message: &String| FOR_ANY_ACCOUNT.iter().any(|part| message.contains(part));
        if let Ok(second) = api.dry_run_create(&pods, &pod).await
            && second.refusal.iter().all(holds_for_any_account)
        {
            reply = Ok(second);
        }
    }
    match reply {
        Ok(DryRunReply { refusal: Some(message), status, .. }) => read_refusal(workload.kind, status, message),
        Ok(DryRunReply { reply, .. }) => ServerAnswer::Admitted(reply),
        Err(error) => ServerAnswer::Inconclusive(format!("{error:#}")),
    }
}

fn read_refusal(kind: Kind, status: u16, message: String) -> ServerAnswer {
    if let Some((_, reason)) = BESIDE_THE_POINT.iter().find(|(part, _)| message.contains(part)) {
        return ServerAnswer::Inconclusive((*reason).into());
    }
    match status {
        404 => ServerAnswer::Inconclusive("its namespace does not exist yet".into()),
        // An operator may complete the template before it makes a pod.
        422 if kind == Kind::Custom => ServerAnswer::Inconclusive(message),
        400 | 403 | 422 => ServerAnswer::Refused(message),
        _ => ServerAnswer::Inconclusive(message),
    }
}

/// The workload's pod, as its controller would send it.
fn pod_of(workload: &RawWorkload) -> Value {
    let written = &workload.template["metadata"];
    let prefix = format!("{}-", workload.name().trim_end_matches('-'));
    let metadata = json!({"generateName": prefix, "labels": labels(workload), "annotations": written["annotations"]});
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": workload.pod_spec()});
    // Webhooks, ours among them, treat a pod differently once it has a controller.
    let (api_version, kind) = match workload.kind {
        Kind::Deployment | Kind::Custom => ("apps/v1", "ReplicaSet"),
        Kind::CronJob => ("batch/v1", "Job"),
        _ => (workload.object["apiVersion"].text(), workload.kind_name),
    };
    if workload.kind == Kind::Pod {
        pod["metadata"]["name"] = written["name"].clone();
    } else {
        let owner = json!({"apiVersion": api_version, "kind": kind, "name": workload.name(), "uid": "dry-run", "controller": true});
        set_at(&mut pod, "metadata.ownerReferences", json!([owner]));
    }
    if workload.kind == Kind::StatefulSet {
        let claims = workload.object["spec"]["volumeClaimTemplates"].items();
        let names: Vec<&Value> = claims.iter().map(|claim| &claim["metadata"]["name"]).collect();
        let own = workload.pod_spec()["volumes"].items().iter().filter(|volume| !names.contains(&&volume["name"]));
        let claimed = names.iter().map(
            |name| json!({"name": name, "persistentVolumeClaim": {"claimName": format!("{}-{prefix}0", name.text())}}),
        );
        set_at(&mut pod, "spec.volumes", claimed.chain(own.cloned()).collect());
    }
    pod
}

/// The API server would merge a made-up value into any selector whose matchLabelKeys name it, so those are left out.
fn labels(raw: &RawWorkload) -> Value {
    let workload = Workload::read(*raw);

    let mut labels = serde_json::Map::new();
    for (key, value) in pod_labels(&workload, "dryrun").iter() {
        if workload.template.labels.has(key) || !workload.template.placement.merges_label(key) {
            labels.insert(key.to_string(), value.as_str().into());
        }
    }
    labels.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refusal_of_the_pod_itself_counts() {
        for (kind, status, message, counts) in [
            (Kind::Job, 403, "pods \"a\" is forbidden: violates PodSecurity \"restricted:latest\"", true),
            (Kind::Job, 400, "admission webhook \"images.example.com\" denied the request: not signed", true),
            (Kind::Job, 403, "pods \"a\" is forbidden: failed quota: team: must specify limits.cpu for: proxy", true),
            (Kind::Job, 403, "pods \"a\" is forbidden: exceeded quota: team, requested: pods=1", false),
            (Kind::Job, 403, "User \"alice\" cannot create resource \"pods\" in API group", false),
            (Kind::Job, 403, "error looking up service account a/b: serviceaccount \"b\" not found", false),
            (Kind::Job, 404, "namespaces \"a\" not found", false),
            (Kind::Job, 403, "a policy denied it: namespaces \"a\" may not do that", true),
            (Kind::Job, 500, "failed calling webhook \"images.example.com\"", false),
            (Kind::Job, 422, "Pod \"a\" is invalid: spec.containers: Required value", true),
            (Kind::Custom, 422, "Pod \"a\" is invalid: spec.containers: Required value", false),
        ] {
            assert_eq!(read_refusal(kind, status, message.into()).real_pod().is_some(), counts, "{message}");
        }
    }
}
